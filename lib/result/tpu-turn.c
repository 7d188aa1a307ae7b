/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-turn.h"

#include "base/tpu-vector.h"

/* Rows that are transposed together, so that each cache line that is read or written is used up. */
#define BAND 64
/* How many rows ahead a transposition asks for the memory that it will write. */
#define AHEAD 16
#define CACHE_LINE 64

/* A grid of @width by @height cells, and where it goes. */
typedef struct {
  const guint8 *from;
  guint8 *to;
  gssize from_stride, to_stride;
  gssize width, height;
} Move;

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

/* Copies @count cells, which are @step bytes apart, to a row. Except at the ends, a cell of three
 * values is moved as four, which takes one instruction. That needs @has_slack after each. */
TPU_INLINE void
gather (guint8 *to, const guint8 *from, gssize step, gssize count, gssize size, gboolean has_slack)
{
  gssize wide = size == 3 || size == 6 || size == 12 ? size / 3 * 4 : size, i = 0;

  if (has_slack && count > 2) {
    memcpy (to, from, size);
#pragma GCC unroll 4
    for (i = 1; i < count - 1; i++)
      memcpy (to + i * size, from + i * step, wide);
  }
  for (; i < count; i++)
    memcpy (to + i * size, from + i * step, size);
}

/* Transposes a square whose rows are one vector each. */
TPU_INLINE void
transpose_square (const guint8 *from, gssize from_stride, guint8 *to, gssize to_stride, gssize size)
{
  const gssize side = TPU_VECTOR / size;
  TpuBytes rows[TPU_VECTOR], zipped[TPU_VECTOR];

#pragma GCC unroll 16
  for (gssize i = 0; i < side; i++)
    rows[i] = tpu_bytes_load (from + i * from_stride);
#pragma GCC unroll 4
  for (gssize done = 1; done < side; done *= 2) {
#pragma GCC unroll 8
    for (gssize i = 0; i < side / 2; i++)
      tpu_bytes_zip (zipped + 2 * i, rows[i], rows[i + side / 2], size);
#pragma GCC unroll 16
    for (gssize i = 0; i < side; i++)
      rows[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (gssize i = 0; i < side; i++)
    tpu_bytes_store (to + i * to_stride, rows[i]);
}

TPU_INLINE gboolean
fills_vectors (gssize size)
{
  return size == 1 || size == 2 || size == 4;
}

TPU_INLINE void
transpose_band (Move m, gssize size)
{
  const gssize side = fills_vectors (size) ? TPU_VECTOR / size : 1;
  gssize x = 0;

  for (; fills_vectors (size) && m.height >= side && x + side <= m.width; x += side) {
    const guint8 *from = m.from + x * size;
    guint8 *to = m.to + x * m.to_stride, *last = to + (m.height - side) * size;

#pragma GCC unroll 16
    for (gssize i = 0; i < side; i++)
      __builtin_prefetch ((gconstpointer) ((guintptr) to + (i + AHEAD) * m.to_stride), 1);
    for (; to < last; to += TPU_VECTOR, from += side * m.from_stride)
      transpose_square (from, m.from_stride, to, m.to_stride, size);
    /* The last square may overlap the one before. */
    transpose_square (m.from + (m.height - side) * m.from_stride + x * size, m.from_stride, last,
                      m.to_stride, size);
  }
  for (; x < m.width; x++) {
    for (gssize at = 0; at < m.height * size; at += CACHE_LINE)
      __builtin_prefetch ((gconstpointer) ((guintptr) m.to + (x + AHEAD) * m.to_stride + at), 1);
    gather (m.to + x * m.to_stride, m.from + x * size, m.from_stride, m.height, size,
            x + 1 < m.width);
  }
}

/* The memory @ahead bytes past @to is asked for meanwhile, for a later row. */
TPU_INLINE void
reverse_row (guint8 *to, const guint8 *from, gssize width, gssize ahead, gssize size)
{
  gssize done = 0, length = width * size;

  for (; fills_vectors (size) && done + CACHE_LINE <= length; done += CACHE_LINE) {
    __builtin_prefetch ((gconstpointer) ((guintptr) to + ahead + done), 1);
#pragma GCC unroll 4
    for (gssize i = 0; i < CACHE_LINE; i += TPU_VECTOR) {
      TpuLongs cells = (TpuLongs) tpu_bytes_load (from + length - done - i - TPU_VECTOR);

      cells = __builtin_shufflevector (cells, cells, 3, 2, 1, 0);
      if (size <= 2)
        cells = cells << 16 | cells >> 16;
      if (size == 1)
        cells = (TpuLongs) ((TpuWords) cells << 8 | (TpuWords) cells >> 8);
      tpu_bytes_store (to + done + i, (TpuBytes) cells);
    }
  }
  if (done < length)
    gather (to + done, from + length - done - size, -size, (length - done) / size, size, TRUE);
}

TPU_INLINE void
turn_rows (TpuTurn turn, Move m, gssize size)
{
  if (turn & TPU_TURN_FLIP_Y) {
    m.to += ((turn & TPU_TURN_TRANSPOSE ? m.width : m.height) - 1) * m.to_stride;
    m.to_stride = -m.to_stride;
  }
  if (!(turn & TPU_TURN_TRANSPOSE)) {
    for (gssize y = 0; y < m.height; y++) {
      if (turn & TPU_TURN_FLIP_X)
        reverse_row (m.to + y * m.to_stride, m.from + y * m.from_stride, m.width, 2 * m.to_stride,
                     size);
      else
        memcpy (m.to + y * m.to_stride, m.from + y * m.from_stride, m.width * size);
    }
    return;
  }
  if (turn & TPU_TURN_FLIP_X) {
    m.from += (m.height - 1) * m.from_stride;
    m.from_stride = -m.from_stride;
  }
  for (gssize y = 0; y < m.height; y += BAND)
    transpose_band ((Move){ m.from + y * m.from_stride, m.to + y * size, m.from_stride, m.to_stride,
                            m.width, MIN (m.height - y, BAND) },
                    size);
}

void
tpu_turn_rows (TpuTurn turn, const guint8 *from, gssize from_stride, guint8 *to, gssize to_stride,
               guint width, guint height, gsize cell_size)
{
  const Move move = { from, to, from_stride, to_stride, width, height };

  if (width == 0 || height == 0)
    return;
  /* With a constant size, each copy is a move and not a call. */
  if (cell_size == 1)
    turn_rows (turn, move, 1);
  else if (cell_size == 2)
    turn_rows (turn, move, 2);
  else if (cell_size == 3)
    turn_rows (turn, move, 3);
  else if (cell_size == 4)
    turn_rows (turn, move, 4);
  else if (cell_size == 6)
    turn_rows (turn, move, 6);
  else if (cell_size == 12)
    turn_rows (turn, move, 12);
  else
    turn_rows (turn, move, cell_size);
}

void
tpu_turn_grid (TpuTurn turn, const guint8 *from, guint8 *to, guint width, guint height,
               gsize cell_size)
{
  tpu_turn_rows (turn, from, width * cell_size, to,
                 (turn & TPU_TURN_TRANSPOSE ? height : width) * cell_size, width, height,
                 cell_size);
}
