/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-track.h"

#include "base/tpu-clock.h"
#include "tpu-looks.h"

#include <math.h>

/* Even a model that is far slower than its stream answers within this many nanoseconds. */
#define LONGEST_SILENCE G_GINT64_CONSTANT (30000000000)
/* However rare inferences are, one miss does not end a track. */
#define FEWEST_MISSES 2

/* An object that has kept its spot for this long is parked. It then outlives a miss that is so many
 * times as long as its stay, up to so many times max-age. */
#define SHORTEST_PARKING (5 * TPU_SECOND / 4)
#define PARKED_STAYS 10
#define PARKED_AGES 60
/* One whose looks are known is kept for so many times max-age. */
#define HIDDEN_AGES 5

/* The share of a mean that each sighting makes up. */
#define SCORE_WEIGHT 0.4f
#define LOOKS_WEIGHT 0.1f
/* A weak box mostly shows what hides the object, so its looks count by this power of its strength.
 */
#define LOOKS_POWER 4
/* The evidence of a box that is wholly covered falls with this further power of its strength. */
#define COVER_POWER 12.f

/* Takes in all of @detection but its motion. */
static void
learn (TpuTrack *track, const TpuDetection *detection)
{
  const TpuClass *what = &detection->object->what;

  tpu_object_clear (&track->object);
  tpu_class_clear (&track->last_class);
  track->object = tpu_object_copy (detection->object);
  track->last_class = track->object.what;
  tpu_ballot_add (&track->classes, what, 1);
  track->object.what = tpu_class_copy (track->classes.classes);
  track->object.what.score = what->score;
  tpu_ballots_vote (&track->ballots, &track->object.attributes, what->model);

  track->hits += track->hits < G_MAXUINT;
  track->score += MAX (SCORE_WEIGHT, 1.f / track->hits) * (what->score - track->score);
  if (!track->id)
    track->evidence += what->score * powf (detection->strength, 1 + COVER_POWER * detection->cover);
  if (detection->embedding)
    tpu_looks_learn (&track->looks, detection->embedding,
                     MAX (LOOKS_WEIGHT, 1.f / track->hits) * (1 - detection->cover) *
                         powf (detection->strength, LOOKS_POWER));
}

TpuTrack *
tpu_track_new (const TpuDetection *detection, gint64 time, gint64 now)
{
  TpuTrack *track = g_new (TpuTrack, 1);

  *track = (TpuTrack){ .born = time, .seen = time, .sought = time, .told = now };
  tpu_kalman_init (&track->filter, &detection->extent, time);
  learn (track, detection);
  return track;
}

void
tpu_track_free (TpuTrack *track)
{
  tpu_object_clear (&track->object);
  tpu_path_clear (&track->path);
  tpu_class_clear (&track->last_class);
  tpu_ballot_clear (&track->classes);
  g_clear_pointer (&track->ballots, g_array_unref);
  g_clear_pointer (&track->looks, tpu_attribute_unref);
  g_free (track);
}

/* Returns: for how long @track had stood on one spot when it was last seen */
static gint64
get_stay (const TpuTrack *track)
{
  return track->seen - track->path.stillness.since;
}

static gboolean
is_parked (const TpuTrack *track)
{
  return get_stay (track) >= SHORTEST_PARKING;
}

/* Fills @filter with another belief than the track's own. Returns: FALSE if there is none */
static gboolean
get_second_filter (const TpuTrack *track, TpuKalman *filter)
{
  if (track->misses > 0 && is_parked (track)) {
    const TpuBox *box = &track->path.stillness.spot;
    const TpuExtent spot = {
      .x = { .centre = box->x + box->width / 2, .length = MAX (box->width, 1) },
      .y = { .centre = box->y + box->height / 2, .length = MAX (box->height, 1) }
    };

    tpu_kalman_init (filter, &spot, track->sought);
    return TRUE;
  }
  if (track->slip > 0) {
    *filter = track->filter;
    filter->time += track->slip;
    return TRUE;
  }
  if (track->is_doubtful)
    *filter = track->trusted;
  return track->is_doubtful;
}

static gboolean
is_overdue (const TpuTrack *track, gint64 age)
{
  return track->misses >= FEWEST_MISSES && track->sought - track->seen > age;
}

static TpuStanding
get_standing (const TpuTrack *track, gint64 max_age)
{
  if (!track->id)
    return TPU_STANDING_NEW;
  return is_overdue (track, max_age) ? TPU_STANDING_OVERDUE : TPU_STANDING_CONFIRMED;
}

