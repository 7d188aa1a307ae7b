/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One pass from a frame's planes to a model's input: crop, scale, letterbox, colour, channel order,
 * normalisation, quantisation and layout. */

#pragma once

#include "tpu-convert-spec.h"
#include "tpu-image.h"

G_BEGIN_DECLS

typedef struct {
  guint x, y, width, height;
} TpuRect;

/* Which pixels of a frame land on which pixels of the input. Neither is empty. */
typedef struct {
  TpuRect source; /* in the frame */
  TpuRect target; /* in the input; the rest is letterbox bars */
} TpuPlacement;

/* Fits @region, a part of a frame, into @spec's input. Reads no pixels. */
TpuPlacement tpu_convert_place (const TpuConvertSpec *spec, const TpuRect *region);

/* Takes (x, y) of the input to (xx * x + xy * y + x0, yx * x + yy * y + y0) of the frame. Both
 * count pixel edges, and all numbers are finite. Plain data without padding. */
typedef struct {
  gfloat xx, xy, x0;
  gfloat yx, yy, y0;
  TpuRect bounds;        /* the part of the frame that may be read */
  gboolean repeats_edge; /* past @bounds; otherwise that is black */
} TpuWarp;

/* Keeps tables and row buffers from one frame to the next. For one thread at a time. */
typedef struct _TpuConverter TpuConverter;

/* Returns: (transfer full): a converter with the fastest kernels that this CPU has */
TpuConverter *tpu_converter_new (void);
void tpu_converter_free (TpuConverter *converter);

/* Writes all of @tensor, which has room for @spec's width, height and channels in its type.
 * @placement lies within @image. Any argument may differ from the last call's. */
void tpu_converter_run (TpuConverter *converter, const TpuImage *image, const TpuConvertSpec *spec,
                        const TpuPlacement *placement, gpointer tensor);

/* As tpu_converter_run(), but writes the placement's target alone. For a @tensor that still holds
 * the bars from a run with the same @spec and target. */
void tpu_converter_run_keeping_bars (TpuConverter *converter, const TpuImage *image,
                                     const TpuConvertSpec *spec, const TpuPlacement *placement,
                                     gpointer tensor);

/* As tpu_converter_run(), for a part of the frame that is turned or sheared. It fills @target. */
void tpu_converter_warp (TpuConverter *converter, const TpuImage *image, const TpuConvertSpec *spec,
                         const TpuWarp *warp, const TpuRect *target, gpointer tensor);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuConverter, tpu_converter_free)

G_END_DECLS
