/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What leaves tpucamerasrc's pad: frames in running time, and gaps while there are none. Whatever
 * the camera does, time never goes back. The pad's stream lock makes it safe from any thread. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct {
  GstPad *pad;
  gint64 offset;         /* from the monotonic clock to running time */
  GstClockTime position; /* the earliest time that the next frame or gap may have */
  GstFlowReturn flow;    /* the first that says to stop */
  guint group, n_streams;
  gboolean has_offset, has_segment, is_away;
} GstTpuCameraOutput;

/* Starts the stream on @pad, which must outlive @output. */
void gst_tpu_camera_output_start (GstTpuCameraOutput *output, GstPad *pad);

/* Returns: the running time at @time, which is one of tpu_now() */
GstClockTime gst_tpu_camera_output_map_time (GstTpuCameraOutput *output, gint64 time);

void gst_tpu_camera_output_set_caps (GstTpuCameraOutput *output, GstCaps *caps);
void gst_tpu_camera_output_set_orientation (GstTpuCameraOutput *output, const gchar *orientation);

/* @frame is (transfer full). */
void gst_tpu_camera_output_push (GstTpuCameraOutput *output, GstBuffer *frame);

/* Tells the elements downstream that the camera has gone. */
void gst_tpu_camera_output_go_away (GstTpuCameraOutput *output);

/* While the camera is away, tells them that time has passed. That also lets a sink start. */
void gst_tpu_camera_output_pass_time (GstTpuCameraOutput *output);

/* Returns: %GST_FLOW_OK while downstream wants more */
GstFlowReturn gst_tpu_camera_output_get_flow (GstTpuCameraOutput *output);

/* Sends an EOS, with @seqnum unless that is %GST_SEQNUM_INVALID. */
void gst_tpu_camera_output_end (GstTpuCameraOutput *output, guint32 seqnum);

G_END_DECLS
