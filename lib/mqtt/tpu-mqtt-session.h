/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One connection to a broker, through libmosquitto, with its availability topic. It is used from
 * one thread, which has SIGPIPE blocked. After any error it can only be freed. */

#pragma once

#include "tpu-mqtt-target.h"

G_BEGIN_DECLS

typedef struct _TpuMqttSession TpuMqttSession;

/* The broker's answer to the message @id. @refusal is NULL if it took it, else a static phrase. */
typedef void (*TpuMqttAnswerFunc) (gint id, const gchar *refusal, gpointer user_data);

/* A @message (transfer none) for a subscription. */
typedef void (*TpuMqttHearFunc) (const TpuMqttMessage *message, gpointer user_data);

/* Fails in a build without libmosquitto, where no other function may be called. */
gboolean tpu_mqtt_session_check_support (GError **error);

/* @target and @client_id must outlive it. @answer and @hear are called from
 * tpu_mqtt_session_turn(). */
TpuMqttSession *tpu_mqtt_session_new (const TpuMqttTarget *target, const gchar *client_id,
                                      const gchar *availability, TpuMqttAnswerFunc answer,
                                      TpuMqttHearFunc hear, gpointer user_data);

/* Leaves the availability topic at "offline". Never blocks. */
void tpu_mqtt_session_free (TpuMqttSession *session);

/* Waits until the broker has sent something, @wake_fd can be read, or a second has passed, and does
 * what is due. The first call looks up the host and opens the socket: that can block for minutes,
 * and cannot be interrupted. The availability topic says "offline" while the camera @is_away. */
gboolean tpu_mqtt_session_turn (TpuMqttSession *session, gint wake_fd, gboolean is_away,
                                GError **error);

/* Returns: whether the broker has let us in */
gboolean tpu_mqtt_session_is_ready (const TpuMqttSession *session);

/* Hands a copy of @message to libmosquitto, whose queue has no bound: the caller limits how many
 * are unanswered. Never blocks; a broken connection shows in the next turn. Returns: the message's
 * id, or 0 with a static phrase in @refusal if this broker cannot take it */
gint tpu_mqtt_session_send (TpuMqttSession *session, const TpuMqttMessage *message,
                            const gchar **refusal);

/* With @is_once, only the messages that the broker has retained are asked for. Never blocks. */
void tpu_mqtt_session_subscribe (TpuMqttSession *session, const gchar *filter, gboolean is_once);

G_END_DECLS
