/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-yaml.h"

#define MAX_FILE_SIZE ((gsize) 256 * 1024)
/* The parser's time grows with the square of the depth. */
#define MAX_DEPTH 16

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (yaml_parser_t, yaml_parser_delete)

static gboolean
refuse_line (const gchar *path, gsize line, const gchar *message, GError **error)
{
  g_set_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA, "%s:%zu: %s", path, line, message);
  return FALSE;
}

static gboolean
refuse_syntax (const gchar *path, const yaml_parser_t *parser, GError **error)
{
  g_autofree gchar *message = g_strdup_printf (
      "This is not YAML: %s. %s", parser->problem,
      parser->error == YAML_READER_ERROR
          ? "Save the file as UTF-8."
          : "Indent with spaces, not tabs, and put a value that has ': ' or '#' in it between "
            "quotes. "
            "Pasted text may also have no-break spaces or lines of ```, which must go.");

  return refuse_line (path, parser->problem_mark.line + 1, message, error);
}

/* Reads through @text without building anything. */
static gboolean
check_shape (const gchar *path, const guchar *text, gsize size, GError **error)
{
  g_auto (yaml_parser_t) parser = { 0 };
  yaml_event_type_t type = YAML_NO_EVENT;
  guint depth = 0, n_trees = 0;

  yaml_parser_initialize (&parser);
  yaml_parser_set_input_string (&parser, text, size);
  while (type != YAML_STREAM_END_EVENT) {
    yaml_event_t event;
    gsize line;

    if (!yaml_parser_parse (&parser, &event))
      return refuse_syntax (path, &parser, error);
    type = event.type;
    line = event.start_mark.line + 1;
    yaml_event_delete (&event);
    if (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT)
      n_trees += depth++ == 0;
    depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
    if (depth > MAX_DEPTH)
      return refuse_line (
          path, line,
          "This is nested more than " G_STRINGIFY (MAX_DEPTH) " levels deep, which no setting is.",
          error);
    if (n_trees > 1)
      return refuse_line (path, line, "A second document begins here. Remove the '---'.", error);
  }
  return TRUE;
}

gchar *
site_read_start (const gchar *path, gsize most, gsize *size, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (GFileInputStream) stream = g_file_read (file, NULL, error);
  g_autofree gchar *text = g_malloc (most + 1);

  if (!stream || !g_input_stream_read_all (G_INPUT_STREAM (stream), text, most, size, NULL, error))
    return NULL;
  text[*size] = '\0';
  return g_steal_pointer (&text);
}

SiteYaml *
site_yaml_load (const gchar *path, GError **error)
{
  gsize size;
  g_autofree guchar *text = (guchar *) site_read_start (path, MAX_FILE_SIZE + 1, &size, error);
  g_autoptr (SiteYaml) yaml = g_new0 (SiteYaml, 1);
  g_auto (yaml_parser_t) parser = { 0 };

  if (!text)
    return NULL;
  if (size > MAX_FILE_SIZE) {
    refuse_line (path, 1, "A site's file has at most 256 KiB. Is this the right file?", error);
    return NULL;
  }
  if (!check_shape (path, text, size, error))
    return NULL;
  yaml->path = path;
  yaml_parser_initialize (&parser);
  yaml_parser_set_input_string (&parser, text, size);
  if (!yaml_parser_load (&parser, &yaml->document))
    refuse_syntax (path, &parser, error);
  else if (!yaml_document_get_root_node (&yaml->document))
    refuse_line (path, 1, "The file is empty. It needs a 'model' and 'cameras'.", error);
  else
    return g_steal_pointer (&yaml);
  return NULL;
}

void
site_yaml_free (SiteYaml *yaml)
{
  yaml_document_delete (&yaml->document);
  g_free (yaml);
}

guint
site_yaml_get_line (const yaml_node_t *node)
{
  return node->start_mark.line + 1;
}

