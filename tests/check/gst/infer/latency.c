/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The latency estimate, on a clock of the tests' own. */

#include "gst/tpu-test-element.h"
#include "infer/gsttpulatency.h"

#define MS GST_MSECOND
#define QUICK ((gint64) (40 * MS))
#define STALL ((gint64) (2000 * MS))

typedef struct {
  GstTpuLatency latency;
  gint64 now;
  guint n_changes, n_late;
} Run;

/* Infers a frame in @held, and lets frames pass that are not inferred until @period is over. */
static void
infer (Run *run, gint64 held, gint64 period)
{
  gint64 end = run->now + MAX (period, held), before = run->latency.estimate;

  run->n_late += held > before;
  run->now += held;
  gst_tpu_latency_learn (&run->latency, run->now, held);
  for (;;) {
    run->n_changes += run->latency.estimate != before;
    before = run->latency.estimate;
    if (run->now >= end)
      break;
    run->now += FRAME_TIME;
    gst_tpu_latency_rest (&run->latency, run->now);
  }
}

GST_START_TEST (test_it_falls_after_a_stall_in_one_step_at_any_rate)
{
  static const gint64 periods[] = { 0, 200 * MS, 1000 * MS, 6000 * MS, 60000 * MS };

  for (guint i = 0; i < G_N_ELEMENTS (periods); i++) {
    Run run = { .now = GST_SECOND };
    gint64 before, start;

    infer (&run, QUICK, periods[i]);
    before = run.latency.estimate;
    run.n_changes = run.n_late = 0;
    start = run.now;
    infer (&run, STALL, 0);
    fail_unless (run.latency.estimate > STALL);
    while (run.now < start + (gint64) (6 * GST_SECOND))
      infer (&run, QUICK / 2, periods[i]);
    fail_unless_equals_int64 (run.latency.estimate, before);

    for (guint j = 0; j < 100; j++)
      infer (&run, QUICK, periods[i]);
    fail_unless_equals_int (run.n_changes, 2);
    fail_unless_equals_int (run.n_late, 1);
  }
}
GST_END_TEST;

GST_START_TEST (test_it_falls_though_nothing_more_is_inferred)
{
  Run run = { .now = GST_SECOND };

  infer (&run, QUICK, 0);
  infer (&run, STALL, 6 * GST_SECOND);
  fail_unless (run.latency.estimate > QUICK && run.latency.estimate < 2 * QUICK);
}
GST_END_TEST;

GST_START_TEST (test_it_falls_after_a_slow_first_frame)
{
  Run run = { .now = GST_SECOND };

  infer (&run, STALL, 0);
  for (guint i = 0; i < 20; i++)
    infer (&run, QUICK, 200 * MS);
  fail_unless (run.latency.estimate > QUICK && run.latency.estimate < 2 * QUICK);
}
GST_END_TEST;

GST_START_TEST (test_it_settles_under_jitter_and_under_regular_stalls)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);

  for (guint stalls = 0; stalls < 2; stalls++) {
    Run run = { .now = GST_SECOND };

    for (guint i = 0; i < 5000; i++) {
      if (i == 1000) {
        fail_unless (run.n_changes < 16, "%u changes", run.n_changes);
        run.n_changes = run.n_late = 0;
      }
      infer (&run, stalls && i % 50 == 0 ? STALL : g_rand_int_range (rng, 100, 300) * (gint64) MS,
             0);
    }
    fail_unless_equals_int (run.n_changes, 0);
    fail_unless_equals_int (run.n_late, 0);
  }
}
GST_END_TEST;

TEST_SUITE (infer_latency, test_it_falls_after_a_stall_in_one_step_at_any_rate,
            test_it_falls_though_nothing_more_is_inferred, test_it_falls_after_a_slow_first_frame,
            test_it_settles_under_jitter_and_under_regular_stalls);
