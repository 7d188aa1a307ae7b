/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What ONNX's operators and their attributes mean for the shapes of tensors. */

#pragma once

#include "base/tpu-protobuf.h"
#include "formats/graph/tpu-graph.h"

G_BEGIN_DECLS

/* Fills in @node, which has its name and inputs, from its @message. */
void tpu_onnx_read_operator (TpuGraph *graph, TpuGraphNode *node, TpuProto message);

/* Older operator sets have as attributes what newer ones have as inputs.
 * Returns: the input of @node that @attribute was read as, or 0 */
guint tpu_onnx_find_setting (const TpuGraphNode *node, TpuProto attribute);

/* Returns: the attribute of @node that is called @name; without data if there is none */
TpuProto tpu_onnx_find_attribute (TpuProto node, const gchar *name);

/* Whether @node is a loop or a branch, which may read any value without listing it. */
gboolean tpu_onnx_has_subgraph (TpuProto node);

/* Returns: (transfer full): each gint64 in the field @number, packed or not */
GArray *tpu_onnx_read_integers (TpuProto message, guint number);

G_END_DECLS
