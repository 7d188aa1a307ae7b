/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Times contenders that take turns, by the thread's CPU time. */

#pragma once

#include <glib.h>
#include <time.h>

#define TPU_BENCH_WARM_UP 5

typedef void (*TpuBenchTurn) (guint contender, gpointer user_data);

static inline gdouble
tpu_bench_cpu_ms (void)
{
  struct timespec now;

  clock_gettime (CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* Each round is shuffled, so that none always inherits the caches of the same one. @before, if
 * given, precedes each @turn and is not timed.
 * Returns: (transfer full): milliseconds, as [contender][round] */
static inline gdouble *
tpu_bench_take_turns (guint n_contenders, guint n_rounds, TpuBenchTurn before, TpuBenchTurn turn,
                      gpointer user_data)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  g_autofree guint *queue = g_new0 (guint, n_contenders);
  gdouble *times = g_new0 (gdouble, n_contenders * n_rounds);

  for (guint round = 0; round < TPU_BENCH_WARM_UP + n_rounds; round++) {
    for (guint i = 0; i < n_contenders; i++) {
      guint other = g_rand_int_range (rng, 0, i + 1);

      queue[i] = queue[other];
      queue[other] = i;
    }
    for (guint i = 0; i < n_contenders; i++) {
      gdouble start;

      if (before)
        before (queue[i], user_data);
      start = tpu_bench_cpu_ms ();
      turn (queue[i], user_data);
      if (round >= TPU_BENCH_WARM_UP)
        times[queue[i] * n_rounds + round - TPU_BENCH_WARM_UP] = tpu_bench_cpu_ms () - start;
    }
  }
  return times;
}
