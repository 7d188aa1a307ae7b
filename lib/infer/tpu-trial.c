/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-trial.h"

#include "base/tpu-cache.h"
#include "tpu-variants.h"

#include <gio/gio.h>
#include <string.h>

static void
note_failure (TpuRequest *request, const GError *error, gpointer user_data)
{
  TpuTrial *trial = user_data;

  trial->failure = error ? g_error_copy (error) : NULL;
}

static void
cancel_trial (GCancellable *cancellable, TpuQueue *queue)
{
  tpu_queue_cancel (queue);
}

static void
wait_for_trial (const TpuTrial *trial)
{
  TpuQueue *queue = trial->model->queue;
  gulong handler = 0;

  if (trial->cancellable)
    handler = g_cancellable_connect (trial->cancellable, G_CALLBACK (cancel_trial), queue, NULL);
  tpu_queue_sync (queue);
  g_cancellable_disconnect (trial->cancellable, handler);
}

static GPtrArray *
run_trial (TpuTrial *trial, TpuTensor *input, GError **error)
{
  TpuVisionModel *self = trial->model;
  g_autoptr (TpuRequest) request = tpu_vision_model_new_request (self);

  g_clear_error (&trial->failure);
  if (!tpu_vision_model_add_picture (self, request, input->layer.name, input, error))
    return NULL;
  if (tpu_queue_submit (self->queue, request, note_failure, trial, &trial->failure))
    wait_for_trial (trial);
  if (trial->failure) {
    g_propagate_error (error, g_error_copy (trial->failure));
    return NULL;
  }
  trial->has_worked = TRUE;
  return tpu_vision_model_get_outputs (self, request, 0, 0, error);
}

/* Returns: (transfer full) (nullable): the cache entry for the outputs that @input gives */
static gchar *
make_memory_path (const TpuTrial *trial, const TpuTensor *input)
{
  const GArray *outputs = trial->model->outputs;
  g_autofree gchar *folder = NULL, *layers = NULL, *detail = NULL;
  g_autoptr (GBytes) pixels = NULL;

  if (!trial->memory || trial->model->constants->len > 0)
    return NULL;
  for (guint i = 0; i < outputs->len; i++) {
    if (!tpu_shape_is_fixed (&g_array_index (outputs, TpuLayer, i).shape))
      return NULL;
  }
  folder = g_path_get_dirname (trial->memory);
  layers = tpu_layers_to_string (outputs);
  detail = g_strjoin (" ", trial->memory + strlen (folder), layers, NULL);
  pixels = g_bytes_new_static (input->data, input->size);
  return tpu_cache_make_path (folder, pixels, NULL, detail, "trial");
}

/* Returns: (transfer full) (nullable): a TpuTensor for each of @layers, from the entry at @path */
static GPtrArray *
recall_outputs (const GArray *layers, const gchar *path)
{
  g_autoptr (GPtrArray) tensors =
      g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  g_autoptr (GBytes) content = tpu_cache_read (G_LOG_DOMAIN, path);
  gsize done = 0;

  for (guint i = 0; content && i < layers->len; i++) {
    TpuTensor *tensor = tpu_tensor_new (NULL, &g_array_index (layers, TpuLayer, i), NULL, NULL);

    if (!tensor)
      return NULL;
    g_ptr_array_add (tensors, tensor);
    if (tensor->size > g_bytes_get_size (content) - done)
      return NULL;
    memcpy (tensor->data, (const guint8 *) g_bytes_get_data (content, NULL) + done, tensor->size);
    done += tensor->size;
  }
  return content && done == g_bytes_get_size (content) ? g_steal_pointer (&tensors) : NULL;
}

static void
keep_outputs (const GPtrArray *tensors, const gchar *path)
{
  GByteArray *all = g_byte_array_new ();
  g_autoptr (GBytes) content = NULL;

  for (guint i = 0; i < tensors->len; i++) {
    const TpuTensor *tensor = tensors->pdata[i];

    g_byte_array_append (all, tensor->data, tensor->size);
  }
  content = g_byte_array_free_to_bytes (all);
  tpu_cache_write (G_LOG_DOMAIN, path, content);
}

GPtrArray *
tpu_trial_run (TpuTensor *input, gpointer user_data, GError **error)
{
  TpuTrial *trial = user_data;
  g_autofree gchar *path = make_memory_path (trial, input);
  GPtrArray *outputs = path ? recall_outputs (trial->model->outputs, path) : NULL;

  if (!outputs && (outputs = run_trial (trial, input, error)) && path)
    keep_outputs (outputs, path);
  return outputs;
}

gchar *
tpu_trial_compare (TpuVisionModel *reference, TpuVisionModel *other, gboolean is_quantised,
                   GCancellable *cancellable, GError **error)
{
  g_auto (TpuTrial) first = { reference, .cancellable = cancellable };
  g_auto (TpuTrial) second = { other, .cancellable = cancellable };

  return tpu_variants_compare (reference->decoder, &(TpuVariant){ tpu_trial_run, &first },
                               &(TpuVariant){ tpu_trial_run, &second }, is_quantised, error);
}
