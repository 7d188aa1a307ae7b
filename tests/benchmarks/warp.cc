/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Turned crops of a 1080p frame into planar float tensors, against OpenCV on one thread. OpenCV
 * converts the colours of only the box around each crop, and keeps its intermediate pictures. */

#include "convert/tpu-convert.h"
#include "tpu-bench-report.h"
#include "tpu-bench-turns.h"

#include <opencv2/imgproc.hpp>
#include <vector>

namespace
{

constexpr int WIDTH = 1920, HEIGHT = 1080;
constexpr guint N_CROPS = 16, N_ROUNDS = 101;
/* In levels of 255. OpenCV repeats chroma where ours interpolates it. */
constexpr double MOST_DIFFERENCE = 4;

struct Case {
  const char *figure;
  TpuPixelFormat format;
  guint width, height;
  double scale; /* pixels of the frame to one of the tensor */
};

const Case cases[] = {
  { "16 faces of 1080p NV12, aligned to 112x112 float", TPU_PIXELS_NV12, 112, 112, 1.5 },
  { "16 faces of 1080p RGB, aligned to 112x112 float", TPU_PIXELS_RGB, 112, 112, 1.5 },
  { "16 lines of text of 1080p NV12, set straight to 320x48 float", TPU_PIXELS_NV12, 320, 48, 0.8 },
};

struct Race {
  cv::Mat packed, luma, chroma, colour, warped, planes[3];
  TpuImage image = {};
  TpuConvertSpec spec = {};
  TpuConverter *converter = nullptr;
  TpuWarp warps[N_CROPS] = {};
  cv::Mat tensors[2][N_CROPS]; /* ours, and OpenCV's */
};

/* Returns: slow waves of @channels, around mid-grey */
cv::Mat
paint (int width, int height, int channels, double depth)
{
  cv::Mat picture (height, width, CV_8UC (channels));
  cv::Mat across (1, width * channels, CV_64F);

  for (int x = 0; x < width; x++) {
    for (int c = 0; c < channels; c++)
      across.at<double> (x * channels + c) = sin (x / 40.0 + c);
  }
  for (int y = 0; y < height; y++)
    across.convertTo (picture.row (y).reshape (1), CV_8U, depth * cos (y / 50.0), 128);
  return picture;
}

void
prepare (Race &race, const Case &what)
{
  const bool is_rgb = what.format == TPU_PIXELS_RGB;

  race.packed = paint (WIDTH, HEIGHT, 3, 120);
  race.luma = paint (WIDTH, HEIGHT, 1, 70);
  race.chroma = paint (WIDTH / 2, HEIGHT / 2, 2, 20);
  race.colour.create (HEIGHT, WIDTH, CV_8UC3);
  race.image = { what.format,
                 WIDTH,
                 HEIGHT,
                 { is_rgb ? race.packed.data : race.luma.data, race.chroma.data },
                 { is_rgb ? 3 * WIDTH : WIDTH, WIDTH },
                 0.299f,
                 0.114f,
                 is_rgb,
                 FALSE,
                 FALSE,
                 TRUE };
  race.spec.width = what.width;
  race.spec.height = what.height;
  race.spec.channels = 3;
  race.spec.planar = TRUE;
  race.spec.type = TPU_TYPE_FLOAT32;
  race.spec.filter = TPU_FILTER_BILINEAR;
  race.spec.order = TPU_ORDER_RGB;
  for (guint c = 0; c < 3; c++)
    race.spec.mean[c] = race.spec.std[c] = 127.5f;
  for (guint i = 0; i < N_CROPS; i++) {
    const double angle = (i - 7.5) / 15;
    const gfloat along = what.scale * cos (angle), across = what.scale * sin (angle);
    const gfloat x = 300 + i % 4 * 400, y = 190 + (i >> 2) * 230;

    race.warps[i] = { along,
                      -across,
                      x - (along * what.width - across * what.height) / 2,
                      across,
                      along,
                      y - (across * what.width + along * what.height) / 2,
                      { 0, 0, WIDTH, HEIGHT },
                      FALSE };
    for (auto &tensors : race.tensors)
      tensors[i].create (3 * what.height, what.width, CV_32F);
  }
}

void
run_opencv (Race &race, const TpuWarp &warp, const cv::Mat &tensor)
{
  const int width = race.spec.width, height = race.spec.height;
  /* OpenCV counts from the centres of pixels. */
  cv::Matx23d matrix (warp.xx, warp.xy, warp.x0 + (warp.xx + warp.xy - 1) / 2, warp.yx, warp.yy,
                      warp.y0 + (warp.yx + warp.yy - 1) / 2);
  cv::Mat source = race.packed;

  if (race.image.format == TPU_PIXELS_NV12) {
    std::vector<cv::Point2f> corners = {
      { 0, 0 }, cv::Point2f (width, 0), cv::Point2f (0, height), cv::Point2f (width, height)
    };

    cv::transform (corners, corners, matrix);
    const cv::Rect around = cv::boundingRect (corners);
    const cv::Rect half (around.x / 2, around.y / 2, around.width / 2 + 2, around.height / 2 + 2);
    const cv::Rect even (half.tl () * 2, half.size () * 2);

    source = cv::Mat (even.size (), CV_8UC3, race.colour.data);
    cv::cvtColorTwoPlane (race.luma (even), race.chroma (half), source, cv::COLOR_YUV2RGB_NV12);
    matrix (0, 2) -= even.x;
    matrix (1, 2) -= even.y;
  }
  cv::warpAffine (source, race.warped, matrix, cv::Size (width, height),
                  cv::INTER_LINEAR | cv::WARP_INVERSE_MAP);
  cv::split (race.warped, race.planes);
  for (int c = 0; c < 3; c++)
    race.planes[c].convertTo (tensor.rowRange (c * height, (c + 1) * height), CV_32F, 1 / 127.5,
                              -1);
}

void
take_turn (guint contender, gpointer user_data)
{
  Race &race = *static_cast<Race *> (user_data);
  const TpuRect target = { 0, 0, race.spec.width, race.spec.height };

  for (guint i = 0; i < N_CROPS; i++) {
    if (contender == 0)
      tpu_converter_warp (race.converter, &race.image, &race.spec, &race.warps[i], &target,
                          race.tensors[0][i].data);
    else
      run_opencv (race, race.warps[i], race.tensors[1][i]);
  }
}

bool
run_case (const Case &what)
{
  g_autoptr (TpuConverter) converter = tpu_converter_new ();
  g_autofree gdouble *times = nullptr;
  Race race;

  race.converter = converter;
  prepare (race, what);
  times = tpu_bench_take_turns (2, N_ROUNDS, nullptr, take_turn, &race);
  for (guint i = 0; i < N_CROPS; i++) {
    const double apart = 127.5 * cv::norm (race.tensors[0][i], race.tensors[1][i], cv::NORM_INF);

    if (!(apart <= MOST_DIFFERENCE)) {
      g_printerr ("%s: crop %u differs from OpenCV's by %g levels\n", what.figure, i, apart);
      return false;
    }
  }
  const TpuBenchRow rows[] = {
    { what.figure, "gst-tpu", "ms", times, N_ROUNDS, 0, 0, nullptr, FALSE },
    { what.figure, "OpenCV", "ms", times + N_ROUNDS, N_ROUNDS, 0.5, 0, "warpAffine, " CV_VERSION,
      FALSE },
  };
  for (const TpuBenchRow &row : rows)
    tpu_bench_report (&row);
  return true;
}

} // namespace

int
main ()
{
  bool is_right = true;

  cv::setNumThreads (0);
  for (const Case &what : cases)
    is_right &= run_case (what);
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
