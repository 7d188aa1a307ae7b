/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Replaces a part of a canvas by a few means. Rows are worked on as plain bytes, so that one loop
 * serves every pixel format. */

#include "base/tpu-vector.h"
#include "tpu-samples.h"

#define MAX_CELLS 32
/* So many bytes can be added up in 16 bits. */
#define MOST_ROWS_SUMMED 256
/* Rows that are read side by side, so that their sums are stored only once. */
#define ROWS_AT_ONCE 4

/* The samples of one weave that are being obscured. */
typedef struct {
  TpuCanvas canvas;
  TpuWeave weave;
  guint8 *origin;
  gint width, height;                    /* in samples */
  gint size;                             /* of a row, in bytes */
  gint columns, rows;                    /* of cells */
  gfloat means[MAX_CELLS][3][MAX_CELLS]; /* [row][component][column] */
} Grid;

/* Sets @sums to those of each of @size bytes over @n_rows. */
static void
sum_rows (guint16 *sums, const guint8 *row, gssize stride, gint size, gint n_rows)
{
  gint whole = size / TPU_VECTOR * TPU_VECTOR;

  memset (sums, 0, size * sizeof *sums);
  for (gint y = 0; y < n_rows; y += ROWS_AT_ONCE, row += ROWS_AT_ONCE * stride) {
    gint count = MIN (n_rows - y, ROWS_AT_ONCE);

    for (gint x = 0; x < whole; x += TPU_VECTOR) {
      TpuWords low = (TpuWords) tpu_bytes_load (sums + x);
      TpuWords high = (TpuWords) tpu_bytes_load (sums + x + TPU_VECTOR / 2);

#pragma GCC unroll 4
      for (gint i = 0; i < ROWS_AT_ONCE; i++) {
        TpuBytes bytes = i < count ? tpu_bytes_load (row + i * stride + x) : (TpuBytes){ 0 };

        __builtin_prefetch ((gconstpointer) ((guintptr) row + (i + 2 * ROWS_AT_ONCE) * stride + x));
        low += tpu_bytes_get_low (bytes);
        high += tpu_bytes_get_high (bytes);
      }
      tpu_bytes_store (sums + x, (TpuBytes) low);
      tpu_bytes_store (sums + x + TPU_VECTOR / 2, (TpuBytes) high);
    }
    for (gint x = whole; x < size; x++) {
      for (gint i = 0; i < count; i++)
        sums[x] += row[i * stride + x];
    }
  }
  /* The sums are put back in the order of their bytes. */
  for (gint x = 0; x < whole; x += TPU_VECTOR) {
    TpuBytes halves[2] = { tpu_bytes_load (sums + x), tpu_bytes_load (sums + x + TPU_VECTOR / 2) };
    gboolean is_big = G_BYTE_ORDER == G_BIG_ENDIAN;

    tpu_bytes_zip (halves, halves[is_big], halves[!is_big], 2);
    memcpy (sums + x, halves, sizeof halves);
  }
}

/* Returns: the total of one component's samples from @left to @right, given its first of @sums */
static guint64
add_up (const Grid *grid, const guint16 *sums, gint left, gint right)
{
  const TpuCanvas *canvas = &grid->canvas;
  gint step = grid->weave.first.step;
  guint64 low = 0, high = 0;

  for (gint x = left; x < right; x++)
    low += sums[x * step + canvas->low_byte];
  for (gint x = left; canvas->depth > 8 && x < right; x++)
    high += sums[x * step + 1 - canvas->low_byte];
  return (low + (high << 8)) >> canvas->shift;
}

