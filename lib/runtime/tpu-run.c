/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-run.h"

#include "tpu-private.h"

#include <string.h>

typedef struct {
  TpuRequest *request;
  guint index;
} Element;

/* What the runtime keeps behind the TpuRun that a back end sees. */
typedef struct {
  TpuRun base;
  TpuModel *model;
  TpuWorker *worker;
  GArray *elements;
  guint batch; /* the first dimension that they are packed into; 0 passes one as it is */
  TpuTensor **inputs, **outputs;
  GArray *events;
  gint64 device_ns;
  gpointer const *bound; /* (nullable): for a package, the graph's memory for its outputs */
} Run;

static Element *
get_element (const Run *run, guint index)
{
  return &g_array_index (run->elements, Element, index);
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

/* Whether @element can share a run with the first one: each is one row of the same shapes. */
static gboolean
is_packable (const Run *run, const Element *element)
{
  for (guint i = 0; run->model->max_batch > 1 && i < run->model->signature.inputs->len; i++) {
    const TpuShape *shape = &get_input (element, i)->layer.shape;

    if (shape->dims[0] != 1 ||
        !tpu_shape_equal (shape, &get_input (get_element (run, 0), i)->layer.shape))
      return FALSE;
  }
  return run->model->max_batch > 1;
}

static void
choose_elements (Run *run, GPtrArray *requests)
{
  for (guint i = 0; i < requests->len; i++) {
    Element element = { requests->pdata[i], 0 };

    if (!tpu_request_is_due (element.request))
      continue;
    for (element.index = element.request->n_done; element.index < element.request->n_elements;
         element.index++) {
      if (run->elements->len > 0 &&
          (run->elements->len == tpu_model_get_batch_limit (run->model) ||
           !is_packable (run, &element) || !is_packable (run, get_element (run, 0))))
        return;
      g_array_append_val (run->elements, element);
    }
  }
}

/* Returns: (transfer full) (nullable): the input as the back end needs it */
static TpuTensor *
pack_input (const Run *run, guint layer, GError **error)
{
  TpuTensor *first = get_input (get_element (run, 0), layer), *packed;
  TpuShape shape = first->layer.shape;
  gsize used = run->elements->len * first->size;

  if (run->batch == 0 && tpu_tensor_is_bindable (first))
    return tpu_tensor_ref (first);
  if (run->batch > 0)
    shape.dims[0] = run->batch;
  if (!(packed = tpu_tensor_new (run->model->tensors, &first->layer, &shape, error)))
    return NULL;
  for (guint i = 0; i < run->elements->len; i++)
    memcpy ((guint8 *) packed->data + i * first->size,
            get_input (get_element (run, i), layer)->data, first->size);
  memset ((guint8 *) packed->data + used, 0, packed->size - used);
  return packed;
}

gpointer
tpu_run_get_output (TpuRun *base, guint index, const TpuShape *shape, gsize *size, GError **error)
{
  Run *run = (Run *) base;
  TpuTensor *tensor;

  if (run->bound) {
    tpu_shape_get_size (shape, g_array_index (run->model->package.outputs, TpuLayer, index).type,
                        size);
    return run->bound[index];
  }
  tensor = run->batch ? NULL : get_destination (get_element (run, 0), index);
  if (tensor && tpu_tensor_is_bindable (tensor) && tpu_shape_equal (shape, &tensor->layer.shape))
    tpu_tensor_ref (tensor);
  else
    tensor = tpu_tensor_new (run->model->tensors,
                             &g_array_index (run->model->signature.outputs, TpuLayer, index), shape,
                             error);
  if (!tensor)
    return NULL;
  g_clear_pointer (&run->outputs[index], tpu_tensor_unref);
  run->outputs[index] = tensor;
  *size = tensor->size;
  return tensor->data;
}

void
tpu_run_add_event (TpuRun *base, TpuEventKind kind, gint64 submitted, gint64 completed)
{
  g_array_append_vals (((Run *) base)->events, (&(TpuEvent){ kind, submitted, completed }), 1);
}

gboolean
tpu_run_is_cancelled (TpuRun *base)
{
  return tpu_worker_has_cancelled_request (((Run *) base)->worker);
}

/* Whether nothing is left for the worker's requests to run after @run. */
static gboolean
is_last (const Run *run)
{
  const GPtrArray *requests = run->worker->requests;
  const Element *last = get_element (run, run->elements->len - 1);

  return last->request == requests->pdata[requests->len - 1] &&
         last->index + 1 == last->request->n_elements;
}

gboolean
tpu_run_package (TpuRun *base, gpointer const *inputs, gpointer const *outputs, GError **error)
{
  Run *run = (Run *) base, inner = *run;
  const TpuSignature *package = &run->model->package;
  g_autofree TpuRunInput *bound = g_new (TpuRunInput, package->inputs->len);
  g_autofree gboolean *wanted = g_new (gboolean, package->outputs->len);
  TpuWorker *worker = run->worker;
  gint64 start;
  gboolean ok;

  for (guint i = 0; i < package->inputs->len; i++) {
    const TpuLayer *layer = &g_array_index (package->inputs, TpuLayer, i);

    bound[i] = (TpuRunInput){ layer->shape, .data = inputs[i] };
    tpu_shape_get_size (&layer->shape, layer->type, &bound[i].size);
  }
  for (guint i = 0; i < package->outputs->len; i++)
    wanted[i] = TRUE;
  inner.base = (TpuRun){ bound, wanted, base->priority, base->deadline };
  inner.bound = outputs;

  g_mutex_lock (&tpu_lock);
  tpu_pool_take_instance (worker);
  g_mutex_unlock (&tpu_lock);
  if (worker->instance < 0) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_CANCELLED, "The request was cancelled.");
    return FALSE;
  }

  start = tpu_now ();
  ok = worker->pool->site->backend->run (worker->pool->instances[worker->instance], &inner.base,
                                         error);
  run->device_ns += tpu_now () - start;

  /* The device goes on to the next request while the CPU finishes this one. */
  g_mutex_lock (&tpu_lock);
  tpu_pool_return_instance (worker);
  if (ok && is_last (run)) {
    tpu_scheduler_vacate (worker);
    tpu_scheduler_dispatch (worker->pool);
  }
  g_mutex_unlock (&tpu_lock);
  return ok;
}

