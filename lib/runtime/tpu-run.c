/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-run.h"

#include "tpu-private.h"

#include <string.h>

typedef struct {
  TpuRequest *request;
  guint index;
} Element;

typedef struct {
  TpuRun run;
  TpuModel *model;
  TpuWorker *worker;
  GArray *elements;
  guint batch; /* the first dimension that they are packed into; 0 passes one as it is */
  TpuTensor **inputs, **outputs;
  GArray *events;
  gint64 device_ns;
  gpointer const *bound; /* (nullable): for a package, the graph's memory for its outputs */
} Call;

static Element *
get_element (const Call *call, guint index)
{
  return &g_array_index (call->elements, Element, index);
}

static TpuTensor *
get_input (const Element *element, guint layer)
{
  return element->request->inputs[layer]->pdata[element->index];
}

/* Returns: (nullable): the caller's own memory for this output */
static TpuTensor *
get_destination (const Element *element, guint layer)
{
  const GPtrArray *tensors = element->request->outputs[layer];

  return element->index < tensors->len ? tensors->pdata[element->index] : NULL;
}

gboolean
tpu_run_is_due (TpuRequest *request)
{
  return !request->error && !g_atomic_int_get (&request->cancelled) &&
         request->n_done < request->n_elements;
}

/* Whether @element can share a call with the first one: each is one row of the same shapes. */
static gboolean
is_packable (const Call *call, const Element *element)
{
  for (guint i = 0; call->model->max_batch > 1 && i < call->model->signature.inputs->len; i++) {
    const TpuShape *shape = &get_input (element, i)->layer.shape;

    if (shape->dims[0] != 1 ||
        !tpu_shape_equal (shape, &get_input (get_element (call, 0), i)->layer.shape))
      return FALSE;
  }
  return call->model->max_batch > 1;
}

static void
choose_elements (Call *call, GPtrArray *requests)
{
  for (guint i = 0; i < requests->len; i++) {
    Element element = { requests->pdata[i], 0 };

    if (!tpu_run_is_due (element.request))
      continue;
    for (element.index = element.request->n_done; element.index < element.request->n_elements;
         element.index++) {
      if (call->elements->len > 0 &&
          (call->elements->len == tpu_model_get_batch_limit (call->model) ||
           !is_packable (call, &element) || !is_packable (call, get_element (call, 0))))
        return;
      g_array_append_val (call->elements, element);
    }
  }
}

/* Returns: (transfer full) (nullable): the input as the back end needs it */
static TpuTensor *
pack_input (const Call *call, guint layer, GError **error)
{
  TpuTensor *first = get_input (get_element (call, 0), layer), *packed;
  TpuShape shape = first->layer.shape;
  gsize used = call->elements->len * first->size;

  if (call->batch == 0 && tpu_tensor_is_bindable (first))
    return tpu_tensor_ref (first);
  if (call->batch > 0)
    shape.dims[0] = call->batch;
  if (!(packed = tpu_tensor_new (call->model->tensors, &first->layer, &shape, error)))
    return NULL;
  for (guint i = 0; i < call->elements->len; i++)
    memcpy ((guint8 *) packed->data + i * first->size,
            get_input (get_element (call, i), layer)->data, first->size);
  memset ((guint8 *) packed->data + used, 0, packed->size - used);
  return packed;
}

gpointer
tpu_run_get_output (TpuRun *run, guint index, const TpuShape *shape, gsize *size, GError **error)
{
  Call *call = (Call *) run;
  TpuTensor *tensor;

  if (call->bound) {
    tpu_shape_get_size (shape, g_array_index (call->model->package.outputs, TpuLayer, index).type,
                        size);
    return call->bound[index];
  }
  tensor = call->batch ? NULL : get_destination (get_element (call, 0), index);
  if (tensor && tpu_tensor_is_bindable (tensor) && tpu_shape_equal (shape, &tensor->layer.shape))
    tpu_tensor_ref (tensor);
  else
    tensor = tpu_tensor_new (call->model->tensors,
                             &g_array_index (call->model->signature.outputs, TpuLayer, index),
                             shape, error);
  if (!tensor)
    return NULL;
  g_clear_pointer (&call->outputs[index], tpu_tensor_unref);
  call->outputs[index] = tensor;
  *size = tensor->size;
  return tensor->data;
}

