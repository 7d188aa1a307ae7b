/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Several views as one frame's results, and results that are turned back. */

#include "support/tpu-test-attributes.h"
#include "support/tpu-test.h"

#include "regions/tpu-stitcher.h"
#include "result/tpu-box-index.h"

/* The whole frame, then two tiles that overlap from 400 to 600. */
static const TpuBox views[] = { { 0, 0, 1000, 1000 }, { 0, 0, 600, 600 }, { 400, 0, 600, 600 } };

typedef struct {
  guint view;
  gint class_index;
  gfloat score;
  TpuBox box;
} Seen;

static TpuResults *
merge (const Seen *seen, guint count)
{
  TpuResults *found[3], *results = tpu_results_new (1000, 1000);
  TpuSighting sightings[3];

  for (guint i = 0; i < 3; i++) {
    found[i] = tpu_results_new (1000, 1000);
    sightings[i] = (TpuSighting){ found[i], views[i], FALSE };
  }
  for (const Seen *one = seen; one < seen + count; one++)
    tpu_results_add_object (
        found[one->view],
        &(TpuObject){ .what = { "m", one->class_index, NULL, one->score, NULL }, .box = one->box });
  tpu_seams_merge (results, sightings, 3, &views[0]);
  for (guint i = 0; i < 3; i++)
    tpu_results_unref (found[i]);
  return results;
}

#define MERGE(...) merge ((Seen[]){ __VA_ARGS__ }, sizeof ((Seen[]){ __VA_ARGS__ }) / sizeof (Seen))

static const TpuObject *
get_object (const TpuResults *results, guint index)
{
  return &g_array_index (results->objects, TpuObject, index);
}

GST_START_TEST (test_the_view_that_saw_all_of_an_object_gives_its_box)
{
  g_autoptr (TpuResults) results =
      MERGE ({ 1, 0, 0.9f, { 580, 100, 20, 90 } }, { 2, 0, 0.6f, { 580, 100, 100, 100 } });

  fail_unless_equals_int (results->objects->len, 1);
  assert_near (get_object (results, 0)->box.width, 100, 0);
}
GST_END_TEST;

GST_START_TEST (test_two_parts_of_a_long_object_are_joined)
{
  g_autoptr (TpuResults) results =
      MERGE ({ 1, 0, 0.5f, { 100, 100, 500, 80 } }, { 2, 0, 0.6f, { 400, 104, 500, 80 } });

  fail_unless_equals_int (results->objects->len, 1);
  assert_near (get_object (results, 0)->box.x, 100, 0);
  assert_near (get_object (results, 0)->box.width, 800, 0);
}
GST_END_TEST;

GST_START_TEST (test_turned_parts_are_joined_and_one_that_crosses_them_stays_apart)
{
  /* A plank from 100,100 to 900,500 as each tile sees it, and another across it. */
  static const struct {
    guint view;
    TpuPoint from, to;
  } planks[] = { { 1, { 100, 100 }, { 600, 350 } },
                 { 2, { 400, 250 }, { 900, 500 } },
                 { 2, { 430, 340 }, { 570, 260 } } };
  g_autoptr (TpuResults) results = tpu_results_new (1000, 1000);
  g_autoptr (TpuResults) left = tpu_results_new (1000, 1000), right = tpu_results_new (1000, 1000);
  const TpuSighting sightings[] = { { left, views[1], FALSE }, { right, views[2], FALSE } };
  const TpuPoint *corners;

  for (guint i = 0; i < G_N_ELEMENTS (planks); i++) {
    const gfloat x = planks[i].to.x - planks[i].from.x, y = planks[i].to.y - planks[i].from.y;
    const TpuBox level = { planks[i].from.x + (x - hypotf (x, y)) / 2,
                           planks[i].from.y + y / 2 - 10, hypotf (x, y), 20 };
    TpuObject object = { .what = { "m", 0, NULL, 0.9f - 0.1f * i, NULL },
                         .corners = tpu_quad_from_box (&level, atan2f (y, x)),
                         .has_corners = TRUE };

    object.box = tpu_quad_get_box (&object.corners);
    object.box = tpu_box_intersect (&object.box, &views[planks[i].view]);
    tpu_results_add_object (planks[i].view == 1 ? left : right, &object);
  }
  tpu_seams_merge (results, sightings, 2, &views[0]);
  fail_unless_equals_int (results->objects->len, 2);
  corners = get_object (results, 0)->corners.points;
  assert_near ((corners[0].x + corners[3].x) / 2, 100, 0.1);
  assert_near ((corners[1].y + corners[2].y) / 2, 500, 0.1);
  assert_near (hypotf (corners[2].x - corners[1].x, corners[2].y - corners[1].y), 20, 0.1);
}
GST_END_TEST;

