/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The fields of a TpuTracker, which its files share. */

#pragma once

#include "tpu-track.h"
#include "tpu-tracker.h"

G_BEGIN_DECLS

struct _TpuTracker {
  GPtrArray *tracks; /* TpuTrack, oldest first */
  gsize *last_id;    /* as TpuResults.last_track */
  TpuTimeline timeline;
  gint64 last_step;   /* of the timeline; 0 before the second frame */
  gint64 steady_step; /* the one before, if that was sudden; else 0 */
  guint width, height;
  gboolean has_looked; /* any model, at any frame */
  gint64 last_look;

  TpuCounter *counter;
  TpuPathSettings path_settings; /* of the last frame; the ground is only valid during it */
  gint64 last_appearance;
  TpuZones *inherited; /* (nullable): the zones of an earlier element */
  GArray *events;      /* TpuTrackEvent, for the next frame */
};

/* What becomes of an object that came with the frame. */
typedef struct {
  gboolean is_chosen; /* to be tracked */
  gboolean is_dropped;
  TpuTrack *track; /* (nullable) */
} TpuFate;

/* One call of tpu_tracker_update(). */
typedef struct {
  TpuTracker *tracker;
  const TpuTrackSettings *settings;
  TpuResults *results;
  gint64 now;
  TpuFate *fates;
  guint *twins; /* for tpu_detections_survey(); an object without a twin has its own id */
  gboolean is_full;
} TpuTrackerFrame;

static inline TpuMoment
tpu_tracker_get_moment (TpuTracker *tracker, const TpuTrack *track)
{
  return (TpuMoment){ .settings = &tracker->path_settings,
                      .counter = tracker->counter,
                      .events = tracker->events,
                      .width = tracker->width,
                      .height = tracker->height,
                      .track = track->id,
                      .object = &track->object,
                      .time = track->seen,
                      .born = track->born };
}

G_END_DECLS
