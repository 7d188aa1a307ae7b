/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Hands waiting requests to workers, in the policy's order, as far as the device has room. */

#include "tpu-private.h"
#include "tpu-run.h"

/* A cost that has not been confirmed for this many times its length is measured again. */
#define STALE_COST 50

GMutex tpu_lock;

static TpuPool *
get_pool (const TpuLane *lane)
{
  return ((const TpuRoute *) lane)->pool;
}

static TpuRequest *
get_first (const TpuLane *lane)
{
  return lane->waiting.head->data;
}

static void
count_busy_time (TpuDevice *device, gint64 now)
{
  guint load = device->load[TPU_BAND_URGENT] + device->load[TPU_BAND_BACKGROUND];

  if (load > 0)
    device->busy_time +=
        (now - device->busy_until) * MIN (load, device->capacity) / device->capacity;
  device->busy_until = now;
}

gint64
tpu_device_get_busy_time (TpuDevice *device)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&tpu_lock);

  count_busy_time (device, tpu_now ());
  return device->busy_time;
}

/* A worker that fills ahead, while all instances run, takes none of the device. */
static void
set_admitted (TpuPool *pool, guint admitted, gint64 now)
{
  const TpuSite *site = pool->site;
  guint *load = &site->device->load[pool->band];

  count_busy_time (site->device, now);
  *load -= MIN (pool->admitted, site->instances) * tpu_site_get_weight (site);
  *load += MIN (admitted, site->instances) * tpu_site_get_weight (site);
  pool->admitted = admitted;
}

static gboolean
can_join (TpuLane *lane, gpointer user_data)
{
  const TpuLane *leader = user_data;

  return get_pool (lane) == get_pool (leader) && lane->priority == leader->priority &&
         get_first (lane)->batch_size > 1;
}

/* Returns: when the batch that @leader's first request would lead must start: 0 if it is full */
static gint64
get_batch_deadline (TpuLane *leader)
{
  guint missing = get_first (leader)->batch_size;
  gint64 deadline = G_MAXINT64;

  for (GList *link = tpu_pool_get_policy (get_pool (leader))->lanes.head; link; link = link->next) {
    TpuLane *lane = link->data;

    if (lane->waiting.length == 0 || !can_join (lane, leader))
      continue;
    for (GList *item = lane->waiting.head; item; item = item->next) {
      deadline = MIN (deadline, ((TpuRequest *) item->data)->gather_deadline);
      if (--missing == 0)
        return 0;
    }
  }
  return deadline;
}

static gboolean
device_has_room (const TpuLane *lane)
{
  const TpuPool *pool = get_pool (lane);
  const TpuSite *site = pool->site;

  return pool->admitted >= site->instances ||
         site->device->load[pool->band] + tpu_site_get_weight (site) <= site->device->capacity;
}

/* The kernel can share out the cores, so the most urgent streams of a band never wait for another
 * model's run to end: each may always have one of its own. */
static gboolean
may_overcommit (const TpuLane *lane)
{
  const TpuPool *pool = get_pool (lane);

  return pool->site->device->is_cpu && tpu_policy_may_reserve (tpu_pool_get_policy (pool), lane);
}

static gboolean
can_start (TpuLane *lane, gpointer user_data)
{
  const gint64 *now = user_data;
  TpuPool *pool = get_pool (lane);
  TpuWorker *worker = g_queue_peek_head (&pool->idle);
  guint room = pool->site->instances;
  gint64 deadline;

  if (!worker || pool->admitted >= room + pool->site->input_threads)
    return FALSE;
  /* Filling ahead commits the device, so it is not for what may be replaced or outranked. */
  if (pool->admitted >= room && !get_first (lane)->replaceable &&
      tpu_policy_may_reserve (tpu_pool_get_policy (pool), lane))
    room += pool->site->input_threads;
  if (pool->admitted >= room ||
      (lane->running > 0 && !device_has_room (lane) && may_overcommit (lane)))
    return FALSE;

  if (get_first (lane)->batch_size == 1 || (deadline = get_batch_deadline (lane)) <= *now)
    return TRUE;
  if (deadline < worker->wake_at) {
    worker->wake_at = deadline;
    g_cond_signal (&worker->cond);
  }
  return FALSE;
}

