/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-alignment.h"

#include "convert/tpu-convert-spec.h"

#include <complex.h>
#include <math.h>
#include <string.h>

/* No point of an object that is warped lies further from the origin, so that sums stay exact. */
#define REACH (4.0f * TPU_MAX_FRAME_SIDE)

/* In the order of TpuAlignment.points. Left and right are as the picture is seen. */
enum {
  EYE_LEFT,
  EYE_RIGHT,
  NOSE,
  MOUTH_LEFT,
  MOUTH_RIGHT,
  N_FACE_POINTS,
};

/* Where ArcFace wants those points, in a picture of this side, counted from the first pixel's
 * centre. */
#define TEMPLATE_SIDE 112
static const TpuPoint template[N_FACE_POINTS] = {
  { 38.2946f, 51.6963f }, { 73.5318f, 51.5014f }, { 56.0252f, 71.7366f },
  { 41.5493f, 92.3655f }, { 70.7299f, 92.2041f },
};

/* The usual layouts that have no names. Each point lies halfway between two keypoints. */
static const struct {
  guint n_keypoints;
  guint16 pairs[N_FACE_POINTS][2];
} layouts[] = {
  { 5, { { 0, 0 }, { 1, 1 }, { 2, 2 }, { 3, 3 }, { 4, 4 } } },
  { 68, { { 36, 39 }, { 42, 45 }, { 30, 30 }, { 48, 48 }, { 54, 54 } } },     /* 300-W */
  { 468, { { 33, 133 }, { 362, 263 }, { 1, 1 }, { 61, 61 }, { 291, 291 } } }, /* MediaPipe's mesh */
  { 478, { { 468, 468 }, { 473, 473 }, { 1, 1 }, { 61, 61 }, { 291, 291 } } }, /* with irises */
};

/* A keypoint with a score of 0 was lost. */
static void
add_between (TpuAlignment *face, const TpuKeypoint *a, const TpuKeypoint *b)
{
  face->points[face->n_points++] = a->score == 0 || b->score == 0
                                       ? (TpuPoint){ NAN, NAN }
                                       : (TpuPoint){ (a->x + b->x) / 2, (a->y + b->y) / 2 };
}

