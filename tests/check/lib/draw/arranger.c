/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Labels in a crowd do not cover each other, and do not jump about. */

#include "draw/tpu-arranger.h"
#include "support/tpu-test.h"

#include <math.h>

#define CROWD 6

static const TpuBox frame = { 0, 0, 640, 480 };

static TpuLabel
make_label (gfloat x, gfloat y, guint64 track)
{
  return (TpuLabel){ { x, y, 30, 80 }, track, { 0, 0, 100, 18 } };
}

static void
assert_legible (const TpuLabel *labels, guint count)
{
  for (guint i = 0; i < count; i++) {
    fail_unless (tpu_box_overlap (&labels[i].plate, &frame) * frame.width * frame.height > 1799);
    for (guint j = 0; j < i; j++)
      fail_if (tpu_box_overlap (&labels[i].plate, &labels[j].plate) > 0, "%u covers %u", i, j);
  }
}

GST_START_TEST (test_a_trembling_crowd_has_legible_labels_that_stay_put)
{
  static const TpuPoint corners[] = { { 250, 200 }, { 2, 2 }, { 480, 380 } };
  g_autoptr (GRand) rng = g_rand_new_with_seed (20);

  for (guint round = 0; round < 2 * G_N_ELEMENTS (corners); round++) {
    const TpuPoint corner = corners[round / 2];
    TpuArranger *arranger = tpu_arranger_new ();
    TpuBox first[CROWD];

    for (guint time = 0; time < 50; time++) {
      TpuLabel labels[CROWD];

      /* The order is by score, which changes. */
      for (guint i = 0; i < CROWD; i++)
        labels[(i + time) % CROWD] =
            make_label (corner.x + 22.f * i + g_rand_double_range (rng, -1, 1),
                        corner.y + g_rand_double_range (rng, -1, 1), round % 2 ? i + 1 : 0);
      tpu_arranger_place (arranger, labels, CROWD, &frame);
      assert_legible (labels, CROWD);
      for (guint i = 0; i < CROWD; i++) {
        const TpuBox *plate = &labels[(i + time) % CROWD].plate;

        if (time == 0)
          first[i] = *plate;
        fail_unless (fabsf (plate->x - first[i].x) <= 3 && fabsf (plate->y - first[i].y) <= 3,
                     "round %u: label %u jumps in frame %u", round, i, time);
      }
    }
    tpu_arranger_free (arranger);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_label_goes_back_above_its_box_some_time_after_the_crowd_has_gone)
{
  TpuArranger *arranger = tpu_arranger_new ();
  TpuLabel labels[] = { make_label (200, 200, 1), make_label (205, 200, 2) };

  tpu_arranger_place (arranger, labels, 2, &frame);
  fail_unless (labels[0].plate.x == 200 && labels[0].plate.y == 182);
  for (guint time = 0; time < 20; time++) {
    tpu_arranger_place (arranger, &labels[1], 1, &frame);
    if (time < 5 || time > 15)
      fail_unless_equals_int (labels[1].plate.x == 205 && labels[1].plate.y == 182, time > 15);
  }
  tpu_arranger_free (arranger);
}
GST_END_TEST;

GST_START_TEST (test_a_label_does_not_move_onto_another_object)
{
  TpuArranger *arranger = tpu_arranger_new ();
  TpuLabel labels[] = { make_label (200, 200, 1), make_label (205, 200, 2),
                        make_label (260, 240, 3) };

  tpu_arranger_place (arranger, labels, G_N_ELEMENTS (labels), &frame);
  assert_legible (labels, G_N_ELEMENTS (labels));
  fail_if (tpu_box_overlap (&labels[1].plate, &labels[2].object) > 0);
  tpu_arranger_free (arranger);
}
GST_END_TEST;

GST_START_TEST (test_every_one_of_very_many_labels_gets_a_place_in_the_frame)
{
  TpuArranger *arranger = tpu_arranger_new ();
  TpuLabel labels[300];

  for (guint time = 0; time < 2; time++) {
    for (guint i = 0; i < G_N_ELEMENTS (labels); i++)
      labels[i] = make_label (300 + i, 300, 0);
    tpu_arranger_place (arranger, labels, G_N_ELEMENTS (labels), &frame);
    for (guint i = 0; i < G_N_ELEMENTS (labels); i++) {
      assert_legible (&labels[i], 1);
      fail_unless (labels[i].plate.x >= 200);
    }
  }
  tpu_arranger_free (arranger);
}
GST_END_TEST;

TEST_SUITE (arranger, test_a_trembling_crowd_has_legible_labels_that_stay_put,
            test_a_label_goes_back_above_its_box_some_time_after_the_crowd_has_gone,
            test_a_label_does_not_move_onto_another_object,
            test_every_one_of_very_many_labels_gets_a_place_in_the_frame);
