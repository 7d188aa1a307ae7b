/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What an object looks like: the mean direction of the embeddings that a second stage gave it. */

#pragma once

#include "result/tpu-attributes.h"

G_BEGIN_DECLS

/* Moves @looks (owned) (nullable), which nobody shares, towards @embedding by the share @weight. It
 * starts afresh if it is of another model. */
void tpu_looks_learn (TpuAttribute **looks, const TpuAttribute *embedding, gfloat weight);

/* Returns: 1 less the cosine of the two embeddings, both nullable; negative if they cannot be
 *   compared */
gfloat tpu_looks_get_distance (const TpuAttribute *a, const TpuAttribute *b);

G_END_DECLS
