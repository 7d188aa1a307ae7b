/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Makes a model's inputs ahead of its tpuinfer, or for an application. For one thread at a time. */

#pragma once

#include "tpu-frame.h"

G_BEGIN_DECLS

/* The fields are read-only. */
typedef struct {
  const gchar *name; /* interned: the model's */
  TpuDecoder *decoder;
  TpuChooser *chooser;
  TpuTensorPool *pool;
} TpuPreparer;

/* Blocks while the model is read, as tpu_vision_model_read_input() does; it does not stay loaded.
 * Returns: (transfer full) (nullable) */
TpuPreparer *tpu_preparer_new (const gchar *model, const gchar *description,
                               const gchar *trusted_key, const gchar *key_file, GError **error);
void tpu_preparer_free (TpuPreparer *preparer);

/* Sets the tensors and views of @plan, which has none, from @frame and the plan that it has. */
gboolean tpu_preparer_run (TpuPreparer *preparer, TpuFrame *frame, TpuFramePlan *plan,
                           GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuPreparer, tpu_preparer_free)

G_END_DECLS
