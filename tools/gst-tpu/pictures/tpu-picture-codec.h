/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads and writes pictures. The code is in a module of its own, because libvips brings a hundred
 * libraries with it, and a command that reads no picture should not wait for them to load. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* What the header of a picture says. */
typedef struct {
  gpointer handle;
  guint width, height; /* as it is stored */
  guint orientation;   /* as in EXIF, from 1 to 8 */
  guint n_pages;
  gboolean is_jpeg;
} TpuPicture;

/* Rows of 8-bit sRGB. */
typedef struct {
  guint8 *data;
  guint width, height;
  gsize stride;
} TpuPixels;

typedef enum {
  TPU_PICTURE_OPEN,
  TPU_PICTURE_DAMAGED,
  TPU_PICTURE_NO_MEMORY, /* for its pixels */
  TPU_PICTURE_FOREIGN,   /* it is not a JPEG, PNG, WebP, TIFF, HEIC or AVIF picture */
} TpuPictureVerdict;

/* Each function may block, and may run in several threads at once. */
typedef struct {
  /* Reads the header from @bytes, which must outlive @picture, or from @path if that is NULL. */
  TpuPictureVerdict (*open) (TpuPicture *picture, const gchar *path, GBytes *bytes);
  /* Decodes the first page, once, as a viewer would show it on white, but without turning it. Each
   * side is divided by @shrink, which is 1, or for a JPEG also 2, 4 or 8. The rows have no padding,
   * and the caller frees them. Returns: %TPU_PICTURE_OPEN if there are rows */
  TpuPictureVerdict (*decode) (TpuPicture *picture, guint shrink, TpuPixels *pixels);
  void (*close) (TpuPicture *picture);
  /* Returns: (transfer full) (nullable): a JPEG or a PNG file that holds nothing but @pixels */
  GBytes *(*encode) (const TpuPixels *pixels, gboolean as_jpeg);
} TpuPictureCodec;

/* The module's entry, which is called once. Returns: (nullable) */
const TpuPictureCodec *tpu_picture_codec_start (void);

/* Loads the module, at the first call. libvips changes the environment then, so this is best called
 * before other threads start. Returns: (transfer none) (nullable) */
const TpuPictureCodec *tpu_picture_codec_get (GError **error);

G_END_DECLS
