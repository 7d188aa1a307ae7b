/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A request stays on one thread from filling to its done callback, and holds an instance only while
 * it runs. With more workers than instances the three stages overlap. Where an accelerator runs
 * only a part of the graph, the call takes the instance for just that part. */

#include "tpu-private.h"
#include "tpu-run.h"

/* Returns: a free instance, after leaving one for each worker that was admitted earlier; or -1 */
static gint
find_instance (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;
  gint ahead = g_queue_index (&pool->filling, worker);

  for (guint i = 0; i < pool->site->instances; i++) {
    if (!pool->taken[i] && ahead-- <= 0)
      return (gint) i;
  }
  return -1;
}

gboolean
tpu_worker_has_cancelled_request (const TpuWorker *worker)
{
  for (guint i = 0; i < worker->requests->len; i++) {
    if (g_atomic_int_get (&((TpuRequest *) worker->requests->pdata[i])->cancelled))
      return TRUE;
  }
  return FALSE;
}

/* Whether one of @worker's requests should not wait for the rest: it is cancelled, or it is done
 * and they need a server, which may never answer. */
static gboolean
holds_up_a_request (const TpuWorker *worker)
{
  for (guint i = 0; worker->pool->site->device->is_remote && i < worker->requests->len; i++) {
    if (!tpu_run_is_due (worker->requests->pdata[i]))
      return TRUE;
  }
  return tpu_worker_has_cancelled_request (worker);
}

void
tpu_worker_take_instance (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;

  while ((worker->instance = find_instance (worker)) < 0) {
    if (holds_up_a_request (worker))
      return;
    g_cond_wait (&pool->instance_freed, &tpu_lock);
  }
  pool->taken[worker->instance] = TRUE;
  g_queue_remove (&pool->filling, worker);
}

void
tpu_worker_return_instance (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;

  pool->taken[worker->instance] = FALSE;
  worker->instance = -1;
  if (pool->admitted > pool->site->instances)
    g_cond_broadcast (&pool->instance_freed);
}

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

  if (holds_up_a_request (worker))
    return TRUE;
  if (worker->pool->site->device->is_remote)
    return is_stranded (worker);
  return worker->requests->len == 1 && tpu_run_is_due (request) &&
         (is_stranded (worker) ||
          (has_run &&
           tpu_policy_is_outranked (tpu_pool_get_policy (worker->pool), &request->route->lane)));
}

/* A worker can be paused only between these two, so never while it holds the lock. */
static void
unlock_to_work (TpuWorker *worker)
{
  g_mutex_unlock (&tpu_lock);
  if (worker->pause)
    tpu_pause_allow (worker->pause, TRUE);
}

static void
lock_after_work (TpuWorker *worker)
{
  if (worker->pause)
    tpu_pause_allow (worker->pause, FALSE);
  g_mutex_lock (&tpu_lock);
}

/* Called and returns with the lock held. Requests that wait again are no longer the worker's. */
static void
run_requests (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;
  TpuDevice *device = pool->site->device;
  gboolean more = TRUE, preempted;
  /* How long urgent work waits for a core tells how many the background must leave free. */
  gboolean is_watched = pool->band == TPU_BAND_URGENT && device->background.length > 0;
  gint64 delay = 0;
  gint core = sched_getcpu ();

  if (is_watched) {
    CPU_SET (core, &device->claimed);
    tpu_cores_share (device);
  }
  unlock_to_work (worker);
  if (is_watched)
    delay = tpu_now () - worker->admitted_at - tpu_cpu_get_delay ();
  for (guint i = 0; i < worker->requests->len; i++)
    tpu_request_fill (worker->requests->pdata[i]);
  lock_after_work (worker);

  if (!pool->graphs)
    tpu_worker_take_instance (worker);
  preempted = must_give_way (worker, FALSE);
  while (more && !preempted) {
    unlock_to_work (worker);
    more = tpu_run_next (worker);
    if (is_watched && !more)
      delay += tpu_cpu_get_delay ();
    lock_after_work (worker);
    preempted = more && must_give_way (worker, TRUE);
  }
  if (is_watched)
    CPU_CLR (core, &device->claimed);
  if (is_watched && !more)
    tpu_headroom_learn (&device->headroom, tpu_now () - worker->admitted_at, delay,
                        device->is_shared);
  if (worker->instance >= 0)
    tpu_worker_return_instance (worker);

  tpu_scheduler_release (worker, preempted);
  if (!tpu_site_is_ready (pool->site, NULL))
    tpu_queue_evacuate (pool);
}

/* Called and returns with the lock held. An urgent worker on the CPU keeps its core until its done
 * callbacks have returned. */
static void
retire_requests (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;
  TpuDevice *device = pool->site->device;
  gboolean keeps_core = device->is_cpu && pool->band == TPU_BAND_URGENT;

  device->n_finishing += keeps_core;
  tpu_scheduler_dispatch (pool);
  g_mutex_unlock (&tpu_lock);
  for (guint i = 0; i < worker->requests->len; i++)
    tpu_queue_retire (worker->requests->pdata[i]);
  g_mutex_lock (&tpu_lock);
  device->n_finishing -= keeps_core;
}

gpointer
tpu_worker_run (gpointer data)
{
  TpuWorker *worker = data;
  TpuPool *pool = worker->pool;
  const TpuBackend *backend = pool->site->model->backend;
  TpuPause *pause = tpu_pool_is_pausable (pool) ? tpu_pause_new () : NULL;

  if (backend->bind_thread)
    backend->bind_thread (pool->site->device->id);

  g_mutex_lock (&tpu_lock);
  worker->pause = pause;
  /* A request may have come before this thread could be paused. */
  if (pause)
    tpu_cores_share (pool->site->device);
  while (!pool->stopping) {
    if (worker->requests->len > 0) {
      run_requests (worker);
      if (worker->requests->len > 0)
        retire_requests (worker);
      g_ptr_array_set_size (worker->requests, 0);
      g_queue_push_head (&pool->idle, worker);
    } else if (tpu_now () < worker->wake_at) {
      tpu_cond_wait_until (&worker->cond, &tpu_lock, worker->wake_at);
      continue;
    }
    worker->wake_at = G_MAXINT64;
    tpu_scheduler_dispatch (pool);
  }
  g_mutex_unlock (&tpu_lock);
  g_clear_pointer (&pause, tpu_pause_free);
  return NULL;
}
