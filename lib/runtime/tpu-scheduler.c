/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Hands waiting requests to workers, in the policy's order, as far as the device has room.
 *
 * Each device has a TpuScheduler, and the devices that share the CPU have one between them. A model
 * has a pool of instances and worker threads for each of its devices and bands, and a client's
 * queue has a lane to each of those pools. A request goes this way:
 *
 * 1. tpu-routing.c puts it in the lane where it would be done first.
 * 2. tpu_scheduler_dispatch() asks tpu-policy.c whose turn it is, among the lanes whose pool has an
 *    idle worker. It gives that worker the request, with any others that complete its batch, counts
 *    the worker in the device's load, and wakes it. The worker is then "admitted".
 * 3. The worker (tpu-worker.c) fills its requests, takes an instance, and runs them (tpu-run.c).
 *    Between two runs of one request it gives way to more urgent work. Idle workers of the pool
 *    are lent shares of a request that takes several runs (tpu-shares.c).
 * 4. tpu_scheduler_release() charges the lane the device time that was really used, and takes the
 *    worker off the load. The worker dispatches, and then calls the done callbacks.
 *
 * The scheduler has no thread. Whoever changes what could start (a submission, a cancellation, the
 * end of a run) dispatches while holding tpu_lock. For a batch that is still gathering, an idle
 * worker is told when to wake and dispatch. The scheduler never calls a worker: it only writes the
 * worker's fields and signals its condition. On the CPU each dispatch ends in tpu-cores.c, which
 * pauses the background's workers while urgent ones need their cores. */

#include "tpu-private.h"

GMutex tpu_lock;

static TpuRequest *
get_first (const TpuLane *lane)
{
  return lane->waiting.head->data;
}

static void
count_busy_time (TpuScheduler *scheduler, gint64 now)
{
  guint load = scheduler->load[TPU_BAND_URGENT] + scheduler->load[TPU_BAND_BACKGROUND];

  if (load > 0)
    scheduler->busy_time +=
        (now - scheduler->busy_until) * MIN (load, scheduler->capacity) / scheduler->capacity;
  scheduler->busy_until = now;
}

gint64
tpu_device_get_busy_time (TpuDevice *device)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&tpu_lock);

  count_busy_time (device->scheduler, tpu_now ());
  return device->scheduler->busy_time;
}

void
tpu_scheduler_count_instances (TpuPool *pool, gboolean is_counted)
{
  TpuScheduler *scheduler = tpu_pool_get_scheduler (pool);
  guint count = pool->site->instances;

  if (is_counted == pool->is_counted || tpu_site_shares_cpu (pool->site))
    return;
  pool->is_counted = is_counted;
  scheduler->n_instances =
      is_counted ? scheduler->n_instances + count : scheduler->n_instances - count;
  scheduler->capacity = tpu_site_is_remote (pool->site) ? MAX (scheduler->n_instances, 1)
                                                        : MAX (scheduler->capacity, count);
}

/* A worker that fills ahead, while all instances run, takes none of the device. */
static void
set_admitted (TpuPool *pool, guint admitted, gint64 now)
{
  const TpuSite *site = pool->site;
  guint *load = &site->device->scheduler->load[pool->band];

  count_busy_time (site->device->scheduler, now);
  *load -= MIN (pool->admitted, site->instances) * tpu_site_get_weight (site);
  *load += MIN (admitted, site->instances) * tpu_site_get_weight (site);
  pool->admitted = admitted;
}

/* Returns: how much more of the CPU the wide instance takes than another */
static guint
get_extra_weight (const TpuSite *site)
{
  return site->wide_threads - tpu_site_get_weight (site);
}

static gboolean
goes_wide (const TpuLane *lane, gint64 now)
{
  const TpuPool *pool = tpu_lane_get_pool (lane);
  const TpuScheduler *cpu = tpu_pool_get_scheduler (pool);

  return pool->has_wide && cpu->last_lane == lane && cpu->load[TPU_BAND_BACKGROUND] == 0 &&
         tpu_policy_is_alone (tpu_pool_get_policy (pool), lane) &&
         tpu_solo_goes_wide (&pool->solo, pool->cost, now);
}

