/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Says which detection continues which track. After Zhang et al., "ByteTrack: Multi-Object Tracking
 * by Associating Every Detection Box" (2022): the sure detections choose first, and the weak ones
 * may then continue the tracks that are left. Distance counts beside overlap, for objects that move
 * by more than their size between two inferences. */

#pragma once

#include "result/tpu-results.h"
#include "tpu-assignment.h"

G_BEGIN_DECLS

/* Where a track is thought to be. */
typedef struct {
  TpuBox box;
  gfloat spread; /* the standard deviation of its centre */
  TpuClass what;
  guint hits;   /* how often it was seen */
  guint misses; /* inferences since then */
  gboolean is_confirmed;
  gboolean is_taken; /* out */
} TpuForecast;

typedef struct {
  const TpuObject *object;
  guint forecast;       /* out: its index, or TPU_UNASSIGNED */
  gboolean has_swerved; /* out: it is not where the track was heading */
} TpuDetection;

/* Detections that score under @threshold must fit a track well. */
void tpu_associate (TpuDetection *detections, guint n_detections, TpuForecast *forecasts,
                    guint n_forecasts, gfloat threshold, const TpuBox *frame);

G_END_DECLS
