/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model on crops of the objects that an earlier stage found. */

#include "gst/tpu-test-element.h"
#include "support/tpu-test-attributes.h"

#include "gst/tpu/gsttpu-private.h"

#define CAPS "video/x-raw,framerate=25/1,format=RGB,width=128,height=64"
#define CROP "tpuconvert regions=objects "
#define MOCK " ! tpuinfer model=@mock batch@ top-k=1 instances=1 "
#define DETECT "tpuinfer model=@bright-box.onnx@"

/* Stripes 32 wide: red, green, blue, and red again. */
static GstBuffer *
stripes_new (guint index)
{
  GstBuffer *frame = gst_buffer_new_allocate (NULL, 128 * 64 * 3, NULL);

  gst_buffer_memset (frame, 0, 0, 128 * 64 * 3);
  for (guint pixel = 0; pixel < 128 * 64; pixel++)
    gst_buffer_memset (frame, pixel * 3 + pixel % 128 / 32 % 3, 255, 1);
  GST_BUFFER_PTS (frame) = index * FRAME_TIME;
  GST_BUFFER_DURATION (frame) = FRAME_TIME;
  return frame;
}

static TpuObject
on_stripe (guint stripe, const gchar *label, gfloat score, guint64 track)
{
  return (TpuObject){ .what = { "first", stripe, label, score, NULL },
                      .box = { 32 * stripe + 4, 8, 24, 40 },
                      .track = track };
}

static GstBuffer *
frame_with (guint index, TpuObject *objects, guint count)
{
  g_autoptr (TpuResults) results = tpu_results_new (128, 64);
  GstBuffer *frame = stripes_new (index);

  for (guint i = 0; i < count; i++)
    tpu_results_add_object (results, &objects[i]);
  tpu_buffer_add_results (frame, results);
  return frame;
}

static const TpuObject *
get_object (GstBuffer *frame, guint index)
{
  GArray *objects = tpu_buffer_get_results (frame)->objects;

  fail_unless (index < objects->len);
  return &g_array_index (objects, TpuObject, index);
}

/* Takes @frame. @expected has for each object its colour, R, G or B, or - if it has no class. */
static void
assert_colours (GstBuffer *taken, const gchar *expected)
{
  g_autoptr (GstBuffer) frame = taken;
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < tpu_buffer_get_results (frame)->objects->len; i++) {
    const TpuClass *what = class_of (get_object (frame, i), 0);

    fail_unless (count_of (get_object (frame, i), CLASSES) <= 1);
    g_string_append_c (text, what ? "RGB"[what->index] : '-');
  }
  fail_unless_equals_string (text->str, expected);
  fail_unless_equals_int (count_of (tpu_buffer_get_results (frame), CLASSES), 0);
}

static guint64
get_count (GstHarness *h, const gchar *name)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 count = 0;

  g_object_get (find_element (h, "tpuinfer"), "stats", &stats, NULL);
  fail_unless (gst_structure_get_uint64 (stats, name, &count));
  return count;
}

GST_START_TEST (test_crops_go_as_one_batch_and_classes_land_on_their_objects)
{
  g_autoptr (GstHarness) h = harness_new (CROP MOCK, CAPS);
  TpuObject objects[] = { on_stripe (2, "a", 1, 0), on_stripe (0, "b", 1, 0),
                          on_stripe (1, "c", 1, 0) };

  mock_hold ();
  mock_allow_all ();
  assert_colours (gst_harness_push_and_pull (h, frame_with (0, objects, 3)), "BRG");
  fail_unless_equals_int (mock_count_runs (), 1);
  fail_unless_equals_int (mock_wait_for_run (0).batch, 3);
}
GST_END_TEST;

