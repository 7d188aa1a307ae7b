/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The files beside a model: descriptions, Hugging Face's, and .modelinfo. */

#include "lib/decode/tpu-fake-model.h"
#include "support/tpu-test-attributes.h"

#include <locale.h>

#define ANY_SIZE "pixel_values float32 ?1,?3,?1,?1"
#define CLASSES "logits float32 1,3"
#define CONFIG "config.json"
#define PREPROCESSOR "preprocessor_config.json"

GST_START_TEST (test_a_description_states_the_whole_input)
{
  g_autoptr (Fake) fake = fake_new ("x float32 ?1,?1,?1,?1", CLASSES, NULL);
  TpuConvertSpec
      want = { 320,   192, 3,    FALSE,           TPU_TYPE_FLOAT32, TPU_FIT_LETTERBOX, TRUE,
               FALSE, 7,   0.5f, TPU_FILTER_AREA, TPU_ORDER_BGR,    { 1.5f, -2, 3 },   { 4, 4, 4 },
               0,     0 },
      got;

  fake_write (
      fake, "model.onnx.description",
      "\xef\xbb\xbf# Comment\r\n[description]\r\nversion = 1\r\n\r\n[input]\r\nwidth=320 \r\n"
      "height=192\r\nlayout=NHWC\r\nfit=letterbox\r\nalign=top-left\r\npad=7\r\n"
      "crop-fraction=0.5\r\nfilter=area\r\norder=bgr\r\nmean=1.5, -2, 3\r\nstd=4\r\n"
      "[output]\r\ntop-k=2");
  assert_family (fake, "classification");
  got = fake_spec (fake);
  fail_unless (memcmp ((const guint8 *) &got, (const guint8 *) &want, sizeof want) == 0);
  fail_unless_equals_string (fake_notes (fake, NULL), "");
  fail_unless_equals_int (count_of (fake_decode (fake), CLASSES), 2);
}
GST_END_TEST;

GST_START_TEST (test_a_description_names_keypoints)
{
  g_autoptr (Fake) fake = fake_new ("x float32 1,3,64,64", "y float32 1,11,84", NULL);

  fake_describe (fake, "[output]\nkeypoints=head, tail\niou-threshold=1\n");
  assert_family (fake, "yolov8");
  for (guint row = 0; row < 2; row++)
    fake_put (fake, 0, row, 84, 20, 20, 10, 10, 0.9, 0, 0, 0, 30, 40, 0.5);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 2);
  assert_keypoint (fake_object (fake, 0), 1, 30, 40, 0.5);
  fail_unless_equals_string (keypoint_of (fake_object (fake, 0), 1)->name, "tail");
}
GST_END_TEST;

GST_START_TEST (test_a_description_names_the_keypoints_that_metadata_counts)
{
  g_autoptr (Fake) fake =
      fake_new ("x uint8 1,200,400,3", "a float32 1,2,4", "b float32 1,2,8", NULL);

  fake_use_file (fake, "anchors-keypoints.tflite");
  fake_describe (fake, "[output]\nkeypoints=head, tail\n[layers]\nboxes=b\n");
  assert_family (fake, "mediapipe");
  fail_if (strstr (fake_notes (fake, NULL), "WARNING"));
  fake_put (fake, 0, 0, 1, 9, -9, -9, -9, 9, -9, 9, -9);
  fake_put (fake, 1, 8 + 6, 1, 20, 10);
  fake_decode (fake);
  assert_keypoint (fake_object (fake, 0), 1, 240, 90, -1);
  fail_unless_equals_string (keypoint_of (fake_object (fake, 0), 1)->name, "tail");

  fake_describe (fake, "[output]\nkeypoints=a, b, c\n[layers]\nboxes=b\n");
  assert_family (fake, "mediapipe");
  assert_contains (fake_notes (fake, NULL), "states 3 keypoints, but decoder=mediapipe finds 0");
}
GST_END_TEST;

