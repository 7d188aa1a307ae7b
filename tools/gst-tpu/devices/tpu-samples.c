/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-samples.h"

#include "feed/tpu-values.h"
#include "infer/tpu-test-picture.h"
#include "tpu-model-inputs.h"

#include <math.h>
#include <string.h>

/* How far a nudge moves a float, as a share of the input's range. A model that quantises its own
 * input would round a smaller move away, so a gentler nudge moves fewer values. */
#define FLOAT_NUDGE 0x1p-8
#define GENTLE_SHARE 0x1p-8

gboolean
tpu_sample_make_inputs (TpuSample *sample, TpuVisionModel *model, const gchar *const *shapes,
                        guint seed, GError **error)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
  const TpuLayer *picture = model->decoder ? tpu_decoder_get_input (model->decoder) : NULL;

  if (!(sample->inputs = tpu_model_make_inputs (model, shapes, rng, error)))
    return FALSE;
  for (guint i = 0; picture && i < sample->inputs->len; i++) {
    TpuTensor *tensor = sample->inputs->pdata[i];

    if (tensor->layer.name == picture->name &&
        tpu_shape_equal (&tensor->layer.shape, &picture->shape))
      tpu_test_picture_paint (model->decoder, tensor, rng, 0);
    for (guint j = 0; j < model->constants->len; j++) {
      const TpuTensor *constant = model->constants->pdata[j];

      if (constant->layer.name == tensor->layer.name && constant->size == tensor->size)
        memcpy (tensor->data, constant->data, tensor->size);
    }
  }
  return TRUE;
}

static TpuRequest *
run (const GPtrArray *inputs, TpuVisionModel *model, GError **error)
{
  g_autoptr (TpuRequest) request = tpu_vision_model_new_request (model);

  for (guint i = 0; i < inputs->len; i++) {
    TpuTensor *tensor = inputs->pdata[i];

    if (!tpu_request_add_input (request, tensor->layer.name, tensor, error))
      return NULL;
  }
  return tpu_queue_run (model->queue, request, error) ? g_steal_pointer (&request) : NULL;
}

TpuRequest *
tpu_sample_run (const TpuSample *sample, TpuVisionModel *model, GError **error)
{
  return run (sample->inputs, model, error);
}

/* Moves each value up or down: a byte or a quantised value by one step, and a float by a little of
 * the tensor's range. Other integers may be indexes, and stay. Returns: (transfer full) */
static TpuTensor *
nudge (TpuTensor *tensor, gboolean is_gentle, GRand *rng, GError **error)
{
  TpuLayer layer = tensor->layer;
  gsize count = tensor->size / tpu_data_type_size (layer.type);
  gdouble low = INFINITY, high = -INFINITY, step;
  g_autoptr (TpuTensor) moved = NULL;

  if (!tpu_data_type_is_float (layer.type) && !tpu_layer_is_quantised (&layer)) {
    if (layer.type != TPU_TYPE_UINT8 && layer.type != TPU_TYPE_INT8)
      return tpu_tensor_ref (tensor);
    /* As a quantised layer it saturates. */
    layer.scale = 1;
    layer.zero_point = 0;
  }
  if (!(moved = tpu_tensor_new (NULL, &(TpuLayer){ layer.name, .type = TPU_TYPE_FLOAT64 },
                                &layer.shape, error)))
    return NULL;
  for (gsize at = 0; at < count; at++) {
    low = MIN (low, tpu_values_get (tensor, &layer, at));
    high = MAX (high, tpu_values_get (tensor, &layer, at));
  }
  step = tpu_data_type_is_float (layer.type) ? FLOAT_NUDGE * (high - low) : layer.scale;
  for (gsize at = 0; at < count; at++) {
    gdouble move = g_rand_boolean (rng) ? step : -step;

    if (is_gentle && tpu_data_type_is_float (layer.type) && g_rand_double (rng) >= GENTLE_SHARE)
      move = 0;
    ((gdouble *) moved->data)[at] = tpu_values_get (tensor, &layer, at) + move;
  }
  return tpu_values_convert (NULL, moved, &layer, error);
}

gboolean
tpu_sample_learn (TpuSample *sample, TpuVisionModel *model, gboolean is_fp32, GError **error)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (0);

  for (guint i = 0; i < G_N_ELEMENTS (sample->outputs); i++) {
    g_autoptr (GPtrArray) inputs =
        g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
    g_autoptr (TpuRequest) request = NULL;

    for (guint j = 0; i > 0 && j < sample->inputs->len; j++) {
      TpuTensor *tensor = nudge (sample->inputs->pdata[j], is_fp32, rng, error);

      if (!tensor)
        return FALSE;
      g_ptr_array_add (inputs, tensor);
    }
    if (!(request = run (i > 0 ? inputs : sample->inputs, model, error)))
      return FALSE;
    g_clear_pointer (&sample->outputs[i], g_ptr_array_unref);
    sample->outputs[i] = tpu_vision_model_get_outputs (model, request, 0, 0, NULL);
  }
  return TRUE;
}

TpuExpectation
tpu_sample_expect (const TpuSample *sample, guint index)
{
  TpuExpectation expectation = { .exact = sample->outputs[0]->pdata[index] };

  for (guint i = 0; i < TPU_N_NUDGES; i++)
    expectation.nudged[i] = sample->outputs[1 + i]->pdata[index];
  return expectation;
}

void
tpu_sample_clear (TpuSample *sample)
{
  g_clear_pointer (&sample->inputs, g_ptr_array_unref);
  for (guint i = 0; i < G_N_ELEMENTS (sample->outputs); i++)
    g_clear_pointer (&sample->outputs[i], g_ptr_array_unref);
}
