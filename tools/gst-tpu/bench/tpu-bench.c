/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* `gst-tpu bench`: which settings to try. */

#include "tpu-bench.h"

#include "base/tpu-clock.h"
#include "runtime/tpu-cpu.h"
#include "runtime/tpu-modules.h"
#include "runtime/tpu-resolve.h"
#include "tpu-commands.h"
#include "tpu-model-options.h"
#include "tpu-progress.h"

#define MAX_SECONDS 3600
#define MOST_SWEPT_THREADS 16

typedef struct {
  GStrv devices;
  GArray *instances, *threads, *batch_sizes; /* guint; empty where nothing was given */
  gboolean sweep;
} Choices;

static gboolean
parse_counts (const gchar *option, const gchar *text, guint low, guint high, GArray *counts,
              GError **error)
{
  g_auto (GStrv) words = g_strsplit (text ? text : "", ",", 0);

  for (gchar **word = words; *word; word++) {
    guint count = 0;

    if (!tpu_command_parse_count (option, g_strstrip (*word), low, high, &count, error))
      return FALSE;
    g_array_append_val (counts, count);
  }
  return TRUE;
}

/* Returns: (transfer full): @given if it has any; else 1, 2, 4... and @most; or @usual for 0 */
static GArray *
choose (GArray *given, guint most, guint factor, guint usual)
{
  GArray *counts = g_array_copy (given);

  for (guint count = 1; given->len == 0 && count < most; count *= factor)
    g_array_append_val (counts, count);
  if (given->len == 0)
    g_array_append_vals (counts, most > 0 ? &most : &usual, 1);
  return counts;
}

static void
add_settings (GArray *results, const Choices *choices, const gchar *device, gboolean is_batched)
{
  guint cores = choices->sweep && g_str_equal (device, TPU_DEVICE_CPU) ? tpu_cpu_count_cores () : 0;
  g_autoptr (GArray) threads = choose (choices->threads, MIN (cores, MOST_SWEPT_THREADS), 2, 0);
  g_autoptr (GArray) batches =
      choose (choices->batch_sizes, choices->sweep && is_batched ? 8 : 0, 4, 1);

  for (guint t = 0; t < threads->len; t++) {
    guint n_threads = g_array_index (threads, guint, t);
    guint room = cores ? CLAMP (cores / MAX (n_threads, 1), 1, TPU_MAX_INSTANCES) : 0;
    g_autoptr (GArray) instances = choose (choices->instances, room, TPU_MAX_INSTANCES, 0);

    for (guint i = 0; i < instances->len * batches->len; i++) {
      TpuBenchResult result = { g_intern_string (device),
                                g_array_index (instances, guint, i / batches->len), n_threads,
                                .batch_size = g_array_index (batches, guint, i % batches->len) };

      g_array_append_val (results, result);
    }
  }
}

/* Returns: (transfer full): the model's usual devices, and each other one that loads it and is
 * not the CPU under another name */
static GStrv
find_devices (const TpuBenchPlan *plan, const TpuBenchModel *model)
{
  g_autoptr (GStrvBuilder) ids = g_strv_builder_new ();
  g_autoptr (GPtrArray) devices = tpu_device_list (NULL);

  g_strv_builder_add (ids, model->devices);
  for (guint i = 0; !tpu_source_is_address (plan->config.model) && i < devices->len; i++) {
    const TpuBenchResult attempt = { tpu_device_get_id (devices->pdata[i]), .instances = 1 };
    g_autoptr (TpuVisionModel) loaded =
        g_str_equal (attempt.devices, model->devices) || tpu_device_shares_cpu (devices->pdata[i])
            ? NULL
            : tpu_bench_open (plan, &attempt, NULL);

    if (loaded)
      g_strv_builder_add (ids, attempt.devices);
  }
  return g_strv_builder_end (ids);
}

