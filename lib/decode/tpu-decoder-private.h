/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What tpu-decoder.c shares with tpu-decoder-run.c and tpu-decoder-size.c. */

#pragma once

#include "tpu-family.h"
#include "tpu-input.h"

G_BEGIN_DECLS

/* Reference-counted. */
struct _TpuDecoder {
  const gchar *model;
  const TpuFamily *family;
  TpuFamily *module; /* (nullable): @family, if that is a loaded one */
  TpuFacts *facts;
  TpuPlan plan;
  TpuInput input;
  GArray *outputs; /* TpuLayer, as the family saw them; NULL if it reads none */
  TpuLabelSet *labels;
  GPtrArray *keypoint_names;
  GPtrArray *alphabet; /* (nullable): as in TpuProbe */
  guint n_labels;      /* in the list, before that was fitted to the classes */

  /* (owned) (nullable): the same model's at its own size, which owns the facts, the module and all
   * names. */
  TpuDecoder *original;
};

/* Chooses the family and makes its plan, for the input at its present size.
 * @family: (nullable): the name of the only one to try */
gboolean tpu_decoder_recognise (TpuDecoder *self, const TpuDecoderSource *source,
                                const TpuFacts *facts, const gchar *family, GError **error);

G_END_DECLS
