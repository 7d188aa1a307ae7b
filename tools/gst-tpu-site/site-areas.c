/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-areas.h"

#include <gst/tpu/tpu.h>
#include <json-glib/json-glib.h>

/* The one form that a body may have, as a regular expression. json-glib before 1.10 must see no
 * other: it recurses for each bracket, aborts on half a surrogate pair, and of several values leaks
 * all but the last. */
#define LIST_OF(item) "\\[\\s*+(?:" item "\\s*+(?:,\\s*+" item "\\s*+)*+)?\\]"
#define PAIR_OF(first, second) "\\[\\s*+" first "\\s*+,\\s*+" second "\\s*+\\]"
#define NUMBER "-?[0-9]++(?:\\.[0-9]++)?(?:[eE][-+]?[0-9]++)?"
#define UNITS "(?i:(?!0000|d[89a-f])[0-9a-f]{4}|d[89ab][0-9a-f]{2}\\\\(?-i:u)d[c-f][0-9a-f]{2})"
#define NAME "\"(?:[^\"\\\\]|\\\\[\"\\\\/bfnrt]|\\\\u" UNITS ")*+\""
#define FORM "\\A\\s*+" LIST_OF (PAIR_OF (NAME, LIST_OF (PAIR_OF (NUMBER, NUMBER)))) "\\s*+\\z"

static gboolean
has_form (const gchar *json, gsize size)
{
  g_autoptr (GRegex) form = g_regex_new (FORM, G_REGEX_RAW, 0, NULL);

  return size > 0 && g_utf8_validate_len (json, size, NULL) &&
         g_regex_match_full (form, json, (gssize) size, 0, 0, NULL, NULL);
}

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

  /* json_gvariant_deserialize_data() would leak its parser on bad JSON. */
  if (has_form (json, size) && json_parser_load_from_data (parser, json, (gssize) size, NULL))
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
