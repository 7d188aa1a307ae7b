/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "decode/tpu-workings.h"
#include "tpu-fake-model.h"

/* Wider than high, so that a swap of the two shows. It has 960 + 240 + 60 cells. Its bytes need no
 * normalisation, which some of these layouts would not tell. */
#define INPUT "images uint8 1,3,192,320"
#define CELLS 1260

/* The object that most tests hold, as corners, and as a centre and a size. */
#define CORNERS 60, 36, 100, 60
#define CENTRE 80, 48, 40, 24

static void
assert_the_object (Fake *fake, gint class_index)
{
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, class_index, 0.8, 60, 36, 40, 24);
}

static void
assert_corner (const TpuObject *object, guint index, gdouble x, gdouble y)
{
  fail_unless (object->has_corners);
  assert_near (object->corners.points[index].x, x, 0.1);
  assert_near (object->corners.points[index].y, y, 0.1);
}

/* Gives each of @rows a box at its cell, as a trained model does where it sees nothing. */
static void
fill_cells (Fake *fake, guint rows, guint row_step, guint column_step, gboolean corners)
{
  guint row = 0;

  for (guint stride = 8; stride <= 32; stride *= 2) {
    for (guint i = 0; i < rows / CELLS * (320 / stride) * (192 / stride); i++, row++) {
      guint line = i / (320 / stride) % (192 / stride);
      gdouble x = (i % (320 / stride) + 0.5) * stride, y = (line + 0.5) * stride;

      if (corners)
        fake_put (fake, 0, row * row_step, column_step, x - 4, y - 4, x + 4, y + 4);
      else
        fake_put (fake, 0, row * row_step, column_step, x, y, 8, 8);
    }
  }
}

GST_START_TEST (test_a_trial_tells_the_order_of_the_columns)
{
  static const struct {
    const gchar *layer, *family;
    gdouble row[7];
  } exports[] = {
    { "y float32 1,20,6", "yolo-end-to-end", { CORNERS, 0.8, 16 } },
    { "y float32 20,7", "yolo-end-to-end", { 0, CORNERS, 0.8, 16 } },
    { "y float32 20,7", "yolo-end-to-end", { 0, CORNERS, 16, 0.8 } },
    { "y float32 1,1,20,7", "boxes", { 0, 16, 0.8, 0.1875, 0.1875, 0.3125, 0.3125 } },
    { "y float32 1,20,6", "boxes", { CORNERS, 16, 0.8 } },
    { "y float32 20,6", "boxes", { 16, 0.8, CORNERS } },
    { "y float32 1,20,6", "boxes", { 0.8, 16, 60.1, 36.1, 100.1, 60.1 } },
  };

  for (guint i = 0; i < G_N_ELEMENTS (exports); i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, exports[i].layer, NULL);

    fake_store_run (fake, 0, 0, 1, exports[i].row, 7);
    assert_family (fake, exports[i].family);
    assert_the_object (fake, 16);
  }
}
GST_END_TEST;

GST_START_TEST (test_yolo_nas_and_v7_are_told_apart_after_an_empty_trial)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 ?0,7", NULL);

  assert_family (fake, "yolo-end-to-end");
  fake_reshape (fake, 0, "y float32 1,7");
  fake_put (fake, 0, 0, 1, 0, CORNERS, 0.8, 0);
  assert_the_object (fake, 0);
  fake_put (fake, 0, 0, 1, 0, CORNERS, 1, 0.8);
  assert_the_object (fake, 1);
}
GST_END_TEST;

GST_START_TEST (test_a_score_above_1_is_an_error_and_is_not_clamped)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,300,6", NULL);

  assert_family (fake, "yolo-end-to-end");
  fake_put (fake, 0, 0, 1, CORNERS, 3.5, 2);
  fail_unless (fake_decode (fake) == NULL);
  assert_contains (fake->error->message, "a score of 3.5");
}
GST_END_TEST;

GST_START_TEST (test_caffes_rows_end_at_a_negative_image)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,1,200,7", NULL);

  fake_put (fake, 0, 0, 1, -1, 0, 0, 0, 0, 0, 0, 9, 9, 9, 9);
  assert_family (fake, "boxes");
  fake_put (fake, 0, 0, 1, 0, 3, 0.8, 0.1875, 0.1875, 0.3125, 0.3125, -1, 2, 0.9, 0, 0, 1, 1);
  assert_the_object (fake, 3);
}
GST_END_TEST;

