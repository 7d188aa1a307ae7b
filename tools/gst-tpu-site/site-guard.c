/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-guard.h"

#define MAX_CONNECTIONS 128
#define MAX_BODY_SIZE ((goffset) 128 * 1024)
#define IDLE_SECONDS 30
/* An address that has sent this many wrong passwords is not heard for the rest of the minute. */
#define MAX_GUESSES 20
#define MAX_GUESSERS 1024

typedef struct {
  Site *site;
  SoupServer *server;
  GQueue sockets;      /* of GSocket, the oldest first */
  GHashTable *guesses; /* from an address to how many wrong passwords it has sent */
  gint64 minute;       /* that they were sent in */
} Guard;

void
site_refuse (SoupServerMessage *message, guint status, const gchar *text)
{
  soup_server_message_set_status (message, status, NULL);
  soup_server_message_set_response (message, "text/plain; charset=utf-8", SOUP_MEMORY_COPY, text,
                                    strlen (text));
}

/* Another site can point a name of its own at this machine, and its pages then count as ours to a
 * browser. So only addresses, and names that are known to be ours, are answered. */
static gboolean
is_our_host (const SiteConfig *config, const gchar *host)
{
  g_autofree gchar *local = g_strconcat (g_get_host_name (), ".local", NULL);

  for (guint i = 0; config->hosts && config->hosts[i]; i++)
    if (g_ascii_strcasecmp (host, config->hosts[i]) == 0)
      return TRUE;
  return g_hostname_is_ip_address (host) || g_ascii_strcasecmp (host, "localhost") == 0 ||
         (config->password && (g_ascii_strcasecmp (host, g_get_host_name ()) == 0 ||
                               g_ascii_strcasecmp (host, local) == 0));
}

static gboolean
is_from_our_page (SoupMessageHeaders *headers, const gchar *host, const gchar *path)
{
  const gchar *origin = soup_message_headers_get_list (headers, "Origin");
  const gchar *relation = soup_message_headers_get_one (headers, "Sec-Fetch-Site");
  const gchar *authority = origin ? strstr (origin, "://") : NULL;

  if (origin)
    return authority && g_ascii_strcasecmp (authority + 3, host) == 0;
  /* A link may lead to the page itself, which holds nothing of the site. */
  return !relation || g_str_equal (relation, "same-origin") || g_str_equal (relation, "none") ||
         g_str_equal (path, "/");
}

/* Digests are compared, so that the time taken tells nothing of the password. */
static gboolean
has_password (const gchar *authorization, const gchar *password)
{
  g_autofree gchar *pair = NULL, *given = NULL, *right = NULL;
  const gchar *colon;
  gsize size;

  if (g_ascii_strncasecmp (authorization, "Basic ", 6) != 0)
    return FALSE;
  pair = (gchar *) g_base64_decode (authorization + 6, &size);
  if (!(colon = memchr (pair, ':', size)))
    return FALSE;
  given = g_compute_checksum_for_data (G_CHECKSUM_SHA256, (const guchar *) colon + 1,
                                       pair + size - colon - 1);
  right = g_compute_checksum_for_string (G_CHECKSUM_SHA256, password, -1);
  return g_str_equal (given, right);
}

static void
check_password (Guard *guard, SoupServerMessage *message, const gchar *authorization)
{
  const gchar *address = soup_server_message_get_remote_host (message);
  gint64 minute = g_get_monotonic_time () / G_TIME_SPAN_MINUTE;
  guint n_guesses;

  if (minute != guard->minute || g_hash_table_size (guard->guesses) > MAX_GUESSERS)
    g_hash_table_remove_all (guard->guesses);
  guard->minute = minute;
  address = address ? address : "";
  n_guesses = GPOINTER_TO_UINT (g_hash_table_lookup (guard->guesses, address));
  if (n_guesses >= MAX_GUESSES) {
    site_refuse (message, 429, "Too many wrong passwords. Wait a minute.");
  } else if (!authorization || !has_password (authorization, guard->site->config->password)) {
    if (authorization)
      g_hash_table_insert (guard->guesses, g_strdup (address), GUINT_TO_POINTER (n_guesses + 1));
    soup_message_headers_replace (soup_server_message_get_response_headers (message),
                                  "WWW-Authenticate", "Basic realm=\"gst-tpu\", charset=\"UTF-8\"");
    site_refuse (message, SOUP_STATUS_UNAUTHORIZED, "Give the site's password, with any name.");
  }
}

static void
add_safety_headers (SoupMessageHeaders *headers)
{
  soup_message_headers_replace (headers, "Content-Security-Policy",
                                "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; "
                                "form-action 'none'; frame-ancestors 'none'");
  soup_message_headers_replace (headers, "Cross-Origin-Resource-Policy", "same-origin");
  soup_message_headers_replace (headers, "X-Content-Type-Options", "nosniff");
  soup_message_headers_replace (headers, "Cache-Control", "no-store");
}

