/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The module behind TpuPictureCodec. */

#include "tpu-picture-codec.h"

#include <string.h>
#include <vips/vips.h>

#define STRIP_HEIGHT 16
#define JPEG_QUALITY 90
#define PNG_COMPRESSION 3

/* libvips has more loaders, but these are the ones that its makers call fit for any input. */
static const gchar *const loaders[] = { "jpegload_source", "pngload_source", "webpload_source",
                                        "tiffload_source", "heifload_source" };

typedef struct {
  const gchar *loader;
  VipsSource *source;
  VipsImage *image;
} Reader;

/* Reads the header. @option (nullable) is one more of the loader's, and gets @value. */
static gboolean
load (Reader *reader, const gchar *option, gint value)
{
  g_clear_object (&reader->image);
  return vips_call (reader->loader, reader->source, &reader->image, "access",
                    VIPS_ACCESS_SEQUENTIAL, "fail_on", VIPS_FAIL_ON_ERROR, option, value,
                    NULL) == 0;
}

static void
close_picture (TpuPicture *picture)
{
  Reader *reader = g_steal_pointer (&picture->handle);

  g_clear_object (&reader->image);
  g_clear_object (&reader->source);
  g_free (reader);
  /* All threads share one text of errors, so it cannot tell what was wrong with one picture. */
  vips_error_clear ();
}

static TpuPictureVerdict
open_picture (TpuPicture *picture, const gchar *path, GBytes *bytes)
{
  Reader *reader = g_new0 (Reader, 1);
  TpuPictureVerdict verdict;

  picture->handle = reader;
  reader->source =
      bytes ? vips_source_new_from_memory (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes))
            : vips_source_new_from_file (path);
  for (guint i = 0; reader->source && !reader->loader && i < G_N_ELEMENTS (loaders); i++) {
    if (vips_foreign_is_a_source (loaders[i], reader->source))
      reader->loader = loaders[i];
  }
  verdict = !reader->loader          ? TPU_PICTURE_FOREIGN
            : load (reader, NULL, 0) ? TPU_PICTURE_OPEN
                                     : TPU_PICTURE_DAMAGED;
  if (verdict != TPU_PICTURE_OPEN) {
    close_picture (picture);
    return verdict;
  }
  picture->width = vips_image_get_width (reader->image);
  picture->height = vips_image_get_height (reader->image);
  picture->orientation = vips_image_get_orientation (reader->image);
  picture->n_pages = vips_image_get_n_pages (reader->image);
  picture->is_jpeg = reader->loader == loaders[0];
  return verdict;
}

/* Most profiles are sRGB and say so in their names, in ASCII or UTF-16. Applying one of those would
 * take longer than decoding, and change nothing. */
static gboolean
has_other_profile (VipsImage *image)
{
  const void *profile;
  size_t size;

  return vips_image_get_typeof (image, VIPS_META_ICC_NAME) &&
         vips_image_get_blob (image, VIPS_META_ICC_NAME, &profile, &size) == 0 &&
         !memmem (profile, size, "sRGB", 4) && !memmem (profile, size, "s\0R\0G\0B", 7);
}

/* Puts *@next in the place of *@image, if the operation that made it has the @status of success. */
static gboolean
advance (VipsImage **image, VipsImage **next, gint status)
{
  if (status != 0)
    return FALSE;
  g_object_unref (*image);
  *image = *next;
  return TRUE;
}

static gboolean
convert_to_srgb (VipsImage **image)
{
  VipsArrayDouble *white;
  VipsImage *next;
  gboolean ok;

  /* Viewers also pass over a profile that they cannot use. */
  if (vips_image_get_bands (*image) >= 3 && has_other_profile (*image))
    advance (image, &next,
             vips_icc_transform (*image, &next, "srgb", "embedded", TRUE, "depth", 8, NULL));
  if (vips_image_guess_interpretation (*image) != VIPS_INTERPRETATION_sRGB &&
      !advance (image, &next, vips_colourspace (*image, &next, VIPS_INTERPRETATION_sRGB, NULL)))
    return FALSE;
  if (vips_image_get_format (*image) != VIPS_FORMAT_UCHAR &&
      !advance (image, &next, vips_cast_uchar (*image, &next, NULL)))
    return FALSE;
  if (vips_image_get_bands (*image) > 4 &&
      !advance (image, &next, vips_extract_band (*image, &next, 0, "n", 3, NULL)))
    return FALSE;
  if (vips_image_get_bands (*image) != 4)
    return vips_image_get_bands (*image) == 3;
  white = vips_array_double_newv (1, 255.0);
  ok = advance (image, &next, vips_flatten (*image, &next, "background", white, NULL));
  vips_area_unref (VIPS_AREA (white));
  return ok;
}

