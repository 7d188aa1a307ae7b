/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The instances of a model on one device, in one band: loads them, lends them to the pool's
 * workers, and unloads them. */

#include "tpu-private.h"

typedef struct {
  TpuPool *pool;
  TpuInstance *sibling;
  TpuInstance **list; /* the pool's instances, or its graphs */
  guint index;
  GThread *thread;
  GError *error;
} Build;

static gpointer
build_instance (gpointer data)
{
  Build *build = data;
  const TpuSite *site = build->pool->site;
  const TpuModel *model = site->model;
  gboolean is_graph = build->list == build->pool->graphs;
  const TpuBackend *backend = is_graph ? build->pool->graph_backend : site->backend;
  g_autoptr (GHashTable) none = g_hash_table_new (g_str_hash, g_str_equal);
  const TpuLoadSettings settings = {
    .model = model->bytes,
    .name = model->name,
    .device = is_graph ? TPU_DEVICE_CPU : site->device->id,
    .threads = !is_graph && build->index == site->instances ? site->wide_threads : site->threads,
    .batch_limit = model->batch_limit,
    .side_files = model->side_files,
    .options = is_graph ? none : site->options,
    .cache_dir = model->cache_dir && *model->cache_dir ? model->cache_dir : NULL,
    .sibling = build->sibling,
    .package = is_graph ? &model->package : NULL,
    .on_operator = model->profiler.func,
    .operator_data = model->profiler.user_data,
    .service = model->service,
    .server = site - model->sites,
  };

  if (backend->bind_thread)
    backend->bind_thread (settings.device);
  build->list[build->index] = backend->load (&settings, &build->error);
  return NULL;
}

/* Builds @list from @first up to @end, all at once. */
static gboolean
build_instances (TpuPool *pool, TpuInstance **list, guint first, guint end, TpuInstance *sibling,
                 GError **error)
{
  g_autofree Build *builds = g_new0 (Build, end - first);
  gboolean ok = TRUE;

  for (guint i = 0; i < end - first; i++) {
    builds[i] = (Build){ .pool = pool, .sibling = sibling, .list = list, .index = first + i };
    builds[i].thread = g_thread_try_new ("tpu-load", build_instance, &builds[i], &builds[i].error);
  }
  for (guint i = 0; i < end - first; i++) {
    if (builds[i].thread)
      g_thread_join (builds[i].thread);
    if (builds[i].error) {
      g_propagate_error (ok ? error : NULL, builds[i].error);
      ok = FALSE;
    }
  }
  return ok;
}

static gboolean
build_all (TpuPool *pool, GError **error)
{
  const TpuSite *site = pool->site;
  const TpuPool *other_band = site->pools[!pool->band];
  guint step = site->model->serial_load ? 1 : site->instances;

  /* The first goes alone: the rest share its memory and its cache entry. Between bands only an
   * instance without threads may be shared. */
  if (!build_instances (pool, pool->instances, 0, 1,
                        other_band && site->threads == 1 ? other_band->instances[0] : NULL, error))
    return FALSE;
  for (guint i = 1; i < site->instances; i += step) {
    if (!build_instances (pool, pool->instances, i, MIN (i + step, site->instances),
                          pool->instances[0], error))
      return FALSE;
  }
  return TRUE;
}

static gpointer
build_wide (gpointer data)
{
  TpuPool *pool = data;
  const TpuSite *site = pool->site;
  Build build = { .pool = pool, .list = pool->instances, .index = site->instances };

  /* It has no sibling, since that would hand down its number of threads. */
  build_instance (&build);
  if (build.error) {
    g_info ("'%s' gets no instance for a lone stream: %s", site->model->name, build.error->message);
    g_error_free (build.error);
    return NULL;
  }
  g_info ("'%s' has an instance with threads=%u for a lone stream", site->model->name,
          site->wide_threads);
  g_mutex_lock (&tpu_lock);
  pool->has_wide = TRUE;
  g_mutex_unlock (&tpu_lock);
  return NULL;
}

