/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A frame's pixels, as the converter reads them. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef enum {
  TPU_PIXELS_NV12,
  TPU_PIXELS_NV21,
  TPU_PIXELS_NV16,
  TPU_PIXELS_NV61,
  TPU_PIXELS_NV24,
  TPU_PIXELS_I420,
  TPU_PIXELS_YV12,
  TPU_PIXELS_Y42B,
  TPU_PIXELS_Y444,
  TPU_PIXELS_YUY2,
  TPU_PIXELS_UYVY,
  TPU_PIXELS_P010_10LE,
  TPU_PIXELS_I420_10LE,
  TPU_PIXELS_I422_10LE,
  TPU_PIXELS_Y444_10LE,
  TPU_PIXELS_RGB,
  TPU_PIXELS_BGR,
  TPU_PIXELS_RGBX, /* the fourth byte is ignored, alpha or not */
  TPU_PIXELS_BGRX,
  TPU_PIXELS_XRGB,
  TPU_PIXELS_XBGR,
  TPU_PIXELS_GRAY8,
  TPU_PIXELS_GRAY16_LE,
  TPU_PIXELS_GRAY16_BE,
} TpuPixelFormat;

#define TPU_N_PIXEL_FORMATS (TPU_PIXELS_GRAY16_BE + 1)

typedef struct {
  TpuPixelFormat format;
  guint width, height;
  const guint8 *planes[3]; /* in memory order, as GStreamer numbers them */
  gint strides[3];         /* bytes; unless @cached, nothing past a row's last sample is read */

  gfloat kr, kb;       /* YUV: the luma weights of red and blue, which define the matrix */
  gboolean full_range; /* FALSE if black is 16 and white 235; applies to RGB and grey too */
  gboolean cosited_x, cosited_y; /* subsampled chroma sits on the first luma sample, not between */

  /* The planes are ordinary memory, so they may be read in any order, and between rows too. That
   * saves copying each row, which memory that may be uncached needs. */
  gboolean cached;
} TpuImage;

G_END_DECLS
