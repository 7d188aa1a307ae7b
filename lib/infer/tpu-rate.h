/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Chooses frames by their timestamps, so that no more than so many a second are inferred. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Start it zeroed. */
typedef struct {
  guint64 turn; /* when the last chosen frame was due, which may be a little before its timestamp */
  gboolean has_turn;
} TpuRate;

/* Timestamps are in nanoseconds, and G_MAXUINT64 for a frame that has none. Such a frame is always
 * due, as is any with a @per_second of 0.
 * Returns: whether the frame at @pts may be chosen */
gboolean tpu_rate_is_due (const TpuRate *rate, gdouble per_second, guint64 pts);

/* Takes in that the frame at @pts, which was due, has been chosen. */
void tpu_rate_choose (TpuRate *rate, gdouble per_second, guint64 pts);

G_END_DECLS
