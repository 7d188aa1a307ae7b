/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuoverlay draws on the objects, in any format, and nowhere else. */

#include "gst/tpu-test-element.h"
#include "support/tpu-test-attributes.h"

#include "gst/tpu/gsttpu-private.h"

#define SIDE 128
#define RGB_CAPS "video/x-raw,framerate=25/1,format=RGB,width=128,height=128"
#define DARK 32

typedef struct {
  gint left, top, right, bottom;
} Edges;

static const TpuBox box = { 32, 48, 64, 40 };

/* Returns: (transfer none): the results, which the frame holds */
static TpuResults *
add_results (GstBuffer *frame, const gchar *label, TpuStatus status)
{
  g_autoptr (TpuResults) results = tpu_results_new (SIDE, SIDE);

  if (status == TPU_STATUS_DONE)
    tpu_results_add_object (results,
                            &(TpuObject){ .what = { "m", 0, label, 0.9f, NULL }, .box = box });
  g_array_append_vals (results->inferences, (&(TpuInference){ .model = "m", .status = status }), 1);
  tpu_buffer_add_results (frame, results);
  return results;
}

static GstBuffer *
dark_frame_new (const gchar *caps, const gchar *label, TpuStatus status)
{
  GstBuffer *frame = box_frame_new (caps, 0, 0, 0, 0);

  add_results (frame, label, status);
  return frame;
}

/* Of a frame in RGB_CAPS. */
static guint32
get_pixel (GstBuffer *frame, gint x, gint y)
{
  guint8 rgb[3];

  gst_buffer_extract (frame, (y * SIDE + x) * 3, rgb, 3);
  return rgb[0] << 16 | rgb[1] << 8 | rgb[2];
}

/* Returns: the bounds of all that is much greener than the dark ground; all zero if nothing is */
static Edges
find_drawn (GstBuffer *frame)
{
  Edges edges = { SIDE, SIDE, 0, 0 };

  for (gint y = 0; y < SIDE; y++) {
    for (gint x = 0; x < SIDE; x++) {
      if ((get_pixel (frame, x, y) >> 8 & 0xff) > DARK + 60)
        edges = (Edges){ MIN (edges.left, x), MIN (edges.top, y), MAX (edges.right, x + 1), y + 1 };
    }
  }
  return edges.right ? edges : (Edges){ 0 };
}

static void
assert_drawn (GstBuffer *frame, gint left, gint top, gint right, gint bottom)
{
  Edges got = find_drawn (frame);

  fail_unless (got.left == left && got.top == top && got.right == right && got.bottom == bottom,
               "drawn from %d,%d to %d,%d, not from %d,%d to %d,%d", got.left, got.top, got.right,
               got.bottom, left, top, right, bottom);
}

