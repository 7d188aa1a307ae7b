/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* libyuv. From YUV it scales chroma to half the tensor's size, which is less work than ours. */

#include "convert.h"

#include <libyuv.h>

typedef struct {
  guint8 *full;  /* the frame, in a format that it scales */
  guint8 *small; /* YUV at the target's size */
  guint8 *bgrx;
} Buffers;

static gpointer
buffers_new (const Task *task)
{
  gsize n_pixels = task->spec.width * task->spec.height;
  Buffers *buffers = g_new (Buffers, 1);

  buffers->full = g_aligned_alloc (task->image.width * task->image.height, 4, 64);
  buffers->small = g_aligned_alloc (n_pixels, 2, 64);
  buffers->bgrx = g_aligned_alloc (n_pixels, 4, 64);
  return buffers;
}

static void
buffers_free (gpointer state)
{
  Buffers *buffers = state;

  g_aligned_free (buffers->full);
  g_aligned_free (buffers->small);
  g_aligned_free (buffers->bgrx);
  g_free (buffers);
}

static void
scale_and_convert (const Buffers *buffers, const Task *task, const TpuImage *in, gpointer tensor)
{
  enum FilterMode filter = task->spec.filter == TPU_FILTER_AREA ? kFilterBox : kFilterBilinear;
  gint w = task->placements[0].target.width, h = task->placements[0].target.height;
  guint8 *y = buffers->small, *u = y + w * h, *v = u + w * h / 4;
  gboolean bytes = task->spec.type == TPU_TYPE_UINT8;

  if (in->format == TPU_PIXELS_NV12) {
    NV12Scale (in->planes[0], in->strides[0], in->planes[1], in->strides[1], in->width, in->height,
               y, w, u, w, w, h, filter);
    if (bytes)
      NV12ToRAW (y, w, u, w, tensor, 3 * w, w, h);
    else
      NV12ToARGB (y, w, u, w, buffers->bgrx, 4 * w, w, h);
  } else if (in->format == TPU_PIXELS_I420) {
    I420Scale (in->planes[0], in->strides[0], in->planes[1], in->strides[1], in->planes[2],
               in->strides[2], in->width, in->height, y, w, u, w / 2, v, w / 2, w, h, filter);
    if (bytes)
      I420ToRAW (y, w, u, w / 2, v, w / 2, tensor, 3 * w, w, h);
    else
      I420ToARGB (y, w, u, w / 2, v, w / 2, buffers->bgrx, 4 * w, w, h);
  } else {
    ARGBScale (in->planes[0], in->strides[0], in->width, in->height, buffers->bgrx, 4 * w, w, h,
               filter);
    if (bytes)
      ARGBToRAW (buffers->bgrx, 4 * w, tensor, 3 * w, w, h);
  }
  if (!bytes)
    task_write_floats (task, buffers->bgrx, tensor);
}

static gpointer
prepare_direct (const Task *task)
{
  TpuPixelFormat format = task->image.format;

  return format == TPU_PIXELS_YUY2 || format == TPU_PIXELS_RGB ? NULL : buffers_new (task);
}

static void
run_direct (gpointer state, const Task *task, guint region, gpointer tensor)
{
  const TpuImage in = task_crop (task, region);

  scale_and_convert (state, task, &in, tensor);
}

static gpointer
prepare_planar (const Task *task)
{
  TpuPixelFormat format = task->image.format;

  return format == TPU_PIXELS_YUY2 || format == TPU_PIXELS_NV12 ? buffers_new (task) : NULL;
}

static void
run_planar (gpointer state, const Task *task, guint region, gpointer tensor)
{
  const TpuImage in = task_crop (task, region);
  gint w = in.width, h = in.height;
  guint8 *y = ((Buffers *) state)->full, *u = y + w * h, *v = u + w * h / 4;
  TpuImage planar = { .format = TPU_PIXELS_I420,
                      .width = w,
                      .height = h,
                      .planes = { y, u, v },
                      .strides = { w, w / 2, w / 2 } };

  if (in.format == TPU_PIXELS_YUY2) {
    YUY2ToI420 (in.planes[0], in.strides[0], y, w, u, w / 2, v, w / 2, w, h);
  } else {
    SplitUVPlane (in.planes[1], in.strides[1], u, w / 2, v, w / 2, w / 2, h / 2);
    planar.planes[0] = in.planes[0];
    planar.strides[0] = in.strides[0];
  }
  scale_and_convert (state, task, &planar, tensor);
}

static gpointer
prepare_packed (const Task *task)
{
  return task->image.format == TPU_PIXELS_BGRX ? NULL : buffers_new (task);
}

static void
run_packed (gpointer state, const Task *task, guint region, gpointer tensor)
{
  const TpuImage in = task_crop (task, region);
  gint w = in.width, h = in.height;
  guint8 *bgrx = ((Buffers *) state)->full;
  const TpuImage packed = {
    .format = TPU_PIXELS_BGRX, .width = w, .height = h, .planes = { bgrx }, .strides = { 4 * w }
  };

  if (in.format == TPU_PIXELS_RGB)
    RAWToARGB (in.planes[0], in.strides[0], bgrx, 4 * w, w, h);
  else if (in.format == TPU_PIXELS_YUY2)
    YUY2ToARGB (in.planes[0], in.strides[0], bgrx, 4 * w, w, h);
  else if (in.format == TPU_PIXELS_NV12)
    NV12ToARGB (in.planes[0], in.strides[0], in.planes[1], in.strides[1], bgrx, 4 * w, w, h);
  else
    I420ToARGB (in.planes[0], in.strides[0], in.planes[1], in.strides[1], in.planes[2],
                in.strides[2], bgrx, 4 * w, w, h);
  scale_and_convert (state, task, &packed, tensor);
}

const Order libyuv_orders[] = {
  { "scale, convert", prepare_direct, run_direct, buffers_free },
  { "to I420, scale, convert", prepare_planar, run_planar, buffers_free },
  { "to BGRx, scale", prepare_packed, run_packed, buffers_free },
  { NULL },
};
