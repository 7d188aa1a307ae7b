/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The functions of GstTpuEditor that change the attributes of an object or of the frame. */

#include "gsttpueditor-private.h"

#include <math.h>

/* One object or frame may have this many attributes, this many classes and this many keypoints. */
#define MOST_ITEMS 1024
#define LONGEST_TEXT 65536
#define MOST_NUMBERS 65536
#define LONGEST_MASK_SIDE 16384

/* Returns: (transfer none) (nullable): the address of the list of @owner */
static TpuAttributes **
find_list (GstTpuEditor *editor, gint owner, GError **error)
{
  TpuObject *object;

  if (owner == GST_TPU_FRAME)
    return &tpu_editor_get_results (editor)->attributes;
  object = tpu_editor_find_object (editor, owner, error);
  return object ? &object->attributes : NULL;
}

static gboolean
check_room (guint count, const gchar *what, GError **error)
{
  return count <= MOST_ITEMS ||
         tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_LIMIT,
                            "An object or a frame can have %d %s. Remove some first.", MOST_ITEMS,
                            what);
}

/* Takes @attribute. One that replaces another needs no room. */
static gboolean
add (TpuAttributes **list, TpuAttribute *attribute, GError **error)
{
  g_autoptr (TpuAttributes) longer = tpu_attributes_ref (*list);

  tpu_attributes_add (&longer, attribute);
  if (!check_room (tpu_attributes_get_length (longer), "attributes", error))
    return FALSE;
  tpu_attributes_unref (*list);
  *list = g_steal_pointer (&longer);
  return TRUE;
}

gboolean
gst_tpu_editor_add_class (GstTpuEditor *editor, gint owner, const gchar *label, gint index,
                          gfloat score, GError **error)
{
  g_auto (TpuClass) what = { 0 };
  TpuAttributes **list;

  g_return_val_if_fail (editor != NULL, FALSE);
  if (!tpu_editor_check_class (label, index, score, error) ||
      !(list = find_list (editor, owner, error)) ||
      !check_room (tpu_attributes_count_items (*list, TPU_ATTRIBUTE_CLASSES) + 1, "classes", error))
    return FALSE;
  what = tpu_class_new (editor->model, index, label, score);
  tpu_attributes_add_class (list, &what);
  return TRUE;
}

gboolean
gst_tpu_editor_add_text (GstTpuEditor *editor, gint owner, const gchar *text, gfloat score,
                         GError **error)
{
  TpuAttributes **list;

  g_return_val_if_fail (editor != NULL, FALSE);
  return tpu_editor_check_text ("text", text, LONGEST_TEXT, error) &&
         tpu_editor_check_score (score, error) && (list = find_list (editor, owner, error)) &&
         add (list, tpu_attribute_new_text (editor->model, text, score), error);
}

static gboolean
check_numbers (const gfloat *values, guint length, GError **error)
{
  if (!values || length == 0 || length > MOST_NUMBERS)
    return tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                              "There are %u numbers. Give 1 to %d.", values ? length : 0,
                              MOST_NUMBERS);
  for (guint i = 0; i < length; i++) {
    if (!isfinite (values[i]))
      return tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                                "Number %u is %g. Give finite numbers.", i, (gdouble) values[i]);
  }
  return TRUE;
}

gboolean
gst_tpu_editor_set_values (GstTpuEditor *editor, gint owner, const gchar *name,
                           const gfloat *values, guint length, GError **error)
{
  TpuAttributes **list;

  g_return_val_if_fail (editor != NULL, FALSE);
  return tpu_editor_check_text ("name", name, TPU_LONGEST_NAME, error) &&
         check_numbers (values, length, error) && (list = find_list (editor, owner, error)) &&
         add (list, tpu_attribute_new_values (editor->model, name, values, length), error);
}

gboolean
gst_tpu_editor_set_embedding (GstTpuEditor *editor, gint owner, const gfloat *values, guint length,
                              GError **error)
{
  TpuAttributes **list;

  g_return_val_if_fail (editor != NULL, FALSE);
  return check_numbers (values, length, error) && (list = find_list (editor, owner, error)) &&
         add (list, tpu_attribute_new (TPU_ATTRIBUTE_EMBEDDING, editor->model, values, length),
              error);
}

