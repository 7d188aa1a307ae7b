/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-element.h"

#include <math.h>

/* No name is longer, so a longer word is compared by its beginning. */
#define MAX_NAME 40

SiteElement *
site_element_new (const gchar *factory, GError **error)
{
  g_autoptr (GstElementFactory) found = gst_element_factory_find (factory);
  g_autoptr (GstPluginFeature) loaded =
      found ? gst_plugin_feature_load (GST_PLUGIN_FEATURE (found)) : NULL;
  SiteElement *element;

  if (!loaded) {
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                 "GStreamer has no element '%s'. Install gstreamer1.0-tpu, or set GST_PLUGIN_PATH.",
                 factory);
    return NULL;
  }
  element = g_new (SiteElement, 1);
  element->klass =
      g_type_class_ref (gst_element_factory_get_element_type (GST_ELEMENT_FACTORY (loaded)));
  element->properties = gst_structure_new_empty (factory);
  element->lines = gst_structure_new_empty ("lines");
  return element;
}

void
site_element_free (SiteElement *element)
{
  g_type_class_unref (element->klass);
  gst_structure_free (element->properties);
  gst_structure_free (element->lines);
  g_free (element);
}

gboolean
site_element_takes (const SiteElement *element, const gchar *name)
{
  /* With a model, tpuconvert converts at once, which a site never needs. */
  static const gchar *const converting[] = { "model", "description", "key-file", "trusted-key",
                                             NULL };
  GParamSpec *spec = g_object_class_find_property (element->klass, name);

  if (!spec || !(spec->flags & G_PARAM_WRITABLE) ||
      spec->owner_type != G_OBJECT_CLASS_TYPE (element->klass))
    return FALSE;
  if (gst_structure_has_name (element->properties, "tpuconvert"))
    return !g_strv_contains (converting, name);
  /* The site presets the totals from its store. */
  if (gst_structure_has_name (element->properties, "tputrack"))
    return !g_str_equal (name, "counts");
  /* The recorder's folder is `storage`, and its files have the camera's name. */
  return !gst_structure_has_name (element->properties, "tpurecord") ||
         !(g_str_equal (name, "location") || g_str_equal (name, "stream-id"));
}

void
site_element_list (const SiteElement *element, GPtrArray *names)
{
  guint count;
  g_autofree GParamSpec **specs = g_object_class_list_properties (element->klass, &count);

  for (guint i = 0; i < count; i++)
    if (site_element_takes (element, specs[i]->name))
      g_ptr_array_add (names, (gpointer) specs[i]->name);
}

/* Returns: how many letters must be added, removed or changed to make @typed into @name */
static guint
count_edits (const gchar *typed, const gchar *name)
{
  guint length = MIN (strlen (typed), MAX_NAME), row[MAX_NAME + 1];

  for (guint i = 0; i <= length; i++)
    row[i] = i;
  for (; *name; name++) {
    guint diagonal = row[0]++;

    for (guint i = 1; i <= length; i++) {
      guint changed = diagonal + (typed[i - 1] != *name);

      diagonal = row[i];
      row[i] = MIN (changed, MIN (row[i], row[i - 1]) + 1);
    }
  }
  return row[length];
}

const gchar *
site_find_nearest (const gchar *name, const GPtrArray *names)
{
  const gchar *nearest = names->pdata[0];

  for (guint i = 1; i < names->len; i++)
    if (count_edits (name, names->pdata[i]) < count_edits (name, nearest))
      nearest = names->pdata[i];
  return nearest;
}

gchar *
site_resolve_path (const SiteYaml *yaml, const gchar *text)
{
  g_autofree gchar *file = g_canonicalize_filename (yaml->path, NULL);
  g_autofree gchar *folder = g_path_get_dirname (file);

  return g_str_has_prefix (text, "~/") ? g_build_filename (g_get_home_dir (), text + 2, NULL)
                                       : g_canonicalize_filename (text, folder);
}

static gchar *
read_string (const SiteYaml *yaml, const gchar *name, const gchar *text)
{
  static const gchar *const paths[] = { "uri",         "model",     "fallback-model", "labels",
                                        "description", "cache-dir", "trusted-key",    NULL };
  gboolean is_path = g_strv_contains (paths, name) || g_str_has_suffix (name, "-file") ||
                     g_str_has_suffix (name, "location");
  g_autofree gchar *path = site_resolve_path (yaml, text);

  /* What has an @ or a : may be a mistyped address, and a key may be given as its own text. */
  if ((strpbrk (text, "@:") || g_str_equal (name, "trusted-key")) &&
      !g_file_test (path, G_FILE_TEST_EXISTS))
    is_path = FALSE;
  return g_strdup (is_path && *text && !g_str_equal (text, "-") ? path : text);
}

