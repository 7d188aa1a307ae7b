/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-suppressor.h"

#define GROUP_SIZE 64
#define N_BANDS 32
#define N_CLASS_SETS 64

/* Each set has a bit for each box. Five of them, combined, leave the boxes that are near a
 * candidate and may be of its class. */
typedef struct {
  guint64 start_by[2][N_BANDS], end_from[2][N_BANDS]; /* for each axis */
  guint64 of_class[N_CLASS_SETS];
  const TpuQuad *corners[GROUP_SIZE];
  TpuBox boxes[GROUP_SIZE];
  guint classes[GROUP_SIZE];
} Group;

/* The bands of a box's edges. */
typedef struct {
  guint start[2], end[2];
} Span;

static guint
to_band (const TpuSuppressor *self, guint axis, gfloat position)
{
  return CLAMP (position * self->scale[axis], 0, N_BANDS - 1);
}

static Span
get_span (const TpuSuppressor *self, const TpuBox *box)
{
  return (
      Span){ { to_band (self, 0, box->x), to_band (self, 1, box->y) },
             { to_band (self, 0, box->x + box->width), to_band (self, 1, box->y + box->height) } };
}

void
tpu_suppressor_init (TpuSuppressor *suppressor, guint width, guint height, gfloat threshold)
{
  *suppressor = (TpuSuppressor){
    .threshold = threshold,
    .scale = { (gfloat) N_BANDS / width, (gfloat) N_BANDS / height },
    .groups = g_array_new (FALSE, TRUE, sizeof (Group)),
  };
}

void
tpu_suppressor_clear (TpuSuppressor *suppressor)
{
  g_clear_pointer (&suppressor->groups, g_array_unref);
}

void
tpu_suppressor_add (TpuSuppressor *suppressor, const TpuBox *box, const TpuQuad *corners,
                    guint class_index)
{
  const Span span = get_span (suppressor, box);
  const guint at = suppressor->count % GROUP_SIZE;
  const guint64 bit = G_GUINT64_CONSTANT (1) << at;
  GArray *groups = suppressor->groups;
  Group *group;

  /* No overlap is above 1. */
  if (suppressor->threshold >= 1)
    return;
  if (at == 0)
    g_array_set_size (groups, groups->len + 1);
  group = &g_array_index (groups, Group, suppressor->count++ / GROUP_SIZE);
  for (guint axis = 0; axis < 2; axis++) {
    for (guint band = span.start[axis]; band < N_BANDS; band++)
      group->start_by[axis][band] |= bit;
    for (guint band = 0; band <= span.end[axis]; band++)
      group->end_from[axis][band] |= bit;
  }
  group->of_class[class_index % N_CLASS_SETS] |= bit;
  group->boxes[at] = *box;
  group->corners[at] = corners;
  group->classes[at] = class_index;
}

gint
tpu_suppressor_find (const TpuSuppressor *suppressor, const TpuBox *box, const TpuQuad *corners,
                     guint class_index)
{
  const Span span = get_span (suppressor, box);

  for (guint i = 0; i < suppressor->groups->len; i++) {
    const Group *group = &g_array_index (suppressor->groups, Group, i);
    guint64 near = group->of_class[class_index % N_CLASS_SETS];

    for (guint axis = 0; axis < 2; axis++)
      near &= group->start_by[axis][span.end[axis]] & group->end_from[axis][span.start[axis]];
    for (; near; near &= near - 1) {
      guint at = __builtin_ctzll (near);

      if (group->classes[at] == class_index &&
          (corners && group->corners[at]
               ? tpu_quad_overlap (group->corners[at], corners, NULL)
               : tpu_box_overlap (&group->boxes[at], box)) > suppressor->threshold)
        return (gint) (i * GROUP_SIZE + at);
    }
  }
  return -1;
}
