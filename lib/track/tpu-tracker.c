/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tracker.h"

#include "base/tpu-clock.h"
#include "tpu-sightings.h"

/* A moving object still counts as inside its zones after being missed for this many nanoseconds. */
#define BRIEF_MISS 250000000
/* A step in time that is this many times the one before may be a stray timestamp's. */
#define SUDDEN_STEP 2.5

TpuTracker *
tpu_tracker_new (void)
{
  TpuTracker *tracker = g_new0 (TpuTracker, 1);

  tracker->tracks = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_track_free);
  tracker->last_id = g_atomic_rc_box_new0 (gsize);
  tracker->counter = tpu_counter_new ();
  tracker->events = tpu_track_events_new ();
  return tracker;
}

void
tpu_tracker_free (TpuTracker *tracker)
{
  g_ptr_array_unref (tracker->tracks);
  g_atomic_rc_box_release (tracker->last_id);
  tpu_counter_free (tracker->counter);
  g_clear_pointer (&tracker->inherited, tpu_zones_unref);
  g_array_unref (tracker->events);
  g_free (tracker);
}

static void
end_track (TpuTracker *tracker, TpuTrack *track)
{
  TpuMoment last = tpu_tracker_get_moment (tracker, track);

  track->has_ended = TRUE;
  if (track->id)
    tpu_path_finish (&track->path, &last);
}

static void
end_tracks (TpuTracker *tracker)
{
  for (guint i = 0; i < tracker->tracks->len; i++)
    end_track (tracker, tracker->tracks->pdata[i]);
  g_ptr_array_set_size (tracker->tracks, 0);
  tpu_counter_clear_inside (tracker->counter);
}

static void
hand_over_events (TpuTracker *tracker, TpuResults *results)
{
  tpu_track_events_add (results->events, (TpuTrackEvent *) tracker->events->data,
                        tracker->events->len);
  g_array_set_size (tracker->events, 0);
  tpu_counter_put_counts (tracker->counter, results->counts);
}

void
tpu_tracker_finish (TpuTracker *tracker, TpuResults *results)
{
  end_tracks (tracker);
  tracker->timeline = (TpuTimeline){ 0 };
  tracker->has_looked = FALSE;
  tracker->last_appearance = tracker->last_step = tracker->steady_step = 0;
  if (results)
    hand_over_events (tracker, results);
}

TpuCounter *
tpu_tracker_get_counter (TpuTracker *tracker)
{
  return tracker->counter;
}

static void
remove_ended (TpuTrackerFrame *frame)
{
  GPtrArray *tracks = frame->tracker->tracks;
  gboolean any = FALSE;

  for (guint i = 0; i < tracks->len; i++) {
    if (tpu_track_is_over (tracks->pdata[i], frame->now, frame->settings->max_age)) {
      end_track (frame->tracker, tracks->pdata[i]);
      any = TRUE;
    }
  }
  for (guint i = 0; any && i < tracks->len; i++) {
    TpuTrack *track = tracks->pdata[i];

    if (track->parent && track->parent->has_ended)
      track->parent = NULL;
  }
  for (guint i = tracks->len; any && i-- > 0;) {
    if (((TpuTrack *) tracks->pdata[i])->has_ended)
      g_ptr_array_remove_index (tracks, i);
  }
}

static void
follow_size (TpuTracker *tracker, guint width, guint height)
{
  if (width == tracker->width && height == tracker->height)
    return;
  for (guint i = 0; i < tracker->tracks->len; i++)
    tpu_track_scale (tracker->tracks->pdata[i], (gfloat) width / tracker->width,
                     (gfloat) height / tracker->height);
  if (tracker->inherited) {
    g_autoptr (TpuZones) before = tracker->inherited;
    const TpuTransform scaling = tpu_transform_from_boxes (
        &(TpuBox){ 0, 0, tracker->width, tracker->height }, &(TpuBox){ 0, 0, width, height });

    tracker->inherited = tpu_zones_merge (NULL, before, &scaling);
  }
  tracker->width = width;
  tracker->height = height;
}

