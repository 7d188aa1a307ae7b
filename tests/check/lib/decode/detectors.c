/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "support/tpu-test-attributes.h"
#include "tpu-fake-model.h"

#define UINT8_INPUT "image uint8 1,200,400,3"

/* Two detections, and a third past the count. */
static void
put_detections (Fake *fake, guint boxes, guint classes, guint scores, guint count)
{
  fake_put (fake, boxes, 0, 1, 0.1, 0.2, 0.5, 0.3, 0, 0, 1, 1, 0, 0, 1, 1);
  fake_put (fake, classes, 0, 1, 1, 0, 0);
  fake_put (fake, scores, 0, 1, 0.9, 0.6, 0.8);
  fake_put (fake, count, 0, 1, 2);
}

static void
assert_detections (Fake *fake)
{
  fail_unless_equals_int (fake_decode (fake)->objects->len, 2);
  assert_object (fake, 0, 1, 0.9, 80, 20, 40, 80);
  assert_object (fake, 1, 0, 0.6, 0, 0, 400, 200);
}

static Fake *
unnamed_ssd_new (gboolean tensorflow_2)
{
  return fake_new (UINT8_INPUT, tensorflow_2 ? "a float32 1,4" : "a float32 1,4,4",
                   tensorflow_2 ? "b float32 1,4,4" : "b float32 1,4",
                   tensorflow_2 ? "c float32 1" : "c float32 1,4",
                   tensorflow_2 ? "d float32 1,4" : "d float32 1", NULL);
}

GST_START_TEST (test_ssd_in_both_of_tensorflows_orders)
{
  g_autoptr (Fake) first = unnamed_ssd_new (FALSE), second = unnamed_ssd_new (TRUE);

  assert_family (first, "ssd");
  assert_contains (fake_notes (first, NULL), "assumed classes=b and scores=c");
  put_detections (first, 0, 1, 2, 3);
  assert_detections (first);

  assert_family (second, "ssd");
  put_detections (second, 1, 3, 0, 2);
  assert_detections (second);
}
GST_END_TEST;

GST_START_TEST (test_ssd_values_beat_the_order)
{
  g_autoptr (Fake) fake = unnamed_ssd_new (FALSE);

  put_detections (fake, 0, 2, 1, 3);
  assert_family (fake, "ssd");
  fail_if (strstr (fake_notes (fake, NULL), "which output"));
  assert_detections (fake);
}
GST_END_TEST;

GST_START_TEST (test_ssd_layers_from_a_description)
{
  g_autoptr (Fake) fake = unnamed_ssd_new (FALSE);

  fake_describe (fake, "[layers]\nscores=b\n");
  assert_family (fake, "ssd");
  put_detections (fake, 0, 2, 1, 3);
  assert_detections (fake);

  fake_describe (fake, "[layers]\nscores=e\n");
  assert_refused (fake, TPU_ERROR_SETTINGS, "the layer 'e', but the outputs are 'a'");
}
GST_END_TEST;

GST_START_TEST (test_ssd_operator_beats_wrong_metadata)
{
  g_autoptr (Fake) fake = unnamed_ssd_new (FALSE);

  fake_use_file (fake, "post-process.tflite");
  assert_family (fake, "ssd");
  fail_unless_equals_int (fake->n_trials, 0);
  put_detections (fake, 0, 2, 1, 3);
  assert_detections (fake);

  fake_set_labels (fake, NULL, 80);
  assert_refused (fake, TPU_ERROR_LABELS, "There are 80 labels");
  assert_contains (fake->error->message, "the model has 90 classes");
  fake_set_labels (fake, "???", 90);
  assert_family (fake, "ssd");
  assert_contains (fake_notes (fake, NULL), "There are 91 labels");
  fake_decode (fake);
  fail_unless_equals_string (fake_object (fake, 0)->what.label, "c1");
}
GST_END_TEST;

GST_START_TEST (test_ssd_roles_and_boxes_from_metadata)
{
  g_autoptr (Fake) fake = unnamed_ssd_new (FALSE);

  fake_use_file (fake, "detector.tflite");
  assert_family (fake, "ssd");
  put_detections (fake, 0, 2, 1, 3);
  fake_put (fake, 0, 0, 1, 0.2, 0.1, 0.1, 0.4);
  assert_detections (fake);
  fail_unless_equals_string (fake_object (fake, 0)->what.label, "dog");
}
GST_END_TEST;

