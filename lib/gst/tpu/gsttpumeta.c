/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpu-private.h"
#include "gsttpuvideo-private.h"
#include "gsttpuview-private.h"

#ifdef HAVE_ANALYTICS
#include "gsttpuanalytics.h"
#endif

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

GType
gst_tpu_meta_api_get_type (void)
{
  static GType type;

  return tpu_meta_api_register (&type, "GstTpuMetaAPI");
}

static gboolean
meta_init (GstMeta *meta, gpointer results, GstBuffer *buffer)
{
  ((GstTpuMeta *) meta)->results = tpu_results_ref (results);
  return TRUE;
}

static void
meta_free (GstMeta *meta, GstBuffer *buffer)
{
  tpu_results_unref (((GstTpuMeta *) meta)->results);
}

static gboolean
meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  return gst_buffer_get_tpu_meta (to) ||
         gst_buffer_add_meta (to, meta->info, ((GstTpuMeta *) meta)->results);
}

static const GstMetaInfo *
get_info (void)
{
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info))
    g_once_init_leave (&info, gst_meta_register (GST_TPU_META_API_TYPE, "GstTpuResultsMeta",
                                                 sizeof (GstTpuMeta), meta_init, meta_free,
                                                 meta_transform));
  return info;
}

GstTpuMeta *
gst_buffer_get_tpu_meta (GstBuffer *buffer)
{
  return (GstTpuMeta *) gst_buffer_get_meta (buffer, GST_TPU_META_API_TYPE);
}

TpuResults *
tpu_buffer_get_results (GstBuffer *buffer)
{
  GstTpuMeta *meta = gst_buffer_get_tpu_meta (buffer);

  return meta ? meta->results : NULL;
}

/* @adopt says that @results account for the objects that other elements attached. */
static void
put_results (GstBuffer *buffer, TpuResults *results, gboolean adopt)
{
  GstTpuMeta *meta = gst_buffer_get_tpu_meta (buffer);
  g_autofree guint *ids = NULL;

  if (meta) {
    g_autoptr (TpuResults) old = meta->results;

    meta->results = tpu_results_ref (results);
    tpu_buffer_mark_reshaping_followed (buffer);
  } else {
    gst_buffer_add_meta (buffer, get_info (), results);
    tpu_buffer_mark_geometry (buffer, results);
  }
#ifdef HAVE_ANALYTICS
  /* DL Streamer pairs a region with the detection of the same id. */
  ids = g_new (guint, results->objects->len);
  tpu_analytics_write (buffer, results, ids, adopt);
#endif
  tpu_regions_view_write (buffer, results, ids, adopt);
}

void
tpu_buffer_add_results (GstBuffer *buffer, TpuResults *results)
{
  const TpuResults *attached = tpu_buffer_get_results (buffer);
  g_autoptr (TpuResults) all = NULL;

  if (attached) {
    all = tpu_results_new (results->width, results->height);
    all->pixel_aspect = results->pixel_aspect;
    tpu_results_merge_scaled (all, attached);
    tpu_results_merge_scaled (all, results);
  }
  put_results (buffer, all ? all : results, FALSE);
}

void
tpu_buffer_import_results (GstBuffer *buffer, TpuResults *results)
{
  guint first = results->objects->len;
  g_autoptr (GArray) before = NULL;

#ifdef HAVE_ANALYTICS
  tpu_analytics_read (buffer, results);
#endif
  tpu_regions_view_read (buffer, results);
  if (results->objects->len == first)
    return;

  before = results->upstream;
  results->upstream = tpu_findings_new (0);
  if (before)
    tpu_findings_add (results->upstream, (TpuFinding *) before->data, before->len);
  for (guint i = first; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    TpuFinding finding = tpu_results_make_finding (results, &object->what, &object->box);

    tpu_findings_add (results->upstream, &finding, 1);
  }
}

TpuResults *
tpu_buffer_collect_results (GstBuffer *buffer, const GstVideoInfo *info)
{
  const TpuResults *attached = tpu_buffer_get_results (buffer);
  TpuResults *results = tpu_results_new (info->width, info->height);

  results->pixel_aspect = tpu_video_get_pixel_aspect (info);
  if (attached) {
    tpu_buffer_follow_stretching (buffer, results, attached);
    tpu_results_merge_scaled (results, attached);
    results->pixel_aspect = tpu_video_get_pixel_aspect (info);
  }
  tpu_buffer_import_results (buffer, results);
  return results;
}

void
tpu_buffer_set_results (GstBuffer *buffer, TpuResults *results)
{
  put_results (buffer, results, TRUE);
}
