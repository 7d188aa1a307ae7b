/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-frame-request.h"

#include "base/tpu-clock.h"
#include "base/tpu-error.h"
#include "regions/tpu-findings.h"

typedef struct {
  TpuFrameRequest task;
  TpuFrame *frame;
  gint frame_is_read; /* atomic; it is cleared by whoever frees the frame */
  gfloat pixel_aspect;
  TpuDecodeSettings settings;
  gboolean keep_tensors;
  TpuFrameRequestFunc read, done;
  gpointer user_data;
} Task;

static gboolean
fill (TpuRequest *request, gpointer user_data, GError **error)
{
  Task *self = user_data;
  const TpuVisionModel *vision = self->task.vision;
  const TpuLayer *layer = tpu_decoder_get_input (vision->decoder);
  g_autoptr (GPtrArray) tensors = NULL;

  self->task.convert_start = tpu_now ();
  tensors = tpu_frame_convert (self->frame, self->task.views, layer,
                               tpu_model_get_tensor_pool (vision->model), error);
  self->task.inference.convert_ns = tpu_now () - self->task.convert_start;
  g_atomic_int_set (&self->frame_is_read, TRUE);
  self->read (&self->task, self->user_data);
  for (guint i = 0; tensors && i < tensors->len; i++) {
    if (!tpu_vision_model_add_picture (vision, request, layer->name, tensors->pdata[i], error))
      return FALSE;
  }
  return tensors != NULL;
}

TpuFrameRequest *
tpu_frame_request_new (TpuVisionModel *vision, TpuFrame *frame, TpuRegionSet *choice,
                       const TpuDecodeSettings *settings, gboolean keep_tensors)
{
  Task *self = g_new0 (Task, 1);

  self->task.vision = tpu_vision_model_ref (vision);
  self->task.model = tpu_results_find_free_name (frame->earlier, vision->name);
  self->task.request = tpu_vision_model_new_request (vision);
  self->task.choice = choice ? tpu_region_set_ref (choice) : NULL;
  self->task.pts = frame->pts;
  self->frame = frame;
  self->task.area = frame->area;
  self->pixel_aspect = frame->pixel_aspect;
  self->settings = *settings;
  self->settings.model = self->task.model;
  self->settings.lists_surplus = TRUE;
  self->task.inference.scope = tpu_frame_get_scope (frame, vision->decoder);
  self->keep_tensors = keep_tensors;
  self->task.views = tpu_frame_get_views (frame, choice, vision->decoder);
  tpu_request_set_fill (self->task.request, fill, self);
  return &self->task;
}

/* Returns: (transfer full) (nullable) */
static TpuResults *
decode_region (Task *self, guint index, GPtrArray *kept)
{
  TpuFrameRequest *task = &self->task;
  const GArray *layers = task->vision->outputs;
  const TpuView *view = &g_array_index (self->task.views, TpuView, index);
  const TpuBox picture = tpu_view_get_picture (view);
  g_autofree TpuTensor **outputs = g_new (TpuTensor *, layers->len);
  g_autoptr (TpuResults) found = NULL;
  TpuResults *results;

  for (guint i = 0; i < layers->len; i++) {
    outputs[i] =
        tpu_request_get_output (task->request, g_array_index (layers, TpuLayer, i).name, index);
    if (kept)
      g_ptr_array_add (kept, tpu_tensor_ref (outputs[i]));
  }
  found =
      tpu_decoder_decode (task->vision->decoder, outputs, &picture, &self->settings, &task->error);
  if (!found)
    return NULL;
  results = tpu_view_map_results (view, found, &self->task.area);
  results->pixel_aspect = self->pixel_aspect;
  return results;
}

static void
decode (Task *self)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_results_unref);
  g_autoptr (GPtrArray) kept =
      self->keep_tensors ? g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref)
                         : NULL;

  for (guint i = 0; i < self->task.views->len; i++) {
    TpuResults *results = decode_region (self, i, kept);

    if (!results)
      return;
    g_ptr_array_add (found, results);
  }
  self->task.inference.findings =
      tpu_findings_extract (found, self->task.views, self->task.choice, &self->task.area,
                            self->task.inference.scope.gives);
  self->task.found = g_steal_pointer (&found);
  self->task.tensors = g_steal_pointer (&kept);
}

static void
record_inference (TpuFrameRequest *task)
{
  const TpuTiming *timing = tpu_request_get_timing (task->request);
  TpuInference *inference = &task->inference;

  inference->model = task->model;
  inference->labels = task->vision->labels;
  inference->device = timing->device ? tpu_device_get_id (timing->device) : NULL;
  inference->request = tpu_request_get_id (task->request);
  inference->priority = timing->priority;
  inference->status = task->error ? TPU_STATUS_FAILED : TPU_STATUS_DONE;
  inference->pts = task->pts;
  inference->created = timing->created;
  inference->submitted = timing->submitted;
  inference->completed = timing->completed;
  inference->device_ns = timing->device_ns;
  inference->decode_ns = task->finished - task->decode_start;
  inference->events = g_array_new (FALSE, FALSE, sizeof (TpuInferenceEvent));
  for (guint i = 0; i < timing->events->len; i++) {
    const TpuEvent *from = &g_array_index (timing->events, TpuEvent, i);
    TpuInferenceEvent event = { from->kind == TPU_EVENT_INFERENCE ? "inference"
                                                                  : "parameter-caching",
                                from->submitted, from->completed };

    g_array_append_val (inference->events, event);
  }
}

static void
finish (TpuRequest *request, const GError *error, gpointer user_data)
{
  Task *self = user_data;

  self->task.decode_start = tpu_now ();
  if (error)
    self->task.error = g_error_copy (error);
  else
    decode (self);
  self->task.finished = tpu_now ();
  record_inference (&self->task);

  /* A result may wait long for its turn to leave, and the next run can use this memory. */
  tpu_request_release_outputs (request);
  if (!self->task.convert_start)
    g_atomic_int_set (&self->frame_is_read, TRUE);
  self->done (&self->task, self->user_data);
}

void
tpu_frame_request_start (TpuFrameRequest *task, TpuFrameRequestFunc read, TpuFrameRequestFunc done,
                         gpointer user_data)
{
  Task *self = (Task *) task;
  g_autoptr (GError) error = NULL;

  self->read = read;
  self->done = done;
  self->user_data = user_data;
  if (!tpu_queue_submit (task->vision->queue, task->request, finish, self, &error))
    finish (task->request, error, self);
}

void
tpu_frame_request_release_frame (TpuFrameRequest *task)
{
  Task *self = (Task *) task;

  if (g_atomic_int_compare_and_exchange (&self->frame_is_read, TRUE, FALSE))
    g_clear_pointer (&self->frame, tpu_frame_free);
}

gboolean
tpu_frame_request_was_cancelled (const TpuFrameRequest *task)
{
  return g_error_matches (task->error, TPU_ERROR, TPU_ERROR_CANCELLED);
}

void
tpu_frame_request_free (TpuFrameRequest *task)
{
  tpu_frame_request_release_frame (task);
  g_array_unref (task->views);
  g_clear_pointer (&task->choice, tpu_region_set_unref);
  g_clear_pointer (&task->found, g_ptr_array_unref);
  g_clear_pointer (&task->tensors, g_ptr_array_unref);
  tpu_inference_clear (&task->inference);
  g_clear_error (&task->error);
  tpu_request_unref (task->request);
  tpu_vision_model_unref (task->vision);
  g_free (task);
}
