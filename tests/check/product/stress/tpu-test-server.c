/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-server.h"

#include "tpu-test-chance.h"
#include "tpu-test-film.h"

#include <gio/gio.h>

#define ANSWER(status, type) "HTTP/1.0 " status "\r\nContent-Type: " type "\r\n\r\n"

struct _Server {
  GSocket *listener;
  GCancellable *cancellable;
  GThread *thread;
  GPtrArray *films[2]; /* of the two sizes */
  GRand *faults;
  gboolean is_h264;
};

static gboolean
send_bytes (Server *self, GSocket *client, const gchar *data, gsize size)
{
  gssize count = 0;

  for (; size > 0 && count >= 0; data += MAX (count, 0), size -= MAX (count, 0))
    count = g_socket_send (client, data, size, self->cancellable, NULL);
  return count >= 0;
}

static gboolean
send_text (Server *self, GSocket *client, const gchar *text)
{
  return send_bytes (self, client, text, strlen (text));
}

static gboolean
send_frame (Server *self, GSocket *client, GBytes *frame)
{
  gsize size;
  const gchar *data = g_bytes_get_data (frame, &size);
  g_autofree gchar *head = g_strdup_printf (
      "--next\r\nContent-Type: image/jpeg\r\nContent-Length: %" G_GSIZE_FORMAT "\r\n\r\n", size);

  if (self->is_h264)
    return send_bytes (self, client, data, size);
  return send_text (self, client, head) && send_bytes (self, client, data, size) &&
         send_text (self, client, "\r\n");
}

/* Returns: whether the client has hung up within @timeout microseconds; -1 is no limit */
static gboolean
wait_for_hang_up (Server *self, GSocket *client, gint64 timeout)
{
  return g_socket_condition_timed_wait (client, G_IO_IN, timeout, self->cancellable, NULL);
}

static void
send_film (Server *self, GSocket *client)
{
  guint length = roll_fault (self->faults, 2 * FILM_LENGTH);
  guint size = roll_fault (self->faults, 2);

  send_text (self, client,
             self->is_h264 ? ANSWER ("200 OK", "application/octet-stream")
                           : ANSWER ("200 OK", "multipart/x-mixed-replace; boundary=next"));
  for (guint i = 0; i < MIN (length, FILM_LENGTH); i++) {
    if (i % FILM_KEY_INTERVAL == 0 && roll_fault (self->faults, 8) == 1)
      size = !size;
    if (!send_frame (self, client, self->films[size]->pdata[i]) ||
        wait_for_hang_up (self, client, GST_TIME_AS_USECONDS (FILM_FRAME_TIME)))
      return;
  }
  if (roll_fault (self->faults, 8) == 1)
    wait_for_hang_up (self, client, -1);
}

static void
serve (Server *self, GSocket *client)
{
  static const gchar *const excuses[] = {
    "",
    "This is no HTTP.\r\n\r\n",
    ANSWER ("401 Unauthorized", "text/plain"),
    ANSWER ("503 Service Unavailable", "text/plain"),
    ANSWER ("200 OK", "text/html") "<html>The camera is starting.</html>",
  };
  guint excuse = roll_fault (self->faults, 3 * G_N_ELEMENTS (excuses));
  gchar request[1024] = "";

  for (gssize size = 0, count; !strstr (request, "\r\n\r\n"); size += count) {
    count = g_socket_receive (client, request + size, sizeof request - 1 - size, self->cancellable,
                              NULL);
    if (count <= 0)
      return;
  }
  if (excuse < G_N_ELEMENTS (excuses))
    send_text (self, client, excuses[excuse]);
  else
    send_film (self, client);
}

static gpointer
run (gpointer data)
{
  Server *self = data;

  while (!g_cancellable_is_cancelled (self->cancellable)) {
    g_autoptr (GSocket) client = g_socket_accept (self->listener, self->cancellable, NULL);

    if (client)
      serve (self, client);
  }
  return NULL;
}

Server *
server_new (gboolean is_h264)
{
  g_autoptr (GSocketAddress) address = g_inet_socket_address_new_from_string ("127.0.0.1", 0);
  Server *self = g_new0 (Server, 1);

  self->is_h264 = is_h264;
  for (guint i = 0; i < G_N_ELEMENTS (self->films); i++) {
    self->films[i] = film_encode (
        is_h264 ? FILM_H264 " ! capsfilter caps=video/x-h264,stream-format=byte-stream" : FILM_JPEG,
        i);
    g_assert_cmpuint (self->films[i]->len, ==, FILM_LENGTH);
  }
  self->faults = dice_new ();
  self->cancellable = g_cancellable_new ();
  self->listener =
      g_socket_new (G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, NULL);
  g_assert_true (g_socket_bind (self->listener, address, FALSE, NULL));
  g_assert_true (g_socket_listen (self->listener, NULL));
  self->thread = g_thread_new ("server", run, self);
  return self;
}

void
server_free (Server *server)
{
  g_cancellable_cancel (server->cancellable);
  g_thread_join (server->thread);
  g_object_unref (server->listener);
  g_object_unref (server->cancellable);
  for (guint i = 0; i < G_N_ELEMENTS (server->films); i++)
    g_ptr_array_unref (server->films[i]);
  g_rand_free (server->faults);
  g_free (server);
}

gchar *
server_get_uri (const Server *server)
{
  g_autoptr (GSocketAddress) address = g_socket_get_local_address (server->listener, NULL);

  return g_strdup_printf ("http://127.0.0.1:%u/live",
                          g_inet_socket_address_get_port (G_INET_SOCKET_ADDRESS (address)));
}
