/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tputrack in a pipeline. */

#include "gst/tpu-test-element.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuframeless.h"

#define CAPS "video/x-raw,framerate=25/1,format=GRAY8,width=128,height=128"
#define WIDE_CAPS "video/x-raw,framerate=25/1,format=GRAY8,width=256,height=128"

/* Pushes a frame on which another element found a 20-pixel square at @x, @y. Returns: (transfer
 * full): its results */
static TpuResults *
push_region (GstHarness *h, const gchar *caps, const gchar *label, guint x, guint y)
{
  g_autoptr (GstBuffer) frame = box_frame_new (caps, 0, 0, 0, 0);

  gst_buffer_add_video_region_of_interest_meta (frame, label, x, y, 20, 20);
  frame = gst_harness_push_and_pull (h, frame);
  return tpu_results_ref (tpu_buffer_get_results (frame));
}

static guint64
get_track (GstHarness *h, const gchar *caps, const gchar *label, guint x, guint y)
{
  g_autoptr (TpuResults) results = push_region (h, caps, label, x, y);

  fail_unless_equals_int (results->objects->len, 1);
  return g_array_index (results->objects, TpuObject, 0).track;
}

static void
assert_counts (GstHarness *h, const gchar *part)
{
  g_autoptr (GstStructure) counts = NULL;
  g_autofree gchar *text = NULL;

  g_object_get (find_element (h, "tputrack"), "counts", &counts, NULL);
  text = gst_structure_serialize (counts, GST_SERIALIZE_FLAG_NONE);
  assert_contains (text, part);
}

GST_START_TEST (test_an_object_is_followed_over_skipped_frames_and_across_a_line)
{
  g_autofree gchar *path = test_temp_path ("out.jsonl"), *text = NULL;
  g_autofree gchar *line =
      g_strdup_printf ("tpuinfer model=@bright-box.onnx@ interval=5 ! "
                       "tputrack lines=gate:0,50%%,100%%,50%% ! tpumeta location=%s",
                       path);
  GstHarness *h = harness_new (line, CAPS);
  g_auto (GStrv) lines = NULL;

  for (guint i = 0; i < 45; i++) {
    GstBuffer *frame = box_frame_new (CAPS, 48, 2 * i, 32, 32);

    GST_BUFFER_PTS (frame) = i * FRAME_TIME;
    frame = gst_harness_push_and_pull (h, frame);
    if (i >= 10)
      assert_box (frame, 48, 2 * i, 32, 32, 3);
    gst_buffer_unref (frame);
  }
  assert_counts (h, "[line, name=(string)gate, in=(guint64)1, out=(guint64)0, classes=");
  gst_harness_teardown (h);

  fail_unless (g_file_get_contents (path, &text, NULL, NULL));
  lines = g_strsplit (text, "\n", 0);
  for (guint i = 0; i < 45; i++) {
    assert_contains (lines[i], i % 5 ? "\"track\":1,\"predicted\":true" : "\"track\":1,\"box\"");
    assert_contains (lines[i], i < 30 ? "\"gate\",\"in\":0" : "\"gate\",\"in\":1");
    fail_unless_equals_int (strstr (lines[i], "\"direction\":\"in\"") != NULL, i == 30);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_flush_or_a_new_stream_ends_the_tracks_but_keeps_the_totals)
{
  for (guint flush = 0; flush < 2; flush++) {
    g_autoptr (GstHarness) h = harness_new ("tputrack zones=0,0,50,50", CAPS);
    g_autoptr (TpuResults) results = NULL;
    const TpuTrackEvent *events;
    GstSegment segment;

    fail_unless_equals_int (get_track (h, CAPS, "cat", 10, 10), 1);
    if (flush) {
      gst_harness_push_event (h, gst_event_new_flush_start ());
      gst_harness_push_event (h, gst_event_new_flush_stop (TRUE));
    } else {
      gst_harness_push_event (h, gst_event_new_stream_start ("next"));
    }
    gst_segment_init (&segment, GST_FORMAT_TIME);
    gst_harness_push_event (h, gst_event_new_segment (&segment));

    results = push_region (h, CAPS, "cat", 10, 10);
    events = (const TpuTrackEvent *) results->events->data;
    fail_unless_equals_int (results->events->len, 4);
    fail_unless (events[1].kind == TPU_TRACK_END && events[1].track == 1);
    fail_unless (events[2].kind == TPU_TRACK_APPEAR && events[2].track == 2);
    assert_counts (h, "in=(guint64)2, out=(guint64)1, inside=(uint)1");
  }
}
GST_END_TEST;

GST_START_TEST (test_tracks_and_fractions_follow_a_change_of_size)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack lines=.5,0,.5,1", CAPS);

  for (guint i = 0; i < 5; i++)
    get_track (h, CAPS, "cat", 90, 50);
  gst_harness_set_src_caps_str (h, WIDE_CAPS);
  fail_unless_equals_int (get_track (h, WIDE_CAPS, "cat", 190, 50), 1);
  assert_counts (h, "in=(guint64)0, out=(guint64)0");
}
GST_END_TEST;

