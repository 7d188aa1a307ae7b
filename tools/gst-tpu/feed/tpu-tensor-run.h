/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs any model on feeds of tensors, a step at a time and in constant memory. For one thread. */

#pragma once

#include "runtime/tpu-queue.h"
#include "tpu-tensor-file.h"
#include "tpu-tensor-writer.h"

G_BEGIN_DECLS

/* All of it must outlive the run. */
typedef struct {
  TpuModel *model;
  const GArray *outputs; /* TpuLayer: those to compute */

  /* (nullable): as tpu-bindings.h reads them */
  const gchar *const *inputs, *const *shapes, *const *states;
  gboolean quantise; /* raw files for quantised layers hold float32 */
  gboolean dequantise;

  const gchar *folder; /* (nullable): nothing is written */
  TpuFormat format;
  TpuFileSet *read; /* files not to overwrite; the feeds are added */

  TpuCheckpointSettings checkpoint;
  TpuRunIdentity *identity; /* with a checkpoint: has the model, and gets the rest */
} TpuTensorRunSettings;

typedef struct _TpuTensorRun TpuTensorRun;

/* Checks all that can be checked, and takes up the checkpoint. What is wrong with the words of
 * @settings is a G_OPTION_ERROR. Returns: (transfer full) (nullable) */
TpuTensorRun *tpu_tensor_run_new (const TpuTensorRunSettings *settings, GError **error);
void tpu_tensor_run_free (TpuTensorRun *run);

/* How many steps there are in all, or TPU_COUNT_UNKNOWN; and how many are done. */
guint64 tpu_tensor_run_get_count (const TpuTensorRun *run);
guint64 tpu_tensor_run_get_position (const TpuTensorRun *run);

/* Returns: (transfer none): sentences on what may not be as the user meant it */
const GPtrArray *tpu_tensor_run_get_warnings (const TpuTensorRun *run);

/* Returns: (transfer none) (nullable): NULL without a folder */
const TpuTensorWriter *tpu_tensor_run_get_writer (const TpuTensorRun *run);

/* Blocks for one step, and writes it. @outputs (transfer full) gets a TpuTensor for each output, or
 * NULL when all steps are done. */
gboolean tpu_tensor_run_step (TpuTensorRun *run, GPtrArray **outputs, GError **error);

/* Keeps the steps that are done, even after a failure: in whole files, or in the checkpoint. */
gboolean tpu_tensor_run_close (TpuTensorRun *run, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuTensorRun, tpu_tensor_run_free)

G_END_DECLS
