/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-private.h"

TpuQueue *
tpu_queue_new (TpuModel *model, guint priority, GError **error)
{
  g_autoptr (TpuQueue) queue = g_new0 (TpuQueue, 1);

  queue->model = tpu_model_ref (model);
  queue->routes = g_malloc0_n (model->n_sites, sizeof *queue->routes);
  g_cond_init (&queue->progress);
  return tpu_queue_set_priority (queue, priority, error) ? g_steal_pointer (&queue) : NULL;
}

void
tpu_queue_free (TpuQueue *queue)
{
  tpu_queue_cancel (queue);
  tpu_queue_sync (queue);

  g_mutex_lock (&tpu_lock);
  for (guint i = 0; i < queue->model->n_sites; i++) {
    for (guint band = 0; band < TPU_N_BANDS; band++) {
      TpuRoute *route = &queue->routes[i][band];

      if (route->pool)
        tpu_policy_remove_lane (tpu_pool_get_policy (route->pool), &route->lane);
    }
  }
  g_mutex_unlock (&tpu_lock);

  tpu_model_unref (queue->model);
  g_cond_clear (&queue->progress);
  g_free (queue->routes);
  g_free (queue);
}

gboolean
tpu_queue_set_priority (TpuQueue *queue, guint priority, GError **error)
{
  if (!tpu_model_prepare (queue->model, priority, error))
    return FALSE;

  g_mutex_lock (&tpu_lock);
  queue->priority = priority;
  for (guint i = 0; i < queue->model->n_sites; i++) {
    TpuSite *site = &queue->model->sites[i];
    TpuBand band = tpu_site_get_band (site, priority);
    TpuRoute *route = &queue->routes[i][band], *other = &queue->routes[i][!band];
    TpuRequest *request;

    if (!route->pool) {
      route->pool = site->pools[band];
      route->lane.token = queue->model->signature.cache_token;
      tpu_policy_add_lane (tpu_pool_get_policy (route->pool), &route->lane);
    }
    tpu_policy_set_priority (tpu_pool_get_policy (route->pool), &route->lane, priority);
    while ((request = g_queue_peek_head (&other->lane.waiting))) {
      tpu_policy_withdraw (&other->lane, request);
      tpu_routing_enqueue (route, request);
    }
    tpu_scheduler_dispatch (route->pool);
  }
  g_mutex_unlock (&tpu_lock);
  return TRUE;
}

/* With @may_block, a request that can start at once may run on this thread. Waking a worker, and
 * being woken by it, takes several times as long as a small model does. */
static gboolean
submit (TpuQueue *queue, TpuRequest *request, TpuDoneFunc done, gpointer user_data,
        gboolean may_block, GError **error)
{
  g_return_val_if_fail (request->model == queue->model && request->position == 0, FALSE);

  if (!tpu_request_check (request, error))
    return FALSE;
  request->done = done;
  request->done_data = user_data;

  g_mutex_lock (&tpu_lock);
  request->queue = queue;
  queue->n_held++;
  request->position = ++queue->n_submitted;
  request->timing.priority = queue->priority;
  g_queue_push_tail (&queue->requests, tpu_request_ref (request));
  tpu_routing_enqueue (tpu_routing_choose (queue), request);
  request->offers_thread = may_block;
  tpu_scheduler_dispatch (request->route->pool);
  request->offers_thread = FALSE;
  if (request->worker && request->worker->is_lent)
    tpu_worker_stand_in (request->worker);
  g_mutex_unlock (&tpu_lock);
  return TRUE;
}

gboolean
tpu_queue_submit (TpuQueue *queue, TpuRequest *request, TpuDoneFunc done, gpointer user_data,
                  GError **error)
{
  return submit (queue, request, done, user_data, FALSE, error);
}

gboolean
tpu_queue_run (TpuQueue *queue, TpuRequest *request, GError **error)
{
  if (!submit (queue, request, NULL, NULL, TRUE, error))
    return FALSE;

  g_mutex_lock (&tpu_lock);
  while (!request->retired)
    g_cond_wait (&queue->progress, &tpu_lock);
  g_mutex_unlock (&tpu_lock);

  if (request->error)
    g_propagate_error (error, g_error_copy (request->error));
  return request->error == NULL;
}