GST_START_TEST (test_only_the_classes_named_are_tracked)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack classes=\"Dog , 7\" evidence=0", CAPS);
  g_autofree gchar *warning = NULL;

  fail_unless_equals_int (get_track (h, CAPS, "cat", 10, 10), 0);
  fail_unless_equals_int (get_track (h, CAPS, "DOG", 10, 10), 1);
  fail_if (has_message (h, GST_MESSAGE_WARNING));
  fail_unless_equals_int (get_track (h, CAPS, NULL, 90, 10), 0);
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "Set labels=");
  g_object_set (find_element (h, "tputrack"), "classes", "cat", NULL);
  fail_unless_equals_int (get_track (h, CAPS, "cat", 90, 90), 2);
}
GST_END_TEST;

GST_START_TEST (test_wrong_zones_stop_a_start_but_not_a_stream)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack zones=a:0,0,50,50", CAPS);
  g_autofree gchar *wrong = NULL, *outside = NULL;

  assert_start_fails ("tputrack lines=1,2,3", "The line '1,2,3' has 3 numbers", NULL);
  g_object_set (find_element (h, "tputrack"), "zones", "b:0.5,0,50,50", NULL);
  get_track (h, CAPS, "cat", 10, 10);
  wrong = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (wrong, "The previous ones stay in use.");
  assert_counts (h, "name=(string)a, in=(guint64)1");

  g_object_set (find_element (h, "tputrack"), "zones", "far:500,500,50,50", NULL);
  get_track (h, CAPS, "cat", 10, 10);
  outside = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (outside, "'far' lies outside the frame");
}
GST_END_TEST;

GST_START_TEST (test_no_pixel_is_copied_and_a_bare_frame_stays_bare)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack", CAPS);
  g_autoptr (GstBuffer) in = box_frame_new (CAPS, 0, 0, 0, 0);
  g_autoptr (GstBuffer) out = gst_harness_push_and_pull (h, gst_buffer_ref (in));

  fail_unless (gst_buffer_peek_memory (in, 0) == gst_buffer_peek_memory (out, 0));
  fail_if (gst_buffer_get_tpu_meta (out));
}
GST_END_TEST;

static GstPadProbeReturn
tell_duration (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  if (GST_QUERY_TYPE (probe->data) != GST_QUERY_DURATION)
    return GST_PAD_PROBE_OK;
  gst_query_set_duration (probe->data, GST_FORMAT_TIME, GST_SECOND);
  return GST_PAD_PROBE_HANDLED;
}

static GstHarness *
clip_harness_new (gboolean is_live)
{
  GstHarness *h = harness_new ("tputrack zones=0,0,50,50", WIDE_CAPS);

  gst_harness_set_live (h, is_live);
  gst_harness_set_src_caps_str (h, CAPS);
  /* Only after the caps, as a transport stream does. */
  gst_pad_add_probe (h->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, tell_duration, NULL, NULL);
  return h;
}

