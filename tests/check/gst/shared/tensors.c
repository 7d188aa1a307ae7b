/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* attach-tensors as GstTensorMeta, through the tensor decoders of GStreamer 1.28. */

#include "tpu-test-views.h"

#include <gst/analytics/analytics.h>

#define RAW "attach-tensors=true decoder=none"

/* Returns: (transfer full): the one frame that the pipeline @line gives */
static GstBuffer *
run (const gchar *line)
{
  g_autofree gchar *whole = g_strconcat (line, " ! fakesink name=sink", NULL);
  g_autofree gchar *expanded = expand_models (whole);
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline = gst_parse_launch (expanded, &error), sink = NULL;
  g_autoptr (GstSample) sample = NULL;

  assert_no_error (error);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  fail_unless (gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE) ==
                   GST_STATE_CHANGE_SUCCESS,
               "%s failed", expanded);
  sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_object_get (sink, "last-sample", &sample, NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return gst_buffer_ref (gst_sample_get_buffer (sample));
}

/* The caps within a decoder's template are not marked as lasting for ever, as the template is. */
static void
load_decoder (const gchar *name)
{
  gst_object_unref (gst_object_ref_sink (gst_element_factory_make (name, NULL)));
  forgive_live_objects ();
}

/* Checks that upstream's @decoder finds our best object in the zoo's @picture. */
static void
compare_detectors (const gchar *model, const gchar *picture, guint width, guint height,
                   const gchar *decoder)
{
  g_autofree gchar *zoo = test_shared_path ("zoo"), *line = NULL;
  g_autoptr (TpuResults) results = NULL;
  g_autoptr (GstBuffer) frame = NULL;
  const TpuObject *ours;
  gboolean is_found = FALSE;

  if (!zoo)
    return;
  load_decoder (decoder);
  line = g_strdup_printf (
      "filesrc location=\"%s/images/%s\" ! pngdec ! videoconvertscale add-borders=false ! "
      "video/x-raw,format=RGB,width=%u,height=%u,pixel-aspect-ratio=1/1 ! "
      "tpuinfer model=\"%s/models/%s\" " RAW " ! %s ! "
      "tpuinfer backend=%s model=\"%s/models/%s\"",
      zoo, picture, width, height, zoo, model, decoder,
      g_str_has_suffix (model, ".onnx") ? "onnxruntime" : "litert", zoo, model);
  frame = run (line);
  results = collect (frame, width, height);
  fail_unless (results->objects->len >= 2);
  ours = &g_array_index (results->objects, TpuObject, 0);
  fail_if (g_str_equal (ours->what.model, "upstream"));
  for (guint i = 1; i < results->objects->len; i++) {
    const TpuObject *theirs = &g_array_index (results->objects, TpuObject, i);

    is_found |= g_str_equal (theirs->what.model, "upstream") &&
                tpu_box_overlap (&ours->box, &theirs->box) > 0.6f &&
                fabsf (theirs->what.score - ours->what.score) < 0.01f;
  }
  fail_unless (is_found);
}

GST_START_TEST (test_other_outputs_go_by_their_names)
{
  g_autoptr (GstBuffer) frame =
      run ("videotestsrc pattern=red ! tpuinfer model=@two-outputs.onnx@ " RAW " ! videoconvert ! "
           "video/x-raw,format=GRAY8");
  const GstTensor *peaks = gst_tensor_meta_get_typed_tensor (
      gst_buffer_get_tensor_meta (frame), g_quark_from_string ("peaks"),
      GST_TENSOR_DATA_TYPE_FLOAT32, GST_TENSOR_DIM_ORDER_ROW_MAJOR, 2, (gsize[]){ 1, 3 });
  g_autoptr (GBytes) ours =
      gst_tpu_tensor_meta_get_data (gst_buffer_get_tpu_tensor_meta (frame, NULL, "peaks"));

  fail_unless (peaks != NULL);
  gst_check_buffer_data (peaks->data, g_bytes_get_data (ours, NULL), g_bytes_get_size (ours));
}
GST_END_TEST;

