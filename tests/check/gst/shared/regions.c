/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Objects as GstVideoRegionOfInterestMeta, and other elements' regions as objects. */

#include "tpu-test-views.h"

#define add_region gst_buffer_add_video_region_of_interest_meta

static gdouble
get_number (GstVideoRegionOfInterestMeta *region, const gchar *param, const gchar *field)
{
  g_auto (GValue) number = G_VALUE_INIT;

  g_value_init (&number, G_TYPE_DOUBLE);
  fail_unless (g_value_transform (
      gst_structure_get_value (gst_video_region_of_interest_meta_get_param (region, param), field),
      &number));
  return g_value_get_double (&number);
}

GST_START_TEST (test_each_detector_adds_its_regions_once)
{
  g_autoptr (GstBuffer) frame =
      pass_through ("tpuinfer model=@bright-box.onnx@ ! videoconvert ! video/x-raw,format=BGR ! "
                    "tpuinfer model=@bright-box.onnx@",
                    box_frame_new (VIEW_CAPS, 50, 25, 100, 50));

  assert_regions (frame, "0 0 50,25 100x50; 1 0 50,25 100x50");
}
GST_END_TEST;

GST_START_TEST (test_a_region_has_score_track_classes_and_parent)
{
  g_autoptr (TpuResults) results = tpu_results_new (200, 100);
  g_autoptr (GstBuffer) frame = view_frame_new ();
  GstVideoRegionOfInterestMeta *region;
  TpuObject *object;

  object = add_object (results, "car", (TpuBox){ 9.6f, 20.4f, 90.4f, 50 });
  object->track = 7;
  add_class (object, "red", 0.5f);
  add_object (results, NULL, (TpuBox){ 199.8f, 99.8f, 0.2f, 0.2f })->has_parent = TRUE;
  tpu_buffer_add_results (frame, results);

  assert_regions (frame, "0 car 10,20 90x50; 1 3 199,99 1x1 in 0");
  region = gst_buffer_get_video_region_of_interest_meta_id (frame, 0);
  fail_unless_equals_int (region->parent_id, -1);
  assert_near (get_number (region, "detection", "confidence"), 0.75, 0);
  assert_near (get_number (region, "detection", "label_id"), 3, 0);
  assert_near (get_number (region, "detection", "x_max"), 0.5, 1e-6);
  assert_near (get_number (region, "detection", "y_min"), 0.204, 1e-6);
  assert_near (get_number (region, "object_id", "id"), 7, 0);
  assert_near (get_number (region, "classification", "confidence"), 0.5, 0);
}
GST_END_TEST;

GST_START_TEST (test_scaled_and_copied_views_are_not_taken_for_others)
{
  g_autoptr (GstBuffer) frame = view_frame_new (), copy = NULL;
  g_autoptr (TpuResults) results = NULL;

  attach_object (frame, "car", (TpuBox){ 20, 20, 80, 40 });
  frame = pass_through (HALF_SIZE, frame);
  copy = gst_buffer_copy_deep (frame);
  assert_regions (copy, "0 car 10,10 40x20");
  results = collect (copy, 100, 50);
  assert_objects (results, "car 10,10 40x20");
  tpu_buffer_set_results (copy, results);
  assert_regions (copy, "0 car 10,10 40x20");
}
GST_END_TEST;

GST_START_TEST (test_views_follow_objects_that_are_dropped_and_added)
{
  g_autoptr (TpuResults) tracked = tpu_results_new (200, 100), none = tpu_results_new (200, 100);
  g_autoptr (GstBuffer) frame = view_frame_new (), copy = NULL;

  attach_object (frame, "car", (TpuBox){ 20, 20, 80, 40 });
  attach_object (frame, "dog", (TpuBox){ 120, 20, 10, 10 });
  copy = gst_buffer_copy (frame);
  add_object (tracked, "dog", (TpuBox){ 121, 20, 10, 10 });
  add_object (tracked, "cat", (TpuBox){ 0, 0, 5, 5 });
  tpu_buffer_set_results (frame, tracked);
  assert_regions (frame, "0 dog 121,20 10x10; 1 cat 0,0 5x5");
  tpu_buffer_set_results (frame, none);
  assert_regions (frame, "");
  assert_regions (copy, "0 car 20,20 80x40; 1 dog 120,20 10x10");
}
GST_END_TEST;

