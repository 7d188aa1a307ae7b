/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mqtt-session.h"

#include "base/tpu-error.h"

#include <errno.h>
#include <fcntl.h>
#include <mosquitto.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

/* From 2.1 mosquitto.h includes what this header has, and this name draws a warning. */
#if LIBMOSQUITTO_VERSION_NUMBER < 2001000
#include <mqtt_protocol.h>
#endif

#define KEEPALIVE_SECONDS 15
#define EXIT_PATIENCE (2 * G_TIME_SPAN_SECOND)
#define ONLINE "online"
#define OFFLINE "offline"

struct _TpuMqttSession {
  const TpuMqttTarget *target;
  const gchar *client_id;
  gchar *availability;
  TpuMqttAnswerFunc answer;
  TpuMqttHearFunc hear;
  gpointer user_data;

  struct mosquitto *client;
  gint version;
  gboolean is_ready, is_subscribed, must_announce, is_away;
  gint refusal;    /* the broker's reason for turning us away */
  gchar *tls_says; /* the first error that libmosquitto logged */
};

static void
on_connect (struct mosquitto *client, void *data, int reason)
{
  TpuMqttSession *self = data;

  self->refusal = reason;
  self->is_ready = self->must_announce = reason == 0;
}

static void
on_publish (struct mosquitto *client, void *data, int id, int reason,
            const mosquitto_property *properties)
{
  TpuMqttSession *self = data;

  self->answer (id, reason >= MQTT_RC_UNSPECIFIED ? mosquitto_reason_string (reason) : NULL,
                self->user_data);
}

static void
on_message (struct mosquitto *client, void *data, const struct mosquitto_message *message)
{
  TpuMqttSession *self = data;

  if (!g_str_equal (message->topic, self->availability)) {
    g_autoptr (GBytes) payload = g_bytes_new (message->payload, message->payloadlen);

    self->hear (&(TpuMqttMessage){ message->topic, payload, message->retain }, self->user_data);
  } else if (!self->is_away && !message->retain && g_strcmp0 (message->payload, OFFLINE) == 0) {
    /* The will of a run that lost its power comes late, and another stream may have our name. */
    self->must_announce = TRUE;
  }
}

static void
on_log (struct mosquitto *client, void *data, int level, const char *text)
{
  TpuMqttSession *self = data;

  if (level == MOSQ_LOG_ERR && !self->tls_says && self->target->is_encrypted) {
    const gchar *colon = strrchr (text, ':');

    self->tls_says = g_strstrip (g_strdelimit (g_strdup (colon ? colon + 1 : text), ".", ' '));
  }
}

/* Without this, OpenSSL would ask for a key's passphrase on the terminal. */
static int
give_no_passphrase (char *buffer, int size, int is_writing, void *data)
{
  return -1;
}

static gchar *
explain_refusal (const TpuMqttSession *self)
{
  const gchar *reason = self->version == MQTT_PROTOCOL_V5
                            ? mosquitto_reason_string (self->refusal)
                            : mosquitto_connack_string (self->refusal);
  g_autofree gchar *phrase = g_strstrip (g_strdelimit (g_strdup (reason), ".", ' '));
  const gchar *cure = "Check the user and the password, and that they may publish retained "
                      "messages under the topic.";

  if (self->refusal == MQTT_RC_RETAIN_NOT_SUPPORTED || self->refusal == MQTT_RC_QOS_NOT_SUPPORTED)
    cure = "Let the broker take retained messages and QoS 1.";
  else if (self->refusal == MQTT_RC_SERVER_UNAVAILABLE || self->refusal == MQTT_RC_SERVER_BUSY ||
           self->refusal == CONNACK_REFUSED_SERVER_UNAVAILABLE)
    cure = "See the broker's log.";
  return g_strdup_printf ("it says '%s'. %s", phrase, cure);
}

/* Returns: (transfer full): the cause of @status, and its cure */
static gchar *
explain (const TpuMqttSession *self, gint status, gint number)
{
  if (self->refusal)
    return explain_refusal (self);
  if (!self->is_ready && (self->tls_says || status == MOSQ_ERR_TLS))
    return g_strdup_printf (
        "TLS failed (%s). Check that the port speaks TLS, that the broker's certificate names this "
        "host and is signed by mqtt-ca-file or a system authority, and any mqtt-cert-file and "
        "mqtt-key-file, which must have no passphrase.",
        self->tls_says ? self->tls_says : "no reason given");
  if (status == MOSQ_ERR_EAI)
    return g_strdup_printf ("%s. Check the host's name.", gai_strerror (number));
  if (status == MOSQ_ERR_KEEPALIVE)
    return g_strdup ("it does not answer. Check the broker and the network.");
  if (status == MOSQ_ERR_ERRNO && number != EPROTO && number != EPIPE && number != ECONNRESET)
    return g_strdup_printf ("%s. Check that a broker listens there.", g_strerror (number));
  if (self->is_ready)
    return g_strdup ("the connection was closed. If that repeats, see the broker's log.");
  return g_strdup_printf ("it hung up. Check that the port is for MQTT, and whether it wants %s.",
                          self->target->is_encrypted ? "mqtt://, or a client certificate"
                                                     : "mqtts://");
}

