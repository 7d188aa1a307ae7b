/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-totals.h"

#include <gst/tpu/tpu.h>

/* The arrays in the property `counts`. */
static const gchar *const lists[] = { "zones", "lines" };

/* Returns: (transfer none) (nullable): the total at @index in @list of @counts (nullable) */
static const GValue *
get_total (const GstStructure *counts, const gchar *list, guint index)
{
  const GValue *totals = counts ? gst_structure_get_value (counts, list) : NULL;

  return totals && index < gst_value_array_get_size (totals)
             ? gst_value_array_get_value (totals, index)
             : NULL;
}

static const gchar *
get_name (const GValue *total)
{
  return gst_structure_get_string (gst_value_get_structure (total), "name");
}

static const GValue *
find_total (const GstStructure *counts, const gchar *list, const gchar *name)
{
  const GValue *total;

  for (guint i = 0; (total = get_total (counts, list, i)); i++)
    if (g_strcmp0 (get_name (total), name) == 0)
      break;
  return total;
}

gchar *
site_totals_merge (GstElement *track, const gchar *saved)
{
  g_autoptr (GstStructure) old = saved ? gst_structure_new_from_string (saved) : NULL;
  g_autoptr (GstStructure) counts = NULL;

  g_object_get (track, "counts", &counts, NULL);
  for (guint k = 0; k < G_N_ELEMENTS (lists); k++) {
    GValue all = G_VALUE_INIT;
    const GValue *total;

    gst_value_init_and_copy (&all, gst_structure_get_value (counts, lists[k]));
    for (guint i = 0; (total = get_total (old, lists[k], i)); i++)
      if (!find_total (counts, lists[k], get_name (total)))
        gst_value_array_append_value (&all, total);
    gst_structure_take_value (counts, lists[k], &all);
  }
  return gst_structure_to_string (counts);
}

void
site_totals_restore (GstElement *track, const gchar *saved, const gchar *areas, gboolean are_lines)
{
  const gchar *list = lists[are_lines];
  g_autoptr (GVariant) parsed = gst_tpu_parse_areas (areas, are_lines, 1, 1, NULL);
  g_autoptr (GstStructure) old = saved ? gst_structure_new_from_string (saved) : NULL;
  g_autoptr (GstStructure) counts = NULL, presets = gst_structure_new_empty ("counts");
  GValue missing = G_VALUE_INIT;

  g_object_get (track, "counts", &counts, NULL);
  gst_value_array_init (&missing, 0);
  for (gsize i = 0; parsed && i < g_variant_n_children (parsed); i++) {
    g_auto (GValue) zeros = G_VALUE_INIT;
    const GValue *total;
    const gchar *name;

    g_variant_get_child (parsed, i, "(&s*)", &name, NULL);
    g_value_take_boxed (g_value_init (&zeros, GST_TYPE_STRUCTURE),
                        gst_structure_new ("total", "name", G_TYPE_STRING, name, NULL));
    total = find_total (old, list, name);
    if (!find_total (counts, list, name))
      gst_value_array_append_value (&missing, total ? total : &zeros);
  }
  gst_structure_take_value (presets, list, &missing);
  g_object_set (track, "counts", presets, NULL);
}
