/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-frame.h"

#define assert_rect(rect, ...)                                                                     \
  fail_unless (memcmp (&(rect), &(TpuRect){ __VA_ARGS__ }, sizeof (TpuRect)) == 0,                 \
               "%s is %u,%u %ux%u", #rect, (rect).x, (rect).y, (rect).width, (rect).height)

static TpuPlacement
place (TpuFit fit, guint width, guint height, TpuRect region)
{
  TpuConvertSpec spec = spec_make (width, height);

  spec.fit = fit;
  return tpu_convert_place (&spec, &region);
}

GST_START_TEST (test_stretch_uses_all_of_both)
{
  TpuPlacement placement = place (TPU_FIT_STRETCH, 320, 192, (TpuRect){ 3, 5, 100, 700 });

  assert_rect (placement.source, 3, 5, 100, 700);
  assert_rect (placement.target, 0, 0, 320, 192);
}
GST_END_TEST;

GST_START_TEST (test_letterbox_is_centred)
{
  TpuPlacement wide = place (TPU_FIT_LETTERBOX, 640, 640, (TpuRect){ 0, 0, 1920, 1080 });
  TpuPlacement tall = place (TPU_FIT_LETTERBOX, 640, 640, (TpuRect){ 7, 9, 1080, 1920 });
  TpuPlacement oblong = place (TPU_FIT_LETTERBOX, 320, 192, (TpuRect){ 0, 0, 100, 100 });

  assert_rect (wide.source, 0, 0, 1920, 1080);
  assert_rect (wide.target, 0, 140, 640, 360);
  assert_rect (tall.source, 7, 9, 1080, 1920);
  assert_rect (tall.target, 140, 0, 360, 640);
  assert_rect (oblong.target, 64, 0, 192, 192);
}
GST_END_TEST;

GST_START_TEST (test_letterbox_rounds_as_python_does)
{
  TpuPlacement odd_bars = place (TPU_FIT_LETTERBOX, 640, 640, (TpuRect){ 0, 0, 1500, 1000 });
  TpuPlacement half_down = place (TPU_FIT_LETTERBOX, 640, 640, (TpuRect){ 0, 0, 1280, 721 });
  TpuPlacement half_up = place (TPU_FIT_LETTERBOX, 640, 640, (TpuRect){ 0, 0, 1280, 723 });

  assert_rect (odd_bars.target, 0, 106, 640, 427);
  assert_rect (half_down.target, 0, 140, 640, 360);
  assert_rect (half_up.target, 0, 139, 640, 362);
}
GST_END_TEST;

GST_START_TEST (test_letterbox_in_the_corner)
{
  TpuConvertSpec spec = spec_make (416, 416);
  TpuPlacement placement;

  spec.fit = TPU_FIT_LETTERBOX;
  spec.top_left = TRUE;
  placement = tpu_convert_place (&spec, &(TpuRect){ 0, 0, 1920, 1080 });
  assert_rect (placement.target, 0, 0, 416, 234);
}
GST_END_TEST;

GST_START_TEST (test_crop_keeps_the_centre)
{
  TpuPlacement placement = place (TPU_FIT_CROP, 320, 192, (TpuRect){ 10, 20, 500, 500 });
  TpuConvertSpec spec = spec_make (224, 224);

  assert_rect (placement.source, 10, 120, 500, 300);
  assert_rect (placement.target, 0, 0, 320, 192);

  spec.fit = TPU_FIT_CROP;
  spec.crop_fraction = 0.875f;
  placement = tpu_convert_place (&spec, &(TpuRect){ 0, 0, 640, 480 });
  assert_rect (placement.source, 110, 30, 420, 420);
}
GST_END_TEST;

static gboolean
is_inside (const TpuRect *inner, const TpuRect *outer)
{
  return inner->width > 0 && inner->x >= outer->x &&
         inner->x + inner->width <= outer->x + outer->width && inner->height > 0 &&
         inner->y >= outer->y && inner->y + inner->height <= outer->y + outer->height;
}

GST_START_TEST (test_never_empty_or_outside)
{
  static const guint frames[] = { 1, 2, 1079, TPU_MAX_FRAME_SIDE };
  static const guint inputs[] = { 1, 3, 224, TPU_MAX_INPUT_SIDE };

  for (guint i = 0; i < 512; i++) {
    TpuRect region = { 5, 6, frames[i & 3], frames[i >> 2 & 3] };
    TpuRect input = { 0, 0, inputs[i >> 4 & 3], inputs[i >> 6 & 3] };
    TpuConvertSpec spec = spec_make (input.width, input.height);
    TpuPlacement placement;

    spec.fit = __i__;
    spec.crop_fraction = i >> 8 ? 1 : 0.001f;
    placement = tpu_convert_place (&spec, &region);
    fail_unless (is_inside (&placement.source, &region) && is_inside (&placement.target, &input),
                 "%ux%u into %ux%u", region.width, region.height, input.width, input.height);
  }
}
GST_END_TEST;

static Suite *
placement_suite (void)
{
  Suite *suite = suite_create ("convert-placement");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_test (tc, test_stretch_uses_all_of_both);
  tcase_add_test (tc, test_letterbox_is_centred);
  tcase_add_test (tc, test_letterbox_rounds_as_python_does);
  tcase_add_test (tc, test_letterbox_in_the_corner);
  tcase_add_test (tc, test_crop_keeps_the_centre);
  tcase_add_loop_test (tc, test_never_empty_or_outside, TPU_FIT_STRETCH, TPU_FIT_CROP + 1);
  return suite;
}

GST_CHECK_MAIN (placement);
