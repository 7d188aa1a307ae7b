/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Sharing, devices, instances and priorities, on real threads. */

#include "runtime/tpu-cpu.h"
#include "tpu-test-client.h"

static const TpuModelSettings on_accelerator = { .devices = "mock:0" };

static void
assert_open_fails (const TpuModelSettings *settings, TpuError code, const gchar *part)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static ("MOCK", 4);
  g_autoptr (GError) error = NULL;

  mock_install ();
  fail_if (tpu_model_open_source (&(TpuSource){ "test.mock", .bytes = bytes }, settings, &error));
  fail_unless (g_error_matches (error, TPU_ERROR, code));
  assert_contains (error->message, part);
}

/* Lets each run through in turn, and checks their tags against the digits of @order. */
static void
assert_run_order (const gchar *order)
{
  for (guint i = 0; order[i]; i++) {
    guint8 tag = mock_wait_for_run (i).tags[0];

    fail_unless (tag == order[i] - '0', "run %u was %u, not as in %s", i, tag, order);
    mock_allow (tag, FALSE);
  }
}

GST_START_TEST (test_the_same_model_is_loaded_once)
{
  const TpuModelSettings settings = { .instances = 3, .threads = 1 };
  TpuModel *first = open_model ("a", &settings), *second = open_model ("a", &settings);
  g_autoptr (TpuModel) different = open_model ("b", &settings);

  fail_unless (first == second && first != different);
  fail_unless_equals_int (mock_get_counts ().loads, 6);
  fail_unless_equals_int (mock_get_counts ().with_sibling, 4);
  tpu_model_unref (first);
  fail_unless_equals_int (mock_get_counts ().unloads, 0);
  tpu_model_unref (second);
  fail_unless_equals_int (mock_get_counts ().unloads, 3);
}
GST_END_TEST;

static gpointer
open_on_thread (gpointer settings)
{
  return open_model ("", settings);
}

GST_START_TEST (test_instances_are_built_in_parallel_or_in_turn)
{
  for (guint serial = 0; serial < 2; serial++) {
    TpuModelSettings settings = { .instances = 4, .serial_load = serial };
    GThread *thread;

    mock_hold_loads (TRUE, 1);
    thread = g_thread_new ("open", open_on_thread, &settings);
    mock_wait_for_loading (serial ? 1 : 3);
    fail_unless_equals_int (mock_get_counts ().loading, serial ? 1 : 3);
    mock_hold_loads (FALSE, 0);
    tpu_model_unref (g_thread_join (thread));
  }
}
GST_END_TEST;

GST_START_TEST (test_devices_are_listed_and_opened_by_id)
{
  g_autoptr (GPtrArray) devices = NULL;
  g_autoptr (GError) error = NULL;
  TpuDevice *device;

  mock_install ();
  devices = tpu_device_list (NULL);
  fail_unless_equals_string (tpu_device_get_id (devices->pdata[0]), "cpu");
  fail_unless (tpu_device_open ("any", NULL) == devices->pdata[0]);
  device = tpu_device_open ("mock:1", NULL);
  fail_unless (g_ptr_array_find (devices, device, NULL));
  fail_unless_equals_string (tpu_device_get_kind (device), "npu");
  fail_unless_equals_string (tpu_device_get_version (device), "Mock 1");

  fail_if (tpu_device_open ("mock:2", &error));
  assert_contains (error->message, "no device 'mock:2'");
  assert_open_fails (&(TpuModelSettings){ .devices = "cpu,mock:7" }, TPU_ERROR_DEVICE,
                     "mock:0, mock:1");
}
GST_END_TEST;

GST_START_TEST (test_options_go_to_all_devices_or_to_one)
{
  static const gchar *const cases[][2] = {
    { "colour=red", "red" },
    { "mock:0/colour=blue, colour = red", "blue" },
    { "colour=red,cpu/colour=green,", "red" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    MockCounts counts;

    tpu_model_unref (
        open_model ("", &(TpuModelSettings){ .devices = "cpu,mock:0", .options = cases[i][0] }));
    counts = mock_get_counts ();
    fail_unless_equals_string (counts.options, cases[i][1]);
  }
  assert_open_fails (&(TpuModelSettings){ .options = "colour" }, TPU_ERROR_SETTINGS, "name=value");
  assert_open_fails (&(TpuModelSettings){ .options = "mock:1/colour=red" }, TPU_ERROR_SETTINGS,
                     "'mock:1'");
}
GST_END_TEST;

GST_START_TEST (test_defaults_follow_the_affinity_mask)
{
  g_autoptr (TpuModel) model = NULL;

  keep_to_one_core ();
  model = open_model ("", NULL);
  fail_unless_equals_int (tpu_model_get_concurrency (model), 1);
}
GST_END_TEST;

GST_START_TEST (test_the_tightest_cgroup_quota_counts)
{
  static const gchar *const files[][2] = {
    { "cg/cpu.max", "max 100000\n" },
    { "cg/site/cpu.max", "250000 100000\n" },
    { "cg/site/app/cpu.max", "800000 100000\n" },
    { "cg/cpu,cpuacct/cpu.cfs_quota_us", "150000\n" },
    { "cg/cpu,cpuacct/cpu.cfs_period_us", "100000\n" },
  };
  g_autofree gchar *root = test_temp_path ("cg");
  g_autofree gchar *unified = test_write_file ("unified", "0::/site/app\n", -1);
  g_autofree gchar *old = test_write_file ("old", "5:memory:/site\n3:cpu,cpuacct:/docker/1\n", -1);
  g_autofree gchar *unlimited = test_write_file ("unlimited", "0::/\n", -1);

  for (guint i = 0; i < G_N_ELEMENTS (files); i++)
    g_free (test_write_file (files[i][0], files[i][1], -1));
  fail_unless_equals_int (tpu_cpu_read_quota (unified, root), 3);
  fail_unless_equals_int (tpu_cpu_read_quota (old, root), 2);
  fail_unless (tpu_cpu_read_quota (unlimited, root) == G_MAXUINT);
}
GST_END_TEST;

GST_START_TEST (test_urgent_work_on_the_cpu_never_waits_for_the_background)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) background =
      open_queue ("", &(TpuModelSettings){ .instances = 1, .threads = 2, .priority = 1 }, &model);
  g_autoptr (TpuQueue) urgent = tpu_queue_new (model, 0, NULL);
  g_autoptr (TpuRequest) request = request_new (model, 2, 1);

  mock_hold ();
  submit_tag (background, model, 1);
  mock_wait_for_run (0);
  mock_allow (2, FALSE);
  fail_unless (tpu_queue_run (urgent, request, NULL));
}
GST_END_TEST;

