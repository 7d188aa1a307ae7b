/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-secret.h"

#include <sodium.h>
#include <string.h>

static void
wipe (gpointer plain)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (plain, &size);

  sodium_memzero ((gpointer) data, size);
  g_bytes_unref (plain);
}

GBytes *
tpu_secret_new_take (gpointer data, gsize size)
{
  return g_bytes_new_with_free_func (data, size, wipe, g_bytes_new_take (data, size));
}

GBytes *
tpu_secret_new (gsize size, gpointer *data)
{
  *data = g_malloc0 (size + 1);
  return tpu_secret_new_take (*data, size);
}

TpuLine
tpu_line_start (GBytes *bytes)
{
  TpuLine all = { g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes) };

  tpu_line_skip (&all, "\xef\xbb\xbf");
  return all;
}

gboolean
tpu_line_next (TpuLine *rest, TpuLine *line)
{
  for (; rest->length > 0 && g_ascii_isspace (*rest->text); rest->length--)
    rest->text++;
  *line = (TpuLine){ rest->text, 0 };
  for (; rest->length > 0 && *rest->text != '\n' && *rest->text != '\r'; rest->length--) {
    rest->text++;
    line->length++;
  }
  return line->length > 0;
}

gboolean
tpu_line_skip (TpuLine *line, const gchar *prefix)
{
  gsize length = strlen (prefix);

  if (line->length < length || memcmp (line->text, prefix, length) != 0)
    return FALSE;
  line->text += length;
  line->length -= length;
  return TRUE;
}

static gboolean
is_space (gchar c)
{
  return c != '\0' && strchr (TPU_KEY_SPACES, c);
}

gboolean
tpu_line_decode (TpuLine line, gpointer data, gsize size)
{
  gsize length;

  for (; line.length > 0 && is_space (*line.text); line.length--)
    line.text++;
  while (line.length > 0 && is_space (line.text[line.length - 1]))
    line.length--;
  /* libsodium 1.0.18 takes any byte above 127 for a digit, even one that it is told to ignore. */
  for (gsize i = 0; i < line.length; i++) {
    if ((guchar) line.text[i] > 127)
      return FALSE;
  }
  return sodium_base642bin (data, size, line.text, line.length, " \t", &length, NULL,
                            sodium_base64_VARIANT_ORIGINAL) == 0 &&
         length == size;
}
