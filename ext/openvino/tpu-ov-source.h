/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model's bytes, in any of the three formats that OpenVINO reads: ONNX, TFLite and its own IR. */

#pragma once

#include "tpu-ov-api.h"

G_BEGIN_DECLS

/* What the file says of itself, and the library does not pass on. */
typedef struct {
  GArray *inputs, *outputs; /* (nullable): TpuLayer; for IR only the library knows them */
  GHashTable *properties;
  GBytes *weights; /* (nullable): of IR. A model that is compiled from them may point into them. */
  guint batch_limit;
  gboolean may_batch; /* without layers: whether a free first dimension is the batch */
  gboolean is_quantised;
} TpuOvSource;

/* Checks the model of @settings. Fills @source, which starts as zeros and must be cleared even
 * after a failure. */
gboolean tpu_ov_source_init (TpuOvSource *source, const TpuLoadSettings *settings, GError **error);
void tpu_ov_source_clear (TpuOvSource *source);

/* Returns: (transfer full) (nullable): the library's graph of the model that @source is for */
OvModel *tpu_ov_source_read (const TpuOvSource *source, const TpuLoadSettings *settings,
                             OvCore *core, GError **error);

/* See TpuBackend. */
guint tpu_ov_source_probe (GBytes *model);
GBytes *tpu_ov_source_prune (GBytes *model, const gchar *const *outputs);
GBytes *tpu_ov_source_resize (GBytes *model, const TpuLayer *picture, GError **error);
GBytes *tpu_ov_source_split (GBytes *model, const TpuLayer *picture, const TpuScores *scores,
                             TpuTail **tail, GError **error);
TpuFixing tpu_ov_source_get_fixing (GBytes *model, const gchar *device);
GBytes *tpu_ov_source_fix_shapes (GBytes *model, const GArray *inputs);

G_END_DECLS
