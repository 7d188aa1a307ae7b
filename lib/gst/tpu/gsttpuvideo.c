/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The formats and caps that the elements take, and what can be told of a frame without mapping it.
 */

#include "gsttpuvideo-private.h"

#include <gst/allocators/allocators.h>

static const struct {
  GstVideoFormat format;
  TpuPixelFormat pixels;
} formats[] = {
  { GST_VIDEO_FORMAT_NV12, TPU_PIXELS_NV12 },
  { GST_VIDEO_FORMAT_NV21, TPU_PIXELS_NV21 },
  { GST_VIDEO_FORMAT_NV16, TPU_PIXELS_NV16 },
  { GST_VIDEO_FORMAT_NV61, TPU_PIXELS_NV61 },
  { GST_VIDEO_FORMAT_NV24, TPU_PIXELS_NV24 },
  { GST_VIDEO_FORMAT_I420, TPU_PIXELS_I420 },
  { GST_VIDEO_FORMAT_YV12, TPU_PIXELS_YV12 },
  { GST_VIDEO_FORMAT_Y42B, TPU_PIXELS_Y42B },
  { GST_VIDEO_FORMAT_Y444, TPU_PIXELS_Y444 },
  { GST_VIDEO_FORMAT_YUY2, TPU_PIXELS_YUY2 },
  { GST_VIDEO_FORMAT_UYVY, TPU_PIXELS_UYVY },
  { GST_VIDEO_FORMAT_P010_10LE, TPU_PIXELS_P010_10LE },
  { GST_VIDEO_FORMAT_I420_10LE, TPU_PIXELS_I420_10LE },
  { GST_VIDEO_FORMAT_I422_10LE, TPU_PIXELS_I422_10LE },
  { GST_VIDEO_FORMAT_Y444_10LE, TPU_PIXELS_Y444_10LE },
  { GST_VIDEO_FORMAT_RGB, TPU_PIXELS_RGB },
  { GST_VIDEO_FORMAT_BGR, TPU_PIXELS_BGR },
  { GST_VIDEO_FORMAT_RGBx, TPU_PIXELS_RGBX },
  { GST_VIDEO_FORMAT_BGRx, TPU_PIXELS_BGRX },
  { GST_VIDEO_FORMAT_xRGB, TPU_PIXELS_XRGB },
  { GST_VIDEO_FORMAT_xBGR, TPU_PIXELS_XBGR },
  { GST_VIDEO_FORMAT_RGBA, TPU_PIXELS_RGBX },
  { GST_VIDEO_FORMAT_BGRA, TPU_PIXELS_BGRX },
  { GST_VIDEO_FORMAT_ARGB, TPU_PIXELS_XRGB },
  { GST_VIDEO_FORMAT_ABGR, TPU_PIXELS_XBGR },
  { GST_VIDEO_FORMAT_GRAY8, TPU_PIXELS_GRAY8 },
  { GST_VIDEO_FORMAT_GRAY16_LE, TPU_PIXELS_GRAY16_LE },
  { GST_VIDEO_FORMAT_GRAY16_BE, TPU_PIXELS_GRAY16_BE },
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

GstBuffer *
tpu_buffer_make_writable (GstBuffer *buffer)
{
  g_autoptr (GstBuffer) taken = buffer;

  return gst_buffer_is_writable (taken) ? g_steal_pointer (&taken) : tpu_buffer_share (taken);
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

TpuPixelFormat
tpu_video_get_pixel_format (const GstVideoInfo *info)
{
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++) {
    if (formats[i].format == GST_VIDEO_INFO_FORMAT (info))
      return formats[i].pixels;
  }
  g_return_val_if_reached (formats[0].pixels);
}

gboolean
tpu_video_owns_pixels (GstBuffer *buffer)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    if (GST_MEMORY_IS_READONLY (gst_buffer_peek_memory (buffer, i)))
      return FALSE;
  }
  return gst_buffer_is_writable (buffer) && gst_buffer_is_all_memory_writable (buffer);
}

