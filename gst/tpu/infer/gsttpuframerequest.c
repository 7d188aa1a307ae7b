/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuframerequest.h"

#include "base/tpu-clock.h"
#include "base/tpu-error.h"
#include "decode/tpu-workings.h"
#include "regions/tpu-findings.h"

typedef struct {
  TpuFrameRequest public;
  TpuFrame *frame;
  gint frame_is_read; /* atomic; it is cleared by whoever frees the frame */
  gfloat pixel_aspect;
  TpuDecodeSettings settings;
  gboolean keep_tensors;
  TpuFrameRequestFunc read, done;
  gpointer user_data;
} Private;

static gboolean
fill (TpuRequest *request, gpointer user_data, GError **error)
{
  Private *self = user_data;
  const TpuVisionModel *model = self->public.model;
  const TpuLayer *layer = tpu_decoder_get_input (model->decoder);
  g_autoptr (GPtrArray) tensors = NULL;

  self->public.convert_start = tpu_now ();
  tensors = tpu_frame_convert (self->frame, self->public.views, layer,
                               tpu_model_get_tensor_pool (model->model), error);
  self->public.inference.convert_ns = tpu_now () - self->public.convert_start;
  g_atomic_int_set (&self->frame_is_read, TRUE);
  self->read (&self->public, self->user_data);
  for (guint i = 0; tensors && i < tensors->len; i++) {
    if (!tpu_vision_model_add_picture (model, request, layer->name, tensors->pdata[i], error))
      return FALSE;
  }
  return tensors != NULL;
}

TpuFrameRequest *
tpu_frame_request_new (TpuVisionModel *model, TpuFrame *frame, TpuRegionSet *regions,
                       const TpuDecodeSettings *settings, gboolean keep_tensors)
{
  Private *self = g_new0 (Private, 1);

  self->public.model = tpu_vision_model_ref (model);
  self->public.name = tpu_results_find_free_name (frame->earlier, model->name);
  self->public.request = tpu_vision_model_new_request (model);
  self->public.regions = regions ? tpu_region_set_ref (regions) : NULL;
  self->public.pts = frame->pts;
  self->frame = frame;
  self->public.area = frame->area;
  self->pixel_aspect = frame->pixel_aspect;
  self->settings = *settings;
  self->settings.model = self->public.name;
  self->settings.lists_surplus = TRUE;
  self->public.selection = settings->selection ? tpu_selection_ref (settings->selection) : NULL;
  self->public.inference.scope = tpu_frame_get_scope (frame, model->decoder);
  self->keep_tensors = keep_tensors;
  self->public.views = tpu_frame_get_views (frame, regions, model->decoder);
  tpu_request_set_fill (self->public.request, fill, self);
  return &self->public;
}

/* Returns: (transfer full) (nullable) */
static TpuResults *
decode_region (Private *self, guint index, GPtrArray *kept)
{
  TpuFrameRequest *request = &self->public;
  const TpuView *view = &g_array_index (self->public.views, TpuView, index);
  const TpuBox picture = tpu_view_get_picture (view);
  const TpuTransform to_frame = tpu_view_get_transform (view, &request->area);
  const TpuTransform to_fractions = tpu_transform_from_boxes (
      &(TpuBox){ 0, 0, request->area.width, request->area.height }, &(TpuBox){ 0, 0, 1, 1 });
  g_autoptr (GPtrArray) outputs = tpu_vision_model_get_outputs (
      request->model, request->request, index,
      tpu_decoder_get_lowest_threshold (request->model->decoder, &self->settings), &request->error);
  g_autoptr (TpuResults) found = NULL;
  TpuResults *results;

  if (!outputs)
    return NULL;
  for (guint i = 0; kept && i < outputs->len; i++)
    g_ptr_array_add (kept, tpu_tensor_ref (outputs->pdata[i]));
  self->settings.to_fractions = tpu_transform_compose (&to_frame, &to_fractions);
  found = tpu_decoder_decode (request->model->decoder, (TpuTensor *const *) outputs->pdata,
                              &picture, &self->settings, &request->error);
  if (!found)
    return NULL;
  results = tpu_view_map_results (view, found, &self->public.area);
  results->pixel_aspect = self->pixel_aspect;
  return results;
}