void
tpu_run_add_event (TpuRun *run, TpuEventKind kind, gint64 submitted, gint64 completed)
{
  g_array_append_vals (((Call *) run)->events, (&(TpuEvent){ kind, submitted, completed }), 1);
}

gboolean
tpu_run_is_cancelled (TpuRun *run)
{
  return tpu_worker_has_cancelled_request (((Call *) run)->worker);
}

/* Whether nothing is left for the worker's requests to run after @call. */
static gboolean
is_last (const Call *call)
{
  const GPtrArray *requests = call->worker->requests;
  const Element *last = get_element (call, call->elements->len - 1);

  return last->request == requests->pdata[requests->len - 1] &&
         last->index + 1 == last->request->n_elements;
}

gboolean
tpu_run_package (TpuRun *run, gpointer const *inputs, gpointer const *outputs, GError **error)
{
  Call *call = (Call *) run, inner = *call;
  const TpuSignature *package = &call->model->package;
  g_autofree TpuRunInput *bound = g_new (TpuRunInput, package->inputs->len);
  g_autofree gboolean *wanted = g_new (gboolean, package->outputs->len);
  TpuWorker *worker = call->worker;
  gint64 start;
  gboolean ok;

  for (guint i = 0; i < package->inputs->len; i++) {
    const TpuLayer *layer = &g_array_index (package->inputs, TpuLayer, i);

    bound[i] = (TpuRunInput){ layer->shape, .data = inputs[i] };
    tpu_shape_get_size (&layer->shape, layer->type, &bound[i].size);
  }
  for (guint i = 0; i < package->outputs->len; i++)
    wanted[i] = TRUE;
  inner.run = (TpuRun){ bound, wanted, run->priority, run->deadline };
  inner.bound = outputs;

  g_mutex_lock (&tpu_lock);
  tpu_worker_take_instance (worker);
  g_mutex_unlock (&tpu_lock);
  if (worker->instance < 0) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_CANCELLED, "The request was cancelled.");
    return FALSE;
  }

  start = tpu_now ();
  ok = call->model->backend->run (worker->pool->instances[worker->instance], &inner.run, error);
  call->device_ns += tpu_now () - start;

  /* The device goes on to the next request while the CPU finishes this one. */
  g_mutex_lock (&tpu_lock);
  tpu_worker_return_instance (worker);
  if (ok && is_last (call)) {
    tpu_scheduler_vacate (worker);
    tpu_scheduler_dispatch (worker->pool);
  }
  g_mutex_unlock (&tpu_lock);
  return ok;
}

static gboolean
deliver (const Call *call, guint position, guint layer, GError **error)
{
  const Element *element = get_element (call, position);
  TpuTensor *whole = call->outputs[layer], *destination = get_destination (element, layer);
  g_autoptr (TpuTensor) tensor = NULL;

  if (!whole || (call->batch &&
                 (whole->layer.shape.rank == 0 || whole->layer.shape.dims[0] != call->batch))) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED,
                 "'%s' did not give one output '%s' for each input. Run it with batch-size=1.",
                 call->model->name,
                 g_array_index (call->model->signature.outputs, TpuLayer, layer).name);
    return FALSE;
  }
  tensor = call->batch ? tpu_tensor_slice (whole, position) : tpu_tensor_ref (whole);

  if (!destination) {
    g_ptr_array_add (element->request->outputs[layer], g_steal_pointer (&tensor));
  } else if (!tpu_shape_equal (&tensor->layer.shape, &destination->layer.shape)) {
    g_autofree gchar *made = tpu_layer_to_string (&tensor->layer);
    g_autofree gchar *given = tpu_shape_to_string (&destination->layer.shape);

    g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST,
                 "'%s' gave %s, but the request has room for %s. Add that output without a tensor.",
                 call->model->name, made, given);
    return FALSE;
  } else if (tensor != destination) {
    memcpy (destination->data, tensor->data, tensor->size);
  }
  return TRUE;
}

