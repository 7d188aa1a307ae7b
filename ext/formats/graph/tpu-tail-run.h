/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs a detector's tail on the rows whose score reaches the threshold. */

#pragma once

#include "tpu-tail-steps.h"

G_BEGIN_DECLS

#define TPU_NO_ROW G_MAXUINT32

/* An input of the tail that holds the logits of scores. */
typedef struct {
  guint32 *rows; /* for each element, the row that it is a score of, or TPU_NO_ROW */
  guint input, count;
} TpuLogits;

typedef struct {
  TpuTail public;
  TpuSteps steps;
  const TpuStep *last;
  GArray *logits; /* TpuLogits */
  guint n_rows, n_columns;
  guint row_stride, column_stride;
} TpuStepTail;

/* Returns: (transfer full): a tail with no steps, inputs or logits yet */
TpuStepTail *tpu_step_tail_new (void);

G_END_DECLS
