/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-sound-results.h"
#include "support/tpu-test-attributes.h"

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
  if (mask_of (object)) {
    assert_mask (mask_of (object));
    g_assert_true (isfinite (tpu_mask_get_area (mask_of (object), &object->box)));
  }
  for (guint i = 0; i < count_of (object, KEYPOINTS); i++) {
    const TpuKeypoint *point = keypoint_of (object, i);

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
  for (guint i = 0; i < count_of (results, CLASSES); i++)
    class_score = assert_class (class_of (results, i), class_score);
  for (guint i = 0; i < count_of (results, SEGMENTS); i++) {
    const TpuSegment *segment = segment_of (results, i);

    share = assert_class (&segment->what, share);
    assert_mask (&segment->mask);
  }
  for (guint i = 0; i < count_of (results, TEXT); i++) {
    const TpuText *text = item_of (results, TEXT, TpuText, i);

    g_assert_true (text->score >= 0 && text->score <= 1 && g_utf8_validate (text->text, -1, NULL));
  }
  for (guint i = 0; i < count_of (results, MAP); i++) {
    const TpuMap *map = item_of (results, MAP, TpuMap, i);

    g_assert_cmpuint (g_bytes_get_size (map->cells), ==,
                      sizeof (gfloat) * map->width * map->height);
  }
  for (guint i = 0; i < count_of (results, EMBEDDING); i++)
    g_assert_true (isfinite (*embedding_of (results, i)));
}
