/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-tpumeta
 *
 * Hands each frame's results and timing to the outside as one line of JSON: to a file, the bus, a
 * signal, a pad or an MQTT broker. The video goes through untouched.
 *
 * |[
 * gst-launch-1.0 v4l2src ! tpuinfer model=yolov8n.onnx ! tpumeta location=- ! fakesink
 * ]|
 */

#include "gsttpucapturetime.h"
#include "gsttpujsonpad.h"
#include "gsttpumetadebug.h"
#include "gsttpumetamqtt.h"
#include "gsttpusourcekind.h"
#include "shared/gsttpufeatures.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpuplacement.h"
#include "shared/gsttpuproperties.h"
#include "shared/gsttputemplates.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuframeless.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "result/tpu-json.h"
#include "store/tpu-line-file.h"

#include <gst/video/video.h>

GST_DEBUG_CATEGORY (gst_tpu_meta_debug);

typedef enum {
  WHEN_EXISTS_AUTO,
  WHEN_EXISTS_APPEND,
  WHEN_EXISTS_REPLACE,
} WhenExists;

#define GST_TYPE_TPU_META_WRITER (gst_tpu_meta_writer_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuMetaWriter, gst_tpu_meta_writer, GST, TPU_META_WRITER, GstBaseTransform)

struct _GstTpuMetaWriter {
  GstBaseTransform parent;

  /* Under the object lock. */
  gchar *location, *stream_id;
  gboolean post_messages, events_only;
  WhenExists when_exists;

  GstTpuMetaMqtt mqtt;

  /* The streaming thread. */
  TpuLineFile *file;
  GString *line;
  GstVideoInfo info;
  guint64 n_frames;
  gboolean has_geometry, warned_of_geometry;
  TpuGeometry geometry; /* of the last frame, if that had results */
  GstClockTime last_pts;
  GstTpuSourceKind source;
  WhenExists old_lines; /* what is yet to be done with them; "append" once that is settled */
};

enum {
  PROP_LOCATION = 1,
  PROP_STREAM_ID,
  PROP_POST_MESSAGES,
  PROP_EVENTS_ONLY,
  PROP_WHEN_EXISTS,
  N_PROPERTIES,
};

static guint results_signal;

static GstStaticPadTemplate json_template = GST_STATIC_PAD_TEMPLATE (
    "json", GST_PAD_SRC, GST_PAD_REQUEST, GST_STATIC_CAPS (GST_TPU_JSON_CAPS));

static gpointer gst_tpu_meta_writer_parent_class;

GST_ELEMENT_REGISTER_DEFINE_WITH_CODE (tpumeta, "tpumeta", GST_RANK_NONE, GST_TYPE_TPU_META_WRITER,
                                       GST_DEBUG_CATEGORY_INIT (gst_tpu_meta_debug, "tpumeta", 0,
                                                                "Results as JSON"));

static gpointer
find_field (GstTpuMetaWriter *self, guint id)
{
  const gpointer fields[] = { NULL,
                              &self->location,
                              &self->stream_id,
                              &self->post_messages,
                              &self->events_only,
                              &self->when_exists };

  return fields[id];
}

static void
gst_tpu_meta_writer_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  if (id >= GST_TPU_META_MQTT_FIRST_PROPERTY)
    gst_tpu_meta_mqtt_set_property (&GST_TPU_META_WRITER (object)->mqtt, id, value);
  else
    gst_tpu_store_value (find_field (GST_TPU_META_WRITER (object), id), value);
  GST_OBJECT_UNLOCK (object);
}

static void
gst_tpu_meta_writer_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  if (id >= GST_TPU_META_MQTT_FIRST_PROPERTY)
    gst_tpu_meta_mqtt_get_property (&GST_TPU_META_WRITER (object)->mqtt, id, value);
  else
    gst_tpu_load_value (find_field (GST_TPU_META_WRITER (object), id), value);
  GST_OBJECT_UNLOCK (object);
}

/* Returns: (transfer full) (nullable) */
static GstPad *
get_json_pad (GstTpuMetaWriter *self)
{
  return gst_element_get_static_pad (GST_ELEMENT (self), "json");
}

static GstPad *
gst_tpu_meta_writer_request_new_pad (GstElement *element, GstPadTemplate *template,
                                     const gchar *name, const GstCaps *caps)
{
  g_autoptr (GstPad) existing = get_json_pad (GST_TPU_META_WRITER (element));
  GstPad *pad;

  if (existing)
    return NULL;
  pad = gst_tpu_json_pad_new (template);
  return gst_element_add_pad (element, pad) ? pad : NULL;
}

