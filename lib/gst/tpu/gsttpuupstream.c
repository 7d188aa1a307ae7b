/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuupstream.h"

/* Ends the search in a pipeline that has a loop. */
#define MOST_LINKS 256

gboolean
tpu_pad_query_live (GstPad *sinkpad, gboolean *is_live)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();

  if (!gst_pad_peer_query (sinkpad, query))
    return FALSE;
  gst_query_parse_latency (query, is_live, NULL, NULL);
  return TRUE;
}

gboolean
tpu_pad_has_length (GstPad *sinkpad)
{
  gint64 length;

  return (gst_pad_peer_query_duration (sinkpad, GST_FORMAT_TIME, &length) && length > 0) ||
         (gst_pad_peer_query_duration (sinkpad, GST_FORMAT_BYTES, &length) && length > 0);
}

GstElement *
tpu_pad_search_upstream (GstPad *sinkpad, gboolean (*stops) (GstElement *element))
{
  g_autoptr (GstPad) sink = gst_object_ref (sinkpad);

  for (guint i = 0; sink && i < MOST_LINKS; i++) {
    g_autoptr (GstPad) src = gst_pad_get_peer (sink);
    g_autoptr (GstElement) element = src ? gst_pad_get_parent_element (src) : NULL;

    if (element && stops (element))
      return g_steal_pointer (&element);
    gst_object_unref (sink);
    sink = src ? gst_pad_get_single_internal_link (src) : NULL;
  }
  return NULL;
}

const gchar *
tpu_element_get_kind (GstElement *element)
{
  GstElementFactory *factory = element ? gst_element_get_factory (element) : NULL;

  return factory ? GST_OBJECT_NAME (factory) : "";
}
