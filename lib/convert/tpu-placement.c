/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-convert.h"

#include <math.h>

/* Halves go to the even side, as in the Python that models are published with. */
static guint
round_side (gdouble side, guint limit)
{
  gdouble rounded = rint (side);

  return rounded >= 1 ? (guint) MIN (rounded, limit) : 1;
}

TpuPlacement
tpu_convert_place (const TpuConvertSpec *spec, const TpuRect *region)
{
  TpuPlacement placement = { *region, { 0, 0, spec->width, spec->height } };
  gdouble ratio_x = (gdouble) spec->width / region->width;
  gdouble ratio_y = (gdouble) spec->height / region->height;

  if (spec->fit == TPU_FIT_LETTERBOX) {
    TpuRect *target = &placement.target;
    gdouble ratio = spec->keeps_height ? ratio_y : MIN (ratio_x, ratio_y);

    target->width = round_side (region->width * ratio, spec->width);
    target->height = round_side (region->height * ratio, spec->height);
    if (!spec->top_left) {
      target->x = (spec->width - target->width) / 2;
      target->y = (spec->height - target->height) / 2;
    }
  } else if (spec->fit == TPU_FIT_CROP) {
    TpuRect *source = &placement.source;
    gdouble ratio = MAX (ratio_x, ratio_y) / spec->crop_fraction;

    source->width = round_side (spec->width / ratio, region->width);
    source->height = round_side (spec->height / ratio, region->height);
    source->x += (region->width - source->width) / 2;
    source->y += (region->height - source->height) / 2;
  }
  return placement;
}
