/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a decoder was made from, and what it concluded: for a report on a model. */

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

G_END_DECLS
