/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-pixel-layout.h"

enum {
  Y,
  U,
  V
};
enum {
  R,
  G,
  B
};

/* clang-format off */
#define SEMI_PLANAR(type, size, first, second, half_x, half_y) \
  { TPU_COLOUR_YUV, type, 2, { { 0, size, 1, { Y }, { 0 }, FALSE, FALSE }, \
                               { 1, 2 * (size), 2, { first, second }, { 0, size }, half_x, half_y } } }
#define PLANAR(type, size, first, second, half_x, half_y) \
  { TPU_COLOUR_YUV, type, 3, { { 0, size, 1, { Y }, { 0 }, FALSE, FALSE }, \
                               { 1, size, 1, { first }, { 0 }, half_x, half_y }, \
                               { 2, size, 1, { second }, { 0 }, half_x, half_y } } }
#define PACKED_YUV(y, u, v) \
  { TPU_COLOUR_YUV, TPU_SAMPLE_8, 2, { { 0, 2, 1, { Y }, { y }, FALSE, FALSE }, \
                                       { 0, 4, 2, { U, V }, { u, v }, TRUE, FALSE } } }
#define PACKED_RGB(step, skip, first, last) \
  { TPU_COLOUR_RGB, TPU_SAMPLE_8, 1, \
    { { 0, step, 3, { first, G, last }, { skip, (skip) + 1, (skip) + 2 }, FALSE, FALSE } } }
#define GREY(type, size) \
  { TPU_COLOUR_GREY, type, 1, { { 0, size, 1, { Y }, { 0 }, FALSE, FALSE } } }
/* clang-format on */

static const TpuPixelLayout layouts[] = {
  [TPU_PIXELS_NV12] = SEMI_PLANAR (TPU_SAMPLE_8, 1, U, V, TRUE, TRUE),
  [TPU_PIXELS_NV21] = SEMI_PLANAR (TPU_SAMPLE_8, 1, V, U, TRUE, TRUE),
  [TPU_PIXELS_NV16] = SEMI_PLANAR (TPU_SAMPLE_8, 1, U, V, TRUE, FALSE),
  [TPU_PIXELS_NV61] = SEMI_PLANAR (TPU_SAMPLE_8, 1, V, U, TRUE, FALSE),
  [TPU_PIXELS_NV24] = SEMI_PLANAR (TPU_SAMPLE_8, 1, U, V, FALSE, FALSE),
  [TPU_PIXELS_I420] = PLANAR (TPU_SAMPLE_8, 1, U, V, TRUE, TRUE),
  [TPU_PIXELS_YV12] = PLANAR (TPU_SAMPLE_8, 1, V, U, TRUE, TRUE),
  [TPU_PIXELS_Y42B] = PLANAR (TPU_SAMPLE_8, 1, U, V, TRUE, FALSE),
  [TPU_PIXELS_Y444] = PLANAR (TPU_SAMPLE_8, 1, U, V, FALSE, FALSE),
  [TPU_PIXELS_YUY2] = PACKED_YUV (0, 1, 3),
  [TPU_PIXELS_UYVY] = PACKED_YUV (1, 0, 2),
  [TPU_PIXELS_P010_10LE] = SEMI_PLANAR (TPU_SAMPLE_10_HIGH, 2, U, V, TRUE, TRUE),
  [TPU_PIXELS_I420_10LE] = PLANAR (TPU_SAMPLE_10_LOW, 2, U, V, TRUE, TRUE),
  [TPU_PIXELS_I422_10LE] = PLANAR (TPU_SAMPLE_10_LOW, 2, U, V, TRUE, FALSE),
  [TPU_PIXELS_Y444_10LE] = PLANAR (TPU_SAMPLE_10_LOW, 2, U, V, FALSE, FALSE),
  [TPU_PIXELS_RGB] = PACKED_RGB (3, 0, R, B),
  [TPU_PIXELS_BGR] = PACKED_RGB (3, 0, B, R),
  [TPU_PIXELS_RGBX] = PACKED_RGB (4, 0, R, B),
  [TPU_PIXELS_BGRX] = PACKED_RGB (4, 0, B, R),
  [TPU_PIXELS_XRGB] = PACKED_RGB (4, 1, R, B),
  [TPU_PIXELS_XBGR] = PACKED_RGB (4, 1, B, R),
  [TPU_PIXELS_GRAY8] = GREY (TPU_SAMPLE_8, 1),
  [TPU_PIXELS_GRAY16_LE] = GREY (TPU_SAMPLE_16_LE, 2),
  [TPU_PIXELS_GRAY16_BE] = GREY (TPU_SAMPLE_16_BE, 2),
};

const TpuPixelLayout *
tpu_pixel_layout_get (TpuPixelFormat format)
{
  return &layouts[format];
}
