/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-findings.h"

#include "tpu-rect.h"

/* @what is NULL for a view. */
static void
add (GArray *findings, const TpuClass *what, TpuBox box, const TpuRect *area)
{
  TpuFinding finding = { .is_view = !what,
                         .box = { box.x / area->width, box.y / area->height,
                                  box.width / area->width, box.height / area->height } };

  if (what)
    finding.what = *what;
  tpu_findings_add (findings, &finding, 1);
}

/* A warp does not show the corners of the box around it. They count as seen only if the view has
 * all of its object, and no other object may be there. @region is nullable. */
static TpuBox
get_seen (const TpuView *view, const TpuRegion *region, const TpuRect *area)
{
  return region && region->alignment.kind == TPU_ALIGN_CORNERS && region->is_alone &&
                 view->spec.fit != TPU_FIT_CROP
             ? tpu_view_get_outer_box (view, area)
             : tpu_view_get_inner_box (view, area);
}

static void
add_places (GArray *findings, GArray *objects, TpuBox seen, const TpuRect *area)
{
  guint n_listed = 0;

  add (findings, NULL, seen, area);
  for (guint i = 0; i < objects->len; i++) {
    const TpuObject *object = &g_array_index (objects, TpuObject, i);

    add (findings, &object->what, object->box, area);
    n_listed += !object->is_surplus;
  }
  g_array_set_size (objects, n_listed);
}

/* A side of @crop that the frame's edge has cut off may have no margin left, so it stays. */
static TpuBox
remove_margin (const TpuBox *crop, const TpuRegionSet *chosen)
{
  const gfloat margin = chosen->settings->options.margin;
  const TpuBox visible = tpu_rect_to_box (&chosen->visible);
  const TpuBox inner = tpu_box_grow (crop, -margin / (1 + 2 * margin));
  const TpuBox *left = crop->x <= visible.x ? crop : &inner;
  const TpuBox *top = crop->y <= visible.y ? crop : &inner;
  const TpuBox *right = crop->x + crop->width >= visible.x + visible.width ? crop : &inner;
  const TpuBox *bottom = crop->y + crop->height >= visible.y + visible.height ? crop : &inner;

  return (TpuBox){ left->x, top->y, right->x + right->width - left->x,
                   bottom->y + bottom->height - top->y };
}

/* A classifier speaks for its whole region, even if its input shows only the middle. */
static void
add_classes (GArray *findings, TpuResults *found, const TpuRegionSet *chosen, guint region,
             const TpuRect *area)
{
  TpuBox box = chosen ? tpu_rect_to_box (&g_array_index (chosen->regions, TpuRegion, region).rect)
                      : (TpuBox){ 0, 0, area->width, area->height };
  guint n_surplus = found->objects->len, count;
  const TpuClass *classes =
      tpu_attributes_get_last (found->attributes, TPU_ATTRIBUTE_CLASSES, &count);

  add (findings, NULL, box, area);
  /* The classes belong to the object, which is the crop without its margin. */
  if (chosen && chosen->settings->options.mode == TPU_REGIONS_OBJECTS)
    box = remove_margin (&box, chosen);
  /* Under a selection, the best class is the first of the surplus, and not of those reported. */
  for (guint i = 0; i < n_surplus + count; i++) {
    const TpuClass *what = i < n_surplus ? &g_array_index (found->objects, TpuObject, i).what
                                         : &classes[i - n_surplus];

    if (i == 0 || what->score >= TPU_LIKELY_SCORE)
      add (findings, what, box, area);
  }
  g_array_set_size (found->objects, 0);
}

GArray *
tpu_findings_extract (GPtrArray *found, const GArray *views, const TpuRegionSet *chosen,
                      const TpuRect *area, TpuGives gives)
{
  const TpuResults *first = found->pdata[0];
  GArray *findings = tpu_findings_new (2 * found->len + first->objects->len);

  for (guint i = 0; i < found->len; i++) {
    TpuResults *results = found->pdata[i];
    const TpuRegion *region = chosen ? &g_array_index (chosen->regions, TpuRegion, i) : NULL;

    if (gives == TPU_GIVES_PLACES)
      add_places (findings, results->objects,
                  get_seen (&g_array_index (views, TpuView, i), region, area), area);
    else
      add_classes (findings, results, chosen, i, area);
  }
  return findings;
}
