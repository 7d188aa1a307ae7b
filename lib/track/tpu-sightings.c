/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-sightings.h"

/* Where inferences are fewer nanoseconds apart, a new object must be seen twice to get an id. */
#define SHORT_WAIT 150000000
/* An object that has kept its spot for this many nanoseconds stands still. */
#define SHORTEST_REST 500000000

/* Returns: whether @inference says if @model looked at the frame. A model that is not listed, such
 * as another element that decodes tensors, is taken to look when the first stages do. */
static gboolean
speaks_for (const TpuTrackerFrame *frame, const TpuInference *inference, const gchar *model)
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

/* Returns: whether the frame carries a result of @model, which may be NULL for any. @time gets the
 * time of the frame that the model looked at, which is an earlier one if the result is late. */
static gboolean
find_look (const TpuTrackerFrame *frame, const gchar *model, gint64 *time)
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
may_be_stray (const TpuTrackerFrame *frame, const TpuTrack *track)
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
has_earned_id (const TpuTrackerFrame *frame, const TpuTrack *track)
{
  /* Objects in a stream's first result get ids at once, since they could gather no evidence before.
   */
  if (!frame->tracker->has_looked || frame->settings->evidence == 0)
    return TRUE;
  return track->evidence >= frame->settings->evidence &&
         (track->hits > 1 || frame->now - frame->tracker->last_look >= SHORT_WAIT) &&
         !may_be_stray (frame, track);
}

/* Only what was seen makes events: a prediction may overshoot a line that is never crossed. */
static void
note_sighting (TpuTrackerFrame *frame, TpuTrack *track, guint id)
{
  TpuTracker *tracker = frame->tracker;
  TpuMoment moment;

  frame->fates[id].track = track;
  if (!track->id && has_earned_id (frame, track)) {
    track->id = (gsize) g_atomic_pointer_add (tracker->last_id, 1) + 1;
    tracker->last_appearance = track->seen;
  }
  moment = tpu_tracker_get_moment (tracker, track);
  tpu_path_see (&track->path, &moment);
}

static void
start_track (TpuTrackerFrame *frame, const TpuDetection *detection, gint64 time)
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
is_out_of_view (const TpuTrackerFrame *frame, const TpuTrack *track)
{
  gint64 time;

  return track->parent && !find_look (frame, track->parent->object.what.model, &time);
}

static void
rest_if_still (TpuTrackerFrame *frame, const gchar *model)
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
    moment = tpu_tracker_get_moment (frame->tracker, track);
    tpu_path_see (&track->path, &moment);
  }
}

/* Drops each object of @model that has a twin, which gets its children, and its attributes if it
 * has none. */
static void
merge_twins (TpuTrackerFrame *frame, const gchar *model)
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
update_model (TpuTrackerFrame *frame, const gchar *model)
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

void
tpu_sightings_take (TpuTrackerFrame *frame)
{
  const GPtrArray *tracks = frame->tracker->tracks;
  const GArray *objects = frame->results->objects;
  const TpuClassFilter *classes = frame->settings->classes;
  g_autoptr (GPtrArray) models = g_ptr_array_new ();
  gint64 time;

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
  if (find_look (frame, NULL, &time)) {
    frame->tracker->has_looked = TRUE;
    frame->tracker->last_look = frame->now;
  }
}
