/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ov-layers.h"

static gboolean
read_shape (OvPort *port, TpuLayer *layer)
{
  OvPartialShape shape;
  gboolean fits;

  if (!tpu_ov_check (tpu_ov.port_get_partial_shape (port, &shape), NULL))
    return FALSE;
  layer->any_rank = shape.rank.least != shape.rank.most || shape.rank.least < 0;
  fits = layer->any_rank || shape.rank.least <= TPU_MAX_RANK;
  layer->shape = (TpuShape){ .rank = layer->any_rank || !fits ? 0 : shape.rank.least };
  for (guint i = 0; i < layer->shape.rank; i++) {
    const OvRange *size = &shape.dims[i];

    layer->shape.dims[i] =
        size->least == size->most && size->least >= 0 ? size->least : TPU_DIM_FREE;
  }
  tpu_ov.partial_shape_free (&shape);
  return fits;
}

/* Exports from PyTorch leave their outputs without a name. */
static const gchar *
read_name (OvPort *port, const GArray *earlier, const gchar *side)
{
  gchar *text = NULL;
  g_autofree gchar *own =
      tpu_ov.port_get_any_name (port, &text) == 0 ? tpu_ov_take_string (text) : NULL;

  return tpu_name_layer (own, earlier, side);
}

static gboolean
read_side (OvCompiled *compiled, gboolean is_input, const GArray *declared, const gchar *name,
           GArray *layers, GError **error)
{
  const gchar *side = is_input ? "input" : "output";
  gsize count;

  if (!tpu_ov_check ((is_input ? tpu_ov.compiled_model_inputs_size
                               : tpu_ov.compiled_model_outputs_size) (compiled, &count),
                     error) ||
      !tpu_check_layer_count (count, is_input, name, error))
    return FALSE;
  if (declared && declared->len != count) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' has %u %ss, and OpenVINO sees %" G_GSIZE_FORMAT ". Set backend=auto.", name,
                 declared->len, side, count);
    return FALSE;
  }
  for (guint i = 0; i < count; i++) {
    TpuLayer layer = declared ? g_array_index (declared, TpuLayer, i) : (TpuLayer){ 0 };
    g_autoptr (OvPort) port = NULL;
    guint type;

    if (!tpu_ov_check ((is_input ? tpu_ov.compiled_model_input_by_index
                                 : tpu_ov.compiled_model_output_by_index) (compiled, i, &port),
                       error) ||
        !tpu_ov_check (tpu_ov.port_get_element_type (port, &type), error))
      return FALSE;
    if (!declared)
      layer.name = read_name (port, layers, side);
    if (!tpu_ov_read_type (type, &layer.type) || !read_shape (port, &layer)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                   "The %s '%s' of '%s' cannot be used. Export the model with plain numeric "
                   "tensors of at most %d dimensions for its inputs and outputs.",
                   side, layer.name, name, TPU_MAX_RANK);
      return FALSE;
    }
    if (layer.type == TPU_TYPE_FLOAT32 || layer.type == TPU_TYPE_FLOAT16)
      layer.scale = 0, layer.zero_point = 0;
    g_array_append_val (layers, layer);
  }
  return TRUE;
}

/* A layer is batched only if the library leaves its first dimension free, whatever the file says.
 * With @unless_fixed, that alone is enough. */
static void
mark_batched (GArray *layers, gboolean unless_fixed)
{
  for (guint i = 0; i < layers->len; i++) {
    TpuLayer *layer = &g_array_index (layers, TpuLayer, i);

    layer->batched = (layer->batched || unless_fixed) && layer->shape.rank > 0 &&
                     layer->shape.dims[0] == TPU_DIM_FREE;
  }
}

gboolean
tpu_ov_layers_read (OvCompiled *compiled, const TpuOvSource *source, const gchar *name,
                    GArray *inputs, GArray *outputs, GError **error)
{
  if (!read_side (compiled, TRUE, source->inputs, name, inputs, error) ||
      !read_side (compiled, FALSE, source->outputs, name, outputs, error))
    return FALSE;
  mark_batched (inputs, source->may_batch);
  mark_batched (outputs, source->may_batch && inputs->len > 0 &&
                             g_array_index (inputs, TpuLayer, 0).batched);
  return TRUE;
}
