/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the site's file says about one element. The element's own properties are the schema. */

#pragma once

#include "site-yaml.h"

#include <gst/gst.h>

typedef struct {
  GObjectClass *klass;
  GstStructure *properties; /* named after the element's factory */
  GstStructure *lines;      /* for each property, where the file sets it */
} SiteElement;

/* Returns: (transfer full) (nullable): NULL if GStreamer has no element @factory */
SiteElement *site_element_new (const gchar *factory, GError **error);
void site_element_free (SiteElement *element);

/* Whether the file may set the property @name. */
gboolean site_element_takes (const SiteElement *element, const gchar *name);

/* Adds those properties' names to @names, which does not own them. */
void site_element_list (const SiteElement *element, GPtrArray *names);

/* Sets the property @name from @value. An empty value goes back to the element's default. */
gboolean site_element_read (SiteElement *element, SiteYaml *yaml, const gchar *name,
                            yaml_node_t *value, GError **error);

/* Gives @element the property @name of @from, unless it has its own. */
void site_element_inherit (SiteElement *element, const SiteElement *from, const gchar *name);

/* Returns: (transfer floating): the real element, with @properties set */
GstElement *site_element_make (const GstStructure *properties);

/* Returns: (transfer full): @text as a path that starts at the folder of @yaml */
gchar *site_resolve_path (const SiteYaml *yaml, const gchar *text);

/* Returns: the one of @names that is most like @name */
const gchar *site_find_nearest (const gchar *name, const GPtrArray *names);
