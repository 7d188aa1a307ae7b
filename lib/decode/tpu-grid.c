/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-grid.h"

guint
tpu_grid_cells (guint pixels, guint stride)
{
  return (pixels + stride - 1) / stride;
}

static guint
count_level (const TpuGrid *grid, const TpuLevel *level)
{
  return tpu_grid_cells (grid->width, level->stride) *
         tpu_grid_cells (grid->height, level->stride) * level->per_cell;
}

guint
tpu_grid_count (const TpuGrid *grid)
{
  guint count = 0;

  for (const TpuLevel *level = grid->levels; level->stride; level++)
    count += count_level (grid, level);
  return count;
}

TpuCell
tpu_grid_locate (const TpuGrid *grid, guint row)
{
  const TpuLevel *level = grid->levels;
  guint columns;

  for (; level[1].stride && row >= count_level (grid, level); level++)
    row -= count_level (grid, level);
  columns = tpu_grid_cells (grid->width, level->stride);
  return (TpuCell){
    .level = level - grid->levels,
    .stride = level->stride,
    .x = row / level->per_cell % columns,
    .y = row / level->per_cell / columns,
    .columns = columns,
    .rows = tpu_grid_cells (grid->height, level->stride),
    .anchor = row % level->per_cell,
  };
}

gboolean
tpu_grid_find (TpuGrid *grid, guint width, guint height, guint count)
{
  static const struct {
    guint finest, levels, per_cell;
  } pyramids[] = { { 8, 3, 1 }, { 8, 4, 1 }, { 4, 4, 1 }, { 4, 5, 1 }, { 8, 3, 3 },
                   { 8, 4, 3 }, { 4, 4, 3 }, { 4, 5, 3 }, { 16, 2, 3 } };

  for (guint i = 0; i < G_N_ELEMENTS (pyramids); i++) {
    *grid = (TpuGrid){ .width = width, .height = height };
    for (guint level = 0; level < pyramids[i].levels; level++)
      grid->levels[level] = (TpuLevel){ pyramids[i].finest << level, pyramids[i].per_cell };
    if (tpu_grid_count (grid) == count)
      return TRUE;
  }
  *grid = (TpuGrid){ 0 };
  return FALSE;
}
