/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The plain C converter against two that share no code with it: the formulas in double precision,
 * and GstVideoConverter. */

#include "tpu-test-frame.h"

/* One axis of one component. Positions count samples, with whole numbers at their centres. */
typedef struct {
  gdouble centre, width;
  gint first, last;
} Footprint;

static gdouble
to_samples (gdouble pixel, guint sub, gboolean cosited)
{
  return !sub ? pixel : cosited ? pixel / 2 : (pixel - 0.5) / 2;
}

static Footprint
get_footprint (guint origin, guint size, guint output, guint n_outputs, guint sub, gboolean cosited,
               gboolean area)
{
  gdouble ratio = (gdouble) size / n_outputs;
  gdouble pixel = origin + (output + 0.5) * ratio - 0.5;

  return (Footprint){ .centre = to_samples (pixel, sub, cosited),
                      .width = area ? fmax (ratio / (1 << sub), 1) : 1,
                      .first = origin >> sub,
                      .last = (origin + size - 1) >> sub };
}

static gdouble
get_weight (const Footprint *footprint, gint sample)
{
  gdouble distance = fabs (sample - footprint->centre);

  if (footprint->width == 1)
    return fmax (1 - distance, 0);
  return CLAMP (footprint->width / 2 + 0.5 - distance, 0, 1) / footprint->width;
}

/* (nullable): what the conversion goes through instead of its placement's source */
static const TpuWarp *warp;

/* Returns: where the centre of pixel (@x, @y) of the input lies in the frame, along one axis */
static gdouble
follow_warp (guint x, guint y, gboolean is_down)
{
  return is_down ? warp->yx * (x + 0.5) + warp->yy * (y + 0.5) + warp->y0
                 : warp->xx * (x + 0.5) + warp->xy * (y + 0.5) + warp->x0;
}

/* Returns: 0..1, or -0.5..0.5 for chroma */
static gdouble
get_component (const Conversion *conversion, guint c, guint x, guint y)
{
  const GstVideoFormatInfo *info = conversion->frame->info;
  const TpuImage *image = &conversion->frame->image;
  const TpuRect *source = &conversion->placement.source, *target = &conversion->placement.target;
  gboolean area = conversion->spec.filter == TPU_FILTER_AREA;
  Footprint across = get_footprint (source->x, source->width, x, target->width, info->w_sub[c],
                                    image->cosited_x, area);
  Footprint down = get_footprint (source->y, source->height, y, target->height, info->h_sub[c],
                                  image->cosited_y, area);
  gdouble unit = 1 << (info->depth[c] - 8), sum = 0;

  if (warp) {
    across.centre = to_samples (follow_warp (target->x + x, target->y + y, FALSE) - 0.5,
                                info->w_sub[c], image->cosited_x);
    down.centre = to_samples (follow_warp (target->x + x, target->y + y, TRUE) - 0.5,
                              info->h_sub[c], image->cosited_y);
  }
  for (gint j = floor (down.centre - down.width / 2); j < down.centre + down.width / 2 + 1; j++) {
    for (gint i = floor (across.centre - across.width / 2);
         i < across.centre + across.width / 2 + 1; i++) {
      sum += get_weight (&across, i) * get_weight (&down, j) *
             frame_get (conversion->frame, c, CLAMP (i, across.first, across.last),
                        CLAMP (j, down.first, down.last));
    }
  }
  if (GST_VIDEO_FORMAT_INFO_IS_YUV (info) && c > 0)
    return (sum - 128 * unit) / (image->full_range ? 256 * unit - 1 : 224 * unit);
  return image->full_range ? sum / (256 * unit - 1) : (sum - 16 * unit) / (219 * unit);
}

