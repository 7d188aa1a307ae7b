/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Instance masks that are a weighted sum of prototypes, as in YOLACT and the YOLOs. */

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

/* Gives @object a mask over its box, from a weight for each prototype. */
void tpu_instance_mask_add (const TpuDecoding *decoding, const TpuPrototypes *prototypes,
                            const gfloat *weights, TpuObject *object);

G_END_DECLS
