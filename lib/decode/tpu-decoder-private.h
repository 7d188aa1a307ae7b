/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What tpu-decoder.c shares with the other tpu-decoder-*.c files. */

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

  /* (owned) (nullable): the decoder for the same model at its own size. It owns the facts, the
   * module and all names. */
  TpuDecoder *original;
};

/* What a decoder is made from. */
typedef struct {
  const TpuDecoderSource *source;
  const TpuFacts *facts;
  const TpuLabels *labels;    /* (nullable) */
  const gchar *family;        /* (nullable) */
  const GError *labels_error; /* (nullable): why the file can only be an alphabet */
} TpuMaterials;

static inline const gchar *
tpu_unless_auto (const gchar *choice)
{
  return choice && *choice && g_ascii_strcasecmp (choice, "auto") != 0 ? choice : NULL;
}

static inline gboolean
tpu_decoder_is (const TpuDecoder *self, TpuFamilyFlags flag)
{
  return self->family && (self->family->flags & flag);
}

/* As tpu_decoder_recognise(), but it also settles an input size that nothing states. */
gboolean tpu_decoder_choose_family (TpuDecoder *self, const TpuMaterials *from, GError **error);

/* Chooses the family and makes its plan, for the input at its present size.
 * @family: (nullable): the name of the only one to try */
gboolean tpu_decoder_recognise (TpuDecoder *self, const TpuDecoderSource *source,
                                const TpuFacts *facts, const gchar *family, GError **error);

G_END_DECLS
