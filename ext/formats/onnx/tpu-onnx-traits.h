/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What holds for an ONNX model whichever library runs it. Any bytes are safe to give. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

/* Whether the type of an operator in the main graph matches @pattern, in which * is any text. */
gboolean tpu_onnx_has_operator (GBytes *file, const gchar *pattern);

/* Whether the graph computes in integers, and does not only store its weights in them. */
gboolean tpu_onnx_is_quantised (GBytes *file);

/* Returns: TpuSignature.batch_limit, for a model with the metadata @properties */
guint tpu_onnx_find_batch_limit (GHashTable *properties);

/* Appends a TpuLayer for each input and output of @file, with its name, its quantisation and
 * whether it is batched, but with no type or shape. @name is for messages. */
gboolean tpu_onnx_list_layers (GBytes *file, const gchar *name, GArray *inputs, GArray *outputs,
                               GError **error);

G_END_DECLS
