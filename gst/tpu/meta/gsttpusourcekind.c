/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpusourcekind.h"

#include <sys/stat.h>

static gboolean
has_length (GstPad *sinkpad)
{
  gint64 length;

  return (gst_pad_peer_query_duration (sinkpad, GST_FORMAT_TIME, &length) && length > 0) ||
         (gst_pad_peer_query_duration (sinkpad, GST_FORMAT_BYTES, &length) && length > 0);
}

static gboolean
is_endless (GstPad *sinkpad)
{
  g_autoptr (GstQuery) query = gst_query_new_uri ();
  g_autofree gchar *uri = NULL, *path = NULL;
  struct stat status;

  if (gst_pad_peer_query (sinkpad, query))
    gst_query_parse_uri (query, &uri);
  if (!uri || !gst_uri_is_valid (uri))
    return FALSE;
  if (gst_uri_has_protocol (uri, "fd"))
    return fstat ((gint) g_ascii_strtoll (uri + strlen ("fd://"), NULL, 10), &status) == 0 &&
           !S_ISREG (status.st_mode);
  if ((path = g_filename_from_uri (uri, NULL, NULL)))
    return stat (path, &status) == 0 && !S_ISREG (status.st_mode);
  return (gst_uri_has_protocol (uri, "http") || gst_uri_has_protocol (uri, "https")) &&
         !has_length (sinkpad);
}

GstTpuSourceKind
gst_tpu_query_source_kind (GstPad *sinkpad)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  gboolean is_live;

  if (!gst_pad_peer_query (sinkpad, query))
    return GST_TPU_SOURCE_UNKNOWN;
  gst_query_parse_latency (query, &is_live, NULL, NULL);
  if (is_live)
    return GST_TPU_SOURCE_LIVE;
  return is_endless (sinkpad) ? GST_TPU_SOURCE_ENDLESS : GST_TPU_SOURCE_FILE;
}
