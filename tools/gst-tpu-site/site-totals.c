/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-totals.h"

#include <gst/tpu/tpu.h>

enum {
  ZONES,
  LINES,
  N_LISTS
};

/* The arrays in the property `counts`. */
static const gchar *const list_names[N_LISTS] = { "zones", "lines" };

typedef struct {
  GstStructure *fields; /* as in `counts` */
  gboolean is_saved;    /* it is from an earlier run, and the tputrack has not been given it */
} Total;

struct _SiteTotals {
  GstElement *track;
  GHashTable *by_name[N_LISTS]; /* owns each Total */
  GPtrArray *present[N_LISTS];  /* Total, in the order of the places */
};

static void
free_total (gpointer data)
{
  gst_structure_free (((Total *) data)->fields);
  g_free (data);
}

/* Returns: (transfer none): the total of @name, which starts at 0 */
static Total *
get_total (SiteTotals *totals, guint list, const gchar *name)
{
  Total *total = g_hash_table_lookup (totals->by_name[list], name);

  if (total)
    return total;
  total = g_new0 (Total, 1);
  total->fields = gst_structure_new ("total", "name", G_TYPE_STRING, name, "in", G_TYPE_UINT, 0,
                                     "out", G_TYPE_UINT, 0, NULL);
  if (list == ZONES)
    gst_structure_set (total->fields, "inside", G_TYPE_UINT, 0, "moving", G_TYPE_UINT, 0,
                       "stationary", G_TYPE_UINT, 0, NULL);
  g_hash_table_insert (totals->by_name[list], g_strdup (name), total);
  return total;
}

static void
read_counts (SiteTotals *totals, const GstStructure *counts, gboolean are_saved)
{
  for (guint list = 0; list < N_LISTS; list++) {
    const GValue *array = gst_structure_get_value (counts, list_names[list]);

    for (guint i = 0; array && i < gst_value_array_get_size (array); i++) {
      const GstStructure *fields = gst_value_get_structure (gst_value_array_get_value (array, i));
      Total *total = get_total (totals, list, gst_structure_get_string (fields, "name"));

      gst_structure_free (total->fields);
      *total = (Total){ gst_structure_copy (fields), are_saved };
    }
  }
}

static void
read_track (SiteTotals *totals)
{
  g_autoptr (GstStructure) counts = NULL;

  g_object_get (totals->track, "counts", &counts, NULL);
  read_counts (totals, counts, FALSE);
}

/* Sets one array of @counts to the Totals in @chosen. */
static void
write_list (GstStructure *counts, guint list, const GPtrArray *chosen)
{
  GValue array = G_VALUE_INIT;

  gst_value_array_init (&array, chosen->len);
  for (guint i = 0; i < chosen->len; i++) {
    GValue item = G_VALUE_INIT;

    gst_value_set_structure (g_value_init (&item, GST_TYPE_STRUCTURE),
                             ((const Total *) chosen->pdata[i])->fields);
    gst_value_array_append_and_take_value (&array, &item);
  }
  gst_structure_take_value (counts, list_names[list], &array);
}

SiteTotals *
site_totals_new (GstElement *track, const gchar *saved)
{
  g_autoptr (GstStructure) counts = saved ? gst_structure_new_from_string (saved) : NULL;
  SiteTotals *totals = g_new0 (SiteTotals, 1);

  totals->track = track;
  for (guint list = 0; list < N_LISTS; list++) {
    totals->by_name[list] = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_total);
    totals->present[list] = g_ptr_array_new ();
  }
  if (counts)
    read_counts (totals, counts, TRUE);
  return totals;
}

void
site_totals_free (SiteTotals *totals)
{
  for (guint list = 0; list < N_LISTS; list++) {
    g_hash_table_unref (totals->by_name[list]);
    g_ptr_array_unref (totals->present[list]);
  }
  g_free (totals);
}

static void
add_places (SiteTotals *totals, guint list, const gchar *areas)
{
  g_autoptr (GVariant) parsed = gst_tpu_parse_areas (areas, list == LINES, 1, 1, NULL);

  for (gsize i = 0; parsed && i < g_variant_n_children (parsed); i++) {
    const gchar *name;
    Total *total;

    g_variant_get_child (parsed, i, "(&s*)", &name, NULL);
    total = get_total (totals, list, name);
    if (!g_ptr_array_find (totals->present[list], total, NULL))
      g_ptr_array_add (totals->present[list], total);
  }
}

void
site_totals_set_places (SiteTotals *totals, const gchar *regions, const gchar *zones,
                        const gchar *lines)
{
  g_autoptr (GstStructure) presets = gst_structure_new_empty ("tpu-counts");

  for (guint list = 0; list < N_LISTS; list++)
    g_ptr_array_set_size (totals->present[list], 0);
  add_places (totals, ZONES, regions);
  add_places (totals, ZONES, zones);
  add_places (totals, LINES, lines);

  for (guint list = 0; list < N_LISTS; list++) {
    g_autoptr (GPtrArray) saved = g_ptr_array_new ();

    for (guint i = 0; i < totals->present[list]->len; i++) {
      Total *total = totals->present[list]->pdata[i];

      if (total->is_saved)
        g_ptr_array_add (saved, total);
      total->is_saved = FALSE;
    }
    write_list (presets, list, saved);
  }
  g_object_set (totals->track, "counts", presets, NULL);
}

GstStructure *
site_totals_get_present (SiteTotals *totals)
{
  GstStructure *counts = gst_structure_new_empty ("tpu-counts");

  read_track (totals);
  for (guint list = 0; list < N_LISTS; list++)
    write_list (counts, list, totals->present[list]);
  return counts;
}

static void
collect (gpointer name, gpointer total, gpointer all)
{
  g_ptr_array_add (all, total);
}

gchar *
site_totals_to_string (SiteTotals *totals)
{
  g_autoptr (GstStructure) counts = gst_structure_new_empty ("tpu-counts");

  read_track (totals);
  for (guint list = 0; list < N_LISTS; list++) {
    g_autoptr (GPtrArray) all = g_ptr_array_new ();

    g_hash_table_foreach (totals->by_name[list], collect, all);
    write_list (counts, list, all);
  }
  return gst_structure_to_string (counts);
}