static void
assign (TpuWorker *worker, TpuLane *lane, gint64 now)
{
  TpuPool *pool = worker->pool;
  TpuRequest *request = tpu_policy_start (tpu_pool_get_policy (pool), lane, now, pool->cost);

  request->estimate = pool->cost;
  request->started = TRUE;
  request->worker = worker;
  request->timing.device = pool->site->device;
  request->timing.priority = lane->priority;
  g_ptr_array_add (worker->requests, request);
}

void
tpu_scheduler_dispatch (TpuPool *pool)
{
  TpuDevice *device = pool->site->device;
  TpuPolicy *policy = tpu_pool_get_policy (pool);
  gint64 now = tpu_now ();
  TpuLane *lane, *other;

  while ((lane = tpu_policy_pick (policy, now, can_start, &now)) &&
         (device_has_room (lane) || may_overcommit (lane))) {
    TpuWorker *worker = g_queue_pop_head (&get_pool (lane)->idle);
    guint batch_size = get_first (lane)->batch_size;

    assign (worker, lane, now);
    while (worker->requests->len < batch_size &&
           (other = tpu_policy_pick (policy, now, can_join, lane)))
      assign (worker, other, now);
    worker->is_admitted = TRUE;
    worker->admitted_at = now;
    g_queue_push_tail (&worker->pool->filling, worker);
    set_admitted (worker->pool, worker->pool->admitted + 1, now);
    if (tpu_pool_is_pausable (worker->pool))
      tpu_cores_add_worker (worker);
    g_cond_signal (&worker->cond);
  }
  if (device->is_cpu)
    tpu_policy_watch (&device->policies[TPU_BAND_BACKGROUND], tpu_cores_share (device), now);
  else
    tpu_policy_watch (policy, tpu_policy_get_served (policy), now);
}

void
tpu_scheduler_vacate (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;

  if (!worker->is_admitted)
    return;
  worker->is_admitted = FALSE;
  g_queue_remove (&pool->site->device->background, worker);
  /* A graph may end before it reaches its package. */
  if (g_queue_remove (&pool->filling, worker))
    g_cond_broadcast (&pool->instance_freed);
  pool->last_used = tpu_now ();
  set_admitted (pool, pool->admitted - 1, pool->last_used);
}

void
tpu_scheduler_release (TpuWorker *worker, gboolean preempted)
{
  TpuPool *pool = worker->pool;

  /* Backwards, since each one that waits again goes to the front of its lane. */
  for (guint i = worker->requests->len; i-- > 0;) {
    TpuRequest *request = worker->requests->pdata[i];
    gint64 total = request->timing.device_ns;
    gboolean resumes = preempted && tpu_run_is_due (request);

    tpu_policy_finish (&request->route->lane, request->estimate, total - request->settled,
                       resumes ? request : NULL);
    if (resumes)
      g_ptr_array_remove_index (worker->requests, i);
    request->settled = total;
    request->worker = NULL;
    if (!request->error && request->n_done > 0 && request->n_done == request->n_elements)
      pool->cost = pool->cost ? (3 * pool->cost + total) / 4 : total;
  }
  tpu_scheduler_vacate (worker);
}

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

    if (get_pool (lane) == pool)
      own += ahead;
    else
      others += ahead * get_pool (lane)->cost * tpu_site_get_weight (get_pool (lane)->site);
  }
  /* Requests in flight slow each other down by a measure that only the server knows. */
  if (pool->site->device->is_remote)
    return cost + own * cost / pool->site->instances;
  return (own / pool->site->instances + 1) * cost + others / pool->site->device->capacity;
}

TpuRoute *
tpu_scheduler_choose_route (TpuQueue *queue)
{
  const TpuModel *model = queue->model;
  gint64 now = tpu_now (), best_time = G_MAXINT64;
  TpuRoute *best = NULL;

  for (guint i = 0; i < model->n_sites; i++) {
    TpuRoute *route =
        &queue->routes[i][tpu_device_get_band (model->sites[i].device, queue->priority)];
    gint64 cost = get_fresh_cost (route->pool, now), time;

    /* A device of unknown speed gets enough to measure it, and more only if all are unknown. */
    if (cost == 0)
      cost = route->lane.running + route->lane.waiting.length < route->pool->site->instances
                 ? 1
                 : MAX (route->pool->cost, TPU_SECOND);
    if (route->pool->site->device->is_remote) {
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
