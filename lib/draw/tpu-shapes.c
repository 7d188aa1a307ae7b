/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-shapes.h"

#include "tpu-brush.h"

#include <math.h>

#define LEAST_KEYPOINT_SCORE 0.3f
/* More, as on a face, would run together. */
#define MOST_BOLD_POINTS 64
/* In pixels; the square of a distance must not overflow. */
#define FARTHEST_KEYPOINT 1e6f
#define MASK_OPACITY 110
/* Even, so that no two bands share a chroma sample. */
#define BAND_ROWS 16

/* COCO's 17 points: nose, eyes, ears, shoulders, elbows, wrists, hips, knees and ankles. */
static const guint8 coco_bones[][2] = {
  { 0, 1 },  { 0, 2 },  { 1, 3 },  { 2, 4 },   { 5, 6 },   { 5, 7 },   { 7, 9 },   { 6, 8 },
  { 8, 10 }, { 5, 11 }, { 6, 12 }, { 11, 12 }, { 11, 13 }, { 13, 15 }, { 12, 14 }, { 14, 16 },
};

/* The wrist, and four points for each finger from the thumb on. */
static const guint8 hand_bones[][2] = {
  { 0, 1 },   { 1, 2 },   { 2, 3 },  { 3, 4 },   { 0, 5 },   { 5, 6 },   { 6, 7 },
  { 7, 8 },   { 0, 9 },   { 9, 10 }, { 10, 11 }, { 11, 12 }, { 0, 13 },  { 13, 14 },
  { 14, 15 }, { 15, 16 }, { 0, 17 }, { 17, 18 }, { 18, 19 }, { 19, 20 },
};

/* MediaPipe's 33 points of a body: its trunk, arms and legs. */
static const guint8 body_bones[][2] = {
  { 11, 12 }, { 11, 23 }, { 12, 24 }, { 23, 24 }, { 11, 13 }, { 13, 15 }, { 15, 19 }, { 12, 14 },
  { 14, 16 }, { 16, 20 }, { 23, 25 }, { 25, 27 }, { 27, 31 }, { 24, 26 }, { 26, 28 }, { 28, 32 },
};

/* A skeleton is known by its number of points. Halpe's and COCO's whole body start as COCO's. */
static const struct {
  guint n_points, n_bones;
  const guint8 (*bones)[2];
} skeletons[] = {
  { 17, G_N_ELEMENTS (coco_bones), coco_bones },  { 26, G_N_ELEMENTS (coco_bones), coco_bones },
  { 133, G_N_ELEMENTS (coco_bones), coco_bones }, { 21, G_N_ELEMENTS (hand_bones), hand_bones },
  { 33, G_N_ELEMENTS (body_bones), body_bones },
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
  TpuBrush brush;

  tpu_brush_init (&brush, canvas, color);
  for (guint i = 0; i < G_N_ELEMENTS (edges); i++)
    tpu_brush_paint (&brush, &edges[i]);
}

/* Returns: the pixels of @canvas between the two corners, as a stencil without its alpha */
static TpuStencil
get_pixels (const TpuCanvas *canvas, gfloat left, gfloat top, gfloat right, gfloat bottom)
{
  gint x = lroundf (CLAMP (left, 0, canvas->width)), y = lroundf (CLAMP (top, 0, canvas->height));
  gint width = lroundf (CLAMP (right, x, canvas->width)) - x;

  return (TpuStencil){ x, y, width, lroundf (CLAMP (bottom, y, canvas->height)) - y, NULL, width };
}

/* A line with round ends; from a point to itself, a disc. */
typedef struct {
  TpuPoint start, along; /* @along is one pixel long */
  gfloat length;
  gfloat reach; /* the distance at which a pixel's cover ends */
  /* In each row, the pixels within reach of the endless line are those within @spread of where it
   * crosses the row. That moves by @slope from row to row. */
  gfloat slope, spread;
  TpuStencil bounds;
} Stroke;

static Stroke
make_stroke (const TpuCanvas *canvas, TpuPoint a, TpuPoint b, gfloat radius)
{
  gfloat length = hypotf (b.x - a.x, b.y - a.y), reach = radius + 0.5f;
  Stroke stroke = { a, { 1, 0 }, length, reach, .spread = G_MAXFLOAT };

  if (length > 0)
    stroke.along = (TpuPoint){ (b.x - a.x) / length, (b.y - a.y) / length };
  if (fabsf (b.y - a.y) > 1) {
    stroke.slope = stroke.along.x / stroke.along.y;
    stroke.spread = reach / fabsf (stroke.along.y);
  }
  stroke.bounds = get_pixels (canvas, MIN (a.x, b.x) - reach, MIN (a.y, b.y) - reach,
                              MAX (a.x, b.x) + reach, MAX (a.y, b.y) + reach);
  return stroke;
}

