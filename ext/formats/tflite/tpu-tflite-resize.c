/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Writes the graph that tpu_graph_resize() leaves. Tensors keep their indices, and new ones follow.
 */

#include "tpu-tflite-resize.h"

#include "formats/graph/tpu-graph-resize.h"
#include "tpu-tflite-check.h"
#include "tpu-tflite-file.h"
#include "tpu-tflite-follow.h"
#include "tpu-tflite-writer.h"

typedef struct {
  TpuTfliteGraph file;
  TpuGraph *graph;
} Resized;

static TpuTfliteField
keep_number (TpuFlatTable table, guint field, guint width)
{
  return (TpuTfliteField){ FIELD_NUMBER, (gint64) tpu_flat_uint (table, field, width, 0) };
}

/* Writes the new sizes of @value, but leaves free what is free in @declared. */
static TpuTfliteField
write_shape (TpuTfliteWriter *writer, const TpuGraphValue *value, TpuFlatVector declared)
{
  guint32 sizes[TPU_MAX_RANK];

  for (guint i = 0; i < value->rank; i++)
    sizes[i] = tpu_flat_uint_at (declared, i, 0) == G_MAXUINT32 ? G_MAXUINT32 : value->axes[i].size;
  return tpu_tflite_write_numbers (writer, sizes, value->rank);
}

/* @like: the tensor that lends its type, name and scale; absent for a new list */
static TpuTflitePlace
write_tensor (TpuTfliteWriter *writer, const TpuGraphValue *value, TpuFlatTable like)
{
  TpuFlatVector signature = tpu_flat_vector (like, TENSOR_SHAPE_SIGNATURE, 4);
  TpuTfliteField fields[TPU_TFLITE_MAX_FIELDS] = {
    [TENSOR_TYPE] = { FIELD_NUMBER,
                      (gint64) tpu_flat_uint (like, TENSOR_TYPE, 1, like.data ? 0 : TFLITE_INT32) },
    [TENSOR_NAME] = tpu_tflite_keep_field (like, TENSOR_NAME),
    [TENSOR_QUANTISATION] = tpu_tflite_keep_field (like, TENSOR_QUANTISATION),
    [TENSOR_HAS_RANK] = { FIELD_NUMBER, TRUE },
  };

  fields[TENSOR_SHAPE] = write_shape (writer, value, (TpuFlatVector){ 0 });
  if (signature.length > 0)
    fields[TENSOR_SHAPE_SIGNATURE] = write_shape (writer, value, signature);
  if (value->data) {
    gsize size = tpu_graph_count_kept (value) * tpu_data_type_size (value->type);
    TpuTfliteField data = tpu_tflite_write_bytes (writer, (const gchar *) value->data, size);

    fields[TENSOR_BUFFER] =
        (TpuTfliteField){ FIELD_NUMBER,
                          tpu_tflite_add_table (writer, writer->buffers,
                                                TPU_TFLITE_FIELDS ([BUFFER_DATA] = data)) };
  }
  return tpu_tflite_write_table (writer, fields);
}

static TpuFlatTable
get_tensor (const TpuTfliteGraph *file, const TpuGraphValue *value)
{
  return value ? tpu_flat_table_at (file->tensors, value->id - 1) : (TpuFlatTable){ 0 };
}

static void
write_tensors (TpuTfliteWriter *writer, const Resized *resized)
{
  for (guint i = 0; i < resized->graph->values->len; i++) {
    TpuGraphValue *value = resized->graph->values->pdata[i];

    if (value->is_new && value->is_needed) {
      TpuTflitePlace place = write_tensor (writer, value, get_tensor (&resized->file, value->like));

      value->id = g_array_append_val (writer->tensors, place)->len;
    } else if (!value->is_new && tpu_graph_is_cut (value)) {
      g_array_index (writer->tensors, TpuTflitePlace, value->id - 1) =
          write_tensor (writer, value, get_tensor (&resized->file, value));
    }
  }
}

static TpuTfliteField
write_indices (TpuTfliteWriter *writer, const GPtrArray *values)
{
  g_autofree guint32 *indices = g_new (guint32, values->len);

  for (guint i = 0; i < values->len; i++) {
    const TpuGraphValue *value = values->pdata[i];

    indices[i] = value ? value->id - 1 : TPU_TFLITE_NO_TENSOR;
  }
  return tpu_tflite_write_numbers (writer, indices, values->len);
}

