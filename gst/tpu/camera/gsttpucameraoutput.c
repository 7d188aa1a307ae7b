/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpucameraoutput.h"

#include "shared/gsttpupresence.h"

#include "base/tpu-clock.h"

#include <gst/video/video.h>

/* The offset between the clocks is left alone until it is wrong by this much. */
#define OFFSET_TOLERANCE (10 * GST_MSECOND)
/* A gap ends this long ago, which leaves room for a frame that is being decoded. */
#define GAP_MARGIN (200 * GST_MSECOND)

#define LOCK(output)                                                                               \
  G_GNUC_UNUSED g_autoptr (GRecMutexLocker) locker =                                               \
      g_rec_mutex_locker_new (GST_PAD_GET_STREAM_LOCK ((output)->pad))

/* Each connection is a stream of its own, so that tpuinfer hands out its last results. */
static void
start_stream (GstTpuCameraOutput *self)
{
  g_autofree gchar *id = g_strdup_printf ("tpucamerasrc-%u/%u", self->group, self->n_streams++);
  GstEvent *event = gst_event_new_stream_start (id);

  gst_event_set_group_id (event, self->group);
  gst_pad_push_event (self->pad, event);
  gst_pad_push_event (self->pad, gst_tpu_event_new_away (id));
  self->is_away = TRUE;
}

void
gst_tpu_camera_output_start (GstTpuCameraOutput *output, GstPad *pad)
{
  *output = (GstTpuCameraOutput){ .pad = pad, .group = gst_util_group_id_next () };
  start_stream (output);
}

GstClockTime
gst_tpu_camera_output_map_time (GstTpuCameraOutput *output, gint64 time)
{
  LOCK (output);
  gint64 before = tpu_now ();
  GstClockTime running = gst_element_get_current_running_time (GST_PAD_PARENT (output->pad));
  gint64 after = tpu_now ();
  gboolean is_known = GST_CLOCK_TIME_IS_VALID (running);
  gint64 offset = (is_known ? (gint64) running : 0) - before;

  if (!output->has_offset ||
      (is_known && ABS (offset - output->offset) > OFFSET_TOLERANCE + after - before))
    output->offset = offset;
  output->has_offset = TRUE;
  return MAX (time + output->offset, 0);
}

void
gst_tpu_camera_output_set_caps (GstTpuCameraOutput *output, GstCaps *caps)
{
  LOCK (output);
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (output->pad);
  GstSegment segment;

  if (!current || !gst_caps_is_equal (caps, current))
    gst_pad_push_event (output->pad, gst_event_new_caps (caps));
  if (!output->has_segment) {
    gst_segment_init (&segment, GST_FORMAT_TIME);
    gst_pad_push_event (output->pad, gst_event_new_segment (&segment));
    output->has_segment = TRUE;
  }
}

void
gst_tpu_camera_output_set_orientation (GstTpuCameraOutput *output, const gchar *orientation)
{
  LOCK (output);

  gst_pad_push_event (output->pad, gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION,
                                                                        orientation, NULL)));
}

void
gst_tpu_camera_output_push (GstTpuCameraOutput *output, GstBuffer *frame)
{
  LOCK (output);
  GstClockTime pts = GST_BUFFER_PTS (frame);
  GstFlowReturn flow;

  pts = GST_CLOCK_TIME_IS_VALID (pts) ? MAX (pts, output->position) : output->position;
  if (pts != GST_BUFFER_PTS (frame) || output->is_away != GST_BUFFER_IS_DISCONT (frame)) {
    frame = gst_buffer_make_writable (frame);
    GST_BUFFER_PTS (frame) = pts;
    GST_BUFFER_FLAG_UNSET (frame, GST_BUFFER_FLAG_DISCONT);
    GST_BUFFER_FLAG_SET (frame, output->is_away ? GST_BUFFER_FLAG_DISCONT : 0);
  }
  output->position = pts + GST_MSECOND;
  output->is_away = FALSE;
  flow = gst_pad_push (output->pad, frame);
  if (output->flow == GST_FLOW_OK && flow < GST_FLOW_OK && flow != GST_FLOW_FLUSHING)
    output->flow = flow;
}

void
gst_tpu_camera_output_go_away (GstTpuCameraOutput *output)
{
  LOCK (output);

  if (!output->is_away)
    start_stream (output);
}

/* A gap needs a segment, and a segment needs caps, even if the camera has never been seen. */
static void
guess_caps (GstTpuCameraOutput *self)
{
  g_autoptr (GstCaps) plain = gst_caps_from_string (
      GST_VIDEO_CAPS_MAKE ("I420") ";" GST_VIDEO_CAPS_MAKE (GST_VIDEO_FORMATS_ALL));
  g_autoptr (GstCaps) caps = gst_pad_peer_query_caps (self->pad, plain);
  GstStructure *fields;

  if (gst_caps_is_empty (caps))
    return;
  caps = gst_caps_make_writable (gst_caps_truncate (caps));
  fields = gst_caps_get_structure (caps, 0);
  gst_structure_fixate_field_nearest_int (fields, "width", 640);
  gst_structure_fixate_field_nearest_int (fields, "height", 360);
  if (gst_structure_has_field (fields, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction (fields, "pixel-aspect-ratio", 1, 1);
  caps = gst_caps_fixate (caps);
  gst_tpu_camera_output_set_caps (self, caps);
}

void
gst_tpu_camera_output_pass_time (GstTpuCameraOutput *output)
{
  LOCK (output);
  GstClockTime end = gst_tpu_camera_output_map_time (output, tpu_now () - GAP_MARGIN);

  if (!output->is_away || end <= output->position)
    return;
  if (!output->has_segment)
    guess_caps (output);
  if (output->has_segment)
    gst_pad_push_event (output->pad, gst_event_new_gap (output->position, end - output->position));
  output->position = end;
}

GstFlowReturn
gst_tpu_camera_output_get_flow (GstTpuCameraOutput *output)
{
  LOCK (output);

  return output->flow;
}

void
gst_tpu_camera_output_end (GstTpuCameraOutput *output, guint32 seqnum)
{
  LOCK (output);
  GstEvent *event = gst_event_new_eos ();

  if (!output->has_segment)
    guess_caps (output);
  if (seqnum != GST_SEQNUM_INVALID)
    gst_event_set_seqnum (event, seqnum);
  gst_pad_push_event (output->pad, event);
}
