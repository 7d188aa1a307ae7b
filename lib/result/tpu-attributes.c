/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-attributes.h"

#include "base/tpu-json-writer.h"

#include <string.h>

#define NO_INDEX G_MAXUINT

static gpointer
get_item (const TpuAttribute *attribute, guint index)
{
  return (guint8 *) attribute->items +
         index * tpu_attribute_kind_get_info (attribute->kind)->item_size;
}

/* Copies @count of @items into @attribute, from its item @first on. */
static void
fill (TpuAttribute *attribute, guint first, gconstpointer items, guint count)
{
  const TpuAttributeKindInfo *info = tpu_attribute_kind_get_info (attribute->kind);

  if (count > 0)
    memcpy (get_item (attribute, first), items, count * info->item_size);
  for (guint i = 0; info->share_item && i < count; i++)
    info->share_item (get_item (attribute, first + i));
}

TpuAttribute *
tpu_attribute_new (TpuAttributeKind kind, const gchar *model, gconstpointer items, guint length)
{
  gsize size = length * tpu_attribute_kind_get_info (kind)->item_size;
  TpuAttribute *attribute = g_atomic_rc_box_alloc (sizeof *attribute + size);

  /* The items follow the attribute, in the same block of memory. */
  *attribute = (TpuAttribute){ kind, model, NULL, length, attribute + 1 };
  if (items)
    fill (attribute, 0, items, length);
  else
    memset (attribute->items, 0, size);
  return attribute;
}

static GRefString *
copy_valid (const gchar *text)
{
  g_autofree gchar *valid = g_utf8_make_valid (text, -1);

  return g_ref_string_new (valid);
}

TpuAttribute *
tpu_attribute_new_text (const gchar *model, const gchar *text, gfloat score)
{
  g_autoptr (GRefString) copy = copy_valid (text);

  return tpu_attribute_new (TPU_ATTRIBUTE_TEXT, model, &(TpuText){ copy, score }, 1);
}

TpuAttribute *
tpu_attribute_new_values (const gchar *model, const gchar *name, const gfloat *data, guint length)
{
  TpuAttribute *attribute = tpu_attribute_new (TPU_ATTRIBUTE_VALUES, model, data, length);

  attribute->name = copy_valid (name);
  return attribute;
}

TpuAttribute *
tpu_attribute_copy (const TpuAttribute *attribute)
{
  TpuAttribute *copy =
      tpu_attribute_new (attribute->kind, attribute->model, attribute->items, attribute->length);

  copy->name = attribute->name ? g_ref_string_acquire (attribute->name) : NULL;
  return copy;
}

TpuAttribute *
tpu_attribute_ref (TpuAttribute *attribute)
{
  return g_atomic_rc_box_acquire (attribute);
}

static void
attribute_clear (gpointer data)
{
  TpuAttribute *attribute = data;
  const TpuAttributeKindInfo *info = tpu_attribute_kind_get_info (attribute->kind);

  for (guint i = 0; info->clear_item && i < attribute->length; i++)
    info->clear_item (get_item (attribute, i));
  g_clear_pointer (&attribute->name, g_ref_string_release);
}

void
tpu_attribute_unref (TpuAttribute *attribute)
{
  g_atomic_rc_box_release_full (attribute, attribute_clear);
}

TpuAttributes *
tpu_attributes_ref (TpuAttributes *list)
{
  return list ? g_atomic_rc_box_acquire (list) : NULL;
}

static void
list_clear (gpointer data)
{
  TpuAttributes *list = data;

  for (guint i = 0; i < list->length; i++)
    tpu_attribute_unref (list->at[i]);
}

void
tpu_attributes_unref (TpuAttributes *list)
{
  if (list)
    g_atomic_rc_box_release_full (list, list_clear);
}

/* Replaces @list by a copy that lacks attribute @removed, and that has @added (nullable, and
 * taken) where attribute @place was. Either index may be NO_INDEX: nothing, and the end. */
