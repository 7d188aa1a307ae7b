/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How many frames a stream holds, for how long, and which of them it infers. Pure: no lock, no
 * thread, and the clock is handed in. */

#pragma once

#include "decode/tpu-decoder.h"
#include "gsttpulatency.h"

G_BEGIN_DECLS

/* Why a frame has no result. */
typedef enum {
  GST_TPU_SKIP_NONE,
  GST_TPU_SKIP_INTERVAL, /* by `interval` or `max-rate` */
  GST_TPU_SKIP_OVERLOAD, /* the model, or what follows it, cannot keep up */
  GST_TPU_SKIP_STILL,
  GST_TPU_SKIP_EMPTY,
  GST_TPU_SKIP_FLUSH,
  GST_TPU_N_SKIP_REASONS,
} GstTpuSkipReason;

typedef struct {
  gboolean skip; /* when the model is busy: leave frames out, rather than make the pusher wait */
  gboolean is_live;
  gboolean is_sync;   /* the pusher waits for each frame to leave */
  gint64 frame_time;  /* between two frames, as the caps have it; 0 if unknown */
  guint pool_size;    /* the buffers to be had, for frames that cannot be copied; else 0 */
  guint pool_sharers; /* the other streams that hold those buffers, before or after this one */
  guint interval;     /* infer one frame in this many; 0 for none */
  gdouble max_rate;   /* infer no more than so many frames a second; 0 for no limit */
  gint64 max_latency; /* the longest that a frame waits for its result; negative for no limit */
  guint max_frames;   /* the most frames held; 0 chooses */
  guint batch_size;
  guint priority; /* to report for frames that make no request */
  gboolean keep_tensors;
  TpuDecodeSettings decode;
} GstTpuStreamSettings;

/* Start it zeroed, and keep the first two fields up to date. */
typedef struct {
  GstTpuStreamSettings settings;
  guint workers; /* the model's concurrency */

  guint64 behind_from, behind_until; /* the frames that came while the last one was inferred */
  gint64 run_time;                   /* of the last inference, from its conversion to its end */
  GstTpuLatency latency;
  guint64 last_pts;
  gint64 mean_step, seen_frame_time; /* between timestamps: as it drifts, and in coarse steps */
} GstTpuPacing;

/* Takes in an inference of the frame at @pts, which ended @held after the frame had come. */
void gst_tpu_pacing_learn (GstTpuPacing *pacing, gint64 now, guint64 pts, gint64 held,
                           gint64 run_time);

/* Takes in that a frame has come, for streams whose caps have no rate. */
void gst_tpu_pacing_see_frame (GstTpuPacing *pacing, guint64 pts);

/* Returns: why frame @index, counted from 0, is not to be inferred; GST_TPU_SKIP_NONE if it is */
GstTpuSkipReason gst_tpu_pacing_judge (const GstTpuPacing *pacing, guint64 index, guint64 pts);

guint gst_tpu_pacing_get_max_frames (const GstTpuPacing *pacing);

/* Returns: the time that so many frames last */
gint64 gst_tpu_pacing_get_capacity (const GstTpuPacing *pacing);

/* Returns: how many of the source's buffers the stream could use */
guint gst_tpu_pacing_count_buffers (const GstTpuPacing *pacing);

/* Returns: until when a frame that comes @now waits for its result; G_MAXINT64 for ever */
gint64 gst_tpu_pacing_get_deadline (const GstTpuPacing *pacing, gint64 now);

/* Returns: how long the end of the stream waits for @n_running inferences */
gint64 gst_tpu_pacing_get_end_wait (const GstTpuPacing *pacing, guint n_running);

/* Returns: how long a frame of @duration, or 0 if that is unknown, waits to fill a batch */
gint64 gst_tpu_pacing_get_gather_time (const GstTpuPacing *pacing, gint64 duration);

/* @capacity gets how long a frame can be held. Returns: how long one is: `max_latency`, else the
 * estimate; but no more than that */
gint64 gst_tpu_pacing_get_latency (const GstTpuPacing *pacing, gint64 *capacity);

G_END_DECLS
