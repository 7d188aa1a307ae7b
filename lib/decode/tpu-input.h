/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model's picture input, and how frames are converted for it. */

#pragma once

#include "tpu-plan.h"

G_BEGIN_DECLS

typedef struct {
  TpuLayer layer; /* one frame */
  gboolean planar;
  gboolean any_size; /* the model leaves a side free */
  gboolean both_free;
  guint channels;
  guint width, height; /* 0 while free */

  /* Set by tpu_input_prepare(). */
  TpuConvertSpec spec;    /* unless the user says otherwise */
  gfloat mean[3], std[3]; /* what goes with the half of a normalisation that the user gives */
  gboolean fit_assumed, order_assumed, mean_assumed, std_assumed;
  gboolean is_guess; /* nothing tells the normalisation, so no result may come of it */
} TpuInput;

/* Finds the one picture among @source's inputs. A free side takes the size in @source or @facts. */
gboolean tpu_input_init (TpuInput *input, const TpuDecoderSource *source, const TpuFacts *facts,
                         GError **error);
void tpu_input_set_size (TpuInput *input, guint width, guint height);

void tpu_input_prepare (TpuInput *input, const TpuFacts *facts, const TpuConvention *convention);

/* @settings: (nullable) */
void tpu_input_get_spec (const TpuInput *input, const TpuInputSettings *settings,
                         TpuConvertSpec *spec);
gboolean tpu_input_check (const TpuInput *input, const TpuInputSettings *settings, GError **error);
void tpu_input_add_notes (const TpuInput *input, const TpuInputSettings *settings,
                          GPtrArray *notes);

G_END_DECLS
