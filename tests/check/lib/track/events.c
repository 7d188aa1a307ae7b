/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Events and counts at zones and lines. */

#include "tpu-test-scene.h"

#define GATE "gate: 200,500 800,500"

/* Walks in steps of about 5 pixels, trembling by @jitter. */
static void
walk (Scene *scene, TpuPoint from, TpuPoint to, gfloat jitter)
{
  guint steps = MAX (hypotf (to.x - from.x, to.y - from.y) / 5, 20);

  for (guint i = 0; i <= steps; i++) {
    gfloat off = i % 2 ? jitter : -jitter;

    scene_see (scene, from.x + (to.x - from.x) * i / steps + off,
               from.y + (to.y - from.y) * i / steps + off);
  }
}

static void
vanish (Scene *scene)
{
  for (guint i = 0; i < 30; i++)
    scene_run (scene, TPU_STATUS_DONE);
}

static void
assert_count (const Scene *scene, guint index, guint in, guint out, guint inside)
{
  const TpuCount *count = &g_array_index (scene->last->counts, TpuCount, index);

  fail_unless (index < scene->last->counts->len);
  fail_unless (count->in == in && count->out == out && count->inside == inside, "%u, %u, %u",
               (guint) count->in, (guint) count->out, count->inside);
}

GST_START_TEST (test_each_crossing_counts_once_with_its_direction_despite_jitter)
{
  for (guint jitter = 0; jitter <= 6; jitter += 6) {
    g_autoptr (Scene) scene = scene_new (NULL, GATE "; back: 800,500 200,500");
    const TpuPoint above = { 500, 400 }, on = { 500, 500 }, below = { 500, 600 };

    walk (scene, above, on, jitter);
    walk (scene, on, on, jitter);
    walk (scene, on, below, jitter);
    walk (scene, below, on, jitter);
    walk (scene, on, below, jitter);
    walk (scene, below, above, jitter);
    fail_unless_equals_string (scene->events->str,
                               "appear 1, cross 1 gate in 1, cross 1 back out 1, "
                               "cross 1 gate out 1, cross 1 back in 1, ");
    assert_count (scene, 0, 1, 1, 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_going_round_a_line_is_no_crossing_but_through_its_bend_is_one)
{
  g_autoptr (Scene) scene = scene_new (NULL, "v: 200,400 500,500 800,400");

  walk (scene, (TpuPoint){ 100, 300 }, (TpuPoint){ 100, 600 }, 0);
  walk (scene, (TpuPoint){ 100, 600 }, (TpuPoint){ 500, 600 }, 0);
  assert_count (scene, 0, 0, 0, 0);
  walk (scene, (TpuPoint){ 500, 600 }, (TpuPoint){ 500, 300 }, 0);
  assert_count (scene, 0, 0, 1, 0);
}
GST_END_TEST;

GST_START_TEST (test_a_prediction_crosses_nothing)
{
  g_autoptr (Scene) scene = scene_new (NULL, GATE);

  walk (scene, (TpuPoint){ 500, 380 }, (TpuPoint){ 500, 480 }, 0);
  for (guint i = 0; i < 8; i++)
    scene_run (scene, TPU_STATUS_SKIPPED);
  fail_unless (scene_get (scene, 0)->box.y + 50 > 515);
  walk (scene, (TpuPoint){ 500, 480 }, (TpuPoint){ 500, 380 }, 0);
  fail_unless_equals_string (scene->events->str, "appear 1, ");
}
GST_END_TEST;

GST_START_TEST (test_crossings_before_the_id_and_just_before_the_end_count)
{
  g_autoptr (Scene) scene = scene_new (NULL, GATE);

  scene_run (scene, TPU_STATUS_DONE);
  fail_unless_equals_int (scene_see (scene, 500, 495), 0);
  walk (scene, (TpuPoint){ 500, 505 }, (TpuPoint){ 500, 600 }, 0);
  walk (scene, (TpuPoint){ 500, 600 }, (TpuPoint){ 500, 496 }, 0);
  vanish (scene);
  /* One that only ever trembles on the line has crossed nothing. */
  walk (scene, (TpuPoint){ 500, 500 }, (TpuPoint){ 500, 500 }, 3);
  scene_see (scene, 503, 503);
  vanish (scene);
  fail_unless_equals_string (
      scene->events->str,
      "appear 1, cross 1 gate in 1, cross 1 gate out 1, end 1, appear 2, end 2, ");
}
GST_END_TEST;

GST_START_TEST (test_a_zone_is_entered_and_left_once_despite_jitter)
{
  g_autoptr (Scene) scene = scene_new ("yard: 400,400,200,200", NULL);
  const TpuPoint out = { 300, 500 }, edge = { 400, 500 }, in = { 500, 500 };

  walk (scene, out, edge, 4);
  walk (scene, edge, edge, 4);
  walk (scene, edge, in, 4);
  assert_count (scene, 0, 1, 0, 1);
  scene_run (scene, TPU_STATUS_SKIPPED);
  fail_unless_equals_string (g_array_index (scene_get (scene, 0)->zones, gchar *, 0), "yard");
  walk (scene, in, out, 4);
  fail_if (scene_get (scene, 0)->zones);
  walk (scene, out, in, 0);
  vanish (scene);
  fail_unless_equals_string (scene->events->str, "appear 1, enter 1 yard 1, leave 1 yard 1, "
                                                 "enter 1 yard 2, leave 1 yard 2, end 1, ");
  assert_count (scene, 0, 2, 2, 0);
}
GST_END_TEST;

GST_START_TEST (test_the_anchor_can_be_the_feet)
{
  for (TpuBoxPoint anchor = TPU_BOX_POINT_CENTER; anchor <= TPU_BOX_POINT_BOTTOM; anchor++) {
    g_autoptr (Scene) scene = scene_new ("floor: 0,98%,100%,2%", NULL);

    scene->settings.path.anchor = anchor;
    scene_see (scene, 500, 950);
    assert_count (scene, 0, anchor, 0, anchor);
    fail_unless_equals_int (scene_get (scene, 0)->zones != NULL, anchor);
  }
}
GST_END_TEST;

static void
set_zones (Scene *scene, const gchar *text)
{
  tpu_zones_unref (scene->settings.zones);
  scene->settings.zones = tpu_zones_parse (text, NULL);
}

GST_START_TEST (test_counts_stay_with_their_names_when_zones_change)
{
  g_autoptr (Scene) scene = scene_new ("a: 0,0,1,1; b: 0,0,1,1", NULL);

  scene_see (scene, 500, 500);
  set_zones (scene, "b: 0,0,10,10");
  scene_run (scene, TPU_STATUS_SKIPPED);
  set_zones (scene, "b: 0,0,10,10; a: 0,0,1,1");
  scene_see (scene, 500, 500);
  assert_count (scene, 0, 1, 1, 0);
  assert_count (scene, 1, 2, 1, 1);
  vanish (scene);
  assert_count (scene, 1, 2, 2, 0);
}
GST_END_TEST;

GST_START_TEST (test_the_zones_of_an_earlier_element_count_too)
{
  g_autoptr (Scene) scene = scene_new ("own: 0,0,10,10", NULL);
  g_autoptr (TpuZones) earlier = tpu_zones_parse ("door: .4,.4,.2,.2", NULL);

  for (guint frame = 0; frame < 3; frame++) {
    tpu_zones_mark_objects (earlier, scene->next);
    scene_see (scene, 500, 500);
    scene_run (scene, TPU_STATUS_SKIPPED);
    fail_unless_equals_int (tpu_zones_get_count (scene->last->zones), 2);
  }
  fail_unless_equals_string (scene->events->str, "appear 1, enter 1 door 1, ");
  scene_see (scene, 500, 500);
  fail_unless_equals_int (scene->last->counts->len, 1);
}
GST_END_TEST;

GST_START_TEST (test_an_earlier_elements_zones_outlast_a_new_size_on_a_skipped_frame)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);
  g_autoptr (TpuZones) earlier = tpu_zones_parse ("door: .4,.4,.2,.2", NULL);

  tpu_zones_mark_objects (earlier, scene->next);
  scene_see (scene, 500, 500);
  scene->next->width *= 2;
  scene_run (scene, TPU_STATUS_SKIPPED);
  fail_unless_equals_int (scene->last->counts->len, 1);
  assert_count (scene, 0, 1, 0, 1);
}
GST_END_TEST;

