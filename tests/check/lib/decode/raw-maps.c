/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-fake-model.h"

/* Not square, and no multiple of 64, so that the coarsest of four grids is rounded up. */
#define WIDTH 160
#define HEIGHT 96
#define INPUT "images float32 1,3,96,160"

/* The object lies in this cell of the second level, whose stride is 16. */
#define LEVEL 1
#define CELL_X 5
#define CELL_Y 3

typedef enum {
  NCHW,
  NHWC,
  FLAT,   /* [1,cells,channels] */
  JOINED, /* the same, with all levels in one layer */
} Form;

typedef struct {
  Fake *fake;
  Form form;
  guint n_levels, n_layers;
  guint widths[4];
} Maps;

static guint
count_across (guint pixels, guint level)
{
  return (pixels + (8U << level) - 1) / (8U << level);
}

static guint
count_cells (guint level)
{
  return count_across (WIDTH, level) * count_across (HEIGHT, level);
}

static guint
count_cells_before (guint level)
{
  return level == 0 ? 0 : count_cells_before (level - 1) + count_cells (level - 1);
}

static void
add_layer (Fake *fake, const gchar *shape)
{
  const guint index = fake->outputs->len;
  g_autofree gchar *layer = g_strdup_printf ("y%u float32 %s", index, shape);

  fake_reshape (fake, index, layer);
  g_array_append_val (fake->signature.outputs, ((TpuTensor *) fake->outputs->pdata[index])->layer);
}

/* @per_cell: the rows of a flat layer for each cell, which share its width */
static void
maps_make (Maps *maps, guint per_cell)
{
  maps->fake = fake_new (INPUT, NULL);
  while (maps->n_layers < G_N_ELEMENTS (maps->widths) && maps->widths[maps->n_layers])
    maps->n_layers++;
  for (guint i = 0; i < maps->n_layers * (maps->form == JOINED ? 1 : maps->n_levels); i++) {
    const guint level = i / maps->n_layers, width = maps->widths[i % maps->n_layers];
    const guint across = count_across (WIDTH, level), down = count_across (HEIGHT, level);
    g_autofree gchar *shape =
        maps->form == NCHW   ? g_strdup_printf ("1,%u,%u,%u", width, down, across)
        : maps->form == NHWC ? g_strdup_printf ("1,%u,%u,%u", down, across, width)
        : maps->form == FLAT
            ? g_strdup_printf ("1,%u,%u", per_cell * down * across, width / per_cell)
            : g_strdup_printf ("1,%u,%u", count_cells_before (maps->n_levels), width);

    add_layer (maps->fake, shape);
  }
}

static void
store (const Maps *maps, guint level, guint layer, guint cell, guint channel, gdouble value)
{
  if (maps->form == JOINED)
    cell += count_cells_before (level);
  fake_store (maps->fake, layer + (maps->form == JOINED ? 0 : level * maps->n_layers),
              maps->form == NCHW ? channel * count_cells (level) + cell
                                 : cell * maps->widths[layer] + channel,
              value);
}

/* Sets @count channels from @first in every cell. */
static void
fill (const Maps *maps, guint layer, guint first, guint count, gdouble value)
{
  for (guint level = 0; level < maps->n_levels; level++) {
    for (guint i = 0; i < count_cells (level) * count; i++)
      store (maps, level, layer, i / count, first + i % count, value);
  }
}

/* Sets a channel of the object's cell. */
static void
set (const Maps *maps, guint layer, guint channel, gdouble value)
{
  store (maps, LEVEL, layer, CELL_Y * count_across (WIDTH, LEVEL) + CELL_X, channel, value);
}

