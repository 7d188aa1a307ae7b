/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Gives the objects of one stream stable ids, carries them over the frames that their model did not
 * look at, and reports what they do. For one thread at a time. */

#pragma once

#include "tpu-path.h"

#include "result/tpu-class-filter.h"
#include "result/tpu-timeline.h"
#include "result/tpu-zones.h"

G_BEGIN_DECLS

#define TPU_MAX_TRACKS 1024

/* They may differ from one frame to the next. The tracker only borrows what they point to. */
typedef struct {
  gfloat threshold; /* the least score that starts a track */
  gfloat evidence;  /* the sum of scores that earns a track its id */
  gint64 max_age;   /* nanoseconds for which a track that is not found is kept */
  TpuPathSettings path;
  TpuZones *zones, *lines; /* (nullable) */
  TpuClassFilter *classes; /* (nullable): all */
} TpuTrackSettings;

#define TPU_TRACK_DEFAULTS                                                                         \
  ((TpuTrackSettings){                                                                             \
      .threshold = 0.25f, .evidence = 0.75f, .max_age = 1000000000, .path = TPU_PATH_DEFAULTS })

typedef struct _TpuTracker TpuTracker;

TpuTracker *tpu_tracker_new (void);
void tpu_tracker_free (TpuTracker *tracker);

/**
 * tpu_tracker_update:
 * @results: those of the next frame, not yet shared. Objects get their `track` and `zones`, weak
 *   ones that continue no track are removed, and predicted ones, events and counts are added.
 *   A model that has no inference listed is taken to have looked at the frame, unless all first
 *   stages skipped it.
 * @pts: the frame's, or %TPU_NO_PTS
 * @frame_time: nanoseconds from one frame to the next; 0 if unknown
 *
 * Returns: %FALSE if an object got no track because there are %TPU_MAX_TRACKS already
 */
gboolean tpu_tracker_update (TpuTracker *tracker, const TpuTrackSettings *settings,
                             TpuResults *results, guint64 pts, gint64 frame_time);

/* Ends the stream, and with it all tracks. The totals stay, and ids keep rising. @results
 * (nullable), not yet shared, get the events and the counts; without them the next frame does. */
void tpu_tracker_finish (TpuTracker *tracker, TpuResults *results);

/* Returns: (transfer none): what keeps the totals */
TpuCounter *tpu_tracker_get_counter (TpuTracker *tracker);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuTracker, tpu_tracker_free)

G_END_DECLS
