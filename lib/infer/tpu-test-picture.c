/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-picture.h"

#include "convert/tpu-convert.h"

#define N_RECTANGLES 40
#define GRAIN 16

/* Models answer much the same to all noise, so only a picture with shapes tells two inputs apart.
 * The grain keeps neighbouring outputs from being tied. */
void
tpu_test_picture_paint (const TpuDecoder *decoder, TpuTensor *tensor, GRand *rng, guint lift)
{
  g_autoptr (TpuConverter) converter = tpu_converter_new ();
  g_autofree guint8 *pixels = NULL;
  TpuConvertSpec spec;
  TpuRect all;
  gint32 width, height;

  tpu_decoder_get_spec (decoder, &(TpuInputSettings){ 0 }, &spec);
  all = (TpuRect){ 0, 0, spec.width, spec.height };
  width = (gint32) spec.width;
  height = (gint32) spec.height;
  pixels = g_malloc0_n (spec.height, (gsize) width * 3);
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
  tpu_converter_run (
      converter,
      &(TpuImage){
          TPU_PIXELS_RGB, spec.width, spec.height, { pixels }, { width * 3 }, .full_range = TRUE },
      &spec, &(TpuPlacement){ all, all }, tensor->data);
}
