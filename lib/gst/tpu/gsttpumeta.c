/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpu-private.h"
#include "gsttpuvideo-private.h"
#include "gsttpuview-private.h"

#ifdef HAVE_ANALYTICS
#include "gsttpuanalytics.h"
#endif

struct _GstTpuMeta {
  GstMeta meta;
  TpuResults *results;
};

G_STATIC_ASSERT ((gint) GST_TPU_STATUS_FAILED == (gint) TPU_STATUS_FAILED);

GType
tpu_meta_api_register (GType *type, const gchar *name)
{
  static const gchar *no_tags[] = { NULL };

  if (g_once_init_enter (type))
    g_once_init_leave (type, gst_meta_api_type_register (name, no_tags));
  return *type;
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

  tpu_buffer_mark_geometry (buffer);
  if (meta) {
    g_autoptr (TpuResults) old = meta->results;

    meta->results = tpu_results_ref (results);
  } else {
    gst_buffer_add_meta (buffer, get_info (), results);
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
#ifdef HAVE_ANALYTICS
  tpu_analytics_read (buffer, results);
#endif
  tpu_regions_view_read (buffer, results);
}

TpuResults *
tpu_buffer_collect_results (GstBuffer *buffer, const GstVideoInfo *info)
{
  const TpuResults *attached = tpu_buffer_get_results (buffer);
  TpuResults *results = tpu_results_new (info->width, info->height);

  results->pixel_aspect = tpu_video_get_pixel_aspect (info);
  if (attached)
    tpu_results_merge_scaled (results, attached);
  tpu_buffer_import_results (buffer, results);
  return results;
}

void
tpu_buffer_set_results (GstBuffer *buffer, TpuResults *results)
{
  put_results (buffer, results, TRUE);
}

/* Returns: (nullable) */
static gconstpointer
get_item (GArray *list, guint index)
{
  return list && index < list->len ? list->data + (gsize) index * g_array_get_element_size (list)
                                   : NULL;
}

static void
split_box (const TpuBox *box, gfloat *x, gfloat *y, gfloat *width, gfloat *height)
{
  *x = box->x;
  *y = box->y;
  *width = box->width;
  *height = box->height;
}

void
gst_tpu_meta_get_frame_size (const GstTpuMeta *meta, guint *width, guint *height)
{
  *width = meta->results->width;
  *height = meta->results->height;
}

guint
gst_tpu_meta_get_n_objects (const GstTpuMeta *meta)
{
  return meta->results->objects->len;
}

const GstTpuObject *
gst_tpu_meta_get_object (const GstTpuMeta *meta, guint index)
{
  return get_item (meta->results->objects, index);
}

const GstTpuClass *
gst_tpu_meta_get_class (const GstTpuMeta *meta, guint index)
{
  return get_item (meta->results->classes, index);
}

const GstTpuClass *
gst_tpu_meta_get_segment (const GstTpuMeta *meta, guint index, const GstTpuMask **mask,
                          guint8 *value)
{
  const TpuSegment *segment = get_item (meta->results->segments, index);

  if (!segment)
    return NULL;
  if (mask)
    *mask = (const GstTpuMask *) &segment->mask;
  if (value)
    *value = segment->value;
  return (const GstTpuClass *) &segment->what;
}

const gfloat *
gst_tpu_meta_get_embedding (const GstTpuMeta *meta, guint *length)
{
  *length = meta->results->embedding->len;
  return get_item (meta->results->embedding, 0);
}

gboolean
gst_tpu_meta_get_inference (const GstTpuMeta *meta, guint index, GstTpuInference *inference)
{
  const TpuInference *from = get_item (meta->results->inferences, index);

  if (!from)
    return FALSE;
  *inference = (GstTpuInference){
    .model = from->model,
    .device = from->device,
    .request = from->request,
    .priority = from->priority,
    .status = (GstTpuStatus) from->status,
    .pts = from->pts,
    .created = from->created,
    .submitted = from->submitted,
    .completed = from->completed,
    .convert_ns = from->convert_ns,
    .device_ns = from->device_ns,
    .decode_ns = from->decode_ns,
  };
  return TRUE;
}

guint
gst_tpu_object_get_id (const GstTpuObject *object)
{
  return ((const TpuObject *) object)->id;
}

const GstTpuClass *
gst_tpu_object_get_class (const GstTpuObject *object)
{
  return (const GstTpuClass *) &((const TpuObject *) object)->what;
}

void
gst_tpu_object_get_box (const GstTpuObject *object, gfloat *x, gfloat *y, gfloat *width,
                        gfloat *height)
{
  split_box (&((const TpuObject *) object)->box, x, y, width, height);
}

gboolean
gst_tpu_object_get_keypoint (const GstTpuObject *object, guint index, const gchar **name, gfloat *x,
                             gfloat *y, gfloat *score)
{
  const TpuKeypoint *point = get_item (((const TpuObject *) object)->keypoints, index);

  if (!point)
    return FALSE;
  *name = point->name;
  *x = point->x;
  *y = point->y;
  *score = point->score;
  return TRUE;
}

const GstTpuMask *
gst_tpu_object_get_mask (const GstTpuObject *object)
{
  const TpuMask *mask = &((const TpuObject *) object)->mask;

  return mask->cells ? (const GstTpuMask *) mask : NULL;
}

const gchar *
gst_tpu_class_get_model (const GstTpuClass *klass)
{
  return ((const TpuClass *) klass)->model;
}

gint
gst_tpu_class_get_index (const GstTpuClass *klass)
{
  return ((const TpuClass *) klass)->index;
}

const gchar *
gst_tpu_class_get_label (const GstTpuClass *klass)
{
  return ((const TpuClass *) klass)->label;
}

gfloat
gst_tpu_class_get_score (const GstTpuClass *klass)
{
  return ((const TpuClass *) klass)->score;
}

GBytes *
gst_tpu_mask_get_cells (const GstTpuMask *mask, guint *columns, guint *rows)
{
  const TpuMask *grid = (const TpuMask *) mask;

  *columns = grid->width;
  *rows = grid->height;
  return grid->cells;
}

void
gst_tpu_mask_get_area (const GstTpuMask *mask, gfloat *x, gfloat *y, gfloat *width, gfloat *height)
{
  split_box (&((const TpuMask *) mask)->area, x, y, width, height);
}
