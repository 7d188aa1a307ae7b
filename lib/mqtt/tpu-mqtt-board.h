/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a broker is sent besides a stream's lines: events, which queue as lines do, and retained
 * messages, of which only the newest of each topic matters. It has no lock. */

#pragma once

#include "tpu-mqtt-outbox.h"

G_BEGIN_DECLS

#define TPU_MQTT_MAX_EVENT_BYTES (4 << 20)

typedef struct {
  TpuMqttOutbox events;

  /* The board's user sets these three. Either text may be NULL. */
  gchar *left_filter;       /* (owned): where an earlier run may have left retained messages */
  const gchar *birth_topic; /* "online" there has all retained messages sent again */
  gboolean must_subscribe;

  /* Private. */
  GHashTable *notes, *left;
  GQueue due, sent;
  gchar *complaint;
  gboolean has_complained;
} TpuMqttBoard;

void tpu_mqtt_board_init (TpuMqttBoard *board);
void tpu_mqtt_board_clear (TpuMqttBoard *board);

/* Both take @payload. A NULL one clears the topic at the broker. */
void tpu_mqtt_board_add_event (TpuMqttBoard *board, const gchar *topic, GBytes *payload);
void tpu_mqtt_board_set (TpuMqttBoard *board, const gchar *topic, GBytes *payload);

/* Leaves the present topics to the broker, once it has their last messages. */
void tpu_mqtt_board_retire (TpuMqttBoard *board);

/* Returns: whether the broker has answered the last message of @topic */
gboolean tpu_mqtt_board_is_settled (const TpuMqttBoard *board, const gchar *topic);

/* Returns: (transfer full) (nullable): GBytes by topic, found at @left_filter and never set here */
GHashTable *tpu_mqtt_board_take_left (TpuMqttBoard *board);

/* The rest is for the publisher. The next four work as the outbox's functions of the same names. */
gboolean tpu_mqtt_board_start_next (TpuMqttBoard *board, TpuMqttMessage *message);
void tpu_mqtt_board_set_id (TpuMqttBoard *board, const TpuMqttMessage *message, gint id);
void tpu_mqtt_board_settle (TpuMqttBoard *board, gint id, const gchar *refusal);
guint tpu_mqtt_board_get_length (const TpuMqttBoard *board);

/* The next connection gets every retained message again, since the broker may have lost them. */
void tpu_mqtt_board_rewind (TpuMqttBoard *board);

/* For a message that the broker has sent us. */
void tpu_mqtt_board_hear (TpuMqttBoard *board, const TpuMqttMessage *message);

/* Returns: (transfer full) (nullable): what the broker did wrong, to follow its name; only once */
gchar *tpu_mqtt_board_take_complaint (TpuMqttBoard *board);

G_END_DECLS
