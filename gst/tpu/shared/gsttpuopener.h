/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Opens the models that an element's settings call for: its own, its fallback, and a probe for a
 * device that is missing. The functions block, and are safe from any thread but the runtime's. */

#pragma once

#include "infer/tpu-vision-model.h"

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct {
  GstElement *element; /* gets the log, in @category */
  GstDebugCategory *category;
  gboolean only_reads; /* as in GstTpuLoaderClient */
  gint
      needs_normalisation; /* atomic: the latest frame came without one, so a model must state it */
} GstTpuOpener;

/* What one load gives. Each is owned, and nullable. */
typedef struct {
  TpuVisionModel *primary, *fallback;
  TpuModel *probe; /* in place of @primary, while its device has never worked */
} GstTpuModels;

void gst_tpu_models_clear (GstTpuModels *models);

/* Returns: (transfer full) (nullable): the model of @config, without its fallback */
TpuVisionModel *gst_tpu_opener_open_one (const GstTpuOpener *opener, const TpuModelConfig *config,
                                         const TpuModelSettings *runtime, GError **error);

/**
 * gst_tpu_opener_open_all:
 * @is_swap: a model works already, and is not to be given up for a fallback
 * @models: is empty, and must be cleared even after a failure
 * @absence: (out): why the device is missing, which with a fallback is no error
 */
gboolean gst_tpu_opener_open_all (const GstTpuOpener *opener, const TpuModelConfig *config,
                                  const TpuModelSettings *runtime, gboolean is_swap,
                                  GstTpuModels *models, GError **absence, GError **error);

G_END_DECLS