/* Makes the object's distances 1, 2, 3 and 1.5 strides: left, up, right and down. */
static void
set_distances (const Maps *maps, guint layer, guint first, guint bins)
{
  static const gdouble distances[] = { 1, 2, 3, 1.5 };

  fill (maps, layer, first, 4 * bins, 1.5);
  for (guint side = 0; side < 4; side++) {
    if (bins == 1) {
      set (maps, layer, first + side, distances[side]);
    } else {
      set (maps, layer, first + side * bins + (guint) floor (distances[side]), 30);
      set (maps, layer, first + side * bins + (guint) ceil (distances[side]), 30);
    }
  }
}

static gdouble
to_logit (gdouble probability)
{
  return log (probability / (1 - probability));
}

/* @offset: where in the cell the distances start */
static void
assert_the_object (const Maps *maps, gint class_index, gdouble offset)
{
  assert_family (maps->fake, "raw-maps");
  fail_unless_equals_int (fake_decode (maps->fake)->objects->len, 1);
  assert_object (maps->fake, 0, class_index, 0.8, 16 * (CELL_X + offset - 1),
                 16 * (CELL_Y + offset - 2), 64, 56);
}

GST_START_TEST (test_yolos_cut_for_hailo_and_rockchip)
{
  /* With 64 classes, or 4, only the values tell the scores from the boxes. */
  static const guint sizes[][2] = { { 16, 3 }, { 16, 64 }, { 16, 1 }, { 1, 4 }, { 17, 2 } };

  for (guint i = 0; i < 4 * G_N_ELEMENTS (sizes); i++) {
    const guint bins = sizes[i / 4][0], classes = sizes[i / 4][1], has_sum = i % 2;
    Maps maps = { .form = i / 2 % 2, .n_levels = 3, .widths = { 4 * bins, classes, has_sum } };

    maps_make (&maps, 1);
    set_distances (&maps, 0, 0, bins);
    fill (&maps, 1, 0, classes, has_sum ? 0 : -9);
    set (&maps, 1, classes - 1, has_sum ? 0.8 : to_logit (0.8));
    if (has_sum)
      set (&maps, 2, 0, 0.8);
    assert_the_object (&maps, (gint) classes - 1, 0.5);
    fail_unless_equals_int (fake_spec (maps.fake).pad, 114);
    fake_free (maps.fake);
  }
}
GST_END_TEST;

GST_START_TEST (test_hailos_pose_has_raw_keypoints_and_rockchips_decoded_ones)
{
  Maps hailo = { .form = NHWC, .n_levels = 3, .widths = { 64, 1, 51 } };
  Maps rockchip = { .form = NCHW, .n_levels = 3, .widths = { 65 } };
  const guint cells = count_cells_before (3);

  maps_make (&hailo, 1);
  set_distances (&hailo, 0, 0, 16);
  fill (&hailo, 1, 0, 1, -9);
  set (&hailo, 1, 0, to_logit (0.8));
  set (&hailo, 2, 48, 0.5);
  set (&hailo, 2, 49, -0.25);
  assert_the_object (&hailo, 0, 0.5);
  assert_keypoint (fake_object (hailo.fake, 0), 16, 96, 40, 0.5);
  fake_free (hailo.fake);

  maps_make (&rockchip, 1);
  add_layer (rockchip.fake, "1,17,3,315");
  set_distances (&rockchip, 0, 0, 16);
  fill (&rockchip, 0, 64, 1, -9);
  set (&rockchip, 0, 64, to_logit (0.8));
  for (guint i = 0; i < 51 * cells; i++)
    fake_store (rockchip.fake, 3, i, i / cells % 3 == 2 ? 0.1 : 50);
  fake_put (rockchip.fake, 3, 48 * cells + count_cells (0) + 10 * CELL_Y + CELL_X, cells, 96, 40,
            0.5);
  assert_the_object (&rockchip, 0, 0.5);
  assert_keypoint (fake_object (rockchip.fake, 0), 16, 96, 40, 0.5);
  fake_free (rockchip.fake);
}
GST_END_TEST;

