/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

/* Rewrites @file for the top left corner of its input, as tpu_graph_resize() describes. Any bytes
 * are safe to give. @input: the name of the picture, and its new shape
 * Returns: (transfer full) (nullable): the new file, or NULL with the reason in a clause */
GBytes *tpu_onnx_resize (GBytes *file, const TpuLayer *input, GError **error);

/* See TpuBackend.split. */
GBytes *tpu_onnx_split (GBytes *file, const TpuLayer *input, const TpuScores *scores,
                        TpuTail **tail, GError **error);

G_END_DECLS
