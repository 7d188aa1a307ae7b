/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-bench.h"

#include "base/tpu-clock.h"
#include "base/tpu-error.h"
#include "feed/tpu-digest.h"
#include "runtime/tpu-resolve.h"
#include "tpu-model-inputs.h"
#include "tpu-progress.h"

#include <glib/gstdio.h>
#include <time.h>

#define LEAST_RUNS 5

typedef struct {
  const TpuBenchPlan *plan;
  TpuVisionModel *loaded;
  const GPtrArray *inputs;
  guint batch_size;
  GAsyncQueue *done; /* for each request, its GError or the queue itself */
  guint n_running;
} Trial;

static const gchar *
name_devices (TpuModel *model)
{
  const GPtrArray *devices = tpu_model_get_devices (model);
  g_autoptr (GString) ids = g_string_new (NULL);

  for (guint i = 0; i < devices->len; i++)
    g_string_append_printf (ids, "%s%s", i > 0 ? "," : "", tpu_device_get_id (devices->pdata[i]));
  return g_intern_string (ids->str);
}

TpuVisionModel *
tpu_bench_open (const TpuBenchPlan *plan, const TpuBenchResult *result, GError **error)
{
  TpuModelConfig config = plan->config;
  const TpuModelSettings runtime = { .inputs = plan->layers,
                                     .batch_size = result->batch_size,
                                     .keeps_shapes = plan->shapes != NULL };

  if (result->backend) {
    config.backend = result->backend;
    config.options = result->options;
  }
  config.device = result->devices;
  config.instances = result->instances;
  config.threads = result->threads;
  return tpu_vision_model_open_any (&config, &runtime, NULL, error);
}

static gboolean
make_inputs (const TpuBenchPlan *plan, const TpuVisionModel *loaded, TpuBenchModel *model,
             GError **error)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (plan->seed);
  g_autoptr (TpuDigest) digest = tpu_digest_new ();

  if (!(model->inputs = tpu_model_make_inputs (loaded, plan->shapes, rng, error)))
    return FALSE;
  model->layers = g_array_copy (tpu_model_get_signature (loaded->model)->inputs);
  for (guint i = 0; i < model->inputs->len; i++) {
    const TpuTensor *tensor = model->inputs->pdata[i];

    tpu_digest_add (digest, tensor->data, tensor->size);
    g_array_index (model->layers, TpuLayer, i).shape = tensor->layer.shape;
  }
  model->input_digest = tpu_digest_to_string (digest);
  return TRUE;
}

/* Only while nothing else holds the model, which would be shared and not loaded. */
static gboolean
time_load (TpuBenchPlan plan, const TpuBenchResult *result, const gchar *cache_dir, gint64 *time,
           GError **error)
{
  g_autoptr (TpuVisionModel) loaded = NULL;
  gint64 start = tpu_now ();

  plan.config.cache_dir = cache_dir;
  plan.config.decoder = "none";
  loaded = tpu_bench_open (&plan, result, error);
  *time = tpu_now () - start;
  return loaded != NULL;
}

static void
remove_cache (const gchar *folder)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);

  for (const gchar *name; dir && (name = g_dir_read_name (dir));) {
    g_autofree gchar *path = g_build_filename (folder, name, NULL);

    g_remove (path);
  }
  g_rmdir (folder);
}

static gboolean
time_loads (const TpuBenchPlan *plan, const TpuBenchResult *result, TpuBenchModel *model,
            GError **error)
{
  const gchar *folder = plan->config.cache_dir;
  g_autofree gchar *scratch = NULL;
  gboolean ok;

  model->cached = -1;
  if (!time_load (*plan, result, "", &model->cold, error))
    return FALSE;
  if (plan->config.trusted_key || plan->config.key_file ||
      tpu_source_is_address (plan->config.model))
    return TRUE;
  if (!folder && !(folder = scratch = g_dir_make_tmp ("gst-tpu-XXXXXX", error)))
    return FALSE;
  /* The first fills the cache. */
  ok = TRUE;
  for (guint i = 0; ok && i < 2; i++)
    ok = time_load (*plan, result, folder, &model->cached, error);
  if (scratch)
    remove_cache (scratch);
  return ok;
}

