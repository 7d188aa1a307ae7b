/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpumeta: the JSON, and each way out. */

#include "gst/tpu-test-element.h"
#include "support/tpu-test-attributes.h"

#include "gst/tpu/gsttpu-private.h"

#include <signal.h>
#include <sys/resource.h>

#define BOX_CAPS "video/x-raw,framerate=25/1,format=RGB,width=128,height=64"
#define AWKWARD "a \"b\" \\ <c> 100% #/+\n\t\x1f \xe2\x9c\x93\xe2\x80\xa8\xc2\x85"

static void
keep_json (GstElement *element, const gchar *json, gchar **last)
{
  g_free (*last);
  *last = g_strdup (json);
}

/* Returns: (transfer full): what the `results` signal gives for @frame, which is taken */
static gchar *
get_json (GstHarness *h, GstBuffer *frame)
{
  GstElement *element = find_element (h, "tpumeta");
  gchar *json = NULL;
  gulong handler = g_signal_connect (element, "results", G_CALLBACK (keep_json), &json);

  gst_buffer_unref (gst_harness_push_and_pull (h, frame));
  g_signal_handler_disconnect (element, handler);
  return json;
}

/* Returns: (transfer full): a frame with one result of each kind */
static GstBuffer *
rich_frame_new (void)
{
  g_autoptr (TpuResults) results = tpu_results_new (8, 8);
  g_autoptr (GstCaps) unix_clock = gst_caps_new_empty_simple ("timestamp/x-unix");
  TpuKeypoint points[] = { { "nose", 1.25f, 2, 0.5f }, { NULL, 3, 4, -1 } };
  TpuObject object = { .what = { "m", 3, AWKWARD, 0.875f, NULL },
                       .box = { 0.5f, 1, 4, 6 },
                       .track = G_GUINT64_CONSTANT (1) << 63 };
  g_autoptr (GBytes) map = g_bytes_new_static ("\1", 1);
  GstBuffer *frame = small_frame_new (1);

  add_items (&object, KEYPOINTS, points, 2);
  add_mask (&object.attributes, "\1\0\1\1", 2, 2, (TpuBox){ 0.5f, 1, 4, 6 });
  tpu_results_add_object (results, &object);
  add_items (results, CLASSES, (&(TpuClass){ "m", 7, NULL, 0.25f, NULL }), 1);
  add_items (results, SEGMENTS,
             (&(TpuSegment){ .what = { "m", 15, "sky", 0.5f, NULL },
                             .mask = { map, 1, 1, { 0, 0, 8, 4 } } }),
             1);
  add_items (results, EMBEDDING, ((gfloat[]){ 0.5f, -1e-9f, NAN }), 3);
  tpu_buffer_add_results (frame, results);
  gst_buffer_add_reference_timestamp_meta (frame, unix_clock, 1769851801400 * GST_MSECOND, 0);
  return frame;
}

static const gchar rich_json[] =
    "{\"version\":1,\"stream\":\"door\",\"frame\":0,\"pts\":40000000,"
    "\"time\":\"2026-01-31T09:30:01.400Z\",\"width\":8,\"height\":8,"
    "\"objects\":[{\"id\":0,\"model\":\"m\",\"class\":3,"
    "\"label\":\"a \\\"b\\\" \\\\ <c> 100% #/+\\u000a\\u0009\\u001f \xe2\x9c\x93\\u2028\\u0085\","
    "\"score\":0.8750,\"track\":9223372036854775808,"
    "\"box\":{\"x\":0.5,\"y\":1.0,\"width\":4.0,\"height\":6.0},"
    "\"keypoints\":[{\"name\":\"nose\",\"x\":1.2,\"y\":2.0,\"score\":0.5000},{\"x\":3.0,\"y\":4.0}]"
    ","
    "\"mask_area\":18,\"age_ns\":0}],\"classes\":[{\"model\":\"m\",\"class\":7,\"score\":0.2500}],"
    "\"segments\":[{\"model\":\"m\",\"class\":15,\"label\":\"sky\",\"share\":0.5000}],"
    "\"embedding\":[0.5,-1e-09,null],"
    "\"embeddings\":[{\"model\":\"m\",\"data\":[0.5,-1e-09,null]}]}";