/* Replaces @places by those of @before and @own, in the pixels of @results. */
static void
add_places (TpuZones **places, TpuZones *before, TpuZones *own, const TpuResults *results)
{
  g_autoptr (TpuZones) resolved =
      own ? tpu_zones_resolve (own, results->width, results->height) : NULL;
  TpuZones *all = tpu_zones_merge (before, resolved, &TPU_TRANSFORM_IDENTITY);

  g_clear_pointer (places, tpu_zones_unref);
  *places = all;
}

static void
settle_places (TpuTracker *tracker, const TpuTrackSettings *settings, TpuResults *results)
{
  gboolean all_done = TRUE;

  /* After an earlier tracker, which counts in the frame's places, this one counts only in its own.
   */
  if (results->counts->len > 0) {
    g_autoptr (TpuZones) zones = NULL, lines = NULL;

    add_places (&zones, NULL, settings->zones, results);
    add_places (&lines, NULL, settings->lines, results);
    tpu_counter_set_places (tracker->counter, zones, lines);
    add_places (&results->zones, results->zones, settings->zones, results);
    add_places (&results->lines, results->lines, settings->lines, results);
    return;
  }
  /* A frame that was skipped may not name the zones, but they have not gone. */
  for (guint i = 0; i < results->inferences->len; i++)
    all_done &= g_array_index (results->inferences, TpuInference, i).status == TPU_STATUS_DONE;
  if (results->zones || all_done)
    add_places (&tracker->inherited, results->zones, NULL, results);
  add_places (&results->zones, tracker->inherited, settings->zones, results);
  add_places (&results->lines, results->lines, settings->lines, results);
  tpu_counter_set_places (tracker->counter, results->zones, results->lines);
}

/* Gives @object its track, its voted classes and, if it was seen late, its present place. Returns:
 * FALSE to drop it */
static gboolean
settle_object (const TpuTrackerFrame *frame, const TpuFate *fate, TpuObject *object)
{
  const TpuTrack *track = fate->track;

  if (fate->is_chosen)
    object->track = track ? track->id : 0;
  if (!track || !track->id)
    return !fate->is_dropped;
  tpu_object_clear (object);
  if (track->seen == frame->now) {
    *object = tpu_object_copy (&track->object);
    object->track = track->id;
    return TRUE;
  }
  return tpu_track_predict (track, frame->now, frame->results->width, frame->results->height,
                            object);
}

static void
settle_objects (TpuTrackerFrame *frame)
{
  GArray *objects = frame->results->objects;
  g_autofree guint *places = g_new (guint, objects->len);
  guint kept = 0;

  for (guint i = 0; i < objects->len; i++) {
    TpuObject object = g_array_index (objects, TpuObject, i);

    g_array_index (objects, TpuObject, i) = (TpuObject){ 0 };
    places[i] = TPU_NOT_LISTED;
    if (!settle_object (frame, &frame->fates[i], &object)) {
      tpu_object_clear (&object);
      continue;
    }
    object.has_parent = object.has_parent && places[object.parent] != TPU_NOT_LISTED;
    object.parent = object.has_parent ? places[object.parent] : 0;
    object.id = places[i] = kept;
    g_array_index (objects, TpuObject, kept++) = object;
  }
  for (guint i = 0; i < frame->tracker->tracks->len; i++)
    ((TpuTrack *) frame->tracker->tracks->pdata[i])->place = TPU_NOT_LISTED;
  for (guint i = 0; i < objects->len; i++) {
    if (frame->fates[i].track)
      frame->fates[i].track->place = places[i];
  }
  g_array_set_size (objects, kept);
}

/* Adds @track to the frame if it is not there and should be, after its parent. @depth ends the
 * circle of two tracks that have each been the other's parent. */
