/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tries each Coral with one model, and prints a report for its owner to send us. */

#include "tpu-commands.h"

#include "base/tpu-clock.h"
#include "runtime/tpu-queue.h"
#include "store/tpu-trust.h"
#include "tpu-model-options.h"

#include <sys/utsname.h>

#define KIND "edgetpu"
#define DEFAULT_RUNS 200
#define MAX_RUNS 1000000

typedef struct {
  GBytes *bytes;
  const gchar *name;
  TpuModelSettings settings;
  gint n_runs;
  GString *json;     /* in the list of devices */
  gchar *digests[2]; /* of the outputs for two inputs, as they first came */
} Test;

/* With --json, the report is gathered here. The driver logs from threads of its own. */
G_LOCK_DEFINE_STATIC (report);
static GString *report;

G_GNUC_PRINTF (1, 2)
static void
say (const gchar *format, ...)
{
  va_list args;

  va_start (args, format);
  G_LOCK (report);
  if (report)
    g_string_append_vprintf (report, format, args);
  else
    vprintf (format, args);
  G_UNLOCK (report);
  va_end (args);
}

static void
on_log (const gchar *domain, GLogLevelFlags level, const gchar *message, gpointer user_data)
{
  say ("  driver: %s\n", message);
}

static gdouble
to_milliseconds (gint64 nanoseconds)
{
  return (gdouble) nanoseconds / TPU_MILLISECOND;
}

/* The bytes are the same on every machine, so that reports on one model can be compared. */
static gboolean
add_input (TpuRequest *request, const TpuLayer *layer, guint seed, GError **error)
{
  g_autoptr (TpuTensor) tensor = tpu_tensor_new (NULL, layer, NULL, error);
  g_autoptr (GRand) rng = g_rand_new_with_seed (seed);

  if (!tensor)
    return FALSE;
  if (layer->type == TPU_TYPE_FLOAT32) {
    for (gsize i = 0; i < tensor->size / sizeof (gfloat); i++)
      ((gfloat *) tensor->data)[i] = g_rand_double (rng);
  } else {
    for (gsize i = 0; i < tensor->size; i++)
      ((guint8 *) tensor->data)[i] = g_rand_int (rng);
  }
  return tpu_request_add_input (request, layer->name, tensor, error);
}

/* Runs input @seed, and holds the outputs to those that it gave before. */
static TpuRequest *
run_once (Test *test, TpuModel *model, TpuQueue *queue, guint seed, GError **error)
{
  const TpuSignature *signature = tpu_model_get_signature (model);
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  g_autoptr (TpuRequest) request = tpu_request_new (model);
  const GArray *outputs = signature->outputs;

  for (guint i = 0; i < signature->inputs->len; i++) {
    if (!add_input (request, &g_array_index (signature->inputs, TpuLayer, i), seed, error))
      return NULL;
  }
  for (guint i = 0; i < outputs->len; i++)
    tpu_request_add_output (request, g_array_index (outputs, TpuLayer, i).name, NULL, NULL);
  if (!tpu_queue_run (queue, request, error))
    return NULL;

  for (guint i = 0; i < outputs->len; i++) {
    const TpuTensor *output =
        tpu_request_get_output (request, g_array_index (outputs, TpuLayer, i).name, 0);

    g_checksum_update (checksum, output->data, (gssize) output->size);
  }
  if (!test->digests[seed]) {
    test->digests[seed] = g_strdup (g_checksum_get_string (checksum));
    say ("  outputs for input %u: %s\n", seed, test->digests[seed]);
  }
  if (g_str_equal (test->digests[seed], g_checksum_get_string (checksum)))
    return g_steal_pointer (&request);
  g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_IO, "Input %u gave other outputs than before: %s.",
               seed, g_checksum_get_string (checksum));
  return NULL;
}

static gint
compare_times (gconstpointer a, gconstpointer b)
{
  return (*(const gint64 *) a > *(const gint64 *) b) - (*(const gint64 *) a < *(const gint64 *) b);
}

/* Opens the stick, runs the two inputs in turn, and closes it. */
static gboolean
run_round (Test *test, GError **error)
{
  g_autoptr (GArray) times = g_array_new (FALSE, FALSE, sizeof (gint64));
  gint64 start = tpu_now ();
  g_autoptr (TpuModel) model = tpu_model_open (test->bytes, test->name, &test->settings, error);
  g_autoptr (TpuQueue) queue = model ? tpu_queue_new (model, 0, error) : NULL;

  if (!queue)
    return FALSE;
  say ("  opened in %.0f ms\n", to_milliseconds (tpu_now () - start));
  for (gint i = 0; i < test->n_runs; i++) {
    g_autoptr (TpuRequest) request = run_once (test, model, queue, i % 2, error);
    const GArray *events;

    if (!request) {
      g_prefix_error (error, "Run %d: ", i + 1);
      return FALSE;
    }
    events = tpu_request_get_timing (request)->events;
    for (guint j = 0; j < events->len; j++) {
      const TpuEvent *event = &g_array_index (events, TpuEvent, j);
      gint64 time = event->completed - event->submitted;

      if (event->kind == TPU_EVENT_INFERENCE)
        g_array_append_val (times, time);
      else
        say ("  cached the parameters in %.2f ms\n", to_milliseconds (time));
    }
  }
  g_array_sort (times, compare_times);
  say ("  %u inferences: least %.2f ms, median %.2f ms, most %.2f ms\n", times->len,
       to_milliseconds (g_array_index (times, gint64, 0)),
       to_milliseconds (g_array_index (times, gint64, times->len / 2)),
       to_milliseconds (g_array_index (times, gint64, times->len - 1)));
  return TRUE;
}

