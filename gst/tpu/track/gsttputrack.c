/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-tputrack
 *
 * Gives objects stable ids, and carries them over the frames that tpuinfer skipped. It reports
 * tracks that appear and end, that enter and leave zones and that cross lines, and counts them.
 * tpumeta delivers all that, and tpuoverlay draws it.
 *
 * |[
 * gst-launch-1.0 v4l2src ! tpuinfer model=yolov8n.onnx interval=3 ! \
 *     tputrack classes=person lines="door: 0,50% 100%,50%" ! tpuoverlay ! autovideosink
 * ]|
 */

#include "shared/gsttpuallocation.h"
#include "shared/gsttpuclasscheck.h"
#include "shared/gsttpufeatures.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpuplacement.h"
#include "shared/gsttpupresence.h"
#include "shared/gsttpuproperties.h"
#include "shared/gsttputemplates.h"

#include "base/tpu-error.h"
#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpucounts.h"
#include "gst/tpu/gsttpuframeless.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "track/tpu-tracker.h"

GST_DEBUG_CATEGORY_STATIC (gst_tpu_track_debug);
#define GST_CAT_DEFAULT gst_tpu_track_debug

#define GST_TYPE_TPU_TRACK (gst_tpu_track_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuTrack, gst_tpu_track, GST, TPU_TRACK, GstBaseTransform)

enum {
  PROP_CLASSES = 1,
  PROP_ZONES,
  PROP_LINES,
  PROP_ANCHOR,
  PROP_MARGIN,
  PROP_THRESHOLD,
  PROP_EVIDENCE,
  PROP_MAX_AGE,
  PROP_ENTER_TIME,
  PROP_LOITER_TIME,
  PROP_STATIONARY_TIME,
  PROP_GROUND,
  PROP_COUNTS,
  N_PROPERTIES,
};

struct _GstTpuTrack {
  GstBaseTransform parent;

  /* Under the object lock. */
  TpuTrackSettings wanted; /* without its pointers */
  gchar *classes, *zones, *lines, *ground;
  gboolean changed[N_PROPERTIES];

  /* Under @lock, so that any thread can set the totals between two frames. */
  GMutex lock;
  TpuTracker *tracker;
  TpuCounter *at_start;  /* the totals that a file which is started again goes back to */
  TpuCounter *at_stream; /* those that a seek back in a file goes back to */
  GArray *counts;        /* TpuCount: the property */
  GArray *presets;       /* (nullable): TpuCount, whose names no frame has confirmed yet */
  GError *preset_error;  /* (nullable): not posted yet */

  /* The streaming thread. */
  GstVideoInfo info;
  TpuClassFilter *filter;
  TpuZones *parsed_zones, *parsed_lines;
  TpuGround *parsed_ground; /* (nullable) */
  gboolean checked_source, is_live, is_file;
  gboolean has_sought;   /* in a file, since the last frame */
  GstClockTime last_pts; /* of that frame */
  /* At most one of these waits, since it may prove to be the last and must then end the tracks. */
  GstBuffer *held;       /* (nullable): the latest frame of a file */
  TpuResults *frameless; /* (nullable): the latest results that came without a frame */
  GstTpuClassCheck class_check;
  gboolean checked_places, warned_of_limit;
};

static const GEnumValue anchors[] = {
  { TPU_BOX_POINT_CENTER, "The centre of the box", "center" },
  { TPU_BOX_POINT_BOTTOM, "The middle of the box's lower edge", "bottom" },
  { 0 },
};

G_DEFINE_TYPE (GstTpuTrack, gst_tpu_track, GST_TYPE_BASE_TRANSFORM);
GST_ELEMENT_REGISTER_DEFINE_WITH_CODE (tputrack, "tputrack", GST_RANK_NONE, GST_TYPE_TPU_TRACK,
                                       GST_DEBUG_CATEGORY_INIT (gst_tpu_track_debug, "tputrack", 0,
                                                                "Tracks, zones and counts"));

