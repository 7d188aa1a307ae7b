/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A time that only moves forward, from timestamps that may be missing, equal or out of order.
 * A timestamp that leaps is believed only when the next one goes on from it. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define TPU_NO_PTS G_MAXUINT64

/* Starts zeroed. Times are nanoseconds. */
typedef struct {
  gint64 now;
  gint64 step;      /* the last believable one */
  guint64 pts;      /* of the current frame */
  gboolean has_pts; /* whether it had one */
  /* The last frame whose timestamp was believed. */
  gboolean has_base;
  guint64 base_pts;
  gint64 base_time;
} TpuTimeline;

/* Moves on to the next frame. @frame_time, 0 if unknown, serves where timestamps do not. */
void tpu_timeline_advance (TpuTimeline *timeline, guint64 pts, gint64 frame_time);

/* Returns: the time of the earlier frame that had @pts; the current time if that is unknown */
gint64 tpu_timeline_find (const TpuTimeline *timeline, guint64 pts);

G_END_DECLS