gboolean
gst_tpu_editor_add_keypoint (GstTpuEditor *editor, gint id, const gchar *name, gfloat x, gfloat y,
                             gfloat score, GError **error)
{
  g_autoptr (GArray) points = NULL;
  TpuObject *object;

  g_return_val_if_fail (editor != NULL, FALSE);
  if ((name && !tpu_editor_check_text ("name", name, TPU_LONGEST_NAME, error)) ||
      !tpu_editor_check_point (x, y, error) ||
      (score != -1 && !tpu_editor_check_score (score, error)) ||
      !(object = tpu_editor_find_object (editor, id, error)))
    return FALSE;

  points = g_array_new (FALSE, FALSE, sizeof (TpuKeypoint));
  for (guint i = 0; i < tpu_attributes_get_length (object->attributes); i++) {
    const TpuAttribute *earlier = object->attributes->at[i];

    if (earlier->kind == TPU_ATTRIBUTE_KEYPOINTS && earlier->model == editor->model)
      g_array_append_vals (points, earlier->items, earlier->length);
  }
  g_array_append_vals (points, &(TpuKeypoint){ g_intern_string (name), x, y, score }, 1);
  return check_room (points->len, "keypoints", error) &&
         add (&object->attributes,
              tpu_attribute_new (TPU_ATTRIBUTE_KEYPOINTS, editor->model, points->data, points->len),
              error);
}

gboolean
gst_tpu_editor_set_mask (GstTpuEditor *editor, gint id, const guint8 *cells, gsize size,
                         guint columns, gfloat x, gfloat y, gfloat width, gfloat height,
                         GError **error)
{
  TpuMask mask = { .width = columns, .area = { x, y, width, height } };
  g_autoptr (GBytes) bytes = NULL;
  TpuObject *object;
  guint8 *ones;

  g_return_val_if_fail (editor != NULL, FALSE);
  if (!cells || size == 0 || columns == 0 || size % columns != 0 || columns > LONGEST_MASK_SIDE ||
      size / columns > LONGEST_MASK_SIDE)
    return tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                              "The mask has %" G_GSIZE_FORMAT " cells in %u columns. Give whole "
                              "rows of one byte a cell, 1 to %d each way.",
                              size, columns, LONGEST_MASK_SIDE);
  if (!tpu_editor_check_box (&mask.area, error) ||
      !(object = tpu_editor_find_object (editor, id, error)))
    return FALSE;

  ones = g_malloc (size);
  for (gsize i = 0; i < size; i++)
    ones[i] = cells[i] != 0;
  bytes = g_bytes_new_take (ones, size);
  mask.cells = bytes;
  mask.height = size / columns;
  return add (&object->attributes, tpu_attribute_new (TPU_ATTRIBUTE_MASK, editor->model, &mask, 1),
              error);
}

gboolean
gst_tpu_editor_remove_attributes (GstTpuEditor *editor, gint owner, GstTpuAttributeKind kind,
                                  const gchar *model, GError **error)
{
  static const TpuAttributeKind kinds[] = {
    [GST_TPU_ATTRIBUTE_CLASSES] = TPU_ATTRIBUTE_CLASSES,
    [GST_TPU_ATTRIBUTE_EMBEDDING] = TPU_ATTRIBUTE_EMBEDDING,
    [GST_TPU_ATTRIBUTE_KEYPOINTS] = TPU_ATTRIBUTE_KEYPOINTS,
    [GST_TPU_ATTRIBUTE_MASK] = TPU_ATTRIBUTE_MASK,
    [GST_TPU_ATTRIBUTE_SEGMENTS] = TPU_ATTRIBUTE_SEGMENTS,
    [GST_TPU_ATTRIBUTE_TEXT] = TPU_ATTRIBUTE_TEXT,
    [GST_TPU_ATTRIBUTE_VALUES] = TPU_ATTRIBUTE_VALUES,
    [GST_TPU_ATTRIBUTE_MAP] = TPU_ATTRIBUTE_MAP,
  };
  TpuAttributes **list;

  g_return_val_if_fail (editor != NULL, FALSE);
  if ((guint) kind >= G_N_ELEMENTS (kinds))
    return tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                              "%d is no kind of attribute. Give a GstTpuAttributeKind.", kind);
  if (!(list = find_list (editor, owner, error)))
    return FALSE;
  for (guint i = tpu_attributes_get_length (*list); i-- > 0;) {
    const TpuAttribute *attribute = (*list)->at[i];

    if (attribute->kind == kinds[kind] && (!model || g_str_equal (attribute->model, model)))
      tpu_attributes_remove (list, i);
  }
  return TRUE;
}