/* Sets @pixel to 0..255, in the tensor's order. */
static void
get_pixel (const Conversion *conversion, guint x, guint y, gdouble pixel[3])
{
  const GstVideoFormatInfo *info = conversion->frame->info;
  const TpuRect *target = &conversion->placement.target;
  gdouble kr = conversion->frame->image.kr, kb = conversion->frame->image.kb;
  gdouble in[3], rgb[3];

  if (x < target->x || x >= target->x + target->width || y < target->y ||
      y >= target->y + target->height) {
    pixel[0] = pixel[1] = pixel[2] = conversion->spec.pad;
    return;
  }
  if (warp && !warp->repeats_edge &&
      (fabs (follow_warp (x, y, FALSE) - warp->bounds.x - warp->bounds.width / 2.0) >
           warp->bounds.width / 2.0 ||
       fabs (follow_warp (x, y, TRUE) - warp->bounds.y - warp->bounds.height / 2.0) >
           warp->bounds.height / 2.0)) {
    pixel[0] = pixel[1] = pixel[2] = 0;
    return;
  }
  for (guint c = 0; c < 3; c++) {
    rgb[c] = in[c] =
        get_component (conversion, MIN (c, info->n_components - 1), x - target->x, y - target->y);
  }
  if (conversion->spec.channels == 1) {
    rgb[0] = rgb[1] = rgb[2] =
        GST_VIDEO_FORMAT_INFO_IS_RGB (info) ? 0.299 * in[0] + 0.587 * in[1] + 0.114 * in[2] : in[0];
  } else if (GST_VIDEO_FORMAT_INFO_IS_YUV (info)) {
    rgb[0] = in[0] + 2 * (1 - kr) * in[2];
    rgb[2] = in[0] + 2 * (1 - kb) * in[1];
    rgb[1] = (in[0] - kr * rgb[0] - kb * rgb[2]) / (1 - kr - kb);
  }
  for (guint c = 0; c < 3; c++)
    pixel[conversion->spec.order == TPU_ORDER_BGR ? 2 - c : c] = 255 * CLAMP (rgb[c], 0, 1);
}

static gdouble
get_value (const TpuConvertSpec *spec, guint channel, gdouble pixel)
{
  gdouble real = (pixel - spec->mean[channel]) / spec->std[channel];
  gdouble count = ldexp (1, 8 * tpu_data_type_size (spec->type));
  gdouble min = tpu_data_type_is_signed (spec->type) ? -count / 2 : 0;

  if (tpu_data_type_is_float (spec->type))
    return real;
  return CLAMP (round (real / spec->scale) + spec->zero_point, min, min + count - 1);
}

/* @tolerance is in 0..255 units. */
static void
check_against_formulas (const Conversion *conversion, const Guarded *tensor, gdouble tolerance,
                        guint seed)
{
  const TpuConvertSpec *spec = &conversion->spec;

  if (spec->type == TPU_TYPE_FLOAT16)
    tolerance += 0.1;
  for (guint i = 0; i < spec->width * spec->height; i++) {
    guint x = i % spec->width, y = i / spec->width;
    gdouble pixel[3];

    get_pixel (conversion, x, y, pixel);
    for (guint c = 0; c < MIN (spec->channels, 3); c++) {
      gdouble got = tensor_get (spec, tensor, c, x, y);

      if (!(got >= get_value (spec, c, pixel[c] - tolerance) &&
            got <= get_value (spec, c, pixel[c] + tolerance))) {
        ck_abort_msg ("seed %u, %s: channel %u at %u,%u is %g, not %g", seed,
                      conversion->frame->info->name, c, x, y, got, get_value (spec, c, pixel[c]));
      }
    }
  }
}

GST_START_TEST (test_noise_follows_the_formulas)
{
  g_autoptr (TpuConverter) converter = tpu_converter_new_for_cpu (0);

  for (guint seed = 0; seed < 1500; seed++) {
    g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
    g_autoptr (Conversion) conversion = conversion_new_random (rng);
    g_autoptr (Guarded) tensor = conversion_run (conversion, converter, rng);
    gdouble tolerance = conversion->frame->info->bits == 8 ? 0.1 : 0.15;

    /* A pair of 8-bit weights can put a sample half a level out, and the matrix multiplies that. */
    if (conversion->frame->info->bits == 8) {
      gdouble error = conversion->spec.filter == TPU_FILTER_AREA ? 1 : 0.5;

      tolerance += error * (GST_VIDEO_FORMAT_INFO_IS_YUV (conversion->frame->info) ? 3.3 : 1.17);
    }
    check_against_formulas (conversion, tensor, tolerance, seed);
  }
}
GST_END_TEST;

GST_START_TEST (test_warps_follow_the_formulas)
{
  g_autoptr (TpuConverter) converter = tpu_converter_new ();

  for (guint seed = 0; seed < 500; seed++) {
    g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
    g_autoptr (Conversion) conversion = conversion_new_random (rng);
    const TpuConvertSpec *spec = &conversion->spec;
    g_autoptr (Guarded) tensor =
        guarded_new (spec_count (spec) * tpu_data_type_size (spec->type), rng);
    TpuWarp drawn = { .bounds = conversion->placement.source, .repeats_edge = seed % 2 };
    gfloat *steps[] = { &drawn.xx, &drawn.xy, &drawn.yx, &drawn.yy };

    /* Steps are exact in the kernels' fixed point, and no pixel lands right on an edge. */
    for (guint i = 0; i < G_N_ELEMENTS (steps); i++)
      *steps[i] = g_rand_int_range (rng, -400, 400) / 256.0f;
    drawn.x0 = drawn.bounds.x + drawn.bounds.width / 2.0f + 0x1p-10f -
               (drawn.xx * spec->width + drawn.xy * spec->height) / 2;
    drawn.y0 = drawn.bounds.y + drawn.bounds.height / 2.0f + 0x1p-10f -
               (drawn.yx * spec->width + drawn.yy * spec->height) / 2;
    conversion->spec.filter = TPU_FILTER_BILINEAR;
    tpu_converter_warp (converter, &conversion->frame->image, spec, &drawn,
                        &conversion->placement.target, tensor->data);
    warp = &drawn;
    check_against_formulas (conversion, tensor, 0.25, seed);
    warp = NULL;
  }
}
GST_END_TEST;

