/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One picture in the layouts that decoders and cameras give it. */

#pragma once

#include "gst/tpu-test-element.h"

#define PICTURE_SIZE "framerate=25/1,width=128,height=96"
#define PICTURE_CAPS "video/x-raw,format=NV12," PICTURE_SIZE
#define FIND_BOX "tpuinfer model=@bright-box.onnx@"

/* The padded picture: wider rows, more of them, and white in all that is not the picture's. */
#define PADDED_STRIDE 192
#define PADDED_CHROMA (PADDED_STRIDE * 112)
#define PADDED_SIZE (PADDED_CHROMA * 3 / 2)

/* Returns: (transfer full): a frame of PICTURE_CAPS with a box whose left edge is at @x */
GstBuffer *picture_new (gint x);
void assert_box_of_picture (GstBuffer *buffer, gint x);

/* Writes the padded picture_new() into the PADDED_SIZE bytes of @buffer, and adds its video meta.
 */
void pad_picture (GstBuffer *buffer, gint x);
GstBuffer *padded_picture_new (gint x);

/* Whether the bytes of @buffer are those of picture_new(), as a reader without metas needs. */
gboolean is_packed_picture (GstBuffer *buffer, gint x);

/* Returns: (transfer full): a line for each of the plugin's elements alone, ready to run */
GStrv list_elements (void);
