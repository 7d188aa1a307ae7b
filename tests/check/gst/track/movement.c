/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What tputrack tells of speeds, times and classes, through the public getters. */

#include "gst/tpu-test-element.h"

#include <math.h>

#define CAPS "video/x-raw,framerate=25/1,format=GRAY8,width=320,height=192"
#define HALF_CAPS "video/x-raw,framerate=25/1,format=GRAY8,width=160,height=96"
/* What the model adds around the bright pixels. */
#define MODEL_MARGIN 8

/* A pinhole camera 6 m above the ground, whose horizon is the frame's top, sees the point that is
 * @x metres to the right and @z ahead. */
static gdouble
get_column (gdouble x, gdouble z)
{
  return 160 + 250 * x / z;
}

static gdouble
get_row (gdouble z)
{
  return 250 * 6 / z;
}

/* Returns: (transfer full): a frame with something 2 m wide and high that stands at @x, @z */
static GstBuffer *
render (gdouble x, gdouble z)
{
  gint left = lround (get_column (x - 1, z)), right = lround (get_column (x + 1, z));
  gint top = lround (get_row (z) - 250 * 2 / z), bottom = lround (get_row (z));

  return box_frame_new (CAPS, left + MODEL_MARGIN, top + MODEL_MARGIN,
                        right - left - 2 * MODEL_MARGIN, bottom - top - 2 * MODEL_MARGIN);
}

