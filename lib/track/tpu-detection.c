/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-detection.h"

#include "result/tpu-ballot.h"
#include "result/tpu-box-index.h"

/* A van's boxes as a car and as a truck overlap by more; a rider and a bicycle by less. */
#define LEAST_TWIN_OVERLAP 0.75f

static gboolean
is_surer (const TpuObject *a, const TpuObject *b)
{
  return a->what.score > b->what.score || (a->what.score == b->what.score && a->id < b->id);
}

/* Returns: the share of @object that @other covers */
static gfloat
get_cover (const TpuObject *object, const TpuObject *other)
{
  const TpuBox both = tpu_box_intersect (&object->box, &other->box);
  const TpuQuad *corners = &object->corners;

  if (object->has_corners && other->has_corners)
    return tpu_quad_get_shared_area (corners, &other->corners, NULL) /
           MAX (tpu_quad_get_shared_area (corners, corners, NULL), 1);
  return both.width * both.height / MAX (object->box.width * object->box.height, 1);
}

guint
tpu_detections_survey (TpuDetection *detections, guint count, const TpuResults *results,
                       guint *twins)
{
  g_autoptr (TpuBoxIndex) index =
      tpu_box_index_new (&(TpuBox){ 0, 0, results->width, results->height }, results->objects->len);
  guint kept = 0;

  for (guint i = 0; i < count; i++)
    tpu_box_index_add (index, detections[i].object->id, &detections[i].object->box);
  for (guint i = 0; i < count; i++) {
    const TpuObject *object = detections[i].object, *twin = NULL;
    const TpuBox *box = &object->box;
    guint n_near;
    const guint *near = tpu_box_index_find (index, box, &n_near);
    gfloat covered = 0;

    for (guint j = 0; j < n_near && !twin; j++) {
      const TpuObject *other = &g_array_index (results->objects, TpuObject, near[j]);

      if (!is_surer (other, object))
        continue;
      if (tpu_class_is_same (&object->what, &other->what))
        covered = MAX (covered, get_cover (object, other));
      else if (tpu_object_overlap (object, other) >= LEAST_TWIN_OVERLAP)
        twin = other;
    }
    if (twin) {
      twins[object->id] = twin->id;
      continue;
    }
    detections[kept++] = (TpuDetection){
      .object = object,
      .extent = tpu_extent_from_box (box, results->width, results->height),
      .embedding = tpu_attributes_find (object->attributes, TPU_ATTRIBUTE_EMBEDDING),
      .cover = covered,
    };
  }
  return kept;
}
