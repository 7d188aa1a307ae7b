/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer's classes, class-thresholds, min-size, max-size and ignore-areas. */

#include "gst/tpu-test-element.h"

#define FIND "tpuinfer model=@bright-box.onnx@ "
#define FORMAT "video/x-raw,framerate=25/1,format=RGB,pixel-aspect-ratio=1/1,"
#define CAPS FORMAT "width=256,height=128"
#define LARGE_CAPS FORMAT "width=512,height=256"

static guint
count_objects (GstHarness *h, GstBuffer *taken)
{
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, taken);

  return gst_tpu_meta_get_n_objects (gst_buffer_get_tpu_meta (frame));
}

/* The object lies across the seam of two tiles, and its centre is at 120, 40. */
static GstBuffer *
frame_new (void)
{
  return box_frame_new (CAPS, 72, 24, 96, 32);
}

GST_START_TEST (test_sizes_and_areas_are_of_the_whole_object_in_the_frame_as_it_came)
{
  static const gchar *const views[] = {
    "",
    "tpuconvert regions=tiles tiles=2x1 ! ",
    "tpuconvert regions=zones zones=64,0,128,64 ! ",
    "tpuconvert regions=motion ! ",
    "tpuconvert video-direction=90r fit=letterbox ! ",
    "tpuconvert video-direction=180 fit=crop ! ",
    (FIND "! tpuconvert regions=objects margin=0.2 ! "),
  };
  static const struct {
    const gchar *filter;
    guint count;
  } cases[] = {
    { "min-size=86x24", 1 },
    { "min-size=24x86", 0 },
    { "min-size=45%x0", 0 },
    { "max-size=42%x33%", 1 },
    { "max-size=86x0", 0 },
    { "ignore-areas=110,30,20,20", 0 },
    { "ignore-areas=\"0,0,43%,100%; 130,0 256,0 130,128\"", 1 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (views); i++) {
    for (guint j = 0; j < G_N_ELEMENTS (cases); j++) {
      g_autofree gchar *line = g_strconcat (views[i], FIND, cases[j].filter, NULL);
      g_autoptr (GstHarness) h = harness_new (line, CAPS);
      guint earlier = g_str_has_prefix (views[i], FIND);

      fail_unless (count_objects (h, frame_new ()) == earlier + cases[j].count, "%s", line);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_pixels_follow_a_change_of_size_until_the_next_file)
{
  g_autoptr (GstHarness) h = harness_new (FIND "ignore-areas=110,30,20,20", CAPS);

  fail_unless_equals_int (count_objects (h, frame_new ()), 0);
  gst_harness_set_src_caps_str (h, LARGE_CAPS);
  fail_unless_equals_int (count_objects (h, box_frame_new (LARGE_CAPS, 144, 48, 192, 64)), 0);
  fail_unless_equals_int (count_objects (h, box_frame_new (LARGE_CAPS, 72, 24, 96, 32)), 1);
  gst_harness_push_event (h, gst_event_new_stream_start ("next"));
  gst_harness_set_src_caps_str (h, LARGE_CAPS);
  fail_unless_equals_int (count_objects (h, box_frame_new (LARGE_CAPS, 72, 24, 96, 32)), 0);
}
GST_END_TEST;

GST_START_TEST (test_filters_change_while_playing_and_a_wrong_one_leaves_the_old)
{
  g_autoptr (GstHarness) h = harness_new (FIND, CAPS);
  GstElement *infer = find_element (h, "tpuinfer");
  g_autofree gchar *warning = NULL, *unknown = NULL, *value = NULL;

  fail_unless_equals_int (count_objects (h, frame_new ()), 1);
  g_object_set (infer, "class-thresholds", "0: 0.95", NULL);
  fail_unless_equals_int (count_objects (h, frame_new ()), 0);
  g_object_set (infer, "class-thresholds", "0: low", NULL);
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "The old value stays");
  g_object_get (infer, "class-thresholds", &value, NULL);
  fail_unless_equals_string (value, "0: 0.95");
  fail_unless_equals_int (count_objects (h, frame_new ()), 0);
  g_object_set (infer, "class-thresholds", "0: 0.8", "threshold", 0.99, NULL);
  fail_unless_equals_int (count_objects (h, frame_new ()), 1);
  g_object_set (infer, "classes", "unicorn", NULL);
  fail_unless_equals_int (count_objects (h, frame_new ()), 0);
  unknown = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (unknown, "'unicorn'");
}
GST_END_TEST;

GST_START_TEST (test_a_filter_that_cannot_work_is_an_error)
{
  static const gchar *const at_first_frame[][2] = {
    { FIND "ignore-areas=300,0,10,10", "outside the frame" },
    { FIND "min-size=50 max-size=0:40", "no 0 would ever be reported" },
    { FIND "min-size=200", "allow only 256x128" },
    { FIND "async-load=true classes=person", "set labels=" },
  };

  assert_start_fails (FIND "classes=person", "classes= names 'person'", "set labels=", NULL);
  assert_start_fails (FIND "class-thresholds=0,cat:0.5", "class-thresholds= names 'cat'", NULL);
  assert_start_fails (FIND "min-size=big", "WIDTHxHEIGHT", NULL);
  assert_start_fails (FIND "decoder=none classes=0", "gives no classes", NULL);
  assert_start_fails ("tpuinfer model=@colour.onnx@ classes=3", "names '3'", NULL);
  assert_start_fails ("tpuinfer model=@colour.onnx@ max-size=20", "gives no boxes", NULL);
  for (guint i = 0; i < G_N_ELEMENTS (at_first_frame); i++) {
    g_autoptr (GstHarness) h = harness_new (at_first_frame[i][0], CAPS);
    g_autofree gchar *error = NULL;

    fail_unless_equals_int (gst_harness_push (h, frame_new ()), GST_FLOW_ERROR);
    error = wait_for_message (h, GST_MESSAGE_ERROR);
    assert_contains (error, at_first_frame[i][1]);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_classified_zone_is_listed_with_the_wanted_classes)
{
  g_autoptr (GstHarness) h = harness_new (
      "tpuconvert regions=zones zones=bay:0,0,50,50 ! tpuinfer model=@colour.onnx@ classes=2",
      CAPS);

  fail_unless_equals_int (count_objects (h, frame_new ()), 1);
}
GST_END_TEST;

TEST_SUITE (filters, test_sizes_and_areas_are_of_the_whole_object_in_the_frame_as_it_came,
            test_pixels_follow_a_change_of_size_until_the_next_file,
            test_filters_change_while_playing_and_a_wrong_one_leaves_the_old,
            test_a_filter_that_cannot_work_is_an_error,
            test_a_classified_zone_is_listed_with_the_wanted_classes);
