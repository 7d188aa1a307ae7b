/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-rate.h"

#include "base/tpu-clock.h"

/* Containers round timestamps to milliseconds, which must not cost a frame its turn. */
#define ROUNDING TPU_MILLISECOND

static gboolean
is_limited (const TpuRate *rate, gdouble per_second, guint64 pts)
{
  /* A timestamp before the last turn starts a new run, as after a seek or a loop. */
  return per_second > 0 && pts != G_MAXUINT64 && rate->has_turn && pts + ROUNDING >= rate->turn;
}

/* Returns: how many periods lie between the last turn and @pts */
static gdouble
count_periods (const TpuRate *rate, gdouble per_second, guint64 pts)
{
  return (gdouble) (pts + ROUNDING - rate->turn) * per_second / TPU_SECOND;
}

gboolean
tpu_rate_is_due (const TpuRate *rate, gdouble per_second, guint64 pts)
{
  return !is_limited (rate, per_second, pts) || count_periods (rate, per_second, pts) >= 1;
}

void
tpu_rate_choose (TpuRate *rate, gdouble per_second, guint64 pts)
{
  gdouble periods = is_limited (rate, per_second, pts) ? count_periods (rate, per_second, pts) : 0;

  /* Turns follow each other at exactly one period, so that a rate that does not divide the frame
   * rate is still reached. A camera at the very rate misses a turn when a frame is a little early;
   * the turns then move to midway between its frames, where its jitter does no harm. Turns that
   * were missed in a longer gap are not made up for. */
  if (periods == 0 || periods >= 3)
    rate->turn = pts;
  else if (periods >= 2)
    rate->turn = pts - (guint64) (TPU_SECOND / per_second / 2);
  else
    rate->turn += (guint64) (TPU_SECOND / per_second);
  rate->has_turn = pts != G_MAXUINT64;
}
