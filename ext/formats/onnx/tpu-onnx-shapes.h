/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The shapes that an ONNX file declares for its inputs. Any bytes are safe to give. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

/* Returns: (transfer full): a TpuLayer, with only a name and a shape, for each input of @file that
 * has a free dimension */
GArray *tpu_onnx_shapes_list_free (GBytes *file);

/* See TpuBackend.fix_shapes. */
GBytes *tpu_onnx_shapes_fix (GBytes *file, const GArray *inputs);

G_END_DECLS
