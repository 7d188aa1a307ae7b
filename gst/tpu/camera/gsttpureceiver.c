/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpureceiver.h"

#include "gsttpucameradebug.h"
#include "gsttpuhttp.h"
#include "gsttpurtsp.h"

#include <string.h>

struct _GstTpuReceiver {
  const GstTpuCameraAddress *address;
  GstTpuPacketQueue *queue;
  GstTpuCpuMeter *meter;
  GstElement *pipeline, *source, *demuxer;
  GstTpuRtsp *rtsp; /* (nullable) */

  GMutex lock; /* held while an element is added, so that none starts once the rest are stopping */
  gboolean is_stopping, has_video;

  gint is_stored;     /* atomic */
  gchar *orientation; /* atomic, and set once */
};

/* Every key frame gets the parameter sets, so that decoding and recording can start at any. */
static const struct {
  const gchar *type, *parser;
} parsers[] = {
  { "video/x-h264",
    "h264parse config-interval=-1 ! video/x-h264,stream-format=byte-stream,alignment=au ! " },
  { "video/x-h265",
    "h265parse config-interval=-1 ! video/x-h265,stream-format=byte-stream,alignment=au ! " },
  { "image/jpeg", "jpegparse ! " },
  { "video/x-raw", "" },
};

/* Returns: (nullable): the start of a launch line; %NULL if parsebin is left to choose */
static const gchar *
find_parser (const GstCaps *caps)
{
  for (guint i = 0; gst_caps_get_size (caps) > 0 && i < G_N_ELEMENTS (parsers); i++) {
    if (gst_structure_has_name (gst_caps_get_structure (caps, 0), parsers[i].type))
      return parsers[i].parser;
  }
  return NULL;
}

static void
fail (GstTpuReceiver *self, GQuark domain, gint code, const gchar *text)
{
  gst_tpu_packet_queue_end (self->queue, g_error_new_literal (domain, code, text));
}

/* The last line of an error's debug text often has the cause, such as "Connection refused". */
static void
take_error (GstTpuReceiver *self, const GError *error, const gchar *debug)
{
  const gchar *cause = debug ? strrchr (debug, '\n') : NULL;
  g_autofree gchar *whole = g_strjoin (" ", error->message, cause ? cause + 1 : NULL, NULL);
  g_autofree gchar *text = gst_tpu_camera_address_hide_in (self->address, whole);

  GST_DEBUG ("The source failed: %s", text);
  /* Of a connection that could not be made, souphttpsrc says only that its stream has failed. */
  if (self->address->kind == GST_TPU_CAMERA_HTTP &&
      g_error_matches (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED))
    fail (self, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ,
          "The connection was refused or has broken. Check the host and the port.");
  else if (!g_error_matches (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED) ||
           (self->address->kind != GST_TPU_CAMERA_RTSP &&
            self->address->kind != GST_TPU_CAMERA_HTTP))
    fail (self, error->domain, error->code, text);
  else if (self->address->user)
    fail (self, error->domain, error->code,
          "It refuses the user name or the password. Correct them in uri= or password-file=.");
  else
    fail (self, error->domain, error->code,
          "It wants a user name and a password. Write USER@ before the host in uri=, and set "
          "password-file=.");
}

static GstBusSyncReply
on_message (GstBus *bus, GstMessage *message, gpointer data)
{
  GstTpuReceiver *self = data;
  g_autoptr (GError) error = NULL;
  g_autofree gchar *debug = NULL;

  gst_tpu_cpu_meter_follow (self->meter, message);
  if (self->rtsp)
    gst_tpu_rtsp_follow (self->rtsp, message);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &error, &debug);
    take_error (self, error, debug);
  }
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static void
take_event (GstTpuReceiver *self, GstEvent *event)
{
  GstTagList *tags;
  gchar *orientation;
  gint64 length;

  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS) {
    fail (self, GST_TPU_RECEIVER_ENDED, 0, "Its stream has ended.");
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    if (self->address->kind == GST_TPU_CAMERA_HTTP &&
        gst_element_query_duration (self->source, GST_FORMAT_BYTES, &length) && length > 0)
      g_atomic_int_set (&self->is_stored, TRUE);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_TAG) {
    gst_event_parse_tag (event, &tags);
    if (gst_tag_list_get_string (tags, GST_TAG_IMAGE_ORIENTATION, &orientation) &&
        !g_atomic_pointer_compare_and_exchange (&self->orientation, NULL, orientation))
      g_free (orientation);
  }
}

