/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-meter.h"

#include <gst/tpu/tpu.h>
#include <time.h>

const gchar *const site_cost_names[SITE_N_COSTS] = { "decoding", "model", "rest" };

static gint64
read_clock (clockid_t clock)
{
  struct timespec now;

  clock_gettime (clock, &now);
  return (gint64) GST_TIMESPEC_TO_TIME (now);
}

void
site_meter_add_frame (SiteMeter *meter, GstBuffer *frame)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (frame);
  gint64 now = read_clock (CLOCK_THREAD_CPUTIME_ID);
  GstTpuInference inference;

  g_mutex_lock (&meter->lock);
  for (guint i = 0; meta && gst_tpu_meta_get_inference (meta, i, &inference); i++) {
    meter->new_runs += inference.device_ns;
    meter->new_rest += inference.convert_ns + inference.decode_ns;
  }
  /* All that follows the last tpuinfer runs on this thread. */
  if (meter->thread == g_thread_self ())
    meter->new_rest += MAX (now - meter->thread_time, 0);
  meter->thread = g_thread_self ();
  meter->thread_time = now;
  g_mutex_unlock (&meter->lock);
}

/* Returns: the CPU time that it added to the costs. @runs gets the time of the model's new runs. */
static gint64
take_news (SiteMeter *meter, gint64 *runs)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 receiving = 0, decoding = 0;
  gint64 source, rest;

  g_object_get (meter->source, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "receive-cpu-time", &receiving);
  gst_structure_get_uint64 (stats, "decode-cpu-time", &decoding);
  source = MAX ((gint64) (receiving + decoding - meter->source_time), 0);
  meter->source_time = receiving + decoding;

  g_mutex_lock (&meter->lock);
  *runs = meter->new_runs;
  rest = meter->new_rest;
  meter->new_runs = meter->new_rest = 0;
  g_mutex_unlock (&meter->lock);
  meter->costs[SITE_COST_DECODING] += source;
  meter->costs[SITE_COST_REST] += rest;
  return source + rest;
}

/* Of a run, only the elapsed time is known. That is more than its CPU time if it was paused or ran
 * on an accelerator, and less if it had several threads. So what the process has spent beyond the
 * known costs is shared out in proportion to it. */
void
site_meters_settle (GPtrArray *meters, gint64 *process_time)
{
  g_autofree gint64 *runs = g_new (gint64, meters->len);
  gint64 now = read_clock (CLOCK_PROCESS_CPUTIME_ID), left = now - *process_time, all_runs = 0;

  for (guint i = 0; i < meters->len; i++) {
    left -= take_news (meters->pdata[i], &runs[i]);
    all_runs += runs[i];
  }
  for (guint i = 0; all_runs > 0 && left > 0 && i < meters->len; i++)
    ((SiteMeter *) meters->pdata[i])->costs[SITE_COST_MODEL] +=
        (gint64) ((gdouble) left * (gdouble) runs[i] / (gdouble) all_runs);
  /* A run that is still going on gets its time when it has ended. */
  *process_time = all_runs > 0 ? now : now - left;
}