/* Returns: (transfer full) (nullable): what is wrong with @text */
static gchar *
read_number (GParamSpec *spec, const gchar *text, GValue *value)
{
  static const struct {
    const gchar *name;
    gdouble factor;
    gboolean is_time;
  } units[] = { { "ms", 1e6, TRUE },   { "s", 1e9, TRUE },     { "min", 60e9, TRUE },
                { "h", 3600e9, TRUE }, { "d", 86400e9, TRUE }, { "kB", 1e3, FALSE },
                { "MB", 1e6, FALSE },  { "GB", 1e9, FALSE },   { "TB", 1e12, FALSE } };
  g_autofree gchar *blurb = g_ascii_strdown (g_param_spec_get_blurb (spec), -1);
  gboolean is_time = strstr (blurb, "nanoseconds") != NULL;
  gboolean is_size = strstr (blurb, "bytes") || strstr (spec->name, "bytes");
  gboolean is_whole = !G_VALUE_HOLDS_FLOAT (value) && !G_VALUE_HOLDS_DOUBLE (value);
  g_auto (GValue) read = G_VALUE_INIT;
  gchar *rest;
  gdouble number = g_ascii_strtod (text, &rest);
  const gchar *unit = rest + strspn (rest, " ");

  if (is_time && !*unit && number > 0 && number < 1e6)
    return g_strdup_printf ("is in nanoseconds. Give a unit, as in %ss or %sms", text, text);
  for (guint i = 0; i < G_N_ELEMENTS (units); i++)
    if ((units[i].is_time ? is_time : is_size) && g_ascii_strcasecmp (unit, units[i].name) == 0) {
      number = round (number * units[i].factor);
      unit = "";
    }
  if (rest == text || *unit || !isfinite (number) || (is_whole && number != floor (number)))
    return g_strdup (is_time    ? "takes a time, such as 500ms, 5s, 10min, 2h or 30d"
                     : is_size  ? "takes a size, such as 500MB or 20GB"
                     : is_whole ? "takes a whole number"
                                : "takes a number, with a point for decimals");
  g_value_set_double (g_value_init (&read, G_TYPE_DOUBLE), number);
  /* A number that the type cannot hold comes back as another. */
  if (fabs (number) < 9e18 && g_value_transform (&read, value) &&
      g_value_transform (value, &read) && (!is_whole || g_value_get_double (&read) == number) &&
      !g_param_value_validate (spec, value))
    return NULL;
  return g_strdup_printf ("cannot be %s. Its meaning: %s", text, g_param_spec_get_blurb (spec));
}

static gchar *
read_choice (GParamSpec *spec, const gchar *text, GValue *value)
{
  g_autofree gchar *lower = g_ascii_strdown (text, -1), *all = NULL;
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  const gchar *nearest;

  if (G_IS_PARAM_SPEC_FLAGS (spec))
    g_strdelimit (lower, ", ", '+');
  if (gst_value_deserialize (value, lower) && !g_param_value_validate (spec, value))
    return NULL;
  if (G_IS_PARAM_SPEC_ENUM (spec))
    for (GEnumValue *v = G_PARAM_SPEC_ENUM (spec)->enum_class->values; v->value_nick; v++)
      g_ptr_array_add (names, (gpointer) v->value_nick);
  else
    for (GFlagsValue *v = G_PARAM_SPEC_FLAGS (spec)->flags_class->values; v->value_nick; v++)
      g_ptr_array_add (names, (gpointer) v->value_nick);
  nearest = site_find_nearest (lower, names);
  g_ptr_array_add (names, NULL);
  all = g_strjoinv (", ", (gchar **) names->pdata);
  return g_strdup_printf ("cannot be '%s'. Did you mean '%s'? The choices are %s", text, nearest,
                          all);
}

static gchar *
read_value (const SiteYaml *yaml, GParamSpec *spec, const gchar *text, GValue *value)
{
  if (G_VALUE_HOLDS_STRING (value)) {
    g_value_take_string (value, read_string (yaml, spec->name, text));
    return NULL;
  }
  if (G_VALUE_HOLDS_ENUM (value) || G_VALUE_HOLDS_FLAGS (value))
    return read_choice (spec, text, value);
  if (G_VALUE_HOLDS_BOOLEAN (value)) {
    g_value_set_boolean (value, g_ascii_strcasecmp (text, "on") == 0);
    if (g_value_get_boolean (value) || g_ascii_strcasecmp (text, "off") == 0)
      return NULL;
    return gst_value_deserialize (value, text) ? NULL : g_strdup ("takes true or false");
  }
  if (g_value_type_transformable (G_TYPE_DOUBLE, G_VALUE_TYPE (value)))
    return read_number (spec, text, value);
  return gst_value_deserialize (value, text) ? NULL : g_strdup ("cannot be read");
}

gboolean
site_element_read (SiteElement *element, SiteYaml *yaml, const gchar *name, yaml_node_t *value,
                   GError **error)
{
  GParamSpec *spec = g_object_class_find_property (element->klass, name);
  gboolean has_entries = value->type == YAML_MAPPING_NODE || g_str_equal (name, "zones") ||
                         g_str_equal (name, "lines") || g_str_has_suffix (name, "-areas");
  g_autofree gchar *text = site_yaml_join (yaml, value, has_entries ? "; " : ",", error);
  g_autofree gchar *problem = NULL;
  g_auto (GValue) read = G_VALUE_INIT;

  if (!text)
    return FALSE;
  gst_structure_remove_field (element->properties, name);
  if (site_yaml_is_null (value))
    return TRUE;
  problem = read_value (yaml, spec, g_strstrip (text), g_value_init (&read, spec->value_type));
  if (problem)
    return site_yaml_refuse (yaml, value, error, "'%s' %s.", name, problem);
  gst_structure_set_value (element->properties, name, &read);
  gst_structure_set (element->lines, name, G_TYPE_UINT, site_yaml_get_line (value), NULL);
  return TRUE;
}

void
site_element_inherit (SiteElement *element, const SiteElement *from, const gchar *name)
{
  const GValue *value = gst_structure_get_value (from->properties, name);

  if (!value || gst_structure_has_field (element->properties, name))
    return;
  gst_structure_set_value (element->properties, name, value);
  gst_structure_set_value (element->lines, name, gst_structure_get_value (from->lines, name));
}

GstElement *
site_element_make (const GstStructure *properties)
{
  GstElement *made = gst_element_factory_make (gst_structure_get_name (properties), NULL);

  for (gint i = 0; i < gst_structure_n_fields (properties); i++) {
    const gchar *name = gst_structure_nth_field_name (properties, i);

    g_object_set_property (G_OBJECT (made), name, gst_structure_get_value (properties, name));
  }
  return made;
}
