/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Appends JSON to a GString: UTF-8, without spaces or line ends, and the same in every locale. It
 * runs for each frame, so it builds no tree and allocates only when the string must grow.
 *
 * @key names a member of the open object. It is NULL for an item of a list and for the outermost
 * value. The writer has no state: it puts a comma first unless the string is empty or ends in an
 * opening bracket, a comma or a line end. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

void tpu_json_begin_object (GString *json, const gchar *key);
void tpu_json_end_object (GString *json);
void tpu_json_begin_list (GString *json, const gchar *key);
void tpu_json_end_list (GString *json);

/* A NULL @text is written as null. Bytes that are not UTF-8 become U+FFFD, in a key too. */
void tpu_json_add_text (GString *json, const gchar *key, const gchar *text);

void tpu_json_add_null (GString *json, const gchar *key);
void tpu_json_add_flag (GString *json, const gchar *key, gboolean value);
void tpu_json_add_integer (GString *json, const gchar *key, gint64 value);
void tpu_json_add_unsigned (GString *json, const gchar *key, guint64 value);

/* Adds a whole list, such as a shape. */
void tpu_json_add_integers (GString *json, const gchar *key, const gint64 *values, guint count);

/* A negative @value stands for one that is not known, and is written as null. */
void tpu_json_add_count (GString *json, const gchar *key, gint64 value);

/* The three calls for real numbers write null for NaN and the infinities, which JSON lacks. */

/* Writes what printf's "%.*f" does, for up to 9 @decimals. */
void tpu_json_add_fixed (GString *json, const gchar *key, gfloat value, guint decimals);

/* Writes what printf's "%.*g" does, for 1 to 9 significant @digits. Nine keep every bit. */
void tpu_json_add_float (GString *json, const gchar *key, gfloat value, guint digits);

/* Keeps every bit of @value, and gives a whole number a ".0". It is slower than the other two. */
void tpu_json_add_double (GString *json, const gchar *key, gdouble value);

/* Adds @value unchanged. It must be JSON already. */
void tpu_json_add_raw (GString *json, const gchar *key, const gchar *value);

/* Appends @text in quotes, with neither a key nor a comma. */
void tpu_json_append_string (GString *json, const gchar *text);

/* Lays out what the calls above wrote for people to read, with one value on each line.
 * Returns: (transfer full) */
gchar *tpu_json_indent (const gchar *json);

G_END_DECLS
