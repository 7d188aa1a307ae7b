/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A GstBuffer as a TpuFrame. */

#include "gsttpu-private.h"
#include "gsttpuvideo-private.h"

typedef struct {
  TpuFrame frame;
  GstBuffer *buffer;
  GstVideoInfo info;
  GstVideoFrame video;
} Frame;

static gboolean
frame_map (TpuFrame *frame, TpuImage *image, GError **error)
{
  Frame *self = (Frame *) frame;

  return tpu_video_map (self->buffer, &self->info, GST_MAP_READ, &self->video, image, error);
}

static void
frame_unmap (TpuFrame *frame)
{
  gst_video_frame_unmap (&((Frame *) frame)->video);
}

static void
frame_free (TpuFrame *frame)
{
  gst_buffer_unref (((Frame *) frame)->buffer);
  g_free (frame);
}

TpuFrame *
tpu_video_frame_new (GstBuffer *buffer, const GstVideoInfo *info)
{
  static gsize n_frames;
  const TpuFramePlan *plan = tpu_buffer_get_plan (buffer);
  Frame *self = g_new0 (Frame, 1);
  TpuFrame *frame = &self->frame;

  self->buffer = gst_buffer_ref (buffer);
  self->info = *info;
  frame->number = (gsize) g_atomic_pointer_add (&n_frames, 1) + 1;
  frame->map = frame_map;
  frame->unmap = frame_unmap;
  frame->free = frame_free;
  frame->pixel_aspect = tpu_video_get_pixel_aspect (info);
  frame->pts = GST_BUFFER_PTS (buffer);
  if (GST_BUFFER_DURATION_IS_VALID (buffer))
    frame->duration = MIN (GST_BUFFER_DURATION (buffer), TPU_LONGEST_FRAME);
  else
    frame->duration = tpu_video_get_frame_time (info);
  tpu_video_get_geometry (buffer, info, &frame->area, &frame->region);
  if (plan)
    frame->plan = tpu_frame_plan_copy (plan);
  frame->earlier = tpu_buffer_get_results (buffer);
  frame->has_moved = frame->earlier && !tpu_buffer_has_same_geometry (buffer);
  /* Results of another size are placed now, while the buffer tells how it was scaled. */
  if ((plan && plan->regions && plan->regions->options.mode == TPU_REGIONS_OBJECTS) ||
      (frame->earlier && (frame->earlier->width != (guint) info->width ||
                          frame->earlier->height != (guint) info->height)))
    frame->known = tpu_buffer_collect_results (buffer, info);
  return frame;
}
