/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Results as GstAnalyticsRelationMeta, other elements' mtds as objects, and upstream's elements. */

#include "support/tpu-test-attributes.h"
#include "tpu-test-views.h"

#include <gst/analytics/analytics.h>

#define RELATE_TO GST_ANALYTICS_REL_TYPE_RELATE_TO
#define CONTAIN GST_ANALYTICS_REL_TYPE_CONTAIN
#define relate gst_analytics_relation_meta_set_relation

static void
describe_related (GString *text, GstAnalyticsMtd *mtd, GstAnalyticsRelTypes relation)
{
  GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type (mtd);
  GstClockTime first, last;
  gboolean is_lost;
  guint64 track;

  if (type == gst_analytics_od_mtd_get_mtd_type () && relation & GST_ANALYTICS_REL_TYPE_IS_PART_OF)
    g_string_append_printf (text, " in %u", mtd->id);
  if (type == gst_analytics_cls_mtd_get_mtd_type ())
    g_string_append_printf (text, " %c%s", relation & RELATE_TO ? '=' : '+',
                            g_quark_to_string (gst_analytics_cls_mtd_get_quark (mtd, 0)));
  if (type == gst_analytics_tracking_mtd_get_mtd_type () && relation & RELATE_TO &&
      gst_analytics_tracking_mtd_get_info (mtd, &track, &first, &last, &is_lost))
    g_string_append_printf (text, " track %" G_GUINT64_FORMAT, track);
}

/* As assert_objects(). A class is "+NAME" if contained, and "=NAME" if it would be the label. */
static void
assert_detections (GstBuffer *frame, const gchar *want)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (frame);
  g_autoptr (GString) text = g_string_new (NULL);
  GstAnalyticsMtd mtd, other;
  gpointer state = NULL;

  fail_unless_equals_int (gst_buffer_get_n_meta (frame, GST_ANALYTICS_RELATION_META_API_TYPE), 1);
  while (gst_analytics_relation_meta_iterate (meta, &state, gst_analytics_od_mtd_get_mtd_type (),
                                              &mtd)) {
    gpointer related = NULL;
    gint x, y, w, h;

    gst_analytics_od_mtd_get_location (&mtd, &x, &y, &w, &h, NULL);
    g_string_append_printf (text, "%s%s %d,%d %dx%d", text->len ? "; " : "",
                            g_quark_to_string (gst_analytics_od_mtd_get_obj_type (&mtd)), x, y, w,
                            h);
    while (gst_analytics_relation_meta_get_direct_related (
        meta, mtd.id, GST_ANALYTICS_REL_TYPE_ANY, GST_ANALYTICS_MTD_TYPE_ANY, &related, &other))
      describe_related (text, &other,
                        gst_analytics_relation_meta_get_relation (meta, mtd.id, other.id));
  }
  fail_unless_equals_string (text->str, want);
}

/* Adds a detection, as another element would. Returns: its id */
static guint
add_detection (GstBuffer *frame, const gchar *label, gint x, gint y, gint width, gint height)
{
  GstAnalyticsMtd mtd;

  gst_analytics_relation_meta_add_od_mtd (gst_buffer_add_analytics_relation_meta (frame),
                                          g_quark_from_string (label), x, y, width, height, 0.5f,
                                          &mtd);
  return mtd.id;
}

static gboolean
has_element (const gchar *name)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find (name);
  g_autofree gchar *reason = g_strdup_printf ("this GStreamer has no %s", name);

  if (!factory)
    test_skip (reason);
  return factory != NULL;
}

