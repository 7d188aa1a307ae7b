/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Instance masks: a weighted sum of prototypes, as in YOLACT and the YOLOs, or a map for each
 * object, as in Mask R-CNN. */

#pragma once

#include "tpu-decoding.h"

G_BEGIN_DECLS

#define TPU_MAX_PROTOTYPES 256

typedef struct {
  guint layer;
  gboolean planar;
  guint count;         /* 0 if the model has no masks */
  guint width, height; /* 0 if the layer is left out */
} TpuPrototypes;

/* A layer with a map for each row of boxes. */
typedef struct {
  guint layer;
  guint width, height; /* 0 if the model has none */
  gboolean covers_box; /* otherwise each map covers the whole input */
  gfloat threshold;    /* above which a cell is the object's */
} TpuRowMasks;

/* Gives @object a mask over its box, from a weight for each prototype. */
void tpu_instance_mask_add (const TpuDecoding *decoding, const TpuPrototypes *prototypes,
                            const gfloat *weights, TpuObject *object);

/* Gives @object the mask of @row. */
void tpu_instance_mask_add_row (const TpuDecoding *decoding, const TpuRowMasks *masks, guint row,
                                TpuObject *object);

G_END_DECLS
