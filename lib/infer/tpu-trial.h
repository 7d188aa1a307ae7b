/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs of a vision model while it is being opened. They block, and a trial is for one thread. */

#pragma once

#include "tpu-vision-model.h"

G_BEGIN_DECLS

typedef struct {
  TpuVisionModel *model;
  GCancellable *cancellable; /* (nullable) */
  GError *failure;           /* of the last run */
  /* (nullable): from tpu_verdict_make_path(), for all that the outputs depend on beside the input.
   * They are then kept in the cache, which saves the next start a run. */
  const gchar *memory;
  gboolean has_worked;
} TpuTrial;

/* A TpuTrialFunc for the TpuTrial @user_data. It waits for all that is in the model's queue. */
GPtrArray *tpu_trial_run (TpuTensor *input, gpointer user_data, GError **error);

static inline void
tpu_trial_clear (TpuTrial *trial)
{
  g_clear_error (&trial->failure);
}

/* As tpu_variants_compare(), with the decoder of @reference. @cancellable is nullable. */
gchar *tpu_trial_compare (TpuVisionModel *reference, TpuVisionModel *other, gboolean is_quantised,
                          GCancellable *cancellable, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuTrial, tpu_trial_clear)

G_END_DECLS
