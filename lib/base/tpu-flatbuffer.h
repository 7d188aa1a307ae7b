/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads untrusted FlatBuffers in place. Whatever lies outside the buffer reads as absent, and every
 * call accepts an absent table or an empty vector, so a path needs one check, at its end. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Both borrow the buffer. */
typedef struct {
  const guint8 *data; /* the whole buffer; NULL if the table is absent */
  gsize size;
  gsize at;
} TpuFlatTable;

typedef struct {
  const guint8 *data;
  gsize size;
  gsize at; /* of the first element */
  guint length;
  guint stride;
} TpuFlatVector;

/* @identifier: (nullable): the four characters that the buffer must carry */
TpuFlatTable tpu_flat_root (gconstpointer data, gsize size, const gchar *identifier);

/* Fields are numbered from 0, in the schema's order. A union takes two: its type, then its value.
 */
TpuFlatTable tpu_flat_table (TpuFlatTable table, guint field);
guint64 tpu_flat_uint (TpuFlatTable table, guint field, guint width, guint64 fallback);
gfloat tpu_flat_float (TpuFlatTable table, guint field, gfloat fallback);

/* Returns: (transfer none): "" if it is absent. It may not be UTF-8. */
const gchar *tpu_flat_string (TpuFlatTable table, guint field);

/* @stride: the bytes of one element, which is 4 for tables */
TpuFlatVector tpu_flat_vector (TpuFlatTable table, guint field, guint stride);
TpuFlatTable tpu_flat_table_at (TpuFlatVector vector, guint index);
guint64 tpu_flat_uint_at (TpuFlatVector vector, guint index, guint64 fallback);
gfloat tpu_flat_float_at (TpuFlatVector vector, guint index);

/* The root of the buffer that a vector of bytes holds. */
TpuFlatTable tpu_flat_nested (TpuFlatVector bytes, const gchar *identifier);

/* Looks a whole number up in @bytes, which hold a FlexBuffers map. Returns: 0 if it is absent */
guint64 tpu_flex_lookup (TpuFlatVector bytes, const gchar *key);

/* Likewise for a string, which may hold any bytes. Returns: an empty vector if it is absent */
TpuFlatVector tpu_flex_lookup_string (TpuFlatVector bytes, const gchar *key);

G_END_DECLS
