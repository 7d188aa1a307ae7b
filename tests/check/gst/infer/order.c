/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer keeps frames and events in order, and stops cleanly. */

#include "gst/tpu-test-element.h"

#define OVERLAPPING "tpuinfer model=@mock@ device=mock:0 instances=4"

static GstPadProbeReturn
log_item (GstPad *pad, GstPadProbeInfo *info, gpointer log)
{
  g_async_queue_push (
      log, g_strdup (GST_IS_BUFFER (info->data) ? "frame" : GST_EVENT_TYPE_NAME (info->data)));
  return GST_PAD_PROBE_OK;
}

static void
push_segment (GstHarness *h)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  fail_unless (gst_harness_push_event (h, gst_event_new_segment (&segment)));
}

static void
flush (GstHarness *h)
{
  fail_unless (gst_harness_push_event (h, gst_event_new_flush_start ()));
  fail_unless (gst_harness_push_event (h, gst_event_new_flush_stop (TRUE)));
  push_segment (h);
}

static void
drain (GstHarness *h)
{
  g_autoptr (GstQuery) query = gst_query_new_drain ();

  gst_pad_peer_query (h->srcpad, query);
}

GST_START_TEST (test_frames_that_finish_backwards_leave_in_order_with_their_own_results)
{
  g_autoptr (GstHarness) h = harness_new (OVERLAPPING " attach-tensors=true", SMALL_CAPS);

  mock_hold ();
  push_small_frames (h, 1, 4);
  mock_wait_for_run (3);
  for (guint i = 4; i > 0; i--)
    mock_allow (i, FALSE);
  for (guint i = 1; i <= 4; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (h);
    g_autoptr (GBytes) scores =
        gst_tpu_tensor_meta_get_data (gst_buffer_get_tpu_tensor_meta (frame, "mock", "scores"));

    fail_unless_equals_uint64 (GST_BUFFER_PTS (frame), i * FRAME_TIME);
    assert_near (*(const gfloat *) g_bytes_get_data (scores, NULL) * 255, i, 0.01);
  }
}
GST_END_TEST;

GST_START_TEST (test_events_and_new_caps_stay_between_their_frames)
{
  static const gchar *const expected[] = { "frame", "gap", "caps", "frame", "eos" };
  static const gchar wide[] = "video/x-raw,framerate=25/1,format=NV12,width=33,height=9";
  g_autoptr (GstCaps) wide_caps = gst_caps_from_string (wide);
  g_autoptr (GAsyncQueue) log = g_async_queue_new_full (g_free);
  g_autoptr (GstHarness) h = harness_new (OVERLAPPING, SMALL_CAPS);

  drain (h);
  gst_pad_add_probe (h->sinkpad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, log_item, log, NULL);
  mock_hold ();
  push_small_frames (h, 1, 1);
  gst_harness_push_event (h, gst_event_new_gap (0, FRAME_TIME));
  gst_harness_push_event (h, gst_event_new_caps (wide_caps));
  gst_harness_push (h, box_frame_new (wide, 0, 0, 0, 0));
  gst_harness_push_event (h, gst_event_new_eos ());
  mock_wait_for_run (1);
  mock_allow_all ();

  for (guint i = 0; i < G_N_ELEMENTS (expected); i++) {
    g_autofree gchar *item = g_async_queue_pop (log);

    fail_unless_equals_string (item, expected[i]);
  }
  for (guint i = 0; i < 2; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (h);
    guint width, height;

    gst_tpu_meta_get_frame_size (gst_buffer_get_tpu_meta (frame), &width, &height);
    fail_unless_equals_int (width, i ? 33 : 8);
    fail_unless_equals_int (get_inference (frame, 0).status, GST_TPU_STATUS_DONE);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_part_filled_batch_comes_out_before_eos)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@colour-batch.onnx@ batch-size=4", SMALL_CAPS);
  GstEventType type;

  push_small_frames (h, 0, 7);
  gst_harness_push_event (h, gst_event_new_eos ());
  do {
    g_autoptr (GstEvent) event = gst_harness_pull_event (h);

    type = GST_EVENT_TYPE (event);
  } while (type != GST_EVENT_EOS);
  fail_unless_equals_int (gst_harness_buffers_in_queue (h), 7);
  for (guint i = 0; i < 7; i++)
    assert_next_frame (h, i, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_a_flush_drops_what_is_held_but_not_the_caps)
{
  g_autoptr (GstHarness) h = harness_new (OVERLAPPING, SMALL_CAPS);
  g_autoptr (GstCaps) faster = gst_caps_from_string (SMALL_CAPS), current = NULL;

  mock_hold ();
  push_small_frames (h, 1, 6);
  gst_caps_set_simple (faster, "framerate", GST_TYPE_FRACTION, 50, 1, NULL);
  gst_harness_push_event (h, gst_event_new_caps (faster));
  mock_wait_for_run (3);
  flush (h);

  mock_allow (9, FALSE);
  push_small_frames (h, 9, 1);
  assert_next_frame (h, 9, GST_TPU_STATUS_DONE);
  current = gst_pad_get_current_caps (h->sinkpad);
  fail_unless (gst_caps_is_equal (current, faster));
  fail_if (has_message (h, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR));
}
GST_END_TEST;

GST_START_TEST (test_stopping_does_not_wait_for_a_run_that_never_ends)
{
  g_autoptr (GstHarness) h = harness_new (OVERLAPPING, SMALL_CAPS);
  g_autoptr (GstBuffer) frame = small_frame_new (1);

  mock_hold ();
  gst_harness_push (h, gst_buffer_ref (frame));
  mock_wait_for_run (0);
  fail_unless_equals_int (gst_element_set_state (h->element, GST_STATE_NULL),
                          GST_STATE_CHANGE_SUCCESS);
  fail_unless_equals_int (gst_harness_buffers_received (h), 0);
  fail_unless_equals_int (mock_get_counts ().unloads, 4);
  ASSERT_BUFFER_REFCOUNT (frame, "frame", 1);
}
GST_END_TEST;

GST_START_TEST (test_an_event_that_a_stop_overtakes_is_no_error)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert ! " OVERLAPPING, SMALL_CAPS);
  GstElement *convert = find_element (h, "tpuconvert"), *infer = find_element (h, "tpuinfer");
  GstSegment segment;

  /* An element's source pads stop first. A sticky event goes again ahead of the next frame. */
  gst_pad_set_active (infer->srcpads->data, FALSE);
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_push_event (convert->srcpads->data, gst_event_new_segment (&segment));
  fail_unless_equals_int (gst_harness_push (h, small_frame_new (0)), GST_FLOW_FLUSHING);
}
GST_END_TEST;

