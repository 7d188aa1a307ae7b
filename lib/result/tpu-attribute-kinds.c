/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-attribute-kinds.h"

#include "base/tpu-json-writer.h"

#include <math.h>

#define SIGNIFICANT_DIGITS 7

/* Keypoints */

static void
keypoints_transform (TpuAttribute *attribute, const TpuTransform *transform)
{
  TpuKeypoint *points = attribute->items;

  for (guint i = 0; i < attribute->length; i++) {
    TpuPoint place = tpu_transform_point (transform, (TpuPoint){ points[i].x, points[i].y });

    points[i].x = place.x;
    points[i].y = place.y;
  }
}

static void
keypoints_append (GString *json, const TpuAttribute *attribute, const TpuBox *box)
{
  const TpuKeypoint *points = attribute->items;

  tpu_json_begin_list (json, "keypoints");
  for (guint i = 0; i < attribute->length; i++) {
    tpu_json_begin_object (json, NULL);
    if (points[i].name)
      tpu_json_add_text (json, "name", points[i].name);
    tpu_json_add_fixed (json, "x", points[i].x, TPU_PIXEL_DECIMALS);
    tpu_json_add_fixed (json, "y", points[i].y, TPU_PIXEL_DECIMALS);
    if (points[i].score >= 0)
      tpu_json_add_fixed (json, "score", points[i].score, TPU_SCORE_DECIMALS);
    tpu_json_end_object (json);
  }
  tpu_json_end_list (json);
}

static void
keypoints_draw (const TpuAttribute *attribute, TpuPen *pen)
{
  pen->draw_keypoints (pen, attribute->items, attribute->length);
}

/* Mask */

static void
mask_share (gpointer item)
{
  g_bytes_ref (((TpuMask *) item)->cells);
}

static void
mask_clear (gpointer item)
{
  g_bytes_unref (((TpuMask *) item)->cells);
}

static void
mask_transform (TpuAttribute *attribute, const TpuTransform *transform)
{
  tpu_mask_transform (attribute->items, transform);
}

static void
mask_append (GString *json, const TpuAttribute *attribute, const TpuBox *box)
{
  tpu_json_add_integer (json, "mask_area", lroundf (tpu_mask_get_area (attribute->items, box)));
}

static void
mask_draw (const TpuAttribute *attribute, TpuPen *pen)
{
  pen->draw_mask (pen, attribute->items);
}

static void
mask_view (const TpuAttribute *attribute, TpuViewer *viewer)
{
  if (viewer->add_mask)
    viewer->add_mask (viewer, attribute->items);
}

/* Classes */

static void
class_share (gpointer item)
{
  tpu_label_set_ref (((TpuClass *) item)->labels);
}

static void
class_clear (gpointer item)
{
  tpu_class_clear (item);
}

void
tpu_class_append_json (GString *json, const TpuClass *what, const gchar *measure)
{
  if (what->model)
    tpu_json_add_text (json, "model", what->model);
  tpu_json_add_integer (json, "class", what->index);
  if (what->label)
    tpu_json_add_text (json, "label", what->label);
  tpu_json_add_fixed (json, measure, what->score, TPU_SCORE_DECIMALS);
}

static void
append_class_entry (GString *json, const TpuClass *what, const gchar *measure)
{
  tpu_json_begin_object (json, NULL);
  tpu_class_append_json (json, what, measure);
  tpu_json_end_object (json);
}

static void
classes_append (GString *json, const TpuAttribute *attribute)
{
  const TpuClass *classes = attribute->items;

  for (guint i = 0; i < attribute->length; i++)
    append_class_entry (json, &classes[i], "score");
}

static void
classes_write (const TpuAttribute *attribute, TpuPen *pen)
{
  const TpuClass *classes = attribute->items;

  for (guint i = 0; i < attribute->length; i++)
    pen->write (pen, &(TpuCaption){ .what = &classes[i], .is_main = i == 0 });
}

static void
classes_view (const TpuAttribute *attribute, TpuViewer *viewer)
{
  if (viewer->add_classes)
    viewer->add_classes (viewer, attribute->items, attribute->length);
}

/* Segments */

static void
segment_share (gpointer item)
{
  class_share (&((TpuSegment *) item)->what);
  mask_share (&((TpuSegment *) item)->mask);
}

static void
segment_clear (gpointer item)
{
  class_clear (&((TpuSegment *) item)->what);
  mask_clear (&((TpuSegment *) item)->mask);
}

/* The segments share one map, so it is turned only once. */
static void
segments_transform (TpuAttribute *attribute, const TpuTransform *transform)
{
  TpuSegment *segments = attribute->items;

  tpu_mask_transform (&segments[0].mask, transform);
  for (guint i = 1; i < attribute->length; i++) {
    mask_share (&segments[0].mask);
    mask_clear (&segments[i].mask);
    segments[i].mask = segments[0].mask;
  }
}

static void
segments_append (GString *json, const TpuAttribute *attribute)
{
  const TpuSegment *segments = attribute->items;

  for (guint i = 0; i < attribute->length; i++)
    append_class_entry (json, &segments[i].what, "share");
}

static void
segments_draw (const TpuAttribute *attribute, TpuPen *pen)
{
  const TpuSegment *segments = attribute->items;

  for (guint i = 0; i < attribute->length; i++)
    pen->draw_segment (pen, &segments[i]);
}

static void
segments_write (const TpuAttribute *attribute, TpuPen *pen)
{
  const TpuSegment *segments = attribute->items;

  for (guint i = 0; i < attribute->length; i++)
    pen->write (pen, &(TpuCaption){ .what = &segments[i].what, .is_legend = TRUE });
}

static void
segments_view (const TpuAttribute *attribute, TpuViewer *viewer)
{
  if (viewer->add_segments)
    viewer->add_segments (viewer, attribute->items, attribute->length);
}