GST_START_TEST (test_rockchips_turned_boxes_have_one_layer_of_angles)
{
  Maps maps = { .form = NCHW, .n_levels = 3, .widths = { 66 } };

  maps_make (&maps, 1);
  add_layer (maps.fake, "1,1,315");
  set_distances (&maps, 0, 0, 16);
  fill (&maps, 0, 64, 2, -9);
  set (&maps, 0, 65, to_logit (0.8));
  /* A quarter turn: the centre, 16 to the right and 4 up, comes to lie 4 to the right and 16 down.
   */
  fake_fill (maps.fake, 3, 0.75);
  assert_family (maps.fake, "raw-maps");
  fake_decode (maps.fake);
  assert_object (maps.fake, 0, 1, 0.8, 92 - 28, 72 - 32, 56, 64);
  fail_unless (fake_object (maps.fake, 0)->has_corners);
  fake_free (maps.fake);
}
GST_END_TEST;

GST_START_TEST (test_masks_come_from_weights_in_each_map)
{
  Maps maps = { .form = NCHW, .n_levels = 3, .widths = { 64, 3, 1, 32 } };
  const TpuObject *object;

  maps_make (&maps, 1);
  add_layer (maps.fake, "1,32,24,40");
  set_distances (&maps, 0, 0, 16);
  set (&maps, 1, 2, 0.8);
  set (&maps, 2, 0, 0.8);
  set (&maps, 3, 7, 2);
  fake_fill (maps.fake, 12, 1);
  assert_the_object (&maps, 2, 0.5);
  object = fake_object (maps.fake, 0);
  assert_near (
      tpu_mask_get_area (tpu_attributes_get_item (object->attributes, TPU_ATTRIBUTE_MASK, 0),
                         &object->box),
      64 * 56, 1);
  fake_free (maps.fake);
}
GST_END_TEST;

GST_START_TEST (test_nanodet_and_picodet_differ_in_their_cells_and_their_pictures)
{
  static const struct {
    Form form;
    guint n_levels;
    gdouble offset;
    TpuOrder order;
    TpuFit fit;
  } exports[] = {
    { FLAT, 3, 0.5, TPU_ORDER_BGR, TPU_FIT_LETTERBOX },
    { JOINED, 3, 0.5, TPU_ORDER_BGR, TPU_FIT_LETTERBOX },
    { JOINED, 4, 0, TPU_ORDER_BGR, TPU_FIT_STRETCH },
    { FLAT, 4, 0.5, TPU_ORDER_RGB, TPU_FIT_STRETCH },
  };

  for (guint i = 0; i < G_N_ELEMENTS (exports); i++) {
    const gboolean joined = exports[i].form == JOINED;
    Maps maps = { .form = exports[i].form,
                  .n_levels = exports[i].n_levels,
                  .widths = { joined ? 37 : 5, joined ? 0 : 32 } };

    maps_make (&maps, 1);
    set_distances (&maps, !joined, joined ? 5 : 0, 8);
    set (&maps, 0, 4, 0.8);
    assert_the_object (&maps, 4, exports[i].offset);
    fail_unless_equals_int (fake_spec (maps.fake).order, exports[i].order);
    fail_unless_equals_int (fake_spec (maps.fake).fit, exports[i].fit);
    fake_free (maps.fake);
  }
}
GST_END_TEST;

GST_START_TEST (test_scrfd_has_two_anchors_in_each_cell)
{
  for (Form form = NCHW; form <= FLAT; form++) {
    Maps maps = { .form = form, .n_levels = 3, .widths = { 2, 8, 20 } };

    maps_make (&maps, 2);
    set (&maps, 0, 1, 0.8);
    set_distances (&maps, 1, 4, 1);
    set (&maps, 2, 18, 1.5);
    set (&maps, 2, 19, -1);
    set (&maps, 2, 0, -1);
    store (&maps, 0, 2, 0, 0, -1);
    fill (&maps, 1, 0, 4, 2);
    assert_the_object (&maps, 0, 0);
    assert_keypoint (fake_object (maps.fake, 0), 4, 104, 32, -1);
    fail_unless (fake_spec (maps.fake).top_left && fake_spec (maps.fake).std[0] == 128);
    fake_free (maps.fake);
  }
}
GST_END_TEST;