GST_START_TEST (test_the_outputs_for_a_crop_are_not_passed_off_as_the_frames)
{
  g_autoptr (GstBuffer) frame = run ("videotestsrc ! tpuconvert regions=zones zones=a:0,0,50%,50% "
                                     "! tpuinfer model=@bright-box.onnx@ " RAW);

  fail_unless (gst_buffer_get_nth_tpu_tensor_meta (frame, 0) != NULL);
  fail_unless (gst_buffer_get_tensor_meta (frame) == NULL);
}
GST_END_TEST;

GST_START_TEST (test_the_ssd_decoder_finds_the_box_after_a_change_of_size)
{
  const gchar *square = "video/x-raw,framerate=25/1,format=RGB,width=64,height=64";
  g_autoptr (TpuResults) before = NULL, after = NULL;
  g_autoptr (GstBuffer) wide = NULL, small = NULL;
  g_autoptr (GstHarness) h = NULL;

  load_decoder ("ssdtensordec");
  h = harness_new ("tpuinfer model=@bright-box.onnx@ " RAW " ! queue ! ssdtensordec", VIEW_CAPS);
  wide = gst_harness_push_and_pull (h, box_frame_new (VIEW_CAPS, 50, 25, 100, 50));
  before = collect (wide, 200, 100);
  assert_objects (before, "? 50,25 100x50");
  gst_harness_set_src_caps_str (h, square);
  small = gst_harness_push_and_pull (h, box_frame_new (square, 8, 16, 32, 8));
  after = collect (small, 64, 64);
  assert_objects (after, "? 8,16 32x8");
}
GST_END_TEST;

static void
assert_classified (const gchar *pattern, const gchar *label, gdouble level)
{
  g_autofree gchar *line = g_strdup_printf (
      "videotestsrc pattern=%s ! video/x-raw,format=RGB ! tpuinfer model=@colour.onnx@ " RAW
      " ! classifiertensordecoder",
      pattern);
  g_autoptr (GstBuffer) frame = run (line);
  gpointer state = NULL;
  GstAnalyticsMtd mtd;

  fail_unless (gst_analytics_relation_meta_iterate (gst_buffer_get_analytics_relation_meta (frame),
                                                    &state, gst_analytics_cls_mtd_get_mtd_type (),
                                                    &mtd));
  fail_unless_equals_string (g_quark_to_string (gst_analytics_cls_mtd_get_quark (&mtd, 0)), label);
  assert_near (gst_analytics_cls_mtd_get_level (&mtd, 0), level, 0.01);
}

GST_START_TEST (test_the_classifier_takes_a_softmax_of_logits_alone)
{
  if (skips_leaking ("classifiertensordecoder"))
    return;
  load_decoder ("classifiertensordecoder");
  assert_classified ("blue", "2", 1);
  assert_classified ("solid-color foreground-color=0xffff0080", "0",
                     exp (1) / (exp (1) + 1 + exp (0.5)));
}
GST_END_TEST;

GST_START_TEST (test_the_ssd_decoder_takes_a_real_tflite)
{
  compare_detectors ("ssd_mobilenet_v1.tflite", "dog.png", 400, 300, "ssdtensordec");
}
GST_END_TEST;

GST_START_TEST (test_the_yolo_decoder_takes_a_real_onnx)
{
  compare_detectors ("yolov8n_int8.onnx", "bus.png", 640, 640, "yolov8tensordec");
}
GST_END_TEST;

TEST_SUITE (tensors, test_other_outputs_go_by_their_names,
            test_the_outputs_for_a_crop_are_not_passed_off_as_the_frames,
            test_the_ssd_decoder_finds_the_box_after_a_change_of_size,
            test_the_classifier_takes_a_softmax_of_logits_alone,
            test_the_ssd_decoder_takes_a_real_tflite, test_the_yolo_decoder_takes_a_real_onnx)