static void
average_cells (Grid *grid)
{
  g_autofree guint16 *sums = g_new (guint16, grid->size);
  gssize stride = grid->weave.first.stride;

  for (gint row = 0; row < grid->rows; row++) {
    gint top = grid->height * row / grid->rows, bottom = grid->height * (row + 1) / grid->rows;

    memset (grid->means[row], 0, sizeof grid->means[row]);
    for (gint y = top; y < bottom; y += MOST_ROWS_SUMMED) {
      sum_rows (sums, grid->origin + y * stride, stride, grid->size,
                MIN (bottom - y, MOST_ROWS_SUMMED));
      for (gint column = 0; column < grid->columns; column++) {
        gint left = grid->width * column / grid->columns;
        gint right = grid->width * (column + 1) / grid->columns;

        for (guint c = 0; c < grid->weave.n_components; c++)
          grid->means[row][c][column] +=
              (gfloat) add_up (grid, sums + grid->weave.offsets[c], left, right) /
              ((right - left) * (bottom - top));
      }
    }
  }
}

/* Returns: where sample @index of @length lies among the centres of @cells cells */
static inline gfloat
find_in_grid (gint index, gint length, gint cells, gboolean smooth)
{
  gfloat position = (index + 0.5f) * cells / length;

  return CLAMP (smooth ? position - 0.5f : (gint) position, 0, cells - 1);
}

/* Returns: (transfer full): each row of cells as a row of the canvas, and after them a row with 255
 * in the bytes that belong to the weave */
static guint8 *
spread_rows (const Grid *grid, gboolean smooth)
{
  /* These are copies, or each byte stored would have them read again. */
  const TpuCanvas canvas = grid->canvas;
  const gsize size = grid->size, n_rows = grid->rows;
  guint8 *lines = g_malloc0_n (n_rows + 1, size);

  for (gint x = 0; x < grid->width; x++) {
    gfloat column = find_in_grid (x, grid->width, grid->columns, smooth);
    gint before = (gint) column, after = MIN (before + 1, grid->columns - 1);
    gfloat share = column - before;

    for (guint c = 0; c < grid->weave.n_components; c++) {
      guint8 *sample = lines + x * grid->weave.first.step + grid->weave.offsets[c];

      for (gsize row = 0; row < n_rows; row++, sample += size) {
        const gfloat *means = grid->means[row][c];

        tpu_canvas_store (&canvas, sample,
                          (gint) (0.5f + means[before] + (means[after] - means[before]) * share));
      }
      sample[0] = sample[canvas.depth > 8] = 255;
    }
  }
  return lines;
}

/* What one row of the canvas is replaced by. */
typedef struct {
  const guint8 *above, *below, *owned;
  guint16 weight; /* of @below, in 256ths */
} Mix;

TPU_INLINE void
mix_bytes (guint8 *row, Mix mix, gint start, gint end, gboolean is_flat, gboolean owns_all)
{
  const guint16 rest = 256 - mix.weight;

  /* The last vector may overlap the one before, and then writes the same values again. */
  for (gint next = start; next < end; next += TPU_VECTOR) {
    gint x = MIN (next, end - TPU_VECTOR);
    TpuBytes bytes = tpu_bytes_load (mix.above + x), below = tpu_bytes_load (mix.below + x);

    if (!is_flat)
      bytes = tpu_bytes_join (
          tpu_bytes_get_low (bytes) * rest + tpu_bytes_get_low (below) * mix.weight + 128,
          tpu_bytes_get_high (bytes) * rest + tpu_bytes_get_high (below) * mix.weight + 128);
    if (!owns_all)
      bytes = tpu_bytes_select (tpu_bytes_load (mix.owned + x), bytes, tpu_bytes_load (row + x));
    tpu_bytes_store (row + x, bytes);
  }
}

/* Replaces the samples of @row from @left to @right. */
static void
mix_span (const Grid *grid, guint8 *row, Mix mix, gint left, gint right)
{
  const TpuCanvas *canvas = &grid->canvas;
  const TpuWeave *weave = &grid->weave;
  gint step = weave->first.step, start = left * step, end = tpu_weave_measure (weave, right);
  gboolean owns_all = (gint) weave->n_components * (canvas->depth > 8 ? 2 : 1) == step;

  if (mix.weight == 0 && owns_all) {
    memcpy (row + start, mix.above + start, end - start);
  } else if (end - start < TPU_VECTOR || (mix.weight > 0 && canvas->depth > 8)) {
    for (guint c = 0; c < weave->n_components; c++) {
      for (gint at = start + weave->offsets[c]; at < end; at += step) {
        guint sum = tpu_canvas_load (canvas, mix.above + at) * (256 - mix.weight) +
                    tpu_canvas_load (canvas, mix.below + at) * mix.weight;

        tpu_canvas_store (canvas, row + at, (sum + 128) >> 8);
      }
    }
  } else if (mix.weight == 0) {
    mix_bytes (row, mix, start, end, TRUE, FALSE);
  } else if (owns_all) {
    mix_bytes (row, mix, start, end, FALSE, TRUE);
  } else {
    mix_bytes (row, mix, start, end, FALSE, FALSE);
  }
}