static TpuTflitePlace
write_operator (TpuTfliteWriter *writer, const TpuGraphNode *node, TpuFlatTable op)
{
  TpuTfliteField fields[TPU_TFLITE_MAX_FIELDS] = { [OPERATOR_CODE] =
                                                       keep_number (op, OPERATOR_CODE, 4) };

  /* The options of a reshape repeat the old shape. */
  if (node->op != TPU_OP_RESHAPE) {
    fields[OPERATOR_OPTIONS_TYPE] = keep_number (op, OPERATOR_OPTIONS_TYPE, 1);
    fields[OPERATOR_OPTIONS] = tpu_tflite_keep_field (op, OPERATOR_OPTIONS);
  }
  fields[OPERATOR_INPUTS] = write_indices (writer, node->inputs);
  fields[OPERATOR_OUTPUTS] = write_indices (writer, node->outputs);
  return tpu_tflite_write_table (writer, fields);
}

static void
write_graph (TpuTfliteWriter *writer, gpointer data)
{
  const Resized *resized = data;

  write_tensors (writer, resized);
  g_array_set_size (writer->operators, 0);
  for (guint i = 0; i < resized->graph->nodes->len; i++) {
    const TpuGraphNode *node = resized->graph->nodes->pdata[i];
    TpuFlatTable op = tpu_flat_table_at (resized->file.operators, node->id - 1);

    if (node->is_needed) {
      TpuTflitePlace place =
          node->is_changed ? write_operator (writer, node, op) : (TpuTflitePlace) op.at;

      g_array_append_val (writer->operators, place);
    }
  }
}

/* Returns: (nullable): the value of the input that is called @name */
static TpuGraphValue *
find_input (const Resized *resized, const gchar *name)
{
  g_autoptr (GArray) layers = g_array_new (FALSE, FALSE, sizeof (TpuLayer));

  if (!tpu_tflite_read_layers (&resized->file, TRUE, layers, name, NULL))
    return NULL;
  for (guint i = 0; i < layers->len; i++) {
    if (!g_str_equal (g_array_index (layers, TpuLayer, i).name, name))
      continue;
    for (guint j = 0; j < resized->graph->values->len; j++) {
      TpuGraphValue *value = resized->graph->values->pdata[j];

      if (value->id == (gsize) tpu_tflite_get_index (resized->file.inputs, i) + 1)
        return value;
    }
  }
  return NULL;
}

/* The file states the shape of every tensor, so each shape that was worked out can be checked. */
static gboolean
check_shapes (const Resized *resized, GError **error)
{
  for (guint i = 0; i < resized->graph->values->len; i++) {
    const TpuGraphValue *value = resized->graph->values->pdata[i];
    TpuShape shape;

    if (value->is_new || !tpu_graph_is_cut (value))
      continue;

    gboolean agrees =
        tpu_tflite_read_shape (get_tensor (&resized->file, value), TENSOR_SHAPE, &shape) &&
        shape.rank == value->rank;
    for (guint j = 0; agrees && j < shape.rank; j++)
      agrees = shape.dims[j] == value->axes[j].was;
    if (!agrees)
      return tpu_graph_refuse (error, TPU_GRAPH_MISDECLARED);
  }
  return TRUE;
}

GBytes *
tpu_tflite_resize (GBytes *file, const TpuLayer *input, GError **error)
{
  Resized resized = { tpu_tflite_get_graph (tpu_tflite_get_model (file), 0), NULL };
  g_autoptr (TpuGraph) graph = NULL;
  GBytes *bytes;

  if (!tpu_tflite_check (file, "", NULL) || !(graph = tpu_tflite_follow (&resized.file))) {
    tpu_graph_refuse (error, TPU_GRAPH_DAMAGED);
    return NULL;
  }
  resized.graph = graph;
  if (!tpu_graph_resize (graph, find_input (&resized, input->name), &input->shape, error) ||
      !check_shapes (&resized, error))
    return NULL;
  if (!(bytes = tpu_tflite_edit (file, write_graph, &resized)))
    tpu_graph_refuse (error, "it keeps a custom operator's options outside its FlatBuffer");
  return bytes;
}