/* Stripes of one pixel, shrunk by four at a slant: bilinear keeps them, and area makes grey. */
GST_START_TEST (test_warp_with_area_filter_has_no_aliasing)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  g_autoptr (TpuConverter) converter = tpu_converter_new ();
  g_autoptr (Frame) frame = frame_new (TPU_PIXELS_GRAY8, 128, 128, 0, FALSE, rng);
  const TpuWarp slanted = { 3.8f, -1.1f, 30, 1.1f, 3.8f, 5, { 0, 0, 128, 128 }, TRUE };
  TpuConvertSpec spec = spec_make (20, 20);
  g_autoptr (Guarded) tensor = guarded_new (spec_count (&spec) * sizeof (gfloat), rng);
  gdouble worst = 0;

  frame->image.full_range = TRUE;
  for (guint i = 0; i < 128 * 128; i++)
    frame_set (frame, 0, i % 128, i / 128, i % 2 * 255);
  spec.filter = __i__ ? TPU_FILTER_AREA : TPU_FILTER_BILINEAR;
  tpu_converter_warp (converter, &frame->image, &spec, &slanted, &(TpuRect){ 0, 0, 20, 20 },
                      tensor->data);
  for (guint i = 0; i < 20 * 20; i++)
    worst = fmax (worst, fabs (tensor_get (&spec, tensor, 0, i % 20, i / 20) - 127.5));
  fail_unless (__i__ ? worst < 10 : worst > 100, "%g from grey", worst);
}
GST_END_TEST;

GST_START_TEST (test_extreme_ratios_follow_the_formulas)
{
  static const guint sizes[][4] = {
    { TPU_MAX_FRAME_SIDE, 1, 1, 1 },
    { 1, TPU_MAX_FRAME_SIDE, 1, 1 },
    { 10007, 3, 3, 2 },
    { 3, 10007, 2, 3 },
    { 1, 1, TPU_MAX_INPUT_SIDE, 1 },
    { 2, 3, 1, TPU_MAX_INPUT_SIDE },
    { TPU_MAX_FRAME_SIDE, 2, TPU_MAX_INPUT_SIDE - 1, 1 },
  };
  static const TpuPixelFormat formats[] = { TPU_PIXELS_UYVY, TPU_PIXELS_P010_10LE,
                                            TPU_PIXELS_XRGB };
  g_autoptr (GRand) rng = g_rand_new_with_seed (__i__);
  g_autoptr (TpuConverter) converter = tpu_converter_new_for_cpu (__i__ ? tpu_cpu_get_flags () : 0);

  for (guint i = 0; i < G_N_ELEMENTS (sizes) * G_N_ELEMENTS (formats) * 2; i++) {
    const guint *size = sizes[i / 2 / G_N_ELEMENTS (formats)];
    g_autoptr (Frame) frame =
        frame_new (formats[i / 2 % G_N_ELEMENTS (formats)], size[0], size[1], 0, FALSE, rng);
    Conversion conversion = { frame,
                              spec_make (size[2], size[3]),
                              { { 0, 0, size[0], size[1] }, { 0, 0, size[2], size[3] } } };
    g_autoptr (Guarded) tensor = NULL;

    conversion.spec.filter = i % 2 ? TPU_FILTER_AREA : TPU_FILTER_BILINEAR;
    tensor = conversion_run (&conversion, converter, rng);
    check_against_formulas (&conversion, tensor, 1.75, i);
  }
}
GST_END_TEST;

/* From just over two rows for each to just over the most that are averaged before scaling. */
GST_START_TEST (test_area_of_wide_frames_follows_the_formulas)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (__i__);
  g_autoptr (TpuConverter) converter = tpu_converter_new ();

  for (guint height = 13; height < 200; height += 11) {
    g_autoptr (Frame) frame =
        frame_new (__i__, 131 + height, height + 1, height % 3, height & 2, rng);
    Conversion conversion = { frame,
                              spec_make (37, 6),
                              { { height % 2, 1, 128 + height, height }, { 0, 0, 37, 6 } } };
    g_autoptr (Guarded) tensor = NULL;

    conversion.spec.filter = TPU_FILTER_AREA;
    frame->image.cosited_y = height & 4;
    tensor = conversion_run (&conversion, converter, rng);
    check_against_formulas (&conversion, tensor,
                            GST_VIDEO_FORMAT_INFO_IS_YUV (frame->info) ? 3.3 : 1.5, height);
  }
}
GST_END_TEST;

