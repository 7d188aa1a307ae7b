/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Text and numbers as people write them in files and settings. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/**
 * tpu_text_from_bytes:
 * @name: where @bytes came from, for messages
 *
 * Returns: (transfer full) (nullable): UTF-8 without a byte order mark, whose lines end in "\n"
 */
gchar *tpu_text_from_bytes (GBytes *bytes, const gchar *name, GError **error);

/* Reads all of @text, but for spaces around it, as a finite number, the same in every locale. */
gboolean tpu_text_to_number (const gchar *text, gdouble *number);

/* Reads one number for all three channels, or three with commas between; none under @least. */
gboolean tpu_text_to_channels (const gchar *text, gdouble least, gfloat values[3]);

/* Reads all of @text as a whole number from 0 to @most. */
gboolean tpu_text_to_count (const gchar *text, guint most, guint *count);

G_END_DECLS
