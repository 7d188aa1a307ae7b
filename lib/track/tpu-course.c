/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-course.h"

#include <math.h>
#include <string.h>

/* Boxes of one object in a row differ in width and height by less than this factor. */
#define LIKE_SIZE 1.25f
/* Two boxes that share this much are in the same place. */
#define LIKE_PLACE 0.7f

static TpuPoint
get_anchor (const TpuCourse *course, TpuBoxPoint anchor, guint age)
{
  return tpu_box_get_anchor (&course->latest[age].box, anchor);
}

static gfloat
clamp_between (gfloat value, gfloat a, gfloat b)
{
  return CLAMP (value, MIN (a, b), MAX (a, b));
}

/* Returns: the velocity that the last two steps agree on: the lesser, or none if they are opposed
 */
static TpuPoint
get_sure_velocity (const TpuCourse *course, TpuBoxPoint anchor)
{
  TpuPoint steps[2] = { { 0, 0 }, { 0, 0 } };

  for (guint i = 0; i + 1 < course->n_latest; i++) {
    TpuPoint to = get_anchor (course, anchor, i), from = get_anchor (course, anchor, i + 1);
    gfloat time = MAX (course->latest[i].time - course->latest[i + 1].time, 1);

    steps[i] = (TpuPoint){ (to.x - from.x) / time, (to.y - from.y) / time };
  }
  if (course->n_latest == 2)
    return steps[0];
  return (TpuPoint){ clamp_between (0, steps[0].x, steps[1].x),
                     clamp_between (0, steps[0].y, steps[1].y) };
}

static gboolean
has_like_size (const TpuBox *a, const TpuBox *b)
{
  return MAX (a->width, b->width) <= LIKE_SIZE * MIN (a->width, b->width) &&
         MAX (a->height, b->height) <= LIKE_SIZE * MIN (a->height, b->height);
}

/* Returns: along one axis, the median of the @last sighting, the one @seen now, and where the
 * object was heading. So steady motion is followed at once, and a sudden step when the next box
 * agrees. */
static gfloat
believe (gfloat believed, gfloat last, gfloat seen, gfloat expected_step)
{
  gboolean goes_on = expected_step * (seen - last) > 0;

  return clamp_between (goes_on ? last + expected_step : believed, last, seen);
}

gboolean
tpu_course_is_in_doubt (const TpuCourse *course)
{
  return course->n_latest == 2 && !has_like_size (&course->latest[0].box, &course->latest[1].box);
}

gboolean
tpu_course_add (TpuCourse *course, const TpuTimedBox *sighting, TpuBoxPoint anchor)
{
  const TpuPoint seen = tpu_box_get_anchor (&sighting->box, anchor);
  /* A first box that the next two contradict was a bad one. */
  const gboolean starts = course->n_latest == 0 ||
                          (tpu_course_is_in_doubt (course) &&
                           tpu_box_overlap (&course->latest[0].box, &sighting->box) >= LIKE_PLACE);

  if (starts) {
    course->point = seen;
  } else {
    TpuPoint last = get_anchor (course, anchor, 0), velocity = get_sure_velocity (course, anchor);
    gfloat time = sighting->time - course->latest[0].time;

    course->point = (TpuPoint){ believe (course->point.x, last.x, seen.x, velocity.x * time),
                                believe (course->point.y, last.y, seen.y, velocity.y * time) };
  }
  memmove (course->latest + 1, course->latest, sizeof course->latest - sizeof *course->latest);
  course->latest[0] = *sighting;
  course->n_latest = MIN (course->n_latest + 1, G_N_ELEMENTS (course->latest));
  return starts;
}

void
tpu_course_finish (TpuCourse *course, TpuBoxPoint anchor)
{
  const TpuTimedBox *latest = course->latest;
  TpuPoint velocity = get_sure_velocity (course, anchor);
  TpuPoint last = get_anchor (course, anchor, 0), before = get_anchor (course, anchor, 1);

  if (course->n_latest > 1 && has_like_size (&latest[0].box, &latest[1].box) &&
      3 * hypotf (velocity.x, velocity.y) * (latest[0].time - latest[1].time) >=
          hypotf (last.x - before.x, last.y - before.y))
    course->point = last;
}

void
tpu_course_scale (TpuCourse *course, const TpuTransform *scaling)
{
  for (guint i = 0; i < course->n_latest; i++)
    course->latest[i].box = tpu_transform_box (scaling, &course->latest[i].box);
  course->point = tpu_transform_point (scaling, course->point);
}
