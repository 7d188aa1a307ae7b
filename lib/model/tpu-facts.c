/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-fact-sources.h"

#include "base/tpu-error.h"

#include <math.h>

gboolean
tpu_facts_set_normalisation (TpuFacts *facts, const gdouble mean[3], const gdouble std[3])
{
  for (guint i = 0; i < 3; i++) {
    if (!(fabs (mean[i]) <= G_MAXFLOAT && fabs (std[i]) <= G_MAXFLOAT &&
          fabs (std[i]) >= G_MINFLOAT))
      return FALSE;
  }
  for (guint i = 0; i < 3; i++) {
    facts->input.mean[i] = mean[i];
    facts->input.std[i] = std[i];
  }
  facts->input.has_mean = facts->input.has_std = TRUE;
  return TRUE;
}

void
tpu_facts_take_labels (TpuFacts *facts, TpuLabels *labels, const GError *cause)
{
  if (labels) {
    g_clear_pointer (&facts->labels, tpu_labels_free);
    facts->labels = labels;
  } else if (cause) {
    tpu_facts_warn (facts, "The model's own labels are not used; set labels= instead. %s",
                    cause->message);
  }
}

void
tpu_facts_set_text (gchar **field, const gchar *text)
{
  g_free (*field);
  *field = g_utf8_make_valid (text, -1);
}

void
tpu_facts_warn (TpuFacts *facts, const gchar *format, ...)
{
  g_autofree gchar *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  g_ptr_array_add (facts->warnings, g_utf8_make_valid (text, -1));
}

GKeyFile *
tpu_facts_load_key_file (const TpuTrust *trust, const gchar *path, const gchar *what,
                         GError **error)
{
  g_autofree gchar *text = tpu_trust_read_text (trust, path, what, error);
  g_autofree gchar *shown = g_filename_display_name (path);
  g_autoptr (GKeyFile) file = g_key_file_new ();
  g_autoptr (GError) cause = NULL;

  if (!text)
    return NULL;
  if (g_key_file_load_from_data (file, text, -1, G_KEY_FILE_KEEP_TRANSLATIONS, &cause))
    return g_steal_pointer (&file);
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "Cannot read the %s '%s': %s. Write each line as [group], key=value or # comment.",
               what, shown, cause->message);
  return NULL;
}

void
tpu_facts_free (TpuFacts *facts)
{
  for (guint i = 0; i < TPU_N_ROLES; i++)
    g_free (facts->layers[i]);
  g_clear_pointer (&facts->coding.anchors, g_array_unref);
  g_clear_pointer (&facts->keypoint_names, g_ptr_array_unref);
  g_clear_pointer (&facts->labels, tpu_labels_free);
  g_ptr_array_unref (facts->warnings);
  g_free (facts->family);
  g_free (facts->module_name);
  g_free (facts->task_name);
  g_free (facts->labels_path);
  g_free (facts->description_path);
  g_clear_pointer (&facts->description, g_key_file_unref);
  g_free (facts);
}
