/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Works out the layout of a detector whose rows hold boxes that are decoded already. */

#pragma once

#include "tpu-head.h"

G_BEGIN_DECLS

/* Who publishes such outputs, which tells how the picture is prepared. */
typedef enum {
  TPU_ROWS_UNKNOWN,
  TPU_ROWS_SEPARATE, /* a layer each for boxes, classes and scores: TensorFlow, torchvision, DEIM */
  TPU_ROWS_YOLO,
  TPU_ROWS_CAFFE,
  TPU_ROWS_PADDLE,
} TpuRowsOrigin;

typedef struct {
  TpuRowsOrigin origin;
  TpuGrid grid; /* has no levels if the rows fit none */
  guint rows;
  gboolean is_dense; /* the rows are candidates, which have yet to be suppressed */
} TpuRows;

/* Whether the outputs are boxes of four columns, with other layers for their scores and classes.
 * If so, the plan's TpuHead has its first section. */
gboolean tpu_rows_match_layers (TpuProbe *probe, TpuPlan *plan, TpuRows *rows);

/* The same, for a layer that has the scores beside the boxes. */
gboolean tpu_rows_match_columns (TpuProbe *probe, TpuPlan *plan, TpuRows *rows);

/* Sets the number of @rows, and all that follows from it. The head's count must be known. */
void tpu_rows_set_length (TpuRows *rows, const TpuProbe *probe, const TpuHead *head, guint length);

/* Whether @layer has a map for each of @length rows. If so, @head reads its masks there. */
gboolean tpu_rows_take_masks (TpuProbe *probe, TpuHead *head, guint layer, guint length);

G_END_DECLS
