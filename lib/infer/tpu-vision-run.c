/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The life of an open vision model: its requests, its trial runs and its end. */

#include "tpu-vision-private.h"

#include "base/tpu-cache.h"
#include "base/tpu-error.h"

#include <gio/gio.h>
#include <string.h>

void
tpu_vision_model_unload (TpuVisionModel *self)
{
  g_clear_pointer (&self->queue, tpu_queue_free);
  g_clear_pointer (&self->outputs, g_array_unref);
  g_clear_pointer (&self->model, tpu_model_unref);
  if (self->tail)
    self->tail->free (self->tail);
  self->tail = NULL;
}

TpuVisionModel *
tpu_vision_model_ref (TpuVisionModel *self)
{
  return g_atomic_rc_box_acquire (self);
}

static void
clear_model (gpointer data)
{
  TpuVisionModel *self = data;

  if (self->precedent) {
    g_clear_pointer (&self->queue, tpu_queue_free);
    self->release_precedent (self->precedent);
    return;
  }
  tpu_vision_model_unload (self);
  g_clear_pointer (&self->decoder, tpu_decoder_free);
  g_clear_pointer (&self->constants, g_ptr_array_unref);
}

void
tpu_vision_model_unref (TpuVisionModel *self)
{
  g_atomic_rc_box_release_full (self, clear_model);
}

TpuRequest *
tpu_vision_model_new_request (TpuVisionModel *self)
{
  const GArray *layers =
      self->tail ? tpu_model_get_signature (self->model)->outputs : self->outputs;
  TpuRequest *request = tpu_request_new (self->model);

  for (guint i = 0; i < layers->len; i++)
    tpu_request_add_output (request, g_array_index (layers, TpuLayer, i).name, NULL, NULL);
  return request;
}

/* Returns: (transfer full) (nullable) */
static TpuTensor *
run_tail (TpuVisionModel *self, TpuRequest *request, guint index, gfloat threshold, GError **error)
{
  const TpuTail *tail = self->tail;
  g_autofree const gfloat **inputs = g_new (const gfloat *, tail->inputs->len);
  TpuTensor *output;

  for (guint i = 0; i < tail->inputs->len; i++) {
    const TpuLayer *layer = &g_array_index (tail->inputs, TpuLayer, i);
    const TpuTensor *tensor = tpu_request_get_output (request, layer->name, index);

    if (!tensor || tensor->layer.type != layer->type ||
        !tpu_shape_equal (&tensor->layer.shape, &layer->shape)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                   "The tensor '%s' of '%s' is not as its graph says. Set input-size=model.",
                   layer->name, self->name);
      return NULL;
    }
    inputs[i] = tensor->data;
  }
  if ((output =
           tpu_tensor_new (tpu_model_get_tensor_pool (self->model), &tail->output, NULL, error)))
    tail->run (tail, inputs, threshold, output->data);
  return output;
}

GPtrArray *
tpu_vision_model_get_outputs (TpuVisionModel *self, TpuRequest *request, guint index,
                              gfloat threshold, GError **error)
{
  g_autoptr (GPtrArray) tensors =
      g_ptr_array_new_full (self->outputs->len, (GDestroyNotify) tpu_tensor_unref);

  for (guint i = 0; i < self->outputs->len; i++) {
    const gchar *name = g_array_index (self->outputs, TpuLayer, i).name;
    TpuTensor *tensor = self->tail && name == self->tail->output.name
                            ? run_tail (self, request, index, threshold, error)
                            : tpu_tensor_ref (tpu_request_get_output (request, name, index));

    if (!tensor)
      return NULL;
    g_ptr_array_add (tensors, tensor);
  }
  return g_steal_pointer (&tensors);
}

gboolean
tpu_vision_model_add_picture (const TpuVisionModel *self, TpuRequest *request, const gchar *name,
                              TpuTensor *picture, GError **error)
{
  for (guint i = 0; i < self->constants->len; i++) {
    TpuTensor *constant = self->constants->pdata[i];

    if (!tpu_request_add_input (request, constant->layer.name, constant, error))
      return FALSE;
  }
  return tpu_request_add_input (request, name, picture, error);
}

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
    const TpuLayer *layer = &g_array_index (outputs, TpuLayer, i);

    for (guint axis = 0; axis < layer->shape.rank; axis++) {
      if (layer->shape.dims[axis] == TPU_DIM_FREE)
        return NULL;
    }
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
