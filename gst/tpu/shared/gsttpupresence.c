/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpupresence.h"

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

gboolean
gst_tpu_pad_has_camera (GstPad *sinkpad)
{
  g_autoptr (GstQuery) query =
      gst_query_new_custom (GST_QUERY_CUSTOM, gst_structure_new_empty (QUERY_NAME));

  return gst_pad_peer_query (sinkpad, query);
}

gboolean
gst_tpu_query_asks_for_camera (GstQuery *query)
{
  const GstStructure *fields = gst_query_get_structure (query);

  return fields && gst_structure_has_name (fields, QUERY_NAME);
}
