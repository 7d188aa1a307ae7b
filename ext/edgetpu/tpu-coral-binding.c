/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-coral-binding.h"

#include "formats/tflite/tpu-tflite-file.h"

#include <math.h>

#define STATE_SUFFIX "_variable_output"
#define RECOMPILE "Compile it again with edgetpu_compiler."

/* Old classifiers end in a wider layer than their tensor. */
static gboolean
is_narrowed (const TpuLayer *tensor, const TpuCoralLayer *layer)
{
  return tensor->type == TPU_TYPE_UINT8 &&
         (layer->layer.type == TPU_TYPE_UINT16 ||
          (layer->layer.type == TPU_TYPE_FLOAT32 && tensor->scale > 0));
}

/* Checks @tensors against @layers, and gives them what the chip knows of each. */
static gboolean
match (GArray *tensors, const GArray *layers, const gchar *name, GError **error)
{
  for (guint i = 0; i < layers->len; i++) {
    const TpuCoralLayer *layer = &g_array_index (layers, TpuCoralLayer, i);

    if (g_str_has_suffix (layer->layer.name, STATE_SUFFIX)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                   "'%s' carries the state '%s' from one run to the next, which streams that share "
                   "a model cannot do. Export it without state.",
                   name, layer->layer.name);
      return FALSE;
    }
  }
  if (tensors->len != layers->len) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' has %u tensors in the graph for %u layers in the package. " RECOMPILE, name,
                 tensors->len, layers->len);
    return FALSE;
  }
  for (guint i = 0; i < layers->len; i++) {
    TpuLayer *tensor = &g_array_index (tensors, TpuLayer, i);
    const TpuCoralLayer *layer = &g_array_index (layers, TpuCoralLayer, i);
    guint widening = layer->relayout && is_narrowed (tensor, layer) ? layer->element_size : 1;
    gsize size;

    if (!tpu_tflite_get_size (tensor->type, &tensor->shape, &size) ||
        size * widening != layer->actual_size) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                   "'%s' gives its layer '%s' %" G_GSIZE_FORMAT " bytes in the graph, and "
                   "%" G_GSIZE_FORMAT " in the package. " RECOMPILE,
                   name, tensor->name, size, layer->actual_size);
      return FALSE;
    }
    tensor->any_rank = FALSE;
    tensor->padded_size = layer->layer.padded_size;
    tensor->execution_count = layer->layer.execution_count;
    tensor->cache_on_dram = layer->layer.cache_on_dram;
  }
  return TRUE;
}

/* Notes where each tensor of @wanted is in @list. Returns: whether all are there */
static gboolean
locate (TpuFlatVector wanted, TpuFlatVector list, guint *places)
{
  for (guint i = 0; i < wanted.length; i++) {
    places[i] = 0;
    while (places[i] < list.length &&
           tpu_tflite_get_index (list, places[i]) != tpu_tflite_get_index (wanted, i))
      places[i]++;
    if (places[i] == list.length)
      return FALSE;
  }
  return TRUE;
}

/* Puts the graph's own tensors, in its own order, in place of the operator's. */
static void
adopt_graph (TpuCoralBinding *binding, TpuTfliteFile *file)
{
  for (guint i = 0; i < binding->inputs->len; i++)
    g_array_index (file->inputs, TpuLayer, binding->sources[i]) =
        g_array_index (binding->inputs, TpuLayer, i);
  for (guint i = 0; i < file->outputs->len; i++) {
    TpuLayer *tensor = &g_array_index (file->outputs, TpuLayer, i);
    const gchar *own = tensor->name;

    *tensor = g_array_index (binding->outputs, TpuLayer, binding->layers[i]);
    tensor->name = own;
  }
  g_array_unref (binding->inputs);
  g_array_unref (binding->outputs);
  binding->inputs = g_array_ref (file->inputs);
  binding->outputs = g_array_ref (file->outputs);
}

gboolean
tpu_coral_binding_init (TpuCoralBinding *binding, const TpuCoralPackage *package, const gchar *name,
                        GError **error)
{
  TpuFlatTable root = tpu_flat_root (package->op.data, package->op.size, NULL);
  TpuTfliteGraph graph = tpu_tflite_get_graph (root, 0), own = graph;
  g_auto (TpuTfliteFile) file = { 0 };

  own.inputs = tpu_flat_vector (package->op, OPERATOR_INPUTS, 4);
  own.outputs = tpu_flat_vector (package->op, OPERATOR_OUTPUTS, 4);
  binding->package = package;
  binding->inputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  binding->outputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  if (!tpu_tflite_file_read (&file, package->file, name, error) ||
      !tpu_tflite_read_layers (&own, TRUE, binding->inputs, name, error) ||
      !tpu_tflite_read_layers (&own, FALSE, binding->outputs, name, error) ||
      !match (binding->outputs, package->inference->outputs, name, error) ||
      !match (binding->inputs, package->inference->inputs, name, error))
    return FALSE;

  binding->sources = g_new0 (guint, own.inputs.length);
  binding->layers = g_new0 (guint, MAX (own.outputs.length, graph.outputs.length));
  binding->is_whole = graph.operators.length == 1 &&
                      locate (own.inputs, graph.inputs, binding->sources) &&
                      locate (graph.outputs, own.outputs, binding->layers);
  if (binding->is_whole) {
    adopt_graph (binding, &file);
    return TRUE;
  }
  for (guint i = 0; i < own.inputs.length; i++)
    binding->sources[i] = i;
  for (guint i = 0; i < own.outputs.length; i++)
    binding->layers[i] = i;
  return TRUE;
}

void
tpu_coral_binding_clear (TpuCoralBinding *binding)
{
  g_clear_pointer (&binding->inputs, g_array_unref);
  g_clear_pointer (&binding->outputs, g_array_unref);
  g_clear_pointer (&binding->sources, g_free);
  g_clear_pointer (&binding->layers, g_free);
}

void
tpu_coral_binding_get_output (const TpuCoralBinding *binding, const TpuCoralProgram *program,
                              guint index, guint8 *data)
{
  const TpuLayer *tensor = &g_array_index (binding->outputs, TpuLayer, index);
  const TpuCoralLayer *layer =
      &g_array_index (binding->package->inference->outputs, TpuCoralLayer, binding->layers[index]);
  g_autofree gpointer wide = is_narrowed (tensor, layer) ? g_malloc (layer->actual_size) : NULL;

  tpu_coral_program_get_output (program, binding->layers[index], wide ? wide : data);
  for (gsize i = 0; wide && i < layer->actual_size / layer->element_size; i++) {
    gfloat value = layer->layer.type == TPU_TYPE_UINT16
                       ? ((const guint16 *) wide)[i]
                       : ((const gfloat *) wide)[i] / tensor->scale + tensor->zero_point;

    data[i] = fminf (fmaxf (value, 0), G_MAXUINT8);
  }
}
