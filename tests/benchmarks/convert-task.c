/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The steps of a conversion that the peers leave to their caller. */

#include "convert.h"

#include "convert/tpu-pixel-layout.h"

TpuImage
task_crop (const Task *task, guint region)
{
  const TpuPixelLayout *layout = tpu_pixel_layout_get (task->image.format);
  const TpuRect *source = &task->placements[region].source;
  TpuImage crop = task->image;

  crop.width = source->width;
  crop.height = source->height;
  for (guint i = 0; i < layout->n_groups; i++) {
    const TpuSampleGroup *group = &layout->groups[i];

    crop.planes[group->plane] = task->image.planes[group->plane] +
                                (source->y >> group->half_y) * crop.strides[group->plane] +
                                (source->x >> group->half_x) * group->step;
  }
  return crop;
}

VECTORISED static void
fill (gfloat *values, gsize n, gfloat value)
{
  for (gsize i = 0; i < n; i++)
    values[i] = value;
}

void
task_write_bars (const Task *task, gfloat *tensor)
{
  const TpuConvertSpec *spec = &task->spec;
  const TpuRect *target = &task->placements[0].target;
  gsize plane = spec->width * spec->height, top = spec->width * target->y;
  gsize bottom = top + spec->width * target->height;

  for (guint c = 0; task->write_bars && c < 3; c++) {
    fill (tensor + c * plane, top, spec->pad / spec->std[0]);
    fill (tensor + c * plane + bottom, plane - bottom, spec->pad / spec->std[0]);
  }
}

VECTORISED static void
normalise (gfloat *restrict red, gfloat *restrict green, gfloat *restrict blue,
           const gint32 *restrict bgrx, gsize n, gfloat gain)
{
  for (gsize i = 0; i < n; i++) {
    red[i] = (bgrx[i] >> 16 & 255) * gain;
    green[i] = (bgrx[i] >> 8 & 255) * gain;
    blue[i] = (bgrx[i] & 255) * gain;
  }
}

void
task_write_floats (const Task *task, const guint8 *bgrx, gfloat *tensor)
{
  const TpuConvertSpec *spec = &task->spec;
  const TpuRect *target = &task->placements[0].target;
  gsize plane = spec->width * spec->height;
  gfloat *red = tensor + spec->width * target->y;

  task_write_bars (task, tensor);
  normalise (red, red + plane, red + 2 * plane, (gconstpointer) bgrx, spec->width * target->height,
             1 / spec->std[0]);
}