static gboolean
can_join (TpuLane *lane, gpointer user_data)
{
  const TpuLane *leader = user_data;

  return tpu_lane_get_pool (lane) == tpu_lane_get_pool (leader) &&
         lane->priority == leader->priority && get_first (lane)->batch_size > 1;
}

/* Returns: when the batch that @leader's first request would lead must start: 0 if it is full */
static gint64
get_batch_deadline (TpuLane *leader)
{
  guint missing = get_first (leader)->batch_size;
  gint64 deadline = G_MAXINT64;

  for (GList *link = tpu_pool_get_policy (tpu_lane_get_pool (leader))->lanes.head; link;
       link = link->next) {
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
  const TpuPool *pool = tpu_lane_get_pool (lane);
  const TpuSite *site = pool->site;

  return pool->admitted >= site->instances ||
         site->device->scheduler->load[pool->band] + tpu_site_get_weight (site) <=
             site->device->scheduler->capacity;
}

/* The kernel can share out the cores, so the most urgent streams of a band never wait for another
 * model's run to end: each may always have one of its own. */
static gboolean
may_overcommit (const TpuLane *lane)
{
  const TpuPool *pool = tpu_lane_get_pool (lane);

  return tpu_site_shares_cpu (pool->site) &&
         tpu_policy_may_reserve (tpu_pool_get_policy (pool), lane);
}

static gboolean
can_start (TpuLane *lane, gpointer user_data)
{
  const gint64 *now = user_data;
  TpuPool *pool = tpu_lane_get_pool (lane);
  TpuWorker *worker = g_queue_peek_head (&pool->idle);
  guint room = pool->site->instances;
  gint64 deadline;

  if (!worker || pool->admitted >= room + pool->site->input_threads)
    return FALSE;
  /* The wide instance needs the cores that the stream's last frame still has. */
  if (lane->running > 0 && goes_wide (lane, *now))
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
  request->timing.backend = pool->site->backend->name;
  request->timing.precision = pool->site->precision;
  request->timing.priority = lane->priority;
  g_ptr_array_add (worker->requests, request);
}

/* Returns: (nullable): the most urgent of @lenders whose spare share could start now. That is on
 * the turn of its own lane, or when it is nobody's @turn, so a share takes no time from others. */
static TpuRequest *
find_lender (const GQueue *lenders, const TpuLane *turn)
{
  TpuRequest *best = NULL;

  for (const GList *link = lenders->head; link; link = link->next) {
    TpuRequest *request = link->data;
    const TpuLane *lane = &request->route->lane;
    const TpuPool *pool = request->route->pool;

    if ((!turn || turn == lane) && tpu_request_has_spare_share (request) && pool->idle.length > 0 &&
        pool->admitted < pool->site->instances && device_has_room (lane) &&
        (!best || lane->priority < best->route->lane.priority))
      best = request;
  }
  return best;
}

/* Returns: (nullable): the lane whose first request is to start now */
static TpuLane *
choose_lane (TpuPool *pool, gint64 now)
{
  TpuLane *turn = tpu_policy_pick (tpu_pool_get_policy (pool), now, can_start, &now);
  TpuRequest *lender = find_lender (&tpu_pool_get_scheduler (pool)->lenders[pool->band], turn);
  TpuRequest *share;

  if (!lender)
    return turn && (device_has_room (turn) || may_overcommit (turn)) ? turn : NULL;
  share = lender->shares.all->pdata[--lender->shares.first_lent];
  share->route = lender->route;
  lender->shares.n_lent++;
  tpu_policy_push_first (&share->route->lane, share);
  return &share->route->lane;
}

/* Whether a client's thread may do a worker's job. It may not in the background, where workers are
 * paused, nor for a back end that prepares each thread. */
static gboolean
runs_on_any_thread (const TpuPool *pool)
{
  return pool->band == TPU_BAND_URGENT && tpu_site_shares_cpu (pool->site) &&
         !pool->site->backend->bind_thread;
}

void
tpu_scheduler_dispatch (TpuPool *pool)
{
  TpuScheduler *scheduler = tpu_pool_get_scheduler (pool);
  TpuPolicy *policy = tpu_pool_get_policy (pool);
  gint64 now = tpu_now ();
  TpuLane *lane, *other;

  while ((lane = choose_lane (pool, now))) {
    TpuWorker *worker = g_queue_pop_head (&tpu_lane_get_pool (lane)->idle);
    guint batch_size = get_first (lane)->batch_size;

    worker->is_wide = lane->running == 0 && goes_wide (lane, now);
    worker->is_lent =
        get_first (lane)->offers_thread && batch_size == 1 && runs_on_any_thread (worker->pool);
    assign (worker, lane, now);
    while (worker->requests->len < batch_size &&
           (other = tpu_policy_pick (policy, now, can_join, lane)))
      assign (worker, other, now);
    worker->is_admitted = TRUE;
    worker->admitted_at = now;
    g_queue_push_tail (&worker->pool->filling, worker);
    set_admitted (worker->pool, worker->pool->admitted + 1, now);
    if (worker->is_wide)
      scheduler->load[pool->band] += get_extra_weight (worker->pool->site);
    if (tpu_pool_is_pausable (worker->pool))
      tpu_cores_add_worker (worker);
    if (!worker->is_lent)
      g_cond_signal (&worker->cond);
  }
  if (tpu_site_shares_cpu (pool->site))
    tpu_policy_watch (&scheduler->policies[TPU_BAND_BACKGROUND], tpu_cores_share (scheduler), now);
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
  g_queue_remove (&tpu_pool_get_scheduler (pool)->background, worker);
  /* A graph may end before it reaches its package. */
  if (g_queue_remove (&pool->filling, worker))
    g_cond_broadcast (&pool->instance_freed);
  pool->last_used = tpu_now ();
  set_admitted (pool, pool->admitted - 1, pool->last_used);
  if (worker->is_wide)
    tpu_pool_get_scheduler (pool)->load[pool->band] -= get_extra_weight (pool->site);
}

/* Learns from @request, which @worker has run to its end in @time. */
static void
learn_cost (const TpuWorker *worker, const TpuRequest *request, gint64 time)
{
  TpuPool *pool = worker->pool;

  /* Several runs are done sooner side by side than one after another on more threads. */
  if (request->shares.all)
    pool->solo.streak = 0;
  if (!worker->is_wide)
    pool->cost = pool->cost ? (3 * pool->cost + time) / 4 : time;
  else if (!request->shares.all)
    tpu_solo_learn (&pool->solo, pool->cost, time, tpu_now ());
}

void
tpu_scheduler_release (TpuWorker *worker, gboolean preempted)
{
  TpuPool *pool = worker->pool;

  /* Backwards, since each one that waits again goes to the front of its lane. */
  for (guint i = worker->requests->len; i-- > 0;) {
    TpuRequest *request = worker->requests->pdata[i];
    gint64 total = request->timing.device_ns;
    gboolean resumes = preempted && tpu_request_is_due (request);

    tpu_policy_finish (&request->route->lane, request->estimate, total - request->settled,
                       resumes ? request : NULL);
    if (resumes)
      g_ptr_array_remove_index (worker->requests, i);
    request->settled = total;
    request->worker = NULL;
    if (request->shares.all)
      g_queue_remove (&tpu_pool_get_scheduler (pool)->lenders[pool->band], request);
    if (!request->error && !request->whole && request->n_done > 0 &&
        request->n_done == request->n_elements)
      learn_cost (worker, request, total);
  }
  tpu_scheduler_vacate (worker);
}
