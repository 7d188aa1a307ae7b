/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tells our mtds from those of others, and makes objects of theirs. */

#include "gsttpuanalytics.h"

#include <math.h>

/* A classification may score every class that its model has. */
#define MOST_CLASSES 5

/* An mtd with no content. It contains our views and relates to what we adopted: relations follow
 * an mtd through copies and transforms, where its id may change. */
static const GstAnalyticsMtdImpl ledger_impl = { .name = "gst-tpu-views" };

TpuViewKind *
tpu_analytics_get_kinds (GstAnalyticsRelationMeta *meta)
{
  guint length = gst_analytics_relation_get_length (meta);
  TpuViewKind *kinds = g_new0 (TpuViewKind, length);
  GstAnalyticsMtd ledger;
  gpointer state = NULL;

  while (gst_analytics_relation_meta_iterate (meta, &state, (GstAnalyticsMtdType) &ledger_impl,
                                              &ledger)) {
    for (guint id = 0; id < length; id++) {
      GstAnalyticsRelTypes relation =
          gst_analytics_relation_meta_get_relation (meta, ledger.id, id);

      if (id == ledger.id || relation & GST_ANALYTICS_REL_TYPE_CONTAIN)
        kinds[id] = TPU_VIEW_OURS;
      else if (relation & GST_ANALYTICS_REL_TYPE_RELATE_TO)
        kinds[id] = TPU_VIEW_ADOPTED;
    }
  }
  return kinds;
}

void
tpu_analytics_set_kinds (GstAnalyticsRelationMeta *meta, const TpuViewKind *kinds, guint n_others)
{
  GstAnalyticsMtd ledger;

  if (gst_analytics_relation_get_length (meta) == 0)
    return;
  gst_analytics_relation_meta_add_mtd (meta, &ledger_impl, 0, &ledger);
  for (guint id = 0; id < ledger.id; id++) {
    if (id >= n_others || kinds[id] == TPU_VIEW_ADOPTED)
      gst_analytics_relation_meta_set_relation (
          meta, id < n_others ? GST_ANALYTICS_REL_TYPE_RELATE_TO : GST_ANALYTICS_REL_TYPE_CONTAIN,
          ledger.id, id);
  }
}

/* Returns: whether detection @id is turned, and so has @corners */
static gboolean
get_corners (GstAnalyticsRelationMeta *meta, guint id, TpuQuad *corners)
{
#if GST_CHECK_VERSION(1, 26, 0)
  gint x, y, width, height;
  GstAnalyticsMtd mtd;
  gfloat angle, score;

  if (gst_analytics_relation_meta_get_od_mtd (meta, id, &mtd) &&
      gst_analytics_od_mtd_get_oriented_location (&mtd, &x, &y, &width, &height, &angle, &score) &&
      isnormal (angle) && width > 0 && height > 0) {
    *corners = tpu_quad_from_box (&(TpuBox){ x, y, width, height }, angle);
    return TRUE;
  }
#endif
  return FALSE;
}

static gboolean
get_detection (GstAnalyticsRelationMeta *meta, guint id, GQuark *label, TpuBox *box, gfloat *score)
{
  GstAnalyticsMtd mtd;
  gint x, y, width, height;
  TpuQuad corners;

  if (!gst_analytics_relation_meta_get_od_mtd (meta, id, &mtd) ||
      !gst_analytics_od_mtd_get_location (&mtd, &x, &y, &width, &height, score))
    return FALSE;
  *label = gst_analytics_od_mtd_get_obj_type (&mtd);
  *box = get_corners (meta, id, &corners) ? tpu_quad_get_box (&corners)
                                          : (TpuBox){ x, y, width, height };
  return TRUE;
}

gint
tpu_analytics_find_object (GstAnalyticsRelationMeta *meta, guint id, TpuMatcher *matcher,
                           gboolean imported)
{
  GQuark label;
  gfloat score;
  TpuBox box;

  return get_detection (meta, id, &label, &box, &score)
             ? tpu_matcher_take (matcher, label, &box, imported)
             : -1;
}

