/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A bounds-checked reader of the Protocol Buffers wire format. It allocates nothing. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* A message, string or packed array, in the caller's memory. */
typedef struct {
  const guint8 *data;
  gsize size;
} TpuProto;

typedef struct {
  guint64 number;
  guint64 value;  /* of a varint; else 0 */
  TpuProto bytes; /* as stored, without a length prefix */
  gboolean delimited;
} TpuProtoField;

/* Takes a varint off the front of @bytes. */
gboolean tpu_proto_take_varint (TpuProto *bytes, guint64 *value);

/* Takes a field off the front of @message.
 * Returns: FALSE at the end, or at a malformed field, which leaves @message not empty */
gboolean tpu_proto_take_field (TpuProto *message, TpuProtoField *field);

/* Takes fields off the front of @message, up to and including the next with @number. */
gboolean tpu_proto_take (TpuProto *message, guint number, TpuProto *bytes);

/* Returns: occurrence @index of the field @number; without data if there is none */
TpuProto tpu_proto_get_nth (TpuProto message, guint number, guint index);
TpuProto tpu_proto_get (TpuProto message, guint number);

/* Returns: the first varint in the field @number, packed or not; 0 if there is none */
gint64 tpu_proto_get_int (TpuProto message, guint number);

/* Returns: the first message in the field @number of @parent whose field @key is @name; without
 * data if there is none, or if @name is empty */
TpuProto tpu_proto_find (TpuProto parent, guint number, guint key, TpuProto name);

gboolean tpu_proto_equal (TpuProto a, TpuProto b);
gboolean tpu_proto_is (TpuProto bytes, const gchar *text);

/* These borrow their argument's memory. */
TpuProto tpu_proto_from_string (const gchar *text);
TpuProto tpu_proto_from_bytes (GBytes *bytes);

/* Returns: (transfer full): valid UTF-8 */
gchar *tpu_proto_to_string (TpuProto bytes);

G_END_DECLS
