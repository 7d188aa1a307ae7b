/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One object over time: how it was last seen, where it is going, and when to give up on it. Times
 * are those of a TpuTimeline. */

#pragma once

#include "result/tpu-ballot.h"
#include "tpu-association.h"
#include "tpu-path.h"

G_BEGIN_DECLS

#define TPU_NOT_LISTED G_MAXUINT

typedef struct _TpuTrack TpuTrack;

struct _TpuTrack {
  guint64 id;       /* 0 until it is confirmed */
  TpuObject object; /* as it was last seen, with the classes that won the vote */
  TpuTrack *parent; /* (nullable): the track of that object's parent */

  TpuKalman filter;
  gboolean is_doubtful; /* the last sighting was off its course, and may have been a glitch */
  TpuKalman trusted;    /* if so, the filter without that sighting */

  TpuClass last_class; /* (owned): whatever the vote says */
  TpuBallot classes;
  GArray *ballots;     /* (owned) (nullable): of later stages, for tpu_ballots_vote() */
  TpuAttribute *looks; /* (owned) (nullable) */

  TpuPath path;

  gint64 born, seen;
  gint64 sought;   /* the last frame that its model looked at */
  gint64 told;     /* the frame that brought the result of @seen; a later one, if that was late */
  gint64 interval; /* the time between the last two results of its model */
  gint64 slip;     /* the time since @seen that a stray timestamp may have added */
  guint hits, misses;
  gfloat score;    /* its recent mean */
  gfloat evidence; /* the sum of its scores, each weighed by its strength */

  /* Of the current frame. */
  guint place; /* the id of its object in the results, or TPU_NOT_LISTED */
  gboolean has_ended;
};

/* @detection was seen at @time, and it is @now. */
TpuTrack *tpu_track_new (const TpuDetection *detection, gint64 time, gint64 now);
void tpu_track_free (TpuTrack *track);

/* The forecast borrows from @track. */
TpuForecast tpu_track_forecast (const TpuTrack *track, gint64 time, gint64 max_age);
void tpu_track_see (TpuTrack *track, const TpuDetection *detection, gint64 time, gint64 now);

/* @drift is from tpu_associate(). */
void tpu_track_miss (TpuTrack *track, gint64 time, TpuPoint drift);

/* Nothing has moved, so it is @now where it was last seen, in a frame of this size. */
void tpu_track_rest (TpuTrack *track, gint64 now, guint width, guint height);

gboolean tpu_track_is_over (const TpuTrack *track, gint64 now, gint64 max_age);

/* Whether to show it on a frame that its model did not look at. */
gboolean tpu_track_can_be_carried (const TpuTrack *track, gint64 now, gint64 max_age);

/* Fills @object, which the caller then owns, with the track as it should be @now. Returns: FALSE,
 * with nothing filled, if that is outside a frame of this size */
gboolean tpu_track_predict (const TpuTrack *track, gint64 now, guint width, guint height,
                            TpuObject *object);

void tpu_track_scale (TpuTrack *track, gfloat scale_x, gfloat scale_y);

G_END_DECLS