static gboolean
add_named (TpuAlignment *face, const TpuAttribute *attribute, const gchar *name)
{
  const TpuKeypoint *points = attribute->items;

  for (guint i = 0; i < attribute->length; i++) {
    if (g_strcmp0 (points[i].name, name) == 0) {
      add_between (face, &points[i], &points[i]);
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean
read_face (const TpuAttribute *attribute, TpuAlignment *face)
{
  const TpuKeypoint *points = attribute->items;

  face->n_points = 0;
  if (add_named (face, attribute, "right_eye") && add_named (face, attribute, "left_eye") &&
      add_named (face, attribute, "nose") &&
      (add_named (face, attribute, "right_mouth") ? add_named (face, attribute, "left_mouth")
                                                  : add_named (face, attribute, "mouth")))
    return TRUE;
  face->n_points = 0;
  for (guint i = 0; i < G_N_ELEMENTS (layouts); i++) {
    for (guint k = 0; layouts[i].n_keypoints == attribute->length && k < N_FACE_POINTS; k++)
      add_between (face, &points[layouts[i].pairs[k][0]], &points[layouts[i].pairs[k][1]]);
  }
  return face->n_points > 0;
}

static gboolean
is_within_reach (const TpuAlignment *alignment)
{
  for (guint i = 0; i < alignment->n_points; i++) {
    if (!(fabsf (alignment->points[i].x) < REACH && fabsf (alignment->points[i].y) < REACH))
      return FALSE;
  }
  return TRUE;
}

/* Returns: the area between the eyes and the mouth, which is negative if the sides are swapped */
static gfloat
measure_face (const TpuPoint *points, guint count)
{
  const TpuPoint a = points[EYE_LEFT], b = points[EYE_RIGHT];
  const TpuPoint c = points[count - 1], d = points[MOUTH_LEFT];

  return ((c.x - a.x) * (d.y - b.y) - (c.y - a.y) * (d.x - b.x)) / 2;
}

gboolean
tpu_alignment_find (const TpuObject *object, TpuWarpMode mode, TpuAlignment *alignment)
{
  TpuAlignment found = { TPU_ALIGN_FACE, .n_points = 4 };

  *alignment = (TpuAlignment){ TPU_ALIGN_NONE };
  if (mode == TPU_WARP_AUTO && object->has_corners) {
    found.kind = TPU_ALIGN_CORNERS;
    memcpy (found.points, object->corners.points, sizeof object->corners.points);
    if (is_within_reach (&found) &&
        tpu_quad_get_shared_area (&object->corners, &object->corners, NULL) >= 1)
      *alignment = found;
  }
  if (mode != TPU_WARP_FACE)
    return TRUE;

  for (guint i = tpu_attributes_get_length (object->attributes); i-- > 0;) {
    const TpuAttribute *attribute = object->attributes->at[i];

    if (attribute->kind == TPU_ATTRIBUTE_KEYPOINTS && read_face (attribute, &found) &&
        is_within_reach (&found) && fabsf (measure_face (found.points, found.n_points)) >= 1) {
      *alignment = found;
      return TRUE;
    }
  }
  return FALSE;
}

/* Four corners that are no parallelogram get the one that is nearest to them. */
static TpuTransform
straighten_corners (const TpuQuad *quad, gfloat zoom, TpuBox *picture)
{
  const TpuPoint *p = quad->points;
  const TpuPoint across = { zoom * (p[1].x - p[0].x + p[2].x - p[3].x) / 2,
                            zoom * (p[1].y - p[0].y + p[2].y - p[3].y) / 2 };
  const TpuPoint down = { zoom * (p[3].x - p[0].x + p[2].x - p[1].x) / 2,
                          zoom * (p[3].y - p[0].y + p[2].y - p[1].y) / 2 };

  picture->width = MAX (roundf (hypotf (across.x, across.y)), 1);
  picture->height = MAX (roundf (hypotf (down.x, down.y)), 1);
  return (TpuTransform){
    .xx = across.x / picture->width,
    .xy = down.x / picture->height,
    .x0 = (p[0].x + p[1].x + p[2].x + p[3].x) / 4 - (across.x + down.x) / 2,
    .yx = across.y / picture->width,
    .yy = down.y / picture->height,
    .y0 = (p[0].y + p[1].y + p[2].y + p[3].y) / 4 - (across.y + down.y) / 2,
  };
}

static void
swap_points (TpuPoint *a, TpuPoint *b)
{
  const TpuPoint kept = *a;

  *a = *b;
  *b = kept;
}

/* Finds the turn, scale and shift that take @points nearest to the template, by least squares. As
 * complex numbers, the turn and the scale are one factor. */
static TpuTransform
straighten_face (TpuPoint *points, guint count, gfloat zoom, const TpuBox *picture)
{
  const gdouble scale = picture->height / TEMPLATE_SIDE / zoom;
  /* Publishers read a detector's keypoints as counted from the first pixel's centre too. */
  const double complex half = 0.5 + 0.5 * I;
  double complex from[N_FACE_POINTS], to[N_FACE_POINTS], from_mean = 0, to_mean = 0, product = 0;
  double complex factor, shift;
  gdouble spread = 0;

  /* Publishers differ on which eye they call the left one, and a mirror swaps them. */
  if (measure_face (points, count) < 0) {
    swap_points (&points[EYE_LEFT], &points[EYE_RIGHT]);
    swap_points (&points[MOUTH_LEFT], &points[count - 1]);
  }
  for (guint i = 0; i < count; i++) {
    const TpuPoint *a = &template[i], *b = i + 1 < count ? a : &template[MOUTH_RIGHT];

    from[i] = points[i].x + points[i].y * I + half;
    to[i] = (a->x + b->x - TEMPLATE_SIDE + (a->y + b->y - TEMPLATE_SIDE) * I) / 2 + half;
    to[i] = to[i] * scale + (picture->width + picture->height * I) / 2;
    from_mean += from[i] / count;
    to_mean += to[i] / count;
  }
  for (guint i = 0; i < count; i++) {
    product += (to[i] - to_mean) * conj (from[i] - from_mean);
    spread += creal ((from[i] - from_mean) * conj (from[i] - from_mean));
  }
  /* Points that look nothing like a face could make the picture endless. */
  factor = cabs (product) * REACH > spread * picture->height ? spread / product : 1;
  shift = from_mean - factor * to_mean;
  return (TpuTransform){ creal (factor), -cimag (factor), creal (shift),
                         cimag (factor), creal (factor),  cimag (shift) };
}

TpuTransform
tpu_alignment_straighten (const TpuAlignment *alignment, const TpuTransform *to_upright,
                          gfloat margin, TpuBox *picture)
{
  TpuPoint points[N_FACE_POINTS] = { 0 };
  TpuQuad quad;

  if (alignment->kind == TPU_ALIGN_CORNERS) {
    memcpy (quad.points, alignment->points, sizeof quad.points);
    quad = tpu_quad_transform (&quad, to_upright);
    return straighten_corners (&quad, 1 + 2 * margin, picture);
  }
  for (guint i = 0; i < alignment->n_points; i++)
    points[i] = tpu_transform_point (to_upright, alignment->points[i]);
  return straighten_face (points, alignment->n_points, 1 + 2 * margin, picture);
}