GST_START_TEST (test_in_sync_mode_a_frame_has_left_when_its_push_returns)
{
  g_autoptr (GstHarness) h = harness_new (OVERLAPPING " mode=sync", SMALL_CAPS);

  for (guint i = 0; i < 20; i++) {
    push_small_frames (h, i, 1);
    fail_unless_equals_int (gst_harness_buffers_received (h), i + 1);
  }
}
GST_END_TEST;

GST_START_TEST (test_the_video_is_not_copied_and_a_shared_buffer_returns_to_its_pool)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuconvert ! tpuinfer model=@mock@ ! tpumeta", SMALL_CAPS);
  g_autoptr (GstBufferPool) pool = gst_buffer_pool_new ();
  GstStructure *config = gst_buffer_pool_get_config (pool);
  GstBuffer *in, *out;

  gst_buffer_pool_config_set_params (config, NULL, 8 * 8 * 3, 1, 1);
  fail_unless (gst_buffer_pool_set_config (pool, config) &&
               gst_buffer_pool_set_active (pool, TRUE));
  for (guint i = 0; i < 3; i++) {
    fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &in, NULL), GST_FLOW_OK);
    fail_unless_equals_int (
        GPOINTER_TO_UINT (gst_mini_object_get_qdata (GST_MINI_OBJECT (in), GST_CORE_ERROR)), i);
    gst_mini_object_set_qdata (GST_MINI_OBJECT (in), GST_CORE_ERROR, GUINT_TO_POINTER (i + 1),
                               NULL);
    gst_buffer_memset (in, 0, 0, 8 * 8 * 3);

    out = gst_harness_push_and_pull (h, gst_buffer_ref (in));
    fail_unless (gst_buffer_peek_memory (out, 0) == gst_buffer_peek_memory (in, 0));
    fail_unless (gst_buffer_get_tpu_meta (out) && !gst_buffer_get_tpu_meta (in));
    drain (h);
    gst_buffer_unref (in);
    gst_buffer_unref (out);
  }
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST;

GST_START_TEST (test_a_failure_downstream_reaches_upstream_until_a_flush)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@mock@ ! identity error-after=1", SMALL_CAPS);

  gst_harness_push (h, small_frame_new (0));
  drain (h);
  fail_unless_equals_int (gst_harness_push (h, small_frame_new (1)), GST_FLOW_ERROR);
  g_object_set (find_element (h, "identity"), "error-after", -1, NULL);
  flush (h);
  push_small_frames (h, 2, 1);
  assert_next_frame (h, 2, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_a_failed_frame_passes_on_marked_with_one_warning)
{
  g_autoptr (GstHarness) h = harness_new (OVERLAPPING, SMALL_CAPS);
  g_autofree gchar *told = NULL, *undersized = NULL;
  GstBuffer *frame = small_frame_new (4);

  mock_allow (1, TRUE);
  mock_allow (2, TRUE);
  push_small_frames (h, 1, 3);
  gst_buffer_set_size (frame, 100);
  gst_harness_push (h, frame);
  for (guint i = 1; i <= 4; i++)
    assert_next_frame (h, i, i == 3 ? GST_TPU_STATUS_DONE : GST_TPU_STATUS_FAILED);
  told = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (told, "told to fail");
  undersized = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (undersized, "100 bytes cannot be read as the 8x8 RGB frame");
}
GST_END_TEST;

TEST_SUITE (infer_order, test_frames_that_finish_backwards_leave_in_order_with_their_own_results,
            test_events_and_new_caps_stay_between_their_frames,
            test_a_part_filled_batch_comes_out_before_eos,
            test_a_flush_drops_what_is_held_but_not_the_caps,
            test_stopping_does_not_wait_for_a_run_that_never_ends,
            test_an_event_that_a_stop_overtakes_is_no_error,
            test_in_sync_mode_a_frame_has_left_when_its_push_returns,
            test_the_video_is_not_copied_and_a_shared_buffer_returns_to_its_pool,
            test_a_failure_downstream_reaches_upstream_until_a_flush,
            test_a_failed_frame_passes_on_marked_with_one_warning);
