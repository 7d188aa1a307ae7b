/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-bench.h"

#include "base/tpu-clock.h"
#include "runtime/tpu-cpu.h"
#include "tpu-commands.h"

/* Closer than this, two results are a tie, which the settings that take less win. */
#define NOISE 1.05

static gdouble
to_ms (gint64 time)
{
  return (gdouble) time / TPU_MILLISECOND;
}

static gdouble
rate (const TpuBenchResult *result, gboolean by_latency)
{
  return by_latency ? 1 / (gdouble) MAX (result->percentiles[0], 1) : result->throughput;
}

static guint
weigh (const TpuBenchResult *result)
{
  return result->instances * result->threads * result->batch_size;
}

static const TpuBenchResult *
find_best (const GArray *results, gboolean by_latency)
{
  const TpuBenchResult *all = (const TpuBenchResult *) results->data, *top = all, *best;

  for (guint i = 1; i < results->len; i++)
    top = rate (&all[i], by_latency) > rate (top, by_latency) ? &all[i] : top;
  best = top;
  for (guint i = 0; i < results->len; i++) {
    if (rate (&all[i], by_latency) * NOISE >= rate (top, by_latency) &&
        weigh (&all[i]) < weigh (best))
      best = &all[i];
  }
  return best;
}

gchar *
tpu_bench_format_properties (const TpuBenchResult *result)
{
  return g_strdup_printf ("device=%s instances=%u threads=%u batch-size=%u", result->devices,
                          result->instances, result->threads, result->batch_size);
}

static void
add_result (GString *json, const gchar *key, const TpuBenchResult *result)
{
  g_autofree gchar *properties = tpu_bench_format_properties (result);

  tpu_json_begin_object (json, key);
  tpu_json_add_text (json, "device", result->devices);
  tpu_json_add_text (json, "backend", result->backend);
  if (result->precision)
    tpu_json_add_text (json, "precision", result->precision);
  tpu_json_add_count (json, "instances", result->instances);
  tpu_json_add_count (json, "threads", result->threads);
  tpu_json_add_count (json, "batch_size", result->batch_size);
  tpu_json_add_text (json, "properties", properties);
  tpu_json_add_count (json, "runs", result->n_runs);
  tpu_json_begin_object (json, "latency_ns");
  tpu_json_add_count (json, "min", result->least);
  for (guint i = 0; i < TPU_N_PERCENTILES; i++) {
    g_autofree gchar *key = g_strdup_printf ("p%u", TPU_PERCENTILES[i]);

    tpu_json_add_count (json, key, result->percentiles[i]);
  }
  tpu_json_add_count (json, "max", result->most);
  tpu_json_add_count (json, "mean", result->mean);
  tpu_json_end_object (json);
  tpu_json_add_double (json, "throughput", result->throughput);
  tpu_json_add_count (json, "device_ns", result->device_time);
  tpu_json_add_count (json, "cpu_ns", result->cpu_time);
  tpu_json_end_object (json);
}

static void
print_json (const TpuBenchPlan *plan, const TpuBenchModel *model, const GArray *results,
            const GArray *engines, gboolean recommend)
{
  g_autoptr (GString) json = tpu_command_begin_json ();

  tpu_json_add_text (json, "model", model->name);
  tpu_json_add_text (json, "backend", model->backend);
  tpu_json_add_count (json, "cores", tpu_cpu_count_cores ());
  tpu_json_add_count (json, "seed", plan->seed);
  tpu_json_add_text (json, "input_digest", model->input_digest);
  tpu_json_begin_object (json, "load_ns");
  tpu_json_add_count (json, "cold", model->cold);
  tpu_json_add_count (json, "cached", model->cached);
  tpu_json_end_object (json);
  tpu_json_begin_list (json, "results");
  for (guint i = 0; i < results->len; i++)
    add_result (json, NULL, &g_array_index (results, TpuBenchResult, i));
  tpu_json_end_list (json);
  tpu_json_begin_list (json, "engines");
  for (guint i = 0; i < engines->len; i++)
    add_result (json, NULL, &g_array_index (engines, TpuBenchResult, i));
  tpu_json_end_list (json);
  if (recommend) {
    tpu_json_begin_object (json, "recommended");
    add_result (json, "throughput", find_best (results, FALSE));
    add_result (json, "latency", find_best (results, TRUE));
    tpu_json_end_object (json);
  }
  tpu_command_print_json (json);
}

void
tpu_bench_print (const TpuBenchPlan *plan, const TpuBenchModel *model, const GArray *results,
                 const GArray *engines, gboolean recommend, gboolean json)
{
  if (json) {
    print_json (plan, model, results, engines, recommend);
    return;
  }
  tpu_command_print ("Model: %s (%s), %u cores, seed %u", model->name, model->backend,
                     tpu_cpu_count_cores (), plan->seed);
  printf ("Load: %.1f ms cold, ", to_ms (model->cold));
  if (model->cached < 0)
    puts ("and no cache is used for it");
  else
    printf ("%.1f ms cached\n", to_ms (model->cached));

  printf ("\n%-35s %-35s %s\n%-11s instances threads batch", "", "latency of a batch, ms",
          "throughput  CPU, ms", "device");
  for (guint i = 0; i < TPU_N_PERCENTILES; i++)
    printf ("      p%u", TPU_PERCENTILES[i]);
  puts ("   a second     each");
  for (guint i = 0; i < results->len; i++) {
    const TpuBenchResult *result = &g_array_index (results, TpuBenchResult, i);

    printf ("%-11s %9u %7u %5u", result->devices, result->instances, result->threads,
            result->batch_size);
    for (guint j = 0; j < TPU_N_PERCENTILES; j++)
      printf (" %8.2f", to_ms (result->percentiles[j]));
    printf (" %10.1f %8.2f\n", result->throughput, to_ms (result->cpu_time));
  }
  if (engines->len > 0)
    printf ("\n%-11s precision  p50, ms   a second  CPU, ms\n", "backend");
  for (guint i = 0; i < engines->len; i++) {
    const TpuBenchResult *result = &g_array_index (engines, TpuBenchResult, i);

    printf ("%-11s %9s %8.2f %10.1f %8.2f%s\n", result->backend,
            result->precision ? result->precision : "", to_ms (result->percentiles[0]),
            result->throughput, to_ms (result->cpu_time), i == 0 ? "  (in use)" : "");
  }
  if (recommend) {
    g_autofree gchar *most = tpu_bench_format_properties (find_best (results, FALSE));
    g_autofree gchar *soonest = tpu_bench_format_properties (find_best (results, TRUE));

    printf ("\nRecommended for throughput: tpuinfer %s\nRecommended for latency:    tpuinfer %s\n",
            most, soonest);
  }
}
