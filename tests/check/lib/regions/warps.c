/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where a warped view lies in the frame, and the way back from it. */

#include "support/tpu-test.h"

#include "regions/tpu-findings.h"
#include "regions/tpu-rect.h"

static const TpuRect frame = { 0, 0, 1000, 800 };
static const TpuPoint arcface[] = { { 38.2946f, 51.6963f },
                                    { 73.5318f, 51.5014f },
                                    { 56.0252f, 71.7366f },
                                    { 41.5493f, 92.3655f },
                                    { 70.7299f, 92.2041f } };
/* Twice as large, and turned clockwise by the angle of a 3-4-5 triangle. */
static const TpuTransform posed = { 1.6, -1.2, 400, 1.2, 1.6, 200 };

static TpuConvertSpec
make_spec (guint width, guint height, TpuFit fit)
{
  return (TpuConvertSpec){ width, height, 3, .fit = fit, .crop_fraction = 1 };
}

static void
assert_lands (const TpuView *view, TpuPoint from, TpuPoint to, gdouble slack)
{
  const TpuTransform transform = tpu_view_get_transform (view, &frame);

  assert_near (tpu_transform_point (&transform, from).x, to.x, slack);
  assert_near (tpu_transform_point (&transform, from).y, to.y, slack);
}

/* @order has the template's index for each keypoint; 5 is the mouth's middle, and 6 a stray. */
static gboolean
find_face (const guint *order, const gchar *const *names, guint count, const TpuTransform *pose,
           TpuAlignment *alignment)
{
  TpuAttribute *attribute = tpu_attribute_new (TPU_ATTRIBUTE_KEYPOINTS, "m", NULL, count);
  TpuObject object = { 0 };
  gboolean is_found;

  for (guint i = 0; i < count; i++) {
    TpuPoint point = order[i] < 5    ? arcface[order[i]]
                     : order[i] == 5 ? (TpuPoint){ 56.1396f, 92.2848f }
                                     : (TpuPoint){ 0, 0 };

    point = tpu_transform_point (pose, point);
    ((TpuKeypoint *) attribute->items)[i] =
        (TpuKeypoint){ names ? names[i] : NULL, point.x, point.y, -1 };
  }
  tpu_attributes_add (&object.attributes, attribute);
  is_found = tpu_alignment_find (&object, TPU_WARP_FACE, alignment);
  tpu_object_clear (&object);
  return is_found;
}