static gboolean
deliver (const Run *run, guint position, guint layer, GError **error)
{
  const Element *element = get_element (run, position);
  TpuTensor *whole = run->outputs[layer], *destination = get_destination (element, layer);
  g_autoptr (TpuTensor) tensor = NULL;

  if (!whole ||
      (run->batch && (whole->layer.shape.rank == 0 || whole->layer.shape.dims[0] != run->batch))) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED,
                 "'%s' did not give one output '%s' for each input. Run it with batch-size=1.",
                 run->model->name,
                 g_array_index (run->model->signature.outputs, TpuLayer, layer).name);
    return FALSE;
  }
  tensor = run->batch ? tpu_tensor_slice (whole, position) : tpu_tensor_ref (whole);

  if (!destination) {
    g_ptr_array_add (element->request->outputs[layer], g_steal_pointer (&tensor));
  } else if (!tpu_shape_equal (&tensor->layer.shape, &destination->layer.shape)) {
    g_autofree gchar *made = tpu_layer_to_string (&tensor->layer);
    g_autofree gchar *given = tpu_shape_to_string (&destination->layer.shape);

    g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST,
                 "'%s' gave %s, but the request has room for %s. Add that output without a tensor.",
                 run->model->name, made, given);
    return FALSE;
  } else if (tensor != destination) {
    memcpy (destination->data, tensor->data, tensor->size);
  }
  return TRUE;
}

