/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Holds nothing. Its tags make an element that crops or turns the picture drop it, while copies and
 * scaling keep it: so its absence tells what the untagged results cannot. */

#include "gsttpu-private.h"

static GType
get_api (void)
{
  static GType type;

  return tpu_meta_api_register_as_region (&type, "GstTpuGeometryMetaAPI");
}

static gboolean
meta_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  return TRUE;
}

static gboolean
meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  if (!GST_META_TRANSFORM_IS_COPY (type) && !GST_VIDEO_META_TRANSFORM_IS_SCALE (type))
    return FALSE;
  tpu_buffer_mark_geometry (to);
  return TRUE;
}

gboolean
tpu_buffer_has_same_geometry (GstBuffer *buffer)
{
  return gst_buffer_get_meta (buffer, get_api ()) != NULL;
}

void
tpu_buffer_mark_geometry (GstBuffer *buffer)
{
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info))
    g_once_init_leave (&info, gst_meta_register (get_api (), "GstTpuGeometryMeta", sizeof (GstMeta),
                                                 meta_init, NULL, meta_transform));
  if (!tpu_buffer_has_same_geometry (buffer))
    gst_buffer_add_meta (buffer, info, NULL);
}
