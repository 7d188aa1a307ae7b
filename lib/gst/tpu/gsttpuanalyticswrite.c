/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Results as mtds. One cannot be removed, so a meta that has views is made anew: the mtds of others
 * first, in their order and with their relations, and then the views. */

#include "gsttpuanalytics.h"

#include <math.h>

#define NONE G_MAXUINT

/* A relation between two mtds of the old meta, one at least another element's. */
typedef struct {
  guint from, to;
  GstAnalyticsRelTypes type;
} Link;

/* What must outlive the old meta. */
typedef struct {
  guint length;       /* of the old meta */
  GstBuffer *holder;  /* (nullable): its meta has copies of the mtds of others */
  TpuViewKind *kinds; /* of those copies */
  guint n_others;
  guint *new_ids; /* by old id: where an mtd is now, or NONE */
  gint *objects;  /* by old id: the object that it is the detection of, or -1 */
  GArray *links;  /* Link */
} Others;

static void
others_clear (Others *others)
{
  gst_clear_buffer (&others->holder);
  g_clear_pointer (&others->links, g_array_unref);
  g_free (others->kinds);
  g_free (others->new_ids);
  g_free (others->objects);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Others, others_clear)

static GstAnalyticsRelationMeta *
add_meta (GstBuffer *buffer, guint n_mtds)
{
  /* These are also the steps that the meta grows by, and each step copies a square matrix. */
  GstAnalyticsRelationMetaInitParams sizes = { MAX (n_mtds, 4), (gsize) MAX (n_mtds, 4) * 64 };

  return gst_buffer_add_analytics_relation_meta_full (buffer, &sizes);
}

/* Copies an mtd of any type, as the meta's own transform does. */
static void
copy_mtd (GstBuffer *to, GstBuffer *from, GstAnalyticsMtd *mtd)
{
  const GstAnalyticsMtdImpl *impl = GSIZE_TO_POINTER (gst_analytics_mtd_get_mtd_type (mtd));
  GstMetaTransformCopy whole = { FALSE, 0, G_MAXSIZE };
  gsize size = gst_analytics_mtd_get_size (mtd);
  GstAnalyticsMtd copy;

  memcpy (gst_analytics_relation_meta_add_mtd (gst_buffer_get_analytics_relation_meta (to), impl,
                                               size, &copy),
          gst_analytics_relation_meta_get_mtd_data (mtd->meta, mtd->id), size);
  if (impl->mtd_meta_transform)
    impl->mtd_meta_transform (to, &copy, from, g_quark_from_static_string ("gst-copy"), &whole);
}

/* An mtd holds a rectangle of whole pixels and its angle. Returns: FALSE if that would be far from
 * the corners of @object, as after a stretch, or from its box, as at the frame's edge */
static gboolean
add_turned (GstAnalyticsRelationMeta *meta, const TpuObject *object, GstAnalyticsMtd *mtd)
{
#if GST_CHECK_VERSION(1, 26, 0)
  const TpuPoint *at = object->corners.points;
  const gfloat width = roundf (hypotf (at[1].x - at[0].x, at[1].y - at[0].y));
  const gfloat height = roundf (hypotf (at[2].x - at[1].x, at[2].y - at[1].y));
  const gfloat angle = fmodf (atan2f (at[1].y - at[0].y, at[1].x - at[0].x) + 2 * G_PI, 2 * G_PI);
  const TpuBox level = { roundf ((at[0].x + at[2].x - width) / 2),
                         roundf ((at[0].y + at[2].y - height) / 2), width, height };
  const TpuQuad held = tpu_quad_from_box (&level, angle);
  const TpuBox around = tpu_quad_get_box (&held);

  return tpu_quad_overlap (&held, &object->corners, NULL) > 0.7f &&
         tpu_box_overlap (&around, &object->box) > 0.8f &&
         gst_analytics_relation_meta_add_oriented_od_mtd (
             meta, tpu_view_get_label (&object->what), level.x, level.y, level.width, level.height,
             angle, object->what.score, mtd);
#else
  return FALSE;
#endif
}

static void
keep_links (Others *others, GstAnalyticsRelationMeta *meta, const TpuViewKind *kinds)
{
  others->links = g_array_new (FALSE, FALSE, sizeof (Link));
  for (guint id = 0; id < others->length; id++) {
    for (guint peer = 0; kinds[id] != TPU_VIEW_OURS && peer < others->length; peer++) {
      Link out = { id, peer, gst_analytics_relation_meta_get_relation (meta, id, peer) };
      Link in = { peer, id, gst_analytics_relation_meta_get_relation (meta, peer, id) };

      if (out.type)
        g_array_append_val (others->links, out);
      if (in.type && kinds[peer] == TPU_VIEW_OURS)
        g_array_append_val (others->links, in);
    }
  }
}

