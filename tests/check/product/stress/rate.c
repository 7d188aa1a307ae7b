/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* `max-rate` holds under stress, and with timestamps that jump, repeat or are missing. */

#include "tpu-test-stress.h"
#include "tpu-test-tags.h"

/* That of the highest rate below. The camera sends eight frames in this time. */
#define PERIOD (40 * GST_MSECOND)

static const Property properties[] = {
  { "tpuconvert", "regions", "frame|tiles", 0 },
  { "tpuconvert", "fit", "stretch", NEEDED },
  { "tpuinfer", "model", "boxes|boxes-batch", NEEDED },
  { "tpuinfer", "max-rate", "25|25|10", NEEDED },
  { "tpuinfer", "interval", "1|1|3", 0 },
  { "tpuinfer", "batch-size", "1|4", 0 },
  { "tpuinfer", "max-latency", "-1|0", 0 },
  { "tpuinfer", "when-busy", "auto|wait|skip", 0 },
  { 0 },
};

/* Of all lines together. */
static struct {
  GMutex lock;
  gdouble allowed;
  guint used;
} turns;

/* The frame before, of one line. */
typedef struct {
  GstClockTime pts;
  guint64 run;
} Last;

/* Time earns turns, but a gap is not made up for. The count starts afresh in a new run, where time
 * goes back or is unknown, and with a new model. */
static GstPadProbeReturn
on_frame (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (info->data);
  const Last now = { GST_BUFFER_PTS (info->data), GST_BUFFER_OFFSET_END (info->data) };
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&turns.lock);
  Last *last = user_data;
  GstTpuInference inference;

  if (now.run != last->run || now.pts < last->pts || !GST_CLOCK_TIME_IS_VALID (now.pts))
    turns.allowed++;
  else
    turns.allowed += MIN ((gdouble) (now.pts - last->pts) / PERIOD, 2);
  *last = now;
  for (guint i = 0; gst_tpu_meta_get_inference (meta, i, &inference); i++)
    turns.used += inference.status != GST_TPU_STATUS_SKIPPED;
  return GST_PAD_PROBE_OK;
}

static Line *
make_line (guint is_live)
{
  Line *line = line_new (test_camera_new (&tags, is_live, 0, dice_new ()),
                         "tpuconvert tpuinfer tputrack tpumeta");

  gst_pad_add_probe (line->infer->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_frame,
                     g_memdup2 (&(Last){ .pts = GST_CLOCK_TIME_NONE }, sizeof (Last)), g_free);
  watch_tags (line, FALSE);
  return line;
}

GST_START_TEST (test_no_more_frames_are_inferred_than_the_rate_allows)
{
  Stress stress = { 4, 2, properties, .make_line = make_line };
  Totals totals;

  write_model ("boxes", "boxes", NULL);
  write_model ("boxes-batch", "boxes batch", NULL);
  stress_run (&stress, 200);

  totals = lines_get_totals ();
  turns.allowed += totals.swaps;
  g_print ("%u of %.0f turns were used\n", turns.used, turns.allowed);
  fail_unless (turns.used > 0 && turns.used <= turns.allowed);
}
GST_END_TEST;

TEST_SUITE (rate, test_no_more_frames_are_inferred_than_the_rate_allows);
