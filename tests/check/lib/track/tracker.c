/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Ids and predictions. */

#include "support/tpu-test-attributes.h"
#include "tpu-test-scene.h"

static gfloat
get_x (const Scene *scene, guint index)
{
  return scene_get (scene, index)->box.x + scene_get (scene, index)->box.width / 2;
}

GST_START_TEST (test_two_who_pass_each_other_keep_their_ids_at_any_rate)
{
  static const guint strides[] = { 1, 5, 12 };

  for (guint i = 0; i < G_N_ELEMENTS (strides); i++) {
    g_autoptr (Scene) scene = scene_new (NULL, NULL);

    scene->step *= strides[i];
    for (guint frame = 0; frame < 130; frame += strides[i]) {
      scene_add (scene, 100 + 6 * frame, 500, 0.9f);
      scene_add (scene, 900 - 6 * frame, 505, 0.3f);
      fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 2);
      fail_unless (scene_get (scene, 0)->track == 1 && scene_get (scene, 1)->track == 2);
      fail_unless (get_x (scene, 0) == 100 + 6 * frame && !scene_get (scene, 0)->is_predicted);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_turned_objects_with_one_box_keep_their_ids_and_their_corners_move)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 20; frame++) {
    /* The two come in either order. */
    for (guint i = 0; i < 2; i++) {
      TpuObject *object = scene_add (scene, 0, 0, 0.9f);

      object->corners = tpu_quad_from_box (&(TpuBox){ 200 + 5 * frame, 490, 200, 20 },
                                           (i + frame) % 2 ? -0.7f : 0.7f);
      object->has_corners = TRUE;
      object->box = tpu_quad_get_box (&object->corners);
    }
    fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 2);
    fail_unless_equals_int (scene_get (scene, frame % 2)->track, 1);
  }
  fail_unless_equals_int (scene_run (scene, TPU_STATUS_SKIPPED), 2);
  fail_unless (scene_get (scene, 0)->has_corners);
  assert_near (
      (scene_get (scene, 0)->corners.points[0].x + scene_get (scene, 0)->corners.points[2].x) / 2,
      400, 1.5);
}
GST_END_TEST;

GST_START_TEST (test_an_object_that_outruns_its_own_width_keeps_its_id)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 12; frame++)
    fail_unless_equals_int (scene_see (scene, 50 + 70 * frame, 500), 1);
}
GST_END_TEST;

GST_START_TEST (test_skipped_and_failed_frames_get_the_whole_object_where_it_should_be)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 40; frame++) {
    gfloat x = 100 + 5 * frame;
    const TpuObject *got;

    if (frame % 5 == 0) {
      TpuObject *object = scene_add (scene, x, 500, 0.9f);

      add_items (object, KEYPOINTS, (&(TpuKeypoint){ NULL, x + 10, 470, 1 }), 1);
      tpu_attributes_add_class (&object->attributes, &(TpuClass){ "c", 3, "helmet", 1, NULL });
      add_mask (&object->attributes, "\1", 1, 1, object->box);
    }
    scene_run (scene, frame % 5 == 0 ? TPU_STATUS_DONE
                      : frame % 2    ? TPU_STATUS_SKIPPED
                                     : TPU_STATUS_FAILED);
    got = scene_get (scene, 0);
    fail_unless (scene->last->objects->len == 1 && got->track == 1);
    fail_unless_equals_int (got->is_predicted, frame % 5 != 0);
    fail_unless_equals_int (class_of (got, 0)->index, 3);
    if (frame >= 10) {
      assert_near (get_x (scene, 0), x, 1.5);
      assert_near (keypoint_of (got, 0)->x, x + 10, 1.5);
      assert_near (mask_of (got)->area.x, x - 20, 1.5);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_what_was_not_found_is_not_shown_but_keeps_its_id_for_a_while)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);
  guint frame = 0;

  for (; frame < 10; frame++)
    scene_see (scene, 100 + 5 * frame, 500);
  for (; frame < 30; frame++)
    fail_unless_equals_int (scene_run (scene, frame % 2 ? TPU_STATUS_SKIPPED : TPU_STATUS_DONE), 0);
  fail_unless_equals_int (scene_see (scene, 100 + 5 * frame, 500), 1);
  for (guint i = 0; i < 26; i++)
    scene_run (scene, TPU_STATUS_DONE);
  fail_unless_equals_string (scene->events->str, "appear 1, end 1, ");
  fail_unless_equals_int64 (g_array_index (scene->last->events, TpuTrackEvent, 0).duration,
                            30 * STEP);
  scene_see (scene, 380, 500);
  fail_unless_equals_int (scene_see (scene, 380, 500), 2);
}
GST_END_TEST;