/* With the lock held. */
static gboolean
take_if_waiting (TpuRequest *request)
{
  if (!tpu_policy_withdraw (&request->route->lane, request))
    return FALSE;
  g_atomic_int_set (&request->cancelled, TRUE);
  return TRUE;
}

/* With the lock held. */
static gboolean
is_waiting (TpuQueue *queue, TpuRequest *request)
{
  return request->queue == queue && !request->retired && !request->started;
}

gboolean
tpu_queue_is_waiting (TpuQueue *queue, TpuRequest *request)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&tpu_lock);

  return is_waiting (queue, request);
}

gboolean
tpu_queue_began_starving (TpuQueue *queue)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&tpu_lock);
  gboolean was_starving = queue->was_starving;

  queue->was_starving = queue->priority > 0;
  for (guint i = 0; i < queue->model->n_sites; i++) {
    TpuBand band = tpu_site_get_band (&queue->model->sites[i], queue->priority);

    queue->was_starving &= queue->routes[i][band].lane.is_starving;
  }
  return queue->was_starving && !was_starving;
}

gboolean
tpu_queue_withdraw (TpuQueue *queue, TpuRequest *request)
{
  gboolean taken;

  g_mutex_lock (&tpu_lock);
  taken = is_waiting (queue, request) && take_if_waiting (request);
  if (taken)
    tpu_scheduler_dispatch (request->route->pool);
  g_mutex_unlock (&tpu_lock);

  if (taken)
    tpu_request_retire (request);
  return taken;
}

/* With the lock held. A run that is shared with other queues' requests is made again for those:
 * one by one, or a client that cancels again and again could starve them. */
static void
interrupt (TpuWorker *worker)
{
  const TpuBackend *backend = worker->pool->site->backend;

  for (guint i = 0; i < worker->requests->len; i++)
    ((TpuRequest *) worker->requests->pdata[i])->batch_size = 1;
  if (worker->instance < 0)
    g_cond_broadcast (&worker->pool->instance_freed);
  else if (backend->cancel)
    backend->cancel (worker->pool->instances[worker->instance]);
}

/* With the lock held. */
static void
dispatch_requests (TpuQueue *queue)
{
  for (GList *link = queue->requests.head; link; link = link->next)
    tpu_scheduler_dispatch (((TpuRequest *) link->data)->route->pool);
}

/* With the lock held. @taken gets @request if it was waiting. */
static void
cancel_request (TpuRequest *request, GPtrArray *taken)
{
  const TpuShares *shares = &request->shares;

  if (request->worker) {
    g_atomic_int_set (&request->cancelled, TRUE);
    interrupt (request->worker);
  } else if (take_if_waiting (request)) {
    g_ptr_array_add (taken, request);
  }
  for (guint i = shares->first_lent; shares->all && i < shares->all->len; i++)
    cancel_request (shares->all->pdata[i], taken);
}

void
tpu_queue_cancel (TpuQueue *queue)
{
  g_autoptr (GPtrArray) taken = g_ptr_array_new ();

  g_mutex_lock (&tpu_lock);
  for (GList *link = queue->requests.head; link; link = link->next)
    cancel_request (link->data, taken);
  /* Others may have been waiting for these to go first, and a paused run must resume to end. */
  dispatch_requests (queue);
  g_mutex_unlock (&tpu_lock);

  for (guint i = 0; i < taken->len; i++)
    tpu_shares_retire (taken->pdata[i]);
}

void
tpu_queue_stop_gathering (TpuQueue *queue)
{
  g_mutex_lock (&tpu_lock);
  for (GList *link = queue->requests.head; link; link = link->next)
    ((TpuRequest *) link->data)->gather_deadline = 0;
  dispatch_requests (queue);
  g_mutex_unlock (&tpu_lock);
}

void
tpu_queue_sync (TpuQueue *queue)
{
  tpu_queue_stop_gathering (queue);

  g_mutex_lock (&tpu_lock);
  while (queue->n_held > 0)
    g_cond_wait (&queue->progress, &tpu_lock);
  g_mutex_unlock (&tpu_lock);
}
