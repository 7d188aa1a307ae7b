/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpusourcekind.h"

#include "gst/tpu/gsttpuupstream.h"

#include <sys/stat.h>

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
         !tpu_pad_has_length (sinkpad);
}

GstTpuSourceKind
gst_tpu_query_source_kind (GstPad *sinkpad)
{
  gboolean is_live;

  if (!tpu_pad_query_live (sinkpad, &is_live))
    return GST_TPU_SOURCE_UNKNOWN;
  if (is_live)
    return GST_TPU_SOURCE_LIVE;
  return is_endless (sinkpad) ? GST_TPU_SOURCE_ENDLESS : GST_TPU_SOURCE_FILE;
}