/* Measurements load the model without its decoder, which the choice of an engine needs. */
TpuBenchResult
tpu_bench_choose_engine (TpuBenchResult result, const TpuBenchModel *model)
{
  if (model->options &&
      (tpu_resolve_is_auto (result.devices) || g_str_equal (result.devices, model->devices))) {
    result.backend = model->backend;
    result.options = model->options;
  }
  return result;
}

gboolean
tpu_bench_load (const TpuBenchPlan *plan, const TpuBenchResult *result, TpuBenchModel *model,
                GError **error)
{
  /* This load is not timed: it brings in the inference library, which no cache spares. */
  g_autoptr (TpuVisionModel) loaded = tpu_bench_open (plan, result, error);
  TpuBenchPlan sized = *plan;
  TpuBenchResult chosen;

  if (!loaded || !make_inputs (plan, loaded, model, error))
    return FALSE;
  model->name = loaded->name;
  model->backend = tpu_model_get_backend_name (loaded->model);
  if (loaded->has_faster_engine)
    model->options = g_strcmp0 (tpu_model_get_precision (loaded->model), "bf16") == 0
                         ? "precision=bf16"
                         : "precision=fp32";
  model->devices = name_devices (loaded->model);
  model->is_batched =
      g_array_index (tpu_model_get_signature (loaded->model)->inputs, TpuLayer, 0).batched;
  g_clear_pointer (&loaded, tpu_vision_model_unref);
  sized.layers = model->layers;
  chosen = tpu_bench_choose_engine (*result, model);
  return time_loads (&sized, &chosen, model, error);
}

void
tpu_bench_model_clear (TpuBenchModel *model)
{
  g_clear_pointer (&model->inputs, g_ptr_array_unref);
  g_clear_pointer (&model->layers, g_array_unref);
  g_clear_pointer (&model->input_digest, g_free);
}

static void
on_done (TpuRequest *request, const GError *error, gpointer user_data)
{
  g_async_queue_push (user_data, error ? g_error_copy (error) : user_data);
}

static gboolean
submit (Trial *trial, GError **error)
{
  g_autoptr (TpuRequest) request = tpu_vision_model_new_request (trial->loaded);

  if (tpu_progress_is_interrupted ()) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_CANCELLED, "Interrupted.");
    return FALSE;
  }
  for (guint i = 0; i < trial->batch_size * trial->inputs->len; i++) {
    TpuTensor *tensor = trial->inputs->pdata[i % trial->inputs->len];

    if (!tpu_request_add_input (request, tensor->layer.name, tensor, error))
      return FALSE;
  }
  if (!tpu_queue_submit (trial->loaded->queue, request, on_done, trial->done, error))
    return FALSE;
  trial->n_running++;
  return TRUE;
}

/* Waits until no more than @most requests are left. */
static gboolean
wait_for (Trial *trial, guint most, GError **error)
{
  while (trial->n_running > most) {
    gpointer outcome = g_async_queue_pop (trial->done);

    trial->n_running--;
    if (outcome != trial->done) {
      g_propagate_error (error, outcome);
      return FALSE;
    }
  }
  return TRUE;
}

static gboolean
goes_on (const TpuBenchPlan *plan, guint n_runs, guint least, gint64 start)
{
  if (plan->runs > 0)
    return n_runs < plan->runs;
  return n_runs < least || (n_runs < TPU_BENCH_MAX_RUNS && tpu_now () - start < plan->duration);
}

static gint
compare_times (gconstpointer a, gconstpointer b)
{
  return (*(const gint64 *) a > *(const gint64 *) b) - (*(const gint64 *) a < *(const gint64 *) b);
}

