/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Remembers where each track has lately been. For one thread at a time. */

#pragma once

#include "result/tpu-zones.h"

G_BEGIN_DECLS

#define TPU_TRAIL_POINTS 24

typedef struct _TpuTrails TpuTrails;

TpuTrails *tpu_trails_new (void);
void tpu_trails_free (TpuTrails *trails);
void tpu_trails_clear (TpuTrails *trails);

/* Notes the tracks of the next frame, and forgets what is old. The times are as for
 * tpu_timeline_advance(). */
void tpu_trails_update (TpuTrails *trails, const TpuResults *results, guint64 pts,
                        gint64 frame_time);

/* Fills @points, oldest first, in the pixels of the last frame. Returns: how many */
guint tpu_trails_get (const TpuTrails *trails, guint64 track, TpuPoint points[TPU_TRAIL_POINTS]);

G_END_DECLS
