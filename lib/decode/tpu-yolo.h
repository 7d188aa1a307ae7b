/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the YOLOs share: a row for each candidate, with a box, scores, and perhaps keypoints or the
 * weights of a mask. */

#pragma once

#include "tpu-head.h"

G_BEGIN_DECLS

/* Heads that can have the same shape. Flags, since a model may leave it open. */
typedef enum {
  TPU_YOLO_V8 = 1 << 0, /* box, classes */
  TPU_YOLO_V5 = 1 << 1, /* box, objectness, classes */
  TPU_YOLO_X = 1 << 2,  /* the same, from BGR pixels, and with boxes that may be raw */
} TpuYoloKind;

/* The layer with the rows, and that with any prototypes. */
typedef struct {
  guint layer;
  gboolean planar;
  guint rows, columns;
  TpuGrid grid; /* has no levels if the rows fit none */
  TpuPrototypes prototypes;
} TpuYoloHead;

/* Finds the layers, and takes the longer side or the one that counts a grid's cells for the rows.
 */
gboolean tpu_yolo_find_head (TpuProbe *probe, TpuYoloHead *head);

/* The overlap that suppresses a turned box. Ultralytics uses 0.7, but measures the overlap in a way
 * that gives a higher value for the same boxes. */
#define TPU_YOLO_TURNED_OVERLAP 0.5f

/* A step of the quantisation above this leaves scores a handful of values. */
#define TPU_YOLO_COARSE_STEP 0.2f

/* These set the conventions of Ultralytics, of YOLOX, and of PicoDet. */
void tpu_yolo_plan (TpuPlan *plan);
void tpu_yolox_plan (TpuPlan *plan);
void tpu_picodet_plan (TpuPlan *plan);

/* Warns, and marks the plan's TpuHead, if scores are quantised in a @step too coarse to use. */
void tpu_yolo_check_step (TpuPlan *plan, gfloat step);

/* A TpuFamily's match(), for a head with a row for each cell or anchor. The state is a TpuHead. */
gboolean tpu_yolo_match (TpuProbe *probe, TpuPlan *plan, TpuYoloKind kind);

/* Whether the first boxes of @sample, those of one anchor at the finest level of @grid, move down
 * with their cells. */
gboolean tpu_yolo_follows_grid (const TpuTable *sample, const TpuGrid *grid);

/* Whether few of the boxes in @sample's first four columns would be inside out as corners. */
gboolean tpu_yolo_are_corners (const TpuTable *sample);

G_END_DECLS
