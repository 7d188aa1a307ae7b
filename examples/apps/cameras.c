/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Watches several cameras with one model, and prints what it finds.
 *
 *   cc cameras.c -o cameras $(pkg-config --cflags --libs gstreamer-tpu-1.0 gstreamer-app-1.0)
 *   ./cameras yolox_nano.onnx 0:rtsp://door/live 1:rtsp://yard/live 1:v4l2:///dev/video0
 *
 * Each camera has a pipeline of its own, and all share the model. When a camera is lost, only its
 * source is replaced: the model stays loaded, and the other cameras never notice. */

#include <glib-unix.h>
#include <gst/app/gstappsink.h>
#include <gst/tpu/tpu.h>
#include <signal.h>
#include <stdio.h>

typedef struct {
  guint number;
  const gchar *uri; /* never printed, since it may hold a password */
  GstElement *pipeline;
  GstPad *entry;      /* where the source is linked */
  GstElement *source; /* (nullable): the pipeline's */
  gint has_frames;    /* atomic: some came since the timer was set */
  guint timer;
} Camera;

static gdouble retry_seconds = 2, silence_seconds = 10;
static gchar *labels;
static GMainLoop *loop;
static guint n_running;
static int exit_status;

static gboolean connect_camera (gpointer data);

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

  if (sample) {
    g_atomic_int_set (&camera->has_frames, TRUE);
    on_results (camera, gst_buffer_get_tpu_meta (gst_sample_get_buffer (sample)));
  }
  return GST_FLOW_OK;
}

static gboolean
is_file (const Camera *camera)
{
  return gst_uri_has_protocol (camera->uri, "file");
}

static void
remove_source (Camera *camera)
{
  g_clear_handle_id (&camera->timer, g_source_remove);
  if (camera->source) {
    gst_element_set_state (camera->source, GST_STATE_NULL);
    gst_bin_remove (GST_BIN (camera->pipeline), g_steal_pointer (&camera->source));
  }
}

static void
lose_camera (Camera *camera, const gchar *reason)
{
  g_printerr ("camera %u is lost: %s\n", camera->number, reason);
  remove_source (camera);
  camera->timer = g_timeout_add ((guint) (retry_seconds * 1000), connect_camera, camera);
}

/* A camera whose cable is pulled says nothing at all. */
static gboolean
check_camera (gpointer data)
{
  Camera *camera = data;

  if (!g_atomic_int_compare_and_exchange (&camera->has_frames, TRUE, FALSE))
    lose_camera (camera, "It sends no frames.");
  return G_SOURCE_CONTINUE;
}

/* Only the first video pad links. */
static void
on_pad_added (GstElement *source, GstPad *pad, Camera *camera)
{
  gst_pad_link (pad, camera->entry);
}

static gboolean
connect_camera (gpointer data)
{
  Camera *camera = data;

  /* Without async-handling, one that joins a playing pipeline stops at PAUSED. */
  camera->source = gst_element_factory_make_full ("uridecodebin", "uri", camera->uri,
                                                  "async-handling", TRUE, NULL);
  g_signal_connect (camera->source, "pad-added", G_CALLBACK (on_pad_added), camera);
  gst_bin_add (GST_BIN (camera->pipeline), camera->source);
  gst_element_sync_state_with_parent (camera->source);
  camera->timer =
      is_file (camera) ? 0 : g_timeout_add ((guint) (silence_seconds * 1000), check_camera, camera);
  return G_SOURCE_REMOVE;
}

/* A server that goes away ends its stream. That must not end ours. */
static GstPadProbeReturn
on_event (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Camera *camera = data;

  if (GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) != GST_EVENT_EOS || is_file (camera))
    return GST_PAD_PROBE_OK;
  if (GST_PAD_PEER (pad))
    gst_element_post_message (
        camera->pipeline, gst_message_new_application (GST_OBJECT (GST_PAD_PEER (pad)),
                                                       gst_structure_new_empty ("camera-ended")));
  return GST_PAD_PROBE_DROP;
}

/* A source's own words may quote its URI, so GStreamer's standard ones for the code stand in. */
static gchar *
describe (const Camera *camera, const GError *error, gboolean is_from_source)
{
  return is_from_source && !is_file (camera) ? gst_error_get_message (error->domain, error->code)
                                             : g_strdup (error->message);
}

