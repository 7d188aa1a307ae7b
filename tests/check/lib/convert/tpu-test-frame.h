/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Frames and tensors for the conversion suites. Where a format keeps its samples is taken from
 * GStreamer, not from the code under test. */

#pragma once

#include "convert/tpu-convert-private.h"
#include "support/tpu-test.h"

#include <gst/video/video.h>

/* Memory that ends where an unreadable page begins. */
typedef struct {
  guint8 *data;
  gsize size;
  guint8 *mapping;
  gsize mapping_size;
} Guarded;

/* The contents are random. */
Guarded *guarded_new (gsize size, GRand *rng);
void guarded_free (Guarded *memory);

typedef struct {
  TpuImage image; /* BT.709, limited range if YUV, centred chroma */
  const GstVideoFormatInfo *info;
  Guarded *memory[3];
} Frame;

/* Every byte is random, unused bits too. Each plane ends with the last sample of its last row in
 * memory. Rows have @spare bytes between them, and run backwards if @flipped. */
Frame *frame_new (TpuPixelFormat format, guint width, guint height, guint spare, gboolean flipped,
                  GRand *rng);
void frame_free (Frame *frame);

/* @x and @y count the component's own samples. */
guint frame_get (const Frame *frame, guint component, guint x, guint y);
void frame_set (Frame *frame, guint component, guint x, guint y, guint value);

/* Draws slow waves of colour, the same in every format, by the image's matrix, range and siting. */
void frame_paint (Frame *frame);

/* Returns: interleaved float RGB in 0..255, stretched */
TpuConvertSpec spec_make (guint width, guint height);
gsize spec_count (const TpuConvertSpec *spec);
gdouble tensor_get (const TpuConvertSpec *spec, const Guarded *tensor, guint channel, guint x,
                    guint y);

/* Converts all of @image with the fastest kernels. Returns: (transfer full) */
Guarded *convert_image (const TpuImage *image, const TpuConvertSpec *spec);

/* A conversion in which everything is random. */
typedef struct {
  Frame *frame;
  TpuConvertSpec spec;
  TpuPlacement placement;
} Conversion;

Conversion *conversion_new_random (GRand *rng);
void conversion_free (Conversion *conversion);

/* Returns: (transfer full): the tensor, which held noise before */
Guarded *conversion_run (const Conversion *conversion, TpuConverter *converter, GRand *rng);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Guarded, guarded_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Frame, frame_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Conversion, conversion_free)
