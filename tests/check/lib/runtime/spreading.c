/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How idle instances and cores shorten one request: its shares, and the wide instance. */

#include "runtime/tpu-solo.h"
#include "tpu-test-client.h"

/* A device whose room does not depend on this machine's cores. */
static const TpuModelSettings two_instances = { .devices = "mock:0", .instances = 2 };

typedef struct {
  TpuModel *model;
  guint8 tag, count;
} Tiles;

static gboolean
fill (TpuRequest *request, gpointer user_data, GError **error)
{
  const Tiles *tiles = user_data;

  for (guint i = 0; i < tiles->count; i++) {
    g_autoptr (TpuTensor) input = input_new (tiles->model, tiles->tag + i);

    fail_unless (tpu_request_add_input (request, "image", input, error));
  }
  return TRUE;
}

static TpuRequest *
submit_tiles (TpuQueue *queue, Tiles *tiles)
{
  TpuRequest *request = request_new (tiles->model, 0, 0);

  tpu_request_set_fill (request, fill, tiles);
  tpu_request_set_replaceable (request);
  submit (queue, request);
  return request;
}

static void
assert_whole (TpuRequest *request, const Tiles *tiles)
{
  fail_unless_equals_int (wait_for_done (request), -1);
  fail_unless_equals_int (count_done (request), 1);
  for (guint i = 0; i < tiles->count; i++)
    fail_unless_equals_int (get_output_tag (request, i), tiles->tag + i);
  fail_if (tpu_request_get_output (request, "scores", tiles->count));
}

static void
assert_run (guint index, guint8 tag)
{
  fail_unless_equals_int (mock_wait_for_run (index).tags[0], tag);
}

/* The first and the last of the tiles start together, in either order. */
static void
assert_both_ends_run (const Tiles *tiles)
{
  guint8 a = mock_wait_for_run (0).tags[0], b = mock_wait_for_run (1).tags[0];

  fail_unless_equals_int (MIN (a, b), tiles->tag);
  fail_unless_equals_int (MAX (a, b), tiles->tag + tiles->count - 1);
}

GST_START_TEST (test_tiles_run_side_by_side_and_keep_their_order)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &two_instances, &model);
  g_autoptr (TpuRequest) request = NULL;
  Tiles tiles = { model, 1, 5 };
  const TpuTiming *timing;
  gint64 sum = 0;

  mock_hold ();
  request = submit_tiles (queue, &tiles);
  assert_both_ends_run (&tiles);
  mock_allow (5, FALSE);
  assert_run (2, 4);
  mock_allow (1, FALSE);
  assert_run (3, 2);
  mock_allow (2, FALSE);
  assert_run (4, 3);
  mock_allow_all ();
  assert_whole (request, &tiles);
  fail_unless_equals_int (mock_count_runs (), 5);

  timing = tpu_request_get_timing (request);
  fail_unless_equals_int (timing->events->len, 5);
  for (guint i = 0; i < 5; i++) {
    const TpuEvent *event = &g_array_index (timing->events, TpuEvent, i);

    fail_unless (event->submitted >= (i > 0 ? event[-1].submitted : timing->submitted));
    fail_unless (event->completed <= timing->completed);
    sum += event->completed - event->submitted;
  }
  fail_unless_equals_int64 (timing->device_ns, sum);
}
GST_END_TEST;

GST_START_TEST (test_a_frame_is_finished_before_its_streams_next_begins)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &two_instances, &model);
  g_autoptr (TpuRequest) request = NULL, next = NULL;
  Tiles tiles = { model, 1, 3 }, later = { model, 10, 1 };

  mock_hold ();
  request = submit_tiles (queue, &tiles);
  assert_both_ends_run (&tiles);
  next = submit_tiles (queue, &later);
  mock_allow (3, FALSE);
  assert_run (2, 2);
  mock_allow_all ();
  assert_whole (request, &tiles);
  assert_whole (next, &later);
}
GST_END_TEST;

GST_START_TEST (test_another_stream_gets_a_lent_instance_back)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &two_instances, &model);
  g_autoptr (TpuQueue) other = tpu_queue_new (model, 0, NULL);
  g_autoptr (TpuRequest) request = NULL, single = NULL;
  Tiles tiles = { model, 1, 4 }, one = { model, 10, 1 };

  mock_hold ();
  request = submit_tiles (queue, &tiles);
  assert_both_ends_run (&tiles);
  single = submit_tiles (other, &one);
  mock_allow (4, FALSE);
  assert_run (2, 10);
  mock_allow_all ();
  assert_whole (request, &tiles);
  assert_whole (single, &one);
}
GST_END_TEST;

GST_START_TEST (test_spread_tiles_give_way_to_urgent_work)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) urgent = open_queue ("", &two_instances, &model);
  g_autoptr (TpuQueue) queue = tpu_queue_new (model, 1, NULL);
  g_autoptr (TpuRequest) request = NULL, first = NULL, second = NULL;
  Tiles tiles = { model, 1, 6 }, a = { model, 10, 1 }, b = { model, 11, 1 };

  mock_hold ();
  request = submit_tiles (queue, &tiles);
  assert_both_ends_run (&tiles);
  first = submit_tiles (urgent, &a);
  second = submit_tiles (urgent, &b);
  mock_allow (1, FALSE);
  assert_run (2, 10);
  mock_allow (6, FALSE);
  assert_run (3, 11);
  mock_allow_all ();
  assert_whole (request, &tiles);
  assert_whole (first, &a);
  assert_whole (second, &b);
  tpu_queue_sync (urgent);
  fail_unless_equals_int (mock_count_runs (), 8);
}
GST_END_TEST;