static void
gst_tpu_meta_writer_release_pad (GstElement *element, GstPad *pad)
{
  gst_pad_set_active (pad, FALSE);
  gst_element_remove_pad (element, pad);
}

/* Returns: (transfer full) */
static gchar *
get_stream (GstTpuMetaWriter *self)
{
  gchar *stream;

  GST_OBJECT_LOCK (self);
  stream = g_strdup (self->stream_id ? self->stream_id : GST_OBJECT_NAME (self));
  GST_OBJECT_UNLOCK (self);
  return stream;
}

static gboolean
gst_tpu_meta_writer_start (GstBaseTransform *transform)
{
  GstTpuMetaWriter *self = GST_TPU_META_WRITER (transform);
  g_autofree gchar *location = NULL, *stream = get_stream (self);
  g_autoptr (GError) error = NULL;

  self->n_frames = 0;
  self->has_geometry = self->warned_of_geometry = FALSE;
  self->last_pts = GST_CLOCK_TIME_NONE;
  self->source = GST_TPU_SOURCE_UNKNOWN;
  g_object_get (self, "location", &location, "when-exists", &self->old_lines, NULL);
  if (location && *location)
    GST_INFO_OBJECT (self, "%s '%s'",
                     self->old_lines == WHEN_EXISTS_APPEND ? "Appending to" : "Writing to",
                     location);
  if ((!location || !*location ||
       (self->file = tpu_line_file_open (location, TPU_OUTPUT_RESULTS, &error))) &&
      gst_tpu_meta_mqtt_start (&self->mqtt, stream, &error))
    return TRUE;
  g_clear_pointer (&self->file, tpu_line_file_close);
  gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
  return FALSE;
}

static gboolean
gst_tpu_meta_writer_stop (GstBaseTransform *transform)
{
  GstTpuMetaWriter *self = GST_TPU_META_WRITER (transform);

  g_clear_pointer (&self->file, tpu_line_file_close);
  gst_tpu_meta_mqtt_stop (&self->mqtt);
  return TRUE;
}

static GstStateChangeReturn
gst_tpu_meta_writer_change_state (GstElement *element, GstStateChange transition)
{
  GstTpuMetaMqtt *mqtt = &GST_TPU_META_WRITER (element)->mqtt;
  g_autoptr (GError) error = NULL;

  if (transition == GST_STATE_CHANGE_NULL_TO_READY && !gst_tpu_meta_mqtt_check (mqtt, &error)) {
    gst_tpu_post (element, GST_MESSAGE_ERROR, error, NULL);
    return GST_STATE_CHANGE_FAILURE;
  }
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    gst_tpu_meta_mqtt_set_flushing (mqtt, TRUE);
  return GST_ELEMENT_CLASS (gst_tpu_meta_writer_parent_class)->change_state (element, transition);
}

static gboolean
gst_tpu_meta_writer_set_caps (GstBaseTransform *transform, GstCaps *caps, GstCaps *same)
{
  GstTpuMetaWriter *self = GST_TPU_META_WRITER (transform);

  self->source = GST_TPU_SOURCE_UNKNOWN;
  return tpu_video_info_from_caps (&self->info, caps);
}

/* Learns what the source is, and then keeps or removes the lines that the file had. This waits for
 * the first frame, so that a run that fails to start loses nothing. It is done at EOS too, so that
 * old lines do not pass for those of a run without frames. Returns: FALSE after posting an error */
static gboolean
follow_source (GstTpuMetaWriter *self)
{
  g_autoptr (GError) error = NULL;
  gboolean must_replace, is_refused;

  if (self->source == GST_TPU_SOURCE_UNKNOWN &&
      (self->source = gst_tpu_query_source_kind (GST_BASE_TRANSFORM_SINK_PAD (self))) !=
          GST_TPU_SOURCE_UNKNOWN)
    GST_INFO_OBJECT (self, "The stream is %s",
                     self->source == GST_TPU_SOURCE_LIVE   ? "live"
                     : self->source == GST_TPU_SOURCE_FILE ? "a file"
                                                           : "of unknown length");
  if (!self->file ||
      (self->old_lines == WHEN_EXISTS_AUTO && self->source == GST_TPU_SOURCE_UNKNOWN))
    return TRUE;
  must_replace = self->old_lines == WHEN_EXISTS_REPLACE ||
                 (self->old_lines == WHEN_EXISTS_AUTO && self->source == GST_TPU_SOURCE_FILE);
  if (self->old_lines != WHEN_EXISTS_APPEND)
    GST_INFO_OBJECT (self, "%s the lines that the file has",
                     must_replace ? "Replacing" : "Appending to");
  self->old_lines = WHEN_EXISTS_APPEND;
  if (!must_replace)
    return TRUE;

  if (!tpu_line_file_replace (self->file, &is_refused, &error))
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
  else if (is_refused)
    GST_ELEMENT_WARNING (self, RESOURCE, BUSY,
                         ("Another process uses the file in location=, so its lines are kept and "
                          "these are added. Set when-exists=append, or choose another file."),
                         (NULL));
  return error == NULL;
}

