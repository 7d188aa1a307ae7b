/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Lines a list of names up with a model's classes. A shift is always remarked on. */

#include "tpu-labels.h"

#include "base/tpu-error.h"

/* TensorFlow's ImageNet classifiers put a background class before the thousand. */
#define IMAGENET_WITH_BACKGROUND 1001

static GPtrArray *
shift (const TpuLabelReading *reading, gint offset)
{
  GPtrArray *names = g_ptr_array_new ();

  for (gint i = offset; i < (gint) reading->names->len; i++)
    g_ptr_array_add (names, i < 0 ? NULL : reading->names->pdata[i]);
  return names;
}

GPtrArray *
tpu_labels_shift (const TpuLabels *labels, gint offset)
{
  return shift (&g_array_index (labels->readings, TpuLabelReading, 0), offset);
}

/* Whether the first entry names no class: a background row, a gap, or ids that start at 1. */
static gboolean
starts_with_background (const TpuLabelReading *reading)
{
  const gchar *first = reading->names->len > 0 ? reading->names->pdata[0] : NULL;

  return !first || tpu_label_is_background (first);
}

static gboolean
has_gaps (const TpuLabelReading *reading)
{
  for (guint i = 1; i < reading->names->len; i++) {
    if (!reading->names->pdata[i])
      return TRUE;
  }
  return FALSE;
}

static gboolean
find_offset (const TpuLabelReading *reading, guint n_classes, TpuBackground background,
             gint *offset)
{
  gboolean has_background = starts_with_background (reading);
  guint count = reading->names->len;

  *offset = 0;
  if (n_classes == 0) {
    if (background == TPU_BACKGROUND_NONE && has_background && count > 1)
      *offset = 1;
    else if (background == TPU_BACKGROUND_FIRST && !has_background)
      *offset = -1;
    return TRUE;
  }
  if (count == n_classes + 1 && has_background && background != TPU_BACKGROUND_FIRST)
    *offset = 1;
  else if (count + 1 == n_classes && !has_background &&
           (background != TPU_BACKGROUND_NONE || n_classes == IMAGENET_WITH_BACKGROUND))
    *offset = -1;
  return *offset != 0 || count == n_classes;
}

/* Returns: (transfer full): "There are 80 labels in 'a.txt', with ids from 1 to 90" */
static gchar *
describe (const TpuLabels *labels, const TpuLabelReading *reading)
{
  guint count = 0, lowest = 0;
  GString *text = g_string_new (NULL);

  for (guint i = reading->names->len; i-- > 0;) {
    if (reading->names->pdata[i] || !reading->numbered) {
      count++;
      lowest = i;
    }
  }
  g_string_printf (text, count == 1 ? "There is %u label in %s" : "There are %u labels in %s",
                   count, labels->origin);
  if (count < reading->names->len)
    g_string_append_printf (text, ", with ids from %u to %u", lowest, reading->names->len - 1);
  if (reading->remark)
    g_string_append_printf (text, ", %s", reading->remark);
  return g_string_free (text, FALSE);
}

static gchar *
explain (const TpuLabels *labels, const TpuLabelReading *reading, guint n_classes, gint offset)
{
  g_autofree gchar *model = n_classes > 0 ? g_strdup_printf ("has %u classes", n_classes)
                                          : g_strdup ("does not state how many classes it has");
  g_autofree gchar *list = describe (labels, reading);
  const gchar *how = "class 0 takes the first";

  if (offset > 0 && reading->numbered && !reading->names->pdata[0])
    how = "the ids start at 1, so class 0 takes id 1";
  else if (offset > 0)
    how = "the first is for the background, so class 0 takes the second";
  else if (offset < 0)
    how = "class 0 is taken for the background, so class 1 takes the first";
  else if (reading->numbered)
    how = "each class takes the name with its id";
  return g_strdup_printf ("%s, and the model %s: %s. Set label-offset in a description to line "
                          "them up otherwise.",
                          list, model, how);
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
  const TpuLabelReading *first = &g_array_index (labels->readings, TpuLabelReading, 0);
  g_autofree gchar *list = describe (labels, first);

  *remark = NULL;
  for (guint i = 0; i < labels->readings->len; i++) {
    const TpuLabelReading *reading = first + i;
    gint offset;

    if (!find_offset (reading, n_classes, background, &offset))
      continue;
    if (offset != 0 || n_classes == 0 || reading->remark ||
        (background == TPU_BACKGROUND_FIRST && !starts_with_background (reading)) ||
        (reading->numbered && !reading->names->pdata[0] && background == TPU_BACKGROUND_NONE))
      *remark = explain (labels, reading, n_classes, offset);
    return shift (reading, offset);
  }

  /* A list that skips some ids may skip the last ones too. */
  if (first->numbered && first->names->pdata[0] && has_gaps (first) &&
      first->names->len < n_classes) {
    *remark = explain (labels, first, n_classes, 0);
    return shift (first, 0);
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS,
               "%s, but the model has %u classes. %s, or set label-offset in a description to use "
               "this one as it is.",
               list, n_classes, suggest (first->names->len, n_classes));
  return NULL;
}
