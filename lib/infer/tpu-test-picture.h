/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "convert/tpu-image.h"
#include "decode/tpu-decoder.h"

G_BEGIN_DECLS

/* Returns: (transfer full): the pixels of @image, which are as tpu_test_picture_paint() has them */
guint8 *tpu_test_picture_new (TpuSize size, GRand *rng, guint lift, TpuImage *image);

/* Fills @tensor, of @decoder's input layer, with coloured rectangles that depend on @rng alone.
 * @lift, 0 or 1, is added to every pixel. */
void tpu_test_picture_paint (const TpuDecoder *decoder, TpuTensor *tensor, GRand *rng, guint lift);

G_END_DECLS