/* Embedding and values */

static void
append_numbers (GString *json, const gchar *key, const TpuAttribute *attribute)
{
  const gfloat *numbers = attribute->items;

  tpu_json_begin_list (json, key);
  for (guint i = 0; i < attribute->length; i++)
    tpu_json_add_float (json, NULL, numbers[i], SIGNIFICANT_DIGITS);
  tpu_json_end_list (json);
}

static void
embedding_append (GString *json, const TpuAttribute *attribute, const TpuBox *box)
{
  append_numbers (json, "embedding", attribute);
}

static void
numbers_append (GString *json, const TpuAttribute *attribute)
{
  tpu_json_begin_object (json, NULL);
  tpu_json_add_text (json, "model", attribute->model);
  if (attribute->name)
    tpu_json_add_text (json, "name", attribute->name);
  append_numbers (json, "data", attribute);
  tpu_json_end_object (json);
}

/* Text */

static void
text_share (gpointer item)
{
  g_ref_string_acquire (((TpuText *) item)->text);
}

static void
text_clear (gpointer item)
{
  g_ref_string_release (((TpuText *) item)->text);
}

static void
texts_append (GString *json, const TpuAttribute *attribute)
{
  const TpuText *texts = attribute->items;

  for (guint i = 0; i < attribute->length; i++) {
    tpu_json_begin_object (json, NULL);
    tpu_json_add_text (json, "model", attribute->model);
    tpu_json_add_text (json, "text", texts[i].text);
    tpu_json_add_fixed (json, "score", texts[i].score, TPU_SCORE_DECIMALS);
    tpu_json_end_object (json);
  }
}

static void
texts_write (const TpuAttribute *attribute, TpuPen *pen)
{
  const TpuText *texts = attribute->items;

  for (guint i = 0; i < attribute->length; i++) {
    if (*texts[i].text)
      pen->write (pen, &(TpuCaption){ .text = texts[i].text, .is_main = TRUE });
  }
}

/* Map */

static void
map_share (gpointer item)
{
  g_bytes_ref (((TpuMap *) item)->cells);
}

static void
map_clear (gpointer item)
{
  g_bytes_unref (((TpuMap *) item)->cells);
}

static void
map_transform (TpuAttribute *attribute, const TpuTransform *transform)
{
  tpu_map_transform (attribute->items, transform);
}

static void
map_append (GString *json, const TpuAttribute *attribute)
{
  const TpuMap *map = attribute->items;

  tpu_json_begin_object (json, NULL);
  tpu_json_add_text (json, "model", attribute->model);
  tpu_json_add_text (json, "name", attribute->name);
  tpu_json_add_integer (json, "width", map->width);
  tpu_json_add_integer (json, "height", map->height);
  tpu_json_add_float (json, "min", map->min, SIGNIFICANT_DIGITS);
  tpu_json_add_float (json, "max", map->max, SIGNIFICANT_DIGITS);
  tpu_json_add_float (json, "mean", map->mean, SIGNIFICANT_DIGITS);
  tpu_json_end_object (json);
}

static void
map_draw (const TpuAttribute *attribute, TpuPen *pen)
{
  pen->draw_map (pen, attribute->items, attribute->model);
}

static const TpuAttributeKindInfo kinds[TPU_N_ATTRIBUTE_KINDS] = {
  [TPU_ATTRIBUTE_KEYPOINTS] = {
    .item_size = sizeof (TpuKeypoint),
    .replaces = TRUE,
    .transform = keypoints_transform,
    .append_last = keypoints_append,
    .draw = keypoints_draw,
  },
  [TPU_ATTRIBUTE_MASK] = {
    .item_size = sizeof (TpuMask),
    .replaces = TRUE,
    .share_item = mask_share,
    .clear_item = mask_clear,
    .transform = mask_transform,
    .append_last = mask_append,
    .draw = mask_draw,
    .view = mask_view,
  },
  [TPU_ATTRIBUTE_CLASSES] = {
    .item_size = sizeof (TpuClass),
    .share_item = class_share,
    .clear_item = class_clear,
    .list_key = "classes",
    .append_entries = classes_append,
    .write = classes_write,
    .view = classes_view,
  },
  [TPU_ATTRIBUTE_SEGMENTS] = {
    .item_size = sizeof (TpuSegment),
    .share_item = segment_share,
    .clear_item = segment_clear,
    .transform = segments_transform,
    .list_key = "segments",
    .append_entries = segments_append,
    .draw = segments_draw,
    .write = segments_write,
    .view = segments_view,
  },
  [TPU_ATTRIBUTE_EMBEDDING] = {
    .item_size = sizeof (gfloat),
    .replaces = TRUE,
    .append_last = embedding_append,
    .list_key = "embeddings",
    .append_entries = numbers_append,
  },
  [TPU_ATTRIBUTE_TEXT] = {
    .item_size = sizeof (TpuText),
    .share_item = text_share,
    .clear_item = text_clear,
    .list_key = "texts",
    .append_entries = texts_append,
    .write = texts_write,
  },
  [TPU_ATTRIBUTE_VALUES] = {
    .item_size = sizeof (gfloat),
    .replaces = TRUE,
    .list_key = "values",
    .append_entries = numbers_append,
  },
  [TPU_ATTRIBUTE_MAP] = {
    .item_size = sizeof (TpuMap),
    .share_item = map_share,
    .clear_item = map_clear,
    .transform = map_transform,
    .list_key = "maps",
    .append_entries = map_append,
    .draw = map_draw,
  },
};

const TpuAttributeKindInfo *
tpu_attribute_kind_get_info (TpuAttributeKind kind)
{
  return &kinds[kind];
}