GST_START_TEST (test_objects_have_tracks_classes_and_parents)
{
  g_autoptr (TpuResults) results = tpu_results_new (200, 100), again = NULL;
  g_autoptr (GstBuffer) frame = view_frame_new ();
  TpuClass scene[] = { { "a", 1, "street", 0.5f, NULL },
                       { "a", 2, "road", 0.25f, NULL },
                       { "b", 4, NULL, 1, NULL } };
  GstAnalyticsRelationMeta *meta;
  GstAnalyticsMtd mtd;
  TpuObject *object;
  gfloat score;

  object = add_object (results, "car", (TpuBox){ 20, 20, 80, 40 });
  object->track = 7;
  add_class (object, "red", 0.5f);
  add_object (results, "plate", (TpuBox){ 30, 40, 20, 10 })->has_parent = TRUE;
  for (guint i = 0; i < G_N_ELEMENTS (scene); i++) {
    scene[i].model = g_intern_string (scene[i].model);
    tpu_attributes_add_class (&results->attributes, &scene[i]);
  }
  tpu_buffer_add_results (frame, results);
  assert_detections (frame, "car 20,20 80x40 track 7 +red; plate 30,40 20x10 in 0");

  meta = gst_buffer_get_analytics_relation_meta (frame);
  fail_unless (gst_analytics_relation_meta_get_od_mtd (meta, 0, &mtd));
  gst_analytics_od_mtd_get_confidence_lvl (&mtd, &score);
  assert_near (score, 0.75, 0);
  fail_unless (gst_analytics_relation_meta_get_cls_mtd (meta, 4, &mtd));
  fail_unless_equals_int (gst_analytics_cls_mtd_get_length (&mtd), 2);
  assert_near (gst_analytics_cls_mtd_get_level (&mtd, 1), 0.25, 0);
  fail_unless (gst_analytics_relation_meta_get_cls_mtd (meta, 5, &mtd));
  fail_unless_equals_string (g_quark_to_string (gst_analytics_cls_mtd_get_quark (&mtd, 0)), "4");

  frame = pass_through (HALF_SIZE, frame);
  again = collect (frame, 100, 50);
  assert_objects (again, "car 10,10 40x20 track 7 +red; plate 15,20 10x5 in 0");
  tpu_buffer_set_results (frame, again);
  assert_detections (frame, "car 10,10 40x20 track 7 +red; plate 15,20 10x5 in 0");
}
GST_END_TEST;

GST_START_TEST (test_only_a_skipped_frame_has_no_meta)
{
  g_autoptr (GstHarness) h = harness_new ("tpuinfer model=@bright-box.onnx@ interval=2", VIEW_CAPS);
  g_autoptr (GstBuffer) inferred = gst_harness_push_and_pull (h, view_frame_new ());
  g_autoptr (GstBuffer) skipped = gst_harness_push_and_pull (h, view_frame_new ());

  assert_detections (inferred, "");
  fail_if (gst_buffer_get_analytics_relation_meta (skipped));
}
GST_END_TEST;

GST_START_TEST (test_others_mtds_are_collected_once_and_kept)
{
  g_autoptr (GstBuffer) frame = view_frame_new ();
  g_autoptr (TpuResults) results = NULL, again = NULL;
  guint car = add_detection (frame, "car", 20, 20, 80, 40);
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (frame);
  GQuark kinds[] = { g_quark_from_string ("bus"), g_quark_from_string ("van") };
  GstAnalyticsMtd mtd;

  gst_analytics_relation_meta_add_cls_mtd (meta, 2, (gfloat[]){ 0.25f, 0.5f }, kinds, &mtd);
  relate (meta, RELATE_TO, car, mtd.id);
  gst_analytics_relation_meta_add_tracking_mtd (meta, 9, 0, &mtd);
  relate (meta, RELATE_TO, car, mtd.id);
  relate (meta, CONTAIN, car, add_detection (frame, "plate", 30, 40, 20, 10));
  attach_object (frame, "dog", (TpuBox){ 120, 20, 10, 10 });
  assert_regions (frame, "4 dog 120,20 10x10");

  results = collect (frame, 200, 100);
  assert_objects (results,
                  "dog 120,20 10x10; car 20,20 80x40 track 9 +van +bus; plate 30,40 20x10 in 1");
  g_array_index (results->objects, TpuObject, 2).track = 3;
  add_class (&g_array_index (results->objects, TpuObject, 2), "dirty", 1);
  tpu_buffer_set_results (frame, results);
  tpu_buffer_set_results (frame, results);
  assert_detections (frame, "car 20,20 80x40 =bus track 9; plate 30,40 20x10 in 0 track 3 +dirty; "
                            "dog 120,20 10x10");
  fail_unless_equals_int (gst_buffer_get_n_meta (frame, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE),
                          3);

  frame = pass_through (HALF_SIZE, frame);
  again = collect (frame, 100, 50);
  assert_objects (again, "dog 60,10 5x5; car 10,10 40x20 track 9 +van +bus; "
                         "plate 15,20 10x5 in 1 track 3 +dirty");
}
GST_END_TEST;

