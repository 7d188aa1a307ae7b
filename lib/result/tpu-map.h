/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A grid of numbers, such as depths, that lies over a part of the frame. */

#pragma once

#include "tpu-transform.h"

G_BEGIN_DECLS

/* One gfloat a cell, in rows without padding, stretched over @area. */
typedef struct {
  GBytes *cells; /* (owned) */
  guint width, height;
  TpuBox area;           /* may reach past the frame */
  gfloat min, max, mean; /* of the cells that are finite; NaN if none is */
} TpuMap;

/* Takes @cells. Returns: (transfer full) */
TpuMap tpu_map_make (gfloat *cells, guint width, guint height, const TpuBox *area);

/* Moves @map. It is as tpu_mask_transform(), with NaN in the corners. */
void tpu_map_transform (TpuMap *map, const TpuTransform *transform);

G_END_DECLS
