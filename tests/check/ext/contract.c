/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The promises of tpu-backend.h that the runtime hides. Here the test is the back end's host. */

#include "fixture.h"

#define MAX_OUTPUTS 3
#define CONV_SIZE (4 * 4 * 8)

typedef struct {
  TpuRun run;
  TpuRunInput input;
  gboolean wanted[MAX_OUTPUTS];
  gboolean asked[MAX_OUTPUTS];
  gboolean late_ones; /* the input is filled only when memory for an output is asked for */
  gint cancelled;
  GAsyncQueue *polls; /* (nullable): gets an item at each is_cancelled() */
  _Alignas(TPU_TENSOR_ALIGN) gfloat x[32 * 32 * 3 + TPU_TENSOR_ALIGN];
  _Alignas(TPU_TENSOR_ALIGN) gfloat y[MAX_OUTPUTS][CONV_SIZE + TPU_TENSOR_ALIGN];
} Run;

static const TpuBackend *backend;
static GArray *inputs, *outputs;

static void
fill (Run *run, gfloat value)
{
  for (guint i = 0; i < G_N_ELEMENTS (run->x); i++)
    run->x[i] = value;
}

static GModule *
open_library (const gchar *name, const gchar *const *files, const gchar *cure, GError **error)
{
  g_autofree gchar *beside = g_build_filename (EXT_BUILD_DIR, name, files[0], NULL);

  return g_module_open (g_file_test (beside, G_FILE_TEST_EXISTS) ? beside : files[0],
                        G_MODULE_BIND_LOCAL);
}

static gpointer
get_output (TpuRun *base, guint index, const TpuShape *shape, gsize *size, GError **error)
{
  Run *run = (Run *) base;

  if (run->late_ones)
    fill (run, 1);
  run->asked[index] = TRUE;
  tpu_shape_get_size (shape, g_array_index (outputs, TpuLayer, index).type, size);
  return run->y[index];
}

static gboolean
is_cancelled (TpuRun *base)
{
  Run *run = (Run *) base;
  gboolean cancelled = g_atomic_int_get (&run->cancelled);

  if (run->polls)
    g_async_queue_push (run->polls, run);
  return cancelled;
}

static void
ignore_device (const TpuDeviceInfo *info, gpointer user_data)
{
}

static gboolean
open_backend (guint format)
{
  static TpuHost host = { .open_library = open_library,
                          .get_output = get_output,
                          .is_cancelled = is_cancelled };
  g_autofree gchar *path = g_strdup_printf (EXT_BUILD_DIR "/%s/libgsttpu-%s.so",
                                            backend_names[format], backend_names[format]);
  GModule *module = g_module_open (path, G_MODULE_BIND_LOCAL);
  const TpuBackend *(*entry) (const TpuHost *);

  if (module && g_module_symbol (module, "tpu_backend_entry", (gpointer *) &entry)) {
    backend = entry (&host);
    if (backend->list_devices (ignore_device, NULL, NULL))
      return TRUE;
  }
  test_skip ("the back end cannot run");
  return FALSE;
}

static TpuInstance *
load (guint format, const gchar *stem, TpuLoadSettings settings)
{
  g_autoptr (GBytes) bytes = read_model (format, stem);
  g_autoptr (GHashTable) properties =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr (GError) error = NULL;

  settings.model = bytes;
  settings.name = stem;
  settings.device = "cpu";
  settings.threads = MAX (settings.threads, 1);

  TpuInstance *instance = backend->load (&settings, &error);
  assert_no_error (error);

  if (!inputs) {
    inputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
    outputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
    fail_unless (backend->describe (
        instance, &(TpuSignature){ inputs, outputs, .properties = properties }, NULL));
  }
  return instance;
}

#define PLAIN ((TpuLoadSettings){ 0 })

static void
run_init (Run *run)
{
  const TpuLayer *layer = &g_array_index (inputs, TpuLayer, 0);

  *run = (Run){ .run = { &run->input, run->wanted },
                .input = { layer->shape, run->x },
                .wanted = { TRUE } };
  tpu_shape_get_size (&layer->shape, layer->type, &run->input.size);
}

