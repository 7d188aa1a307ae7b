/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* ONNX Runtime can override a free dimension only by its name, and exporters leave dimensions
 * unnamed, or call them all "?". So the sizes are written into the file. That also gives each size
 * a digest, and so a cache entry, of its own. */

#include "tpu-onnx-shapes.h"

#include "base/tpu-onnx-schema.h"
#include "tpu-onnx-write.h"

/* The messages from a model down to the shape of one input, each a field of the one before. */
enum {
  MODEL,
  GRAPH,
  VALUE,
  TYPE,
  TENSOR,
  SHAPE,
  N_LEVELS
};

static void
path_init (TpuProto *path, GBytes *file)
{
  path[MODEL] = tpu_proto_from_bytes (file);
  path[GRAPH] = tpu_proto_get (path[MODEL], ONNX_MODEL_GRAPH);
}

/* Moves @path to the next input in @rest, which is what is left of the graph. @layer gets its name
 * and its shape, which is empty unless it has a free dimension. */
static gboolean
take_input (TpuProto *rest, TpuProto *path, TpuLayer *layer)
{
  TpuShape shape = { 0 };
  gboolean is_free = FALSE;
  TpuProto dims, dim;

  if (!tpu_proto_take (rest, ONNX_GRAPH_INPUT, &path[VALUE]))
    return FALSE;
  path[TYPE] = tpu_proto_get (path[VALUE], ONNX_VALUE_TYPE);
  path[TENSOR] = tpu_proto_get (path[TYPE], ONNX_TYPE_TENSOR);
  path[SHAPE] = dims = tpu_proto_get (path[TENSOR], ONNX_TYPE_TENSOR_SHAPE);

  *layer = (TpuLayer){ 0 };
  while (tpu_proto_take (&dims, ONNX_SHAPE_DIM, &dim)) {
    gint64 size = tpu_proto_get_int (dim, ONNX_DIM_VALUE);

    if (shape.rank == TPU_MAX_RANK)
      return TRUE;
    shape.dims[shape.rank++] = size > 0 ? size : TPU_DIM_FREE;
    is_free |= size <= 0;
  }
  if (is_free) {
    g_autofree gchar *name = tpu_proto_to_string (tpu_proto_get (path[VALUE], ONNX_VALUE_NAME));

    *layer = (TpuLayer){ .name = g_intern_string (name), .shape = shape };
  }
  return TRUE;
}

GArray *
tpu_onnx_shapes_list_free (GBytes *file)
{
  GArray *layers = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  TpuProto path[N_LEVELS];
  TpuLayer layer;

  path_init (path, file);
  for (TpuProto rest = path[GRAPH]; take_input (&rest, path, &layer);) {
    if (layer.name)
      g_array_append_val (layers, layer);
  }
  return layers;
}

/* Returns: (transfer full): @dims, which reads as @declared, with @wanted's sizes where it is free
 */
static GByteArray *
write_shape (TpuProto dims, const TpuShape *declared, const TpuShape *wanted)
{
  GByteArray *out = g_byte_array_new ();
  TpuProto dim;

  for (guint i = 0; tpu_proto_take (&dims, ONNX_SHAPE_DIM, &dim); i++) {
    g_autoptr (GByteArray) fixed = g_byte_array_new ();

    if (declared->dims[i] == TPU_DIM_FREE && wanted->dims[i] != TPU_DIM_FREE) {
      tpu_onnx_write_number (fixed, ONNX_DIM_VALUE, wanted->dims[i]);
      dim = (TpuProto){ fixed->data, fixed->len };
    }
    tpu_onnx_write_bytes (out, ONNX_SHAPE_DIM, dim);
  }
  return out;
}

/* Returns: (transfer full) */
static GBytes *
fix_input (GBytes *file, const TpuLayer *wanted)
{
  TpuProto path[N_LEVELS];
  TpuLayer layer;

  path_init (path, file);
  for (TpuProto rest = path[GRAPH]; take_input (&rest, path, &layer);) {
    if (layer.name != wanted->name || layer.shape.rank != wanted->shape.rank)
      continue;

    GByteArray *content = write_shape (path[SHAPE], &layer.shape, &wanted->shape);
    for (guint level = SHAPE; level > MODEL; level--)
      content = tpu_onnx_replace_child (path[level - 1], path[level], content);
    return g_byte_array_free_to_bytes (content);
  }
  return g_bytes_ref (file);
}

GBytes *
tpu_onnx_shapes_fix (GBytes *file, const GArray *inputs)
{
  GBytes *fixed = g_bytes_ref (file);

  for (guint i = 0; i < inputs->len; i++) {
    g_autoptr (GBytes) before = fixed;

    fixed = fix_input (before, &g_array_index (inputs, TpuLayer, i));
  }
  return fixed;
}
