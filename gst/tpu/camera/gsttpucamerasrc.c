/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-tpucamerasrc
 *
 * Gives decoded video from an RTSP or HTTP camera, a V4L2 device, or a file played in time. A
 * camera that is absent, drops or falls silent is tried again, and is never an error or an EOS.
 *
 * |[
 * gst-launch-1.0 tpucamerasrc uri=rtsp://admin@door/live password-file=door.txt ! \
 *     tpuinfer model=yolox_nano.onnx ! tputrack ! tpumeta location=- ! fakesink
 * ]|
 */

#include "gsttpucamera.h"
#include "gsttpucameradebug.h"
#include "shared/gsttpufeatures.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpupresence.h"
#include "shared/gsttpuproperties.h"

GST_DEBUG_CATEGORY (gst_tpu_camera_debug);

#define GST_TYPE_TPU_CAMERA_SRC (gst_tpu_camera_src_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuCameraSrc, gst_tpu_camera_src, GST, TPU_CAMERA_SRC, GstElement)

enum {
  PROP_URI = 1,
  PROP_PASSWORD_FILE,
  PROP_TIMEOUT,
  PROP_RETRY_INTERVAL,
  PROP_IDLE,
  PROP_IDLE_AFTER,
  PROP_IDLE_IGNORE,
  PROP_LOOP,
  PROP_DISPLAY_NAME,
  PROP_STATS,
  N_PROPERTIES,
};

struct _GstTpuCameraSrc {
  GstElement parent;

  GstPad *pad;
  GstTpuCameraStatus *status;
  GstTpuPacketFeed *feed;

  /* Under the object lock. */
  gchar *uri, *password_file, *idle_ignore;
  GstTpuCameraSettings settings;
  GstTpuCamera *camera; /* (nullable): there is one from PAUSED up */
};

static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS ("video/x-raw(ANY)"));

G_DEFINE_TYPE (GstTpuCameraSrc, gst_tpu_camera_src, GST_TYPE_ELEMENT);
GST_ELEMENT_REGISTER_DEFINE_WITH_CODE (tpucamerasrc, "tpucamerasrc", GST_RANK_NONE,
                                       GST_TYPE_TPU_CAMERA_SRC,
                                       GST_DEBUG_CATEGORY_INIT (gst_tpu_camera_debug,
                                                                "tpucamerasrc", 0, "Cameras"));

static gpointer
find_field (GstTpuCameraSrc *self, guint id)
{
  const gpointer fields[N_PROPERTIES] = {
    [PROP_URI] = &self->uri,
    [PROP_PASSWORD_FILE] = &self->password_file,
    [PROP_TIMEOUT] = &self->settings.timeout,
    [PROP_RETRY_INTERVAL] = &self->settings.retry_interval,
    [PROP_IDLE] = &self->settings.idle,
    [PROP_IDLE_AFTER] = &self->settings.idle_after,
    [PROP_IDLE_IGNORE] = &self->idle_ignore,
    [PROP_LOOP] = &self->settings.loop,
  };

  return fields[id];
}

static void
gst_tpu_camera_src_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  gst_tpu_store_value (find_field (GST_TPU_CAMERA_SRC (object), id), value);
  GST_OBJECT_UNLOCK (object);
}

static void
gst_tpu_camera_src_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstTpuCameraSrc *self = GST_TPU_CAMERA_SRC (object);

  if (id == PROP_STATS) {
    g_value_take_boxed (value, gst_tpu_camera_status_get_stats (self->status));
    return;
  }
  GST_OBJECT_LOCK (self);
  /* Graph dumps and gst-launch -v print what they read. */
  if (id == PROP_URI)
    g_value_take_string (value, gst_tpu_camera_address_show (self->uri));
  else if (id == PROP_DISPLAY_NAME)
    g_value_take_string (value, gst_tpu_camera_address_get_name (self->uri));
  else
    gst_tpu_load_value (find_field (self, id), value);
  GST_OBJECT_UNLOCK (self);
}

