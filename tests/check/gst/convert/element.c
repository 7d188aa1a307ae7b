/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a model sees of a frame, and where its results land. */

#include "gst/tpu-test-element.h"

#define IDENTITY "tpuinfer model=@identity.onnx@ decoder=none attach-tensors=true"
#define PLANE (24 * 32)

static const gchar *const formats[] = {
  "NV12",      "NV21", "NV16", "NV61", "NV24",      "I420",      "YV12",
  "Y42B",      "Y444", "YUY2", "UYVY", "P010_10LE", "I420_10LE", "I422_10LE",
  "Y444_10LE", "RGB",  "BGR",  "RGBx", "BGRx",      "xRGB",      "xBGR",
  "RGBA",      "BGRA", "ARGB", "ABGR", "GRAY8",     "GRAY16_LE", "GRAY16_BE",
};
#define N_GREYS 3

/* Returns: (transfer full): a frame of SMALL_CAPS that is all of the colour 200, 100, 50 */
static GstBuffer *
orange_frame_new (void)
{
  GstBuffer *frame = small_frame_new (0);

  for (guint pixel = 0; pixel < 64; pixel++)
    gst_buffer_fill (frame, pixel * 3, (guint8[]){ 200, 100, 50 }, 3);
  return frame;
}

/* Checks the middle of each plane of the tensor @name. */
static void
assert_planes (GstBuffer *frame, const gchar *name, gfloat a, gfloat b, gfloat c, gfloat tolerance)
{
  const GstTpuTensorMeta *meta = gst_buffer_get_tpu_tensor_meta (frame, NULL, name);
  g_autoptr (GBytes) data = gst_tpu_tensor_meta_get_data (meta);
  const gfloat *middle = (const gfloat *) g_bytes_get_data (data, NULL) + PLANE / 2 + 16;

  assert_near (middle[0], a, tolerance);
  assert_near (middle[PLANE], b, tolerance);
  assert_near (middle[2 * PLANE], c, tolerance);
}

