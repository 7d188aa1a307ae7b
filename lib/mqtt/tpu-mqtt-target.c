/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mqtt-target.h"

#include "base/tpu-error.h"
#include "store/tpu-file.h"
#include "store/tpu-password-file.h"

#include <string.h>

/* The most bytes that any string of the protocol may have. */
#define MAX_LENGTH G_MAXUINT16

#define FORM "Write it as mqtt[s]://[USER:PASSWORD@]HOST[:PORT]/TOPIC"
#define ESCAPES "with any of @ / ? # % in a user or password as %40 %2F %3F %23 %25"

static gboolean
refuse (GError **error, const gchar *text)
{
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS, text);
  return FALSE;
}

static gboolean
is_set (const gchar *text)
{
  return text && *text;
}

/* MQTT's text is UTF-8 without control characters and non-characters. */
static gboolean
is_text (const gchar *text)
{
  if (strlen (text) > MAX_LENGTH || !g_utf8_validate (text, -1, NULL))
    return FALSE;
  for (; *text; text = g_utf8_next_char (text)) {
    gunichar c = g_utf8_get_char (text);

    if (g_unichar_iscntrl (c) || (c >= 0xfdd0 && c <= 0xfdef) || (c & 0xfffe) == 0xfffe)
      return FALSE;
  }
  return TRUE;
}

static gboolean
check_topic (const gchar *topic, GError **error)
{
  if (!*topic)
    return refuse (error, "mqtt-uri has no topic. " FORM ".");
  if (strpbrk (topic, "#+"))
    return refuse (error, "The topic in mqtt-uri has # or +. They are wildcards for subscribers, "
                          "and nothing can be published to them. Choose a topic without them.");
  if (!is_text (topic))
    return refuse (error, "The topic in mqtt-uri must be UTF-8 of at most 65535 bytes, with no "
                          "line ends or other control characters. Choose another.");
  return TRUE;
}

static gboolean
parse_uri (TpuMqttTarget *self, const gchar *text, GError **error)
{
  g_autofree gchar *trimmed = g_strstrip (g_strdup (text));
  g_autofree gchar *scheme = NULL, *path = NULL, *query = NULL, *fragment = NULL;
  const gchar *authority = strstr (trimmed, "://"), *at = strrchr (trimmed, '@');

  /* GLib's parser would drop a tab or a line end, and would end the text at %00. */
  if (strpbrk (trimmed, "\t\r\n") || strstr (trimmed, "%00"))
    return refuse (error, "mqtt-uri has a line end or another control character. Take it out.");
  /* Else a part of a password that is not escaped could pass for the host or the topic. */
  if (authority && at && strpbrk (authority + 3, "@/?#") != at)
    return refuse (error, "mqtt-uri has an @ that does not end its password. " FORM ", " ESCAPES
                          ", and @ in a topic as %40.");
  if (!authority ||
      !g_uri_split_with_user (trimmed, G_URI_FLAGS_HAS_PASSWORD, &scheme, &self->user,
                              &self->password, NULL, &self->host, &self->port, &path, &query,
                              &fragment, NULL) ||
      !is_set (self->host) || self->port == 0)
    return refuse (error, "mqtt-uri is not a valid URI. " FORM ", with a port from 1 to 65535, "
                          "in UTF-8, " ESCAPES ", and % in a topic as %25.");

  self->is_encrypted = g_strcmp0 (scheme, "mqtts") == 0;
  if (!self->is_encrypted && g_strcmp0 (scheme, "mqtt") != 0)
    return refuse (error, "mqtt-uri must start with mqtt://, or with mqtts:// for TLS.");
  if (query)
    return refuse (error, "mqtt-uri has a ?, but takes no query. Options are properties of "
                          "tpumeta; write a ? in a topic as %3F.");
  if (self->port < 0)
    self->port = self->is_encrypted ? 8883 : 1883;
  self->name =
      g_strdup_printf (strchr (self->host, ':') ? "[%s]:%d" : "%s:%d", self->host, self->port);
  self->topic = g_strconcat (path + (*path == '/'), fragment ? "#" : NULL, NULL);
  return check_topic (self->topic, error);
}

