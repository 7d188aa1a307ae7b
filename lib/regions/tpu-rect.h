/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Arithmetic on the boxes of results, and on the whole pixels that are converted. */

#pragma once

#include "convert/tpu-convert.h"
#include "result/tpu-results.h"

#include <math.h>

G_BEGIN_DECLS

static inline TpuBox
tpu_rect_to_box (const TpuRect *rect)
{
  return (TpuBox){ rect->x, rect->y, rect->width, rect->height };
}

/* Returns: the nearest pixels to the finite @box that are in @bounds; at least one */
static inline TpuRect
tpu_rect_from_box (const TpuBox *box, const TpuRect *bounds)
{
  gfloat most_x = bounds->x + bounds->width, most_y = bounds->y + bounds->height;
  gfloat left = CLAMP (roundf (box->x), bounds->x, most_x - 1);
  gfloat top = CLAMP (roundf (box->y), bounds->y, most_y - 1);

  return (TpuRect){ left, top, CLAMP (roundf (box->x + box->width), left + 1, most_x) - left,
                    CLAMP (roundf (box->y + box->height), top + 1, most_y) - top };
}

static inline gfloat
tpu_box_area (TpuBox box)
{
  return box.width * box.height;
}

/* Returns: @box with @margin of its size added on each side */
static inline TpuBox
tpu_box_grow (const TpuBox *box, gfloat margin)
{
  return (TpuBox){ box->x - margin * box->width, box->y - margin * box->height,
                   box->width * (1 + 2 * margin), box->height * (1 + 2 * margin) };
}

G_END_DECLS