/* To be called straight after the function that returned @status, while errno holds. */
static gboolean
check (const TpuMqttSession *self, gint status, GError **error)
{
  gint number = errno;
  g_autofree gchar *cause = NULL;

  if (status == MOSQ_ERR_SUCCESS)
    return TRUE;
  cause = explain (self, status, number);
  g_set_error (error, TPU_ERROR, TPU_ERROR_UNAVAILABLE, "%s the MQTT broker %s: %s",
               self->is_ready ? "Lost" : "Cannot connect to", self->target->name, cause);
  return FALSE;
}

/* A stop does not wait for a thread that is still connecting. At exit OpenSSL frees what such a
 * thread reads certificates with, so the exit waits for it, though not for long. */
static struct {
  GMutex lock;
  GCond changed;
  guint count;
} connecting;

static void
wait_for_connecting (void)
{
  gint64 end = g_get_monotonic_time () + EXIT_PATIENCE;

  g_mutex_lock (&connecting.lock);
  while (connecting.count > 0 && g_cond_wait_until (&connecting.changed, &connecting.lock, end)) {
  }
  g_mutex_unlock (&connecting.lock);
}

static void
count_connecting (const TpuMqttTarget *target, gint change)
{
  g_mutex_lock (&connecting.lock);
  connecting.count += target->is_encrypted ? change : 0;
  g_cond_broadcast (&connecting.changed);
  g_mutex_unlock (&connecting.lock);
}

static struct mosquitto *
client_new (TpuMqttSession *self)
{
  static GMutex lock;
  static gboolean is_initialised;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  struct mosquitto *client;
  struct sigaction action;

  /* Not thread-safe. It is never undone, since that would unload OpenSSL's modules for all. */
  if (!is_initialised) {
    is_initialised = mosquitto_lib_init () == MOSQ_ERR_SUCCESS;
    /* Exit handlers run last first, so this comes before OpenSSL's. */
    (void) atexit (wait_for_connecting);
  }

  /* In 2.0.11, mosquitto_new() has the process ignore SIGPIPE, as GIO's sockets do. Other clients
   * may count on that, so only an application's own handler is put back. */
  sigaction (SIGPIPE, NULL, &action);
  client = mosquitto_new (self->client_id, true, self);
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
    sigaction (SIGPIPE, &action, NULL);
  return client;
}

