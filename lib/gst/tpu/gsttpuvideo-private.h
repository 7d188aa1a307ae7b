/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* GStreamer's video buffers as the rest of lib/ sees them. Not installed. */

#pragma once

#include "draw/tpu-canvas.h"
#include "infer/tpu-frame-plan.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Keeps sums of durations from overflowing. */
#define TPU_LONGEST_FRAME ((GstClockTime) 3600 * GST_SECOND)

/* Returns: (transfer full): all that the elements take, system memory first */
GstCaps *tpu_video_caps_new (void);

gboolean tpu_video_caps_are_dma_buf (const GstCaps *caps);

/* Returns: (transfer full) (nullable): fixed @caps as they would be in system memory; %NULL unless
 * the frames are linear */
GstCaps *tpu_video_caps_to_plain (const GstCaps *caps);

/* Reads any of the caps that the elements take. */
gboolean tpu_video_info_from_caps (GstVideoInfo *info, const GstCaps *caps);

/* Returns: (transfer full): a writable buffer with the memory of @buffer. It holds @buffer, whose
 * pool would otherwise find that memory shared, and discard it. */
GstBuffer *tpu_buffer_share (GstBuffer *buffer);

/* As gst_buffer_make_writable(), which takes @buffer, but by tpu_buffer_share(). */
GstBuffer *tpu_buffer_make_writable (GstBuffer *buffer);

/* @info is of caps that the elements take. */
TpuPixelFormat tpu_video_get_pixel_format (const GstVideoInfo *info);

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

/* Maps @buffer into @video, checking that its rows lie apart and within its memory, and describes
 * it in @image. Undo it with gst_video_frame_unmap(); the caller keeps @buffer alive until then. */
gboolean tpu_video_map (GstBuffer *buffer, const GstVideoInfo *info, GstMapFlags flags,
                        GstVideoFrame *video, TpuImage *image, GError **error);

/* Makes tpu_video_map() refuse @memory and its parts, although GStreamer can map them. */
void tpu_video_mark_unreadable (GstMemory *memory);

/* Returns: the part @area of what tpu_video_map() gave */
TpuCanvas tpu_video_make_canvas (const GstVideoFrame *video, const TpuImage *image,
                                 const TpuRect *area);

/* Returns: (transfer full) (nullable): the pixels of @buffer, if that is all DMA-BUFs, in mappings
 * that last as long as its memories. They are the CPU's until the result is freed. */
GstBuffer *tpu_video_access_dma_buf (GstBuffer *buffer, const GstVideoInfo *info, gboolean write);

/* Whether the pixels of @buffer can be changed where they are. */
gboolean tpu_video_owns_pixels (GstBuffer *buffer);

/**
 * tpu_video_pack_lazily:
 * @source: (transfer none): is held until the result is first mapped, or freed
 * @pool: an active pool of buffers of @info's size, which nobody deactivates
 *
 * Returns: (transfer full): the frame in @info's own layout. It is copied when it is first mapped,
 *   so a sink that never looks costs nothing. It is all zeros if @source cannot be read.
 */
GstMemory *tpu_video_pack_lazily (GstBuffer *source, const GstVideoInfo *info, GstBufferPool *pool);

/* Fills @memory, from tpu_video_pack_lazily(), at once. Returns: whether its source could be read
 */
gboolean tpu_video_pack_now (GstMemory *memory);

/* Returns: (transfer full): an allocator of system memory, which keeps what is freed for the next
 * frames until it and all its memories are gone */
GstAllocator *tpu_video_recycler_new (void);

/* Returns: (transfer none): the first sample of @component */
guint8 *tpu_video_get_component (const GstVideoFrame *video, guint component);

G_END_DECLS
