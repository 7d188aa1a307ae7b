/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The label maps of TensorFlow's Object Detection API, in Protocol Buffers' text format. */

#include "tpu-label-forms.h"

#include "base/tpu-error.h"

#include <string.h>

static gboolean
refuse (GScanner *scanner, const gchar *fault, GError **error)
{
  g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS, "line %u: %s", g_scanner_cur_line (scanner),
               fault);
  return FALSE;
}

/* Reads up to the brace that closes an item. Nested messages, such as keypoints, have ids too. */
static gboolean
read_item (GScanner *scanner, GPtrArray *names, GError **error)
{
  g_autofree gchar *name = NULL, *display_name = NULL, *field = NULL;
  gint64 id = -1;

  for (guint depth = 1; depth > 0;) {
    GTokenType token = g_scanner_get_next_token (scanner);

    if (token == G_TOKEN_EOF || token == G_TOKEN_ERROR)
      return refuse (scanner, "an item or a quotation is not closed", error);
    depth += (token == G_TOKEN_LEFT_CURLY) - (token == G_TOKEN_RIGHT_CURLY);
    if (depth != 1 || token == (GTokenType) ':')
      continue;
    if (token == G_TOKEN_INT && g_strcmp0 (field, "id") == 0)
      id = MIN (scanner->value.v_int64, G_MAXINT);
    else if (token == G_TOKEN_STRING && g_strcmp0 (field, "name") == 0 && !name)
      name = g_strdup (scanner->value.v_string);
    else if (token == G_TOKEN_STRING && g_strcmp0 (field, "display_name") == 0 && !display_name)
      display_name = g_strdup (scanner->value.v_string);
    g_free (field);
    field = token == G_TOKEN_IDENTIFIER ? g_strdup (scanner->value.v_identifier) : NULL;
  }
  if (id < 0 || (!name && !display_name))
    return refuse (scanner, "an item needs an id and a quoted name", error);
  return tpu_labels_set (names, id, display_name ? display_name : name, error);
}

gboolean
tpu_labels_add_pbtxt (TpuLabels *labels, const gchar *text, GError **error)
{
  g_autoptr (GScanner) scanner = g_scanner_new (NULL);
  GTokenType token;

  labels->numbered = TRUE;
  scanner->config->scan_identifier_1char = TRUE;
  scanner->config->store_int64 = TRUE;
  g_scanner_input_text (scanner, text, strlen (text));
  while ((token = g_scanner_get_next_token (scanner)) != G_TOKEN_EOF) {
    if (token == G_TOKEN_LEFT_CURLY) {
      if (!read_item (scanner, labels->names, error))
        return FALSE;
    } else if (token == G_TOKEN_IDENTIFIER ? !g_str_equal (scanner->value.v_identifier, "item")
                                           : token != (GTokenType) ':' && token != G_TOKEN_COMMA) {
      return refuse (scanner, "expected 'item {'", error);
    }
  }
  return TRUE;
}
