/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpumetamqtt.h"

#include "base/tpu-error.h"
#include "gsttpumetadebug.h"
#include "mqtt/tpu-mqtt-session.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpupresence.h"
#include "shared/gsttpuproperties.h"

#include <gst/base/gstbasetransform.h>

enum {
  PROP_URI = GST_TPU_META_MQTT_FIRST_PROPERTY,
  PROP_PASSWORD_FILE,
  PROP_CA_FILE,
  PROP_CERT_FILE,
  PROP_KEY_FILE,
  PROP_QUEUE_BYTES,
  PROP_HOME_ASSISTANT,
  PROP_STATS,
};

void
gst_tpu_meta_mqtt_install_properties (GObjectClass *klass)
{
  GParamSpec *specs[] = {
    g_param_spec_string ("mqtt-uri", "MQTT URI",
                         "Publish each line to mqtt[s]://[USER:PASSWORD@]HOST[:PORT]/TOPIC; the "
                         "password reads back as ***",
                         NULL, GST_TPU_PARAM_READY),
    g_param_spec_string ("mqtt-password-file", "MQTT password file",
                         "A file with the password of the user in mqtt-uri", NULL,
                         GST_TPU_PARAM_READY),
    g_param_spec_string ("mqtt-ca-file", "MQTT CA file",
                         "The authorities (PEM) to trust for mqtts, instead of the system's", NULL,
                         GST_TPU_PARAM_READY),
    g_param_spec_string ("mqtt-cert-file", "MQTT certificate file",
                         "A client certificate (PEM) to show the broker", NULL,
                         GST_TPU_PARAM_READY),
    g_param_spec_string ("mqtt-key-file", "MQTT key file",
                         "The private key (PEM) of mqtt-cert-file", NULL, GST_TPU_PARAM_READY),
    g_param_spec_uint ("mqtt-queue-bytes", "MQTT queue size",
                       "How much JSON to keep for a slow or absent broker before a file waits, or "
                       "a live stream drops its oldest lines",
                       1, G_MAXINT, 4 << 20, GST_TPU_PARAM_PLAYING),
    g_param_spec_boolean ("home-assistant", "Home Assistant",
                          "Announce the camera to Home Assistant through the broker of mqtt-uri",
                          FALSE, GST_TPU_PARAM_READY),
    g_param_spec_boxed ("mqtt-stats", "MQTT statistics",
                        "Whether the broker is connected, and the lines delivered, dropped and "
                        "queued since the start",
                        GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS),
  };

  for (guint i = 0; i < G_N_ELEMENTS (specs); i++)
    g_object_class_install_property (klass, PROP_URI + i, specs[i]);
}

static gpointer
find_field (GstTpuMetaMqtt *self, guint id)
{
  TpuMqttSettings *settings = &self->settings;
  const gpointer fields[] = { &settings->uri,       &settings->password_file, &settings->ca_file,
                              &settings->cert_file, &settings->key_file,      &self->queue_bytes,
                              &self->home_assistant };

  return fields[id - PROP_URI];
}

static GstStructure *
stats_new (TpuMqttPublisher *publisher)
{
  TpuMqttStats stats = publisher ? tpu_mqtt_publisher_get_stats (publisher) : (TpuMqttStats){ 0 };

  return gst_structure_new ("tpu-mqtt-stats", "connected", G_TYPE_BOOLEAN, stats.is_connected,
                            "delivered", G_TYPE_UINT64, stats.delivered, "dropped", G_TYPE_UINT64,
                            stats.dropped, "queued", G_TYPE_UINT64, stats.queued, NULL);
}

void
gst_tpu_meta_mqtt_set_property (GstTpuMetaMqtt *self, guint id, const GValue *value)
{
  gst_tpu_store_value (find_field (self, id), value);
}

void
gst_tpu_meta_mqtt_get_property (GstTpuMetaMqtt *self, guint id, GValue *value)
{
  /* Graph dumps and gst-launch -v print what they read. */
  if (id == PROP_URI)
    g_value_take_string (value, tpu_mqtt_hide_password (self->settings.uri));
  else if (id == PROP_STATS)
    g_value_take_boxed (value, stats_new (self->publisher));
  else
    gst_tpu_load_value (find_field (self, id), value);
}

static void
log_broker (GstTpuMetaMqtt *self)
{
  TpuMqttStats stats;

  if (gst_debug_category_get_threshold (GST_CAT_DEFAULT) < GST_LEVEL_INFO)
    return;
  stats = tpu_mqtt_publisher_get_stats (self->publisher);
  GST_CAT_LEVEL_LOG (GST_CAT_DEFAULT,
                     stats.is_connected != self->was_connected ? GST_LEVEL_INFO : GST_LEVEL_LOG,
                     self->element,
                     "The broker is %s; lines delivered %" G_GUINT64_FORMAT
                     ", queued %" G_GUINT64_FORMAT ", dropped %" G_GUINT64_FORMAT,
                     stats.is_connected ? "connected" : "not connected", stats.delivered,
                     stats.queued, stats.dropped);
  self->was_connected = stats.is_connected;
}

static void
post_news (GstTpuMetaMqtt *self)
{
  gboolean is_bad;
  gchar *text;

  log_broker (self);
  while ((text = tpu_mqtt_publisher_take_news (self->publisher, &is_bad))) {
    g_autoptr (GError) news =
        g_error_new_literal (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE, text);

    gst_tpu_post_message_at (GST_TPU_HERE, self->element,
                             is_bad ? GST_MESSAGE_WARNING : GST_MESSAGE_INFO, news,
                             stats_new (self->publisher));
    g_free (text);
  }
}

