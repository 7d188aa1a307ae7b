/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The fixed inputs of the self-test, and the outputs that are expected for them. */

#pragma once

#include "infer/tpu-vision-model.h"
#include "tpu-agreement.h"

G_BEGIN_DECLS

#define TPU_N_SAMPLES 2

typedef struct {
  GPtrArray *inputs; /* (nullable): a TpuTensor for each input layer */

  /* (nullable): a TpuTensor for each output layer; first for @inputs, then for each nudge */
  GPtrArray *outputs[1 + TPU_N_NUDGES];
} TpuSample;

/* Makes the inputs for @model, which depend on @seed alone: a picture of coloured rectangles where
 * the model is known to take one, and else noise. @shapes is as tpu-bindings.h reads them. */
gboolean tpu_sample_make_inputs (TpuSample *sample, TpuVisionModel *model,
                                 const gchar *const *shapes, guint seed, GError **error);

/* Takes what @model gives as the expected outputs. With @is_fp32 the nudges are gentler. */
gboolean tpu_sample_learn (TpuSample *sample, TpuVisionModel *model, gboolean is_fp32,
                           GError **error);

/* Returns: (transfer none): what is expected of output @index, after tpu_sample_learn() */
TpuExpectation tpu_sample_expect (const TpuSample *sample, guint index);

/* Returns: (transfer full) (nullable): a request for the sample's inputs, which has run */
TpuRequest *tpu_sample_run (const TpuSample *sample, TpuVisionModel *model, GError **error);

void tpu_sample_clear (TpuSample *sample);

G_END_DECLS