/* Returns: the first pixel of row @y that @stroke may cover if @side is -1, or the one after the
 * last if it is 1 */
static inline gint
find_side (const Stroke *stroke, gint y, gfloat side)
{
  gfloat left = stroke->bounds.x, right = stroke->bounds.x + stroke->bounds.width;
  gfloat x =
      stroke->start.x + (y + 0.5f - stroke->start.y) * stroke->slope + side * stroke->spread + 0.5f;

  x = x > left ? x : left;
  return (gint) MIN (x, right);
}

/* Writes to @alpha the covers of the pixels of row @y from @left to @right. */
static inline void
cover_row (const Stroke *stroke, guint8 *alpha, gint y, gint left, gint right)
{
  const Stroke s = *stroke;
  gfloat dx = left + 0.5f - s.start.x, dy = y + 0.5f - s.start.y;
  gfloat along = dx * s.along.x + dy * s.along.y, across = dx * s.along.y - dy * s.along.x;
  gfloat last = along + (right - left) * s.along.x;

  /* Between the ends the distance grows evenly, and needs neither roots nor floats. */
  if (MIN (along, last) >= 0 && MAX (along, last) <= s.length && fabsf (across) < 2 * s.reach) {
    gint distance = (gint) (across * 0x1p20f), step = (gint) (s.along.y * 0x1p20f);
    gint reach = (gint) (s.reach * 0x1p20f);

    for (gint x = 0; x < right - left; x++, distance += step) {
      gint cover = (reach - ABS (distance)) >> 12;

      alpha[x] = CLAMP (cover, 0, 255);
    }
    return;
  }
  for (gint x = 0; x < right - left; x++) {
    gfloat at = along + x * s.along.x, away = fabsf (across + x * s.along.y);
    gfloat beyond = at < 0 ? at : MAX (at - s.length, 0);
    gfloat cover = s.reach - (beyond == 0 ? away : sqrtf (away * away + beyond * beyond));

    alpha[x] = cover > 0 ? (gint) (255 * MIN (cover, 1)) : 0;
  }
}

/* A stroke is drawn in bands, so that a slanting one costs by its length, and not by the box around
 * it. */
static void
draw_stroke (const TpuBrush *brush, TpuPoint a, TpuPoint b, gfloat radius)
{
  const Stroke stroke = make_stroke (brush->canvas, a, b, radius);
  const TpuStencil *all = &stroke.bounds;
  g_autofree guint8 *alpha = g_malloc_n (BAND_ROWS, all->width);

  for (gint top = all->y, bottom; top < all->y + all->height; top = bottom) {
    TpuStencil band = { .y = top, .alpha = alpha };

    bottom = MIN ((top / BAND_ROWS + 1) * BAND_ROWS, all->y + all->height);
    band.x = find_side (&stroke, stroke.slope > 0 ? top : bottom - 1, -1);
    band.width = find_side (&stroke, stroke.slope > 0 ? bottom - 1 : top, 1) - band.x;
    band.height = bottom - top;
    band.stride = band.width;
    if (band.width <= 0)
      continue;
    memset (alpha, 0, (gsize) band.stride * band.height);
    for (gint y = top; y < bottom; y++) {
      gint left = MAX (find_side (&stroke, y, -1), band.x);

      cover_row (&stroke, alpha + (y - top) * band.stride + (left - band.x), y, left,
                 MIN (find_side (&stroke, y, 1), band.x + band.width));
    }
    tpu_brush_paint (brush, &band);
  }
}

