/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* bench-streams MODEL VIDEO SECONDS STREAM...: runs streams of one decoded frame side by side, and
 * prints what each second gave as a line of JSON. A STREAM is FPS:PROPERTIES, where an FPS of 0
 * means as fast as it goes, and any other is live. */

#include "base/tpu-clock.h"

#include <gst/tpu/tpu.h>
#include <json-glib/json-glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FRAME_CAPS "video/x-raw,format=NV12,width=1280,height=720"

typedef struct {
  GstElement *pipeline;
  JsonArray *inferred; /* nanoseconds from `created` to `completed`, of each inference */
  JsonArray *held;     /* and from `created` to leaving, of each frame */
} Stream;

G_LOCK_DEFINE_STATIC (streams);

static void
check_bus (GstElement *pipeline)
{
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;

  if (!message)
    return;
  gst_message_parse_error (message, &error, NULL);
  g_printerr ("%s\n", error->message);
  exit (1);
}

/* Returns: (transfer full) */
static GstSample *
decode_frame (const gchar *path)
{
  g_autoptr (GstElement) pipeline =
      gst_parse_launch ("filesrc name=in ! decodebin ! videoconvert ! videoscale ! " FRAME_CAPS
                        " ! fakesink name=out",
                        NULL);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "out");
  GstSample *sample;

  gst_child_proxy_set (GST_CHILD_PROXY (pipeline), "in::location", path, NULL);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
  check_bus (pipeline);
  g_object_get (sink, "last-sample", &sample, NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return sample;
}

static void
on_frame (GstElement *sink, GstBuffer *buffer, GstPad *pad, Stream *stream)
{
  GstTpuInference inference;
  gint64 now = tpu_now ();

  G_LOCK (streams);
  for (guint i = 0; gst_tpu_meta_get_inference (gst_buffer_get_tpu_meta (buffer), i, &inference);
       i++) {
    if (inference.completed)
      json_array_add_int_element (stream->inferred, inference.completed - inference.created);
    if (inference.status != GST_TPU_STATUS_LATE)
      json_array_add_int_element (stream->held, now - inference.created);
  }
  G_UNLOCK (streams);
}

static void
start_stream (Stream *stream, const gchar *model, GstSample *frame, const gchar *words)
{
  gchar *properties;
  guint64 fps = g_ascii_strtoull (words, &properties, 10);
  g_autofree gchar *text =
      g_strdup_printf ("appsrc name=in format=time ! imagefreeze is-live=%d ! "
                       "video/x-raw,framerate=%" G_GUINT64_FORMAT "/1 ! "
                       "tpuinfer name=infer threads=1 %s ! tpumeta location=/dev/null ! "
                       "fakesink name=out sync=false signal-handoffs=true",
                       fps > 0, fps > 0 ? fps : 30, *properties ? properties + 1 : "");
  g_autoptr (GstBuffer) buffer = gst_buffer_copy_deep (gst_sample_get_buffer (frame));
  g_autoptr (GstElement) source = NULL, sink = NULL;
  GstFlowReturn flow;

  *stream = (Stream){ gst_parse_launch (text, NULL), json_array_new (), json_array_new () };
  source = gst_bin_get_by_name (GST_BIN (stream->pipeline), "in");
  sink = gst_bin_get_by_name (GST_BIN (stream->pipeline), "out");
  gst_child_proxy_set (GST_CHILD_PROXY (stream->pipeline), "in::caps", gst_sample_get_caps (frame),
                       "infer::model", model, NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (on_frame), stream);
  gst_element_set_state (stream->pipeline, GST_STATE_PAUSED);
  check_bus (stream->pipeline);
  g_signal_emit_by_name (source, "push-buffer", buffer, &flow);
}

static gint64
get_resident_bytes (void)
{
  g_autofree gchar *text = NULL;

  if (!g_file_get_contents ("/proc/self/statm", &text, NULL, NULL))
    return 0;
  return g_ascii_strtoll (strchr (text, ' '), NULL, 10) * sysconf (_SC_PAGESIZE);
}

static void
report (Stream *streams, guint count)
{
  g_autoptr (JsonNode) root = json_node_new (JSON_NODE_OBJECT);
  JsonObject *line = json_object_new ();
  JsonArray *inferred = json_array_new (), *held = json_array_new ();
  g_autofree gchar *text = NULL;

  G_LOCK (streams);
  for (guint i = 0; i < count; i++) {
    json_array_add_array_element (inferred, streams[i].inferred);
    json_array_add_array_element (held, streams[i].held);
    streams[i].inferred = json_array_new ();
    streams[i].held = json_array_new ();
  }
  json_object_set_int_member (line, "time", tpu_now ());
  G_UNLOCK (streams);

  json_object_set_int_member (line, "resident", get_resident_bytes ());
  json_object_set_array_member (line, "inferred", inferred);
  json_object_set_array_member (line, "held", held);
  json_node_take_object (root, line);
  text = json_to_string (root, FALSE);
  puts (text);
}

int
main (int argc, char **argv)
{
  g_autoptr (GstSample) frame = NULL;
  g_autofree Stream *streams = NULL;
  guint count;

  gst_init (&argc, &argv);
  if (argc < 5)
    return 2;
  count = argc - 4;
  frame = decode_frame (argv[2]);
  streams = g_new (Stream, count);
  for (guint i = 0; i < count; i++)
    start_stream (&streams[i], argv[1], frame, argv[4 + i]);
  for (guint i = 0; i < count; i++)
    gst_element_set_state (streams[i].pipeline, GST_STATE_PLAYING);

  /* The first line is the warm-up. */
  for (gint64 second = g_ascii_strtoll (argv[3], NULL, 10); second >= 0; second--) {
    g_usleep (G_USEC_PER_SEC);
    report (streams, count);
    for (guint i = 0; i < count; i++)
      check_bus (streams[i].pipeline);
  }
  for (guint i = 0; i < count; i++) {
    gst_element_set_state (streams[i].pipeline, GST_STATE_NULL);
    gst_object_unref (streams[i].pipeline);
  }
  return 0;
}
