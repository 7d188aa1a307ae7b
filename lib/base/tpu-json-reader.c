/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-json-reader.h"

#include "tpu-error.h"
#include "tpu-text.h"

#include <math.h>
#include <string.h>

/* The length of the escape \uXXXX. */
#define UNIT_LENGTH 6

/* Returns: the UTF-16 unit that "\uXXXX" at @at spells, or 0 */
static guint
read_unit (const gchar *at)
{
  guint unit = 0;

  if (at[0] != '\\' || at[1] != 'u')
    return 0;
  for (guint i = 2; i < UNIT_LENGTH; i++) {
    if (!g_ascii_isxdigit (at[i]))
      return 0;
    unit = unit << 4 | g_ascii_xdigit_value (at[i]);
  }
  return unit;
}

/* Returns: the length of the escape at @at, or 0 if it spells no character of a C string */
static gsize
measure_escape (const gchar *at)
{
  guint unit = read_unit (at);

  if (unit == 0)
    return at[1] && strchr ("\"\\/bfnrt", at[1]) ? 2 : 0;
  if (unit < 0xd800 || unit > 0xdfff)
    return UNIT_LENGTH;
  return unit < 0xdc00 && (read_unit (at + UNIT_LENGTH) & 0xfc00) == 0xdc00 ? 2 * UNIT_LENGTH : 0;
}

/* json-glib before 1.10 recurses until the stack is gone, aborts on half a surrogate pair, and
 * of several values leaks all but the last. This refuses such text before json-glib sees it,
 * and also comments and single quotes, which json-glib accepts and which could hide those faults.
 * Returns: the fault on @line, or NULL */
static const gchar *
check_json (const gchar *text, guint *line)
{
  gboolean quoted = FALSE;
  guint depth = 0, count = 1;

  *line = 1;
  for (const gchar *at = text; *at; at++) {
    *line += *at == '\n';
    if (depth == 0 && !strchr (count == 1 ? " \t\r\n/#[{" : " \t\r\n/#", *at))
      return "all must be within one { } or [ ]";
    if (*at == '"') {
      quoted = !quoted;
    } else if (*at == '\\') {
      gsize length = quoted ? measure_escape (at) : 0;

      if (length == 0)
        return "a backslash starts no character; write \\\\ for the sign itself";
      at += length - 1;
    } else if (quoted) {
      continue;
    } else if (strchr ("/#'", *at)) {
      return "JSON has no comments or single quotes";
    } else if (strchr ("[{,", *at)) {
      if (*at != ',' && ++depth > TPU_MAX_TREE_DEPTH)
        return TPU_TREE_TOO_DEEP;
      if (++count > TPU_MAX_TREE_VALUES)
        return TPU_TREE_TOO_MANY;
    } else if (*at == ']' || *at == '}') {
      depth--;
    }
  }
  return NULL;
}

JsonNode *
tpu_tree_from_json (const gchar *text, GError **error)
{
  g_autoptr (JsonParser) parser = json_parser_new ();
  g_autoptr (GError) cause = NULL;
  JsonNode *root;
  guint line;
  const gchar *fault = check_json (text, &line);

  if (fault) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_READ, "line %u: %s", line, fault);
    return NULL;
  }
  if (!json_parser_load_from_data (parser, text, -1, &cause)) {
    /* It may quote a part of a character. */
    g_autofree gchar *message = g_utf8_make_valid (cause->message, -1);
    const gchar *place = g_str_has_prefix (message, "<data>:") ? "line " : "";

    g_set_error (error, TPU_ERROR, TPU_ERROR_READ, "%s%s", place,
                 message + (*place ? strlen ("<data>:") : 0));
    return NULL;
  }
  root = json_parser_get_root (parser);
  return root ? json_node_copy (root) : json_node_new (JSON_NODE_NULL);
}

JsonNode *
tpu_tree_from_json_bytes (gconstpointer data, gsize size)
{
  g_autofree gchar *text =
      size > 0 && g_utf8_validate_len (data, size, NULL) ? g_strndup (data, size) : NULL;

  return text ? tpu_tree_from_json (text, NULL) : NULL;
}

JsonNode *
tpu_tree_get (JsonNode *node, const gchar *key)
{
  JsonNode *member = node && JSON_NODE_HOLDS_OBJECT (node)
                         ? json_object_get_member (json_node_get_object (node), key)
                         : NULL;

  return member && !JSON_NODE_HOLDS_NULL (member) ? member : NULL;
}

guint
tpu_tree_length (JsonNode *node)
{
  return node && JSON_NODE_HOLDS_ARRAY (node) ? json_array_get_length (json_node_get_array (node))
                                              : 0;
}

JsonNode *
tpu_tree_at (JsonNode *node, guint index)
{
  JsonNode *element = index < tpu_tree_length (node)
                          ? json_array_get_element (json_node_get_array (node), index)
                          : NULL;

  return element && !JSON_NODE_HOLDS_NULL (element) ? element : NULL;
}

static GType
value_type (JsonNode *node)
{
  return node && JSON_NODE_HOLDS_VALUE (node) ? json_node_get_value_type (node) : G_TYPE_INVALID;
}

const gchar *
tpu_tree_string (JsonNode *node)
{
  return value_type (node) == G_TYPE_STRING ? json_node_get_string (node) : "";
}

gdouble
tpu_tree_number (JsonNode *node, gdouble fallback)
{
  gdouble number;

  if (value_type (node) == G_TYPE_INT64 || value_type (node) == G_TYPE_DOUBLE)
    return json_node_get_double (node);
  return tpu_text_to_number (tpu_tree_string (node), &number) ? number : fallback;
}

gint64
tpu_tree_integer (JsonNode *node, gint64 fallback)
{
  gint64 value;

  if (value_type (node) == G_TYPE_INT64)
    return json_node_get_int (node);
  return g_ascii_string_to_signed (tpu_tree_string (node), 10, G_MININT64, G_MAXINT64, &value, NULL)
             ? value
             : fallback;
}

gboolean
tpu_tree_boolean (JsonNode *node, gboolean fallback)
{
  if (value_type (node) == G_TYPE_BOOLEAN)
    return json_node_get_boolean (node);
  if (g_ascii_strcasecmp (tpu_tree_string (node), "true") == 0)
    return TRUE;
  return g_ascii_strcasecmp (tpu_tree_string (node), "false") != 0 && fallback;
}

gint
tpu_tree_count (JsonNode *node, gint most)
{
  gdouble number = tpu_tree_number (node, -1);

  return number >= 0 && number <= most && number == floor (number) ? (gint) number : -1;
}
