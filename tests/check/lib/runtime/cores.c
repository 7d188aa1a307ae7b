/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How the CPU's background gives way to urgent work, and to nothing else. */

#include "runtime/tpu-cpu.h"
#include "tpu-test-client.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

static const TpuModelSettings background_settings = { .instances = 1, .priority = 1 };

static gboolean
add_input (TpuRequest *request, TpuModel *model, GError **error)
{
  g_autoptr (TpuTensor) input = input_new (model, 1);

  return tpu_request_add_input (request, "image", input, error);
}

/* Only a signal ends this poll, and it returns once the handler has: after a pause. */
static gboolean
fill_after_three_pauses (TpuRequest *request, gpointer model, GError **error)
{
  for (guint i = 0; i < 3; i++)
    poll (NULL, 0, -1);
  return add_input (request, model, error);
}

/* A pause would end this poll early. */
static gboolean
fill_without_a_pause (TpuRequest *request, gpointer model, GError **error)
{
  fail_unless_equals_int (poll (NULL, 0, 50), 0);
  return add_input (request, model, error);
}

static void
run_filled (TpuQueue *queue, TpuModel *model, TpuFillFunc fill)
{
  g_autoptr (TpuRequest) request = tpu_request_new (model);

  tpu_request_set_fill (request, fill, model);
  fail_unless (tpu_request_add_output (request, "scores", NULL, NULL));
  fail_unless (tpu_queue_run (queue, request, NULL));
  fail_unless_equals_int (get_output_tag (request, 0), 1);
}

/* The urgent run never ends here, so the pauses must end by themselves. */
static void
assert_background_pauses (void)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) background = open_queue ("", &background_settings, &model);
  g_autoptr (TpuQueue) urgent = tpu_queue_new (model, 0, NULL);

  mock_hold ();
  mock_allow (1, FALSE);
  submit_tag (urgent, model, 2);
  run_filled (background, model, fill_after_three_pauses);
}

GST_START_TEST (test_the_background_runs_as_any_other_program_does)
{
  const TpuModelSettings settings = { .instances = 1, .threads = 2, .priority = 1 };
  gint own_nice = getpriority (PRIO_PROCESS, 0);
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) background = open_queue ("", &settings, &model);

  fail_unless_equals_int (mock_get_counts ().load_nice, own_nice);
  mock_hold ();
  submit_tag (background, model, 1);
  fail_unless_equals_int (mock_wait_for_run (0).nice, own_nice);
}
GST_END_TEST;

GST_START_TEST (test_the_background_pauses_on_an_urgent_core_but_never_for_good)
{
  keep_to_one_core ();
  assert_background_pauses ();
}
GST_END_TEST;

/* Urgent work on one of the CPU's devices pauses the background on another, either way round. */
GST_START_TEST (test_devices_that_share_the_cpu_share_its_priorities)
{
  static const gchar *const devices[] = { "cpu", "twin:cpu" };

  keep_to_one_core ();
  mock_install_twin (TRUE);
  for (guint i = 0; i < G_N_ELEMENTS (devices); i++) {
    g_autoptr (TpuModel) slow = NULL, fast = NULL;
    g_autoptr (TpuQueue) background =
        open_queue ("", &(TpuModelSettings){ .devices = devices[i], .priority = 1 }, &slow);
    g_autoptr (TpuQueue) urgent =
        open_queue ("", &(TpuModelSettings){ .devices = devices[!i] }, &fast);

    mock_hold ();
    mock_allow (1, FALSE);
    submit_tag (urgent, fast, 2);
    run_filled (background, slow, fill_after_three_pauses);
  }
}
GST_END_TEST;

GST_START_TEST (test_urgent_work_beside_the_cpu_pauses_nothing)
{
  g_autoptr (TpuModel) slow = NULL, fast = NULL;
  g_autoptr (TpuQueue) background = NULL, urgent = NULL;

  keep_to_one_core ();
  mock_install_twin (TRUE);
  background = open_queue ("", &background_settings, &slow);
  urgent = open_queue ("", &(TpuModelSettings){ .devices = "twin:gpu" }, &fast);
  mock_hold ();
  mock_allow (1, FALSE);
  submit_tag (urgent, fast, 2);
  run_filled (background, slow, fill_without_a_pause);
}
GST_END_TEST;