GST_START_TEST (test_others_regions_are_collected_once_and_left_alone)
{
  g_autoptr (TpuResults) before = NULL, after = NULL, later = NULL;
  g_autoptr (GstBuffer) frame = view_frame_new ();
  GstVideoRegionOfInterestMeta *face = add_region (frame, "face", 20, 20, 40, 40);

  gst_video_region_of_interest_meta_add_param (
      face, gst_structure_from_string ("detection, confidence=0.5", NULL));
  add_region (frame, "face", 24, 20, 40, 40);
  attach_object (frame, "face", (TpuBox){ 20, 20, 40, 40 });
  before = collect (frame, 200, 100);
  assert_objects (before, "face 20,20 40x40; face 20,20 40x40; face 24,20 40x40");
  fail_unless_equals_string (g_array_index (before->objects, TpuObject, 1).what.model, "upstream");
  assert_near (g_array_index (before->objects, TpuObject, 1).what.score, 0.5, 0);
  assert_near (g_array_index (before->objects, TpuObject, 2).what.score, 1, 0);
  tpu_buffer_set_results (frame, before);
  fail_unless (gst_buffer_get_video_region_of_interest_meta_id (frame, 0) == face);
  fail_unless_equals_int (g_list_length (face->params), 1);
  assert_regions (frame, "0 face 20,20 40x40; 0 face 24,20 40x40; 3 face 20,20 40x40");

  frame = pass_through (HALF_SIZE, frame);
  after = collect (frame, 100, 50);
  assert_objects (after, "face 10,10 20x20; face 10,10 20x20; face 12,10 20x20");
  add_region (frame, "face", 10, 10, 20, 20);
  later = collect (frame, 100, 50);
  fail_unless_equals_int (later->objects->len, 4);
}
GST_END_TEST;

GST_START_TEST (test_a_dropped_region_stays_dropped_and_a_predicted_one_gets_a_view)
{
  g_autoptr (GstBuffer) frame = view_frame_new (), next = view_frame_new ();
  g_autoptr (TpuResults) seen = NULL, none = tpu_results_new (200, 100), again = NULL;

  add_region (frame, "face", 20, 20, 40, 40);
  seen = collect (frame, 200, 100);
  tpu_buffer_set_results (frame, none);
  again = collect (frame, 200, 100);
  assert_objects (again, "");
  assert_regions (frame, "0 face 20,20 40x40");

  g_array_index (seen->objects, TpuObject, 0).is_predicted = TRUE;
  tpu_buffer_set_results (next, seen);
  assert_regions (next, "0 face 20,20 40x40");
}
GST_END_TEST;

GST_START_TEST (test_others_tracks_classes_and_parents_are_read)
{
  static const gchar *const params[] = { "object_id, id=9", "a, label=blue, confidence=0.25",
                                         "b, label=van, confidence=0.5", "roi/msdk, delta-qp=-5" };
  g_autoptr (GstBuffer) frame = view_frame_new ();
  g_autoptr (TpuResults) results = NULL;
  GstVideoRegionOfInterestMeta *car = add_region (frame, "car", 20, 20, 80, 40);

  car->id = 5;
  for (guint i = 0; i < G_N_ELEMENTS (params); i++)
    gst_video_region_of_interest_meta_add_param (car, gst_structure_from_string (params[i], NULL));
  add_region (frame, "plate", 30, 40, 20, 10)->parent_id = 5;
  results = collect (frame, 200, 100);
  assert_objects (results, "car 20,20 80x40 track 9 +van +blue; plate 30,40 20x10 in 0");
}
GST_END_TEST;

GST_START_TEST (test_odd_regions_are_clipped_or_left_out)
{
  g_autoptr (GstBuffer) frame = view_frame_new ();
  g_autoptr (TpuResults) results = NULL;

  add_region (frame, "left", (guint) -10, 0, 30, 10);
  add_region (frame, "outside", 200, 0, 30, 10);
  add_region (frame, "empty", 5, 5, 0, 10);
  add_region (frame, "\xff", 190, 90, G_MAXUINT, G_MAXUINT);
  add_region (frame, NULL, 1, 1, 1, 1);
  results = collect (frame, 200, 100);
  assert_objects (results, "left 0,0 20x10; \xef\xbf\xbd 190,90 10x10; ? 1,1 1x1");
  tpu_buffer_set_results (frame, results);
  fail_unless_equals_int (gst_buffer_get_n_meta (frame, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE),
                          5);
}
GST_END_TEST;

GST_START_TEST (test_what_an_application_adds_to_a_view_is_kept)
{
  g_autoptr (GstBuffer) frame = view_frame_new ();

  attach_object (frame, "car", (TpuBox){ 20, 20, 80, 40 });
  gst_video_region_of_interest_meta_add_param (
      gst_buffer_get_video_region_of_interest_meta_id (frame, 0),
      gst_structure_from_string ("roi/msdk, delta-qp=-5", NULL));
  attach_object (frame, "dog", (TpuBox){ 120, 20, 10, 10 });
  assert_near (get_number (gst_buffer_get_video_region_of_interest_meta_id (frame, 0), "roi/msdk",
                           "delta-qp"),
               -5, 0);
}
GST_END_TEST;

