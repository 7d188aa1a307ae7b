/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuvideo-private.h"

#include "runtime/tpu-error.h"

static const struct {
  GstVideoFormat format;
  TpuPixelFormat pixels;
} formats[] = {
  { GST_VIDEO_FORMAT_NV12, TPU_PIXELS_NV12 },
  { GST_VIDEO_FORMAT_NV21, TPU_PIXELS_NV21 },
  { GST_VIDEO_FORMAT_I420, TPU_PIXELS_I420 },
  { GST_VIDEO_FORMAT_YV12, TPU_PIXELS_YV12 },
  { GST_VIDEO_FORMAT_Y42B, TPU_PIXELS_Y42B },
  { GST_VIDEO_FORMAT_Y444, TPU_PIXELS_Y444 },
  { GST_VIDEO_FORMAT_YUY2, TPU_PIXELS_YUY2 },
  { GST_VIDEO_FORMAT_UYVY, TPU_PIXELS_UYVY },
  { GST_VIDEO_FORMAT_P010_10LE, TPU_PIXELS_P010_10LE },
  { GST_VIDEO_FORMAT_I420_10LE, TPU_PIXELS_I420_10LE },
  { GST_VIDEO_FORMAT_RGB, TPU_PIXELS_RGB },
  { GST_VIDEO_FORMAT_BGR, TPU_PIXELS_BGR },
  { GST_VIDEO_FORMAT_RGBx, TPU_PIXELS_RGBX },
  { GST_VIDEO_FORMAT_RGBA, TPU_PIXELS_RGBX },
  { GST_VIDEO_FORMAT_BGRx, TPU_PIXELS_BGRX },
  { GST_VIDEO_FORMAT_BGRA, TPU_PIXELS_BGRX },
  { GST_VIDEO_FORMAT_xRGB, TPU_PIXELS_XRGB },
  { GST_VIDEO_FORMAT_ARGB, TPU_PIXELS_XRGB },
  { GST_VIDEO_FORMAT_xBGR, TPU_PIXELS_XBGR },
  { GST_VIDEO_FORMAT_ABGR, TPU_PIXELS_XBGR },
  { GST_VIDEO_FORMAT_GRAY8, TPU_PIXELS_GRAY8 },
};

/* GStreamer 1.22 frees a buffer's metas before its memory, so the parent would reach its pool with
 * that memory still shared. */
static gboolean
drop_memory_first (GstMiniObject *object)
{
  g_autoptr (GstBuffer) buffer = gst_buffer_ref (GST_BUFFER_CAST (object));

  object->dispose = NULL;
  gst_buffer_remove_all_memory (buffer);
  return FALSE;
}

GstBuffer *
tpu_buffer_share (GstBuffer *buffer)
{
  GstBuffer *copy = gst_buffer_copy (buffer);

  gst_buffer_add_parent_buffer_meta (copy, buffer);
  GST_MINI_OBJECT_CAST (copy)->dispose = drop_memory_first;
  return copy;
}

gint64
tpu_video_get_frame_time (const GstVideoInfo *info)
{
  return info->fps_n > 0 ? MIN (gst_util_uint64_scale_int (GST_SECOND, info->fps_d, info->fps_n),
                                TPU_LONGEST_FRAME)
                         : 0;
}

gfloat
tpu_video_get_pixel_aspect (const GstVideoInfo *info)
{
  return info->par_n > 0 ? (gfloat) info->par_n / info->par_d : 1;
}

void
tpu_video_get_geometry (GstBuffer *buffer, const GstVideoInfo *info, TpuRect *area, TpuRect *region)
{
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (buffer);
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  guint width = info->width, height = info->height;

  *area = *region = (TpuRect){ 0, 0, width, height };
  if (!crop)
    return;
  if (meta && crop->width == width && crop->height == height) {
    width = meta->width;
    height = meta->height;
  }
  if (crop->width == 0 || crop->height == 0 || crop->x >= width || crop->y >= height)
    return;

  *region = (TpuRect){ crop->x, crop->y, MIN (crop->width, width - crop->x),
                       MIN (crop->height, height - crop->y) };
  if (crop->width == area->width && crop->height == area->height)
    *area = *region;
}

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
    gint64 last = first + (gint64) (GST_VIDEO_FRAME_COMP_HEIGHT (video, i) - 1) *
                              GST_VIDEO_FRAME_COMP_STRIDE (video, i);
    gint64 row = (gint64) (GST_VIDEO_FRAME_COMP_WIDTH (video, i) - 1) *
                     GST_VIDEO_FRAME_COMP_PSTRIDE (video, i) +
                 (GST_VIDEO_FRAME_COMP_DEPTH (video, i) + 7) / 8;

    if (MIN (first, last) < 0 || MAX (first, last) + row > (gint64) map->size)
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
    .width = info->width,
    .height = info->height,
    .kr = kr,
    .kb = kb,
    .full_range = range == GST_VIDEO_COLOR_RANGE_0_255 ||
                  (range == GST_VIDEO_COLOR_RANGE_UNKNOWN && !GST_VIDEO_INFO_IS_YUV (info)),
    .cosited_x = (info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0,
    .cosited_y = (info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0,
  };
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++) {
    if (formats[i].format == GST_VIDEO_INFO_FORMAT (info))
      image->format = formats[i].pixels;
  }
  for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES (video); i++) {
    image->planes[i] = GST_VIDEO_FRAME_PLANE_DATA (video, i);
    image->strides[i] = GST_VIDEO_FRAME_PLANE_STRIDE (video, i);
  }
}

gboolean
tpu_video_map (GstBuffer *buffer, const GstVideoInfo *info, GstMapFlags flags, GstVideoFrame *video,
               TpuImage *image, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  /* gst_video_frame_map() takes a meta that contradicts the caps for a programming error. */
  if ((!meta ||
       (meta->format == GST_VIDEO_INFO_FORMAT (info) && meta->width >= (guint) info->width &&
        meta->height >= (guint) info->height && meta->width <= G_MAXINT &&
        meta->height <= G_MAXINT && meta->n_planes == GST_VIDEO_INFO_N_PLANES (info))) &&
      gst_video_frame_map (video, info, buffer, flags | GST_VIDEO_FRAME_MAP_FLAG_NO_REF)) {
    if (planes_fit (video)) {
      describe (video, image);
      return TRUE;
    }
    gst_video_frame_unmap (video);
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED,
               "A buffer of %" G_GSIZE_FORMAT
               " bytes cannot be read as the %dx%d %s frame that its "
               "caps promise. Check the caps of the element that made it.",
               gst_buffer_get_size (buffer), info->width, info->height, GST_VIDEO_INFO_NAME (info));
  return FALSE;
}

gboolean
tpu_video_info_from_caps (GstVideoInfo *info, const GstCaps *caps)
{
  return gst_video_info_from_caps (info, caps);
}
