/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-model-reshape.h"

#include "tpu-private.h"

gboolean
tpu_model_is_local (TpuModel *model)
{
  for (guint i = 0; i < model->n_sites; i++) {
    if (model->sites[i].backend->remote || model->sites[i].backend->accelerator)
      return FALSE;
  }
  return TRUE;
}

void
tpu_model_get_origin (TpuModel *model, TpuSource *source, TpuModelSettings *settings)
{
  *source = (TpuSource){ model->name, model->bytes, model->side_files, model->address };
  *settings = (TpuModelSettings){ .cache_dir = model->cache_dir, .is_guarded = model->is_guarded };
}

/* Returns: @given, with the batch that the open model has in @own */
static TpuLayer
keep_batch (const TpuLayer *own, const TpuLayer *given)
{
  TpuLayer layer = *given;

  if (own->shape.rank == given->shape.rank && (own->batched || own->shape.rank == 4))
    layer.shape.dims[0] = own->shape.dims[0];
  return layer;
}

/* Returns: (transfer full) (nullable) */
static GBytes *
resize (const TpuModel *model, const TpuLayer *picture, GError **error)
{
  g_autoptr (GError) cause = NULL;
  GBytes *bytes;

  for (guint i = 0; i < model->n_sites; i++) {
    const TpuSite *site = &model->sites[i];

    if (!site->backend->resize) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS, "Its size is fixed on '%s'.",
                   site->device->id);
      return NULL;
    }
  }
  if (!(bytes = model->sites[0].backend->resize (model->bytes, picture, &cause)))
    g_set_error (error, cause->domain, cause->code, "Its graph cannot be rewritten: %s.",
                 cause->message);
  return bytes;
}

/* Takes @bytes. Returns: (transfer full): a model like @from, which has no instances yet */
static TpuModel *
copy_with_bytes (const TpuModel *from, GBytes *bytes)
{
  TpuModel *model = g_new (TpuModel, 1);

  *model = (TpuModel){
    .refs = 1,
    .bytes = bytes,
    .free_bytes = from->free_bytes ? g_bytes_ref (from->free_bytes) : NULL,
    .side_files = from->side_files ? g_hash_table_ref (from->side_files) : NULL,
    .name = g_strdup (from->name),
    .cache_dir = g_strdup (from->cache_dir),
    .serial_load = from->serial_load,
    .is_guarded = from->is_guarded,
    .profiler = from->profiler,
    .devices = g_ptr_array_copy (from->devices, NULL, NULL),
    .sites = g_memdup2 (from->sites, from->n_sites * sizeof (TpuSite)),
    .n_sites = from->n_sites,
    .batch_limit = from->batch_limit,
  };
  tpu_model_init (model);
  for (TpuSite *site = model->sites; site < model->sites + model->n_sites; site++) {
    site->model = model;
    g_hash_table_ref (site->options);
    for (guint band = 0; band < TPU_N_BANDS; band++)
      site->pools[band] = NULL;
  }
  return model;
}

/* Returns: (transfer full) (nullable): the bytes of @model for @inputs */
static GBytes *
rewrite (const TpuModel *model, const GArray *inputs, GError **error)
{
  g_autoptr (GArray) layers = g_array_copy ((GArray *) inputs);
  const TpuLayer *refused = NULL;

  for (guint i = 0; i < layers->len; i++) {
    const TpuLayer *own = &g_array_index (model->signature.inputs, TpuLayer, i);
    TpuLayer *layer = &g_array_index (layers, TpuLayer, i);

    *layer = keep_batch (own, layer);
    if (!tpu_layer_accepts (own, &layer->shape))
      refused = layer;
  }
  if (!refused)
    return g_bytes_ref (model->bytes);
  return model->free_bytes ? model->sites[0].backend->fix_shapes (model->free_bytes, layers)
                           : resize (model, refused, error);
}

/* Returns: (transfer full) (nullable): a model like @model that runs @bytes */
static TpuModel *
open_with_bytes (TpuModel *model, GBytes *bytes, guint priority, GError **error)
{
  g_autoptr (TpuModel) other = NULL;

  /* Another client may be building the pools of a band, which the copy reads and then forgets. */
  g_mutex_lock (&model->build_lock);
  other = copy_with_bytes (model, g_bytes_ref (bytes));
  g_mutex_unlock (&model->build_lock);
  other = tpu_model_share (other);
  return tpu_model_prepare (other, priority, error) ? g_steal_pointer (&other) : NULL;
}

TpuModel *
tpu_model_reshape (TpuModel *model, const GArray *inputs, guint priority, GError **error)
{
  g_autoptr (GBytes) bytes = rewrite (model, inputs, error);

  if (bytes == model->bytes)
    return tpu_model_ref (model);
  return bytes ? open_with_bytes (model, bytes, priority, error) : NULL;
}

gboolean
tpu_model_may_split (TpuModel *model)
{
  const TpuLayer *input = &g_array_index (model->signature.inputs, TpuLayer, 0);

  return tpu_shape_is_fixed (&input->shape) && model->n_sites == 1 &&
         tpu_site_shares_cpu (model->sites) && model->sites->backend->split &&
         model->signature.inputs->len == 1 && model->max_batch == 1;
}

TpuModel *
tpu_model_split (TpuModel *model, const GArray *inputs, const TpuScores *scores, guint priority,
                 TpuTail **tail, GError **error)
{
  g_autoptr (GBytes) whole = rewrite (model, inputs, error), trunk = NULL;

  if (whole)
    trunk =
        model->sites->backend->split (whole, (const TpuLayer *) inputs->data, scores, tail, error);
  return trunk ? open_with_bytes (model, trunk, priority, error) : NULL;
}