static void
decode (Private *self)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_results_unref);
  g_autoptr (GPtrArray) kept =
      self->keep_tensors ? g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref)
                         : NULL;

  for (guint i = 0; i < self->public.views->len; i++) {
    TpuResults *results = decode_region (self, i, kept);

    if (!results)
      return;
    g_ptr_array_add (found, results);
  }
  self->public.inference.findings =
      tpu_findings_extract (found, self->public.views, self->public.regions, &self->public.area,
                            self->public.inference.scope.gives);
  self->public.found = g_steal_pointer (&found);
  self->public.tensors = g_steal_pointer (&kept);
}

static void
record_inference (TpuFrameRequest *request)
{
  const TpuTiming *timing = tpu_request_get_timing (request->request);
  TpuInference *inference = &request->inference;

  inference->model = request->name;
  inference->labels = tpu_label_set_ref (tpu_decoder_get_labels (request->model->decoder));
  inference->device = timing->device ? tpu_device_get_id (timing->device) : NULL;
  inference->backend = timing->backend;
  inference->precision = timing->precision;
  if (timing->device) {
    const TpuSize size = tpu_decoder_get_size (request->model->decoder);

    inference->input_width = size.width;
    inference->input_height = size.height;
  }
  inference->request = tpu_request_get_id (request->request);
  inference->priority = timing->priority;
  inference->status = request->error ? TPU_STATUS_FAILED : TPU_STATUS_DONE;
  inference->pts = request->pts;
  inference->created = timing->created;
  inference->submitted = timing->submitted;
  inference->completed = timing->completed;
  inference->device_ns = timing->device_ns;
  inference->decode_ns = request->finished - request->decode_start;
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
  Private *self = user_data;

  self->public.decode_start = tpu_now ();
  if (error)
    self->public.error = g_error_copy (error);
  else if (!tpu_decoder_calls_application (self->public.model->decoder))
    decode (self);
  self->public.finished = tpu_now ();
  record_inference (&self->public);

  /* A result may wait long for its turn to leave, and the next run can use this memory. */
  if (!tpu_frame_request_is_undecoded (&self->public))
    tpu_request_release_outputs (request);
  if (!self->public.convert_start)
    g_atomic_int_set (&self->frame_is_read, TRUE);
  self->done (&self->public, self->user_data);
}

void
tpu_frame_request_start (TpuFrameRequest *request, TpuFrameRequestFunc read,
                         TpuFrameRequestFunc done, gpointer user_data)
{
  Private *self = (Private *) request;
  g_autoptr (GError) error = NULL;

  self->read = read;
  self->done = done;
  self->user_data = user_data;
  if (!tpu_queue_submit (request->model->queue, request->request, finish, self, &error))
    finish (request->request, error, self);
}

gboolean
tpu_frame_request_is_undecoded (const TpuFrameRequest *request)
{
  return !request->found && !request->error;
}

void
tpu_frame_request_decode (TpuFrameRequest *request, TpuProposeFunc propose, gpointer user_data)
{
  Private *self = (Private *) request;
  const gint64 start = tpu_now ();

  self->settings.propose = propose;
  self->settings.propose_data = user_data;
  decode (self);
  tpu_request_release_outputs (request->request);
  request->inference.decode_ns = tpu_now () - start;
  request->inference.status = request->error ? TPU_STATUS_FAILED : TPU_STATUS_DONE;
}

void
tpu_frame_request_release_frame (TpuFrameRequest *request)
{
  Private *self = (Private *) request;

  if (g_atomic_int_compare_and_exchange (&self->frame_is_read, TRUE, FALSE))
    g_clear_pointer (&self->frame, tpu_frame_free);
}

gboolean
tpu_frame_request_was_cancelled (const TpuFrameRequest *request)
{
  return g_error_matches (request->error, TPU_ERROR, TPU_ERROR_CANCELLED);
}

void
tpu_frame_request_free (TpuFrameRequest *request)
{
  tpu_frame_request_release_frame (request);
  g_array_unref (request->views);
  g_clear_pointer (&request->regions, tpu_region_set_unref);
  g_clear_pointer (&request->selection, tpu_selection_unref);
  g_clear_pointer (&request->found, g_ptr_array_unref);
  g_clear_pointer (&request->tensors, g_ptr_array_unref);
  tpu_inference_clear (&request->inference);
  g_clear_error (&request->error);
  tpu_request_unref (request->request);
  tpu_vision_model_unref (request->model);
  g_free (request);
}