GST_START_TEST (test_faults_in_a_description_are_named)
{
  static const gchar *const cases[][2] = {
    { "[output]\ntreshold=0.5", "[output] has no key 'treshold'. Use one of decoder, " },
    { "[output]\nwidth=5", "Move it to [input]" },
    { "[input]\nmean[de]=5", "no key 'mean[de]'" },
    { "[inputs]\n", "no group [inputs]" },
    { "[output]\nthreshold=0,5", "threshold cannot be '0,5'. Give a number, with a decimal point" },
    { "[output]\nthreshold=nan", "from 0 to 1" },
    { "[input]\nfit=crop # why", "without quotes or a comment" },
    { "[input]\nwidth=-1", "a whole number from 1 to 8192" },
    { "[input]\nwidth=1.5", "width cannot be '1.5'" },
    { "[input]\nfit=fill", "one of auto, stretch, letterbox, crop" },
    { "[input]\nmean=127,5", "or three with commas" },
    { "[input]\nstd=1,0,1", "above 0" },
    { "[output]\nkeypoints=0", "a count from 1 to 1024" },
    { "[output]\ntop-k=4097", "from 1 to 4096" },
    { "[input]\nfit=crop\n[output]\n[input]\nfit=stretch", "fit comes twice" },
    { "[output]\nlabels=", "labels cannot be ''" },
    { "[output]\ndecoder=magic", "no decoder called 'magic'" },
    { "just words", "[group], key=value or # comment" },
  };
  g_autoptr (Fake) fake = fake_new ("x float32 1,3,8,8", CLASSES, NULL);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    fake_describe (fake, cases[i][0]);
    assert_refused (fake, TPU_ERROR_SETTINGS, cases[i][1]);
  }
  fake->source.description = fake_write (fake, "given", "[input]\nfit=crop\n");
  assert_refused (fake, TPU_ERROR_SETTINGS, "given', there is no version");
  fake_write (fake, "given", "[input]\nnovelty=1\n[description]\nversion=2\n");
  assert_refused (fake, TPU_ERROR_SETTINGS, "upgrade gst-tpu");
  fake->source.description = "absent.description";
  assert_refused (fake, TPU_ERROR_NOT_FOUND, "absent.description");
}
GST_END_TEST;

GST_START_TEST (test_numbers_ignore_the_locale)
{
  g_autoptr (Fake) fake =
      fake_new ("x float32 1,128,128,3", "a float32 1,896,16", "b float32 1,896,1", NULL);
  g_autoptr (Fake) coins = fake_new (ANY_SIZE, CLASSES, NULL);

  if (!test_use_decimal_comma ())
    return;
  assert_family (fake, "mediapipe");
  assert_contains (fake_notes (fake, NULL), "mean=127.5 std=127.5");
  fake_write (fake, PREPROCESSOR, "{\"image_mean\": [0.5], \"image_std\": 0.25}");
  fake_describe (fake, "[input]\nmean=1.5,2.5,3.5\n");
  assert_family (fake, "mediapipe");
  fail_unless (fake_spec (fake).mean[2] == 3.5f && fake_spec (fake).std[0] == 63.75f);

  fake_write (fake, "model.modelinfo", "[x]\nranges=-0.5,1.5\n");
  fake_describe (fake, "[input]\ncrop-fraction=0.875\n[output]\nthreshold=0.75\n");
  assert_family (fake, "mediapipe");
  fail_unless (fake_spec (fake).mean[0] == 63.75f && fake_spec (fake).crop_fraction == 0.875f);
  fake_fill (fake, 0, 9);
  fake_put (fake, 1, 0, 895, log (0.8 / 0.2), log (0.7 / 0.3));
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  fake_describe (fake, "[input]\ncrop-fraction=0,875\n");
  assert_refused (fake, TPU_ERROR_SETTINGS, "from 0.01 to 1");

  fake_set_metadata (coins, "names", "{0: 0.5, 1: 1.0, 2: '2,5'}", "imgsz", "[48.0,96.0]", NULL);
  assert_family (coins, "classification");
  fail_unless (fake_spec (coins).width == 96 && fake_spec (coins).height == 48);
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (coins->decoder), 0), "0.5");
  coins->source.labels = fake_write (coins, "labels.json", "[0,1.5,2]");
  assert_family (coins, "classification");
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (coins->decoder), 1), "1.5");
  coins->source.labels =
      fake_write (coins, "labels.pbtxt", "item{id:2,name:'2,5'}item{id:0,name:'0'}");
  assert_family (coins, "classification");
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (coins->decoder), 2), "2,5");
  setlocale (LC_NUMERIC, "C");
}
GST_END_TEST;

