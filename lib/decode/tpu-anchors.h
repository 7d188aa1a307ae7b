/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Detectors that give a box, and a score for each class, for each of a fixed list of anchors. */

#pragma once

#include "tpu-decoding.h"
#include "tpu-grid.h"

G_BEGIN_DECLS

/* A family's state. The anchors are the plan's, one for each row; without them, the boxes are
 * decoded already. */
typedef struct {
  guint boxes; /* the layer; the other of the two has the scores */
  guint box_columns;
  TpuAnchorCoding coding;
  guint keypoint_size;
  gboolean blend; /* an object is the mean of the boxes that it suppresses, weighted by score */
} TpuAnchorHead;

/* Gives @plan an anchor of the input's size at the centre of each of @grid's cells. */
void tpu_anchors_generate (TpuPlan *plan, const TpuGrid *grid);

/* A TpuFamily's decode(), for a TpuAnchorHead. */
void tpu_anchors_decode (TpuDecoding *decoding, gconstpointer state);

G_END_DECLS
