/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-modules.h"
#include "tpu-options.h"
#include "tpu-private.h"

#include <errno.h>

/* Past these, more instances cost memory and more threads are not used well. */
#define MOST_DEFAULT_INSTANCES 16
#define MOST_DEFAULT_THREADS 4
/* Enough to hide the network's delay, and to give a server something to batch. */
#define DEFAULT_IN_FLIGHT 4

/* Guards the list, and the drop of a last reference. */
G_LOCK_DEFINE_STATIC (models);
static GList *models;

/* Single-threaded instances give the most frames for each core; with many cores a few threads each
 * cut the latency and the memory. */
static void
choose_counts (TpuSite *site, const TpuModelSettings *settings)
{
  guint cores;

  site->instances = settings->instances;
  site->threads = settings->threads;
  site->input_threads = settings->input_threads;
  site->output_threads = settings->output_threads;
  if (site->device->is_remote && site->instances == 0)
    site->instances = DEFAULT_IN_FLIGHT;
  if (!site->device->is_cpu) {
    site->instances = site->model->backend->accelerator ? 1 : MAX (site->instances, 1);
    site->threads = MAX (site->threads, 1);
    site->input_threads = MAX (site->input_threads, 1);
    site->output_threads = MAX (site->output_threads, 1);
    return;
  }
  cores = site->device->capacity;
  if (site->threads == 0)
    site->threads =
        CLAMP (cores / (site->instances ? site->instances : 4), 1, MOST_DEFAULT_THREADS);
  if (site->instances == 0)
    site->instances = CLAMP (cores / site->threads, 1, MOST_DEFAULT_INSTANCES);
}

static void
model_free (TpuModel *model)
{
  for (guint i = 0; i < model->n_sites; i++) {
    for (guint band = 0; band < TPU_N_BANDS; band++)
      g_clear_pointer (&model->sites[i].pools[band], tpu_pool_free);
    g_clear_pointer (&model->sites[i].options, g_hash_table_unref);
  }
  if (model->service)
    model->backend->remote->close (model->service);
  if (model->profiler.func)
    model->profiler.unref (model->profiler.user_data);
  g_free (model->sites);
  g_ptr_array_unref (model->devices);
  tpu_signature_clear (&model->signature);
  tpu_signature_clear (&model->package);
  tpu_tensor_pool_unref (model->tensors);
  g_bytes_unref (model->bytes);
  g_mutex_clear (&model->build_lock);
  g_free (model->cache_dir);
  g_free (model->name);
  g_free (model);
}

static TpuModel *
model_new (GBytes *bytes, const gchar *name, const TpuModelSettings *settings, GError **error)
{
  const TpuBackend *backend = tpu_modules_find_for_model (bytes, name, error);
  GPtrArray *devices =
      backend ? tpu_device_choose (backend, bytes, settings->devices, name, error) : NULL;
  TpuModel *model;

  if (!devices)
    return NULL;

  model = g_new (TpuModel, 1);
  *model = (TpuModel){
    .refs = 1,
    .backend = backend,
    .bytes = backend->prune && settings->outputs && settings->outputs[0]
                 ? backend->prune (bytes, settings->outputs)
                 : g_bytes_ref (bytes),
    .name = g_strdup (name),
    .cache_dir = settings->cache_dir && *settings->cache_dir && !settings->shuns_cache
                     ? g_strdup (settings->cache_dir)
                     : NULL,
    .serial_load = settings->serial_load,
    .profiler = settings->profiler,
    .devices = devices,
    .sites = g_new0 (TpuSite, devices->len),
    .n_sites = devices->len,
    .tensors = tpu_tensor_pool_new (),
  };
  tpu_signature_init (&model->signature);
  tpu_signature_init (&model->package);
  g_mutex_init (&model->build_lock);
  if (model->profiler.func)
    model->profiler.ref (model->profiler.user_data);

  for (guint i = 0; i < model->n_sites; i++) {
    TpuSite *site = &model->sites[i];

    site->model = model;
    site->device = devices->pdata[i];
    choose_counts (site, settings);
    if (!(site->options = tpu_options_parse (settings->options, site->device, devices, error))) {
      model_free (model);
      return NULL;
    }
  }
  return model;
}

