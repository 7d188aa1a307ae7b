/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "support/tpu-test-attributes.h"
#include "tpu-fake-model.h"

/* Wider than high, so that a swap of the two shows. It has 960 + 240 + 60 cells. */
#define INPUT "images float32 1,3,192,320"
#define WIDTH 320
#define HEIGHT 192
#define CELLS 1260

/* A dense head in output 0. */
typedef struct {
  Fake *fake;
  guint rows, columns;
  gboolean planar;
  gdouble x_unit, y_unit; /* pixels in one unit of the output */
} Head;

static Head
head_of (Fake *fake, gboolean ratios)
{
  const gint64 *dims = ((TpuTensor *) fake->outputs->pdata[0])->layer.shape.dims;

  return (Head){ fake,
                 MAX (dims[1], dims[2]),
                 MIN (dims[1], dims[2]),
                 dims[2] > dims[1],
                 ratios ? WIDTH : 1,
                 ratios ? HEIGHT : 1 };
}

static void
set_value (const Head *head, guint row, guint column, gdouble value)
{
  fake_store (head->fake, 0,
              head->planar ? column * head->rows + row : row * head->columns + column, value);
}

static void
set_point (const Head *head, guint row, guint column, gdouble x, gdouble y)
{
  set_value (head, row, column, x / head->x_unit);
  set_value (head, row, column + 1, y / head->y_unit);
}

static void
set_box (const Head *head, guint row, gdouble x, gdouble y, gdouble width, gdouble height)
{
  set_point (head, row, 0, x, y);
  set_point (head, row, 2, width, height);
}

static void
fill_column (const Head *head, guint column, gdouble value)
{
  for (guint row = 0; row < head->rows; row++)
    set_value (head, row, column, value);
}

/* As a trained model does where it sees nothing: a box, and any keypoints, at each cell. */
static void
fill_cells (const Head *head, guint n_keypoints, guint keypoint_size)
{
  guint row = 0;

  for (guint stride = 8; stride <= 32; stride *= 2) {
    for (guint i = 0; i < head->rows / CELLS * (WIDTH / stride) * (HEIGHT / stride); i++, row++) {
      guint column = i % (WIDTH / stride), line = i / (WIDTH / stride) % (HEIGHT / stride);
      gdouble x = (column + 0.5) * stride, y = (line + 0.5) * stride;

      set_box (head, row, x, y, 2 * stride, 2 * stride);
      for (guint k = 1; k <= n_keypoints; k++)
        set_point (head, row, head->columns - k * keypoint_size, x + 3, y - 2);
    }
  }
}

static void
set_ultralytics (Fake *fake, const gchar *task)
{
  fake_set_metadata (fake, "task", task, "names", "{0: 'cat', 1: \"it's\", 2: 'dog'}", NULL);
}

GST_START_TEST (test_v8_gives_the_same_boxes_in_every_layout_and_type)
{
  static const struct {
    const gchar *layer;
    gboolean ratios;
  } exports[] = {
    { "out float32 1,7,1260", FALSE },
    { "out float32 1,1260,7", FALSE },
    { "out float32 1,7,1260", TRUE },
    { "out float16 1,7,1260", FALSE },
    { "out float16 1,1260,7", TRUE },
    { "out int8 1,7,1260 0.00416667 -120", TRUE },
    { "out uint8 1,1260,7 0.00416667 3", TRUE },
    { "out int16 1,7,1260 0.0001 0", TRUE },
  };

  for (guint i = 0; i < G_N_ELEMENTS (exports); i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, exports[i].layer, NULL);
    Head head = head_of (fake, exports[i].ratios);

    fill_cells (&head, 0, 0);
    assert_family (fake, "yolov8");
    set_box (&head, 3, 80, 48, 40, 24);
    set_value (&head, 3, 4, 0.6);
    set_box (&head, CELLS - 1, 240, 96, 80, 48);
    set_value (&head, CELLS - 1, 6, 0.9);
    set_value (&head, 500, 5, 0.2);

    fail_unless_equals_int (fake_decode (fake)->objects->len, 2);
    assert_object (fake, 0, 2, 0.9, 200, 72, 80, 48);
    assert_object (fake, 1, 0, 0.6, 60, 36, 40, 24);
    fail_unless_equals_int (fake->n_trials, 1);
  }
}
GST_END_TEST;

