/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* GStreamer's video buffers as the rest of lib/ sees them. Not installed. */

#pragma once

#include "infer/tpu-frame.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

#define TPU_VIDEO_CAPS                                                                             \
  "video/x-raw, format = (string) { NV12, NV21, I420, YV12, Y42B, Y444, YUY2, UYVY, P010_10LE, "   \
  "I420_10LE, RGB, BGR, RGBx, BGRx, xRGB, xBGR, RGBA, BGRA, ARGB, ABGR, GRAY8 }, "                 \
  "width = (int) [ 1, 16384 ], height = (int) [ 1, 16384 ], framerate = (fraction) [ 0, max ]"

/* Keeps sums of durations from overflowing. */
#define TPU_LONGEST_FRAME ((GstClockTime) 3600 * GST_SECOND)

/* Reads any of the caps that the elements take. */
gboolean tpu_video_info_from_caps (GstVideoInfo *info, const GstCaps *caps);

/* Returns: (transfer full): a writable buffer with the memory of @buffer. It holds @buffer, whose
 * pool would otherwise find that memory shared, and discard it. */
GstBuffer *tpu_buffer_share (GstBuffer *buffer);

/* Returns: nanoseconds; 0 if the rate is not fixed */
gint64 tpu_video_get_frame_time (const GstVideoInfo *info);

/* Returns: the width of a pixel over its height */
gfloat tpu_video_get_pixel_aspect (const GstVideoInfo *info);

/**
 * tpu_video_get_geometry:
 * @area: (out): the part of the image that the caps describe, which coordinates refer to
 * @region: (out): the part that is visible; less than @area only under a crop meta that the caps do
 *   not account for
 */
void tpu_video_get_geometry (GstBuffer *buffer, const GstVideoInfo *info, TpuRect *area,
                             TpuRect *region);

/* Maps @buffer into @video, checking that every plane lies within its memory, and describes it in
 * @image. Undo it with gst_video_frame_unmap(); the caller keeps @buffer alive until then. */
gboolean tpu_video_map (GstBuffer *buffer, const GstVideoInfo *info, GstMapFlags flags,
                        GstVideoFrame *video, TpuImage *image, GError **error);

/* Returns: (transfer none): the first sample of @component */
guint8 *tpu_video_get_component (const GstVideoFrame *video, guint component);

/* Returns: (transfer full): a frame that holds @buffer, with the plan that is on it */
TpuFrame *tpu_video_frame_new (GstBuffer *buffer, const GstVideoInfo *info);

G_END_DECLS
