/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Writes the Protocol Buffers wire format. */

#pragma once

#include "base/tpu-protobuf.h"

G_BEGIN_DECLS

void tpu_onnx_write_number (GByteArray *out, guint64 number, guint64 value);
void tpu_onnx_write_bytes (GByteArray *out, guint64 number, TpuProto bytes);

/* @message: (transfer full) */
void tpu_onnx_write_message (GByteArray *out, guint64 number, GByteArray *message);

/* @content: (transfer full)
 * Returns: (transfer full): @parent with @content in the place of its @child */
GByteArray *tpu_onnx_replace_child (TpuProto parent, TpuProto child, GByteArray *content);

G_END_DECLS
