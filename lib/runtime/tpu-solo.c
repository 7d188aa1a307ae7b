/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-solo.h"

/* In a shorter run, waking the threads takes what they save. */
#define SHORTEST_RUN TPU_MILLISECOND

void
tpu_solo_see_request (TpuSolo *solo, gboolean follows, gint64 now)
{
  gint64 gap = now - solo->arrived;

  solo->gap = solo->streak > 0 ? (7 * solo->gap + gap) / 8 : gap;
  solo->streak = follows ? MIN (solo->streak + 1, TPU_SOLO_STREAK) : 0;
  solo->arrived = now;
}

/* Without a recent measurement, the threads are taken to share the work perfectly. */
static gint64
get_wide_cost (const TpuSolo *solo, gint64 cost, gint64 now)
{
  if (solo->measured > 0 && now - solo->measured < TPU_SOLO_MEMORY)
    return solo->wide_cost;
  return cost * solo->threads / solo->wide_threads;
}

gboolean
tpu_solo_goes_wide (const TpuSolo *solo, gint64 cost, gint64 now)
{
  return solo->wide_threads > solo->threads && solo->streak == TPU_SOLO_STREAK &&
         cost >= SHORTEST_RUN && get_wide_cost (solo, cost, now) < MIN (cost, solo->gap) / 12 * 11;
}

void
tpu_solo_learn (TpuSolo *solo, gint64 cost, gint64 wide_time, gint64 now)
{
  gint64 usual = get_wide_cost (solo, cost, now);

  /* A few slow runs say little: the kernel takes a while to give each thread a core of its own. */
  solo->wide_cost = (47 * usual + MIN (wide_time, 2 * usual)) / 48;
  solo->measured = now;
}
