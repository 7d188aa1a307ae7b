/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Joins an ONNX model with the weights that it keeps in other files. Back ends, digests and caches
 * then see one file, and no inference library opens a file that was not verified. */

#pragma once

#include "store/tpu-trust.h"

G_BEGIN_DECLS

/**
 * tpu_onnx_join_weights:
 * @trust: what read @model from @path
 * @model: any bytes
 *
 * Returns: (transfer full) (nullable): @model itself, unless it is a whole ONNX file with external
 *   weights
 */
GBytes *tpu_onnx_join_weights (TpuTrust *trust, const gchar *path, GBytes *model, GError **error);

G_END_DECLS
