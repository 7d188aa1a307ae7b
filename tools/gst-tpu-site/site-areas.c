/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-areas.h"

#include <gst/tpu/tpu.h>
#include <json-glib/json-glib.h>

/* The parser recurses for each bracket, and the most areas have no more than this. */
#define MAX_BRACKETS (1 + 64 * (2 + 64))

static gchar *
refuse (GError **error, const gchar *text)
{
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA, text);
  return NULL;
}

static gboolean
append_points (GString *text, GVariantIter *points)
{
  gdouble point[2];

  while (g_variant_iter_next (points, "(dd)", &point[0], &point[1]))
    for (guint i = 0; i < 2; i++) {
      gchar number[G_ASCII_DTOSTR_BUF_SIZE];

      if (!(point[i] >= 0 && point[i] <= 1))
        return FALSE;
      g_ascii_formatd (number, sizeof number, "%.2f", point[i] * 100);
      g_string_append_printf (text, "%c%s%%", i ? ',' : ' ', number);
    }
  return TRUE;
}

gchar *
site_read_areas (const gchar *json, gsize size, gboolean are_lines, GError **error)
{
  g_autoptr (JsonParser) parser = json_parser_new ();
  g_autoptr (GVariant) areas = NULL, read = NULL;
  g_autoptr (GString) text = g_string_new (NULL);
  guint n_brackets = 0;

  for (gsize i = 0; i < size; i++)
    n_brackets += json[i] == '[' || json[i] == '{';
  /* json_gvariant_deserialize_data() would leak its parser on bad JSON. */
  if (n_brackets > 0 && n_brackets <= MAX_BRACKETS &&
      json_parser_load_from_data (parser, json, (gssize) size, NULL) &&
      json_parser_get_root (parser))
    areas = json_gvariant_deserialize (json_parser_get_root (parser), "a(sa(dd))", NULL);
  if (!areas)
    return refuse (error, "Send a list of up to 64 [NAME, [[X, Y], ...]], as JSON.");
  g_variant_take_ref (areas);
  for (gsize i = 0; i < g_variant_n_children (areas); i++) {
    g_autoptr (GVariantIter) points = NULL;
    const gchar *name;

    g_variant_get_child (areas, i, "(&sa(dd))", &name, &points);
    if (!*name || strpbrk (name, ":;\r\n"))
      return refuse (error, "Give each a name, with no colon or semicolon in it.");
    g_string_append_printf (text, "%s%s:", i ? "; " : "", name);
    if (!append_points (text, points))
      return refuse (error, "X and Y are shares of the picture, from 0 to 1.");
  }
  read = gst_tpu_parse_areas (text->str, are_lines, 1000, 1000, error);
  return read ? g_string_free (g_steal_pointer (&text), FALSE) : NULL;
}
