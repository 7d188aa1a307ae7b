/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The families that give the points of one subject. */

#include "tpu-fake-model.h"

#include <math.h>

#define SQUARE "x float32 1,64,64,3"
#define UPRIGHT "x float32 1,3,64,48"

GST_START_TEST (test_a_face_is_there_if_its_logit_says_so)
{
  g_autoptr (Fake) fake =
      fake_new (SQUARE, "flag float32 1,1,1,1", "mesh float32 1,1,1,1434", NULL);

  assert_family (fake, "landmarks");
  fake_fill (fake, 1, 20);
  fake_put (fake, 1, (gsize) 3 * 477, 1, 30, 40, -2);
  fake_store (fake, 0, 0, log (4));
  fake_decode (fake);
  assert_object (fake, 0, 0, 0.8, 19, 18, 12, 24);
  assert_keypoint (fake_object (fake, 0), 477, 30, 40, -1);
  fail_unless (*item_of (fake_object (fake, 0), VALUES, gfloat, 477) == -2);
  fake_store (fake, 0, 0, -1);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 0);
}
GST_END_TEST;

GST_START_TEST (test_a_hands_layers_may_be_shuffled)
{
  g_autoptr (Fake) fake = fake_new (SQUARE, "Identity_3 float32 1,63", "Identity_2 float32 1,1",
                                    "Identity_1 float32 1,1", "Identity float32 1,63", NULL);

  assert_family (fake, "landmarks");
  fake_fill (fake, 1, 0.25);
  fake_fill (fake, 2, 0.9);
  fake_fill (fake, 3, 12);
  fake_decode (fake);
  assert_near (fake_object (fake, 0)->what.score, 0.9, 1e-5);
  assert_keypoint (fake_object (fake, 0), 8, 12, 12, -1);
  fail_unless_equals_string (keypoint_of (fake_object (fake, 0), 8)->name, "index_tip");
  /* The depths, the points in metres, and the side. */
  fail_unless (*item_of (fake_object (fake, 0), VALUES, gfloat, 21 + 63) == 0.25f);
}
GST_END_TEST;

GST_START_TEST (test_a_bodys_points_follow_its_heat_and_it_has_a_mask)
{
  g_autoptr (Fake) fake =
      fake_new (SQUARE, "a float32 1,195", "b float32 1,1", "c float32 1,64,64,1",
                "d float32 1,16,16,39", "e float32 1,117", NULL);

  assert_family (fake, "landmarks");
  fake_fill (fake, 0, 10);
  fake_put (fake, 0, 5, 1, 30, 30, 0, 0, 9);
  fake_fill (fake, 1, 1);
  fake_fill (fake, 2, 5);
  fake_fill (fake, 3, -30);
  fake_store (fake, 3, (9 * 16 + 8) * 39 + 1, 5);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  fail_unless_equals_int (count_of (fake_object (fake, 0), KEYPOINTS), 33);
  assert_keypoint (fake_object (fake, 0), 0, 10, 10, 1);
  assert_keypoint (fake_object (fake, 0), 1, 32, 36, 0.5);
  fail_unless (mask_of (fake_object (fake, 0)));
  assert_object (fake, 0, 0, 1, 0, 0, 64, 64);
}
GST_END_TEST;

GST_START_TEST (test_a_peak_is_found_between_cells)
{
  for (guint planar = 0; planar < 2; planar++) {
    g_autoptr (Fake) fake =
        fake_new (UPRIGHT, planar ? "y float32 1,17,16,12" : "y float32 1,16,12,17", NULL);

    assert_family (fake, "heat-maps");
    fail_unless_equals_int (fake_decode (fake)->objects->len, 0);
    for (guint i = 0; i < 17 * 192; i++) {
      guint point = planar ? i / 192 : i % 17, cell = planar ? i % 192 : i / 17, row = cell / 12;

      fake_store (fake, 0, i,
                  0.8 * exp (-(pow (cell % 12 - 2.0 - point * 0.4, 2) + pow (row - 9.0, 2)) / 8));
    }
    fake_decode (fake);
    assert_keypoint (fake_object (fake, 0), 0, 8, 36, 0.8);
    assert_keypoint (fake_object (fake, 0), 16, 33.6, 36, 0.784);

    fake_set_labels (fake, "background", 16);
    assert_family (fake, "segmentation");
  }
}
GST_END_TEST;

GST_START_TEST (test_simcc_takes_its_layers_in_either_order)
{
  for (guint x = 0; x < 2; x++) {
    const gchar *layers[] = { "a float32 1,2,96", "b float32 1,2,128" };
    g_autoptr (Fake) fake = fake_new (UPRIGHT, layers[x], layers[1 - x], NULL);

    assert_family (fake, "simcc");
    fake_put (fake, x, 20, 96 + 51, 0.9, 0.5);
    fake_put (fake, 1 - x, 127, 11, 0.7, 0.6);
    fake_decode (fake);
    assert_near (fake_object (fake, 0)->what.score, 0.6, 1e-5);
    assert_keypoint (fake_object (fake, 0), 0, 10, 63.5, 0.7);
    assert_keypoint (fake_object (fake, 0), 1, 35.5, 5, 0.5);
  }
}
GST_END_TEST;

static Suite *
poses_suite (void)
{
  Suite *suite = suite_create ("poses");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_a_face_is_there_if_its_logit_says_so);
  tcase_add_test (general, test_a_hands_layers_may_be_shuffled);
  tcase_add_test (general, test_a_bodys_points_follow_its_heat_and_it_has_a_mask);
  tcase_add_test (general, test_a_peak_is_found_between_cells);
  tcase_add_test (general, test_simcc_takes_its_layers_in_either_order);
  return suite;
}

GST_CHECK_MAIN (poses);
