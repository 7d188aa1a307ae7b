/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Works out what the channels of a detector's raw maps hold. */

#pragma once

#include "tpu-pyramid.h"

G_BEGIN_DECLS

/* What some columns held in a trial run. */
typedef enum {
  TPU_LOOK_VALUES,        /* anything else, or there was no trial */
  TPU_LOOK_PROBABILITIES, /* all within 0 and 1 */
  TPU_LOOK_LOGITS,        /* mostly negative in every column, as scores are for noise */
} TpuLook;

TpuLook tpu_maps_look (TpuProbe *probe, const TpuField *field, guint rows);

/**
 * tpu_maps_guess:
 * @parts: (out caller-allocates): TPU_MAX_PARTS + 1, for tpu_head_lay_out()
 * @keypoints: (out): likewise
 *
 * Sets the coding and the bins of @head too, and may raise the anchors of @pyramid.
 *
 * Returns: FALSE if the maps have no layout that is known, or could have two
 */
gboolean tpu_maps_guess (TpuProbe *probe, TpuPyramid *pyramid, TpuHead *head, TpuPart *parts,
                         guint *keypoints);

G_END_DECLS
