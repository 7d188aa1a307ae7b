/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpustats.h"

#include "gsttpuinferdebug.h"

#include <stdlib.h>

#define GROWTH_WINDOW ((gint64) (10 * GST_SECOND))

static const struct {
  const gchar *field, *cause;
} skip_reasons[GST_TPU_N_SKIP_REASONS] = {
  [GST_TPU_SKIP_INTERVAL] = { "skipped-interval", "interval or max-rate leaves it out" },
  [GST_TPU_SKIP_OVERLOAD] = { "skipped-overload", "overload, as frames come too fast" },
  [GST_TPU_SKIP_STILL] = { "skipped-still", "the scene is still" },
  [GST_TPU_SKIP_EMPTY] = { "skipped-empty", "it has no region to look at" },
  [GST_TPU_SKIP_FLUSH] = { "skipped-flush", "a flush or a drain cancelled its request" },
};

static const gchar *const stage_names[GST_TPU_N_STAGES] = { "wait",   "convert", "device",
                                                            "decode", "total",   "lag" };

static void
add_reading (GstTpuGrowth *growth, gint64 now, gint64 amount)
{
  growth->newest.time = now;
  growth->newest.amount = amount;
  if (growth->oldest.time == 0)
    growth->oldest = growth->middle = growth->newest;
  if (now - growth->middle.time >= GROWTH_WINDOW) {
    growth->oldest = growth->middle;
    growth->middle = growth->newest;
  }
}

/* Returns: how much the amount grows in a nanosecond */
static gdouble
get_rate (const GstTpuGrowth *growth)
{
  return (gdouble) (growth->newest.amount - growth->oldest.amount) /
         MAX (growth->newest.time - growth->oldest.time, 1);
}

void
gst_tpu_stats_add_arrivals (GstTpuStats *stats, gint64 now, guint count)
{
  gint64 total = stats->arrivals.newest.amount + count;

  if (total > 0)
    add_reading (&stats->arrivals, now, total);
}

static void
add_timings (GstTpuStats *stats, const GstTpuEntry *entry)
{
  const TpuInference *inference = &entry->request->inference;
  guint slot = stats->n_samples++ % GST_TPU_STATS_WINDOW;

  stats->samples[GST_TPU_STAGE_WAIT][slot] =
      inference->submitted - inference->created - inference->convert_ns;
  stats->samples[GST_TPU_STAGE_CONVERT][slot] = inference->convert_ns;
  stats->samples[GST_TPU_STAGE_DEVICE][slot] = inference->device_ns;
  stats->samples[GST_TPU_STAGE_DECODE][slot] = inference->decode_ns;
  stats->samples[GST_TPU_STAGE_TOTAL][slot] =
      inference->completed - inference->created + inference->decode_ns;
  stats->samples[GST_TPU_STAGE_LAG][slot] = entry->request->finished - entry->captured;
}

void
gst_tpu_stats_add_frame (GstTpuStats *stats, GstElement *element, const GstTpuEntry *entry)
{
  const TpuFrameRequest *request = entry->request;
  TpuStatus status = gst_tpu_entry_get_status (entry);
  GstClockTime pts = entry->skipped.pts;

  stats->counts[status]++;
  if (status == TPU_STATUS_SKIPPED) {
    stats->skips[entry->skip_reason]++;
    GST_DEBUG_OBJECT (element, "Frame %" GST_TIME_FORMAT " is skipped: %s", GST_TIME_ARGS (pts),
                      skip_reasons[entry->skip_reason].cause);
  } else if (status == TPU_STATUS_FAILED) {
    GST_DEBUG_OBJECT (element, "Frame %" GST_TIME_FORMAT " has failed: %s", GST_TIME_ARGS (pts),
                      request->error->message);
  } else {
    stats->n_regions += request->found->len;
    add_timings (stats, entry);
    GST_CAT_LEVEL_LOG (
        GST_CAT_DEFAULT, status == TPU_STATUS_LATE ? GST_LEVEL_DEBUG : GST_LEVEL_LOG, element,
        "Frame %" GST_TIME_FORMAT " is %s: %u regions on %s in a batch of %u, %" GST_STIME_FORMAT
        " after its capture",
        GST_TIME_ARGS (pts), tpu_status_name (status), request->found->len,
        GST_STR_NULL (request->inference.device),
        tpu_request_get_timing (request->request)->batch_size,
        GST_STIME_ARGS (request->finished - entry->captured));
  }
}

void
gst_tpu_stats_add_flushed (GstTpuStats *stats, guint count)
{
  stats->counts[TPU_STATUS_SKIPPED] += count;
  stats->skips[GST_TPU_SKIP_FLUSH] += count;
}

void
gst_tpu_stats_set_devices (GstTpuStats *stats, gint64 now, TpuModel *model)
{
  stats->busy = (GstTpuGrowth){ 0 };
  gst_tpu_stats_read_devices (stats, now, model, TRUE);
}

void
gst_tpu_stats_read_devices (GstTpuStats *stats, gint64 now, TpuModel *model, gboolean is_asked)
{
  const GPtrArray *devices;
  gint64 busy = 0;

  if (!model || (!is_asked && now - stats->busy.middle.time < GROWTH_WINDOW))
    return;
  devices = tpu_model_get_devices (model);
  for (guint i = 0; i < devices->len; i++)
    busy += tpu_device_get_busy_time (devices->pdata[i]) / devices->len;
  add_reading (&stats->busy, now, busy);
}

static int
compare_times (const void *a, const void *b)
{
  return (*(const gint64 *) a > *(const gint64 *) b) - (*(const gint64 *) a < *(const gint64 *) b);
}

static void
set_percentiles (GstStructure *structure, const gchar *stage, gint64 *samples, gsize count)
{
  static const guint percents[] = { 50, 95, 99 };

  qsort (samples, count, sizeof *samples, compare_times);
  for (guint i = 0; i < G_N_ELEMENTS (percents); i++) {
    g_autofree gchar *name = g_strdup_printf ("%s-p%u", stage, percents[i]);
    guint64 time = count > 0 ? samples[(count * percents[i] + 99) / 100 - 1] : 0;

    gst_structure_set (structure, name, G_TYPE_UINT64, time, NULL);
  }
}

GstStructure *
gst_tpu_stats_to_structure (GstTpuStats *stats, guint queue_depth)
{
  gdouble utilisation = get_rate (&stats->busy);
  GstStructure *structure = gst_structure_new (
      "tpu-stats", "queue-depth", G_TYPE_UINT, queue_depth, "utilisation", G_TYPE_DOUBLE,
      CLAMP (utilisation, 0, 1), "input-rate", G_TYPE_DOUBLE,
      get_rate (&stats->arrivals) * GST_SECOND, "regions", G_TYPE_UINT64, stats->n_regions,
      "dropped-regions", G_TYPE_UINT64, stats->n_dropped_regions, NULL);

  for (guint status = 0; status < G_N_ELEMENTS (stats->counts); status++)
    gst_structure_set (structure, tpu_status_name (status), G_TYPE_UINT64, stats->counts[status],
                       NULL);
  for (guint reason = GST_TPU_SKIP_NONE + 1; reason < GST_TPU_N_SKIP_REASONS; reason++)
    gst_structure_set (structure, skip_reasons[reason].field, G_TYPE_UINT64, stats->skips[reason],
                       NULL);
  for (guint stage = 0; stage < GST_TPU_N_STAGES; stage++)
    set_percentiles (structure, stage_names[stage], stats->samples[stage],
                     MIN (stats->n_samples, GST_TPU_STATS_WINDOW));
  return structure;
}
