/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One thing is one track, for as long as it is there. */

#include "support/tpu-test-attributes.h"
#include "tpu-test-scene.h"

static void
add_box (Scene *scene, gint class_index, TpuBox box, gfloat score)
{
  TpuObject *object = scene_add (scene, 0, 0, score);

  object->what.index = class_index;
  object->box = box;
}

/* A frame with one sure box. Returns: its track */
static guint64
see_box (Scene *scene, TpuBox box)
{
  add_box (scene, 0, box, 0.9f);
  fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 1);
  return scene_get (scene, 0)->track;
}

static void
see_nothing (Scene *scene, guint frames)
{
  for (guint i = 0; i < frames; i++)
    fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 0);
}

/* Adds one of several people who each have their own @looks, from 0 to 2. */
static void
add_dressed (Scene *scene, gfloat x, gfloat y, guint looks)
{
  gfloat embedding[3] = { 1, 1, 1 };

  embedding[looks] = 9;
  add_items (scene_add (scene, x, y, 0.9f), EMBEDDING, embedding, 3);
}

GST_START_TEST (test_two_classes_on_one_thing_are_one_track_with_the_usual_label)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 40; frame++) {
    TpuObject *plate;

    add_box (scene, 2, (TpuBox){ 100 + 5 * frame, 500, 200, 100 }, 0.6f);
    add_box (scene, 7, (TpuBox){ 104 + 5 * frame, 497, 200, 104 }, frame % 4 == 3 ? 0.7f : 0.5f);
    plate = scene_add (scene, 200 + 5 * frame, 550, 0.9f);
    plate->what.model = g_intern_string ("plates");
    plate->has_parent = TRUE;
    plate->parent = 1;
    fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 2);
    fail_unless_equals_int (scene_get (scene, 0)->track, 1);
    fail_unless_equals_int (scene_get (scene, 0)->what.index, 2);
    fail_unless (scene_get (scene, 1)->has_parent && scene_get (scene, 1)->parent == 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_rider_and_a_bicycle_stay_two)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 40; frame++) {
    add_box (scene, 0, (TpuBox){ 100 + 8 * frame, 500, 70, 150 }, 0.8f);
    add_box (scene, 1, (TpuBox){ 95 + 8 * frame, 530, 80, 130 }, 0.6f);
    fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 2);
    for (guint i = 0; i < 2; i++) {
      fail_unless_equals_int (scene_get (scene, i)->track, i + 1);
      fail_unless_equals_int (scene_get (scene, i)->what.index, i);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_second_stage_is_outvoted_by_its_own_answers)
{
  static const struct {
    gint given, listed;
    gfloat score;
  } answers[] = {
    { 1, 1, 0.6f }, { 2, 1, 0.3f }, { 2, 2, 0.4f }, { 2, 2, 0.45f }, { 1, 2, 0.36f }
  };
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint i = 0; i < G_N_ELEMENTS (answers); i++) {
    tpu_attributes_add_class (&scene_add (scene, 500, 500, 0.9f)->attributes,
                              &(TpuClass){ "colours", answers[i].given, NULL, 0.6f, NULL });
    scene_run (scene, TPU_STATUS_DONE);
    fail_unless_equals_int (count_of (scene_get (scene, 0), CLASSES), 1);
    fail_unless_equals_int (class_of (scene_get (scene, 0), 0)->index, answers[i].listed);
    assert_near (class_of (scene_get (scene, 0), 0)->score, answers[i].score, 1e-4);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_text_is_voted_and_outlasts_a_frame_without_one)
{
  static const struct {
    const gchar *read, *listed;
    gfloat score;
  } answers[] = { { "A8", "A8", 0.6f },
                  { "AB", "A8", 0.3f },
                  { "AB", "AB", 0.4f },
                  { NULL, "AB", 0.4f },
                  { "4B", "AB", 0.3f } };
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint i = 0; i < G_N_ELEMENTS (answers); i++) {
    TpuObject *plate = scene_add (scene, 500, 500, 0.9f);
    const TpuText *text;

    if (answers[i].read)
      tpu_attributes_add (&plate->attributes,
                          tpu_attribute_new_text ("reader", answers[i].read, 0.6f));
    scene_run (scene, TPU_STATUS_DONE);
    fail_unless_equals_int (count_of (scene_get (scene, 0), TEXT), 1);
    text = item_of (scene_get (scene, 0), TEXT, TpuText, 0);
    fail_unless_equals_string (text->text, answers[i].listed);
    assert_near (text->score, answers[i].score, 1e-4);
  }
}
GST_END_TEST;