/* Keeps a person at @x, @y for @frames. */
static void
stand (Scene *scene, gfloat x, gfloat y, guint frames)
{
  while (frames-- > 0)
    scene_see (scene, x, y);
}

GST_START_TEST (test_one_bad_box_makes_no_event_whether_the_object_stands_or_walks)
{
  for (guint pace = 0; pace <= 4; pace += 4) {
    g_autoptr (Scene) scene = scene_new ("right: 503,0,400,1000", "gate: 503,0 503,1000");

    scene->settings.path.stationary_time = 60 * GST_SECOND;
    /* The last box is a bad one too. */
    for (guint i = 0; i < 49; i++) {
      scene_add (scene, 500 + (i % 7 == 6 ? 14 : 0), 300 + pace * i, 0.9f);
      scene_run (scene, TPU_STATUS_DONE);
    }
    tpu_tracker_finish (scene->tracker, NULL);
    scene_run (scene, TPU_STATUS_DONE);
    fail_unless_equals_string (scene->events->str, "appear 1, end 1, ");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_bad_box_among_a_tracks_first_makes_no_event)
{
  for (guint bad = 0; bad < 3; bad++) {
    g_autoptr (Scene) scene = scene_new ("low: 0,510,1000,400", "gate: 0,510 1000,510");

    scene_run (scene, TPU_STATUS_DONE);
    for (guint i = 0; i < 10; i++) {
      TpuObject *object = scene_add (scene, 500, 500, 0.9f);

      if (i == bad)
        object->box = (TpuBox){ 480, 495, 40, 55 };
      scene_run (scene, TPU_STATUS_DONE);
    }
    fail_unless_equals_string (scene->events->str, "appear 1, ");
  }
}
GST_END_TEST;

GST_START_TEST (test_one_stray_timestamp_makes_no_event_and_adds_no_time)
{
  static const gint64 strays[] = { 3600 * GST_SECOND, 2 * GST_SECOND, -90 * GST_SECOND };

  for (guint i = 0; i < G_N_ELEMENTS (strays); i++) {
    g_autoptr (Scene) scene = scene_new ("all: 0,0,1,1", NULL);

    scene->pts = 100 * GST_SECOND;
    for (guint frame = 0; frame <= 20; frame++) {
      scene->pts += frame == 10 ? strays[i] : frame == 11 ? -strays[i] : 0;
      scene_see (scene, 300 + 5 * frame, 500);
    }
    fail_unless_equals_string (scene->events->str, "appear 1, enter 1 all 1, ");
    fail_unless_equals_int64 (scene_get (scene, 0)->movement.age, 20 * STEP);
    assert_near (scene_get (scene, 0)->movement.velocity.x, 125, 1);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_timestamp_under_a_second_ahead_breaks_no_track)
{
  for (guint ahead = 2; ahead <= 23; ahead += 3) {
    for (guint pace = 5; pace <= 25; pace += 10) {
      g_autoptr (Scene) scene = scene_new ("all: 0,0,1,1", NULL);

      for (guint frame = 0; frame <= 20; frame++) {
        scene->pts = (frame + (frame == 10 ? ahead : 0)) * STEP;
        fail_unless_equals_int (scene_see (scene, 200 + pace * frame, 500), 1);
      }
      fail_unless_equals_string (scene->events->str, "appear 1, enter 1 all 1, ");
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_box_that_leaps_from_a_standing_object_makes_no_event)
{
  for (guint steps = 1; steps <= 5; steps += 4) {
    g_autoptr (Scene) scene = scene_new ("right: 520,0,400,1000", NULL);

    scene->step = steps * STEP;
    for (guint i = 0; i < 30; i++)
      scene_see (scene, i == 20 || i == 22 ? 555 : 500, 500);
    fail_unless_equals_string (scene->events->str,
                               steps == 1 ? "appear 1, " : "appear 1, stop 1, ");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_short_stay_outlives_a_long_miss)
{
  g_autoptr (Scene) scene = scene_new ("all: 0,0,1,1", NULL);

  stand (scene, 500, 500, 38);
  vanish (scene);
  vanish (scene);
  fail_unless_equals_int (scene_see (scene, 500, 500), 1);
  assert_count (scene, 0, 1, 0, 1);
}
GST_END_TEST;

GST_START_TEST (test_one_who_is_carried_out_of_the_frame_is_not_inside)
{
  g_autoptr (Scene) scene = scene_new ("all: 0,0,1,1", NULL);

  walk (scene, (TpuPoint){ 850, 500 }, (TpuPoint){ 970, 500 }, 0);
  for (guint i = 0; i < 20; i++) {
    guint listed = scene_run (scene, TPU_STATUS_SKIPPED);

    assert_count (scene, 0, 1, 0, listed);
  }
  assert_count (scene, 0, 1, 0, 0);
}
GST_END_TEST;

GST_START_TEST (test_a_line_drawn_to_the_last_pixel_reaches_the_edge)
{
  g_autoptr (Scene) scene =
      scene_new (NULL, "up: 500,999 500,0; down: 500,0 500,999; short: 500,0 500,980");

  scene->settings.path.anchor = TPU_BOX_POINT_BOTTOM;
  walk (scene, (TpuPoint){ 400, 950 }, (TpuPoint){ 600, 950 }, 0);
  fail_unless_equals_string (scene->events->str, "appear 1, cross 1 up in 1, cross 1 down out 1, ");
}
GST_END_TEST;

GST_START_TEST (test_a_real_gap_in_the_timestamps_counts_as_time)
{
  g_autoptr (Scene) scene = scene_new (NULL, NULL);

  stand (scene, 500, 500, 5);
  scene->pts += 10 * GST_SECOND;
  stand (scene, 500, 500, 2);
  fail_unless_equals_int64 (scene_get (scene, 0)->movement.age, 10 * GST_SECOND + 6 * STEP);
}
GST_END_TEST;

GST_START_TEST (test_one_who_has_gone_is_not_inside_but_one_miss_changes_nothing)
{
  g_autoptr (Scene) scene = scene_new ("all: 0,0,1,1", NULL);

  walk (scene, (TpuPoint){ 300, 500 }, (TpuPoint){ 400, 500 }, 0);
  scene_run (scene, TPU_STATUS_DONE);
  assert_count (scene, 0, 1, 0, 1);
  for (guint i = 0; i < 10; i++)
    scene_run (scene, TPU_STATUS_DONE);
  assert_count (scene, 0, 1, 0, 0);
  scene_see (scene, 460, 500);
  assert_count (scene, 0, 1, 0, 1);
  /* An id that breaks is still one person. */
  stand (scene, 900, 100, 2);
  assert_count (scene, 0, 2, 0, 1);
}
GST_END_TEST;

GST_START_TEST (test_zones_that_are_jumped_count_in_their_order)
{
  g_autoptr (Scene) scene = scene_new ("b: 512,0,6,1000; a: 504,0,6,1000; c: 518,0,400,1000", NULL);

  for (guint x = 400; x <= 600; x += 20)
    scene_see (scene, x, 500);
  fail_unless_equals_string (
      scene->events->str,
      "appear 1, enter 1 a 1, leave 1 a 1, enter 1 b 1, leave 1 b 1, enter 1 c 1, ");
}
GST_END_TEST;

GST_START_TEST (test_nobody_is_in_two_zones_that_only_touch)
{
  g_autoptr (Scene) scene = scene_new ("a: 0,0,500,1000; b: 500,0,500,1000", NULL);

  scene->settings.path.stationary_time = 60 * GST_SECOND;
  walk (scene, (TpuPoint){ 400, 500 }, (TpuPoint){ 500, 500 }, 0);
  for (guint i = 0; i < 4; i++)
    stand (scene, i % 2 ? 498 : 502, 500, 40);
  assert_count (scene, 0, 1, 0, 1);
  assert_count (scene, 1, 0, 0, 0);
  stand (scene, 507, 500, 40);
  fail_unless_equals_string (scene->events->str,
                             "appear 1, enter 1 a 1, leave 1 a 1, enter 1 b 1, ");
}
GST_END_TEST;

GST_START_TEST (test_a_zone_drawn_to_the_last_pixel_reaches_the_edge)
{
  g_autoptr (Scene) scene = scene_new ("floor: 0,800 999,999", NULL);

  scene->settings.path.anchor = TPU_BOX_POINT_BOTTOM;
  scene_see (scene, 500, 950);
  assert_count (scene, 0, 1, 0, 1);
  fail_unless (scene_get (scene, 0)->zones);
}
GST_END_TEST;

GST_START_TEST (test_a_parked_object_stops_once_however_it_is_covered_and_then_moves_off)
{
  g_autoptr (Scene) scene = scene_new ("all: 0,0,1,1", NULL);
  const TpuCount *count;

  scene->settings.path.loiter_time = 5 * GST_SECOND;
  walk (scene, (TpuPoint){ 300, 500 }, (TpuPoint){ 500, 500 }, 0);
  fail_if (scene_get (scene, 0)->movement.is_stationary);
  for (guint i = 0; i < 300; i++) {
    TpuObject *object = scene_add (scene, i % 2 ? 498 : 502, 500, 0.9f);

    object->box.height -= i > 100 && i % 50 < 20 ? 45 : 0;
    scene_run (scene, TPU_STATUS_DONE);
  }
  count = &g_array_index (scene->last->counts, TpuCount, 0);
  fail_unless (scene_get (scene, 0)->movement.is_stationary);
  fail_unless (count->inside == 1 && count->stationary == 1);
  walk (scene, (TpuPoint){ 500, 500 }, (TpuPoint){ 600, 500 }, 0);
  fail_unless_equals_int (g_array_index (scene->last->counts, TpuCount, 0).stationary, 0);
  fail_unless_equals_string (scene->events->str,
                             "appear 1, enter 1 all 1, stop 1, loiter 1 all 0, move 1, ");
}
GST_END_TEST;

GST_START_TEST (test_a_zone_is_entered_only_after_the_enter_time)
{
  g_autoptr (Scene) scene = scene_new ("yard: 400,400,100,200", NULL);
  const TpuObject *object;

  scene->settings.path.enter_time = GST_SECOND;
  walk (scene, (TpuPoint){ 300, 500 }, (TpuPoint){ 600, 500 }, 0);
  walk (scene, (TpuPoint){ 600, 500 }, (TpuPoint){ 450, 500 }, 0);
  fail_unless_equals_string (scene->events->str, "appear 1, ");
  stand (scene, 450, 500, 25);
  fail_unless_equals_string (scene->events->str, "appear 1, enter 1 yard 1, ");
  /* The wait is part of the time in the zone: 10 steps to the middle, and 25 there. */
  object = scene_get (scene, 0);
  assert_near (object->movement.age - g_array_index (object->dwells, TpuDwell, 0).age, 35 * STEP,
               STEP);
}
GST_END_TEST;

TEST_SUITE (events, test_a_bad_box_among_a_tracks_first_makes_no_event,
            test_one_bad_box_makes_no_event_whether_the_object_stands_or_walks,
            test_one_stray_timestamp_makes_no_event_and_adds_no_time,
            test_a_timestamp_under_a_second_ahead_breaks_no_track,
            test_a_box_that_leaps_from_a_standing_object_makes_no_event,
            test_a_short_stay_outlives_a_long_miss,
            test_one_who_is_carried_out_of_the_frame_is_not_inside,
            test_a_line_drawn_to_the_last_pixel_reaches_the_edge,
            test_a_real_gap_in_the_timestamps_counts_as_time,
            test_one_who_has_gone_is_not_inside_but_one_miss_changes_nothing,
            test_zones_that_are_jumped_count_in_their_order,
            test_nobody_is_in_two_zones_that_only_touch,
            test_a_zone_drawn_to_the_last_pixel_reaches_the_edge,
            test_a_parked_object_stops_once_however_it_is_covered_and_then_moves_off,
            test_a_zone_is_entered_only_after_the_enter_time,
            test_an_earlier_elements_zones_outlast_a_new_size_on_a_skipped_frame,
            test_each_crossing_counts_once_with_its_direction_despite_jitter,
            test_going_round_a_line_is_no_crossing_but_through_its_bend_is_one,
            test_a_prediction_crosses_nothing,
            test_crossings_before_the_id_and_just_before_the_end_count,
            test_a_zone_is_entered_and_left_once_despite_jitter, test_the_anchor_can_be_the_feet,
            test_counts_stay_with_their_names_when_zones_change,
            test_the_zones_of_an_earlier_element_count_too);
