/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How many buffers the elements ask of a source, and how many of them they hold. */

#include "gst/tpu-test-element.h"

#define INFER "tpuinfer model=@mock@ instances=1"
#define GREEDY "tpuinfer model=@mock batch@ device=mock:0 instances=8 batch-size=8"
#define FRAME_SIZE (8 * 8 * 3)
#define N_FRAMES 60

static const gchar *const chains[] = {
  INFER,
  INFER " max-latency=5000000000",
  "tpuconvert ! " GREEDY " ! tputrack",
  INFER " max-frames=2 ! tputrack ! " INFER " ! " INFER " max-frames=3",
  GREEDY " ! tputrack ! " GREEDY " ! tputrack ! " GREEDY " ! tpumeta location=/dev/null",
};

/* Returns: the minimum that an allocation query comes back with */
static guint
ask (GstHarness *h)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (SMALL_CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  guint size, min;

  fail_unless (gst_pad_peer_query (h->srcpad, query));
  gst_query_parse_nth_allocation_pool (query, 0, NULL, &size, &min, NULL);
  fail_unless_equals_int (size, FRAME_SIZE);
  return min;
}

/* Returns: (transfer full): an active pool of @count buffers */
static GstBufferPool *
pool_new (guint count, gboolean states_size)
{
  GstBufferPool *pool = gst_buffer_pool_new ();
  GstStructure *config = gst_buffer_pool_get_config (pool);

  gst_buffer_pool_config_set_params (config, NULL, FRAME_SIZE, count, count);
  fail_unless (gst_buffer_pool_set_config (pool, config) &&
               gst_buffer_pool_set_active (pool, TRUE));
  /* The pool has taken its limits from the structure, and keeps that only to show it. */
  if (!states_size)
    gst_buffer_pool_config_set_params (config, NULL, 0, 0, 0);
  return pool;
}

/* A pool that runs dry hangs this. */
static void
push_from_pool (GstHarness *h, GstBufferPool *pool, guint count)
{
  for (guint i = 0; i < count; i++) {
    GstBuffer *frame;

    fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &frame, NULL), GST_FLOW_OK);
    gst_buffer_memset (frame, 0, i, FRAME_SIZE);
    GST_BUFFER_PTS (frame) = i * FRAME_TIME;
    fail_unless_equals_int (gst_harness_push (h, frame), GST_FLOW_OK);
  }
}

GST_START_TEST (test_all_elements_together_ask_for_few_buffers)
{
  for (guint i = 0; i < 2 * G_N_ELEMENTS (chains); i++) {
    g_autoptr (GstHarness) h =
        i % 2 ? live_harness_new (chains[i / 2]) : harness_new (chains[i / 2], SMALL_CAPS);
    guint min = ask (h);

    fail_unless (min >= 4 && min <= 10, "%s asks for %u", chains[i / 2], min);
    fail_unless_equals_int (ask (h), min);
  }
}
GST_END_TEST;

GST_START_TEST (test_the_branches_of_a_tee_count_too)
{
  g_autoptr (GstHarness) h = live_harness_new (
      INFER " ! tee name=t ! queue ! " INFER " ! fakesink async=false t. ! queue ! identity");

  fail_unless (ask (h) <= 10);
}
GST_END_TEST;

