/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-track.h"

/* Even a model that is far slower than its stream answers within this many nanoseconds. */
#define LONGEST_SILENCE G_GINT64_CONSTANT (30000000000)
/* However rare inferences are, one miss does not end a track. */
#define FEWEST_MISSES 2

static gfloat
to_seconds (gint64 time)
{
  return time * 1e-9f;
}

TpuTrack *
tpu_track_new (const TpuObject *object, gint64 time, gint64 now)
{
  TpuTrack *track = g_new (TpuTrack, 1);

  *track = (TpuTrack){ .object = tpu_object_copy (object),
                       .born = time,
                       .seen = time,
                       .sought = time,
                       .told = now,
                       .hits = 1,
                       .evidence = object->what.score };
  tpu_kalman_init (&track->filter, &object->box);
  return track;
}

void
tpu_track_free (TpuTrack *track)
{
  tpu_object_clear (&track->object);
  tpu_path_clear (&track->path);
  g_free (track);
}

TpuForecast
tpu_track_forecast (const TpuTrack *track, gint64 time)
{
  gfloat seconds = to_seconds (time - track->seen);

  return (TpuForecast){ .box = tpu_kalman_predict (&track->filter, seconds),
                        .spread = tpu_kalman_get_spread (&track->filter, seconds),
                        .what = track->object.what,
                        .hits = track->hits,
                        .misses = track->misses,
                        .is_confirmed = track->id != 0 };
}

void
tpu_track_see (TpuTrack *track, const TpuDetection *detection, gint64 time, gint64 now)
{
  tpu_kalman_update (&track->filter, &detection->object->box, to_seconds (time - track->seen),
                     detection->has_swerved);
  tpu_object_clear (&track->object);
  track->object = tpu_object_copy (detection->object);
  track->seen = track->sought = time;
  track->interval = (now - track->told) / (track->misses + 1);
  track->told = now;
  track->hits += track->hits < G_MAXUINT;
  track->misses = 0;
  track->evidence += track->object.what.score;
}

void
tpu_track_miss (TpuTrack *track, gint64 time)
{
  track->sought = time;
  track->misses++;
}

void
tpu_track_rest (TpuTrack *track, gint64 now)
{
  tpu_kalman_init (&track->filter, &track->object.box);
  track->interval = now - track->told;
  track->seen = track->told = now;
}

gboolean
tpu_track_is_over (const TpuTrack *track, gint64 now, gint64 max_age)
{
  if (now - track->told > MAX (max_age, LONGEST_SILENCE))
    return TRUE;
  return track->misses >= FEWEST_MISSES && (!track->id || track->sought - track->seen > max_age);
}

gboolean
tpu_track_can_be_carried (const TpuTrack *track, gint64 now, gint64 max_age)
{
  return track->id && track->misses == 0 && now - track->told <= MAX (max_age, 2 * track->interval);
}

gboolean
tpu_track_predict (const TpuTrack *track, gint64 now, guint width, guint height, TpuObject *object)
{
  TpuBox box = tpu_kalman_predict (&track->filter, to_seconds (now - track->seen));
  gfloat left = MAX (box.x, 0), right = MIN (box.x + box.width, width);
  gfloat top = MAX (box.y, 0), bottom = MIN (box.y + box.height, height);
  const TpuTransform motion = tpu_transform_from_boxes (&track->object.box, &box);

  if (!(right - left >= 1 && bottom - top >= 1))
    return FALSE;
  *object = tpu_object_transform (&track->object, &motion);
  object->box = (TpuBox){ left, top, right - left, bottom - top };
  object->track = track->id;
  object->is_predicted = TRUE;
  object->is_late = FALSE;
  return TRUE;
}

void
tpu_track_scale (TpuTrack *track, gfloat scale_x, gfloat scale_y)
{
  TpuObject scaled =
      tpu_object_transform (&track->object, &(TpuTransform){ .xx = scale_x, .yy = scale_y });

  tpu_object_clear (&track->object);
  track->object = scaled;
  tpu_kalman_scale (&track->filter, scale_x, scale_y);
  tpu_path_scale (&track->path, scale_x, scale_y);
}
