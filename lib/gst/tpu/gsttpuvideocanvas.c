/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A mapped frame as a TpuCanvas. */

#include "gsttpuvideo-private.h"

TpuCanvas
tpu_video_make_canvas (const GstVideoFrame *video, const TpuImage *image, const TpuRect *area)
{
  const GstVideoFormatInfo *format = video->info.finfo;
  TpuCanvas canvas = {
    .width = area->width,
    .height = area->height,
    .n_components = MIN (format->n_components, 3),
    .depth = format->depth[0],
    .shift = format->shift[0],
    .low_byte = format->depth[0] > 8 && !GST_VIDEO_FORMAT_INFO_IS_LE (format),
    .is_rgb = GST_VIDEO_FORMAT_INFO_IS_RGB (format),
    .full_range = image->full_range,
    .kr = image->kr,
    .kb = image->kb,
  };

  for (guint i = 0; i < canvas.n_components; i++) {
    TpuComponent *component = &canvas.components[i];

    *component =
        (TpuComponent){ tpu_video_get_component (video, i), GST_VIDEO_FRAME_COMP_STRIDE (video, i),
                        format->pixel_stride[i], format->w_sub[i], format->h_sub[i] };
    component->data += (gssize) (area->y >> component->shift_y) * component->stride +
                       (gssize) (area->x >> component->shift_x) * component->step;
  }
  return canvas;
}