static gpointer
find_field (GstTpuTrack *self, guint id)
{
  const gpointer fields[N_PROPERTIES] = {
    [PROP_CLASSES] = &self->classes,
    [PROP_ZONES] = &self->zones,
    [PROP_LINES] = &self->lines,
    [PROP_ANCHOR] = &self->wanted.path.anchor,
    [PROP_MARGIN] = &self->wanted.path.margin,
    [PROP_THRESHOLD] = &self->wanted.threshold,
    [PROP_EVIDENCE] = &self->wanted.evidence,
    [PROP_MAX_AGE] = &self->wanted.max_age,
    [PROP_ENTER_TIME] = &self->wanted.path.enter_time,
    [PROP_LOITER_TIME] = &self->wanted.path.loiter_time,
    [PROP_STATIONARY_TIME] = &self->wanted.path.stationary_time,
    [PROP_GROUND] = &self->ground,
  };

  return fields[id];
}

/* Call with the lock held. */
static void
refresh_counts (GstTpuTrack *self)
{
  tpu_counter_refresh (tpu_tracker_get_counter (self->tracker), self->counts);
}

static void
preset_counts (GstTpuTrack *self, const GstStructure *structure)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_clear_error (&self->preset_error);
  g_clear_pointer (&self->presets, g_array_unref);
  if (structure)
    self->presets = tpu_counts_from_structure (structure, &self->preset_error);
  for (guint i = 0; self->presets && i < self->presets->len; i++) {
    const TpuCount *total = &g_array_index (self->presets, TpuCount, i);

    tpu_counter_set_total (tpu_tracker_get_counter (self->tracker), total);
    tpu_counter_set_total (self->at_start, total);
    tpu_counter_set_total (self->at_stream, total);
    if (tpu_counts_find (self->counts, total->name, total->is_line) < 0)
      tpu_counts_add (self->counts, total, 1);
  }
  refresh_counts (self);
}

static GstStructure *
gst_tpu_track_reset_counts (GstTpuTrack *self)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  GstStructure *before = tpu_counts_to_structure (self->counts);

  tpu_counter_reset (tpu_tracker_get_counter (self->tracker));
  tpu_counter_reset (self->at_start);
  tpu_counter_reset (self->at_stream);
  refresh_counts (self);
  return before;
}

/* Call with the lock held, after a frame. Returns: (transfer full) (nullable): what is wrong with
 * the value that `counts` was last given */
static GError *
check_presets (GstTpuTrack *self)
{
  g_autoptr (GArray) presets = g_steal_pointer (&self->presets);

  for (guint i = 0; presets && i < presets->len; i++) {
    const TpuCount *total = &g_array_index (presets, TpuCount, i);

    if (tpu_counts_find (self->counts, total->name, total->is_line) < 0)
      return g_error_new (TPU_ERROR, TPU_ERROR_SETTINGS,
                          "counts= names the %s '%s', but there is none. Check its spelling. Its "
                          "totals are kept until one has that name.",
                          total->is_line ? "line" : "zone", total->name);
  }
  return g_steal_pointer (&self->preset_error);
}

static void
gst_tpu_track_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstTpuTrack *self = GST_TPU_TRACK (object);

  if (id == PROP_COUNTS) {
    preset_counts (self, g_value_get_boxed (value));
    return;
  }
  GST_OBJECT_LOCK (self);
  gst_tpu_store_value (find_field (self, id), value);
  self->changed[id] = TRUE;
  GST_OBJECT_UNLOCK (self);
}

static void
gst_tpu_track_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstTpuTrack *self = GST_TPU_TRACK (object);

  if (id == PROP_COUNTS) {
    g_mutex_lock (&self->lock);
    g_value_take_boxed (value, tpu_counts_to_structure (self->counts));
    g_mutex_unlock (&self->lock);
    return;
  }
  GST_OBJECT_LOCK (self);
  gst_tpu_load_value (find_field (self, id), value);
  GST_OBJECT_UNLOCK (self);
}