GST_START_TEST (test_a_box_and_its_label_have_their_place_and_colour_in_every_format)
{
  g_autoptr (GstHarness) h = harness_new ("tpuoverlay", RGB_CAPS);
  g_autoptr (GstCaps) all =
      gst_pad_get_pad_template_caps (find_element (h, "tpuoverlay")->sinkpads->data);
  const GValue *formats = gst_structure_get_value (gst_caps_get_structure (all, 0), "format");

  for (guint i = 0; i < gst_value_list_get_size (formats); i++) {
    const gchar *format = g_value_get_string (gst_value_list_get_value (formats, i));
    g_autofree gchar *caps =
        g_strdup_printf ("video/x-raw,framerate=25/1,format=%s,width=128,height=128", format);
    g_autoptr (GstBuffer) drawn = NULL, rgb = NULL;
    guint32 plate;
    Edges edges;

    gst_harness_set_src_caps_str (h, caps);
    drawn = gst_harness_push_and_pull (h, dark_frame_new (caps, "    x", TPU_STATUS_DONE));
    rgb = convert_frame (drawn, caps, RGB_CAPS);
    edges = find_drawn (rgb);
    fail_unless (edges.left == 32 && edges.right == 96 && edges.bottom == 88 && edges.top < 40,
                 "%s", format);
    assert_near (get_pixel (rgb, 64, 68) & 0xff, DARK, 4);
    plate = get_pixel (rgb, 38, 42);
    if (!g_str_has_prefix (format, "GRAY")) {
      assert_near (plate >> 16, 0x3d, 5);
      assert_near (plate >> 8 & 0xff, 0xdc, 5);
      assert_near (plate & 0xff, 0x84, 5);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_boxes_follow_the_picture_through_videoscale)
{
  static const gchar wide[] =
      "video/x-raw,framerate=25/1,format=I420,width=256,height=128,pixel-aspect-ratio=1/1";

  /* With square pixels videoscale adds bars, unless told not to; else it changes the pixels' shape.
   */
  for (guint i = 0; i < 9; i++) {
    static const gchar *const between[] = { "identity", "tputrack",
                                            "tpuinfer model=@colour.onnx@" };
    gboolean bars = i % 3 == 1;
    g_autofree gchar *line = g_strdup_printf (
        "tpuinfer model=@bright-box.onnx@ ! videoconvert ! videoscale add-borders=%d ! " RGB_CAPS
        "%s ! %s ! tpuoverlay show-labels=false",
        i % 3 != 2, i % 3 ? ",pixel-aspect-ratio=1/1" : "", between[i / 3]);
    g_autoptr (GstHarness) h = harness_new (line, wide);
    g_autoptr (GstBuffer) frame =
        gst_harness_push_and_pull (h, box_frame_new (wide, 64, 16, 96, 48));
    gint top = bars ? 40 : 16, bottom = 64;

    assert_drawn (frame, 32, top, 80, bottom);
    /* A track has a colour of its own. */
    if (i / 3 != 1)
      fail_unless_equals_int (get_pixel (frame, 50, top), 0x3ddc84);
    fail_unless_equals_int (get_pixel (frame, 79, bottom - 1), get_pixel (frame, 50, top));
    fail_if (has_message (h, GST_MESSAGE_WARNING));
  }
}
GST_END_TEST;

GST_START_TEST (test_a_shared_frame_is_copied_only_if_there_is_something_to_draw)
{
  g_autoptr (GstHarness) h = harness_new ("tpuoverlay hold=0", RGB_CAPS);

  for (guint found = 0; found < 2; found++) {
    g_autoptr (GstBuffer) in =
        dark_frame_new (RGB_CAPS, NULL, found ? TPU_STATUS_DONE : TPU_STATUS_SKIPPED);
    g_autoptr (GstBuffer) out = gst_harness_push_and_pull (h, gst_buffer_ref (in));

    fail_unless_equals_int (gst_buffer_peek_memory (in, 0) != gst_buffer_peek_memory (out, 0),
                            found);
    assert_drawn (in, 0, 0, 0, 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_labels_are_text_in_any_script_and_never_markup)
{
  static const gchar *const labels[] = { "i", "<b>i</b>", "\xd0\xba\xd0\xbe\xd1\x82",
                                         "\xd9\x82\xd8\xb7\xd8\xa9", "a\nb %s" };
  g_autoptr (GstHarness) h = harness_new ("tpuoverlay show-boxes=false", RGB_CAPS);
  Edges first = { 0 };

  for (guint i = 0; i < G_N_ELEMENTS (labels); i++) {
    g_autoptr (GstBuffer) frame =
        gst_harness_push_and_pull (h, dark_frame_new (RGB_CAPS, labels[i], TPU_STATUS_DONE));
    Edges edges = find_drawn (frame);

    if (i == 0)
      first = edges;
    else
      fail_unless (edges.right > first.right + (i == 1 ? 30 : 5), "%s", labels[i]);
    assert_near (edges.top, first.top, 4);
  }
}
GST_END_TEST;

GST_START_TEST (test_results_stay_on_skipped_frames_for_a_while)
{
  g_autoptr (GstHarness) h = harness_new ("tpuoverlay show-labels=false hold=100000000", RGB_CAPS);

  for (guint i = 0; i < 4; i++) {
    g_autoptr (GstBuffer) frame =
        dark_frame_new (RGB_CAPS, NULL, i ? TPU_STATUS_SKIPPED : TPU_STATUS_DONE);

    GST_BUFFER_PTS (frame) = i * FRAME_TIME;
    frame = gst_harness_push_and_pull (h, frame);
    fail_unless_equals_int (find_drawn (frame).right, i < 3 ? 96 : 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_masks_skeletons_captions_and_timing_are_drawn)
{
  static const Edges expected[] = { { 64, 48, 96, 88 }, { 39, 59, 81, 71 } };

  for (guint i = 0; i < 4; i++) {
    g_autoptr (GstHarness) h = harness_new (i < 2 ? "tpuoverlay show-boxes=false show-labels=false"
                                            : i == 2 ? "tpuoverlay"
                                                     : "tpuoverlay show-timing=true",
                                            RGB_CAPS);
    g_autoptr (GstBuffer) frame = box_frame_new (RGB_CAPS, 0, 0, 0, 0);
    TpuResults *results = add_results (frame, NULL, i < 2 ? TPU_STATUS_DONE : TPU_STATUS_SKIPPED);
    TpuObject *object = (TpuObject *) results->objects->data;

    if (i == 0) {
      add_mask (&object->attributes, "\0\1\0\1", 2, 2, box);
    } else if (i == 1) {
      /* Of a body, only the shoulders are sure. */
      const TpuKeypoint points[17] = { [5] = { NULL, 40, 60, 1 }, [6] = { NULL, 80, 70, 1 } };

      add_items (object, KEYPOINTS, points, 17);
    } else if (i == 2) {
      add_items (results, CLASSES, (&(TpuClass){ "m", 1, "tabby", 0.5f, NULL }), 1);
    }

    frame = gst_harness_push_and_pull (h, frame);
    if (i < 2)
      assert_drawn (frame, expected[i].left, expected[i].top, expected[i].right,
                    expected[i].bottom);
    else
      fail_unless (find_drawn (frame).right > 30 && find_drawn (frame).bottom < 20);
    if (i == 1)
      fail_unless ((get_pixel (frame, 60, 65) >> 8 & 0xff) > 100, "there is no bone");
  }
}
GST_END_TEST;

GST_START_TEST (test_chosen_classes_lose_their_detail_on_skipped_frames_too)
{
  static const struct {
    const gchar *settings;
    gboolean is_hidden;
  } cases[] = { { "hide=\"cat, FACE\"", TRUE },
                { "hide=0 hide-method=pixelate", TRUE },
                { "hide=all", TRUE },
                { "hide=\"cat;face\"", TRUE },
                { "hide=cat,1", FALSE } };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *line =
        g_strconcat ("tpuoverlay show-boxes=false show-labels=false ", cases[i].settings, NULL);
    g_autoptr (GstHarness) h = harness_new (line, RGB_CAPS);

    for (guint skipped = 0; skipped < 2; skipped++) {
      g_autoptr (GstBuffer) frame =
          dark_frame_new (RGB_CAPS, "face", skipped ? TPU_STATUS_SKIPPED : TPU_STATUS_DONE);

      for (gint y = 0; y < SIDE; y += 2)
        gst_buffer_memset (frame, y * SIDE * 3, 232, SIDE * 3);
      GST_BUFFER_PTS (frame) = skipped * 60 * GST_SECOND;
      frame = gst_harness_push_and_pull (h, frame);
      for (gint y = 48; y < 88; y++)
        fail_unless_equals_int (ABS ((gint) (get_pixel (frame, 95, y) & 0xff) - 132) < 15,
                                cases[i].is_hidden);
      fail_unless_equals_int (get_pixel (frame, 106, 48) & 0xff, 232);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_random_results_on_tiny_and_odd_frames_stay_within_the_memory)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  g_autoptr (GstHarness) h = harness_new ("tpuoverlay hide=1 show-timing=true", RGB_CAPS);

  for (guint i = 0; i < 200; i++) {
    static const gchar *const formats[] = { "NV12", "YUY2", "P010_10LE", "RGB", "I420" };
    g_autofree gchar *caps =
        g_strdup_printf ("video/x-raw,framerate=25/1,format=%s,width=%d,height=%d", formats[i % 5],
                         g_rand_int_range (rng, 1, 40), g_rand_int_range (rng, 1, 40));
    g_autoptr (GstBuffer) frame = box_frame_new (caps, 0, 0, 0, 0);
    TpuObject *object = (TpuObject *) add_results (frame, "label", TPU_STATUS_DONE)->objects->data;
    TpuKeypoint points[17];

    object->what.index = i % 2;
    object->box =
        (TpuBox){ g_rand_double_range (rng, -50, 150), g_rand_double_range (rng, -50, 150),
                  g_rand_double_range (rng, 0, 200), g_rand_double_range (rng, 0, 200) };
    add_mask (&object->attributes, "\1\1\0\1", 2, 2, object->box);
    for (guint point = 0; point < 17; point++)
      points[point] = (TpuKeypoint){ NULL, g_rand_double_range (rng, -1e3, 1e3),
                                     point == 3 ? 1e30f : point * 9, 1 };
    add_items (object, KEYPOINTS, points, 17);
    gst_harness_set_src_caps_str (h, caps);
    fail_unless_equals_int (gst_harness_push (h, g_steal_pointer (&frame)), GST_FLOW_OK);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_flip_after_the_inference_is_followed_or_else_refused)
{
  g_autoptr (GstHarness) h =
      harness_new ("videoflip video-direction=horiz ! tpuoverlay show-labels=false", RGB_CAPS);
  GstFlowReturn flow = gst_harness_push (h, dark_frame_new (RGB_CAPS, NULL, TPU_STATUS_DONE));
  g_autoptr (GstBuffer) frame = gst_harness_try_pull (h);
  g_autofree gchar *error = NULL;

  if (gstreamer_tells_moves ()) {
    assert_drawn (frame, SIDE - 96, 48, SIDE - 32, 88);
    fail_if (has_message (h, GST_MESSAGE_WARNING));
    return;
  }
  fail_unless (flow == GST_FLOW_ERROR && !frame);
  error = wait_for_message (h, GST_MESSAGE_ERROR);
  assert_contains (error, "cropped or turned");
}
GST_END_TEST;

GST_START_TEST (test_in_doubt_more_is_hidden_not_less)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuoverlay hide=face show-boxes=false show-labels=false", RGB_CAPS);
  g_autofree gchar *warning = NULL;

  /* A frame before the first result, and then an object without a label. */
  for (guint done = 0; done < 2; done++) {
    g_autoptr (GstBuffer) frame =
        dark_frame_new (RGB_CAPS, NULL, done ? TPU_STATUS_DONE : TPU_STATUS_SKIPPED);

    gst_buffer_memset (frame, 60 * SIDE * 3, 255, SIDE * 3);
    frame = gst_harness_push_and_pull (h, frame);
    fail_unless ((get_pixel (frame, 64, 60) & 0xff) < 100);
    fail_unless_equals_int (get_pixel (frame, 4, 60) == 0xffffff, done);
  }
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "Set labels=");
}
GST_END_TEST;

GST_START_TEST (test_a_broken_frame_passes_undrawn_unless_something_is_to_be_hidden)
{
  for (guint i = 0; i < 8; i++) {
    gboolean hides = i & 1, is_shared = i & 2, is_cropped = i & 4;
    g_autoptr (GstHarness) h =
        harness_new (hides ? "tpuoverlay hide=all" : "tpuoverlay", SMALL_CAPS);
    g_autofree gchar *warning = NULL;
    GstBuffer *frame;
    guint index = 0;

    for (; (frame = broken_frame_new (index)); index++) {
      g_autoptr (GstBuffer) out = NULL;
      g_autoptr (TpuResults) results = tpu_results_new (8, 8);
      gsize size = gst_buffer_get_size (frame);

      if (is_cropped) {
        GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (frame);

        crop->x = crop->y = 2;
        crop->width = crop->height = 8;
      }
      tpu_results_add_object (
          results, &(TpuObject){ .what = { "m", 0, "cat", 1, NULL }, .box = { 1, 1, 4, 4 } });
      tpu_buffer_add_results (frame, results);
      fail_unless_equals_int (gst_harness_push (h, is_shared ? gst_buffer_ref (frame) : frame),
                              GST_FLOW_OK);
      if (is_shared)
        gst_buffer_unref (frame);
      out = gst_harness_try_pull (h);
      fail_unless (hides ? !out : gst_buffer_get_size (out) == size, "case %u of %u", index, i);
    }
    warning = wait_for_message (h, GST_MESSAGE_WARNING);
    assert_contains (warning, hides ? "are dropped" : "without being drawn on");
    fail_if (has_message (h, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR));
    gst_buffer_unref (gst_harness_push_and_pull (h, small_frame_new (index)));
  }
}
GST_END_TEST;

GST_START_TEST (test_a_model_does_not_stand_in_for_another_of_its_name)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@bright-box.onnx@ interval=2 ! tpuinfer model=@bright-box.onnx@ "
                   "threshold=1 top-k=1 ! tpuoverlay show-labels=false",
                   RGB_CAPS);

  for (guint i = 0; i < 2; i++) {
    g_autoptr (GstBuffer) frame =
        gst_harness_push_and_pull (h, box_frame_new (RGB_CAPS, 32, 16, 48, 48));

    fail_unless_equals_string (get_inference (frame, 0).model, "bright-box");
    fail_unless_equals_string (get_inference (frame, 1).model, "bright-box-2");
    assert_drawn (frame, 32, 16, 80, 64);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_misspelt_class_is_warned_of)
{
  static const gchar *const users[] = { "tputrack classes", "tpuconvert regions=objects classes" };
  g_autofree gchar *labels = test_temp_path ("labels.txt");

  fail_unless (g_file_set_contents (labels, "Straße\n", -1, NULL));
  for (guint i = 0; i < 2 * G_N_ELEMENTS (users); i++) {
    g_autofree gchar *line =
        g_strdup_printf ("tpuinfer model=@bright-box.onnx@ labels=%s ! %s=\"7, STRASSE%s\"", labels,
                         users[i / 2], i % 2 ? ",persn" : "");
    g_autoptr (GstHarness) h = harness_new (line, RGB_CAPS);

    gst_buffer_unref (gst_harness_push_and_pull (h, box_frame_new (RGB_CAPS, 0, 0, 0, 0)));
    if (i % 2) {
      g_autofree gchar *warning = wait_for_message (h, GST_MESSAGE_WARNING);

      assert_contains (warning, "names 'persn', but no model");
    }
    gst_buffer_unref (gst_harness_push_and_pull (h, box_frame_new (RGB_CAPS, 0, 0, 0, 0)));
    fail_if (has_message (h, GST_MESSAGE_WARNING));
  }
}
GST_END_TEST;

GST_START_TEST (test_classes_that_can_match_nothing_are_an_error)
{
  static const gchar *const users[] = { "tputrack", "tpuconvert regions=objects" };
  g_autofree gchar *labels = test_temp_path ("labels.txt");

  fail_unless (g_file_set_contents (labels, "person\n", -1, NULL));
  for (guint i = 0; i < 2 * G_N_ELEMENTS (users); i++) {
    g_autofree gchar *line = g_strdup_printf (
        "tpuinfer model=@bright-box.onnx@ %s%s ! %s classes=%s", i % 2 ? "labels=" : "",
        i % 2 ? labels : "", users[i / 2], i % 2 ? "persn,7" : "persn");
    g_autoptr (GstHarness) h = harness_new (line, RGB_CAPS);
    g_autofree gchar *error = NULL;

    gst_harness_push (h, box_frame_new (RGB_CAPS, 0, 0, 0, 0));
    error = wait_for_message (h, GST_MESSAGE_ERROR);
    assert_contains (error, "classes= names 'persn'");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_stretched_picture_with_black_edges_is_not_taken_for_one_with_borders)
{
  static const gchar wide[] =
      "video/x-raw,framerate=25/1,format=RGB,width=256,height=128,pixel-aspect-ratio=1/1";
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@bright-box.onnx@ ! videoscale add-borders=false ! " RGB_CAPS
                   ",pixel-aspect-ratio=1/1 ! queue ! tpuoverlay show-labels=false",
                   wide);
  g_autoptr (GstBuffer) frame = box_frame_new (wide, 64, 48, 96, 32);

  gst_buffer_memset (frame, 0, 0, 40 * 256 * 3);
  gst_buffer_memset (frame, 88 * 256 * 3, 0, 40 * 256 * 3);
  frame = gst_harness_push_and_pull (h, frame);
  fail_unless_equals_int (get_pixel (frame, 50, 48), 0x3ddc84);
  fail_unless_equals_int (get_pixel (frame, 50, 79), 0x3ddc84);
}
GST_END_TEST;

GST_START_TEST (test_a_second_model_does_not_hide_that_the_picture_was_warped)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@bright-box.onnx@ ! videoconvert ! warptv ! "
                   "tpuinfer model=@colour.onnx@ ! tpuoverlay",
                   RGB_CAPS);
  g_autofree gchar *error = NULL;

  gst_harness_push (h, box_frame_new (RGB_CAPS, 32, 16, 48, 48));
  error = wait_for_message (h, GST_MESSAGE_ERROR);
  assert_contains (error, "cropped or turned");
}
GST_END_TEST;

TEST_SUITE (overlay, test_a_box_and_its_label_have_their_place_and_colour_in_every_format,
            test_boxes_follow_the_picture_through_videoscale,
            test_a_shared_frame_is_copied_only_if_there_is_something_to_draw,
            test_labels_are_text_in_any_script_and_never_markup,
            test_results_stay_on_skipped_frames_for_a_while,
            test_masks_skeletons_captions_and_timing_are_drawn,
            test_chosen_classes_lose_their_detail_on_skipped_frames_too,
            test_random_results_on_tiny_and_odd_frames_stay_within_the_memory,
            test_a_flip_after_the_inference_is_followed_or_else_refused,
            test_in_doubt_more_is_hidden_not_less,
            test_a_broken_frame_passes_undrawn_unless_something_is_to_be_hidden,
            test_a_model_does_not_stand_in_for_another_of_its_name,
            test_a_misspelt_class_is_warned_of, test_classes_that_can_match_nothing_are_an_error,
            test_a_stretched_picture_with_black_edges_is_not_taken_for_one_with_borders,
            test_a_second_model_does_not_hide_that_the_picture_was_warped);