static GstPadProbeReturn
on_data (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GstTpuReceiver *self = data;
  g_autoptr (GstCaps) caps = NULL;

  if (!(info->type & GST_PAD_PROBE_TYPE_BUFFER)) {
    take_event (self, info->data);
    return GST_PAD_PROBE_OK;
  }
  if ((caps = gst_pad_get_current_caps (pad)))
    gst_tpu_packet_queue_push (self->queue, caps, info->data, g_atomic_int_get (&self->is_stored));
  return GST_PAD_PROBE_DROP;
}

/* Ends the first video stream in a parser and a sink. */
static void
take_stream (GstTpuReceiver *self, GstPad *pad, const GstCaps *caps)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const gchar *type =
      gst_caps_get_size (caps) > 0 ? gst_structure_get_name (gst_caps_get_structure (caps, 0)) : "";
  const gchar *parser = find_parser (caps);
  g_autofree gchar *line = NULL;
  g_autoptr (GstElement) sink = NULL;
  g_autoptr (GstPad) entry = NULL;
  g_autoptr (GError) error = NULL;
  GstElement *bin;

  if (!g_str_has_prefix (type, "video/") && !g_str_has_prefix (type, "image/"))
    return;
  if (self->is_stopping || self->has_video)
    return;
  line = g_strconcat (parser ? parser : "",
                      "fakesink name=sink sync=false async=false enable-last-sample=false", NULL);
  bin = gst_parse_bin_from_description_full (line, TRUE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!bin) {
    g_autofree gchar *text = g_strdup_printf (
        "Its %s cannot be parsed: %s. Install GStreamer's bad plugins.", type, error->message);

    fail (self, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN, text);
    return;
  }
  sink = gst_bin_get_by_name (GST_BIN (bin), "sink");
  gst_pad_add_probe (sink->sinkpads->data,
                     GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_data, self,
                     NULL);
  gst_bin_add (GST_BIN (self->pipeline), bin);
  gst_element_set_state (bin, GST_STATE_PLAYING);
  entry = gst_element_get_static_pad (bin, "sink");
  gst_pad_link (pad, entry);
  self->has_video = TRUE;
}

static void
on_stream (GstElement *demuxer, GstPad *pad, GstTpuReceiver *self)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  if (!caps)
    caps = gst_pad_query_caps (pad, NULL);
  take_stream (self, pad, caps);
}

/* HLS replaces its streams when it changes the bit rate or the codec. */
static void
on_stream_removed (GstElement *demuxer, GstPad *pad, GstTpuReceiver *self)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  if (caps && find_parser (caps))
    fail (self, GST_TPU_RECEIVER_ENDED, 0, "Its stream has changed.");
}

static void
on_no_more_streams (GstElement *demuxer, GstTpuReceiver *self)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (!self->has_video)
    fail (self, GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE, "It has no video.");
}

static gboolean
on_autoplug_continue (GstElement *demuxer, GstPad *pad, GstCaps *caps, GstTpuReceiver *self)
{
  return find_parser (caps) == NULL;
}

/* hlsdemux2 cannot be given a password, and in GStreamer 1.22 it uses freed memory if it is stopped
 * during a download. The older hlsdemux has neither fault. */
static gint
on_autoplug_select (GstElement *demuxer, GstPad *pad, GstCaps *caps, GstElementFactory *factory,
                    GstTpuReceiver *self)
{
  enum {
    TRY,
    EXPOSE,
    SKIP
  }; /* GstAutoplugSelectResult, which no installed header has */

  return g_str_has_suffix (GST_OBJECT_NAME (factory), "demux2") ? SKIP : TRY;
}

static void
on_source_pad (GstElement *source, GstPad *pad, GstTpuReceiver *self)
{
  g_autoptr (GstPad) entry = gst_element_get_static_pad (self->demuxer, "sink");

  gst_pad_link (pad, entry);
}

static gboolean
has_property (GstElement *element, const gchar *name)
{
  return g_object_class_find_property (G_OBJECT_GET_CLASS (element), name) != NULL;
}

