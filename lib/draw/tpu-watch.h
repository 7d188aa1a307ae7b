/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What one model is known to have seen of a scene, and what it found there. Boxes are in fractions
 * of the frame. For one thread at a time. */

#pragma once

#include "result/tpu-box-index.h"
#include "tpu-baseline.h"

G_BEGIN_DECLS

/* The fields are read-only. */
typedef struct {
  TpuBaseline *baseline;
  GArray *held;       /* TpuFinding: what it found, each until it has looked at that place again */
  TpuBoxIndex *index; /* (nullable): of @held, made when it is needed */
  guint room;         /* how many items @index takes */
} TpuWatch;

void tpu_watch_init (TpuWatch *watch, const TpuThumbnail *like);
void tpu_watch_clear (TpuWatch *watch);

/* Takes in what @inference saw and found. @frame (nullable) is the one that it ran on; without it,
 * what it found is held, but nothing counts as seen. */
void tpu_watch_add (TpuWatch *watch, const TpuInference *inference, const TpuThumbnail *frame);

/* Holds @finding, unless one of its class covers it already. */
void tpu_watch_hold (TpuWatch *watch, const TpuFinding *finding);

/* For a model that sees crops: lets go of what meets none of @objects, which are TpuBox. */
void tpu_watch_keep_near (TpuWatch *watch, const GArray *objects);

/* Whether the model has classified the object at @box, rather than a larger one around it. */
gboolean tpu_watch_has_classified (TpuWatch *watch, const TpuBox *box);

/* Whether all of @inner is in @outer, or at most @slack outside it. */
gboolean tpu_box_covers (const TpuBox *outer, const TpuBox *inner, gfloat slack);

G_END_DECLS
