/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What tpucamerasrc tells the application: its `stats`, and a message when its state changes. Safe
 * from any thread that does not hold the element's object lock. */

#pragma once

#include "gsttpucpumeter.h"
#include "gsttpupacketqueue.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

typedef enum {
  GST_TPU_CAMERA_STOPPED,
  GST_TPU_CAMERA_CONNECTING, /* for the first time */
  GST_TPU_CAMERA_ONLINE,
  GST_TPU_CAMERA_OFFLINE,
} GstTpuCameraState;

typedef struct {
  GstElement *element;
  GstTpuCpuMeter *receiving, *decoding;

  /* Under the element's object lock. */
  gchar *name;
  GError *reason;               /* (nullable): why it is offline */
  const gchar *codec, *decoder; /* (nullable) */
  guint64 n_received, n_frames, n_dropped, n_reconnections, n_failures;
  gint64 window_start; /* of the packets that the next rate is taken from; 0 before the first */
  guint64 window_packets, window_bytes;
  gdouble rate, bit_rate;
  gint width, height;
  GstTpuCameraState state;
  gboolean is_idle, has_been_online;
} GstTpuCameraStatus;

/* Returns: (transfer full): the status of a camera that is stopped */
GstTpuCameraStatus *gst_tpu_camera_status_new (GstElement *element);
void gst_tpu_camera_status_free (GstTpuCameraStatus *status);

/* Messages call the camera @name. The counts go on from the last run's. */
void gst_tpu_camera_status_start (GstTpuCameraStatus *status, const gchar *name);
void gst_tpu_camera_status_stop (GstTpuCameraStatus *status);

void gst_tpu_camera_status_count_packet (GstTpuCameraStatus *status,
                                         const GstTpuArrivedPacket *packet);

/* The first frame of a connection brings the camera online. */
void gst_tpu_camera_status_count_frame (GstTpuCameraStatus *status, const GstVideoInfo *info,
                                        const gchar *decoder);
void gst_tpu_camera_status_set_idle (GstTpuCameraStatus *status, gboolean is_idle);

/* A connection has failed or ended. The same @reason is told once while the camera stays away. */
void gst_tpu_camera_status_fail (GstTpuCameraStatus *status, const GError *reason);

/* Returns: (transfer full) */
GstStructure *gst_tpu_camera_status_get_stats (GstTpuCameraStatus *status);

G_END_DECLS
