/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpupacketclock.h"

#define USUAL_STEP (40 * GST_MSECOND)
/* B frames step back by less than this. */
#define MOST_STEP_BACK GST_SECOND
/* How much further than this machine's clock a camera's may step, and how far a file's may. */
#define MOST_LEAD (2 * GST_SECOND)
#define MOST_STORED_STEP (60 * GST_SECOND)
#define MOST_STORED_DELAY GST_SECOND
/* The least delay in a window is the clocks' difference, without the network's jitter. */
#define WINDOW (5 * GST_SECOND)
#define LEAST_DRIFT (50 * GST_MSECOND)
/* Drift is made up for by at most one part in this many of each step. */
#define SLEW 20

static void
follow_drift (GstTpuPacketClock *clock, gint64 stamp, gint64 now)
{
  gint64 most = MAX (stamp - clock->last_stamp, 0) / SLEW;
  gint64 change = CLAMP (clock->drift, -most, most);

  clock->offset += change;
  clock->drift -= change;
  clock->least_delay = MIN (clock->least_delay - change, now - stamp - clock->offset);
  if (now >= clock->window_end) {
    clock->drift = ABS (clock->least_delay) > LEAST_DRIFT ? clock->least_delay : 0;
    clock->least_delay = G_MAXINT64 / 2;
    clock->window_end = now + WINDOW;
  }
}

gint64
gst_tpu_packet_clock_map (GstTpuPacketClock *clock, GstClockTime stamp, GstClockTime duration,
                          gint64 now, gboolean is_stored)
{
  gint64 usual = duration > 0 && duration < MOST_STORED_STEP ? (gint64) duration : USUAL_STEP;
  gint64 elapsed = now - clock->last_arrival;
  gint64 time =
      stamp < G_MAXINT64 / 4 ? (gint64) stamp : clock->last_stamp + (is_stored ? usual : elapsed);
  gint64 step = time - clock->last_stamp, last = clock->last_stamp + clock->offset;

  if (!clock->has_started || step < -MOST_STEP_BACK ||
      step > (is_stored ? MOST_STORED_STEP : elapsed + MOST_LEAD)) {
    gint64 start = clock->has_started ? MAX (now, last + usual) : now;

    *clock = (GstTpuPacketClock){ .offset = start - time,
                                  .window_end = now + WINDOW,
                                  .least_delay = now - start,
                                  .has_started = TRUE };
  } else if (!is_stored) {
    follow_drift (clock, time, now);
  } else if (time + clock->offset < now - MOST_STORED_DELAY) {
    clock->offset = now - time;
  }
  clock->last_stamp = time;
  clock->last_arrival = now;
  return time + clock->offset;
}
