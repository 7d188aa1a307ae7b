/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Opens a model again for inputs of other shapes. */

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

static gboolean
takes (const TpuLayer *own, const TpuShape *shape)
{
  for (guint i = 0; i < own->shape.rank; i++) {
    if (own->shape.dims[i] != TPU_DIM_FREE && own->shape.dims[i] != shape->dims[i])
      return FALSE;
  }
  return TRUE;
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

TpuModel *
tpu_model_reshape (TpuModel *model, const GArray *inputs, guint priority, GError **error)
{
  const TpuBackend *backend = model->sites[0].backend;
  g_autoptr (GArray) layers = g_array_copy ((GArray *) inputs);
  g_autoptr (TpuModel) reshaped = NULL;
  const TpuLayer *refused = NULL;
  GBytes *bytes;

  for (guint i = 0; i < layers->len; i++) {
    const TpuLayer *own = &g_array_index (model->signature.inputs, TpuLayer, i);
    TpuLayer *layer = &g_array_index (layers, TpuLayer, i);

    *layer = keep_batch (own, layer);
    if (!takes (own, &layer->shape))
      refused = layer;
  }
  if (!refused)
    return tpu_model_ref (model);
  if (model->free_bytes)
    bytes = backend->fix_shapes (model->free_bytes, layers);
  else if (!(bytes = resize (model, refused, error)))
    return NULL;

  /* Another client may be building the pools of a band, which the copy reads and then forgets. */
  g_mutex_lock (&model->build_lock);
  reshaped = copy_with_bytes (model, bytes);
  g_mutex_unlock (&model->build_lock);
  reshaped = tpu_model_share (reshaped, model->is_guarded);
  return tpu_model_prepare (reshaped, priority, error) ? g_steal_pointer (&reshaped) : NULL;
}
