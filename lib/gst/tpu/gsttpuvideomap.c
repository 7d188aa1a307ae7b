/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Maps a frame's pixels, after checking that they are where its caps and metas say. */

#include "gsttpuvideo-private.h"

#include "base/tpu-error.h"

#include <gst/allocators/allocators.h>

#define UNREADABLE g_quark_from_static_string ("tpu-unreadable")

guint8 *
tpu_video_get_component (const GstVideoFrame *video, guint component)
{
  guint offset = GST_VIDEO_FRAME_COMP_POFFSET (video, component);

  /* GStreamer 1.22 gives the V of P010 an offset of one byte, not two. */
  if (GST_VIDEO_FRAME_COMP_DEPTH (video, component) > 8)
    offset = GST_ROUND_UP_2 (offset);
  return (guint8 *) video->data[GST_VIDEO_FRAME_COMP_PLANE (video, component)] + offset;
}

static gboolean
planes_fit (const GstVideoFrame *video)
{
  for (guint i = 0; i < GST_VIDEO_FRAME_N_COMPONENTS (video); i++) {
    guint plane = GST_VIDEO_FRAME_COMP_PLANE (video, i);
    const GstMapInfo *map = &video->map[video->meta ? plane : 0];
    gint64 first = tpu_video_get_component (video, i) - map->data;
    gint64 stride = GST_VIDEO_FRAME_COMP_STRIDE (video, i);
    gint64 last = first + (GST_VIDEO_FRAME_COMP_HEIGHT (video, i) - 1) * stride;
    gint64 row = (gint64) (GST_VIDEO_FRAME_COMP_WIDTH (video, i) - 1) *
                     GST_VIDEO_FRAME_COMP_PSTRIDE (video, i) +
                 (GST_VIDEO_FRAME_COMP_DEPTH (video, i) + 7) / 8;

    if (ABS (stride) < row || MIN (first, last) < 0 || MAX (first, last) + row > (gint64) map->size)
      return FALSE;
  }
  return TRUE;
}

static void
describe (const GstVideoFrame *video, TpuImage *image)
{
  const GstVideoInfo *info = &video->info;
  GstVideoColorMatrix matrix = info->colorimetry.matrix;
  GstVideoColorRange range = info->colorimetry.range;
  gdouble kr, kb;

  /* Where the caps are silent, as GStreamer's own defaults have it. */
  if (!gst_video_color_matrix_get_Kr_Kb (matrix, &kr, &kb))
    gst_video_color_matrix_get_Kr_Kb (
        info->height > 576 ? GST_VIDEO_COLOR_MATRIX_BT709 : GST_VIDEO_COLOR_MATRIX_BT601, &kr, &kb);
  *image = (TpuImage){
    .format = tpu_video_get_pixel_format (info),
    .width = info->width,
    .height = info->height,
    .kr = kr,
    .kb = kb,
    .full_range = range == GST_VIDEO_COLOR_RANGE_0_255 ||
                  (range == GST_VIDEO_COLOR_RANGE_UNKNOWN && !GST_VIDEO_INFO_IS_YUV (info)),
    .cosited_x = (info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0,
    .cosited_y = (info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0,
  };
  for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES (video); i++) {
    image->planes[i] = GST_VIDEO_FRAME_PLANE_DATA (video, i);
    image->strides[i] = GST_VIDEO_FRAME_PLANE_STRIDE (video, i);
  }
}

void
tpu_video_mark_unreadable (GstMemory *memory)
{
  gst_mini_object_set_qdata (GST_MINI_OBJECT_CAST (memory), UNREADABLE, memory, NULL);
}

static gboolean
is_unreadable (GstMemory *memory)
{
  return memory && gst_mini_object_get_qdata (
                       GST_MINI_OBJECT_CAST (memory->parent ? memory->parent : memory), UNREADABLE);
}

/* A camera's or a decoder's own memory may be uncached. */
static gboolean
is_system_memory (GstBuffer *buffer)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    if (!gst_memory_is_type (gst_buffer_peek_memory (buffer, i), GST_ALLOCATOR_SYSMEM))
      return FALSE;
  }
  return TRUE;
}

static gboolean
map_planes (GstBuffer *buffer, const GstVideoInfo *info, GstMapFlags flags, GstVideoFrame *video)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  /* gst_video_frame_map() takes a meta that contradicts the caps for a programming error. */
  if (meta &&
      (meta->format != GST_VIDEO_INFO_FORMAT (info) || meta->width < (guint) info->width ||
       meta->height < (guint) info->height || meta->width > TPU_MAX_FRAME_SIDE ||
       meta->height > TPU_MAX_FRAME_SIDE || meta->n_planes != GST_VIDEO_INFO_N_PLANES (info)))
    return FALSE;
  /* Writing may copy the memory, and a copy of plain memory lacks its mark. */
  if ((flags & GST_MAP_WRITE) && gst_buffer_n_memory (buffer) > 0 &&
      is_unreadable (gst_buffer_peek_memory (buffer, 0)))
    return FALSE;
  if (!gst_video_frame_map (video, info, buffer, flags))
    return FALSE;
  if (planes_fit (video) && !is_unreadable (video->map[0].memory))
    return TRUE;
  gst_video_frame_unmap (video);
  return FALSE;
}

gboolean
tpu_video_map (GstBuffer *buffer, const GstVideoInfo *info, GstMapFlags flags, GstVideoFrame *video,
               TpuImage *image, GError **error)
{
  g_autoptr (GstBuffer) view = tpu_video_access_dma_buf (buffer, info, flags & GST_MAP_WRITE);

  /* @video holds the view, so unmapping it ends the access. */
  if (view ? map_planes (view, info, flags, video)
           : map_planes (buffer, info, flags | GST_VIDEO_FRAME_MAP_FLAG_NO_REF, video)) {
    describe (video, image);
    image->cached = is_system_memory (buffer);
    return TRUE;
  }
  g_set_error (
      error, TPU_ERROR, TPU_ERROR_FAILED,
      "A buffer of %" G_GSIZE_FORMAT " bytes cannot be read as the %dx%d %s frame that its "
      "caps promise. Check the caps of the element that made it%s.",
      gst_buffer_get_size (buffer), info->width, info->height, GST_VIDEO_INFO_NAME (info),
      gst_buffer_n_memory (buffer) > 0 && gst_is_dmabuf_memory (gst_buffer_peek_memory (buffer, 0))
          ? ", or put video/x-raw after it to ask for system memory"
          : "");
  return FALSE;
}
