/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Turns the way that each track takes into events at zones and lines, and counts them. For one
 * thread at a time. */

#pragma once

#include "result/tpu-zones.h"

G_BEGIN_DECLS

#define TPU_MAX_IDLE_COUNTS 4096

typedef struct _TpuCounter TpuCounter;

/* What the counter knows of one track. Starts zeroed but for @point, where it was first seen. */
typedef struct {
  TpuPoint point;
  GArray *visits;   /* (owned) (nullable): the zones that it is in */
  GArray *passages; /* (owned) (nullable): the lines that it is on */
  gboolean has_moved;
} TpuTrackPath;

/* A track at one moment. */
typedef struct {
  guint64 track;
  TpuClass what;
  gint64 time;
  GArray *events; /* TpuTrackEvent: where its events go */
} TpuMoment;

TpuCounter *tpu_counter_new (void);
void tpu_counter_free (TpuCounter *counter);

/* Both are in pixels, and may be NULL. Counts stay with their names, and those of a name that
 * goes are kept for its return, for the latest %TPU_MAX_IDLE_COUNTS names. */
void tpu_counter_set_places (TpuCounter *counter, TpuZones *zones, TpuZones *lines);

/* The track is now at @point. To leave a zone or to cross a line it must get @margin pixels past
 * the edge, so that a box that trembles there is not counted again and again. */
void tpu_counter_move (TpuCounter *counter, TpuTrackPath *path, const TpuMoment *moment,
                       TpuPoint point, gfloat margin);

/* The track has ended, and so leaves its zones. Clears @path. */
void tpu_counter_finish (TpuCounter *counter, TpuTrackPath *path, const TpuMoment *moment);

/* Adds a TpuCount for each zone, then for each line, in the place of any of the same name. */
void tpu_counter_put_counts (const TpuCounter *counter, GArray *counts);

/* The next three change `in` and `out`. Tracks that are inside a zone stay there. */
void tpu_counter_reset (TpuCounter *counter);

/* The zone or line of @total need not be there yet. */
void tpu_counter_set_total (TpuCounter *counter, const TpuCount *total);

/* Makes all totals those of @from. */
void tpu_counter_copy_totals (TpuCounter *counter, const TpuCounter *from);

/* Brings up to date each TpuCount in @counts whose name @counter knows. */
void tpu_counter_refresh (const TpuCounter *counter, GArray *counts);

G_END_DECLS
