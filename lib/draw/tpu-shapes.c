/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-shapes.h"

#include <math.h>

#define LEAST_KEYPOINT_SCORE 0.3f
/* In pixels; the square of a distance must not overflow. */
#define FARTHEST_KEYPOINT 1e6f
#define MASK_OPACITY 110
/* Even, so that no two bands share a chroma sample. */
#define BAND_ROWS 8

/* COCO's 17 points: nose, eyes, ears, shoulders, elbows, wrists, hips, knees and ankles. */
#define BODY_POINTS 17
static const guint8 bones[][2] = {
  { 0, 1 },  { 0, 2 },  { 1, 3 },  { 2, 4 },   { 5, 6 },   { 5, 7 },   { 7, 9 },   { 6, 8 },
  { 8, 10 }, { 5, 11 }, { 6, 12 }, { 11, 12 }, { 11, 13 }, { 13, 15 }, { 12, 14 }, { 14, 16 },
};

void
tpu_draw_frame (const TpuCanvas *canvas, const TpuBox *box, gint line, TpuColor color)
{
  gint x = lroundf (box->x), y = lroundf (box->y);
  gint width = MAX (lroundf (box->x + box->width) - x, line);
  gint height = MAX (lroundf (box->y + box->height) - y, line);
  const TpuStencil edges[] = {
    { x, y, width, line, NULL, 0 },
    { x, y + height - line, width, line, NULL, 0 },
    { x, y, line, height, NULL, 0 },
    { x + width - line, y, line, height, NULL, 0 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (edges); i++)
    tpu_canvas_paint (canvas, &edges[i], color);
}

/* Returns: the pixels of @canvas between the two corners, as a stencil without its alpha */
static TpuStencil
get_pixels (const TpuCanvas *canvas, gfloat left, gfloat top, gfloat right, gfloat bottom)
{
  gint x = lroundf (CLAMP (left, 0, canvas->width)), y = lroundf (CLAMP (top, 0, canvas->height));
  gint width = lroundf (CLAMP (right, x, canvas->width)) - x;

  return (TpuStencil){ x, y, width, lroundf (CLAMP (bottom, y, canvas->height)) - y, NULL, width };
}

/* Paints what @stencil, which has no alpha yet, holds of the stroke from @a to @b. */
static void
paint_stroke (const TpuCanvas *canvas, TpuStencil stencil, TpuPoint a, TpuPoint b, gfloat radius,
              TpuColor color)
{
  gfloat reach = radius + 1, dx = b.x - a.x, dy = b.y - a.y, length = dx * dx + dy * dy;
  g_autofree guint8 *alpha = g_malloc ((gsize) stencil.width * stencil.height);

  for (gint y = 0; y < stencil.height; y++) {
    for (gint x = 0; x < stencil.width; x++) {
      gfloat px = stencil.x + x + 0.5f - a.x, py = stencil.y + y + 0.5f - a.y;
      gfloat along = length > 0 ? CLAMP ((px * dx + py * dy) / length, 0, 1) : 0;
      gfloat away = (px - along * dx) * (px - along * dx) + (py - along * dy) * (py - along * dy);

      alpha[y * stencil.width + x] =
          away < reach * reach ? 255 * CLAMP (radius + 0.5f - sqrtf (away), 0, 1) : 0;
    }
  }
  stencil.alpha = alpha;
  tpu_canvas_paint (canvas, &stencil, color);
}

/* Returns: where the stroke from @a to @b comes nearest to row @y */
static gfloat
find_column (TpuPoint a, TpuPoint b, gfloat y)
{
  return a.x + (b.x - a.x) * CLAMP ((y - a.y) / (b.y - a.y), 0, 1);
}

/* A line with round ends; from a point to itself, a disc. It is drawn in bands, so that a slanting
 * one costs by its length, and not by the box around it. */
static void
draw_stroke (const TpuCanvas *canvas, TpuPoint a, TpuPoint b, gfloat radius, TpuColor color)
{
  gfloat reach = radius + 1;
  TpuStencil all = get_pixels (canvas, 0, MIN (a.y, b.y) - reach, 0, MAX (a.y, b.y) + reach);

  for (gint top = all.y, bottom; top < all.y + all.height; top = bottom) {
    gfloat from, to;

    bottom = MIN ((top / BAND_ROWS + 1) * BAND_ROWS, all.y + all.height);
    from = a.y == b.y ? a.x : find_column (a, b, top - reach);
    to = a.y == b.y ? b.x : find_column (a, b, bottom + reach);
    paint_stroke (canvas,
                  get_pixels (canvas, MIN (from, to) - reach, top, MAX (from, to) + reach, bottom),
                  a, b, radius, color);
  }
}

void
tpu_draw_path (const TpuCanvas *canvas, const TpuPoint *points, guint count, gint line,
               TpuColor color)
{
  for (guint i = 1; i < count; i++)
    draw_stroke (canvas, points[i - 1], points[i], line * 0.5f, color);
}

static TpuPoint
get_point (const TpuKeypoint *point)
{
  return (TpuPoint){ point->x, point->y };
}

static gboolean
is_sure (const TpuKeypoint *point)
{
  return fabsf (point->x) + fabsf (point->y) < FARTHEST_KEYPOINT &&
         (point->score < 0 || point->score >= LEAST_KEYPOINT_SCORE);
}

void
tpu_draw_skeleton (const TpuCanvas *canvas, const TpuKeypoint *points, guint count, gint line,
                   TpuColor color)
{
  for (guint i = 0; count == BODY_POINTS && i < G_N_ELEMENTS (bones); i++) {
    const TpuKeypoint *a = &points[bones[i][0]], *b = &points[bones[i][1]];

    if (is_sure (a) && is_sure (b))
      draw_stroke (canvas, get_point (a), get_point (b), line * 0.6f, color);
  }
  for (guint i = 0; i < count; i++) {
    if (is_sure (&points[i]))
      draw_stroke (canvas, get_point (&points[i]), get_point (&points[i]), line * 1.2f, 0xffffff);
  }
}

/* Where a pixel lies between the centres of two neighbouring cells. */
typedef struct {
  guint first, second;
  guint weight; /* of the second, in 256ths */
} Between;

static Between
find_cells (gint pixel, gfloat start, gfloat length, guint count)
{
  gfloat position = CLAMP ((pixel + 0.5f - start) * count / length - 0.5f, 0, count - 1);
  guint first = (guint) position;

  return (Between){ first, MIN (first + 1, count - 1), (guint) ((position - first) * 256) };
}

void
tpu_draw_mask (const TpuCanvas *canvas, const TpuMask *mask, guint8 value, const TpuBox *bounds,
               TpuColor color)
{
  const TpuBox *area = &mask->area;
  const guint8 *cells = g_bytes_get_data (mask->cells, NULL);
  TpuStencil stencil = get_pixels (canvas, MAX (bounds->x, area->x), MAX (bounds->y, area->y),
                                   MIN (bounds->x + bounds->width, area->x + area->width),
                                   MIN (bounds->y + bounds->height, area->y + area->height));
  g_autofree guint8 *alpha = g_malloc0 ((gsize) stencil.width * stencil.height);
  g_autofree Between *columns = g_new (Between, stencil.width);
  g_autofree guint *line = g_new (guint, mask->width);

  if (!alpha || !cells)
    return;
  for (gint x = 0; x < stencil.width; x++)
    columns[x] = find_cells (stencil.x + x, area->x, area->width, mask->width);

  /* Cutting a blend of the four nearest cells at one half gives an outline without stairs. */
  for (gint y = 0; y < stencil.height; y++) {
    Between row = find_cells (stencil.y + y, area->y, area->height, mask->height);
    const guint8 *above = cells + row.first * mask->width,
                 *below = cells + row.second * mask->width;
    guint any = 0;

    for (guint x = 0; x < mask->width; x++)
      any |= line[x] = (above[x] == value) * (256 - row.weight) + (below[x] == value) * row.weight;
    for (gint x = 0; any && x < stencil.width; x++) {
      const Between *column = &columns[x];

      if (line[column->first] * (256 - column->weight) + line[column->second] * column->weight >=
          128 * 256)
        alpha[y * stencil.width + x] = MASK_OPACITY;
    }
  }
  stencil.alpha = alpha;
  tpu_canvas_paint (canvas, &stencil, color);
}