/* Replaces each sample of @row that a covered pixel in row @y of the canvas shares. */
static void
mix_covered (const Grid *grid, guint8 *row, Mix mix, const TpuStencil *stencil,
             const TpuBounds *pixels, gint y)
{
  const guint8 *alpha =
      stencil->alpha + (gssize) (y - stencil->y) * stencil->stride + (pixels->left - stencil->x);
  guint shift = grid->weave.first.shift_x;
  gint width = pixels->right - pixels->left, odd = pixels->left & ((1 << shift) - 1);

  for (gint x = 0; x < width;) {
    const guint8 *gap;
    gint end;

    if (!alpha[x]) {
      x += x + TPU_VECTOR <= width && !tpu_bytes_any (tpu_bytes_load (alpha + x)) ? TPU_VECTOR : 1;
      continue;
    }
    gap = memchr (alpha + x, 0, width - x);
    end = gap ? gap - alpha : width;
    mix_span (grid, row, mix, (odd + x) >> shift, ((odd + end - 1) >> shift) + 1);
    x = end;
  }
}

static void
spread_cells (const Grid *grid, const TpuStencil *stencil, const TpuBounds *pixels, gboolean smooth)
{
  g_autofree guint8 *lines = spread_rows (grid, smooth);
  guint shift = grid->weave.first.shift_y;
  gsize size = grid->size;

  for (gint y = 0; y < grid->height; y++) {
    gint position = (gint) (256 * find_in_grid (y, grid->height, grid->rows, smooth) + 0.5f);
    gint top = ((pixels->top >> shift) + y) << shift;
    const guint8 *above = lines + (position >> 8) * size;
    const Mix mix = { above, above + size, lines + grid->rows * size, position & 0xff };
    guint8 *row = grid->origin + (gssize) y * grid->weave.first.stride;

    if (!stencil->alpha) {
      mix_span (grid, row, mix, 0, grid->width);
      continue;
    }
    for (gint i = MAX (top, pixels->top); i < MIN (top + (1 << shift), pixels->bottom); i++)
      mix_covered (grid, row, mix, stencil, pixels, i);
  }
}

void
tpu_canvas_obscure (const TpuCanvas *canvas, const TpuStencil *stencil, guint cells,
                    gboolean smooth)
{
  gint most = CLAMP (cells, 1, MAX_CELLS), longer = MAX (stencil->width, stencil->height);
  TpuWeave weaves[3];
  guint n_weaves = tpu_canvas_get_weaves (canvas, weaves);
  TpuBounds pixels;
  Grid grid;

  if (!tpu_canvas_clip (canvas, stencil, &pixels))
    return;
  grid.canvas = *canvas;
  for (guint i = 0; i < n_weaves; i++) {
    const TpuBounds samples = tpu_weave_get_samples (&weaves[i], &pixels);

    grid.weave = weaves[i];
    grid.origin = tpu_weave_locate (&weaves[i], samples.left, samples.top);
    grid.width = samples.right - samples.left;
    grid.height = samples.bottom - samples.top;
    grid.size = tpu_weave_measure (&weaves[i], grid.width);
    /* A cell of one sample would hide nothing. */
    grid.columns = MAX (MIN (most * stencil->width / longer, grid.width / 3), 1);
    grid.rows = MAX (MIN (most * stencil->height / longer, grid.height / 3), 1);
    average_cells (&grid);
    spread_cells (&grid, stencil, &pixels, smooth);
  }
}
