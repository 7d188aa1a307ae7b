/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-chance.h"

#include "gst/tpu-test-element.h"

#include <glib/gstdio.h>

guint64
get_setting (const gchar *variable, guint64 usual)
{
  const gchar *text = g_getenv (variable);

  return text ? g_ascii_strtoull (text, NULL, 10) : usual;
}

guint
roll (guint range)
{
  static GRand *rng;

  if (!rng)
    rng = g_rand_new_with_seed (get_setting ("TEST_STRESS_SEED", 1));
  return g_rand_int_range (rng, 0, (gint32) range);
}

GRand *
dice_new (void)
{
  return g_rand_new_with_seed (roll (G_MAXINT32));
}

GstElement *
get_element (GstElement *pipeline, const gchar *name)
{
  GstElement *element = gst_bin_get_by_name (GST_BIN (pipeline), name);

  g_assert_nonnull (element);
  gst_object_unref (element);
  return element;
}

static void
set_at_random (GstElement *pipeline, const Property *property)
{
  g_auto (GStrv) values = g_strsplit (property->values, "|", 0);

  gst_util_set_object_arg (G_OBJECT (get_element (pipeline, property->element)), property->name,
                           values[roll (g_strv_length (values))]);
}

void
choose_properties (GstElement *pipeline, guint kind, const Property *table)
{
  for (; table->name; table++) {
    if (!(table->flags & 1 << kind) && ((table->flags & NEEDED) || roll (2)))
      set_at_random (pipeline, table);
  }
}

void
change_property (GstElement *pipeline, guint kind, const Property *table, const gchar *name)
{
  const Property *chosen = NULL;

  for (guint count = 0; table->name; table++) {
    if (!(table->flags & 1 << kind) && (!name || g_str_equal (name, table->name)) &&
        roll (++count) == 0)
      chosen = table;
  }
  g_assert (chosen != NULL);
  set_at_random (pipeline, chosen);
}

void
write_model (const gchar *name, const gchar *words, const gchar *description)
{
  g_autofree gchar *text = g_strconcat ("MOCK ", words, NULL);
  g_autofree gchar *path = test_write_file (name, text, -1), *folder = g_path_get_dirname (path);

  install_plugin ();
  fail_unless (g_chdir (folder) == 0);
  if (description) {
    g_autofree gchar *beside = g_strconcat (name, ".description", NULL);
    g_autofree gchar *whole = g_strconcat ("[description]\nversion=1\n", description, NULL);

    g_free (test_write_file (beside, whole, -1));
  }
}
