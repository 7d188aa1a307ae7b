/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The attributes of an object or a frame. tpu-attribute-kinds.h says what they can hold. */

#pragma once

#include "tpu-attribute-kinds.h"

G_BEGIN_DECLS

/**
 * tpu_attribute_new:
 * @model: interned
 * @items: (nullable): @length items of the kind's type. They are copied, with references of their
 *   own. If this is %NULL the items are zero, and the caller fills them.
 *
 * Returns: (transfer full)
 */
TpuAttribute *tpu_attribute_new (TpuAttributeKind kind, const gchar *model, gconstpointer items,
                                 guint length);

/* These copy @text and @name, made valid UTF-8. Returns: (transfer full) */
TpuAttribute *tpu_attribute_new_text (const gchar *model, const gchar *text, gfloat score);
TpuAttribute *tpu_attribute_new_values (const gchar *model, const gchar *name, const gfloat *data,
                                        guint length);

/* Returns: (transfer full): a copy that the caller may change */
TpuAttribute *tpu_attribute_copy (const TpuAttribute *attribute);

TpuAttribute *tpu_attribute_ref (TpuAttribute *attribute);
void tpu_attribute_unref (TpuAttribute *attribute);

/* A list of attributes, oldest first. NULL is the empty list. It is reference-counted and never
 * changes: the functions that take its address replace it, so copies of an object can share it. */
typedef struct {
  guint length;
  TpuAttribute *at[];
} TpuAttributes;

/* Both accept NULL. */
TpuAttributes *tpu_attributes_ref (TpuAttributes *list);
void tpu_attributes_unref (TpuAttributes *list);

static inline guint
tpu_attributes_get_length (const TpuAttributes *list)
{
  return list ? list->length : 0;
}

/* Takes @attribute, and puts it last unless it has no items. Where the kind `replaces`, an earlier
 * attribute with the same kind, model and name is removed. */
void tpu_attributes_add (TpuAttributes **list, TpuAttribute *attribute);

/* Puts a copy of @what among the classes of its model, by its score. */
void tpu_attributes_add_class (TpuAttributes **list, const TpuClass *what);

/* Removes attribute number @index. */
void tpu_attributes_remove (TpuAttributes **list, guint index);

/* Adds all of @more, moved by @transform. */
void tpu_attributes_merge (TpuAttributes **list, TpuAttributes *more,
                           const TpuTransform *transform);

/* Returns: (transfer none) (nullable): the last attribute of @kind */
const TpuAttribute *tpu_attributes_find (const TpuAttributes *list, TpuAttributeKind kind);

/* Returns: (transfer none) (nullable): the items of the last attribute of @kind. @length is
 * optional. */
gconstpointer tpu_attributes_get_last (const TpuAttributes *list, TpuAttributeKind kind,
                                       guint *length);

/* These two number the items of all attributes of @kind in one row. */
guint tpu_attributes_count_items (const TpuAttributes *list, TpuAttributeKind kind);

/* Returns: (transfer none) (nullable): NULL past the last */
gconstpointer tpu_attributes_get_item (const TpuAttributes *list, TpuAttributeKind kind,
                                       guint index);

/* Each calls that function of the kind's row for every attribute. */
void tpu_attributes_draw (const TpuAttributes *list, TpuPen *pen);
void tpu_attributes_write (const TpuAttributes *list, TpuPen *pen);
void tpu_attributes_view (const TpuAttributes *list, TpuViewer *viewer);

/* Whether tpu_attributes_draw() or, @with_text, tpu_attributes_write() has anything to do. */
gboolean tpu_attributes_are_visible (const TpuAttributes *list, gboolean with_text);

/* Appends the JSON list of @kind, which must have a list_key, if @list has any of that kind. */
void tpu_attributes_append_list (GString *json, const TpuAttributes *list, TpuAttributeKind kind);

/* Appends the JSON fields of every kind in @list. @box is their owner's. */
void tpu_attributes_append_json (GString *json, const TpuAttributes *list, const TpuBox *box);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuAttribute, tpu_attribute_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuAttributes, tpu_attributes_unref)

G_END_DECLS
