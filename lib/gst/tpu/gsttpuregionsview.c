/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Objects as GstVideoRegionOfInterestMeta, both ways. The parameters are DL Streamer's. */

#include "gsttpumatcher.h"
#include "gsttpuregionledger.h"

#define DETECTION "detection"
#define TRACK "object_id"
#define CLASSIFICATION "classification"
#define NO_PARENT (-1)

static TpuBox
get_box (const GstVideoRegionOfInterestMeta *meta)
{
  /* A box that starts before the frame is stored as a huge unsigned number. */
  return (TpuBox){ (gint) meta->x, (gint) meta->y, meta->w, meta->h };
}

static gdouble
get_confidence (const GstStructure *param)
{
  gdouble confidence = -1;

  if (param)
    gst_structure_get_double (param, "confidence", &confidence);
  return confidence;
}

static void
read_params (const GstVideoRegionOfInterestMeta *meta, TpuObject *object)
{
  for (const GList *item = meta->params; item; item = item->next) {
    const GstStructure *param = item->data;
    const gchar *label = gst_structure_get_string (param, "label");
    gint track;

    if (gst_structure_has_name (param, TRACK)) {
      if (gst_structure_get_int (param, "id", &track) && track > 0)
        object->track = track;
    } else if (label && !gst_structure_has_name (param, DETECTION)) {
      TpuClass what = tpu_view_import_class (g_quark_from_string (label), get_confidence (param));

      tpu_attributes_add_class (&object->attributes, &what);
    }
  }
}

/* Returns: the id of the object that was added for @meta, or -1 */
static gint
read_region (GstVideoRegionOfInterestMeta *meta, GHashTable *objects, TpuResults *results)
{
  TpuClass what = tpu_view_import_class (
      meta->roi_type,
      get_confidence (gst_video_region_of_interest_meta_get_param (meta, DETECTION)));
  TpuBox box = get_box (meta);
  TpuObject *object = tpu_view_import_object (results, &what, &box);
  gpointer parent;

  if (!object)
    return -1;
  read_params (meta, object);
  /* 0 is also what a region holds if nobody set its parent. */
  if (meta->parent_id > 0 &&
      g_hash_table_lookup_extended (objects, GINT_TO_POINTER (meta->parent_id), NULL, &parent)) {
    object->has_parent = TRUE;
    object->parent = GPOINTER_TO_UINT (parent);
  }
  return (gint) object->id;
}

void
tpu_regions_view_read (GstBuffer *buffer, TpuResults *results)
{
  g_autoptr (GArray) regions = tpu_region_ledger_read (buffer);
  g_autoptr (GHashTable) objects = NULL; /* the id of a region -> that of its object */
  g_autoptr (TpuMatcher) matcher = NULL;
  gboolean has_new = FALSE;

  for (guint i = 0; regions && i < regions->len; i++)
    has_new |= g_array_index (regions, TpuLedgerRegion, i).kind == TPU_VIEW_NEW;
  if (!has_new)
    return;

  matcher = tpu_matcher_new (results);
  objects = g_hash_table_new (NULL, NULL);
  for (guint i = 0; i < regions->len; i++) {
    const TpuLedgerRegion *region = &g_array_index (regions, TpuLedgerRegion, i);
    TpuBox box = get_box (region->meta);
    /* A new one may be known too: some elements attach each object as a detection as well. */
    gint id =
        tpu_matcher_take (matcher, region->meta->roi_type, &box, region->kind != TPU_VIEW_OURS);

    if (id < 0 && region->kind == TPU_VIEW_NEW)
      id = read_region (region->meta, objects, results);
    if (id >= 0)
      g_hash_table_insert (objects, GINT_TO_POINTER (region->meta->id), GINT_TO_POINTER (id));
  }
}

typedef struct {
  TpuViewer parent;
  GstVideoRegionOfInterestMeta *meta;
} RegionViewer;

static void
add_classes (TpuViewer *viewer, const TpuClass *classes, guint count)
{
  for (const TpuClass *what = classes; what < classes + count; what++) {
    const gchar *label = what->label ? what->label : g_quark_to_string (tpu_view_get_label (what));

    gst_video_region_of_interest_meta_add_param (
        ((RegionViewer *) viewer)->meta,
        gst_structure_new (CLASSIFICATION, "model_name", G_TYPE_STRING, what->model, "label",
                           G_TYPE_STRING, label, "label_id", G_TYPE_INT, what->index, "confidence",
                           G_TYPE_DOUBLE, (gdouble) what->score, NULL));
  }
}

static void
write_params (GstVideoRegionOfInterestMeta *meta, const TpuResults *results,
              const TpuObject *object)
{
  gdouble width = results->width, height = results->height;
  const TpuBox *box = &object->box;
  RegionViewer viewer = { { .add_classes = add_classes }, meta };

  gst_video_region_of_interest_meta_add_param (
      meta, gst_structure_new (
                DETECTION, "confidence", G_TYPE_DOUBLE, (gdouble) object->what.score, "label_id",
                G_TYPE_INT, object->what.index, "x_min", G_TYPE_DOUBLE, box->x / width, "x_max",
                G_TYPE_DOUBLE, (box->x + box->width) / width, "y_min", G_TYPE_DOUBLE,
                box->y / height, "y_max", G_TYPE_DOUBLE, (box->y + box->height) / height, NULL));
  if (object->track)
    gst_video_region_of_interest_meta_add_param (
        meta, gst_structure_new (TRACK, "id", G_TYPE_INT, (gint) (object->track & G_MAXINT), NULL));
  tpu_attributes_view (object->attributes, &viewer.parent);
}

