/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Whether a live stream that has the CPU to itself should use a pool's wide instance: one with more
 * threads, which gives a frame's result sooner, but fewer results for each core. Pure: no lock, no
 * thread, and the clock is handed in.
 *
 * It should, once TPU_SOLO_STREAK of its requests have come with no other between them, as long as
 * the wide instance is the faster, and is done before the next frame comes. */

#pragma once

#include "base/tpu-clock.h"

G_BEGIN_DECLS

#define TPU_SOLO_STREAK 4
/* A wide instance that was too slow is tried again after this long. */
#define TPU_SOLO_MEMORY (20 * TPU_SECOND)

/* Start it zeroed, but for the first two fields. */
typedef struct {
  guint threads, wide_threads; /* of a usual instance and of the wide one; 0 if there is none */
  guint streak;
  gint64 arrived, gap;        /* of the last request; and the usual time between two */
  gint64 wide_cost, measured; /* the usual time of a wide run, and when the last one ended */
} TpuSolo;

/* Counts a request. @follows says that it is live, and that the CPU's last came from its stream. */
void tpu_solo_see_request (TpuSolo *solo, gboolean follows, gint64 now);

/* In these two, @cost is the usual time of a run that is not wide, or 0 if that is unknown. */
gboolean tpu_solo_goes_wide (const TpuSolo *solo, gint64 cost, gint64 now);
void tpu_solo_learn (TpuSolo *solo, gint64 cost, gint64 wide_time, gint64 now);

G_END_DECLS
