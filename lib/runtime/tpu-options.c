/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-options.h"

#include "tpu-private.h"

#include <string.h>

static gboolean
has_id (gconstpointer device, gconstpointer id)
{
  return g_ascii_strcasecmp (((const TpuDevice *) device)->id, id) == 0;
}

GStrv
tpu_options_split (const gchar *text, const gchar *separators)
{
  g_autoptr (GStrvBuilder) items = g_strv_builder_new ();
  g_autoptr (GString) item = g_string_new (NULL);

  for (const gchar *at = text ? text : ""; *at; at++) {
    if (strchr (separators, *at)) {
      g_strv_builder_add (items, item->str);
      g_string_truncate (item, 0);
      continue;
    }
    if (g_str_has_prefix (at, "\\,"))
      at++;
    g_string_append_c (item, *at);
  }
  g_strv_builder_add (items, item->str);
  return g_strv_builder_end (items);
}

GHashTable *
tpu_options_parse (const gchar *text, TpuDevice *device, const GPtrArray *devices, GError **error)
{
  g_autoptr (GHashTable) options = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr (GHashTable) specific = g_hash_table_new (g_str_hash, g_str_equal);
  g_auto (GStrv) items = tpu_options_split (text, ",");

  for (gchar **item = items; *item; item++) {
    gchar *name = g_strstrip (*item), *value = strchr (name, '='), *slash;

    if (*name == '\0')
      continue;
    if (!value || value == name) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "The option '%s' is not of the form name=value. Write options as "
                   "name=value,DEVICE/name=value, and a comma inside a value as \\,.",
                   name);
      return NULL;
    }
    *value++ = '\0';
    g_strchomp (name);

    if ((slash = strchr (name, '/'))) {
      *slash = '\0';
      if (!g_ptr_array_find_with_equal_func ((GPtrArray *) devices, name, has_id, NULL)) {
        g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                     "The option '%s' is for '%s', where the model does not run. Add that to "
                     "device=, or drop the option.",
                     slash + 1, name);
        return NULL;
      }
      if (!has_id (device, name))
        continue;
      name = slash + 1;
      g_hash_table_add (specific, name);
    } else if (g_hash_table_contains (specific, name)) {
      continue;
    }
    g_hash_table_insert (options, g_strdup (name), g_strdup (g_strchug (value)));
  }
  return g_steal_pointer (&options);
}

static gboolean
differs_in (gpointer name, gpointer value, gpointer other)
{
  return g_strcmp0 (value, g_hash_table_lookup (other, name)) != 0;
}

gboolean
tpu_options_equal (GHashTable *a, GHashTable *b)
{
  return g_hash_table_size (a) == g_hash_table_size (b) && !g_hash_table_find (a, differs_in, b);
}
