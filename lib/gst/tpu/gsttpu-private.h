/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The writing side of the metas, for this project's own elements. Not installed. */

#pragma once

#include "gsttpugeometry.h"
#include "infer/tpu-frame-plan.h"
#include "result/tpu-results.h"

#include <gst/tpu/tpu.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

struct _GstTpuMeta {
  GstMeta meta;
  TpuResults *results;
  TpuGeometry geometry;
};

/* Returns: (transfer none) (nullable): results that others share, so never to be changed */
TpuResults *tpu_buffer_get_results (GstBuffer *buffer);

/**
 * tpu_buffer_get_geometry:
 * @frame: (nullable): what the caps say of @buffer
 * @geometry: (out): where the results lie in @frame or, without that, in the last frame that the
 *   meta was told of. It is not set if there are no results.
 *
 * Returns: as tpu_buffer_get_results() does
 */
TpuResults *tpu_buffer_get_geometry (GstBuffer *buffer, const TpuFrameShape *frame,
                                     TpuGeometry *geometry);

/* Whether every element since the results were stored has kept the metas that depend on places. */
gboolean tpu_buffer_has_witness (GstBuffer *buffer);

/* Replaces what the meta of the writable @buffer holds, and leaves GStreamer's own metas alone. */
void tpu_buffer_store_results (GstBuffer *buffer, TpuResults *results, const TpuGeometry *geometry);

/* Returns: FALSE if @buffer, which is a frame of @info, has results whose place in it is lost. The
 * functions below then put them in the wrong place, and the buffer remembers that. */
gboolean tpu_buffer_can_place_results (GstBuffer *buffer, const GstVideoInfo *info);

/* Returns: (transfer full) (nullable): a copy of the results of @buffer in the pixels of @frame */
TpuResults *tpu_buffer_place_results (GstBuffer *buffer, const TpuFrameShape *frame);

/* Puts @results after those that the writable @buffer has, which are moved into the same frame.
 * This and tpu_buffer_set_results() keep GStreamer's own metas in step. */
void tpu_buffer_add_results (GstBuffer *buffer, TpuResults *results);

/* Returns: (transfer full): the caller's own copy of all that is known of @buffer, in pixels of a
 * frame of @info. It is empty if nothing is. What other elements attached comes last, with the
 * model "upstream", the class number -1, and perhaps no label. */
TpuResults *tpu_buffer_collect_results (GstBuffer *buffer, const GstVideoInfo *info);

/* The last step of tpu_buffer_collect_results(), for a caller that placed @results itself. */
void tpu_buffer_import_results (GstBuffer *buffer, TpuResults *results);

/* Puts @results, as a rule a changed tpu_buffer_collect_results(), in the place of all that the
 * writable @buffer has. Other elements' metas stay, but are not collected again. */
void tpu_buffer_set_results (GstBuffer *buffer, TpuResults *results);

/* @tensors has as many for each TpuView in @views, in turn. @area is the part of the image that is
 * the frame, and @model is interned. */
void tpu_buffer_add_tensors (GstBuffer *buffer, const gchar *model, const GPtrArray *tensors,
                             gboolean are_inputs, const GArray *views, const TpuRect *area);

/* Gives @box as the public functions do. */
void tpu_box_split (const TpuBox *box, gfloat *x, gfloat *y, gfloat *width, gfloat *height);

/* Returns: (transfer none) (nullable): what tpuconvert asked of the next tpuinfer */
const TpuFramePlan *tpu_buffer_get_plan (GstBuffer *buffer);

/* Whether that plan is to cut out the objects that @buffer has. */
gboolean tpu_buffer_plans_objects (GstBuffer *buffer);

/* Copies @plan over that of the writable @buffer; NULL removes it. */
void tpu_buffer_set_plan (GstBuffer *buffer, const TpuFramePlan *plan);

/* Sends the log of the runtime and the back ends to debug categories: "tpuruntime", "tpulitert"...
 */
void tpu_log_to_gstreamer (void);

G_END_DECLS
