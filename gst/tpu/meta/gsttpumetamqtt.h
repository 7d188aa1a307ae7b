/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpumeta's mqtt-* properties, and its messages about the broker. */

#pragma once

#include "mqtt/tpu-mqtt-publisher.h"

#include <gst/gst.h>

G_BEGIN_DECLS

GST_DEBUG_CATEGORY_EXTERN (gst_tpu_meta_debug);

/* A part of the element's instance, which starts as zeros but for @element. */
typedef struct {
  GstElement *element;

  /* Under the element's object lock. The publisher is replaced only while nothing streams, and is
   * kept when it is closed, for its statistics. */
  TpuMqttSettings settings;
  guint queue_bytes;
  TpuMqttPublisher *publisher;
  gboolean was_connected; /* the streaming thread: what the debug log last said */
} GstTpuMetaMqtt;

/* The properties' ids are this and above. */
#define GST_TPU_META_MQTT_FIRST_PROPERTY 100

void gst_tpu_meta_mqtt_install_properties (GObjectClass *klass);

/* With the object lock. */
void gst_tpu_meta_mqtt_set_property (GstTpuMetaMqtt *self, guint id, const GValue *value);
void gst_tpu_meta_mqtt_get_property (GstTpuMetaMqtt *self, guint id, GValue *value);

/* The rest are called without it, and do nothing if mqtt-uri is not set. */
gboolean gst_tpu_meta_mqtt_start (GstTpuMetaMqtt *self, const gchar *stream, GError **error);
void gst_tpu_meta_mqtt_stop (GstTpuMetaMqtt *self);
void gst_tpu_meta_mqtt_clear (GstTpuMetaMqtt *self);

/* For each frame, even one that has no @line (nullable). Posts any news of the broker. Blocks while
 * the queue is full if the stream @can_wait. */
void gst_tpu_meta_mqtt_send (GstTpuMetaMqtt *self, const gchar *stream, const GString *line,
                             gboolean has_events, gboolean can_wait);

/* Says on the availability topic whether the stream's camera is there. */
void gst_tpu_meta_mqtt_set_away (GstTpuMetaMqtt *self, gboolean is_away);

/* At the end of the stream, waits for the broker to take the last lines. If the stream @can_wait,
 * any line that is undelivered then is an error. */
void gst_tpu_meta_mqtt_follow_event (GstTpuMetaMqtt *self, GstEvent *event, gboolean can_wait);

/* Ends those waits, and any later ones, before the element stops. */
void gst_tpu_meta_mqtt_unlock (GstTpuMetaMqtt *self);

G_END_DECLS
