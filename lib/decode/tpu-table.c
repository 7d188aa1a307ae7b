/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-stored.h"

#include <math.h>

/* Means are taken over about this many rows. */
#define SAMPLED_ROWS 256

TpuTable
tpu_table_of (const TpuTensor *tensor, guint columns, gboolean planar)
{
  const TpuLayer *layer = &tensor->layer;
  gboolean quantised =
      !tpu_data_type_is_float (layer->type) && layer->scale > 0 && isfinite (layer->scale);
  guint rows = tensor->size / tpu_data_type_size (layer->type) / MAX (columns, 1);

  return (TpuTable){
    .data = tensor->data,
    .type = layer->type,
    .scale = quantised ? layer->scale : 1,
    .zero_point = quantised ? layer->zero_point : 0,
    .rows = rows,
    .columns = columns,
    .row_step = planar ? 1 : columns,
    .column_step = planar ? rows : 1,
  };
}

gfloat
tpu_table_get (const TpuTable *table, guint row, guint column)
{
  return dequantise (table, stored_at (table->type, table->data, position (table, row, column)));
}

gfloat
tpu_table_step (const TpuTable *table)
{
  return tpu_data_type_is_float (table->type) ? 0 : table->scale;
}

SPECIALISED void
read_run (TpuDataType type, const TpuTable *table, gsize at, gsize step, guint count,
          gfloat *restrict values)
{
  if (step == 1) {
    for (gsize i = 0; i < count; i++)
      values[i] = dequantise (table, stored_at (type, table->data, at + i));
    return;
  }
  for (gsize i = 0; i < count; i++)
    values[i] = dequantise (table, stored_at (type, table->data, at + i * step));
}

void
tpu_table_read (const TpuTable *table, guint row, guint count, guint column, gfloat *values)
{
  SPECIALISE (read_run, table, position (table, row, column), table->row_step, count, values);
}

void
tpu_table_read_row (const TpuTable *table, guint row, guint first, guint count, gfloat *values)
{
  SPECIALISE (read_run, table, position (table, row, first), table->column_step, count, values);
}

SPECIALISED guint
best_in_row (TpuDataType type, const TpuTable *table, gsize at, guint count)
{
  gfloat highest = -INFINITY;
  guint best = 0;

  for (guint i = 0; i < count; i++, at += table->column_step) {
    gfloat value = stored_at (type, table->data, at);

    best = value > highest ? i : best;
    highest = value > highest ? value : highest;
  }
  return best;
}

guint
tpu_table_best (const TpuTable *table, guint row, guint first, guint count, gfloat *value)
{
  guint best = SPECIALISE (best_in_row, table, position (table, row, first), count);

  *value = tpu_table_get (table, row, first + best);
  return best;
}

/* Whether best_in_row() would give @column, for a row whose columns are neighbours. */
SPECIALISED gboolean
is_best (TpuDataType type, const TpuTable *table, gsize at, guint column)
{
  gfloat value = stored_at (type, table->data, at + column);
  gboolean beaten =
      !(value > -INFINITY) || any_reaches (type, table->data, at, table->columns, value, FALSE);

  /* The first of equals wins. */
  if (column >= count_lanes (type))
    return !beaten && !any_reaches (type, table->data, at, column, value, TRUE);
  for (guint i = 0; i < column; i++)
    beaten |= stored_at (type, table->data, at + i) == value;
  return !beaten;
}

SPECIALISED void
best_of_rows (TpuDataType type, const TpuTable *table, guint row, guint count, guint *restrict best)
{
  gfloat highest[TPU_TABLE_BLOCK];

  if (table->row_step != 1) {
    const TpuTable copy = *table; /* which a store to @best cannot change */
    gboolean guesses = count_lanes (type) > 0 && copy.columns >= count_lanes (type);
    guint column = 0;

    /* A cell mostly has its neighbour's class, and checking that is quicker than searching. */
    for (gsize i = 0, at = position (&copy, row, 0); i < count; i++, at += copy.row_step) {
      if (!guesses || !is_best (type, &copy, at, column))
        column = best_in_row (type, &copy, at, copy.columns);
      best[i] = column;
    }
    return;
  }
  for (guint i = 0; i < count; i++) {
    highest[i] = -INFINITY;
    best[i] = 0;
  }
  for (guint column = 0; column < table->columns; column++) {
    gsize at = position (table, row, column);

    for (gsize i = 0; i < count; i++) {
      gfloat value = stored_at (type, table->data, at + i);
      guint wins = -(guint) (value > highest[i]);

      best[i] = (best[i] & ~wins) | (column & wins);
      highest[i] = value > highest[i] ? value : highest[i];
    }
  }
}

void
tpu_table_best_of_rows (const TpuTable *table, guint row, guint count, guint *best)
{
  SPECIALISE (best_of_rows, table, row, count, best);
}

gboolean
tpu_table_is_within (const TpuTable *table, guint first, guint count, gfloat low, gfloat high)
{
  gfloat values[TPU_TABLE_BLOCK], slack = tpu_table_step (table) * 1.01f;
  guint outside = 0;

  for (guint row = 0; row < table->rows && !outside; row += TPU_TABLE_BLOCK) {
    guint length = MIN (table->rows - row, TPU_TABLE_BLOCK);

    for (guint column = first; column < first + count; column++) {
      tpu_table_read (table, row, length, column, values);
      for (guint i = 0; i < length; i++)
        outside |= (values[i] < low - slack) | (values[i] > high + slack);
    }
  }
  return !outside;
}

gboolean
tpu_table_is_whole (const TpuTable *table, guint column)
{
  for (guint row = 0; row < table->rows; row++) {
    gfloat value = tpu_table_get (table, row, column);

    if (fabsf (value - roundf (value)) > tpu_table_step (table))
      return FALSE;
  }
  return TRUE;
}

gfloat
tpu_table_get_mean (const TpuTable *table, guint column)
{
  guint count = 0;
  gfloat sum = 0;

  for (guint row = 0; row < table->rows; row += (table->rows / SAMPLED_ROWS) | 1, count++)
    sum += tpu_table_get (table, row, column);
  return sum / MAX (count, 1);
}
