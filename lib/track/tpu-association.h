/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Says which detection continues which track. Each pair is worth about the logarithm of its odds,
 * and an optimal assignment takes the best total. Weak detections take part, as in ByteTrack (Zhang
 * et al., 2022). Looks count, and the camera's own motion is taken out, as in BoT-SORT (Aharon et
 * al., 2022). What is left gets a second chance by distance, as in C-BIoU (Yang et al., 2023). */

#pragma once

#include "tpu-assignment.h"
#include "tpu-detection.h"

G_BEGIN_DECLS

typedef enum {
  TPU_STANDING_NEW, /* it has no id yet */
  TPU_STANDING_CONFIRMED,
  TPU_STANDING_OVERDUE, /* missed for so long that only its spot or its looks can find it */
} TpuStanding;

/* Where a track is thought to be. */
typedef struct {
  /* The second guess, if there is one, leaves out a last sighting that may have been a glitch. With
   * a @stay, it is the spot where the object stood until it was missed. As a last resort, it leaves
   * out time that may not have passed. */
  TpuGuess guesses[2];
  guint n_guesses;
  gboolean is_last_resort;      /* the second guess counts only in the second chance */
  gfloat stay;                  /* the seconds that it stood there, or 0 */
  const TpuClass *voted, *last; /* its class */
  const TpuQuad *corners;       /* (nullable): as it was last seen */
  const TpuAttribute *looks;    /* (nullable) */
  gfloat score;                 /* its recent mean */
  guint hits;                   /* how often it was seen */
  guint misses;                 /* inferences since then */
  gfloat seconds;               /* since then */
  TpuStanding standing;
  gboolean is_taken; /* out */
} TpuForecast;

/* Detections that score under @threshold get no second chance. Returns: how far the whole picture
 * was from the forecasts, as when the camera turns */
TpuPoint tpu_associate (TpuDetection *detections, guint n_detections, TpuForecast *forecasts,
                        guint n_forecasts, gfloat threshold, const TpuBox *frame);

G_END_DECLS
