/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Times hiding and drawing on a 1080p frame beside OpenCV on one thread. OpenCV works on the planes
 * as they are, and keeps its intermediate pictures. Both must first give the same picture. */

#include "draw/tpu-baseline.h"
#include "draw/tpu-shapes.h"
#include "tpu-bench-report.h"
#include "tpu-bench-turns.h"

#include <functional>
#include <opencv2/imgproc.hpp>
#include <string>
#include <vector>

namespace
{

const int WIDTH = 1920, HEIGHT = 1080, LINE = 4, CELLS = 6, CELL_SIZE = 12;
const TpuColor COLOR = 0x3ddc84;

/* With the margin that hiding adds. */
const cv::Rect people[] = { { 60, 240, 324, 768 },
                            { 444, 360, 264, 624 },
                            { 792, 120, 384, 912 },
                            { 1260, 420, 216, 504 },
                            { 1548, 288, 300, 720 } };

struct Plane {
  cv::Mat pixels, original;
  int scale;
  cv::Scalar color;
};

struct Frame {
  std::vector<Plane> planes;
  TpuCanvas canvas;
  TpuImage image;

  explicit Frame (bool is_nv12) : canvas (), image ()
  {
    add_plane (is_nv12 ? CV_8UC1 : CV_8UC3, 1);
    if (is_nv12)
      add_plane (CV_8UC2, 2);
    image.format = is_nv12 ? TPU_PIXELS_NV12 : TPU_PIXELS_RGB;
    image.width = canvas.width = WIDTH;
    image.height = canvas.height = HEIGHT;
    image.kr = canvas.kr = 0.2126f;
    image.kb = canvas.kb = 0.0722f;
    image.full_range = canvas.full_range = canvas.is_rgb = !is_nv12;
    image.cached = TRUE;
    canvas.depth = 8;

    const TpuStencil corner = { 0, 0, 2, 2, nullptr, 0 };
    tpu_canvas_paint (&canvas, &corner, COLOR);
    for (Plane &plane : planes)
      plane.color = cv::mean (plane.pixels (cv::Rect (0, 0, 1, 1)));
  }

  void
  add_plane (int type, int scale)
  {
    cv::Mat blobs (27, 48, type), pixels;
    guint shift = scale - 1;

    cv::randu (blobs, 16, 235);
    cv::resize (blobs, pixels, { WIDTH / scale, HEIGHT / scale });
    image.planes[planes.size ()] = pixels.data;
    image.strides[planes.size ()] = pixels.step;
    for (int c = 0; c < pixels.channels (); c++)
      canvas.components[canvas.n_components++] = { pixels.data + c, (gint) pixels.step,
                                                   pixels.channels (), shift, shift };
    planes.push_back ({ pixels, pixels.clone (), scale, {} });
  }

