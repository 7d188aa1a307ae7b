/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One camera as consumers see it at the broker: its events, its retained state and, for Home
 * Assistant, its device and last picture. docs/mqtt.md lists the topics. One thread at a time may
 * use it, and nothing here waits for the broker. */

#pragma once

#include "result/tpu-json.h"
#include "tpu-mqtt-publisher.h"

G_BEGIN_DECLS

typedef struct _TpuMqttCamera TpuMqttCamera;

/* @publisher must outlive it. @name may be any bytes. With @is_announced, the caller sees to the
 * availability topic of @name. Returns: (transfer full) (nullable) */
TpuMqttCamera *tpu_mqtt_camera_new (TpuMqttPublisher *publisher, const gchar *name,
                                    gboolean is_announced, GError **error);

/* Leaves its state at the broker, with nothing inside. */
void tpu_mqtt_camera_free (TpuMqttCamera *camera);

void tpu_mqtt_camera_add_frame (TpuMqttCamera *camera, const TpuFrameInfo *frame,
                                const TpuResults *results);

/* For while no frames come: nothing is inside any more, and the totals stay. */
void tpu_mqtt_camera_empty (TpuMqttCamera *camera);

/* Whether the device has a last picture. That is announced with the next state. */
void tpu_mqtt_camera_offer_pictures (TpuMqttCamera *camera, gboolean has_pictures);

/* A NULL @jpeg takes the picture off the broker. Does nothing unless the camera is announced. */
void tpu_mqtt_camera_set_picture (TpuMqttCamera *camera, GBytes *jpeg);

G_END_DECLS
