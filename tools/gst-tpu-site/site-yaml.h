/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The site's file as a tree of YAML nodes, and errors that point into it. */

#pragma once

#include <gio/gio.h>
#include <yaml.h>

typedef struct {
  const gchar *path;
  yaml_document_t document;
} SiteYaml;

/* Called for each entry of a mapping. @name is the key in lower case, with - for _ and space. */
typedef gboolean (*SiteEntryFunc) (SiteYaml *yaml, const gchar *name, yaml_node_t *key,
                                   yaml_node_t *value, gpointer data, GError **error);

/* Reads no more than @most bytes, so a wrong path to a disk or a film costs nothing.
 * Returns: (transfer full) (nullable): those @size bytes, and a 0 after them */
gchar *site_read_start (const gchar *path, gsize most, gsize *size, GError **error);

/* @path must outlive the result. Returns: (transfer full) (nullable) */
SiteYaml *site_yaml_load (const gchar *path, GError **error);
void site_yaml_free (SiteYaml *yaml);

guint site_yaml_get_line (const yaml_node_t *node);

/* Returns: (nullable): the text of a scalar; NULL for a list or a mapping */
const gchar *site_yaml_get_text (const yaml_node_t *node);

/* Whether @node is left empty, or is ~ or null. */
gboolean site_yaml_is_null (const yaml_node_t *node);

/* Sets @error to the message, after the file's name and the line of @node. Returns: FALSE */
gboolean site_yaml_refuse (SiteYaml *yaml, const yaml_node_t *node, GError **error,
                           const gchar *format, ...) G_GNUC_PRINTF (4, 5);

/* Fails if @mapping is something else, or has a key twice. */
gboolean site_yaml_foreach (SiteYaml *yaml, yaml_node_t *mapping, SiteEntryFunc func, gpointer data,
                            GError **error);

/* Returns: (transfer full) (nullable): a scalar's text, or the items of a list or the "KEY: VALUE"
 * of a mapping, with @separator between them */
gchar *site_yaml_join (SiteYaml *yaml, yaml_node_t *node, const gchar *separator, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SiteYaml, site_yaml_free)
