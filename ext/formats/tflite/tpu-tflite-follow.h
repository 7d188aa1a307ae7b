/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads the first subgraph of a TensorFlow Lite file as a TpuGraph. */

#pragma once

#include "formats/graph/tpu-graph.h"
#include "tpu-tflite-tensor.h"

G_BEGIN_DECLS

/* The ids of the nodes and values count from 1 in the operators and tensors of @file, which has
 * passed tpu_tflite_check() and is borrowed.
 * Returns: (transfer full) (nullable): nothing if a tensor is written twice, or after it is read */
TpuGraph *tpu_tflite_follow (const TpuTfliteGraph *file);

G_END_DECLS
