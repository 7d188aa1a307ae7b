/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* `input-size`: which size a model runs at, and that its boxes are right there. The detectors are
 * made for 256x256, and find a white cell of 32 pixels. */

#include "gst/tpu-test-element.h"

#include "gst/tpu/gsttpu-private.h"
#include "infer/tpu-sizes.h"

#define FIXED "tpuinfer model=@cells.onnx@ instances=1 "
#define FREE "tpuinfer model=@cells-free.onnx@ instances=1 "

/* Returns: (transfer full): a frame of @width by @height with a white cell at @x, @y, after @h */
static GstBuffer *
detect (GstHarness *h, gint width, gint height, gint x, gint y)
{
  g_autofree gchar *caps =
      g_strdup_printf ("video/x-raw,framerate=25/1,format=RGB,width=%d,height=%d", width, height);

  gst_harness_set_src_caps_str (h, caps);
  return gst_harness_push_and_pull (h, box_frame_new (caps, x, y, 32, 32));
}

/* Returns: (transfer none): WIDTHxHEIGHT, as the last inference of @frame tells it */
static const gchar *
get_size (GstBuffer *frame)
{
  const GArray *inferences = tpu_buffer_get_results (frame)->inferences;
  const TpuInference *last = &g_array_index (inferences, TpuInference, inferences->len - 1);
  g_autofree gchar *text = g_strdup_printf ("%ux%u", last->input_width, last->input_height);

  return g_intern_string (text);
}

static void
assert_size (GstHarness *h, gint width, gint height, const gchar *expected)
{
  g_autoptr (GstBuffer) frame = detect (h, width, height, 0, 0);

  fail_unless_equals_string (get_size (frame), expected);
}

/* Checks the size and the box, for a wide picture and a tall one. */
static void
assert_finds (const gchar *line, const gchar *wide_size, const gchar *tall_size)
{
  g_autoptr (GstHarness) h = harness_new (line, SMALL_CAPS);
  g_autoptr (GstBuffer) wide = detect (h, 256, 128, 192, 64), tall = detect (h, 128, 256, 96, 160);

  fail_unless_equals_string (get_size (wide), wide_size);
  fail_unless_equals_string (get_size (tall), tall_size);
  assert_box (wide, 192, 64, 32, 32, 0.01);
  assert_box (tall, 96, 160, 32, 32, 0.01);
}

GST_START_TEST (test_a_free_or_a_fixed_input_is_cut_to_the_picture)
{
  assert_finds (FREE, "256x128", "128x256");
  assert_finds (FIXED, "256x128", "128x256");
}
GST_END_TEST;

GST_START_TEST (test_fractions_stay_those_of_the_size_that_was_exported)
{
  assert_finds ("tpuinfer model=@cells-ratios.onnx@", "256x128", "128x256");
}
GST_END_TEST;

GST_START_TEST (test_a_model_that_fails_the_check_keeps_its_size)
{
  assert_finds ("tpuinfer model=@cells-traced.onnx@", "256x256", "256x256");
  assert_finds ("tpuinfer model=@pose-free.onnx@", "256x128", "128x256");
  assert_finds ("tpuinfer model=@pose-wrong-keypoints.onnx@", "256x256", "256x256");
  assert_finds ("tpuinfer model=@pose-wrong-level.onnx@", "256x256", "256x256");
}
GST_END_TEST;

GST_START_TEST (test_the_size_stays_on_request_and_for_tensors)
{
  assert_finds (FIXED "input-size=model", "256x256", "256x256");
  assert_finds (FREE "attach-tensors=true", "256x256", "256x256");
  assert_finds ("tpuconvert model=@cells.onnx@ ! " FIXED, "256x256", "256x256");
}
GST_END_TEST;

GST_START_TEST (test_the_size_is_the_least_multiple_of_the_stride)
{
  g_autoptr (GstHarness) h = harness_new (FREE, SMALL_CAPS);
  g_autoptr (GstHarness) coarse = harness_new ("tpuinfer model=@cells-free-64.onnx@", SMALL_CAPS);

  assert_size (h, 640, 360, "256x160");
  assert_size (h, 64, 48, "256x192");
  assert_size (h, 512, 386, "256x224");
  assert_size (h, 300, 300, "256x256");
  assert_size (h, 2000, 32, "256x32");
  assert_size (coarse, 640, 360, "256x192");
}
GST_END_TEST;