static void
keep_others (Others *others, GstBuffer *buffer, const TpuResults *results, gboolean adopt)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer);
  g_autofree TpuViewKind *kinds = tpu_analytics_get_kinds (meta);
  guint length = gst_analytics_relation_get_length (meta), n_ours = 0;
  g_autoptr (TpuMatcher) matcher = NULL;

  for (guint id = 0; id < length; id++)
    n_ours += kinds[id] == TPU_VIEW_OURS;
  if (n_ours == length)
    return;

  *others = (Others){ .length = length,
                      .holder = gst_buffer_new (),
                      .kinds = g_new (TpuViewKind, length),
                      .new_ids = g_new (guint, length),
                      .objects = g_new (gint, length) };
  add_meta (others->holder, length - n_ours);
  matcher = tpu_matcher_new (results);
  for (guint id = 0; id < length; id++) {
    TpuViewKind kind = adopt && kinds[id] == TPU_VIEW_NEW ? TPU_VIEW_ADOPTED : kinds[id];
    GstAnalyticsMtd mtd;

    others->new_ids[id] = NONE;
    others->objects[id] =
        kind == TPU_VIEW_NEW
            ? -1
            : tpu_analytics_find_object (meta, id, matcher, kind == TPU_VIEW_ADOPTED);
    if (kind == TPU_VIEW_OURS ||
        !gst_analytics_relation_meta_get_mtd (meta, id, GST_ANALYTICS_MTD_TYPE_ANY, &mtd))
      continue;
    copy_mtd (others->holder, buffer, &mtd);
    others->kinds[others->n_others] = kind;
    others->new_ids[id] = others->n_others++;
  }
  keep_links (others, meta, kinds);
}

/* Gives each object a detection, unless it has another element's. */
static void
add_detections (GstBuffer *buffer, const TpuResults *results, Others *others, guint *ids)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer);
  GstAnalyticsMtd mtd;

  for (guint i = 0; i < results->objects->len; i++)
    ids[i] = NONE;
  for (guint id = 0; id < others->n_others; id++) {
    mtd = (GstAnalyticsMtd){ id, gst_buffer_get_analytics_relation_meta (others->holder) };
    copy_mtd (buffer, others->holder, &mtd);
  }
  for (guint id = 0; id < others->length; id++) {
    if (others->objects[id] >= 0)
      ids[others->objects[id]] = others->new_ids[id];
  }

  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    TpuPixelBox box = tpu_view_round_box (results, &object->box);

    if (ids[i] != NONE)
      continue;
    if (!object->has_corners || !add_turned (meta, object, &mtd))
      gst_analytics_relation_meta_add_od_mtd (meta, tpu_view_get_label (&object->what), box.x,
                                              box.y, box.width, box.height, object->what.score,
                                              &mtd);
    ids[i] = mtd.id;
  }
}

static void
restore_links (GstAnalyticsRelationMeta *meta, Others *others, const guint *ids)
{
  for (guint id = 0; id < others->length; id++) {
    if (others->objects[id] >= 0)
      others->new_ids[id] = ids[others->objects[id]];
  }
  for (guint i = 0; others->links && i < others->links->len; i++) {
    const Link *link = &g_array_index (others->links, Link, i);
    guint from = others->new_ids[link->from], to = others->new_ids[link->to];

    if (from != NONE && to != NONE)
      gst_analytics_relation_meta_set_relation (meta, link->type, from, to);
  }
}

static void
add_part (GstAnalyticsRelationMeta *meta, guint whole, guint part)
{
  gst_analytics_relation_meta_set_relation (
      meta,
      gst_analytics_relation_meta_get_relation (meta, whole, part) | GST_ANALYTICS_REL_TYPE_CONTAIN,
      whole, part);
  gst_analytics_relation_meta_set_relation (
      meta,
      gst_analytics_relation_meta_get_relation (meta, part, whole) |
          GST_ANALYTICS_REL_TYPE_IS_PART_OF,
      part, whole);
}

typedef struct {
  TpuViewer parent;
  GstAnalyticsRelationMeta *meta;
  guint detection;       /* NONE for the frame */
  gboolean has_imported; /* the classes from another element's mtd are there already */
} ClassViewer;

/* The classification is a part of the detection: a class that the detection merely related to
 * would replace its label in upstream's overlay. */