const gchar *
site_yaml_get_text (const yaml_node_t *node)
{
  return node->type == YAML_SCALAR_NODE ? (const gchar *) node->data.scalar.value : NULL;
}

gboolean
site_yaml_is_null (const yaml_node_t *node)
{
  const gchar *text = site_yaml_get_text (node);

  return text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
         (!*text || g_str_equal (text, "~") || g_ascii_strcasecmp (text, "null") == 0);
}

gboolean
site_yaml_refuse (SiteYaml *yaml, const yaml_node_t *node, GError **error, const gchar *format, ...)
{
  g_autofree gchar *message = NULL;
  va_list values;

  va_start (values, format);
  message = g_strdup_vprintf (format, values);
  va_end (values);
  return refuse_line (yaml->path, site_yaml_get_line (node), message, error);
}

gboolean
site_yaml_foreach (SiteYaml *yaml, yaml_node_t *mapping, SiteEntryFunc func, gpointer data,
                   GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  if (mapping->type != YAML_MAPPING_NODE)
    return site_yaml_refuse (yaml, mapping, error, "Lines of the form 'NAME: VALUE' belong here.");
  for (yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
       pair < mapping->data.mapping.pairs.top; pair++) {
    yaml_node_t *key = yaml_document_get_node (&yaml->document, pair->key);
    const gchar *text = site_yaml_get_text (key);
    gchar *name;

    /* An address may hold a password, which no message must repeat. */
    if (!text || !*text || strstr (text, "://"))
      return site_yaml_refuse (yaml, key, error, "A name belongs before this line's ': '.");
    name = g_strdelimit (g_ascii_strdown (text, -1), "_ ", '-');
    if (!g_hash_table_add (seen, name))
      return site_yaml_refuse (yaml, key, error, "'%s' is given twice. Remove one.", text);
    if (!func (yaml, name, key, yaml_document_get_node (&yaml->document, pair->value), data, error))
      return FALSE;
  }
  return TRUE;
}

gchar *
site_yaml_join (SiteYaml *yaml, yaml_node_t *node, const gchar *separator, GError **error)
{
  gboolean is_list = node->type == YAML_SEQUENCE_NODE;
  g_autoptr (GString) joined = NULL;
  gsize count;

  if (node->type == YAML_SCALAR_NODE)
    return g_strdup (site_yaml_get_text (node));
  joined = g_string_new (NULL);
  count = is_list ? node->data.sequence.items.top - node->data.sequence.items.start
                  : node->data.mapping.pairs.top - node->data.mapping.pairs.start;
  for (gsize i = 0; i < count; i++) {
    yaml_node_t *item =
        is_list ? yaml_document_get_node (&yaml->document, node->data.sequence.items.start[i])
                : node;
    const gchar *key = "", *text = site_yaml_get_text (item);

    /* To YAML, the item "- gate: 0,0 1,1" of a list is a mapping with one entry. */
    if (item->type == YAML_MAPPING_NODE &&
        (!is_list || item->data.mapping.pairs.top - item->data.mapping.pairs.start == 1)) {
      const yaml_node_pair_t *pair = &item->data.mapping.pairs.start[is_list ? 0 : i];

      key = site_yaml_get_text (yaml_document_get_node (&yaml->document, pair->key));
      text = site_yaml_get_text (yaml_document_get_node (&yaml->document, pair->value));
    }
    if (!key || !text) {
      site_yaml_refuse (yaml, item, error, "Write this as one text, as the element takes it.");
      return NULL;
    }
    if (joined->len > MAX_FILE_SIZE) {
      site_yaml_refuse (yaml, node, error,
                        "With its aliases, this list has more than 256 KiB. Shorten it.");
      return NULL;
    }
    g_string_append_printf (joined, "%s%s%s%s", i ? separator : "", key, *key ? ": " : "", text);
  }
  return g_string_free (g_steal_pointer (&joined), FALSE);
}
