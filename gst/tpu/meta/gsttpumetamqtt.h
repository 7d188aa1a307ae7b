/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpumeta's properties for MQTT, and its messages about the broker. */

#pragma once

#include "gsttpuconsumers.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* A part of the element's instance, which starts as zeros but for @element. */
typedef struct {
  GstElement *element;

  /* Under the element's object lock. The publisher is replaced only while nothing streams, and is
   * kept when it is closed, for its statistics. */
  TpuMqttSettings settings;
  guint queue_bytes;
  gboolean home_assistant;
  TpuMqttPublisher *publisher;

  /* The streaming thread. */
  GstTpuConsumers *consumers;
  gboolean was_connected; /* what the debug log last said */
} GstTpuMetaMqtt;

/* The properties' ids are this and above. */
#define GST_TPU_META_MQTT_FIRST_PROPERTY 100

void gst_tpu_meta_mqtt_install_properties (GObjectClass *klass);

/* With the object lock. */
void gst_tpu_meta_mqtt_set_property (GstTpuMetaMqtt *self, guint id, const GValue *value);
void gst_tpu_meta_mqtt_get_property (GstTpuMetaMqtt *self, guint id, GValue *value);

/* The rest are called without it, and do nothing if mqtt-uri is not set. The first checks the
 * settings as the second does, but does not connect. */
gboolean gst_tpu_meta_mqtt_check (GstTpuMetaMqtt *self, GError **error);
gboolean gst_tpu_meta_mqtt_start (GstTpuMetaMqtt *self, const gchar *stream, GError **error);
void gst_tpu_meta_mqtt_stop (GstTpuMetaMqtt *self);
void gst_tpu_meta_mqtt_clear (GstTpuMetaMqtt *self);

/* For each frame and for frameless results, even without a @line (nullable). Posts any news of the
 * broker. Blocks while the queue is full if the stream @can_wait. */
void gst_tpu_meta_mqtt_send (GstTpuMetaMqtt *self, const TpuFrameInfo *frame,
                             const TpuResults *results, const GString *line, gboolean can_wait);

/* For each serialized event. At the end of the stream, it waits for the broker to take the last
 * lines. If the stream @can_wait, any line that is undelivered then is an error. */
void gst_tpu_meta_mqtt_follow_event (GstTpuMetaMqtt *self, const gchar *stream, GstEvent *event,
                                     gboolean can_wait);

/* While @flushing, neither of the two calls above waits. Safe from any thread. */
void gst_tpu_meta_mqtt_set_flushing (GstTpuMetaMqtt *self, gboolean flushing);

G_END_DECLS
