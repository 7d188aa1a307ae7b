/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpupacing.h"

#include "base/tpu-clock.h"

/* A live stream holds this many frames, which is half a second of a camera. */
#define LIVE_FRAMES 16
/* It holds no more than this, however long a latency is asked for. */
#define MOST_LIVE_FRAMES 300
/* Beside the frames that are held, one is on its way out and one on its way in. */
#define PASSING_FRAMES 2
#define USUAL_FRAME_TIME (TPU_SECOND / 30)
/* A longer step between two timestamps is a gap, and says nothing of the frame rate. */
#define LONGEST_FRAME_TIME (10 * TPU_SECOND)
/* A file of which only some frames are inferred holds more, to keep the workers fed, but no more
 * than this. */
#define MOST_SPARSE_FRAMES 32
/* Where fewer than one frame in this many is inferred, more frames would cost much memory and feed
 * few workers. They are then held only to fill batches. */
#define LONGEST_FED_STEP 4
/* How long a frame of a file, or of unknown duration, waits to fill a batch. */
#define GATHER_TIME (40 * TPU_MILLISECOND)
/* How long the end of a stream waits beyond the time that its inferences should take. */
#define END_GRACE (10 * TPU_SECOND)

static gint64
get_frame_time (const GstTpuPacing *pacing)
{
  if (pacing->settings.frame_time > 0)
    return pacing->settings.frame_time;
  return pacing->seen_frame_time > 0 ? pacing->seen_frame_time : USUAL_FRAME_TIME;
}

/* The frame time moves in coarse steps, since each change of it changes the reported latency. */
void
gst_tpu_pacing_see_frame (GstTpuPacing *pacing, guint64 pts)
{
  guint64 last = pacing->last_pts;
  gint64 step = (gint64) (pts - last);

  pacing->last_pts = pts;
  if (last == 0 || pts <= last || pts - last > LONGEST_FRAME_TIME)
    return;
  pacing->mean_step = pacing->mean_step > 0 ? (7 * pacing->mean_step + step) / 8 : step;
  if (ABS (pacing->mean_step - pacing->seen_frame_time) > pacing->seen_frame_time / 4)
    pacing->seen_frame_time = pacing->mean_step;
}

void
gst_tpu_pacing_learn (GstTpuPacing *pacing, gint64 now, guint64 pts, gint64 held, gint64 run_time)
{
  pacing->run_time = run_time;
  pacing->behind_from = pts;
  pacing->behind_until = pts + held;
  gst_tpu_latency_learn (&pacing->latency, now, held);
}

GstTpuSkipReason
gst_tpu_pacing_judge (const GstTpuPacing *pacing, guint64 index, guint64 pts)
{
  const GstTpuStreamSettings *settings = &pacing->settings;

  if (settings->interval == 0 || index % settings->interval != 0)
    return GST_TPU_SKIP_INTERVAL;
  /* In sync mode, frames queue up upstream during an inference, and only the newest is wanted. */
  if (settings->is_sync && settings->skip && pts > pacing->behind_from &&
      pts < pacing->behind_until && pacing->behind_until - pts >= (guint64) get_frame_time (pacing))
    return GST_TPU_SKIP_OVERLOAD;
  return GST_TPU_SKIP_NONE;
}

/* Returns: how many frames come for each that is inferred */
static gdouble
get_step (const GstTpuPacing *pacing)
{
  const GstTpuStreamSettings *settings = &pacing->settings;
  gdouble frame_rate = (gdouble) TPU_SECOND / get_frame_time (pacing);

  return MAX (settings->interval, settings->max_rate > 0 ? frame_rate / settings->max_rate : 0);
}

static guint
get_wanted_frames (const GstTpuPacing *pacing)
{
  const GstTpuStreamSettings *settings = &pacing->settings;
  /* Without skipping, enough to keep every worker fed. */
  guint inferred = (pacing->workers + 1) * MAX (settings->batch_size, 1) + 1;
  gdouble step = get_step (pacing);
  gboolean feeds = step <= LONGEST_FED_STEP || settings->batch_size > 1;
  guint sparse = feeds ? (guint) MIN (inferred * step, MOST_SPARSE_FRAMES) : 0;
  guint frames = settings->skip ? LIVE_FRAMES : MAX (inferred, sparse);
  gint64 in_latency = MIN (settings->max_latency / get_frame_time (pacing) + 2, MOST_LIVE_FRAMES);

  if (settings->max_frames > 0)
    return settings->max_frames;
  /* A sink that syncs waits out the latency, and the frames that come meanwhile gather here. */
  return settings->is_live ? MAX (MAX (frames, LIVE_FRAMES), in_latency) : frames;
}

guint
gst_tpu_pacing_get_max_frames (const GstTpuPacing *pacing)
{
  const GstTpuStreamSettings *settings = &pacing->settings;
  guint frames = get_wanted_frames (pacing);

  /* A camera cannot always allocate what it was asked for, and loses frames while it has none. */
  if (settings->skip && settings->pool_size > 0) {
    guint spare = MAX (settings->pool_size, PASSING_FRAMES) - PASSING_FRAMES;

    return CLAMP (spare / (settings->pool_sharers + 1), 1, frames);
  }
  return frames;
}

gint64
gst_tpu_pacing_get_capacity (const GstTpuPacing *pacing)
{
  return gst_tpu_pacing_get_max_frames (pacing) * get_frame_time (pacing);
}

guint
gst_tpu_pacing_count_buffers (const GstTpuPacing *pacing)
{
  /* Each worker may have yet to read a frame that has left. */
  return get_wanted_frames (pacing) + PASSING_FRAMES + pacing->workers;
}

gint64
gst_tpu_pacing_get_deadline (const GstTpuPacing *pacing, gint64 now)
{
  gint64 limit = pacing->settings.max_latency;

  return limit < 0 || limit > G_MAXINT64 - now ? G_MAXINT64 : now + limit;
}

gint64
gst_tpu_pacing_get_end_wait (const GstTpuPacing *pacing, guint n_running)
{
  return END_GRACE + n_running * pacing->run_time;
}

/* A live frame starts before its successor would replace it, and in time for its result. */
gint64
gst_tpu_pacing_get_gather_time (const GstTpuPacing *pacing, gint64 duration)
{
  const GstTpuStreamSettings *settings = &pacing->settings;
  gint64 time = settings->skip && duration > 0 ? MIN (duration * 3 / 4, TPU_SECOND) : GATHER_TIME;

  if (settings->max_latency >= 0)
    time = MIN (time, (settings->max_latency - pacing->run_time) / 2);
  return time;
}

gint64
gst_tpu_pacing_get_latency (const GstTpuPacing *pacing, gint64 *capacity)
{
  gint64 limit = pacing->settings.max_latency;

  if (pacing->settings.is_sync) {
    *capacity = limit >= 0 ? MIN (pacing->latency.estimate, limit) : pacing->latency.estimate;
    return *capacity;
  }
  *capacity = gst_tpu_pacing_get_capacity (pacing);
  return MIN (limit >= 0 ? limit : pacing->latency.estimate, *capacity);
}
