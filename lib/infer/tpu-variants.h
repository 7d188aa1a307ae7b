/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Whether two ways to run one model give the same results. docs/openvino.md has the rule. */

#pragma once

#include "decode/tpu-decoder.h"

G_BEGIN_DECLS

/* The one difference that does not show either way to be wrong. */
#define TPU_VARIANTS_NO_EVIDENCE "the test pictures give no steady results to compare"

typedef struct {
  TpuTrialFunc run;
  gpointer data;
} TpuVariant;

/**
 * tpu_variants_compare:
 * @is_quantised: the model computes in integers, so that any rounding moves its results far
 *
 * Runs both on the same test pictures. The answer depends on their outputs alone.
 *
 * Returns: (transfer full) (nullable): how @other differs, as a clause; "" if they agree; NULL if
 *   a run fails
 */
gchar *tpu_variants_compare (const TpuDecoder *decoder, const TpuVariant *reference,
                             const TpuVariant *other, gboolean is_quantised, GError **error);

G_END_DECLS
