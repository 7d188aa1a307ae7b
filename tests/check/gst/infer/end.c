/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer's results without a frame to themselves: at a stream's end, or several at once. */

#include "gst/tpu-test-element.h"
#include "gst/tpu/gsttpuframeless.h"
#include "infer/gsttpurepeats.h"

#define HASTY "tpuinfer model=@mock boxes@ device=mock:0 instances=2 max-latency=0 threshold=0.3"

/* Lets frames @first and @second leave while the model is stuck on both. */
static void
leave_two_behind (GstHarness *h, guint first, guint second)
{
  mock_hold ();
  for (guint i = 0; i < 2; i++) {
    push_small_frames (h, i ? second : first, 1);
    mock_wait_for_run (i);
    assert_next_frame (h, i ? second : first, GST_TPU_STATUS_SKIPPED);
  }
  while (gst_harness_events_in_queue (h) > 0)
    gst_event_unref (gst_harness_pull_event (h));
}

static void
assert_next_event (GstHarness *h, GstEventType type)
{
  g_autoptr (GstEvent) event = gst_harness_pull_event (h);

  fail_unless_equals_int (GST_EVENT_TYPE (event), type);
}

static void
wait_until_idle (GstHarness *h)
{
  for (guint depth = 1; depth > 0; g_thread_yield ()) {
    g_autoptr (GstStructure) stats = NULL;

    g_object_get (find_element (h, "tpuinfer"), "stats", &stats, NULL);
    fail_unless (gst_structure_get_uint (stats, "queue-depth", &depth));
  }
}

GST_START_TEST (test_late_results_leave_before_the_end_without_a_frame)
{
  for (guint i = 0; i < 4; i++) {
    g_autoptr (GstHarness) h = live_harness_new (HASTY);
    GstEvent *end = i % 2 ? gst_event_new_eos () : gst_event_new_stream_start ("next");
    GstEventType type = GST_EVENT_TYPE (end);

    leave_two_behind (h, 200, 201);
    /* They are still in flight, or done and waiting for a frame. */
    if (i >= 2) {
      mock_allow_all ();
      wait_until_idle (h);
    }
    gst_harness_push_event (h, end);
    mock_allow_all ();
    for (guint frame = 200; frame <= 201; frame++) {
      g_autoptr (GstEvent) event = gst_harness_pull_event (h);
      const TpuResults *results = tpu_event_parse_frameless (event, NULL);
      const TpuInference *inference;

      fail_unless (results && results->inferences->len == 1 && results->width == MOCK_SIDE);
      fail_unless_equals_int (results->objects->len, 3);
      inference = &g_array_index (results->inferences, TpuInference, 0);
      fail_unless (inference->status == TPU_STATUS_LATE && inference->pts == frame * FRAME_TIME);
    }
    assert_next_event (h, type);
    fail_unless_equals_int (gst_harness_buffers_received (h), 2);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_new_stream_gets_past_a_stuck_model_and_none_of_its_results)
{
  g_autoptr (GstHarness) h = live_harness_new (HASTY " max-frames=2");
  GstSegment segment;

  leave_two_behind (h, 200, 201);
  g_object_set (find_element (h, "tpuinfer"), "interval", 0, NULL);
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (h, gst_event_new_stream_start ("next"));
  gst_harness_push_event (h, gst_event_new_segment (&segment));
  push_small_frames (h, 0, 2);
  for (guint i = 0; i < 2; i++)
    assert_next_frame (h, i, GST_TPU_STATUS_SKIPPED);

  mock_allow_all ();
  wait_until_idle (h);
  push_small_frames (h, 2, 1);
  assert_next_frame (h, 2, GST_TPU_STATUS_SKIPPED);
}
GST_END_TEST;

GST_START_TEST (test_late_results_on_one_frame_list_each_object_once)
{
  /* The model finds three objects in a bright frame, and none in a dark one. */
  static const guint seconds[] = { 1, 201 };

  for (guint i = 0; i < G_N_ELEMENTS (seconds); i++) {
    g_autoptr (GstHarness) h = live_harness_new (HASTY);
    g_autoptr (GstBuffer) carrier = NULL;
    GstTpuMeta *meta;

    leave_two_behind (h, 200, seconds[i]);
    mock_allow_all ();
    wait_until_idle (h);
    g_object_set (find_element (h, "tpuinfer"), "interval", 0, NULL);
    carrier = gst_harness_push_and_pull (h, small_frame_new (202));
    meta = gst_buffer_get_tpu_meta (carrier);
    fail_unless (gst_tpu_meta_get_object (meta, 2) && !gst_tpu_meta_get_object (meta, 3));
  }
}
GST_END_TEST;

static void
add_object (TpuResults *results, gint index, gfloat x)
{
  tpu_results_add_object (results, &(TpuObject){ .what.index = index, .box = { x, 0, 10, 10 } });
}

GST_START_TEST (test_a_repeat_is_near_and_of_the_same_class_and_counts_once)
{
  g_autoptr (TpuResults) older = tpu_results_new (200, 10), results = tpu_results_new (200, 10);

  /* The first is an earlier model's. */
  add_object (results, 0, 100);
  add_object (results, 0, 5);
  add_object (older, 1, 5);
  add_object (older, 0, 0);
  add_object (older, 0, 12);
  add_object (older, 0, 100);
  gst_tpu_add_unrepeated (results, 1, older);
  fail_unless_equals_int (results->objects->len, 5);
  fail_unless_equals_float (g_array_index (results->objects, TpuObject, 3).box.x, 12);
}
GST_END_TEST;

GST_START_TEST (test_a_file_whose_frames_all_fail_ends_with_an_error)
{
  for (guint one_works = 0; one_works < 2; one_works++) {
    g_autoptr (GstHarness) h = harness_new ("tpuinfer model=@mock@", SMALL_CAPS);

    push_small_frames (h, 0, one_works);
    gst_harness_push (h, broken_frame_new (0));
    gst_harness_push_event (h, gst_event_new_eos ());
    for (gboolean is_over = FALSE; !is_over;) {
      g_autoptr (GstEvent) event = gst_harness_pull_event (h);

      is_over = GST_EVENT_TYPE (event) == GST_EVENT_EOS;
    }
    fail_unless_equals_int (has_message (h, GST_MESSAGE_ERROR), !one_works);
  }
}
GST_END_TEST;

TEST_SUITE (infer_end, test_late_results_leave_before_the_end_without_a_frame,
            test_a_new_stream_gets_past_a_stuck_model_and_none_of_its_results,
            test_late_results_on_one_frame_list_each_object_once,
            test_a_repeat_is_near_and_of_the_same_class_and_counts_once,
            test_a_file_whose_frames_all_fail_ends_with_an_error);
