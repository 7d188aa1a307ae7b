/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-private.h"

#include <stdatomic.h>

static GPtrArray **
tensor_lists_new (guint count)
{
  GPtrArray **lists = g_new (GPtrArray *, count);

  for (guint i = 0; i < count; i++)
    lists[i] = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  return lists;
}

static void
tensor_lists_free (GPtrArray **lists, guint count)
{
  for (guint i = 0; i < count; i++)
    g_ptr_array_unref (lists[i]);
  g_free (lists);
}

TpuRequest *
tpu_request_new (TpuModel *model)
{
  static atomic_uint_fast64_t last_id;
  TpuRequest *request = g_atomic_rc_box_new0 (TpuRequest);

  request->id = atomic_fetch_add (&last_id, 1) + 1;
  request->model = tpu_model_ref (model);
  request->inputs = tensor_lists_new (model->signature.inputs->len);
  request->outputs = tensor_lists_new (model->signature.outputs->len);
  request->wanted = g_new0 (gboolean, model->signature.outputs->len);
  request->batch_size = 1;
  request->deadline = G_MAXINT64;
  request->timing.events = g_array_new (FALSE, FALSE, sizeof (TpuEvent));
  request->timing.created = tpu_now ();
  return request;
}

TpuRequest *
tpu_request_ref (TpuRequest *request)
{
  return g_atomic_rc_box_acquire (request);
}

static void
request_clear (gpointer data)
{
  TpuRequest *request = data;

  tensor_lists_free (request->inputs, request->model->signature.inputs->len);
  tensor_lists_free (request->outputs, request->model->signature.outputs->len);
  g_free (request->wanted);
  g_array_unref (request->timing.events);
  g_clear_error (&request->error);
  tpu_model_unref (request->model);
}

void
tpu_request_unref (TpuRequest *request)
{
  g_atomic_rc_box_release_full (request, request_clear);
}

guint64
tpu_request_get_id (TpuRequest *request)
{
  return request->id;
}

static gint
find_layer (TpuRequest *request, const GArray *layers, const gchar *side, const gchar *name,
            GError **error)
{
  gint index = tpu_layers_find (layers, name);

  if (index < 0) {
    g_autofree gchar *all = tpu_layers_to_string (layers);

    g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST, "'%s' has no %s '%s'. Its %ss are: %s.",
                 request->model->name, side, name, side, all);
  }
  return index;
}

gboolean
tpu_request_add_input (TpuRequest *request, const gchar *name, TpuTensor *tensor, GError **error)
{
  gint index = find_layer (request, request->model->signature.inputs, "input", name, error);

  if (index < 0)
    return FALSE;
  g_ptr_array_add (request->inputs[index], tpu_tensor_ref (tensor));
  return TRUE;
}

gboolean
tpu_request_add_output (TpuRequest *request, const gchar *name, TpuTensor *tensor, GError **error)
{
  gint index = find_layer (request, request->model->signature.outputs, "output", name, error);

  if (index < 0)
    return FALSE;
  request->wanted[index] = TRUE;
  if (tensor)
    g_ptr_array_add (request->outputs[index], tpu_tensor_ref (tensor));
  return TRUE;
}

void
tpu_request_set_fill (TpuRequest *request, TpuFillFunc fill, gpointer user_data)
{
  request->fill = fill;
  request->fill_data = user_data;
}

void
tpu_request_set_gathering (TpuRequest *request, guint batch_size, gint64 deadline)
{
  request->batch_size = CLAMP (batch_size, 1, tpu_model_get_batch_limit (request->model));
  request->gather_deadline = deadline;
}

void
tpu_request_set_deadline (TpuRequest *request, gint64 deadline)
{
  request->deadline = deadline;
}

void
tpu_request_set_replaceable (TpuRequest *request)
{
  request->replaceable = TRUE;
}

TpuTensor *
tpu_request_get_output (TpuRequest *request, const gchar *name, guint element)
{
  gint index = tpu_layers_find (request->model->signature.outputs, name);

  if (index < 0 || request->error || element >= request->n_done ||
      element >= request->outputs[index]->len)
    return NULL;
  return request->outputs[index]->pdata[element];
}

