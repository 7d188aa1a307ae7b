/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A video frame on its way to a model. Its pixels are not touched until it is converted. */

#pragma once

#include "decode/tpu-decoder.h"
#include "infer/tpu-frame-plan.h"
#include "regions/tpu-chooser.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

typedef struct {
  GstBuffer *buffer; /* (owned) */
  GstVideoInfo info;
  gsize number;   /* no other frame has it */
  TpuRect area;   /* the part of the image that results refer to */
  TpuRect region; /* the part of the image that the model may see */
  gfloat pixel_aspect;
  guint64 pts;     /* G_MAXUINT64 if unknown */
  gint64 duration; /* nanoseconds; 0 if unknown */
  TpuFramePlan plan;
  TpuResults *known; /* (owned) (nullable): what has been found so far, in its own pixels, if that
                        is needed */
  const TpuResults *earlier; /* (nullable): what it came with; lives as long as the frame */
} TpuFrame;

/* Returns: (transfer full): a frame that holds @buffer, with the plan that is on it */
TpuFrame *tpu_frame_new (GstBuffer *buffer, const GstVideoInfo *info);
void tpu_frame_free (TpuFrame *frame);

/**
 * tpu_frame_choose:
 * @is_due: %FALSE for a frame that is skipped, whose pixels are then not read
 *
 * Returns: (transfer full) (nullable): the regions that the plan asks for; NULL if it has none
 */
TpuRegionSet *tpu_frame_choose (TpuFrame *frame, TpuChooser *chooser, const TpuDecoder *decoder,
                                gboolean is_due);

/* Returns: the size of input that suits @frame, which is the own size of @decoder where the regions
 * change from frame to frame or have been converted already. It depends on no other frame. */
TpuSize tpu_frame_choose_size (TpuFrame *frame, const TpuDecoder *decoder);

/* Returns: what the model of @decoder can find in @frame, and where it looks */
TpuScope tpu_frame_get_scope (const TpuFrame *frame, const TpuDecoder *decoder);

/* Returns: (transfer full): a TpuView for each region of @chosen or, without one, for the frame */
GArray *tpu_frame_get_views (const TpuFrame *frame, const TpuRegionSet *chosen,
                             const TpuDecoder *decoder);

/* Maps @frame once at most. Returns: (transfer full) (nullable): a TpuTensor of the input @layer
 * for each of @views. That is the plan's, where one was made in the same way. */
GPtrArray *tpu_frame_convert (TpuFrame *frame, const GArray *views, const TpuLayer *layer,
                              TpuTensorPool *pool, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuFrame, tpu_frame_free)

G_END_DECLS
