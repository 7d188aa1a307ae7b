/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* All of a model's inputs, from step to step: feeds, tensors that stay, and state. */

#pragma once

#include "tpu-tensor-run.h"

G_BEGIN_DECLS

typedef struct _TpuStepInputs TpuStepInputs;

/* @warnings gets owned strings. Returns: (transfer full) (nullable) */
TpuStepInputs *tpu_step_inputs_new (const TpuTensorRunSettings *settings, GPtrArray *warnings,
                                    GError **error);
void tpu_step_inputs_free (TpuStepInputs *inputs);

/* Returns: the number of steps, or TPU_COUNT_UNKNOWN */
guint64 tpu_step_inputs_get_count (const TpuStepInputs *inputs);

/* Adds the inputs of the next step to @request, or sets @ended. */
gboolean tpu_step_inputs_fill (TpuStepInputs *inputs, TpuRequest *request, gboolean *ended,
                               GError **error);

/* Takes the state from @request, which has run. If that fails, the state stays as it was. */
gboolean tpu_step_inputs_advance (TpuStepInputs *inputs, TpuRequest *request, GError **error);

/* Adds the feeds' content, and how it is read. */
gboolean tpu_step_inputs_identify (const TpuStepInputs *inputs, TpuRunIdentity *identity,
                                   GError **error);

/* Goes to the checkpoint's position and state, before any step. */
gboolean tpu_step_inputs_resume (TpuStepInputs *inputs, TpuCheckpoint *checkpoint, GError **error);
void tpu_step_inputs_record (const TpuStepInputs *inputs, TpuCheckpoint *checkpoint);

G_END_DECLS