GST_START_TEST (test_tensorflow_graph_counts_from_one_and_varies_in_size)
{
  g_autoptr (Fake) fake =
      fake_new ("image_tensor:0 uint8 ?1,?1,?1,3", "raw_detection_boxes:0 float32 ?1,?9,4",
                "detection_boxes:0 float32 ?1,?2,4", "detection_classes:0 float32 ?1,?2",
                "detection_multiclass_scores:0 float32 ?1,?2,91",
                "detection_scores:0 float32 ?1,?2", "num_detections:0 float32 ?1", NULL);

  fake_fill (fake, 2, 1);
  fake_set_labels (fake, NULL, 90);
  assert_family (fake, "ssd");
  assert_contains (fake_notes (fake, NULL), "assumed 640x640");
  assert_contains (fake_notes (fake, NULL), "class 1 takes the first");

  fake_reshape (fake, 1, "detection_boxes:0 float32 1,3,4");
  fake_reshape (fake, 2, "detection_classes:0 float32 1,3");
  fake_reshape (fake, 4, "detection_scores:0 float32 1,3");
  put_detections (fake, 1, 2, 4, 5);
  fake_decode (fake);
  assert_object (fake, 0, 1, 0.9, 128, 64, 64, 256);
  fail_unless_equals_string (fake_object (fake, 0)->what.label, "c0");

  /* Lengths that disagree, and a count past them all. */
  fake_reshape (fake, 2, "detection_classes:0 float32 1,1");
  fake_put (fake, 5, 0, 1, 1e30);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);

  fake_fill (fake, 2, 1);
  fake_reshape (fake, 1, "detection_boxes:0 float32 1,1,4");
  fake_reshape (fake, 4, "detection_scores:0 float32 1,1");
  fake_set_labels (fake, NULL, 80);
  assert_family (fake, "ssd");
  fake_set_coco_labels (fake, NULL, 80);
  assert_refused (fake, TPU_ERROR_LABELS, "a list that keeps the gaps");
}
GST_END_TEST;

GST_START_TEST (test_torchvision_and_efficientdet_count_from_one)
{
  g_autoptr (Fake) torchvision = fake_new ("x float32 1,3,200,400", "boxes float32 ?1,4",
                                           "labels int64 ?1", "scores float32 ?1", NULL);
  g_autoptr (Fake) efficientdet = unnamed_ssd_new (FALSE);
  Fake *both[] = { torchvision, efficientdet };

  for (guint i = 0; i < G_N_ELEMENTS (both); i++) {
    fake_put (both[i], 0, 0, 1, 20, 20, 100, 100);
    fake_fill (both[i], 1, 1);
    fake_put (both[i], 2, 0, 1, 0.9);
    for (guint with_row = 0; with_row < 2; with_row++) {
      fake_set_labels (both[i], with_row ? "__background__" : NULL, 90);
      assert_family (both[i], "ssd");
      fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (both[i]->decoder), 1),
                                 "c0");
    }
    fake_set_coco_labels (both[i], "background", 80);
    assert_refused (both[i], TPU_ERROR_LABELS, "a list that keeps the gaps");
  }
}
GST_END_TEST;

GST_START_TEST (test_pytorch_detector_gives_pixel_corners_and_no_count)
{
  g_autoptr (Fake) fake = fake_new ("x float32 1,3,200,400", "boxes float32 ?1,4",
                                    "labels int64 ?1", "scores float32 ?1", NULL);

  assert_family (fake, "ssd");
  assert_contains (fake_notes (fake, NULL), "assumed box-format=xyxy");
  fake_put (fake, 0, 0, 1, 80, 20, 120, 100);
  fake_put (fake, 1, 0, 1, 18);
  fake_put (fake, 2, 0, 1, 0.9);
  fake_decode (fake);
  assert_object (fake, 0, 18, 0.9, 80, 20, 40, 80);
}
GST_END_TEST;

