/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How a picture becomes a model's input. */

#pragma once

#include "runtime/tpu-layer.h"

G_BEGIN_DECLS

/* The longest side of a frame, and of a model's input, in pixels. */
#define TPU_MAX_FRAME_SIDE 16384
#define TPU_MAX_INPUT_SIDE 8192

typedef enum {
  TPU_FIT_AUTO,
  TPU_FIT_STRETCH,
  TPU_FIT_LETTERBOX,
  TPU_FIT_CROP,
} TpuFit;

typedef enum {
  TPU_FILTER_AUTO,
  TPU_FILTER_BILINEAR,
  TPU_FILTER_AREA,
} TpuFilter;

typedef enum {
  TPU_ORDER_AUTO,
  TPU_ORDER_RGB,
  TPU_ORDER_BGR,
} TpuOrder;

/* What the user set on tpuconvert. All zero leaves everything to the model. */
typedef struct {
  TpuFit fit;
  TpuFilter filter;
  TpuOrder order;
  gboolean has_mean, has_std;
  gfloat mean[3], std[3]; /* as in TpuConvertSpec */
} TpuInputSettings;

/* Plain data without padding, so that two compare with memcmp(). */
typedef struct {
  guint width, height;
  guint channels;   /* 3, or 1 for luma */
  gboolean planar;  /* NCHW, not NHWC */
  TpuDataType type; /* float32, float16, uint8, int8, uint16, int16 or int32 */

  TpuFit fit;            /* never auto */
  gboolean top_left;     /* letterbox: the picture sits in the corner, not in the centre */
  gboolean keeps_height; /* letterbox: a picture that is too wide is squeezed, and has no bars */
  guint pad;             /* letterbox: the grey of the bars, 0..255, before normalisation */
  gfloat
      crop_fraction; /* crop: how much of the largest centred crop is kept, above 0 and up to 1 */
  TpuFilter filter;
  TpuOrder order; /* never auto */

  /* real = (pixel - mean) / std, with pixels in 0..255 and channels in the tensor's order. An
   * integer type stores round (real / scale) + zero_point, saturated; a @scale of 0 counts as 1. */
  gfloat mean[3], std[3];
  gfloat scale;
  gint32 zero_point;
} TpuConvertSpec;

G_END_DECLS