GST_START_TEST (test_speeds_in_a_rendered_scene_are_right_to_five_percent)
{
  /* The rectangle from -4 to 4 m across and from 10 to 20 m ahead, in each form. */
  static const gchar *const grounds[] = {
    "60,150 260,150 210,75 110,75 = 8x10",
    "(60, 150) (260, 150) (210, 75) (110, 75) = 8.0 m \xc3\x97 10 m",
    "18.75%,78.125% 81.25%,78.125% 34.375%,39.0625% 65.625%,39.0625% = "
    "500000,4000000 500008,4000000 500000,4000010 500008,4000010",
  };
  /* Where it starts, and its velocity. */
  static const gdouble ways[][4] = { { -3, 10, 3, 0 }, { 1, 16, 0, -4 }, { 3, 9, -4, 3 } };

  for (guint i = 0; i < G_N_ELEMENTS (ways); i++) {
    g_autofree gchar *line = g_strdup_printf (
        "tpuinfer model=@bright-box-wide.onnx@ ! tputrack ground=\"%s\"", grounds[i]);
    g_autoptr (GstHarness) h = harness_new (line, CAPS);
    const gdouble *way = ways[i], truth = hypot (way[2], way[3]);

    for (guint j = 0; j < 45; j++) {
      g_autoptr (GstBuffer) frame = render (way[0] + way[2] * j / 25, way[1] + way[3] * j / 25);
      const GstTpuObject *object;
      gfloat speed, heading;

      GST_BUFFER_PTS (frame) = j * FRAME_TIME;
      frame = gst_harness_push_and_pull (h, frame);
      object = gst_tpu_meta_get_object (gst_buffer_get_tpu_meta (frame), 0);
      fail_unless_equals_uint64 (gst_tpu_object_get_age (object), j * FRAME_TIME);
      fail_if (gst_tpu_object_is_stationary (object));
      if (j < 25)
        continue;
      fail_unless (gst_tpu_object_get_ground_speed (object, &speed, &heading));
      assert_near (speed, truth, 0.05 * truth);
      assert_near (remainder (heading - atan2 (way[2], way[3]) * 180 / G_PI, 360), 0, 3);
      fail_unless (gst_tpu_object_get_speed (object, &speed, &heading));
      if (i == 0) {
        assert_near (speed, 75, 0.05 * 75);
        assert_near (heading, 90, 1);
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_wrong_ground_shows_the_right_form)
{
  static const gchar *const cases[][2] = {
    { "60,150 260,150 210,75 110,75", "no '='" },
    { "60,150 260,150 210,75 = 8x10", "four points before" },
    { "60,150 260,150 210,75 110,75 = 8,5x10", "point for decimals" },
    { "60,150 260,150 210,75 110,75 = 8,5", "point for decimals" },
    { "60,150 260,150 210,75 110,75 = nanx10", "in metres" },
    { "60,150 160,150 260,150 110,75 = 8x10", "in a line" },
    { "60,150 260,150 110,75 210,75 = 8x10", "order" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *line = g_strdup_printf ("tputrack ground=\"%s\"", cases[i][0]);

    assert_start_fails (line, cases[i][1], "= 7x30", NULL);
  }
}
GST_END_TEST;

/* Returns: (transfer full): frame @index after the tracker, with a cat that stays and a dog that
 * walks to the right */
static GstBuffer *
push_pets (GstHarness *h, guint index)
{
  GstBuffer *frame = box_frame_new (CAPS, 0, 0, 0, 0);

  GST_BUFFER_PTS (frame) = index * FRAME_TIME;
  gst_buffer_add_video_region_of_interest_meta (frame, "cat", 20, 20, 20, 20);
  gst_buffer_add_video_region_of_interest_meta (frame, "big dog", 100 + 2 * index, 100, 40, 30);
  return gst_harness_push_and_pull (h, frame);
}

#define PET_PLACES "tputrack zones=yard:0,0,1,1 lines=gate:140,192,140,0 stationary-time=500000000"

GST_START_TEST (test_each_class_has_its_counts_and_they_can_be_saved)
{
  g_autoptr (GstHarness) h = harness_new (PET_PLACES, CAPS), next = harness_new (PET_PLACES, CAPS);
  g_autoptr (GstStructure) counts = NULL;
  g_autoptr (GstBuffer) frame = NULL;
  g_autofree gchar *saved = NULL;
  const GstTpuMeta *meta;
  GstClockTime duration;
  GstTpuCount count;

  for (guint i = 0; i < 25; i++)
    gst_buffer_unref (push_pets (h, i));
  frame = push_pets (h, 25);
  meta = gst_buffer_get_tpu_meta (frame);
  fail_unless (gst_tpu_meta_get_count (meta, 0, &count));
  fail_unless (count.n_inside == 2 && count.n_stationary == 1);
  for (guint i = 0; i < 2; i++) {
    fail_unless (gst_tpu_meta_get_class_count (meta, 0, i, &count));
    fail_unless_equals_string (count.name, i ? "big dog" : "cat");
    fail_unless (count.n_in == 1 && count.n_inside == 1 && count.n_stationary == !i);
  }
  fail_if (gst_tpu_meta_get_class_count (meta, 1, 1, &count));
  fail_unless_equals_string (
      gst_tpu_object_get_dwell (gst_tpu_meta_get_object (meta, 0), 0, &duration), "yard");
  fail_unless_equals_uint64 (duration, GST_SECOND);

  g_object_get (find_element (h, "tputrack"), "counts", &counts, NULL);
  saved = gst_structure_to_string (counts);
  gst_util_set_object_arg (G_OBJECT (find_element (next, "tputrack")), "counts", saved);
  gst_buffer_unref (frame);
  frame = push_pets (next, 0);
  meta = gst_buffer_get_tpu_meta (frame);
  fail_unless (gst_tpu_meta_get_class_count (meta, 0, 0, &count));
  fail_unless (count.n_in == 2 && count.n_inside == 1);
  fail_unless (gst_tpu_meta_get_class_count (meta, 1, 0, &count));
  fail_unless (g_str_equal (count.name, "big dog") && count.n_in == 1 && count.is_line);
}
GST_END_TEST;

GST_START_TEST (test_each_event_has_its_own_id_and_its_object)
{
  g_autoptr (GHashTable) ids = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint camera = 0; camera < 2; camera++) {
    g_autoptr (GstHarness) h = harness_new (PET_PLACES, CAPS);

    for (guint i = 0; i < 25; i++) {
      g_autoptr (GstBuffer) frame = push_pets (h, i);
      const GstTpuMeta *meta = gst_buffer_get_tpu_meta (frame);
      GstTpuEvent event;

      for (guint j = 0; gst_tpu_meta_get_event (meta, j, &event); j++) {
        gfloat x, y, width, height;

        fail_unless (g_uuid_string_is_valid (gst_tpu_meta_get_event_id (meta, j)));
        g_hash_table_add (ids, g_strdup (gst_tpu_meta_get_event_id (meta, j)));
        gst_tpu_object_get_box (gst_tpu_meta_get_event_object (meta, j), &x, &y, &width, &height);
        assert_near (x, event.track == 1 ? 20 : 100 + 2 * i, 0.01);
      }
    }
  }
  /* Both appear and enter, the cat stops and the dog crosses. */
  fail_unless_equals_int (g_hash_table_size (ids), 12);
}
GST_END_TEST;

GST_START_TEST (test_zones_in_pixels_follow_a_change_of_resolution)
{
  static const gchar *const lines[] = {
    "tpuinfer model=@bright-box.onnx@ ! tputrack zones=bed:200,100,100,80",
    "tpuconvert zones=bed:200,100,100,80 ! tpuinfer model=@bright-box.onnx@ ! tputrack",
    "tpuconvert regions=zones zones=bed:200,100,100,80 ! tpuinfer model=@bright-box.onnx@ ! "
    "tputrack",
  };

  for (guint i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autoptr (GstHarness) h = harness_new (lines[i], CAPS);

    for (guint j = 0; j < 10; j++) {
      g_autoptr (GstBuffer) frame = j < 3 ? box_frame_new (CAPS, 230, 120, 40, 40)
                                          : box_frame_new (HALF_CAPS, 115, 60, 20, 20);
      const GstTpuMeta *meta;
      GstTpuCount count;

      if (j == 3)
        gst_harness_set_src_caps_str (h, HALF_CAPS);
      /* Another property must not tie the zones to the new size. */
      if (j == 6 && i > 0)
        g_object_set (find_element (h, "tpuconvert"), "margin", 0.2, NULL);
      GST_BUFFER_PTS (frame) = j * FRAME_TIME;
      frame = gst_harness_push_and_pull (h, frame);
      meta = gst_buffer_get_tpu_meta (frame);
      fail_unless (gst_tpu_meta_get_count (meta, 0, &count));
      fail_unless (count.n_in == 1 && count.n_out == 0 && count.n_inside == 1, "%u, %u", i, j);
      fail_unless_equals_string (gst_tpu_object_get_zone (gst_tpu_meta_get_object (meta, 0), 0),
                                 "bed");
    }
    fail_if (has_message (h, GST_MESSAGE_WARNING));
  }
}
GST_END_TEST;

TEST_SUITE (movement, test_speeds_in_a_rendered_scene_are_right_to_five_percent,
            test_a_wrong_ground_shows_the_right_form,
            test_each_class_has_its_counts_and_they_can_be_saved,
            test_each_event_has_its_own_id_and_its_object,
            test_zones_in_pixels_follow_a_change_of_resolution)
