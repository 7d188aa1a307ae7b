/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An input is a byte that says whether the site has a password, and then all that a client sends on
 * one connection. "Content-Length: *" stands for the size of the rest after the headers. */

#include "tpu-fuzz-site.h"

#include "site-routes.h"

#include <sys/socket.h>
#include <unistd.h>

#define OPEN_LENGTH "Content-Length: *"
#define END_OF_HEADERS "\r\n\r\n"
/* It is not UTF-8, so a client cannot have it sent back as the name of a zone. */
#define SECRET "\xff What no client may see"
/* A clip of this size is sent in two pieces. */
#define CLIP_SIZE 140000

static const gchar site_file[] = "listen: 127.0.0.1:0\n"
                                 "hosts: [site.example]\n"
                                 "uri: absent.mkv\n"
                                 "model: absent.onnx\n"
                                 "cameras:\n"
                                 "  door: {lines: 'gate: 50%,0 50%,100%', regions: zones}\n"
                                 "  a/b: {hide: person}\n";

/* The second names files outside the storage, and the third was recorded without hiding. */
static const gchar events[] =
    "[{'id':'1','camera':'door','kind':'cross','line':'gate','direction':'in','label':'person',"
    "  'snapshot':'1.jpg','clip':'1.mp4'},"
    " {'id':'2','camera':'door','kind':'enter','snapshot':'../secret.jpg','clip':'link.mkv'},"
    " {'id':'3','camera':'a/b','kind':'enter','snapshot':'secret.jpg'}]";

static Site *site;
static SoupServer *server;
static GSocketService *guard;
static GBytes *clip;

static void
fill_storage (void)
{
  g_autofree gchar *link = g_build_filename (site->config->storage, "link.mkv", NULL);
  g_autofree gchar *json = g_strdelimit (g_strdup (events), "'", '"');
  g_autoptr (JsonNode) list = json_from_string (json, NULL);
  guint8 *content = g_malloc (CLIP_SIZE);

  for (guint i = 0; i < CLIP_SIZE; i++)
    content[i] = i % 251;
  clip = g_bytes_new_take (content, CLIP_SIZE);
  tpu_fuzz_write ("events/1.mp4", clip);
  tpu_fuzz_write_text ("events/1.jpg", "A picture");
  tpu_fuzz_write_text ("events/secret.jpg", SECRET);
  g_assert_no_errno (symlink (tpu_fuzz_write_text ("secret.jpg", SECRET), link));
  site_store_add_events (site->store, "door", json_node_get_array (list), "", NULL);
}

/* The cameras stay stopped, so that all is done on this thread. */
static void
start_site (void)
{
  g_autoptr (GError) error = NULL;
  SiteConfig *config;

  fuzz_site_load_elements ();
  config = site_config_load (tpu_fuzz_write_text ("site.yaml", site_file), &error);
  g_assert_no_error (error);
  site = site_new (config, &error);
  g_assert_no_error (error);
  for (guint i = 0; i < site->cameras->len; i++) {
    SiteCamera *camera = site->cameras->pdata[i];

    gst_element_set_state (camera->pipeline, GST_STATE_NULL);
    gst_bus_set_flushing (GST_ELEMENT_BUS (camera->pipeline), TRUE);
    camera->width = 64;
    camera->height = 48;
  }
  fill_storage ();
  server = site_routes_new (site);
  guard = site_guard_new (site, server, &error);
  g_assert_no_error (error);
  g_socket_service_stop (guard);
}

/* Each connection claims another address, so that wrong passwords do not lock later inputs out.
 * Returns: the client's end of it */