GST_START_TEST (test_ultralytics_metadata_leaves_nothing_to_assume)
{
  g_autoptr (Fake) fake = fake_new ("images float32 ?1,3,?1,?1", "out float32 ?1,7,?1260", NULL);
  Head head = head_of (fake, FALSE);
  TpuConvertSpec spec;

  set_ultralytics (fake, "detect");
  fake_set_metadata (fake, "imgsz", "[192, 320]", "args", "{'nms': False, 'opset': None}", NULL);
  assert_family (fake, "yolov8");
  fail_unless_equals_string (fake_notes (fake, NULL), "");
  spec = fake_spec (fake);
  fail_unless (spec.width == WIDTH && spec.height == HEIGHT && spec.planar);
  fail_unless (spec.fit == TPU_FIT_LETTERBOX && !spec.top_left && spec.pad == 114);
  fail_unless (spec.order == TPU_ORDER_RGB && spec.mean[0] == 0 && spec.std[2] == 255);

  set_box (&head, 0, 80, 48, 40, 24);
  set_value (&head, 0, 5, 0.6);
  fake_decode (fake);
  fail_unless_equals_string (fake_object (fake, 0)->what.label, "it's");
}
GST_END_TEST;

GST_START_TEST (test_suppression_is_within_each_class)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "out float32 1,7,1260", NULL);
  Head head = head_of (fake, FALSE);

  assert_family (fake, "yolov8");
  for (guint row = 0; row < 3; row++) {
    set_box (&head, row, 100 + 2 * row, 100, 40, 40);
    set_value (&head, row, row == 2 ? 5 : 4, 0.9 - 0.1 * row);
  }
  fail_unless_equals_int (fake_decode (fake)->objects->len, 2);
  assert_object (fake, 1, 1, 0.7, 84, 80, 40, 40);

  fake->settings.iou_threshold = 0.95f;
  fail_unless_equals_int (fake_decode (fake)->objects->len, 3);
  fake->settings.threshold = 0.75f;
  fail_unless_equals_int (fake_decode (fake)->objects->len, 2);
  fake->settings.top_k = 1;
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 0, 0.9, 80, 80, 40, 40);
}
GST_END_TEST;

GST_START_TEST (test_v5_multiplies_by_objectness)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "output float32 1,3780,8", "a float32 1,3,24,40,8",
                                    "b float32 1,3,12,20,8", "c float32 1,3,6,10,8", NULL);
  Head head = head_of (fake, FALSE);

  assert_family (fake, "yolov5");
  set_box (&head, 3000, 80, 48, 40, 24);
  fake_put (fake, 0, 3000 * 8 + 4, 1, 0.8, 0.1, 0.75, 0.2);
  set_box (&head, 7, 200, 48, 40, 24);
  fake_put (fake, 0, 7 * 8 + 4, 1, 0.4, 0.5, 0, 0);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 1, 0.6, 60, 36, 40, 24);
}
GST_END_TEST;

GST_START_TEST (test_raw_maps_ask_for_another_export)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "a float32 1,3,24,40,8", "b float32 1,3,12,20,8",
                                    "c float32 1,3,6,10,8", NULL);

  assert_refused (fake, TPU_ERROR_DECODER, "--grid");
}
GST_END_TEST;

GST_START_TEST (test_yolox_adds_the_grid)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "output float32 1,1260,7", NULL);
  Head head = head_of (fake, FALSE);
  TpuConvertSpec spec;

  fill_column (&head, 2, 1.7);
  fill_column (&head, 3, -0.2);
  assert_family (fake, "yolox");
  spec = fake_spec (fake);
  fail_unless (spec.top_left && spec.order == TPU_ORDER_BGR && spec.std[0] == 1);

  /* Cell 3, 2 at stride 16. */
  fake_put (fake, 0, (960 + 2 * 20 + 3) * 7, 1, 0.5, 0.25, log (4), log (2), 0.9, 0, 1);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 1, 0.9, 24, 20, 64, 32);
}
GST_END_TEST;

