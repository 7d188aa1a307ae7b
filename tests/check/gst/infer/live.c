/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer on live video: skipping, late results, latency, QoS and small pools. */

#include "gst/tpu-test-element.h"

#define ONE_AT_A_TIME "tpuinfer model=@mock@ instances=1"

static guint64
get_count (GstHarness *h, const gchar *name)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 count = 0;

  g_object_get (find_element (h, "tpuinfer"), "stats", &stats, NULL);
  fail_unless (gst_structure_get_uint64 (stats, name, &count));
  return count;
}

GST_START_TEST (test_the_newest_waiting_frame_is_inferred_and_the_rest_are_not_read)
{
  g_autoptr (GstHarness) h = live_harness_new (ONE_AT_A_TIME);

  mock_hold ();
  push_small_frames (h, 0, 1);
  mock_wait_for_run (0);
  for (guint i = 1; i < 4; i++) {
    GstBuffer *unreadable = small_frame_new (i);

    gst_buffer_remove_all_memory (unreadable);
    gst_harness_push (h, unreadable);
  }
  push_small_frames (h, 4, 1);
  mock_allow_all ();
  for (guint i = 0; i < 5; i++)
    assert_next_frame (h, i, i % 4 ? GST_TPU_STATUS_SKIPPED : GST_TPU_STATUS_DONE);
  fail_unless_equals_int (mock_count_runs (), 2);
  fail_unless_equals_int (get_count (h, "done"), 2);
  fail_unless_equals_int (get_count (h, "skipped"), 3);
  fail_unless (get_count (h, "device-p50") > 0 &&
               get_count (h, "total-p99") >= get_count (h, "device-p99"));
}
GST_END_TEST;

GST_START_TEST (test_a_file_or_when_busy_wait_infers_every_frame)
{
  for (guint live = 0; live < 2; live++) {
    g_autoptr (GstHarness) h = live ? live_harness_new (ONE_AT_A_TIME " when-busy=wait")
                                    : harness_new (ONE_AT_A_TIME, SMALL_CAPS);

    mock_hold ();
    push_small_frames (h, 0, 3);
    mock_allow_all ();
    for (guint i = 0; i < 3; i++)
      assert_next_frame (h, i, GST_TPU_STATUS_DONE);
  }
}
GST_END_TEST;

GST_START_TEST (test_video_flows_past_a_stuck_model_and_its_result_rides_on_a_later_frame)
{
  /* Either bound lets frames go. */
  static const gchar *const lines[] = { ONE_AT_A_TIME " max-latency=1000000",
                                        ONE_AT_A_TIME " max-frames=1" };

  for (guint i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autoptr (GstHarness) h = live_harness_new (lines[i]);
    g_autoptr (GstBuffer) carrier = NULL;

    mock_hold ();
    push_small_frames (h, 1, 1);
    mock_wait_for_run (0);
    push_small_frames (h, 2, 39);
    for (guint frame = 1; frame <= 40; frame++)
      assert_next_frame (h, frame, GST_TPU_STATUS_SKIPPED);

    /* Once the next run has begun, the first has been called back. */
    mock_allow (1, FALSE);
    fail_unless_equals_int (mock_wait_for_run (1).tags[0], 40);
    carrier = gst_harness_push_and_pull (h, small_frame_new (41));
    fail_unless_equals_int (get_inference (carrier, 0).status, GST_TPU_STATUS_LATE);
    fail_unless_equals_uint64 (get_inference (carrier, 0).pts, FRAME_TIME);
    fail_unless_equals_int (get_inference (carrier, 1).status, GST_TPU_STATUS_SKIPPED);
    fail_unless (gst_tpu_meta_get_class (gst_buffer_get_tpu_meta (carrier), 0));
    fail_unless_equals_int (get_count (h, "late"), 1);
    mock_allow_all ();
  }
}
GST_END_TEST;

