/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The writing side of the metas, for this project's own elements. Not installed. */

#pragma once

#include "infer/tpu-frame-plan.h"
#include "result/tpu-results.h"

#include <gst/tpu/tpu.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

struct _GstTpuMeta {
  GstMeta meta;
  TpuResults *results;
};

/* Registers the API of a meta that no element drops or changes. */
GType tpu_meta_api_register (GType *type, const gchar *name);

/* Registers one with the tags of a region of interest, which is dropped wherever that is. */
GType tpu_meta_api_register_as_region (GType *type, const gchar *name);

/* Returns: (transfer none) (nullable): results that others share, so never to be changed */
TpuResults *tpu_buffer_get_results (GstBuffer *buffer);

/* Puts @results after those that the writable @buffer has, which are scaled to the same frame.
 * This and tpu_buffer_set_results() keep GStreamer's own metas in step. */
void tpu_buffer_add_results (GstBuffer *buffer, TpuResults *results);

/* Returns: (transfer full): the caller's own copy of all that is known of @buffer, in pixels of a
 * frame of @info. It is empty if nothing is. What other elements attached comes last, with the
 * model "upstream", the class number -1, and perhaps no label. */
TpuResults *tpu_buffer_collect_results (GstBuffer *buffer, const GstVideoInfo *info);

/* The last step of tpu_buffer_collect_results(), for a caller that scaled @results itself. */
void tpu_buffer_import_results (GstBuffer *buffer, TpuResults *results);

/* Puts @results, as a rule a changed tpu_buffer_collect_results(), in the place of all that the
 * writable @buffer has. Other elements' metas stay, but are not collected again. */
void tpu_buffer_set_results (GstBuffer *buffer, TpuResults *results);

/* Whether the picture has at most been converted and scaled since its results were added. */
gboolean tpu_buffer_has_same_geometry (GstBuffer *buffer);

/* Whether it has also kept its shape and its crop, so that its results surely lie on their objects
 * in a frame of @info. */
gboolean tpu_buffer_is_placed_surely (GstBuffer *buffer, const GstVideoInfo *info);

/* Starts to follow the picture of the writable @buffer, which @results are of. */
void tpu_buffer_mark_geometry (GstBuffer *buffer, const TpuResults *results);

/* Whether frames of @a and @b are shown in the same shape. */
gboolean tpu_video_has_same_shape (const GstVideoInfo *a, const GstVideoInfo *b);

/* Whether a scaler has changed the picture's shape since its results were put on @buffer. It is
 * taken to have added borders, unless the writable @buffer is marked as stretched. */
gboolean tpu_buffer_may_be_stretched (GstBuffer *buffer);
void tpu_buffer_mark_stretched (GstBuffer *buffer);

/* If @buffer is so marked, gives @now the pixel aspect with which tpu_results_merge_scaled()
 * stretches @before over all of it. */
void tpu_buffer_follow_stretching (GstBuffer *buffer, TpuResults *now, const TpuResults *before);

/* Says that the results of the writable @buffer are in its present shape. */
void tpu_buffer_mark_reshaping_followed (GstBuffer *buffer);

/* @tensors has as many for each TpuView in @views, in turn. @area is the part of the image that is
 * the frame, and @model is interned. */
void tpu_buffer_add_tensors (GstBuffer *buffer, const gchar *model, const GPtrArray *tensors,
                             gboolean are_inputs, const GArray *views, const TpuRect *area);

/* Gives @box as the public functions do. */
void tpu_box_split (const TpuBox *box, gfloat *x, gfloat *y, gfloat *width, gfloat *height);

/* Returns: (transfer none) (nullable): what tpuconvert asked of the next tpuinfer */
const TpuFramePlan *tpu_buffer_get_plan (GstBuffer *buffer);

/* Copies @plan over that of the writable @buffer; NULL removes it. */
void tpu_buffer_set_plan (GstBuffer *buffer, const TpuFramePlan *plan);

/* Sends the log of the runtime and the back ends to debug categories: "tpuruntime", "tpulitert"...
 */
void tpu_log_to_gstreamer (void);

G_END_DECLS
