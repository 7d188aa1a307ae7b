/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-timeline.h"

#include "base/tpu-clock.h"

#define USUAL_STEP (TPU_SECOND / 30)
/* A wild timestamp moves time no further, so that it cannot overflow. */
#define LONGEST_STEP (7200 * TPU_SECOND)
/* A step is a leap if it is longer than this, and than so many usual ones. */
#define LEAST_LEAP TPU_SECOND
#define STEPS_IN_LEAP 3

/* Returns: from @from to @to; 0 if that is not forward */
static gint64
get_step (guint64 from, guint64 to)
{
  return to > from ? MIN (to - from, (guint64) LONGEST_STEP) : 0;
}

void
tpu_timeline_advance (TpuTimeline *timeline, guint64 pts, gint64 frame_time)
{
  const gboolean has_pts = pts != TPU_NO_PTS;
  const gint64 usual = frame_time > 0 ? frame_time : timeline->step ? timeline->step : USUAL_STEP;
  const gint64 leap = MAX (LEAST_LEAP, STEPS_IN_LEAP * MAX (usual, timeline->step));
  const gint64 from_base = has_pts && timeline->has_base ? get_step (timeline->base_pts, pts) : 0;
  const gint64 step = has_pts && timeline->has_pts ? get_step (timeline->pts, pts) : 0;
  /* The time that doubted frames were given since the base. */
  const gint64 guessed = timeline->now - timeline->base_time;
  gboolean is_believed = TRUE;

  if (from_base > guessed && from_base <= guessed + leap) {
    timeline->now = timeline->base_time + from_base;
    timeline->step = guessed == 0 ? step : timeline->step;
  } else if (step > 0 && guessed > 0) {
    /* The leap was real. One backwards takes no time. */
    timeline->step = from_base > 0 ? MIN (step, from_base) : step;
    timeline->now += MAX (from_base - guessed, timeline->step);
  } else {
    timeline->now += usual;
    is_believed = has_pts && !timeline->has_base;
  }
  if (is_believed) {
    timeline->has_base = TRUE;
    timeline->base_pts = pts;
    timeline->base_time = timeline->now;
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
