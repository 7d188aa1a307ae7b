/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A field is dropped by giving it a number that readers skip, so nothing in the file moves. */

#include "tpu-onnx-prune.h"

#include "base/tpu-onnx-schema.h"
#include "tpu-onnx-operators.h"

/* onnx.proto reserves this number in a graph. */
#define GRAPH_UNUSED 3

typedef struct {
  TpuProto message;
  gsize key_at;
  gboolean is_needed;
} Part;

static GArray *
list_parts (const guint8 *file, TpuProto graph, guint number)
{
  GArray *parts = g_array_new (FALSE, FALSE, sizeof (Part));
  TpuProtoField field;

  for (const guint8 *key = graph.data; tpu_proto_take_field (&graph, &field); key = graph.data) {
    if (field.number == number)
      g_array_append_vals (parts, (&(Part){ field.bytes, key - file, FALSE }), 1);
  }
  return parts;
}

/* Marks the nodes that @outputs depend on. Returns: FALSE if that cannot be told, since a loop or a
 * branch may read any value without listing it */
static gboolean
find_nodes (GArray *nodes, const gchar *const *outputs)
{
  g_autoptr (GHashTable) makers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GPtrArray) values = g_ptr_array_new_with_free_func (g_free);
  TpuProto rest, value;

  for (guint i = 0; i < nodes->len; i++) {
    Part *node = &g_array_index (nodes, Part, i);

    for (rest = node->message; tpu_proto_take (&rest, ONNX_NODE_OUTPUT, &value);)
      g_hash_table_insert (makers, tpu_proto_to_string (value), node);
  }
  g_hash_table_remove (makers, "");

  for (const gchar *const *name = outputs; *name; name++)
    g_ptr_array_add (values, g_strdup (*name));
  for (guint i = 0; i < values->len; i++) {
    Part *node = g_hash_table_lookup (makers, values->pdata[i]);

    if (!node || node->is_needed)
      continue;
    if (tpu_onnx_has_subgraph (node->message))
      return FALSE;
    node->is_needed = TRUE;
    for (rest = node->message; tpu_proto_take (&rest, ONNX_NODE_INPUT, &value);)
      g_ptr_array_add (values, tpu_proto_to_string (value));
  }
  return TRUE;
}

static void
drop_unneeded (guint8 *file, const GArray *parts)
{
  for (guint i = 0; i < parts->len; i++) {
    const Part *part = &g_array_index (parts, Part, i);

    /* The number is bits 3 to 6 of the key's first byte. */
    if (!part->is_needed)
      file[part->key_at] = (file[part->key_at] & 0x87) | GRAPH_UNUSED << 3;
  }
}

GBytes *
tpu_onnx_prune (GBytes *file, const gchar *const *outputs)
{
  TpuProto model = tpu_proto_from_bytes (file);
  TpuProto graph = tpu_proto_get (model, ONNX_MODEL_GRAPH);
  g_autoptr (GArray) results = list_parts (model.data, graph, ONNX_GRAPH_OUTPUT);
  g_autoptr (GArray) nodes = list_parts (model.data, graph, ONNX_GRAPH_NODE);
  guint8 *copy;

  for (const gchar *const *name = outputs; *name; name++) {
    gboolean found = FALSE;

    for (guint i = 0; i < results->len && !found; i++) {
      Part *result = &g_array_index (results, Part, i);

      found = tpu_proto_is (tpu_proto_get (result->message, ONNX_VALUE_NAME), *name);
      result->is_needed |= found;
    }
    if (!found)
      return g_bytes_ref (file);
  }

  copy = g_memdup2 (model.data, model.size);
  drop_unneeded (copy, results);
  if (find_nodes (nodes, outputs))
    drop_unneeded (copy, nodes);
  return g_bytes_new_take (copy, model.size);
}
