/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Models of unusual shapes, from the frame to the results. */

#include "gst/tpu-test-element.h"

/* Its input is 320x192, and its box is 8 of those pixels too large on each side. */
#define WIDE "tpuinfer model=@bright-box-wide.onnx@"

/* Returns: (transfer full): a frame with a bright rectangle, after @h */
static GstBuffer *
detect (GstHarness *h, gint frame_width, gint frame_height, gint x, gint y, gint width, gint height)
{
  g_autofree gchar *caps = g_strdup_printf (
      "video/x-raw,framerate=25/1,format=RGB,width=%d,height=%d", frame_width, frame_height);

  gst_harness_set_src_caps_str (h, caps);
  return gst_harness_push_and_pull (h, box_frame_new (caps, x, y, width, height));
}

GST_START_TEST (test_width_and_height_of_an_input_are_never_swapped)
{
  g_autoptr (GstHarness) stretch = harness_new (WIDE, SMALL_CAPS);
  g_autoptr (GstHarness) letterbox = harness_new ("tpuconvert fit=letterbox ! " WIDE, SMALL_CAPS);
  g_autoptr (GstBuffer) stretched = detect (stretch, 320, 384, 200, 40, 60, 20);
  g_autoptr (GstBuffer) wide = detect (letterbox, 640, 192, 400, 40, 60, 20);
  g_autoptr (GstBuffer) tall = detect (letterbox, 100, 192, 30, 140, 40, 20);

  assert_box (stretched, 192, 24, 76, 52, 0.1);
  assert_box (wide, 384, 24, 92, 52, 0.1);
  assert_box (tall, 22, 132, 56, 36, 0.1);
}
GST_END_TEST;

GST_START_TEST (test_a_box_that_runs_past_the_frame_is_clipped_and_shrinks)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert fit=letterbox ! " WIDE, SMALL_CAPS);
  /* Along one axis each runs out of the input, and along the other into a bar. */
  g_autoptr (GstBuffer) top_left = detect (h, 320, 100, 0, 2, 40, 20);
  g_autoptr (GstBuffer) bottom_right = detect (h, 100, 192, 60, 170, 38, 22);

  assert_box (top_left, 0, 0, 48, 30, 0.1);
  assert_box (bottom_right, 52, 162, 48, 30, 0.1);
}
GST_END_TEST;

GST_START_TEST (test_a_free_or_a_fixed_batch_gives_each_frame_its_own_result)
{
  static const gchar *const lines[] = { "tpuinfer model=@colour-batch.onnx@",
                                        "tpuinfer model=@colour-four.onnx@" };

  for (guint i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autoptr (GstHarness) h = harness_new (lines[i], SMALL_CAPS);

    push_small_frames (h, 50, 5);
    gst_harness_push_event (h, gst_event_new_eos ());
    for (guint level = 50; level < 55; level++) {
      g_autoptr (GstBuffer) frame = gst_harness_pull (h);
      const GstTpuClass *best = gst_tpu_meta_get_class (gst_buffer_get_tpu_meta (frame), 0);

      assert_near (gst_tpu_class_get_score (best), level / 255.0, 1e-4);
    }
  }
}
GST_END_TEST;

TEST_SUITE (shapes, test_width_and_height_of_an_input_are_never_swapped,
            test_a_box_that_runs_past_the_frame_is_clipped_and_shrinks,
            test_a_free_or_a_fixed_batch_gives_each_frame_its_own_result);
