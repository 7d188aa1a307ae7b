/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The public, read-only face of TpuResults. The manual promises that these strings outlive the
 * buffer, so labels and the names of zones, which results own, are interned when they are asked
 * for. */

#include "gsttpu-private.h"

#include <math.h>

G_STATIC_ASSERT ((gint) GST_TPU_STATUS_FAILED == (gint) TPU_STATUS_FAILED);
G_STATIC_ASSERT ((gint) GST_TPU_EVENT_LOITER == (gint) TPU_TRACK_LOITER);

/* Returns: (nullable) */
static gconstpointer
get_item (GArray *list, guint index)
{
  return list && index < list->len ? list->data + (gsize) index * g_array_get_element_size (list)
                                   : NULL;
}

/* Returns: (transfer none) (nullable): number @index of the attributes of @kind */
static const TpuAttribute *
get_attribute (const TpuAttributes *list, TpuAttributeKind kind, guint index)
{
  for (guint i = 0; i < tpu_attributes_get_length (list); i++) {
    if (list->at[i]->kind == kind && index-- == 0)
      return list->at[i];
  }
  return NULL;
}

/* @name is optional. */
static gboolean
get_numbers (const TpuAttributes *list, TpuAttributeKind kind, guint index, const gchar **model,
             const gchar **name, const gfloat **values, guint *length)
{
  const TpuAttribute *attribute = get_attribute (list, kind, index);

  if (!attribute)
    return FALSE;
  *model = attribute->model;
  if (name)
    *name = attribute->name;
  *values = attribute->items;
  *length = attribute->length;
  return TRUE;
}

static gboolean
get_text (const TpuAttributes *list, guint index, const gchar **model, const gchar **text,
          gfloat *score)
{
  const TpuAttribute *attribute;

  for (guint i = 0; (attribute = get_attribute (list, TPU_ATTRIBUTE_TEXT, i)); i++) {
    const TpuText *texts = attribute->items;

    if (index < attribute->length) {
      *model = attribute->model;
      *text = texts[index].text;
      *score = texts[index].score;
      return TRUE;
    }
    index -= attribute->length;
  }
  return FALSE;
}

void
tpu_box_split (const TpuBox *box, gfloat *x, gfloat *y, gfloat *width, gfloat *height)
{
  *x = box->x;
  *y = box->y;
  *width = box->width;
  *height = box->height;
}

static gboolean
get_map (const TpuAttributes *list, guint index, const gchar **model, const gchar **name,
         guint *width, guint *height, const gfloat **cells, guint *length)
{
  const TpuAttribute *attribute = get_attribute (list, TPU_ATTRIBUTE_MAP, index);
  const TpuMap *map = attribute ? attribute->items : NULL;

  if (!map)
    return FALSE;
  *model = attribute->model;
  *name = attribute->name;
  *width = map->width;
  *height = map->height;
  *cells = g_bytes_get_data (map->cells, NULL);
  *length = map->width * map->height;
  return TRUE;
}

static gboolean
get_map_area (const TpuAttributes *list, guint index, gfloat *x, gfloat *y, gfloat *width,
              gfloat *height)
{
  const TpuMap *map = tpu_attributes_get_item (list, TPU_ATTRIBUTE_MAP, index);

  if (map)
    tpu_box_split (&map->area, x, y, width, height);
  return map != NULL;
}

void
gst_tpu_meta_get_frame_size (const GstTpuMeta *meta, guint *width, guint *height)
{
  g_return_if_fail (meta != NULL);
  *width = meta->results->width;
  *height = meta->results->height;
}

guint
gst_tpu_meta_get_n_objects (const GstTpuMeta *meta)
{
  g_return_val_if_fail (meta != NULL, 0);
  return meta->results->objects->len;
}

const GstTpuObject *
gst_tpu_meta_get_object (const GstTpuMeta *meta, guint index)
{
  g_return_val_if_fail (meta != NULL, NULL);
  return get_item (meta->results->objects, index);
}

const GstTpuClass *
gst_tpu_meta_get_class (const GstTpuMeta *meta, guint index)
{
  g_return_val_if_fail (meta != NULL, NULL);
  return tpu_attributes_get_item (meta->results->attributes, TPU_ATTRIBUTE_CLASSES, index);
}

const GstTpuClass *
gst_tpu_meta_get_segment (const GstTpuMeta *meta, guint index, const GstTpuMask **mask,
                          guint8 *value)
{
  const TpuSegment *segment;

  g_return_val_if_fail (meta != NULL, NULL);
  segment = tpu_attributes_get_item (meta->results->attributes, TPU_ATTRIBUTE_SEGMENTS, index);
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
  g_return_val_if_fail (meta != NULL, NULL);
  return tpu_attributes_get_last (meta->results->attributes, TPU_ATTRIBUTE_EMBEDDING, length);
}