GST_START_TEST (test_real_runtimes_take_any_number_of_crops)
{
  static const gchar *const models[] = { "colour.onnx", "colour.tflite", "colour-batch.onnx",
                                         "colour-batch.tflite", "masked.onnx" };
  TpuObject objects[] = { on_stripe (1, "a", 1, 0), on_stripe (2, "b", 1, 0),
                          on_stripe (3, "c", 1, 0) };

  for (guint i = 0; i < G_N_ELEMENTS (models); i++) {
    g_autofree gchar *line = g_strdup_printf (CROP "! tpuinfer top-k=1 model=@%s@", models[i]);
    g_autoptr (GstHarness) h = harness_new (line, CAPS);

    assert_colours (gst_harness_push_and_pull (h, frame_with (0, objects, 3)), "GBR");
    assert_colours (gst_harness_push_and_pull (h, frame_with (1, objects, 1)), "G");
    assert_colours (gst_harness_push_and_pull (h, frame_with (2, objects, 2)), "GB");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_region_of_interest_from_any_element_is_cropped)
{
  g_autoptr (GstHarness) h = harness_new (CROP "classes=cat" MOCK, CAPS);
  GstBuffer *frame = stripes_new (0);

  gst_buffer_add_video_region_of_interest_meta (frame, "dog", 0, 0, 30, 30);
  gst_buffer_add_video_region_of_interest_meta (frame, "cat", 66, 40, 28, 500);
  assert_colours (gst_harness_push_and_pull (h, frame), "-B");
}
GST_END_TEST;

GST_START_TEST (test_objects_are_chosen_by_label_number_size_and_zone)
{
  static const gchar *const cases[][3] = {
    { "classes", " Traffic Light ;CAR,", "RG--" },
    { "classes", "2, car", "-GB-" },
    { "classes", "light", "----" },
    { "classes", "All", "RGBR" },
    { "classes", "", "RGBR" },
    { "zones", "right: 50%,0,50%,100%", "--BR" },
    { "min-size", "20", "--B-" },
  };
  g_autoptr (GstHarness) h = harness_new (CROP MOCK, CAPS);
  TpuObject objects[] = { on_stripe (0, "traffic light", 1, 0), on_stripe (1, "car", 1, 0),
                          on_stripe (2, NULL, 1, 0), on_stripe (3, "bus", 1, 0) };
  g_autofree gchar *warning = NULL;

  objects[3].box.height = 19;
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    gst_util_set_object_arg (G_OBJECT (find_element (h, "tpuconvert")), cases[i][0], cases[i][1]);
    assert_colours (gst_harness_push_and_pull (h, frame_with (i, objects, 4)), cases[i][2]);
  }
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "those are not cropped");
}
GST_END_TEST;

GST_START_TEST (test_a_margin_takes_in_the_surroundings)
{
  g_autoptr (GstHarness) h = harness_new (CROP "margin=0.5" MOCK, CAPS);
  TpuObject objects[] = { on_stripe (1, "a", 1, 0), on_stripe (0, "at the edge", 1, 0) };

  /* The mock reads the top left pixel. */
  assert_colours (gst_harness_push_and_pull (h, frame_with (0, objects, 2)), "RR");
}
GST_END_TEST;

GST_START_TEST (test_a_frame_with_nothing_to_crop_is_skipped)
{
  g_autoptr (GstHarness) h = harness_new (CROP MOCK, CAPS);
  TpuObject late = on_stripe (0, "a", 1, 0);

  late.is_late = TRUE;
  mock_hold ();
  gst_harness_push (h, stripes_new (0));
  gst_harness_push (h, frame_with (1, &late, 1));
  assert_next_frame (h, 0, GST_TPU_STATUS_SKIPPED);
  assert_next_frame (h, 1, GST_TPU_STATUS_SKIPPED);
  fail_unless_equals_int (mock_count_runs (), 0);
}
GST_END_TEST;

GST_START_TEST (test_a_chain_of_three_gives_frame_pixels_and_parents)
{
  const gchar *caps = "video/x-raw,framerate=25/1,format=NV12,width=640,height=360";
  g_autoptr (GstHarness) h = harness_new (
      DETECT " ! " CROP "margin=0.3 ! " DETECT " ! " CROP "margin=0.1 ! " DETECT, caps);
  g_autoptr (GstBuffer) frame =
      gst_harness_push_and_pull (h, box_frame_new (caps, 403, 101, 94, 58));
  const gint parents[] = { -1, 0, 0, 1 };

  fail_unless_equals_int (tpu_buffer_get_results (frame)->objects->len, 4);
  fail_unless_equals_int (tpu_buffer_get_results (frame)->inferences->len, 3);
  for (guint i = 0; i < 4; i++) {
    const TpuObject *object = get_object (frame, i);

    fail_unless_equals_int (object->id, i);
    fail_unless_equals_int (object->has_parent ? (gint) object->parent : -1, parents[i]);
  }
  /* Far finer than the first stage's 10 pixels, so it was cut from the full frame. */
  assert_near (get_object (frame, 3)->box.x, 403, 2);
  assert_near (get_object (frame, 3)->box.y, 101, 2);
  assert_near (get_object (frame, 3)->box.width, 94, 3);
  assert_near (get_object (frame, 3)->box.height, 58, 3);
}
GST_END_TEST;

GST_START_TEST (test_objects_found_on_a_small_copy_are_cut_from_the_frame_as_it_is)
{
  g_autoptr (GstHarness) h = harness_new (CROP MOCK, CAPS);
  g_autoptr (TpuResults) small = tpu_results_new (32, 16);
  GstBuffer *frame = stripes_new (0);

  tpu_results_add_object (small, &(TpuObject){ .what.model = "first", .box = { 17, 2, 6, 6 } });
  tpu_buffer_add_results (frame, small);
  assert_colours (gst_harness_push_and_pull (h, frame), "B");
}
GST_END_TEST;

