/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The families that report numbers as the model gives them. */

#include "tpu-fake-model.h"

#include <math.h>

#define INPUT "x float32 1,3,32,64"

#define value_of(fake, index) (*item_of ((fake)->results, VALUES, gfloat, index))

GST_START_TEST (test_a_vector_that_nothing_explains_is_no_class)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,4", NULL);

  /* The trial's values may be probabilities, but the frame's are not. */
  assert_family (fake, "classification");
  fake_put (fake, 0, 0, 1, 138.5, -149, 168, 222);
  fail_unless_equals_int (count_of (fake_decode (fake), CLASSES), 0);
  fail_unless (value_of (fake, 3) == 222);

  assert_family (fake, "values");
  assert_contains (fake_notes (fake, NULL), "decoder=classification");
  fail_if (tpu_decoder_check_input (fake->decoder, NULL, NULL));
  fake_decode (fake);
  fail_unless (value_of (fake, 0) == 138.5f && value_of (fake, 1) == -149);

  fake_set_labels (fake, NULL, 4);
  assert_family (fake, "classification");
}
GST_END_TEST;

GST_START_TEST (test_only_long_balanced_vectors_pass_for_logits)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,10", NULL);

  fake_put (fake, 0, 0, 1, 6, -3, 1, -2, -2, 0.5, 1, -1, 0, -1);
  assert_family (fake, "classification");
  fake_fill (fake, 0, 12);
  assert_family (fake, "values");
  fake_fill (fake, 0, 0.5);
  assert_family (fake, "values");
  fake_put (fake, 0, 0, 1, 0.7, -0.7, 0.1, -0.1, 0, 0, 0, 0, 0, 0);
  assert_family (fake, "values");
}
GST_END_TEST;

GST_START_TEST (test_a_score_above_one_is_not_clamped)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,4", NULL);
  g_autoptr (GError) error = NULL;

  fake_describe (fake, "[output]\nactivation=none\n");
  assert_family (fake, "classification");
  fake_fill (fake, 0, 7);
  fail_if (tpu_decoder_decode (fake->decoder, (TpuTensor **) fake->outputs->pdata,
                               &(TpuBox){ 0, 0, 64, 32 }, &fake->settings, &error));
  assert_contains (error->message, "above 1");
}
GST_END_TEST;

GST_START_TEST (test_each_head_keeps_its_name)
{
  g_autoptr (Fake) fake =
      fake_new (INPUT, "age int8 1,1,1,1 0.5 -100", "prob float32 1,2,1,1", NULL);

  assert_family (fake, "values");
  fake_store (fake, 0, 0, 41.5);
  fake_put (fake, 1, 0, 1, 0.25, 0.75);
  fail_unless_equals_int (fake_decode (fake)->attributes->length, 2);
  fail_unless_equals_string (fake->results->attributes->at[1]->name, "prob");
  fail_unless (value_of (fake, 0) == 41.5f && value_of (fake, 2) == 0.75f);
}
GST_END_TEST;

GST_START_TEST (test_a_map_keeps_its_cells_and_the_score_beside_it)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "pred_score float32 1,1", "anomaly_map float32 1,1,2,4",
                                    "pred_mask bool 1,1,2,4", NULL);
  g_autoptr (TpuAttributes) turned = NULL;
  const TpuTransform turn = tpu_transform_from_turn (TPU_TURN_TRANSPOSE, 64, 32);
  const TpuMap *map;

  assert_family (fake, "map");
  assert_contains (fake_notes (fake, NULL), "nothing from 'pred_mask'");
  fake_store (fake, 0, 0, 19);
  fake_put (fake, 1, 0, 1, -3, 1, 2, NAN, 4, 5, 6, 20);
  map = item_of (fake_decode (fake), MAP, TpuMap, 0);
  fail_unless (map->width == 4 && map->height == 2 && map->area.width == 64);
  fail_unless (map->min == -3 && map->max == 20 && map->mean == 5);
  fail_unless (value_of (fake, 0) == 19);

  tpu_attributes_merge (&turned, fake->results->attributes, &turn);
  map = tpu_attributes_get_item (turned, TPU_ATTRIBUTE_MAP, 0);
  fail_unless (map->width == 2 && map->area.height == 64);
  fail_unless (((const gfloat *) g_bytes_get_data (map->cells, NULL))[1] == 4);
}
GST_END_TEST;

GST_START_TEST (test_a_lone_map_of_no_probabilities_is_a_map)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "797 float32 1,32,64", NULL);

  fake_fill (fake, 0, 7.3);
  assert_family (fake, "map");
}
GST_END_TEST;

static Suite *
numbers_suite (void)
{
  Suite *suite = suite_create ("numbers");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_a_vector_that_nothing_explains_is_no_class);
  tcase_add_test (general, test_only_long_balanced_vectors_pass_for_logits);
  tcase_add_test (general, test_a_score_above_one_is_not_clamped);
  tcase_add_test (general, test_each_head_keeps_its_name);
  tcase_add_test (general, test_a_map_keeps_its_cells_and_the_score_beside_it);
  tcase_add_test (general, test_a_lone_map_of_no_probabilities_is_a_map);
  return suite;
}

GST_CHECK_MAIN (numbers);
