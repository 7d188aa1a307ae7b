/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Segments and the masks of objects as segmentation mtds, which GStreamer 1.26 brought. */

#include "gsttpuanalytics.h"

#include <gst/video/video.h>
#include <math.h>

#if GST_CHECK_VERSION(1, 26, 0)

typedef struct {
  TpuViewer parent;
  GstAnalyticsRelationMeta *meta;
  const TpuResults *results;
  guint detection; /* of the object whose mask is added */
} MaskViewer;

/* Of @count cells over @start and @length, finds those that lie mostly within 0 and @limit. */
static void
clip_cells (guint count, gfloat *start, gfloat *length, guint limit, gsize *first, gsize *n_kept)
{
  gfloat cell = *length / count;
  gfloat low = CLAMP (roundf (-*start / cell), 0, count - 1);
  gfloat high = CLAMP (roundf ((limit - *start) / cell), low + 1, count);

  *first = (gsize) low;
  *n_kept = (gsize) (high - low);
  *start += low * cell;
  *length = (high - low) * cell;
}

/* Upstream's overlay squeezes a mask that reaches past the frame, and knows no stride.
 * Returns: (transfer full) (nullable): the cells of @mask that are in the frame, over @place */
static GstBuffer *
make_picture (const TpuResults *results, const TpuMask *mask, TpuPixelBox *place, guint8 *highest)
{
  gsize left, top, width, height;
  TpuBox area = mask->area;
  const guint8 *from;
  GstBuffer *picture;
  guint8 *cells, most = 0;

  if (!mask->cells || mask->width == 0 || mask->height == 0 || !(area.width > 0) ||
      !(area.height > 0))
    return NULL;
  clip_cells (mask->width, &area.x, &area.width, results->width, &left, &width);
  clip_cells (mask->height, &area.y, &area.height, results->height, &top, &height);
  *place = tpu_view_round_box (results, &area);

  from = g_bytes_get_data (mask->cells, NULL);
  cells = g_malloc (width * height);
  for (gsize y = 0; y < height; y++)
    memcpy (cells + y * width, from + (top + y) * mask->width + left, width);
  for (gsize i = 0; highest && i < width * height; i++)
    most = MAX (most, cells[i]);
  if (highest)
    *highest = most;

  picture = gst_buffer_new_wrapped (cells, width * height);
  gst_buffer_add_video_meta_full (picture, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, width,
                                  height, 1, (gsize[GST_VIDEO_MAX_PLANES]){ 0 },
                                  (gint[GST_VIDEO_MAX_PLANES]){ (gint) width });
  return picture;
}

static void
add_object_mask (TpuViewer *viewer, const TpuMask *mask)
{
  const MaskViewer *self = (MaskViewer *) viewer;
  GstAnalyticsRelationMeta *meta = self->meta;
  guint detection = self->detection;
  TpuPixelBox place;
  GstBuffer *picture = make_picture (self->results, mask, &place, NULL);
  GstAnalyticsMtd mtd;
  guint region = 1;

  if (!picture)
    return;
  gst_analytics_relation_meta_add_segmentation_mtd (meta, picture, GST_SEGMENTATION_TYPE_INSTANCE,
                                                    1, &region, place.x, place.y, place.width,
                                                    place.height, &mtd);
  gst_analytics_relation_meta_set_relation (meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection,
                                            mtd.id);
  gst_analytics_relation_meta_set_relation (meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, mtd.id,
                                            detection);
}

/* @segments share one map. Upstream's overlay looks a class up by the value in a cell, so each
 * value up to the highest is a region; one that is no segment has no label and a level of 0. */
static void
add_map (TpuViewer *viewer, const TpuSegment *segments, guint count)
{
  const MaskViewer *self = (MaskViewer *) viewer;
  GstAnalyticsRelationMeta *meta = self->meta;
  GQuark labels[G_MAXUINT8 + 1] = { 0 };
  gfloat shares[G_MAXUINT8 + 1] = { 0 };
  guint regions[G_MAXUINT8 + 1];
  GstAnalyticsMtd map, classes;
  TpuPixelBox place;
  guint8 highest;
  GstBuffer *picture = make_picture (self->results, &segments->mask, &place, &highest);

  if (!picture)
    return;
  for (guint i = 0; i < count; i++) {
    highest = MAX (highest, segments[i].value);
    labels[segments[i].value] = tpu_view_get_label (&segments[i].what);
    shares[segments[i].value] = segments[i].what.score;
  }
  for (guint i = 0; i <= highest; i++)
    regions[i] = i;
  gst_analytics_relation_meta_add_segmentation_mtd (meta, picture, GST_SEGMENTATION_TYPE_SEMANTIC,
                                                    highest + 1, regions, place.x, place.y,
                                                    place.width, place.height, &map);
  gst_analytics_relation_meta_add_cls_mtd (meta, highest + 1, shares, labels, &classes);
  gst_analytics_relation_meta_set_relation (meta, GST_ANALYTICS_REL_TYPE_N_TO_N, map.id,
                                            classes.id);
}

void
tpu_analytics_add_masks (GstAnalyticsRelationMeta *meta, const TpuResults *results,
                         const guint *ids)
{
  MaskViewer of_object = { { .add_mask = add_object_mask }, meta, results, 0 };
  MaskViewer of_frame = { { .add_segments = add_map }, meta, results, 0 };

  for (guint i = 0; i < results->objects->len; i++) {
    of_object.detection = ids[i];
    tpu_attributes_view (g_array_index (results->objects, TpuObject, i).attributes,
                         &of_object.parent);
  }
  tpu_attributes_view (results->attributes, &of_frame.parent);
}

#else

void
tpu_analytics_add_masks (GstAnalyticsRelationMeta *meta, const TpuResults *results,
                         const guint *ids)
{
}

#endif
