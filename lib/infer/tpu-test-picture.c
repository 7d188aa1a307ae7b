/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-picture.h"

#include "convert/tpu-convert.h"

#define N_RECTANGLES 40
#define GRAIN 16

/* Models answer much the same to all noise, so only a picture with shapes tells two inputs apart.
 * The grain keeps neighbouring outputs from being tied. */
guint8 *
tpu_test_picture_new (TpuSize size, GRand *rng, guint lift, TpuImage *image)
{
  const gint32 width = (gint32) size.width, height = (gint32) size.height;
  guint8 *pixels = g_malloc0_n (size.height, (gsize) width * 3);

  for (gint32 i = 0; i < N_RECTANGLES; i++) {
    /* The first fills the picture, and the later ones shrink. */
    gint32 across = i ? g_rand_int_range (rng, 1, width * 4 / (i + 4) + 2) : width;
    gint32 down = i ? g_rand_int_range (rng, 1, height * 4 / (i + 4) + 2) : height;
    gint32 left = g_rand_int_range (rng, 0, width - across + 1);
    gint32 top = g_rand_int_range (rng, 0, height - down + 1);

    for (gsize channel = 0; channel < 3; channel++) {
      gint32 level = g_rand_int_range (rng, 0, 256 - GRAIN);

      for (gsize y = top; y < (gsize) top + down; y++) {
        for (gsize x = left; x < (gsize) left + across; x++)
          pixels[(y * width + x) * 3 + channel] = level + lift + g_rand_int (rng) % GRAIN;
      }
    }
  }
  *image = (TpuImage){ TPU_PIXELS_RGB, size.width,    size.height,
                       { pixels },     { width * 3 }, .full_range = TRUE };
  return pixels;
}

void
tpu_test_picture_paint (const TpuDecoder *decoder, TpuTensor *tensor, GRand *rng, guint lift)
{
  g_autoptr (TpuConverter) converter = tpu_converter_new ();
  TpuImage image;
  G_GNUC_UNUSED g_autofree guint8 *pixels =
      tpu_test_picture_new (tpu_decoder_get_size (decoder), rng, lift, &image);
  const TpuRect all = { 0, 0, image.width, image.height };
  TpuConvertSpec spec;

  tpu_decoder_get_spec (decoder, NULL, &spec);
  tpu_converter_run (converter, &image, &spec, &(TpuPlacement){ all, all }, tensor->data);
}