GST_START_TEST (test_a_weak_detection_continues_a_track_but_starts_none)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  scene_see (scene, 100, 500);
  for (guint frame = 1; frame < 50; frame++) {
    scene_add (scene, 800, 200, 0.15f);
    scene_add (scene, 100 + frame, 500, 0.15f);
    fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 1);
    fail_unless_equals_int (scene_get (scene, 0)->track, 1);
  }
  /* A sure one comes first, though the weak one fits better. */
  scene_add (scene, 150, 500, 0.2f);
  scene_add (scene, 160, 500, 0.9f);
  fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 1);
  assert_near (get_x (scene, 0), 160, 0);
}
GST_END_TEST;

GST_START_TEST (test_a_new_object_earns_its_id)
{
  static const struct {
    gfloat score, evidence;
    guint stride, sightings;
  } cases[] = {
    { 0.9f, 0.75f, 1, 2 }, { 0.3f, 0.75f, 1, 3 }, { 0.9f, 0.75f, 5, 1 }, { 0.3f, 0, 1, 1 }
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Scene) scene = scene_new (NULL, NULL);

    scene->settings.evidence = cases[i].evidence;
    scene->step *= cases[i].stride;
    scene_run (scene, TPU_STATUS_DONE);
    for (guint seen = 1; seen <= cases[i].sightings; seen++) {
      scene_add (scene, 500, 500, cases[i].score);
      scene_run (scene, TPU_STATUS_DONE);
      fail_unless_equals_int (scene_get (scene, 0)->track, seen == cases[i].sightings);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_class_may_waver_but_neighbours_of_other_classes_stay_apart)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  scene->settings.evidence = 0;
  scene_see (scene, 500, 500);
  scene_add (scene, 501, 500, 0.9f)->what.index = 1;
  scene_run (scene, TPU_STATUS_DONE);
  fail_unless_equals_int (scene_get (scene, 0)->track, 1);
  scene_add (scene, 520, 500, 0.9f)->what.index = 2;
  scene_run (scene, TPU_STATUS_DONE);
  fail_unless_equals_int (scene_get (scene, 0)->track, 2);
}
GST_END_TEST;

GST_START_TEST (test_each_model_is_skipped_on_its_own)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  scene_add (scene, 500, 500, 0.9f);
  scene_add (scene, 500, 500, 0.9f)->what.model = g_intern_string ("other");
  scene_infer (scene, "other", TPU_STATUS_DONE, 0);
  scene_run (scene, TPU_STATUS_DONE);
  scene_infer (scene, "other", TPU_STATUS_SKIPPED, 0);
  fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 1);
  fail_unless (scene_get (scene, 0)->track == 2 && scene_get (scene, 0)->is_predicted);
  /* Where a model is not listed at all, it looks when the others do. */
  fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 0);
}
GST_END_TEST;

GST_START_TEST (test_late_objects_count_for_when_they_were_seen)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 60; frame++) {
    if (frame >= 6 && frame % 6 == 0) {
      scene_add (scene, 100 + 5 * (frame - 6), 500, 0.9f)->is_late = TRUE;
      scene_infer (scene, "m", TPU_STATUS_LATE, 6);
    } else if (frame == 43) {
      /* Overtaken by the one before. */
      scene_add (scene, 100 + 5 * 31, 500, 0.9f)->is_late = TRUE;
      scene_infer (scene, "m", TPU_STATUS_LATE, 12);
    }
    fail_unless_equals_int (scene_run (scene, TPU_STATUS_SKIPPED), frame >= 6);
    if (frame >= 18) {
      assert_near (get_x (scene, 0), 100 + 5 * frame, 2);
      fail_unless (scene_get (scene, 0)->is_predicted && !scene_get (scene, 0)->is_late);
    }
  }
  fail_unless_equals_string (scene->events->str, "appear 1, ");
}
GST_END_TEST;