static void
add_classification (TpuViewer *viewer, const TpuClass *classes, guint count)
{
  const ClassViewer *self = (ClassViewer *) viewer;
  g_autofree GQuark *labels = g_new (GQuark, count);
  g_autofree gfloat *levels = g_new (gfloat, count);
  GstAnalyticsMtd mtd;

  if (self->has_imported && tpu_view_is_imported (classes))
    return;
  for (guint i = 0; i < count; i++) {
    labels[i] = tpu_view_get_label (&classes[i]);
    levels[i] = classes[i].score;
  }
  gst_analytics_relation_meta_add_cls_mtd (self->meta, count, levels, labels, &mtd);
  if (self->detection != NONE)
    add_part (self->meta, self->detection, mtd.id);
}

/* Adds one classification for each model that has classes among @attributes. */
static void
add_classes (GstAnalyticsRelationMeta *meta, const TpuAttributes *attributes, guint detection,
             gboolean has_others)
{
  ClassViewer viewer = { { .add_classes = add_classification }, meta, detection, FALSE };
  GstAnalyticsMtd mtd;

  viewer.has_imported = has_others && gst_analytics_relation_meta_get_direct_related (
                                          meta, detection, GST_ANALYTICS_REL_TYPE_ANY,
                                          gst_analytics_cls_mtd_get_mtd_type (), NULL, &mtd);
  tpu_attributes_view (attributes, &viewer.parent);
}

static void
add_track (GstAnalyticsRelationMeta *meta, guint64 track, guint detection, gboolean has_others)
{
  gpointer state = NULL;
  GstAnalyticsMtd mtd;

  while (has_others && gst_analytics_relation_meta_get_direct_related (
                           meta, detection, GST_ANALYTICS_REL_TYPE_ANY,
                           gst_analytics_tracking_mtd_get_mtd_type (), &state, &mtd)) {
    if (tpu_analytics_get_track (&mtd) == track)
      return;
  }
  gst_analytics_relation_meta_add_tracking_mtd (meta, track, GST_CLOCK_TIME_NONE, &mtd);
  gst_analytics_relation_meta_set_relation (meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection,
                                            mtd.id);
}

/* Returns: about how many mtds the views of @results take */
static guint
count_views (const TpuResults *results)
{
  guint count = 2 * tpu_attributes_get_length (results->attributes);

  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);

    count += 1 + (object->track != 0) + tpu_attributes_get_length (object->attributes);
  }
  return count;
}

static gboolean
was_skipped (const TpuResults *results)
{
  for (guint i = 0; i < results->inferences->len; i++) {
    if (g_array_index (results->inferences, TpuInference, i).status != TPU_STATUS_SKIPPED)
      return FALSE;
  }
  return results->inferences->len > 0;
}

void
tpu_analytics_write (GstBuffer *buffer, const TpuResults *results, guint *ids, gboolean adopt)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer);
  guint n_views = count_views (results);
  g_auto (Others) others = { 0 };

  /* Upstream's overlay clears its boxes for an empty meta, and holds them where there is none. */
  if (!meta && n_views == 0 && was_skipped (results))
    return;
  if (meta) {
    keep_others (&others, buffer, results, adopt);
    /* A pool locks a meta that its buffers are allocated with; emptying it does as well. */
    if (GST_META_FLAG_IS_SET (meta, GST_META_FLAG_LOCKED))
      ((GstMeta *) meta)->info->clear_func (buffer, (GstMeta *) meta);
    else
      gst_buffer_remove_meta (buffer, (GstMeta *) meta);
  }

  meta = add_meta (buffer, others.n_others + n_views + 1);
  /* A pool would keep the meta, emptied, so a later skipped frame would seem to have no objects. */
  if (!GST_META_FLAG_IS_SET (meta, GST_META_FLAG_LOCKED))
    GST_META_FLAG_UNSET (meta, GST_META_FLAG_POOLED);
  add_detections (buffer, results, &others, ids);
  restore_links (meta, &others, ids);
  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);

    if (object->has_parent && object->parent < i)
      add_part (meta, ids[object->parent], ids[i]);
    if (object->track)
      add_track (meta, object->track, ids[i], others.n_others > 0);
    if (object->attributes)
      add_classes (meta, object->attributes, ids[i], others.n_others > 0);
  }
  add_classes (meta, results->attributes, NONE, FALSE);
  tpu_analytics_add_masks (meta, results, ids);
  tpu_analytics_set_kinds (meta, others.kinds, others.n_others);
}