/* A crowd of every shape, each object with its own mark, which then moves a little and changes its
 * order, as under a tracker. */
GST_START_TEST (test_each_view_in_a_crowd_is_matched_with_its_own_object)
{
  g_autoptr (TpuResults) before = tpu_results_new (4000, 4000),
                         after = tpu_results_new (4000, 4000);
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  g_autoptr (GstBuffer) frame = gst_buffer_new ();
  const gint count = 400;

  for (gint i = 0; i < count; i++)
    add_object (
        before, i % 2 ? "car" : NULL,
        (TpuBox){ g_rand_int_range (rng, 1000, 3000), 10 * i, g_rand_int_range (rng, 10, 500), 9 });
  tpu_buffer_add_results (frame, before);
  for (gint i = count - 1; i >= 0; i--) {
    const TpuObject *object = &g_array_index (before->objects, TpuObject, i);
    TpuBox box = object->box;

    /* Each still overlaps by a third. */
    if (i % 4 < 2)
      box = (TpuBox){ box.x - 2 * box.width, box.y, 3 * box.width, box.height };
    else
      box.x += floorf (box.width / 2);
    add_object (after, object->what.label, box);
    gst_video_region_of_interest_meta_add_param (
        gst_buffer_get_video_region_of_interest_meta_id (frame, i),
        gst_structure_new ("mark", "number", G_TYPE_INT, i, NULL));
  }
  tpu_buffer_set_results (frame, after);
  for (gint i = 0; i < count; i++)
    assert_near (
        get_number (gst_buffer_get_video_region_of_interest_meta_id (frame, i), "mark", "number"),
        count - 1 - i, 0);
}
GST_END_TEST;

GST_START_TEST (test_labels_and_names_of_any_text_stay_text)
{
  g_autofree gchar *model = test_temp_path ("m\xff%s,=\".onnx"),
                   *real = test_model_path ("colour.onnx");
  g_autofree gchar *labels =
      test_write_file ("labels.json", "[\"a\", \"b\", \"<b>\\\"%s\\\", #/+;=\"]", -1);
  g_autoptr (GstHarness) h =
      harness_new ("tpuconvert regions=objects ! tpuinfer model=@colour.onnx@", VIEW_CAPS);
  g_autoptr (GstBuffer) frame = view_frame_new ();
  const GstStructure *param;

  fail_if (symlink (real, model) != 0);
  gst_element_set_state (h->element, GST_STATE_READY);
  g_object_set (find_element (h, "tpuinfer"), "model", model, "labels", labels, "threshold", 0.0,
                NULL);
  gst_harness_play (h);
  gst_harness_push_event (h, gst_event_new_stream_start ("again"));
  gst_harness_set_src_caps_str (h, VIEW_CAPS);
  for (gsize i = 0; i < 200 * 100; i++)
    gst_buffer_memset (frame, 4 * i + 2, 255, 1);
  attach_object (frame, "<i>\"%n\"\n#/+", (TpuBox){ 20, 20, 80, 40 });
  frame = gst_harness_push_and_pull (h, frame);

  assert_regions (frame, "0 <i>\"%n\"\n#/+ 20,20 80x40");
  param = gst_video_region_of_interest_meta_get_param (
      gst_buffer_get_video_region_of_interest_meta_id (frame, 0), "classification");
  fail_unless_equals_string (gst_structure_get_string (param, "label"), "<b>\"%s\", #/+;=");
  fail_unless_equals_string (gst_structure_get_string (param, "model_name"), "m\xef\xbf\xbd%s,=\"");
}
GST_END_TEST;

TEST_SUITE (regions, test_each_detector_adds_its_regions_once,
            test_a_region_has_score_track_classes_and_parent,
            test_scaled_and_copied_views_are_not_taken_for_others,
            test_views_follow_objects_that_are_dropped_and_added,
            test_others_regions_are_collected_once_and_left_alone,
            test_a_dropped_region_stays_dropped_and_a_predicted_one_gets_a_view,
            test_others_tracks_classes_and_parents_are_read,
            test_odd_regions_are_clipped_or_left_out,
            test_what_an_application_adds_to_a_view_is_kept,
            test_each_view_in_a_crowd_is_matched_with_its_own_object,
            test_labels_and_names_of_any_text_stay_text)