GST_START_TEST (test_image_processors)
{
  static const struct {
    const gchar *json;
    guint width, height;
    TpuFit fit;
    gfloat fraction, mean, std; /* of the last channel */
    TpuOrder order;
  } cases[] = {
    { "{\"size\": 224, \"image_mean\": 0.5, \"image_std\": 0.5, \"include_top\": true, "
      "\"rescale_offset\": true}",
      224, 224, TPU_FIT_STRETCH, 1, 382.5, 63.75, TPU_ORDER_RGB },
    { "{\"size\": 224, \"crop_pct\": 1e-300}", 224, 224, TPU_FIT_CROP, 1, 127.5, 127.5,
      TPU_ORDER_RGB },
    { "{\"size\": 224}", 224, 224, TPU_FIT_STRETCH, 1, 127.5, 127.5, TPU_ORDER_RGB },
    { "{\"size\": {\"height\": 192, \"width\": 320}, \"do_rescale\": false, \"image_mean\": "
      "[1, 2, 3], \"image_std\": [4, 5, 6]}",
      320, 192, TPU_FIT_STRETCH, 1, 3, 6, TPU_ORDER_RGB },
    { "{\"feature_extractor_type\": \"ConvNextFeatureExtractor\", \"size\": 224, \"crop_pct\": "
      "0.9}",
      224, 224, TPU_FIT_CROP, 0.9, 127.5, 127.5, TPU_ORDER_RGB },
    { "{\"image_processor_type\": \"ConvNextImageProcessor\", \"size\": {\"shortest_edge\": 384}}",
      384, 384, TPU_FIT_STRETCH, 1, 127.5, 127.5, TPU_ORDER_RGB },
    { "{\"image_processor_type\": \"MobileViTImageProcessor\", \"size\": {\"shortest_edge\": 256},"
      "\"crop_size\": {\"height\": 224, \"width\": 224}}",
      224, 224, TPU_FIT_CROP, 0.875, 0, 255, TPU_ORDER_BGR },
    { "{\"image_processor_type\": \"RTDetrImageProcessor\", \"size\": 640, \"image_mean\": [0.4]}",
      640, 640, TPU_FIT_STRETCH, 1, 0, 255, TPU_ORDER_RGB },
    { "{\"image_processor_type\": \"DetrImageProcessor\", \"size\": {\"shortest_edge\": 800}}", 800,
      800, TPU_FIT_STRETCH, 1, 103.53, 57.375, TPU_ORDER_RGB },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Fake) fake = fake_new (ANY_SIZE, CLASSES, NULL);
    TpuConvertSpec spec;

    fake_write (fake, PREPROCESSOR, cases[i].json);
    assert_family (fake, "classification");
    spec = fake_spec (fake);
    fail_unless (spec.width == cases[i].width && spec.height == cases[i].height && spec.planar &&
                     spec.fit == cases[i].fit && spec.order == cases[i].order,
                 "%s", cases[i].json);
    assert_near (spec.crop_fraction, cases[i].fraction, 1e-6);
    assert_near (spec.mean[2], cases[i].mean, 1e-3);
    assert_near (spec.std[2], cases[i].std, 1e-3);
  }
}
GST_END_TEST;

static void
assert_chosen_size (const Fake *fake, TpuSize picture, TpuSize expected)
{
  g_autoptr (GArray) pictures = g_array_new (FALSE, FALSE, sizeof (TpuSize));
  TpuSize size =
      tpu_decoder_choose_size (fake->decoder, NULL, g_array_append_val (pictures, picture));

  fail_unless (tpu_size_equal (size, expected), "%ux%u", size.width, size.height);
}