static gboolean
measure_latency (Trial *trial, TpuBenchResult *result, GError **error)
{
  g_autoptr (GArray) times = g_array_new (FALSE, FALSE, sizeof (gint64));
  gint64 start = tpu_now (), sum = 0;

  do {
    g_autoptr (TpuMark) before = tpu_queue_place_mark (trial->loaded->queue, error), after = NULL;
    gint64 time;

    if (!before || !submit (trial, error) ||
        !(after = tpu_queue_place_mark (trial->loaded->queue, error)) ||
        !wait_for (trial, 0, error))
      return FALSE;
    time = tpu_mark_wait (after) - tpu_mark_wait (before);
    g_array_append_val (times, time);
    sum += time;
  } while (goes_on (trial->plan, times->len, LEAST_RUNS, start));

  g_array_sort (times, compare_times);
  result->n_runs = times->len;
  result->least = g_array_index (times, gint64, 0);
  result->most = g_array_index (times, gint64, times->len - 1);
  result->mean = sum / times->len;
  for (guint i = 0; i < TPU_N_PERCENTILES; i++)
    result->percentiles[i] =
        g_array_index (times, gint64, ((guint64) times->len * TPU_PERCENTILES[i] + 99) / 100 - 1);
  return TRUE;
}

static gint64
get_cpu_time (void)
{
  struct timespec time;

  clock_gettime (CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * TPU_SECOND + time.tv_nsec;
}

static gboolean
measure_throughput (Trial *trial, TpuBenchResult *result, GError **error)
{
  guint width = tpu_model_get_concurrency (trial->loaded->model), n_runs = 0;
  g_autoptr (TpuMark) before = tpu_queue_place_mark (trial->loaded->queue, error), after = NULL;
  gint64 start = tpu_now (), cpu_time = get_cpu_time (), count;

  /* Whole rounds, so that no instance idles at the end. */
  do {
    if (!before || !wait_for (trial, 2 * width - 1, error) || !submit (trial, error))
      return FALSE;
  } while (++n_runs % width != 0 || goes_on (trial->plan, n_runs, 2 * width, start));
  if (!(after = tpu_queue_place_mark (trial->loaded->queue, error)) || !wait_for (trial, 0, error))
    return FALSE;

  count = (gint64) n_runs * trial->batch_size;
  result->throughput =
      (gdouble) count * TPU_SECOND / (gdouble) (tpu_mark_wait (after) - tpu_mark_wait (before));
  result->device_time = tpu_mark_get_device_time (before, after) / count;
  result->cpu_time = (get_cpu_time () - cpu_time) / count;
  return TRUE;
}

gboolean
tpu_bench_measure (const TpuBenchPlan *plan, const TpuBenchModel *model, TpuBenchResult *result,
                   GError **error)
{
  TpuBenchPlan undecoded = *plan;
  Trial trial = { plan, .inputs = model->inputs, .batch_size = result->batch_size };
  gboolean ok = TRUE;

  undecoded.config.decoder = "none";
  undecoded.layers = model->layers;
  if (!(trial.loaded = tpu_bench_open (&undecoded, result, error)))
    return FALSE;
  trial.done = g_async_queue_new ();
  result->devices = name_devices (trial.loaded->model);
  result->backend = tpu_model_get_backend_name (trial.loaded->model);
  result->precision = tpu_model_get_precision (trial.loaded->model);
  tpu_model_get_counts (trial.loaded->model, &result->instances, &result->threads);

  for (guint i = 0, width = tpu_model_get_concurrency (trial.loaded->model);
       ok && i < plan->warmup * width; i++)
    ok = wait_for (&trial, width - 1, error) && submit (&trial, error);
  ok = ok && wait_for (&trial, 0, error) && measure_latency (&trial, result, error) &&
       measure_throughput (&trial, result, error);

  tpu_vision_model_unref (trial.loaded);
  while (trial.n_running > 0)
    wait_for (&trial, 0, NULL);
  g_async_queue_unref (trial.done);
  return ok;
}