GST_START_TEST (test_neighbours_that_both_tiles_saw_stay_two)
{
  g_autoptr (TpuResults) results =
      MERGE ({ 1, 0, 0.9f, { 450, 100, 60, 100 } }, { 1, 0, 0.8f, { 465, 100, 60, 100 } },
             { 2, 0, 0.7f, { 451, 100, 60, 100 } }, { 2, 0, 0.95f, { 466, 100, 60, 100 } });

  fail_unless_equals_int (results->objects->len, 2);
  assert_near (get_object (results, 0)->box.x, 466, 0);
  assert_near (get_object (results, 1)->box.x, 450, 0);
}
GST_END_TEST;

GST_START_TEST (test_a_group_seen_from_afar_gives_way_to_its_members)
{
  g_autoptr (TpuResults) results =
      MERGE ({ 0, 0, 0.9f, { 100, 100, 120, 200 } }, { 1, 0, 0.6f, { 100, 100, 40, 90 } },
             { 1, 0, 0.5f, { 180, 210, 40, 90 } });

  fail_unless_equals_int (results->objects->len, 2);
  assert_near (get_object (results, 0)->box.width, 40, 0);
}
GST_END_TEST;

GST_START_TEST (test_a_scrap_at_a_seam_that_the_next_tile_does_not_confirm_is_left_out)
{
  g_autoptr (TpuResults) results =
      MERGE ({ 1, 3, 0.5f, { 540, 100, 60, 40 } }, { 1, 4, 0.5f, { 300, 300, 300, 40 } });

  fail_unless_equals_int (results->objects->len, 1);
  fail_unless_equals_int (get_object (results, 0)->what.index, 4);
}
GST_END_TEST;

GST_START_TEST (test_a_small_object_in_front_of_a_large_one_is_kept)
{
  g_autoptr (TpuResults) results =
      MERGE ({ 0, 0, 0.9f, { 50, 50, 800, 900 } }, { 1, 0, 0.6f, { 200, 200, 40, 90 } },
             { 1, 0, 0.95f, { 50, 50, 550, 550 } }, { 1, 5, 0.7f, { 300, 300, 100, 100 } });

  fail_unless_equals_int (results->objects->len, 3);
  assert_near (get_object (results, 0)->box.height, 900, 0);
}
GST_END_TEST;

GST_START_TEST (test_views_that_disagree_on_the_class_list_each_class_once_at_most)
{
  const TpuBox box = { 450, 100, 80, 60 };
  g_autoptr (TpuResults) one = MERGE ({ 1, 2, 0.6f, box }, { 2, 7, 0.7f, box });
  g_autoptr (TpuResults) both =
      MERGE ({ 1, 7, 0.8f, box }, { 2, 2, 0.7f, box }, { 2, 7, 0.6f, box });

  fail_unless_equals_int (one->objects->len, 1);
  fail_unless_equals_int (get_object (one, 0)->what.index, 7);
  fail_unless_equals_int (both->objects->len, 1);
}
GST_END_TEST;

/* Adds @count classes. Class @indices[i] has the cells that hold i + 1 in a map of 2 by 1. */
static void
add_segments (TpuResults *results, const gchar *cells, const TpuBox *area, const gint *indices,
              guint count)
{
  g_autoptr (GBytes) map = g_bytes_new_static (cells, 2);
  TpuSegment segments[2];

  for (guint i = 0; i < count; i++)
    segments[i] =
        (TpuSegment){ { "m", indices[i], NULL, 0.5f, NULL }, { map, 2, 1, *area }, i + 1 };
  add_items (results, SEGMENTS, segments, count);
}