/* Returns: whether the string property @id has changed, and if so its @text (transfer full) */
static gboolean
take_change (GstTpuTrack *self, guint id, gchar **text)
{
  gboolean changed;

  GST_OBJECT_LOCK (self);
  changed = self->changed[id];
  self->changed[id] = FALSE;
  *text = changed ? g_strdup (*(gchar **) find_field (self, id)) : NULL;
  GST_OBJECT_UNLOCK (self);
  return changed;
}

/* A wrong value is posted as a message of @type, and leaves the places as they were. */
static gboolean
update_places (GstTpuTrack *self, guint id, GstMessageType type)
{
  TpuZones **places = id == PROP_ZONES ? &self->parsed_zones : &self->parsed_lines, *parsed;
  g_autoptr (GError) error = NULL;
  g_autofree gchar *text = NULL;

  if (!take_change (self, id, &text))
    return TRUE;
  parsed = id == PROP_ZONES ? tpu_zones_parse (text, &error) : tpu_zones_parse_lines (text, &error);
  if (!parsed) {
    gst_tpu_post (GST_ELEMENT (self), type, error,
                  type == GST_MESSAGE_WARNING ? "The previous ones stay in use." : NULL);
    return FALSE;
  }
  g_clear_pointer (places, tpu_zones_unref);
  *places = parsed;
  GST_INFO_OBJECT (self, "The %s are: %s", id == PROP_ZONES ? "zones" : "lines",
                   text ? text : "none");
  self->checked_places = FALSE;
  return TRUE;
}

/* A wrong value is posted as a message of @type, and leaves the ground as it was. */
static gboolean
update_ground (GstTpuTrack *self, GstMessageType type)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *text = NULL;
  TpuGround *parsed = NULL;

  if (!take_change (self, PROP_GROUND, &text))
    return TRUE;
  if (text && *g_strstrip (text) && !(parsed = tpu_ground_parse (text, &error))) {
    gst_tpu_post (GST_ELEMENT (self), type, error,
                  type == GST_MESSAGE_WARNING ? "The previous one stays in use." : NULL);
    return FALSE;
  }
  g_clear_pointer (&self->parsed_ground, tpu_ground_free);
  self->parsed_ground = parsed;
  self->checked_places = FALSE;
  return TRUE;
}

static void
update_classes (GstTpuTrack *self)
{
  g_autofree gchar *text = NULL;

  if (!take_change (self, PROP_CLASSES, &text))
    return;
  g_clear_pointer (&self->filter, tpu_class_filter_unref);
  self->filter = tpu_class_filter_new (text);
}

static void
fit_places (GstTpuTrack *self, TpuZones *places)
{
  g_autoptr (GError) error = NULL;

  tpu_zones_tie (places, self->info.width, self->info.height);
  if (!tpu_zones_check_frame (places, self->info.width, self->info.height, &error))
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, NULL);
}

static TpuTrackSettings
update_settings (GstTpuTrack *self)
{
  TpuTrackSettings settings;

  update_places (self, PROP_ZONES, GST_MESSAGE_WARNING);
  update_places (self, PROP_LINES, GST_MESSAGE_WARNING);
  update_ground (self, GST_MESSAGE_WARNING);
  update_classes (self);
  if (!self->checked_places) {
    fit_places (self, self->parsed_zones);
    fit_places (self, self->parsed_lines);
    if (self->parsed_ground)
      tpu_ground_fit (self->parsed_ground, self->info.width, self->info.height);
    self->checked_places = TRUE;
  }

  GST_OBJECT_LOCK (self);
  settings = self->wanted;
  GST_OBJECT_UNLOCK (self);
  settings.zones = self->parsed_zones;
  settings.lines = self->parsed_lines;
  settings.path.ground = self->parsed_ground;
  settings.classes = self->filter;
  return settings;
}

