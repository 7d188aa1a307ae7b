/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-step-inputs.h"

#include "base/tpu-error.h"
#include "tpu-bindings.h"
#include "tpu-feed.h"
#include "tpu-values.h"

#include <string.h>

typedef struct {
  TpuBinding binding;
  TpuFeed *feed;     /* NULL for a state that starts at zero */
  TpuTensor *tensor; /* the state, or the feed's only tensor; else NULL */
} Input;

struct _TpuStepInputs {
  const TpuTensorRunSettings *settings;
  TpuTensorPool *pool;
  Input *inputs;
  guint n_inputs;
  guint64 count, next;
};

/* A free first dimension may be time as well as a batch, and then the whole array must go in at
 * once. Pictures are not like that, and a state makes up for it. */
static GArray *
make_bindings (const TpuTensorRunSettings *settings, GError **error)
{
  const GArray *layers = tpu_model_get_signature (settings->model)->inputs;
  g_autoptr (GArray) bindings = tpu_bindings_new (
      layers, settings->states || g_array_index (layers, TpuLayer, 0).shape.rank >= 4);

  if (!tpu_bindings_read_shapes (bindings, settings->shapes, error) ||
      !tpu_bindings_read_states (bindings, settings->outputs, settings->states, error) ||
      !tpu_bindings_read_files (bindings, settings->inputs, error))
    return NULL;
  return g_steal_pointer (&bindings);
}

static gboolean
open_input (TpuStepInputs *self, Input *input, GPtrArray *warnings, GError **error)
{
  const TpuLayer *layer = &input->binding.layer;
  gboolean as_floats = self->settings->quantise && tpu_layer_is_quantised (layer);

  if (!input->binding.path) {
    if (!tpu_binding_require_shape (&input->binding, error) ||
        !(input->tensor = tpu_tensor_new (self->pool, layer, NULL, error)))
      return FALSE;
    tpu_values_clear (input->tensor);
    return TRUE;
  }
  if (!(input->feed =
            tpu_feed_open (input->binding.path, layer, as_floats ? TPU_TYPE_FLOAT32 : layer->type,
                           self->settings->read, error)))
    return FALSE;
  if (tpu_feed_looks_like_floats (input->feed))
    g_ptr_array_add (warnings,
                     g_strdup_printf ("The input '%s' is read as %s, but its file looks like "
                                      "float32. If it is, add --quantize.",
                                      layer->name, tpu_data_type_name (layer->type)));
  if (tpu_feed_get_count (input->feed) == 1)
    return tpu_feed_read (input->feed, self->pool, &input->tensor, error);
  if (input->binding.state >= 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The input '%s' is a state, so its file gives only the first value. Give it a "
                 "file with exactly one tensor.",
                 layer->name);
  return input->binding.state < 0;
}

static gboolean
count_steps (TpuStepInputs *self, GError **error)
{
  const Input *known = NULL;

  self->count = 1;
  for (const Input *input = self->inputs; input < self->inputs + self->n_inputs; input++) {
    guint64 count = input->tensor ? 1 : tpu_feed_get_count (input->feed);

    if (count == TPU_COUNT_UNKNOWN && !known)
      self->count = count;
    if (count == TPU_COUNT_UNKNOWN || count == 1)
      continue;
    if (known && count != self->count) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "The input '%s' has %" G_GUINT64_FORMAT " tensors, but '%s' has "
                   "%" G_GUINT64_FORMAT ". Give each input as many, or one for all steps.",
                   known->binding.layer.name, self->count, input->binding.layer.name, count);
      return FALSE;
    }
    known = input;
    self->count = count;
  }
  return TRUE;
}

TpuStepInputs *
tpu_step_inputs_new (const TpuTensorRunSettings *settings, GPtrArray *warnings, GError **error)
{
  g_autoptr (GArray) bindings = make_bindings (settings, error);
  TpuStepInputs *self;
  gboolean ok = TRUE;

  if (!bindings)
    return NULL;
  self = g_new (TpuStepInputs, 1);
  *self = (TpuStepInputs){ settings, tpu_model_get_tensor_pool (settings->model),
                           g_new0 (Input, bindings->len), .n_inputs = bindings->len };
  for (guint i = 0; ok && i < bindings->len; i++) {
    self->inputs[i].binding = g_array_index (bindings, TpuBinding, i);
    ok = open_input (self, &self->inputs[i], warnings, error);
  }
  if (ok && count_steps (self, error))
    return self;
  tpu_step_inputs_free (self);
  return NULL;
}

void
tpu_step_inputs_free (TpuStepInputs *inputs)
{
  for (guint i = 0; i < inputs->n_inputs; i++) {
    g_clear_pointer (&inputs->inputs[i].feed, tpu_feed_free);
    g_clear_pointer (&inputs->inputs[i].tensor, tpu_tensor_unref);
  }
  g_free (inputs->inputs);
  g_free (inputs);
}

guint64
tpu_step_inputs_get_count (const TpuStepInputs *inputs)
{
  return inputs->count;
}

