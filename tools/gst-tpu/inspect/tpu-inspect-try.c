/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-inspect-try.h"

#include "base/tpu-error.h"
#include "base/tpu-json-reader.h"
#include "model/tpu-presets.h"
#include "tpu-commands.h"

#include <string.h>

#define ITEMS_SHOWN 3

/* Returns: (transfer full) (nullable): the line of results */
static gchar *
run_preset (const TpuModelConfig *config, const gchar *picture, const gchar *preset, GError **error)
{
  g_autoptr (GPtrArray) words = g_ptr_array_new_with_free_func (g_free);
  g_autofree gchar *output = NULL, *said = NULL;
  /* This process has turned the plugins off, and the other needs them. */
  g_auto (GStrv) environment = g_environ_unsetenv (g_get_environ (), "GST_REGISTRY_DISABLE");
  TpuModelConfig tried = *config;
  const TpuSetting *setting;
  const gchar *last;
  gint status;

  tried.preprocess = preset;
  g_ptr_array_add (words, g_strdup ("/proc/self/exe"));
  g_ptr_array_add (words, g_strdup ("run"));
  for (guint i = 0; (setting = tpu_setting_get (i)); i++) {
    if (setting->most == 0 && setting->value && TPU_CONFIG_TEXT (&tried, setting))
      g_ptr_array_add (
          words, g_strdup_printf ("--%s=%s", setting->name, TPU_CONFIG_TEXT (&tried, setting)));
  }
  g_ptr_array_add (words, g_strdup ("--"));
  g_ptr_array_add (words, g_strdup (config->model));
  g_ptr_array_add (words, g_strdup (picture));
  g_ptr_array_add (words, NULL);
  if (!g_spawn_sync (NULL, (gchar **) words->pdata, environment, 0, NULL, NULL, &output, &said,
                     &status, error))
    return NULL;
  last = strrchr (g_strchomp (output), '\n');
  if (status == 0 && *output && !last)
    return g_steal_pointer (&output);
  g_set_error (error, TPU_ERROR, TPU_ERROR_READ, "Cannot try the picture. %s",
               status == 0 ? "Give one picture, and not a video or a folder." : g_strchomp (said));
  return NULL;
}

static void
append_item (GString *line, JsonNode *item)
{
  const gchar *label = tpu_tree_string (tpu_tree_get (item, "label"));
  const gchar *text = tpu_tree_string (tpu_tree_get (item, "text"));
  JsonNode *score = tpu_tree_get (item, "score");

  if (JSON_NODE_HOLDS_VALUE (item)) {
    g_string_append_printf (line, "%.3g", tpu_tree_number (item, 0));
    return;
  }
  if (!score)
    score = tpu_tree_get (item, "share");
  if (!score) {
    g_autofree gchar *whole = json_to_string (item, FALSE);
    g_autofree gchar *start = g_utf8_substring (whole, 0, MIN (g_utf8_strlen (whole, -1), 90));

    g_string_append_printf (line, "%s%s", start, strlen (start) < strlen (whole) ? "..." : "");
    return;
  }
  /* Of a list of synonyms, the first is enough. */
  if (*label || *text)
    g_string_append_len (line, *text ? text : label, *text ? -1 : (gssize) strcspn (label, ","));
  else
    g_string_append_printf (line, "class %.0f", tpu_tree_number (tpu_tree_get (item, "class"), 0));
  g_string_append_printf (line, " %.2f", tpu_tree_number (score, 0));
}

static void
print_results (const gchar *preset, JsonNode *frame)
{
  static const gchar *const kinds[] = { "classes", "objects", "segments", "texts",
                                        "values",  "maps",    "embedding" };
  g_autoptr (GString) line = g_string_new (NULL);

  for (guint kind = 0; kind < G_N_ELEMENTS (kinds); kind++) {
    JsonNode *list = tpu_tree_get (frame, kinds[kind]);

    for (guint i = 0; i < MIN (tpu_tree_length (list), ITEMS_SHOWN); i++) {
      g_string_append (line, line->len > 0 ? ", " : "");
      append_item (line, tpu_tree_at (list, i));
    }
    if (tpu_tree_length (list) > ITEMS_SHOWN)
      g_string_append_printf (line, " and %u more", tpu_tree_length (list) - ITEMS_SHOWN);
  }
  tpu_command_print ("  preprocess=%-9s %s", preset, line->len > 0 ? line->str : "nothing");
}

gint
tpu_inspect_try (const TpuModelConfig *config, const gchar *picture, gboolean json)
{
  g_autoptr (GString) report = tpu_command_begin_json ();

  tpu_json_begin_list (report, "presets");
  for (TpuPresetId id = 0; id < TPU_N_PRESETS; id++) {
    const gchar *preset = tpu_preset_get (id)->name;
    g_autoptr (GError) error = NULL;
    g_autofree gchar *line = run_preset (config, picture, preset, &error);
    g_autoptr (JsonNode) frame = line ? tpu_tree_from_json (line, &error) : NULL;

    if (!frame)
      return tpu_command_fail (error);
    if (!json)
      print_results (preset, frame);
    tpu_json_begin_object (report, NULL);
    tpu_json_add_text (report, "preprocess", preset);
    g_string_append_printf (report, ",\"results\":%s", line);
    tpu_json_end_object (report);
  }
  tpu_json_end_list (report);
  if (json)
    tpu_command_print_json (report);
  else
    puts ("Choose the one whose answer is right. A high score alone proves nothing.");
  return TPU_EXIT_OK;
}
