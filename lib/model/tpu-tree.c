/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tree.h"

#include "runtime/tpu-error.h"
#include "tpu-text.h"

#include <math.h>
#include <string.h>
#include <yaml.h>

#define TOO_DEEP "it nests more than " G_STRINGIFY (TPU_MAX_TREE_DEPTH) " levels deep"
#define TOO_MANY "it has more than " G_STRINGIFY (TPU_MAX_TREE_VALUES) " values"

/* Of \uXXXX. */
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
 * of several values leaks all but the last. Its extensions, comments and single quotes, could hide
 * these. Returns: the fault on @line, or NULL */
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
        return TOO_DEEP;
      if (++count > TPU_MAX_TREE_VALUES)
        return TOO_MANY;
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

/* The containers that are open, each with the key that awaits its value. */
typedef struct {
  JsonNode *root;
  JsonNode *open[TPU_MAX_TREE_DEPTH];
  gchar *key;
  guint depth, count;
} Builder;

/* Takes @node. Returns: why it has no place, or NULL */
static const gchar *
builder_add (Builder *builder, JsonNode *node)
{
  JsonNode *parent = builder->depth > 0 ? builder->open[builder->depth - 1] : NULL;
  g_autofree gchar *key = g_steal_pointer (&builder->key);
  g_autoptr (JsonNode) owned = node;

  if (++builder->count > TPU_MAX_TREE_VALUES)
    return TOO_MANY;
  if (!parent) {
    builder->root = g_steal_pointer (&owned);
  } else if (JSON_NODE_HOLDS_ARRAY (parent)) {
    json_array_add_element (json_node_get_array (parent), g_steal_pointer (&owned));
  } else if (key) {
    json_object_set_member (json_node_get_object (parent), key, g_steal_pointer (&owned));
  } else if (!JSON_NODE_HOLDS_VALUE (node)) {
    return "a key is not text";
  } else if (json_object_has_member (json_node_get_object (parent), json_node_get_string (node))) {
    return "a key comes twice";
  } else {
    builder->key = json_node_dup_string (node);
  }
  return NULL;
}

static const gchar *
builder_open (Builder *builder, JsonNodeType type)
{
  JsonNode *node = json_node_new (type);
  const gchar *fault;

  if (type == JSON_NODE_ARRAY)
    json_node_take_array (node, json_array_new ());
  else
    json_node_take_object (node, json_object_new ());
  fault = builder_add (builder, node);
  if (!fault)
    builder->open[builder->depth++] = node;
  return fault;
}

static const gchar *
builder_feed (Builder *builder, const yaml_event_t *event)
{
  switch (event->type) {
    case YAML_SCALAR_EVENT:
      return builder_add (
          builder, json_node_init_string (json_node_alloc (), (gchar *) event->data.scalar.value));
    case YAML_ALIAS_EVENT:
      /* Expanding aliases lets a small file take any amount of memory. */
      return builder_add (builder, json_node_new (JSON_NODE_NULL));
    case YAML_SEQUENCE_START_EVENT:
    case YAML_MAPPING_START_EVENT:
      if (builder->depth == TPU_MAX_TREE_DEPTH)
        return TOO_DEEP;
      return builder_open (builder, event->type == YAML_SEQUENCE_START_EVENT ? JSON_NODE_ARRAY
                                                                             : JSON_NODE_OBJECT);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
      builder->depth--;
      return NULL;
    default:
      return NULL;
  }
}

JsonNode *
tpu_tree_from_yaml (const gchar *text, GError **error)
{
  Builder builder = { 0 };
  const gchar *fault = NULL;
  yaml_parser_t parser;
  gboolean done = FALSE;
  gsize line = 0;

  yaml_parser_initialize (&parser);
  yaml_parser_set_input_string (&parser, (const guchar *) text, strlen (text));
  while (!done && !fault) {
    yaml_event_t event;

    if (!yaml_parser_parse (&parser, &event)) {
      fault = parser.problem ? parser.problem : "out of memory";
      line = parser.problem_mark.line;
      break;
    }
    done = event.type == YAML_DOCUMENT_END_EVENT || event.type == YAML_STREAM_END_EVENT;
    line = event.start_mark.line;
    fault = builder_feed (&builder, &event);
    yaml_event_delete (&event);
  }
  if (fault) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_READ, "line %" G_GSIZE_FORMAT ": %s", line + 1, fault);
    g_clear_pointer (&builder.root, json_node_unref);
  } else if (!builder.root) {
    builder.root = json_node_new (JSON_NODE_NULL);
  }
  yaml_parser_delete (&parser);
  g_free (builder.key);
  return builder.root;
}

/* What repr() prints is YAML, once tuples are lists and strings are in double quotes. People leave
 * out the space after a colon, which YAML needs. */
JsonNode *
tpu_tree_from_python (const gchar *text, GError **error)
{
  g_autoptr (GString) yaml = g_string_new (NULL);
  gchar quote = 0;

  for (const gchar *at = text; *at; at++) {
    if (quote && *at == '\\' && at[1]) {
      if (*++at != '\'')
        g_string_append_c (yaml, '\\');
      g_string_append_c (yaml, *at);
    } else if (quote ? *at == quote : *at == '\'' || *at == '"') {
      quote = quote ? 0 : *at;
      g_string_append_c (yaml, '"');
    } else if (*at == '"') {
      g_string_append (yaml, "\\\"");
    } else if (!quote && (*at == '(' || *at == ')')) {
      g_string_append_c (yaml, *at == '(' ? '[' : ']');
    } else if (!quote && *at == ':') {
      g_string_append (yaml, ": ");
    } else {
      g_string_append_c (yaml, *at);
    }
  }
  return tpu_tree_from_yaml (yaml->str, error);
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