static gint
open_connection (void)
{
  static guint count;
  g_autofree gchar *address = g_strdup_printf ("127.1.%u.%u", count / 256 % 256, count % 256);
  g_autoptr (GSocketAddress) remote = g_inet_socket_address_new_from_string (address, 1);
  g_autoptr (GSocketConnection) connection = NULL;
  g_autoptr (GSocket) socket = NULL;
  gint ends[2];

  count++;
  g_assert_no_errno (socketpair (AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
  socket = g_socket_new_from_fd (ends[1], NULL);
  connection = g_socket_connection_factory_create_connection (socket);
  g_assert_true (soup_server_accept_iostream (
      server, G_IO_STREAM (connection), G_SOCKET_ADDRESS (site->config->listen), remote, NULL));
  return ends[0];
}

/* Returns: (transfer full): all that the site answers to @request, of @size bytes */
static GString *
exchange (const gchar *request, gsize size)
{
  GString *answer = g_string_new (NULL);
  const gint client = open_connection ();

  for (gboolean is_busy = TRUE; is_busy;) {
    gchar piece[65536];
    const gssize n_sent = size > 0 ? send (client, request, size, MSG_NOSIGNAL) : 0;
    const gssize n_read = recv (client, piece, sizeof piece, 0);

    request += MAX (n_sent, 0);
    size -= MAX (n_sent, 0);
    if (size == 0)
      shutdown (client, SHUT_WR);
    g_string_append_len (answer, piece, MAX (n_read, 0));
    is_busy = g_main_context_iteration (NULL, FALSE) || n_sent > 0 || n_read > 0;
  }
  close (client);
  while (g_main_context_iteration (NULL, FALSE))
    continue;
  return answer;
}

/* Returns: (nullable): where the body of the first message in @text starts */
static const gchar *
find_body (const GString *text)
{
  const gchar *end = strstr (text->str, END_OF_HEADERS);

  return end ? end + strlen (END_OF_HEADERS) : NULL;
}

/* Checks the first answer. Returns: its status, or 0 if there is none */
static guint
check_answer (const GString *answer, gboolean has_body)
{
  SoupMessageHeaders *headers = soup_message_headers_new (SOUP_MESSAGE_HEADERS_RESPONSE);
  const gchar *body = find_body (answer), *type;
  goffset first, last, total, length;
  guint status = 0;

  g_assert_null (memmem (answer->str, answer->len, SECRET, strlen (SECRET)));
  if (body)
    soup_headers_parse_response (answer->str, (gint) (body - answer->str), headers, NULL, &status,
                                 NULL);
  g_assert_cmpuint (status, !=, SOUP_STATUS_INTERNAL_SERVER_ERROR);
  length = soup_message_headers_get_content_length (headers);
  type = soup_message_headers_get_content_type (headers, NULL);
  if (body && has_body) {
    g_assert_cmpint (answer->str + answer->len - body, >=, length);
    if (g_strcmp0 (type, "application/json") == 0) {
      g_autoptr (JsonParser) parser = json_parser_new ();

      g_assert_true (json_parser_load_from_data (parser, body, length, NULL));
    }
    if (status == SOUP_STATUS_PARTIAL_CONTENT && g_strcmp0 (type, "video/mp4") == 0) {
      g_assert_true (soup_message_headers_get_content_range (headers, &first, &last, &total));
      g_assert_true (first >= 0 && first <= last && last < total && total == CLIP_SIZE);
      g_assert_cmpmem (body, length, (const gchar *) g_bytes_get_data (clip, NULL) + first,
                       last - first + 1);
    }
  }
  soup_message_headers_unref (headers);
  return status;
}

/* Areas that were taken must not spoil what the page and Prometheus ask for next. */
static void
check_status (void)
{
  static const gchar *const paths[] = { "/api/cameras", "/metrics" };

  for (guint i = 0; i < G_N_ELEMENTS (paths); i++) {
    g_autofree gchar *request =
        g_strconcat ("GET ", paths[i], " HTTP/1.1\r\nHost: localhost" END_OF_HEADERS, NULL);
    g_autoptr (GString) answer = exchange (request, strlen (request));

    g_assert_cmpuint (check_answer (answer, TRUE), ==, SOUP_STATUS_OK);
    g_assert_true (g_utf8_validate_len (answer->str, answer->len, NULL));
  }
}

static void
fill_in_length (GString *request)
{
  const gchar *mark = strstr (request->str, OPEN_LENGTH), *body = find_body (request);

  if (mark && body) {
    const gssize star = mark - request->str + (gssize) strlen (OPEN_LENGTH) - 1;
    g_autofree gchar *length = g_strdup_printf ("%td", request->str + request->len - body);

    g_string_insert (g_string_erase (request, star, 1), star, length);
  }
}

/* libsoup 3.2 leaks the path of a request whose body has a coding or a length that it cannot use.
 * It refuses such a request before any of the site's code sees it. */
static gboolean
may_leak_in_libsoup (const GString *request)
{
  static GRegex *regex;

  if (!regex)
    regex =
        g_regex_new ("transfer-encoding(?!: chunked\\r\\n\\r)|transfer-encoding.*transfer-encoding|"
                     "content-length(?!: \\d{1,18}\\r\\n\\r)|content-length.*content-length",
                     G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
  return g_regex_match_full (regex, request->str, (gssize) request->len, 0, 0, NULL, NULL);
}

void
tpu_fuzz (GBytes *input)
{
  gsize size;
  const gchar *data = g_bytes_get_data (input, &size);
  g_autoptr (GString) request = NULL, answer = NULL;
  guint status;

  if (!site)
    start_site ();
  if (size == 0)
    return;
  request = g_string_new_len (data + 1, (gssize) size - 1);
  fill_in_length (request);
  if (may_leak_in_libsoup (request))
    return;
  site->config->password = data[0] & 1 ? g_strdup ("open sesame") : NULL;
  answer = exchange (request->str, request->len);
  status = check_answer (answer, !memmem (data, size, "HEAD", 4));
  if (site->config->password && !strcasestr (request->str, "Basic "))
    g_assert_true (!SOUP_STATUS_IS_SUCCESSFUL (status) || memchr (data, 0, size));
  g_clear_pointer (&site->config->password, g_free);
  if (status == SOUP_STATUS_OK && g_str_has_prefix (request->str, "PUT"))
    check_status ();
}
