/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What TensorRT is told so that it builds a model's engine once, at load. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

/* Adds the range of batches and the cache's folder to the provider's options in @table, which owns
 * its strings. */
void tpu_ort_tensorrt_complete (const TpuLoadSettings *settings, GHashTable *table);

G_END_DECLS