static void
push_cats (GstHarness *h, guint first, guint count)
{
  for (guint i = first; i < first + count; i++) {
    GstBuffer *frame = box_frame_new (CAPS, 0, 0, 0, 0);

    GST_BUFFER_PTS (frame) = i * FRAME_TIME;
    GST_BUFFER_FLAG_SET (frame, i == 2 ? GST_BUFFER_FLAG_DISCONT : 0);
    gst_buffer_add_video_region_of_interest_meta (frame, "cat", 10, 10, 20, 20);
    fail_unless_equals_int (gst_harness_push (h, frame), GST_FLOW_OK);
  }
}

GST_START_TEST (test_the_last_frame_of_a_file_ends_its_tracks)
{
  GstEvent *ends[] = { gst_event_new_eos (), gst_event_new_stream_group_done (1),
                       gst_event_new_stream_start ("next") };

  for (guint i = 0; i < G_N_ELEMENTS (ends); i++) {
    g_autoptr (GstHarness) h = clip_harness_new (FALSE);

    push_cats (h, 0, 5);
    gst_harness_push_event (h, gst_event_new_tag (gst_tag_list_new (GST_TAG_BITRATE, 1, NULL)));
    gst_harness_push_event (h, ends[i]);
    fail_unless_equals_int (gst_harness_buffers_received (h), 5);
    for (guint j = 0; j < 5; j++) {
      g_autoptr (GstBuffer) frame = gst_harness_pull (h);
      const TpuResults *results = tpu_buffer_get_results (frame);
      const TpuTrackEvent *events = (const TpuTrackEvent *) results->events->data;

      fail_unless_equals_uint64 (GST_BUFFER_PTS (frame), j * FRAME_TIME);
      fail_unless_equals_int (GST_BUFFER_IS_DISCONT (frame), j == 2);
      fail_unless_equals_int (results->objects->len, 1);
      fail_unless_equals_int (results->events->len, j % 4 ? 0 : 2);
      fail_unless_equals_int (g_array_index (results->counts, TpuCount, 0).inside, j < 4);
      fail_unless (j < 4 || (events[0].kind == TPU_TRACK_LEAVE && events[1].kind == TPU_TRACK_END &&
                             events[1].duration == 4 * FRAME_TIME));
    }
    assert_counts (h, "in=(guint64)1, out=(guint64)1, inside=(uint)0");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_frame_is_kept_only_from_a_file_and_not_past_an_event_or_a_drain)
{
  g_autoptr (GstHarness) live = clip_harness_new (TRUE), h = clip_harness_new (FALSE);
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS);
  g_autoptr (GstQuery) drain = gst_query_new_drain ();
  g_autoptr (GstQuery) allocation = gst_query_new_allocation (caps, TRUE);
  guint least;

  push_cats (live, 0, 1);
  fail_unless_equals_int (gst_harness_buffers_received (live), 1);

  push_cats (h, 0, 1);
  gst_harness_push_event (h, gst_event_new_gap (FRAME_TIME, FRAME_TIME));
  fail_unless_equals_int (gst_harness_buffers_received (h), 1);
  push_cats (h, 2, 1);
  gst_pad_peer_query (h->srcpad, drain);
  fail_unless_equals_int (gst_harness_buffers_received (h), 2);
  fail_unless (gst_pad_peer_query (h->srcpad, allocation));
  gst_query_parse_nth_allocation_pool (allocation, 0, NULL, NULL, &least, NULL);
  fail_unless (least >= 1);

  push_cats (h, 3, 1);
  gst_harness_push_event (h, gst_event_new_flush_start ());
  gst_harness_push_event (h, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (h, gst_event_new_eos ());
  fail_unless_equals_int (gst_harness_buffers_received (h), 2);
}
GST_END_TEST;

static void
start_segment (GstHarness *h)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (h, gst_event_new_segment (&segment));
}