static void
log_events (GstTpuTrack *self, const TpuResults *results, guint first)
{
  static const gchar *const verbs[] = {
    [TPU_TRACK_APPEAR] = "appears", [TPU_TRACK_END] = "ends",
    [TPU_TRACK_ENTER] = "enters ",  [TPU_TRACK_LEAVE] = "leaves ",
    [TPU_TRACK_CROSS] = "crosses ", [TPU_TRACK_STOP] = "stops",
    [TPU_TRACK_MOVE] = "moves off", [TPU_TRACK_LOITER] = "loiters in ",
  };

  for (guint i = first; i < results->events->len; i++) {
    const TpuTrackEvent *event = &g_array_index (results->events, TpuTrackEvent, i);

    GST_DEBUG_OBJECT (self, "Track %" G_GUINT64_FORMAT " (class %d, score %.2f) %s%s%s",
                      event->track, event->object.what.index, event->object.what.score,
                      verbs[event->kind], event->name ? event->name : "",
                      event->kind != TPU_TRACK_CROSS ? ""
                      : event->is_in                 ? " in"
                                                     : " out");
  }
}

/* @results (nullable) get the events; without them the next frame does. */
static void
end_tracks (GstTpuTrack *self, TpuResults *results)
{
  guint n_earlier = results ? results->events->len : 0;

  g_mutex_lock (&self->lock);
  tpu_tracker_finish (self->tracker, results);
  refresh_counts (self);
  g_mutex_unlock (&self->lock);
  if (results)
    log_events (self, results, n_earlier);
}

/* Ends the tracks where nothing more can be sent. */
static void
abandon_stream (GstTpuTrack *self)
{
  gst_clear_buffer (&self->held);
  g_clear_pointer (&self->frameless, tpu_results_unref);
  end_tracks (self, NULL);
}

static gboolean
gst_tpu_track_stop (GstBaseTransform *transform)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);

  /* A pad that is no longer active still takes queries, and those release the frame. */
  GST_PAD_STREAM_LOCK (transform->sinkpad);
  abandon_stream (self);
  GST_PAD_STREAM_UNLOCK (transform->sinkpad);
  gst_tpu_class_check_clear (&self->class_check);
  g_clear_pointer (&self->filter, tpu_class_filter_unref);
  g_clear_pointer (&self->parsed_zones, tpu_zones_unref);
  g_clear_pointer (&self->parsed_lines, tpu_zones_unref);
  g_clear_pointer (&self->parsed_ground, tpu_ground_free);
  return TRUE;
}

static gboolean
gst_tpu_track_start (GstBaseTransform *transform)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->lock);
  /* A run on a file is complete in itself, while a camera is started again to reconnect. */
  if (self->is_file) {
    GST_INFO_OBJECT (self, "The last stream was a file, so the totals start again");
    tpu_counter_copy_totals (tpu_tracker_get_counter (self->tracker), self->at_start);
    refresh_counts (self);
    tpu_tracker_free (self->tracker);
    self->tracker = tpu_tracker_new ();
    tpu_counter_copy_totals (tpu_tracker_get_counter (self->tracker), self->at_start);
  }
  error = self->preset_error ? g_error_copy (self->preset_error) : NULL;
  g_mutex_unlock (&self->lock);
  self->is_file = self->has_sought = self->warned_of_limit = FALSE;

  GST_OBJECT_LOCK (self);
  self->changed[PROP_CLASSES] = self->changed[PROP_ZONES] = self->changed[PROP_LINES] = TRUE;
  self->changed[PROP_GROUND] = TRUE;
  GST_OBJECT_UNLOCK (self);
  if (error)
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
  if (error || !update_places (self, PROP_ZONES, GST_MESSAGE_ERROR) ||
      !update_places (self, PROP_LINES, GST_MESSAGE_ERROR) ||
      !update_ground (self, GST_MESSAGE_ERROR)) {
    gst_tpu_track_stop (transform);
    return FALSE;
  }
  return TRUE;
}

/* A source may be unable to answer at first, and is then asked again. */
static void
check_source (GstTpuTrack *self)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();

  self->is_live = FALSE;
  self->checked_source = gst_pad_peer_query (GST_BASE_TRANSFORM_SINK_PAD (self), query);
  if (self->checked_source)
    gst_query_parse_latency (query, &self->is_live, NULL, NULL);
  self->is_file &= !self->is_live;
}