GST_START_TEST (test_one_bad_box_breaks_no_track)
{
  static const TpuBox glitches[] = {
    { 70, 0, 70, 60 }, { 0, 0, 45, 60 }, { 0, -30, 280, 120 }, { 45, 20, 140, 60 }
  };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (glitches); i++) {
    g_autoptr (Scene) scene = scene_new (NULL, NULL);

    scene->step *= i % 2 ? 5 : 1;
    for (guint frame = 0; frame < 40; frame++) {
      TpuBox box = frame % 10 == 5 ? glitches[i / 2] : (TpuBox){ 0, 0, 140, 60 };

      box.x += 100 + 10 * frame;
      box.y += 500;
      fail_unless (see_box (scene, box) == 1, "case %u, frame %u", i, frame);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_parked_object_outlives_a_long_miss_but_is_not_listed)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);
  const TpuBox parked = { 400, 500, 200, 100 };

  for (guint frame = 0; frame < 75; frame++)
    see_box (scene, parked);
  /* Something covers it bit by bit, and another car passes over its place. */
  for (guint frame = 1; frame < 25; frame++)
    fail_unless_equals_int (see_box (scene, (TpuBox){ 400, 500, 200 - 5 * frame, 100 }), 1);
  see_nothing (scene, 250);
  see_box (scene, (TpuBox){ 20, 500, 200, 100 });
  for (guint frame = 1; frame < 38; frame++)
    fail_unless_equals_int (see_box (scene, (TpuBox){ 20 + 20 * frame, 500, 200, 100 }), 2);
  see_nothing (scene, 250);
  fail_unless_equals_int (see_box (scene, parked), 1);
  fail_unless_equals_string (scene->events->str, "appear 1, stop 1, appear 2, end 2, ");
  see_nothing (scene, 61 * 25);
  fail_unless (g_str_has_suffix (scene->events->str, "end 1, "));
}
GST_END_TEST;

GST_START_TEST (test_one_that_was_parked_for_long_is_found_as_it_is_uncovered)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 300; frame++)
    see_box (scene, (TpuBox){ 400, 500, 200, 100 });
  see_nothing (scene, 500);
  for (guint width = 60; width <= 200; width += 10)
    see_box (scene, (TpuBox){ 400, 500, width, 100 });
  fail_unless_equals_string (scene->events->str, "appear 1, stop 1, ");
}
GST_END_TEST;

GST_START_TEST (test_a_fast_object_keeps_its_id_at_both_edges)
{
  for (guint i = 0; i < 32; i++) {
    g_autoptr (Scene) scene = scene_new (NULL, NULL);
    gint phase = (gint) (i / 4) * 10;

    scene->settings.evidence = 0;
    scene->step *= i % 2 ? 5 : 1;
    for (gint start = phase - 90; start <= 990; start += 80) {
      gfloat from = MAX (start, 0), length = MIN (start + 100, 1000) - from;
      const TpuBox box =
          i % 4 < 2 ? (TpuBox){ from, 500, length, 60 } : (TpuBox){ 500, from, 60, length };

      fail_unless (see_box (scene, box) == 1, "case %u at %d", i, start);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_crowd_keeps_its_ids_when_the_camera_jolts)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 30; frame++) {
    gfloat jolt = frame >= 20 ? 16 : 0;

    for (guint i = 0; i < 4; i++)
      add_box (scene, 0, (TpuBox){ 100 + 200 * i + jolt, 100, 100, 250 }, 0.9f);
    /* The jolt puts the first of these in the place of the second. */
    for (guint i = 0; i < 2; i++)
      add_box (scene, 0, (TpuBox){ 500 + 16 * i + jolt, 700, 12, 30 }, 0.9f);
    fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 6);
    for (guint i = 0; i < 6; i++)
      fail_unless_equals_int (scene_get (scene, i)->track, i + 1);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_weak_part_of_a_sure_object_gets_no_id)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  scene_see (scene, 500, 500);
  for (guint frame = 0; frame < 100; frame++) {
    scene_add (scene, 500, 500, 0.9f);
    add_box (scene, 0, (TpuBox){ 482, 452, 36, 50 }, 0.4f);
    scene_run (scene, TPU_STATUS_DONE);
    fail_unless (scene_get (scene, 0)->track == 1 && scene_get (scene, 1)->track == 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_regions_of_an_unlisted_model_are_carried_over_skipped_frames)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 30; frame++) {
    gboolean looks = frame % 3 == 0;

    for (guint i = 0; looks && i < (frame >= 9 ? 2 : 1); i++)
      scene_add (scene, 100 + 4 * frame, 200 + 300 * i, 0.6f)->what.model = "upstream";
    scene_run (scene, looks ? TPU_STATUS_DONE : TPU_STATUS_SKIPPED);
    fail_unless_equals_int (scene_get (scene, 0)->track, 1);
    fail_unless_equals_int (scene_get (scene, 0)->is_predicted, !looks);
    if (frame >= 12)
      fail_unless_equals_int (scene_get (scene, 1)->track, 2);
  }
  see_nothing (scene, 1);
}
GST_END_TEST;