/* This also sees the sources with which hlsdemux fetches its segments. */
static void
on_element (GstBin *pipeline, GstBin *parent, GstElement *element, GstTpuReceiver *self)
{
  const gchar *kind = gst_element_get_metadata (element, GST_ELEMENT_METADATA_KLASS);
  const GstTpuCameraAddress *address = self->address;

  if (kind && strstr (kind, "Adaptive"))
    g_atomic_int_set (&self->is_stored, TRUE);
  if (address->user && has_property (element, "user-pw"))
    g_object_set (element, "user-id", address->user, "user-pw",
                  address->password ? address->password : "", NULL);
  /* souphttpsrc's log of headers would show the authorization. */
  if (has_property (element, "http-log-level"))
    gst_util_set_object_arg (G_OBJECT (element), "http-log-level", "none");
}

static gboolean
insists_on_udp (const gchar *location)
{
  return gst_uri_has_protocol (location, "rtspu") || gst_uri_has_protocol (location, "rtspsu");
}

static gboolean
build (GstTpuReceiver *self, gboolean try_udp, GstClockTime timeout)
{
  const gchar *location = self->address->location;
  g_autoptr (GstPad) pad = NULL;

  if (!(self->source = gst_tpu_make_discreet_source (location))) {
    fail (self, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
          "Its address is malformed. Correct uri=.");
    return FALSE;
  }
  gst_bin_add (GST_BIN (self->pipeline), self->source);
  if (!(self->demuxer = gst_element_factory_make ("parsebin", NULL))) {
    fail (self, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
          "There is no parsebin element. Install GStreamer's base plugins.");
    return FALSE;
  }
  gst_bin_add (GST_BIN (self->pipeline), self->demuxer);
  g_object_connect (self->demuxer, "signal::autoplug-select", on_autoplug_select, self,
                    "signal::autoplug-continue", on_autoplug_continue, self, "signal::pad-added",
                    on_stream, self, "signal::pad-removed", on_stream_removed, self,
                    "signal::no-more-pads", on_no_more_streams, self, NULL);
  if (g_signal_lookup ("before-send", G_OBJECT_TYPE (self->source)))
    self->rtsp = gst_tpu_rtsp_new (self->source, !try_udp && !insists_on_udp (location), timeout,
                                   self->meter, on_data, self);
  if ((pad = gst_element_get_static_pad (self->source, "src")))
    on_source_pad (self->source, pad, self);
  else
    g_signal_connect (self->source, "pad-added", G_CALLBACK (on_source_pad), self);
  return TRUE;
}

GstTpuReceiver *
gst_tpu_receiver_new (const GstTpuCameraAddress *address, gboolean try_udp, GstClockTime timeout,
                      GstTpuPacketQueue *queue, GstTpuCpuMeter *meter)
{
  GstTpuReceiver *self = g_new0 (GstTpuReceiver, 1);

  self->address = address;
  self->queue = queue;
  self->meter = meter;
  self->is_stored = address->kind == GST_TPU_CAMERA_FILE;
  g_mutex_init (&self->lock);
  self->pipeline = gst_object_ref_sink (gst_pipeline_new ("receiver"));
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (self->pipeline), on_message, self, NULL);
  g_signal_connect (self->pipeline, "deep-element-added", G_CALLBACK (on_element), self);
  if (build (self, try_udp, timeout) &&
      gst_element_set_state (self->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    fail (self, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ, "It cannot be opened.");
  return self;
}

void
gst_tpu_receiver_free (GstTpuReceiver *receiver)
{
  gst_tpu_packet_queue_close (receiver->queue);
  g_mutex_lock (&receiver->lock);
  receiver->is_stopping = TRUE;
  g_mutex_unlock (&receiver->lock);
  if (receiver->rtsp)
    gst_tpu_rtsp_stop (receiver->rtsp, receiver->pipeline);
  gst_element_set_state (receiver->pipeline, GST_STATE_NULL);
  gst_tpu_cpu_meter_leave_all (receiver->meter);
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (receiver->pipeline), NULL, NULL, NULL);
  gst_object_unref (receiver->pipeline);
  g_clear_pointer (&receiver->rtsp, gst_tpu_rtsp_free);
  g_mutex_clear (&receiver->lock);
  g_free (receiver->orientation);
  g_free (receiver);
}

gboolean
gst_tpu_receiver_was_offered_video (GstTpuReceiver *receiver)
{
  return receiver->rtsp && gst_tpu_rtsp_has_video (receiver->rtsp);
}

gchar *
gst_tpu_receiver_get_orientation (GstTpuReceiver *receiver)
{
  return g_strdup (g_atomic_pointer_get (&receiver->orientation));
}
