/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Optimal assignment of rows to columns, where few pairs are possible at all. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define TPU_UNASSIGNED G_MAXUINT

typedef struct {
  guint row, column;
  gfloat worth; /* above 0 */
} TpuPair;

/**
 * tpu_assign:
 * @pairs: those that are possible, sorted by row
 * @columns: (out): for each of @n_rows, its column or %TPU_UNASSIGNED
 *
 * Chooses the pairs of the greatest total worth that use no row or column twice.
 */
void tpu_assign (const TpuPair *pairs, guint n_pairs, guint n_rows, guint n_columns,
                 guint *columns);

G_END_DECLS
