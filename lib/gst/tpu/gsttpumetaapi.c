/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpumetaapi.h"

#include <gst/video/video.h>

static GType
register_api (GType *type, const gchar *name, const gchar **tags)
{
  if (g_once_init_enter (type))
    g_once_init_leave (type, gst_meta_api_type_register (name, tags));
  return *type;
}

GType
tpu_meta_api_register (GType *type, const gchar *name)
{
  return register_api (type, name, (const gchar *[]){ NULL });
}

GType
tpu_meta_api_register_as_region (GType *type, const gchar *name)
{
  return register_api (type, name,
                       (const gchar *[]){ GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                          GST_META_TAG_VIDEO_ORIENTATION_STR, NULL });
}