gboolean
gst_tpu_meta_get_nth_embedding (const GstTpuMeta *meta, guint index, const gchar **model,
                                const gfloat **values, guint *length)
{
  g_return_val_if_fail (meta != NULL, FALSE);
  return get_numbers (meta->results->attributes, TPU_ATTRIBUTE_EMBEDDING, index, model, NULL,
                      values, length);
}

gboolean
gst_tpu_meta_get_text (const GstTpuMeta *meta, guint index, const gchar **model, const gchar **text,
                       gfloat *score)
{
  g_return_val_if_fail (meta != NULL, FALSE);
  return get_text (meta->results->attributes, index, model, text, score);
}

gboolean
gst_tpu_meta_get_values (const GstTpuMeta *meta, guint index, const gchar **model,
                         const gchar **name, const gfloat **values, guint *length)
{
  g_return_val_if_fail (meta != NULL, FALSE);
  return get_numbers (meta->results->attributes, TPU_ATTRIBUTE_VALUES, index, model, name, values,
                      length);
}

gboolean
gst_tpu_meta_get_map (const GstTpuMeta *meta, guint index, const gchar **model, const gchar **name,
                      guint *width, guint *height, const gfloat **cells, guint *length)
{
  g_return_val_if_fail (meta != NULL, FALSE);
  return get_map (meta->results->attributes, index, model, name, width, height, cells, length);
}

gboolean
gst_tpu_meta_get_map_area (const GstTpuMeta *meta, guint index, gfloat *x, gfloat *y, gfloat *width,
                           gfloat *height)
{
  g_return_val_if_fail (meta != NULL, FALSE);
  return get_map_area (meta->results->attributes, index, x, y, width, height);
}

