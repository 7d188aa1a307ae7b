/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tracker.h"

#include "base/tpu-clock.h"
#include "tpu-track.h"

/* If inferences are fewer nanoseconds apart, a second opinion on a new object is worth the wait. */
#define SHORT_WAIT 150000000
/* One who has kept a spot for this many nanoseconds stands still. */
#define SHORTEST_REST 500000000
/* One who moves is still taken to be there after being missed for this many nanoseconds. */
#define BRIEF_MISS 250000000
/* A step in time that is this many times the one before may be a stray timestamp's. */
#define SUDDEN_STEP 2.5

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
} Fate;

/* One call of tpu_tracker_update(). */
typedef struct {
  TpuTracker *tracker;
  const TpuTrackSettings *settings;
  TpuResults *results;
  gint64 now;
  Fate *fates;
  guint *twins; /* for tpu_detections_survey(); an object without a twin has its own id */
  gboolean is_full;
} Frame;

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

static TpuMoment
get_moment (TpuTracker *tracker, const TpuTrack *track)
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

static void
end_track (TpuTracker *tracker, TpuTrack *track)
{
  TpuMoment last = get_moment (tracker, track);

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
remove_ended (Frame *frame)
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

  /* An earlier tracker counts in the places that the frame has. */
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

/* Returns: whether @inference says if @model looked at the frame. A model that is not listed, such
 * as another element that decodes tensors, is taken to look when the first stages do. */
static gboolean
speaks_for (const Frame *frame, const TpuInference *inference, const gchar *model)
{
  const GArray *inferences = frame->results->inferences;

  if (!model || inference->model == model)
    return TRUE;
  for (guint i = 0; i < inferences->len; i++) {
    if (g_array_index (inferences, TpuInference, i).model == model)
      return FALSE;
  }
  return !inference->scope.crops;
}

/* Returns: whether the frame has word from @model, whose look was then at @time. A NULL @model
 * stands for any. */
static gboolean
find_look (const Frame *frame, const gchar *model, gint64 *time)
{
  const GArray *inferences = frame->results->inferences;
  gboolean is_listed = FALSE, has_looked = FALSE;

  *time = frame->now;
  for (guint i = 0; i < inferences->len; i++) {
    const TpuInference *inference = &g_array_index (inferences, TpuInference, i);
    gint64 then = frame->now;

    if (!speaks_for (frame, inference, model))
      continue;
    is_listed = TRUE;
    if (inference->status == TPU_STATUS_LATE && inference->model == model)
      then = tpu_timeline_find (&frame->tracker->timeline, inference->pts);
    else if (inference->status != TPU_STATUS_DONE && inference->status != TPU_STATUS_LATE &&
             inference->skip != TPU_SKIP_EMPTY)
      continue;
    *time = has_looked ? MAX (*time, then) : then;
    has_looked = TRUE;
  }
  return has_looked || !is_listed;
}

/* Whether the last box of @track may be a bad one of a neighbour who stood still, and who is
 * missed for the first time in the same inference. */
static gboolean
may_be_stray (const Frame *frame, const TpuTrack *track)
{
  const GPtrArray *tracks = frame->tracker->tracks;
  const TpuBox *box = &track->object.box;

  for (guint i = 0; i < tracks->len; i++) {
    const TpuTrack *other = tracks->pdata[i];
    const TpuBox *spot = &other->object.box;
    const TpuBox around = { spot->x - spot->width / 2, spot->y - spot->height / 2, 2 * spot->width,
                            2 * spot->height };

    if (other->id && other->misses == 1 && other->sought == track->seen &&
        other->object.what.model == track->object.what.model &&
        other->seen - other->path.stillness.since >= SHORTEST_REST &&
        tpu_box_overlap (&around, box) > 0)
      return TRUE;
  }
  return FALSE;
}

static gboolean
has_earned_id (const Frame *frame, const TpuTrack *track)
{
  /* What is there from the start has had no time to prove itself. */
  if (!frame->tracker->has_looked || frame->settings->evidence == 0)
    return TRUE;
  return track->evidence >= frame->settings->evidence &&
         (track->hits > 1 || frame->now - frame->tracker->last_look >= SHORT_WAIT) &&
         !may_be_stray (frame, track);
}

/* Only what was seen makes events: a prediction may overshoot a line that is never crossed. */
static void
note_sighting (Frame *frame, TpuTrack *track, guint id)
{
  TpuTracker *tracker = frame->tracker;
  TpuMoment moment;

  frame->fates[id].track = track;
  if (!track->id && has_earned_id (frame, track)) {
    track->id = (gsize) g_atomic_pointer_add (tracker->last_id, 1) + 1;
    tracker->last_appearance = track->seen;
  }
  moment = get_moment (tracker, track);
  tpu_path_see (&track->path, &moment);
}

static void
start_track (Frame *frame, const TpuDetection *detection, gint64 time)
{
  const TpuObject *object = detection->object;
  TpuTrack *track;

  if (object->what.score < frame->settings->threshold) {
    frame->fates[object->id].is_dropped = TRUE;
    return;
  }
  if (frame->tracker->tracks->len == TPU_MAX_TRACKS) {
    frame->is_full = TRUE;
    return;
  }
  track = tpu_track_new (detection, time, frame->now);
  g_ptr_array_add (frame->tracker->tracks, track);
  note_sighting (frame, track, object->id);
}

/* A second stage has no crop to look in while the first is skipped. */
static gboolean
is_out_of_view (const Frame *frame, const TpuTrack *track)
{
  gint64 time;

  return track->parent && !find_look (frame, track->parent->object.what.model, &time);
}

static void
rest_if_still (Frame *frame, const gchar *model)
{
  const GArray *inferences = frame->results->inferences;
  const GPtrArray *tracks = frame->tracker->tracks;
  gboolean is_still = FALSE;

  for (guint i = 0; i < inferences->len; i++) {
    const TpuInference *inference = &g_array_index (inferences, TpuInference, i);

    is_still |= inference->skip == TPU_SKIP_STILL && speaks_for (frame, inference, model);
  }
  for (guint i = 0; is_still && i < tracks->len; i++) {
    TpuTrack *track = tracks->pdata[i];
    TpuMoment moment;

    if (track->object.what.model != model || track->misses > 0)
      continue;
    tpu_track_rest (track, frame->now, frame->results->width, frame->results->height);
    moment = get_moment (frame->tracker, track);
    tpu_path_see (&track->path, &moment);
  }
}

/* Drops each object of @model that has a twin, which gets its children, and its attributes if it
 * has none. */
static void
merge_twins (Frame *frame, const gchar *model)
{
  TpuObject *objects = (TpuObject *) frame->results->objects->data;

  for (guint i = 0; i < frame->results->objects->len; i++) {
    TpuObject *twin = &objects[frame->twins[i]];

    if (objects[i].has_parent && frame->twins[objects[i].parent] < i)
      objects[i].parent = frame->twins[objects[i].parent];
    if (twin == &objects[i] || twin->what.model != model)
      continue;
    frame->fates[i].is_dropped = TRUE;
    if (!twin->attributes)
      twin->attributes = tpu_attributes_ref (objects[i].attributes);
  }
}

static void
update_model (Frame *frame, const gchar *model)
{
  const GPtrArray *all = frame->tracker->tracks;
  const GArray *objects = frame->results->objects;
  g_autofree TpuDetection *detections = g_new (TpuDetection, objects->len);
  g_autofree TpuForecast *forecasts = g_new (TpuForecast, all->len);
  g_autofree TpuTrack **tracks = g_new (TpuTrack *, all->len);
  guint n_detections = 0, n_tracks = 0;
  gboolean is_stale = FALSE;
  TpuPoint drift;
  gint64 time;

  for (guint i = 0; i < objects->len; i++) {
    const TpuObject *object = &g_array_index (objects, TpuObject, i);

    if (frame->fates[i].is_chosen && object->what.model == model)
      detections[n_detections++] = (TpuDetection){ .object = object };
  }
  if (!find_look (frame, model, &time) && n_detections == 0) {
    rest_if_still (frame, model);
    return;
  }
  for (guint i = 0; i < all->len; i++) {
    TpuTrack *track = all->pdata[i];

    if (track->object.what.model != model)
      continue;
    is_stale |= time < track->sought;
    forecasts[n_tracks] = tpu_track_forecast (track, time, frame->settings->max_age);
    tracks[n_tracks++] = track;
  }
  /* A late inference that a newer one has overtaken has nothing to add. */
  for (guint i = 0; is_stale && i < n_detections; i++)
    frame->fates[detections[i].object->id].is_dropped = TRUE;
  if (is_stale)
    return;

  n_detections = tpu_detections_survey (detections, n_detections, frame->results, frame->twins);
  merge_twins (frame, model);
  drift = tpu_associate (detections, n_detections, forecasts, n_tracks, frame->settings->threshold,
                         &(TpuBox){ 0, 0, frame->results->width, frame->results->height });
  for (guint i = 0; i < n_tracks; i++) {
    if (!forecasts[i].is_taken && !is_out_of_view (frame, tracks[i]))
      tpu_track_miss (tracks[i], time, drift);
  }
  for (guint i = 0; i < n_detections; i++) {
    if (detections[i].forecast == TPU_UNASSIGNED) {
      start_track (frame, &detections[i], time);
      continue;
    }
    tpu_track_see (tracks[detections[i].forecast], &detections[i], time, frame->now);
    note_sighting (frame, tracks[detections[i].forecast], detections[i].object->id);
  }
}

static void
add_once (GPtrArray *models, const gchar *model)
{
  if ((models->len == 0 || models->pdata[models->len - 1] != model) &&
      !g_ptr_array_find (models, model, NULL))
    g_ptr_array_add (models, (gpointer) model);
}

static void
update_models (Frame *frame)
{
  const GPtrArray *tracks = frame->tracker->tracks;
  const GArray *objects = frame->results->objects;
  const TpuClassFilter *classes = frame->settings->classes;
  g_autoptr (GPtrArray) models = g_ptr_array_new ();

  for (guint i = 0; i < objects->len; i++) {
    const TpuObject *object = &g_array_index (objects, TpuObject, i);

    frame->twins[i] = i;
    frame->fates[i].is_chosen = !classes || tpu_class_filter_admits (classes, &object->what);
    add_once (models, object->what.model);
  }
  for (guint i = 0; i < tracks->len; i++)
    add_once (models, ((TpuTrack *) tracks->pdata[i])->object.what.model);
  for (guint i = 0; i < models->len; i++)
    update_model (frame, models->pdata[i]);

  for (guint i = 0; i < objects->len; i++) {
    const TpuObject *object = &g_array_index (objects, TpuObject, i);

    if (frame->fates[i].track)
      frame->fates[i].track->parent =
          object->has_parent ? frame->fates[object->parent].track : NULL;
  }
}

/* Gives @object its track, its voted classes and, if it was seen late, its present place. Returns:
 * FALSE to drop it */
static gboolean
settle_object (const Frame *frame, const Fate *fate, TpuObject *object)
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
settle_objects (Frame *frame)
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
carry (Frame *frame, TpuTrack *track, guint depth)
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
count_inside (Frame *frame)
{
  TpuTracker *tracker = frame->tracker;

  tpu_counter_clear_inside (tracker->counter);
  for (guint i = 0; i < tracker->tracks->len; i++) {
    const TpuTrack *track = tracker->tracks->pdata[i];
    gint64 grace = track->path.movement.is_stationary ? frame->settings->max_age : BRIEF_MISS;
    /* One who is missed when somebody new appears may be that newcomer. */
    gboolean is_there = track->misses == 0 || (track->seen >= tracker->last_appearance &&
                                               track->sought - track->seen <= grace);
    /* One who could be carried, but is not listed, has been carried out of the frame. */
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
  g_autofree Fate *fates = g_new0 (Fate, results->objects->len);
  g_autofree guint *twins = g_new (guint, results->objects->len);
  Frame frame = { tracker, settings, results, 0, fates, twins, FALSE };
  gint64 time;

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
  update_models (&frame);
  if (find_look (&frame, NULL, &time)) {
    tracker->has_looked = TRUE;
    tracker->last_look = frame.now;
  }
  settle_objects (&frame);
  for (guint i = 0; i < tracker->tracks->len; i++)
    carry (&frame, tracker->tracks->pdata[i], results->inferences->len);
  remove_ended (&frame);

  count_inside (&frame);
  tpu_results_mark_zones (results, settings->path.anchor);
  hand_over_events (tracker, results);
  return !frame.is_full;
}