GST_START_TEST (test_a_stuck_stream_does_not_block_another_of_the_same_model)
{
  g_autoptr (GstHarness) stuck = harness_new (ONE_AT_A_TIME " ! identity", SMALL_CAPS);
  g_autoptr (GstHarness) other = harness_new (ONE_AT_A_TIME, SMALL_CAPS);

  fail_unless_equals_int (mock_get_counts ().loads, 1);
  gst_pad_add_probe (find_element (stuck, "identity")->srcpads->data,
                     GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, NULL, NULL, NULL);
  push_small_frames (stuck, 0, 3);
  for (guint i = 0; i < 20; i++) {
    push_small_frames (other, i, 1);
    assert_next_frame (other, i, GST_TPU_STATUS_DONE);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_batch_does_not_wait_for_a_silent_camera)
{
  g_autoptr (GstHarness) silent = live_harness_new ("tpuinfer model=@mock batch@ batch-size=4");
  g_autoptr (GstHarness) h = live_harness_new ("tpuinfer model=@mock batch@ batch-size=4");

  /* The other camera is silent, then leaves with a frame that waits for a batch, then is back. */
  for (guint i = 0; i < 3; i++) {
    push_small_frames (h, i, 1);
    assert_next_frame (h, i, GST_TPU_STATUS_DONE);
    if (i == 0) {
      push_small_frames (silent, 100, 1);
      g_clear_pointer (&silent, gst_harness_teardown);
    } else if (i == 1) {
      silent = live_harness_new ("tpuinfer model=@mock batch@ batch-size=4");
    }
  }
  push_small_frames (silent, 101, 1);
  assert_next_frame (silent, 101, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_two_cameras_share_a_batch)
{
  GstHarness *cameras[2];

  for (guint i = 0; i < 2; i++)
    cameras[i] = live_harness_new ("tpuinfer model=@mock batch@ batch-size=2");
  mock_hold ();
  mock_allow_all ();
  for (guint i = 0; i < 2; i++) {
    GstBuffer *frame = small_frame_new (i);

    GST_BUFFER_DURATION (frame) = 60 * GST_SECOND;
    gst_harness_push (cameras[i], frame);
  }
  for (guint i = 0; i < 2; i++) {
    assert_next_frame (cameras[i], i, GST_TPU_STATUS_DONE);
    gst_harness_teardown (cameras[i]);
  }
  fail_unless_equals_int (mock_wait_for_run (0).batch, 2);
}
GST_END_TEST;

GST_START_TEST (test_interval_can_change_while_playing)
{
  g_autoptr (GstHarness) h = harness_new (ONE_AT_A_TIME " interval=3", SMALL_CAPS);

  push_small_frames (h, 0, 7);
  g_object_set (find_element (h, "tpuinfer"), "interval", 0, NULL);
  push_small_frames (h, 7, 5);
  for (guint i = 0; i < 12; i++)
    assert_next_frame (h, i, i < 7 && i % 3 == 0 ? GST_TPU_STATUS_DONE : GST_TPU_STATUS_SKIPPED);
}
GST_END_TEST;

GST_START_TEST (test_frames_that_qos_calls_late_are_skipped)
{
  g_autoptr (GstHarness) h = live_harness_new (ONE_AT_A_TIME " mode=sync");

  gst_harness_push_upstream_event (
      h, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, 2 * FRAME_TIME, 0));
  push_small_frames (h, 1, 2);
  assert_next_frame (h, 1, GST_TPU_STATUS_SKIPPED);
  assert_next_frame (h, 2, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_qos_does_not_make_a_files_decoder_drop_frames)
{
  for (guint live = 0; live < 2; live++) {
    g_autoptr (GstHarness) h =
        live ? live_harness_new (ONE_AT_A_TIME) : harness_new (ONE_AT_A_TIME, SMALL_CAPS);
    guint before;

    push_small_frames (h, 0, 1);
    before = gst_harness_upstream_events_received (h);
    gst_harness_push_upstream_event (h,
                                     gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, FRAME_TIME, 0));
    fail_unless_equals_int (gst_harness_upstream_events_received (h) - before, live);
  }
}
GST_END_TEST;

GST_START_TEST (test_the_latency_covers_the_model_and_changes_are_announced)
{
  g_autoptr (GstHarness) h = live_harness_new (ONE_AT_A_TIME " max-frames=1000");
  g_autoptr (GstBuffer) frame = small_frame_new (0);
  GstTpuInference inference;

  gst_harness_set_upstream_latency (h, GST_SECOND);
  fail_unless_equals_uint64 (gst_harness_query_latency (h), GST_SECOND);
  frame = gst_harness_push_and_pull (h, frame);
  inference = get_inference (frame, 0);
  fail_unless (has_message (h, GST_MESSAGE_LATENCY));
  fail_unless (gst_harness_query_latency (h) >
               (GstClockTime) (GST_SECOND + inference.completed - inference.created));

  g_object_set (find_element (h, "tpuinfer"), "max-latency", (gint64) 3 * GST_SECOND, NULL);
  fail_unless (has_message (h, GST_MESSAGE_LATENCY));
  fail_unless_equals_uint64 (gst_harness_query_latency (h), 4 * GST_SECOND);
}
GST_END_TEST;

/* Sends frames from a pool of @count buffers past a stuck model. A pool that runs dry hangs this.
 */
static void
push_from_pool (GstHarness *h, guint count, gboolean is_shared)
{
  g_autoptr (GstBufferPool) pool = gst_buffer_pool_new ();
  GstStructure *config = gst_buffer_pool_get_config (pool);

  gst_buffer_pool_config_set_params (config, NULL, 8 * 8 * 3, count, count);
  fail_unless (gst_buffer_pool_set_config (pool, config) &&
               gst_buffer_pool_set_active (pool, TRUE));

  gst_harness_set_drop_buffers (h, TRUE);
  mock_hold ();
  for (guint i = 0; i < 100; i++) {
    G_GNUC_UNUSED g_autoptr (GstBuffer) shared = NULL;
    GstBuffer *frame;

    fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &frame, NULL), GST_FLOW_OK);
    gst_buffer_memset (frame, 0, 0, 8 * 8 * 3);
    if (is_shared)
      shared = gst_buffer_ref (frame);
    fail_unless_equals_int (gst_harness_push (h, frame), GST_FLOW_OK);
  }
  gst_buffer_pool_set_active (pool, FALSE);
}

