/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuareas.h"

#include "result/tpu-zones.h"

GVariant *
gst_tpu_parse_areas (const gchar *text, gboolean are_lines, guint width, guint height,
                     GError **error)
{
  g_autoptr (TpuZones) written = NULL, placed = NULL;
  GVariantBuilder areas;

  g_return_val_if_fail (width > 0 && height > 0, NULL);

  written = are_lines ? tpu_zones_parse_lines (text, error) : tpu_zones_parse (text, error);
  if (!written)
    return NULL;
  placed = tpu_zones_resolve (written, width, height);
  g_variant_builder_init (&areas, G_VARIANT_TYPE ("a(sa(dd))"));
  for (guint i = 0; i < tpu_zones_get_count (placed); i++) {
    const TpuOutline *outline = tpu_zones_get_outline (placed, i);
    GVariantBuilder points;

    g_variant_builder_init (&points, G_VARIANT_TYPE ("a(dd)"));
    for (guint p = 0; p < outline->n_points; p++)
      g_variant_builder_add (&points, "(dd)", (gdouble) outline->points[p].x / width,
                             (gdouble) outline->points[p].y / height);
    g_variant_builder_add (&areas, "(sa(dd))", outline->name, &points);
  }
  return g_variant_ref_sink (g_variant_builder_end (&areas));
}