GST_START_TEST (test_an_order_that_nothing_tells_is_refused_until_it_is_described)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 20,6", NULL);

  assert_refused (fake, TPU_ERROR_DECODER, "columns=");
  fake_describe (fake, "[output]\ncolumns=box,score,class,angle\n");
  assert_refused (fake, TPU_ERROR_DECODER, "do not fill");
  fake_describe (fake, "[output]\ncolumns=box,class\n");
  assert_refused (fake, TPU_ERROR_SETTINGS, "score or scores");
  fake_describe (fake, "[output]\ncolumns=skip, score, box\nbox-format=cxcywh\n");
  assert_family (fake, "boxes");
  fake_put (fake, 0, 0, 1, 77, 0.8, CENTRE);
  assert_the_object (fake, 0);
}
GST_END_TEST;

GST_START_TEST (test_dense_rows_are_suppressed_in_either_format)
{
  static const gchar *const exports[][5] = {
    { INPUT, "output float32 1,1260,6" },
    { INPUT, "output float32 1,3780,6" },
    { INPUT, "boxes float32 1,3780,4", "scores float32 1,3780,1", "classes float32 1,3780,1" },
    { INPUT, "a float32 1,1260,4", "b float32 1,1260,3" },
  };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (exports); i++) {
    g_autoptr (Fake) fake = fake_new_from (exports[i / 2]);
    const guint layers = fake->outputs->len, columns = layers == 1 ? 6 : 4;
    const guint rows = ((TpuTensor *) fake->outputs->pdata[0])->layer.shape.dims[1];

    fill_cells (fake, rows, columns, 1, i % 2);
    for (guint row = 0; layers == 1 && row < rows; row++)
      fake_put (fake, 0, 6 * row + 4, 1, 0.001, 0);
    assert_family (fake, "boxes");
    fail_unless_equals_int (fake_spec (fake).fit, TPU_FIT_LETTERBOX);
    for (guint row = 0; row < 2; row++) {
      if (i % 2)
        fake_put (fake, 0, row * columns, 1, CORNERS);
      else
        fake_put (fake, 0, row * columns, 1, CENTRE);
      fake_store (fake, layers > 1,
                  layers == 1   ? 6 * row + 4
                  : layers == 2 ? 3 * row + 2
                                : row,
                  0.8);
      if (layers != 2)
        fake_store (fake, layers - 1, layers == 1 ? 6 * row + 5 : row, 2);
    }
    assert_the_object (fake, 2);
  }
}
GST_END_TEST;

GST_START_TEST (test_mmdeploy_has_the_classes_in_a_layer_and_does_not_tell_its_preprocessing)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "dets float32 1,?9,5", "labels int64 1,?9", NULL);
  g_autoptr (Fake) floats =
      fake_new ("x float32 1,3,192,320", "dets float32 1,?9,5", "labels int64 1,?9", NULL);

  assert_family (fake, "boxes");
  fake_put (fake, 0, 5, 1, CORNERS, 0.8);
  fake_store (fake, 1, 1, 7);
  assert_the_object (fake, 7);
  assert_family (floats, "boxes");
  fail_unless (tpu_decoder_get_workings (floats->decoder).input->is_guess);
}
GST_END_TEST;

GST_START_TEST (test_mmdeploy_may_have_an_angle_or_keypoints)
{
  g_autoptr (Fake) turned = fake_new (INPUT, "dets float32 1,?1,6", "labels int64 1,?1", NULL);
  g_autoptr (Fake) pose =
      fake_new (INPUT, "dets float32 1,?1,5", "keypoints float32 1,?1,17,3", NULL);

  assert_family (turned, "boxes");
  fake_put (turned, 0, 0, 1, CENTRE, G_PI / 2, 0.8);
  fake_store (turned, 1, 0, 7);
  fail_unless_equals_int (fake_decode (turned)->objects->len, 1);
  assert_object (turned, 0, 7, 0.8, 68, 28, 24, 40);

  assert_family (pose, "boxes");
  fake_put (pose, 0, 0, 1, CORNERS, 0.8);
  fake_put (pose, 1, 48, 1, 70, 40, 0.6);
  assert_the_object (pose, 0);
  assert_keypoint (fake_object (pose, 0), 16, 70, 40, 0.6);
  for (gint logit = -3; logit <= 3; logit += 6) {
    fake_store (pose, 1, 50, logit);
    fail_unless (fake_decode (pose) == NULL);
    assert_contains (pose->error->message, "3 for a keypoint");
  }
}
GST_END_TEST;

