/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-label-forms.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"

#include <string.h>

/* @words has a space on both sides of each word.
 * Returns: 0 if @word is not among them, and else a rank that is higher for a later word */
static guint
find_word (const gchar *words, const gchar *word)
{
  g_autofree gchar *key = g_strdup_printf (" %s ", word);
  const gchar *found;

  for (gchar *at = key + 1; at[1]; at++)
    *at = strchr (" -", *at) ? '_' : g_ascii_tolower (*at);
  found = strstr (words, key);
  return found ? found - words + 1 : 0;
}

gboolean
tpu_label_is_background (const gchar *name)
{
  return name &&
         find_word (" background _background_ __background__ bg unlabeled unlabelled dummy ", name);
}

guint
tpu_label_rank_key (const gchar *key)
{
  return find_word (" classes labels names category class label_name labelname label name "
                    "classname category_name class_name displayname display_name ",
                    key);
}

void
tpu_label_entry_offer (TpuLabelEntry *entry, const gchar *key, const gchar *value)
{
  const guint rank = tpu_label_rank_key (key);
  guint id;
  const gboolean is_number = tpu_text_to_count (value, G_MAXINT, &id);

  /* pandas leaves the heading of its index empty. */
  if (!*key ||
      find_word (" id index idx class_id classid label_id class_index category_id ", key)) {
    if (is_number && !entry->id)
      entry->id = g_strdup (value);
  } else if (is_number && rank > 0 && !strcasestr (key, "name") && !entry->number) {
    entry->number = g_strdup (value);
  } else if (rank > entry->rank || (!entry->name && !is_number)) {
    g_free (entry->name);
    entry->name = g_strdup (value);
    entry->rank = rank;
  }
}

/* Returns: (nullable): why @name cannot be that of class @id */
static const gchar *
find_fault (const GPtrArray *names, guint id, const gchar *name)
{
  if (id >= TPU_MAX_CLASSES)
    return "is past the limit of " G_STRINGIFY (TPU_MAX_CLASSES) " classes";
  if (strlen (name) > TPU_MAX_LABEL_SIZE)
    return "has a name of over " G_STRINGIFY (TPU_MAX_LABEL_SIZE) " bytes";
  if (!g_utf8_validate (name, -1, NULL))
    return "has a name that is not UTF-8";
  for (; *name; name++) {
    if (*name != '\t' && g_ascii_iscntrl (*name))
      return "has a control character in its name";
  }
  return id < names->len && names->pdata[id] ? "is named twice" : NULL;
}

gboolean
tpu_labels_add (TpuLabels *labels, guint position, TpuLabelEntry *entry, GError **error)
{
  g_autofree gchar *given_id = entry->id, *given_name = entry->name, *number = entry->number;
  const gboolean is_name = number && (!given_name || (given_id && entry->rank == 0));
  const gchar *id_text = given_id || is_name ? given_id : number, *fault;
  gchar *name = is_name ? number : entry->rank > 0 || number ? given_name : NULL;
  guint id = position;

  *entry = (TpuLabelEntry){ 0 };
  if (position == 0)
    labels->numbered = id_text != NULL;
  if (labels->numbered ? !id_text || !tpu_text_to_count (id_text, G_MAXINT, &id) : !!id_text) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS, "it has %s id, unlike the first entry",
                 labels->numbered ? "no" : "an");
    return FALSE;
  }
  /* A WordNet synset is dropped, so "n01440764 tench" is "tench". */
  if (name && *g_strstrip (name) == 'n' && strspn (name + 1, "0123456789") == 8 &&
      strspn (name + 9, " \t:") > 0)
    name += 9 + strspn (name + 9, " \t:");
  fault = name ? find_fault (labels->names, id, name) : "has no name";
  if (fault) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS, "class %u %s", id, fault);
    return FALSE;
  }
  if (id >= labels->names->len)
    g_ptr_array_set_size (labels->names, (gint) id + 1);
  if (*name && !find_word (" n/a ??? ", name))
    labels->names->pdata[id] = g_strdup (name);
  return TRUE;
}

void
tpu_labels_free (TpuLabels *labels)
{
  g_ptr_array_unref (labels->names);
  g_clear_pointer (&labels->by_line, g_ptr_array_unref);
  g_free (labels->origin);
  g_free (labels);
}

guint
tpu_labels_count (const TpuLabels *labels)
{
  return labels ? labels->names->len : 0;
}
