/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the YOLOs share: a row for each candidate, with a box, scores, and perhaps keypoints or the
 * weights of a mask. */

#pragma once

#include "tpu-grid.h"
#include "tpu-instance-mask.h"
#include "tpu-probe.h"

G_BEGIN_DECLS

/* Heads that can have the same shape. Flags, since a model may leave it open. */
typedef enum {
  TPU_YOLO_V8 = 1 << 0, /* box, classes */
  TPU_YOLO_V5 = 1 << 1, /* box, objectness, classes */
  TPU_YOLO_X = 1 << 2,  /* the same, from BGR pixels, and with boxes that may be raw */
} TpuYoloKind;

/* A family's state. */
typedef struct {
  guint layer;
  gboolean planar;
  guint rows, columns;
  TpuGrid grid; /* has no levels if the rows fit none */
  TpuPrototypes prototypes;
  guint keypoint_size;

  /* Columns. Keypoints, and then mask weights, come last. */
  guint box, first_class;
  gboolean raw; /* boxes are relative to their cells */
} TpuYoloHead;

/* Finds the layers, and takes the longer side or the one that counts a grid's cells for the rows.
 */
gboolean tpu_yolo_find_head (TpuProbe *probe, TpuYoloHead *head);

/* Sets the conventions of Ultralytics, and warns if the scores are too coarse to use. */
void tpu_yolo_plan (TpuProbe *probe, TpuPlan *plan, const TpuYoloHead *head);

/* A TpuFamily's match(), for a head with a row for each cell or anchor. */
gboolean tpu_yolo_match (TpuProbe *probe, TpuPlan *plan, TpuYoloKind kind);

/* A TpuFamily's decode(), for the same. */
void tpu_yolo_decode (TpuDecoding *decoding, gconstpointer state);

/* tpu_decoding_add_objects(), and then their keypoints and masks. */
void tpu_yolo_add_objects (TpuDecoding *decoding, const TpuYoloHead *head, const TpuTable *table);

/* Whether few of the boxes in @sample's first four columns would be inside out as corners. */
gboolean tpu_yolo_are_corners (const TpuTable *sample);

G_END_DECLS
