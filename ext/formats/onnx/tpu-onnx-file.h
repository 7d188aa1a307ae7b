/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What an ONNX file says that ONNX Runtime does not pass on. Any bytes are safe to give. */

#pragma once

#include "base/tpu-protobuf.h"
#include "tpu-host.h"

G_BEGIN_DECLS

/* These two borrow from their argument. @value is an input or an output of a graph. */
TpuProto tpu_onnx_file_get_graph (GBytes *file);
TpuProto tpu_onnx_get_shape (TpuProto value);

/* See TpuBackend.probe. */
guint tpu_onnx_file_probe (GBytes *file);

/* Refuses a file that is malformed, or that would make the library open other files. */
gboolean tpu_onnx_file_check (GBytes *file, const gchar *name, GError **error);

/* Returns: (transfer full): the set of the names of the main graph's weights */
GHashTable *tpu_onnx_file_list_weights (GBytes *file);

/* Old exporters list the weights among the inputs, and the library then folds none of them: such a
 * model can take three times as long. Returns: (transfer full): @file without those inputs */
GBytes *tpu_onnx_file_drop_weight_inputs (GBytes *file);

gint64 tpu_onnx_file_get_ir_version (GBytes *file);

/* Returns: the version of the operator set @domain that @file asks for, or 0 */
gint64 tpu_onnx_file_get_opset (GBytes *file, const gchar *domain);

/* Adds metadata_props to @properties, which owns its strings. */
void tpu_onnx_file_get_properties (GBytes *file, GHashTable *properties);

/* Whether the input or output @name is declared with a shape, if only a scalar's. */
gboolean tpu_onnx_file_has_shape (GBytes *file, const gchar *name, gboolean is_input);

/* Sets @layer's scale and zero point, if an operator next to it gives one of each. */
void tpu_onnx_file_get_quantisation (GBytes *file, gboolean is_input, TpuLayer *layer);

G_END_DECLS
