/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Whose turn it is on a device. Pure: no lock, no thread, and the clock is handed in.
 *
 * The lowest priority number goes first. Among equals, the lane that has had the least device time
 * goes first. A lane that has waited TPU_POLICY_PATIENCE without a turn gets one, but more urgent
 * work never gives way twice in a row.
 *
 * Loading other parameters onto an accelerator can take longer than a run, so the lanes whose
 * parameters it holds may get up to TPU_POLICY_AFFINITY of device time ahead of their equals.
 *
 * A lane starves once it has been held back by more urgent work for nine tenths of a
 * TPU_POLICY_WINDOW, and until that falls to a half. */

#pragma once

#include "base/tpu-clock.h"
#include "tpu-cpu.h"

G_BEGIN_DECLS

#define TPU_POLICY_PATIENCE TPU_SECOND
#define TPU_POLICY_AFFINITY (50 * TPU_MILLISECOND)
#define TPU_POLICY_WINDOW (3 * TPU_SECOND)

/* One client's work, first in first out. Start it zeroed; only the policy writes to it, but for
 * @token. */
typedef struct {
  guint64 token; /* stands for the parameters that its work leaves on the device; 0 for none */
  guint priority;
  GQueue waiting;
  guint running;
  gint64 used;  /* device time so far; comparable between equals */
  gint64 since; /* when it last had a turn, or began to wait */

  gboolean is_held_back, is_starving;
  gint64 held_back; /* for how long, in this window */
} TpuLane;

/* Start it zeroed. */
typedef struct {
  GQueue lanes;
  guint64 token;     /* of the last turn */
  gboolean gave_way; /* the last turn went to a lane that was not the most urgent */
  gint64 window_start, watched_at;
} TpuPolicy;

/* How many cores the CPU's background leaves free, beyond those that urgent runs take. The kernel
 * would otherwise put other programs, and decoders, on the urgent cores. Start it zeroed. */
typedef struct {
  guint level;
} TpuHeadroom;

/* Whether the first item of @lane could start now. */
typedef gboolean (*TpuLaneFilter) (TpuLane *lane, gpointer user_data);

void tpu_policy_add_lane (TpuPolicy *policy, TpuLane *lane);

/* @lane has nothing waiting or running. */
void tpu_policy_remove_lane (TpuPolicy *policy, TpuLane *lane);

void tpu_policy_set_priority (TpuPolicy *policy, TpuLane *lane, guint priority);

void tpu_policy_push (TpuPolicy *policy, TpuLane *lane, gpointer item, gint64 now);

/* Puts @item before all that wait in @lane, which has something running. */
void tpu_policy_push_first (TpuLane *lane, gpointer item);

/* Returns: FALSE if @item is not waiting in @lane */
gboolean tpu_policy_withdraw (TpuLane *lane, gpointer item);

/* Changes nothing. Returns: (nullable): the lane whose turn it is, of those that pass @filter */
TpuLane *tpu_policy_pick (const TpuPolicy *policy, gint64 now, TpuLaneFilter filter,
                          gpointer user_data);

/* Charges @lane the @estimate of its first item's device time. Returns: that item */
gpointer tpu_policy_start (TpuPolicy *policy, TpuLane *lane, gint64 now, gint64 estimate);

/* Corrects the charge. @resume (nullable) is an item that was preempted: it is first again. */
void tpu_policy_finish (TpuLane *lane, gint64 estimate, gint64 actual, gpointer resume);

/* Whether no other lane than @lane has work waiting or running. */
gboolean tpu_policy_is_alone (const TpuPolicy *policy, const TpuLane *lane);

/* Whether a more urgent lane than @lane has work waiting. */
gboolean tpu_policy_is_outranked (const TpuPolicy *policy, const TpuLane *lane);

/* Whether @lane may be promised the next turn: no more urgent lane exists, and no less urgent one
 * is running that it ought to preempt. */
gboolean tpu_policy_may_reserve (const TpuPolicy *policy, const TpuLane *lane);

/* Returns: the highest priority number that is running, or G_MAXUINT if nothing is */
guint tpu_policy_get_served (const TpuPolicy *policy);

/* Says that from @now on, the device works for no priority number above @served. */
void tpu_policy_watch (TpuPolicy *policy, guint served, gint64 now);

/* Counts an urgent run that waited for a core for @delay of the @elapsed time. @is_shared says that
 * the background was running meanwhile, and so has a core to give. */
void tpu_headroom_learn (TpuHeadroom *headroom, gint64 elapsed, gint64 delay, gboolean is_shared);

guint tpu_headroom_get_cores (const TpuHeadroom *headroom);

G_END_DECLS