static gboolean
can_wait (GstTpuMetaWriter *self)
{
  return self->source == GST_TPU_SOURCE_FILE || self->source == GST_TPU_SOURCE_ENDLESS;
}

/* @buffer is NULL for frameless results. */
static TpuFrameInfo
describe_frame (GstTpuMetaWriter *self, GstBuffer *buffer, const gchar *stream)
{
  TpuFrameInfo frame = { .stream = stream, .frame = self->n_frames, .is_frameless = !buffer };

  if (buffer) {
    frame.pts = GST_BUFFER_PTS (buffer);
    frame.time = gst_tpu_get_capture_time (GST_BASE_TRANSFORM (self), buffer,
                                           self->source == GST_TPU_SOURCE_LIVE);
  } else {
    frame.pts = GST_CLOCK_TIME_IS_VALID (self->last_pts)
                    ? self->last_pts + tpu_video_get_frame_time (&self->info)
                    : GST_CLOCK_TIME_NONE;
    frame.time = g_get_real_time ();
  }
  return frame;
}

/* Hands @results out everywhere but on the json pad. @buffer is NULL for frameless results, and
 * @is_implied is as from tpu_event_parse_frameless(). This leaves the line in self->line, with its
 * line end, or nothing if the results get no line. Returns: FALSE after posting an error */
static gboolean
hand_out (GstTpuMetaWriter *self, GstBuffer *buffer, const TpuResults *results, gboolean is_implied)
{
  g_autofree gchar *stream = get_stream (self);
  g_autoptr (GError) error = NULL;
  gboolean post_messages, gets_line;
  TpuFrameInfo frame;

  if (!follow_source (self))
    return FALSE;
  GST_OBJECT_LOCK (self);
  post_messages = self->post_messages;
  gets_line = self->events_only ? results->events->len > 0 : !is_implied;
  GST_OBJECT_UNLOCK (self);

  frame = describe_frame (self, buffer, stream);
  g_string_truncate (self->line, 0);
  if (!gets_line) {
    if (buffer)
      GST_LOG_OBJECT (self,
                      "Frame %" G_GUINT64_FORMAT " has no event, so events-only leaves it out",
                      self->n_frames);
    gst_tpu_meta_mqtt_send (&self->mqtt, &frame, results, NULL, FALSE);
    return TRUE;
  }

  tpu_json_append_frame (self->line, &frame, results);
  GST_LOG_OBJECT (self, "A line for %s %" G_GUINT64_FORMAT ", with %u objects and %u events",
                  buffer ? "frame" : "the results without a frame, as number", self->n_frames,
                  results->objects->len, results->events->len);
  gst_tpu_meta_mqtt_send (&self->mqtt, &frame, results, self->line, can_wait (self));
  g_signal_emit (self, results_signal, 0, self->line->str);
  if (post_messages)
    gst_element_post_message (
        GST_ELEMENT (self),
        gst_message_new_element (
            GST_OBJECT (self),
            gst_structure_new ("tpu-results", "json", G_TYPE_STRING, self->line->str, NULL)));
  g_string_append_c (self->line, '\n');
  if (self->file && !tpu_line_file_write (self->file, self->line->str, self->line->len, &error))
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
  return error == NULL;
}

/* Whether @results may be written although their place in this frame may be lost. A line states the
 * size of the frame that its results refer to, so a size other than this frame's misleads nobody.
 * After an overlay they are written with a warning, since turning the drawn video is harmless. */
static gboolean
can_report (GstTpuMetaWriter *self, const TpuResults *results)
{
  if (self->geometry.certainty < TPU_CERTAINTY_LOST || !tpu_results_have_places (results))
    return TRUE;
  if (self->geometry.certainty == TPU_CERTAINTY_MIXED)
    return FALSE;
  if ((gint) results->width != self->info.width || (gint) results->height != self->info.height)
    return TRUE;
  if (!gst_tpu_has_passed_overlay (GST_BASE_TRANSFORM_SINK_PAD (self), &self->geometry))
    return FALSE;
  gst_tpu_warn_once (
      GST_ELEMENT (self), &self->warned_of_geometry,
      "An element after tpuinfer may have turned or shifted the picture. The results "
      "are written for the frame as tpuinfer saw it.");
  return TRUE;
}

