/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-routes.h"

#include "site-areas.h"
#include "site-media.h"
#include "site-metrics.h"
#include "site-status.h"

#define JSON_TYPE "application/json"

typedef struct {
  Site *site;
  SoupServerMessage *message;
  GHashTable *query;     /* (nullable) */
  const gchar *words[2]; /* the parts of the path that a route's stars stand for */
} Request;

static void
answer_bytes (Request *request, const gchar *type, GBytes *bytes)
{
  soup_message_headers_replace (soup_server_message_get_response_headers (request->message),
                                "Content-Type", type);
  if (g_bytes_get_size (bytes) > 0)
    soup_message_body_append_bytes (soup_server_message_get_response_body (request->message),
                                    bytes);
  soup_server_message_set_status (request->message, SOUP_STATUS_OK, NULL);
}

/* Takes @text, which is NULL if the store has failed. */
static void
answer (Request *request, const gchar *type, gchar *text)
{
  g_autoptr (GBytes) bytes = text ? g_bytes_new_take (text, strlen (text)) : NULL;

  if (bytes)
    answer_bytes (request, type, bytes);
  else
    site_refuse (request->message, SOUP_STATUS_INTERNAL_SERVER_ERROR,
                 "The storage cannot be used. The site's log says why.");
}

static const gchar *
get_text (Request *request, const gchar *name)
{
  const gchar *text = request->query ? g_hash_table_lookup (request->query, name) : NULL;

  return text && *text ? text : NULL;
}

static guint
get_number (Request *request, const gchar *name, guint usual, guint most)
{
  const gchar *text = get_text (request, name);

  return text ? MIN (g_ascii_strtoull (text, NULL, 10), most) : usual;
}

static void
get_page_file (Request *request)
{
  const gchar *name = *request->words[0] ? request->words[0] : "index.html";
  g_autofree gchar *path = g_strconcat ("/page/", name, NULL);
  g_autoptr (GBytes) bytes = g_resources_lookup_data (path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);

  if (bytes)
    answer_bytes (request,
                  g_str_has_suffix (name, ".js")    ? "text/javascript; charset=utf-8"
                  : g_str_has_suffix (name, ".css") ? "text/css; charset=utf-8"
                                                    : "text/html; charset=utf-8",
                  bytes);
}

static void
get_metrics (Request *request)
{
  g_autoptr (JsonNode) cameras = site_describe_cameras (request->site);

  answer (request, "text/plain; version=0.0.4; charset=utf-8",
          site_format_metrics (json_node_get_array (cameras)));
}

static void
get_cameras (Request *request)
{
  g_autoptr (JsonNode) cameras = site_describe_cameras (request->site);

  answer (request, JSON_TYPE, json_to_string (cameras, FALSE));
}

/* Each picture is asked for by itself, so a slow viewer just gets fewer. */
static void
get_picture (Request *request)
{
  SiteCamera *camera = site_find_camera (request->site, request->words[0]);
  guint number = 0;
  g_autoptr (GBytes) picture = camera ? site_preview_look (camera->preview, &number) : NULL;
  g_autofree gchar *tag = g_strdup_printf ("%u", number);

  if (picture && g_strcmp0 (tag, get_text (request, "after")) != 0) {
    soup_message_headers_replace (soup_server_message_get_response_headers (request->message),
                                  "Picture-Number", tag);
    answer_bytes (request, "image/jpeg", picture);
  } else if (camera) {
    soup_server_message_set_status (request->message, SOUP_STATUS_NO_CONTENT, NULL);
  }
}

static void
put_areas (Request *request)
{
  SiteCamera *camera = site_find_camera (request->site, request->words[0]);
  SoupMessageBody *body = soup_server_message_get_request_body (request->message);

  for (SiteAreas areas = 0; camera && areas < SITE_N_AREAS; areas++) {
    g_autoptr (GError) error = NULL;
    g_autofree gchar *text = NULL;

    if (!g_str_equal (request->words[1], site_area_names[areas]))
      continue;
    if (!(text = site_read_areas (body->data, body->length, areas == SITE_LINES, &error)))
      site_refuse (request->message, SOUP_STATUS_BAD_REQUEST, error->message);
    else
      answer (request, "text/plain; charset=utf-8",
              site_camera_draw_areas (camera, areas, text) ? g_steal_pointer (&text) : NULL);
  }
}

static void
get_events (Request *request)
{
  SiteEventQuery query = { get_text (request, "camera"), get_text (request, "label"),
                           get_text (request, "before"), get_number (request, "limit", 100, 1000) };

  answer (request, JSON_TYPE, site_store_list_events (request->site->store, &query));
}

static void
get_snapshot (Request *request)
{
  site_serve_media (request->site, request->message, request->words[0], "snapshot");
}

static void
get_clip (Request *request)
{
  site_serve_media (request->site, request->message, request->words[0], "clip");
}

static void
get_hours (Request *request)
{
  answer (
      request, JSON_TYPE,
      site_store_count_hours (request->site->store, get_number (request, "hours", 24, 24 * 31)));
}

static const struct {
  const gchar *method, *pattern;
  void (*handle) (Request *request);
} routes[] = {
  { "GET", "/metrics", get_metrics },
  { "GET", "/api/cameras", get_cameras },
  { "GET", "/api/cameras/*/picture", get_picture },
  { "PUT", "/api/cameras/*/*", put_areas },
  { "GET", "/api/events", get_events },
  { "GET", "/api/events/*/snapshot", get_snapshot },
  { "GET", "/api/events/*/clip", get_clip },
  { "GET", "/api/hours", get_hours },
  { "GET", "/*", get_page_file },
};

static gboolean
match (Request *request, const gchar *pattern, GStrv parts)
{
  g_auto (GStrv) wanted = g_strsplit (pattern, "/", -1);
  guint n_words = 0;

  if (g_strv_length (wanted) != g_strv_length (parts))
    return FALSE;
  for (guint i = 0; wanted[i]; i++)
    if (g_str_equal (wanted[i], "*"))
      request->words[n_words++] = parts[i];
    else if (!g_str_equal (wanted[i], parts[i]))
      return FALSE;
  return TRUE;
}

static void
route (SoupServer *server, SoupServerMessage *message, const gchar *path, GHashTable *query,
       gpointer data)
{
  Request request = { .site = data, .message = message, .query = query };
  const gchar *method = soup_server_message_get_method (message);
  g_auto (GStrv) parts = g_strsplit (path, "/", 8);

  /* The path is split while it is still escaped, since a camera's name may have a slash. */
  for (guint i = 0; parts[i]; i++) {
    g_autofree gchar *escaped = parts[i];

    if (!(parts[i] = g_uri_unescape_string (escaped, NULL)))
      parts[i] = g_strdup (escaped);
  }
  for (guint i = 0; i < G_N_ELEMENTS (routes); i++)
    if (g_str_equal (method == SOUP_METHOD_HEAD ? "GET" : method, routes[i].method) &&
        match (&request, routes[i].pattern, parts)) {
      routes[i].handle (&request);
      break;
    }
  /* Files serve their own ranges. libsoup would cut them again, and copy as many as were asked. */
  soup_message_headers_remove (soup_server_message_get_request_headers (message), "Range");
  if (soup_server_message_get_status (message) == 0)
    site_refuse (message, SOUP_STATUS_NOT_FOUND, "The site has no such address.");
}

SoupServer *
site_routes_new (Site *site)
{
  SoupServer *server = soup_server_new ("raw-paths", TRUE, NULL);

  soup_server_add_handler (server, NULL, route, site, NULL);
  return server;
}
