/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-transform.h"

#include <math.h>

TpuTransform
tpu_transform_from_boxes (const TpuBox *source, const TpuBox *target)
{
  gdouble xx = (gdouble) target->width / source->width;
  gdouble yy = (gdouble) target->height / source->height;

  return (TpuTransform){
    .xx = xx, .x0 = target->x - xx * source->x, .yy = yy, .y0 = target->y - yy * source->y
  };
}

TpuTransform
tpu_transform_from_turn (TpuTurn turn, gfloat width, gfloat height)
{
  gboolean swaps = turn & TPU_TURN_TRANSPOSE;
  gdouble across = turn & TPU_TURN_FLIP_X ? -1 : 1, down = turn & TPU_TURN_FLIP_Y ? -1 : 1;
  TpuTransform transform = swaps ? (TpuTransform){ .xy = across, .yx = down }
                                 : (TpuTransform){ .xx = across, .yy = down };

  if (turn & TPU_TURN_FLIP_X)
    transform.x0 = swaps ? height : width;
  if (turn & TPU_TURN_FLIP_Y)
    transform.y0 = swaps ? width : height;
  return transform;
}

TpuTransform
tpu_transform_compose (const TpuTransform *first, const TpuTransform *second)
{
  return (TpuTransform){
    .xx = second->xx * first->xx + second->xy * first->yx,
    .xy = second->xx * first->xy + second->xy * first->yy,
    .x0 = second->xx * first->x0 + second->xy * first->y0 + second->x0,
    .yx = second->yx * first->xx + second->yy * first->yx,
    .yy = second->yx * first->xy + second->yy * first->yy,
    .y0 = second->yx * first->x0 + second->yy * first->y0 + second->y0,
  };
}

gboolean
tpu_transform_invert (const TpuTransform *transform, TpuTransform *inverse)
{
  const TpuTransform t = *transform;
  gdouble determinant = t.xx * t.yy - t.xy * t.yx;

  if (!isnormal (determinant))
    return FALSE;
  *inverse = (TpuTransform){
    .xx = t.yy / determinant,
    .xy = -t.xy / determinant,
    .x0 = (t.xy * t.y0 - t.yy * t.x0) / determinant,
    .yx = -t.yx / determinant,
    .yy = t.xx / determinant,
    .y0 = (t.yx * t.x0 - t.xx * t.y0) / determinant,
  };
  return TRUE;
}

gboolean
tpu_transform_is_near (const TpuTransform *a, const TpuTransform *b, gdouble slack)
{
  return fabs (a->xx - b->xx) <= slack && fabs (a->xy - b->xy) <= slack &&
         fabs (a->x0 - b->x0) <= slack && fabs (a->yx - b->yx) <= slack &&
         fabs (a->yy - b->yy) <= slack && fabs (a->y0 - b->y0) <= slack;
}

gboolean
tpu_transform_is_identity (const TpuTransform *transform)
{
  return tpu_transform_is_near (transform, &TPU_TRANSFORM_IDENTITY, 0);
}

gboolean
tpu_transform_is_slanted (const TpuTransform *transform)
{
  return transform->xx * transform->xy != 0 || transform->yx * transform->yy != 0;
}

TpuTurn
tpu_transform_get_turn (const TpuTransform *transform)
{
  gboolean swaps = fabs (transform->xy * transform->yx) > fabs (transform->xx * transform->yy);

  return (swaps ? TPU_TURN_TRANSPOSE : 0) |
         ((swaps ? transform->xy : transform->xx) < 0 ? TPU_TURN_FLIP_X : 0) |
         ((swaps ? transform->yx : transform->yy) < 0 ? TPU_TURN_FLIP_Y : 0);
}

TpuPoint
tpu_transform_point (const TpuTransform *transform, TpuPoint point)
{
  return (TpuPoint){ transform->xx * point.x + transform->xy * point.y + transform->x0,
                     transform->yx * point.x + transform->yy * point.y + transform->y0 };
}

/* Maps @box onto one axis, whose row of the transform is @per_x, @per_y and @shift. */
static void
map_span (const TpuBox *box, gdouble per_x, gdouble per_y, gdouble shift, gfloat *start,
          gfloat *length)
{
  gdouble by_width = per_x * box->width, by_height = per_y * box->height;

  *start = per_x * box->x + per_y * box->y + shift + (per_x < 0 ? by_width : 0) +
           (per_y < 0 ? by_height : 0);
  /* A box of negative size keeps one, so that whoever checks sizes still refuses it. */
  *length = fabs (per_x) * box->width + fabs (per_y) * box->height;
}

TpuBox
tpu_transform_box (const TpuTransform *transform, const TpuBox *box)
{
  TpuBox mapped;

  map_span (box, transform->xx, transform->xy, transform->x0, &mapped.x, &mapped.width);
  map_span (box, transform->yx, transform->yy, transform->y0, &mapped.y, &mapped.height);
  return mapped;
}
