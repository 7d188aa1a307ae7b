/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The lines that a broker has yet to acknowledge, and the count of what became of the others. It
 * has no lock. It starts as zeros, and holds nothing after tpu_mqtt_outbox_drop_all(). */

#pragma once

#include "tpu-mqtt-target.h"

G_BEGIN_DECLS

/* As many as libmosquitto and its broker have under way by default. */
#define TPU_MQTT_MAX_SENT 20

/* Read-only outside its functions. */
typedef struct {
  /* Each oldest first. The lines that wait are kept apart by whether they have events. */
  GQueue sent, plain, eventful;
  gsize size; /* bytes of text in all three */
  guint64 n_added, n_delivered, n_dropped;

  /* Why the last line was dropped; neither if the queue was full. */
  const gchar *refusal;
  gboolean is_abandoned;
} TpuMqttOutbox;

/* Takes @text, then drops the oldest waiting lines, but never this one, down to @limit bytes. A
 * line with events goes only for another such, and when no plain one is left. */
void tpu_mqtt_outbox_add (TpuMqttOutbox *outbox, const gchar *topic, GBytes *text,
                          gboolean has_events, gsize limit);

/* Marks the oldest waiting line as sent, unless enough are.
 * Returns: whether it has filled @message, which the caller then clears */
gboolean tpu_mqtt_outbox_start_next (TpuMqttOutbox *outbox, TpuMqttMessage *message);

/* Gives @id to the line that was started last, if it is still there. */
void tpu_mqtt_outbox_set_id (TpuMqttOutbox *outbox, gint id);

/* Counts the sent line @id, if there is one, as delivered, or given a static @refusal as dropped.
 * Returns: whether there was one */
gboolean tpu_mqtt_outbox_settle (TpuMqttOutbox *outbox, gint id, const gchar *refusal);

/* Makes the sent lines wait again, for the next connection. */
void tpu_mqtt_outbox_rewind (TpuMqttOutbox *outbox);

void tpu_mqtt_outbox_drop_all (TpuMqttOutbox *outbox);
guint tpu_mqtt_outbox_get_length (const TpuMqttOutbox *outbox);

G_END_DECLS
