/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Sets up an rtspsrc for a camera, and stops it without a race.
 *
 * When rtspsrc pauses, its thread goes back to reading, and sends an EOS if the connection is dead.
 * On its way from PAUSED to READY, rtspsrc makes the sequence number for such events invalid before
 * it stops that thread, and an event that is sent in between raises a critical. The thread posts a
 * progress message before it can read again, so it is held there until rtspsrc is READY.
 *
 * The first packet also makes it send events, even while it waits for the answer to PLAY or
 * TEARDOWN. Until the stream flows, the thread is therefore ended before any change of state, and
 * the connection is closed without a TEARDOWN. */

#pragma once

#include "gsttpucpumeter.h"

G_BEGIN_DECLS

typedef struct _GstTpuRtsp GstTpuRtsp;

/* @meter must outlive it, and it must outlive @source's streaming. @on_end is given the EOS
 * with which the connection ends, which then goes no further. @timeout is the silence after which
 * the camera is given up. */
GstTpuRtsp *gst_tpu_rtsp_new (GstElement *source, gboolean use_tcp, GstClockTime timeout,
                              GstTpuCpuMeter *meter, GstPadProbeCallback on_end,
                              gpointer user_data);
void gst_tpu_rtsp_free (GstTpuRtsp *rtsp);

/* For each message, from the bus's sync handler. */
void gst_tpu_rtsp_follow (GstTpuRtsp *rtsp, GstMessage *message);

/* Returns: whether the camera has described a video stream */
gboolean gst_tpu_rtsp_has_video (GstTpuRtsp *rtsp);

/* Brings @pipeline, which holds the source, to READY, and gives the camera a moment to end its
 * session. */
void gst_tpu_rtsp_stop (GstTpuRtsp *rtsp, GstElement *pipeline);

G_END_DECLS
