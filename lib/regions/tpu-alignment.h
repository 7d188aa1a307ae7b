/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How an object is set straight for a model: by its corners, or by the keypoints of its face. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

typedef enum {
  TPU_WARP_AUTO,
  TPU_WARP_FACE,
  TPU_WARP_NONE,
} TpuWarpMode;

typedef enum {
  TPU_ALIGN_NONE,
  TPU_ALIGN_CORNERS,
  TPU_ALIGN_FACE,
} TpuAlignKind;

/* All zero is an upright crop. */
typedef struct {
  TpuAlignKind kind;
  /* The four corners. Or the two eyes, the nose, and then the mouth's middle or its two corners. */
  TpuPoint points[5];
  guint n_points;
} TpuAlignment;

/* Returns: FALSE if @mode needs keypoints of a face, and @object has none that can be used */
gboolean tpu_alignment_find (const TpuObject *object, TpuWarpMode mode, TpuAlignment *alignment);

/**
 * tpu_alignment_straighten:
 * @to_upright: from the frame to a picture that is upright and has square pixels
 * @margin: added on each side, as a share of the size
 * @picture: (inout): the model's input. For corners it becomes the size of the straight picture;
 *   a face's has that size already.
 *
 * Returns: what takes pixels of the straight picture to those of the upright one
 */
TpuTransform tpu_alignment_straighten (const TpuAlignment *alignment,
                                       const TpuTransform *to_upright, gfloat margin,
                                       TpuBox *picture);

G_END_DECLS