/* This computes on the caller's thread. libvips's own sinks hand the work to other threads, which
 * for a small picture takes half as long again. */
static gboolean
read_rows (VipsImage *image, const TpuPixels *pixels)
{
  VipsRegion *region = vips_region_new (image);
  gboolean ok = region != NULL;

  for (guint top = 0; ok && top < pixels->height; top += STRIP_HEIGHT) {
    VipsRect strip = { 0, (gint) top, (gint) pixels->width,
                       (gint) MIN (STRIP_HEIGHT, pixels->height - top) };

    ok = vips_region_prepare (region, &strip) == 0;
    for (gint y = strip.top; ok && y < strip.top + strip.height; y++)
      memcpy (pixels->data + y * pixels->stride, VIPS_REGION_ADDR (region, 0, y), pixels->stride);
  }
  g_clear_object (&region);
  return ok;
}

static TpuPictureVerdict
decode (TpuPicture *picture, guint shrink, TpuPixels *pixels)
{
  Reader *reader = picture->handle;

  if ((shrink > 1 && !load (reader, "shrink", (gint) shrink)) || !convert_to_srgb (&reader->image))
    return TPU_PICTURE_DAMAGED;
  pixels->width = vips_image_get_width (reader->image);
  pixels->height = vips_image_get_height (reader->image);
  pixels->stride = (gsize) pixels->width * 3;
  if (!(pixels->data = g_try_malloc (pixels->stride * pixels->height)))
    return TPU_PICTURE_NO_MEMORY;
  if (read_rows (reader->image, pixels))
    return TPU_PICTURE_OPEN;
  g_clear_pointer (&pixels->data, g_free);
  return TPU_PICTURE_DAMAGED;
}

/* The image is made of bare pixels, so no thumbnail, place or orientation of the original can get
 * into the file. */
static GBytes *
encode (const TpuPixels *pixels, gboolean as_jpeg)
{
  const gsize row = (gsize) pixels->width * 3;
  g_autofree guint8 *packed = pixels->stride == row ? NULL : g_malloc (row * pixels->height);
  VipsImage *image;
  void *file;
  size_t size;
  gint status;

  for (guint y = 0; packed && y < pixels->height; y++)
    memcpy (packed + y * row, pixels->data + y * pixels->stride, row);
  image = vips_image_new_from_memory (packed ? packed : pixels->data, row * pixels->height,
                                      (gint) pixels->width, (gint) pixels->height, 3,
                                      VIPS_FORMAT_UCHAR);
  if (!image)
    return NULL;
  status = as_jpeg ? vips_jpegsave_buffer (image, &file, &size, "strip", TRUE, "Q", JPEG_QUALITY,
                                           "subsample_mode", VIPS_FOREIGN_SUBSAMPLE_ON, NULL)
                   : vips_pngsave_buffer (image, &file, &size, "strip", TRUE, "compression",
                                          PNG_COMPRESSION, NULL);
  g_object_unref (image);
  return status == 0 ? g_bytes_new_take (file, size) : NULL;
}

/* libvips warns of every oddity in a file, without saying which file it means. */
static void
log_quietly (const gchar *domain, GLogLevelFlags level, const gchar *message, gpointer user_data)
{
  g_log_default_handler (domain, G_LOG_LEVEL_DEBUG, message, NULL);
}

const TpuPictureCodec *
tpu_picture_codec_start (void)
{
  static const TpuPictureCodec codec = { open_picture, decode, close_picture, encode };

  g_log_set_handler ("VIPS", G_LOG_LEVEL_WARNING | G_LOG_FLAG_FATAL, log_quietly, NULL);
  if (VIPS_INIT (PACKAGE) != 0)
    return NULL;
  vips_block_untrusted_set (TRUE);
  /* Each picture is read once, and the caller has a thread for each. */
  vips_cache_set_max (0);
  vips_concurrency_set (1);
  return &codec;
}
