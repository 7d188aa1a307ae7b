/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-turn.h"

#include <string.h>

/* Rows written together, so that a transpose uses each cache line that it reads. */
#define BAND 16

TpuTurn
tpu_turn_invert (TpuTurn turn)
{
  if (!(turn & TPU_TURN_TRANSPOSE))
    return turn;
  return TPU_TURN_TRANSPOSE | (turn & TPU_TURN_FLIP_X ? TPU_TURN_FLIP_Y : 0) |
         (turn & TPU_TURN_FLIP_Y ? TPU_TURN_FLIP_X : 0);
}

TpuTurn
tpu_turn_chain (TpuTurn first, TpuTurn second)
{
  const TpuTurn flips = TPU_TURN_FLIP_X | TPU_TURN_FLIP_Y;
  gboolean flips_one = !(first & TPU_TURN_FLIP_X) != !(first & TPU_TURN_FLIP_Y);

  /* A flip before a transposition is the other flip after it. */
  return first ^ second ^ (flips_one && (second & TPU_TURN_TRANSPOSE) ? flips : 0);
}

TpuBox
tpu_turn_box (TpuTurn turn, const TpuBox *box, gfloat width, gfloat height)
{
  gboolean swaps = turn & TPU_TURN_TRANSPOSE;
  TpuBox turned = swaps ? (TpuBox){ box->y, box->x, box->height, box->width } : *box;

  if (turn & TPU_TURN_FLIP_X)
    turned.x = (swaps ? height : width) - turned.x - turned.width;
  if (turn & TPU_TURN_FLIP_Y)
    turned.y = (swaps ? width : height) - turned.y - turned.height;
  return turned;
}

G_ALWAYS_INLINE static inline void
turn_grid (TpuTurn turn, const guint8 *from, guint8 *to, guint width, guint height, gssize size)
{
  gboolean swaps = turn & TPU_TURN_TRANSPOSE;
  gssize columns = swaps ? height : width, rows = swaps ? width : height;
  gssize step_x = swaps ? width * size : size, step_y = swaps ? size : width * size;

  if (turn & TPU_TURN_FLIP_X) {
    from += (columns - 1) * step_x;
    step_x = -step_x;
  }
  if (turn & TPU_TURN_FLIP_Y) {
    from += (rows - 1) * step_y;
    step_y = -step_y;
  }
  for (gssize top = 0; top < rows; top += BAND) {
    for (gssize left = 0; left < columns; left += BAND) {
      for (gssize y = top; y < MIN (top + BAND, rows); y++) {
        for (gssize x = left; x < MIN (left + BAND, columns); x++)
          memcpy (to + (y * columns + x) * size, from + y * step_y + x * step_x, size);
      }
    }
  }
}

void
tpu_turn_grid (TpuTurn turn, const guint8 *from, guint8 *to, guint width, guint height,
               gsize cell_size)
{
  /* With a constant size, each copy is one or two moves and not a call. */
  if (cell_size == 1)
    turn_grid (turn, from, to, width, height, 1);
  else if (cell_size == 3)
    turn_grid (turn, from, to, width, height, 3);
  else if (cell_size == 4)
    turn_grid (turn, from, to, width, height, 4);
  else if (cell_size == 12)
    turn_grid (turn, from, to, width, height, 12);
  else
    turn_grid (turn, from, to, width, height, cell_size);
}

static void
turn_mask (TpuTurn turn, TpuMask *mask, const TpuResults *results)
{
  g_autoptr (GBytes) old = mask->cells;
  guint width = mask->width, height = mask->height;
  guint8 *cells = g_malloc_n (width, height);

  tpu_turn_grid (turn, g_bytes_get_data (old, NULL), cells, width, height, 1);
  mask->cells = g_bytes_new_take (cells, (gsize) width * height);
  mask->area = tpu_turn_box (turn, &mask->area, results->width, results->height);
  if (turn & TPU_TURN_TRANSPOSE) {
    mask->width = height;
    mask->height = width;
  }
}

static void
turn_object (TpuTurn turn, TpuObject *object, const TpuResults *results)
{
  object->box = tpu_turn_box (turn, &object->box, results->width, results->height);
  for (guint i = 0; object->keypoints && i < object->keypoints->len; i++) {
    TpuKeypoint *point = &g_array_index (object->keypoints, TpuKeypoint, i);
    TpuBox place =
        tpu_turn_box (turn, &(TpuBox){ point->x, point->y, 0, 0 }, results->width, results->height);

    point->x = place.x;
    point->y = place.y;
  }
  if (object->mask.cells)
    turn_mask (turn, &object->mask, results);
}

void
tpu_turn_results (TpuTurn turn, TpuResults *results)
{
  g_autoptr (GBytes) shared = NULL;
  guint width = results->width;
  TpuMask turned = { 0 };

  if (turn == TPU_TURN_NONE)
    return;
  for (guint i = 0; i < results->objects->len; i++)
    turn_object (turn, &g_array_index (results->objects, TpuObject, i), results);

  for (guint i = 0; i < results->segments->len; i++) {
    TpuMask *mask = &g_array_index (results->segments, TpuSegment, i).mask;

    if (mask->cells == shared) {
      g_bytes_unref (mask->cells);
      g_bytes_ref (turned.cells);
      *mask = turned;
    } else {
      g_clear_pointer (&shared, g_bytes_unref);
      shared = g_bytes_ref (mask->cells);
      turn_mask (turn, mask, results);
      turned = *mask;
    }
  }
  if (turn & TPU_TURN_TRANSPOSE) {
    results->width = results->height;
    results->height = width;
  }
}