static void
splice (TpuAttributes **list, guint removed, guint place, TpuAttribute *added)
{
  g_autoptr (TpuAttributes) old = g_steal_pointer (list);
  guint before = tpu_attributes_get_length (old);
  guint after = before + (added != NULL) - (removed < before);
  TpuAttributes *copy;

  if (after == 0)
    return;
  copy = g_atomic_rc_box_alloc0 (sizeof *copy + after * sizeof (gpointer));
  for (guint i = 0; i <= before; i++) {
    if (added && i == MIN (place, before))
      copy->at[copy->length++] = added;
    if (i < before && i != removed)
      copy->at[copy->length++] = tpu_attribute_ref (old->at[i]);
  }
  *list = copy;
}

/* Returns: the index of the last attribute with this @kind, @model and @name, or NO_INDEX */
static guint
find_own (const TpuAttributes *list, TpuAttributeKind kind, const gchar *model, const gchar *name)
{
  for (guint i = tpu_attributes_get_length (list); i-- > 0;) {
    const TpuAttribute *other = list->at[i];

    if (other->kind == kind && other->model == model && g_strcmp0 (other->name, name) == 0)
      return i;
  }
  return NO_INDEX;
}

void
tpu_attributes_add (TpuAttributes **list, TpuAttribute *attribute)
{
  guint replaced = tpu_attribute_kind_get_info (attribute->kind)->replaces
                       ? find_own (*list, attribute->kind, attribute->model, attribute->name)
                       : NO_INDEX;

  if (attribute->length == 0)
    g_clear_pointer (&attribute, tpu_attribute_unref);
  splice (list, replaced, NO_INDEX, attribute);
}

void
tpu_attributes_add_class (TpuAttributes **list, const TpuClass *what)
{
  guint index = find_own (*list, TPU_ATTRIBUTE_CLASSES, what->model, NULL), rank = 0, length;
  const TpuClass *classes;
  TpuAttribute *longer;

  if (index == NO_INDEX) {
    tpu_attributes_add (list, tpu_attribute_new (TPU_ATTRIBUTE_CLASSES, what->model, what, 1));
    return;
  }
  classes = (*list)->at[index]->items;
  length = (*list)->at[index]->length;
  while (rank < length && classes[rank].score >= what->score)
    rank++;
  longer = tpu_attribute_new (TPU_ATTRIBUTE_CLASSES, what->model, NULL, length + 1);
  fill (longer, 0, classes, rank);
  fill (longer, rank, what, 1);
  fill (longer, rank + 1, classes + rank, length - rank);
  splice (list, index, index, longer);
}

void
tpu_attributes_remove (TpuAttributes **list, guint index)
{
  splice (list, index, NO_INDEX, NULL);
}

static gboolean
has_places (const TpuAttributes *list)
{
  for (guint i = 0; i < tpu_attributes_get_length (list); i++) {
    if (tpu_attribute_kind_get_info (list->at[i]->kind)->transform)
      return TRUE;
  }
  return FALSE;
}

/* Returns: (transfer full) */
static TpuAttribute *
move_attribute (TpuAttribute *attribute, const TpuTransform *transform)
{
  const TpuAttributeKindInfo *info = tpu_attribute_kind_get_info (attribute->kind);
  TpuAttribute *copy;

  if (!info->transform || tpu_transform_is_identity (transform))
    return tpu_attribute_ref (attribute);
  copy = tpu_attribute_copy (attribute);
  info->transform (copy, transform);
  return copy;
}

void
tpu_attributes_merge (TpuAttributes **list, TpuAttributes *more, const TpuTransform *transform)
{
  if (!*list && (!has_places (more) || tpu_transform_is_identity (transform))) {
    *list = tpu_attributes_ref (more);
    return;
  }
  for (guint i = 0; i < tpu_attributes_get_length (more); i++)
    tpu_attributes_add (list, move_attribute (more->at[i], transform));
}