static gboolean
models_equal (const TpuModel *a, const TpuModel *b)
{
  if (a->n_sites != b->n_sites || a->profiler.user_data != b->profiler.user_data)
    return FALSE;
  for (guint i = 0; i < a->n_sites; i++) {
    const TpuSite *x = &a->sites[i], *y = &b->sites[i];

    if (x->device != y->device || x->instances != y->instances || x->threads != y->threads ||
        x->input_threads != y->input_threads || x->output_threads != y->output_threads ||
        !tpu_options_equal (x->options, y->options))
      return FALSE;
  }
  return g_bytes_equal (a->bytes, b->bytes);
}

/* Servers that are away may be back with another model, which a new client should get. */
static gboolean
may_share (TpuModel *model, gboolean shuns_cache)
{
  return !(shuns_cache && model->cache_dir) &&
         (!g_atomic_int_get (&model->is_served) || tpu_model_is_ready (model, NULL));
}

/* Takes @model. Returns: (transfer full): its twin, if there is one */
static TpuModel *
model_share (TpuModel *model, gboolean shuns_cache)
{
  TpuModel *twin = NULL;

  G_LOCK (models);
  for (GList *link = models; link && !twin; link = link->next) {
    if (may_share (link->data, shuns_cache) && models_equal (link->data, model))
      twin = link->data;
  }
  if (twin)
    tpu_model_ref (twin);
  else
    models = g_list_prepend (models, model);
  G_UNLOCK (models);

  if (!twin)
    return model;
  model_free (model);
  return twin;
}

/* Returns: how many elements one call takes: 1, a batch size fixed at export, or G_MAXUINT */
static guint
find_max_batch (const TpuSignature *signature)
{
  const TpuLayer *first = &g_array_index (signature->inputs, TpuLayer, 0);
  gint64 fixed = first->shape.rank == 4 && first->shape.dims[0] > 1 ? first->shape.dims[0] : 0;
  const GArray *sides[] = { signature->inputs, signature->outputs };

  for (guint side = 0; side < G_N_ELEMENTS (sides); side++) {
    for (guint i = 0; i < sides[side]->len; i++) {
      const TpuLayer *layer = &g_array_index (sides[side], TpuLayer, i);

      if (fixed ? layer->shape.rank == 0 || layer->shape.dims[0] != fixed : !layer->batched)
        return 1;
    }
  }
  return fixed ? MIN (fixed, G_MAXINT) : G_MAXUINT;
}

static gboolean
describe (TpuModel *model, const TpuPool *pool, GError **error)
{
  TpuSignature *signature = &model->signature;

  tpu_signature_clear (signature);
  tpu_signature_init (signature);
  if (!model->backend->describe (pool->instances[0], signature, error))
    return FALSE;
  if (pool->graphs) {
    g_array_set_size (signature->inputs, 0);
    g_array_set_size (signature->outputs, 0);
    if (!model->graph_backend->describe (pool->graphs[0], signature, error))
      return FALSE;
  }
  if (signature->inputs->len == 0 || signature->outputs->len == 0) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' has %u inputs and %u outputs, so it cannot run. Export it again.",
                 model->name, signature->inputs->len, signature->outputs->len);
    return FALSE;
  }
  model->max_batch = find_max_batch (signature);
  return TRUE;
}

static gboolean
open_service (TpuModel *model, GError **error)
{
  g_autofree GHashTable **options = g_new (GHashTable *, model->n_sites);

  for (guint i = 0; i < model->n_sites; i++)
    options[i] = model->sites[i].options;
  model->service = model->backend->remote->open (model->bytes, options, error);
  return model->service != NULL;
}

static gboolean
attach_service (TpuModel *model, GCancellable *cancellable, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;
  TpuPool *const *pools = model->sites[0].pools;

  if (!model->backend->remote->attach (model->service, cancellable, error))
    return FALSE;
  locker = g_mutex_locker_new (&model->build_lock);
  if (model->max_batch == 0 &&
      !describe (model, pools[pools[TPU_BAND_URGENT] ? TPU_BAND_URGENT : TPU_BAND_BACKGROUND],
                 error))
    return FALSE;
  g_atomic_int_set (&model->is_served, TRUE);
  return TRUE;
}