static gboolean
take_credentials (TpuMqttTarget *self, const gchar *password_file, GError **error)
{
  if (!is_set (self->user))
    g_clear_pointer (&self->user, g_free);
  if (!is_set (self->password))
    g_clear_pointer (&self->password, g_free);

  if (!self->user && (self->password || is_set (password_file)))
    return refuse (error, "There is a password, but mqtt-uri names no user. Write it as "
                          "mqtt[s]://USER@HOST[:PORT]/TOPIC.");
  if (self->user &&
      (!is_text (self->user) || (self->password && strlen (self->password) > MAX_LENGTH)))
    return refuse (error, "The user and password in mqtt-uri may have at most 65535 bytes each, "
                          "and the user no control characters. Correct them.");
  if (self->password && is_set (password_file))
    return refuse (error, "Both mqtt-uri and mqtt-password-file give a password. Take it out of "
                          "mqtt-uri.");
  return !is_set (password_file) ||
         (self->password = tpu_password_file_read (password_file, error));
}

/* OpenSSL reads the file for each connection. This tells of a wrong one before there is any. */
static gboolean
take_pem_file (gchar **field, const gchar *path, const gchar *what, const gchar *mark,
               GError **error)
{
  g_autoptr (GBytes) bytes = NULL;

  if (!is_set (path))
    return TRUE;
  if (!(bytes = tpu_file_read (path, what, TPU_MAX_SIDE_FILE_SIZE, error)))
    return FALSE;
  if (!memmem (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), mark, strlen (mark))) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The %s '%s' has no line that ends in '%s'. Give one in PEM form.", what, path,
                 mark);
    return FALSE;
  }
  *field = g_canonicalize_filename (path, NULL);
  return TRUE;
}

static gboolean
take_certificates (TpuMqttTarget *self, const TpuMqttSettings *settings, GError **error)
{
  if (is_set (settings->cert_file) != is_set (settings->key_file))
    return refuse (error, "mqtt-cert-file and mqtt-key-file go together. Set both, or neither.");
  if (!self->is_encrypted && (is_set (settings->ca_file) || is_set (settings->cert_file)))
    return refuse (error, "A certificate is given, but mqtt:// is not encrypted. Start mqtt-uri "
                          "with mqtts://.");
  return take_pem_file (&self->ca_file, settings->ca_file, "CA file", "CERTIFICATE-----", error) &&
         take_pem_file (&self->cert_file, settings->cert_file, "certificate file",
                        "CERTIFICATE-----", error) &&
         take_pem_file (&self->key_file, settings->key_file, "key file", "PRIVATE KEY-----", error);
}

TpuMqttTarget *
tpu_mqtt_target_new (const TpuMqttSettings *settings, GError **error)
{
  g_autoptr (TpuMqttTarget) self = g_atomic_rc_box_new0 (TpuMqttTarget);

  if (!parse_uri (self, settings->uri, error) ||
      !take_credentials (self, settings->password_file, error) ||
      !take_certificates (self, settings, error))
    return NULL;
  return g_steal_pointer (&self);
}

static void
clear (gpointer data)
{
  TpuMqttTarget *target = data;

  g_free (target->host);
  g_free (target->topic);
  g_free (target->user);
  g_free (target->password);
  g_free (target->ca_file);
  g_free (target->cert_file);
  g_free (target->key_file);
  g_free (target->name);
}

TpuMqttTarget *
tpu_mqtt_target_ref (TpuMqttTarget *target)
{
  return g_atomic_rc_box_acquire (target);
}

void
tpu_mqtt_target_unref (TpuMqttTarget *target)
{
  g_atomic_rc_box_release_full (target, clear);
}

gchar *
tpu_mqtt_escape_level (const gchar *name)
{
  return g_uri_escape_string (name, " !\"$&'()*,:;<=>?@[\\]^`{|}", is_text (name));
}

gchar *
tpu_mqtt_target_get_availability (const TpuMqttTarget *target, const gchar *stream, GError **error)
{
  g_autofree gchar *level = tpu_mqtt_escape_level (stream);
  g_autofree gchar *topic = g_strconcat (target->topic, "/availability/", level, NULL);

  if (!is_text (topic)) {
    refuse (error, "The topic in mqtt-uri and stream-id together make an availability topic of "
                   "more than 65535 bytes. Shorten them.");
    return NULL;
  }
  return g_steal_pointer (&topic);
}

gchar *
tpu_mqtt_hide_password (const gchar *uri)
{
  const gchar *at = uri ? strrchr (uri, '@') : NULL;
  const gchar *colon = at ? strchr (uri, ':') : NULL;

  if (colon && g_str_has_prefix (colon, "://"))
    colon = strchr (colon + 1, ':');
  if (!colon || colon > at)
    return g_strdup (uri);
  return g_strdup_printf ("%.*s:***%s", (int) (colon - uri), uri, at);
}
