/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A grid of cells that lies over a part of the frame. */

#pragma once

#include "tpu-transform.h"

G_BEGIN_DECLS

/* One byte a cell, in rows without padding, stretched over @area. */
typedef struct {
  GBytes *cells; /* (owned) */
  guint width, height;
  TpuBox area; /* may reach past the frame */
} TpuMask;

/* Moves @mask. If @transform turns or mirrors, the mask gets new cells. Where that is by no right
 * angle, they cover the upright box around the old ones, with 0 in its corners. */
void tpu_mask_transform (TpuMask *mask, const TpuTransform *transform);

/* The same for a grid whose cells have @size bytes, with the cell @empty in its corners. */
void tpu_mask_transform_cells (TpuMask *mask, const TpuTransform *transform, gconstpointer empty,
                               gsize size);

/* Returns: the pixels within @box whose cell is not 0 */
gfloat tpu_mask_get_area (const TpuMask *mask, const TpuBox *box);

/* Returns: the smallest box around the cells that hold @value; all zero if there are none */
TpuBox tpu_mask_get_bounds (const TpuMask *mask, guint8 value);

G_END_DECLS
