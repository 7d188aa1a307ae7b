/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The life of an open vision model: its requests and its end. */

#include "tpu-vision-model.h"

#include "base/tpu-error.h"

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
