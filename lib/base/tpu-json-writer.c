/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-json-writer.h"

#include "tpu-digits.h"

#define ESCAPE_LENGTH 6 /* of \uXXXX */
#define INDENT 2

/* Returns: the end of @json, with room for @size bytes and the terminator. Write there, and then
 * call finish(). */
static inline gchar *
reserve (GString *json, gsize size)
{
  gsize length = json->len;

  if (G_UNLIKELY (length + size >= json->allocated_len))
    g_string_truncate (g_string_set_size (json, length + size), length);
  return json->str + length;
}

static inline void
finish (GString *json, gchar *end)
{
  *end = '\0';
  json->len = end - json->str;
}

static inline void
append_sign (GString *json, gchar sign)
{
  gchar *out = reserve (json, 1);

  *out = sign;
  finish (json, out + 1);
}

/* Some readers of lines, such as Python's splitlines(), end a line at the last three too. */
static gboolean
needs_escape (gunichar c)
{
  return c < 0x20 || c == 0x85 || c == 0x2028 || c == 0x2029;
}

/* Appends the characters of @text, which may be any bytes, and the closing quote. */
static void
append_escaped (GString *json, const gchar *text)
{
  g_autofree gchar *valid = g_utf8_validate (text, -1, NULL) ? NULL : g_utf8_make_valid (text, -1);

  for (const gchar *at = valid ? valid : text; *at; at = g_utf8_next_char (at)) {
    gunichar c = g_utf8_get_char (at);
    gchar *out = reserve (json, ESCAPE_LENGTH);

    if (c == '"' || c == '\\')
      *out++ = '\\';
    out += needs_escape (c) ? g_snprintf (out, ESCAPE_LENGTH + 1, "\\u%04x", c)
                            : g_unichar_to_utf8 (c, out);
    finish (json, out);
  }
  append_sign (json, '"');
}

void
tpu_json_append_string (GString *json, const gchar *text)
{
  gchar *out = reserve (json, strlen (text) + 2);

  /* Keys and most labels are plain ASCII, and this loop is all that they need. */
  *out++ = '"';
  while ((guchar) (*text - ' ') < 0x80 - ' ' && *text != '"' && *text != '\\')
    *out++ = *text++;
  if (G_LIKELY (*text == '\0')) {
    *out = '"';
    finish (json, out + 1);
  } else {
    finish (json, out);
    append_escaped (json, text);
  }
}

static inline gboolean
needs_comma (const GString *json)
{
  gint last = json->len > 0 ? json->str[json->len - 1] : '\n';

  return last != '{' && last != '[' && last != ',' && last != '\n';
}

static void
begin_value (GString *json, const gchar *key)
{
  if (needs_comma (json))
    append_sign (json, ',');
  if (key) {
    tpu_json_append_string (json, key);
    append_sign (json, ':');
  }
}

void
tpu_json_begin_object (GString *json, const gchar *key)
{
  begin_value (json, key);
  append_sign (json, '{');
}

void
tpu_json_end_object (GString *json)
{
  append_sign (json, '}');
}

void
tpu_json_begin_list (GString *json, const gchar *key)
{
  begin_value (json, key);
  append_sign (json, '[');
}

void
tpu_json_end_list (GString *json)
{
  append_sign (json, ']');
}

void
tpu_json_add_raw (GString *json, const gchar *key, const gchar *value)
{
  begin_value (json, key);
  g_string_append (json, value);
}

void
tpu_json_add_null (GString *json, const gchar *key)
{
  tpu_json_add_raw (json, key, "null");
}

void
tpu_json_add_flag (GString *json, const gchar *key, gboolean value)
{
  tpu_json_add_raw (json, key, value ? "true" : "false");
}

void
tpu_json_add_text (GString *json, const gchar *key, const gchar *text)
{
  if (!text) {
    tpu_json_add_null (json, key);
    return;
  }
  begin_value (json, key);
  tpu_json_append_string (json, text);
}

/* As begin_value(). Returns: where to write a number, before calling finish() */
static inline gchar *
begin_number (GString *json, const gchar *key, gboolean is_negative)
{
  gchar *out;

  if (key)
    begin_value (json, key);
  out = reserve (json, strlen (",-") + MAX_NUMBER);
  if (!key && needs_comma (json))
    *out++ = ',';
  *out = '-';
  return out + (is_negative != 0);
}

void
tpu_json_add_unsigned (GString *json, const gchar *key, guint64 value)
{
  finish (json, write_unsigned (begin_number (json, key, FALSE), value));
}

void
tpu_json_add_integer (GString *json, const gchar *key, gint64 value)
{
  finish (json, write_unsigned (begin_number (json, key, value < 0),
                                value < 0 ? -(guint64) value : (guint64) value));
}

void
tpu_json_add_integers (GString *json, const gchar *key, const gint64 *values, guint count)
{
  tpu_json_begin_list (json, key);
  for (guint i = 0; i < count; i++)
    tpu_json_add_integer (json, NULL, values[i]);
  tpu_json_end_list (json);
}

void
tpu_json_add_count (GString *json, const gchar *key, gint64 value)
{
  if (value < 0)
    tpu_json_add_null (json, key);
  else
    tpu_json_add_integer (json, key, value);
}

void
tpu_json_add_fixed (GString *json, const gchar *key, gfloat value, guint decimals)
{
  g_return_if_fail (decimals <= MAX_DIGITS);
  if (isfinite (value))
    finish (json, write_fixed (begin_number (json, key, signbit (value)), fabsf (value), decimals));
  else
    tpu_json_add_null (json, key);
}

void
tpu_json_add_float (GString *json, const gchar *key, gfloat value, guint digits)
{
  g_return_if_fail (digits >= 1 && digits <= MAX_DIGITS);
  if (isfinite (value))
    finish (json, write_float (begin_number (json, key, signbit (value)), fabsf (value), digits));
  else
    tpu_json_add_null (json, key);
}

void
tpu_json_add_double (GString *json, const gchar *key, gdouble value)
{
  if (isfinite (value))
    finish (json, write_double (begin_number (json, key, signbit (value)), fabs (value)));
  else
    tpu_json_add_null (json, key);
}

static void
start_line (GString *text, gint depth)
{
  g_string_append_printf (text, "\n%*s", depth * INDENT, "");
}

gchar *
tpu_json_indent (const gchar *json)
{
  GString *text = g_string_new (NULL);
  gboolean quoted = FALSE;
  gint depth = 0;

  for (const gchar *at = json; *at; at++) {
    if (!quoted && (*at == '}' || *at == ']'))
      start_line (text, --depth);
    g_string_append (text, !quoted && *at == ':' ? " " : "");
    g_string_append_c (text, *at);
    if (*at == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (*at == '\\')
        g_string_append_c (text, *++at);
    } else if (*at == ':') {
      g_string_append_c (text, ' ');
    } else if (*at == ',') {
      start_line (text, depth);
    } else if (*at == '{' || *at == '[') {
      /* An empty object or list stays on its line. */
      if (at[1] == '}' || at[1] == ']')
        g_string_append_c (text, *++at);
      else
        start_line (text, ++depth);
    }
  }
  return g_string_free (text, FALSE);
}
