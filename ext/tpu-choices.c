/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-choices.h"

static gchar *
list_choices (const TpuOptionChoice *choices, guint n_choices)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < n_choices; i++) {
    g_autofree gchar *values = g_strjoinv ("|", (gchar **) choices[i].values);
    g_string_append_printf (text, "%s%s=%s", i > 0 ? ", " : "", choices[i].name, values);
  }
  return g_string_free (text, FALSE);
}

static gboolean
parse_value (const TpuOptionChoice *choice, const gchar *value, guint *chosen, GError **error)
{
  for (*chosen = 0; choice->values[*chosen]; (*chosen)++) {
    if (g_ascii_strcasecmp (choice->values[*chosen], value) == 0)
      return TRUE;
  }

  g_autofree gchar *values = g_strjoinv (", ", (gchar **) choice->values);
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "The option '%s' cannot be '%s'. Set it to one of: %s.", choice->name, value,
               values);
  return FALSE;
}

gboolean
tpu_choices_parse (const TpuLoadSettings *settings, const gchar *runtime,
                   const TpuOptionChoice *choices, guint n_choices, guint *chosen,
                   GHashTable *others, GError **error)
{
  GHashTableIter iter;
  gpointer name, value;

  memset (chosen, 0, n_choices * sizeof *chosen);
  if (!settings->options)
    return TRUE;

  g_hash_table_iter_init (&iter, settings->options);
  while (g_hash_table_iter_next (&iter, &name, &value)) {
    guint i = 0;

    while (i < n_choices && !g_str_equal (choices[i].name, name))
      i++;

    if (i < n_choices) {
      if (!parse_value (&choices[i], value, &chosen[i], error))
        return FALSE;
    } else if (others) {
      g_hash_table_insert (others, g_strdup (name), g_strdup (value));
    } else {
      g_autofree gchar *known = list_choices (choices, n_choices);
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "%s has no option '%s' on the device '%s'. Its options are: %s.", runtime,
                   (const gchar *) name, settings->device, known);
      return FALSE;
    }
  }
  return TRUE;
}