gboolean
tpu_model_prepare (TpuModel *model, guint priority, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&model->build_lock);

  if (model->cache_dir && g_mkdir_with_parents (model->cache_dir, 0700) != 0) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
                 "Cannot make the cache folder '%s': %s. Set cache-dir= to a writable folder.",
                 model->cache_dir, g_strerror (errno));
    return FALSE;
  }
  if (model->backend->remote && !model->service && !open_service (model, error))
    return FALSE;
  for (guint i = 0; i < model->n_sites; i++) {
    TpuSite *site = &model->sites[i];
    TpuBand band = tpu_device_get_band (site->device, priority);

    if (!site->pools[band] && !(site->pools[band] = tpu_pool_new (site, band, error)))
      return FALSE;
    if (model->max_batch == 0 && !model->service && !describe (model, site->pools[band], error))
      return FALSE;
  }
  return TRUE;
}

TpuModel *
tpu_model_open (GBytes *bytes, const gchar *name, const TpuModelSettings *settings, GError **error)
{
  static const TpuModelSettings defaults;
  g_autoptr (TpuModel) model = NULL;

  if (!settings)
    settings = &defaults;
  if (!(model = model_new (bytes, name, settings, error)))
    return NULL;
  model = model_share (model, settings->shuns_cache);
  if (!tpu_model_prepare (model, settings->priority, error))
    return NULL;
  /* Only its servers know a remote model's layers, so it cannot stay detached. */
  if (model->service
          ? !settings->is_patient && !attach_service (model, settings->cancellable, error)
          : !settings->detached && !tpu_model_attach (model, error))
    return NULL;
  return g_steal_pointer (&model);
}

const gchar *
tpu_model_read_layers (GBytes *bytes, const gchar *name, TpuSignature *signature)
{
  const TpuBackend *backend = tpu_modules_find_for_model (bytes, name, NULL);

  if (!backend || !backend->accelerator ||
      !backend->accelerator->read_layers (bytes, name, signature, NULL))
    return NULL;
  return backend->name;
}

gboolean
tpu_model_attach (TpuModel *model, GError **error)
{
  const TpuAccelerator *accelerator = model->backend->accelerator;
  guint n_failed = 0;

  if (model->service)
    return attach_service (model, NULL, error);
  for (guint i = 0; accelerator && i < model->n_sites; i++) {
    g_autoptr (GError) cause = NULL;

    if (accelerator->attach (model->sites[i].pools[TPU_BAND_URGENT]->instances[0], &cause))
      continue;
    if (++n_failed == model->n_sites ||
        !g_error_matches (cause, TPU_ERROR, TPU_ERROR_UNAVAILABLE)) {
      g_propagate_error (error, g_steal_pointer (&cause));
      return FALSE;
    }
    g_message ("%s", cause->message);
  }
  return TRUE;
}

gboolean
tpu_model_is_ready (TpuModel *model, GError **error)
{
  for (guint i = 1; i < model->n_sites; i++) {
    if (tpu_site_is_ready (&model->sites[i], NULL))
      return TRUE;
  }
  return tpu_site_is_ready (&model->sites[0], error);
}

TpuModel *
tpu_model_ref (TpuModel *model)
{
  g_atomic_int_inc (&model->refs);
  return model;
}

void
tpu_model_unref (TpuModel *model)
{
  gboolean last;

  /* Every request comes by here, and need not wait while another model is being compared. */
  for (gint refs; (refs = g_atomic_int_get (&model->refs)) > 1;) {
    if (g_atomic_int_compare_and_exchange (&model->refs, refs, refs - 1))
      return;
  }
  G_LOCK (models);
  last = g_atomic_int_dec_and_test (&model->refs);
  if (last)
    models = g_list_remove (models, model);
  G_UNLOCK (models);
  if (last)
    model_free (model);
}

const TpuSignature *
tpu_model_get_signature (TpuModel *model)
{
  return &model->signature;
}

const gchar *
tpu_model_get_backend_name (TpuModel *model)
{
  return model->backend->name;
}

const GPtrArray *
tpu_model_get_devices (TpuModel *model)
{
  return model->devices;
}

TpuTensorPool *
tpu_model_get_tensor_pool (TpuModel *model)
{
  return model->tensors;
}

void
tpu_model_get_counts (TpuModel *model, guint *instances, guint *threads)
{
  *instances = model->sites[0].instances;
  *threads = model->sites[0].threads;
}

guint
tpu_model_get_concurrency (TpuModel *model)
{
  guint count = 0;

  for (guint i = 0; i < model->n_sites; i++)
    count += tpu_site_count_workers (&model->sites[i]);
  return count;
}