/* Leaves @target (transfer full) at NULL if mqtt-uri is not set. */
static gboolean
read_settings (GstTpuMetaMqtt *self, TpuMqttTarget **target, GError **error)
{
  g_autofree gchar *uri = NULL, *password_file = NULL, *ca_file = NULL, *cert_file = NULL,
                   *key_file = NULL;
  gboolean home_assistant;

  g_object_get (self->element, "mqtt-password-file", &password_file, "mqtt-ca-file", &ca_file,
                "mqtt-cert-file", &cert_file, "mqtt-key-file", &key_file, "home-assistant",
                &home_assistant, NULL);
  GST_OBJECT_LOCK (self->element);
  uri = g_strdup (self->settings.uri);
  GST_OBJECT_UNLOCK (self->element);
  if (uri && *uri)
    return tpu_mqtt_session_check_support (error) &&
           (*target = tpu_mqtt_target_new (
                &(TpuMqttSettings){ uri, password_file, ca_file, cert_file, key_file }, error));
  if (home_assistant)
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "home-assistant is set, but mqtt-uri is not. Set it to the broker that "
                         "Home Assistant uses, as mqtt://HOST/TOPIC.");
  return !home_assistant;
}

gboolean
gst_tpu_meta_mqtt_check (GstTpuMetaMqtt *self, GError **error)
{
  g_autoptr (TpuMqttTarget) target = NULL;

  return read_settings (self, &target, error);
}

gboolean
gst_tpu_meta_mqtt_start (GstTpuMetaMqtt *self, const gchar *stream, GError **error)
{
  g_autoptr (TpuMqttTarget) target = NULL;
  g_autofree gchar *shown = NULL;
  gboolean has_camera, home_assistant;
  TpuMqttPublisher *publisher;

  GST_OBJECT_LOCK (self->element);
  g_clear_pointer (&self->publisher, tpu_mqtt_publisher_unref);
  GST_OBJECT_UNLOCK (self->element);
  if (!read_settings (self, &target, error))
    return FALSE;
  if (!target)
    return TRUE;

  has_camera = gst_tpu_pad_has_camera (GST_BASE_TRANSFORM_SINK_PAD (self->element));
  publisher = tpu_mqtt_publisher_new (target, stream, has_camera, error);
  GST_OBJECT_LOCK (self->element);
  self->publisher = publisher;
  GST_OBJECT_UNLOCK (self->element);
  if (!publisher)
    return FALSE;
  g_object_get (self->element, "mqtt-uri", &shown, "home-assistant", &home_assistant, NULL);
  self->consumers = gst_tpu_consumers_new (self->element, publisher, home_assistant, has_camera);
  GST_INFO_OBJECT (self->element, "Publishing to %s", shown);
  return TRUE;
}

void
gst_tpu_meta_mqtt_stop (GstTpuMetaMqtt *self)
{
  if (!self->publisher)
    return;
  g_clear_pointer (&self->consumers, gst_tpu_consumers_free);
  tpu_mqtt_publisher_close (self->publisher);
  post_news (self);
}

void
gst_tpu_meta_mqtt_clear (GstTpuMetaMqtt *self)
{
  g_clear_pointer (&self->publisher, tpu_mqtt_publisher_unref);
  for (guint id = PROP_URI; id <= PROP_KEY_FILE; id++)
    g_free (*(gchar **) find_field (self, id));
}

void
gst_tpu_meta_mqtt_send (GstTpuMetaMqtt *self, const TpuFrameInfo *frame, const TpuResults *results,
                        const GString *line, gboolean can_wait)
{
  g_autoptr (GError) error = NULL;
  guint limit;

  if (!self->publisher)
    return;
  GST_OBJECT_LOCK (self->element);
  limit = self->queue_bytes;
  GST_OBJECT_UNLOCK (self->element);

  if (!tpu_mqtt_publisher_set_stream (self->publisher, frame->stream, &error))
    gst_tpu_post (self->element, GST_MESSAGE_WARNING, error, "The old one stays in use.");
  if (line)
    tpu_mqtt_publisher_push (self->publisher, line->str, line->len, limit, results->events->len > 0,
                             can_wait);
  gst_tpu_consumers_add_frame (self->consumers, frame, results);
  post_news (self);
}

void
gst_tpu_meta_mqtt_set_flushing (GstTpuMetaMqtt *self, gboolean flushing)
{
  GST_OBJECT_LOCK (self->element);
  if (self->publisher)
    tpu_mqtt_publisher_set_flushing (self->publisher, flushing);
  GST_OBJECT_UNLOCK (self->element);
}

void
gst_tpu_meta_mqtt_follow_event (GstTpuMetaMqtt *self, const gchar *stream, GstEvent *event,
                                gboolean can_wait)
{
  const GstEventType type = GST_EVENT_TYPE (event);
  g_autoptr (GError) error = NULL;

  if (!self->consumers)
    return;
  gst_tpu_consumers_follow_event (self->consumers, stream, event);
  /* A live stream gets no error, which would cut short a recording that cannot be made again. */
  if (type == GST_EVENT_EOS)
    tpu_mqtt_publisher_drain (self->publisher, can_wait, &error);
  if (type == GST_EVENT_EOS || type == GST_EVENT_GAP)
    post_news (self);
  if (error)
    gst_tpu_post (self->element, GST_MESSAGE_ERROR, error, NULL);
}