GST_START_TEST (test_parents_stay_right_when_objects_go_and_come)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  /* The face is there first, and so has the older track. */
  for (guint frame = 0; frame < 4; frame++) {
    TpuObject *face;

    scene_add (scene, 100, 100, 0.1f);
    if (frame > 0)
      scene_add (scene, 500, 500, 0.9f);
    face = scene_add (scene, 500, 480, 0.9f);
    face->what.model = g_intern_string ("faces");
    face->has_parent = TRUE;
    face->parent = frame > 0;
    scene_run (scene, TPU_STATUS_DONE);
    fail_unless_equals_int (scene_get (scene, frame > 0)->has_parent, frame > 0);
    fail_unless_equals_int (scene_get (scene, frame > 0)->parent, 0);
  }
  /* With no crop to look at, the second stage finds nothing. */
  scene_infer (scene, "faces", TPU_STATUS_DONE, 0);
  fail_unless_equals_int (scene_run (scene, TPU_STATUS_SKIPPED), 2);
  fail_unless (scene_get (scene, 0)->track == 2 && !scene_get (scene, 0)->has_parent);
  fail_unless (scene_get (scene, 1)->track == 1 && scene_get (scene, 1)->has_parent);
  fail_unless_equals_int (scene_get (scene, 1)->parent, 0);
}
GST_END_TEST;

GST_START_TEST (test_timestamps_may_be_missing_equal_or_backward)
{
  for (guint kind = 0; kind < 4; kind++) {
    g_autoptr (Scene) scene = scene_new (NULL, NULL);

    for (guint frame = 0; frame < 100; frame++) {
      const guint64 times[] = { TPU_NO_PTS, 7, (100 - frame) * STEP, frame % 23 * STEP };

      scene->pts = times[kind];
      if (frame % 2 == 0 && frame < 40)
        scene_add (scene, 100 + 5 * frame, 500, 0.9f);
      scene_run (scene, frame % 2 ? TPU_STATUS_SKIPPED : TPU_STATUS_DONE);
      if (frame >= 10 && frame < 40)
        assert_near (get_x (scene, 0), 100 + 5 * frame, 1.5);
    }
    fail_unless_equals_string (scene->events->str, "appear 1, end 1, ");
  }
}
GST_END_TEST;

GST_START_TEST (test_rare_inferences_keep_a_track_but_silence_ends_it)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 1200; frame++) {
    gboolean looks = frame % 100 == 0 && frame <= 300;

    if (looks)
      scene_add (scene, 500, 500, 0.9f);
    fail_unless_equals_int (scene_run (scene, looks ? TPU_STATUS_DONE : TPU_STATUS_SKIPPED),
                            frame <= 25 || (frame >= 100 && frame <= 500));
  }
  fail_unless_equals_string (scene->events->str, "appear 1, stop 1, end 1, ");
}
GST_END_TEST;

GST_START_TEST (test_a_prediction_stays_within_the_frame)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  for (guint frame = 0; frame < 10; frame++)
    scene_see (scene, 885 + 10 * frame, 500);
  for (guint frame = 0; frame < 6; frame++) {
    fail_unless_equals_int (scene_run (scene, TPU_STATUS_SKIPPED), frame < 4);
    if (frame < 4)
      assert_near (scene_get (scene, 0)->box.x + scene_get (scene, 0)->box.width, 1000, 0.01);
  }
}
GST_END_TEST;

