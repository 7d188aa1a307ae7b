/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The message with which Home Assistant discovers a camera as a device. */

#pragma once

#include "tpu-mqtt-tally.h"

G_BEGIN_DECLS

/* Home Assistant says "online" there when it has started. */
#define TPU_MQTT_BIRTH_TOPIC "homeassistant/status"

typedef struct _TpuMqttDiscovery TpuMqttDiscovery;

/* The ids follow from the user's @topic and the @camera's name alone. The other arguments are whole
 * topics, and @state is what precedes a row's path. Returns: (transfer full) */
TpuMqttDiscovery *tpu_mqtt_discovery_new (const gchar *topic, const gchar *camera,
                                          const gchar *availability, const gchar *state,
                                          const gchar *picture);
void tpu_mqtt_discovery_free (TpuMqttDiscovery *discovery);

/* Returns: (transfer none): where the message is retained */
const gchar *tpu_mqtt_discovery_get_topic (const TpuMqttDiscovery *discovery);

/* Home Assistant keeps an entity that a message merely leaves out. Messages tell it to remove those
 * of @row from here on, until the removals are forgotten. */
void tpu_mqtt_discovery_remove (TpuMqttDiscovery *discovery, const TpuMqttRow *row);
gboolean tpu_mqtt_discovery_has_removals (const TpuMqttDiscovery *discovery);
void tpu_mqtt_discovery_forget_removals (TpuMqttDiscovery *discovery);

/* Returns: (transfer full) */
GBytes *tpu_mqtt_discovery_write (TpuMqttDiscovery *discovery, const TpuMqttTally *tally,
                                  gboolean has_picture);

G_END_DECLS