static gboolean
gst_tpu_track_set_caps (GstBaseTransform *transform, GstCaps *caps, GstCaps *same)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);

  self->checked_places = FALSE;
  check_source (self);
  return tpu_video_info_from_caps (&self->info, caps);
}

static void
track (GstTpuTrack *self, TpuResults *results, GstClockTime pts)
{
  TpuTrackSettings settings = update_settings (self);
  g_autoptr (GError) error = NULL;
  guint n_given = results->objects->len, n_earlier = results->events->len;
  gboolean has_room;

  g_mutex_lock (&self->lock);
  /* What is played again must not count twice. */
  if (self->has_sought && !(GST_CLOCK_TIME_IS_VALID (pts) && pts > self->last_pts)) {
    GST_INFO_OBJECT (self, "After a seek back, the totals return to those at the stream's start");
    tpu_counter_copy_totals (tpu_tracker_get_counter (self->tracker), self->at_stream);
  }
  has_room = tpu_tracker_update (self->tracker, &settings, results, pts,
                                 tpu_video_get_frame_time (&self->info));
  tpu_counts_add (g_array_set_size (self->counts, 0), (TpuCount *) results->counts->data,
                  results->counts->len);
  error = check_presets (self);
  g_mutex_unlock (&self->lock);
  self->has_sought = FALSE;
  self->last_pts = pts;
  GST_LOG_OBJECT (self, "Frame at %" GST_TIME_FORMAT ": %u objects came, and %u go on",
                  GST_TIME_ARGS (pts), n_given, results->objects->len);
  log_events (self, results, n_earlier);

  if (error)
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, NULL);
  if (!has_room)
    gst_tpu_warn_once (GST_ELEMENT (self), &self->warned_of_limit,
                       "There are " G_STRINGIFY (
                           TPU_MAX_TRACKS) " tracks, so further objects get none. "
                                           "Raise threshold=, lower max-age=, or choose classes=.");
}

/* A frame that came without results, and has none now, stays bare. */
static void
publish (GstBuffer *buffer, TpuResults *results, gboolean had_objects)
{
  if (had_objects || tpu_buffer_get_results (buffer) || results->events->len > 0 ||
      results->counts->len > 0)
    tpu_buffer_set_results (buffer, results);
}

/* An application that pushes frames at its own pace may pair each with one line. It knows that its
 * tracks end with the stream, but it cannot know of a crossing or an inference. */
static gboolean
is_implied (GstTpuTrack *self, const TpuResults *results)
{
  for (guint i = 0; i < results->events->len; i++) {
    if (g_array_index (results->events, TpuTrackEvent, i).kind == TPU_TRACK_CROSS)
      return FALSE;
  }
  return !self->is_live && !self->is_file && results->inferences->len == 0;
}

/* Sends on the frame or the frameless results that wait. */
static GstFlowReturn
release (GstTpuTrack *self)
{
  g_autoptr (TpuResults) results = g_steal_pointer (&self->frameless);
  GstPad *pad = GST_BASE_TRANSFORM_SRC_PAD (self);

  if (results && (results->events->len > 0 || results->inferences->len > 0))
    gst_pad_push_event (pad, tpu_event_new_frameless (results, is_implied (self, results)));
  return self->held ? gst_pad_push (pad, g_steal_pointer (&self->held)) : GST_FLOW_OK;
}

static TpuResults *
new_results (GstTpuTrack *self)
{
  TpuResults *results = tpu_results_new (self->info.width, self->info.height);

  results->pixel_aspect = tpu_video_get_pixel_aspect (&self->info);
  return results;
}

static void
take_frameless (GstTpuTrack *self, const TpuResults *upstream)
{
  GstClockTime pts = self->last_pts;

  release (self);
  self->frameless = new_results (self);
  tpu_results_merge_scaled (self->frameless, upstream);
  if (GST_CLOCK_TIME_IS_VALID (pts))
    pts += MAX (tpu_video_get_frame_time (&self->info), 1);
  /* Without an inference they are an earlier tracker's events, and no model has looked. */
  if (upstream->inferences->len > 0)
    track (self, self->frameless, pts);
}