GST_START_TEST (test_a_trial_tells_heads_of_one_shape_apart)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "output float32 1,1260,9", NULL);
  Head head = head_of (fake, FALSE);

  assert_refused (fake, TPU_ERROR_DECODER, "decoder=yolov8 or decoder=yolox");
  assert_contains (fake->error->message, "'output' float32 [1,1260,9]");

  fill_cells (&head, 0, 0);
  assert_family (fake, "yolov8");
  fill_column (&head, 6, 0.4);
  assert_family (fake, "yolox");
  fake_put (fake, 0, 0, 1, 80, 48, 40, 24, 0.9, 0, 1);
  fake_decode (fake);
  assert_object (fake, 0, 1, 0.9, 60, 36, 40, 24);
  fill_column (&head, 4, 1);
  assert_family (fake, "yolov5");
}
GST_END_TEST;

GST_START_TEST (test_columns_that_are_not_scores_fit_no_family)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "output float32 1,8,1260", NULL);
  Head head = head_of (fake, FALSE);

  fill_cells (&head, 0, 0);
  fill_column (&head, 7, -7);
  assert_refused (fake, TPU_ERROR_DECODER, "fit no family");
  set_ultralytics (fake, "caption");
  assert_refused (fake, TPU_ERROR_DECODER, "the task caption");
}
GST_END_TEST;

GST_START_TEST (test_end_to_end_rows_are_corners)
{
  static const gchar *const layers[] = { "out float32 1,300,6", "out float32 1,6,300" };

  for (guint i = 0; i < 4; i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, layers[i % 2], NULL);
    Head head = head_of (fake, i >= 2);

    assert_family (fake, "yolo-end-to-end");
    for (guint row = 0; row < 2; row++) {
      set_box (&head, row, 60, 36, 100, 60);
      set_value (&head, row, 4, 0.5 + 0.25 * row);
      set_value (&head, row, 5, 17);
    }
    fail_unless_equals_int (fake_decode (fake)->objects->len, 2);
    assert_object (fake, 0, 17, 0.75, 60, 36, 40, 24);
  }
}
GST_END_TEST;

GST_START_TEST (test_one_detector_exported_three_ways_gives_the_same_boxes)
{
  /* Dense, end to end, and with suppression in the graph. */
  static const gchar *const exports[][3] = {
    { "out float32 1,7,1260", "end2end", "False" },
    { "out float32 1,300,6", "end2end", "True" },
    { "out float32 1,300,6", "args", "{'nms': True}" },
  };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (exports); i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, exports[i / 2][0], NULL);

    if (i % 2) {
      set_ultralytics (fake, "detect");
      fake_set_metadata (fake, exports[i / 2][1], exports[i / 2][2], NULL);
    }
    assert_family (fake, i < 2 ? "yolov8" : "yolo-end-to-end");
    if (i < 2) {
      fake_put (fake, 0, 7, CELLS, 80, 48, 40, 24, 0.6);
      fake_put (fake, 0, 8, CELLS, 81, 48, 40, 24, 0.5);
      fake_put (fake, 0, 900, CELLS, 240, 96, 80, 48, 0, 0, 0.9);
    } else {
      fake_put (fake, 0, 0, 1, 200, 72, 280, 120, 0.9, 2, 60, 36, 100, 60, 0.6, 0);
    }
    fail_unless_equals_int (fake_decode (fake)->objects->len, 2);
    assert_object (fake, 0, 2, 0.9, 200, 72, 80, 48);
    assert_object (fake, 1, 0, 0.6, 60, 36, 40, 24);
  }
}
GST_END_TEST;

GST_START_TEST (test_300_by_6_is_never_guessed)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "out float32 1,300,6", NULL);

  fake_put (fake, 0, 0, 1, 0.5, 0.5, 0.25, 0.25, 0.9, 2);
  assert_family (fake, "detr");
  fake_decode (fake);
  assert_object (fake, 0, 2, 0.9, 120, 72, 80, 48);

  fake->source.trial = NULL;
  assert_refused (fake, TPU_ERROR_DECODER, "decoder=yolo-end-to-end or decoder=detr");
  set_ultralytics (fake, "detect");
  assert_family (fake, "yolo-end-to-end");
  fake_set_metadata (fake, "head", "RTDETRDecoder", NULL);
  assert_family (fake, "detr");
  fail_unless_equals_int (fake_spec (fake).fit, TPU_FIT_STRETCH);
}
GST_END_TEST;

