/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-yaml.h"

#include "base/tpu-error.h"

#include <string.h>
#include <yaml.h>

/* The containers that are open, each with the key that awaits its value. */
typedef struct {
  JsonNode *root;
  JsonNode *open[TPU_MAX_TREE_DEPTH];
  gchar *key;
  guint depth, count;
} Builder;

/* Adds @node (transfer full) to the open container. Returns: why that failed, or NULL */
static const gchar *
builder_add (Builder *builder, JsonNode *node)
{
  JsonNode *parent = builder->depth > 0 ? builder->open[builder->depth - 1] : NULL;
  g_autofree gchar *key = g_steal_pointer (&builder->key);
  g_autoptr (JsonNode) owned = node;

  if (++builder->count > TPU_MAX_TREE_VALUES)
    return TPU_TREE_TOO_MANY;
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
      /* An alias reads as null, since expanding aliases lets a small file take any amount of
       * memory. */
      return builder_add (builder, json_node_new (JSON_NODE_NULL));
    case YAML_SEQUENCE_START_EVENT:
    case YAML_MAPPING_START_EVENT:
      if (builder->depth == TPU_MAX_TREE_DEPTH)
        return TPU_TREE_TOO_DEEP;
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
