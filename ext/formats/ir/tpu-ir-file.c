/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ir-file.h"

/* The root element begins within this many bytes. */
#define LONGEST_PROLOGUE 512

guint
tpu_ir_file_probe (GBytes *xml)
{
  gsize size;
  const gchar *data = g_bytes_get_data (xml, &size);
  g_autofree gchar *start = g_strndup (size ? data : "", MIN (size, LONGEST_PROLOGUE));

  return g_regex_match_simple ("^(\xef\xbb\xbf)?\\s*(<\\?xml[^>]*>\\s*)?<net\\s", start,
                               G_REGEX_RAW, 0)
             ? 60
             : 0;
}

typedef struct {
  TpuIrFile *file;
  gboolean is_in_constant, is_in_input;
} Reading;

/* Returns: "" if there is no such attribute */
static const gchar *
get_attribute (const gchar **names, const gchar **values, const gchar *name)
{
  while (*names && !g_str_equal (*names, name))
    names++, values++;
  return *names ? *values : "";
}

static void
read_element (GMarkupParseContext *context, const gchar *element, const gchar **names,
              const gchar **values, gpointer user_data, GError **error)
{
  Reading *reading = user_data;
  TpuIrFile *file = reading->file;

  if (g_str_equal (element, "layer")) {
    const gchar *type = get_attribute (names, values, "type");
    /* A loop's body has parameters too, which lie deeper than net, layers and layer. */
    guint depth = g_slist_length ((GSList *) g_markup_parse_context_get_element_stack (context));

    reading->is_in_constant = g_str_equal (type, "Const");
    reading->is_in_input = g_str_equal (type, "Parameter") && depth == 3;
    file->is_quantised |= g_str_equal (type, "FakeQuantize");
    file->has_suppression |= strstr (type, "NonMaxSuppression") || strstr (type, "NMS");
    file->has_state |= g_str_equal (type, "ReadValue");
  } else if (g_str_equal (element, "data") && reading->is_in_input) {
    file->has_free_input |= strpbrk (get_attribute (names, values, "shape"), "?-.") != NULL;
  } else if (g_str_equal (element, "data") && reading->is_in_constant) {
    guint64 offset = g_ascii_strtoull (get_attribute (names, values, "offset"), NULL, 10);
    guint64 size = g_ascii_strtoull (get_attribute (names, values, "size"), NULL, 10);

    file->weights_size = MAX (file->weights_size, MIN (offset, G_MAXUINT64 - size) + size);
  }
}

gboolean
tpu_ir_file_read (TpuIrFile *file, GBytes *xml, const gchar *name, GError **error)
{
  static const GMarkupParser parser = { .start_element = read_element };
  Reading reading = { .file = file };
  g_autoptr (GMarkupParseContext) context = g_markup_parse_context_new (&parser, 0, &reading, NULL);
  g_autoptr (GError) cause = NULL;
  g_autofree gchar *reason = NULL;
  gsize size;
  const gchar *text = g_bytes_get_data (xml, &size);
  const gchar *start = size ? memchr (text, '<', size) : NULL; /* past any byte order mark */

  *file = (TpuIrFile){ 0 };
  if ((!start || g_markup_parse_context_parse (context, start, text + size - start, &cause)) &&
      g_markup_parse_context_end_parse (context, &cause))
    return TRUE;
  reason = g_utf8_make_valid (cause->message, -1);
  g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
               "'%s' is truncated or damaged: it is not whole XML (%s). Download or export it "
               "again.",
               name, reason);
  return FALSE;
}

static gboolean
write_shape (const GMatchInfo *match, GString *out, gpointer user_data)
{
  const TpuLayer **next = user_data;
  const TpuShape *shape = &(*next)++->shape;
  g_autofree gchar *before = g_match_info_fetch (match, 1);

  g_string_append (out, before);
  for (guint i = 0; i < shape->rank; i++) {
    g_string_append (out, i > 0 ? "," : "");
    if (shape->dims[i] == TPU_DIM_FREE)
      g_string_append_c (out, '?');
    else
      g_string_append_printf (out, "%" G_GINT64_FORMAT, shape->dims[i]);
  }
  return FALSE;
}

/* The library works out every other shape from those of the parameters, which are the inputs in
 * their order. A file in which they do not pair off, as when a loop has its own, stays free. */
GBytes *
tpu_ir_file_fix_shapes (GBytes *xml, const GArray *inputs)
{
  g_autoptr (GRegex) regex = g_regex_new (
      "( type=\"Parameter\"[^<]*+<data[^<>]*? shape=\")[^\"<]*+", G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  const TpuLayer *next = (const TpuLayer *) inputs->data;
  gsize size, count = 0;
  const gchar *text = g_bytes_get_data (xml, &size);
  gchar *fixed;

  if (size == 0)
    return g_bytes_ref (xml);
  for (g_regex_match_full (regex, text, (gssize) size, 0, 0, &match, NULL);
       g_match_info_matches (match); g_match_info_next (match, NULL))
    count++;
  fixed = count == inputs->len
              ? g_regex_replace_eval (regex, text, (gssize) size, 0, 0, write_shape, &next, NULL)
              : NULL;
  return fixed ? g_bytes_new_take (fixed, strlen (fixed)) : g_bytes_ref (xml);
}
