/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The ids by which upstream's tensor decoders know a model's outputs. Not installed. */

#pragma once

#include "runtime/tpu-tensor.h"

G_BEGIN_DECLS

#define TPU_GROUP_MAX_TENSORS 4
#define TPU_GROUP_LOGITS "classification-generic-out"
#define TPU_GROUP_PROBABILITIES "classification-generic-softmaxed-out"

typedef struct {
  const gchar *id; /* NULL if upstream has no decoder for these outputs */
  const gchar *tensor_ids[TPU_GROUP_MAX_TENSORS]; /* in the order of the outputs */
  TpuShape shapes[TPU_GROUP_MAX_TENSORS];         /* as the decoder's caps want them */
  gboolean is_column_major;                       /* upstream's term for a row for each property */
} TpuTensorGroup;

/**
 * tpu_tensor_group_find:
 * @family: our decoder's. With "none", which is what saves decoding twice, the shapes decide.
 * @outputs: one frame's; before there is one, their data is %NULL and a shape may be open
 */
TpuTensorGroup tpu_tensor_group_find (const gchar *family, TpuTensor *const *outputs, guint count);

G_END_DECLS
