/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-stats.h"

#include "base/tpu-clock.h"

#include <stdlib.h>

#define UTILISATION_WINDOW (10 * TPU_SECOND)

void
tpu_stats_add (TpuStats *stats, const TpuInference *inference)
{
  guint slot = stats->n_samples % TPU_STATS_WINDOW;

  stats->counts[inference->status]++;
  if (inference->status != TPU_STATUS_DONE && inference->status != TPU_STATUS_LATE)
    return;
  stats->n_samples++;
  stats->samples[TPU_STAGE_WAIT][slot] =
      inference->submitted - inference->created - inference->convert_ns;
  stats->samples[TPU_STAGE_CONVERT][slot] = inference->convert_ns;
  stats->samples[TPU_STAGE_DEVICE][slot] = inference->device_ns;
  stats->samples[TPU_STAGE_DECODE][slot] = inference->decode_ns;
  stats->samples[TPU_STAGE_TOTAL][slot] =
      inference->completed - inference->created + inference->decode_ns;
}

static int
compare_times (const void *a, const void *b)
{
  return (*(const gint64 *) a > *(const gint64 *) b) - (*(const gint64 *) a < *(const gint64 *) b);
}

gint64
tpu_stats_get_percentile (const TpuStats *stats, TpuStage stage, guint percent)
{
  gsize count = MIN (stats->n_samples, TPU_STATS_WINDOW);
  g_autofree gint64 *sorted = NULL;

  if (count == 0)
    return 0;
  sorted = g_memdup2 (stats->samples[stage], count * sizeof *sorted);
  qsort (sorted, count, sizeof *sorted, compare_times);
  return sorted[(count * percent + 99) / 100 - 1];
}

gboolean
tpu_stats_needs_utilisation (const TpuStats *stats, gint64 now)
{
  return now - stats->newer.time >= UTILISATION_WINDOW;
}

gdouble
tpu_stats_update_utilisation (TpuStats *stats, gint64 now, gint64 busy)
{
  const TpuBusySample sample = { now, busy };

  if (stats->older.time == 0)
    stats->older = stats->newer = sample;
  if (tpu_stats_needs_utilisation (stats, now)) {
    stats->older = stats->newer;
    stats->newer = sample;
  }
  return CLAMP ((gdouble) (busy - stats->older.busy) / MAX (now - stats->older.time, 1), 0, 1);
}

const gchar *
tpu_stage_name (TpuStage stage)
{
  static const gchar *const names[] = { "wait", "convert", "device", "decode", "total" };

  return names[stage];
}
