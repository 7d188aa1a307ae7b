/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How one region of a frame lies in a model's input: fitted, with square pixels, and upright. */

#pragma once

#include "convert/tpu-convert.h"
#include "convert/tpu-input-size.h"
#include "result/tpu-results.h"
#include "result/tpu-turn.h"
#include "runtime/tpu-tensor.h"
#include "tpu-alignment.h"

G_BEGIN_DECLS

/* Plain data without padding. */
typedef struct {
  TpuConvertSpec spec;
  TpuTurn turn;
  TpuPlacement placement; /* its target is in the input before that is turned */
  /* A warp does any turn itself. The placement's source is then the upright box around it. */
  gboolean is_warped;
  TpuWarp warp;
} TpuView;

/* Returns: the size of @region once it is upright and has square pixels */
TpuSize tpu_view_measure (const TpuRect *region, TpuTurn turn, gfloat pixel_aspect);

/* Reads no pixels. @pixel_aspect is the width of the frame's pixels over their height. */
TpuView tpu_view_make (const TpuConvertSpec *spec, const TpuRect *region, TpuTurn turn,
                       gfloat pixel_aspect);

/**
 * tpu_view_make_warped:
 * @alignment: in pixels of the frame, which is @area of the image
 * @bounds: the part of the image that may be seen
 *
 * As tpu_view_make(), for an object that is set straight.
 */
TpuView tpu_view_make_warped (const TpuConvertSpec *spec, const TpuAlignment *alignment,
                              gfloat margin, const TpuRect *area, const TpuRect *bounds,
                              TpuTurn turn, gfloat pixel_aspect);

gboolean tpu_view_equal (const TpuView *a, const TpuView *b);

/* Returns: the part of the input that is not letterbox bars */
TpuBox tpu_view_get_picture (const TpuView *view);

/* Returns: (transfer full) (nullable): the input @layer, made from @image */
TpuTensor *tpu_view_convert (const TpuView *view, const TpuImage *image, const TpuLayer *layer,
                             TpuTensorPool *pool, GError **error);

/* Returns: what takes pixels of the input to those of the frame, which is @area of the image */
TpuTransform tpu_view_get_transform (const TpuView *view, const TpuRect *area);

/* Both return an upright box in pixels of the frame: one that holds all that @view shows, and one
 * of which it shows all. They differ only for a warp. */
TpuBox tpu_view_get_outer_box (const TpuView *view, const TpuRect *area);
TpuBox tpu_view_get_inner_box (const TpuView *view, const TpuRect *area);

/**
 * tpu_view_map_results:
 * @found: in pixels of the input
 * @area: the part of the image that is the frame
 *
 * Returns: (transfer full): @found in pixels of the frame, clipped to what the view shows
 */
TpuResults *tpu_view_map_results (const TpuView *view, const TpuResults *found,
                                  const TpuRect *area);

G_END_DECLS