GST_START_TEST (test_mediapipe_face_blends_overlapping_boxes)
{
  g_autoptr (Fake) fake =
      fake_new ("x float32 1,128,128,3", "a float32 1,896,16", "b float32 1,896,1", NULL);
  TpuConvertSpec spec;

  assert_family (fake, "mediapipe");
  spec = fake_spec (fake);
  fail_unless (spec.fit == TPU_FIT_LETTERBOX && spec.pad == 0 && spec.mean[0] == 127.5f);

  /* Two anchors of the cell 3, 2 at stride 16, whose centre is 56, 40. */
  fake_fill (fake, 1, -9);
  fake_put (fake, 0, (512 + 6 * 19) * 16, 1, 0, 0, 40, 20, 5, -5);
  fake_put (fake, 0, (512 + 6 * 19 + 1) * 16, 1, 10, 0, 40, 20, 15, -5);
  fake_put (fake, 1, 512 + 6 * 19, 1, log (9), log (1.5));
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 0, 0.9, 40, 30, 40, 20);
  fail_unless_equals_int (count_of (fake_object (fake, 0), KEYPOINTS), 6);
  assert_keypoint (fake_object (fake, 0), 0, 65, 35, -1);
}
GST_END_TEST;

GST_START_TEST (test_mediapipe_full_range_has_one_fine_level)
{
  g_autoptr (Fake) fake =
      fake_new ("x float32 1,192,192,3", "a float32 1,2304,1", "b float32 1,2304,16", NULL);

  assert_family (fake, "mediapipe");
  fake_fill (fake, 0, -9);
  fake_put (fake, 0, 48 * 10 + 20, 1, log (4));
  fake_put (fake, 1, (48 * 10 + 20) * 16, 1, 0, 0, 40, 20);
  fake_decode (fake);
  assert_object (fake, 0, 0, 0.8, 62, 32, 40, 20);
}
GST_END_TEST;

GST_START_TEST (test_mediapipe_object_detector_carries_its_anchors)
{
  g_autoptr (Fake) fake = fake_new (UINT8_INPUT, "a float32 1,2,4", "b float32 1,2,4", NULL);

  fake_use_file (fake, "anchors.tflite");
  assert_family (fake, "mediapipe");
  /* The second anchor is at 0.5, 0.25 and measures 0.1 by 0.2. The scales are 10, 20, 5 and 4. */
  fake_put (fake, 0, 0, 1, 9, -9, -9, -9, 9, -9, log (4), -9);
  fake_put (fake, 1, 4, 1, 20, 10, 4 * log (2), 5 * log (3));
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 2, 0.8, 180, 50, 120, 80);
  fail_unless_equals_string (fake_object (fake, 0)->what.label, "dog");
}
GST_END_TEST;

GST_START_TEST (test_ultraface_skips_the_background)
{
  g_autoptr (Fake) fake = fake_new ("input float32 1,3,480,640", "scores float32 1,17640,2",
                                    "boxes float32 1,17640,4", NULL);

  fake_set_labels (fake, "face", 0);
  assert_family (fake, "ultraface");
  fail_unless (fake_spec (fake).mean[1] == 127 && fake_spec (fake).std[1] == 128);
  fake_put (fake, 0, 0, 1, 0.9, 0.1, 0.2, 0.8);
  fake_put (fake, 1, 0, 1, 0, 0, 1, 1, 0.25, 0.5, 0.5, 0.75);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 1, 0.8, 160, 240, 160, 120);
  fail_unless_equals_string (fake_object (fake, 0)->what.label, "face");
}
GST_END_TEST;

GST_START_TEST (test_ultraface_without_post_processing)
{
  g_autoptr (Fake) fake = fake_new ("input float32 1,3,240,320", "scores float32 1,4420,2",
                                    "boxes float32 1,4420,4", NULL);
  /* The prior of 48 pixels in the cell 3, 2 at stride 16. */
  guint row = 3600 + 2 * (2 * 20 + 3) + 1;

  for (guint i = 0; i < 4420; i++)
    fake_put (fake, 1, 4 * i, 1, 1, 0, -1, 0);
  assert_family (fake, "ultraface");
  fake_put (fake, 0, 2 * row, 1, 0.1, 0.9);
  fake_put (fake, 1, 4 * row, 1, 5, 0, 5 * log (2), 0);
  fake_decode (fake);
  assert_object (fake, 0, 1, 0.9, 32, 16, 96, 48);
}
GST_END_TEST;