GST_START_TEST (test_a_pool_of_the_size_asked_for_never_runs_dry)
{
  g_autoptr (GstHarness) h = live_harness_new (ONE_AT_A_TIME " max-frames=4");
  g_autoptr (GstCaps) caps = gst_caps_from_string (SMALL_CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  guint size, min;

  fail_unless (gst_pad_peer_query (h->srcpad, query));
  gst_query_parse_nth_allocation_pool (query, 0, NULL, &size, &min, NULL);
  fail_unless (min >= 4 && size == 8 * 8 * 3);
  push_from_pool (h, min, FALSE);
  g_object_set (find_element (h, "tpuinfer"), "max-latency", (gint64) GST_SECOND, NULL);
  fail_unless_equals_uint64 (gst_harness_query_latency (h), 4 * FRAME_TIME);
}
GST_END_TEST;

GST_START_TEST (test_a_pool_that_cannot_grow_never_runs_dry)
{
  for (guint count = 2; count <= 5; count++) {
    g_autoptr (GstHarness) h =
        live_harness_new ("tpuconvert ! tpuinfer model=@mock@ device=mock:0 instances=8");

    push_from_pool (h, count, count % 2);
    mock_allow_all ();
  }
}
GST_END_TEST;

GST_START_TEST (test_models_in_a_row_share_a_pool_that_cannot_grow)
{
  for (guint count = 4; count <= 10; count += 3) {
    g_autoptr (GstHarness) h =
        live_harness_new (ONE_AT_A_TIME " ! queue ! " ONE_AT_A_TIME " ! tputrack ! " ONE_AT_A_TIME);

    push_from_pool (h, count, FALSE);
    mock_allow_all ();
  }
}
GST_END_TEST;

GST_START_TEST (test_without_a_rate_the_timestamps_say_how_long_frames_can_be_held)
{
  g_autoptr (GstHarness) h =
      live_harness_new (ONE_AT_A_TIME " max-latency=9000000000 max-frames=4");

  gst_harness_set_src_caps_str (h, "video/x-raw,format=RGB,width=8,height=8,framerate=0/1");
  for (guint i = 1; i < 6; i++) {
    GstBuffer *frame = small_frame_new (i);

    GST_BUFFER_PTS (frame) = i * GST_SECOND / 2 + (i > 3 ? 3600 * GST_SECOND : 0);
    gst_buffer_unref (gst_harness_push_and_pull (h, frame));
  }
  fail_unless_equals_uint64 (gst_harness_query_latency (h), 2 * GST_SECOND);
}
GST_END_TEST;

GST_START_TEST (test_a_file_holds_enough_frames_to_fill_a_batch_at_any_interval)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@mock batch@ instances=1 batch-size=2 interval=5", SMALL_CAPS);

  /* A stream that is full hangs this. */
  mock_hold ();
  push_small_frames (h, 0, 16);
  mock_allow_all ();
  for (guint i = 0; i < 16; i++)
    assert_next_frame (h, i, i % 5 ? GST_TPU_STATUS_SKIPPED : GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_gaps_and_renegotiation_get_past_a_stuck_model)
{
  g_autoptr (GstHarness) h = live_harness_new (ONE_AT_A_TIME " max-frames=2");
  g_autoptr (GstCaps) caps = gst_caps_from_string (SMALL_CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  g_autoptr (GstQuery) drain = gst_query_new_drain ();

  mock_hold ();
  push_small_frames (h, 0, 1);
  for (guint i = 1; i < 200; i++)
    fail_unless (gst_harness_push_event (h, gst_event_new_gap (i * FRAME_TIME, FRAME_TIME)));
  assert_next_frame (h, 0, GST_TPU_STATUS_SKIPPED);

  push_small_frames (h, 200, 1);
  fail_unless (gst_pad_peer_query (h->srcpad, query));
  assert_next_frame (h, 200, GST_TPU_STATUS_SKIPPED);

  push_small_frames (h, 201, 1);
  gst_pad_peer_query (h->srcpad, drain);
  assert_next_frame (h, 201, GST_TPU_STATUS_SKIPPED);
}
GST_END_TEST;

GST_START_TEST (test_no_more_latency_is_reported_than_the_frames_held_can_cover)
{
  g_autoptr (GstHarness) grows =
      live_harness_new (ONE_AT_A_TIME " max-latency=2000000000 ! identity");
  g_autoptr (GstHarness) fixed =
      live_harness_new (ONE_AT_A_TIME " max-latency=2000000000 max-frames=5");

  fail_unless_equals_uint64 (gst_harness_query_latency (fixed), 5 * FRAME_TIME);
  fail_unless_equals_uint64 (gst_harness_query_latency (grows), 2 * GST_SECOND);

  /* As a sink does while it waits out that latency. */
  gst_pad_add_probe (find_element (grows, "identity")->srcpads->data,
                     GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, NULL, NULL, NULL);
  push_small_frames (grows, 0, 2 * GST_SECOND / FRAME_TIME);
}
GST_END_TEST;

GST_START_TEST (test_a_fast_camera_is_inferred_though_its_batch_never_fills)
{
  g_autoptr (GstHarness) h = live_harness_new ("tpuinfer model=@mock batch@ batch-size=4");

  /* Each frame replaces the last long before that one's own deadline. */
  gst_harness_set_drop_buffers (h, TRUE);
  mock_hold ();
  mock_allow_all ();
  while (mock_count_runs () == 0) {
    GstBuffer *frame = small_frame_new (0);

    GST_BUFFER_DURATION (frame) = 10 * FRAME_TIME;
    fail_unless_equals_int (gst_harness_push (h, frame), GST_FLOW_OK);
  }
}
GST_END_TEST;

GST_START_TEST (test_in_sync_mode_frames_that_came_during_a_run_are_skipped)
{
  g_autoptr (GstHarness) h = live_harness_new (ONE_AT_A_TIME " mode=sync");

  /* At a frame a microsecond, any run outlasts the next one. */
  gst_harness_set_src_caps_str (h, "video/x-raw,format=RGB,width=8,height=8,framerate=1000000/1");
  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) frame = small_frame_new (0);

    GST_BUFFER_PTS (frame) = i < 2 ? i * GST_USECOND : 3600 * GST_SECOND;
    frame = gst_harness_push_and_pull (h, frame);
    fail_unless_equals_int (get_inference (frame, 0).status,
                            i == 1 ? GST_TPU_STATUS_SKIPPED : GST_TPU_STATUS_DONE);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_late_inference_gives_its_buffer_back_without_another_frame)
{
  g_autoptr (GstHarness) h = live_harness_new (ONE_AT_A_TIME " max-latency=0");
  g_autoptr (GAsyncQueue) freed = g_async_queue_new ();
  GstBuffer *waits = small_frame_new (2);

  gst_mini_object_weak_ref (GST_MINI_OBJECT (waits), (GstMiniObjectNotify) g_async_queue_push,
                            freed);
  mock_hold ();
  push_small_frames (h, 1, 1);
  mock_wait_for_run (0);
  gst_harness_push (h, waits);
  assert_next_frame (h, 1, GST_TPU_STATUS_SKIPPED);
  assert_next_frame (h, 2, GST_TPU_STATUS_SKIPPED);
  mock_allow_all ();
  fail_unless (g_async_queue_pop (freed) == waits);
}
GST_END_TEST;

TEST_SUITE (infer_live, test_the_newest_waiting_frame_is_inferred_and_the_rest_are_not_read,
            test_a_file_or_when_busy_wait_infers_every_frame,
            test_video_flows_past_a_stuck_model_and_its_result_rides_on_a_later_frame,
            test_a_stuck_stream_does_not_block_another_of_the_same_model,
            test_a_batch_does_not_wait_for_a_silent_camera, test_two_cameras_share_a_batch,
            test_interval_can_change_while_playing, test_frames_that_qos_calls_late_are_skipped,
            test_qos_does_not_make_a_files_decoder_drop_frames,
            test_the_latency_covers_the_model_and_changes_are_announced,
            test_a_pool_of_the_size_asked_for_never_runs_dry,
            test_a_pool_that_cannot_grow_never_runs_dry,
            test_models_in_a_row_share_a_pool_that_cannot_grow,
            test_without_a_rate_the_timestamps_say_how_long_frames_can_be_held,
            test_a_file_holds_enough_frames_to_fill_a_batch_at_any_interval,
            test_gaps_and_renegotiation_get_past_a_stuck_model,
            test_no_more_latency_is_reported_than_the_frames_held_can_cover,
            test_a_fast_camera_is_inferred_though_its_batch_never_fills,
            test_in_sync_mode_frames_that_came_during_a_run_are_skipped,
            test_a_late_inference_gives_its_buffer_back_without_another_frame);