/* Returns: (transfer full): the top @height rows of @frame as ARGB64, by GstVideoConverter */
static guint16 *
convert_with_gstreamer (const Frame *frame, guint height, GstVideoColorMatrix matrix)
{
  const TpuImage *image = &frame->image;
  GstVideoFrame in = { 0 }, out = { 0 };
  GstVideoConverter *converter;

  gst_video_info_set_format (&in.info, frame->info->format, image->width, height);
  in.info.chroma_site = GST_VIDEO_CHROMA_SITE_NONE;
  in.info.colorimetry.range =
      image->full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
  if (GST_VIDEO_FORMAT_INFO_IS_YUV (frame->info))
    in.info.colorimetry.matrix = matrix;
  for (guint plane = 0; plane < frame->info->n_planes; plane++) {
    in.data[plane] = (gpointer) image->planes[plane];
    in.info.stride[plane] = image->strides[plane];
  }
  gst_video_info_set_format (&out.info, GST_VIDEO_FORMAT_ARGB64, image->width, height);
  out.data[0] = g_malloc0 (out.info.size);

  converter = gst_video_converter_new (&in.info, &out.info, NULL);
  gst_video_converter_frame (converter, &in, &out);
  gst_video_converter_free (converter);
  return out.data[0];
}

GST_START_TEST (test_colours_agree_with_gstreamer)
{
  static const GstVideoColorMatrix matrices[] = { GST_VIDEO_COLOR_MATRIX_BT601,
                                                  GST_VIDEO_COLOR_MATRIX_BT709,
                                                  GST_VIDEO_COLOR_MATRIX_BT2020 };
  const TpuRect rect = { 0, 0, 96, 64 };
  g_autoptr (TpuConverter) converter = tpu_converter_new_for_cpu (0);
  g_autoptr (GRand) rng = g_rand_new_with_seed (__i__);

  for (guint i = 0; i < 2 * G_N_ELEMENTS (matrices); i++) {
    /* The spare rows keep GStreamer's reads clear of the guard page. */
    g_autoptr (Frame) frame = frame_new (__i__, rect.width, rect.height + 2, 0, FALSE, rng);
    Conversion conversion = { frame, spec_make (rect.width, rect.height), { rect, rect } };
    g_autofree guint16 *want = NULL;
    g_autoptr (Guarded) got = NULL;
    gdouble kr, kb, worst = 0, tolerance = 0;

    gst_video_color_matrix_get_Kr_Kb (matrices[i / 2], &kr, &kb);
    frame->image.kr = kr;
    frame->image.kb = kb;
    if (GST_VIDEO_FORMAT_INFO_IS_YUV (frame->info))
      frame->image.full_range = i % 2;
    frame_paint (frame);

    want = convert_with_gstreamer (frame, rect.height, matrices[i / 2]);
    got = conversion_run (&conversion, converter, rng);
    for (guint n = 0; n < spec_count (&conversion.spec); n++) {
      guint c = n % 3, pixel = n / 3;
      gdouble value = tensor_get (&conversion.spec, got, c, pixel % rect.width, pixel / rect.width);

      worst = fmax (worst, fabs (value - want[4 * pixel + 1 + c] / 257.0));
    }
    /* GStreamer widens 8-bit samples by repeating them, and rounds up as it interpolates chroma. */
    if (!GST_VIDEO_FORMAT_INFO_IS_RGB (frame->info))
      tolerance = frame->info->bits == 8 ? 4.5 : 1;
    fail_unless (worst <= tolerance, "%s, case %u: %g apart", frame->info->name, i, worst);
  }
}
GST_END_TEST;

static Suite *
reference_suite (void)
{
  Suite *suite = suite_create ("convert-reference");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_test (tc, test_noise_follows_the_formulas);
  tcase_add_test (tc, test_warps_follow_the_formulas);
  tcase_add_loop_test (tc, test_warp_with_area_filter_has_no_aliasing, 0, 2);
  tcase_add_loop_test (tc, test_extreme_ratios_follow_the_formulas, 0, 2);
  tcase_add_loop_test (tc, test_area_of_wide_frames_follows_the_formulas, 0, TPU_N_PIXEL_FORMATS);
  tcase_add_loop_test (tc, test_colours_agree_with_gstreamer, 0, TPU_N_PIXEL_FORMATS);
  return suite;
}

GST_CHECK_MAIN (reference);