GST_START_TEST (test_v7_with_nms_gives_any_number_of_rows)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "output float32 ?0,7", NULL);

  assert_family (fake, "yolo-end-to-end");
  fail_unless_equals_int (fake_decode (fake)->objects->len, 0);
  fake_reshape (fake, 0, "output float32 2,7");
  fake_put (fake, 0, 7, 1, 0, 60, 36, 100, 60, 5, 0.8);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
  assert_object (fake, 0, 5, 0.8, 60, 36, 40, 24);

  fake_reshape (fake, 0, "output float32 1,7");
  fake_store (fake, 0, 3, 1);
  assert_family (fake, "classification");
}
GST_END_TEST;

GST_START_TEST (test_keypoints_are_found_without_metadata)
{
  static const struct {
    const gchar *layer;
    guint count, size;
    gboolean ratios;
  } exports[] = {
    { "out float32 1,56,1260", 17, 3, FALSE }, { "out float32 1,1260,56", 17, 3, TRUE },
    { "out float32 1,18,1260", 4, 3, TRUE },   { "out float32 1,17,1260", 6, 2, FALSE },
    { "out float32 1,3780,57", 17, 3, FALSE },
  };

  for (guint i = 0; i < G_N_ELEMENTS (exports); i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, exports[i].layer, NULL);
    Head head = head_of (fake, exports[i].ratios);
    guint last = head.columns - exports[i].size;

    fill_cells (&head, exports[i].count, exports[i].size);
    assert_family (fake, head.rows == CELLS ? "yolov8" : "yolov5");
    assert_contains (fake_notes (fake, NULL), "Set keypoints");
    set_value (&head, 9, 4, 0.9);
    if (head.rows != CELLS)
      set_value (&head, 9, 5, 1);
    set_value (&head, 9, head.columns - 1, 0.7);
    set_point (&head, 9, last, 300, 20);

    fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
    fail_unless_equals_int (count_of (fake_object (fake, 0), KEYPOINTS), exports[i].count);
    assert_keypoint (fake_object (fake, 0), exports[i].count - 1, 300, 20,
                     exports[i].size == 3 ? 0.7 : -1);
  }
}
GST_END_TEST;

GST_START_TEST (test_keypoints_past_the_edge_are_not_the_bins_of_raw_maps)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "out float32 1,1260,56", NULL);
  Head head = head_of (fake, TRUE);

  fill_cells (&head, 17, 3);
  set_value (&head, 0, 26, -0.2);
  assert_family (fake, "yolov8");
}
GST_END_TEST;

GST_START_TEST (test_52_classes_are_not_a_pose)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "out float32 1,56,1260", NULL);
  Head head = head_of (fake, FALSE);

  fill_cells (&head, 0, 0);
  assert_family (fake, "yolov8");
  set_value (&head, 0, 55, 0.9);
  fake_decode (fake);
  fail_unless_equals_int (fake_object (fake, 0)->what.index, 51);
  fail_unless (count_of (fake_object (fake, 0), KEYPOINTS) == 0);
}
GST_END_TEST;

GST_START_TEST (test_keypoints_may_be_pixels_beside_normalised_boxes)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "out float32 1,300,10", NULL);

  set_ultralytics (fake, "pose");
  fake_set_metadata (fake, "kpt_shape", "(2, 2)", "kpt_names", "{0: ['head', 'tail']}", "args",
                     "{'nms': True}", NULL);
  assert_family (fake, "yolo-end-to-end");
  fake_put (fake, 0, 0, 1, 0.25, 0.25, 0.5, 0.5, 0.9, 2, 90, 50, 150, 90);
  fake_decode (fake);
  assert_object (fake, 0, 2, 0.9, 80, 48, 80, 48);
  assert_keypoint (fake_object (fake, 0), 1, 150, 90, -1);
  fail_unless_equals_string (keypoint_of (fake_object (fake, 0), 1)->name, "tail");
}
GST_END_TEST;

