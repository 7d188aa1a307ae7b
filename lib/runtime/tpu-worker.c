/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A request stays on one thread from filling to its done callback, and holds an instance only while
 * it runs. With more workers than instances the three stages overlap. Where an accelerator runs
 * only a part of the graph, the run takes the instance for just that part. */

#include "tpu-private.h"
#include "tpu-run.h"

/* Whether the worker's device has failed, and another one could take its request. */
static gboolean
is_stranded (TpuWorker *worker)
{
  const TpuSite *site = worker->pool->site;

  return !tpu_site_is_ready (site, NULL) && tpu_model_is_ready (site->model, NULL);
}

/* With the lock held. Only a request that runs alone is preempted. */
static gboolean
must_give_way (TpuWorker *worker, gboolean has_run)
{
  TpuRequest *request = worker->requests->pdata[0];

  if (tpu_worker_holds_up_a_request (worker))
    return TRUE;
  if (tpu_site_is_remote (worker->pool->site))
    return is_stranded (worker);
  return worker->requests->len == 1 && tpu_request_is_due (request) &&
         (is_stranded (worker) ||
          (has_run &&
           tpu_policy_is_outranked (tpu_pool_get_policy (worker->pool), &request->route->lane)));
}

static void
allow_pause (TpuWorker *worker, gboolean is_allowed)
{
  if (worker->pause)
    tpu_pause_allow (worker->pause, is_allowed);
}

/* A worker can be paused only while it works, so never while it holds the lock. */
static void
unlock_to_work (TpuWorker *worker)
{
  g_mutex_unlock (&tpu_lock);
  allow_pause (worker, TRUE);
}

static void
lock_after_work (TpuWorker *worker)
{
  allow_pause (worker, FALSE);
  g_mutex_lock (&tpu_lock);
}

/* Without the lock: logs what the scheduler decided for the requests that @worker was given. */
static void
log_decisions (const TpuWorker *worker)
{
  const TpuSite *site = worker->pool->site;

  for (guint i = 0; i < worker->requests->len; i++) {
    TpuRequest *request = worker->requests->pdata[i];

    if (request->moved_from)
      g_info ("Request %" G_GUINT64_FORMAT " of '%s' moved from %s, which is not ready, to %s",
              request->id, site->model->name, request->moved_from->id, site->device->id);
    request->moved_from = NULL;
  }
  if (worker->requests->len > 1)
    g_debug ("%u requests of '%s' run as a batch on %s", worker->requests->len, site->model->name,
             site->device->id);
}

/* With the lock held: lets the pool's idle workers have shares of a @request that is running.
 * @cut is (transfer full) (nullable): its shares, if they are new. */
static void
offer_shares (TpuPool *pool, TpuRequest *request, GPtrArray *cut)
{
  if (cut)
    request->shares = (TpuShares){ .all = cut, .first_lent = cut->len };
  if (!request->shares.all)
    return;
  g_queue_push_tail (&tpu_pool_get_scheduler (pool)->lenders[pool->band], request);
  tpu_scheduler_dispatch (pool);
}

/* Called and returns with the lock held. Requests that wait again are no longer the worker's. */
static void
run_requests (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;
  TpuScheduler *scheduler = tpu_pool_get_scheduler (pool);
  TpuRequest *first = worker->requests->pdata[0];
  gboolean may_spread = first->fill && first->batch_size == 1 && worker->requests->len == 1;
  gboolean more = TRUE, preempted;
  GPtrArray *cut = NULL;
  /* How long urgent work waits for a core tells how many the background must leave free. */
  gboolean is_watched = pool->band == TPU_BAND_URGENT && scheduler->background.length > 0;
  gint64 delay = 0, waited = 0;
  gint core = sched_getcpu ();

  if (is_watched) {
    CPU_SET (core, &scheduler->claimed);
    tpu_cores_share (scheduler);
  }
  g_mutex_unlock (&tpu_lock);
  /* The log has locks too, which a paused worker should not hold. */
  log_decisions (worker);
  allow_pause (worker, TRUE);
  if (is_watched)
    delay = tpu_now () - worker->admitted_at - tpu_cpu_get_delay ();
  for (guint i = 0; i < worker->requests->len; i++)
    tpu_request_fill (worker->requests->pdata[i]);
  if (may_spread)
    cut = tpu_shares_cut (first, pool);
  lock_after_work (worker);

  offer_shares (pool, first, cut);
  if (!pool->graphs)
    tpu_pool_take_instance (worker);
  preempted = must_give_way (worker, FALSE);
  while (more && !preempted) {
    unlock_to_work (worker);
    more = tpu_run_next (worker);
    if (is_watched && !more)
      waited = tpu_cpu_get_delay ();
    lock_after_work (worker);
    more = more || tpu_shares_take_back (first);
    preempted = more && must_give_way (worker, TRUE);
  }
  if (is_watched)
    CPU_CLR (core, &scheduler->claimed);
  if (is_watched && !more)
    tpu_headroom_learn (&scheduler->headroom, tpu_now () - worker->admitted_at, delay + waited,
                        scheduler->is_shared);
  if (worker->instance >= 0)
    tpu_pool_return_instance (worker);

  tpu_scheduler_release (worker, preempted);
  if (!tpu_site_is_ready (pool->site, NULL))
    tpu_routing_evacuate (pool);
}