GST_START_TEST (test_yunet)
{
  g_autoptr (Fake) fake =
      fake_new ("input float32 1,3,64,128", "cls_8 float32 1,128,1", "cls_16 float32 1,32,1",
                "cls_32 float32 1,8,1", "obj_8 float32 1,128,1", "obj_16 float32 1,32,1",
                "obj_32 float32 1,8,1", "bbox_8 float32 1,128,4", "bbox_16 float32 1,32,4",
                "bbox_32 float32 1,8,4", "kps_8 float32 1,128,10", "kps_16 float32 1,32,10",
                "kps_32 float32 1,8,10", NULL);
  TpuConvertSpec spec;

  assert_family (fake, "yunet");
  spec = fake_spec (fake);
  fail_unless (spec.top_left && spec.order == TPU_ORDER_BGR && spec.std[0] == 1 && spec.pad == 0);
  fake_put (fake, 1, 19, 1, 0.64);
  fake_put (fake, 4, 19, 1, 1);
  fake_put (fake, 7, 19 * 4, 1, 0.5, 0.25, log (2), 0);
  fake_put (fake, 10, 19 * 10 + 8, 1, 1, -1);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 0, 0.8, 40, 28, 32, 16);
  assert_keypoint (fake_object (fake, 0), 4, 64, 16, -1);
}
GST_END_TEST;

GST_START_TEST (test_fastestdet_must_be_named)
{
  g_autoptr (Fake) fake = fake_new ("input float32 1,3,64,128", "out float32 1,7,4,8", NULL);

  assert_refused (fake, TPU_ERROR_DECODER, "fit no family");
  fake->source.family = "fastestdet";
  assert_family (fake, "fastestdet");
  fake_put (fake, 0, 2 * 8 + 3, 32, 0.9, atanh (0.5), 0, 0, -log (3), 0.2, 0.8);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 1, pow (0.9, 0.6) * pow (0.8, 0.4), 24, 24, 64, 16);
}
GST_END_TEST;

GST_START_TEST (test_detr_drops_the_no_object_class)
{
  g_autoptr (Fake) fake = fake_new ("pixel_values float32 1,3,200,400", "logits float32 1,100,3",
                                    "pred_boxes float32 1,100,4", NULL);

  for (guint row = 0; row < 100; row++)
    fake_put (fake, 0, 3 * row, 1, -3, -3, 5);
  fake_set_labels (fake, NULL, 2);
  assert_family (fake, "detr");
  assert_contains (fake_notes (fake, NULL), "assumed activation=softmax");
  assert_near (fake_spec (fake).mean[0], 123.675, 0.01);

  fake_put (fake, 0, 3 * 99, 1, 0, log (8), 0);
  fake_put (fake, 1, 4 * 99, 1, 0.5, 0.5, 0.25, 0.5);
  fake_put (fake, 1, 0, 1, 0.5, 0.5, 0.25, 0.5);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 1, 0.8, 150, 50, 100, 100);
}
GST_END_TEST;

GST_START_TEST (test_detr_with_cocos_ids_takes_each_list_of_them)
{
  g_autoptr (Fake) fake = fake_new ("pixel_values float32 1,3,200,400", "logits float32 1,100,92",
                                    "pred_boxes float32 1,100,4", NULL);

  fake_describe (fake, "[output]\nactivation=softmax\n");
  for (guint count = 90; count <= 92; count++) {
    fake_set_labels (fake, count > 90 ? "N/A" : NULL, count - (count > 90));
    assert_family (fake, "detr");
    fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (fake->decoder), 1), "c0");
  }
  fake_set_labels (fake, NULL, 80);
  assert_refused (fake, TPU_ERROR_LABELS, "has 91 classes");
}
GST_END_TEST;

GST_START_TEST (test_rt_detr_gives_a_query_several_classes)
{
  g_autoptr (Fake) fake =
      fake_new ("x float32 1,3,200,400", "a float32 1,300,4", "b float32 1,300,3", NULL);

  fake_fill (fake, 1, -4);
  assert_family (fake, "detr");
  fail_unless (fake_spec (fake).mean[0] == 0);
  fake_put (fake, 1, 0, 1, log (1.5), -4, log (9));
  fake_put (fake, 0, 0, 1, 0.5, 0.5, 0.25, 0.5);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 2);
  assert_object (fake, 0, 2, 0.9, 150, 50, 100, 100);
  assert_object (fake, 1, 0, 0.6, 150, 50, 100, 100);
}
GST_END_TEST;

GST_START_TEST (test_ultralytics_rt_detr_is_one_layer)
{
  g_autoptr (Fake) fake = fake_new ("x float32 1,3,200,400", "out float32 1,300,6", NULL);

  fake_set_metadata (fake, "task", "detect", "names", "{0: 'a', 1: 'b'}", NULL);
  fake_put (fake, 0, 0, 1, 0.5, 0.5, 0.25, 0.5, 0.1, 0.7);
  assert_family (fake, "detr");
  fake_decode (fake);
  assert_object (fake, 0, 1, 0.7, 150, 50, 100, 100);
}
GST_END_TEST;