/* A sweep goes on without the settings that fail: many a model only claims to take a batch. */
static gboolean
measure_all (const TpuBenchPlan *plan, const TpuBenchModel *model, GArray *results, gboolean sweep,
             GError **error)
{
  for (guint i = 0; i < results->len;) {
    TpuBenchResult *result = &g_array_index (results, TpuBenchResult, i);
    g_autofree gchar *properties = NULL;
    g_autoptr (GError) cause = NULL;

    tpu_progress_clear ();
    tpu_progress_show ((gdouble) i / results->len, "Measuring %u of %u settings", i + 1,
                       results->len);
    *result = tpu_bench_choose_engine (*result, model);
    if (tpu_bench_measure (plan, model, result, &cause)) {
      i++;
      continue;
    }
    if (!sweep || results->len == 1 || tpu_progress_is_interrupted ()) {
      g_propagate_error (error, g_steal_pointer (&cause));
      return FALSE;
    }
    properties = tpu_bench_format_properties (result);
    tpu_command_say ("Left out %s: %s", properties, cause->message);
    g_array_remove_index (results, i);
  }
  return TRUE;
}

static gboolean
has_engine (const GArray *engines, const TpuBenchResult *result)
{
  for (guint i = 0; i < engines->len; i++) {
    const TpuBenchResult *known = &g_array_index (engines, TpuBenchResult, i);

    if (g_str_equal (known->backend, result->backend) &&
        g_strcmp0 (known->precision, result->precision) == 0)
      return TRUE;
  }
  return FALSE;
}

/* Measures the settings of @first on each other engine that loads the model, if the user has left
 * the engine open. Returns: (transfer full): @first and those; empty if there are none */
static GArray *
compare_engines (const TpuBenchPlan *plan, const TpuBenchModel *model, const TpuBenchResult *first)
{
  static const gchar *const options[] = { NULL, "precision=bf16" };
  GArray *engines = g_array_new (FALSE, FALSE, sizeof (TpuBenchResult));
  const GPtrArray *backends = tpu_modules_list ();
  TpuBenchPlan undecoded = *plan;

  if (!tpu_resolve_is_auto (plan->config.backend) || plan->config.options ||
      !g_str_equal (first->devices, TPU_DEVICE_CPU))
    return engines;
  undecoded.config.decoder = "none";
  undecoded.layers = model->layers;
  g_array_append_vals (engines, first, 1);
  tpu_progress_show (-1, "Comparing the engines");
  for (guint i = 0; i < backends->len * G_N_ELEMENTS (options); i++) {
    const TpuBackend *backend = backends->pdata[i / G_N_ELEMENTS (options)];
    TpuBenchResult result = { first->devices, first->instances,
                              first->threads, first->batch_size,
                              backend->name,  .options = options[i % G_N_ELEMENTS (options)] };
    g_autoptr (TpuVisionModel) loaded =
        result.options && !backend->offer ? NULL : tpu_bench_open (&undecoded, &result, NULL);

    result.precision = loaded ? tpu_model_get_precision (loaded->model) : NULL;
    if (loaded && !has_engine (engines, &result) && tpu_bench_measure (plan, model, &result, NULL))
      g_array_append_val (engines, result);
  }
  return g_array_set_size (engines, engines->len > 1 ? engines->len : 0);
}

static gint
bench (const TpuBenchPlan *plan, const Choices *choices, gboolean json)
{
  const TpuBenchResult first = {
    choices->devices ? choices->devices[0] : NULL,
    choices->instances->len > 0 ? g_array_index (choices->instances, guint, 0) : 0,
    .threads = choices->threads->len > 0 ? g_array_index (choices->threads, guint, 0) : 0,
    /* A device that compiles for one batch size would hide that the model takes any. */
    .batch_size = choices->sweep || choices->batch_sizes->len > 0 ? 2 : 1,
  };
  g_autoptr (GArray) results = g_array_new (FALSE, FALSE, sizeof (TpuBenchResult));
  g_autoptr (GArray) engines = NULL;
  g_auto (TpuBenchModel) model = { 0 };
  g_autoptr (GError) error = NULL;
  g_auto (GStrv) devices = g_strdupv (choices->devices);

  tpu_progress_catch_interrupts ();
  tpu_progress_show (-1, "Loading the model");
  if (!tpu_bench_load (plan, &first, &model, &error))
    return tpu_command_fail (error);
  if (!devices && choices->sweep)
    devices = find_devices (plan, &model);
  if (!devices)
    add_settings (results, choices, "auto", model.is_batched);
  for (gchar **device = devices; device && *device; device++)
    add_settings (results, choices, *device, model.is_batched);

  if (!measure_all (plan, &model, results, choices->sweep, &error))
    return tpu_command_fail (error);
  engines = compare_engines (plan, &model, (const TpuBenchResult *) results->data);
  tpu_progress_clear ();
  if (!model.is_batched && g_array_index (results, TpuBenchResult, results->len - 1).batch_size > 1)
    tpu_command_say ("The model has no free batch dimension, so a batch runs one by one.");
  tpu_bench_print (plan, &model, results, engines, choices->sweep, json);
  return TPU_EXIT_OK;
}

