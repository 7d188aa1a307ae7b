/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Brings the memory of rows to come into the cache while this one is computed.
 *
 * A core has room for a few dozen misses: it stalls when asked for more, and memory idles when it
 * is asked for none. So the bytes are dealt out to the kernels, which ask for a few in every turn
 * of their loops, and memory and arithmetic are both busy all the time. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define TPU_CACHE_LINE 64
#define TPU_PREFETCH_RANGE ((gsize) 64 << 10)

/* One kernel call's share. Addresses are integers, since they may pass the end of a frame. */
typedef struct {
  guintptr next;
  gsize stride; /* a cache line at most */
} TpuFetch;

static inline void
tpu_fetch_step (TpuFetch *fetch)
{
  __builtin_prefetch ((gconstpointer) fetch->next);
  __builtin_prefetch ((gconstpointer) (fetch->next + fetch->stride));
  fetch->next += 2 * fetch->stride;
}

/* Asks for one line over and over, which costs less than a test in every loop. */
static inline TpuFetch
tpu_fetch_nothing (void)
{
  static const gchar line = 0;

  return (TpuFetch){ (guintptr) &line, 0 };
}

/* A round is the work of one output row. All zero is an idle prefetcher. */
typedef struct {
  struct {
    guintptr next, end;
  } ranges[32];
  guint n_ranges, n_done;
  guint work, last_work; /* done in this round, and in the one before */
  gfloat pace;           /* bytes for each unit of work */
  gfloat due;            /* bytes that should have been dealt by now, and are not */
} TpuPrefetcher;

/* Asks for what the kernels have left, and begins a round, guessing that it is like the last. */
static inline void
tpu_prefetcher_turn (TpuPrefetcher *prefetcher)
{
  for (guint i = prefetcher->n_done; i < prefetcher->n_ranges; i++) {
    for (guintptr at = prefetcher->ranges[i].next; at < prefetcher->ranges[i].end;
         at += TPU_CACHE_LINE)
      __builtin_prefetch ((gconstpointer) at);
  }
  prefetcher->last_work = prefetcher->work;
  prefetcher->n_ranges = prefetcher->n_done = prefetcher->work = 0;
  prefetcher->pace = prefetcher->due = 0;
}

/* What the cache would not keep is ignored. */
static inline void
tpu_prefetcher_add (TpuPrefetcher *prefetcher, const guint8 *start, gsize size)
{
  size = MIN (size, TPU_PREFETCH_RANGE);
  if (prefetcher->n_ranges < G_N_ELEMENTS (prefetcher->ranges)) {
    prefetcher->ranges[prefetcher->n_ranges].next =
        (guintptr) start / TPU_CACHE_LINE * TPU_CACHE_LINE;
    prefetcher->ranges[prefetcher->n_ranges++].end = (guintptr) start + size;
    prefetcher->pace += (gfloat) (gint) size / (gint) (prefetcher->last_work + 1);
  }
}

/* Returns: the share of a kernel that takes @n_steps, each of about @work cycles */
static inline TpuFetch
tpu_prefetcher_deal (TpuPrefetcher *prefetcher, guint n_steps, guint work)
{
  guintptr next;
  guint left, size, stride;

  prefetcher->work += n_steps * work;
  prefetcher->due += (gint) (n_steps * work) * prefetcher->pace;
  if (prefetcher->n_done == prefetcher->n_ranges || prefetcher->due <= 0 || n_steps == 0)
    return tpu_fetch_nothing ();

  next = prefetcher->ranges[prefetcher->n_done].next;
  left = prefetcher->ranges[prefetcher->n_done].end - next;
  /* A call has one range, so a small remainder would waste the next call. */
  size = 1.5f * prefetcher->due > (gint) left ? left : (guint) prefetcher->due;
  stride = MIN (size / (2 * n_steps) + 1, TPU_CACHE_LINE);
  size = 2 * n_steps * stride;
  prefetcher->due -= (gint) MIN (size, left);
  prefetcher->ranges[prefetcher->n_done].next += size;
  prefetcher->n_done += size >= left;
  return (TpuFetch){ next, stride };
}

G_END_DECLS
