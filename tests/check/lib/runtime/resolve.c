/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How a source, `device` and `backend` lead to back ends and devices. The mock and its twin read
 * the same format. */

#include "runtime/tpu-modules.h"
#include "tpu-test-client.h"

#include <string.h>

static TpuModel *
try_model (const gchar *text, TpuModelSettings settings, GError **error)
{
  g_autoptr (GBytes) bytes = g_bytes_new (text, strlen (text));

  return tpu_model_open_source (&(TpuSource){ "test.mock", .bytes = bytes }, &settings, error);
}

static void
assert_refused (const gchar *text, TpuModelSettings settings, TpuError code, const gchar *cause)
{
  g_autoptr (GError) error = NULL;

  fail_if (try_model (text, settings, &error) != NULL);
  fail_unless (strstr (error->message, cause) != NULL, "%s", error->message);
  fail_unless_equals_int (error->code, code);
}

static void
assert_runs_on (TpuModelSettings settings, const gchar *backend, const gchar *device)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &settings, &model);
  MockRun run;

  mock_hold ();
  submit_tag (queue, model, 1);
  run = mock_wait_for_run (0);
  fail_unless_equals_string (run.backend, backend);
  fail_unless_equals_string (run.device, device);
  fail_unless_equals_string (tpu_model_get_backend_name (model), backend);
}

#define WITH(...) ((TpuModelSettings){ __VA_ARGS__ })

GST_START_TEST (test_the_highest_rank_runs_a_format_that_two_read)
{
  mock_install_twin (TRUE);
  assert_runs_on (WITH (.devices = "auto", .backend = "auto"), "twin", "twin:cpu");
  assert_runs_on (WITH (.devices = "mock:1"), "twin", "mock:1");
}
GST_END_TEST;

GST_START_TEST (test_the_device_chooses_the_back_end)
{
  mock_install_twin (TRUE);
  assert_runs_on (WITH (.devices = "cpu"), "mock", "cpu");
  assert_runs_on (WITH (.devices = "mock:0"), "mock", "mock:0");
  assert_runs_on (WITH (.devices = "Twin:GPU"), "twin", "twin:gpu");
}
GST_END_TEST;

GST_START_TEST (test_a_named_back_end_gets_instances_of_its_own)
{
  g_autoptr (TpuModel) other = NULL;

  mock_install_twin (TRUE);
  other = open_model ("", &WITH (.devices = "mock:1"));
  fail_unless (other != NULL);
  assert_runs_on (WITH (.devices = "mock:1", .backend = "mock"), "mock", "mock:1");
  assert_runs_on (WITH (.backend = " Mock"), "mock", "cpu");
}
GST_END_TEST;

GST_START_TEST (test_one_model_runs_through_two_back_ends_at_once)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = NULL;

  mock_install_twin (TRUE);
  queue = open_queue ("", &WITH (.devices = "mock:0,twin:gpu"), &model);
  mock_hold ();
  submit_tag (queue, model, 1);
  fail_unless_equals_string (mock_wait_for_run (0).backend, "mock");
  submit_tag (queue, model, 2);
  fail_unless_equals_string (mock_wait_for_run (1).backend, "twin");

  assert_refused ("MOCK differs", WITH (.devices = "mock:0,twin:gpu"), TPU_ERROR_DEVICE,
                  "other layers in twin on 'twin:gpu' than in mock on 'mock:0'");
}
GST_END_TEST;

GST_START_TEST (test_a_back_end_without_its_library_is_passed_over_unless_it_is_needed)
{
  mock_install_twin (FALSE);
  assert_runs_on (WITH (0), "mock", "cpu");
  assert_refused ("MOCK", WITH (.backend = "twin"), TPU_ERROR_BACKEND, "The twin has no library");
  assert_refused ("MOCK", WITH (.devices = "twin:gpu"), TPU_ERROR_BACKEND, "has no library");
}
GST_END_TEST;