GST_START_TEST (test_a_repository_has_its_files_above_onnx)
{
  g_autoptr (Fake) fake =
      fake_new (ANY_SIZE, "logits float32 1,100,4", "pred_boxes float32 1,100,4", NULL);

  fake_write (fake, PREPROCESSOR, "{\"size\": 512}");
  fake_write (fake, CONFIG,
              "{\"architectures\": [\"YolosForObjectDetection\"], \"model_type\": \"yolos\","
              "\"id2label\": {\"2\": \"a, b\", \"0\": \"N/A\", \"1\": \"person\"}}");
  fake->source.path = fake_write (fake, "onnx/model.onnx", "x");
  assert_family (fake, "detr");
  assert_chosen_size (fake, (TpuSize){ 1920, 1080 }, (TpuSize){ 896, 512 });
  assert_chosen_size (fake, (TpuSize){ 300, 1200 }, (TpuSize){ 320, 1328 });

  fake_put (fake, 0, 0, 1, 0, 0, log (12), 0);
  fake_put (fake, 1, 0, 1, 0.5, 0.5, 0.25, 0.5);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 2, 0.8, 192, 128, 128, 256);
  fail_unless_equals_string (fake_object (fake, 0)->what.label, "a, b");
}
GST_END_TEST;

GST_START_TEST (test_timm_has_one_file)
{
  g_autoptr (Fake) fake = fake_new (ANY_SIZE, CLASSES, NULL);
  TpuConvertSpec spec;

  fake_write (fake, CONFIG,
              "{\"pretrained_cfg\": {\"input_size\": [3, 192, 256], \"crop_pct\": 0.95,"
              "\"mean\": [0.1, 0.2, 0.4], \"std\": [0.2, 0.2, 0.2]}}");
  assert_family (fake, "classification");
  spec = fake_spec (fake);
  fail_unless (spec.width == 256 && spec.height == 192 && spec.crop_fraction == 0.95f);
  assert_near (spec.mean[2], 102, 1e-3);
}
GST_END_TEST;

GST_START_TEST (test_only_hugging_faces_own_files_can_be_faulty)
{
  g_autoptr (Fake) fake = fake_new ("x float32 1,3,8,8", CLASSES, NULL);

  fake_write (fake, CONFIG, "not JSON");
  assert_family (fake, "classification");
  fake_write (fake, PREPROCESSOR, "{\"image_std\": 0}");
  assert_refused (fake, TPU_ERROR_SETTINGS, "/config.json', which lies beside the model: line 1");
  fake_write (fake, CONFIG, "{\"architectures\": [\"DPTForDepthEstimation\"]}");
  assert_refused (fake, TPU_ERROR_SETTINGS, "divides by 0");
  fake_write (fake, PREPROCESSOR, "{}");
  assert_refused (fake, TPU_ERROR_DECODER, "the task DPTForDepthEstimation");
}
GST_END_TEST;

GST_START_TEST (test_modelinfo)
{
  g_autoptr (Fake) fake = fake_new ("in float32 1,?1,?1,3", "out float32 1,2", NULL);
  TpuConvertSpec spec;

  fake_write (
      fake, "model.onnx.modelinfo",
      "[modelinfo]\nversion=1.0\n[in]\ndir=input\ndims=1,192,320,3\n"
      "ranges=-1.0,1.0;0.0,1.0;0.0,255.0\n[out]\ndir=output\nid=classification-generic-out\n");
  assert_family (fake, "classification");
  spec = fake_spec (fake);
  fail_unless (spec.width == 320 && spec.height == 192);
  fail_unless (spec.mean[0] == 127.5f && spec.std[0] == 127.5f);
  fail_unless (spec.mean[1] == 0 && spec.std[1] == 255 && spec.std[2] == 1);
  assert_near (class_of (fake_decode (fake), 0)->score, 0.5, 1e-6);

  fake_write (fake, "model.onnx.modelinfo", "[in]\nranges=1,1\n");
  assert_refused (fake, TPU_ERROR_SETTINGS, "the ranges of [in] are wrong");
}
GST_END_TEST;

static Suite *
side_files_suite (void)
{
  Suite *suite = suite_create ("side_files");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_a_description_states_the_whole_input);
  tcase_add_test (general, test_a_description_names_keypoints);
  tcase_add_test (general, test_a_description_names_the_keypoints_that_metadata_counts);
  tcase_add_test (general, test_faults_in_a_description_are_named);
  tcase_add_test (general, test_numbers_ignore_the_locale);
  tcase_add_test (general, test_image_processors);
  tcase_add_test (general, test_a_repository_has_its_files_above_onnx);
  tcase_add_test (general, test_timm_has_one_file);
  tcase_add_test (general, test_only_hugging_faces_own_files_can_be_faulty);
  tcase_add_test (general, test_modelinfo);
  return suite;
}

GST_CHECK_MAIN (side_files);
