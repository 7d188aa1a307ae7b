/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What became of a stream's frames: the counts and timings of the `stats` property, and a line in
 * the debug log for each frame. Plain data, under the stream's lock. */

#pragma once

#include "gsttpuentry.h"

G_BEGIN_DECLS

/* How many inferences the percentiles look back over. */
#define GST_TPU_STATS_WINDOW 1024

typedef enum {
  GST_TPU_STAGE_WAIT, /* from `created` to `submitted`, less the conversion */
  GST_TPU_STAGE_CONVERT,
  GST_TPU_STAGE_DEVICE,
  GST_TPU_STAGE_DECODE,
  GST_TPU_STAGE_TOTAL, /* from `created` to the end of decoding */
  GST_TPU_STAGE_LAG,   /* from the frame's capture to the end of decoding */
  GST_TPU_N_STAGES,
} GstTpuStage;

/* Three readings of an amount that grows. The oldest is 10 to 20 seconds behind the newest, or is
 * the first that was taken. */
typedef struct {
  struct {
    gint64 time, amount;
  } oldest, middle, newest;
} GstTpuGrowth;

/* Start it zeroed. */
typedef struct {
  guint64 counts[TPU_STATUS_FAILED + 1]; /* by TpuStatus; each frame counts once */
  guint64 skips[GST_TPU_N_SKIP_REASONS];
  guint64 n_regions;         /* that were inferred */
  guint64 n_dropped_regions; /* for max-regions */
  guint64 n_samples;
  gint64 samples[GST_TPU_N_STAGES][GST_TPU_STATS_WINDOW];
  GstTpuGrowth arrivals; /* frames */
  GstTpuGrowth busy;     /* nanoseconds of the model's devices */
} GstTpuStats;

/* Takes in that @count frames have come at @now. A count of 0 only lets the time pass. */
void gst_tpu_stats_add_arrivals (GstTpuStats *stats, gint64 now, guint count);

/* Counts the frame of @entry, which is not running, and logs its fate for @element. */
void gst_tpu_stats_add_frame (GstTpuStats *stats, GstElement *element, const GstTpuEntry *entry);

/* Counts @count frames that have left, and whose results a flush has dropped. */
void gst_tpu_stats_add_flushed (GstTpuStats *stats, guint count);

/* Measures the devices of @model (nullable) from @now on, in place of those of the last model. */
void gst_tpu_stats_set_devices (GstTpuStats *stats, gint64 now, TpuModel *model);

/* Takes a reading of those devices. Unless @is_asked, it does so only once in a while. */
void gst_tpu_stats_read_devices (GstTpuStats *stats, gint64 now, TpuModel *model,
                                 gboolean is_asked);

/* Sorts the samples of @stats, which is therefore a copy.
 * Returns: (transfer full): the value of the `stats` property */
GstStructure *gst_tpu_stats_to_structure (GstTpuStats *stats, guint queue_depth);

G_END_DECLS
