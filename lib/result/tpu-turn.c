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
