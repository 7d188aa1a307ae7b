/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-text.h"

#include "tpu-error.h"

#include <math.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

gchar *
tpu_text_from_bytes (GBytes *bytes, const gchar *name, GError **error)
{
  gsize size;
  const gchar *data = g_bytes_get_data (bytes, &size), *end;
  GString *text;

  if (size > 0 && !g_utf8_validate_len (data, size, &end)) {
    g_autofree gchar *shown = g_filename_display_name (name);
    guint line = 1;

    for (const gchar *at = data; at < end; at++)
      line += *at == '\n';
    g_set_error (error, TPU_ERROR, TPU_ERROR_READ,
                 "'%s' is not UTF-8 text: line %u has the byte 0x%02x. Save it as UTF-8.", shown,
                 line, (guchar) *end);
    return NULL;
  }

  text = g_string_sized_new (size);
  for (gsize i = size >= 3 && memcmp (data, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0; i < size; i++) {
    if (data[i] != '\r')
      g_string_append_c (text, data[i]);
    else if (i + 1 == size || data[i + 1] != '\n')
      g_string_append_c (text, '\n');
  }
  return g_string_free (text, FALSE);
}

gboolean
tpu_text_to_number (const gchar *text, gdouble *number)
{
  gchar *end;

  *number = g_ascii_strtod (text, &end);
  return end != text && end[strspn (end, " \t")] == '\0' && fabs (*number) <= G_MAXFLOAT;
}

gboolean
tpu_text_to_channels (const gchar *text, gdouble least, gfloat values[3])
{
  g_auto (GStrv) parts = g_strsplit (text, ",", 4);
  guint count = g_strv_length (parts);

  if (count != 1 && count != 3)
    return FALSE;
  for (guint i = 0; i < 3; i++) {
    gdouble number;

    if (!tpu_text_to_number (parts[i % count], &number) || number < least)
      return FALSE;
    values[i] = number;
  }
  return TRUE;
}

gboolean
tpu_text_to_count (const gchar *text, guint most, guint *count)
{
  guint64 value;

  if (!g_ascii_string_to_unsigned (text, 10, 0, most, &value, NULL))
    return FALSE;
  *count = value;
  return TRUE;
}
