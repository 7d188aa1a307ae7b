/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A stream's counts, and the spread of its recent timings. Plain data, under its owner's lock. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

/* How many inferences the percentiles look back over. */
#define TPU_STATS_WINDOW 1024

typedef enum {
  TPU_STAGE_WAIT, /* from `created` to `submitted`, less the conversion */
  TPU_STAGE_CONVERT,
  TPU_STAGE_DEVICE,
  TPU_STAGE_DECODE,
  TPU_STAGE_TOTAL, /* from `created` to the end of decoding */
  TPU_N_STAGES,
} TpuStage;

typedef struct {
  gint64 time, busy;
} TpuBusySample;

/* Start it zeroed. */
typedef struct {
  guint64 counts[TPU_STATUS_FAILED + 1]; /* by TpuStatus; each frame counts once */
  guint64 n_regions;                     /* that were inferred */
  guint64 n_dropped_regions;             /* for max-regions */
  guint64 n_samples;
  gint64 samples[TPU_N_STAGES][TPU_STATS_WINDOW];
  TpuBusySample older, newer;
} TpuStats;

void tpu_stats_add (TpuStats *stats, const TpuInference *inference);

/* Returns: nanoseconds; 0 before the first inference */
gint64 tpu_stats_get_percentile (const TpuStats *stats, TpuStage stage, guint percent);

/* Notes that the devices had worked for @busy at @now. Returns: the share of the last 10 to 20
 * seconds in which they worked, or of all the time since the first call if that is less */
gdouble tpu_stats_update_utilisation (TpuStats *stats, gint64 now, gint64 busy);

/* Whether the window above must move on, even if nobody asks for the share. */
gboolean tpu_stats_needs_utilisation (const TpuStats *stats, gint64 now);

/* Returns: (transfer none): "wait", "convert", "device", "decode" or "total" */
const gchar *tpu_stage_name (TpuStage stage);

G_END_DECLS
