/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Four corners: a box that is turned, or that a stretch has also sheared. */

#pragma once

#include "tpu-transform.h"

G_BEGIN_DECLS

/* Convex, and clockwise as the picture is seen. For text the first is its top left. */
typedef struct {
  TpuPoint points[4];
} TpuQuad;

/* Returns: @box, turned clockwise about its centre by @angle radians */
TpuQuad tpu_quad_from_box (const TpuBox *box, gfloat angle);

/* Returns: the least upright box around @quad, which is not finite unless all corners are */
TpuBox tpu_quad_get_box (const TpuQuad *quad);

/* Returns: where @quad lands. After a mirror it is still clockwise, with the same first edge. */
TpuQuad tpu_quad_transform (const TpuQuad *quad, const TpuTransform *transform);

/* Returns: the least rectangle that holds @a and @b, and lies along the first edge of @a */
TpuQuad tpu_quad_join (const TpuQuad *a, const TpuQuad *b);

/* Returns: the area that @a and @b share within @clip (nullable) */
gfloat tpu_quad_get_shared_area (const TpuQuad *a, const TpuQuad *b, const TpuBox *clip);

/* Returns: the area that @a and @b share, over the area that they cover, within @clip (nullable) */
gfloat tpu_quad_overlap (const TpuQuad *a, const TpuQuad *b, const TpuBox *clip);

G_END_DECLS