GST_START_TEST (test_only_a_publishers_own_layout_gets_its_preprocessing)
{
  static const struct {
    const gchar *layers[2];
    gdouble mean; /* negative if the model is refused */
  } exports[] = {
    { { "a float32 1,1260,4", "b float32 1,1260,3" }, 0 },
    { { "a float32 1,1260,3", "b float32 1,1260,4" }, -1 },
    { { "a float32 1,1260,4", "b float32 1,1,1260" }, -1 },
    { { "a float32 1,1275,4", "b float32 1,1,1275" }, 123.675 },
    { { "a float32 1,1275,4", "b float32 1,3,1275" }, 123.675 },
    { { "a float32 ?2,57" }, -1 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (exports); i++) {
    g_autoptr (Fake) fake =
        fake_new ("x float32 1,3,192,320", exports[i].layers[0], exports[i].layers[1], NULL);

    fail_if (!fake_open (fake) || !fake->decoder, "export %u", i);
    fail_unless_equals_int (tpu_decoder_get_workings (fake->decoder).input->is_guess,
                            exports[i].mean < 0);
    if (exports[i].mean >= 0)
      assert_near (fake_spec (fake).mean[0], exports[i].mean, 0.01);
  }
}
GST_END_TEST;

GST_START_TEST (test_mask_r_cnn_has_masks_over_the_picture_or_over_each_box)
{
  for (guint small = 0; small < 2; small++) {
    const guint width = small ? 28 : 320, height = small ? 28 : 192;
    g_autoptr (Fake) fake =
        fake_new (INPUT, "boxes float32 ?2,4", "labels int64 ?2", "scores float32 ?2",
                  small ? "m float32 ?2,1,28,28" : "m float32 ?2,1,192,320", NULL);
    const TpuMask *mask;

    assert_family (fake, "ssd");
    fail_if (strstr (fake_notes (fake, NULL), "does not read"));
    fake_put (fake, 0, 4, 1, CORNERS);
    fake_store (fake, 1, 1, 5);
    fake_store (fake, 2, 1, 0.8);
    /* The left half of the second box. */
    for (guint at = 0; at < width * height; at++)
      fake_store (fake, 3, width * height + at, at % width < (small ? 14 : 80) ? 0.9 : 0.1);
    assert_the_object (fake, 5);
    mask = tpu_attributes_get_item (fake_object (fake, 0)->attributes, TPU_ATTRIBUTE_MASK, 0);
    assert_near (tpu_mask_get_area (mask, &(TpuBox){ 60, 36, 20, 24 }), 480, 1);
    assert_near (tpu_mask_get_area (mask, &(TpuBox){ 80, 36, 20, 24 }), 0, 1);
  }
}
GST_END_TEST;

GST_START_TEST (test_an_output_that_is_not_read_is_named)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "boxes float32 ?2,4", "labels int64 ?2",
                                    "scores float32 ?2", "depths float32 ?2,3", NULL);

  assert_family (fake, "ssd");
  assert_contains (fake_notes (fake, NULL), "nothing from 'depths', which");
}
GST_END_TEST;

GST_START_TEST (test_turned_boxes_are_suppressed_by_their_own_overlap)
{
  for (guint i = 0; i < 4; i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,7,1260", NULL);
    const gdouble x = i % 2 ? 320 : 1, y = i % 2 ? 192 : 1;

    if (i < 2) {
      fake_set_metadata (fake, "task", "obb", "names", "{0: 'ship', 1: 'plane'}", NULL);
    } else {
      fill_cells (fake, CELLS, 1, CELLS, FALSE);
      for (guint row = 0; row < CELLS; row++)
        fake_store (fake, 0, 6 * CELLS + row, 0.6);
    }
    assert_family (fake, "yolov8");
    /* Two planks that cross have one upright box. The third is the first again. */
    fake_put (fake, 0, 0, CELLS, 160 / x, 96 / y, 100 / x, 10 / y, 0.9, 0, atan2 (3, 4));
    fake_put (fake, 0, 1, CELLS, 160 / x, 96 / y, 100 / x, 10 / y, 0.8, 0, -atan2 (3, 4));
    fake_put (fake, 0, 2, CELLS, 161 / x, 96 / y, 100 / x, 10 / y, 0.7, 0, atan2 (3, 4));
    fail_unless_equals_int (fake_decode (fake)->objects->len, 2);
    assert_object (fake, 0, 0, 0.9, 117, 62, 86, 68);
    assert_corner (fake_object (fake, 0), 0, 123, 62);
    assert_corner (fake_object (fake, 0), 1, 203, 122);
    assert_corner (fake_object (fake, 1), 1, 197, 62);
  }
}
GST_END_TEST;