GST_START_TEST (test_an_object_in_both_metas_is_one)
{
  g_autoptr (GstBuffer) frame = view_frame_new ();
  g_autoptr (TpuResults) results = NULL;

  add_detection (frame, "car", 20, 20, 80, 40);
  gst_buffer_add_video_region_of_interest_meta (frame, "car", 20, 20, 80, 40);
  gst_buffer_add_video_region_of_interest_meta (frame, "dog", 120, 20, 10, 10);
  results = collect (frame, 200, 100);
  assert_objects (results, "car 20,20 80x40; dog 120,20 10x10");
  tpu_buffer_set_results (frame, results);
  assert_detections (frame, "car 20,20 80x40; dog 120,20 10x10");
  assert_regions (frame, "0 car 20,20 80x40; 0 dog 120,20 10x10");
}
GST_END_TEST;

GST_START_TEST (test_what_others_link_to_a_view_follows_its_object)
{
  g_autoptr (TpuResults) results = NULL, tracked = tpu_results_new (200, 100);
  g_autoptr (GstBuffer) frame = view_frame_new ();
  GstAnalyticsRelationMeta *meta;
  GstAnalyticsMtd mtd;

  attach_object (frame, "car", (TpuBox){ 20, 20, 80, 40 });
  attach_object (frame, "dog", (TpuBox){ 120, 20, 10, 10 });
  meta = gst_buffer_get_analytics_relation_meta (frame);
  gst_analytics_relation_meta_add_one_cls_mtd (meta, 1, g_quark_from_string ("pug"), &mtd);
  relate (meta, CONTAIN, 1, mtd.id);
  results = collect (frame, 200, 100);
  assert_objects (results, "car 20,20 80x40; dog 120,20 10x10 +pug");

  add_object (tracked, "dog", (TpuBox){ 121, 20, 10, 10 });
  add_object (tracked, "cat", (TpuBox){ 0, 0, 5, 5 });
  tpu_buffer_set_results (frame, tracked);
  assert_detections (frame, "dog 121,20 10x10 +pug; cat 0,0 5x5");
}
GST_END_TEST;

GST_START_TEST (test_a_pooled_buffer_starts_afresh)
{
  g_autoptr (GstBufferPool) pool = gst_buffer_pool_new ();
  GstStructure *config = gst_buffer_pool_get_config (pool);

  gst_buffer_pool_config_set_params (config, NULL, 16, 1, 1);
  fail_unless (gst_buffer_pool_set_config (pool, config));
  fail_unless (gst_buffer_pool_set_active (pool, TRUE));
  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) frame = NULL;

    fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &frame, NULL), GST_FLOW_OK);
    fail_if (gst_buffer_get_analytics_relation_meta (frame));
    attach_object (frame, "car", (TpuBox){ 20, 20, 80, 40 });
    assert_detections (frame, "car 20,20 80x40");
    assert_regions (frame, "0 car 20,20 80x40");
  }
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST;

GST_START_TEST (test_masks_are_cut_to_the_frame)
{
#if GST_CHECK_VERSION(1, 26, 0)
  /* The first and last rows lie on the bars of a letterbox. */
  g_autoptr (GBytes) cells = g_bytes_new_static ("\7\7\0\2\2\1\7\7", 8);
  TpuSegment sky = { { "m", 2, "sky", 0.5f, NULL }, { cells, 2, 4, { 0, -50, 200, 200 } }, 2 };
  g_autoptr (TpuResults) results = tpu_results_new (200, 100);
  g_autoptr (GstBuffer) frame = view_frame_new (), map = NULL, mask = NULL;
  GstAnalyticsRelationMeta *meta;
  GstAnalyticsMtd mtd, classes;
  guint width, height;
  gint x, y;

  add_items (results, SEGMENTS, &sky, 1);
  add_mask (&add_object (results, "car", (TpuBox){ 20, 20, 80, 40 })->attributes, "\1\0\1", 3, 1,
            (TpuBox){ 10, 20, 90, 40 });
  tpu_buffer_add_results (frame, results);
  meta = gst_buffer_get_analytics_relation_meta (frame);

  fail_unless (gst_analytics_relation_meta_get_direct_related (
      meta, 0, RELATE_TO, gst_analytics_segmentation_mtd_get_mtd_type (), NULL, &mtd));
  mask = gst_analytics_segmentation_mtd_get_mask (&mtd, &x, &y, &width, &height);
  fail_unless (x == 10 && y == 20 && width == 90 && height == 40);
  gst_check_buffer_data (mask, "\1\0\1", 3);

  fail_unless (gst_analytics_relation_meta_get_segmentation_mtd (meta, 2, &mtd));
  map = gst_analytics_segmentation_mtd_get_mask (&mtd, &x, &y, &width, &height);
  fail_unless (x == 0 && y == 0 && width == 200 && height == 100);
  gst_check_buffer_data (map, "\0\2\2\1", 4);
  fail_unless_equals_int (gst_buffer_get_video_meta (map)->stride[0], 2);
  fail_unless (gst_analytics_relation_meta_get_direct_related (
      meta, mtd.id, GST_ANALYTICS_REL_TYPE_N_TO_N, GST_ANALYTICS_MTD_TYPE_ANY, NULL, &classes));
  fail_unless_equals_int (gst_analytics_cls_mtd_get_length (&classes), 3);
  fail_unless_equals_string (g_quark_to_string (gst_analytics_cls_mtd_get_quark (&classes, 2)),
                             "sky");

  /* Another element's mask is kept, and released, though the meta is made anew around it. */
  gst_analytics_relation_meta_add_segmentation_mtd (
      meta, gst_buffer_ref (map), GST_SEGMENTATION_TYPE_SEMANTIC, 1, &width, 0, 0, 1, 1, &mtd);
  tpu_buffer_set_results (frame, results);
  ASSERT_MINI_OBJECT_REFCOUNT (map, "map", 2);
  gst_clear_buffer (&frame);
  ASSERT_MINI_OBJECT_REFCOUNT (map, "map", 1);
#else
  test_skip ("segmentation mtds need GStreamer 1.26");
#endif
}
GST_END_TEST;

