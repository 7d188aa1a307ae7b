/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A recording of Google's driver: JSON Lines, a record for each call, transfer and result. */

#pragma once

#include "base/tpu-flatbuffer.h"

#include <json-glib/json-glib.h>

G_BEGIN_DECLS

/* Returns: (transfer full) (nullable): a JsonObject for each line */
GPtrArray *recording_read (const gchar *path, GError **error);

/* A member that is absent, or of another type, reads as 0, "" or empty. */
gint64 record_get_int (JsonObject *record, const gchar *key);
const gchar *record_get_text (JsonObject *record, const gchar *key);

/* Returns: (transfer container): the JsonNode of each element */
GList *record_get_list (JsonObject *record, const gchar *key);

gboolean record_has (JsonObject *record, const gchar *key, const gchar *text);

/* Decodes the hex member @key into at most @size bytes. Returns: how many it gave */
gsize record_get_bytes (JsonObject *record, const gchar *key, guint8 *data, gsize size);

/* Whether @data is what the record stands for, by its "sha256" or else its "data". */
gboolean record_matches (JsonObject *record, const guint8 *data, gsize size);

/* Likewise for a chunk of the instructions in the package of @op. The record has its address fields
 * at zero, and @data must have each filled. */
gboolean record_matches_instructions (JsonObject *record, TpuFlatTable op, const guint8 *data,
                                      gsize size);

/* Writes @size of the recordings' test bytes for @seed, from @offset on. */
void recording_fill_pattern (guint32 seed, gsize offset, guint8 *data, gsize size);

G_END_DECLS