/* The broker's chain and name are verified, against mqtt-ca-file or the system's authorities. */
static gint
set_up_tls (TpuMqttSession *self)
{
  const TpuMqttTarget *target = self->target;

  if (!target->ca_file)
    mosquitto_int_option (self->client, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
  if (!target->ca_file && !target->cert_file)
    return MOSQ_ERR_SUCCESS;
  /* A client certificate is taken only with a CA file or folder, so name one that holds nothing. */
  return mosquitto_tls_set (self->client, target->ca_file, target->ca_file ? NULL : "/dev/null",
                            target->cert_file, target->key_file, give_no_passphrase)
             ? MOSQ_ERR_TLS
             : MOSQ_ERR_SUCCESS;
}

static gboolean
open_socket (TpuMqttSession *self, GError **error)
{
  const TpuMqttTarget *target = self->target;
  struct mosquitto *client = self->client = client_new (self);

  if (!client)
    return check (self, MOSQ_ERR_ERRNO, error);
  mosquitto_int_option (client, MOSQ_OPT_PROTOCOL_VERSION, self->version);
  mosquitto_int_option (client, MOSQ_OPT_TCP_NODELAY, 1);
  mosquitto_connect_callback_set (client, on_connect);
  mosquitto_publish_v5_callback_set (client, on_publish);
  mosquitto_message_callback_set (client, on_message);
  mosquitto_log_callback_set (client, on_log);

  /* mosquitto_connect_async() blocks on the name too, and then tries only its first address. */
  if ((target->is_encrypted && !check (self, set_up_tls (self), error)) ||
      !check (self, mosquitto_username_pw_set (client, target->user, target->password), error) ||
      !check (self,
              mosquitto_will_set (client, self->availability, strlen (OFFLINE), OFFLINE, 1, true),
              error) ||
      !check (self, mosquitto_connect (client, target->host, target->port, KEEPALIVE_SECONDS),
              error))
    return FALSE;

  /* A child process that kept the socket would hold back our will. */
  fcntl (mosquitto_socket (client), F_SETFD, FD_CLOEXEC);
  return TRUE;
}

static void
announce (TpuMqttSession *self)
{
  const gchar *word = self->is_away ? OFFLINE : ONLINE;

  if (!self->is_subscribed)
    mosquitto_subscribe (self->client, NULL, self->availability, 0);
  mosquitto_publish (self->client, NULL, self->availability, (int) strlen (word), word, 1, true);
  self->is_subscribed = TRUE;
  self->must_announce = FALSE;
}

/* Not mosquitto_loop(), whose select() fails in a process with many files open. */
static gint
exchange (TpuMqttSession *self, gint wake_fd)
{
  /* During the handshake, some versions want to write what cannot yet be written. */
  gboolean has_output = self->is_ready && mosquitto_want_write (self->client);
  struct pollfd fds[] = {
    { mosquitto_socket (self->client), POLLIN | POLLRDHUP | (has_output ? POLLOUT : 0), 0 },
    { wake_fd, POLLIN, 0 },
  };
  gint status = MOSQ_ERR_SUCCESS, unread = 0;

  if (fds[0].fd < 0)
    return MOSQ_ERR_CONN_LOST;
  poll (fds, G_N_ELEMENTS (fds), 1000);
  if (fds[0].revents & ~POLLOUT)
    status = mosquitto_loop_read (self->client, 1);
  if (status == MOSQ_ERR_SUCCESS && mosquitto_want_write (self->client))
    status = mosquitto_loop_write (self->client, 1);
  if (status != MOSQ_ERR_SUCCESS)
    return status;

  /* Version 2.0.11 takes a hang-up in the TLS handshake for a reason to try again at once. */
  if (fds[0].revents & (POLLRDHUP | POLLHUP | POLLERR) &&
      (ioctl (mosquitto_socket (self->client), FIONREAD, &unread) != 0 || unread == 0))
    return MOSQ_ERR_CONN_LOST;
  return mosquitto_loop_misc (self->client);
}

gboolean
tpu_mqtt_session_turn (TpuMqttSession *session, gint wake_fd, gboolean is_away, GError **error)
{
  gint status;

  if (!session->client) {
    gboolean is_open;

    count_connecting (session->target, 1);
    is_open = open_socket (session, error);
    count_connecting (session->target, -1);
    return is_open;
  }

  if (session->is_away != is_away) {
    session->is_away = is_away;
    if (session->is_ready)
      announce (session);
  }
  status = exchange (session, wake_fd);
  /* MQTT 5 comes first because it tells when a message is refused. */
  if (session->version == MQTT_PROTOCOL_V5 &&
      session->refusal == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION) {
    g_clear_pointer (&session->client, mosquitto_destroy);
    session->version = MQTT_PROTOCOL_V311;
    session->refusal = 0;
    return TRUE;
  }
  if (!check (session, status, error))
    return FALSE;
  if (session->must_announce)
    announce (session);
  return TRUE;
}

gboolean
tpu_mqtt_session_is_ready (const TpuMqttSession *session)
{
  return session->is_ready;
}

gint
tpu_mqtt_session_send (TpuMqttSession *session, const TpuMqttMessage *message,
                       const gchar **refusal)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (message->payload, &size);
  gint id = 0;

  /* A message has its id once it is queued, even if writing it then fails. */
  switch (mosquitto_publish (session->client, &id, message->topic, (int) MIN (size, G_MAXINT), data,
                             1, message->is_retained)) {
    case MOSQ_ERR_PAYLOAD_SIZE:
    case MOSQ_ERR_OVERSIZE_PACKET:
      *refusal = mosquitto_reason_string (MQTT_RC_PACKET_TOO_LARGE);
      return 0;
    case MOSQ_ERR_QOS_NOT_SUPPORTED:
      *refusal = mosquitto_reason_string (MQTT_RC_QOS_NOT_SUPPORTED);
      return 0;
    default:
      *refusal = mosquitto_reason_string (MQTT_RC_UNSPECIFIED);
      return id;
  }
}

void
tpu_mqtt_session_subscribe (TpuMqttSession *session, const gchar *filter, gboolean is_once)
{
  mosquitto_subscribe (session->client, NULL, filter, 0);
  if (is_once)
    mosquitto_unsubscribe (session->client, NULL, filter);
}

gboolean
tpu_mqtt_session_check_support (GError **error)
{
  return TRUE;
}

TpuMqttSession *
tpu_mqtt_session_new (const TpuMqttTarget *target, const gchar *client_id,
                      const gchar *availability, TpuMqttAnswerFunc answer, TpuMqttHearFunc hear,
                      gpointer user_data)
{
  TpuMqttSession *self = g_new (TpuMqttSession, 1);

  *self = (TpuMqttSession){ .target = target,
                            .client_id = client_id,
                            .availability = g_strdup (availability),
                            .answer = answer,
                            .hear = hear,
                            .user_data = user_data,
                            .version = MQTT_PROTOCOL_V5 };
  return self;
}

void
tpu_mqtt_session_free (TpuMqttSession *session)
{
  /* This asks the broker to publish the will. Closing the socket does too, as MQTT 3 needs. */
  if (session->is_ready && session->version == MQTT_PROTOCOL_V5)
    mosquitto_disconnect_v5 (session->client, MQTT_RC_DISCONNECT_WITH_WILL_MSG, NULL);
  mosquitto_destroy (session->client);
  g_free (session->availability);
  g_free (session->tls_says);
  g_free (session);
}
