/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "result/tpu-quad.h"
#include "support/tpu-test.h"

static void
assert_point (const TpuTransform *transform, TpuPoint point, TpuPoint expected)
{
  TpuPoint mapped = tpu_transform_point (transform, point);

  assert_near (mapped.x, expected.x, 1e-2);
  assert_near (mapped.y, expected.y, 1e-2);
}

static TpuTransform
roll_transform (GRand *rng)
{
  return (TpuTransform){ g_rand_double_range (rng, 1, 3),    g_rand_double_range (rng, -0.9, 0.9),
                         g_rand_double_range (rng, -99, 99), g_rand_double_range (rng, -0.9, 0.9),
                         g_rand_double_range (rng, -3, -1),  g_rand_double_range (rng, -99, 99) };
}

GST_START_TEST (test_a_box_lands_on_its_target)
{
  const TpuBox source = { 10, 20, 100, 50 }, target = { -5, 7, 25, 200 };
  TpuTransform transform = tpu_transform_from_boxes (&source, &target);
  TpuTransform same = tpu_transform_from_boxes (&source, &source);

  assert_point (&transform, (TpuPoint){ 10, 20 }, (TpuPoint){ -5, 7 });
  assert_point (&transform, (TpuPoint){ 110, 70 }, (TpuPoint){ 20, 207 });
  fail_if (tpu_transform_is_identity (&transform));
  fail_unless (tpu_transform_is_identity (&same));
}
GST_END_TEST;

GST_START_TEST (test_each_turn_moves_a_point_as_it_does_the_picture)
{
  static const TpuPoint expected[] = { { 10, 20 }, { 20, 10 }, { 90, 20 }, { 30, 10 },
                                       { 10, 30 }, { 20, 90 }, { 90, 30 }, { 30, 90 } };

  for (guint turn = 0; turn < G_N_ELEMENTS (expected); turn++) {
    TpuTransform transform = tpu_transform_from_turn (turn, 100, 50);

    assert_point (&transform, expected[0], expected[turn]);
    fail_unless_equals_int (tpu_transform_get_turn (&transform), turn);
  }
}
GST_END_TEST;

GST_START_TEST (test_composing_and_inverting_agree_with_mapping_twice)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  TpuTransform inverse;

  for (guint i = 0; i < 100; i++) {
    TpuTransform first = roll_transform (rng), second = roll_transform (rng);
    TpuTransform both = tpu_transform_compose (&first, &second);
    TpuPoint start = { g_rand_int_range (rng, -99, 99), g_rand_int_range (rng, -99, 99) };
    TpuPoint end = tpu_transform_point (&second, tpu_transform_point (&first, start));

    assert_point (&both, start, end);
    fail_unless (tpu_transform_invert (&both, &inverse));
    assert_point (&inverse, end, start);
  }
  fail_if (tpu_transform_invert (&(TpuTransform){ 1, 2, 0, 2, 4, 0 }, &inverse));
}
GST_END_TEST;

GST_START_TEST (test_a_mapped_box_is_the_least_around_its_corners)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (2);
  const TpuBox box = { 3, -8, 40, 17 };

  for (guint i = 0; i < 100; i++) {
    TpuTransform transform = roll_transform (rng);
    TpuBox mapped = tpu_transform_box (&transform, &box);
    TpuPoint low = { G_MAXFLOAT, G_MAXFLOAT }, high = { -G_MAXFLOAT, -G_MAXFLOAT };

    for (guint corner = 0; corner < 4; corner++) {
      TpuPoint at =
          tpu_transform_point (&transform, (TpuPoint){ corner & 1 ? 43 : 3, corner & 2 ? 9 : -8 });

      low = (TpuPoint){ MIN (low.x, at.x), MIN (low.y, at.y) };
      high = (TpuPoint){ MAX (high.x, at.x), MAX (high.y, at.y) };
    }
    assert_near (mapped.x, low.x, 1e-3);
    assert_near (mapped.y, low.y, 1e-3);
    assert_near (mapped.width, high.x - low.x, 1e-3);
    assert_near (mapped.height, high.y - low.y, 1e-3);
  }
}
GST_END_TEST;

GST_START_TEST (test_corners_stay_clockwise_with_the_same_first_edge)
{
  const TpuQuad quad = tpu_quad_from_box (&(TpuBox){ 10, 20, 40, 10 }, 0.3f);

  for (TpuTurn turn = 0; turn < 8; turn++) {
    const TpuTransform transform = tpu_transform_from_turn (turn, 100, 50);
    const TpuQuad moved = tpu_quad_transform (&quad, &transform);
    const TpuPoint *points = moved.points;

    assert_near (tpu_quad_get_shared_area (&moved, &moved, NULL), 400, 0.01);
    assert_near (hypotf (points[1].x - points[0].x, points[1].y - points[0].y), 40, 0.01);
  }
}
GST_END_TEST;

GST_START_TEST (test_turned_boxes_overlap_by_their_own_areas)
{
  const TpuBox plank = { 0, 45, 100, 10 };
  const TpuQuad one = tpu_quad_from_box (&plank, G_PI / 4), same = one;
  const TpuQuad across = tpu_quad_from_box (&plank, -G_PI / 4);
  const TpuQuad along = tpu_quad_transform (&one, &(TpuTransform){ 1, 0, 10, 0, 1, 10 });
  const TpuQuad joined = tpu_quad_join (&one, &along);

  assert_near (tpu_quad_overlap (&one, &same, NULL), 1, 1e-4);
  assert_near (tpu_quad_overlap (&one, &across, NULL), 100 / 1900.0, 1e-4);
  assert_near (tpu_quad_get_shared_area (&one, &one, &(TpuBox){ 0, 0, 50, 100 }), 500, 0.01);
  assert_near (tpu_quad_get_shared_area (&joined, &joined, NULL), 1000 + 100 * G_SQRT2, 0.01);
}
GST_END_TEST;

TEST_SUITE (transform, test_a_box_lands_on_its_target,
            test_each_turn_moves_a_point_as_it_does_the_picture,
            test_composing_and_inverting_agree_with_mapping_twice,
            test_a_mapped_box_is_the_least_around_its_corners,
            test_corners_stay_clockwise_with_the_same_first_edge,
            test_turned_boxes_overlap_by_their_own_areas);