/* Ends the tracks, and sends their events on with what waits, or else by themselves. */
static void
finish_stream (GstTpuTrack *self)
{
  GstFlowReturn flow;

  if (self->held) {
    g_autoptr (TpuResults) results = tpu_buffer_collect_results (self->held, &self->info);

    end_tracks (self, results);
    publish (self->held, results, FALSE);
  } else {
    if (!self->frameless)
      self->frameless = new_results (self);
    end_tracks (self, self->frameless);
  }

  /* Upstream has no frame left by which to hear of this. */
  flow = release (self);
  if (flow == GST_FLOW_NOT_NEGOTIATED || flow == GST_FLOW_NOT_LINKED)
    GST_ELEMENT_FLOW_ERROR (self, flow);
}

static void
start_stream (GstTpuTrack *self, GstEvent *event)
{
  g_autofree gchar *before = gst_pad_get_stream_id (GST_BASE_TRANSFORM_SINK_PAD (self));
  const gchar *id;

  /* Some demuxers announce their stream again after a seek. */
  gst_event_parse_stream_start (event, &id);
  if (self->has_sought && g_strcmp0 (before, id) == 0)
    return;
  GST_DEBUG_OBJECT (self, "A new stream ends all tracks");
  if (self->held || self->frameless)
    finish_stream (self);
  else
    end_tracks (self, NULL);

  g_mutex_lock (&self->lock);
  /* What a camera counted cannot be played again, so nothing goes back to before it. */
  if (!self->is_file)
    tpu_counter_copy_totals (self->at_start, tpu_tracker_get_counter (self->tracker));
  tpu_counter_copy_totals (self->at_stream, tpu_tracker_get_counter (self->tracker));
  g_mutex_unlock (&self->lock);
  self->has_sought = self->checked_source = self->is_file = FALSE;
}

static gboolean
knows_length (GstPad *pad, GstFormat format)
{
  gint64 length;

  return gst_pad_peer_query_duration (pad, format, &length) && length > 0;
}

/* Only a file's frames are held: an application may wait for each before it sends the next. */
static GstFlowReturn
gst_tpu_track_generate_output (GstBaseTransform *transform, GstBuffer **output)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);
  GstFlowReturn flow =
      GST_BASE_TRANSFORM_CLASS (gst_tpu_track_parent_class)->generate_output (transform, output);
  GstBuffer *frame = *output;

  if (flow != GST_FLOW_OK || !frame)
    return flow;
  if (!self->checked_source)
    check_source (self);
  /* A demuxer may learn the length only after its first frames. */
  if (!self->is_live && !self->is_file &&
      (knows_length (transform->sinkpad, GST_FORMAT_TIME) ||
       knows_length (transform->sinkpad, GST_FORMAT_BYTES))) {
    GST_INFO_OBJECT (
        self,
        "The stream is a file, so each frame waits for the next, and the last one ends the tracks");
    self->is_file = TRUE;
  }
  /* The base class would mark the earlier frame as the discontinuity. */
  if (!self->is_file || self->frameless || GST_BUFFER_IS_DISCONT (frame))
    flow = release (self);
  if (self->is_file) {
    *output = self->held;
    self->held = frame;
  }
  return flow;
}