static void
assert_rich_json (void)
{
  g_autoptr (GstHarness) h = harness_new ("tpumeta stream-id=door", SMALL_CAPS);
  g_autofree gchar *json = get_json (h, rich_frame_new ());
  g_autoptr (JsonNode) root = parse_json (json);

  fail_unless_equals_string (json, rich_json);
  fail_unless_equals_string (json_node_get_string (json_at (root, "objects/0/label")), AWKWARD);
}

GST_START_TEST (test_each_kind_of_result_has_its_fields_and_text_stays_text)
{
  assert_rich_json ();
}
GST_END_TEST;

GST_START_TEST (test_a_decimal_comma_changes_nothing)
{
  if (test_use_decimal_comma ())
    assert_rich_json ();
}
GST_END_TEST;

GST_START_TEST (test_the_public_functions_give_each_kind_of_result)
{
  g_autoptr (GstBuffer) original = rich_frame_new (), frame = gst_buffer_copy_deep (original);
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (frame);
  const GstTpuObject *object = gst_tpu_meta_get_object (meta, 0);
  gfloat x, y, width, height, score;
  guint columns, rows, length;
  const gchar *name;

  assert_box (frame, 0.5, 1, 4, 6, 0);
  fail_unless (gst_tpu_object_get_id (object) == 0 && !gst_tpu_meta_get_object (meta, 1));
  assert_near (gst_tpu_class_get_score (gst_tpu_object_get_class (object)), 0.875, 0);
  fail_unless (gst_tpu_object_get_keypoint (object, 0, &name, &x, &y, &score));
  fail_unless (g_str_equal (name, "nose") && x == 1.25f && y == 2 && score == 0.5f);
  fail_if (gst_tpu_object_get_keypoint (object, 2, &name, &x, &y, &score));
  fail_unless_equals_int (
      g_bytes_get_size (gst_tpu_mask_get_cells (gst_tpu_object_get_mask (object), &columns, &rows)),
      columns * rows);
  gst_tpu_mask_get_area (gst_tpu_object_get_mask (object), &x, &y, &width, &height);
  fail_unless (x == 0.5f && y == 1 && width == 4 && height == 6);
  fail_unless_equals_string (
      gst_tpu_class_get_label (gst_tpu_meta_get_segment (meta, 0, NULL, NULL)), "sky");
  fail_unless (gst_tpu_meta_get_embedding (meta, &length)[0] == 0.5f && length == 3);
}
GST_END_TEST;

GST_START_TEST (test_results_and_timing_arrive_through_conversion_and_scaling)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@bright-box.onnx@ ! videoconvert ! videoscale ! "
                   "video/x-raw,framerate=25/1,format=NV12,width=32,height=16 ! tpumeta",
                   BOX_CAPS);
  g_autofree gchar *json = get_json (h, box_frame_new (BOX_CAPS, 32, 8, 64, 16));
  g_autoptr (JsonNode) root = parse_json (json);
  JsonNode *inference = json_at (root, "inferences/0");

  assert_contains (json, "\"stream\":\"tpumeta0\",\"frame\":0,\"pts\":0,");
  assert_contains (json, "\"width\":128,\"height\":64,");
  assert_contains (json, "\"box\":{\"x\":32.0,\"y\":8.0,\"width\":64.0,\"height\":16.0}");
  assert_contains (json, "\"device\":\"cpu\",\"backend\":\"onnxruntime\",\"precision\":\"fp32\",");
  assert_contains (json,
                   "\"input_width\":64,\"input_height\":64,\"priority\":0,\"status\":\"done\"");
  fail_unless (json_node_get_int (json_at (inference, "convert_ns")) > 0);
  fail_unless_equals_int64 (json_node_get_int (json_at (inference, "device_ns")),
                            json_node_get_int (json_at (inference, "events/0/completed")) -
                                json_node_get_int (json_at (inference, "submitted")));
}
GST_END_TEST;