static void
carry (TpuTrackerFrame *frame, TpuTrack *track, guint depth)
{
  TpuObject object;

  if (track->parent && depth > 0)
    carry (frame, track->parent, depth - 1);
  if (track->place != TPU_NOT_LISTED ||
      !tpu_track_can_be_carried (track, frame->now, frame->settings->max_age) ||
      !tpu_track_predict (track, frame->now, frame->results->width, frame->results->height,
                          &object))
    return;
  object.has_parent = track->parent && track->parent->place != TPU_NOT_LISTED;
  object.parent = object.has_parent ? track->parent->place : 0;
  tpu_results_add_object (frame->results, &object);
  track->place = object.id;
}

/* Counts who is in each zone, and tells the frame's objects how they move. */
static void
count_inside (TpuTrackerFrame *frame)
{
  TpuTracker *tracker = frame->tracker;

  tpu_counter_clear_inside (tracker->counter);
  for (guint i = 0; i < tracker->tracks->len; i++) {
    const TpuTrack *track = tracker->tracks->pdata[i];
    gint64 grace = track->path.movement.is_stationary ? frame->settings->max_age : BRIEF_MISS;
    /* A track that is missed when a new one appears may be the same object, so only one counts. */
    gboolean is_there = track->misses == 0 || (track->seen >= tracker->last_appearance &&
                                               track->sought - track->seen <= grace);
    /* A track that could be carried, but is not listed, is predicted to be outside the frame. */
    gboolean has_gone = track->place == TPU_NOT_LISTED &&
                        tpu_track_can_be_carried (track, frame->now, frame->settings->max_age);

    if (is_there && !has_gone)
      tpu_path_count_inside (&track->path, tracker->counter, &track->object.what);
    if (track->id && track->place != TPU_NOT_LISTED)
      tpu_path_describe (&track->path, frame->now - track->born,
                         &g_array_index (frame->results->objects, TpuObject, track->place));
  }
}

/* A sudden step that is too short for the timeline to doubt may be lost frames or a stray
 * timestamp. Each track keeps both beliefs until it is seen again. */
static void
advance (TpuTracker *tracker, guint64 pts, gint64 frame_time)
{
  const gint64 before = tracker->timeline.now, usual = MAX (tracker->last_step, frame_time);

  tpu_timeline_advance (&tracker->timeline, pts,
                        frame_time > 0 ? frame_time : tracker->steady_step);
  tracker->steady_step = 0;
  tracker->last_step = before > 0 ? tracker->timeline.now - before : 0;
  if (usual <= 0 || tracker->last_step < SUDDEN_STEP * usual ||
      tracker->last_step > TPU_SECOND + 3 * usual)
    return;
  tracker->steady_step = usual;
  for (guint i = 0; i < tracker->tracks->len; i++)
    ((TpuTrack *) tracker->tracks->pdata[i])->slip += tracker->last_step - usual;
}

gboolean
tpu_tracker_update (TpuTracker *tracker, const TpuTrackSettings *settings, TpuResults *results,
                    guint64 pts, gint64 frame_time)
{
  g_autofree TpuFate *fates = g_new0 (TpuFate, results->objects->len);
  g_autofree guint *twins = g_new (guint, results->objects->len);
  TpuTrackerFrame frame = { tracker, settings, results, 0, fates, twins, FALSE };

  advance (tracker, pts, frame_time);
  frame.now = tracker->timeline.now;
  if (results->last_track)
    tpu_share_last_track (&tracker->last_id, results->last_track);
  else
    tpu_share_last_track (&results->last_track, tracker->last_id);
  tracker->path_settings = settings->path;
  follow_size (tracker, results->width, results->height);
  settle_places (tracker, settings, results);

  remove_ended (&frame);
  tpu_sightings_take (&frame);
  settle_objects (&frame);
  for (guint i = 0; i < tracker->tracks->len; i++)
    carry (&frame, tracker->tracks->pdata[i], results->inferences->len);
  remove_ended (&frame);

  count_inside (&frame);
  tpu_results_mark_zones (results, settings->path.anchor);
  hand_over_events (tracker, results);
  return !frame.is_full;
}
