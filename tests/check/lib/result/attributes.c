/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The attributes of objects and frames: how they move, what they own, and their JSON. */

#include "support/tpu-test-attributes.h"
#include "support/tpu-test.h"

#include "result/tpu-json.h"
#include "result/tpu-turn.h"

static const TpuObject *
get_object (const TpuResults *results)
{
  fail_unless_equals_int (results->objects->len, 1);
  return (const TpuObject *) results->objects->data;
}

static gchar *
to_json (const TpuResults *results)
{
  GString *json = g_string_new (NULL);

  tpu_json_append_frame (json, &(TpuFrameInfo){ .stream = "s" }, results);
  return g_string_free (json, FALSE);
}

static guint8
get_cell (const TpuMask *mask, const TpuKeypoint *point)
{
  guint column = (point->x - mask->area.x) / mask->area.width * mask->width;
  guint row = (point->y - mask->area.y) / mask->area.height * mask->height;

  fail_unless (column < mask->width && row < mask->height);
  return ((const guint8 *) g_bytes_get_data (mask->cells, NULL))[row * mask->width + column];
}

/* Returns: (transfer full): @from, turned and then enlarged by @scale */
static TpuResults *
turn_results (const TpuResults *from, TpuTurn turn, gfloat scale)
{
  const TpuTransform turning = tpu_transform_from_turn (turn, from->width, from->height);
  const TpuTransform both =
      tpu_transform_compose (&turning, &(TpuTransform){ .xx = scale, .yy = scale });
  const TpuBox frame = tpu_transform_box (&both, &(TpuBox){ 0, 0, from->width, from->height });
  TpuResults *results = tpu_results_new (frame.width, frame.height);

  tpu_results_merge (results, from, &both, &frame);
  return results;
}

GST_START_TEST (test_masks_segments_and_keypoints_stay_together_through_every_turn)
{
  g_autoptr (TpuResults) results = tpu_results_new (100, 50);
  g_autoptr (GBytes) map = g_bytes_new_static ("\0\7\2\0\0\0\2\2", 8);
  const TpuSegment segments[] = { { { .model = "m" }, { map, 4, 2, { 0, 0, 100, 50 } }, 2 },
                                  { { .model = "m" }, { map, 4, 2, { 0, 0, 100, 50 } }, 7 } };
  TpuObject object = { .box = { 10, 20, 30, 20 } };

  add_items (&object, KEYPOINTS, (&(TpuKeypoint){ NULL, 35, 22, 1 }), 1);
  add_mask (&object.attributes, "\0\0\1\0\0\0", 3, 2, object.box);
  tpu_results_add_object (results, &object);
  add_items (results, SEGMENTS, segments, 2);

  for (TpuTurn turn = 0; turn < 8; turn++) {
    g_autoptr (TpuResults) turned = turn_results (results, turn, 2);
    g_autoptr (TpuResults) back = turn_results (turned, tpu_turn_invert (turn), 0.5f);
    const TpuKeypoint *point = keypoint_of (get_object (turned), 0);

    fail_unless_equals_int (get_cell (mask_of (get_object (turned)), point), 1);
    fail_unless_equals_int (get_cell (&segment_of (turned, 1)->mask, point), 7);
    fail_unless (segment_of (turned, 0)->mask.cells == segment_of (turned, 1)->mask.cells);

    assert_near (keypoint_of (get_object (back), 0)->x, 35, 0);
    assert_near (keypoint_of (get_object (back), 0)->y, 22, 0);
    assert_near (get_object (back)->box.x, 10, 0);
    fail_unless (
        g_bytes_equal (mask_of (get_object (back))->cells, mask_of (get_object (results))->cells));
    /* Moving a copy leaves the original alone. */
    assert_near (keypoint_of (get_object (results), 0)->x, 35, 0);
  }
}
GST_END_TEST;

