/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-inspect.h"

#include "base/tpu-error.h"
#include "infer/tpu-sizes.h"
#include "model/tpu-model-folder.h"
#include "store/tpu-address.h"
#include "store/tpu-trust.h"
#include "tpu-commands.h"
#include "tpu-inspect-try.h"
#include "tpu-model-options.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PLAIN G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+./:,="

/* What --write-description was given, whose callback has no data of its own: "" for nothing. */
static gchar *destination;

static void
append_word (GString *line, const gchar *before, const gchar *word)
{
  g_autofree gchar *quoted = word[strspn (word, PLAIN)] ? g_shell_quote (word) : g_strdup (word);

  g_string_append_printf (line, "%s%s", before, quoted);
}

/* Quoted once for gst-launch, and once for the shell. */
static void
append_property (GString *line, const gchar *name, const gchar *value)
{
  g_autoptr (GString) text = g_string_new (value);

  if (!value)
    return;
  if (value[strspn (value, PLAIN)] || strpbrk (value, ",=")) {
    g_string_replace (text, "\\", "\\\\", 0);
    g_string_replace (text, "\"", "\\\"", 0);
    g_string_append_c (g_string_prepend_c (text, '"'), '"');
  }
  g_string_append_printf (line, " %s", name);
  append_word (line, "=", text->str);
}

static gchar *
make_pipeline (const TpuModelConfig *config, gboolean is_raw)
{
  GString *line = g_string_new ("gst-launch-1.0 videotestsrc num-buffers=10 ! tpuinfer");
  g_autofree gchar *family = config->decoder ? g_ascii_strdown (config->decoder, -1) : NULL;
  g_autofree gchar *backend = config->backend ? g_ascii_strdown (config->backend, -1) : NULL;
  g_autofree gchar *model = tpu_address_show_if_uri (config->model);
  TpuModelConfig shown = *config;
  const TpuSetting *setting;

  shown.model = model;
  shown.decoder = is_raw ? "none" : family;
  shown.backend = backend;
  for (guint i = 0; (setting = tpu_setting_get (i)); i++) {
    if (setting->most == 0)
      append_property (line, setting->name, TPU_CONFIG_TEXT (&shown, setting));
  }
  append_property (line, "attach-tensors", is_raw ? "true" : NULL);
  /* The results alone go to standard output. With -q, gst-launch would keep warnings to itself. */
  g_string_append (line, " ! tpumeta location=/dev/fd/3 ! fakesink 3>&1 >&2");
  return g_string_free (line, FALSE);
}

static gchar *
make_command (const TpuModelConfig *config, const GArray *inputs)
{
  GString *line = g_string_new (NULL);
  g_autofree gchar *model = tpu_address_show_if_uri (config->model);

  append_word (line, "gst-tpu run ", model);
  if (config->trusted_key)
    append_word (line, " --trusted-key ", config->trusted_key);
  if (config->key_file)
    append_word (line, " --key-file ", config->key_file);
  for (guint i = 0; i < inputs->len; i++) {
    append_word (line, " --input ", g_array_index (inputs, TpuLayer, i).name);
    g_string_append_printf (line, "=input%u.npy", i);
  }
  return g_string_free (line, FALSE);
}

/* Returns: (transfer full) (nullable): where it went */
static gchar *
write_description (const GArray *account, const gchar *model, GError **error)
{
  g_autofree gchar *found = tpu_model_folder_find (model, NULL);
  g_autofree gchar *path =
      *destination ? g_strdup (destination) : g_strconcat (found, ".description", NULL);
  g_autofree gchar *folder = g_path_get_dirname (path);
  g_autofree gchar *text = tpu_account_to_description (account, folder);
  FILE *file = fopen (path, "wxe");

  if (!file && errno == EEXIST) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
                 "'%s' exists, and may have been edited. Remove it, or name another file with "
                 "--write-description=FILE.",
                 path);
    return NULL;
  }
  if (!file || (fputs (text, file) < 0) + (fclose (file) != 0) > 0) {
    tpu_set_write_error (error, path);
    if (file)
      unlink (path);
    return NULL;
  }
  return g_steal_pointer (&path);
}

static gint
show (TpuInspection report, const TpuModelConfig *config, gboolean json)
{
  g_autoptr (GArray) account = report.decoder ? tpu_account_new (report.decoder, config) : NULL;
  g_autofree gchar *written = NULL;
  g_autoptr (GError) error = NULL;

  if (g_strcmp0 (destination, "-") == 0) {
    g_autofree gchar *text = tpu_account_to_description (account, NULL);

    fputs (text, stdout);
    return TPU_EXIT_OK;
  }
  if (destination && !(written = write_description (account, config->model, &error)))
    return tpu_command_fail (error);
  report.account = account;
  report.written = written;
  (json ? tpu_inspect_print_json : tpu_inspect_print_text) (&report);
  return TPU_EXIT_OK;
}

