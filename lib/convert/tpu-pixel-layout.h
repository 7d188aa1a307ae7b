/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where each pixel format keeps its samples. */

#pragma once

#include "tpu-image.h"

G_BEGIN_DECLS

typedef enum {
  TPU_SAMPLE_8,
  TPU_SAMPLE_10_LOW,  /* in the low bits of a little-endian word */
  TPU_SAMPLE_10_HIGH, /* in the high bits */
  TPU_SAMPLE_16_LE,
  TPU_SAMPLE_16_BE,
} TpuSampleType;

/* Samples of two bytes are scaled with this many bits, so 16-bit ones lose their lowest two. */
#define TPU_WIDE_BITS 14

/* How a word becomes such a sample: it is shifted up, then down, and masked. */
typedef struct {
  guint low_byte; /* 0 or 1 */
  guint up, down, mask;
} TpuWordRecipe;

typedef enum {
  TPU_COLOUR_YUV,
  TPU_COLOUR_RGB,
  TPU_COLOUR_GREY,
} TpuColourModel;

/* Components that are interleaved in one plane at one resolution, and so are scaled together. */
typedef struct {
  guint8 plane;
  guint8 step; /* bytes from a sample to the next of the same component */
  guint8 n_components;
  guint8 components[3]; /* 0, 1, 2 for Y, U, V or R, G, B */
  guint8 offsets[3];    /* bytes to the first sample of each, ascending */
  gboolean half_x, half_y;
} TpuSampleGroup;

typedef struct {
  TpuColourModel model;
  TpuSampleType sample_type;
  guint n_groups;
  TpuSampleGroup groups[3]; /* luma first, then by plane */
} TpuPixelLayout;

/* Returns: (transfer none) */
const TpuPixelLayout *tpu_pixel_layout_get (TpuPixelFormat format);

static inline guint
tpu_sample_type_size (TpuSampleType type)
{
  return type == TPU_SAMPLE_8 ? 1 : 2;
}

static inline TpuWordRecipe
tpu_sample_type_get_recipe (TpuSampleType type)
{
  guint unused = type == TPU_SAMPLE_16_LE || type == TPU_SAMPLE_16_BE ? 0 : TPU_WIDE_BITS - 10;

  return (TpuWordRecipe){ .low_byte = type == TPU_SAMPLE_16_BE,
                          .up = type == TPU_SAMPLE_10_LOW ? unused : 0,
                          .down = type == TPU_SAMPLE_10_LOW ? 0 : 16 - TPU_WIDE_BITS,
                          .mask = (1 << TPU_WIDE_BITS) - (1 << unused) };
}

/* Returns: TPU_WIDE_BITS bits */
static inline gint
tpu_sample_read (const guint8 *bytes, TpuSampleType type)
{
  const TpuWordRecipe recipe = tpu_sample_type_get_recipe (type);
  guint word;

  if (type == TPU_SAMPLE_8)
    return bytes[0] << (TPU_WIDE_BITS - 8);
  word = bytes[recipe.low_byte] | bytes[1 - recipe.low_byte] << 8;
  return (gint) (word << recipe.up >> recipe.down & recipe.mask);
}

G_END_DECLS