GST_START_TEST (test_tracks_are_bounded_and_ids_are_never_used_again)
{
  g_autoptr (Scene) scene = scene_new ("0,0,.5,.5", "0,.5 1,.5");
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  guint64 last_id = 0, ended = 0;
  guint n_tracked = 0;

  for (guint frame = 0; frame < 100000; frame++) {
    g_rand_set_seed (rng, frame / 10);
    scene_add (scene, g_rand_int_range (rng, 50, 950), g_rand_int_range (rng, 50, 950), 0.9f);
    scene_run (scene, TPU_STATUS_DONE);
    for (guint i = 0; i < scene->last->events->len; i++) {
      const TpuTrackEvent *event = &g_array_index (scene->last->events, TpuTrackEvent, i);

      g_assert_true (event->kind != TPU_TRACK_APPEAR || event->track == ++last_id);
      ended += event->kind == TPU_TRACK_END;
    }
    g_assert_cmpuint (last_id - ended, <=, 5);
  }
  fail_unless (last_id > 5000);

  /* With ids given at once, the new ones tell how much room the old tracks have left. */
  scene->settings.evidence = 0;
  for (guint i = 0; i < TPU_MAX_TRACKS + 50; i++)
    scene_add (scene, i % 40 * 25, (guint) (i / 40) * 30, 0.9f);
  fail_if (tpu_tracker_update (scene->tracker, &scene->settings, scene->next, scene->pts, 0));
  for (guint i = 0; i < scene->next->objects->len; i++)
    n_tracked += g_array_index (scene->next->objects, TpuObject, i).track != 0;
  fail_unless (n_tracked >= TPU_MAX_TRACKS - 5 && n_tracked <= TPU_MAX_TRACKS);
  fail_unless_equals_int (scene->next->objects->len, TPU_MAX_TRACKS + 50);
}
GST_END_TEST;

GST_START_TEST (test_random_frames_always_give_sound_results)
{
  g_autoptr (Scene) scene = scene_new ("0,0,.5,.5", "0,.2 .2,.2 1,.5");
  g_autoptr (GRand) rng = g_rand_new_with_seed (2);

  for (guint frame = 0; frame < 5000; frame++) {
    g_autoptr (GHashTable) ids = g_hash_table_new (NULL, NULL);

    for (guint i = 0, count = g_rand_int_range (rng, 0, 8); i < count; i++) {
      TpuObject *object = scene_add (scene, g_rand_int_range (rng, 100, 300),
                                     g_rand_int_range (rng, 100, 300), g_rand_double (rng));

      object->box.width = g_rand_boolean (rng) ? 40 : g_rand_double_range (rng, 1e-3, 500);
      object->what.model = g_intern_string (g_rand_boolean (rng) ? "m" : "n");
      object->has_parent = i > 0 && g_rand_boolean (rng);
      object->parent = object->has_parent ? g_rand_int_range (rng, 0, i) : 0;
    }
    if (frame % 50 == 0)
      scene->pts = (guint64) g_rand_int (rng) << g_rand_int_range (rng, 0, 33);
    if (frame % 777 == 0)
      tpu_tracker_finish (scene->tracker, NULL);
    scene_infer (scene, "n", g_rand_int_range (rng, 0, 4), g_rand_int_range (rng, 0, 5));
    for (guint i = scene_run (scene, g_rand_int_range (rng, 0, 4)); i-- > 0;) {
      const TpuObject *object = &g_array_index (scene->last->objects, TpuObject, i);

      g_assert_true (object->id == i && (!object->has_parent || object->parent < i));
      g_assert_true (object->box.x >= 0 && object->box.width > 0 && object->box.height > 0);
      g_assert_true (!object->track || g_hash_table_add (ids, GUINT_TO_POINTER (object->track)));
    }
  }
}
GST_END_TEST;

TEST_SUITE (tracker, test_turned_objects_with_one_box_keep_their_ids_and_their_corners_move,
            test_two_who_pass_each_other_keep_their_ids_at_any_rate,
            test_an_object_that_outruns_its_own_width_keeps_its_id,
            test_skipped_and_failed_frames_get_the_whole_object_where_it_should_be,
            test_what_was_not_found_is_not_shown_but_keeps_its_id_for_a_while,
            test_a_weak_detection_continues_a_track_but_starts_none, test_a_new_object_earns_its_id,
            test_a_class_may_waver_but_neighbours_of_other_classes_stay_apart,
            test_each_model_is_skipped_on_its_own, test_late_objects_count_for_when_they_were_seen,
            test_parents_stay_right_when_objects_go_and_come,
            test_timestamps_may_be_missing_equal_or_backward,
            test_rare_inferences_keep_a_track_but_silence_ends_it,
            test_a_prediction_stays_within_the_frame,
            test_tracks_are_bounded_and_ids_are_never_used_again,
            test_random_frames_always_give_sound_results);
