/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-commands.h"

#include "base/tpu-error.h"
#include "store/tpu-file.h"
#include "store/tpu-seal.h"

/* Only what can be made again is ever replaced: never a key, or the model itself. */
static gboolean
check_output (const gchar *path, gboolean force, GError **error)
{
  g_autofree gchar *shown = g_filename_display_name (path);
  g_autoptr (GBytes) old = NULL;
  gboolean is_sealed;

  if (!g_file_test (path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
    return TRUE;
  old = tpu_file_read (path, "output", TPU_MAX_MODEL_SIZE, NULL);
  is_sealed = old && tpu_seal_detect (old);
  if (is_sealed && force)
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE, "'%s' exists%s. Give another --output%s.", shown,
               is_sealed ? "" : ", and only a sealed file is ever replaced",
               is_sealed ? ", or --force to replace it" : "");
  return FALSE;
}

static gboolean
seal (const gchar *path, const gchar *key_file, const gchar *output, GError **error)
{
  g_autoptr (TpuKey) key = tpu_key_read (key_file, error);
  g_autofree gchar *shown = g_filename_display_name (path);
  g_autoptr (GBytes) clear = NULL, sealed = NULL;

  if (!key ||
      !(clear = tpu_file_read (path, "model", TPU_MAX_MODEL_SIZE - TPU_SEAL_OVERHEAD, error)))
    return FALSE;
  if (tpu_seal_detect (clear)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "'%s' is sealed already. Give the file that it was made from.", shown);
    return FALSE;
  }
  sealed = tpu_seal_make (key, clear, error);
  return sealed && g_file_set_contents (output, g_bytes_get_data (sealed, NULL),
                                        (gssize) g_bytes_get_size (sealed), error);
}

gint
tpu_command_seal (gchar **args)
{
  g_autofree gchar *key_file = NULL, *output = NULL;
  gboolean force = FALSE, json = FALSE;
  const GOptionEntry entries[] = {
    { "key-file", 0, 0, G_OPTION_ARG_FILENAME, &key_file,
      "The key, from 'gst-tpu keygen --key-file'", "FILE" },
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
      "Where to save it (MODEL" TPU_SEAL_SUFFIX ")", "FILE" },
    { "force", 'f', 0, G_OPTION_ARG_NONE, &force, "Replace a sealed file that is there", NULL },
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    { NULL },
  };
  g_auto (GStrv) words = g_strdupv (args);
  g_autoptr (GString) report = tpu_command_begin_json ();
  g_autoptr (GError) error = NULL;

  if (!tpu_command_parse (&words, "MODEL", entries))
    return TPU_EXIT_USAGE;
  if (!key_file)
    return tpu_command_misuse ("Give the key with --key-file.");
  if (!output)
    output = g_strconcat (words[1], TPU_SEAL_SUFFIX, NULL);
  if (!check_output (output, force, &error) || !seal (words[1], key_file, output, &error))
    return tpu_command_fail (error);

  tpu_json_add_text (report, "file", words[1]);
  tpu_json_add_text (report, "output", output);
  if (json) {
    tpu_command_print_json (report);
  } else {
    tpu_command_print ("Wrote %s", output);
    puts ("If devices check signatures, sign this file, not the original.");
  }
  return TPU_EXIT_OK;
}