GST_START_TEST (test_anchors_must_be_described)
{
  for (guint i = 0; i < 4; i++) {
    const gboolean logits = i % 2;
    Maps maps = { .form = i / 2, .n_levels = 3, .widths = { 21 } };

    maps_make (&maps, 1);
    for (guint first = 0; first < 21; first += 7) {
      fill (&maps, 0, first, 4, logits ? 0 : 0.5);
      fill (&maps, 0, first + 4, 3, logits ? -9 : 0);
    }
    assert_refused (maps.fake, TPU_ERROR_DECODER, "anchors=");
    fake_describe (maps.fake, "[output]\nanchors=10,13,16,30\n");
    assert_refused (maps.fake, TPU_ERROR_DECODER, "shared equally");
    fake_describe (maps.fake, "[output]\nanchors=yolov5\n");
    assert_family (maps.fake, "raw-maps");
    /* The level's second anchor is 62x45. */
    set (&maps, 0, 7, logits ? to_logit (0.75) : 0.75);
    set (&maps, 0, 10, logits ? to_logit (0.25) : 0.25);
    set (&maps, 0, 11, logits ? to_logit (0.8) : 0.8);
    set (&maps, 0, 13, logits ? 20 : 1);
    fail_unless_equals_int (fake_decode (maps.fake)->objects->len, 1);
    assert_object (maps.fake, 0, 1, 0.8, 96 - 31, 56 - 5.625, 62, 11.25);
    fake_free (maps.fake);
  }
}
GST_END_TEST;

GST_START_TEST (test_yolox_has_objectness_in_one_layer_or_in_three)
{
  for (guint split = 0; split < 2; split++) {
    Maps maps = { .n_levels = 3, .widths = { split ? 4 : 8, split, 3 * split } };

    maps_make (&maps, 1);
    fill (&maps, 0, 0, 4, -0.5);
    if (split)
      fill (&maps, 1, 0, 1, -9);
    set (&maps, 0, 0, 1.5);
    set (&maps, 0, 1, 0.25);
    set (&maps, 0, 2, log (4));
    set (&maps, 0, 3, log (3.5));
    set (&maps, split, split ? 0 : 4, split ? to_logit (0.8) : 0.8);
    set (&maps, 2 * split, split ? 2 : 7, split ? 20 : 1);
    assert_the_object (&maps, 2, 0.5);
    fail_unless_equals_int (fake_spec (maps.fake).order, TPU_ORDER_BGR);
    fake_free (maps.fake);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_description_steers_what_is_not_known)
{
  Maps maps = { .n_levels = 3, .widths = { 2 + 4 * 6 } };

  maps_make (&maps, 1);
  fill (&maps, 0, 0, 2, -9);
  set (&maps, 0, 1, to_logit (0.8));
  set_distances (&maps, 0, 2, 6);
  assert_refused (maps.fake, TPU_ERROR_DECODER, "fit no family");
  fake_describe (
      maps.fake,
      "[input]\nmean=0\nstd=1\n[output]\ncolumns=scores,box\nbins=6\ncell-offset=0.25\n");
  assert_the_object (&maps, 1, 0.25);
  fake_free (maps.fake);
}
GST_END_TEST;

TEST_SUITE (raw_maps, test_yolos_cut_for_hailo_and_rockchip,
            test_hailos_pose_has_raw_keypoints_and_rockchips_decoded_ones,
            test_rockchips_turned_boxes_have_one_layer_of_angles,
            test_masks_come_from_weights_in_each_map,
            test_nanodet_and_picodet_differ_in_their_cells_and_their_pictures,
            test_scrfd_has_two_anchors_in_each_cell, test_anchors_must_be_described,
            test_yolox_has_objectness_in_one_layer_or_in_three,
            test_a_description_steers_what_is_not_known);