gint
tpu_command_bench (gchar **args)
{
  g_auto (TpuModelConfig) options = { 0 };
  g_auto (GStrv) devices = NULL, shapes = NULL;
  g_autofree gchar *instances = NULL, *threads = NULL, *batch_sizes = NULL;
  g_autofree gchar *seed = NULL, *runs = NULL, *warmup = NULL;
  gboolean sweep = FALSE, json = FALSE;
  gdouble seconds = 2;
  const GOptionEntry entries[] = {
    TPU_LIST_OPTION ("device", devices, "Devices that share the work; repeat it to compare",
                     "ID,..."),
    TPU_TEXT_OPTION ("instances", instances, "Copies of the model on each device", "N,..."),
    TPU_TEXT_OPTION ("threads", threads, "Threads of each instance", "N,..."),
    TPU_TEXT_OPTION ("batch-size", batch_sizes, "Inputs in one call", "N,..."),
    TPU_FLAG_OPTION ("sweep", sweep, "Try what the four above leave open, and recommend the best"),
    TPU_TEXT_OPTION ("seed", seed, "For the random inputs (0)", "N"),
    TPU_LIST_OPTION ("shape", shapes, "The shape of an input that has free dimensions",
                     "NAME=DIMS"),
    { "duration", 0, 0, G_OPTION_ARG_DOUBLE, &seconds, "Of each measurement (2)", "SECONDS" },
    TPU_TEXT_OPTION ("runs", runs, "Measure this many runs, whatever they take", "N"),
    TPU_TEXT_OPTION ("warmup", warmup, "Runs of each instance that come first, untimed (2)", "N"),
    TPU_ENGINE_OPTIONS (options),
    tpu_model_option (&options, "cache-dir"),
    TPU_KEY_OPTIONS (options),
    TPU_FLAG_OPTION ("json", json, "Print JSON"),
    { NULL },
  };
  g_autoptr (GArray) instance_counts = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autoptr (GArray) thread_counts = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autoptr (GArray) batch_counts = g_array_new (FALSE, FALSE, sizeof (guint));
  g_auto (GStrv) words = g_strdupv (args);
  g_autoptr (GError) error = NULL;
  TpuBenchPlan plan = { .warmup = 2 };

  if (!tpu_command_parse (&words, "MODEL", entries))
    return TPU_EXIT_USAGE;
  if (!(seconds > 0 && seconds <= MAX_SECONDS))
    tpu_set_usage_error (&error, "--duration must be above 0, and at most %d.", MAX_SECONDS);
  if (error ||
      !parse_counts ("instances", instances, 0, TPU_MAX_INSTANCES, instance_counts, &error) ||
      !parse_counts ("threads", threads, 0, TPU_MAX_THREADS, thread_counts, &error) ||
      !parse_counts ("batch-size", batch_sizes, 1, TPU_MAX_BATCH_SIZE, batch_counts, &error) ||
      !tpu_command_parse_count ("seed", seed, 0, G_MAXUINT32, &plan.seed, &error) ||
      !tpu_command_parse_count ("runs", runs, 1, TPU_BENCH_MAX_RUNS, &plan.runs, &error) ||
      !tpu_command_parse_count ("warmup", warmup, 0, TPU_BENCH_MAX_RUNS, &plan.warmup, &error))
    return tpu_command_fail (error);

  plan.config = options;
  plan.config.model = words[1];
  plan.shapes = (const gchar *const *) shapes;
  plan.duration = (gint64) (seconds * TPU_SECOND);
  return bench (&plan, &(Choices){ devices, instance_counts, thread_counts, batch_counts, sweep },
                json);
}
