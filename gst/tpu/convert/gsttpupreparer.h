/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Makes a model's inputs ahead of its tpuinfer, or for an application. For one thread at a time. */

#pragma once

#include "infer/tpu-vision-model.h"
#include "shared/gsttpuframe.h"

G_BEGIN_DECLS

/* The fields are read-only. */
typedef struct {
  TpuVisionModel *model;
  TpuChooser *chooser;
  TpuTensorPool *pool;
} GstTpuPreparer;

/* Returns: (transfer full): a preparer that holds @model */
GstTpuPreparer *gst_tpu_preparer_new (TpuVisionModel *model);
void gst_tpu_preparer_free (GstTpuPreparer *preparer);

/* Sets the tensors and views of @plan, which has none, from @frame and the plan that it has. */
gboolean gst_tpu_preparer_run (GstTpuPreparer *preparer, TpuFrame *frame, TpuFramePlan *plan,
                               GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstTpuPreparer, gst_tpu_preparer_free)

G_END_DECLS