static gboolean
gst_tpu_track_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);
  const TpuResults *frameless = tpu_event_parse_frameless (event, NULL);

  if (frameless && self->info.width > 0) {
    take_frameless (self, frameless);
    gst_event_unref (event);
    return TRUE;
  }
  /* The ends of a lost camera's tracks cannot wait for a frame. */
  if (self->info.width > 0 && gst_tpu_event_is_away (transform->sinkpad, event))
    finish_stream (self);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_STOP:
      GST_DEBUG_OBJECT (self, "A flush ends all tracks");
      abandon_stream (self);
      self->has_sought = self->is_file;
      break;
    case GST_EVENT_STREAM_START:
      start_stream (self, event);
      break;
    case GST_EVENT_STREAM_GROUP_DONE:
      /* A held frame cannot wait, but other streams may still have late results to come. */
      if (self->held)
        finish_stream (self);
      break;
    case GST_EVENT_EOS:
      finish_stream (self);
      break;
    case GST_EVENT_TAG:
      /* Parsers send their bit rate between the last frame and the end. */
      break;
    default:
      if (GST_EVENT_IS_SERIALIZED (event))
        release (self);
  }
  return GST_BASE_TRANSFORM_CLASS (gst_tpu_track_parent_class)->sink_event (transform, event);
}

static gboolean
gst_tpu_track_query (GstBaseTransform *transform, GstPadDirection direction, GstQuery *query)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);

  if (direction == GST_PAD_SINK && GST_QUERY_IS_SERIALIZED (query))
    release (self);
  if (!GST_BASE_TRANSFORM_CLASS (gst_tpu_track_parent_class)->query (transform, direction, query))
    return FALSE;
  if (direction == GST_PAD_SINK && GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION && !self->is_live)
    gst_tpu_video_pad_ask_for_buffers (transform->srcpad, query, 1);
  return TRUE;
}

static GstFlowReturn
gst_tpu_track_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);
  g_autoptr (TpuResults) results = tpu_buffer_collect_results (buffer, &self->info);
  gboolean had_objects = results->objects->len > 0;

  if (!gst_tpu_require_place (transform->sinkpad, buffer, &self->info))
    return GST_FLOW_ERROR;
  track (self, results, GST_BUFFER_PTS (buffer));
  if (!gst_tpu_require_classes (GST_ELEMENT (self), &self->class_check, self->filter, results))
    return GST_FLOW_ERROR;
  gst_tpu_check_classes (GST_ELEMENT (self), &self->class_check, self->filter, results, "classes",
                         "not tracked");
  publish (buffer, results, had_objects);
  return GST_FLOW_OK;
}

static void
gst_tpu_track_finalize (GObject *object)
{
  GstTpuTrack *self = GST_TPU_TRACK (object);

  g_free (self->classes);
  g_free (self->zones);
  g_free (self->lines);
  g_free (self->ground);
  tpu_tracker_free (self->tracker);
  tpu_counter_free (self->at_start);
  tpu_counter_free (self->at_stream);
  g_array_unref (self->counts);
  g_clear_pointer (&self->presets, g_array_unref);
  g_clear_error (&self->preset_error);
  g_mutex_clear (&self->lock);
  G_OBJECT_CLASS (gst_tpu_track_parent_class)->finalize (object);
}

static void
gst_tpu_track_init (GstTpuTrack *self)
{
  g_mutex_init (&self->lock);
  self->tracker = tpu_tracker_new ();
  self->at_start = tpu_counter_new ();
  self->at_stream = tpu_counter_new ();
  self->counts = tpu_counts_new ();
  self->last_pts = GST_CLOCK_TIME_NONE;
}

