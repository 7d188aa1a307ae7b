/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds the rows of a table in which any of some columns reaches a threshold, without dequantising.
 */

#pragma once

#include "tpu-table.h"

G_BEGIN_DECLS

/* The rows that are marked at once. Each column of them is one long read. */
#define TPU_SCAN_BLOCK 16384

typedef struct {
  /*< private >*/
  const TpuTable *table;
  guint first, count;
  guint band; /* the columns are taken in up to eight bands of this many */
  gfloat threshold;
  gint stored; /* the least stored value that passes */
  guint next, end;
  guint8 hits[TPU_SCAN_BLOCK + sizeof (guint64)]; /* for each row, the bands that may pass */
} TpuScan;

void tpu_scan_init (TpuScan *scan, const TpuTable *table, guint first, guint count,
                    gfloat threshold);
gboolean tpu_scan_next (TpuScan *scan, guint *row);

/* tpu_table_best() of the scan's columns in the row that was just found, but quicker. */
guint tpu_scan_best (const TpuScan *scan, gfloat *value);

G_END_DECLS