static void
seek (GstHarness *h)
{
  gst_harness_push_event (h, gst_event_new_flush_start ());
  gst_harness_push_event (h, gst_event_new_flush_stop (TRUE));
  start_segment (h);
}

static void
restart (GstHarness *h, GstState by_way_of)
{
  gst_element_set_state (h->element, by_way_of);
  gst_element_set_state (h->element, GST_STATE_PLAYING);
  gst_harness_push_event (h, gst_event_new_stream_start ("again"));
  gst_harness_set_src_caps_str (h, CAPS);
}

static void
set_counts (GstHarness *h, const gchar *text)
{
  gst_util_set_object_arg (G_OBJECT (find_element (h, "tputrack")), "counts", text);
}

GST_START_TEST (test_a_camera_that_is_started_again_keeps_its_totals)
{
  g_autoptr (GstHarness) h = clip_harness_new (TRUE);
  g_autoptr (TpuResults) results = NULL;

  push_cats (h, 0, 1);
  restart (h, GST_STATE_READY);
  assert_counts (h, "in=(guint64)1, out=(guint64)1, inside=(uint)0");
  push_cats (h, 0, 1);
  restart (h, GST_STATE_NULL);
  gst_buffer_unref (gst_harness_pull (h));
  gst_buffer_unref (gst_harness_pull (h));

  /* The ends that could not be sent come with the next frame. */
  results = push_region (h, CAPS, "cat", 10, 10);
  fail_unless_equals_int (g_array_index (results->events, TpuTrackEvent, 1).kind, TPU_TRACK_END);
  fail_unless_equals_int (g_array_index (results->objects, TpuObject, 0).track, 3);
  assert_counts (h, "in=(guint64)3, out=(guint64)2, inside=(uint)1");
}
GST_END_TEST;

GST_START_TEST (test_a_file_that_is_played_again_does_not_count_twice)
{
  g_autoptr (GstHarness) h = clip_harness_new (FALSE);

  set_counts (h, "c, zones=<[z, name=zone1, in=10, out=10]>");
  push_cats (h, 0, 2);
  gst_harness_push_event (h, gst_event_new_stream_start ("second file"));
  start_segment (h);
  push_cats (h, 0, 2);
  assert_counts (h, "in=(guint64)12, out=(guint64)11");
  seek (h);
  push_cats (h, 20, 2);
  assert_counts (h, "in=(guint64)13, out=(guint64)12");
  seek (h);
  push_cats (h, 0, 2);
  assert_counts (h, "in=(guint64)12, out=(guint64)11");
  restart (h, GST_STATE_READY);
  push_cats (h, 0, 2);
  assert_counts (h, "in=(guint64)11, out=(guint64)10");
}
GST_END_TEST;

GST_START_TEST (test_totals_are_preset_saved_and_reset)
{
  g_autoptr (GstHarness) h =
      harness_new ("tputrack zones=7:0,0,50,50 lines=\"a b: 99,0 99,99\" counts=\"tpu-counts, "
                   "zones=<[zone, name=7, in=5000000000, out=4]>\"",
                   CAPS);
  g_autoptr (GstHarness) next = harness_new ("tputrack zones=7:0,0,50,50", CAPS);
  g_autoptr (GstStructure) saved = NULL;
  g_autofree gchar *text = NULL;

  assert_counts (h, "in=(guint64)5000000000, out=(guint64)4");
  get_track (h, CAPS, "cat", 10, 10);
  set_counts (h, "c, lines=<[line, name=(string)\"a b\", out=9]>");
  get_track (h, CAPS, "cat", 10, 10);
  assert_counts (h, "in=(guint64)0, out=(guint64)9");
  fail_if (has_message (h, GST_MESSAGE_WARNING));

  g_signal_emit_by_name (find_element (h, "tputrack"), "reset-counts", &saved);
  assert_counts (h, "in=(guint64)0, out=(guint64)0, inside=(uint)1");
  fail_unless_equals_int (get_track (h, CAPS, "cat", 10, 10), 1);
  assert_counts (h, "in=(guint64)0, out=(guint64)0, inside=(uint)1");

  text = gst_structure_to_string (saved);
  set_counts (next, text);
  get_track (next, CAPS, "cat", 90, 90);
  assert_counts (next, "in=(guint64)5000000001, out=(guint64)4, inside=(uint)0");
}
GST_END_TEST;