static void
finish_element (const Run *run, guint position, gint64 start, gint64 end, const GError *failure)
{
  TpuRequest *request = get_element (run, position)->request;
  TpuTiming *timing = &request->timing;

  if (timing->submitted == 0)
    timing->submitted = start;
  timing->completed = end;
  timing->batch_size = run->elements->len;
  timing->device_ns += run->device_ns / run->elements->len;
  if (position == 0 || get_element (run, position - 1)->request != request)
    g_array_append_vals (timing->events, run->events->data, run->events->len);

  if (failure && !request->error)
    request->error = g_error_copy (failure);
  for (guint i = 0; i < run->model->signature.outputs->len && !request->error; i++) {
    if (request->wanted[i])
      deliver (run, position, i, &request->error);
  }
  request->n_done++;
}

/* Whether a run that failed is to be made again: without a request that was cancelled, or on
 * another server. A request that every server fails on stops once it has had the chance of each. */
static gboolean
takes_another_turn (const Run *run, const GError *failure)
{
  TpuModel *model = run->model;
  TpuRequest *first = get_element (run, 0)->request;

  if (failure && tpu_worker_has_cancelled_request (run->worker))
    return run->worker->requests->len > 1;
  if (!failure || !tpu_site_is_remote (run->worker->pool->site) ||
      g_error_matches (failure, TPU_ERROR, TPU_ERROR_CANCELLED))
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
execute (Run *run)
{
  const TpuWorker *worker = run->worker;
  const TpuPool *pool = worker->pool;
  const TpuModel *model = run->model;
  guint n_inputs = model->signature.inputs->len, n_outputs = model->signature.outputs->len;
  g_autofree TpuRunInput *inputs = g_new0 (TpuRunInput, n_inputs);
  g_autofree gboolean *wanted = g_new0 (gboolean, n_outputs);
  g_autoptr (GArray) events = g_array_new (FALSE, FALSE, sizeof (TpuEvent));
  g_autoptr (GError) error = NULL;
  gint64 start, end;

  run->base = (TpuRun){ inputs, wanted, get_element (run, 0)->request->timing.priority, 0 };
  run->inputs = g_new0 (TpuTensor *, n_inputs);
  run->outputs = g_new0 (TpuTensor *, n_outputs);
  run->events = events;
  if (tpu_model_has_fixed_batch (model) && is_packable (run, get_element (run, 0)))
    run->batch = model->max_batch;
  else if (run->elements->len > 1)
    run->batch = run->elements->len;

  for (guint i = 0; i < run->elements->len; i++) {
    TpuRequest *request = get_element (run, i)->request;

    run->base.deadline = MAX (run->base.deadline, request->deadline);
    for (guint layer = 0; layer < n_outputs; layer++)
      wanted[layer] |= request->wanted[layer];
  }
  for (guint i = 0; i < n_inputs && !error; i++) {
    TpuTensor *tensor = run->inputs[i] = pack_input (run, i, &error);

    if (tensor)
      inputs[i] = (TpuRunInput){ tensor->layer.shape, tensor->data, tensor->size };
  }

  start = tpu_now ();
  if (!error && pool->graphs)
    pool->graph_backend->run (pool->graphs[worker - pool->workers], &run->base, &error);
  else if (!error)
    pool->site->backend->run (pool->instances[worker->instance], &run->base, &error);
  end = tpu_now ();
  if (!pool->graphs)
    run->device_ns = end - start;

  if (events->len == 0)
    tpu_run_add_event (&run->base, TPU_EVENT_INFERENCE, start, end);
  if (!takes_another_turn (run, error)) {
    for (guint i = 0; i < run->elements->len; i++)
      finish_element (run, i, start, end, error);
  }
  tensors_free (run->inputs, n_inputs);
  tensors_free (run->outputs, n_outputs);
}

gboolean
tpu_run_next (TpuWorker *worker)
{
  GPtrArray *requests = worker->requests;
  g_autoptr (GArray) elements = g_array_new (FALSE, FALSE, sizeof (Element));
  Run run = { .model = worker->pool->site->model, .worker = worker, .elements = elements };

  choose_elements (&run, requests);
  if (elements->len > 0)
    execute (&run);

  for (guint i = 0; i < requests->len; i++) {
    if (tpu_request_is_due (requests->pdata[i]))
      return TRUE;
  }
  return FALSE;
}
