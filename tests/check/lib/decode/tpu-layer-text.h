/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Layers as tests write them: "NAME TYPE DIMS [SCALE ZERO_POINT]". */

#pragma once

#include "runtime/tpu-layer.h"

/* A dimension such as "?3" is free in @layer, and 3 in @actual. Returns: FALSE if it is no layer */
gboolean layer_from_text (const gchar *text, TpuLayer *layer, TpuShape *actual);
