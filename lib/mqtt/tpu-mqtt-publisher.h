/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Publishes a stream's lines, in order and at least once, and what is on its board, from a thread
 * of its own that connects and reconnects. It never calls back: its owner asks for news. Each
 * function is safe from any thread.
 */

#pragma once

#include "tpu-mqtt-board.h"

G_BEGIN_DECLS

typedef struct _TpuMqttPublisher TpuMqttPublisher;

/* Each line that was pushed is in exactly one of the counts. */
typedef struct {
  guint64 delivered; /* the broker acknowledged it */
  guint64 dropped;   /* given up without that */
  guint64 queued;
  gboolean is_connected;
} TpuMqttStats;

/* tpu_mqtt_session_check_support() must have passed. It never fails for the state of the broker.
 * Returns: (transfer full) (nullable) */
TpuMqttPublisher *tpu_mqtt_publisher_new (TpuMqttTarget *target, const gchar *stream,
                                          gboolean is_away, GError **error);

/* Gives the queue half a second at most, drops what is left, and disconnects. Only the statistics
 * and the news are of use afterwards. */
void tpu_mqtt_publisher_close (TpuMqttPublisher *publisher);

/* @publisher must be closed. A thread that is stuck in connecting frees it later. */
void tpu_mqtt_publisher_unref (TpuMqttPublisher *publisher);

/* Returns: (transfer none) */
TpuMqttTarget *tpu_mqtt_publisher_get_target (TpuMqttPublisher *publisher);

/* Returns: (transfer none): the board, for use until the unlock, which sends what has changed. No
 * other function of @publisher may be called in between. */
TpuMqttBoard *tpu_mqtt_publisher_lock_board (TpuMqttPublisher *publisher);
void tpu_mqtt_publisher_unlock_board (TpuMqttPublisher *publisher);

/* Moves to the availability topic of @stream. Cheap if that has not changed. On an error, which
 * comes once for each name, the topic stays. */
gboolean tpu_mqtt_publisher_set_stream (TpuMqttPublisher *publisher, const gchar *stream,
                                        GError **error);

/* The availability topic says "offline" while the stream's camera @is_away. */
void tpu_mqtt_publisher_set_away (TpuMqttPublisher *publisher, gboolean is_away);

/* Queues a copy of @line. If the queue would hold more than @limit bytes, a stream that @can_wait
 * waits for room until the broker has answered nothing for 30 seconds, or for 10 if it cannot be
 * reached. Otherwise lines are dropped, as tpu_mqtt_outbox_add() chooses them. */
void tpu_mqtt_publisher_push (TpuMqttPublisher *publisher, const gchar *line, gsize length,
                              gsize limit, gboolean has_events, gboolean can_wait);

/* For the end of a stream: waits until the queue is empty, an attempt to connect has failed, the
 * broker has answered nothing for 2 seconds, or 10 have passed. A stream that @can_wait then goes
 * on waiting as it does for room. What is left stays queued. Returns: %FALSE if the stream
 * @can_wait and any of its lines is undelivered; for another stream that is in the news */
gboolean tpu_mqtt_publisher_drain (TpuMqttPublisher *publisher, gboolean can_wait, GError **error);

/* While @flushing, nothing waits, and a stream that would have waited drops nothing. */
void tpu_mqtt_publisher_set_flushing (TpuMqttPublisher *publisher, gboolean flushing);

TpuMqttStats tpu_mqtt_publisher_get_stats (TpuMqttPublisher *publisher);

/* Returns: (transfer full) (nullable): the next thing to tell the user. A fault is told once while
 * it lasts, and loss every 10 seconds at most. */
gchar *tpu_mqtt_publisher_take_news (TpuMqttPublisher *publisher, gboolean *is_bad);

G_END_DECLS