static gboolean
on_message (GstBus *bus, GstMessage *message, gpointer data)
{
  Camera *camera = data;
  gboolean is_from_source = message->src && camera->source &&
                            gst_object_has_as_ancestor (message->src, GST_OBJECT (camera->source));
  g_autoptr (GError) error = NULL;
  g_autofree gchar *text = NULL;

  /* A source that has been replaced may have had more to say. */
  if (!message->src || !gst_object_has_as_ancestor (message->src, GST_OBJECT (camera->pipeline)))
    return G_SOURCE_CONTINUE;
  switch (GST_MESSAGE_TYPE (message)) {
    case GST_MESSAGE_ERROR:
      gst_message_parse_error (message, &error, NULL);
      text = describe (camera, error, is_from_source);
      if (is_from_source && !is_file (camera)) {
        lose_camera (camera, text);
        break;
      }
      g_printerr ("camera %u: %s\n", camera->number, text);
      exit_status = 1;
      g_main_loop_quit (loop);
      break;
    case GST_MESSAGE_WARNING:
      gst_message_parse_warning (message, &error, NULL);
      text = describe (camera, error, is_from_source);
      g_printerr ("camera %u: %s\n", camera->number, text);
      break;
    case GST_MESSAGE_APPLICATION:
      if (is_from_source)
        lose_camera (camera, "Its stream has ended.");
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
  g_autoptr (GstElement) convert = NULL, infer = NULL, sink = NULL;
  g_autoptr (GstClock) clock = gst_system_clock_obtain ();
  GstAppSinkCallbacks callbacks = { .new_sample = on_sample };
  g_autofree gchar *protocol = NULL;
  gchar *end;
  guint priority = (guint) g_ascii_strtoull (word, &end, 10);

  camera->uri = end > word && *end == ':' ? end + 1 : word;
  protocol = gst_uri_is_valid (camera->uri) ? gst_uri_get_protocol (camera->uri) : NULL;
  if (!protocol || !gst_uri_protocol_is_supported (GST_URI_SRC, protocol)) {
    g_set_error (error, GST_URI_ERROR, GST_URI_ERROR_UNSUPPORTED_PROTOCOL,
                 "No plugin reads camera %u. Give a URI such as rtsp://HOST/PATH, "
                 "v4l2:///dev/video0 or file:///PATH.",
                 camera->number);
    return FALSE;
  }

  /* videoconvert does nothing unless the camera has a format that tpuinfer does not read. */
  camera->pipeline = gst_parse_launch_full ("videoconvert name=convert ! tpuinfer name=infer ! "
                                            "appsink name=sink sync=false async=false",
                                            NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!camera->pipeline)
    return FALSE;
  convert = gst_bin_get_by_name (GST_BIN (camera->pipeline), "convert");
  infer = gst_bin_get_by_name (GST_BIN (camera->pipeline), "infer");
  sink = gst_bin_get_by_name (GST_BIN (camera->pipeline), "sink");
  g_object_set (infer, "model", model, "labels", labels, "priority",
                camera->uri == word ? camera->number : priority, NULL);
  gst_app_sink_set_callbacks (GST_APP_SINK (sink), &callbacks, camera, NULL);
  camera->entry = gst_element_get_static_pad (convert, "sink");
  gst_pad_add_probe (camera->entry, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, camera, NULL);
  gst_bus_add_watch (GST_ELEMENT_BUS (camera->pipeline), on_message, camera);

  /* A source's own clock would go with it. If the model does not load, the bus says why. */
  gst_pipeline_use_clock (GST_PIPELINE (camera->pipeline), clock);
  if (gst_element_set_state (camera->pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
    connect_camera (camera);
  n_running++;
  return TRUE;
}

static void
stop_camera (Camera *camera)
{
  if (!camera->pipeline)
    return;
  remove_source (camera);
  gst_element_set_state (camera->pipeline, GST_STATE_NULL);
  gst_bus_remove_watch (GST_ELEMENT_BUS (camera->pipeline));
  gst_object_unref (camera->entry);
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
      "The wait before a lost camera is tried again (2)", "SECONDS" },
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
      !(retry_seconds > 0 && retry_seconds < 1e6 && silence_seconds > 0 && silence_seconds < 1e6)) {
    g_printerr ("%s\nSee %s --help.\n",
                error ? error->message : "Give a model, a camera or more, and times above 0.",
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
