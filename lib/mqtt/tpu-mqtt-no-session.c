/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Takes the place of tpu-mqtt-session.c in a build without libmosquitto, so that tpumeta keeps its
 * properties and can say what is missing. */

#include "tpu-mqtt-session.h"

#include "base/tpu-error.h"

gboolean
tpu_mqtt_session_check_support (GError **error)
{
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_BACKEND,
                       "mqtt-uri is set, but gst-tpu was built without MQTT. Install "
                       "libmosquitto-dev, and build it with -Dmqtt=enabled.");
  return FALSE;
}

TpuMqttSession *
tpu_mqtt_session_new (const TpuMqttTarget *target, const gchar *client_id,
                      const gchar *availability, TpuMqttAnswerFunc answer, TpuMqttHearFunc hear,
                      gpointer user_data)
{
  g_abort ();
}

void
tpu_mqtt_session_free (TpuMqttSession *session)
{
  g_abort ();
}

gboolean
tpu_mqtt_session_turn (TpuMqttSession *session, gint wake_fd, gboolean is_away, GError **error)
{
  g_abort ();
}

gboolean
tpu_mqtt_session_is_ready (const TpuMqttSession *session)
{
  g_abort ();
}

gint
tpu_mqtt_session_send (TpuMqttSession *session, const TpuMqttMessage *message,
                       const gchar **refusal)
{
  g_abort ();
}

void
tpu_mqtt_session_subscribe (TpuMqttSession *session, const gchar *filter, gboolean is_once)
{
  g_abort ();
}