const TpuAttribute *
tpu_attributes_find (const TpuAttributes *list, TpuAttributeKind kind)
{
  for (guint i = tpu_attributes_get_length (list); i-- > 0;) {
    if (list->at[i]->kind == kind)
      return list->at[i];
  }
  return NULL;
}

gconstpointer
tpu_attributes_get_last (const TpuAttributes *list, TpuAttributeKind kind, guint *length)
{
  const TpuAttribute *last = tpu_attributes_find (list, kind);

  if (length)
    *length = last ? last->length : 0;
  return last ? last->items : NULL;
}

guint
tpu_attributes_count_items (const TpuAttributes *list, TpuAttributeKind kind)
{
  guint count = 0;

  for (guint i = 0; i < tpu_attributes_get_length (list); i++)
    count += list->at[i]->kind == kind ? list->at[i]->length : 0;
  return count;
}

gconstpointer
tpu_attributes_get_item (const TpuAttributes *list, TpuAttributeKind kind, guint index)
{
  for (guint i = 0; i < tpu_attributes_get_length (list); i++) {
    if (list->at[i]->kind != kind)
      continue;
    if (index < list->at[i]->length)
      return get_item (list->at[i], index);
    index -= list->at[i]->length;
  }
  return NULL;
}

void
tpu_attributes_draw (const TpuAttributes *list, TpuPen *pen)
{
  /* The last kinds go first, so that keypoints lie over masks. */
  for (TpuAttributeKind kind = TPU_N_ATTRIBUTE_KINDS; list && kind-- > 0;) {
    const TpuAttributeKindInfo *info = tpu_attribute_kind_get_info (kind);

    for (guint i = 0; info->draw && i < list->length; i++) {
      if (list->at[i]->kind == kind)
        info->draw (list->at[i], pen);
    }
  }
}

void
tpu_attributes_write (const TpuAttributes *list, TpuPen *pen)
{
  for (guint i = 0; i < tpu_attributes_get_length (list); i++) {
    const TpuAttributeKindInfo *info = tpu_attribute_kind_get_info (list->at[i]->kind);

    if (info->write)
      info->write (list->at[i], pen);
  }
}

gboolean
tpu_attributes_are_visible (const TpuAttributes *list, gboolean with_text)
{
  for (guint i = 0; i < tpu_attributes_get_length (list); i++) {
    const TpuAttributeKindInfo *info = tpu_attribute_kind_get_info (list->at[i]->kind);

    if (info->draw || (with_text && info->write))
      return TRUE;
  }
  return FALSE;
}

void
tpu_attributes_view (const TpuAttributes *list, TpuViewer *viewer)
{
  for (guint i = 0; i < tpu_attributes_get_length (list); i++) {
    const TpuAttributeKindInfo *info = tpu_attribute_kind_get_info (list->at[i]->kind);

    if (info->view)
      info->view (list->at[i], viewer);
  }
}

void
tpu_attributes_append_list (GString *json, const TpuAttributes *list, TpuAttributeKind kind)
{
  const TpuAttributeKindInfo *info = tpu_attribute_kind_get_info (kind);

  if (!tpu_attributes_find (list, kind))
    return;
  tpu_json_begin_list (json, info->list_key);
  for (guint i = 0; i < list->length; i++) {
    if (list->at[i]->kind == kind)
      info->append_entries (json, list->at[i]);
  }
  tpu_json_end_list (json);
}

void
tpu_attributes_append_json (GString *json, const TpuAttributes *list, const TpuBox *box)
{
  for (TpuAttributeKind kind = 0; list && kind < TPU_N_ATTRIBUTE_KINDS; kind++) {
    const TpuAttributeKindInfo *info = tpu_attribute_kind_get_info (kind);
    const TpuAttribute *last = tpu_attributes_find (list, kind);

    if (last && info->append_last)
      info->append_last (json, last, box);
    if (last && info->list_key)
      tpu_attributes_append_list (json, list, kind);
  }
}