GST_START_TEST (test_no_pool_runs_dry_behind_a_stuck_model)
{
  for (guint i = 0; i < G_N_ELEMENTS (chains); i++) {
    /* 0 stands for as many as were asked for. */
    for (guint count = 0; count <= 4; count += count ? 1 : 3) {
      for (guint states_size = 0; states_size < 2; states_size++) {
        g_autoptr (GstHarness) h = live_harness_new (chains[i]);
        g_autoptr (GstBufferPool) pool = pool_new (count ? count : ask (h), states_size);

        gst_harness_set_drop_buffers (h, TRUE);
        mock_hold ();
        push_from_pool (h, pool, N_FRAMES);
        mock_allow_all ();
        gst_buffer_pool_set_active (pool, FALSE);
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_large_pool_lends_no_more_than_was_asked_for)
{
  g_autoptr (GstHarness) h = live_harness_new (INFER " max-latency=5000000000 ! " INFER);
  g_autoptr (GstBufferPool) pool = pool_new (32, TRUE);
  g_autoptr (GPtrArray) spare = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  GstBufferPoolAcquireParams at_once = { .flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT };
  guint asked = ask (h);
  GstBuffer *buffer;

  mock_hold ();
  push_from_pool (h, pool, N_FRAMES);
  while (gst_buffer_pool_acquire_buffer (pool, &buffer, &at_once) == GST_FLOW_OK)
    g_ptr_array_add (spare, buffer);
  fail_unless (spare->len >= 32 - asked && spare->len < 30, "%u are spare", spare->len);
  mock_allow_all ();
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST;

GST_START_TEST (test_frames_of_a_small_pool_wait_as_copies_for_their_own_results)
{
  g_autoptr (GstHarness) h = live_harness_new (INFER);
  g_autoptr (GstBufferPool) pool = pool_new (4, FALSE);

  mock_hold ();
  push_from_pool (h, pool, 12);
  mock_allow_all ();
  for (guint i = 0; i < 12; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (h), same = small_frame_new (i);
    guint8 pixels[FRAME_SIZE];

    gst_buffer_extract (same, 0, pixels, FRAME_SIZE);
    fail_unless_equals_int (gst_buffer_memcmp (frame, 0, pixels, FRAME_SIZE), 0);
    fail_unless_equals_uint64 (GST_BUFFER_PTS (frame), i * FRAME_TIME);
    /* A frame that the pool can spare is not copied. */
    fail_unless_equals_int (frame->pool == pool, i == 0);
    if (i == 11)
      fail_unless_equals_int (get_inference (frame, 0).status, GST_TPU_STATUS_DONE);
  }
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST;

GST_START_TEST (test_frames_that_wait_out_the_latency_downstream_do_not_drain_the_pool)
{
  g_autoptr (GstHarness) h = live_harness_new (INFER " mode=sync");
  g_autoptr (GstBufferPool) pool = pool_new (4, FALSE);

  /* The harness keeps every frame, as a queue before a sink that syncs would. */
  gst_harness_push_upstream_event (h, gst_event_new_latency (3600 * GST_SECOND));
  push_from_pool (h, pool, N_FRAMES);
  fail_unless_equals_int (gst_harness_buffers_in_queue (h), N_FRAMES);
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST;

GST_START_TEST (test_frames_that_cannot_be_copied_leave_sooner)
{
  for (guint count = 0; count <= 4; count += 4) {
    g_autoptr (GstHarness) h = live_harness_new (INFER " ! " INFER);
    g_autoptr (GstCaps) caps = gst_caps_from_string (SMALL_CAPS);
    g_autoptr (GstBufferPool) pool = pool_new (count ? count : ask (h), FALSE);

    gst_caps_set_features_simple (caps, gst_caps_features_new ("memory:DMABuf", NULL));
    gst_harness_set_src_caps (h, g_steal_pointer (&caps));
    gst_harness_set_drop_buffers (h, TRUE);
    mock_hold ();
    push_from_pool (h, pool, N_FRAMES);
    fail_unless (gst_harness_buffers_received (h) >= N_FRAMES - 9);
    mock_allow_all ();
    gst_buffer_pool_set_active (pool, FALSE);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_query_before_the_caps_or_without_any_is_answered_soundly)
{
  static const gchar *const lines[] = { "tputrack", INFER, "tpuconvert",
                                        "tpumeta location=/dev/null" };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (lines); i++) {
    g_autofree gchar *line = expand_models (lines[i / 2]);
    g_autoptr (GstHarness) h = gst_harness_new_parse (line);
    g_autoptr (GstCaps) caps = i % 2 ? gst_caps_from_string (SMALL_CAPS) : NULL;
    g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
    guint size;

    fail_unless (gst_pad_peer_query (h->srcpad, query));
    for (guint j = 0; j < gst_query_get_n_allocation_pools (query); j++) {
      gst_query_parse_nth_allocation_pool (query, j, NULL, &size, NULL, NULL);
      fail_unless_equals_int (size, FRAME_SIZE);
    }
  }
}
GST_END_TEST;

TEST_SUITE (infer_pools, test_all_elements_together_ask_for_few_buffers,
            test_the_branches_of_a_tee_count_too, test_no_pool_runs_dry_behind_a_stuck_model,
            test_a_large_pool_lends_no_more_than_was_asked_for,
            test_frames_of_a_small_pool_wait_as_copies_for_their_own_results,
            test_frames_that_wait_out_the_latency_downstream_do_not_drain_the_pool,
            test_frames_that_cannot_be_copied_leave_sooner,
            test_a_query_before_the_caps_or_without_any_is_answered_soundly);