gboolean
gst_tpu_meta_get_inference (const GstTpuMeta *meta, guint index, GstTpuInference *inference)
{
  const TpuInference *from;

  g_return_val_if_fail (meta != NULL, FALSE);
  from = get_item (meta->results->inferences, index);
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

gboolean
gst_tpu_meta_get_event (const GstTpuMeta *meta, guint index, GstTpuEvent *event)
{
  const TpuTrackEvent *from;

  g_return_val_if_fail (meta != NULL, FALSE);
  from = get_item (meta->results->events, index);
  if (!from)
    return FALSE;
  *event = (GstTpuEvent){
    .kind = (GstTpuEventKind) from->kind,
    .track = from->track,
    .what = (const GstTpuClass *) &from->object.what,
    .name = g_intern_string (from->name),
    .is_in = from->is_in,
    .count = from->count,
    .duration = from->duration,
  };
  return TRUE;
}

static const TpuTrackEvent *
get_event (const GstTpuMeta *meta, guint index)
{
  g_return_val_if_fail (meta != NULL, NULL);
  return get_item (meta->results->events, index);
}

const gchar *
gst_tpu_meta_get_event_id (const GstTpuMeta *meta, guint index)
{
  const TpuTrackEvent *event = get_event (meta, index);

  return event ? event->id : NULL;
}

const gchar *
gst_tpu_meta_get_event_snapshot (const GstTpuMeta *meta, guint index)
{
  const TpuTrackEvent *event = get_event (meta, index);

  return event ? event->snapshot : NULL;
}

const gchar *
gst_tpu_meta_get_event_clip (const GstTpuMeta *meta, guint index)
{
  const TpuTrackEvent *event = get_event (meta, index);

  return event ? event->clip : NULL;
}

const GstTpuObject *
gst_tpu_meta_get_event_object (const GstTpuMeta *meta, guint index)
{
  const TpuTrackEvent *event = get_event (meta, index);

  return event ? (const GstTpuObject *) &event->object : NULL;
}

static gboolean
get_count (GArray *counts, guint index, GstTpuCount *count)
{
  const TpuCount *from = get_item (counts, index);

  if (!from)
    return FALSE;
  *count = (GstTpuCount){
    .name = g_intern_string (from->name),
    .is_line = from->is_line,
    .n_in = from->in,
    .n_out = from->out,
    .n_inside = from->inside,
    .n_stationary = from->stationary,
  };
  return TRUE;
}

gboolean
gst_tpu_meta_get_count (const GstTpuMeta *meta, guint index, GstTpuCount *count)
{
  g_return_val_if_fail (meta != NULL, FALSE);
  return get_count (meta->results->counts, index, count);
}

gboolean
gst_tpu_meta_get_class_count (const GstTpuMeta *meta, guint index, guint class_index,
                              GstTpuCount *count)
{
  const TpuCount *place;

  g_return_val_if_fail (meta != NULL, FALSE);
  place = get_item (meta->results->counts, index);
  return place && get_count (place->classes, class_index, count);
}

guint
gst_tpu_object_get_id (const GstTpuObject *object)
{
  g_return_val_if_fail (object != NULL, 0);
  return ((const TpuObject *) object)->id;
}

const GstTpuClass *
gst_tpu_object_get_class (const GstTpuObject *object)
{
  g_return_val_if_fail (object != NULL, NULL);
  return (const GstTpuClass *) &((const TpuObject *) object)->what;
}

void
gst_tpu_object_get_box (const GstTpuObject *object, gfloat *x, gfloat *y, gfloat *width,
                        gfloat *height)
{
  g_return_if_fail (object != NULL);
  tpu_box_split (&((const TpuObject *) object)->box, x, y, width, height);
}

gboolean
gst_tpu_object_get_corner (const GstTpuObject *object, guint index, gfloat *x, gfloat *y)
{
  const TpuObject *self = (const TpuObject *) object;

  g_return_val_if_fail (object != NULL, FALSE);
  if (!self->has_corners || index >= G_N_ELEMENTS (self->corners.points))
    return FALSE;
  if (x)
    *x = self->corners.points[index].x;
  if (y)
    *y = self->corners.points[index].y;
  return TRUE;
}

gboolean
gst_tpu_object_get_keypoint (const GstTpuObject *object, guint index, const gchar **name, gfloat *x,
                             gfloat *y, gfloat *score)
{
  const TpuKeypoint *point;
  guint count;

  g_return_val_if_fail (object != NULL, FALSE);
  point = tpu_attributes_get_last (((const TpuObject *) object)->attributes,
                                   TPU_ATTRIBUTE_KEYPOINTS, &count);
  if (index >= count)
    return FALSE;
  point += index;
  *name = point->name;
  *x = point->x;
  *y = point->y;
  *score = point->score;
  return TRUE;
}

const GstTpuMask *
gst_tpu_object_get_mask (const GstTpuObject *object)
{
  g_return_val_if_fail (object != NULL, NULL);
  return tpu_attributes_get_last (((const TpuObject *) object)->attributes, TPU_ATTRIBUTE_MASK,
                                  NULL);
}

gboolean
gst_tpu_object_get_parent (const GstTpuObject *object, guint *id)
{
  g_return_val_if_fail (object != NULL, FALSE);
  if (id)
    *id = ((const TpuObject *) object)->parent;
  return ((const TpuObject *) object)->has_parent;
}

guint64
gst_tpu_object_get_track (const GstTpuObject *object)
{
  g_return_val_if_fail (object != NULL, 0);
  return ((const TpuObject *) object)->track;
}

gboolean
gst_tpu_object_is_predicted (const GstTpuObject *object)
{
  g_return_val_if_fail (object != NULL, FALSE);
  return ((const TpuObject *) object)->is_predicted;
}

static const TpuMovement *
get_movement (const GstTpuObject *object)
{
  return &((const TpuObject *) object)->movement;
}

GstClockTime
gst_tpu_object_get_age (const GstTpuObject *object)
{
  g_return_val_if_fail (object != NULL, 0);
  return get_movement (object)->age;
}

gboolean
gst_tpu_object_is_stationary (const GstTpuObject *object)
{
  g_return_val_if_fail (object != NULL, FALSE);
  return get_movement (object)->is_stationary;
}

gboolean
gst_tpu_object_get_speed (const GstTpuObject *object, gfloat *speed, gfloat *heading)
{
  const TpuMovement *movement;

  g_return_val_if_fail (object != NULL, FALSE);
  movement = get_movement (object);
  *speed = hypotf (movement->velocity.x, movement->velocity.y);
  *heading = tpu_movement_get_heading (movement);
  return movement->has_velocity;
}

gboolean
gst_tpu_object_get_ground_speed (const GstTpuObject *object, gfloat *speed, gfloat *heading)
{
  const TpuMovement *movement;

  g_return_val_if_fail (object != NULL, FALSE);
  movement = get_movement (object);
  *speed = hypotf (movement->ground_velocity.x, movement->ground_velocity.y);
  *heading = tpu_movement_get_ground_heading (movement);
  return movement->has_ground_velocity;
}

const gchar *
gst_tpu_object_get_dwell (const GstTpuObject *object, guint index, GstClockTime *duration)
{
  const TpuDwell *dwell;

  g_return_val_if_fail (object != NULL, NULL);
  dwell = get_item (((const TpuObject *) object)->dwells, index);
  *duration = dwell ? get_movement (object)->age - dwell->age : 0;
  return dwell ? g_intern_string (dwell->zone) : NULL;
}

const GstTpuClass *
gst_tpu_object_get_attribute (const GstTpuObject *object, guint index)
{
  g_return_val_if_fail (object != NULL, NULL);
  return tpu_attributes_get_item (((const TpuObject *) object)->attributes, TPU_ATTRIBUTE_CLASSES,
                                  index);
}

const gfloat *
gst_tpu_object_get_embedding (const GstTpuObject *object, guint *length)
{
  g_return_val_if_fail (object != NULL, NULL);
  return tpu_attributes_get_last (((const TpuObject *) object)->attributes, TPU_ATTRIBUTE_EMBEDDING,
                                  length);
}

gboolean
gst_tpu_object_get_nth_embedding (const GstTpuObject *object, guint index, const gchar **model,
                                  const gfloat **values, guint *length)
{
  g_return_val_if_fail (object != NULL, FALSE);
  return get_numbers (((const TpuObject *) object)->attributes, TPU_ATTRIBUTE_EMBEDDING, index,
                      model, NULL, values, length);
}

gboolean
gst_tpu_object_get_text (const GstTpuObject *object, guint index, const gchar **model,
                         const gchar **text, gfloat *score)
{
  g_return_val_if_fail (object != NULL, FALSE);
  return get_text (((const TpuObject *) object)->attributes, index, model, text, score);
}

gboolean
gst_tpu_object_get_map (const GstTpuObject *object, guint index, const gchar **model,
                        const gchar **name, guint *width, guint *height, const gfloat **cells,
                        guint *length)
{
  g_return_val_if_fail (object != NULL, FALSE);
  return get_map (((const TpuObject *) object)->attributes, index, model, name, width, height,
                  cells, length);
}

gboolean
gst_tpu_object_get_map_area (const GstTpuObject *object, guint index, gfloat *x, gfloat *y,
                             gfloat *width, gfloat *height)
{
  g_return_val_if_fail (object != NULL, FALSE);
  return get_map_area (((const TpuObject *) object)->attributes, index, x, y, width, height);
}

gboolean
gst_tpu_object_get_values (const GstTpuObject *object, guint index, const gchar **model,
                           const gchar **name, const gfloat **values, guint *length)
{
  g_return_val_if_fail (object != NULL, FALSE);
  return get_numbers (((const TpuObject *) object)->attributes, TPU_ATTRIBUTE_VALUES, index, model,
                      name, values, length);
}

const gchar *
gst_tpu_object_get_zone (const GstTpuObject *object, guint index)
{
  const gchar *const *name;

  g_return_val_if_fail (object != NULL, NULL);
  name = get_item (((const TpuObject *) object)->zones, index);
  return name ? g_intern_string (*name) : NULL;
}

const gchar *
gst_tpu_class_get_model (const GstTpuClass *klass)
{
  g_return_val_if_fail (klass != NULL, NULL);
  return ((const TpuClass *) klass)->model;
}

gint
gst_tpu_class_get_index (const GstTpuClass *klass)
{
  g_return_val_if_fail (klass != NULL, 0);
  return ((const TpuClass *) klass)->index;
}

const gchar *
gst_tpu_class_get_label (const GstTpuClass *klass)
{
  g_return_val_if_fail (klass != NULL, NULL);
  return g_intern_string (((const TpuClass *) klass)->label);
}

const gchar *
gst_tpu_class_peek_label (const GstTpuClass *klass)
{
  g_return_val_if_fail (klass != NULL, NULL);
  return ((const TpuClass *) klass)->label;
}

gfloat
gst_tpu_class_get_score (const GstTpuClass *klass)
{
  g_return_val_if_fail (klass != NULL, 0);
  return ((const TpuClass *) klass)->score;
}

GBytes *
gst_tpu_mask_get_cells (const GstTpuMask *mask, guint *columns, guint *rows)
{
  const TpuMask *grid;

  g_return_val_if_fail (mask != NULL, NULL);
  grid = (const TpuMask *) mask;
  *columns = grid->width;
  *rows = grid->height;
  return grid->cells;
}

void
gst_tpu_mask_get_area (const GstTpuMask *mask, gfloat *x, gfloat *y, gfloat *width, gfloat *height)
{
  g_return_if_fail (mask != NULL);
  tpu_box_split (&((const TpuMask *) mask)->area, x, y, width, height);
}
