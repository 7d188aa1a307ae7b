/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpupresence.h"

#include <string.h>

#define EVENT_NAME "GstTpuCameraAway"
#define QUERY_NAME "GstTpuCamera"

GstEvent *
gst_tpu_event_new_away (const gchar *stream_id)
{
  return gst_event_new_custom (
      GST_EVENT_CUSTOM_DOWNSTREAM,
      gst_structure_new (EVENT_NAME, "stream-id", G_TYPE_STRING, stream_id, NULL));
}

gboolean
gst_tpu_event_is_away (GstPad *sinkpad, GstEvent *event)
{
  g_autofree gchar *id = NULL;

  if (!gst_event_has_name (event, EVENT_NAME))
    return FALSE;
  id = gst_pad_get_stream_id (sinkpad);
  return g_strcmp0 (id, gst_structure_get_string (gst_event_get_structure (event), "stream-id")) ==
         0;
}

/* Returns: (transfer full) (nullable): the query, if a camera has answered it */
static GstQuery *
ask_camera (GstPad *sinkpad)
{
  g_autoptr (GstQuery) query =
      gst_query_new_custom (GST_QUERY_CUSTOM, gst_structure_new_empty (QUERY_NAME));

  return gst_pad_peer_query (sinkpad, query) ? g_steal_pointer (&query) : NULL;
}

gboolean
gst_tpu_pad_has_camera (GstPad *sinkpad)
{
  g_autoptr (GstQuery) query = ask_camera (sinkpad);

  return query != NULL;
}

/* The channels of one recorder differ only in their paths, which can be secret and so go into a
 * checksum. Credentials stay out of that too, so that a new password makes no new camera. */
static gchar *
name_address (const gchar *uri)
{
  g_autoptr (GRegex) secrets = g_regex_new (
      "(?<=://).*@|(?:pass|pwd|token|key|auth)\\w*=.*?(?=[&;/]|_(?:channel|stream)=|$)",
      G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
  g_autofree gchar *plain = g_regex_replace_literal (secrets, uri, -1, 0, "", 0, NULL);
  const gchar *rest = strstr (plain, "://") ? strstr (plain, "://") + strlen ("://") : plain;
  gboolean is_local = *rest == '/';
  g_autofree gchar *start =
      is_local ? g_path_get_basename (rest) : g_strndup (rest, strcspn (rest, "/?#&;"));
  g_autofree gchar *whole = g_strconcat (is_local ? g_get_host_name () : "", rest, NULL);
  g_autofree gchar *sum = g_compute_checksum_for_string (G_CHECKSUM_SHA256, whole, -1);

  return g_strdup_printf ("%s-%.8s", start, sum);
}

gchar *
gst_tpu_pad_name_source (GstPad *sinkpad, gboolean names_files)
{
  g_autoptr (GstQuery) query = ask_camera (sinkpad);
  g_autofree gchar *uri = NULL;

  if (query)
    return g_strdup (gst_structure_get_string (gst_query_get_structure (query), "name"));
  query = gst_query_new_uri ();
  if (gst_pad_peer_query (sinkpad, query))
    gst_query_parse_uri (query, &uri);
  if (!uri || !gst_uri_is_valid (uri) || gst_uri_has_protocol (uri, "appsrc") ||
      (!names_files && gst_uri_has_protocol (uri, "file")))
    return NULL;
  return name_address (uri);
}

void
gst_tpu_query_set_camera (GstQuery *query, const gchar *uri)
{
  /* GStreamer's debug log prints queries, so the address itself stays out. */
  g_autofree gchar *name = uri ? name_address (uri) : NULL;

  gst_structure_set (gst_query_writable_structure (query), "name", G_TYPE_STRING, name, NULL);
}

gboolean
gst_tpu_query_asks_for_camera (GstQuery *query)
{
  const GstStructure *fields = gst_query_get_structure (query);

  return fields && gst_structure_has_name (fields, QUERY_NAME);
}