GST_START_TEST (test_an_urgent_model_does_not_wait_for_another_on_the_cpu)
{
  const TpuModelSettings all_cores = { .instances = 1, .threads = TPU_MAX_THREADS };
  g_autoptr (TpuModel) slow = NULL, fast = NULL;
  g_autoptr (TpuQueue) slow_queue = open_queue ("slow", &all_cores, &slow);
  g_autoptr (TpuQueue) fast_queue = open_queue ("fast", &all_cores, &fast);

  mock_hold ();
  submit_tag (slow_queue, slow, 1);
  mock_wait_for_run (0);
  submit_tag (slow_queue, slow, 1);
  mock_allow (2, FALSE);
  for (guint i = 0; i < 5; i++) {
    g_autoptr (TpuRequest) request = request_new (fast, 2, 1);

    fail_unless (tpu_queue_run (fast_queue, request, NULL));
  }
}
GST_END_TEST;

GST_START_TEST (test_a_change_of_priority_moves_waiting_requests)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue =
      open_queue ("", &(TpuModelSettings){ .instances = 1, .priority = 5 }, &model);

  mock_hold ();
  submit_tag (queue, model, 1);
  submit_tag (queue, model, 2);
  mock_wait_for_run (0);
  fail_unless (tpu_queue_set_priority (queue, 0, NULL));
  fail_unless_equals_int (mock_wait_for_run (1).tags[0], 2);
}
GST_END_TEST;

GST_START_TEST (test_an_accelerator_serves_models_by_priority)
{
  g_autoptr (TpuModel) a = NULL, b = NULL;
  g_autoptr (TpuQueue) urgent = open_queue ("a", &on_accelerator, &a);
  g_autoptr (TpuQueue) low =
      open_queue ("b", &(TpuModelSettings){ .devices = "mock:0", .priority = 2 }, &b);
  g_autoptr (TpuQueue) middle = tpu_queue_new (b, 1, NULL);

  mock_hold ();
  submit_tag (low, b, 1);
  submit_tag (low, b, 2);
  submit_tag (middle, b, 3);
  submit_tag (urgent, a, 4);
  assert_run_order ("1432");
}
GST_END_TEST;

GST_START_TEST (test_an_accelerator_is_preempted_between_batch_elements)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) urgent = open_queue ("", &on_accelerator, &model);
  g_autoptr (TpuQueue) background = tpu_queue_new (model, 1, NULL);
  g_autoptr (TpuRequest) batch = request_new (model, 1, 3);

  mock_hold ();
  submit (background, batch);
  mock_wait_for_run (0);
  submit_tag (urgent, model, 9);
  assert_run_order ("1923");
  fail_unless_equals_int (wait_for_done (batch), -1);
  for (guint i = 0; i < 3; i++)
    fail_unless_equals_int (get_output_tag (batch, i), 1 + i);
}
GST_END_TEST;

GST_START_TEST (test_instances_run_at_once)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue =
      open_queue ("", &(TpuModelSettings){ .devices = "mock:0", .instances = 3 }, &model);

  mock_hold ();
  for (guint i = 0; i < 5; i++)
    submit_tag (queue, model, i);
  mock_wait_for_run (2);
  fail_unless_equals_int (mock_count_runs (), 3);
}
GST_END_TEST;

GST_START_TEST (test_work_goes_round_a_device_that_is_stuck)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue =
      open_queue ("", &(TpuModelSettings){ .devices = "mock:0,mock:1" }, &model);

  mock_hold ();
  submit_tag (queue, model, 1);
  fail_unless_equals_string (mock_wait_for_run (0).device, "mock:0");
  mock_allow (2, FALSE);
  for (guint i = 1; i < 10; i++) {
    g_autoptr (TpuRequest) request = request_new (model, 2, 1);

    fail_unless (tpu_queue_run (queue, request, NULL));
    fail_unless_equals_string (mock_wait_for_run (i).device, "mock:1");
  }
}
GST_END_TEST;

TEST_SUITE (scheduling, test_the_same_model_is_loaded_once,
            test_instances_are_built_in_parallel_or_in_turn,
            test_devices_are_listed_and_opened_by_id, test_options_go_to_all_devices_or_to_one,
            test_defaults_follow_the_affinity_mask, test_the_tightest_cgroup_quota_counts,
            test_urgent_work_on_the_cpu_never_waits_for_the_background,
            test_an_urgent_model_does_not_wait_for_another_on_the_cpu,
            test_a_change_of_priority_moves_waiting_requests,
            test_an_accelerator_serves_models_by_priority,
            test_an_accelerator_is_preempted_between_batch_elements, test_instances_run_at_once,
            test_work_goes_round_a_device_that_is_stuck);