GST_START_TEST (test_movenet_single_pose)
{
  g_autoptr (Fake) fake = fake_new ("x int32 1,200,400,3", "out float32 1,1,17,3", NULL);

  assert_family (fake, "movenet");
  fail_unless (fake_spec (fake).std[0] == 1 && fake_spec (fake).fit == TPU_FIT_LETTERBOX);
  fake_fill (fake, 0, 0.05);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 0);

  for (guint i = 0; i < 16; i++)
    fake_put (fake, 0, 3 * i, 1, i % 2 ? 0.25 : 0.75, i % 2 ? 0.25 : 0.5, 0.85);
  fake_decode (fake);
  assert_object (fake, 0, 0, 0.8, 90, 40, 120, 120);
  assert_keypoint (fake_object (fake, 0), 0, 200, 150, 0.85);
  assert_keypoint (fake_object (fake, 0), 16, 20, 10, 0.05);
  fail_unless_equals_string (keypoint_of (fake_object (fake, 0), 16)->name, "right_ankle");
}
GST_END_TEST;

GST_START_TEST (test_movenet_multi_pose)
{
  g_autoptr (Fake) fake = fake_new ("x uint8 1,?1,?1,3", "out float32 1,6,56", NULL);

  assert_family (fake, "movenet");
  assert_contains (fake_notes (fake, NULL), "assumed 256x256");
  fake_put (fake, 0, 2 * 56, 1, 0.5, 0.25, 0.6);
  fake_put (fake, 0, 2 * 56 + 51, 1, 0.25, 0, 0.75, 1, 0.7);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 0, 0.7, 0, 64, 256, 128);
  assert_keypoint (fake_object (fake, 0), 0, 64, 128, 0.6);
}
GST_END_TEST;

GST_START_TEST (test_a_full_list_without_a_background_row_is_refused)
{
  g_autoptr (Fake) fake = fake_new ("pixel_values float32 1,3,200,400", "logits float32 1,100,92",
                                    "pred_boxes float32 1,100,4", NULL);

  fake_describe (fake, "[output]\nactivation=softmax\n");
  fake_set_labels (fake, NULL, 91);
  assert_refused (fake, TPU_ERROR_LABELS, "every name may be off by one");
  fake_describe (fake, "[output]\nactivation=softmax\nlabel-offset=0\n");
  assert_family (fake, "detr");
}
GST_END_TEST;

static Suite *
detectors_suite (void)
{
  Suite *suite = suite_create ("detectors");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_ssd_in_both_of_tensorflows_orders);
  tcase_add_test (general, test_ssd_values_beat_the_order);
  tcase_add_test (general, test_ssd_layers_from_a_description);
  tcase_add_test (general, test_ssd_operator_beats_wrong_metadata);
  tcase_add_test (general, test_ssd_roles_and_boxes_from_metadata);
  tcase_add_test (general, test_tensorflow_graph_counts_from_one_and_varies_in_size);
  tcase_add_test (general, test_torchvision_and_efficientdet_count_from_one);
  tcase_add_test (general, test_pytorch_detector_gives_pixel_corners_and_no_count);
  tcase_add_test (general, test_mediapipe_face_blends_overlapping_boxes);
  tcase_add_test (general, test_mediapipe_full_range_has_one_fine_level);
  tcase_add_test (general, test_mediapipe_object_detector_carries_its_anchors);
  tcase_add_test (general, test_ultraface_skips_the_background);
  tcase_add_test (general, test_ultraface_without_post_processing);
  tcase_add_test (general, test_yunet);
  tcase_add_test (general, test_fastestdet_must_be_named);
  tcase_add_test (general, test_detr_drops_the_no_object_class);
  tcase_add_test (general, test_detr_with_cocos_ids_takes_each_list_of_them);
  tcase_add_test (general, test_rt_detr_gives_a_query_several_classes);
  tcase_add_test (general, test_ultralytics_rt_detr_is_one_layer);
  tcase_add_test (general, test_movenet_single_pose);
  tcase_add_test (general, test_movenet_multi_pose);
  tcase_add_test (general, test_a_full_list_without_a_background_row_is_refused);
  return suite;
}

GST_CHECK_MAIN (detectors);
