/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Layers that are reported as the model gives them. */

#pragma once

#include "tpu-decoding.h"

G_BEGIN_DECLS

#define TPU_MAX_VALUES 65536

/* Adds output @index to @list as plain numbers, under the layer's name. */
void tpu_values_add (const TpuDecoding *decoding, guint index, TpuAttributes **list);

G_END_DECLS