GST_START_TEST (test_final_rows_may_end_with_an_angle)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,300,7", NULL);

  fake_set_metadata (fake, "task", "obb", "names", "{0: 'a', 1: 'b'}", "args", "{'nms': True}",
                     NULL);
  assert_family (fake, "yolo-end-to-end");
  fake_put (fake, 0, 0, 1, 80, 48, 24, 40, 0.8, 1, G_PI / 2);
  assert_the_object (fake, 1);
  assert_corner (fake_object (fake, 0), 0, 100, 36);
}
GST_END_TEST;

GST_START_TEST (test_yolov5_face_has_its_keypoints_before_the_classes)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,3780,16", NULL);

  fill_cells (fake, 3 * CELLS, 16, 1, FALSE);
  for (guint row = 0; row < 3 * CELLS; row++) {
    const gfloat *values = (gfloat *) ((TpuTensor *) fake->outputs->pdata[0])->data + 16 * row;

    for (guint i = 0; i < 10; i++)
      fake_store (fake, 0, 16 * row + 5 + i, values[i % 2] + 2);
  }
  assert_family (fake, "yolov5");
  fake_put (fake, 0, 16, 1, CENTRE, 0.8, 70, 40, 90, 40, 80, 48, 72, 55, 88, 56, 1);
  assert_the_object (fake, 0);
  assert_keypoint (fake_object (fake, 0), 4, 88, 56, -1);
}
GST_END_TEST;

GST_START_TEST (test_a_named_decoder_is_refused_where_the_outputs_say_otherwise)
{
  g_autoptr (Fake) v5 = fake_new (INPUT, "y float32 1,3780,8", NULL);
  g_autoptr (Fake) v8 = fake_new (INPUT, "y float32 1,8,1260", NULL);
  g_autoptr (Fake) final = fake_new (INPUT, "y float32 1,300,6", NULL);

  v5->source.family = final->source.family = "yolov8";
  assert_refused (v5, TPU_ERROR_DECODER, "three rows for each cell");
  fake_put (final, 0, 0, 1, CORNERS, 0.8, 16);
  assert_refused (final, TPU_ERROR_DECODER, "not within 0 and 1");
  final->source.family = "yolo-end-to-end";
  fake_put (final, 0, 0, 1, CENTRE, 0.8, 16);
  assert_refused (final, TPU_ERROR_DECODER, "do not fit");
  fill_cells (v8, CELLS, 1, CELLS, FALSE);
  v8->source.family = "yolov5";
  assert_refused (v8, TPU_ERROR_DECODER, "no objectness");
}
GST_END_TEST;

TEST_SUITE (boxes, test_a_score_above_1_is_an_error_and_is_not_clamped,
            test_a_trial_tells_the_order_of_the_columns,
            test_yolo_nas_and_v7_are_told_apart_after_an_empty_trial,
            test_caffes_rows_end_at_a_negative_image,
            test_an_order_that_nothing_tells_is_refused_until_it_is_described,
            test_dense_rows_are_suppressed_in_either_format,
            test_mmdeploy_has_the_classes_in_a_layer_and_does_not_tell_its_preprocessing,
            test_mmdeploy_may_have_an_angle_or_keypoints,
            test_only_a_publishers_own_layout_gets_its_preprocessing,
            test_mask_r_cnn_has_masks_over_the_picture_or_over_each_box,
            test_an_output_that_is_not_read_is_named,
            test_turned_boxes_are_suppressed_by_their_own_overlap,
            test_final_rows_may_end_with_an_angle,
            test_yolov5_face_has_its_keypoints_before_the_classes,
            test_a_named_decoder_is_refused_where_the_outputs_say_otherwise);