#if GST_CHECK_VERSION(1, 24, 0)
/* A fourcc without a modifier is linear. */
static GstStructure *
to_drm (const GstStructure *plain)
{
  GstStructure *drm = gst_structure_copy (plain);
  GValue list = G_VALUE_INIT;

  gst_value_list_init (&list, G_N_ELEMENTS (formats));
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++) {
    guint32 fourcc = gst_video_dma_drm_fourcc_from_format (formats[i].format);
    GValue name = G_VALUE_INIT;

    if (fourcc == 0)
      continue;
    g_value_take_string (g_value_init (&name, G_TYPE_STRING),
                         gst_video_dma_drm_fourcc_to_string (fourcc, 0));
    gst_value_list_append_and_take_value (&list, &name);
  }
  gst_structure_set (drm, "format", G_TYPE_STRING, "DMA_DRM", NULL);
  gst_structure_take_value (drm, "drm-format", &list);
  return drm;
}

static gboolean
from_drm (GstStructure *structure)
{
  const gchar *name = gst_structure_get_string (structure, "drm-format");
  GstVideoFormat format = GST_VIDEO_FORMAT_UNKNOWN;
  guint64 modifier = 0;

  if (name)
    format =
        gst_video_dma_drm_fourcc_to_format (gst_video_dma_drm_fourcc_from_string (name, &modifier));
  if (format == GST_VIDEO_FORMAT_UNKNOWN || modifier != 0)
    return FALSE;
  gst_structure_set (structure, "format", G_TYPE_STRING, gst_video_format_to_string (format), NULL);
  gst_structure_remove_field (structure, "drm-format");
  return TRUE;
}
#endif

GstCaps *
tpu_video_caps_new (void)
{
  GstVideoFormat list[G_N_ELEMENTS (formats)];
  const GstStructure *plain;
  GstCaps *caps;

  for (guint i = 0; i < G_N_ELEMENTS (formats); i++)
    list[i] = formats[i].format;
  caps = gst_video_make_raw_caps (list, G_N_ELEMENTS (list));
  gst_caps_set_simple (caps, "width", GST_TYPE_INT_RANGE, 1, TPU_MAX_FRAME_SIDE, "height",
                       GST_TYPE_INT_RANGE, 1, TPU_MAX_FRAME_SIDE, NULL);
  plain = gst_caps_get_structure (caps, 0);
#if GST_CHECK_VERSION(1, 24, 0)
  gst_caps_append_structure_full (caps, to_drm (plain),
                                  gst_caps_features_from_string (GST_CAPS_FEATURE_MEMORY_DMABUF));
#endif
  gst_caps_append_structure_full (caps, gst_structure_copy (plain),
                                  gst_caps_features_from_string (GST_CAPS_FEATURE_MEMORY_DMABUF));
  return caps;
}

gboolean
tpu_video_caps_are_dma_buf (const GstCaps *caps)
{
  return gst_caps_features_contains (gst_caps_get_features (caps, 0),
                                     GST_CAPS_FEATURE_MEMORY_DMABUF);
}

GstCaps *
tpu_video_caps_to_plain (const GstCaps *caps)
{
  g_autoptr (GstCaps) plain = gst_caps_copy (caps);

  gst_caps_set_features_simple (plain, NULL);
#if GST_CHECK_VERSION(1, 24, 0)
  if (gst_video_is_dma_drm_caps (caps) && !from_drm (gst_caps_get_structure (plain, 0)))
    return NULL;
#endif
  return g_steal_pointer (&plain);
}

gboolean
tpu_video_info_from_caps (GstVideoInfo *info, const GstCaps *caps)
{
  g_autoptr (GstCaps) plain = gst_caps_is_fixed (caps) ? tpu_video_caps_to_plain (caps) : NULL;

  return plain && gst_video_info_from_caps (info, plain);
}
