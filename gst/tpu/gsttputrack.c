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

#include "gsttpuelements.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "track/tpu-tracker.h"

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
  PROP_COUNTS,
  N_PROPERTIES,
};

struct _GstTpuTrack {
  GstBaseTransform parent;

  /* Under the object lock. */
  TpuTrackSettings wanted; /* without its pointers */
  gchar *classes, *zones, *lines;
  gboolean changed[N_PROPERTIES];
  GArray *counts; /* TpuCount, as of the last frame */

  /* The streaming thread. */
  GstVideoInfo info;
  TpuTracker *tracker;
  TpuClassFilter *filter;
  TpuZones *parsed_zones, *parsed_lines;
  gboolean is_live, is_file;
  GstBuffer *held; /* (nullable): the latest frame of a file, which may prove to be its last */
  GstTpuClassCheck class_check;
  gboolean checked_places, warned_of_limit;
};

static const GEnumValue anchors[] = {
  { TPU_ANCHOR_CENTER, "The centre of the box", "center" },
  { TPU_ANCHOR_BOTTOM, "The middle of the box's lower edge", "bottom" },
  { 0 },
};

G_DEFINE_TYPE (GstTpuTrack, gst_tpu_track, GST_TYPE_BASE_TRANSFORM);
GST_ELEMENT_REGISTER_DEFINE (tputrack, "tputrack", GST_RANK_NONE, GST_TYPE_TPU_TRACK);

static gpointer
find_field (GstTpuTrack *self, guint id)
{
  const gpointer fields[N_PROPERTIES] = {
    [PROP_CLASSES] = &self->classes,
    [PROP_ZONES] = &self->zones,
    [PROP_LINES] = &self->lines,
    [PROP_ANCHOR] = &self->wanted.anchor,
    [PROP_MARGIN] = &self->wanted.margin,
    [PROP_THRESHOLD] = &self->wanted.threshold,
    [PROP_EVIDENCE] = &self->wanted.evidence,
    [PROP_MAX_AGE] = &self->wanted.max_age,
  };

  return fields[id];
}

/* Names are the user's text, so they are values, and not the names of fields. */
static void
add_counts (GstStructure *all, const GArray *counts, gboolean of_lines)
{
  GValue list = G_VALUE_INIT;

  gst_value_array_init (&list, counts->len);
  for (guint i = 0; i < counts->len; i++) {
    const TpuCount *count = &g_array_index (counts, TpuCount, i);
    GValue item = G_VALUE_INIT;
    GstStructure *one;

    if (count->is_line != of_lines)
      continue;
    one = gst_structure_new (of_lines ? "line" : "zone", "name", G_TYPE_STRING, count->name, "in",
                             G_TYPE_UINT64, count->in, "out", G_TYPE_UINT64, count->out, NULL);
    if (!of_lines)
      gst_structure_set (one, "inside", G_TYPE_UINT, count->inside, NULL);
    g_value_take_boxed (g_value_init (&item, GST_TYPE_STRUCTURE), one);
    gst_value_array_append_and_take_value (&list, &item);
  }
  gst_structure_take_value (all, of_lines ? "lines" : "zones", &list);
}

static void
gst_tpu_track_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstTpuTrack *self = GST_TPU_TRACK (object);

  GST_OBJECT_LOCK (self);
  gst_tpu_store_value (find_field (self, id), value);
  self->changed[id] = TRUE;
  GST_OBJECT_UNLOCK (self);
}

static void
gst_tpu_track_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstTpuTrack *self = GST_TPU_TRACK (object);

  GST_OBJECT_LOCK (self);
  if (id == PROP_COUNTS) {
    GstStructure *counts = gst_structure_new_empty ("tpu-counts");

    add_counts (counts, self->counts, FALSE);
    add_counts (counts, self->counts, TRUE);
    g_value_take_boxed (value, counts);
  } else {
    gst_tpu_load_value (find_field (self, id), value);
  }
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
check_places (GstTpuTrack *self, const TpuZones *places)
{
  g_autoptr (GError) error = NULL;

  if (!tpu_zones_check_frame (places, self->info.width, self->info.height, &error))
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, NULL);
}

