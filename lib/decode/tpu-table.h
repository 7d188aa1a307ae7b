/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A tensor of any type, seen as rows of real numbers. */

#pragma once

#include "runtime/tpu-tensor.h"

G_BEGIN_DECLS

/* The most rows that tpu_table_best_of_rows() takes, and a good size for a buffer on the stack. */
#define TPU_TABLE_BLOCK 1024

/* Borrows the tensor's memory. Callers keep within @rows and @columns. */
typedef struct {
  gconstpointer data;
  TpuDataType type;
  gfloat scale, zero_point;
  guint rows, columns;
  gsize row_step, column_step; /* in elements */
} TpuTable;

/* Has as many rows as @tensor holds, whatever its shape. @planar: each column is contiguous. */
TpuTable tpu_table_of (const TpuTensor *tensor, guint columns, gboolean planar);

gfloat tpu_table_get (const TpuTable *table, guint row, guint column);

/* Reads @column of @count rows into @values. */
void tpu_table_read (const TpuTable *table, guint row, guint count, guint column, gfloat *values);

/* Reads @count columns of @row, from @first, into @values. */
void tpu_table_read_row (const TpuTable *table, guint row, guint first, guint count,
                         gfloat *values);

/* Returns: which of @count columns, counted from @first, has the highest @value in @row */
guint tpu_table_best (const TpuTable *table, guint row, guint first, guint count, gfloat *value);

/* Writes the column with the highest value to @best, for each of up to TPU_TABLE_BLOCK rows. */
void tpu_table_best_of_rows (const TpuTable *table, guint row, guint count, guint *best);

/* Whether @count columns from @first lie between @low and @high, give or take a step of the
 * quantisation. NaN is passed over. */
gboolean tpu_table_is_within (const TpuTable *table, guint first, guint count, gfloat low,
                              gfloat high);

/* Whether @column has only whole numbers, give or take a step of the quantisation. */
gboolean tpu_table_is_whole (const TpuTable *table, guint column);

/* Returns: the mean of @column, over a few hundred rows that are spread evenly; 0 without rows */
gfloat tpu_table_get_mean (const TpuTable *table, guint column);

/* Returns: the distance between neighbouring values; 0 for floats */
gfloat tpu_table_step (const TpuTable *table);

G_END_DECLS