GST_START_TEST (test_cancelling_ends_every_share)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &two_instances, &model);

  for (guint count = 2; count <= 4; count += 2) {
    g_autoptr (TpuRequest) request = NULL;
    Tiles tiles = { model, 1, count };

    mock_hold ();
    request = submit_tiles (queue, &tiles);
    assert_both_ends_run (&tiles);
    /* With two tiles, that may leave only the share running. */
    if (count == 2)
      mock_allow (1, FALSE);
    tpu_queue_cancel (queue);
    tpu_queue_sync (queue);
    fail_unless_equals_int (wait_for_done (request), TPU_ERROR_CANCELLED);
    fail_unless_equals_int (count_done (request), 1);
    fail_unless_equals_int (mock_count_runs (), 2);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_failure_at_either_end_fails_the_request)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &two_instances, &model);
  Tiles tiles = { model, 1, 2 };

  for (guint8 failing = 1; failing <= 2; failing++) {
    g_autoptr (TpuRequest) request = NULL;

    mock_hold ();
    request = submit_tiles (queue, &tiles);
    assert_both_ends_run (&tiles);
    mock_allow (1, failing == 1);
    mock_allow (2, failing == 2);
    fail_unless_equals_int (wait_for_done (request), TPU_ERROR_FAILED);
    fail_if (tpu_request_get_output (request, "scores", 0));
  }
}
GST_END_TEST;

/* Only the CPU gains from cutting a batch that its model could run at once. */
GST_START_TEST (test_batches_are_cut_alike_whatever_the_load)
{
  static const struct {
    const gchar *words, *device;
    guint runs;
  } cases[] = { { "batch", "cpu", 2 }, { "batch", "mock:0", 1 }, { "four", "mock:0", 2 } };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (TpuModel) model = NULL;
    g_autoptr (TpuQueue) queue = open_queue (
        cases[i].words, &(TpuModelSettings){ .devices = cases[i].device, .instances = 2 }, &model);
    g_autoptr (GPtrArray) requests =
        g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_request_unref);
    Tiles tiles = { model, 1, 7 };

    mock_hold ();
    mock_allow_all ();
    for (guint n = 0; n < 50; n++)
      g_ptr_array_add (requests, submit_tiles (queue, &tiles));
    for (guint n = 0; n < 50; n++)
      assert_whole (requests->pdata[n], &tiles);
    fail_unless_equals_int (mock_count_runs (), 50 * cases[i].runs);
  }
}
GST_END_TEST;

/* Returns: the threads of the instance that ran one live frame, which takes 2 ms or more */
static guint
run_live_frame (TpuQueue *queue, TpuModel *model)
{
  Tiles one = { model, 1, 1 };
  g_autoptr (TpuRequest) request = NULL;
  MockRun run;

  mock_hold ();
  request = submit_tiles (queue, &one);
  run = mock_wait_for_run (0);
  g_usleep (2000);
  mock_allow_all ();
  assert_whole (request, &one);
  tpu_queue_sync (queue);
  return run.threads;
}

GST_START_TEST (test_only_a_lone_live_stream_gets_more_threads)
{
  g_autoptr (TpuModel) model = NULL, single = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &(TpuModelSettings){ 0 }, &model);
  g_autoptr (TpuQueue) other = tpu_queue_new (model, 0, NULL);
  guint instances, usual, wide;

  single = open_model ("", &(TpuModelSettings){ .instances = 1 });
  tpu_model_get_counts (model, &instances, &usual);
  tpu_model_get_counts (single, &instances, &wide);
  while (run_live_frame (queue, model) != wide)
    continue;
  for (guint i = 0; i < 2 * TPU_SOLO_STREAK; i++)
    fail_unless_equals_int (run_live_frame (i % 2 ? queue : other, model), usual);

  mock_hold ();
  mock_allow_all ();
  for (guint i = 0; i < 2 * TPU_SOLO_STREAK; i++) {
    submit_tag (queue, model, 1);
    fail_unless_equals_int (mock_wait_for_run (i).threads, usual);
    tpu_queue_sync (queue);
  }
}
GST_END_TEST;

/* Returns: how many frames in a hundred go wide, of a camera with these times in milliseconds */
static guint
simulate (gint64 gap, gint64 cost, gint64 wide_time)
{
  TpuSolo solo = { .threads = 1, .wide_threads = 4 };
  guint count = 0;

  cost *= TPU_MILLISECOND;
  for (gint64 i = 1; i <= 10000; i++) {
    gint64 now = i * gap * TPU_MILLISECOND;

    tpu_solo_see_request (&solo, i > 1, now);
    /* Every hundredth run stalls. */
    if (tpu_solo_goes_wide (&solo, cost, now))
      tpu_solo_learn (&solo, cost, (count++ % 100 ? wide_time : 500) * TPU_MILLISECOND, now);
  }
  return count / 100;
}

GST_START_TEST (test_the_wide_instance_is_used_where_it_is_faster_and_keeps_up)
{
  fail_unless_equals_int (simulate (33, 10, 4), 99);
  fail_unless_equals_int (simulate (33, 60, 20), 99);
  fail_unless (simulate (33, 10, 11) <= 15);
  fail_unless (simulate (33, 100, 40) <= 5);
  fail_unless_equals_int (simulate (33, 200, 60), 0);
}
GST_END_TEST;

TEST_SUITE (spreading, test_tiles_run_side_by_side_and_keep_their_order,
            test_a_frame_is_finished_before_its_streams_next_begins,
            test_another_stream_gets_a_lent_instance_back,
            test_spread_tiles_give_way_to_urgent_work, test_cancelling_ends_every_share,
            test_a_failure_at_either_end_fails_the_request,
            test_batches_are_cut_alike_whatever_the_load,
            test_only_a_lone_live_stream_gets_more_threads,
            test_the_wide_instance_is_used_where_it_is_faster_and_keeps_up);