static GstFlowReturn
gst_tpu_meta_writer_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstTpuMetaWriter *self = GST_TPU_META_WRITER (transform);
  const TpuFrameShape frame = tpu_frame_shape_from_info (&self->info);
  const TpuResults *results = tpu_buffer_get_geometry (buffer, &frame, &self->geometry);
  g_autoptr (TpuResults) none =
      results ? NULL : tpu_results_new (self->info.width, self->info.height);
  g_autoptr (GstPad) json_pad = get_json_pad (self);
  GstFlowReturn flow;

  self->has_geometry = results != NULL;
  if (results && !can_report (self, results)) {
    gst_tpu_post_lost_place (transform->sinkpad);
    return GST_FLOW_ERROR;
  }
  if ((!results && !gst_tpu_require_unmixed (transform->sinkpad)) ||
      !hand_out (self, buffer, results ? results : none, FALSE))
    return GST_FLOW_ERROR;
  self->n_frames++;
  self->last_pts = GST_BUFFER_PTS (buffer);

  if (!json_pad)
    return GST_FLOW_OK;
  flow = gst_tpu_json_pad_send_line (GST_TPU_JSON_PAD (json_pad), self->line, buffer,
                                     &transform->segment);
  /* As with a tee, one linked pad that wants more is enough. */
  if (gst_pad_is_linked (json_pad) && !gst_pad_is_linked (transform->srcpad))
    return flow == GST_FLOW_OK ? GST_BASE_TRANSFORM_FLOW_DROPPED : flow;
  return flow == GST_FLOW_EOS ? GST_FLOW_OK : flow;
}

/* Results that come after the last frame get a line of their own. */
static void
write_frameless (GstTpuMetaWriter *self, const TpuResults *results, gboolean is_implied,
                 GstPad *json_pad)
{
  g_autoptr (TpuResults) moved =
      self->has_geometry ? tpu_geometry_move_frameless (&self->geometry, results) : NULL;
  g_autoptr (GstBuffer) timing = NULL;

  if (!hand_out (self, NULL, moved ? moved : results, is_implied) || self->line->len == 0 ||
      !json_pad)
    return;

  /* A sink would drop a line whose time lay past the end of the segment. */
  timing = gst_buffer_new ();
  GST_BUFFER_PTS (timing) = self->last_pts;
  gst_tpu_json_pad_send_line (GST_TPU_JSON_PAD (json_pad), self->line, timing,
                              &GST_BASE_TRANSFORM (self)->segment);
}

static gboolean
gst_tpu_meta_writer_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GstTpuMetaWriter *self = GST_TPU_META_WRITER (transform);
  g_autoptr (GstPad) json_pad = get_json_pad (self);
  g_autofree gchar *stream = get_stream (self);
  const GstEventType type = GST_EVENT_TYPE (event);
  gboolean is_implied;
  const TpuResults *frameless = tpu_event_parse_frameless (event, &is_implied);

  if (frameless)
    write_frameless (self, frameless, is_implied, json_pad);
  else if (type == GST_EVENT_STREAM_START)
    self->source = GST_TPU_SOURCE_UNKNOWN;
  else if (type == GST_EVENT_EOS)
    follow_source (self);
  else if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
    gst_tpu_meta_mqtt_set_flushing (&self->mqtt, type == GST_EVENT_FLUSH_START);
  /* Other events come on any thread, which must not read the streaming thread's fields. */
  if (GST_EVENT_IS_SERIALIZED (event))
    gst_tpu_meta_mqtt_follow_event (&self->mqtt, stream, event, can_wait (self));
  if (json_pad)
    gst_tpu_json_pad_follow_event (GST_TPU_JSON_PAD (json_pad), event, &transform->segment);
  return GST_BASE_TRANSFORM_CLASS (gst_tpu_meta_writer_parent_class)->sink_event (transform, event);
}

static void
gst_tpu_meta_writer_finalize (GObject *object)
{
  GstTpuMetaWriter *self = GST_TPU_META_WRITER (object);

  g_free (self->location);
  g_free (self->stream_id);
  gst_tpu_meta_mqtt_clear (&self->mqtt);
  g_string_free (self->line, TRUE);
  G_OBJECT_CLASS (gst_tpu_meta_writer_parent_class)->finalize (object);
}

