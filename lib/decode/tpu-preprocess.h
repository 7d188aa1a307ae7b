/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Settles a model's preprocessing between the user's preset, its files and its exporter's marks. */

#pragma once

#include "tpu-input.h"

G_BEGIN_DECLS

/* Prepares @input as tpu_input_prepare() does. First, the preset that @source names is written over
 * @facts; without one, an exporter's fingerprint may complete the convention of @plan. */
gboolean tpu_preprocess_settle (TpuInput *input, const TpuDecoderSource *source, TpuFacts *facts,
                                TpuPlan *plan, GError **error);

G_END_DECLS
