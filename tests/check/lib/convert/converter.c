/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a user of the converter is promised, with the fastest kernels. */

#include "tpu-test-frame.h"

#include <sys/mman.h>
#include <unistd.h>

static GRand *rng;

static void
setup (void)
{
  rng = g_rand_new_with_seed (7);
}

static void
teardown (void)
{
  g_rand_free (rng);
}

#define assert_same_bytes(a, b) fail_unless (memcmp ((a)->data, (b)->data, (a)->size) == 0)

static Frame *
painted_frame_new (TpuPixelFormat format, guint width, guint height, guint spare)
{
  Frame *frame = frame_new (format, width, height, spare, FALSE, rng);

  frame_paint (frame);
  return frame;
}

static gdouble
get_distance (const TpuConvertSpec *spec, const Guarded *a, const Guarded *b)
{
  gdouble worst = 0;

  for (guint i = 0; i < spec_count (spec); i++) {
    guint c = i % spec->channels, pixel = i / spec->channels;
    guint x = pixel % spec->width, y = pixel / spec->width;

    worst = fmax (worst, fabs (tensor_get (spec, a, c, x, y) - tensor_get (spec, b, c, x, y)));
  }
  return worst;
}

GST_START_TEST (test_rgb_at_its_own_size_is_exact)
{
  static const TpuDataType types[] = { TPU_TYPE_FLOAT32, TPU_TYPE_FLOAT16, TPU_TYPE_UINT8,
                                       TPU_TYPE_UINT16,  TPU_TYPE_INT16,   TPU_TYPE_INT32 };
  g_autoptr (Frame) frame = frame_new (__i__, 53, 31, 1, FALSE, rng);
  TpuConvertSpec spec = spec_make (53, 31);

  for (guint i = 0; i < 4 * G_N_ELEMENTS (types); i++) {
    g_autoptr (Guarded) tensor = NULL;
    guint n_wrong = 0;

    spec.type = types[i / 4];
    spec.planar = i % 2;
    spec.filter = i & 2 ? TPU_FILTER_AREA : TPU_FILTER_BILINEAR;
    tensor = convert_image (&frame->image, &spec);
    for (guint n = 0; n < spec_count (&spec); n++) {
      guint c = n % 3, x = n / 3 % spec.width, y = n / 3 / spec.width;

      n_wrong += tensor_get (&spec, tensor, c, x, y) !=
                 frame_get (frame, MIN (c, frame->info->n_components - 1), x, y);
    }
    fail_unless_equals_int (n_wrong, 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_mean_and_std_follow_the_channel_order)
{
  g_autoptr (Frame) frame = frame_new (TPU_PIXELS_RGB, 19, 2, 0, FALSE, rng);
  g_autoptr (Guarded) tensor = NULL;
  TpuConvertSpec spec = spec_make (19, 2);

  spec.planar = __i__;
  spec.order = TPU_ORDER_BGR;
  memcpy (spec.mean, (gfloat[]){ 103.53f, 116.28f, 123.675f }, sizeof spec.mean);
  memcpy (spec.std, (gfloat[]){ 57.375f, 57.12f, 58.395f }, sizeof spec.std);
  tensor = convert_image (&frame->image, &spec);
  for (guint c = 0; c < 3; c++) {
    for (guint x = 0; x < spec.width; x++) {
      assert_near (tensor_get (&spec, tensor, c, x, 1),
                   (frame_get (frame, 2 - c, x, 1) - spec.mean[c]) / spec.std[c], 1e-6);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_integers_round_away_from_zero_and_saturate)
{
  static const guint8 pixels[] = { 0, 126, 127, 128, 129, 255 };
  static const gint8 want[] = { -128, -5, -4, -2, -1, 125 };
  const TpuImage image = { TPU_PIXELS_GRAY8, 6, 1, { pixels }, { 6 }, .full_range = TRUE };
  g_autoptr (Guarded) tensor = NULL;
  TpuConvertSpec spec = spec_make (6, 1);

  spec.channels = 1;
  spec.type = TPU_TYPE_INT8;
  spec.mean[0] = 127.5f;
  spec.std[0] = 128;
  spec.scale = 1 / 128.0f;
  spec.zero_point = -3;
  tensor = convert_image (&image, &spec);
  fail_unless (memcmp (tensor->data, want, sizeof want) == 0);
}
GST_END_TEST;

GST_START_TEST (test_quantisation_that_undoes_normalisation_gives_pixels)
{
  g_autoptr (Frame) frame = frame_new (TPU_PIXELS_NV12, 100, 50, 0, FALSE, rng);
  TpuConvertSpec real = spec_make (37, 21), spec = real;
  g_autoptr (Guarded) want = convert_image (&frame->image, &real);
  g_autoptr (Guarded) got = NULL;

  spec.type = __i__ ? TPU_TYPE_INT8 : TPU_TYPE_UINT8;
  spec.zero_point = __i__ ? -128 : 0;
  spec.std[0] = spec.std[1] = spec.std[2] = 255;
  spec.scale = 1 / 255.0f;
  got = convert_image (&frame->image, &spec);
  for (guint i = 0; i < spec_count (&spec); i++) {
    guint c = i % 3, x = i / 3 % spec.width, y = i / 3 / spec.width;

    assert_near (tensor_get (&spec, got, c, x, y),
                 round (tensor_get (&real, want, c, x, y)) + spec.zero_point, 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_rgb_with_spare_bytes_equals_rgbx)
{
  g_autoptr (Frame) rgb = painted_frame_new (TPU_PIXELS_RGB, 642, 100, 2);
  g_autoptr (Frame) rgbx = painted_frame_new (TPU_PIXELS_RGBX, 642, 100, 1);

  fail_unless_equals_int (rgb->image.strides[0], 1928);
  /* At some of these widths, the two formats run different kernels. */
  for (guint width = 1; width < 300; width += 1 + width / 8) {
    TpuConvertSpec spec = spec_make (width, 24);
    g_autoptr (Guarded) a = NULL, b = NULL;

    spec.filter = __i__;
    a = convert_image (&rgb->image, &spec);
    b = convert_image (&rgbx->image, &spec);
    assert_same_bytes (a, b);
  }
}
GST_END_TEST;

GST_START_TEST (test_padded_nv12_equals_packed)
{
  g_autoptr (Frame) packed = frame_new (TPU_PIXELS_NV12, 1920, 1080, 0, FALSE, rng);
  g_autoptr (Guarded) memory = guarded_new (2048 * (1088 + 544), rng);
  g_autoptr (Guarded) a = NULL, b = NULL;
  TpuConvertSpec spec = spec_make (300, 300);
  TpuImage padded = packed->image;

  for (guint plane = 0; plane < 2; plane++) {
    guint8 *rows = memory->data + plane * 2048 * 1088;

    padded.planes[plane] = rows;
    padded.strides[plane] = 2048;
    for (guint y = 0; y < 1080u >> plane; y++)
      memcpy (rows + y * 2048, packed->image.planes[plane] + y * 1920, 1920);
  }
  spec.filter = __i__;
  a = convert_image (&packed->image, &spec);
  b = convert_image (&padded, &spec);
  assert_same_bytes (a, b);
}
GST_END_TEST;

GST_START_TEST (test_every_encoding_of_a_picture_agrees)
{
  g_autoptr (Frame) rgb = painted_frame_new (TPU_PIXELS_RGB, 161, 91, 0);
  const TpuConvertSpec spec = spec_make (53, 37);
  g_autoptr (Guarded) want = convert_image (&rgb->image, &spec);

  for (guint i = 0; i < 16; i++) {
    g_autoptr (Frame) frame = frame_new (__i__, 161, 91, 3, FALSE, rng);
    g_autoptr (Guarded) got = NULL;

    frame->image.kr = i & 1 ? 0.299f : 0.2126f;
    frame->image.kb = i & 1 ? 0.114f : 0.0722f;
    frame->image.full_range = (i & 2) != 0;
    frame->image.cosited_x = (i & 4) != 0;
    frame->image.cosited_y = (i & 8) != 0;
    frame_paint (frame);
    got = convert_image (&frame->image, &spec);
    /* What is left is the rounding of the frames' own samples. */
    assert_near (get_distance (&spec, want, got), 0, frame->info->bits == 8 ? 2.1 : 1);
  }
}
GST_END_TEST;

/* A white mark on black, in a frame that is letterboxed into an input wider than it is high. */
GST_START_TEST (test_letterbox_puts_pixels_where_the_placement_says)
{
  static const struct {
    guint width, height;
    TpuRect target, mark;
  } cases[] = {
    { 640, 192, { 0, 48, 320, 96 }, { 20, 58, 10, 20 } },
    { 96, 384, { 136, 0, 48, 192 }, { 156, 10, 10, 20 } },
  };
  const TpuRect *target = &cases[__i__ / 2].target, *mark = &cases[__i__ / 2].mark;
  g_autoptr (Frame) frame =
      frame_new (TPU_PIXELS_GRAY8, cases[__i__ / 2].width, cases[__i__ / 2].height, 0, FALSE, rng);
  g_autoptr (Guarded) tensor = NULL;
  TpuConvertSpec spec = spec_make (320, 192);
  guint n_wrong = 0;

  for (guint y = 0; y < frame->image.height; y++) {
    for (guint x = 0; x < frame->image.width; x++)
      frame_set (frame, 0, x, y, x >= 40 && x < 60 && y >= 20 && y < 60 ? 255 : 0);
  }
  spec.fit = TPU_FIT_LETTERBOX;
  spec.pad = 114;
  spec.planar = __i__ % 2;
  tensor = convert_image (&frame->image, &spec);

  for (guint i = 0; i < spec_count (&spec); i++) {
    guint x = i / 3 % 320, y = i / 3 / 320;
    gboolean in_target = x - target->x < target->width && y - target->y < target->height;
    gboolean in_mark = x - mark->x < mark->width && y - mark->y < mark->height;

    n_wrong += tensor_get (&spec, tensor, i % 3, x, y) != (in_mark ? 255 : in_target ? 0 : 114);
  }
  fail_unless_equals_int (n_wrong, 0);
}
GST_END_TEST;

GST_START_TEST (test_area_averages_what_bilinear_aliases)
{
  g_autoptr (Frame) frame = frame_new (TPU_PIXELS_GRAY8, 100, 100, 0, FALSE, rng);
  g_autoptr (Guarded) bilinear = NULL, area = NULL;
  TpuConvertSpec spec = spec_make (20, 20);

  for (guint i = 0; i < 100 * 100; i++)
    frame_set (frame, 0, i % 100, i / 100, i % 5 == 2 && i / 100 % 5 == 2 ? 250 : 0);
  spec.type = TPU_TYPE_UINT8;
  bilinear = convert_image (&frame->image, &spec);
  spec.filter = TPU_FILTER_AREA;
  area = convert_image (&frame->image, &spec);
  for (gsize i = 0; i < area->size; i++)
    fail_unless (bilinear->data[i] == 250 && area->data[i] == 10);
}
GST_END_TEST;

/* A row to a page, and all that lie outside the region or have no weight unreadable. */
GST_START_TEST (test_rows_without_weight_are_not_read)
{
  gsize page = sysconf (_SC_PAGESIZE);
  g_autoptr (Guarded) memory = guarded_new (40 * page, rng);
  g_autoptr (TpuConverter) converter = tpu_converter_new ();
  const TpuImage image = {
    TPU_PIXELS_GRAY8, 50, 40, { memory->data }, { page }, .full_range = TRUE
  };
  const TpuPlacement placement = { { 0, 3, 50, 35 }, { 0, 0, 50, 7 } };
  TpuConvertSpec spec = spec_make (50, 7);
  guint8 tensor[7][50];

  for (guint y = 0; y < image.height; y++) {
    if (y == 0 || y % 5 != 0)
      fail_unless (mprotect (memory->data + y * page, page, PROT_NONE) == 0);
  }
  spec.channels = 1;
  spec.type = TPU_TYPE_UINT8;
  tpu_converter_run (converter, &image, &spec, &placement, tensor);
  for (guint y = 0; y < spec.height; y++)
    fail_unless (memcmp (tensor[y], memory->data + (5 + 5 * y) * page, spec.width) == 0);
}
GST_END_TEST;

/* Loads of whole vectors would fault on the guard page, from the last rows in memory. */
GST_START_TEST (test_a_cached_frame_gives_the_same_tensor)
{
  g_autoptr (TpuConverter) converter = tpu_converter_new ();

  for (guint i = 0; i < 3000; i++) {
    g_autoptr (Conversion) conversion = conversion_new_random (rng);
    g_autoptr (Guarded) want = conversion_run (conversion, converter, rng);
    g_autoptr (Guarded) got = NULL;

    conversion->frame->image.cached = TRUE;
    got = conversion_run (conversion, converter, rng);
    assert_same_bytes (want, got);
  }
}
GST_END_TEST;

/* Tables are kept between runs: none may outlive what it was built for. */
GST_START_TEST (test_any_one_argument_may_change)
{
  g_autoptr (TpuConverter) kept = tpu_converter_new ();
  g_autoptr (Frame) frame = frame_new (TPU_PIXELS_NV12, 90, 70, 0, FALSE, rng);
  g_autoptr (Frame) flipped = frame_new (TPU_PIXELS_NV12, 90, 70, 5, TRUE, rng);
  Conversion conversion = { frame, spec_make (20, 16), { { 0, 0, 80, 60 }, { 0, 0, 18, 14 } } };
  guint *const fields[] = {
    (guint *) &frame->image.format,
    (guint *) &frame->image.full_range,
    (guint *) &frame->image.cosited_x,
    (guint *) &frame->image.cosited_y,
    &conversion.placement.source.x,
    &conversion.placement.source.y,
    &conversion.placement.source.width,
    &conversion.placement.source.height,
    &conversion.placement.target.x,
    &conversion.placement.target.width,
    &conversion.placement.target.height,
    (guint *) &conversion.spec.planar,
    &conversion.spec.pad,
  };

  for (guint i = 0; i < 200; i++) {
    g_autoptr (TpuConverter) fresh = tpu_converter_new ();
    g_autoptr (Guarded) want = conversion_run (&conversion, fresh, rng);
    g_autoptr (Guarded) got = conversion_run (&conversion, kept, rng);
    guint choice = g_rand_int_range (rng, 0, G_N_ELEMENTS (fields) + 3);

    assert_same_bytes (want, got);
    if (choice < G_N_ELEMENTS (fields))
      *fields[choice] ^= 1;
    else if (choice % 3 == 0)
      conversion.spec.filter ^= TPU_FILTER_AREA;
    else if (choice % 3 == 1)
      conversion.spec.channels = 4 - conversion.spec.channels;
    else
      conversion.frame = conversion.frame == frame ? flipped : frame;
  }
}
GST_END_TEST;

GST_START_TEST (test_keeping_bars_writes_the_picture_alone)
{
  g_autoptr (TpuConverter) converter = tpu_converter_new ();

  for (guint i = 0; i < 200; i++) {
    g_autoptr (Conversion) conversion = conversion_new_random (rng);
    g_autoptr (Guarded) want = conversion_run (conversion, converter, rng);
    g_autoptr (Guarded) got = NULL;

    conversion->frame->image.full_range ^= TRUE;
    got = conversion_run (conversion, converter, rng);
    conversion->frame->image.full_range ^= TRUE;
    conversion->spec.pad = 255 - conversion->spec.pad;
    tpu_converter_run_keeping_bars (converter, &conversion->frame->image, &conversion->spec,
                                    &conversion->placement, got->data);
    assert_same_bytes (want, got);
  }
}
GST_END_TEST;

static Suite *
converter_suite (void)
{
  Suite *suite = suite_create ("converter");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_checked_fixture (tc, setup, teardown);
  tcase_add_loop_test (tc, test_rgb_at_its_own_size_is_exact, TPU_PIXELS_RGB, TPU_PIXELS_GRAY8 + 1);
  tcase_add_loop_test (tc, test_mean_and_std_follow_the_channel_order, 0, 2);
  tcase_add_test (tc, test_integers_round_away_from_zero_and_saturate);
  tcase_add_loop_test (tc, test_quantisation_that_undoes_normalisation_gives_pixels, 0, 2);
  tcase_add_loop_test (tc, test_rgb_with_spare_bytes_equals_rgbx, TPU_FILTER_BILINEAR,
                       TPU_FILTER_AREA + 1);
  tcase_add_loop_test (tc, test_padded_nv12_equals_packed, TPU_FILTER_BILINEAR,
                       TPU_FILTER_AREA + 1);
  tcase_add_loop_test (tc, test_every_encoding_of_a_picture_agrees, 0, TPU_PIXELS_GRAY8);
  tcase_add_loop_test (tc, test_letterbox_puts_pixels_where_the_placement_says, 0, 4);
  tcase_add_test (tc, test_area_averages_what_bilinear_aliases);
  tcase_add_test (tc, test_rows_without_weight_are_not_read);
  tcase_add_test (tc, test_a_cached_frame_gives_the_same_tensor);
  tcase_add_test (tc, test_any_one_argument_may_change);
  tcase_add_test (tc, test_keeping_bars_writes_the_picture_alone);
  return suite;
}

GST_CHECK_MAIN (converter);