GST_START_TEST (test_a_track_is_classified_only_every_so_often)
{
  g_autoptr (GstHarness) h = harness_new (CROP "refresh-interval=200000000" MOCK, CAPS);

  /* It moves from red to green at frame 2, which is noticed at frame 5 and wins the vote at 10. */
  for (guint i = 0; i < 12; i++) {
    TpuObject objects[] = { on_stripe (i >= 2, "a", 1, 7), on_stripe (2, "no track", 1, 0) };

    gst_harness_push (h, frame_with (i, objects, 2));
  }
  for (guint i = 0; i < 12; i++)
    assert_colours (gst_harness_pull (h), i < 10 ? "RB" : "GB");
  fail_unless_equals_uint64 (get_count (h, "regions"), 12 + 3);
}
GST_END_TEST;

GST_START_TEST (test_a_track_of_a_new_stream_is_another_one)
{
  g_autoptr (GstHarness) h = harness_new (CROP "refresh-interval=-1" MOCK, CAPS);
  TpuObject red = on_stripe (0, "a", 1, 1), blue = on_stripe (2, "a", 1, 1);

  assert_colours (gst_harness_push_and_pull (h, frame_with (0, &red, 1)), "R");
  assert_colours (gst_harness_push_and_pull (h, frame_with (1000, &blue, 1)), "R");
  gst_harness_push_event (h, gst_event_new_stream_start ("another"));
  assert_colours (gst_harness_push_and_pull (h, frame_with (1001, &blue, 1)), "B");
}
GST_END_TEST;

GST_START_TEST (test_a_tracked_object_goes_to_a_detector_on_every_frame)
{
  g_autoptr (GstHarness) h = harness_new (CROP "! " DETECT, CAPS);
  TpuObject red = on_stripe (0, "a", 1, 1);

  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, frame_with (i, &red, 1));

    fail_unless (get_object (frame, 1)->has_parent);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_track_whose_frame_is_replaced_is_asked_for_again)
{
  g_autoptr (GstHarness) h = harness_new (CROP "refresh-interval=-1" MOCK "when-busy=skip", CAPS);
  TpuObject objects[] = { on_stripe (0, "a", 1, 1), on_stripe (1, "b", 1, 2) };

  mock_hold ();
  gst_harness_push (h, frame_with (0, objects, 1));
  mock_wait_for_run (0);
  gst_harness_push (h, frame_with (1, objects, 2));
  gst_harness_push (h, frame_with (2, objects, 2));
  mock_allow_all ();
  assert_colours (gst_harness_pull (h), "R");
  assert_colours (gst_harness_pull (h), "R-");
  assert_colours (gst_harness_pull (h), "RG");
}
GST_END_TEST;

GST_START_TEST (test_a_track_whose_run_failed_is_asked_for_again)
{
  g_autoptr (GstHarness) h = harness_new (CROP "refresh-interval=-1" MOCK "mode=sync", CAPS);
  TpuObject red = on_stripe (0, "a", 1, 1);

  mock_hold ();
  mock_allow (255, TRUE);
  assert_colours (gst_harness_push_and_pull (h, frame_with (0, &red, 1)), "-");
  mock_allow (255, FALSE);
  assert_colours (gst_harness_push_and_pull (h, frame_with (1, &red, 1)), "R");
}
GST_END_TEST;

GST_START_TEST (test_a_late_class_goes_to_its_track_and_to_no_other_object)
{
  g_autoptr (GstHarness) h = harness_new (CROP MOCK "max-latency=0", CAPS);
  TpuObject objects[] = { on_stripe (0, "a", 1, 0), on_stripe (1, "b", 1, 2) };

  mock_hold ();
  assert_colours (gst_harness_push_and_pull (h, frame_with (0, objects, 2)), "--");
  mock_allow_all ();
  g_object_set (find_element (h, "tpuinfer"), "interval", 0, NULL);
  for (guint i = 1; get_count (h, "late") == 0; i++) {
    GstBuffer *frame = gst_harness_push_and_pull (h, frame_with (i % 2, objects, 2));

    assert_colours (frame, get_count (h, "late") ? "-G" : "--");
  }
}
GST_END_TEST;

GST_START_TEST (test_the_cap_keeps_the_best_and_is_counted)
{
  g_autoptr (GstHarness) h = harness_new (CROP "max-regions=2" MOCK, CAPS);
  TpuObject objects[] = { on_stripe (0, "a", 0.3f, 0), on_stripe (1, "b", 0.9f, 0),
                          on_stripe (2, "c", 0.5f, 0) };
  g_autofree gchar *warning = NULL;

  assert_colours (gst_harness_push_and_pull (h, frame_with (0, objects, 3)), "-GB");
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "more than 2 objects");

  /* Tracks take turns. */
  for (guint i = 0; i < 3; i++)
    objects[i].track = i + 1;
  assert_colours (gst_harness_push_and_pull (h, frame_with (1, objects, 3)), "-GB");
  assert_colours (gst_harness_push_and_pull (h, frame_with (2, objects, 3)), "RGB");
  fail_unless_equals_uint64 (get_count (h, "regions"), 5);
  fail_unless_equals_uint64 (get_count (h, "dropped-regions"), 2);
  fail_if (has_message (h, GST_MESSAGE_WARNING));
}
GST_END_TEST;

