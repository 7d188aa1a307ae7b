/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A made-up model, which a target fills with its input and then opens and decodes. */

#pragma once

#include "../tpu-fuzz.h"
#include "decode/tpu-decoder.h"

typedef struct {
  TpuDecoderSource source;
  TpuSignature signature;
  TpuDecodeSettings settings;
  GPtrArray *outputs; /* TpuTensor */
  GPtrArray *values;  /* GBytes: the outputs take these in turn, and repeat them until full */
  GStrv later;        /* (nullable): for each output, its dimensions in the second frame */
} FuzzModel;

/* @layers: one a line, as in tpu-layer-text.h. The first is an input, and so is any after a ">".
 * Returns: (transfer full) (nullable): NULL if they are no layers, or too large to be quick */
FuzzModel *fuzz_model_new (const gchar *layers);

/* Returns: (transfer full): one of a few models that heed different facts, with plausible values */
FuzzModel *fuzz_model_new_usual (guint pick);

void fuzz_model_free (FuzzModel *model);

/* Aborts unless @model is refused with a message, or gives sound results within a frame. */
void fuzz_model_check (FuzzModel *model);

/* A part of an input that starts with the line "==NAME". */
typedef void (*FuzzPartFunc) (const gchar *name, GBytes *content, gpointer user_data);

/* Returns: (transfer full): what comes before the first part of @input */
GBytes *fuzz_get_head (GBytes *input);
void fuzz_for_each_part (GBytes *input, FuzzPartFunc func, gpointer user_data);

/* Returns: (transfer full): @bytes up to the first zero */
gchar *fuzz_to_text (GBytes *bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FuzzModel, fuzz_model_free)