GST_START_TEST (test_an_idle_urgent_stream_pauses_nothing)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) background = NULL, urgent = NULL;

  keep_to_one_core ();
  background = open_queue ("", &background_settings, &model);
  urgent = tpu_queue_new (model, 0, NULL);
  fail_unless (urgent != NULL);
  run_filled (background, model, fill_without_a_pause);
}
GST_END_TEST;

GST_START_TEST (test_the_background_keeps_the_cores_that_urgent_work_leaves)
{
  const TpuModelSettings settings = { .instances = 1, .threads = 1, .priority = 1 };
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) background = open_queue ("", &settings, &model);
  g_autoptr (TpuQueue) urgent = tpu_queue_new (model, 0, NULL);

  mock_hold ();
  mock_allow (1, FALSE);
  submit_tag (urgent, model, 2);
  run_filled (background, model,
              tpu_cpu_count_cores () > 1 ? fill_without_a_pause : fill_after_three_pauses);
}
GST_END_TEST;

static gint n_usable_cores;

static gboolean
fill_and_count_cores (TpuRequest *request, gpointer model, GError **error)
{
  cpu_set_t allowed;

  fail_unless (sched_getaffinity (0, sizeof allowed, &allowed) == 0);
  n_usable_cores = CPU_COUNT (&allowed);
  return add_input (request, model, error);
}

GST_START_TEST (test_the_background_keeps_off_an_urgent_core_while_it_is_used)
{
  const TpuModelSettings settings = { .instances = 2, .threads = 1, .priority = 1 };
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) background = open_queue ("", &settings, &model);
  g_autoptr (TpuQueue) urgent = tpu_queue_new (model, 0, NULL);
  gint all;

  mock_hold ();
  mock_allow (1, FALSE);
  run_filled (background, model, fill_and_count_cores);
  all = n_usable_cores;

  /* An urgent run claims its core only if the background is at work as it starts. */
  submit_tag (background, model, 3);
  submit_tag (urgent, model, 2);
  mock_wait_for_run (2);
  mock_allow (3, FALSE);
  tpu_queue_sync (background);
  run_filled (background, model, fill_and_count_cores);
  fail_unless_equals_int (n_usable_cores, tpu_cpu_count_cores () > 1 ? all - 1 : all);

  mock_allow (2, FALSE);
  tpu_queue_sync (urgent);
  run_filled (background, model, fill_and_count_cores);
  fail_unless_equals_int (n_usable_cores, all);
}
GST_END_TEST;

static volatile sig_atomic_t n_signals;

static void
count_signal (gint number)
{
  n_signals++;
}

GST_START_TEST (test_the_application_gets_its_own_signals_and_none_of_ours)
{
  keep_to_one_core ();
  sigaction (SIGURG, &(struct sigaction){ .sa_handler = count_signal }, NULL);
  assert_background_pauses ();
  fail_unless_equals_int (n_signals, 0);
  fail_unless (raise (SIGURG) == 0);
  fail_unless_equals_int (n_signals, 1);
}
GST_END_TEST;

GST_START_TEST (test_pausing_works_where_the_application_blocks_signals)
{
  sigset_t signals;

  keep_to_one_core ();
  sigemptyset (&signals);
  sigaddset (&signals, SIGURG);
  pthread_sigmask (SIG_BLOCK, &signals, NULL);
  assert_background_pauses ();
}
GST_END_TEST;

TEST_SUITE (cores, test_the_background_runs_as_any_other_program_does,
            test_the_background_pauses_on_an_urgent_core_but_never_for_good,
            test_devices_that_share_the_cpu_share_its_priorities,
            test_urgent_work_beside_the_cpu_pauses_nothing,
            test_an_idle_urgent_stream_pauses_nothing,
            test_the_background_keeps_the_cores_that_urgent_work_leaves,
            test_the_background_keeps_off_an_urgent_core_while_it_is_used,
            test_the_application_gets_its_own_signals_and_none_of_ours,
            test_pausing_works_where_the_application_blocks_signals);
