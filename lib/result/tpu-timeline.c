/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-timeline.h"

#define SECOND G_GINT64_CONSTANT (1000000000)
#define USUAL_STEP (SECOND / 30)
/* A wild timestamp moves time no further, so that it cannot overflow. */
#define LONGEST_STEP (7200 * SECOND)

void
tpu_timeline_advance (TpuTimeline *timeline, guint64 pts, gint64 frame_time)
{
  gboolean has_pts = pts != TPU_NO_PTS;

  if (has_pts && timeline->has_pts && pts > timeline->pts) {
    gint64 step = MIN (pts - timeline->pts, (guint64) LONGEST_STEP);

    timeline->now += step;
    if (step <= SECOND)
      timeline->step = step;
  } else if (frame_time > 0) {
    timeline->now += frame_time;
  } else {
    timeline->now += timeline->step ? timeline->step : USUAL_STEP;
  }
  timeline->pts = pts;
  timeline->has_pts = has_pts;
}

gint64
tpu_timeline_find (const TpuTimeline *timeline, guint64 pts)
{
  if (!timeline->has_pts || pts > timeline->pts)
    return timeline->now;
  return timeline->now - (gint64) MIN (timeline->pts - pts, (guint64) LONGEST_STEP);
}
