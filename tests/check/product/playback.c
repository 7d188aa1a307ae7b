/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Whole pipelines: seeks, state changes and the json pad. */

#include "gst/tpu-test-element.h"

#define FRAMES 25
#define SOURCE "videotestsrc pattern=ball ! video/x-raw,width=64,height=48,framerate=25/1 ! "

typedef struct {
  GMutex lock;
  GArray *times; /* of the buffers since the last flush */
} Arrivals;

static GstPadProbeReturn
note_arrival (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Arrivals *arrivals = user_data;

  g_mutex_lock (&arrivals->lock);
  if (GST_IS_BUFFER (info->data))
    g_array_append_val (arrivals->times, GST_BUFFER_PTS (info->data));
  else if (GST_EVENT_TYPE (info->data) == GST_EVENT_SEGMENT)
    g_array_set_size (arrivals->times, 0);
  g_mutex_unlock (&arrivals->lock);
  return GST_PAD_PROBE_OK;
}

static void
watch (GstElement *pipeline, const gchar *name, Arrivals *arrivals)
{
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), name);

  *arrivals = (Arrivals){ .times = g_array_new (FALSE, FALSE, sizeof (GstClockTime)) };
  gst_pad_add_probe (sink->sinkpads->data, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note_arrival,
                     arrivals, NULL);
}

static GstElement *
pipeline_new (const gchar *line)
{
  g_autofree gchar *expanded = expand_models (line);
  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_parse_launch (expanded, &error);

  assert_no_error (error);
  return gst_object_ref_sink (pipeline);
}

static void
preroll (GstElement *pipeline)
{
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  fail_unless_equals_int (gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE),
                          GST_STATE_CHANGE_SUCCESS);
}

static void
seek (GstElement *pipeline, guint frame)
{
  fail_unless (gst_element_seek (pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                 GST_SEEK_TYPE_SET, frame * FRAME_TIME, GST_SEEK_TYPE_SET,
                                 FRAMES * FRAME_TIME - 1));
}

static GstMessageType
play_to_the_end (GstElement *pipeline)
{
  g_autoptr (GstMessage) message = NULL;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE,
                                        GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return GST_MESSAGE_TYPE (message);
}

GST_START_TEST (test_frames_and_lines_come_once_and_in_order_after_seeks_and_state_changes)
{
  g_autoptr (GstElement) pipeline =
      pipeline_new (SOURCE "tpuinfer model=@colour-batch.onnx@ batch-size=2 ! tpumeta name=m ! "
                           "fakesink name=video sync=false m.json ! fakesink name=json sync=false");
  g_autoptr (GRand) rng = g_rand_new_with_seed (7);
  Arrivals arrivals[2];

  watch (pipeline, "video", &arrivals[0]);
  watch (pipeline, "json", &arrivals[1]);
  for (guint round = 0; round < 12; round++) {
    guint start = g_rand_int_range (rng, 0, FRAMES);

    preroll (pipeline);
    for (guint i = 0; i < 5; i++) {
      gst_element_set_state (pipeline, g_rand_boolean (rng) ? GST_STATE_PLAYING : GST_STATE_PAUSED);
      seek (pipeline, g_rand_int_range (rng, 0, FRAMES));
    }
    if (round % 2) {
      gst_element_set_state (pipeline, GST_STATE_READY);
      preroll (pipeline);
    }
    preroll (pipeline);
    seek (pipeline, start);
    preroll (pipeline);
    gst_bus_set_flushing (GST_ELEMENT_BUS (pipeline), TRUE);
    gst_bus_set_flushing (GST_ELEMENT_BUS (pipeline), FALSE);
    fail_unless_equals_int (play_to_the_end (pipeline), GST_MESSAGE_EOS);

    for (guint sink = 0; sink < 2; sink++) {
      fail_unless (arrivals[sink].times->len == FRAMES - start, "round %u: sink %u got %u of %u",
                   round, sink, arrivals[sink].times->len, FRAMES - start);
      for (guint i = 0; i < FRAMES - start; i++)
        fail_unless_equals_uint64 (g_array_index (arrivals[sink].times, GstClockTime, i),
                                   (start + i) * FRAME_TIME);
    }
  }
  for (guint sink = 0; sink < 2; sink++)
    g_array_unref (arrivals[sink].times);
}
GST_END_TEST;

GST_START_TEST (test_the_json_pad_alone_gives_what_the_file_gets)
{
  g_autofree gchar *file = test_temp_path ("file"), *pad = test_temp_path ("pad");
  g_autofree gchar *line =
      g_strdup_printf ("videotestsrc num-buffers=9 ! tpuinfer model=@colour.tflite@ ! "
                       "tpumeta name=m location=%s m.json ! filesink location=%s",
                       file, pad);
  g_autoptr (GstElement) pipeline = pipeline_new (line);
  g_autofree gchar *from_file = NULL, *from_pad = NULL;

  fail_unless_equals_int (play_to_the_end (pipeline), GST_MESSAGE_EOS);
  fail_unless (g_file_get_contents (file, &from_file, NULL, NULL) &&
               g_file_get_contents (pad, &from_pad, NULL, NULL));
  assert_contains (from_file, "\"frame\":8,");
  fail_unless_equals_string (from_pad, from_file);
}
GST_END_TEST;

GST_START_TEST (test_a_single_frame_with_nowhere_to_go_is_an_error_not_a_hang)
{
  g_autoptr (GstElement) pipeline =
      pipeline_new ("videotestsrc num-buffers=1 ! tpuinfer model=@colour.onnx@");

  fail_unless_equals_int (play_to_the_end (pipeline), GST_MESSAGE_ERROR);
}
GST_END_TEST;

TEST_SUITE (playback, test_frames_and_lines_come_once_and_in_order_after_seeks_and_state_changes,
            test_the_json_pad_alone_gives_what_the_file_gets,
            test_a_single_frame_with_nowhere_to_go_is_an_error_not_a_hang);
