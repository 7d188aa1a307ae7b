/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* OpenCV on one thread, with every intermediate picture kept from frame to frame. */

#include "convert.h"

#include <opencv2/imgproc.hpp>

namespace
{

struct Pictures {
  cv::Mat full, small, colour, planes[4];
};

gpointer
pictures_new ()
{
  cv::setNumThreads (0);
  return new Pictures;
}

void
pictures_free (gpointer state)
{
  delete static_cast<Pictures *> (state);
}

cv::Mat
wrap (const TpuImage &image, guint plane, int type)
{
  guint shift = plane > 0;

  return cv::Mat (image.height >> shift, image.width >> shift, type,
                  const_cast<guint8 *> (image.planes[plane]), image.strides[plane]);
}

void
scale (const Task *task, const cv::Mat &in, cv::Mat out)
{
  cv::resize (in, out, out.size (), 0, 0,
              task->spec.filter == TPU_FILTER_AREA ? cv::INTER_AREA : cv::INTER_LINEAR);
}

/* Returns: where the scaled picture belongs, which for bytes is the tensor itself */
cv::Mat
get_colour (Pictures &pictures, const Task *task, int type, gpointer tensor)
{
  const TpuRect &target = task->placements[0].target;

  if (task->spec.type == TPU_TYPE_UINT8)
    return cv::Mat (target.height, target.width, type, tensor);
  pictures.colour.create (target.height, target.width, type);
  return pictures.colour;
}

/* Splits bytes and then widens them, which moves less memory than the other way round. */
void
finish (Pictures &pictures, const Task *task, const cv::Mat &colour, gpointer tensor)
{
  const TpuConvertSpec &spec = task->spec;
  gfloat *values = static_cast<gfloat *> (tensor);

  if (spec.type == TPU_TYPE_UINT8)
    return;
  task_write_bars (task, values);
  cv::split (colour, pictures.planes);
  for (guint c = 0; c < 3; c++) {
    cv::Mat plane (colour.size (), CV_32F,
                   values + (c * spec.height + task->placements[0].target.y) * spec.width);

    pictures.planes[colour.channels () == 4 ? 2 - c : c].convertTo (plane, CV_32F, 1 / spec.std[0]);
  }
}

gpointer
prepare_scale_first (const Task *task)
{
  return task->image.format == TPU_PIXELS_YUY2 ? nullptr : pictures_new ();
}

void
run_scale_first (gpointer state, const Task *task, guint region, gpointer tensor)
{
  Pictures &pictures = *static_cast<Pictures *> (state);
  const TpuImage in = task_crop (task, region);
  cv::Mat colour =
      get_colour (pictures, task, in.format == TPU_PIXELS_BGRX ? CV_8UC4 : CV_8UC3, tensor);
  int w = colour.cols, h = colour.rows;

  if (in.format == TPU_PIXELS_NV12 || in.format == TPU_PIXELS_I420) {
    pictures.small.create (h * 3 / 2, w, CV_8U);
    guint8 *chroma = pictures.small.ptr (h);

    scale (task, wrap (in, 0, CV_8U), pictures.small.rowRange (0, h));
    if (in.format == TPU_PIXELS_NV12) {
      scale (task, wrap (in, 1, CV_8UC2), cv::Mat (h / 2, w / 2, CV_8UC2, chroma));
    } else {
      scale (task, wrap (in, 1, CV_8U), cv::Mat (h / 2, w / 2, CV_8U, chroma));
      scale (task, wrap (in, 2, CV_8U), cv::Mat (h / 2, w / 2, CV_8U, chroma + w * h / 4));
    }
    cv::cvtColor (pictures.small, colour,
                  in.format == TPU_PIXELS_NV12 ? cv::COLOR_YUV2RGB_NV12 : cv::COLOR_YUV2RGB_I420);
  } else {
    scale (task, wrap (in, 0, colour.type ()), colour);
  }
  finish (pictures, task, colour, tensor);
}

gpointer
prepare_convert_first (const Task *task)
{
  TpuPixelFormat format = task->image.format;

  return format == TPU_PIXELS_YUY2 || format == TPU_PIXELS_NV12 ? pictures_new () : nullptr;
}

void
run_convert_first (gpointer state, const Task *task, guint region, gpointer tensor)
{
  Pictures &pictures = *static_cast<Pictures *> (state);
  const TpuImage in = task_crop (task, region);
  cv::Mat colour = get_colour (pictures, task, CV_8UC3, tensor);

  pictures.full.create (task->image.height, task->image.width, CV_8UC3);
  cv::Mat full (in.height, in.width, CV_8UC3, pictures.full.data);

  if (in.format == TPU_PIXELS_YUY2)
    cv::cvtColor (wrap (in, 0, CV_8UC2), full, cv::COLOR_YUV2RGB_YUY2);
  else
    cv::cvtColorTwoPlane (wrap (in, 0, CV_8U), wrap (in, 1, CV_8UC2), full, cv::COLOR_YUV2RGB_NV12);
  scale (task, full, colour);
  finish (pictures, task, colour, tensor);
}

} // namespace

const Order opencv_orders[] = {
  { "scale, convert", prepare_scale_first, run_scale_first, pictures_free },
  { "convert, scale", prepare_convert_first, run_convert_first, pictures_free },
  {},
};
