/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpumeta's part in what consumers get from the broker: it names the camera, says whether that
 * is away, and follows the stream's events. It is used by the streaming thread, and while nothing
 * streams. */

#pragma once

#include "mqtt/tpu-mqtt-camera.h"

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct _GstTpuConsumers GstTpuConsumers;

/* @element and @publisher must outlive it. Returns: (transfer full) */
GstTpuConsumers *gst_tpu_consumers_new (GstElement *element, TpuMqttPublisher *publisher,
                                        gboolean is_announced, gboolean is_away);

/* To be called before the publisher is closed, which sends the emptied state. */
void gst_tpu_consumers_free (GstTpuConsumers *consumers);

void gst_tpu_consumers_add_frame (GstTpuConsumers *consumers, const TpuFrameInfo *frame,
                                  const TpuResults *results);

/* For each serialized event. @stream is what the lines call the stream. */
void gst_tpu_consumers_follow_event (GstTpuConsumers *consumers, const gchar *stream,
                                     GstEvent *event);

G_END_DECLS