TpuForecast
tpu_track_forecast (const TpuTrack *track, gint64 time, gint64 max_age)
{
  TpuForecast forecast = { .guesses = { tpu_kalman_predict (&track->filter, time) },
                           .n_guesses = 1,
                           .stay = track->misses > 0 && is_parked (track) ? get_stay (track) * 1e-9f
                                                                          : 0,
                           .voted = &track->object.what,
                           .last = &track->last_class,
                           .corners = track->object.has_corners ? &track->object.corners : NULL,
                           .looks = track->looks,
                           .score = track->score,
                           .hits = track->hits,
                           .misses = track->misses,
                           .seconds = (time - track->seen) * 1e-9f,
                           .standing = get_standing (track, max_age) };
  TpuKalman second;

  forecast.is_last_resort = track->slip > 0 && forecast.stay == 0;
  if (get_second_filter (track, &second))
    forecast.guesses[forecast.n_guesses++] = tpu_kalman_predict (&second, time);
  return forecast;
}

void
tpu_track_see (TpuTrack *track, const TpuDetection *detection, gint64 time, gint64 now)
{
  const gint64 slip = detection->guess > 0 ? 0 : track->slip;

  if (detection->guess > 0)
    get_second_filter (track, &track->filter);
  /* Two surprises in a row are a real change of course. */
  track->is_doubtful = slip > 0 || (detection->is_surprising && !track->is_doubtful);
  if (track->is_doubtful) {
    track->trusted = track->filter;
    track->trusted.time += slip;
  }
  tpu_kalman_update (&track->filter, &detection->extent, time, detection->swerve);
  learn (track, detection);
  track->seen = track->sought = time;
  track->interval = (now - track->told) / (track->misses + 1);
  track->told = now;
  track->misses = 0;
  track->slip = 0;
}

void
tpu_track_miss (TpuTrack *track, gint64 time, TpuPoint drift)
{
  tpu_kalman_drift (&track->filter, drift, time);
  track->sought = time;
  track->misses++;
}

void
tpu_track_rest (TpuTrack *track, gint64 now, guint width, guint height)
{
  const TpuExtent extent = tpu_extent_from_box (&track->object.box, width, height);

  tpu_kalman_init (&track->filter, &extent, now);
  track->is_doubtful = FALSE;
  track->slip = 0;
  track->interval = now - track->told;
  track->seen = track->told = now;
}

/* Returns: for how long @track may be missed */
static gint64
get_patience (const TpuTrack *track, gint64 max_age)
{
  gint64 age = MIN (max_age, G_MAXINT64 / PARKED_AGES / PARKED_STAYS);
  gint64 patience = track->looks ? HIDDEN_AGES * age : age;

  if (is_parked (track)) {
    gint64 longest = PARKED_AGES * age, stay = MIN (get_stay (track), longest);

    patience = CLAMP (PARKED_STAYS * stay, patience, longest);
  }
  return patience;
}

gboolean
tpu_track_is_over (const TpuTrack *track, gint64 now, gint64 max_age)
{
  gint64 patience = get_patience (track, max_age);

  if (now - track->told > MAX (track->misses > 0 ? patience : max_age, LONGEST_SILENCE))
    return TRUE;
  return track->id ? is_overdue (track, patience) : track->misses >= FEWEST_MISSES;
}

gboolean
tpu_track_can_be_carried (const TpuTrack *track, gint64 now, gint64 max_age)
{
  return track->id && track->misses == 0 && now - track->told <= MAX (max_age, 2 * track->interval);
}

gboolean
tpu_track_predict (const TpuTrack *track, gint64 now, guint width, guint height, TpuObject *object)
{
  const TpuExtent ahead = tpu_kalman_predict (&track->filter, now).extent;
  const TpuExtent seen = tpu_extent_from_box (&track->object.box, width, height);
  /* The prediction includes what the frame's edge cut off, which must not stretch the keypoints. */
  const TpuBox whole =
      tpu_extent_to_box (&(TpuExtent){ tpu_stretch_complete (seen.x, ahead.x.length),
                                       tpu_stretch_complete (seen.y, ahead.y.length) });
  const TpuBox box = tpu_extent_to_box (&ahead);
  gfloat left = MAX (box.x, 0), right = MIN (box.x + box.width, width);
  gfloat top = MAX (box.y, 0), bottom = MIN (box.y + box.height, height);
  const TpuTransform motion = tpu_transform_from_boxes (&whole, &box);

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
  tpu_kalman_scale (&track->trusted, scale_x, scale_y);
  tpu_path_scale (&track->path, scale_x, scale_y);
}