GST_START_TEST (test_each_publishers_keypoints_land_on_the_template)
{
  static const struct {
    guint count, order[6];
    const gchar *names[6];
  } faces[] = {
    { 5, { 0, 1, 2, 3, 4 }, { "right_eye", "left_eye", "nose", "right_mouth", "left_mouth" } },
    { 5, { 0, 1, 2, 3, 4 }, { NULL } },
    { 5, { 0, 1, 2, 3, 4 }, { "left_eye", "right_eye", "nose", "left_mouth", "right_mouth" } },
    { 5, { 2, 1, 0, 4, 3 }, { "nose", "left_eye", "right_eye", "left_mouth", "right_mouth" } },
    { 6,
      { 0, 1, 2, 5, 6, 6 },
      { "right_eye", "left_eye", "nose", "mouth", "right_ear", "left_ear" } },
  };
  const TpuConvertSpec spec = make_spec (112, 112, TPU_FIT_CROP);

  for (guint i = 0; i < G_N_ELEMENTS (faces); i++) {
    TpuAlignment alignment;
    TpuView view;

    fail_unless (find_face (faces[i].order, faces[i].names, faces[i].count, &posed, &alignment));
    view = tpu_view_make_warped (&spec, &alignment, 0, &frame, &frame, TPU_TURN_NONE, 1);
    /* Both count from the first pixel's centre, as in OpenCV. */
    for (guint k = 0; k < 5; k++) {
      const TpuPoint to = tpu_transform_point (&posed, arcface[k]);

      assert_lands (&view, (TpuPoint){ arcface[k].x + 0.5f, arcface[k].y + 0.5f },
                    (TpuPoint){ to.x + 0.5f, to.y + 0.5f }, 0.01);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_face_is_aligned_in_a_mirrored_frame_of_wide_pixels)
{
  const TpuTransform lying =
      tpu_transform_compose (&posed, &(TpuTransform){ -0.5, 0, 900, 0, 1, 0 });
  const TpuConvertSpec spec = make_spec (192, 224, TPU_FIT_STRETCH);
  TpuAlignment alignment;
  TpuView view;

  fail_unless (find_face ((guint[]){ 0, 1, 2, 3, 4 }, NULL, 5, &lying, &alignment));
  view = tpu_view_make_warped (&spec, &alignment, 0, &frame, &frame, TPU_TURN_FLIP_X, 2);
  for (guint k = 0; k < 5; k++)
    assert_lands (&view, (TpuPoint){ 2 * (arcface[k].x - 8), 2 * arcface[k].y },
                  tpu_transform_point (&lying, arcface[k]), 1.5);
}
GST_END_TEST;

GST_START_TEST (test_what_is_no_face_is_not_aligned)
{
  TpuAlignment alignment;

  fail_if (tpu_alignment_find (&(TpuObject){ .box = { 0, 0, 9, 9 } }, TPU_WARP_FACE, &alignment));
  fail_if (find_face ((guint[]){ 0, 1, 4, 3 }, NULL, 4, &posed, &alignment));
  fail_if (find_face ((guint[]){ 2, 2, 2, 2, 2 }, NULL, 5, &posed, &alignment));
  fail_if (find_face ((guint[]){ 0, 1, 2, 3, 4 }, NULL, 5, &(TpuTransform){ .xx = 1e9, .yy = 1e9 },
                      &alignment));
}
GST_END_TEST;

/* A sign of 200 by 100 pixels, in an input of 100 by 100. */
static TpuObject
make_sign (void)
{
  const TpuQuad level = tpu_quad_from_box (&(TpuBox){ 0, 0, 100, 50 }, 0);
  TpuObject sign = { .corners = tpu_quad_transform (&level, &posed), .has_corners = TRUE };

  sign.box = tpu_quad_get_box (&sign.corners);
  return sign;
}

static TpuView
view_sign (gfloat margin)
{
  const TpuConvertSpec spec = make_spec (100, 100, TPU_FIT_LETTERBOX);
  const TpuObject sign = make_sign ();
  TpuAlignment alignment;

  fail_unless (tpu_alignment_find (&sign, TPU_WARP_NONE, &alignment));
  fail_unless_equals_int (alignment.kind, TPU_ALIGN_NONE);
  fail_unless (tpu_alignment_find (&sign, TPU_WARP_AUTO, &alignment));
  return tpu_view_make_warped (&spec, &alignment, margin, &frame, &frame, TPU_TURN_NONE, 1);
}

GST_START_TEST (test_corners_are_fitted_with_their_margin)
{
  const TpuView tight = view_sign (0), loose = view_sign (0.5f);
  const TpuQuad corners = make_sign ().corners;

  assert_near (tpu_view_get_picture (&tight).y, 25, 0);
  assert_lands (&tight, (TpuPoint){ 0, 25 }, corners.points[0], 0.01);
  assert_lands (&tight, (TpuPoint){ 100, 25 }, corners.points[1], 0.01);
  assert_lands (&loose, (TpuPoint){ 75, 62.5f }, corners.points[2], 0.01);
}
GST_END_TEST;

GST_START_TEST (test_results_go_back_through_the_warp)
{
  const TpuView view = view_sign (0);
  const TpuQuad want = tpu_quad_from_box (&(TpuBox){ 10, 5, 40, 20 }, 0);
  g_autoptr (TpuResults) found = tpu_results_new (100, 100), results = NULL;
  TpuObject object = { .box = { 10, 30, 40, 20 } };
  const TpuKeypoint *point;
  const TpuObject *back;

  tpu_attributes_add (&object.attributes, tpu_attribute_new (TPU_ATTRIBUTE_KEYPOINTS, "m",
                                                             &(TpuKeypoint){ NULL, 20, 35, 1 }, 1));
  tpu_results_add_object (found, &object);
  tpu_results_add_object (found, &(TpuObject){ .box = { 40, 5, 20, 15 } }); /* in the bars */
  results = tpu_view_map_results (&view, found, &frame);

  fail_unless_equals_int (results->objects->len, 1);
  back = &g_array_index (results->objects, TpuObject, 0);
  fail_unless (back->has_corners);
  for (guint i = 0; i < 4; i++) {
    assert_near (back->corners.points[i].x, tpu_transform_point (&posed, want.points[i]).x, 0.01);
    assert_near (back->corners.points[i].y, tpu_transform_point (&posed, want.points[i]).y, 0.01);
  }
  assert_near (back->box.width, 40 * 1.6 + 20 * 1.2, 0.01);
  point = tpu_attributes_get_last (back->attributes, TPU_ATTRIBUTE_KEYPOINTS, NULL);
  assert_near (point->x, 420, 0.01);
  assert_near (point->y, 240, 0.01);
}
GST_END_TEST;

GST_START_TEST (test_a_mask_keeps_its_shape_through_the_warp)
{
  const guint8 cells[] = { 0, 1, 0, 0, 0, 0, 0, 0 };
  TpuMask mask = { g_bytes_new (cells, sizeof cells), 4, 2, { 0, 0, 100, 50 } };
  const TpuPoint want = tpu_transform_point (&posed, (TpuPoint){ 37.5f, 12.5f });
  TpuBox bounds;

  tpu_mask_transform (&mask, &posed);
  bounds = tpu_mask_get_bounds (&mask, 1);
  assert_near (tpu_mask_get_area (&mask, &mask.area), 50 * 50, 600);
  assert_near (bounds.x + bounds.width / 2, want.x, 13);
  assert_near (bounds.y + bounds.height / 2, want.y, 13);
  g_bytes_unref (mask.cells);
}
GST_END_TEST;

/* Returns: the part of the frame that hiding takes as seen, if @neighbour (nullable) is there too
 */
static TpuBox
find_seen (const TpuBox *neighbour)
{
  g_autoptr (TpuRegionSettings) settings = tpu_region_settings_new (
      &(TpuRegionOptions){ TPU_REGIONS_OBJECTS, .max_regions = 1 }, NULL, NULL, NULL, NULL);
  g_autoptr (TpuResults) known = tpu_results_new (frame.width, frame.height);
  g_autoptr (GPtrArray) found = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_results_unref);
  g_autoptr (GArray) views = g_array_new (FALSE, FALSE, sizeof (TpuView)), findings = NULL;
  g_autoptr (TpuChooser) chooser = tpu_chooser_new ();
  g_autoptr (TpuRegionSet) chosen = NULL;
  const TpuView view = view_sign (0);
  TpuObject sign = make_sign ();

  sign.what.score = 1;
  tpu_results_add_object (known, &sign);
  if (neighbour)
    tpu_results_add_object (known, &(TpuObject){ .box = *neighbour });
  chosen = tpu_chooser_choose (chooser, settings,
                               &(TpuScene){ frame, frame, .is_due = TRUE, .known = known });
  g_array_append_val (views, view);
  g_ptr_array_add (found, tpu_results_new (frame.width, frame.height));
  findings = tpu_findings_extract (found, views, chosen, &frame, TPU_GIVES_PLACES);
  return tpu_transform_box (&(TpuTransform){ .xx = frame.width, .yy = frame.height },
                            &g_array_index (findings, TpuFinding, 0).box);
}

GST_START_TEST (test_a_neighbour_beside_the_corners_does_not_count_as_seen)
{
  const TpuObject sign = make_sign ();
  const TpuBox neighbour = { sign.box.x, sign.box.y, 20, 20 };
  const TpuBox alone = find_seen (NULL), crowded = find_seen (&neighbour);
  const TpuQuad claimed = tpu_quad_from_box (&crowded, 0);

  assert_near (tpu_box_overlap (&alone, &sign.box), 1, 0.02);
  fail_unless (tpu_box_area (crowded) > 1000);
  assert_near (tpu_quad_get_shared_area (&claimed, &sign.corners, NULL), tpu_box_area (crowded), 1);
}
GST_END_TEST;

TEST_SUITE (warps, test_each_publishers_keypoints_land_on_the_template,
            test_a_face_is_aligned_in_a_mirrored_frame_of_wide_pixels,
            test_what_is_no_face_is_not_aligned, test_corners_are_fitted_with_their_margin,
            test_results_go_back_through_the_warp, test_a_mask_keeps_its_shape_through_the_warp,
            test_a_neighbour_beside_the_corners_does_not_count_as_seen);