GST_START_TEST (test_numbered_keypoints_have_no_names)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "out float32 1,300,10", NULL);

  set_ultralytics (fake, "pose");
  fake_set_metadata (fake, "kpt_shape", "(2, 2)", "kpt_names", "{0: ['0', '1']}", "args",
                     "{'nms': True}", NULL);
  assert_family (fake, "yolo-end-to-end");
  fake_put (fake, 0, 0, 1, 0.25, 0.25, 0.5, 0.5, 0.9, 2, 90, 50, 150, 90);
  fake_decode (fake);
  assert_keypoint (fake_object (fake, 0), 1, 150, 90, -1);
  fail_unless (keypoint_of (fake_object (fake, 0), 1)->name == NULL);
}
GST_END_TEST;

GST_START_TEST (test_masks_in_every_layout)
{
  static const struct {
    const gchar *family, *head, *prototypes;
    gboolean planar;
    gdouble row[8];
  } exports[] = {
    { "yolov8",
      "out float32 1,7,1260",
      "p float32 1,2,48,80",
      TRUE,
      { 120, 80, 160, 80, 0.9, 0.5, 2 } },
    { "yolov8",
      "out float32 1,1260,7",
      "p int8 1,48,80,2 0.1 -3",
      FALSE,
      { 120, 80, 160, 80, 0.9, 0.5, 2 } },
    { "yolov5",
      "out float32 1,3780,8",
      "p float16 1,2,48,80",
      TRUE,
      { 120, 80, 160, 80, 0.9, 1, 0.5, 2 } },
    { "yolo-end-to-end",
      "out float32 1,300,8",
      "p float32 1,48,80,2",
      FALSE,
      { 40, 40, 200, 120, 0.9, 0, 0.5, 2 } },
  };

  for (guint i = 0; i < G_N_ELEMENTS (exports); i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, exports[i].head, exports[i].prototypes, NULL);
    Head head = head_of (fake, FALSE);
    const guint8 *cells;

    assert_family (fake, exports[i].family);
    for (guint column = 0; column < head.columns; column++)
      set_value (&head, 0, column, exports[i].row[column]);
    /* The sum is 1 left of pixel 80 and above pixel 100, and -1 elsewhere. */
    for (guint cell = 0; cell < 48 * 80; cell++)
      fake_put (fake, 1, exports[i].planar ? cell : 2 * cell, exports[i].planar ? 48 * 80 : 1, -2,
                cell % 80 < 20 && cell / 80 < 25);

    fake_decode (fake);
    assert_object (fake, 0, 0, 0.9, 40, 40, 160, 80);
    assert_near (tpu_mask_get_area (mask_of (fake_object (fake, 0)), &fake_object (fake, 0)->box),
                 40 * 60, 5);
    cells = g_bytes_get_data (mask_of (fake_object (fake, 0))->cells, NULL);
    fail_unless (cells[39] == 1 && cells[40] == 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_prototypes_may_come_first)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "p float32 1,1,48,80", "out float32 1,6,1260", NULL);

  assert_family (fake, "yolov8");
  fake_fill (fake, 0, 1);
  /* The box runs past the input's corner. */
  fake_put (fake, 1, 0, CELLS, 310, 190, 40, 24, 0.9, 1);
  fake_decode (fake);
  assert_near (tpu_mask_get_area (mask_of (fake_object (fake, 0)), &fake_object (fake, 0)->box),
               30 * 14, 1);
}
GST_END_TEST;

GST_START_TEST (test_mask_weights_without_prototypes_are_not_scores)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "out float32 1,9,1260", NULL);

  set_ultralytics (fake, "segment");
  assert_family (fake, "yolov8");
  fake_put (fake, 0, 0, CELLS, 80, 48, 40, 24, 0, 0.6, 0, 0.9, 0.9);
  fake_decode (fake);
  assert_object (fake, 0, 1, 0.6, 60, 36, 40, 24);
  fail_unless (!mask_of (fake_object (fake, 0)));
}
GST_END_TEST;

