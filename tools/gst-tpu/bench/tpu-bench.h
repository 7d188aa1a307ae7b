/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What `gst-tpu bench` measures, and how it shows that. Times are nanoseconds. */

#pragma once

#include "infer/tpu-vision-model.h"

G_BEGIN_DECLS

/* Of one measurement, however long its duration: each latency is kept. */
#define TPU_BENCH_MAX_RUNS 10000000

/* The same for all settings that are tried. */
typedef struct {
  TpuModelConfig config;
  const gchar *const *shapes; /* (nullable): as tpu-bindings.h reads them */
  const GArray *layers;       /* (nullable): those of TpuBenchModel, once they are known */
  guint seed;
  guint warmup; /* runs of each instance that are not timed */
  guint runs;   /* of each measurement; with 0, as many as fit in @duration */
  gint64 duration;
} TpuBenchPlan;

typedef struct {
  const gchar *name, *backend;
  const gchar *options; /* (nullable): with @backend, the faster engine that was chosen */
  const gchar *devices; /* interned: those that it went to, with commas between */
  gboolean is_batched;
  gint64 cold, cached; /* @cached is -1 where no cache may be used */
  GPtrArray *inputs;   /* (owned): a TpuTensor for each layer */
  GArray *layers;      /* (owned): the TpuLayer of each of those */
  gchar *input_digest; /* (owned) */
} TpuBenchModel;

#define TPU_N_PERCENTILES 4
#define TPU_PERCENTILES ((const guint[TPU_N_PERCENTILES]){ 50, 90, 95, 99 })

typedef struct {
  /* To be tried; afterwards, as they were chosen. */
  const gchar *devices; /* interned */
  guint instances, threads, batch_size;
  const gchar *backend, *options; /* (nullable): in place of those of the plan */
  const gchar *precision;         /* (nullable): afterwards */

  /* Of one batch at a time. */
  guint n_runs;
  gint64 least, mean, most, percentiles[TPU_N_PERCENTILES];

  /* With every instance busy. */
  gdouble throughput;           /* inferences a second */
  gint64 device_time, cpu_time; /* for each inference */
} TpuBenchResult;

/* Loads the model as @result asks, without a cache and with one, and makes its inputs. */
gboolean tpu_bench_load (const TpuBenchPlan *plan, const TpuBenchResult *result,
                         TpuBenchModel *model, GError **error);
void tpu_bench_model_clear (TpuBenchModel *model);

/* Returns: (transfer full) (nullable): the model, with the devices and counts of @result */
TpuVisionModel *tpu_bench_open (const TpuBenchPlan *plan, const TpuBenchResult *result,
                                GError **error);

/* Returns: @result, on the engine that was chosen for @model if it is for the same devices */
TpuBenchResult tpu_bench_choose_engine (TpuBenchResult result, const TpuBenchModel *model);

gboolean tpu_bench_measure (const TpuBenchPlan *plan, const TpuBenchModel *model,
                            TpuBenchResult *result, GError **error);

/* Returns: (transfer full): the settings of @result, as tpuinfer takes them */
gchar *tpu_bench_format_properties (const TpuBenchResult *result);

/* @results and @engines are TpuBenchResult. With @recommend, the best of @results follow them. */
void tpu_bench_print (const TpuBenchPlan *plan, const TpuBenchModel *model, const GArray *results,
                      const GArray *engines, gboolean recommend, gboolean json);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuBenchModel, tpu_bench_model_clear)

G_END_DECLS
