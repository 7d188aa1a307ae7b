/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The thread that keeps one camera going: it connects, decodes, notices when the camera has gone,
 * and tries again. Its functions are safe from any other thread. */

#pragma once

#include "gsttpucameraaddress.h"
#include "gsttpucamerastatus.h"
#include "shared/gsttpupackets.h"

#include "result/tpu-zones.h"

G_BEGIN_DECLS

typedef enum {
  GST_TPU_IDLE_DECODE,
  GST_TPU_IDLE_KEYFRAMES,
} GstTpuIdle;

/* Times are in nanoseconds. */
typedef struct {
  gint64 timeout, retry_interval, idle_after;
  GstTpuIdle idle;
  gboolean loop;
} GstTpuCameraSettings;

typedef struct _GstTpuCamera GstTpuCamera;

/* @address and @ignored (nullable) are (transfer full). @pad, @status and @feed must outlive the
 * camera, which does nothing until it plays. */
GstTpuCamera *gst_tpu_camera_new (GstPad *pad, GstTpuCameraStatus *status, GstTpuPacketFeed *feed,
                                  GstTpuCameraAddress *address, TpuZones *ignored,
                                  const GstTpuCameraSettings *settings);

/* Waits for the thread, so nothing downstream may block it. */
void gst_tpu_camera_free (GstTpuCamera *camera);

void gst_tpu_camera_set_playing (GstTpuCamera *camera, gboolean is_playing);

/* Has the stream end with an EOS of @seqnum. Does not block. */
void gst_tpu_camera_end (GstTpuCamera *camera, guint32 seqnum);

/* Returns: how late a frame may leave */
GstClockTime gst_tpu_camera_get_latency (GstTpuCamera *camera);

/* Sinks hold each frame for @latency, so packets must wait for that much longer. */
void gst_tpu_camera_set_pipeline_latency (GstTpuCamera *camera, GstClockTime latency);

G_END_DECLS