static void
add_embedding (TpuAttributes **list, const gchar *model, gfloat value)
{
  tpu_attributes_add (
      list, tpu_attribute_new (TPU_ATTRIBUTE_EMBEDDING, g_intern_string (model), &value, 1));
}

GST_START_TEST (test_each_model_keeps_its_embedding)
{
  g_autoptr (TpuResults) first = tpu_results_new (8, 8), second = tpu_results_new (8, 8);
  g_autofree gchar *json = NULL;

  add_embedding (&first->attributes, "face", 1);
  add_embedding (&second->attributes, "body", 2);
  add_embedding (&second->attributes, "body", 3);
  tpu_results_merge (first, second, &TPU_TRANSFORM_IDENTITY, &(TpuBox){ 0, 0, 8, 8 });
  json = to_json (first);
  assert_contains (json, "\"embedding\":[3],\"embeddings\":[{\"model\":\"face\",\"data\":[1]},"
                         "{\"model\":\"body\",\"data\":[3]}]}");
}
GST_END_TEST;

GST_START_TEST (test_texts_and_values_are_copied_and_written_as_json)
{
  g_autoptr (TpuResults) results = tpu_results_new (8, 8);
  g_autofree gchar *json = NULL;
  gchar text[] = "A \"1\" \xff";
  TpuObject object = { .what = tpu_class_new ("app", -1, text, 1), .box = { 0, 0, 4, 4 } };

  tpu_attributes_add (&object.attributes, tpu_attribute_new_text ("app", text, 0.5f));
  tpu_results_add_object (results, &object);
  for (guint i = 0; i < 3; i++)
    tpu_attributes_add (&results->attributes,
                        tpu_attribute_new_values (g_intern_string ("app"), i == 1 ? "age" : text,
                                                  (gfloat[]){ i, NAN }, 2));
  text[0] = 'B';

  json = to_json (results);
  assert_contains (json, "\"label\":\"A \\\"1\\\" \xef\xbf\xbd\"");
  assert_contains (
      json,
      "\"texts\":[{\"model\":\"app\",\"text\":\"A \\\"1\\\" \xef\xbf\xbd\",\"score\":0.5000}]}]");
  assert_contains (json,
                   "\"values\":[{\"model\":\"app\",\"name\":\"age\",\"data\":[1,null]},"
                   "{\"model\":\"app\",\"name\":\"A \\\"1\\\" \xef\xbf\xbd\",\"data\":[2,null]}]}");
}
GST_END_TEST;

GST_START_TEST (test_a_class_goes_among_those_of_its_model_and_copies_do_not_change)
{
  const gchar *a = g_intern_string ("a"), *b = g_intern_string ("b");
  const TpuClass added[] = { { a, 1, NULL, 0.5f, NULL },
                             { b, 3, NULL, 0.9f, NULL },
                             { a, 0, NULL, 0.7f, NULL },
                             { a, 2, NULL, 0.5f, NULL } };
  TpuObject object = { 0 }, copy = { 0 };

  for (guint i = 0; i < G_N_ELEMENTS (added); i++) {
    tpu_attributes_add_class (&object.attributes, &added[i]);
    if (i == 0)
      copy = tpu_object_copy (&object);
  }
  fail_unless_equals_int (count_of (&object, CLASSES), 4);
  for (guint i = 0; i < 4; i++)
    fail_unless_equals_int (class_of (&object, i)->index, i);
  tpu_attributes_remove (&object.attributes, 0);
  fail_unless (count_of (&object, CLASSES) == 1 && class_of (&object, 0)->model == b);
  fail_unless (count_of (&copy, CLASSES) == 1 && class_of (&copy, 0)->index == 1);
  tpu_object_clear (&object);
  tpu_object_clear (&copy);
}
GST_END_TEST;

TEST_SUITE (attributes, test_masks_segments_and_keypoints_stay_together_through_every_turn,
            test_each_model_keeps_its_embedding,
            test_texts_and_values_are_copied_and_written_as_json,
            test_a_class_goes_among_those_of_its_model_and_copies_do_not_change)