GST_START_TEST (test_memory_is_used_in_place)
{
  if (!open_backend (__i__))
    return;

  TpuInstance *instance = load (__i__, "conv", PLAIN);
  Run run;

  /* A copied input would hold zeros, and so would a result that was copied out afterwards. */
  run_init (&run);
  run.late_ones = TRUE;
  fail_unless (backend->run (instance, &run.run, NULL));
  assert_near (run.y[0][CONV_SIZE - 1], 4, 0);
  backend->unload (instance);
}
GST_END_TEST;

static const struct {
  guint format;
  const gchar *stem;
} wanted_cases[] = {
  { ONNX, "two-outputs" },
  { ONNX, "positives" },
  { TFLITE, "two-outputs" },
  { TFLITE, "positives" },
};

GST_START_TEST (test_only_wanted_outputs_are_written)
{
  if (!open_backend (wanted_cases[__i__].format))
    return;

  TpuInstance *instance = load (wanted_cases[__i__].format, wanted_cases[__i__].stem, PLAIN);
  Run run;

  run_init (&run);
  fill (&run, 3);
  run.wanted[0] = FALSE;
  run.wanted[1] = TRUE;
  fail_unless (backend->run (instance, &run.run, NULL));
  fail_if (run.asked[0] || run.asked[2]);
  assert_near (run.y[1][2], 3, 0);
  backend->unload (instance);
}
GST_END_TEST;

typedef struct {
  Run run;
  TpuInstance *instance;
  GError *error;
} Runner;

static gpointer
run_once (gpointer data)
{
  Runner *runner = data;

  backend->run (runner->instance, &runner->run.run, &runner->error);
  return NULL;
}

GST_START_TEST (test_cancel_stops_one_run_and_no_other)
{
  if (!open_backend (__i__))
    return;

  Runner runner = { .instance = load (__i__, "count", PLAIN) };
  g_autoptr (GAsyncQueue) polls = g_async_queue_new ();

  run_init (&runner.run);
  memcpy (runner.run.x, INT64S (G_MAXINT64), sizeof (gint64));
  runner.run.polls = polls;

  GThread *thread = g_thread_new ("endless", run_once, &runner);
  g_async_queue_pop (polls);
  g_atomic_int_set (&runner.run.cancelled, TRUE);
  if (backend->cancel)
    backend->cancel (runner.instance);
  g_thread_join (thread);
  fail_unless (g_error_matches (runner.error, TPU_ERROR, TPU_ERROR_CANCELLED));
  g_clear_error (&runner.error);

  if (backend->cancel)
    backend->cancel (runner.instance);
  run_init (&runner.run);
  memcpy (runner.run.x, INT64S (5), sizeof (gint64));
  run_once (&runner);
  assert_no_error (runner.error);
  fail_unless (memcmp ((const guint8 *) runner.run.y[0], INT64S (5), sizeof (gint64)) == 0);
  backend->unload (runner.instance);
}
GST_END_TEST;

GST_START_TEST (test_siblings_run_at_once_and_outlive_the_first)
{
  if (!open_backend (__i__))
    return;

  TpuInstance *first = load (__i__, "positives", PLAIN);
  Runner runners[4] = { 0 };
  GThread *threads[G_N_ELEMENTS (runners)];

  for (guint i = 0; i < G_N_ELEMENTS (runners); i++) {
    runners[i].instance = load (__i__, "positives", (TpuLoadSettings){ .sibling = first });
    run_init (&runners[i].run);
    fill (&runners[i].run, i + 1);
    runners[i].run.wanted[1] = TRUE;
  }
  backend->unload (first);

  for (guint i = 0; i < G_N_ELEMENTS (runners); i++)
    threads[i] = g_thread_new ("sibling", run_once, &runners[i]);
  for (guint i = 0; i < G_N_ELEMENTS (runners); i++) {
    g_thread_join (threads[i]);
    assert_no_error (runners[i].error);
    assert_near (runners[i].run.y[1][7], i + 1, 0);
    backend->unload (runners[i].instance);
  }
}
GST_END_TEST;

