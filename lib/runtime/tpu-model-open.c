/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Opens a model: resolves its source to back ends and devices, builds a pool on each, reads its
 * layers, and attaches the devices that may vanish. */

#include "base/tpu-cache.h"
#include "tpu-options.h"
#include "tpu-private.h"
#include "tpu-resolve.h"

#include <errno.h>

/* Past these, more instances cost memory and more threads are not used well. */
#define MOST_DEFAULT_INSTANCES 16
#define MOST_DEFAULT_THREADS 4
/* Enough to hide the network's delay, and to give a server something to batch. */
#define DEFAULT_IN_FLIGHT 4

/* Single-threaded instances give the most frames for each core; with many cores a few threads each
 * cut the latency and the memory. A lone live stream gets what instances=1 would give it. */
static void
choose_counts (TpuSite *site, const TpuModelSettings *settings)
{
  guint cores;

  site->instances = settings->instances;
  site->threads = settings->threads;
  site->input_threads = settings->input_threads;
  site->output_threads = settings->output_threads;
  if (tpu_site_is_remote (site) && site->instances == 0)
    site->instances = DEFAULT_IN_FLIGHT;
  if (!tpu_site_shares_cpu (site)) {
    site->instances = MAX (site->instances, 1);
    site->threads = MAX (site->threads, 1);
    site->input_threads = MAX (site->input_threads, 1);
    site->output_threads = MAX (site->output_threads, 1);
    return;
  }
  cores = site->device->scheduler->capacity;
  if (site->threads == 0)
    site->threads =
        CLAMP (cores / (site->instances ? site->instances : 4), 1, MOST_DEFAULT_THREADS);
  if (site->instances == 0)
    site->instances = CLAMP (cores / site->threads, 1, MOST_DEFAULT_INSTANCES);
  if (settings->threads == 0 && settings->instances == 0 && !settings->profiler.func &&
      site->threads < MIN (cores, MOST_DEFAULT_THREADS))
    site->wide_threads = MIN (cores, MOST_DEFAULT_THREADS);
}

static gboolean
check_options_are_safe (const TpuSite *site, GError **error)
{
  GHashTableIter iter;
  gpointer name;

  for (g_hash_table_iter_init (&iter, site->options);
       g_hash_table_iter_next (&iter, &name, NULL);) {
    if (!site->backend->is_safe_option || !site->backend->is_safe_option (name)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "The option '%s' could make the back end read files that are not verified, or "
                   "write the model out: %s does not know it to be safe. Leave it out for a model "
                   "that is verified or sealed.",
                   (const gchar *) name, site->backend->name);
      return FALSE;
    }
  }
  return TRUE;
}

static gboolean
init_site (TpuSite *site, const TpuModelSettings *settings, GError **error)
{
  choose_counts (site, settings);
  if (site->device->max_instances > 0)
    site->instances = MIN (site->instances, site->device->max_instances);
  site->options = tpu_options_parse (settings->options, site->device, site->model->devices, error);
  return site->options && (!settings->is_guarded || check_options_are_safe (site, error));
}

/* Returns: (transfer full) (nullable): the bytes to load, without what the wanted outputs do not
 * need */
static GBytes *
prune (const TpuBackend *backend, GBytes *bytes, const gchar *const *outputs)
{
  if (!bytes)
    return NULL;
  return backend->prune && outputs && outputs[0] ? backend->prune (bytes, outputs)
                                                 : g_bytes_ref (bytes);
}

/* Returns: the most that any of @targets asks. A request may go to each, so all get the same. */
static TpuFixing
get_fixing (const GArray *targets, GBytes *bytes)
{
  TpuFixing most = TPU_FIX_NOTHING;

  if (!bytes || !g_array_index (targets, TpuTarget, 0).backend->fix_shapes)
    return most;
  for (guint i = 0; i < targets->len; i++) {
    const TpuTarget *target = &g_array_index (targets, TpuTarget, i);
    TpuFixing own = target->backend->get_fixing
                        ? target->backend->get_fixing (bytes, target->device->id)
                        : TPU_FIX_NOTHING;

    most = MAX (most, own);
  }
  return most;
}

gboolean
tpu_model_wants_inputs (const TpuSource *source, const TpuModelSettings *settings)
{
  g_autoptr (GArray) targets = NULL;

  if (!source->bytes || settings->inputs || settings->keeps_shapes)
    return FALSE;
  targets = tpu_resolve (source, settings->devices, settings->backend, NULL);
  return targets && get_fixing (targets, source->bytes) != TPU_FIX_NOTHING;
}

