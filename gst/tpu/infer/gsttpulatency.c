/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpulatency.h"

#include "base/tpu-clock.h"

/* How long frames must need much less before the estimate falls. Each relapse doubles it. */
#define CALM_TIME (3 * TPU_SECOND)
#define MOST_RELAPSES 5
/* A big rise within this time of a fall is a relapse. */
#define RELAPSE_TIME (120 * TPU_SECOND)
/* A smaller gain is not worth the jump in the video. */
#define LEAST_FALL (100 * TPU_MILLISECOND)

static gboolean
is_far_below (gint64 low, gint64 high)
{
  return high - low > MAX (high / 4, LEAST_FALL);
}

static void
restart_calm (GstTpuLatency *latency, gint64 now)
{
  latency->calm_since = now;
  latency->calm_need = 0;
}

static void
rise (GstTpuLatency *latency, gint64 now, gint64 need)
{
  if (is_far_below (latency->estimate, need)) {
    gboolean is_relapse = latency->fell_at > 0 && now - latency->fell_at < RELAPSE_TIME;

    if (latency->fell_at > 0)
      latency->relapses = is_relapse ? MIN (latency->relapses + 1, MOST_RELAPSES) : 0;
    latency->fell_at = 0;
    latency->usual = latency->estimate;
  }
  latency->estimate = need;
}

static void
fall_if_calm (GstTpuLatency *latency, gint64 now, gint64 need)
{
  if (need == 0 || now - latency->calm_since < CALM_TIME << latency->relapses ||
      !is_far_below (need, latency->estimate))
    return;
  /* A short spell shows little of the jitter, which the estimate had learnt before it rose. */
  latency->estimate = is_far_below (need, latency->usual) ? need : MAX (need, latency->usual);
  latency->usual = 0;
  latency->fell_at = now;
  restart_calm (latency, now);
}

void
gst_tpu_latency_learn (GstTpuLatency *latency, gint64 now, gint64 held)
{
  gint64 need = held + held / 4 + TPU_MILLISECOND;

  if (held > latency->estimate)
    rise (latency, now, need);
  if (!is_far_below (need, latency->estimate)) {
    restart_calm (latency, now);
    return;
  }
  latency->calm_need = MAX (latency->calm_need, need);
  fall_if_calm (latency, now, latency->calm_need);
}

void
gst_tpu_latency_rest (GstTpuLatency *latency, gint64 now)
{
  fall_if_calm (latency, now, latency->calm_need > 0 ? latency->calm_need : latency->usual);
}
