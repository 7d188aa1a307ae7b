/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where to publish, and as whom: the URI and the files that go with it, checked. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* As the user gave them. All but @uri may be NULL or empty. */
typedef struct {
  gchar *uri, *password_file, *ca_file, *cert_file, *key_file;
} TpuMqttSettings;

/* Reference-counted, and never changed once made, so any thread may read it. */
typedef struct {
  gchar *host, *topic;
  gint port;
  gboolean is_encrypted;
  gchar *user, *password, *ca_file, *cert_file, *key_file; /* each may be NULL */
  gchar *name;                                             /* HOST:PORT, for messages */
} TpuMqttTarget;

typedef struct {
  gchar *topic;
  GBytes *payload;
  gboolean is_retained;
} TpuMqttMessage;

/* Reads the password file, and does not touch the network. @error never quotes the URI, in which a
 * password could be anywhere. Returns: (transfer full) (nullable) */
TpuMqttTarget *tpu_mqtt_target_new (const TpuMqttSettings *settings, GError **error);
TpuMqttTarget *tpu_mqtt_target_ref (TpuMqttTarget *target);
void tpu_mqtt_target_unref (TpuMqttTarget *target);

/* Returns: (transfer full): @name, which may be any bytes, percent-encoded into one level of a
 * topic */
gchar *tpu_mqtt_escape_level (const gchar *name);

/* Returns: (transfer full) (nullable): TOPIC/availability/STREAM, or NULL if that is too long */
gchar *tpu_mqtt_target_get_availability (const TpuMqttTarget *target, const gchar *stream,
                                         GError **error);

/* Returns: (transfer full) (nullable): @uri, which need not be valid, with *** for its password */
gchar *tpu_mqtt_hide_password (const gchar *uri);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuMqttTarget, tpu_mqtt_target_unref)

G_END_DECLS