static void
install_properties (GObjectClass *klass)
{
  static GType anchor_type;
  const GParamFlags flags = GST_TPU_PARAM_PLAYING;
  const TpuTrackSettings defaults = TPU_TRACK_DEFAULTS;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_CLASSES] = g_param_spec_string (
        "classes", "Classes",
        "Labels or class numbers to track and count, with commas between (default: all)", NULL,
        flags),
    [PROP_ZONES] = g_param_spec_string (
        "zones", "Zones",
        "Zones to count in, beside those of tpuconvert: 'NAME: X,Y,WIDTH,HEIGHT' or 'NAME: X,Y X,Y "
        "X,Y', with ';' between; in pixels, fractions or percentages",
        NULL, flags),
    [PROP_LINES] = g_param_spec_string (
        "lines", "Lines",
        "Lines to count at: 'NAME: X,Y X,Y', with ';' between. Across a line that runs from left "
        "to right, down is 'in'",
        NULL, flags),
    [PROP_ANCHOR] = g_param_spec_enum (
        "anchor", "Anchor", "The point of an object that must be in a zone or cross a line",
        gst_tpu_register_enum (&anchor_type, "GstTpuAnchor", anchors), defaults.path.anchor, flags),
    [PROP_MARGIN] = g_param_spec_float (
        "margin", "Margin",
        "How far past a line or out of a zone an object must get, as a share of its size", 0, 10,
        defaults.path.margin, flags),
    [PROP_THRESHOLD] = g_param_spec_float (
        "threshold", "Threshold",
        "The least score that starts a track; weaker objects continue one, or are removed", 0, 1,
        defaults.threshold, flags),
    [PROP_EVIDENCE] = g_param_spec_float (
        "evidence", "Evidence", "What the scores of a new track must add up to before it has an id",
        0, 100, defaults.evidence, flags),
    [PROP_MAX_AGE] = g_param_spec_int64 (
        "max-age", "Maximum age", "Nanoseconds for which an object that is not found keeps its id",
        0, 3600 * GST_SECOND, defaults.max_age, flags),
    [PROP_ENTER_TIME] = g_param_spec_int64 (
        "enter-time", "Enter time",
        "Nanoseconds for which an object must be in a zone before it has entered", 0,
        86400 * GST_SECOND, defaults.path.enter_time, flags),
    [PROP_LOITER_TIME] = g_param_spec_int64 (
        "loiter-time", "Loiter time",
        "Nanoseconds in a zone after which an object gets one 'loiter' event; 0 is never", 0,
        86400 * GST_SECOND, defaults.path.loiter_time, flags),
    [PROP_STATIONARY_TIME] = g_param_spec_int64 (
        "stationary-time", "Stationary time",
        "Nanoseconds in one place after which an object is stationary", GST_SECOND / 10,
        86400 * GST_SECOND, defaults.path.stationary_time, flags),
    [PROP_GROUND] = g_param_spec_string (
        "ground", "Ground",
        "For speeds in metres: the corners in the frame of a rectangle on the ground, and its "
        "size, as 'X,Y X,Y X,Y X,Y = 3.5x20'; or any four points, and the X,Y of each in metres",
        NULL, flags),
    [PROP_COUNTS] = g_param_spec_boxed (
        "counts", "Counts",
        "The running counts of each zone and line. Setting it presets the totals that it names",
        GST_TYPE_STRUCTURE, flags & ~G_PARAM_CONSTRUCT),
  };

  gst_tpu_install_properties (klass, specs, N_PROPERTIES);
}

static void
gst_tpu_track_class_init (GstTpuTrackClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = gst_tpu_track_set_property;
  object_class->get_property = gst_tpu_track_get_property;
  object_class->finalize = gst_tpu_track_finalize;
  install_properties (object_class);

  /**
   * GstTpuTrack::reset-counts:
   *
   * Sets every `in` and `out` to 0, between two frames. Tracks go on. Any thread may emit it.
   *
   * Returns: (transfer full): the value that #GstTpuTrack:counts had until then
   */
  g_signal_new_class_handler (
      "reset-counts", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION,
      G_CALLBACK (gst_tpu_track_reset_counts), NULL, NULL, NULL, GST_TYPE_STRUCTURE, 0);

  gst_tpu_add_video_templates (GST_ELEMENT_CLASS (klass));
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Object tracker", "Filter/Analyzer/Video",
      "Gives objects stable ids, and counts them in zones and across lines", GST_TPU_AUTHOR);

  transform_class->start = gst_tpu_track_start;
  transform_class->stop = gst_tpu_track_stop;
  transform_class->set_caps = gst_tpu_track_set_caps;
  transform_class->sink_event = gst_tpu_track_sink_event;
  transform_class->query = gst_tpu_track_query;
  transform_class->generate_output = gst_tpu_track_generate_output;
  transform_class->prepare_output_buffer = gst_tpu_prepare_in_place;
  transform_class->transform_ip = gst_tpu_track_transform_ip;
}