/* What becomes of one object. */
typedef struct {
  GstVideoRegionOfInterestMeta *meta; /* its region, ours or not */
  GList *params;                      /* (owned): what others had added to its old view */
} Slot;

/* Returns: (transfer full): the parameters of @meta that are not ours, such as an encoder's */
static GList *
copy_added_params (const GstVideoRegionOfInterestMeta *meta)
{
  GList *added = NULL;

  for (const GList *item = meta->params; item; item = item->next) {
    if (!gst_structure_has_name (item->data, DETECTION) &&
        !gst_structure_has_name (item->data, TRACK) &&
        !gst_structure_has_name (item->data, CLASSIFICATION))
      added = g_list_append (added, gst_structure_copy (item->data));
  }
  return added;
}

/* @data is a GQueue of metas, in the order of the buffer. gst_buffer_remove_meta() would search
 * from the start for each. */
static gboolean
remove_if_next (GstBuffer *buffer, GstMeta **meta, gpointer data)
{
  if (*meta == g_queue_peek_head (data)) {
    g_queue_pop_head (data);
    *meta = NULL;
  }
  return !g_queue_is_empty (data);
}

/* Leaves only the regions of others, on @buffer and in @regions. */
static void
remove_views (GstBuffer *buffer, GArray *regions, const TpuResults *results, gboolean adopt,
              Slot *slots)
{
  g_autoptr (TpuMatcher) matcher = tpu_matcher_new (results);
  GQueue views = G_QUEUE_INIT;
  guint n_kept = 0;

  for (guint i = 0; i < regions->len; i++) {
    TpuLedgerRegion region = g_array_index (regions, TpuLedgerRegion, i);
    TpuBox box = get_box (region.meta);
    GQuark label = region.meta->roi_type;
    gint id;

    if (region.kind == TPU_VIEW_OURS) {
      GList *added = copy_added_params (region.meta);

      if (added && (id = tpu_matcher_take (matcher, label, &box, FALSE)) >= 0)
        slots[id].params = added;
      else
        g_list_free_full (added, (GDestroyNotify) gst_structure_free);
      g_queue_push_tail (&views, region.meta);
      continue;
    }
    if (adopt)
      region.kind = TPU_VIEW_ADOPTED;
    if (region.kind == TPU_VIEW_ADOPTED &&
        (id = tpu_matcher_take (matcher, label, &box, TRUE)) >= 0)
      slots[id].meta = region.meta;
    g_array_index (regions, TpuLedgerRegion, n_kept++) = region;
  }
  g_array_set_size (regions, n_kept);
  gst_buffer_foreach_meta (buffer, remove_if_next, &views);
}

/* Returns: (transfer full) (nullable): the set of the ids of @regions, if there are any */
static GHashTable *
list_ids (const GArray *regions)
{
  GHashTable *ids = regions && regions->len > 0 ? g_hash_table_new (NULL, NULL) : NULL;

  for (guint i = 0; ids && i < regions->len; i++)
    g_hash_table_add (ids, GINT_TO_POINTER (g_array_index (regions, TpuLedgerRegion, i).meta->id));
  return ids;
}

void
tpu_regions_view_write (GstBuffer *buffer, const TpuResults *results, const guint *ids,
                        gboolean adopt)
{
  g_autoptr (GArray) regions = tpu_region_ledger_read (buffer);
  guint n_objects = results->objects->len;
  g_autofree Slot *slots = g_new0 (Slot, n_objects);
  g_autoptr (GHashTable) used_ids = NULL;

  if (regions)
    remove_views (buffer, regions, results, adopt, slots);
  else if (n_objects > 0)
    regions = g_array_sized_new (FALSE, FALSE, sizeof (TpuLedgerRegion), n_objects);
  used_ids = list_ids (regions);

  for (guint i = 0; i < n_objects; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    TpuPixelBox box = tpu_view_round_box (results, &object->box);
    const GstVideoRegionOfInterestMeta *parent =
        object->has_parent && object->parent < i ? slots[object->parent].meta : NULL;
    GstVideoRegionOfInterestMeta *meta;
    gint id = (gint) (ids ? ids[i] : i);

    if (slots[i].meta)
      continue;
    while (used_ids && !g_hash_table_add (used_ids, GINT_TO_POINTER (id)))
      id += (gint) n_objects;
    meta = slots[i].meta = gst_buffer_add_video_region_of_interest_meta_id (
        buffer, tpu_view_get_label (&object->what), box.x, box.y, box.width, box.height);
    meta->id = id;
    meta->parent_id = parent ? parent->id : NO_PARENT;
    write_params (meta, results, object);
    meta->params = g_list_concat (meta->params, slots[i].params);
    g_array_append_vals (regions, &(TpuLedgerRegion){ meta, TPU_VIEW_OURS }, 1);
  }
  tpu_region_ledger_write (buffer, regions);
}