/* Called and returns with the lock held. An urgent worker on the CPU keeps its core until its done
 * callbacks have returned. */
static void
retire_requests (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;
  TpuScheduler *scheduler = tpu_pool_get_scheduler (pool);
  gboolean keeps_core = tpu_site_shares_cpu (pool->site) && pool->band == TPU_BAND_URGENT;
  gboolean widens = !pool->wants_wide && tpu_solo_goes_wide (&pool->solo, pool->cost, tpu_now ());

  pool->wants_wide |= widens;
  scheduler->n_finishing += keeps_core;
  tpu_scheduler_dispatch (pool);
  g_mutex_unlock (&tpu_lock);
  for (guint i = 0; i < worker->requests->len; i++)
    tpu_shares_retire (worker->requests->pdata[i]);
  if (widens)
    tpu_pool_widen (pool);
  g_mutex_lock (&tpu_lock);
  scheduler->n_finishing -= keeps_core;
}

/* Called and returns with the lock held. Runs what @worker was given, if anything, and dispatches.
 */
static void
take_turn (TpuWorker *worker)
{
  if (worker->requests->len > 0) {
    run_requests (worker);
    if (worker->requests->len > 0)
      retire_requests (worker);
    g_ptr_array_set_size (worker->requests, 0);
    g_queue_push_head (&worker->pool->idle, worker);
  }
  worker->is_lent = FALSE;
  worker->wake_at = G_MAXINT64;
  tpu_scheduler_dispatch (worker->pool);
}

void
tpu_worker_stand_in (TpuWorker *worker)
{
  take_turn (worker);
  if (worker->pool->stopping)
    g_cond_signal (&worker->cond);
}

static gpointer
work (gpointer data)
{
  TpuWorker *worker = data;
  TpuPool *pool = worker->pool;
  const TpuBackend *backend = pool->site->backend;
  TpuPause *pause = tpu_pool_is_pausable (pool) ? tpu_pause_new () : NULL;

  if (backend->bind_thread)
    backend->bind_thread (pool->site->device->id);

  g_mutex_lock (&tpu_lock);
  worker->pause = pause;
  /* A request may have come before this thread could be paused. */
  if (pause)
    tpu_cores_share (tpu_pool_get_scheduler (pool));
  while (!pool->stopping || worker->is_lent) {
    if (worker->is_lent)
      g_cond_wait (&worker->cond, &tpu_lock);
    else if (worker->requests->len == 0 && tpu_now () < worker->wake_at)
      tpu_cond_wait_until (&worker->cond, &tpu_lock, worker->wake_at);
    else
      take_turn (worker);
  }
  g_mutex_unlock (&tpu_lock);
  g_clear_pointer (&pause, tpu_pause_free);
  return NULL;
}

gboolean
tpu_workers_start (TpuPool *pool, GError **error)
{
  for (guint i = 0; i < tpu_site_count_workers (pool->site); i++) {
    TpuWorker *worker = &pool->workers[i];

    *worker = (TpuWorker){
      .pool = pool, .requests = g_ptr_array_new (), .wake_at = G_MAXINT64, .instance = -1
    };
    g_cond_init (&worker->cond);
    g_queue_push_tail (&pool->idle, worker);
    worker->thread = g_thread_try_new (
        pool->band == TPU_BAND_URGENT ? "tpu-urgent" : "tpu-background", work, worker, error);
    if (!worker->thread)
      return FALSE;
  }

  g_mutex_lock (&tpu_lock);
  tpu_scheduler_count_instances (pool, TRUE);
  g_mutex_unlock (&tpu_lock);
  return TRUE;
}