/* Runs when a request's headers have come. A request that has a status then reaches no handler. */
static void
judge (SoupServer *server, SoupServerMessage *message, const gchar *path, GHashTable *query,
       gpointer data)
{
  Guard *guard = data;
  SoupMessageHeaders *headers = soup_server_message_get_request_headers (message);
  const gchar *host = soup_message_headers_get_list (headers, "Host");
  g_autofree gchar *address = g_strconcat ("http://", host, NULL), *name = NULL;

  add_safety_headers (soup_server_message_get_response_headers (message));
  if (!g_uri_split_network (address, G_URI_FLAGS_NONE, NULL, &name, NULL, NULL) ||
      !is_our_host (guard->site->config, name))
    site_refuse (message, SOUP_STATUS_FORBIDDEN,
                 "The site does not go by this name. Add it to 'hosts' in the site's file.");
  else if (!is_from_our_page (headers, host, path))
    site_refuse (message, SOUP_STATUS_FORBIDDEN, "Other sites' pages are not answered.");
  else if (soup_message_headers_get_encoding (headers) == SOUP_ENCODING_CHUNKED)
    site_refuse (message, SOUP_STATUS_LENGTH_REQUIRED, "Send a Content-Length.");
  else if ((guint64) soup_message_headers_get_content_length (headers) > MAX_BODY_SIZE)
    site_refuse (message, SOUP_STATUS_REQUEST_ENTITY_TOO_LARGE, "A body has at most 128 KiB.");
  else if (guard->site->config->password)
    check_password (guard, message, soup_message_headers_get_one (headers, "Authorization"));
}

/* libsoup reads a body to its end even when the request has been refused, by judge() or by libsoup
 * itself. So none is kept, and the connection is ended once too much has come. */
static void
count_body (SoupServerMessage *message, GBytes *chunk, gpointer data)
{
  gsize *size = data;

  *size += g_bytes_get_size (chunk);
  if (soup_server_message_get_status (message) != 0)
    soup_message_body_set_accumulate (soup_server_message_get_request_body (message), FALSE);
  if (*size > 64 * MAX_BODY_SIZE)
    g_socket_shutdown (soup_server_message_get_socket (message), TRUE, TRUE, NULL);
}

static void
watch_request (SoupServer *server, SoupServerMessage *message, gpointer data)
{
  gsize *size = g_new0 (gsize, 1);

  g_object_set_data_full (G_OBJECT (message), "site-body-size", size, g_free);
  g_signal_connect (message, "got-chunk", G_CALLBACK (count_body), size);
}

/* When there are too many connections, the oldest gives way, so idle ones lock nobody out. */
static gboolean
admit (GSocketService *service, GSocketConnection *connection, GObject *source, gpointer data)
{
  Guard *guard = data;
  GSocket *socket = g_socket_connection_get_socket (connection);
  g_autoptr (GSocketAddress) local = g_socket_get_local_address (socket, NULL);
  g_autoptr (GSocketAddress) remote = g_socket_get_remote_address (socket, NULL);

  for (GList *link = guard->sockets.head, *next; link; link = next) {
    next = link->next;
    if (g_socket_is_closed (link->data)) {
      g_object_unref (link->data);
      g_queue_delete_link (&guard->sockets, link);
    }
  }
  if (!local || !remote)
    return TRUE;
  if (guard->sockets.length == MAX_CONNECTIONS) {
    g_autoptr (GSocket) oldest = g_queue_pop_head (&guard->sockets);

    g_socket_shutdown (oldest, TRUE, TRUE, NULL);
  }
  g_queue_push_tail (&guard->sockets, g_object_ref (socket));
  g_socket_set_timeout (socket, IDLE_SECONDS);
  soup_server_accept_iostream (guard->server, G_IO_STREAM (connection), local, remote, NULL);
  return TRUE;
}

static void
free_guard (gpointer data)
{
  Guard *guard = data;

  g_queue_clear_full (&guard->sockets, g_object_unref);
  g_hash_table_unref (guard->guesses);
  g_free (guard);
}

GSocketService *
site_guard_new (Site *site, SoupServer *server, GError **error)
{
  g_autoptr (GSocketService) service = g_socket_service_new ();
  g_autoptr (GSocketAddress) bound = NULL;
  g_autofree gchar *address = NULL;
  Guard *guard;

  g_socket_listener_set_backlog (G_SOCKET_LISTENER (service), MAX_CONNECTIONS);
  if (!g_socket_listener_add_address (G_SOCKET_LISTENER (service),
                                      G_SOCKET_ADDRESS (site->config->listen), G_SOCKET_TYPE_STREAM,
                                      G_SOCKET_PROTOCOL_TCP, NULL, &bound, error)) {
    g_prefix_error (error, "Choose another 'listen'. ");
    return NULL;
  }
  guard = g_new0 (Guard, 1);
  guard->site = site;
  guard->server = server;
  guard->guesses = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_object_set_data_full (G_OBJECT (service), "site-guard", guard, free_guard);
  g_signal_connect (service, "incoming", G_CALLBACK (admit), guard);
  g_signal_connect (server, "request-started", G_CALLBACK (watch_request), NULL);
  soup_server_add_early_handler (server, NULL, judge, guard, NULL);
  address = g_socket_connectable_to_string (G_SOCKET_CONNECTABLE (bound));
  g_printerr ("The site is at http://%s/\n", address);
  return g_steal_pointer (&service);
}
