/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-coefficients.h"

#include <math.h>

/* BT.601's, which OpenCV and Pillow use to make grey of RGB. */
#define GREY_KR 0.299
#define GREY_KB 0.114

/* The gains that make red, green or blue of full-range Y, U and V. */
static void
get_yuv_gains (const TpuImage *image, guint colour, gdouble gains[3])
{
  gdouble kr = image->kr, kb = image->kb, kg = 1 - kr - kb;

  gains[0] = 1;
  if (colour == 0) {
    gains[2] = 2 * (1 - kr);
  } else if (colour == 2) {
    gains[1] = 2 * (1 - kb);
  } else {
    gains[1] = -2 * (1 - kb) * kb / kg;
    gains[2] = -2 * (1 - kr) * kr / kg;
  }
}

static void
get_grey_gains (TpuColourModel model, gdouble gains[3])
{
  gains[0] = 1;
  if (model == TPU_COLOUR_RGB) {
    gains[0] = GREY_KR;
    gains[1] = 1 - GREY_KR - GREY_KB;
    gains[2] = GREY_KB;
  }
}

/* Orders the inputs so that the gains fall where the shape has them, for RGB and BGR alike. */
static TpuColourMatrix
make_shape (TpuColourModel model, const TpuConvertSpec *spec)
{
  gboolean bgr = spec->order == TPU_ORDER_BGR;

  if (spec->channels == 1) {
    return model == TPU_COLOUR_RGB ? (TpuColourMatrix){ TPU_MATRIX_GREY, .components = { 0, 1, 2 } }
                                   : (TpuColourMatrix){ .shape = TPU_MATRIX_GREY };
  }
  if (model == TPU_COLOUR_YUV)
    return (TpuColourMatrix){ TPU_MATRIX_YUV, .components = { 0, bgr ? 2 : 1, bgr ? 1 : 2 } };
  if (model == TPU_COLOUR_RGB)
    return (TpuColourMatrix){ TPU_MATRIX_DIAGONAL, .components = { bgr ? 2 : 0, 1, bgr ? 0 : 2 } };
  return (TpuColourMatrix){ .shape = TPU_MATRIX_DIAGONAL };
}

static TpuColourMatrix
make_matrix (const TpuImage *image, const TpuConvertSpec *spec)
{
  const TpuPixelLayout *layout = tpu_pixel_layout_get (image->format);
  gdouble brightest = tpu_sample_type_get_recipe (layout->sample_type).mask;
  gdouble full = layout->sample_type == TPU_SAMPLE_8 ? 255 : brightest / (1 << (TPU_WIDE_BITS - 8));
  TpuColourMatrix matrix = make_shape (layout->model, spec);

  for (guint c = 0; c < spec->channels; c++) {
    gdouble gains[3] = { 0 }, offset = 0;

    if (matrix.shape == TPU_MATRIX_GREY)
      get_grey_gains (layout->model, gains);
    else if (matrix.shape == TPU_MATRIX_YUV)
      get_yuv_gains (image, spec->order == TPU_ORDER_BGR ? 2 - c : c, gains);
    else
      gains[c] = 1;

    for (guint k = 0; k < 3; k++) {
      gboolean chroma = matrix.shape == TPU_MATRIX_YUV && k > 0;
      gdouble range = image->full_range ? full : chroma ? 224 : 219;
      gdouble zero = chroma ? 128 : image->full_range ? 0 : 16;

      matrix.gains[c][k] =
          lrint (gains[chroma ? matrix.components[k] : k] * 255 / range * TPU_MATRIX_ONE);
      /* From the rounded gain, so that black comes out as zero. */
      offset += (128 - zero) * matrix.gains[c][k] / TPU_MATRIX_ONE;
    }
    matrix.offset = lrint (offset * TPU_LEVEL_ONE);
  }
  return matrix;
}

static TpuValueMap
make_map (const TpuConvertSpec *spec)
{
  TpuValueMap map = { .only_scales = TRUE };
  gdouble scale = 1;

  if (!tpu_data_type_is_float (spec->type)) {
    gint64 count = G_GINT64_CONSTANT (1) << (8 * tpu_data_type_size (spec->type));
    gint64 min = tpu_data_type_is_signed (spec->type) ? -count / 2 : 0;

    scale = spec->scale != 0 ? spec->scale : 1;
    map.zero_point = spec->zero_point;
    map.min = min;
    map.max = floorf (nextafterf (min + count, 0));
  }
  map.keeps_pixels = map.zero_point == map.min && map.max - map.min == 255;
  for (guint c = 0; c < spec->channels; c++) {
    gfloat mean = spec->mean[c] * TPU_LEVEL_ONE;

    map.mean[c] = mean;
    map.gain[c] = 1 / (scale * spec->std[c] * TPU_LEVEL_ONE);
    map.only_scales &= mean == 0 && map.gain[c] > 1e-20f && map.gain[c] < 1e20f;
    /* 255 times the float nearest to 1 / 255 is not quite 1. */
    map.keeps_pixels &= mean == 0 && fabsf (map.gain[c] * TPU_LEVEL_ONE - 1) < 1e-6f;
  }
  return map;
}

TpuOutput
tpu_output_make (const TpuImage *image, const TpuConvertSpec *spec)
{
  gsize plane_size = (gsize) spec->width * spec->height * tpu_data_type_size (spec->type);

  return (TpuOutput){ .matrix = make_matrix (image, spec),
                      .map = make_map (spec),
                      .type = spec->type,
                      .plane_size = spec->planar || spec->channels == 1 ? plane_size : 0 };
}