GST_START_TEST (test_onnx_sibling_builds_no_session_of_its_own)
{
  if (!open_backend (ONNX))
    return;

  /* Building a session would fill the cache. */
  g_autofree gchar *folder = test_temp_path ("");
  TpuInstance *first = load (ONNX, "conv", PLAIN);

  backend->unload (load (ONNX, "conv", (TpuLoadSettings){ .sibling = first, .cache_dir = folder }));
  fail_unless_equals_int (test_count_entries (folder), 0);
  backend->unload (load (ONNX, "conv",
                         (TpuLoadSettings){ .sibling = first, .cache_dir = folder, .threads = 2 }));
  fail_unless_equals_int (test_count_entries (folder), 2);
  backend->unload (first);
}
GST_END_TEST;

GST_START_TEST (test_threads_are_as_many_as_asked)
{
  if (!open_backend (__i__))
    return;

  guint before = test_count_entries ("/proc/self/task");
  TpuInstance *one = load (__i__, "conv", PLAIN);
  Run run;

  run_init (&run);
  fail_unless (backend->run (one, &run.run, NULL));
  fail_unless_equals_int (test_count_entries ("/proc/self/task"), before);

  TpuInstance *two = load (__i__, "conv", (TpuLoadSettings){ .threads = 2 });
  fail_unless_equals_int (test_count_entries ("/proc/self/task"), before + 1);
  backend->unload (two);
  backend->unload (one);
}
GST_END_TEST;

typedef struct {
  guint n_convolutions;
  gint64 first, last;
} Profile;

static void
on_operator (const gchar *name, gint64 start, gint64 end, gpointer user_data)
{
  Profile *profile = user_data;

  /* XNNPACK takes a 1x1 convolution for what it is. */
  profile->n_convolutions += strstr (name, "Conv") || strstr (name, "Fully Connected");
  fail_unless (start <= end);
  profile->first = MIN (profile->first, start);
  profile->last = MAX (profile->last, end);
}

GST_START_TEST (test_profile_is_on_the_monotonic_clock)
{
  if (!open_backend (__i__))
    return;

  Profile profile = { .first = G_MAXINT64 };
  gint64 before = g_get_monotonic_time () * 1000;
  TpuInstance *instance = load (
      __i__, "conv", (TpuLoadSettings){ .on_operator = on_operator, .operator_data = &profile });
  Run run;

  run_init (&run);
  for (guint i = 0; i < 3; i++)
    fail_unless (backend->run (instance, &run.run, NULL));
  backend->unload (instance);

  fail_unless_equals_int (profile.n_convolutions, 3);
  fail_unless (profile.first >= before);
  fail_unless (profile.last <= g_get_monotonic_time () * 1000);
}
GST_END_TEST;

GST_START_TEST (test_onnx_profile_is_bounded)
{
  if (!open_backend (ONNX))
    return;

  Profile profile = { 0 };
  TpuInstance *instance = load (
      ONNX, "conv", (TpuLoadSettings){ .on_operator = on_operator, .operator_data = &profile });
  Run run;

  run_init (&run);
  for (guint i = 0; i < 250; i++)
    fail_unless (backend->run (instance, &run.run, NULL));
  backend->unload (instance);
  fail_unless_equals_int (profile.n_convolutions, 200);
}
GST_END_TEST;

static Suite *
contract_suite (void)
{
  Suite *suite = suite_create ("contract");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_loop_test (general, test_memory_is_used_in_place, 0, N_FORMATS);
  tcase_add_loop_test (general, test_only_wanted_outputs_are_written, 0,
                       G_N_ELEMENTS (wanted_cases));
  tcase_add_loop_test (general, test_cancel_stops_one_run_and_no_other, 0, N_FORMATS);
  tcase_add_loop_test (general, test_siblings_run_at_once_and_outlive_the_first, 0, N_FORMATS);
  tcase_add_test (general, test_onnx_sibling_builds_no_session_of_its_own);
  tcase_add_loop_test (general, test_threads_are_as_many_as_asked, 0, N_FORMATS);
  tcase_add_loop_test (general, test_profile_is_on_the_monotonic_clock, 0, N_FORMATS);
  tcase_add_test (general, test_onnx_profile_is_bounded);
  return suite;
}

GST_CHECK_MAIN (contract);