/* Writes the sizes of @settings into the model's bytes, as far as its devices ask for that. */
static void
fix_shapes (TpuModel *model, const GArray *targets, const TpuModelSettings *settings)
{
  TpuFixing fixing = settings->inputs ? get_fixing (targets, model->bytes) : TPU_FIX_NOTHING;
  gboolean has_range = fixing == TPU_FIX_BATCH_RANGE && settings->batch_size > 1;
  g_autoptr (GArray) inputs = NULL;

  if (fixing == TPU_FIX_NOTHING)
    return;
  inputs = g_array_copy ((GArray *) settings->inputs);
  for (guint i = 0; i < inputs->len; i++) {
    TpuLayer *layer = &g_array_index (inputs, TpuLayer, i);

    if (!layer->batched || layer->shape.dims[0] != 1 || !(has_range || fixing == TPU_FIX_SIZES))
      continue;
    layer->shape.dims[0] = TPU_DIM_FREE;
    model->batch_limit = has_range ? settings->batch_size : 0;
  }
  model->free_bytes = model->bytes;
  model->bytes = model->sites[0].backend->fix_shapes (model->free_bytes, inputs);
}

/* Returns: (transfer full) (nullable): "" if the user wants no cache, not even of verdicts */
static gchar *
choose_cache_dir (const TpuBackend *backend, const TpuModelSettings *settings)
{
  if (settings->is_guarded)
    return NULL;
  if (settings->cache_dir)
    return g_strdup (settings->cache_dir);
  return backend->compiles_slowly ? tpu_cache_make_usual_folder () : NULL;
}

static TpuModel *
model_new (const TpuSource *source, const TpuModelSettings *settings, GError **error)
{
  g_autoptr (GArray) targets = tpu_resolve (source, settings->devices, settings->backend, error);
  g_autoptr (TpuModel) model = NULL;
  const TpuBackend *first;

  if (!targets)
    return NULL;
  first = g_array_index (targets, TpuTarget, 0).backend;

  model = g_new (TpuModel, 1);
  *model = (TpuModel){
    .refs = 1,
    .bytes = prune (first, source->bytes, settings->outputs),
    .side_files = source->side_files ? g_hash_table_ref (source->side_files) : NULL,
    .address = g_strdup (source->address),
    .remote = source->address ? first->remote : NULL,
    .name = g_strdup (source->name),
    .cache_dir = choose_cache_dir (first, settings),
    .serial_load = settings->serial_load,
    .is_guarded = settings->is_guarded,
    .profiler = settings->profiler,
    .devices = g_ptr_array_new (),
    .sites = g_new0 (TpuSite, targets->len),
    .n_sites = targets->len,
  };
  tpu_model_init (model);

  for (guint i = 0; i < model->n_sites; i++) {
    const TpuTarget *target = &g_array_index (targets, TpuTarget, i);

    model->sites[i] = (TpuSite){ model, target->backend, .device = target->device };
    g_ptr_array_add (model->devices, target->device);
  }
  for (guint i = 0; i < model->n_sites; i++) {
    if (!init_site (&model->sites[i], settings, error))
      return NULL;
  }
  fix_shapes (model, targets, settings);
  return g_steal_pointer (&model);
}

/* Returns: how many elements one run takes: 1, a batch size fixed at export, or G_MAXUINT */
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

/* @signature is empty. */
static gboolean
read_signature (const TpuPool *pool, TpuSignature *signature, GError **error)
{
  guint limit = pool->site->model->batch_limit;

  if (!pool->site->backend->describe (pool->instances[0], signature, error))
    return FALSE;
  if (limit > 0 && (signature->batch_limit == 0 || limit < signature->batch_limit))
    signature->batch_limit = limit;
  if (!pool->graphs)
    return TRUE;
  g_array_set_size (signature->inputs, 0);
  g_array_set_size (signature->outputs, 0);
  return pool->graph_backend->describe (pool->graphs[0], signature, error);
}

static gboolean
describe (TpuModel *model, const TpuPool *pool, GError **error)
{
  TpuSignature *signature = &model->signature;

  tpu_signature_clear (signature);
  tpu_signature_init (signature);
  if (!read_signature (pool, signature, error))
    return FALSE;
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
layers_equal (const GArray *a, const GArray *b)
{
  for (guint i = 0; i < MIN (a->len, b->len); i++) {
    const TpuLayer *x = &g_array_index (a, TpuLayer, i), *y = &g_array_index (b, TpuLayer, i);

    if (x->name != y->name || x->type != y->type || !tpu_shape_equal (&x->shape, &y->shape) ||
        x->batched != y->batched || x->scale != y->scale || x->zero_point != y->zero_point)
      return FALSE;
  }
  return a->len == b->len;
}

/* A request may go to any of a model's devices, so their back ends must see the same layers. */
static gboolean
check_same_layers (const TpuPool *pool, GError **error)
{
  const TpuSite *site = pool->site;
  const TpuModel *model = site->model;
  g_auto (TpuSignature) own = { 0 };

  tpu_signature_init (&own);
  if (!read_signature (pool, &own, error))
    return FALSE;
  if (layers_equal (own.inputs, model->signature.inputs) &&
      layers_equal (own.outputs, model->signature.outputs) &&
      own.batch_limit == model->signature.batch_limit)
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
               "'%s' has other layers in %s on '%s' than in %s on '%s', so they cannot share its "
               "work. Set device= to one of them.",
               model->name, site->backend->name, site->device->id, model->sites[0].backend->name,
               model->sites[0].device->id);
  return FALSE;
}

