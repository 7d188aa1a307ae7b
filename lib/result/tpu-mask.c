/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mask.h"

#include "tpu-turn.h"

#include <math.h>
#include <string.h>

/* Bounds the grid of a slanted mask, which for a thin one is mostly empty. */
#define MOST_CELLS_ACROSS 1024

/* Gives @mask an upright grid, whose cells are half as long as the old ones so that none is lost.
 */
static void
resample (TpuMask *mask, const TpuTransform *transform, gconstpointer empty, gsize size)
{
  const TpuTransform to_area =
      tpu_transform_from_boxes (&(TpuBox){ 0, 0, mask->width, mask->height }, &mask->area);
  const TpuTransform moved = tpu_transform_compose (&to_area, transform);
  const TpuBox area = tpu_transform_box (transform, &mask->area);
  const gdouble side = MIN (hypot (moved.xx, moved.yx), hypot (moved.xy, moved.yy)) / 2;
  const guint width = fmax (fmin (ceil (area.width / side), MOST_CELLS_ACROSS), 1);
  const guint height = fmax (fmin (ceil (area.height / side), MOST_CELLS_ACROSS), 1);
  const TpuTransform from_new = tpu_transform_from_boxes (&(TpuBox){ 0, 0, width, height }, &area);
  const guint8 *old = g_bytes_get_data (mask->cells, NULL);
  guint8 *cells = g_malloc_n ((gsize) width * height, size);
  TpuTransform back;

  for (gsize i = 0; i < (gsize) width * height; i++)
    memcpy (cells + i * size, empty, size);
  if (tpu_transform_invert (&moved, &back)) {
    back = tpu_transform_compose (&from_new, &back);
    for (guint y = 0; y < height; y++) {
      for (guint x = 0; x < width; x++) {
        const TpuPoint at = tpu_transform_point (&back, (TpuPoint){ x + 0.5f, y + 0.5f });

        if (at.x >= 0 && at.x < mask->width && at.y >= 0 && at.y < mask->height)
          memcpy (cells + (y * width + x) * size,
                  old + ((gsize) at.y * mask->width + (gsize) at.x) * size, size);
      }
    }
  }
  g_bytes_unref (mask->cells);
  *mask = (TpuMask){ g_bytes_new_take (cells, size * width * height), width, height, area };
}

void
tpu_mask_transform_cells (TpuMask *mask, const TpuTransform *transform, gconstpointer empty,
                          gsize size)
{
  TpuTurn turn = tpu_transform_get_turn (transform);
  guint width = mask->width, height = mask->height;
  guint8 *cells;

  if (tpu_transform_is_slanted (transform)) {
    resample (mask, transform, empty, size);
    return;
  }
  mask->area = tpu_transform_box (transform, &mask->area);
  if (turn == TPU_TURN_NONE)
    return;
  cells = g_malloc_n ((gsize) width * height, size);
  tpu_turn_grid (turn, g_bytes_get_data (mask->cells, NULL), cells, width, height, size);
  g_bytes_unref (mask->cells);
  mask->cells = g_bytes_new_take (cells, size * width * height);
  if (turn & TPU_TURN_TRANSPOSE) {
    mask->width = height;
    mask->height = width;
  }
}

void
tpu_mask_transform (TpuMask *mask, const TpuTransform *transform)
{
  tpu_mask_transform_cells (mask, transform, &(guint8){ 0 }, 1);
}

/* How much of cell @index, one of @count across @start and @length, lies between @low and @high. */
static gfloat
cell_length_within (guint index, guint count, gfloat start, gfloat length, gfloat low, gfloat high)
{
  gfloat from = start + length * index / count, to = from + length / count;

  return MAX (MIN (to, high) - MAX (from, low), 0);
}

gfloat
tpu_mask_get_area (const TpuMask *mask, const TpuBox *box)
{
  g_autofree gfloat *widths = g_new (gfloat, mask->width);
  const guint8 *cells = g_bytes_get_data (mask->cells, NULL);
  gfloat area = 0;

  for (guint x = 0; x < mask->width; x++)
    widths[x] = cell_length_within (x, mask->width, mask->area.x, mask->area.width, box->x,
                                    box->x + box->width);
  for (guint y = 0; y < mask->height; y++, cells += mask->width) {
    gfloat width = 0;

    for (guint x = 0; x < mask->width; x++)
      width += cells[x] ? widths[x] : 0;
    area += width * cell_length_within (y, mask->height, mask->area.y, mask->area.height, box->y,
                                        box->y + box->height);
  }
  return area;
}

TpuBox
tpu_mask_get_bounds (const TpuMask *mask, guint8 value)
{
  const guint8 *cell = mask->cells ? g_bytes_get_data (mask->cells, NULL) : NULL;
  guint left = mask->width, top = mask->height, right = 0, bottom = 0;
  gfloat width = mask->area.width / mask->width, height = mask->area.height / mask->height;

  for (guint y = 0; cell && y < mask->height; y++, cell += mask->width) {
    const guint8 *first = memchr (cell, value, mask->width), *last;

    if (!first)
      continue;
    last = memrchr (cell, value, mask->width);
    left = MIN (left, (guint) (first - cell));
    top = MIN (top, y);
    right = MAX (right, (guint) (last - cell) + 1);
    bottom = y + 1;
  }
  return right == 0 ? (TpuBox){ 0 }
                    : (TpuBox){ mask->area.x + left * width, mask->area.y + top * height,
                                (right - left) * width, (bottom - top) * height };
}
