/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-quad.h"

#include <math.h>

/* A cut adds at most one corner to a convex shape, and two quads make eight cuts. */
#define MOST_CORNERS 12

typedef struct {
  TpuPoint points[MOST_CORNERS];
  guint count;
} Polygon;

TpuQuad
tpu_quad_from_box (const TpuBox *box, gfloat angle)
{
  const gfloat along = cosf (angle), across = sinf (angle);
  TpuQuad quad;

  for (guint i = 0; i < 4; i++) {
    gfloat x = (i == 1 || i == 2 ? 0.5f : -0.5f) * box->width;
    gfloat y = (i >= 2 ? 0.5f : -0.5f) * box->height;

    quad.points[i] = (TpuPoint){ box->x + box->width / 2 + x * along - y * across,
                                 box->y + box->height / 2 + x * across + y * along };
  }
  return quad;
}

TpuBox
tpu_quad_get_box (const TpuQuad *quad)
{
  TpuPoint low = quad->points[0], high = low;

  for (guint i = 0; i < 4; i++) {
    const TpuPoint point = quad->points[i];

    if (!isfinite (point.x + point.y))
      return (TpuBox){ NAN, NAN, NAN, NAN };
    low = (TpuPoint){ MIN (low.x, point.x), MIN (low.y, point.y) };
    high = (TpuPoint){ MAX (high.x, point.x), MAX (high.y, point.y) };
  }
  return (TpuBox){ low.x, low.y, high.x - low.x, high.y - low.y };
}

TpuQuad
tpu_quad_transform (const TpuQuad *quad, const TpuTransform *transform)
{
  const guint mirrors = transform->xx * transform->yy < transform->xy * transform->yx;
  TpuQuad moved;

  for (guint i = 0; i < 4; i++)
    moved.points[i] = tpu_transform_point (transform, quad->points[i ^ mirrors]);
  return moved;
}

TpuQuad
tpu_quad_join (const TpuQuad *a, const TpuQuad *b)
{
  const gdouble angle = atan2f (a->points[1].y - a->points[0].y, a->points[1].x - a->points[0].x);
  const TpuTransform back = { cos (angle), -sin (angle), 0, sin (angle), cos (angle), 0 };
  const TpuTransform level = { back.xx, back.yx, 0, back.xy, back.yy, 0 };
  const TpuQuad first = tpu_quad_transform (a, &level), second = tpu_quad_transform (b, &level);
  const TpuBox one = tpu_quad_get_box (&first), other = tpu_quad_get_box (&second);
  const TpuBox both = tpu_box_join (&one, &other);
  const TpuQuad joined = tpu_quad_from_box (&both, 0);

  return tpu_quad_transform (&joined, &back);
}

/* Returns: twice the area of the triangle, which is negative if it runs anticlockwise */
static gdouble
get_turning (TpuPoint a, TpuPoint b, TpuPoint c)
{
  return ((gdouble) b.x - a.x) * ((gdouble) c.y - a.y) -
         ((gdouble) b.y - a.y) * ((gdouble) c.x - a.x);
}

/* Cuts away what lies outside @quad, one edge at a time. */
static void
cut (Polygon *polygon, const TpuQuad *quad)
{
  for (guint edge = 0; edge < 4; edge++) {
    const TpuPoint start = quad->points[edge], end = quad->points[(edge + 1) % 4];
    Polygon rest = { .count = 0 };

    for (guint i = 0; i < polygon->count; i++) {
      const TpuPoint from = polygon->points[i], to = polygon->points[(i + 1) % polygon->count];
      const gdouble before = get_turning (start, end, from), after = get_turning (start, end, to);

      if (before >= 0 && rest.count < MOST_CORNERS)
        rest.points[rest.count++] = from;
      if (before * after < 0 && rest.count < MOST_CORNERS) {
        const gfloat share = before / (before - after);

        rest.points[rest.count++] =
            (TpuPoint){ from.x + share * (to.x - from.x), from.y + share * (to.y - from.y) };
      }
    }
    *polygon = rest;
  }
}

gfloat
tpu_quad_get_shared_area (const TpuQuad *a, const TpuQuad *b, const TpuBox *clip)
{
  Polygon shared = { { a->points[0], a->points[1], a->points[2], a->points[3] }, 4 };
  gdouble area = 0;

  if (a != b)
    cut (&shared, b);
  if (clip) {
    const TpuQuad bounds = tpu_quad_from_box (clip, 0);

    cut (&shared, &bounds);
  }
  for (guint i = 2; i < shared.count; i++)
    area += get_turning (shared.points[0], shared.points[i - 1], shared.points[i]) / 2;
  return MAX (area, 0);
}

gfloat
tpu_quad_overlap (const TpuQuad *a, const TpuQuad *b, const TpuBox *clip)
{
  const gfloat shared = tpu_quad_get_shared_area (a, b, clip);
  gfloat covered;

  if (shared <= 0)
    return 0;
  covered = tpu_quad_get_shared_area (a, a, clip) + tpu_quad_get_shared_area (b, b, clip) - shared;
  return covered > shared ? shared / covered : 1;
}
