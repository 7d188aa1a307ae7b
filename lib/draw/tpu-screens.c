/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-screens.h"

#include <math.h>
#include <string.h>

/* Pixels this near to an area are covered too, since they may share their colour with one in it. */
#define REACH 2

static void
stencil_clear (gpointer data)
{
  g_free ((gpointer) ((TpuStencil *) data)->alpha);
}

void
tpu_screens_clear (TpuScreens *screens)
{
  g_clear_pointer (&screens->stencils, g_array_unref);
  g_clear_pointer (&screens->areas, tpu_zones_unref);
}

static void
fill_row (guint8 *row, const TpuStencil *stencil, gint y, const TpuOutline *outline)
{
  for (gint x = 0, run; x < stencil->width; x += run) {
    const TpuPoint point = { stencil->x + x + 0.5f, stencil->y + y + 0.5f };
    gfloat distance = tpu_outline_get_distance (outline, TRUE, point);

    /* Nothing changes until the edge is near. */
    run = CLAMP (distance - REACH, 1, stencil->width - x);
    memset (row + x, distance <= REACH || tpu_outline_contains (outline, point) ? 255 : 0, run);
  }
}

static gboolean
is_same_stencil (const TpuStencil *a, const TpuStencil *b)
{
  return a->x == b->x && a->y == b->y && a->width == b->width && a->height == b->height &&
         memcmp (a->alpha, b->alpha, (gsize) a->stride * a->height) == 0;
}

/* @areas are in pixels. */
static void
add_stencils (TpuScreens *self, const TpuZones *areas)
{
  for (guint i = 0; i < tpu_zones_get_count (areas); i++) {
    const TpuBox box = tpu_zones_get_bounds (areas, i, self->width, self->height);
    TpuStencil stencil = { .x = floorf (box.x), .y = floorf (box.y) };
    g_autofree guint8 *alpha = NULL;
    gboolean is_new = TRUE;

    if (box.width <= 0 || box.height <= 0)
      continue;
    stencil.stride = stencil.width = (gint) ceilf (box.x + box.width) - stencil.x;
    stencil.height = (gint) ceilf (box.y + box.height) - stencil.y;
    stencil.alpha = alpha = g_malloc_n (stencil.height, stencil.stride);
    for (gint y = 0; y < stencil.height; y++)
      fill_row (alpha + (gsize) y * stencil.stride, &stencil, y, tpu_zones_get_outline (areas, i));
    for (guint j = 0; is_new && j < self->stencils->len; j++)
      is_new = !is_same_stencil (&stencil, &g_array_index (self->stencils, TpuStencil, j));
    if (is_new) {
      stencil.alpha = g_steal_pointer (&alpha);
      g_array_append_val (self->stencils, stencil);
    }
  }
}

static void
make_stencils (TpuScreens *self)
{
  const TpuTransform scaling =
      tpu_transform_from_boxes (&(TpuBox){ 0, 0, self->first_width, self->first_height },
                                &(TpuBox){ 0, 0, self->width, self->height });
  g_autoptr (TpuZones) given = tpu_zones_resolve (self->areas, self->width, self->height);
  g_autoptr (TpuZones) first =
      tpu_zones_resolve (self->areas, self->first_width, self->first_height);
  g_autoptr (TpuZones) scaled = tpu_zones_merge (NULL, first, &scaling);

  g_clear_pointer (&self->stencils, g_array_unref);
  self->stencils = g_array_new (FALSE, FALSE, sizeof (TpuStencil));
  g_array_set_clear_func (self->stencils, stencil_clear);
  add_stencils (self, given);
  if (!tpu_transform_is_identity (&scaling))
    add_stencils (self, scaled);
}

gboolean
tpu_screens_update (TpuScreens *screens, TpuZones *areas, guint width, guint height, GError **error)
{
  if (areas != screens->areas)
    tpu_screens_clear (screens);
  if (!areas || (screens->areas && width == screens->width && height == screens->height))
    return TRUE;
  if (!screens->areas) {
    if (!tpu_zones_check_frame (areas, width, height, error))
      return FALSE;
    screens->areas = tpu_zones_ref (areas);
    screens->first_width = width;
    screens->first_height = height;
  }
  screens->width = width;
  screens->height = height;
  make_stencils (screens);
  return TRUE;
}

gboolean
tpu_screens_cover (const TpuScreens *screens, TpuPoint point)
{
  for (guint i = 0; screens->stencils && i < screens->stencils->len; i++) {
    const TpuStencil *stencil = &g_array_index (screens->stencils, TpuStencil, i);
    gfloat x = point.x - stencil->x, y = point.y - stencil->y;

    if (x >= 0 && y >= 0 && x < stencil->width && y < stencil->height &&
        stencil->alpha[(gsize) y * stencil->stride + (gsize) x])
      return TRUE;
  }
  return FALSE;
}
