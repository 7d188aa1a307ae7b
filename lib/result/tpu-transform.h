/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Points, boxes, and the one kind of transform that takes them from one picture to another. It
 * serves scaling, crops, borders, turns and warps. A coordinate counts pixel edges from the top
 * left, so a picture of width W reaches from 0 to W. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  gfloat x, y;
} TpuPoint;

typedef struct {
  gfloat x, y, width, height;
} TpuBox;

/* The eight ways to turn and mirror a picture. The steps are applied in this order. */
typedef enum {
  TPU_TURN_NONE = 0,
  TPU_TURN_TRANSPOSE = 1 << 0,
  TPU_TURN_FLIP_X = 1 << 1,
  TPU_TURN_FLIP_Y = 1 << 2,
} TpuTurn;

/* Takes (x, y) to (xx * x + xy * y + x0, yx * x + yy * y + y0). */
typedef struct {
  gdouble xx, xy, x0;
  gdouble yx, yy, y0;
} TpuTransform;

#define TPU_TRANSFORM_IDENTITY ((TpuTransform){ .xx = 1, .yy = 1 })

/* Returns: what scales and shifts @source, which has a size, onto @target */
TpuTransform tpu_transform_from_boxes (const TpuBox *source, const TpuBox *target);

/* Returns: what turns a picture of @width by @height, so that it starts at (0, 0) again */
TpuTransform tpu_transform_from_turn (TpuTurn turn, gfloat width, gfloat height);

/* Returns: the one transform that does @first and then @second */
TpuTransform tpu_transform_compose (const TpuTransform *first, const TpuTransform *second);

/* Returns: FALSE if @transform flattens the picture, so that there is no @inverse */
gboolean tpu_transform_invert (const TpuTransform *transform, TpuTransform *inverse);

gboolean tpu_transform_is_identity (const TpuTransform *transform);

/* Whether @transform turns by no right angle, or shears, so that an upright box does not stay one.
 */
gboolean tpu_transform_is_slanted (const TpuTransform *transform);

/* Whether no number of @a is further than @slack from that of @b. */
gboolean tpu_transform_is_near (const TpuTransform *a, const TpuTransform *b, gdouble slack);

/* Returns: the turn that is nearest to what @transform does. A grid of cells, such as a mask,
 * follows @transform when it is given this turn and its area is mapped as a box. */
TpuTurn tpu_transform_get_turn (const TpuTransform *transform);

TpuPoint tpu_transform_point (const TpuTransform *transform, TpuPoint point);

/* Returns: the least upright box around where @box lands */
TpuBox tpu_transform_box (const TpuTransform *transform, const TpuBox *box);

/* Returns: the least box that holds @a and @b */
static inline TpuBox
tpu_box_join (const TpuBox *a, const TpuBox *b)
{
  gfloat left = MIN (a->x, b->x), top = MIN (a->y, b->y);

  return (TpuBox){ left, top, MAX (a->x + a->width, b->x + b->width) - left,
                   MAX (a->y + a->height, b->y + b->height) - top };
}

G_END_DECLS