void
tpu_pool_widen (TpuPool *pool)
{
  pool->widener = g_thread_try_new ("tpu-load", build_wide, pool, NULL);
}

/* With a graph for each worker, the CPU's operators of one request overlap the next's package. */
gboolean
tpu_pool_load_graphs (TpuPool *pool, const TpuBackend *backend, GError **error)
{
  guint count = tpu_site_count_workers (pool->site);

  pool->graph_backend = backend;
  pool->graphs = g_new0 (TpuInstance *, count);
  return build_instances (pool, pool->graphs, 0, 1, NULL, error) &&
         build_instances (pool, pool->graphs, 1, count, pool->graphs[0], error);
}

TpuPool *
tpu_pool_new (TpuSite *site, TpuBand band, GError **error)
{
  TpuPool *pool = g_new0 (TpuPool, 1);

  pool->site = site;
  pool->band = band;
  pool->instances = g_new0 (TpuInstance *, site->instances + 1);
  pool->taken = g_new0 (gboolean, site->instances + 1);
  /* A library's own threads cannot be paused, so the background has no wide instance. */
  pool->solo = (TpuSolo){ .threads = site->threads,
                          .wide_threads = band == TPU_BAND_URGENT ? site->wide_threads : 0 };
  pool->workers = g_new0 (TpuWorker, tpu_site_count_workers (site));
  g_cond_init (&pool->instance_freed);
  if (build_all (pool, error))
    return pool;
  tpu_pool_free (pool);
  return NULL;
}

void
tpu_pool_free (TpuPool *pool)
{
  const TpuSite *site = pool->site;

  g_mutex_lock (&tpu_lock);
  pool->stopping = TRUE;
  tpu_scheduler_count_instances (pool, FALSE);
  g_mutex_unlock (&tpu_lock);

  for (guint i = 0; i < tpu_site_count_workers (site) && pool->workers[i].pool; i++) {
    TpuWorker *worker = &pool->workers[i];

    g_cond_signal (&worker->cond);
    if (worker->thread)
      g_thread_join (worker->thread);
    g_cond_clear (&worker->cond);
    g_ptr_array_unref (worker->requests);
  }
  if (pool->widener)
    g_thread_join (pool->widener);
  for (guint i = 0; pool->graphs && i < tpu_site_count_workers (site); i++) {
    if (pool->graphs[i])
      pool->graph_backend->unload (pool->graphs[i]);
  }
  for (guint i = 0; i <= site->instances; i++) {
    if (pool->instances[i])
      site->backend->unload (pool->instances[i]);
  }
  g_cond_clear (&pool->instance_freed);
  g_queue_clear (&pool->idle);
  g_free (pool->workers);
  g_free (pool->taken);
  g_free (pool->graphs);
  g_free (pool->instances);
  g_free (pool);
}

/* Returns: a free instance, after leaving one for each worker that was admitted earlier; or -1 */
static gint
find_instance (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;
  gint ahead = g_queue_index (&pool->filling, worker);

  if (worker->is_wide)
    return (gint) pool->site->instances;
  for (guint i = 0; i < pool->site->instances; i++) {
    if (!pool->taken[i] && ahead-- <= 0)
      return (gint) i;
  }
  return -1;
}

void
tpu_pool_take_instance (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;

  while ((worker->instance = find_instance (worker)) < 0) {
    if (tpu_worker_holds_up_a_request (worker))
      return;
    g_cond_wait (&pool->instance_freed, &tpu_lock);
  }
  pool->taken[worker->instance] = TRUE;
  g_queue_remove (&pool->filling, worker);
}

void
tpu_pool_return_instance (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;

  pool->taken[worker->instance] = FALSE;
  worker->instance = -1;
  if (pool->admitted > pool->site->instances)
    g_cond_broadcast (&pool->instance_freed);
}