GST_START_TEST (test_ntp_time_no_pts_and_a_stream_id_that_is_not_utf8)
{
  g_autoptr (GstHarness) h = harness_new ("tpumeta post-messages=true", SMALL_CAPS);
  g_autoptr (GstCaps) ntp = gst_caps_new_empty_simple ("timestamp/x-ntp");
  g_autoptr (GstMessage) message = NULL;
  g_autofree gchar *json = NULL;
  GstBuffer *frame = small_frame_new (0);

  g_object_set (find_element (h, "tpumeta"), "stream-id", "caf\xe9", NULL);
  GST_BUFFER_PTS (frame) = GST_CLOCK_TIME_NONE;
  gst_buffer_add_reference_timestamp_meta (frame, ntp,
                                           G_GUINT64_CONSTANT (3978840601400) * GST_MSECOND, 0);
  json = get_json (h, frame);
  assert_contains (json, "\"stream\":\"caf\xef\xbf\xbd\",\"frame\":0,\"pts\":null,\"time\":\"2026-"
                         "01-31T09:30:01.400Z\"");
  message = gst_bus_pop_filtered (GST_ELEMENT_BUS (h->element), GST_MESSAGE_ELEMENT);
  fail_unless_equals_string (gst_structure_get_string (gst_message_get_structure (message), "json"),
                             json);
}
GST_END_TEST;

/* Returns: how many lines the file has, each of which must be whole JSON */
static guint
count_lines (const gchar *path)
{
  g_autofree gchar *text = NULL;
  g_auto (GStrv) lines = NULL;
  guint count = 0;

  fail_unless (g_file_get_contents (path, &text, NULL, NULL));
  lines = g_strsplit (text, "\n", 0);
  for (; lines[count] && lines[count + 1]; count++)
    json_node_unref (parse_json (lines[count]));
  fail_unless (!lines[count] || !*lines[count], "the last line is cut short");
  return count;
}

GST_START_TEST (test_a_full_disk_is_an_error_and_leaves_whole_lines)
{
  g_autofree gchar *path = test_temp_path ("out.jsonl"), *error = NULL;
  g_autofree gchar *line = g_strdup_printf ("tpumeta location=%s", path);
  g_autoptr (GstHarness) h = harness_new (line, SMALL_CAPS);
  struct rlimit before, small;
  guint written = 0;

  assert_start_fails ("tpumeta location=/absent/out.jsonl", "/absent/out.jsonl", "No such file",
                      "Choose", NULL);

  /* Nothing is asserted under the limit, since the test runner writes each assertion to a file. */
  getrlimit (RLIMIT_FSIZE, &before);
  small = (struct rlimit){ 1000, before.rlim_max };
  signal (SIGXFSZ, SIG_IGN);
  setrlimit (RLIMIT_FSIZE, &small);
  while (written < 20 && gst_harness_push (h, small_frame_new (written)) == GST_FLOW_OK)
    written++;
  setrlimit (RLIMIT_FSIZE, &before);

  fail_unless (written > 0 && written < 20);
  fail_unless_equals_int (count_lines (path), written);
  error = wait_for_message (h, GST_MESSAGE_ERROR);
  assert_contains (error, path);
  assert_contains (error, "Free some space");
}
GST_END_TEST;

/* Returns: (transfer full): frame @index, in which a track appears */
static GstBuffer *
eventful_frame_new (guint index)
{
  g_autoptr (TpuResults) results = tpu_results_new (8, 8);
  TpuTrackEvent event = { .track = 7, .object.what = { "m", 0, "person", 0.5f, NULL } };
  GstBuffer *frame = small_frame_new (index);

  g_array_append_val (results->events, event);
  tpu_buffer_add_results (frame, results);
  return frame;
}

