/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tflite-file.h"

#include "tpu-tflite-bindable.h"
#include "tpu-tflite-check.h"

#include <math.h>

guint
tpu_tflite_file_probe (GBytes *bytes)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);

  return size >= 8 && memcmp (data + 4, TFLITE_IDENTIFIER, 4) == 0 ? 60 : 0;
}

/* Whether @op takes floats and int8 weights, and so quantises its input as it runs. */
static gboolean
is_hybrid (const TpuTfliteGraph *graph, TpuFlatTable op)
{
  TpuFlatVector inputs = tpu_flat_vector (op, OPERATOR_INPUTS, 4);
  TpuFlatTable weights = tpu_tflite_get_tensor (graph, inputs, 1);
  TpuDataType type, weights_type;

  return tpu_tflite_is_constant (graph, weights) && tpu_tflite_read_type (weights, &weights_type) &&
         weights_type == TPU_TYPE_INT8 &&
         tpu_tflite_read_type (tpu_tflite_get_tensor (graph, inputs, 0), &type) &&
         type == TPU_TYPE_FLOAT32;
}

gboolean
tpu_tflite_file_is_quantised (GBytes *bytes)
{
  TpuTfliteGraph graph = tpu_tflite_get_graph (tpu_tflite_get_model (bytes), 0);
  gint64 lead = 0;

  for (guint i = 0; i < graph.operators.length; i++) {
    if (is_hybrid (&graph, tpu_flat_table_at (graph.operators, i)))
      return TRUE;
  }
  for (guint i = 0; i < graph.tensors.length; i++) {
    TpuFlatTable tensor = tpu_flat_table_at (graph.tensors, i);
    TpuDataType type;

    if (!tpu_tflite_is_constant (&graph, tensor) && tpu_tflite_read_type (tensor, &type))
      lead += (type == TPU_TYPE_INT8 || type == TPU_TYPE_UINT8) - (type == TPU_TYPE_FLOAT32);
  }
  return lead > 0;
}

static gboolean
read_layer (TpuFlatTable tensor, gboolean is_fixed, TpuLayer *layer)
{
  TpuFlatTable quantisation = tpu_flat_table (tensor, TENSOR_QUANTISATION);
  TpuFlatVector scales = tpu_flat_vector (quantisation, QUANTISATION_SCALE, 4);
  gfloat scale = tpu_flat_float_at (scales, 0);
  TpuShape signature;

  tpu_tflite_read_shape (tensor, TENSOR_SHAPE, &layer->shape);
  tpu_tflite_read_shape (tensor, TENSOR_SHAPE_SIGNATURE, &signature);
  for (guint i = 0; !is_fixed && i < MIN (signature.rank, layer->shape.rank); i++) {
    if (signature.dims[i] == TPU_DIM_FREE)
      layer->shape.dims[i] = TPU_DIM_FREE;
  }

  if (scales.length == 1 && isfinite (scale) && scale > 0) {
    layer->scale = scale;
    layer->zero_point = (gint32) tpu_flat_uint_at (
        tpu_flat_vector (quantisation, QUANTISATION_ZERO_POINT, 8), 0, 0);
  }

  return tpu_tflite_read_type (tensor, &layer->type);
}

gboolean
tpu_tflite_read_layers (const TpuTfliteGraph *graph, gboolean is_input, GArray *layers,
                        const gchar *name, GError **error)
{
  TpuFlatVector list = is_input ? graph->inputs : graph->outputs;
  const gchar *side = is_input ? "input" : "output";
  /* The Edge TPU compiler builds for the plain shapes, but leaves their signatures free. */
  gboolean is_fixed = tpu_tflite_has_code (graph, TFLITE_EDGETPU_OPERATOR);

  if (!tpu_check_layer_count (list.length, is_input, name, error))
    return FALSE;
  for (guint i = 0; i < list.length; i++) {
    TpuFlatTable tensor = tpu_tflite_get_tensor (graph, list, i);
    TpuLayer layer = { .name =
                           tpu_name_layer (tpu_flat_string (tensor, TENSOR_NAME), layers, side) };

    if (!read_layer (tensor, is_fixed, &layer)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                   "The %s '%s' of '%s' cannot be used: its elements (TFLite type %u) are not "
                   "floats, integers or booleans of a usual size. Export the model with plain "
                   "numeric tensors for its inputs and outputs.",
                   side, layer.name, name, (guint) tpu_flat_uint (tensor, TENSOR_TYPE, 1, 0));
      return FALSE;
    }
    layer.any_rank =
        !is_input && layer.shape.rank == 0 && !tpu_flat_uint (tensor, TENSOR_HAS_RANK, 1, 0);
    g_array_append_val (layers, layer);
  }
  return TRUE;
}

gboolean
tpu_tflite_file_read (TpuTfliteFile *file, GBytes *bytes, const gchar *name, GError **error)
{
  TpuFlatTable model = tpu_tflite_get_model (bytes);
  TpuTfliteGraph graph = tpu_tflite_get_graph (model, 0);

  file->inputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  file->outputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  if (!tpu_tflite_check (bytes, name, error) ||
      !tpu_tflite_read_layers (&graph, TRUE, file->inputs, name, error) ||
      !tpu_tflite_read_layers (&graph, FALSE, file->outputs, name, error))
    return FALSE;

  file->n_operators = graph.operators.length;
  file->outputs_bindable = tpu_tflite_outputs_are_bindable (model, &graph, file->outputs);
  return TRUE;
}

void
tpu_tflite_file_clear (TpuTfliteFile *file)
{
  g_clear_pointer (&file->inputs, g_array_unref);
  g_clear_pointer (&file->outputs, g_array_unref);
}
