/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Watches several cameras with one model, and prints what it finds.
 *
 *   cc cameras.c -o cameras $(pkg-config --cflags --libs gstreamer-tpu-1.0 gstreamer-app-1.0)
 *   ./cameras yolox_nano.onnx 0:rtsp://door/live 1:rtsp://yard/live 1:v4l2:///dev/video0
 *
 * Each camera has a pipeline of its own, and all share the model. tpucamerasrc reconnects a camera
 * that is lost, and says so in a warning. */

#include <glib-unix.h>
#include <gst/app/gstappsink.h>
#include <gst/tpu/tpu.h>
#include <signal.h>
#include <stdio.h>

typedef struct {
  guint number;
  GstElement *pipeline;
} Camera;

static gdouble retry_seconds = 2, silence_seconds = 10;
static gchar *labels;
static GMainLoop *loop;
static guint n_running;
static int exit_status;

/* Your code goes here. It runs on the camera's own thread, and holds up that camera alone. */
static void
on_results (const Camera *camera, const GstTpuMeta *meta)
{
  const GstTpuObject *object;
  GstTpuInference inference;

  if (!gst_tpu_meta_get_inference (meta, 0, &inference))
    return;
  for (guint i = 0; (object = gst_tpu_meta_get_object (meta, i)); i++) {
    const GstTpuClass *what = gst_tpu_object_get_class (object);
    const gchar *label = gst_tpu_class_get_label (what);
    gfloat x, y, width, height;

    gst_tpu_object_get_box (object, &x, &y, &width, &height);
    printf ("camera %u, priority %u: %s (class %d, %.0f%%) at %.0f,%.0f, %.0fx%.0f\n",
            camera->number, inference.priority, label ? label : "object",
            gst_tpu_class_get_index (what), 100 * gst_tpu_class_get_score (what), x, y, width,
            height);
  }
  fflush (stdout);
}

static GstFlowReturn
on_sample (GstAppSink *sink, gpointer data)
{
  g_autoptr (GstSample) sample = gst_app_sink_pull_sample (sink);
  Camera *camera = data;

  if (sample)
    on_results (camera, gst_buffer_get_tpu_meta (gst_sample_get_buffer (sample)));
  return GST_FLOW_OK;
}

static gboolean
on_message (GstBus *bus, GstMessage *message, gpointer data)
{
  Camera *camera = data;
  g_autoptr (GError) error = NULL;

  switch (GST_MESSAGE_TYPE (message)) {
    case GST_MESSAGE_ERROR:
      gst_message_parse_error (message, &error, NULL);
      g_printerr ("camera %u: %s\n", camera->number, error->message);
      exit_status = 1;
      g_main_loop_quit (loop);
      break;
    case GST_MESSAGE_WARNING:
      gst_message_parse_warning (message, &error, NULL);
      g_printerr ("camera %u: %s\n", camera->number, error->message);
      break;
    case GST_MESSAGE_LATENCY:
      gst_bin_recalculate_latency (GST_BIN (camera->pipeline));
      break;
    case GST_MESSAGE_EOS:
      if (--n_running == 0)
        g_main_loop_quit (loop);
      break;
    default:
      break;
  }
  return G_SOURCE_CONTINUE;
}

/* @word is [PRIORITY:]URI. Without a priority, cameras rank in the order given. */
static gboolean
start_camera (Camera *camera, const gchar *model, const gchar *word, GError **error)
{
  g_autoptr (GstElement) source = NULL, infer = NULL, sink = NULL;
  GstAppSinkCallbacks callbacks = { .new_sample = on_sample };
  gchar *end;
  guint priority = (guint) g_ascii_strtoull (word, &end, 10);
  const gchar *uri = end > word && *end == ':' ? end + 1 : word;

  camera->pipeline = gst_parse_launch_full (
      "tpucamerasrc name=source ! tpuinfer name=infer ! appsink name=sink sync=false", NULL,
      GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!camera->pipeline)
    return FALSE;
  source = gst_bin_get_by_name (GST_BIN (camera->pipeline), "source");
  infer = gst_bin_get_by_name (GST_BIN (camera->pipeline), "infer");
  sink = gst_bin_get_by_name (GST_BIN (camera->pipeline), "sink");
  g_object_set (source, "uri", uri, "timeout", (gint64) (silence_seconds * GST_SECOND),
                "retry-interval", (gint64) (retry_seconds * GST_SECOND), NULL);
  g_object_set (infer, "model", model, "labels", labels, "priority",
                uri == word ? camera->number : priority, NULL);
  gst_app_sink_set_callbacks (GST_APP_SINK (sink), &callbacks, camera, NULL);
  gst_bus_add_watch (GST_ELEMENT_BUS (camera->pipeline), on_message, camera);

  /* If the model does not load, the bus says why. */
  gst_element_set_state (camera->pipeline, GST_STATE_PLAYING);
  n_running++;
  return TRUE;
}

static void
stop_camera (Camera *camera)
{
  if (!camera->pipeline)
    return;
  gst_element_set_state (camera->pipeline, GST_STATE_NULL);
  gst_bus_remove_watch (GST_ELEMENT_BUS (camera->pipeline));
  gst_object_unref (camera->pipeline);
}

static gboolean
on_signal (gpointer data)
{
  g_main_loop_quit (loop);
  return G_SOURCE_CONTINUE;
}

int
main (int argc, char **argv)
{
  const GOptionEntry options[] = {
    { "labels", 0, 0, G_OPTION_ARG_FILENAME, &labels, "The names of the model's classes", "FILE" },
    { "retry", 0, 0, G_OPTION_ARG_DOUBLE, &retry_seconds,
      "The longest wait before a lost camera is tried again (2)", "SECONDS" },
    { "silence", 0, 0, G_OPTION_ARG_DOUBLE, &silence_seconds,
      "The time without a frame after which a camera is lost (10)", "SECONDS" },
    { NULL },
  };
  g_autoptr (GOptionContext) context = g_option_context_new ("MODEL [PRIORITY:]URI...");
  g_autoptr (GError) error = NULL;
  g_autofree Camera *cameras = NULL;
  guint n_cameras;

  g_option_context_add_main_entries (context, options, NULL);
  g_option_context_add_group (context, gst_init_get_option_group ());
  if (!g_option_context_parse (context, &argc, &argv, &error) || argc < 3 ||
      !(retry_seconds >= 0.1 && retry_seconds <= 3600 && silence_seconds >= 0.1 &&
        silence_seconds <= 3600)) {
    g_printerr ("%s\nSee %s --help.\n",
                error ? error->message
                      : "Give a model, a camera or more, and times from 0.1 to 3600.",
                argv[0]);
    return 2;
  }

  loop = g_main_loop_new (NULL, FALSE);
  g_unix_signal_add (SIGINT, on_signal, NULL);
  g_unix_signal_add (SIGTERM, on_signal, NULL);
  n_cameras = argc - 2;
  cameras = g_new0 (Camera, n_cameras);
  for (guint i = 0; i < n_cameras && !error; i++) {
    cameras[i].number = i;
    start_camera (&cameras[i], argv[1], argv[i + 2], &error);
  }
  if (error)
    g_printerr ("%s\n", error->message);
  else
    g_main_loop_run (loop);

  for (guint i = 0; i < n_cameras; i++)
    stop_camera (&cameras[i]);
  g_main_loop_unref (loop);
  return error ? 1 : exit_status;
}