/* Loads the rest of the graph, if the device runs only one of its operators. */
static gboolean
load_graphs (TpuPool *pool, GError **error)
{
  const TpuBackend *backend = pool->site->backend, *host;
  TpuModel *model = pool->site->model;

  if (!backend->accelerator)
    return TRUE;
  if (model->package.inputs->len == 0 &&
      !backend->describe (pool->instances[0], &model->package, error))
    return FALSE;
  if (!model->package.custom_op)
    return TRUE;
  host = tpu_resolve_host (backend, model->bytes, model->name, error);
  return host && tpu_pool_load_graphs (pool, host, error);
}

/* The first site has been built and described before any other. */
static gboolean
build_pool (TpuSite *site, TpuBand band, GError **error)
{
  TpuPool *pool = tpu_pool_new (site, band, error);

  if (!pool)
    return FALSE;
  if (!load_graphs (pool, error) ||
      (site->backend != site->model->sites[0].backend && !check_same_layers (pool, error)) ||
      !tpu_workers_start (pool, error)) {
    tpu_pool_free (pool);
    return FALSE;
  }
  if (site->backend->get_precision && !site->pools[!band])
    site->precision = site->backend->get_precision (pool->instances[0]);
  site->pools[band] = pool;
  g_info ("'%s' runs on %s through %s, in the %s band: instances=%u threads=%u", site->model->name,
          site->device->id, site->backend->name, band == TPU_BAND_URGENT ? "urgent" : "background",
          site->instances, site->threads);
  return TRUE;
}

static gboolean
open_service (TpuModel *model, GError **error)
{
  g_autofree GHashTable **options = g_new (GHashTable *, model->n_sites);

  for (guint i = 0; i < model->n_sites; i++)
    options[i] = model->sites[i].options;
  model->service = model->remote->open (model->address, options, error);
  return model->service != NULL;
}

static gboolean
attach_service (TpuModel *model, GCancellable *cancellable, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;
  TpuPool *const *pools = model->sites[0].pools;

  if (!model->remote->attach (model->service, cancellable, error))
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

  if (model->cache_dir && *model->cache_dir && g_mkdir_with_parents (model->cache_dir, 0700) != 0) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
                 "Cannot make the cache folder '%s': %s. Set cache-dir= to a writable folder.",
                 model->cache_dir, g_strerror (errno));
    return FALSE;
  }
  if (model->remote && !model->service && !open_service (model, error))
    return FALSE;
  for (guint i = 0; i < model->n_sites; i++) {
    TpuSite *site = &model->sites[i];
    TpuBand band = tpu_site_get_band (site, priority);

    if (!site->pools[band] && !build_pool (site, band, error))
      return FALSE;
    if (model->max_batch == 0 && !model->service && !describe (model, site->pools[band], error))
      return FALSE;
  }
  return TRUE;
}

TpuModel *
tpu_model_open_source (const TpuSource *source, const TpuModelSettings *settings, GError **error)
{
  static const TpuModelSettings defaults;
  g_autoptr (TpuModel) model = NULL;

  if (!settings)
    settings = &defaults;
  if (!(model = model_new (source, settings, error)))
    return NULL;
  model = tpu_model_share (model);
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
  g_autoptr (GPtrArray) readers = tpu_resolve_readers (&(TpuSource){ name, .bytes = bytes }, NULL);
  const TpuBackend *backend = readers ? readers->pdata[0] : NULL;

  if (!backend || !backend->accelerator ||
      !backend->accelerator->read_layers (bytes, name, signature, NULL))
    return NULL;
  return backend->name;
}

gboolean
tpu_model_attach (TpuModel *model, GError **error)
{
  guint n_failed = 0;

  if (model->service)
    return attach_service (model, NULL, error);
  for (guint i = 0; i < model->n_sites; i++) {
    const TpuSite *site = &model->sites[i];
    g_autoptr (GError) cause = NULL;

    if (!tpu_site_may_vanish (site) ||
        site->backend->attach (site->pools[TPU_BAND_URGENT]->instances[0], &cause))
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