GST_START_TEST (test_events_only_holds_back_other_frames_from_each_way_out)
{
  g_autofree gchar *path = test_write_file ("out.jsonl", "{}\n{}\n", -1);
  g_autofree gchar *line =
      g_strdup_printf ("tpumeta events-only=true post-messages=true location=%s", path);
  g_autoptr (GstHarness) h = harness_new (line, SMALL_CAPS);
  g_autoptr (GstMessage) message = NULL;
  g_autofree gchar *json = NULL, *quiet = NULL;

  fail_unless (get_json (h, small_frame_new (0)) == NULL);
  fail_unless (get_json (h, rich_frame_new ()) == NULL);
  fail_unless_equals_int (count_lines (path), 0);
  json = get_json (h, eventful_frame_new (2));
  assert_contains (json, "\"frame\":2,");
  assert_contains (json, "\"events\":[{\"kind\":\"appear\",\"track\":7,");
  message = gst_bus_pop_filtered (GST_ELEMENT_BUS (h->element), GST_MESSAGE_ELEMENT);
  fail_unless_equals_string (gst_structure_get_string (gst_message_get_structure (message), "json"),
                             json);
  fail_unless_equals_int (count_lines (path), 1);

  g_object_set (find_element (h, "tpumeta"), "events-only", FALSE, NULL);
  quiet = get_json (h, small_frame_new (3));
  assert_contains (quiet, "\"frame\":3,");
  fail_unless_equals_int (count_lines (path), 2);
}
GST_END_TEST;

GST_START_TEST (test_a_sink_on_the_json_pad_prerolls_without_an_event)
{
  g_autoptr (GstElement) pipeline = NULL;

  install_plugin ();
  pipeline = gst_parse_launch ("videotestsrc ! " SMALL_CAPS
                               " ! tpumeta name=m events-only=true ! fakesink m.json ! fakesink",
                               NULL);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  fail_unless_equals_int (gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE),
                          GST_STATE_CHANGE_SUCCESS);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST;

/* Returns: how many frames of @source had reached tpumeta when the pipeline ended */
static guint
count_frames_until_eos (const gchar *source, const gchar *sinks)
{
  g_autofree gchar *path = test_temp_path ("out.jsonl");
  g_autofree gchar *line =
      g_strdup_printf ("%s ! " SMALL_CAPS " ! tpumeta name=m location=%s %s", source, path, sinks);
  g_autoptr (GstElement) pipeline = gst_parse_launch (line, NULL);
  g_autoptr (GstMessage) end = NULL;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  end = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE,
                                    GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  fail_unless_equals_int (GST_MESSAGE_TYPE (end), GST_MESSAGE_EOS);
  return count_lines (path);
}

GST_START_TEST (test_a_json_sink_that_has_had_enough_ends_the_stream_only_if_it_is_alone)
{
  const gchar *source = "videotestsrc num-buffers=600";

  install_plugin ();
  fail_unless (count_frames_until_eos (source, "m.json ! fakesink num-buffers=3") < 600);
  fail_unless_equals_int (
      count_frames_until_eos (source, "! fakesink m.json ! fakesink num-buffers=3"), 600);
}
GST_END_TEST;

static GstPadProbeReturn
keep_line (GstPad *pad, GstPadProbeInfo *info, gpointer lines)
{
  g_async_queue_push (lines, info->data);
  return GST_PAD_PROBE_HANDLED;
}

GST_START_TEST (test_the_json_pad_comes_and_goes_in_mid_stream)
{
  g_autoptr (GstHarness) h = harness_new ("tpumeta", SMALL_CAPS);
  g_autoptr (GAsyncQueue) lines = g_async_queue_new ();
  GstElement *element = find_element (h, "tpumeta");

  for (guint round = 0; round < 3; round++) {
    g_autoptr (GstBuffer) line = NULL;
    g_autoptr (GstPad) pad = NULL;

    push_small_frames (h, 2 * round, 1);
    pad = gst_element_request_pad_simple (element, "json");
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, keep_line, lines, NULL);
    push_small_frames (h, 2 * round + 1, 1);
    line = g_async_queue_pop (lines);
    fail_unless_equals_uint64 (GST_BUFFER_PTS (line), (2 * round + 1) * FRAME_TIME);
    fail_unless (gst_pad_has_current_caps (pad));
    gst_element_release_request_pad (element, pad);
  }
}
GST_END_TEST;

/* A cat walks from x=10 to @last_x, in frames from an application, and the stream ends. Returns:
 * (transfer full): the lines of the file */