GST_START_TEST (test_crops_made_ahead_are_attached_and_used)
{
  g_autoptr (GstHarness) h =
      harness_new (CROP "model=@mock@ ! tpuinfer model=@mock@ top-k=1 instances=1", CAPS);
  TpuObject objects[] = { on_stripe (1, "a", 1, 0), on_stripe (2, "b", 1, 0) };
  GstBuffer *frame;
  gpointer state = NULL;

  mock_hold ();
  mock_allow_all ();
  frame = gst_harness_push_and_pull (h, frame_with (0, objects, 2));
  fail_unless_equals_int (gst_buffer_get_n_meta (frame, GST_TPU_TENSOR_META_API_TYPE), 2);
  for (guint i = 0; i < 2; i++) {
    g_autoptr (GBytes) data =
        gst_tpu_tensor_meta_get_data ((GstTpuTensorMeta *) gst_buffer_iterate_meta_filtered (
            frame, &state, GST_TPU_TENSOR_META_API_TYPE));

    fail_unless (mock_wait_for_run (i).input == g_bytes_get_data (data, NULL));
  }
  assert_colours (frame, "GB");
}
GST_END_TEST;

GST_START_TEST (test_a_tall_crop_is_not_squashed_for_a_detector)
{
  static const struct {
    const gchar *line;
    gfloat width;
    gboolean is_stretched;
  } cases[] = {
    { CROP "model=@bright-box.onnx@", 12, FALSE },
    { CROP "model=@bright-box.onnx@", 24, TRUE },
    { CROP "model=@bright-box.onnx@ fit=stretch", 12, TRUE },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = harness_new (cases[i].line, CAPS);
    TpuObject object = on_stripe (1, "person", 1, 0);
    g_autoptr (GstBuffer) frame = NULL;
    g_autoptr (GBytes) input = NULL;
    const guint8 *corner;

    object.box.width = cases[i].width;
    frame = gst_harness_push_and_pull (h, frame_with (0, &object, 1));
    input = gst_tpu_tensor_meta_get_data (
        (GstTpuTensorMeta *) gst_buffer_get_meta (frame, GST_TPU_TENSOR_META_API_TYPE));
    corner = g_bytes_get_data (input, NULL);
    /* The stripe is green, and a bar is grey. */
    fail_unless_equals_int (corner[1] > corner[0], cases[i].is_stretched);
  }
}
GST_END_TEST;

GST_START_TEST (test_no_object_is_cut_from_the_place_that_it_has_left)
{
  g_autoptr (GstHarness) h = harness_new ("videoflip video-direction=horiz ! " CROP MOCK, CAPS);
  TpuObject object = on_stripe (1, "a", 1, 0);
  GstFlowReturn flow = gst_harness_push (h, frame_with (0, &object, 1));
  g_autofree gchar *error = NULL;

  if (gstreamer_tells_moves ()) {
    assert_colours (gst_harness_pull (h), "G");
    return;
  }
  fail_unless_equals_int (flow, GST_FLOW_ERROR);
  error = wait_for_message (h, GST_MESSAGE_ERROR);
  assert_contains (error, "Move it before the first tpuinfer");
}
GST_END_TEST;

TEST_SUITE (cascade, test_no_object_is_cut_from_the_place_that_it_has_left,
            test_a_tall_crop_is_not_squashed_for_a_detector,
            test_crops_go_as_one_batch_and_classes_land_on_their_objects,
            test_real_runtimes_take_any_number_of_crops,
            test_a_region_of_interest_from_any_element_is_cropped,
            test_objects_are_chosen_by_label_number_size_and_zone,
            test_a_margin_takes_in_the_surroundings, test_a_frame_with_nothing_to_crop_is_skipped,
            test_a_chain_of_three_gives_frame_pixels_and_parents,
            test_objects_found_on_a_small_copy_are_cut_from_the_frame_as_it_is,
            test_a_track_is_classified_only_every_so_often,
            test_a_track_of_a_new_stream_is_another_one,
            test_a_tracked_object_goes_to_a_detector_on_every_frame,
            test_a_track_whose_frame_is_replaced_is_asked_for_again,
            test_a_track_whose_run_failed_is_asked_for_again,
            test_a_late_class_goes_to_its_track_and_to_no_other_object,
            test_the_cap_keeps_the_best_and_is_counted, test_crops_made_ahead_are_attached_and_used)