GST_START_TEST (test_scores_quantised_with_pixels_are_warned_of)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "out int8 1,7,1260 1.3 -128", NULL);
  g_autoptr (Fake) hidden = fake_new (INPUT, "out float32 1,7,1260", NULL);
  Head head = head_of (fake, FALSE), inner = head_of (hidden, FALSE);
  gfloat *values = ((TpuTensor *) hidden->outputs->pdata[0])->data;

  fill_cells (&head, 0, 0);
  set_value (&head, 0, 4, 1.3);
  assert_family (fake, "yolov8");
  assert_contains (fake_notes (fake, NULL), "WARNING The export quantised boxes in pixels");
  fail_unless (strstr (fake->notes, "WARNING") == g_strrstr (fake->notes, "WARNING"));
  fake_decode (fake);
  fail_unless (fake_object (fake, 0)->what.score == 1);

  /* The same, where the graph dequantises it at the end. */
  fill_cells (&inner, 0, 0);
  assert_family (hidden, "yolov8");
  fail_if (strstr (fake_notes (hidden, NULL), "WARNING"));
  for (guint i = 0; i < 4 * CELLS; i++)
    values[i] = roundf (values[i] / 1.3f) * 1.3f;
  assert_family (hidden, "yolov8");
  assert_contains (fake_notes (hidden, NULL), "in steps of 1.3,");
}
GST_END_TEST;

GST_START_TEST (test_a_named_family_needs_no_grid)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "out float32 1,9,50", NULL);

  assert_refused (fake, TPU_ERROR_DECODER, "fit no family");
  fake_describe (fake, "[output]\ndecoder=yolov8\nbox-format=xywh\nbox-units=pixels\n");
  assert_family (fake, "yolov8");
  fake_put (fake, 0, 49, 50, 0, 0, 2, 1, 0, 0.9);
  fake_decode (fake);
  assert_object (fake, 0, 1, 0.9, 0, 0, 2, 1);
}
GST_END_TEST;

GST_START_TEST (test_end_to_end_refuses_cocos_list_with_gaps)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "out float32 1,300,6", NULL);

  head_of (fake, TRUE);
  fake_set_coco_labels (fake, NULL, 80);
  assert_family (fake, "yolo-end-to-end");
  fake_set_labels (fake, NULL, 90);
  assert_family (fake, "yolo-end-to-end");
  fake_set_coco_labels (fake, NULL, 90);
  assert_refused (fake, TPU_ERROR_LABELS, "the list of 80");
  fake_describe (fake, "[output]\nlabel-offset=0\n");
  assert_family (fake, "yolo-end-to-end");
}
GST_END_TEST;

static Suite *
yolo_suite (void)
{
  Suite *suite = suite_create ("yolo");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_v8_gives_the_same_boxes_in_every_layout_and_type);
  tcase_add_test (general, test_ultralytics_metadata_leaves_nothing_to_assume);
  tcase_add_test (general, test_suppression_is_within_each_class);
  tcase_add_test (general, test_v5_multiplies_by_objectness);
  tcase_add_test (general, test_raw_maps_ask_for_another_export);
  tcase_add_test (general, test_yolox_adds_the_grid);
  tcase_add_test (general, test_a_trial_tells_heads_of_one_shape_apart);
  tcase_add_test (general, test_columns_that_are_not_scores_fit_no_family);
  tcase_add_test (general, test_end_to_end_rows_are_corners);
  tcase_add_test (general, test_one_detector_exported_three_ways_gives_the_same_boxes);
  tcase_add_test (general, test_300_by_6_is_never_guessed);
  tcase_add_test (general, test_v7_with_nms_gives_any_number_of_rows);
  tcase_add_test (general, test_keypoints_are_found_without_metadata);
  tcase_add_test (general, test_keypoints_past_the_edge_are_not_the_bins_of_raw_maps);
  tcase_add_test (general, test_52_classes_are_not_a_pose);
  tcase_add_test (general, test_keypoints_may_be_pixels_beside_normalised_boxes);
  tcase_add_test (general, test_numbered_keypoints_have_no_names);
  tcase_add_test (general, test_masks_in_every_layout);
  tcase_add_test (general, test_prototypes_may_come_first);
  tcase_add_test (general, test_mask_weights_without_prototypes_are_not_scores);
  tcase_add_test (general, test_scores_quantised_with_pixels_are_warned_of);
  tcase_add_test (general, test_a_named_family_needs_no_grid);
  tcase_add_test (general, test_end_to_end_refuses_cocos_list_with_gaps);
  return suite;
}

GST_CHECK_MAIN (yolo);