GST_START_TEST (test_a_wrong_choice_is_explained)
{
  const GPtrArray *all;

  mock_install_twin (TRUE);
  assert_refused ("MOCK", WITH (.backend = "twim"), TPU_ERROR_BACKEND,
                  "No back end 'twim' is installed. Install it, or for 'test.mock' set backend= to "
                  "one of: auto, twin, mock.");
  assert_refused ("MOCK", WITH (.backend = "mock", .devices = "twin:gpu"), TPU_ERROR_DEVICE,
                  "The back end 'mock' cannot run 'test.mock' on 'twin:gpu'. Set backend=auto, or "
                  "set device= to one of: cpu, mock:0, mock:1.");
  assert_refused ("MOCK", WITH (.devices = "twin:npu"), TPU_ERROR_DEVICE, "no device 'twin:npu'");

  all = tpu_modules_list ();
  for (guint i = 0; i < all->len; i++) {
    const TpuBackend *backend = all->pdata[i];

    if (!g_str_equal (backend->format, "Mock"))
      assert_refused ("MOCK", WITH (.backend = backend->name), TPU_ERROR_SETTINGS,
                      "cannot read 'test.mock'. Set backend= to one of: auto, twin, mock.");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_guarded_model_takes_only_what_its_back_end_calls_safe)
{
  mock_install_twin (TRUE);
  assert_runs_on (WITH (.backend = "mock", .options = "shade=dark"), "mock", "cpu");
  assert_runs_on (WITH (.backend = "mock", .options = "colour=red", .is_guarded = TRUE), "mock",
                  "cpu");
  assert_refused (
      "MOCK", WITH (.backend = "mock", .options = "colour=red,cpu/shade=dark", .is_guarded = TRUE),
      TPU_ERROR_SETTINGS, "'shade' could");
  assert_refused ("MOCK",
                  WITH (.devices = "cpu,twin:gpu", .options = "colour=red", .is_guarded = TRUE),
                  TPU_ERROR_SETTINGS, "twin does not know it to be safe");
}
GST_END_TEST;

/* A model says where its verdicts may be cached, so a shared one would answer for both. */
GST_START_TEST (test_a_guarded_model_is_shared_only_with_guarded_clients)
{
  g_autoptr (TpuModel) plain = NULL, guarded = NULL, same = NULL;

  mock_install ();
  plain = try_model ("MOCK", WITH (0), NULL);
  guarded = try_model ("MOCK", WITH (.is_guarded = TRUE), NULL);
  same = try_model ("MOCK", WITH (.is_guarded = TRUE), NULL);
  fail_unless (plain && guarded);
  fail_unless (guarded != plain && guarded == same);
}
GST_END_TEST;

static TpuModel *
open_with_weights (const gchar *weights)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static ("MOCK", 4);
  g_autoptr (GHashTable) files =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) g_bytes_unref);

  g_hash_table_insert (files, (gpointer) "test.bin", g_bytes_new (weights, strlen (weights)));
  return tpu_model_open_source (&(TpuSource){ "test.mock", bytes, .side_files = files }, NULL,
                                NULL);
}

GST_START_TEST (test_side_files_reach_the_back_end_and_tell_models_apart)
{
  g_autoptr (TpuModel) bare = NULL, first = NULL, same = NULL, other = NULL;

  mock_install ();
  bare = try_model ("MOCK", WITH (0), NULL);
  first = open_with_weights ("1");
  fail_unless_equals_int (mock_get_counts ().side_files, 1);
  same = open_with_weights ("1");
  other = open_with_weights ("2");
  fail_unless (bare && first && other);
  fail_unless (first == same && first != other && first != bare);
}
GST_END_TEST;

GST_START_TEST (test_an_address_needs_a_back_end_for_its_scheme)
{
  g_autoptr (GError) error = NULL;

  mock_install ();
  fail_if (tpu_source_is_address ("mock:///m"));
  fail_if (tpu_source_is_address (NULL));
  fail_if (tpu_model_open_source (&(TpuSource){ "m", .address = "MOCK:///m" }, NULL, &error));
  fail_unless (g_error_matches (error, TPU_ERROR, TPU_ERROR_BACKEND));
}
GST_END_TEST;

static GAsyncQueue *log_lines;

static void
keep_line (const gchar *domain, GLogLevelFlags level, const gchar *message, gpointer user_data)
{
  g_async_queue_push (log_lines, g_strdup (message));
}

static void
assert_logged (const gchar *wanted)
{
  for (;;) {
    g_autofree gchar *line = g_async_queue_try_pop (log_lines);

    fail_unless (line != NULL, "'%s' was not logged", wanted);
    if (strstr (line, wanted))
      return;
  }
}

GST_START_TEST (test_the_choice_and_a_batch_are_logged)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = NULL;

  log_lines = g_async_queue_new_full (g_free);
  mock_install_twin (FALSE);
  tpu_modules_set_log_func (keep_line);
  queue = open_queue ("batch", &WITH (.instances = 1), &model);
  assert_logged ("'test.mock' cannot run through twin: The twin has no library");
  assert_logged ("'test.mock' runs on cpu through mock");

  for (guint8 tag = 1; tag <= 2; tag++) {
    g_autoptr (TpuRequest) request = request_new (model, tag, 1);

    tpu_request_set_gathering (request, 2, G_MAXINT64);
    submit (queue, request);
  }
  tpu_queue_sync (queue);
  assert_logged ("2 requests of 'test.mock' run as a batch on cpu");
}
GST_END_TEST;

TEST_SUITE (resolve, test_the_highest_rank_runs_a_format_that_two_read,
            test_the_device_chooses_the_back_end, test_a_named_back_end_gets_instances_of_its_own,
            test_one_model_runs_through_two_back_ends_at_once,
            test_a_back_end_without_its_library_is_passed_over_unless_it_is_needed,
            test_a_wrong_choice_is_explained,
            test_a_guarded_model_takes_only_what_its_back_end_calls_safe,
            test_a_guarded_model_is_shared_only_with_guarded_clients,
            test_side_files_reach_the_back_end_and_tell_models_apart,
            test_an_address_needs_a_back_end_for_its_scheme,
            test_the_choice_and_a_batch_are_logged);