static GStrv
end_with_a_cat (const gchar *properties, gboolean is_live, guint last_x)
{
  g_autofree gchar *path = test_temp_path ("last.jsonl"), *text = NULL, *signalled = NULL;
  g_autofree gchar *description =
      g_strdup_printf ("tputrack lines=gate:30,64,30,0 ! tpumeta when-exists=replace "
                       "location=%s %s",
                       path, properties);
  g_autoptr (GAsyncQueue) queue = g_async_queue_new_full ((GDestroyNotify) gst_buffer_unref);
  g_autoptr (GstHarness) h = harness_new (description, BOX_CAPS);
  GstElement *element = find_element (h, "tpumeta");
  g_autoptr (GstPad) pad = gst_element_request_pad_simple (element, "json");
  GStrv lines;

  gst_harness_set_live (h, is_live);
  gst_harness_push_event (h, gst_event_new_stream_start ("cat"));
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, keep_line, queue, NULL);
  g_signal_connect (element, "results", G_CALLBACK (keep_json), &signalled);
  gst_harness_set_src_caps_str (h, BOX_CAPS);
  for (guint x = 10; x <= last_x; x++) {
    GstBuffer *frame = box_frame_new (BOX_CAPS, 0, 0, 0, 0);

    GST_BUFFER_PTS (frame) = (x - 10) * FRAME_TIME;
    gst_buffer_add_video_region_of_interest_meta (frame, "cat", x, 10, 20, 20);
    gst_buffer_unref (gst_harness_push_and_pull (h, frame));
  }
  gst_harness_push_event (h, gst_event_new_eos ());

  fail_unless (g_file_get_contents (path, &text, NULL, NULL));
  lines = g_strsplit (g_strchomp (text), "\n", 0);
  fail_unless_equals_string (signalled, lines[g_strv_length (lines) - 1]);
  for (guint i = 0; lines[i]; i++) {
    g_autoptr (GstBuffer) line = g_async_queue_pop (queue);

    fail_if (gst_buffer_memcmp (line, 0, lines[i], strlen (lines[i])));
  }
  return lines;
}

GST_START_TEST (test_the_last_events_get_a_line_of_their_own)
{
  g_auto (GStrv) live = end_with_a_cat ("", TRUE, 12);
  g_auto (GStrv) paced = end_with_a_cat ("", FALSE, 12);
  g_auto (GStrv) events = end_with_a_cat ("events-only=true", FALSE, 12);
  g_auto (GStrv) crossing = end_with_a_cat ("", FALSE, 22);

  fail_unless_equals_int (g_strv_length (live), 4);
  fail_if (strstr (live[2], "frameless"));
  assert_contains (live[3], "\"frame\":3,\"frameless\":true,\"pts\":120000000,");
  assert_contains (live[3], "\"kind\":\"end\"");
  fail_unless_equals_int (g_strv_length (paced), 3);
  fail_unless_equals_int (g_strv_length (events), 2);
  assert_contains (events[1], "\"kind\":\"end\"");
  fail_unless_equals_int (g_strv_length (crossing), 14);
  assert_contains (crossing[12], "\"gate\",\"in\":0");
  assert_contains (crossing[13], "\"gate\",\"in\":1");
}
GST_END_TEST;

TEST_SUITE (meta, test_the_last_events_get_a_line_of_their_own,
            test_each_kind_of_result_has_its_fields_and_text_stays_text,
            test_a_decimal_comma_changes_nothing,
            test_the_public_functions_give_each_kind_of_result,
            test_results_and_timing_arrive_through_conversion_and_scaling,
            test_ntp_time_no_pts_and_a_stream_id_that_is_not_utf8,
            test_a_full_disk_is_an_error_and_leaves_whole_lines,
            test_events_only_holds_back_other_frames_from_each_way_out,
            test_a_sink_on_the_json_pad_prerolls_without_an_event,
            test_a_json_sink_that_has_had_enough_ends_the_stream_only_if_it_is_alone,
            test_the_json_pad_comes_and_goes_in_mid_stream);
