/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpucounts.h"

#include "base/tpu-error.h"

/* Sets @field of @parent to an array of structures called @kind. Names are the user's text, so they
 * are values, and not the names of fields. */
static void
add_counts (GstStructure *parent, const gchar *field, const gchar *kind, const GArray *counts,
            gboolean of_lines)
{
  GValue list = G_VALUE_INIT;

  gst_value_array_init (&list, counts->len);
  for (guint i = 0; i < counts->len; i++) {
    const TpuCount *count = &g_array_index (counts, TpuCount, i);
    GValue item = G_VALUE_INIT;
    GstStructure *one;

    if (count->is_line != of_lines)
      continue;
    one = gst_structure_new (kind, "name", G_TYPE_STRING, count->name, "in", G_TYPE_UINT64,
                             count->in, "out", G_TYPE_UINT64, count->out, NULL);
    if (!of_lines)
      gst_structure_set (one, "inside", G_TYPE_UINT, count->inside, "moving", G_TYPE_UINT,
                         count->inside - count->stationary, "stationary", G_TYPE_UINT,
                         count->stationary, NULL);
    if (count->classes)
      add_counts (one, "classes", "class", count->classes, of_lines);
    g_value_take_boxed (g_value_init (&item, GST_TYPE_STRUCTURE), one);
    gst_value_array_append_and_take_value (&list, &item);
  }
  gst_structure_take_value (parent, field, &list);
}

GstStructure *
tpu_counts_to_structure (const GArray *counts)
{
  GstStructure *all = gst_structure_new_empty ("tpu-counts");

  add_counts (all, "zones", "zone", counts, FALSE);
  add_counts (all, "lines", "line", counts, TRUE);
  return all;
}

static gboolean
refuse (GError **error, const gchar *field, const gchar *fault)
{
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "In counts=, '%s' %s. Write, for example, "
               "counts=\"tpu-counts, lines=<[line, name=door, in=120, out=80]>\".",
               field, fault);
  return FALSE;
}

/* GStreamer guesses the type of a typed value, so names and numbers are both read from text. */
static gboolean
read_field (const gchar *field, const GValue *value, TpuCount *count, GError **error)
{
  static const gchar *const ignored[] = { "inside", "moving", "stationary", NULL };
  g_autofree gchar *text =
      G_VALUE_HOLDS_STRING (value) ? g_value_dup_string (value) : gst_value_serialize (value);
  guint64 *total = g_str_equal (field, "in")    ? &count->in
                   : g_str_equal (field, "out") ? &count->out
                                                : NULL;

  if (total)
    return (text && g_ascii_string_to_unsigned (text, 10, 0, G_MAXINT64, total, NULL)) ||
           refuse (error, field, "must be a whole number, 0 or more");
  if (!g_str_equal (field, "name"))
    return g_strv_contains (ignored, field) || refuse (error, field, "is not name, in or out");
  if (!text || !g_utf8_validate (text, -1, NULL) || G_VALUE_HOLDS_BOOLEAN (value))
    return refuse (error, field, "must be text; put (string) before it");
  count->name = g_ref_string_new (text);
  return TRUE;
}

/* Reads the array @list, which is the field @name, into @counts. */
static gboolean
read_list (const gchar *name, const GValue *list, gboolean of_lines, GArray *counts, GError **error)
{
  if (!GST_VALUE_HOLDS_ARRAY (list))
    return refuse (error, name, "must be an array, between < and >");
  for (guint i = 0; i < gst_value_array_get_size (list); i++) {
    const GValue *item = gst_value_array_get_value (list, i);
    const GstStructure *one = GST_VALUE_HOLDS_STRUCTURE (item) ? g_value_get_boxed (item) : NULL;
    g_autoptr (GArray) classes = tpu_counts_new ();
    TpuCount count = { .is_line = of_lines };
    gboolean ok = TRUE;

    if (!one || !gst_structure_has_field (one, "name"))
      return refuse (error, name, "has an entry without a name");
    for (gint j = 0; ok && j < gst_structure_n_fields (one); j++) {
      const gchar *field = gst_structure_nth_field_name (one, j);
      const GValue *value = gst_structure_get_value (one, field);

      ok = g_str_equal (field, "classes") && !g_str_equal (name, "classes")
               ? read_list (field, value, of_lines, classes, error)
               : read_field (field, value, &count, error);
    }
    count.classes = classes->len > 0 ? classes : NULL;
    if (ok)
      tpu_counts_add (counts, &count, 1);
    g_clear_pointer (&count.name, g_ref_string_release);
    if (!ok)
      return FALSE;
  }
  return TRUE;
}

GArray *
tpu_counts_from_structure (const GstStructure *all, GError **error)
{
  g_autoptr (GArray) counts = tpu_counts_new ();

  for (gint i = 0; i < gst_structure_n_fields (all); i++) {
    const gchar *name = gst_structure_nth_field_name (all, i);

    if (!g_str_equal (name, "zones") && !g_str_equal (name, "lines")) {
      refuse (error, name, "is not zones or lines");
      return NULL;
    }
    if (!read_list (name, gst_structure_get_value (all, name), g_str_equal (name, "lines"), counts,
                    error))
      return NULL;
  }
  return g_steal_pointer (&counts);
}