gboolean
tpu_step_inputs_fill (TpuStepInputs *inputs, TpuRequest *request, gboolean *ended, GError **error)
{
  const gchar *dry = NULL, *flowing = NULL;

  for (const Input *input = inputs->inputs; input < inputs->inputs + inputs->n_inputs; input++) {
    const gchar *name = input->binding.layer.name;
    g_autoptr (TpuTensor) tensor = input->tensor ? tpu_tensor_ref (input->tensor) : NULL;

    if (!tensor) {
      if (!tpu_feed_read (input->feed, inputs->pool, &tensor, error))
        return FALSE;
      *(tensor ? &flowing : &dry) = name;
    }
    if (tensor && !tpu_request_add_input (request, name, tensor, error))
      return FALSE;
  }
  *ended = dry || inputs->next == inputs->count;
  if (*ended &&
      (flowing || (inputs->next != inputs->count && inputs->count != TPU_COUNT_UNKNOWN))) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_READ,
                 "The input '%s' does not have as many tensors as it should: %" G_GUINT64_FORMAT
                 " were run. Give each input as many, and leave the files alone meanwhile.",
                 dry ? dry : flowing, inputs->next);
    return FALSE;
  }
  inputs->next++;
  return TRUE;
}

/* Returns: (transfer full) (nullable): @output in the type, quantisation and shape of @layer */
static TpuTensor *
feed_back (TpuTensorPool *pool, TpuTensor *output, const TpuLayer *layer, GError **error)
{
  const TpuLayer *from = &output->layer;
  g_autoptr (TpuTensor) values = NULL;
  TpuTensor *reshaped;
  gsize size;

  if (from->type == layer->type && from->scale == layer->scale &&
      from->zero_point == layer->zero_point)
    values = tpu_tensor_ref (output);
  else if (!(values = tpu_values_convert (pool, output, layer, error)))
    return NULL;
  /* A state that grows keeps its own shape, and the request checks that. */
  if (layer->any_rank || tpu_layer_accepts (layer, &from->shape) ||
      !tpu_shape_get_size (&layer->shape, layer->type, &size) || size != values->size)
    return g_steal_pointer (&values);
  if ((reshaped = tpu_tensor_new (pool, layer, NULL, error)))
    memcpy (reshaped->data, values->data, size);
  return reshaped;
}

gboolean
tpu_step_inputs_advance (TpuStepInputs *inputs, TpuRequest *request, GError **error)
{
  g_autoptr (GPtrArray) states = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  Input *end = inputs->inputs + inputs->n_inputs;
  guint next = 0;

  for (const Input *input = inputs->inputs; input < end; input++) {
    const gchar *name;
    TpuTensor *state;

    if (input->binding.state < 0)
      continue;
    name = g_array_index (inputs->settings->outputs, TpuLayer, input->binding.state).name;
    if (!(state = feed_back (inputs->pool, tpu_request_get_output (request, name, 0),
                             &input->binding.layer, error))) {
      g_prefix_error (error, "In the state '%s', ", name);
      return FALSE;
    }
    g_ptr_array_add (states, state);
  }
  for (Input *input = inputs->inputs; input < end; input++) {
    if (input->binding.state >= 0) {
      tpu_tensor_unref (input->tensor);
      input->tensor = tpu_tensor_ref (states->pdata[next++]);
    }
  }
  return TRUE;
}

gboolean
tpu_step_inputs_identify (const TpuStepInputs *inputs, TpuRunIdentity *identity, GError **error)
{
  for (const Input *input = inputs->inputs; input < inputs->inputs + inputs->n_inputs; input++) {
    g_autofree gchar *layer = tpu_layer_to_string (&input->binding.layer);

    tpu_digest_add_text (identity->settings, "input %s state %d", layer, input->binding.state);
    tpu_digest_add_text (identity->inputs, "%s", input->binding.layer.name);
    if (input->feed && !tpu_feed_identify (input->feed, identity->inputs, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
tpu_step_inputs_resume (TpuStepInputs *inputs, TpuCheckpoint *checkpoint, GError **error)
{
  inputs->next = tpu_checkpoint_get_position (checkpoint);
  if (inputs->next > inputs->count)
    return tpu_checkpoint_refuse (checkpoint, error, "it is past the end of the inputs");
  for (guint i = 0; inputs->next > 0 && i < inputs->n_inputs; i++) {
    g_autofree gchar *group = g_strdup_printf ("state %u", i);
    Input *input = &inputs->inputs[i];

    if (!input->tensor && !tpu_feed_skip (input->feed, inputs->next, error))
      return FALSE;
    if (input->binding.state < 0)
      continue;
    g_clear_pointer (&input->tensor, tpu_tensor_unref);
    if (!(input->tensor =
              tpu_checkpoint_get_tensor (checkpoint, group, &input->binding.layer, error)))
      return FALSE;
  }
  return TRUE;
}

void
tpu_step_inputs_record (const TpuStepInputs *inputs, TpuCheckpoint *checkpoint)
{
  for (guint i = 0; i < inputs->n_inputs; i++) {
    g_autofree gchar *group = g_strdup_printf ("state %u", i);

    if (inputs->inputs[i].binding.state >= 0)
      tpu_checkpoint_set_tensor (checkpoint, group, inputs->inputs[i].tensor);
  }
}
