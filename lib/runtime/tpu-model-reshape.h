/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Opens a model again for inputs of other shapes. Safe from any thread but the runtime's own. */

#pragma once

#include "tpu-model.h"

G_BEGIN_DECLS

/* Whether no device of @model is a server, or an accelerator that models are compiled for. */
gboolean tpu_model_is_local (TpuModel *model);

/* Gives the bytes that @model runs, and the settings that say where it may be cached. All that
 * these point to is the model's. */
void tpu_model_get_origin (TpuModel *model, TpuSource *source, TpuModelSettings *settings);

/**
 * tpu_model_reshape:
 * @inputs: a TpuLayer for each input, in the shape that every element will have
 *
 * Opens the model again, on the same devices and with the same settings, for inputs of other
 * shapes. Where the file fixes a shape, its graph is rewritten. Blocks as tpu_model_open_source().
 *
 * Returns: (transfer full) (nullable): @model itself, if it takes @inputs as it is
 */
TpuModel *tpu_model_reshape (TpuModel *model, const GArray *inputs, guint priority, GError **error);

/* Whether tpu_model_split() is worth a try: @model takes one picture of a fixed size, on the CPU.
 */
gboolean tpu_model_may_split (TpuModel *model);

/* As tpu_model_reshape(), but opens only the trunk; see TpuBackend.split. @tail is (out)
 * (transfer full), and may be set even if the trunk does not load. */
TpuModel *tpu_model_split (TpuModel *model, const GArray *inputs, const TpuScores *scores,
                           guint priority, TpuTail **tail, GError **error);

G_END_DECLS