guint64
tpu_analytics_get_track (GstAnalyticsMtd *tracking)
{
  GstClockTime first_seen, last_seen;
  gboolean is_lost;
  guint64 track = 0;

  gst_analytics_tracking_mtd_get_info (tracking, &track, &first_seen, &last_seen, &is_lost);
  /* ioutracker counts from 0, which to us is no track. */
  return track ? track : G_MAXINT32;
}

static void
read_classes (GstAnalyticsMtd *mtd, TpuObject *object)
{
  gsize length = gst_analytics_cls_mtd_get_length (mtd);
  g_autofree gboolean *taken = g_new0 (gboolean, length);

  for (guint rank = 0; rank < MOST_CLASSES; rank++) {
    gsize best = length;
    gfloat level = 0;
    TpuClass what;

    for (gsize i = 0; i < length; i++) {
      if (!taken[i] && gst_analytics_cls_mtd_get_level (mtd, i) > level) {
        level = gst_analytics_cls_mtd_get_level (mtd, i);
        best = i;
      }
    }
    if (best == length)
      return;
    taken[best] = TRUE;
    what = tpu_view_import_class (gst_analytics_cls_mtd_get_quark (mtd, best), level);
    tpu_attributes_add_class (&object->attributes, &what);
  }
}

/* @objects has the object of each mtd before @id, or -1. */
static void
read_relations (GstAnalyticsRelationMeta *meta, const TpuViewKind *kinds, const gint *objects,
                guint id, TpuObject *object)
{
  guint length = gst_analytics_relation_get_length (meta);

  for (guint other = 0; other < length; other++) {
    GstAnalyticsRelTypes to, from;
    GstAnalyticsMtd mtd;

    if (kinds[id] != TPU_VIEW_NEW && kinds[other] != TPU_VIEW_NEW)
      continue;
    to = gst_analytics_relation_meta_get_relation (meta, id, other);
    from = gst_analytics_relation_meta_get_relation (meta, other, id);
    if (kinds[id] == TPU_VIEW_NEW && other < id && objects[other] >= 0 &&
        (guint) objects[other] < object->id &&
        (to & GST_ANALYTICS_REL_TYPE_IS_PART_OF || from & GST_ANALYTICS_REL_TYPE_CONTAIN)) {
      object->has_parent = TRUE;
      object->parent = objects[other];
    }
    if (kinds[other] != TPU_VIEW_NEW || (!to && !from))
      continue;
    if (gst_analytics_relation_meta_get_cls_mtd (meta, other, &mtd))
      read_classes (&mtd, object);
    else if (!object->track && gst_analytics_relation_meta_get_tracking_mtd (meta, other, &mtd))
      object->track = tpu_analytics_get_track (&mtd);
  }
}

static gint
read_detection (GstAnalyticsRelationMeta *meta, guint id, TpuResults *results)
{
  TpuObject *object;
  TpuClass what;
  GQuark label;
  gfloat score;
  TpuBox box;

  if (!get_detection (meta, id, &label, &box, &score))
    return -1;
  what = tpu_view_import_class (label, score);
  object = tpu_view_import_object (results, &what, &box);
  if (!object)
    return -1;
  object->has_corners = get_corners (meta, id, &object->corners);
  return (gint) object->id;
}

void
tpu_analytics_read (GstBuffer *buffer, TpuResults *results)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer);
  guint length = meta ? gst_analytics_relation_get_length (meta) : 0;
  g_autofree TpuViewKind *kinds = meta ? tpu_analytics_get_kinds (meta) : NULL;
  g_autoptr (TpuMatcher) matcher = NULL;
  g_autofree gint *objects = NULL;
  gboolean has_new = FALSE;

  for (guint id = 0; id < length; id++)
    has_new |= kinds[id] == TPU_VIEW_NEW;
  if (!has_new)
    return;

  matcher = tpu_matcher_new (results);
  objects = g_new (gint, length);
  for (guint id = 0; id < length; id++) {
    objects[id] =
        kinds[id] == TPU_VIEW_NEW
            ? read_detection (meta, id, results)
            : tpu_analytics_find_object (meta, id, matcher, kinds[id] == TPU_VIEW_ADOPTED);
    if (objects[id] < 0)
      continue;
    read_relations (meta, kinds, objects, id,
                    &g_array_index (results->objects, TpuObject, objects[id]));
  }
}
