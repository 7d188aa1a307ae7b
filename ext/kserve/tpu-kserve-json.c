/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-json.h"

static const gchar *const type_names[] = {
  [TPU_TYPE_FLOAT32] = "FP32",  [TPU_TYPE_FLOAT16] = "FP16",  [TPU_TYPE_FLOAT64] = "FP64",
  [TPU_TYPE_UINT8] = "UINT8",   [TPU_TYPE_INT8] = "INT8",     [TPU_TYPE_UINT16] = "UINT16",
  [TPU_TYPE_INT16] = "INT16",   [TPU_TYPE_UINT32] = "UINT32", [TPU_TYPE_INT32] = "INT32",
  [TPU_TYPE_UINT64] = "UINT64", [TPU_TYPE_INT64] = "INT64",   [TPU_TYPE_BOOL] = "BOOL",
};

JsonNode *
tpu_kserve_json_parse (const gchar *text, gsize size)
{
  g_autoptr (JsonNode) root =
      size <= TPU_KSERVE_MAX_JSON ? tpu_tree_from_json_bytes (text, size) : NULL;

  return root && JSON_NODE_HOLDS_OBJECT (root) ? g_steal_pointer (&root) : NULL;
}

gboolean
tpu_kserve_json_shape (JsonNode *node, TpuShape *shape)
{
  *shape = (TpuShape){ 0 };
  if (!node || !JSON_NODE_HOLDS_ARRAY (node))
    return FALSE;
  while (shape->rank < tpu_tree_length (node)) {
    gint64 size = tpu_tree_integer (tpu_tree_at (node, shape->rank), G_MININT64);

    if (shape->rank == TPU_MAX_RANK || size < TPU_DIM_FREE || size > G_MAXINT32)
      return FALSE;
    shape->dims[shape->rank++] = size;
  }
  return TRUE;
}

gboolean
tpu_kserve_json_type (JsonNode *node, TpuDataType *type)
{
  for (guint i = 0; i < G_N_ELEMENTS (type_names); i++) {
    if (g_str_equal (tpu_tree_string (node), type_names[i])) {
      *type = i;
      return TRUE;
    }
  }
  return FALSE;
}

const gchar *
tpu_kserve_type_name (TpuDataType type)
{
  return type_names[type];
}

void
tpu_kserve_describe_shape (GString *text, const TpuShape *shape)
{
  g_string_append_c (text, '[');
  for (guint i = 0; i < shape->rank; i++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? "," : "", shape->dims[i]);
  g_string_append_c (text, ']');
}