/* A compiled model has layers to show even if it cannot load. */
static gint
show_refused (const TpuModelConfig *config, const GError *refusal, gboolean json)
{
  g_autoptr (TpuTrust) trust = tpu_trust_new (config->trusted_key, config->key_file, NULL);
  g_autoptr (GBytes) bytes = trust ? tpu_trust_read_model (trust, config->model, NULL) : NULL;
  g_auto (TpuSignature) signature = { 0 };
  TpuInspection report = { tpu_vision_model_make_name (config->model, FALSE),
                           .signature = &signature, .problem = refusal };

  tpu_signature_init (&signature);
  if (!bytes || !(report.backend = tpu_model_read_layers (bytes, config->model, &signature)))
    return tpu_command_fail (refusal);
  return show (report, config, json);
}

/* Loads the model at that size, since only that shows whether it can have it. */
static TpuSize
find_wide_size (TpuVisionModel *model)
{
  const TpuSize own = tpu_decoder_get_size (model->decoder), picture = { 1920, 1080 };
  g_autoptr (GArray) pictures = g_array_new (FALSE, FALSE, sizeof (TpuSize));
  g_autoptr (TpuVisionModel) sized = NULL;
  TpuSize size;

  size =
      tpu_decoder_choose_size (model->decoder, NULL, g_array_append_vals (pictures, &picture, 1));
  if (model->follows_picture && !tpu_size_equal (size, own))
    sized = tpu_vision_model_fit (model, size, 0, NULL);
  return sized ? tpu_decoder_get_size (sized->decoder) : own;
}

static gint
inspect (TpuModelConfig config, gboolean json)
{
  static const TpuModelSettings detached = { .detached = TRUE };
  g_autoptr (GError) error = NULL, problem = NULL;
  g_autofree gchar *pipeline = NULL, *command = NULL;
  g_autoptr (TpuVisionModel) loaded = NULL, raw = NULL;

  config.instances = 1;
  if (!(loaded = tpu_vision_model_open_any (&config, &detached, &problem, &error)))
    return show_refused (&config, error, json);
  /* Any model has layers to show, but what the user gave with it has to be right. */
  if (problem && (config.labels || config.description || config.decoder || config.preprocess ||
                  problem->code == TPU_ERROR_UNTRUSTED))
    return tpu_command_fail (problem);

  if (g_error_matches (problem, TPU_ERROR, TPU_ERROR_DECODER)) {
    TpuModelConfig undecoded = config;

    undecoded.decoder = "none";
    raw = tpu_vision_model_open (&undecoded, &detached, NULL);
  }
  /* With tpuconvert it may yet run, so all else is shown. */
  if (!problem)
    tpu_decoder_check_input (loaded->decoder, NULL, &problem);
  if (!problem || raw)
    pipeline = make_pipeline (&config, raw != NULL);
  if (!loaded->decoder)
    command = make_command (&config, tpu_model_get_signature (loaded->model)->inputs);
  return show ((TpuInspection){ loaded->name, tpu_model_get_backend_name (loaded->model),
                                tpu_model_get_signature (loaded->model), loaded->decoder,
                                .problem = problem,
                                .precision = tpu_model_get_precision (loaded->model),
                                .pipeline = pipeline, .command = command,
                                .wide_size = problem ? (TpuSize){ 0 } : find_wide_size (loaded) },
               &config, json);
}

static gboolean
on_write (const gchar *option, const gchar *value, gpointer data, GError **error)
{
  g_free (destination);
  destination = g_strdup (value ? value : "");
  return TRUE;
}

gint
tpu_command_inspect (gchar **args)
{
  g_auto (TpuModelConfig) options = { 0 };
  g_autofree gchar *picture = NULL;
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    { "write-description", 0, G_OPTION_FLAG_OPTIONAL_ARG | G_OPTION_FLAG_FILENAME,
      G_OPTION_ARG_CALLBACK, on_write, "Save one to edit: by default beside the model; - prints it",
      "FILE" },
    TPU_TEXT_OPTION ("try", picture, "Show what each --preprocess makes of it", "PICTURE"),
    TPU_DECODER_OPTIONS (options),
    tpu_model_option (&options, "device"),
    TPU_ENGINE_OPTIONS (options),
    TPU_KEY_OPTIONS (options),
    TPU_FLAG_OPTION ("json", json, "Print JSON"),
    { NULL },
  };
  g_auto (GStrv) words = g_strdupv (args);
  g_autofree gchar *model = NULL;
  g_autoptr (GError) error = NULL;

  if (!tpu_command_parse (&words, "", entries))
    return TPU_EXIT_USAGE;
  /* In "--write-description MODEL", the option took the model for its file. */
  if (!words[1] && destination && g_strv_contains ((const gchar **) args, "--write-description")) {
    model = destination;
    destination = g_strdup ("");
  } else {
    model = g_strdup (words[1]);
  }
  if (!model || !*model || (words[1] && words[2]))
    tpu_set_usage_error (&error, "Give one MODEL.");
  else if (destination && !*destination && tpu_source_is_address (model))
    tpu_set_usage_error (&error, "A server's model has no folder. Give --write-description=FILE.");
  else if (picture && (destination || options.preprocess))
    tpu_set_usage_error (
        &error, "--try runs every preset. Leave out --preprocess and --write-description.");
  else if (json && g_strcmp0 (destination, "-") == 0)
    tpu_set_usage_error (
        &error, "A description is not JSON. Give --write-description=FILE, or leave out --json.");
  options.model = g_steal_pointer (&model);
  if (error)
    return tpu_command_fail (error);
  return picture ? tpu_inspect_try (&options, picture, json) : inspect (options, json);
}