static gboolean
start (GstTpuCameraSrc *self)
{
  g_autofree gchar *uri = NULL, *password_file = NULL, *idle_ignore = NULL;
  g_autoptr (GstTpuCameraAddress) address = NULL;
  g_autoptr (GError) error = NULL;
  TpuZones *ignored = NULL;

  g_object_get (self, "password-file", &password_file, "idle-ignore", &idle_ignore, NULL);
  GST_OBJECT_LOCK (self);
  uri = g_strdup (self->uri);
  GST_OBJECT_UNLOCK (self);
  if (!(address = gst_tpu_camera_address_new (uri, password_file, &error)) ||
      (idle_ignore && !(ignored = tpu_zones_parse (idle_ignore, &error)))) {
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
    return FALSE;
  }
  GST_OBJECT_LOCK (self);
  self->camera = gst_tpu_camera_new (self->pad, self->status, self->feed,
                                     g_steal_pointer (&address), ignored, &self->settings);
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static void
stop (GstTpuCameraSrc *self)
{
  GstTpuCamera *camera;

  GST_OBJECT_LOCK (self);
  camera = g_steal_pointer (&self->camera);
  GST_OBJECT_UNLOCK (self);
  g_clear_pointer (&camera, gst_tpu_camera_free);
}

static GstStateChangeReturn
gst_tpu_camera_src_change_state (GstElement *element, GstStateChange transition)
{
  GstTpuCameraSrc *self = GST_TPU_CAMERA_SRC (element);
  GstState next = GST_STATE_TRANSITION_NEXT (transition);
  GstStateChangeReturn result;

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self))
    return GST_STATE_CHANGE_FAILURE;
  if (next <= GST_STATE_READY)
    stop (self);
  result = GST_ELEMENT_CLASS (gst_tpu_camera_src_parent_class)->change_state (element, transition);
  if (result == GST_STATE_CHANGE_FAILURE)
    return result;
  if (self->camera)
    gst_tpu_camera_set_playing (self->camera, next == GST_STATE_PLAYING);
  return next == GST_STATE_PAUSED ? GST_STATE_CHANGE_NO_PREROLL : result;
}

/* For events from the application and from downstream alike. Takes @event. */
static gboolean
gst_tpu_camera_src_send_event (GstElement *element, GstEvent *event)
{
  GstTpuCameraSrc *self = GST_TPU_CAMERA_SRC (element);
  GstEventType type = GST_EVENT_TYPE (event);
  gboolean is_taken = type == GST_EVENT_RECONFIGURE || type == GST_EVENT_QOS;
  GstClockTime latency;

  GST_OBJECT_LOCK (self);
  if (self->camera && type == GST_EVENT_EOS) {
    gst_tpu_camera_end (self->camera, gst_event_get_seqnum (event));
    is_taken = TRUE;
  } else if (self->camera && type == GST_EVENT_LATENCY) {
    gst_event_parse_latency (event, &latency);
    gst_tpu_camera_set_pipeline_latency (self->camera, latency);
    is_taken = TRUE;
  }
  GST_OBJECT_UNLOCK (self);
  gst_event_unref (event);
  return is_taken;
}

static gboolean
src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  return gst_tpu_camera_src_send_event (GST_ELEMENT (parent), event);
}

static void
name_camera (GstTpuCameraSrc *self, GstQuery *query)
{
  g_autoptr (GstTpuCameraAddress) address = NULL;
  g_autofree gchar *uri = NULL;

  GST_OBJECT_LOCK (self);
  uri = g_strdup (self->uri);
  GST_OBJECT_UNLOCK (self);
  address = gst_tpu_camera_address_new (uri, NULL, NULL);
  gst_tpu_query_set_camera (query, address ? address->location : NULL);
}

static gboolean
src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstTpuCameraSrc *self = GST_TPU_CAMERA_SRC (parent);

  if (gst_tpu_query_asks_for_camera (query)) {
    name_camera (self, query);
    return TRUE;
  }
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  GST_OBJECT_LOCK (self);
  gst_query_set_latency (query, TRUE, self->camera ? gst_tpu_camera_get_latency (self->camera) : 0,
                         GST_CLOCK_TIME_NONE);
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static void
gst_tpu_camera_src_finalize (GObject *object)
{
  GstTpuCameraSrc *self = GST_TPU_CAMERA_SRC (object);

  gst_tpu_camera_status_free (self->status);
  g_free (self->uri);
  g_free (self->password_file);
  g_free (self->idle_ignore);
  G_OBJECT_CLASS (gst_tpu_camera_src_parent_class)->finalize (object);
}

