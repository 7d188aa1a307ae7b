/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a decoder was made from, and what it concluded: for a report on a model, and for
 * those who rewrite its graph. */

#pragma once

#include "tpu-input.h"

G_BEGIN_DECLS

/* All are the decoder's. */
typedef struct {
  const TpuFacts *facts;
  const TpuInput *input;
  const TpuPlan *plan;
} TpuWorkings;

TpuWorkings tpu_decoder_get_workings (const TpuDecoder *decoder);

/* Whether the model has rows of floats, of which one is read only if one of its @scores reaches
 * tpu_decoder_get_lowest_threshold(). @outputs are those of the source's signature. */
gboolean tpu_decoder_find_scores (const TpuDecoder *decoder, const GArray *outputs,
                                  TpuScores *scores);

/* Returns: the lowest score that any class needs, given @settings */
gfloat tpu_decoder_get_lowest_threshold (const TpuDecoder *decoder,
                                         const TpuDecodeSettings *settings);

G_END_DECLS