GST_START_TEST (test_a_box_is_found_in_every_format_and_at_odd_sizes)
{
  g_autoptr (GstHarness) h = harness_new ("tpuinfer model=@bright-box.onnx@", SMALL_CAPS);

  for (guint i = 0; i < G_N_ELEMENTS (formats); i++) {
    for (guint odd = 0; odd < 2; odd++) {
      g_autofree gchar *caps =
          g_strdup_printf ("video/x-raw,framerate=25/1,format=%s,width=%d,height=%d", formats[i],
                           odd ? 131 : 128, odd ? 77 : 96);
      g_autoptr (GstBuffer) frame = NULL;

      gst_harness_set_src_caps_str (h, caps);
      frame = gst_harness_push_and_pull (h, box_frame_new (caps, 30, 20, 60, 40));
      assert_box (frame, 30, 20, 60, 40, 2.1);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_colour_is_the_same_in_every_format_matrix_and_range)
{
  static const gchar *const colorimetries[] = { "bt601", "bt709", "1:4:7:1", "bt2020" };
  g_autoptr (GstHarness) h = harness_new ("tpuconvert mean=0 std=1 ! " IDENTITY, SMALL_CAPS);
  g_autoptr (GstBuffer) orange = orange_frame_new ();

  for (guint i = 0; i < G_N_ELEMENTS (formats) - N_GREYS; i++) {
    gboolean is_yuv = GST_VIDEO_FORMAT_INFO_IS_YUV (
        gst_video_format_get_info (gst_video_format_from_string (formats[i])));

    for (guint c = 0; c < (is_yuv ? G_N_ELEMENTS (colorimetries) : 1); c++) {
      g_autofree gchar *caps =
          g_strdup_printf ("video/x-raw,framerate=25/1,format=%s,width=8,height=8,colorimetry=%s",
                           formats[i], is_yuv ? colorimetries[c] : "sRGB");
      g_autoptr (GstBuffer) frame = NULL;

      gst_harness_set_src_caps_str (h, caps);
      frame = gst_harness_push_and_pull (h, convert_frame (orange, SMALL_CAPS, caps));
      assert_planes (frame, "copy", 200, 100, 50, is_yuv ? 4 : 0.01);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_boxes_are_in_frame_pixels_for_every_fit)
{
  static const gchar *const fits[] = { "stretch", "letterbox", "crop" };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (fits); i++) {
    gint width = i % 2 ? 128 : 256, height = 384 - width;
    g_autofree gchar *caps = g_strdup_printf (
        "video/x-raw,framerate=25/1,format=I420,width=%d,height=%d", width, height);
    g_autofree gchar *line =
        g_strdup_printf ("tpuconvert fit=%s ! tpuinfer model=@bright-box.onnx@", fits[i / 2]);
    g_autoptr (GstHarness) h = harness_new (line, caps);
    g_autoptr (GstBuffer) frame =
        gst_harness_push_and_pull (h, box_frame_new (caps, 72, 80, 40, 24));

    assert_box (frame, 72, 80, 40, 24, 0.1);
  }
}
GST_END_TEST;

GST_START_TEST (test_strides_offsets_and_a_crop_come_from_the_metas)
{
  static const gchar whole[] = "video/x-raw,framerate=25/1,format=NV12,width=256,height=192";
  static const gchar part[] = "video/x-raw,framerate=25/1,format=NV12,width=128,height=64";

  /* The caps give the part, with and without a crop meta, and then the whole. */
  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstHarness) h =
        harness_new ("tpuinfer model=@bright-box.onnx@", i < 2 ? part : whole);
    g_autoptr (GstBuffer) frame = box_frame_new (whole, 64, 40, 32, 16);

    gst_buffer_add_video_meta (frame, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_NV12, 256, 192);
    if (i > 0) {
      GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (frame);

      crop->x = 50;
      crop->y = 30;
      crop->width = 128;
      crop->height = 64;
      gst_buffer_memset (frame, 0, 235, 256 * 8);
    }
    frame = gst_harness_push_and_pull (h, frame);
    assert_box (frame, i == 1 ? 14 : 64, i == 1 ? 10 : 40, 32, 16, 0.1);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_short_buffer_or_a_wrong_meta_fails_that_frame_alone)
{
  static const gchar *const heads[] = { "", "tpuconvert regions=motion ! ",
                                        "tpuconvert model=@colour.onnx@ ! " };

  for (guint i = 0; i < G_N_ELEMENTS (heads); i++) {
    g_autofree gchar *line = g_strconcat (heads[i], "tpuinfer model=@colour.onnx@", NULL);
    g_autoptr (GstHarness) h = harness_new (line, SMALL_CAPS);
    GstBuffer *frame;
    guint index = 0;

    for (; (frame = broken_frame_new (index)); index++) {
      fail_unless_equals_int (gst_harness_push (h, frame), GST_FLOW_OK);
      assert_next_frame (h, index, GST_TPU_STATUS_FAILED);
    }
    push_small_frames (h, index, 1);
    assert_next_frame (h, index, GST_TPU_STATUS_DONE);
  }
}
GST_END_TEST;

GST_START_TEST (test_mean_std_and_order_give_the_exact_tensor_to_the_next_tpuinfer_alone)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuconvert order=bgr mean=10,20,30 std=2,4,0.5 ! " IDENTITY
                   " ! tpuinfer model=@colour.onnx@ attach-tensors=true",
                   SMALL_CAPS);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, orange_frame_new ());
  g_autoptr (GBytes) means =
      gst_tpu_tensor_meta_get_data (gst_buffer_get_tpu_tensor_meta (frame, "colour", "means"));

  assert_planes (frame, "copy", 20, 20, 340, 1e-3);
  assert_near (*(const gfloat *) g_bytes_get_data (means, NULL), 200 / 255., 1e-4);
  fail_unless_equals_string (get_inference (frame, 0).model, "identity");
  fail_unless_equals_string (get_inference (frame, 1).model, "colour");
}
GST_END_TEST;

GST_START_TEST (test_with_a_model_the_tensor_is_attached_and_not_made_again)
{
  g_autoptr (GstHarness) converter =
      harness_new ("tpuconvert model=@identity.onnx@ mean=0 std=2", SMALL_CAPS);
  g_autoptr (GstHarness) same = harness_new (IDENTITY, SMALL_CAPS);
  g_autoptr (GstHarness) other = harness_new ("tpuinfer model=@colour.onnx@", SMALL_CAPS);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (converter, orange_frame_new ());

  fail_unless (
      gst_tpu_tensor_meta_is_input (gst_buffer_get_tpu_tensor_meta (frame, "identity", "image")));
  assert_planes (frame, "image", 100, 50, 25, 1e-3);

  /* Without pixels, only the model that the tensor was made for can run. */
  gst_buffer_remove_all_memory (frame);
  gst_harness_push (other, gst_buffer_copy (frame));
  assert_next_frame (other, 0, GST_TPU_STATUS_FAILED);
  frame = gst_harness_push_and_pull (same, frame);
  assert_planes (frame, "copy", 100, 50, 25, 1e-3);
}
GST_END_TEST;

