/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Chooses, for each request of a model that runs on several devices, the device to wait for. */

#include "tpu-private.h"

/* A cost that has not been confirmed for this many times its length is measured again. */
#define STALE_COST 50

static gint64
get_fresh_cost (const TpuPool *pool, gint64 now)
{
  gboolean stale = pool->admitted == 0 && now - pool->last_used > STALE_COST * pool->cost;

  return stale ? 0 : pool->cost;
}

/* Other hosts load a server too, so it may stall at any time. Returns: the age of the oldest
 * request in flight */
static gint64
get_longest_wait (const TpuPool *pool, gint64 now)
{
  gint64 oldest = now;

  for (guint i = 0; i < tpu_site_count_workers (pool->site); i++) {
    if (pool->workers[i].is_admitted)
      oldest = MIN (oldest, pool->workers[i].admitted_at);
  }
  return now - oldest;
}

/* Returns: how long until a new request on @route would be done, if it takes @cost */
static gint64
predict (const TpuRoute *route, gint64 cost)
{
  const TpuPool *pool = route->pool;
  gint64 own = 0, others = 0;

  for (GList *link = tpu_pool_get_policy (pool)->lanes.head; link; link = link->next) {
    const TpuLane *lane = link->data;
    guint ahead =
        lane->running + (lane->priority <= route->lane.priority ? lane->waiting.length : 0);

    if (tpu_lane_get_pool (lane) == pool)
      own += ahead;
    else
      others += ahead * tpu_lane_get_pool (lane)->cost *
                tpu_site_get_weight (tpu_lane_get_pool (lane)->site);
  }
  /* Requests in flight slow each other down by a measure that only the server knows. */
  if (tpu_site_is_remote (pool->site))
    return cost + own * cost / pool->site->instances;
  return (own / pool->site->instances + 1) * cost +
         others / pool->site->device->scheduler->capacity;
}

TpuRoute *
tpu_routing_choose (TpuQueue *queue)
{
  const TpuModel *model = queue->model;
  gint64 now = tpu_now (), best_time = G_MAXINT64;
  TpuRoute *best = NULL;

  for (guint i = 0; i < model->n_sites; i++) {
    TpuRoute *route = &queue->routes[i][tpu_site_get_band (&model->sites[i], queue->priority)];
    gint64 cost = get_fresh_cost (route->pool, now), time;

    /* A device of unknown speed gets enough to measure it, and more only if all are unknown. */
    if (cost == 0)
      cost = route->lane.running + route->lane.waiting.length < route->pool->site->instances
                 ? 1
                 : MAX (route->pool->cost, TPU_SECOND);
    if (tpu_site_is_remote (route->pool->site)) {
      gint64 wait = get_longest_wait (route->pool, now);

      cost = MAX (cost, wait);
    }
    time = tpu_site_is_ready (route->pool->site, NULL) ? predict (route, cost) : G_MAXINT64 - 1;
    if (time < best_time) {
      best = route;
      best_time = time;
    }
  }
  return best;
}

void
tpu_routing_enqueue (TpuRoute *route, TpuRequest *request)
{
  TpuScheduler *scheduler = tpu_pool_get_scheduler (route->pool);
  gint64 now = tpu_now ();

  tpu_solo_see_request (&route->pool->solo,
                        scheduler->last_lane == &route->lane && request->replaceable &&
                            request->batch_size == 1,
                        now);
  scheduler->last_lane = &route->lane;
  request->route = route;
  tpu_policy_push (tpu_pool_get_policy (route->pool), &route->lane, request, now);
}

void
tpu_routing_evacuate (TpuPool *pool)
{
  for (GList *link = tpu_pool_get_policy (pool)->lanes.head; link; link = link->next) {
    TpuLane *lane = link->data;
    TpuRequest *request;

    while ((request = g_queue_peek_head (&lane->waiting))) {
      TpuRoute *route = tpu_routing_choose (request->queue);

      if (route == request->route || !tpu_site_is_ready (route->pool->site, NULL))
        break;
      tpu_policy_withdraw (lane, request);
      if (route->pool->site->device != pool->site->device)
        request->moved_from = pool->site->device;
      tpu_routing_enqueue (route, request);
      tpu_scheduler_dispatch (route->pool);
    }
  }
}
