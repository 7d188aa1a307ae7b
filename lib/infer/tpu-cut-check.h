/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Whether a model whose input has been cut finds what the whole model finds. */

#pragma once

#include "tpu-variants.h"

G_BEGIN_DECLS

/* Runs each once. The answer depends on their outputs alone.
 * Returns: (transfer full) (nullable): a sentence on how they differ; "" if they agree; NULL if a
 * run fails */
gchar *tpu_cut_check (const TpuDecoder *whole_decoder, const TpuVariant *whole,
                      const TpuDecoder *cut_decoder, const TpuVariant *cut, GError **error);

G_END_DECLS