GST_START_TEST (test_turns_tiles_and_zones_have_their_own_shapes)
{
  static const gchar *const cases[][2] = {
    { "tpuconvert video-direction=90r ! " FREE, "128x256" },
    { "tpuconvert regions=tiles tiles=2x2 ! " FREE, "256x128" },
    /* The whole frame goes with the tiles, which are taller than it. */
    { "tpuconvert regions=tiles tiles=3x2 ! " FREE, "256x192" },
    { "tpuconvert regions=zones margin=0 zones=\"door: 0,0,32,128\" ! " FREE, "64x256" },
    { "tpuconvert fit=stretch ! " FREE, "256x256" },
    { "tpuconvert regions=motion ! " FREE, "256x256" },
    { FIXED "! tpuconvert regions=objects ! " FREE, "256x256" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = harness_new (cases[i][0], SMALL_CAPS);

    assert_size (h, 256, 128, cases[i][1]);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_picture_gets_its_size_however_many_came_before)
{
  g_autoptr (GstHarness) h = harness_new (FIXED, SMALL_CAPS);

  for (gint i = 0; i < 14; i++) {
    gint side = 32 * (1 + i % 12 / 2), width = i % 2 ? side : 256, height = i % 2 ? 256 : side;
    g_autofree gchar *size = g_strdup_printf ("%dx%d", width, height);
    g_autoptr (GstBuffer) frame = detect (h, width, height, width - 32, height - 32);

    fail_unless_equals_string (get_size (frame), size);
    assert_box (frame, width - 32, height - 32, 32, 32, 0.01);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_stream_that_skips_goes_on_while_a_size_loads)
{
  g_autoptr (GstHarness) h =
      harness_new (FIXED "when-busy=skip max-latency=30000000000", SMALL_CAPS);
  const gchar *size = NULL;

  for (guint i = 0; g_strcmp0 (size, "256x128") != 0; i++) {
    g_autoptr (GstBuffer) frame = detect (h, 256, 128, 192, 64);

    size = get_size (frame);
    assert_box (frame, 192, 64, 32, 32, 0.01);
    fail_unless (i > 0 || g_str_equal (size, "256x256"));
  }
  /* The element stops while this one loads. */
  assert_size (h, 128, 256, "256x256");
}
GST_END_TEST;

GST_START_TEST (test_cameras_of_one_shape_share_their_instances)
{
  g_autofree gchar *path = expand_models ("@cells.onnx@");
  g_autoptr (TpuVisionModel) a = NULL, b = NULL, wide_a = NULL, wide_b = NULL;

  install_plugin ();
  a = tpu_vision_model_open (&(TpuModelConfig){ .model = path }, NULL, NULL);
  b = tpu_vision_model_open (&(TpuModelConfig){ .model = path }, NULL, NULL);
  wide_a = tpu_vision_model_fit (a, (TpuSize){ 256, 160 }, 0, NULL);
  wide_b = tpu_vision_model_fit (b, (TpuSize){ 256, 160 }, 0, NULL);
  fail_unless (wide_a->model == wide_b->model && wide_a->model != a->model);
}
GST_END_TEST;

GST_START_TEST (test_a_split_detector_gives_all_that_the_lowest_threshold_passes)
{
  g_autofree gchar *path = expand_models ("@cells-logits.onnx@");
  g_autoptr (TpuVisionModel) model = NULL, wide = NULL;
  g_autoptr (GstHarness) h = harness_new (
      "tpuinfer model=@cells-logits.onnx@ threshold=0.99 class-thresholds=cell:0.03", SMALL_CAPS);
  g_autoptr (GstBuffer) frame = detect (h, 256, 128, 192, 64);

  /* The white cell scores 0.96, and the 4 and the 16 within it 0.04. */
  fail_unless_equals_int (tpu_buffer_get_results (frame)->objects->len, 1 + 4 + 16);
  assert_finds ("tpuinfer model=@cells-logits.onnx@", "256x128", "128x256");
  model = tpu_vision_model_open (&(TpuModelConfig){ .model = path }, NULL, NULL);
  wide = tpu_vision_model_fit (model, (TpuSize){ 256, 128 }, 0, NULL);
  fail_unless (wide->tail && !model->tail);
}
GST_END_TEST;

GST_START_TEST (test_a_detr_keeps_the_shape_without_bars)
{
  g_autoptr (GstHarness) h = harness_new ("tpuinfer model=@detr-free.onnx@", SMALL_CAPS);
  g_autoptr (GstBuffer) frame = detect (h, 320, 180, 0, 0);

  fail_unless_equals_string (get_size (frame), "1333x750");
  assert_box (frame, 80, 45, 160, 90, 0.01);
  assert_size (h, 48, 64, "800x1066");
}
GST_END_TEST;

GST_START_TEST (test_a_given_size_holds_for_every_picture)
{
  g_autoptr (GstHarness) fixed = harness_new (FIXED "input-size=256X128", SMALL_CAPS);
  g_autoptr (GstHarness) any = harness_new (FREE "input-size=320x64", SMALL_CAPS);
  g_autoptr (GstBuffer) tall = detect (fixed, 64, 128, 32, 96);

  fail_unless_equals_string (get_size (tall), "256x128");
  assert_box (tall, 32, 96, 32, 32, 0.01);
  assert_size (any, 64, 128, "320x64");
}
GST_END_TEST;

GST_START_TEST (test_a_size_that_cannot_be_had_is_refused)
{
  assert_start_fails (FIXED "input-size=wide", "'wide'", "WIDTHxHEIGHT", NULL);
  assert_start_fails (FIXED "input-size=0x128", "1 to 8192", NULL);
  assert_start_fails (FIXED "input-size=512x512", "256x256", "smaller", "input-size=auto", NULL);
  assert_start_fails (FIXED "input-size=256x128 decoder=none", "256x128", NULL);
  assert_start_fails ("tpuinfer model=@bright-box.onnx@ input-size=64x32", "letterboxes", NULL);
}
GST_END_TEST;

TEST_SUITE (sizes, test_a_free_or_a_fixed_input_is_cut_to_the_picture,
            test_fractions_stay_those_of_the_size_that_was_exported,
            test_a_model_that_fails_the_check_keeps_its_size,
            test_the_size_stays_on_request_and_for_tensors,
            test_the_size_is_the_least_multiple_of_the_stride,
            test_turns_tiles_and_zones_have_their_own_shapes,
            test_a_picture_gets_its_size_however_many_came_before,
            test_a_stream_that_skips_goes_on_while_a_size_loads,
            test_cameras_of_one_shape_share_their_instances,
            test_a_split_detector_gives_all_that_the_lowest_threshold_passes,
            test_a_detr_keeps_the_shape_without_bars, test_a_given_size_holds_for_every_picture,
            test_a_size_that_cannot_be_had_is_refused);
