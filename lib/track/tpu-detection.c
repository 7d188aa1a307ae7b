/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-detection.h"

#include "result/tpu-ballot.h"
#include "result/tpu-box-index.h"

/* A van's boxes as a car and as a truck overlap by more; a rider and a bicycle by less. */
#define LEAST_TWIN_OVERLAP 0.75f

static gboolean
is_surer (const TpuObject *a, const TpuObject *b)
{
  return (a->what.score > b->what.score) | ((a->what.score == b->what.score) & (a->id < b->id));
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

/* Copies to @rivals those of the @count objects in @near that are surer than @object, and may lie
 * over it. It has no branch, since in a crowd each would be mispredicted.
 * Returns: how many there are */
static guint
find_rivals (const TpuObject *object, const TpuResults *results, const guint *near, guint count,
             guint *rivals)
{
  const TpuBox *box = &object->box;
  guint n_rivals = 0;

  for (guint i = 0; i < count; i++) {
    const TpuObject *other = &g_array_index (results->objects, TpuObject, near[i]);
    const gfloat left = MAX (box->x, other->box.x), top = MAX (box->y, other->box.y);
    const gfloat right = MIN (box->x + box->width, other->box.x + other->box.width);
    const gfloat bottom = MIN (box->y + box->height, other->box.y + other->box.height);
    /* Corners may reach past a box that the frame has cut. */
    const gboolean may_touch = ((right > left) & (bottom > top)) | (object->has_corners != FALSE);

    rivals[n_rivals] = near[i];
    n_rivals += may_touch & is_surer (other, object);
  }
  return n_rivals;
}

guint
tpu_detections_survey (TpuDetection *detections, guint count, const TpuResults *results,
                       guint *twins)
{
  g_autoptr (TpuBoxIndex) index =
      tpu_box_index_new (&(TpuBox){ 0, 0, results->width, results->height }, results->objects->len);
  g_autofree guint *rivals = g_new0 (guint, count);
  guint kept = 0;

  for (guint i = 0; i < count; i++)
    tpu_box_index_add (index, detections[i].object->id, &detections[i].object->box);
  for (guint i = 0; i < count; i++) {
    const TpuObject *object = detections[i].object, *twin = NULL;
    const TpuBox *box = &object->box;
    guint n_near;
    const guint *near = tpu_box_index_find (index, box, &n_near);
    const guint n_rivals = find_rivals (object, results, near, n_near, rivals);
    gfloat covered = 0;

    for (guint j = 0; j < n_rivals && !twin; j++) {
      const TpuObject *other = &g_array_index (results->objects, TpuObject, rivals[j]);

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