static TpuTrackSettings
update_settings (GstTpuTrack *self)
{
  TpuTrackSettings settings;

  update_places (self, PROP_ZONES, GST_MESSAGE_WARNING);
  update_places (self, PROP_LINES, GST_MESSAGE_WARNING);
  update_classes (self);
  if (!self->checked_places) {
    check_places (self, self->parsed_zones);
    check_places (self, self->parsed_lines);
    self->checked_places = TRUE;
  }

  GST_OBJECT_LOCK (self);
  settings = self->wanted;
  GST_OBJECT_UNLOCK (self);
  settings.zones = self->parsed_zones;
  settings.lines = self->parsed_lines;
  settings.classes = self->filter;
  return settings;
}

static gboolean
gst_tpu_track_stop (GstBaseTransform *transform)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);

  /* A pad that is no longer active still takes queries, and those release the frame. */
  GST_PAD_STREAM_LOCK (transform->sinkpad);
  gst_clear_buffer (&self->held);
  GST_PAD_STREAM_UNLOCK (transform->sinkpad);
  gst_tpu_class_check_clear (&self->class_check);
  g_clear_pointer (&self->tracker, tpu_tracker_free);
  g_clear_pointer (&self->filter, tpu_class_filter_unref);
  g_clear_pointer (&self->parsed_zones, tpu_zones_unref);
  g_clear_pointer (&self->parsed_lines, tpu_zones_unref);
  return TRUE;
}

static gboolean
gst_tpu_track_start (GstBaseTransform *transform)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);

  GST_OBJECT_LOCK (self);
  self->changed[PROP_CLASSES] = self->changed[PROP_ZONES] = self->changed[PROP_LINES] = TRUE;
  g_array_set_size (self->counts, 0);
  GST_OBJECT_UNLOCK (self);
  if (!update_places (self, PROP_ZONES, GST_MESSAGE_ERROR) ||
      !update_places (self, PROP_LINES, GST_MESSAGE_ERROR)) {
    gst_tpu_track_stop (transform);
    return FALSE;
  }
  self->tracker = tpu_tracker_new ();
  self->warned_of_limit = FALSE;
  return TRUE;
}

static gboolean
gst_tpu_track_set_caps (GstBaseTransform *transform, GstCaps *caps, GstCaps *same)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);
  g_autoptr (GstQuery) query = gst_query_new_latency ();

  self->checked_places = self->is_live = self->is_file = FALSE;
  if (gst_pad_peer_query (transform->sinkpad, query))
    gst_query_parse_latency (query, &self->is_live, NULL, NULL);
  return tpu_video_info_from_caps (&self->info, caps);
}

/* A frame that came without results, and has none now, stays bare. */
static void
publish (GstTpuTrack *self, GstBuffer *buffer, TpuResults *results, gboolean had_objects)
{
  GST_OBJECT_LOCK (self);
  g_array_append_vals (g_array_set_size (self->counts, 0), results->counts->data,
                       results->counts->len);
  GST_OBJECT_UNLOCK (self);
  if (had_objects || tpu_buffer_get_results (buffer) || results->events->len > 0 ||
      results->counts->len > 0)
    tpu_buffer_set_results (buffer, results);
}

static GstFlowReturn
release_frame (GstTpuTrack *self)
{
  return self->held
             ? gst_pad_push (GST_BASE_TRANSFORM_SRC_PAD (self), g_steal_pointer (&self->held))
             : GST_FLOW_OK;
}