GST_START_TEST (test_a_wrong_preset_is_reported_and_changes_nothing)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack zones=a:0,0,50,50", CAPS);
  const gchar *cases[][2] = {
    { "c, zones=<[z, name=a, in=7], [z, name=a, in=-1]>", "'in' must be a whole number" },
    { "c, zones=<[z, name=a, inn=1]>", "'inn' is not name, in or out" },
    { "c, zones=<[z, in=1]>", "without a name" },
    { "c, a=5", "'a' is not zones or lines" },
    { "c, zones=<[z, name=b, in=3]>", "the zone 'b', but there is none" },
  };

  assert_start_fails ("tputrack counts=c,lines=5", "'lines' must be an array", NULL);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *warning = NULL;

    set_counts (h, cases[i][0]);
    get_track (h, CAPS, "cat", 10, 10);
    warning = wait_for_message (h, GST_MESSAGE_WARNING);
    assert_contains (warning, cases[i][1]);
    assert_counts (h, "name=(string)a, in=(guint64)1,");
  }
  g_object_set (find_element (h, "tputrack"), "zones", "b:0,0,50,50", NULL);
  get_track (h, CAPS, "cat", 10, 10);
  assert_counts (h, "name=(string)b, in=(guint64)4,");
}
GST_END_TEST;

/* Ends the stream. Returns: (transfer full) (nullable): its one event with frameless results */
static GstEvent *
end_stream (GstHarness *h)
{
  GstEvent *event, *found = NULL;

  gst_harness_push_event (h, gst_event_new_eos ());
  while (event = gst_harness_pull_event (h), GST_EVENT_TYPE (event) != GST_EVENT_EOS) {
    if (tpu_event_parse_frameless (event, NULL)) {
      fail_if (found);
      found = gst_event_ref (event);
    }
    gst_event_unref (event);
  }
  gst_event_unref (event);
  return found;
}

GST_START_TEST (test_tracks_end_without_a_frame_if_the_last_one_has_gone)
{
  g_autoptr (GstHarness) camera = clip_harness_new (TRUE), file = clip_harness_new (FALSE);
  g_autoptr (GstHarness) empty = clip_harness_new (TRUE);
  GstHarness *both[] = { camera, file };

  for (guint i = 0; i < G_N_ELEMENTS (both); i++) {
    g_autoptr (GstEvent) event = NULL;
    const TpuResults *results;
    gboolean is_implied = TRUE;

    push_cats (both[i], 0, 2);
    gst_harness_push_event (both[i], gst_event_new_gap (2 * FRAME_TIME, FRAME_TIME));
    event = end_stream (both[i]);
    results = tpu_event_parse_frameless (event, &is_implied);
    fail_if (is_implied);
    fail_unless_equals_int (results->events->len, 2);
    fail_unless_equals_int (g_array_index (results->events, TpuTrackEvent, 1).kind, TPU_TRACK_END);
    fail_unless_equals_int (g_array_index (results->counts, TpuCount, 0).out, 1);
    assert_counts (both[i], "in=(guint64)1, out=(guint64)1, inside=(uint)0");
  }
  gst_buffer_unref (gst_harness_push_and_pull (empty, box_frame_new (CAPS, 0, 0, 0, 0)));
  fail_if (end_stream (empty));
}
GST_END_TEST;

