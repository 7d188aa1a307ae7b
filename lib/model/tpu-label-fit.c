/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Lines a list of names up with a model's classes. A shift is always remarked on. */

#include "tpu-labels.h"

#include "base/tpu-error.h"

/* TensorFlow's ImageNet classifiers put a background class before the thousand. */
#define IMAGENET_WITH_BACKGROUND 1001

static GPtrArray *
shift (const GPtrArray *list, gint offset)
{
  GPtrArray *names = g_ptr_array_new ();

  for (gint i = offset; i < (gint) list->len; i++)
    g_ptr_array_add (names, i < 0 ? NULL : list->pdata[i]);
  return names;
}

GPtrArray *
tpu_labels_shift (const TpuLabels *labels, gint offset)
{
  return shift (labels->names, offset);
}

/* Whether the first entry names no class: a background row, a gap, or ids that start at 1. */
static gboolean
starts_with_background (const GPtrArray *list)
{
  return !list->pdata[0] || tpu_label_is_background (list->pdata[0]);
}

/* Whether the first @count entries of @list fit the model. */
static gboolean
find_offset (const GPtrArray *list, guint count, guint n_classes, TpuBackground background,
             gint *offset)
{
  gboolean has_background = starts_with_background (list);

  *offset = 0;
  if (has_background &&
      (n_classes > 0 ? count == n_classes + 1 && background != TPU_BACKGROUND_FIRST
                     : count > 1 && background == TPU_BACKGROUND_NONE))
    *offset = 1;
  else if (!has_background &&
           (n_classes > 0 ? count + 1 == n_classes && (background != TPU_BACKGROUND_NONE ||
                                                       n_classes == IMAGENET_WITH_BACKGROUND)
                          : background == TPU_BACKGROUND_FIRST))
    *offset = -1;
  return *offset != 0 || count == n_classes || n_classes == 0;
}

/* COCO's paper has a 91st name, which no picture has and most models leave out. The lists of
 * Frigate and DL Streamer keep it. */
static gboolean
ends_with_spare (const GPtrArray *list)
{
  const gchar *last = list->pdata[list->len - 1];

  return (list->len == 91 || list->len == 92) && last &&
         g_regex_match_simple ("^hair.?brush$", last, G_REGEX_CASELESS, 0);
}

/* Returns: (transfer full): "There are 80 labels in 'a.txt', with ids from 1 to 90" */
static gchar *
describe (const TpuLabels *labels)
{
  guint count = 0, lowest = 0;
  GString *text = g_string_new (NULL);

  for (guint i = labels->names->len; i-- > 0;) {
    if (labels->names->pdata[i] || !labels->numbered) {
      count++;
      lowest = i;
    }
  }
  g_string_printf (text, count == 1 ? "There is %u label in %s" : "There are %u labels in %s",
                   count, labels->origin);
  if (count < labels->names->len)
    g_string_append_printf (text, ", with ids from %u to %u", lowest, labels->names->len - 1);
  return g_string_free (text, FALSE);
}

static gchar *
explain (const TpuLabels *labels, const GPtrArray *used, guint n_classes, gint offset)
{
  g_autofree gchar *model = n_classes > 0 ? g_strdup_printf ("has %u classes", n_classes)
                                          : g_strdup ("does not state how many classes it has");
  g_autofree gchar *list = describe (labels);
  const gchar *how = "class 0 takes the first";

  if (offset > 0 && labels->numbered && !used->pdata[0])
    how = "the ids start at 1, so class 0 takes id 1";
  else if (offset > 0)
    how = "the first is for the background, so class 0 takes the second";
  else if (offset < 0)
    how = "class 0 is taken for the background, so class 1 takes the first";
  else if (labels->numbered)
    how = "each class takes the name with its id";
  return g_strdup_printf ("%s, and the model %s: %s%s. Set label-offset in a description to line "
                          "them up otherwise.",
                          list, model, how,
                          used == labels->by_line ? ", counting blank lines as gaps" : "");
}

static const gchar *
suggest (guint count, guint n_classes)
{
  if ((count == 80 || count == 81) && (n_classes == 90 || n_classes == 91))
    return "This model numbers COCO's 80 classes with gaps: give a list that keeps the gaps, such "
           "as TensorFlow's mscoco_label_map.pbtxt";
  if (n_classes == 80 && (count == 90 || count == 91))
    return "This model numbers COCO's classes without gaps: give the list of 80 names";
  return "Set labels= to the list that the model was trained with";
}

GPtrArray *
tpu_labels_fit (const TpuLabels *labels, guint n_classes, TpuBackground background, gchar **remark,
                GError **error)
{
  GPtrArray *const lists[] = { labels->names, labels->by_line };
  g_autofree gchar *subject = describe (labels);
  GPtrArray *names = labels->names;

  *remark = NULL;
  if (n_classes == 0 && labels->by_line) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS,
                 "%s, with blank lines that may or may not stand for classes, and the model does "
                 "not state how many it has. Remove those lines, or write n/a on them.",
                 subject);
    return NULL;
  }
  for (GPtrArray *const *list = lists; list < lists + (labels->by_line ? 2 : 1); list++) {
    guint count = (*list)->len;
    gint offset;

    if (!(ends_with_spare (*list) &&
          find_offset (*list, count - 1, n_classes, background, &offset)) &&
        !find_offset (*list, count, n_classes, background, &offset))
      continue;
    if (offset != 0 || count != n_classes || *list != names ||
        (background == TPU_BACKGROUND_FIRST && !starts_with_background (names)) ||
        (labels->numbered && !names->pdata[0] && background == TPU_BACKGROUND_NONE))
      *remark = explain (labels, *list, n_classes, offset);
    names = shift (*list, offset);
    if (n_classes > 0)
      g_ptr_array_set_size (names, (gint) n_classes);
    return names;
  }

  /* A list that skips some ids may skip the last ones too. */
  if (labels->numbered && names->pdata[0] && g_ptr_array_find (names, NULL, NULL) &&
      names->len < n_classes) {
    *remark = explain (labels, names, n_classes, 0);
    return shift (names, 0);
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS,
               "%s, but the model has %u classes. %s, or set label-offset in a description to use "
               "this one as it is.",
               subject, n_classes, suggest (names->len, n_classes));
  return NULL;
}
