/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-class-filter.h"

#include <string.h>

/* Around a name in a list from a script, or in one that gst_parse_launch() left in its quotes. */
#define WRAPPING " \t\"'[]"

struct _TpuClassFilter {
  gchar *text;
  gboolean admits_all;
  GPtrArray *names; /* each item of the list, as it was typed */
  GHashTable *numbers;
  GHashTable *labels; /* case-folded; numbers too, since a label may be one */
  GPtrArray *words;   /* the names that are no number, without their wrapping */
};

/* These two save folding a label in ASCII, which takes longer than tracking its object. */
static guint
hash_label (gconstpointer label)
{
  guint hash = 0;

  for (const gchar *c = label; *c; c++)
    hash = hash * 33 + (guchar) g_ascii_tolower (*c);
  return hash;
}

static gboolean
is_same_label (gconstpointer a, gconstpointer b)
{
  return g_ascii_strcasecmp (a, b) == 0;
}

/* Returns: (transfer none): the part of @name, which is changed, within its wrapping */
static const gchar *
unwrap (gchar *name)
{
  gchar *start = name + strspn (name, WRAPPING), *end = start + strlen (start);

  while (end > start && strchr (WRAPPING, end[-1]))
    *--end = '\0';
  return start;
}

static void
add_name (TpuClassFilter *filter, const gchar *typed)
{
  g_autofree gchar *name = g_utf8_casefold (typed, -1);
  const gchar *bare;
  gint64 number;

  /* The wrapping may be a part of the label. */
  g_hash_table_add (filter->labels, g_strdup (name));
  bare = unwrap (name);
  if (!*bare)
    return;
  g_ptr_array_add (filter->names, g_strdup (typed));
  g_hash_table_add (filter->labels, g_strdup (bare));
  if (g_ascii_string_to_signed (bare, 10, 0, G_MAXINT, &number, NULL))
    g_hash_table_add (filter->numbers, GINT_TO_POINTER (number));
  else if (g_str_equal (bare, "all"))
    filter->admits_all = TRUE;
  else
    g_ptr_array_add (filter->words, g_strdup (bare));
}

TpuClassFilter *
tpu_class_filter_new (const gchar *text)
{
  g_autoptr (TpuClassFilter) filter = g_atomic_rc_box_new0 (TpuClassFilter);
  g_autofree gchar *valid = g_utf8_make_valid (text ? text : "", -1);
  g_auto (GStrv) names = g_strsplit_set (valid, ",;\r\n", -1);

  filter->text = g_strdup (valid);
  filter->names = g_ptr_array_new_with_free_func (g_free);
  filter->words = g_ptr_array_new_with_free_func (g_free);
  filter->numbers = g_hash_table_new (NULL, NULL);
  filter->labels = g_hash_table_new_full (hash_label, is_same_label, g_free, NULL);
  for (gchar **name = names; *name; name++) {
    if (*g_strstrip (*name))
      add_name (filter, *name);
  }
  if (filter->names->len == 0)
    return NULL;
  return g_steal_pointer (&filter);
}

TpuClassFilter *
tpu_class_filter_ref (TpuClassFilter *filter)
{
  return g_atomic_rc_box_acquire (filter);
}

static void
filter_clear (gpointer data)
{
  TpuClassFilter *filter = data;

  g_hash_table_unref (filter->numbers);
  g_hash_table_unref (filter->labels);
  g_free (filter->text);
  g_ptr_array_unref (filter->words);
  g_ptr_array_unref (filter->names);
}

void
tpu_class_filter_unref (TpuClassFilter *filter)
{
  g_atomic_rc_box_release_full (filter, filter_clear);
}

const gchar *
tpu_class_filter_get_text (const TpuClassFilter *filter)
{
  return g_intern_string (filter->text);
}

const GPtrArray *
tpu_class_filter_get_names (const TpuClassFilter *filter)
{
  return filter->names;
}

gboolean
tpu_class_filter_admits_number (const TpuClassFilter *filter, guint first, guint end)
{
  GHashTableIter iter;
  gpointer number;

  g_hash_table_iter_init (&iter, filter->numbers);
  while (g_hash_table_iter_next (&iter, &number, NULL)) {
    if (GPOINTER_TO_UINT (number) >= first && GPOINTER_TO_UINT (number) < end)
      return TRUE;
  }
  return FALSE;
}

gboolean
tpu_class_filter_admits (const TpuClassFilter *filter, const TpuClass *what)
{
  g_autofree gchar *folded = NULL;

  if (filter->admits_all || g_hash_table_contains (filter->numbers, GINT_TO_POINTER (what->index)))
    return TRUE;
  if (!what->label)
    return FALSE;
  if (!g_str_is_ascii (what->label))
    folded = g_utf8_casefold (what->label, -1);
  return g_hash_table_contains (filter->labels, folded ? folded : what->label);
}

gboolean
tpu_class_filter_is_unsure (const TpuClassFilter *filter, const TpuClass *what)
{
  /* Another element's object has no number. */
  return !what->label && (filter->words->len > 0 || what->index < 0) &&
         !tpu_class_filter_admits (filter, what);
}

gboolean
tpu_class_filter_lacks_labels (const TpuClassFilter *filter, const TpuResults *results)
{
  const TpuSegment *segment;

  if (!filter || filter->words->len == 0)
    return FALSE;
  for (guint i = 0; i < results->objects->len; i++) {
    if (tpu_class_filter_is_unsure (filter, &g_array_index (results->objects, TpuObject, i).what))
      return TRUE;
  }
  for (guint i = 0;
       (segment = tpu_attributes_get_item (results->attributes, TPU_ATTRIBUTE_SEGMENTS, i)); i++) {
    if (tpu_class_filter_is_unsure (filter, &segment->what))
      return TRUE;
  }
  return FALSE;
}

const gchar *
tpu_class_filter_find_stranger (const TpuClassFilter *filter, const TpuResults *results)
{
  g_autoptr (GHashTable) known = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; filter->words->len > 0 && i < results->inferences->len; i++) {
    const TpuLabelSet *labels = g_array_index (results->inferences, TpuInference, i).labels;

    for (guint j = 0; j < tpu_label_set_get_size (labels); j++) {
      const gchar *label = tpu_label_set_get (labels, j);
      g_autofree gchar *folded = label ? g_utf8_casefold (label, -1) : NULL;

      if (folded)
        g_hash_table_add (known, g_strdup (unwrap (folded)));
    }
  }
  for (guint i = 0; g_hash_table_size (known) > 0 && i < filter->words->len; i++) {
    if (!g_hash_table_contains (known, filter->words->pdata[i]))
      return filter->words->pdata[i];
  }
  return NULL;
}