void
tpu_draw_path (const TpuCanvas *canvas, const TpuPoint *points, guint count, gint line,
               TpuColor color)
{
  TpuBrush brush;

  tpu_brush_init (&brush, canvas, color);
  for (guint i = 1; i < count; i++)
    draw_stroke (&brush, points[i - 1], points[i], line * 0.5f);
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
  TpuBrush brush;

  tpu_brush_init (&brush, canvas, color);
  for (guint kind = 0; kind < G_N_ELEMENTS (skeletons); kind++) {
    for (guint i = 0; count == skeletons[kind].n_points && i < skeletons[kind].n_bones; i++) {
      const guint8 *bone = skeletons[kind].bones[i];
      const TpuKeypoint *a = &points[bone[0]], *b = &points[bone[1]];

      if (is_sure (a) && is_sure (b))
        draw_stroke (&brush, get_point (a), get_point (b), line * 0.6f);
    }
  }
  tpu_brush_init (&brush, canvas, 0xffffff);
  for (guint i = 0; i < count; i++) {
    if (is_sure (&points[i]))
      draw_stroke (&brush, get_point (&points[i]), get_point (&points[i]),
                   line * (count > MOST_BOLD_POINTS ? 0.5f : 1.2f));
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

/* Pixels of a row whose four nearest cells are alike. */
typedef struct {
  gint left, right;
  guint corners; /* a bit for each cell that is in the mask: top left and right, then bottom */
} Run;

/* Turns the cells of a mask into covers, a row of pixels at a time. */
typedef struct {
  Between *columns; /* [pixel] */
  gint *ends;       /* [pixel]: the first pixel after it that lies between other cells */
  Run *runs;        /* those with a corner in the mask, between the latest two rows of cells */
  guint n_runs;
  gint width;
} Tracer;

static void
find_runs (Tracer *tracer, const guint8 *above, const guint8 *below, guint8 value)
{
  Run *end = tracer->runs;

  for (gint x = 0; x < tracer->width; x = tracer->ends[x]) {
    const Between *column = &tracer->columns[x];
    guint corners = (above[column->first] == value) | (above[column->second] == value) << 1 |
                    (below[column->first] == value) << 2 | (below[column->second] == value) << 3;

    if (end > tracer->runs && end[-1].right == x && end[-1].corners == corners)
      end[-1].right = tracer->ends[x];
    else if (corners)
      *end++ = (Run){ x, tracer->ends[x], corners };
  }
  tracer->n_runs = end - tracer->runs;
}

/* Cutting a blend of the four nearest cells at one half gives an outline without stairs. */
static void
trace_row (const Tracer *tracer, guint8 *alpha, gint weight)
{
  const Between *columns = tracer->columns;

  for (guint i = 0; i < tracer->n_runs; i++) {
    const Run run = tracer->runs[i];
    gint first = (run.corners & 1 ? 256 - weight : 0) + (run.corners & 4 ? weight : 0);
    gint second = (run.corners & 2 ? 256 - weight : 0) + (run.corners & 8 ? weight : 0);

    if (MIN (first, second) >= 128) {
      memset (alpha + run.left, MASK_OPACITY, run.right - run.left);
    } else if (MAX (first, second) >= 128) {
      for (gint x = run.left; x < run.right; x++)
        alpha[x] =
            (second - first) * (gint) columns[x].weight >= (128 - first) * 256 ? MASK_OPACITY : 0;
    }
  }
}

void
tpu_draw_mask (const TpuCanvas *canvas, const TpuMask *mask, guint8 value, const TpuBox *bounds,
               TpuColor color)
{
  const TpuBox *area = &mask->area;
  const guint8 *cells = g_bytes_get_data (mask->cells, NULL);
  const TpuStencil all = get_pixels (canvas, MAX (bounds->x, area->x), MAX (bounds->y, area->y),
                                     MIN (bounds->x + bounds->width, area->x + area->width),
                                     MIN (bounds->y + bounds->height, area->y + area->height));
  g_autofree guint8 *alpha = g_malloc_n (BAND_ROWS, all.width);
  g_autofree Between *columns = g_new (Between, all.width);
  g_autofree gint *ends = g_new (gint, all.width);
  g_autofree Run *runs = g_new (Run, all.width);
  Tracer tracer = { columns, ends, runs, 0, all.width };
  guint traced = G_MAXUINT;
  TpuBrush brush;

  if (!alpha || !cells)
    return;
  tpu_brush_init (&brush, canvas, color);
  for (gint x = all.width; x-- > 0;) {
    columns[x] = find_cells (all.x + x, area->x, area->width, mask->width);
    ends[x] = x + 1 < all.width && columns[x + 1].first == columns[x].first ? ends[x + 1] : x + 1;
  }

  for (gint top = all.y, bottom; top < all.y + all.height; top = bottom) {
    gint left = all.width, right = 0;

    bottom = MIN ((top / BAND_ROWS + 1) * BAND_ROWS, all.y + all.height);
    memset (alpha, 0, (gsize) all.width * (bottom - top));
    for (gint y = top; y < bottom; y++) {
      Between row = find_cells (y, area->y, area->height, mask->height);

      if (row.first != traced)
        find_runs (&tracer, cells + row.first * mask->width, cells + row.second * mask->width,
                   value);
      traced = row.first;
      if (tracer.n_runs == 0)
        continue;
      trace_row (&tracer, alpha + (y - top) * all.width, row.weight);
      left = MIN (left, runs[0].left);
      right = MAX (right, runs[tracer.n_runs - 1].right);
    }
    tpu_brush_paint (&brush, &(TpuStencil){ all.x + left, top, right - left, bottom - top,
                                            alpha + left, all.width });
  }
}
