/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The source pad of every element, which negotiates the frames' memory and copies their pixels
 * when that cannot be avoided. */

#pragma once

#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

/* A source pad that lets upstream send padded frames, and packs them if downstream needs that. */
#define GST_TYPE_TPU_VIDEO_PAD (gst_tpu_video_pad_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuVideoPad, gst_tpu_video_pad, GST, TPU_VIDEO_PAD, GstPad)

/* Lets the pixels of @buffer, which is writable and about to leave by the source @pad, be changed.
 * Shared ones are replaced by a pooled copy, whose layout its video meta then has. As that copy is
 * no DMA-BUF, it changes such caps to plain ones, and fails if downstream does not take those. */
gboolean gst_tpu_video_pad_own_pixels (GstPad *pad, GstBuffer *buffer, GError **error);

/* Returns: (transfer full) (nullable): @buffer, of @info, with its pixels in memory of the source
 * @pad's own; %NULL if they cannot be read */
GstBuffer *gst_tpu_video_pad_copy_frame (GstPad *pad, GstBuffer *buffer, const GstVideoInfo *info);

/* A prepare_output_buffer() that copies no pixels, and leaves a shared buffer fit for its pool. */
GstFlowReturn gst_tpu_prepare_in_place (GstBaseTransform *transform, GstBuffer *input,
                                        GstBuffer **output);

/* The most buffers that all of the elements together ask of a source. V4L2 allows 32, of which an
 * H.265 decoder takes 16 for reference frames and up to 4 for itself; a tee and a sink add theirs.
 */
#define GST_TPU_MOST_BUFFERS 9

/* Adds @wanted buffers to what the peer of the source @pad has answered to the allocation @query,
 * or as many as the elements downstream have left of GST_TPU_MOST_BUFFERS.
 * Returns: how many all of them, from here on, have asked for */
guint gst_tpu_video_pad_ask_for_buffers (GstPad *pad, GstQuery *query, guint wanted);

G_END_DECLS