/* The second round finds the stick as the first one left it. */
static gboolean
test_device (Test *test, TpuDevice *device)
{
  g_autoptr (GError) error = NULL;

  say ("%s: %s\n", tpu_device_get_id (device), tpu_device_get_version (device));
  test->settings.devices = tpu_device_get_id (device);
  for (guint round = 0; round < 2 && !error; round++)
    run_round (test, &error);
  tpu_json_begin_object (test->json, NULL);
  tpu_json_add_text (test->json, "id", tpu_device_get_id (device));
  tpu_json_add_text (test->json, "version", tpu_device_get_version (device));
  tpu_json_add_text (test->json, "error", error ? error->message : NULL);
  tpu_json_end_object (test->json);
  if (error) {
    say ("  FAILED: %s\n", error->message);
    return FALSE;
  }
  if (g_str_equal (test->digests[0], test->digests[1]))
    say ("  note: both inputs, which are noise, gave the same outputs\n");
  say ("  passed\n");
  return TRUE;
}

static gint
test_all (Test *test)
{
  g_autoptr (GPtrArray) devices = tpu_device_list (NULL);
  g_autofree gchar *digest = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, test->bytes);
  guint n_tested = 0, n_passed = 0;
  struct utsname system;

  /* After the back ends have loaded, so that it comes before their own handler. */
  g_log_set_handler ("tpu-" KIND, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO, on_log, NULL);
  uname (&system);
  say (PACKAGE " " PACKAGE_VERSION " on %s %s %s\nModel: %s, SHA-256 %s\n", system.sysname,
       system.release, system.machine, test->name, digest);
  for (guint i = 0; i < devices->len; i++) {
    if (g_str_equal (tpu_device_get_kind (devices->pdata[i]), KIND)) {
      n_tested++;
      n_passed += test_device (test, devices->pdata[i]);
    }
  }
  if (n_tested == 0)
    say ("No Coral was found. Plug one in, and check that gst-tpu was built with libusb.\n");
  else
    say ("%u of %u passed. Please send this report to gst-tpu's maintainers.\n", n_passed,
         n_tested);
  return n_tested > 0 && n_passed == n_tested ? TPU_EXIT_OK : TPU_EXIT_FAILED;
}

gint
tpu_command_self_test (gchar **args)
{
  g_auto (TpuModelConfig) options = { 0 };
  g_autoptr (GString) builder = tpu_command_begin_json ();
  g_autofree gchar *name = NULL;
  Test test = { .n_runs = DEFAULT_RUNS, .json = builder };
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    { "runs", 0, 0, G_OPTION_ARG_INT, &test.n_runs, "Inferences in each of the two rounds", "N" },
    tpu_model_option (&options, "options"),
    TPU_KEY_OPTIONS (options),
    TPU_FLAG_OPTION ("json", json, "Print JSON"),
    { NULL },
  };
  g_auto (GStrv) words = g_strdupv (args);
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuTrust) trust = NULL;
  g_autoptr (GBytes) bytes = NULL;
  gint status;

  if (!tpu_command_parse (&words, "MODEL", entries))
    return TPU_EXIT_USAGE;
  if (test.n_runs < 2 || test.n_runs > MAX_RUNS)
    tpu_set_usage_error (&error, "--runs is %d. Give 2 to %d.", test.n_runs, MAX_RUNS);
  if (error || !(trust = tpu_trust_new (options.trusted_key, options.key_file, &error)) ||
      !(bytes = tpu_trust_read_model (trust, words[1], &error)))
    return tpu_command_fail (error);
  name = g_filename_display_basename (words[1]);
  test.name = name;
  test.bytes = bytes;
  test.settings.options = options.options;

  report = json ? g_string_new (NULL) : NULL;
  tpu_json_begin_list (builder, "devices");
  status = test_all (&test);
  if (json) {
    tpu_json_end_list (builder);
    tpu_json_add_flag (builder, "passed", status == TPU_EXIT_OK);
    G_LOCK (report);
    tpu_json_add_text (builder, "report", report->str);
    G_UNLOCK (report);
    tpu_command_print_json (builder);
  }
  g_free (test.digests[0]);
  g_free (test.digests[1]);
  return status;
}
