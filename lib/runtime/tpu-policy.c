/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-policy.h"

/* A delayed run adds a core of headroom, and this many prompt ones take it away. So the headroom
 * settles where 1 urgent run in 40 is delayed, which the 95th percentile does not show. */
#define RUNS_PER_CORE 39
/* A run counts as delayed if it waited for more than one part in this many of its time, and
 * so took over 1.2 times as long as it needed. */
#define DELAY_PARTS 6

static gboolean
is_busy (const TpuLane *lane)
{
  return lane->waiting.length > 0 || lane->running > 0;
}

/* Returns: the device time that @lane's equals have reached: the least among the busy ones or, with
 * none busy, the most */
static gint64
get_par (const TpuPolicy *policy, const TpuLane *lane)
{
  gint64 least_busy = G_MAXINT64, most = 0;

  for (const GList *link = policy->lanes.head; link; link = link->next) {
    const TpuLane *other = link->data;

    if (other == lane || other->priority != lane->priority)
      continue;
    most = MAX (most, other->used);
    if (is_busy (other))
      least_busy = MIN (least_busy, other->used);
  }
  return least_busy < G_MAXINT64 ? least_busy : most;
}

void
tpu_policy_add_lane (TpuPolicy *policy, TpuLane *lane)
{
  g_queue_push_tail (&policy->lanes, lane);
}

void
tpu_policy_remove_lane (TpuPolicy *policy, TpuLane *lane)
{
  g_queue_remove (&policy->lanes, lane);
}

void
tpu_policy_set_priority (TpuPolicy *policy, TpuLane *lane, guint priority)
{
  if (lane->priority == priority)
    return;
  lane->priority = priority;
  lane->used = get_par (policy, lane);
}

void
tpu_policy_push (TpuPolicy *policy, TpuLane *lane, gpointer item, gint64 now)
{
  /* Time spent idle is not saved up. */
  if (!is_busy (lane)) {
    gint64 par = get_par (policy, lane);

    lane->used = MAX (lane->used, par);
  }
  if (lane->waiting.length == 0)
    lane->since = now;
  g_queue_push_tail (&lane->waiting, item);
}

void
tpu_policy_push_first (TpuLane *lane, gpointer item)
{
  g_queue_push_head (&lane->waiting, item);
}

gboolean
tpu_policy_withdraw (TpuLane *lane, gpointer item)
{
  return g_queue_remove (&lane->waiting, item);
}

static gint64
get_standing (const TpuPolicy *policy, const TpuLane *lane)
{
  return lane->used - (lane->token != 0 && lane->token == policy->token ? TPU_POLICY_AFFINITY : 0);
}

static gboolean
goes_before (const TpuPolicy *policy, const TpuLane *a, const TpuLane *b)
{
  if (a->priority != b->priority)
    return a->priority < b->priority;
  if (get_standing (policy, a) != get_standing (policy, b))
    return get_standing (policy, a) < get_standing (policy, b);
  return a->since < b->since;
}

TpuLane *
tpu_policy_pick (const TpuPolicy *policy, gint64 now, TpuLaneFilter filter, gpointer user_data)
{
  TpuLane *best = NULL, *starved = NULL;

  for (const GList *link = policy->lanes.head; link; link = link->next) {
    TpuLane *lane = link->data;

    if (lane->waiting.length > 0 && filter (lane, user_data) &&
        (!best || goes_before (policy, lane, best)))
      best = lane;
  }
  if (!best || policy->gave_way)
    return best;

  for (const GList *link = policy->lanes.head; link; link = link->next) {
    TpuLane *lane = link->data;

    if (lane->waiting.length > 0 && lane->priority > best->priority &&
        now - lane->since >= TPU_POLICY_PATIENCE && (!starved || lane->since < starved->since) &&
        filter (lane, user_data))
      starved = lane;
  }
  return starved ? starved : best;
}

gpointer
tpu_policy_start (TpuPolicy *policy, TpuLane *lane, gint64 now, gint64 estimate)
{
  policy->gave_way =
      now - lane->since >= TPU_POLICY_PATIENCE && tpu_policy_is_outranked (policy, lane);
  policy->token = lane->token;
  lane->running++;
  lane->used += estimate;
  lane->since = now;
  return g_queue_pop_head (&lane->waiting);
}

void
tpu_policy_finish (TpuLane *lane, gint64 estimate, gint64 actual, gpointer resume)
{
  lane->running--;
  lane->used += actual - estimate;
  if (resume)
    tpu_policy_push_first (lane, resume);
}

gboolean
tpu_policy_is_alone (const TpuPolicy *policy, const TpuLane *lane)
{
  for (const GList *link = policy->lanes.head; link; link = link->next) {
    if (link->data != lane && is_busy (link->data))
      return FALSE;
  }
  return TRUE;
}

gboolean
tpu_policy_is_outranked (const TpuPolicy *policy, const TpuLane *lane)
{
  for (const GList *link = policy->lanes.head; link; link = link->next) {
    const TpuLane *other = link->data;

    if (other->priority < lane->priority && other->waiting.length > 0)
      return TRUE;
  }
  return FALSE;
}

gboolean
tpu_policy_may_reserve (const TpuPolicy *policy, const TpuLane *lane)
{
  for (const GList *link = policy->lanes.head; link; link = link->next) {
    const TpuLane *other = link->data;

    if (other->priority < lane->priority ||
        (other->priority > lane->priority && other->running > 0))
      return FALSE;
  }
  return TRUE;
}

guint
tpu_policy_get_served (const TpuPolicy *policy)
{
  const TpuLane *last = NULL;

  for (const GList *link = policy->lanes.head; link; link = link->next) {
    const TpuLane *lane = link->data;

    if (lane->running > 0 && (!last || lane->priority > last->priority))
      last = lane;
  }
  return last ? last->priority : G_MAXUINT;
}

void
tpu_policy_watch (TpuPolicy *policy, guint served, gint64 now)
{
  gint64 window = now - policy->window_start;

  for (const GList *link = policy->lanes.head; link; link = link->next) {
    TpuLane *lane = link->data;

    if (lane->is_held_back)
      lane->held_back += now - policy->watched_at;
    lane->is_held_back = is_busy (lane) && lane->priority > served;
    if (window >= TPU_POLICY_WINDOW) {
      lane->is_starving = lane->held_back > window / 10 * (lane->is_starving ? 5 : 9);
      lane->held_back = 0;
    }
  }
  policy->watched_at = now;
  if (window >= TPU_POLICY_WINDOW)
    policy->window_start = now;
}

void
tpu_headroom_learn (TpuHeadroom *headroom, gint64 elapsed, gint64 delay, gboolean is_shared)
{
  if (delay <= elapsed / DELAY_PARTS)
    headroom->level -= headroom->level > 0;
  else if (is_shared)
    headroom->level += RUNS_PER_CORE;
}

guint
tpu_headroom_get_cores (const TpuHeadroom *headroom)
{
  return headroom->level / RUNS_PER_CORE;
}
