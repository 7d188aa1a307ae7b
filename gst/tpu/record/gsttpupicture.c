/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpupicture.h"

#include "gsttpuchain.h"

#include "base/tpu-error.h"
#include "gst/tpu/gsttpuvideo-private.h"

static void
set_cost (GstTpuPicture *picture, gsize cost)
{
  if (picture->account)
    g_atomic_pointer_add (picture->account, (gssize) cost - (gssize) picture->cost);
  picture->cost = cost;
}

/* Makes @video show only @region. That shrinks to whole chroma samples, and never grows, since
 * nothing outside it has been hidden. Returns: whether anything is left */
static gboolean
crop (GstVideoFrame *video, const TpuRect *region)
{
  const GstVideoFormatInfo *format = video->info.finfo;
  const guint x = GST_ROUND_UP_N (region->x, 1U << format->w_sub[1]);
  const guint y = GST_ROUND_UP_N (region->y, 1U << format->h_sub[1]);
  guint moved = 0;

  for (guint i = 0; i < format->n_components; i++) {
    const guint plane = format->plane[i];

    if (moved & (1U << plane))
      continue;
    moved |= 1U << plane;
    video->data[plane] = (guint8 *) video->data[plane] +
                         (gssize) (y >> format->h_sub[i]) * video->info.stride[plane] +
                         (gssize) (x >> format->w_sub[i]) * format->pixel_stride[i];
  }
  video->info.width = MIN ((gint) (region->x + region->width), video->info.width) - (gint) x;
  video->info.height = MIN ((gint) (region->y + region->height), video->info.height) - (gint) y;
  return video->info.width > 0 && video->info.height > 0;
}

static GstTpuPicture *
copy_video (const GstVideoFrame *video, const GstVideoInfo *info)
{
  GstTpuPicture *picture = g_atomic_rc_box_new0 (GstTpuPicture);
  GstVideoInfo packed;
  GstVideoFrame copy;

  gst_video_info_set_format (&packed, GST_VIDEO_INFO_FORMAT (info), video->info.width,
                             video->info.height);
  packed.colorimetry = info->colorimetry;
  packed.chroma_site = info->chroma_site;
  packed.par_n = info->par_n;
  packed.par_d = info->par_d;
  packed.fps_n = info->fps_n;
  packed.fps_d = info->fps_d;
  picture->caps = gst_video_info_to_caps (&packed);
  picture->pixels = gst_buffer_new_allocate (NULL, packed.size, NULL);
  if (gst_video_frame_map (&copy, &packed, picture->pixels, GST_MAP_WRITE)) {
    gst_video_frame_copy (&copy, video);
    gst_video_frame_unmap (&copy);
  }
  return picture;
}

GstTpuPicture *
gst_tpu_picture_new (const GstTpuPassingFrame *frame, gssize *account)
{
  GstTpuPicture *picture = NULL;
  GstVideoFrame video, visible;
  TpuRect area, region;
  TpuImage image;

  if (!tpu_video_map (frame->buffer, frame->info, GST_MAP_READ, &video, &image, NULL))
    return NULL;
  tpu_video_get_geometry (frame->buffer, frame->info, &area, &region);
  visible = video;
  if (crop (&visible, &region)) {
    picture = copy_video (&visible, frame->info);
    picture->turn = frame->turn;
    picture->account = account;
    set_cost (picture, gst_buffer_get_size (picture->pixels));
  }
  gst_video_frame_unmap (&video);
  return picture;
}

GstTpuPicture *
gst_tpu_picture_ref (GstTpuPicture *picture)
{
  return g_atomic_rc_box_acquire (picture);
}

static void
picture_clear (gpointer data)
{
  GstTpuPicture *picture = data;

  set_cost (picture, 0);
  gst_clear_buffer (&picture->pixels);
  gst_caps_unref (picture->caps);
  g_clear_pointer (&picture->jpeg, g_bytes_unref);
}

void
gst_tpu_picture_unref (GstTpuPicture *picture)
{
  g_atomic_rc_box_release_full (picture, picture_clear);
}

static void
keep_jpeg (GstPad *pad, GstBuffer *buffer, gpointer picture)
{
  gpointer data;
  gsize size;

  gst_buffer_extract_dup (buffer, 0, gst_buffer_get_size (buffer), &data, &size);
  ((GstTpuPicture *) picture)->jpeg = g_bytes_new_take (data, size);
}

GBytes *
gst_tpu_picture_get_jpeg (GstTpuPicture *picture, GError **error)
{
  g_autoptr (GstTpuChain) chain = NULL;
  g_autofree gchar *description = NULL;

  if (picture->jpeg)
    return picture->jpeg;
  /* JPEG has the full range of BT.601, and jpegenc stores whatever YUV it gets. The way leads
   * through RGB, since videoconvert's short cuts between YUV formats leave the range alone. */
  description = g_strdup_printf (
      "videoconvert ! video/x-raw,format=RGBx ! videoflip video-direction=%d ! videoscale ! "
      "video/x-raw,pixel-aspect-ratio=1/1 ! videoconvert ! "
      "video/x-raw,format=I420,colorimetry=1:4:0:0,chroma-site=jpeg ! jpegenc quality=90",
      picture->turn);
  chain = gst_tpu_chain_new (description, keep_jpeg, picture, error);
  if (!chain ||
      !gst_tpu_chain_push (chain, picture->caps, gst_buffer_ref (picture->pixels), FALSE, error))
    return NULL;
  if (!picture->jpeg) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_FAILED, "jpegenc has made no picture.");
    return NULL;
  }
  gst_clear_buffer (&picture->pixels);
  set_cost (picture, g_bytes_get_size (picture->jpeg));
  return picture->jpeg;
}
