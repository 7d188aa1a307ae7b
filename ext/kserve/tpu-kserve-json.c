/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-json.h"

#include <string.h>

#define MAX_DEPTH 32

static const struct {
  const gchar *name;
  guint size;
} types[] = {
  [TPU_TYPE_FLOAT32] = { "FP32", 4 }, [TPU_TYPE_FLOAT16] = { "FP16", 2 },
  [TPU_TYPE_FLOAT64] = { "FP64", 8 }, [TPU_TYPE_UINT8] = { "UINT8", 1 },
  [TPU_TYPE_INT8] = { "INT8", 1 },    [TPU_TYPE_UINT16] = { "UINT16", 2 },
  [TPU_TYPE_INT16] = { "INT16", 2 },  [TPU_TYPE_UINT32] = { "UINT32", 4 },
  [TPU_TYPE_INT32] = { "INT32", 4 },  [TPU_TYPE_UINT64] = { "UINT64", 8 },
  [TPU_TYPE_INT64] = { "INT64", 8 },  [TPU_TYPE_BOOL] = { "BOOL", 1 },
};

/* json-glib before 1.10 recurses until the stack is gone, aborts on a broken surrogate pair, and
 * leaks a second object after the first. So the depth is bounded, its extensions are refused, and
 * each surrogate becomes U+FFFD. */
static gboolean
make_safe (gchar *text)
{
  gboolean quoted = FALSE;
  guint depth = 0;

  for (gchar *at = text; *at; at++) {
    if (*at == '"') {
      quoted = !quoted;
    } else if (quoted && *at == '\\' && at[1]) {
      if (*++at != 'u')
        continue;
      for (guint i = 1; i <= 4; i++) {
        if (!g_ascii_isxdigit (at[i]))
          return FALSE;
      }
      if (g_ascii_xdigit_value (at[1]) == 0xd && g_ascii_xdigit_value (at[2]) >= 8) {
        at[1] = at[2] = at[3] = 'f';
        at[4] = 'd';
      }
    } else if (quoted) {
      continue;
    } else if (strchr ("/#'", *at) || ((*at == '[' || *at == '{') && ++depth > MAX_DEPTH)) {
      return FALSE;
    } else if ((*at == ']' || *at == '}') && --depth == 0) {
      return *g_strchug (at + 1) == '\0';
    }
  }
  return TRUE;
}

JsonNode *
tpu_kserve_json_parse (const gchar *text, gsize size)
{
  g_autoptr (JsonParser) parser = NULL;
  g_autofree gchar *copy = NULL;
  JsonNode *root;

  if (size == 0 || size > TPU_KSERVE_MAX_JSON || !g_utf8_validate_len (text, size, NULL))
    return NULL;
  copy = g_strchug (g_strndup (text, size));
  parser = json_parser_new ();
  if (*copy != '{' || !make_safe (copy) || !json_parser_load_from_data (parser, copy, -1, NULL))
    return NULL;
  root = json_parser_get_root (parser);
  return root && JSON_NODE_HOLDS_OBJECT (root) ? json_node_copy (root) : NULL;
}

JsonNode *
tpu_kserve_json_get (JsonNode *node, const gchar *key)
{
  return node && JSON_NODE_HOLDS_OBJECT (node)
             ? json_object_get_member (json_node_get_object (node), key)
             : NULL;
}

JsonNode *
tpu_kserve_json_at (JsonNode *node, guint index)
{
  JsonArray *array = node && JSON_NODE_HOLDS_ARRAY (node) ? json_node_get_array (node) : NULL;

  return array && index < json_array_get_length (array) ? json_array_get_element (array, index)
                                                        : NULL;
}

static gboolean
holds (JsonNode *node, GType type)
{
  return node && JSON_NODE_HOLDS_VALUE (node) && json_node_get_value_type (node) == type;
}

const gchar *
tpu_kserve_json_string (JsonNode *node)
{
  const gchar *text = holds (node, G_TYPE_STRING) ? json_node_get_string (node) : NULL;

  return text && g_utf8_validate (text, -1, NULL) ? text : "";
}

gint64
tpu_kserve_json_integer (JsonNode *node, gint64 fallback)
{
  gint64 value;

  if (holds (node, G_TYPE_INT64))
    return json_node_get_int (node);
  /* Servers that are built on Protocol Buffers put wide integers in quotes. */
  return g_ascii_string_to_signed (tpu_kserve_json_string (node), 10, G_MININT64, G_MAXINT64,
                                   &value, NULL)
             ? value
             : fallback;
}

gboolean
tpu_kserve_json_shape (JsonNode *node, TpuShape *shape)
{
  JsonNode *item;

  *shape = (TpuShape){ 0 };
  if (!node || !JSON_NODE_HOLDS_ARRAY (node))
    return FALSE;
  while ((item = tpu_kserve_json_at (node, shape->rank))) {
    gint64 size = tpu_kserve_json_integer (item, G_MININT64);

    if (shape->rank == TPU_MAX_RANK || size < TPU_DIM_FREE || size > G_MAXINT32)
      return FALSE;
    shape->dims[shape->rank++] = size;
  }
  return TRUE;
}

gboolean
tpu_kserve_json_type (JsonNode *node, TpuDataType *type)
{
  for (guint i = 0; i < G_N_ELEMENTS (types); i++) {
    if (g_str_equal (tpu_kserve_json_string (node), types[i].name)) {
      *type = i;
      return TRUE;
    }
  }
  return FALSE;
}

const gchar *
tpu_kserve_type_name (TpuDataType type)
{
  return types[type].name;
}

guint
tpu_kserve_type_size (TpuDataType type)
{
  return types[type].size;
}

void
tpu_kserve_json_append_shape (GString *text, const TpuShape *shape)
{
  g_string_append_c (text, '[');
  for (guint i = 0; i < shape->rank; i++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? "," : "", shape->dims[i]);
  g_string_append_c (text, ']');
}