/* They meet out of sight and each turns back, so their motion says that they have passed. */
GST_START_TEST (test_looks_tell_apart_two_who_meet)
{
  for (guint has_looks = 0; has_looks < 2; has_looks++) {
    g_autoptr (Scene) scene = scene_new (NULL, NULL);

    for (gint frame = -30; frame <= 30; frame++) {
      for (gint i = 0; i < 2 && ABS (frame) > 6; i++)
        add_dressed (scene, 500 + (6 * i - 3) * ABS (frame), 500, has_looks * i);
      scene_run (scene, TPU_STATUS_DONE);
    }
    fail_unless_equals_int (scene_get (scene, 0)->track, has_looks ? 1 : 2);
    fail_unless_equals_int (scene_get (scene, 1)->track, has_looks ? 2 : 1);
  }
}
GST_END_TEST;

GST_START_TEST (test_looks_find_again_one_who_was_hidden_but_take_no_stranger)
{
  for (guint comer = 0; comer < 2; comer++) {
    g_autoptr (Scene) scene = scene_new (NULL, NULL);

    for (guint frame = 0; frame < 25; frame++) {
      add_dressed (scene, 400 + 3 * frame, 500, 0);
      scene_run (scene, TPU_STATUS_DONE);
    }
    see_nothing (scene, 75);
    for (guint frame = 0; frame < 5; frame++) {
      add_dressed (scene, 530 + 3 * frame, 500, comer);
      scene_run (scene, TPU_STATUS_DONE);
    }
    fail_unless_equals_int (scene_get (scene, 0)->track, 1 + comer);
  }
}
GST_END_TEST;

GST_START_TEST (test_looks_do_not_bring_back_one_who_has_walked_out)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (gint frame = -25; frame <= 65; frame++) {
    if (frame <= 0 || frame >= 40)
      add_dressed (scene, 980 + 3 * (frame <= 0 ? frame : 40 - frame), 500, 0);
    scene_run (scene, TPU_STATUS_DONE);
  }
  fail_unless_equals_int (scene_get (scene, 0)->track, 2);
}
GST_END_TEST;

TEST_SUITE (identity, test_two_classes_on_one_thing_are_one_track_with_the_usual_label,
            test_a_rider_and_a_bicycle_stay_two, test_a_second_stage_is_outvoted_by_its_own_answers,
            test_a_text_is_voted_and_outlasts_a_frame_without_one, test_one_bad_box_breaks_no_track,
            test_a_parked_object_outlives_a_long_miss_but_is_not_listed,
            test_one_that_was_parked_for_long_is_found_as_it_is_uncovered,
            test_a_fast_object_keeps_its_id_at_both_edges,
            test_a_crowd_keeps_its_ids_when_the_camera_jolts,
            test_a_weak_part_of_a_sure_object_gets_no_id,
            test_regions_of_an_unlisted_model_are_carried_over_skipped_frames,
            test_looks_tell_apart_two_who_meet,
            test_looks_find_again_one_who_was_hidden_but_take_no_stranger,
            test_looks_do_not_bring_back_one_who_has_walked_out);
