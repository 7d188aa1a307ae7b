/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-class-filter.h"

struct _TpuClassFilter {
  gboolean admits_all, lacked_labels;
  GHashTable *numbers;
  GHashTable *labels;   /* case-folded */
  GHashTable *verdicts; /* by interned label, since folding one takes longer than tracking it */
};

TpuClassFilter *
tpu_class_filter_new (const gchar *const *names)
{
  TpuClassFilter *filter = g_new0 (TpuClassFilter, 1);

  filter->numbers = g_hash_table_new (NULL, NULL);
  filter->labels = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  filter->verdicts = g_hash_table_new (NULL, NULL);
  filter->admits_all = !names[0];
  for (; *names; names++) {
    gint64 number;

    filter->admits_all |= g_ascii_strcasecmp (*names, "all") == 0;
    if (g_ascii_string_to_signed (*names, 10, 0, G_MAXINT, &number, NULL))
      g_hash_table_add (filter->numbers, GINT_TO_POINTER (number));
    else
      g_hash_table_add (filter->labels, g_utf8_casefold (*names, -1));
  }
  return filter;
}

void
tpu_class_filter_free (TpuClassFilter *filter)
{
  g_hash_table_unref (filter->numbers);
  g_hash_table_unref (filter->labels);
  g_hash_table_unref (filter->verdicts);
  g_free (filter);
}

gboolean
tpu_class_filter_admits (TpuClassFilter *filter, const TpuClass *what)
{
  gpointer verdict;

  if (filter->admits_all || g_hash_table_contains (filter->numbers, GINT_TO_POINTER (what->index)))
    return TRUE;
  if (!what->label) {
    filter->lacked_labels |= g_hash_table_size (filter->labels) > 0;
    return FALSE;
  }
  if (!g_hash_table_lookup_extended (filter->verdicts, what->label, NULL, &verdict)) {
    g_autofree gchar *folded = g_utf8_casefold (what->label, -1);

    verdict = GINT_TO_POINTER (g_hash_table_contains (filter->labels, folded));
    g_hash_table_insert (filter->verdicts, (gpointer) what->label, verdict);
  }
  return GPOINTER_TO_INT (verdict);
}

gboolean
tpu_class_filter_lacked_labels (const TpuClassFilter *filter)
{
  return filter->lacked_labels;
}
