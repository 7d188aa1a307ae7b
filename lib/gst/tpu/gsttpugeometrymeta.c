/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tells what has happened to the picture since its first results were added. Its tags make an
 * element that crops or turns the picture drop it, while copies keep it and scalers update it. The
 * results themselves have no tags, and are told of no change. */

#include "gsttpu-private.h"
#include "gsttpuvideo-private.h"

typedef struct {
  gint width, height;    /* of the frame as it is now */
  TpuRect crop;          /* the crop meta that the model saw; all zero for none */
  gboolean has_moved;    /* a later crop has been applied, or the shape has changed */
  gboolean is_reshaped;  /* the shape has changed since the results were last put on the buffer */
  gboolean is_stretched; /* that change added no borders */
} Geometry;

typedef struct {
  GstMeta meta;
  Geometry geometry;
} GeometryMeta;

static GType
get_api (void)
{
  static GType type;

  return tpu_meta_api_register_as_region (&type, "GstTpuGeometryMetaAPI");
}

static Geometry *
find_geometry (GstBuffer *buffer)
{
  GeometryMeta *meta = (GeometryMeta *) gst_buffer_get_meta (buffer, get_api ());

  return meta ? &meta->geometry : NULL;
}

static TpuRect
get_crop (GstBuffer *buffer)
{
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (buffer);

  return crop ? (TpuRect){ crop->x, crop->y, crop->width, crop->height } : (TpuRect){ 0 };
}

/* A crop that has the frame's size may have been applied since, which moves nothing. */
static gboolean
is_same_frame (const Geometry *geometry, GstBuffer *buffer, const GstVideoInfo *info)
{
  const TpuRect crop = get_crop (buffer), *seen = &geometry->crop;

  return geometry->width == info->width && geometry->height == info->height &&
         (memcmp (&crop, seen, sizeof crop) == 0 ||
          (crop.width == 0 && (gint) seen->width == info->width &&
           (gint) seen->height == info->height));
}

gboolean
tpu_video_has_same_shape (const GstVideoInfo *a, const GstVideoInfo *b)
{
  return tpu_is_same_shape (tpu_video_get_pixel_aspect (a) * a->width / a->height,
                            tpu_video_get_pixel_aspect (b) * b->width / b->height);
}

static void
follow_scaler (Geometry *geometry, GstBuffer *from, const GstVideoInfo *in, const GstVideoInfo *out)
{
  gboolean is_resized = in->width != out->width || in->height != out->height;

  /* Scalers differ in what they make of a crop meta. */
  geometry->has_moved |=
      !is_same_frame (geometry, from, in) || (is_resized && get_crop (from).width > 0);
  if (get_crop (from).width == 0)
    geometry->crop = (TpuRect){ 0 };
  geometry->width = out->width;
  geometry->height = out->height;
  if (!tpu_video_has_same_shape (in, out)) {
    geometry->has_moved = geometry->is_reshaped = TRUE;
    geometry->is_stretched = FALSE;
  }
}

static gboolean
meta_init (GstMeta *meta, gpointer geometry, GstBuffer *buffer)
{
  ((GeometryMeta *) meta)->geometry = *(Geometry *) geometry;
  return TRUE;
}

static gboolean
meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  Geometry geometry = ((GeometryMeta *) meta)->geometry;

  if (GST_VIDEO_META_TRANSFORM_IS_SCALE (type)) {
    const GstVideoMetaTransform *scale = data;

    follow_scaler (&geometry, from, scale->in_info, scale->out_info);
  } else if (!GST_META_TRANSFORM_IS_COPY (type)) {
    return FALSE;
  }
  return find_geometry (to) || gst_buffer_add_meta (to, meta->info, &geometry);
}

void
tpu_buffer_mark_geometry (GstBuffer *buffer, const TpuResults *results)
{
  static const GstMetaInfo *info;
  Geometry geometry = { .width = results->width,
                        .height = results->height,
                        .crop = get_crop (buffer) };

  if (g_once_init_enter (&info))
    g_once_init_leave (&info,
                       gst_meta_register (get_api (), "GstTpuGeometryMeta", sizeof (GeometryMeta),
                                          meta_init, NULL, meta_transform));
  if (!find_geometry (buffer))
    gst_buffer_add_meta (buffer, info, &geometry);
}

gboolean
tpu_buffer_has_same_geometry (GstBuffer *buffer)
{
  return find_geometry (buffer) != NULL;
}

gboolean
tpu_buffer_is_placed_surely (GstBuffer *buffer, const GstVideoInfo *info)
{
  const Geometry *geometry = find_geometry (buffer);

  return geometry && !geometry->has_moved && is_same_frame (geometry, buffer, info);
}

gboolean
tpu_buffer_may_be_stretched (GstBuffer *buffer)
{
  const Geometry *geometry = find_geometry (buffer);

  return geometry && geometry->is_reshaped && !geometry->is_stretched;
}

void
tpu_buffer_mark_stretched (GstBuffer *buffer)
{
  Geometry *geometry = find_geometry (buffer);

  if (geometry)
    geometry->is_stretched = TRUE;
}

void
tpu_buffer_follow_stretching (GstBuffer *buffer, TpuResults *now, const TpuResults *before)
{
  const Geometry *geometry = find_geometry (buffer);

  if (geometry && geometry->is_stretched)
    now->pixel_aspect =
        before->pixel_aspect * before->width / before->height * now->height / now->width;
}

void
tpu_buffer_mark_reshaping_followed (GstBuffer *buffer)
{
  Geometry *geometry = find_geometry (buffer);

  if (geometry)
    geometry->is_reshaped = geometry->is_stretched = FALSE;
}
