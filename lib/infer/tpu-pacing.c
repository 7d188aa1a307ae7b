/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-pacing.h"

#include "base/tpu-clock.h"

/* Half a second of a camera. */
#define LIVE_FRAMES 16
/* However long a latency is asked for. */
#define MOST_LIVE_FRAMES 300
/* Beyond those that are held: one on its way out, and one on its way in. */
#define PASSING_FRAMES 2
#define USUAL_FRAME_TIME (TPU_SECOND / 30)
/* More between two timestamps is a gap. */
#define LONGEST_FRAME_TIME (10 * TPU_SECOND)
/* How far a file's frames may add up for the sake of `interval`. */
#define MOST_SPARSE_FRAMES 32
/* How long a frame of a file, or of unknown duration, waits to fill a batch. */
#define GATHER_TIME (40 * TPU_MILLISECOND)
/* How long the end of a stream waits beyond the time that its inferences should take. */
#define END_GRACE (10 * TPU_SECOND)

static gint64
get_frame_time (const TpuPacing *pacing)
{
  if (pacing->settings.frame_time > 0)
    return pacing->settings.frame_time;
  return pacing->seen_frame_time > 0 ? pacing->seen_frame_time : USUAL_FRAME_TIME;
}

/* In steps, since the latency that is reported depends on it. */
void
tpu_pacing_see_frame (TpuPacing *pacing, guint64 pts)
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
tpu_pacing_learn (TpuPacing *pacing, gint64 now, guint64 pts, gint64 held, gint64 run_time)
{
  pacing->run_time = run_time;
  pacing->behind_from = pts;
  pacing->behind_until = pts + held;
  tpu_latency_learn (&pacing->latency, now, held);
}

gboolean
tpu_pacing_is_due (const TpuPacing *pacing, guint64 index, guint64 pts)
{
  const TpuStreamSettings *settings = &pacing->settings;

  /* A pusher that waits for each result finds newer frames behind this one. */
  if (settings->is_sync && settings->skip && pts > pacing->behind_from &&
      pts < pacing->behind_until && pacing->behind_until - pts >= (guint64) get_frame_time (pacing))
    return FALSE;
  return settings->interval > 0 && index % settings->interval == 0;
}

static guint
get_wanted_frames (const TpuPacing *pacing)
{
  const TpuStreamSettings *settings = &pacing->settings;
  /* Without skipping, enough to keep every worker fed. */
  guint inferred = (pacing->workers + 1) * MAX (settings->batch_size, 1) + 1;
  guint sparse = MIN ((guint64) inferred * settings->interval, MOST_SPARSE_FRAMES);
  guint frames = settings->skip ? LIVE_FRAMES : MAX (inferred, sparse);
  gint64 in_latency = MIN (settings->max_latency / get_frame_time (pacing) + 2, MOST_LIVE_FRAMES);

  if (settings->max_frames > 0)
    return settings->max_frames;
  /* A sink that syncs waits out the latency, and the frames that come meanwhile gather here. */
  return settings->is_live ? MAX (MAX (frames, LIVE_FRAMES), in_latency) : frames;
}

guint
tpu_pacing_get_max_frames (const TpuPacing *pacing)
{
  const TpuStreamSettings *settings = &pacing->settings;
  guint frames = get_wanted_frames (pacing);

  /* A camera cannot always allocate what it was asked for, and loses frames while it has none. */
  if (settings->skip && settings->pool_size > 0) {
    guint spare = MAX (settings->pool_size, PASSING_FRAMES) - PASSING_FRAMES;

    return CLAMP (spare / (settings->pool_sharers + 1), 1, frames);
  }
  return frames;
}

gint64
tpu_pacing_get_capacity (const TpuPacing *pacing)
{
  return tpu_pacing_get_max_frames (pacing) * get_frame_time (pacing);
}

guint
tpu_pacing_count_buffers (const TpuPacing *pacing)
{
  /* Each worker may have yet to read a frame that has left. */
  return get_wanted_frames (pacing) + PASSING_FRAMES + pacing->workers;
}

gint64
tpu_pacing_get_deadline (const TpuPacing *pacing, gint64 now)
{
  gint64 limit = pacing->settings.max_latency;

  return limit < 0 || limit > G_MAXINT64 - now ? G_MAXINT64 : now + limit;
}

gint64
tpu_pacing_get_end_wait (const TpuPacing *pacing, guint n_running)
{
  return END_GRACE + n_running * pacing->run_time;
}

/* A live frame starts before its successor would replace it, and in time for its result. */
gint64
tpu_pacing_get_gather_time (const TpuPacing *pacing, gint64 duration)
{
  const TpuStreamSettings *settings = &pacing->settings;
  gint64 time = settings->skip && duration > 0 ? MIN (duration * 3 / 4, TPU_SECOND) : GATHER_TIME;

  if (settings->max_latency >= 0)
    time = MIN (time, (settings->max_latency - pacing->run_time) / 2);
  return time;
}

gint64
tpu_pacing_get_latency (const TpuPacing *pacing, gint64 *capacity)
{
  gint64 limit = pacing->settings.max_latency;

  if (pacing->settings.is_sync) {
    *capacity = limit >= 0 ? MIN (pacing->latency.estimate, limit) : pacing->latency.estimate;
    return *capacity;
  }
  *capacity = tpu_pacing_get_capacity (pacing);
  return MIN (limit >= 0 ? limit : pacing->latency.estimate, *capacity);
}