static void
gst_tpu_camera_src_init (GstTpuCameraSrc *self)
{
  self->status = gst_tpu_camera_status_new (GST_ELEMENT (self));
  self->feed = gst_tpu_packet_feed_new (GST_ELEMENT (self));
  self->pad = gst_pad_new_from_static_template (&src_template, "src");
  gst_pad_set_event_function (self->pad, src_event);
  gst_pad_set_query_function (self->pad, src_query);
  gst_element_add_pad (GST_ELEMENT (self), self->pad);
  GST_OBJECT_FLAG_SET (self, GST_ELEMENT_FLAG_SOURCE);
}

static void
install_properties (GObjectClass *klass)
{
  static const GEnumValue idle_values[] = {
    { GST_TPU_IDLE_DECODE, "Decode every frame", "decode" },
    { GST_TPU_IDLE_KEYFRAMES, "Decode key frames alone, and the rest once something moves",
      "keyframes" },
    { 0 },
  };
  static GType idle_type;
  const GParamFlags flags = GST_TPU_PARAM_READY, read = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_URI] = g_param_spec_string (
        "uri", "URI",
        "The camera: an rtsp, http or v4l2 URI, or a file to play in time. It reads back without "
        "its secrets",
        NULL, flags),
    [PROP_PASSWORD_FILE] =
        g_param_spec_string ("password-file", "Password file",
                             "A file with the password of the user in uri", NULL, flags),
    [PROP_TIMEOUT] = g_param_spec_int64 (
        "timeout", "Timeout",
        "Nanoseconds of silence after which the camera is offline; connecting may take twice that",
        GST_SECOND / 10, 3600 * GST_SECOND, 5 * GST_SECOND, flags),
    [PROP_RETRY_INTERVAL] = g_param_spec_int64 (
        "retry-interval", "Retry interval",
        "The most nanoseconds between attempts to connect; six times that after a wrong password",
        GST_MSECOND, 3600 * GST_SECOND, 5 * GST_SECOND, flags),
    [PROP_IDLE] = g_param_spec_enum ("idle", "Idle", "What is decoded while nothing moves",
                                     gst_tpu_register_enum (&idle_type, "GstTpuIdle", idle_values),
                                     GST_TPU_IDLE_DECODE, flags),
    [PROP_IDLE_AFTER] = g_param_spec_int64 (
        "idle-after", "Idle after", "Nanoseconds without movement after which the camera is idle",
        0, 3600 * GST_SECOND, 2 * GST_SECOND, flags),
    [PROP_IDLE_IGNORE] = g_param_spec_string (
        "idle-ignore", "Idle ignores",
        "Zones, written as for tputrack, whose changes are no movement, such as a clock in the "
        "picture",
        NULL, flags),
    [PROP_LOOP] = g_param_spec_boolean (
        "loop", "Loop", "Play a file again and again, in place of ending", FALSE, flags),
    [PROP_DISPLAY_NAME] = g_param_spec_string (
        "display-name", "Display name",
        "A name for logs, without secrets: the host and port, or the file's name", NULL, read),
    [PROP_STATS] = g_param_spec_boxed ("stats", "Statistics",
                                       "The camera's state, rate, reconnections and CPU time",
                                       GST_TYPE_STRUCTURE, read),
  };

  gst_tpu_install_properties (klass, specs, N_PROPERTIES);
}

static void
gst_tpu_camera_src_class_init (GstTpuCameraSrcClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  object_class->set_property = gst_tpu_camera_src_set_property;
  object_class->get_property = gst_tpu_camera_src_get_property;
  object_class->finalize = gst_tpu_camera_src_finalize;
  install_properties (object_class);

  element_class->change_state = gst_tpu_camera_src_change_state;
  element_class->send_event = gst_tpu_camera_src_send_event;
  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (
      element_class, "Camera", "Source/Video",
      "Gives decoded video from a camera, and reconnects when that goes away", GST_TPU_AUTHOR);
}