static void
finish_element (const Call *call, guint position, gint64 start, gint64 end, const GError *failure)
{
  TpuRequest *request = get_element (call, position)->request;
  TpuTiming *timing = &request->timing;

  if (timing->submitted == 0)
    timing->submitted = start;
  timing->completed = end;
  timing->device_ns += call->device_ns / call->elements->len;
  if (position == 0 || get_element (call, position - 1)->request != request)
    g_array_append_vals (timing->events, call->events->data, call->events->len);

  if (failure && !request->error)
    request->error = g_error_copy (failure);
  for (guint i = 0; i < call->model->signature.outputs->len && !request->error; i++) {
    if (request->wanted[i])
      deliver (call, position, i, &request->error);
  }
  request->n_done++;
}

/* Whether a call that failed is to be made again: without a request that was cancelled, or on
 * another server. A request that every server fails on stops once it has had the chance of each. */
static gboolean
takes_another_turn (const Call *call, const GError *failure)
{
  TpuModel *model = call->model;
  TpuRequest *first = get_element (call, 0)->request;

  if (failure && tpu_worker_has_cancelled_request (call->worker))
    return call->worker->requests->len > 1;
  if (!failure || !model->service || g_error_matches (failure, TPU_ERROR, TPU_ERROR_CANCELLED))
    return FALSE;
  return tpu_model_is_ready (model, NULL) && first->n_repeats++ < model->n_sites;
}

static void
tensors_free (TpuTensor **tensors, guint count)
{
  for (guint i = 0; i < count; i++)
    g_clear_pointer (&tensors[i], tpu_tensor_unref);
  g_free (tensors);
}

static void
run_call (Call *call)
{
  const TpuWorker *worker = call->worker;
  const TpuPool *pool = worker->pool;
  const TpuModel *model = call->model;
  guint n_inputs = model->signature.inputs->len, n_outputs = model->signature.outputs->len;
  g_autofree TpuRunInput *inputs = g_new0 (TpuRunInput, n_inputs);
  g_autofree gboolean *wanted = g_new0 (gboolean, n_outputs);
  g_autoptr (GArray) events = g_array_new (FALSE, FALSE, sizeof (TpuEvent));
  g_autoptr (GError) error = NULL;
  gint64 start, end;

  call->run = (TpuRun){ inputs, wanted, get_element (call, 0)->request->timing.priority, 0 };
  call->inputs = g_new0 (TpuTensor *, n_inputs);
  call->outputs = g_new0 (TpuTensor *, n_outputs);
  call->events = events;
  if (tpu_model_has_fixed_batch (model) && is_packable (call, get_element (call, 0)))
    call->batch = model->max_batch;
  else if (call->elements->len > 1)
    call->batch = call->elements->len;

  for (guint i = 0; i < call->elements->len; i++) {
    TpuRequest *request = get_element (call, i)->request;

    call->run.deadline = MAX (call->run.deadline, request->deadline);
    for (guint layer = 0; layer < n_outputs; layer++)
      wanted[layer] |= request->wanted[layer];
  }
  for (guint i = 0; i < n_inputs && !error; i++) {
    TpuTensor *tensor = call->inputs[i] = pack_input (call, i, &error);

    if (tensor)
      inputs[i] = (TpuRunInput){ tensor->layer.shape, tensor->data, tensor->size };
  }

  start = tpu_now ();
  if (!error && pool->graphs)
    model->graph_backend->run (pool->graphs[worker - pool->workers], &call->run, &error);
  else if (!error)
    model->backend->run (pool->instances[worker->instance], &call->run, &error);
  end = tpu_now ();
  if (!pool->graphs)
    call->device_ns = end - start;

  if (events->len == 0)
    tpu_run_add_event (&call->run, TPU_EVENT_INFERENCE, start, end);
  if (!takes_another_turn (call, error)) {
    for (guint i = 0; i < call->elements->len; i++)
      finish_element (call, i, start, end, error);
  }
  tensors_free (call->inputs, n_inputs);
  tensors_free (call->outputs, n_outputs);
}

gboolean
tpu_run_next (TpuWorker *worker)
{
  GPtrArray *requests = worker->requests;
  g_autoptr (GArray) elements = g_array_new (FALSE, FALSE, sizeof (Element));
  Call call = { .model = worker->pool->site->model, .worker = worker, .elements = elements };

  choose_elements (&call, requests);
  if (elements->len > 0)
    run_call (&call);

  for (guint i = 0; i < requests->len; i++) {
    if (tpu_run_is_due (requests->pdata[i]))
      return TRUE;
  }
  return FALSE;
}
