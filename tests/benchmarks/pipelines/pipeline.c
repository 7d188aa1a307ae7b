/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* bench-pipeline DESCRIPTION...: plays a file whose sink is named "out", once its models are loaded
 * and have run, and prints what that took as JSON. If TPU_BENCH_TENSORS names a file, the first
 * tensor that upstream's inference elements put on each frame is written to it. */

#include "tpu-test-allocations.h"

#include <gst/gst.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SETTLED_FRAME 60
#define LARGE (256 * 1024)

/* The starts of GstTensor and GstTensorMeta, whose header came with GStreamer 1.26. */
typedef struct {
  GQuark id;
  gint layout, data_type;
  GstBuffer *data;
} Tensor;

typedef struct {
  GstMeta meta;
  gsize n_tensors;
  Tensor **tensors;
} TensorMeta;

static gint n_frames;

static GstPadProbeReturn
on_frame (GstPad *pad, GstPadProbeInfo *probe, gpointer file)
{
  const TensorMeta *meta;
  GstMapInfo map;

  if (g_atomic_int_add (&n_frames, 1) + 1 == SETTLED_FRAME)
    watch_allocations (LARGE);
  if (!file)
    return GST_PAD_PROBE_OK;
  meta = (TensorMeta *) gst_buffer_get_meta (probe->data, g_type_from_name ("GstTensorMetaAPI"));
  if (meta && gst_buffer_map (meta->tensors[0]->data, &map, GST_MAP_READ)) {
    fwrite (map.data, 1, map.size, file);
    gst_buffer_unmap (meta->tensors[0]->data, &map);
  }
  return GST_PAD_PROBE_OK;
}

static void
check (GError *error)
{
  if (!error)
    return;
  g_printerr ("%s\n", error->message);
  exit (EXIT_FAILURE);
}

static void
wait_for (GstElement *pipeline, GstMessageType type)
{
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, type | GST_MESSAGE_ERROR);
  GError *error = NULL;

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  check (error);
}

int
main (int argc, char **argv)
{
  const gchar *path = g_getenv ("TPU_BENCH_TENSORS");
  FILE *file = path ? fopen (path, "wb") : NULL;
  g_autoptr (GstElement) pipeline = NULL, sink = NULL;
  g_autofree gchar *version = NULL;
  GError *error = NULL;
  gint64 start, time;
  clock_t cpu;

  gst_init (NULL, NULL);
  pipeline = gst_parse_launchv ((const gchar **) argv + 1, &error);
  check (error);
  sink = gst_bin_get_by_name (GST_BIN (pipeline), "out");

  /* The frames that queue up behind the first are the warm-up, and the seek throws them away. */
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  wait_for (pipeline, GST_MESSAGE_ASYNC_DONE);
  g_usleep (G_USEC_PER_SEC / 4);
  gst_pad_add_probe (sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_frame, file, NULL);

  start = g_get_monotonic_time ();
  cpu = clock ();
  if (!gst_element_seek_simple (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0))
    return EXIT_FAILURE;
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  wait_for (pipeline, GST_MESSAGE_EOS);
  time = g_get_monotonic_time () - start;
  cpu = clock () - cpu;

  version = gst_version_string ();
  printf ("{\"gstreamer\":\"%s\",\"frames\":%d,\"seconds\":%f,\"cpu_seconds\":%f,"
          "\"allocations_a_frame\":%f}\n",
          version, n_frames, time / 1e6, (gdouble) cpu / CLOCKS_PER_SEC,
          (gdouble) count_allocations () / MAX (n_frames - SETTLED_FRAME, 1));
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return file && fclose (file) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
