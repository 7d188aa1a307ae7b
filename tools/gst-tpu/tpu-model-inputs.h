/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Random inputs for any model, for the commands that are given none. */

#pragma once

#include "infer/tpu-vision-model.h"

G_BEGIN_DECLS

/* A free dimension has the size that @shapes (nullable) gives it, as tpu-bindings.h reads them, or
 * else the one that tpuinfer would choose.
 * Returns: (transfer full) (nullable): a TpuTensor for each input layer */
GPtrArray *tpu_model_make_inputs (const TpuVisionModel *loaded, const gchar *const *shapes,
                                  GRand *rng, GError **error);

G_END_DECLS