GST_START_TEST (test_upstreams_tracker_follows_our_objects)
{
  g_autoptr (GstBuffer) frame = view_frame_new ();
  g_autoptr (TpuResults) results = NULL;

  if (!has_element ("ioutracker"))
    return;
  attach_object (frame, "car", (TpuBox){ 20, 20, 80, 40 });
  attach_object (frame, "dog", (TpuBox){ 120, 20, 10, 10 });
  frame = pass_through ("ioutracker", frame);
  results = collect (frame, 200, 100);
  assert_objects (results, "car 20,20 80x40 track 2147483647; dog 120,20 10x10 track 1");
  tpu_buffer_set_results (frame, results);
  assert_detections (frame, "car 20,20 80x40 track 0; dog 120,20 10x10 track 1");
}
GST_END_TEST;

/* Returns: the bounds of the green pixels of @frame, which is of VIEW_CAPS */
static GstVideoRectangle
find_green (GstBuffer *frame)
{
  gint left = 200, top = 100, right = 0, bottom = 0;

  for (gint i = 0; i < 200 * 100; i++) {
    guint8 pixel[3];

    gst_buffer_extract (frame, (gsize) i * 4, pixel, 3);
    if (pixel[1] > pixel[0] + 100) {
      left = MIN (left, i % 200);
      right = MAX (right, i % 200 + 1);
      top = MIN (top, i / 200);
      bottom = MAX (bottom, i / 200 + 1);
    }
  }
  return (GstVideoRectangle){ left, top, MAX (right - left, 0), MAX (bottom - top, 0) };
}

GST_START_TEST (test_upstreams_overlay_draws_our_boxes_and_clears_them)
{
  g_autoptr (GstBuffer) drawn = NULL, empty = NULL;
  g_autoptr (GstHarness) h = NULL;
  GstVideoRectangle green;

  if (!has_element ("objectdetectionoverlay") || skips_leaking ("objectdetectionoverlay"))
    return;
  h = harness_new ("tpuinfer model=@bright-box.onnx@ ! objectdetectionoverlay draw-labels=false "
                   "object-detection-outline-color=0xff00ff00",
                   VIEW_CAPS);
  drawn = gst_harness_push_and_pull (h, box_frame_new (VIEW_CAPS, 50, 25, 100, 50));
  green = find_green (drawn);
  assert_near (green.x, 50, 2);
  assert_near (green.y, 25, 2);
  assert_near (green.x + green.w, 150, 2);
  assert_near (green.y + green.h, 75, 2);
  empty = gst_harness_push_and_pull (h, view_frame_new ());
  fail_unless_equals_int (find_green (empty).w, 0);
  /* The overlay never frees its last canvas. */
  forgive_live_objects ();
}
GST_END_TEST;

TEST_SUITE (analytics, test_objects_have_tracks_classes_and_parents,
            test_only_a_skipped_frame_has_no_meta, test_others_mtds_are_collected_once_and_kept,
            test_an_object_in_both_metas_is_one, test_what_others_link_to_a_view_follows_its_object,
            test_a_pooled_buffer_starts_afresh, test_masks_are_cut_to_the_frame,
            test_upstreams_tracker_follows_our_objects,
            test_upstreams_overlay_draws_our_boxes_and_clears_them)