GST_START_TEST (test_segments_of_views_make_one_map_with_shares_of_the_frame)
{
  const TpuBox bounds = { 0, 0, 800, 100 }, left = { 0, 0, 400, 100 }, right = { 200, 0, 400, 100 };
  g_autoptr (TpuResults) a = tpu_results_new (800, 100), b = tpu_results_new (800, 100);
  g_autoptr (TpuResults) results = tpu_results_new (800, 100);
  const TpuSegment *segments;
  const guint8 *cells;

  add_segments (a, "\1\2", &left, (gint[]){ 8, 15 }, 2);
  add_segments (b, "\0\1", &right, (gint[]){ 15 }, 1);
  tpu_stitch_segments (results, (TpuSighting[]){ { a, left, FALSE }, { b, right, FALSE } }, 2,
                       &bounds);

  segments = segment_of (results, 0);
  cells = g_bytes_get_data (segments[0].mask.cells, NULL);
  fail_unless_equals_int (count_of (results, SEGMENTS), 2);
  fail_unless_equals_int (segments[0].what.index, 15);
  assert_near (segments[0].what.score, 0.5, 0);
  assert_near (segments[1].what.score, 0.25, 0);
  fail_unless (memcmp (cells,
                       (guint8[]){ segments[1].value, segments[0].value, segments[0].value, 0 },
                       4) == 0);
}
GST_END_TEST;

GST_START_TEST (test_the_index_finds_every_box_that_touches_and_few_others)
{
  g_autoptr (TpuBoxIndex) index = tpu_box_index_new (&(TpuBox){ 100, 50, 1000, 500 }, 300);
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  TpuBox boxes[300];
  guint total = 0;

  for (guint i = 0; i < 300; i++) {
    boxes[i] = (TpuBox){ g_rand_double_range (rng, 0, 1200), g_rand_double_range (rng, -50, 600),
                         g_rand_double_range (rng, 1, 60), g_rand_double_range (rng, 1, 60) };
    tpu_box_index_add (index, i, &boxes[i]);
  }
  for (guint i = 0; i < 300; i++) {
    guint count, next = 0;
    const guint *near = tpu_box_index_find (index, &boxes[i], &count);

    for (guint j = 0; j < 300; j++) {
      if (next < count && near[next] == j)
        next++;
      else
        g_assert_true (tpu_box_overlap (&boxes[i], &boxes[j]) == 0);
    }
    fail_unless_equals_int (next, count);
    total += count;
  }
  fail_unless (total < 300 * 10);
}
GST_END_TEST;

GST_START_TEST (test_past_the_limit_the_weakest_objects_are_left_out)
{
  g_autoptr (TpuResults) found = tpu_results_new (1000, 1000),
                         merged = tpu_results_new (1000, 1000);

  for (guint i = 0; i < 5000; i++)
    tpu_results_add_object (found,
                            &(TpuObject){ .what = { "m", 0, NULL, i / 5000.f, NULL },
                                          .box = { i % 100 * 10, (guint) (i / 100) * 10, 8, 8 } });
  tpu_seams_merge (merged, &(TpuSighting){ found, views[0], FALSE }, 1, &views[0]);
  fail_unless_equals_int (merged->objects->len, TPU_MAX_MERGED_OBJECTS);
  assert_near (get_object (merged, TPU_MAX_MERGED_OBJECTS - 1)->what.score,
               (5000 - TPU_MAX_MERGED_OBJECTS) / 5000., 1e-5);
}
GST_END_TEST;

TEST_SUITE (merging, test_turned_parts_are_joined_and_one_that_crosses_them_stays_apart,
            test_the_view_that_saw_all_of_an_object_gives_its_box,
            test_two_parts_of_a_long_object_are_joined,
            test_neighbours_that_both_tiles_saw_stay_two,
            test_a_group_seen_from_afar_gives_way_to_its_members,
            test_a_scrap_at_a_seam_that_the_next_tile_does_not_confirm_is_left_out,
            test_a_small_object_in_front_of_a_large_one_is_kept,
            test_views_that_disagree_on_the_class_list_each_class_once_at_most,
            test_segments_of_views_make_one_map_with_shares_of_the_frame,
            test_the_index_finds_every_box_that_touches_and_few_others,
            test_past_the_limit_the_weakest_objects_are_left_out);