void
tpu_request_release_outputs (TpuRequest *request)
{
  for (guint i = 0; i < request->model->signature.outputs->len; i++)
    g_ptr_array_set_size (request->outputs[i], 0);
}

const TpuTiming *
tpu_request_get_timing (TpuRequest *request)
{
  return &request->timing;
}

static gboolean
check_tensors (const TpuModel *model, const TpuLayer *layer, const GPtrArray *tensors, guint count,
               GError **error)
{
  TpuLayer element = *layer;

  if (tensors->len != count) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST,
                 "The request has %u tensors for '%s', but needs %u. Add one for each element of "
                 "the batch.",
                 tensors->len, layer->name, count);
    return FALSE;
  }
  if (tpu_model_has_fixed_batch (model))
    element.shape.dims[0] = 1;
  for (guint i = 0; i < count; i++) {
    const TpuLayer *given = &((TpuTensor *) tensors->pdata[i])->layer;

    if (given->type != layer->type || !(tpu_layer_accepts (layer, &given->shape) ||
                                        tpu_layer_accepts (&element, &given->shape))) {
      g_autofree gchar *wanted = tpu_layer_to_string (layer);
      g_autofree gchar *shape = tpu_shape_to_string (&given->shape);

      g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST,
                   "'%s' has the layer %s, but the request gives it %s %s.", model->name, wanted,
                   tpu_data_type_name (given->type), shape);
      return FALSE;
    }
  }
  return TRUE;
}

gboolean
tpu_request_check (TpuRequest *request, GError **error)
{
  const TpuModel *model = request->model;
  const GArray *inputs = model->signature.inputs, *outputs = model->signature.outputs;
  gboolean any_wanted = FALSE;
  guint count = 1;

  for (guint i = 0; i < outputs->len; i++)
    any_wanted |= request->wanted[i];
  if (!any_wanted) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST,
                 "The request asks for no output of '%s'. Add at least one.", model->name);
    return FALSE;
  }
  if (request->fill)
    return TRUE;

  for (guint i = 0; i < inputs->len; i++)
    count = MAX (count, request->inputs[i]->len);
  for (guint i = 0; i < inputs->len; i++) {
    if (!check_tensors (model, &g_array_index (inputs, TpuLayer, i), request->inputs[i], count,
                        error))
      return FALSE;
  }
  for (guint i = 0; i < outputs->len; i++) {
    if (request->outputs[i]->len > 0 &&
        !check_tensors (model, &g_array_index (outputs, TpuLayer, i), request->outputs[i], count,
                        error))
      return FALSE;
  }
  request->n_elements = count;
  return TRUE;
}

void
tpu_request_fill (TpuRequest *request)
{
  TpuFillFunc fill = request->fill;

  if (!fill || g_atomic_int_get (&request->cancelled))
    return;
  request->fill = NULL;
  request->filled = TRUE;
  if (fill (request, request->fill_data, &request->error))
    tpu_request_check (request, &request->error);
}

static void
complete (TpuRequest *request)
{
  for (guint i = 0; request->filled && i < request->model->signature.inputs->len; i++)
    g_ptr_array_set_size (request->inputs[i], 0);
  if (g_atomic_int_get (&request->cancelled)) {
    g_clear_error (&request->error);
    g_set_error_literal (&request->error, TPU_ERROR, TPU_ERROR_CANCELLED,
                         "The request was cancelled.");
  }
  if (request->done)
    request->done (request, request->error, request->done_data);
}

void
tpu_request_retire (TpuRequest *request)
{
  TpuQueue *queue = request->queue;

  complete (request);

  g_mutex_lock (&tpu_lock);
  g_queue_remove (&queue->requests, request);
  queue->device_time += request->timing.device_ns;
  tpu_marks_pass (queue, request);
  request->retired = TRUE;
  g_mutex_unlock (&tpu_lock);

  /* Not under the lock, since freeing a tensor may call its owner. The queue outlasts this, or the
   * model's last reference could fall to one of the model's own threads. */
  tpu_request_unref (request);

  g_mutex_lock (&tpu_lock);
  queue->n_held--;
  g_cond_broadcast (&queue->progress);
  g_mutex_unlock (&tpu_lock);
}
