/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-fact-sources.h"

#include "runtime/tpu-error.h"
#include "store/tpu-seal.h"
#include "tpu-text.h"

#include <math.h>
#include <string.h>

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
  g_autofree gchar *text = tpu_text_read (trust, path, what, error);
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

gchar *
tpu_facts_find_beside (const TpuTrust *trust, const gchar *model_path, const gchar *suffix)
{
  g_autofree gchar *clear = model_path ? tpu_seal_strip_suffix (model_path) : NULL;
  const gchar *dot = clear ? strrchr (clear, '.') : NULL;
  g_autofree gchar *stem =
      dot && !strchr (dot, G_DIR_SEPARATOR) ? g_strndup (clear, dot - clear) : NULL;
  const gchar *bases[] = { model_path, clear, stem, NULL };

  for (guint i = 0; bases[i]; i++) {
    g_autofree gchar *path = g_strconcat (bases[i], suffix, NULL);
    gchar *found = tpu_trust_find_file (trust, path);

    if (found)
      return found;
  }
  return NULL;
}

TpuFacts *
tpu_facts_gather (const TpuTrust *trust, const gchar *path, GBytes *model,
                  const TpuSignature *signature, const gchar *description, GError **error)
{
  g_autoptr (TpuFacts) facts = g_new0 (TpuFacts, 1);
  g_autofree gchar *modelinfo = tpu_facts_find_beside (trust, path, ".modelinfo");
  gboolean has_metadata;

  facts->warnings = g_ptr_array_new_with_free_func (g_free);
  facts->description_path =
      description ? g_strdup (description) : tpu_facts_find_beside (trust, path, ".description");

  has_metadata = tpu_facts_read_tflite (facts, model);
  has_metadata |= tpu_facts_read_ultralytics (facts, model, signature->properties);
  if (path && !has_metadata && !tpu_facts_read_hugging_face (facts, trust, path, error))
    return NULL;
  if (modelinfo && !tpu_facts_read_modelinfo (facts, trust, modelinfo, signature, error))
    return NULL;
  if (facts->description_path &&
      !tpu_facts_read_description (facts, trust, facts->description_path, error))
    return NULL;
  return g_steal_pointer (&facts);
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
  g_free (facts->task_name);
  g_free (facts->labels_path);
  g_free (facts->description_path);
  g_clear_pointer (&facts->description, g_key_file_unref);
  g_free (facts);
}