  void
  restore ()
  {
    for (Plane &plane : planes)
      plane.original.copyTo (plane.pixels);
  }
};

struct Case {
  std::string name;
  /* How far the pictures may differ, as a share of what we changed. */
  double tolerance;
  std::function<void (Frame &)> ours;
  std::function<void (Plane &)> theirs;
  double at_most = 1;
};

cv::Rect
shrink (const cv::Rect &rect, int scale)
{
  return { rect.tl () / scale, rect.br () / scale };
}

Case
hide (bool smooth)
{
  return {
    smooth ? "Five people blurred" : "Five people pixelated", 0.05,
    [=] (Frame &frame) {
      for (const cv::Rect &box : people) {
        const TpuStencil stencil = { box.x, box.y, box.width, box.height, nullptr, 0 };
        tpu_canvas_obscure (&frame.canvas, &stencil, CELLS, smooth);
      }
    },
    [=] (Plane &plane) {
      for (const cv::Rect &box : people) {
        cv::Mat part = plane.pixels (shrink (box, plane.scale)), cells;
        cv::resize (part, cells, { CELLS * box.width / box.height, CELLS }, 0, 0, cv::INTER_AREA);
        cv::resize (cells, part, part.size (), 0, 0, smooth ? cv::INTER_LINEAR : cv::INTER_NEAREST);
      }
    }
  };
}

/* Hiding also looks for changes that the model has not seen. The peer is spared that. */
Case
hide_and_watch (bool smooth, TpuConverter *converter)
{
  Case plain = hide (smooth), watched = plain;

  watched.name += ", the frame checked for changes";
  watched.ours = [=] (Frame &frame) {
    const TpuRect area = { 0, 0, WIDTH, HEIGHT };
    const TpuBox whole = { 0, 0, 1, 1 };
    TpuThumbnail *thumbnail = tpu_thumbnail_new (converter, &frame.image, &area);
    TpuBaseline *baseline = tpu_baseline_new (thumbnail);
    g_autoptr (GArray) doubts = g_array_new (FALSE, FALSE, sizeof (TpuBox));

    tpu_baseline_learn (baseline, thumbnail, &whole);
    tpu_baseline_compare (baseline, thumbnail);
    tpu_baseline_list_doubts (baseline, doubts);
    tpu_baseline_free (baseline);
    g_rc_box_release (thumbnail);
    plain.ours (frame);
  };
  return watched;
}

/* Each has the cells that a 160x160 prototype gives a person's box. */
Case
masks ()
{
  std::vector<cv::Mat> all;
  cv::Mat scaled (HEIGHT, WIDTH, CV_8UC1), tinted (HEIGHT, WIDTH, CV_8UC3);

  for (int i = 0; i < 4; i++) {
    cv::Mat cells = cv::Mat::zeros (people[i].size () / CELL_SIZE, CV_8UC1);
    int w = cells.cols, h = cells.rows;

    cv::circle (cells, { w / 2, h / 8 }, w / 5, 1, cv::FILLED);
    cv::ellipse (cells, { w / 2, h * 2 / 5 }, { w * 2 / 5, h / 4 }, 0, 0, 360, 1, cv::FILLED);
    for (int foot : { w / 4, w * 3 / 4 })
      cv::line (cells, { w / 2, h / 2 }, { foot, h - 3 }, 1, w / 4);
    all.push_back (cells);
  }
  return { "Four masks", 0.05,
           [=] (Frame &frame) {
             for (size_t i = 0; i < all.size (); i++) {
               g_autoptr (GBytes) cells = g_bytes_new_static (all[i].data, all[i].total ());
               const cv::Rect2f box = people[i];
               TpuMask mask = {};

               mask.cells = cells;
               mask.width = all[i].cols;
               mask.height = all[i].rows;
               mask.area = { box.x, box.y, box.width, box.height };
               tpu_draw_mask (&frame.canvas, &mask, 1, &mask.area, COLOR);
             }
           },
           [=] (Plane &plane) {
             const double opacity = 110 / 255.;

             for (size_t i = 0; i < all.size (); i++) {
               cv::Mat part = plane.pixels (shrink (people[i], plane.scale));
               cv::Mat inside (part.size (), CV_8UC1, scaled.data);
               cv::Mat tint (part.size (), part.type (), tinted.data);

               cv::resize (all[i], inside, part.size ());
               tint = plane.color;
               cv::addWeighted (part, 1 - opacity, tint, opacity, 0, tint);
               tint.copyTo (part, inside);
             }
           } };
}

Case
boxes ()
{
  std::vector<cv::Rect> all;

  all.reserve (20);
  for (int i = 0; i < 20; i++)
    all.push_back (people[i % 5] + cv::Point (i / 5 * 14, i / 5 * -22));
  return { "Twenty boxes", 0,
           [=] (Frame &frame) {
             for (const cv::Rect2f rect : all) {
               const TpuBox box = { rect.x, rect.y, rect.width, rect.height };
               tpu_draw_frame (&frame.canvas, &box, LINE, COLOR);
             }
           },
           [=] (Plane &plane) {
             for (const cv::Rect &rect : all) {
               const cv::Rect r = shrink (rect, plane.scale);
               const int line = LINE / plane.scale;

               for (const cv::Rect &edge : { cv::Rect (r.x, r.y, r.width, line),
                                             cv::Rect (r.x, r.br ().y - line, r.width, line),
                                             cv::Rect (r.x, r.y, line, r.height),
                                             cv::Rect (r.br ().x - line, r.y, line, r.height) })
                 cv::rectangle (plane.pixels, edge, plane.color, cv::FILLED);
             }
           } };
}

/* OpenCV's lines are a pixel wider than it is asked for, so ours are too. Its lines with stairs are
 * not what we draw, and so are no target. */
Case
zones (bool smooth)
{
  const std::vector<std::vector<TpuPoint>> all = {
    { { 100, 500 }, { 700, 420 }, { 860, 1000 }, { 60, 1040 }, { 100, 500 } },
    { { 900, 300 }, { 1400, 300 }, { 1800, 900 }, { 1000, 960 }, { 900, 300 } },
    { { 200, 80 }, { 1700, 120 }, { 1640, 260 }, { 240, 340 }, { 200, 80 } },
  };

  return { smooth ? "Three zones" : "Three zones, OpenCV's without smoothing", 0.3,
           [=] (Frame &frame) {
             for (const auto &zone : all)
               tpu_draw_path (&frame.canvas, zone.data (), zone.size (), LINE + 1, COLOR);
           },
           [=] (Plane &plane) {
             for (const auto &zone : all) {
               std::vector<cv::Point> halves;

               halves.reserve (zone.size ());
               for (const TpuPoint &point : zone)
                 halves.emplace_back (2 * point.x / plane.scale - 1, 2 * point.y / plane.scale - 1);
               cv::polylines (plane.pixels, halves, false, plane.color, LINE / plane.scale,
                              smooth ? cv::LINE_AA : cv::LINE_8, 1);
             }
           },
           smooth ? 1. : 0. };
}

struct Race {
  Frame &frame;
  const Case &work;
};

void
restore (guint, gpointer race)
{
  static_cast<Race *> (race)->frame.restore ();
}

void
take_turn (guint contender, gpointer data)
{
  Race *race = static_cast<Race *> (data);

  if (contender == 0)
    return race->work.ours (race->frame);
  for (Plane &plane : race->frame.planes)
    race->work.theirs (plane);
}

double
compare (Race &race)
{
  double changed = 0, apart = 0;

  restore (0, &race);
  take_turn (0, &race);
  for (const Plane &plane : race.frame.planes) {
    Plane theirs = plane;

    theirs.pixels = plane.original.clone ();
    race.work.theirs (theirs);
    changed += cv::norm (plane.pixels, plane.original, cv::NORM_L1);
    apart += cv::norm (plane.pixels, theirs.pixels, cv::NORM_L1);
  }
  return apart / changed;
}

bool
measure (Race race, const std::string &figure, guint n_rounds)
{
  double difference = compare (race);

  if (!(difference <= race.work.tolerance)) {
    g_printerr ("%s: not timed, since the pictures are %.2f apart\n", figure.c_str (), difference);
    return false;
  }
  g_autofree gdouble *times = tpu_bench_take_turns (2, n_rounds, restore, take_turn, &race);
  g_autofree gchar *note = g_strdup_printf ("%s; %.0f%% apart", CV_VERSION, 100 * difference);
  const TpuBenchRow rows[] = {
    { figure.c_str (), "gst-tpu", "ms", times, n_rounds, 0, 0, nullptr, FALSE },
    { figure.c_str (), "OpenCV", "ms", times + n_rounds, n_rounds, race.work.at_most, 0, note,
      FALSE },
  };

  for (const TpuBenchRow &row : rows)
    tpu_bench_report (&row);
  return true;
}

} // namespace

int
main (int argc, char **argv)
{
  gint n_rounds = argc == 3 && g_str_equal (argv[1], "--rounds") ? atoi (argv[2]) : 101;
  g_autoptr (TpuConverter) converter = tpu_converter_new ();
  bool agreed = true;

  cv::setNumThreads (0);
  for (const Case &work :
       { hide (true), hide (false), hide_and_watch (true, converter),
         hide_and_watch (false, converter), masks (), boxes (), zones (true), zones (false) }) {
    for (bool is_nv12 : { true, false }) {
      Frame frame (is_nv12);

      agreed &=
          measure ({ frame, work }, work.name + (is_nv12 ? ", NV12" : ", RGB"), MAX (n_rounds, 1));
    }
  }
  return agreed ? EXIT_SUCCESS : EXIT_FAILURE;
}
