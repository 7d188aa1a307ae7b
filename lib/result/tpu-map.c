/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-map.h"

#include "tpu-mask.h"

#include <math.h>

TpuMap
tpu_map_make (gfloat *cells, guint width, guint height, const TpuBox *area)
{
  const gsize count = (gsize) width * height;
  TpuMap map = {
    g_bytes_new_take (cells, count * sizeof *cells), width, height, *area, INFINITY, -INFINITY, 0
  };
  gsize n_finite = 0;
  gdouble sum = 0;

  for (gsize i = 0; i < count; i++) {
    if (!isfinite (cells[i]))
      continue;
    map.min = MIN (map.min, cells[i]);
    map.max = MAX (map.max, cells[i]);
    sum += cells[i];
    n_finite++;
  }
  if (n_finite > 0)
    map.mean = sum / n_finite;
  else
    map.min = map.max = map.mean = NAN;
  return map;
}

void
tpu_map_transform (TpuMap *map, const TpuTransform *transform)
{
  TpuMask grid = { map->cells, map->width, map->height, map->area };

  tpu_mask_transform_cells (&grid, transform, &(gfloat){ NAN }, sizeof (gfloat));
  *map = (TpuMap){ grid.cells, grid.width, grid.height, grid.area, map->min, map->max, map->mean };
}
