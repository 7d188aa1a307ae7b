/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The life of an open model: who shares it, what it tells of itself, and its end. tpu-model-open.c
 * builds it. */

#include "tpu-options.h"
#include "tpu-private.h"

/* Guards the list, and the drop of a last reference. */
G_LOCK_DEFINE_STATIC (models);
static GList *models;

void
tpu_model_init (TpuModel *model)
{
  model->tensors = tpu_tensor_pool_new ();
  tpu_signature_init (&model->signature);
  tpu_signature_init (&model->package);
  g_mutex_init (&model->build_lock);
  if (model->profiler.func)
    model->profiler.ref (model->profiler.user_data);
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
    model->remote->close (model->service);
  if (model->profiler.func)
    model->profiler.unref (model->profiler.user_data);
  g_free (model->sites);
  g_ptr_array_unref (model->devices);
  tpu_signature_clear (&model->signature);
  tpu_signature_clear (&model->package);
  tpu_tensor_pool_unref (model->tensors);
  g_clear_pointer (&model->bytes, g_bytes_unref);
  g_clear_pointer (&model->free_bytes, g_bytes_unref);
  g_clear_pointer (&model->side_files, g_hash_table_unref);
  g_free (model->address);
  g_mutex_clear (&model->build_lock);
  g_free (model->cache_dir);
  g_free (model->name);
  g_free (model);
}

static gboolean
models_equal (const TpuModel *a, const TpuModel *b)
{
  if (a->n_sites != b->n_sites || a->batch_limit != b->batch_limit ||
      a->is_guarded != b->is_guarded || a->profiler.user_data != b->profiler.user_data)
    return FALSE;
  for (guint i = 0; i < a->n_sites; i++) {
    const TpuSite *x = &a->sites[i], *y = &b->sites[i];

    if (x->backend != y->backend || x->device != y->device || x->instances != y->instances ||
        x->threads != y->threads || x->wide_threads != y->wide_threads ||
        x->input_threads != y->input_threads || x->output_threads != y->output_threads ||
        !tpu_options_equal (x->options, y->options))
      return FALSE;
  }
  return !a->free_bytes == !b->free_bytes &&
         tpu_source_has_same_content (&(TpuSource){ NULL, a->bytes, a->side_files, a->address },
                                      &(TpuSource){ NULL, b->bytes, b->side_files, b->address });
}

/* Servers that are away may be back with another model, which a new client should get. */
static gboolean
may_share (TpuModel *model)
{
  return !g_atomic_int_get (&model->is_served) || tpu_model_is_ready (model, NULL);
}

TpuModel *
tpu_model_share (TpuModel *model)
{
  TpuModel *twin = NULL;

  G_LOCK (models);
  for (GList *link = models; link && !twin; link = link->next) {
    if (may_share (link->data) && models_equal (link->data, model))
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
  return model->sites[0].backend->name;
}

const gchar *
tpu_model_get_precision (TpuModel *model)
{
  return model->sites[0].precision;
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
