/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-sound-results.h"

#include <math.h>

/* Returns: the score */
static gfloat
assert_class (const TpuClass *what, gfloat most)
{
  g_assert_cmpint (what->index, >=, 0);
  g_assert_true (what->score >= 0 && what->score <= most);
  g_assert_true (!what->label || g_utf8_validate (what->label, -1, NULL));
  return what->score;
}

static void
assert_box (const TpuBox *box)
{
  g_assert_true (isfinite (box->x + box->y + box->width + box->height));
  g_assert_true (box->width > 0 && box->height > 0);
}

static void
assert_mask (const TpuMask *mask)
{
  g_assert_cmpuint (g_bytes_get_size (mask->cells), ==, (gsize) mask->width * mask->height);
  assert_box (&mask->area);
}

static void
assert_object (const TpuObject *object)
{
  assert_box (&object->box);
  if (object->mask.cells) {
    assert_mask (&object->mask);
    g_assert_true (isfinite (tpu_object_get_mask_area (object)));
  }
  for (guint i = 0; object->keypoints && i < object->keypoints->len; i++) {
    const TpuKeypoint *point = &g_array_index (object->keypoints, TpuKeypoint, i);

    g_assert_true (isfinite (point->x + point->y));
    g_assert_true (point->score == -1 || (point->score >= 0 && point->score <= 1));
    g_assert_true (!point->name || g_utf8_validate (point->name, -1, NULL));
  }
}

void
assert_sound_results (const TpuResults *results)
{
  gfloat object_score = 1, class_score = 1, share = 1;

  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);

    object_score = assert_class (&object->what, object_score);
    assert_object (object);
  }
  for (guint i = 0; i < results->classes->len; i++)
    class_score = assert_class (&g_array_index (results->classes, TpuClass, i), class_score);
  for (guint i = 0; i < results->segments->len; i++) {
    const TpuSegment *segment = &g_array_index (results->segments, TpuSegment, i);

    share = assert_class (&segment->what, share);
    assert_mask (&segment->mask);
  }
  for (guint i = 0; i < results->embedding->len; i++)
    g_assert_true (isfinite (g_array_index (results->embedding, gfloat, i)));
}