static void
release_last_frame (GstTpuTrack *self)
{
  g_autoptr (TpuResults) results = NULL;
  GstFlowReturn flow;

  if (!self->held)
    return;
  results = tpu_buffer_collect_results (self->held, &self->info);
  tpu_tracker_finish (self->tracker, results);
  publish (self, self->held, results, FALSE);

  /* Upstream has no frame left by which to hear of this. */
  flow = release_frame (self);
  if (flow == GST_FLOW_NOT_NEGOTIATED || flow == GST_FLOW_NOT_LINKED)
    GST_ELEMENT_FLOW_ERROR (self, flow);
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
  /* A demuxer may learn the length only after its first frames. */
  if (!self->is_live && !self->is_file)
    self->is_file = knows_length (transform->sinkpad, GST_FORMAT_TIME) ||
                    knows_length (transform->sinkpad, GST_FORMAT_BYTES);
  /* The base class would mark the earlier frame as the discontinuity. */
  if (!self->is_file || GST_BUFFER_IS_DISCONT (frame))
    flow = release_frame (self);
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

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_STOP:
      gst_clear_buffer (&self->held);
      tpu_tracker_reset (self->tracker);
      break;
    case GST_EVENT_STREAM_START:
      release_last_frame (self);
      tpu_tracker_reset (self->tracker);
      break;
    case GST_EVENT_STREAM_GROUP_DONE:
    case GST_EVENT_EOS:
      release_last_frame (self);
      break;
    case GST_EVENT_TAG:
      /* Parsers send their bit rate between the last frame and the end. */
      break;
    default:
      if (GST_EVENT_IS_SERIALIZED (event))
        release_frame (self);
  }
  return GST_BASE_TRANSFORM_CLASS (gst_tpu_track_parent_class)->sink_event (transform, event);
}

static gboolean
gst_tpu_track_query (GstBaseTransform *transform, GstPadDirection direction, GstQuery *query)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);

  if (direction == GST_PAD_SINK && GST_QUERY_IS_SERIALIZED (query))
    release_frame (self);
  if (!GST_BASE_TRANSFORM_CLASS (gst_tpu_track_parent_class)->query (transform, direction, query))
    return FALSE;
  if (direction == GST_PAD_SINK && GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION && !self->is_live)
    gst_tpu_answer_allocation (query, &self->info, 1);
  return TRUE;
}

static GstFlowReturn
gst_tpu_track_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);
  g_autoptr (TpuResults) results = tpu_buffer_collect_results (buffer, &self->info);
  gboolean had_objects = results->objects->len > 0;
  TpuTrackSettings settings = update_settings (self);

  if (!tpu_tracker_update (self->tracker, &settings, results, GST_BUFFER_PTS (buffer),
                           tpu_video_get_frame_time (&self->info)))
    gst_tpu_warn_once (GST_ELEMENT (self), &self->warned_of_limit,
                       "There are " G_STRINGIFY (
                           TPU_MAX_TRACKS) " tracks, so further objects get none. "
                                           "Raise threshold=, lower max-age=, or choose classes=.");
  gst_tpu_check_classes (GST_ELEMENT (self), &self->class_check, self->filter, results, "classes",
                         "not tracked");
  publish (self, buffer, results, had_objects);
  return GST_FLOW_OK;
}

static void
gst_tpu_track_finalize (GObject *object)
{
  GstTpuTrack *self = GST_TPU_TRACK (object);

  g_free (self->classes);
  g_free (self->zones);
  g_free (self->lines);
  g_array_unref (self->counts);
  G_OBJECT_CLASS (gst_tpu_track_parent_class)->finalize (object);
}

static void
gst_tpu_track_init (GstTpuTrack *self)
{
  self->counts = g_array_new (FALSE, FALSE, sizeof (TpuCount));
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
        gst_tpu_register_enum (&anchor_type, "GstTpuAnchor", anchors), defaults.anchor, flags),
    [PROP_MARGIN] = g_param_spec_float (
        "margin", "Margin",
        "How far past a line or out of a zone an object must get, as a share of its size", 0, 10,
        defaults.margin, flags),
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
    [PROP_COUNTS] = g_param_spec_boxed (
        "counts", "Counts", "The running counts of each zone and line, as of the last frame",
        GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS),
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