static void
gst_tpu_meta_writer_init (GTypeInstance *instance, gpointer klass)
{
  GstTpuMetaWriter *self = (GstTpuMetaWriter *) instance;

  self->line = g_string_new (NULL);
  self->mqtt.element = GST_ELEMENT (self);
  gst_base_transform_set_passthrough (GST_BASE_TRANSFORM (self), TRUE);
  gst_base_transform_set_gap_aware (GST_BASE_TRANSFORM (self), TRUE);
}

static void
install_properties (GObjectClass *klass)
{
  static const GEnumValue when_exists[] = {
    { WHEN_EXISTS_AUTO, "Append for a live stream, and replace for a file", "auto" },
    { WHEN_EXISTS_APPEND, "Add to the lines that are there", "append" },
    { WHEN_EXISTS_REPLACE, "Remove them, unless another stream is adding to them", "replace" },
    { 0 },
  };
  static GType when_exists_type;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_LOCATION] = g_param_spec_string ("location", "Location",
                                           "The JSON Lines file to write, or - for standard output",
                                           NULL, GST_TPU_PARAM_READY),
    [PROP_STREAM_ID] = g_param_spec_string (
        "stream-id", "Stream id", "What each line calls this stream; by default the element's name",
        NULL, GST_TPU_PARAM_PLAYING),
    [PROP_POST_MESSAGES] = g_param_spec_boolean (
        "post-messages", "Post messages",
        "Post each line on the bus, in the field json of a tpu-results message", FALSE,
        GST_TPU_PARAM_PLAYING),
    [PROP_EVENTS_ONLY] = g_param_spec_boolean (
        "events-only", "Events only", "Hand out only the frames for which tputrack reports events",
        FALSE, GST_TPU_PARAM_PLAYING),
    [PROP_WHEN_EXISTS] = g_param_spec_enum (
        "when-exists", "When it exists", "What becomes of the lines that location already holds",
        gst_tpu_register_enum (&when_exists_type, "GstTpuWhenExists", when_exists),
        WHEN_EXISTS_AUTO, GST_TPU_PARAM_READY),
  };

  gst_tpu_install_properties (klass, specs, N_PROPERTIES);
  gst_tpu_meta_mqtt_install_properties (klass);
}

static void
gst_tpu_meta_writer_class_init (gpointer klass, gpointer class_data)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  gst_tpu_meta_writer_parent_class = g_type_class_peek_parent (klass);
  object_class->set_property = gst_tpu_meta_writer_set_property;
  object_class->get_property = gst_tpu_meta_writer_get_property;
  object_class->finalize = gst_tpu_meta_writer_finalize;
  install_properties (object_class);

  /**
   * GstTpuMeta::results:
   * @json: one frame's results, without a line end
   *
   * Emitted on the streaming thread, before the frame goes on.
   */
  results_signal =
      g_signal_new ("results", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                    G_TYPE_NONE, 1, G_TYPE_STRING | G_SIGNAL_TYPE_STATIC_SCOPE);

  element_class->change_state = gst_tpu_meta_writer_change_state;
  element_class->request_new_pad = gst_tpu_meta_writer_request_new_pad;
  element_class->release_pad = gst_tpu_meta_writer_release_pad;
  gst_tpu_add_video_templates (element_class);
  gst_element_class_add_static_pad_template (element_class, &json_template);
  gst_element_class_set_static_metadata (
      element_class, "Inference results as JSON", "Filter/Analyzer/Video",
      "Writes, posts, signals and publishes each frame's results", GST_TPU_AUTHOR);

  transform_class->passthrough_on_same_caps = TRUE;
  transform_class->start = gst_tpu_meta_writer_start;
  transform_class->stop = gst_tpu_meta_writer_stop;
  transform_class->set_caps = gst_tpu_meta_writer_set_caps;
  transform_class->transform_ip = gst_tpu_meta_writer_transform_ip;
  transform_class->sink_event = gst_tpu_meta_writer_sink_event;
}

/* Not G_DEFINE_TYPE: elements are named after their type, and in C the name GstTpuMeta is the
 * meta's. */
GType
gst_tpu_meta_writer_get_type (void)
{
  static GType type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type, g_type_register_static_simple (
                                  GST_TYPE_BASE_TRANSFORM, "GstTpuMeta",
                                  sizeof (GstTpuMetaWriterClass), gst_tpu_meta_writer_class_init,
                                  sizeof (GstTpuMetaWriter), gst_tpu_meta_writer_init, 0));
  return type;
}
