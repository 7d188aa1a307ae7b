/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-label-forms.h"

#include "base/tpu-error.h"

#include <string.h>

/* Returns: the position of @word in @words, counted from 1, or 0 */
static guint
find_word (const gchar *const *words, const gchar *word)
{
  g_autofree gchar *key = g_strdelimit (g_ascii_strdown (word, -1), " -", '_');

  for (guint i = 0; words[i]; i++) {
    if (g_str_equal (words[i], key))
      return i + 1;
  }
  return 0;
}

gboolean
tpu_label_is_background (const gchar *name)
{
  static const gchar *const words[] = { "background", "_background_", "__background__", "bg",
                                        "unlabeled",  "unlabelled",   "dummy",          NULL };

  return name && find_word (words, name) > 0;
}

guint
tpu_label_rank_name_key (const gchar *key)
{
  static const gchar *const words[] = { "classes",     "labels",        "names",
                                        "category",    "class",         "label_name",
                                        "labelname",   "label",         "name",
                                        "classname",   "category_name", "class_name",
                                        "displayname", "display_name",  NULL };

  return find_word (words, key);
}

gboolean
tpu_label_is_id_key (const gchar *key)
{
  static const gchar *const words[] = { "id",          "index",       "idx",
                                        "class_id",    "classid",     "label_id",
                                        "class_index", "category_id", NULL };

  return find_word (words, key) > 0;
}

TpuLabels *
tpu_labels_new (gchar *origin)
{
  TpuLabels *labels = g_new0 (TpuLabels, 1);

  labels->origin = origin;
  labels->names = g_ptr_array_new_with_free_func (g_free);
  return labels;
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

/* "n01440764 tench" is "tench". */
static const gchar *
skip_synset (const gchar *name)
{
  gsize gap =
      name[0] == 'n' && strspn (name + 1, "0123456789") == 8 ? strspn (name + 9, " \t:") : 0;

  return gap > 0 ? name + 9 + gap : name;
}

static gboolean
has_control (const gchar *name)
{
  while (*name == '\t' || !g_ascii_iscntrl (*name))
    name++;
  return *name != '\0';
}

gboolean
tpu_labels_set (GPtrArray *names, guint id, const gchar *name, GError **error)
{
  static const gchar *const gaps[] = { "", "n/a", "???", NULL };
  g_autofree gchar *stripped = g_strstrip (g_strdup (name));
  const gchar *clean = skip_synset (stripped);
  const gchar *fault = NULL;

  if (id >= TPU_MAX_CLASSES)
    fault = "is past the limit of " G_STRINGIFY (TPU_MAX_CLASSES) " classes";
  else if (strlen (clean) > TPU_MAX_LABEL_SIZE)
    fault = "has a name of over " G_STRINGIFY (TPU_MAX_LABEL_SIZE) " bytes";
  else if (!g_utf8_validate (clean, -1, NULL))
    fault = "has a name that is not UTF-8";
  else if (has_control (clean))
    fault = "has a control character in its name";
  else if (id < names->len && names->pdata[id])
    fault = "is named twice";
  if (fault) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS, "class %u %s", id, fault);
    return FALSE;
  }

  if (id >= names->len)
    g_ptr_array_set_size (names, (gint) id + 1);
  if (!find_word (gaps, clean))
    names->pdata[id] = g_strdup (clean);
  return TRUE;
}
