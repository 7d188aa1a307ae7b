/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The type, shape and size of a tensor in a TensorFlow Lite file. */

#pragma once

#include "base/tpu-tflite-graph.h"
#include "tpu-host.h"

G_BEGIN_DECLS

/* These return FALSE for what a TpuLayer cannot hold. */
gboolean tpu_tflite_read_shape (TpuFlatTable tensor, guint field, TpuShape *shape);
gboolean tpu_tflite_read_type (TpuFlatTable tensor, TpuDataType *type);

/* Returns: FALSE if a dimension is negative, or the tensor is larger than any that LiteRT holds */
gboolean tpu_tflite_get_size (TpuDataType type, const TpuShape *shape, gsize *size);

G_END_DECLS