GST_START_TEST (test_a_bad_setting_is_an_error_at_the_start_and_a_warning_later)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert mean=0 std=1 ! " IDENTITY, SMALL_CAPS);
  g_autoptr (GstBuffer) frame = NULL;
  g_autofree gchar *warning = NULL;

  assert_start_fails ("tpuconvert mean=1,2", "mean=1,2", "123.7,116.3,103.5", NULL);
  assert_start_fails ("tpuconvert std=0", "std=0", "above 0", NULL);
  assert_start_fails ("tpuconvert model=/absent/m.onnx", "/absent/m.onnx", NULL);

  g_object_set (find_element (h, "tpuconvert"), "std", "half", NULL);
  frame = gst_harness_push_and_pull (h, orange_frame_new ());
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "std=half");
  assert_planes (frame, "copy", 200, 100, 50, 1e-3);
}
GST_END_TEST;

GST_START_TEST (test_mean_and_std_ignore_a_decimal_comma)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert ! " IDENTITY, SMALL_CAPS);
  g_autoptr (GstBuffer) frame = NULL;

  if (!test_use_decimal_comma ())
    return;
  g_object_set (find_element (h, "tpuconvert"), "mean", "0.5,1.5,2.5", "std", "0.5", NULL);
  frame = gst_harness_push_and_pull (h, orange_frame_new ());
  assert_planes (frame, "copy", 399, 197, 95, 1e-3);
  assert_start_fails ("tpuconvert mean=127,5", "127.5", NULL);
}
GST_END_TEST;

/* Plays @line. Returns: (transfer full) (nullable): its first error */
static gchar *
play (const gchar *line)
{
  g_autofree gchar *whole = g_strconcat (line, " ! fakesink", NULL);
  g_autofree gchar *expanded = expand_models (whole);
  g_autoptr (GstElement) pipeline = gst_parse_launch (expanded, NULL);
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoptr (GstMessage) message = NULL;
  g_autoptr (GError) error = NULL;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  message =
      gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  return error ? g_strdup (error->message) : NULL;
}

#define DECODED(format)                                                                            \
  "videotestsrc num-buffers=2 ! video/x-raw,width=64,height=64,format=" format " ! decodebin ! "

GST_START_TEST (test_a_format_that_is_not_taken_is_named_with_its_cure)
{
  static const gchar *const cases[][2] = {
    { DECODED ("NV12_4L4") "tpuinfer model=@bright-box.onnx@", "NV12_4L4, a tiled format" },
    { DECODED ("NV12_10LE40") "queue ! tpuconvert ! tputrack", "NV12_10LE40, a packed format" },
    { DECODED ("RGB16") "tpumeta", "RGB16, a format" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *said = play (cases[i][0]);

    assert_contains (said, cases[i][1]);
    assert_contains (said, "Put videoconvert before it.");
  }
}
GST_END_TEST;

GST_START_TEST (test_the_cure_works)
{
  fail_if (play (DECODED ("NV12_4L4") "videoconvert ! tpuinfer model=@bright-box.onnx@"));
}
GST_END_TEST;

GST_START_TEST (test_caps_that_change_to_what_is_not_taken_are_explained)
{
  static const gchar *const cases[][2] = {
    { "video/x-raw(memory:DMABuf),format=DMA_DRM,drm-format=NV12:0x0700000000000004,width=8",
      "NV12:0x0700000000000004, which this element cannot read, nor can videoconvert" },
    { "video/x-raw(memory:GLMemory),format=RGBA,width=8", "in memory:GLMemory" },
    { "video/x-raw,format=RGB,width=20000", "20000x8 are over the limit" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = harness_new ("tpuconvert", SMALL_CAPS);
    g_autofree gchar *text = g_strconcat (cases[i][0], ",height=8,framerate=25/1", NULL);
    g_autoptr (GstCaps) caps = gst_caps_from_string (text);
    g_autofree gchar *said = NULL;

    /* The pad then answers caps queries as a decoder's does. */
    gst_pad_set_query_function (h->srcpad, gst_pad_query_default);
    gst_pad_use_fixed_caps (h->srcpad);
    gst_harness_push_event (h, gst_event_new_caps (caps));
    said = wait_for_message (h, GST_MESSAGE_ERROR);
    assert_contains (said, cases[i][1]);
  }
}
GST_END_TEST;

TEST_SUITE (convert, test_a_format_that_is_not_taken_is_named_with_its_cure, test_the_cure_works,
            test_caps_that_change_to_what_is_not_taken_are_explained,
            test_a_box_is_found_in_every_format_and_at_odd_sizes,
            test_a_colour_is_the_same_in_every_format_matrix_and_range,
            test_boxes_are_in_frame_pixels_for_every_fit,
            test_strides_offsets_and_a_crop_come_from_the_metas,
            test_a_short_buffer_or_a_wrong_meta_fails_that_frame_alone,
            test_mean_std_and_order_give_the_exact_tensor_to_the_next_tpuinfer_alone,
            test_with_a_model_the_tensor_is_attached_and_not_made_again,
            test_a_bad_setting_is_an_error_at_the_start_and_a_warning_later,
            test_mean_and_std_ignore_a_decimal_comma);
