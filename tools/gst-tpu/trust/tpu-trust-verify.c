/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-commands.h"

#include "store/tpu-bundle.h"
#include "store/tpu-file.h"
#include "store/tpu-minisign.h"
#include "store/tpu-seal.h"

typedef struct {
  GArray *public_keys;
  TpuKey *key; /* (nullable) */
} Keys;

/* What is known of a file with a good signature. */
typedef struct {
  GBytes *bytes;
  gchar *comment;
  const TpuPublicKey *signer;
} Verdict;

static void
verdict_clear (Verdict *verdict)
{
  g_clear_pointer (&verdict->bytes, g_bytes_unref);
  g_free (verdict->comment);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Verdict, verdict_clear)

static gboolean
check_file (const Keys *keys, const gchar *path, Verdict *verdict, GError **error)
{
  g_autoptr (GBytes) clear = NULL;

  if (!(verdict->bytes = tpu_file_read (path, "file", TPU_MAX_MODEL_SIZE, error)) ||
      !(verdict->comment = tpu_minisign_verify_file (keys->public_keys, verdict->bytes, path,
                                                     &verdict->signer, error)))
    return FALSE;
  if (!keys->key || !tpu_seal_detect (verdict->bytes))
    return TRUE;
  clear = tpu_seal_open (keys->key, verdict->bytes, path, error);
  return clear != NULL;
}

static gboolean
check_bundle (const Keys *keys, const gchar *model_path, const gchar *comment, GError **error)
{
  g_autoptr (GHashTable) bundle = NULL;
  g_autoptr (GList) paths = NULL;

  if (!tpu_bundle_parse (comment, model_path, &bundle, error))
    return FALSE;
  paths = bundle ? g_hash_table_get_keys (bundle) : NULL;
  for (const GList *path = paths; path; path = path->next) {
    g_auto (Verdict) verdict = { 0 };

    if (!check_file (keys, path->data, &verdict, error) ||
        !tpu_bundle_check (bundle, path->data, verdict.bytes, error)) {
      g_prefix_error (error, "A file that was signed together with '%s' fails. ", model_path);
      return FALSE;
    }
  }
  return TRUE;
}

static gboolean
report_file (const Keys *keys, const gchar *path, GString *report, gboolean json)
{
  g_auto (Verdict) verdict = { 0 };
  g_autoptr (GError) error = NULL;
  gboolean verified = check_file (keys, path, &verdict, &error) &&
                      check_bundle (keys, path, verdict.comment, &error);

  tpu_json_begin_object (report, NULL);
  tpu_json_add_text (report, "file", path);
  tpu_json_add_flag (report, "verified", verified);
  if (verified) {
    g_autofree gchar *id = tpu_minisign_format_id (verdict.signer->id);

    tpu_json_add_text (report, "key_id", id);
    tpu_json_add_text (report, "trusted_comment", verdict.comment);
    tpu_json_add_flag (report, "sealed", tpu_seal_detect (verdict.bytes));
    if (!json) {
      tpu_command_print ("%s: verified, by the key %s", path, id);
      tpu_command_print ("  Trusted comment: %s", verdict.comment);
    }
  } else {
    tpu_json_add_text (report, "error", error->message);
    tpu_command_say ("%s", error->message);
  }
  tpu_json_end_object (report);
  return verified;
}

gint
tpu_command_verify (gchar **args)
{
  g_autofree gchar *trusted_key = NULL, *key_file = NULL;
  gboolean json = FALSE, verified = TRUE;
  const GOptionEntry entries[] = {
    { "trusted-key", 0, 0, G_OPTION_ARG_FILENAME, &trusted_key,
      "The public key, as a file or as its text", "KEY" },
    { "key-file", 0, 0, G_OPTION_ARG_FILENAME, &key_file,
      "Check too that sealed files open with this key", "FILE" },
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    { NULL },
  };
  g_auto (GStrv) words = g_strdupv (args);
  g_autoptr (GString) report = tpu_command_begin_json ();
  g_autoptr (GArray) public_keys = NULL;
  g_autoptr (GPtrArray) files = NULL;
  g_autoptr (TpuKey) key = NULL;
  g_autoptr (GError) error = NULL;

  if (!tpu_command_parse (&words, "FILE...", entries))
    return TPU_EXIT_USAGE;
  if (!(files = tpu_command_list_files (words, &error)))
    return tpu_command_fail (error);
  if (!trusted_key)
    return tpu_command_misuse ("Give the public key with --trusted-key.");
  if (!(public_keys = tpu_minisign_read_keys (trusted_key, &error)) ||
      (key_file && !(key = tpu_key_read (key_file, &error))))
    return tpu_command_fail (error);

  tpu_json_begin_list (report, "files");
  for (guint i = 0; i < files->len; i++)
    verified &= report_file (&(Keys){ public_keys, key }, files->pdata[i], report, json);
  tpu_json_end_list (report);
  if (json)
    tpu_command_print_json (report);
  return verified ? TPU_EXIT_OK : TPU_EXIT_FAILED;
}