GST_START_TEST (test_a_late_result_after_the_last_frame_is_counted_by_each_tracker)
{
  g_autoptr (GstHarness) h = harness_new (
      "tputrack classes=dog zones=yard:0,0,9,9 ! tputrack lines=gate:24,99,24,0", CAPS);
  g_autoptr (TpuResults) late = tpu_results_new (256, 256);
  const gchar *model = g_intern_string ("upstream");
  TpuInference inference = { .model = model, .status = TPU_STATUS_LATE, .pts = 2 * FRAME_TIME };
  TpuObject cat = { .what = { model, -1, g_intern_string ("cat"), 1, NULL },
                    .box = { 36, 20, 40, 40 },
                    .is_late = TRUE };
  g_autoptr (GstEvent) event = NULL;
  const TpuResults *results;

  push_cats (h, 1, 1);
  tpu_results_add_object (late, &cat);
  g_array_append_val (late->inferences, inference);
  gst_harness_push_event (h, tpu_event_new_frameless (late, FALSE));
  event = end_stream (h);
  results = tpu_event_parse_frameless (event, NULL);
  fail_unless_equals_int (results->inferences->len, 1);
  fail_unless_equals_int (g_array_index (results->objects, TpuObject, 0).track, 1);
  fail_unless_equals_int (results->events->len, 2);
  fail_unless_equals_int (g_array_index (results->events, TpuTrackEvent, 0).kind, TPU_TRACK_CROSS);
  fail_unless_equals_int (g_array_index (results->counts, TpuCount, 1).in, 1);
}
GST_END_TEST;

GST_START_TEST (test_trackers_in_a_row_keep_their_own_counts_and_share_the_ids)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack classes=cat zones=bed:0,0,100,100 ! "
                                          "tputrack classes=dog zones=yard:0,0,100,100",
                                          CAPS);
  g_autoptr (GstBuffer) frame = box_frame_new (CAPS, 0, 0, 0, 0);
  const TpuResults *results;

  gst_buffer_add_video_region_of_interest_meta (frame, "cat", 10, 10, 20, 20);
  gst_buffer_add_video_region_of_interest_meta (frame, "dog", 40, 10, 20, 20);
  gst_buffer_add_video_region_of_interest_meta (frame, "dog", 70, 10, 20, 20);
  frame = gst_harness_push_and_pull (h, frame);
  results = tpu_buffer_get_results (frame);
  for (guint i = 0; i < 3; i++)
    fail_unless_equals_int (g_array_index (results->objects, TpuObject, i).track, i + 1);
  fail_unless_equals_int (results->counts->len, 2);
  for (guint i = 0; i < 2; i++) {
    fail_unless_equals_string (g_array_index (results->counts, TpuCount, i).name,
                               i ? "yard" : "bed");
    fail_unless_equals_int (g_array_index (results->counts, TpuCount, i).inside, i + 1);
  }
}
GST_END_TEST;

TEST_SUITE (element, test_an_object_is_followed_over_skipped_frames_and_across_a_line,
            test_a_flush_or_a_new_stream_ends_the_tracks_but_keeps_the_totals,
            test_tracks_and_fractions_follow_a_change_of_size,
            test_only_the_classes_named_are_tracked, test_wrong_zones_stop_a_start_but_not_a_stream,
            test_no_pixel_is_copied_and_a_bare_frame_stays_bare,
            test_the_last_frame_of_a_file_ends_its_tracks,
            test_a_frame_is_kept_only_from_a_file_and_not_past_an_event_or_a_drain,
            test_a_camera_that_is_started_again_keeps_its_totals,
            test_a_file_that_is_played_again_does_not_count_twice,
            test_totals_are_preset_saved_and_reset,
            test_a_wrong_preset_is_reported_and_changes_nothing,
            test_tracks_end_without_a_frame_if_the_last_one_has_gone,
            test_a_late_result_after_the_last_frame_is_counted_by_each_tracker,
            test_trackers_in_a_row_keep_their_own_counts_and_share_the_ids);
