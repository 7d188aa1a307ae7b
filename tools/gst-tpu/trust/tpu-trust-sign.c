/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-commands.h"

#include "base/tpu-error.h"
#include "model/tpu-model-folder.h"
#include "store/tpu-bundle.h"
#include "store/tpu-file.h"
#include "tpu-password.h"
#include "tpu-signing-key.h"

#include <string.h>

typedef struct {
  const TpuSigningKey *key;
  const gchar *comment; /* (nullable) */
  const gchar *bundle;  /* (nullable): more fields for the comment */
} Signer;

static TpuSigningKey *
open_key (const gchar *path, const gchar *password_file, GError **error)
{
  g_autoptr (GBytes) bytes = tpu_file_read_secret (path, "secret key", error);
  g_autoptr (TpuSigningKey) key = bytes ? tpu_signing_key_parse (bytes, path, error) : NULL;
  g_autoptr (GBytes) password = NULL;

  if (!key || !tpu_signing_key_is_locked (key))
    return g_steal_pointer (&key);
  if (!password_file && !tpu_password_can_ask ()) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "The secret key has a password, and there is no terminal to ask on. Give "
                         "--password-file FILE, or - for standard input.");
    return NULL;
  }
  password = tpu_password_read (password_file, FALSE, error);
  return password && tpu_signing_key_unlock (key, password, error) ? g_steal_pointer (&key) : NULL;
}

/* A shell sorts a model's description before it. */
static gboolean
put_model_first (GPtrArray *files, GError **error)
{
  gboolean has_model = FALSE;

  for (guint i = 0; i < files->len; i++) {
    if (!tpu_is_named_as_model (files->pdata[i]))
      continue;
    if (has_model)
      return tpu_set_usage_error (error,
                                  "--together takes one model, but '%s' and '%s' are both "
                                  "models. Sign each with its own side files.",
                                  (gchar *) files->pdata[0], (gchar *) files->pdata[i]);
    has_model = TRUE;
    g_ptr_array_insert (files, 0, g_ptr_array_steal_index (files, i));
  }
  return TRUE;
}

/* Returns: (transfer full) (nullable): the fields that tie the other @files to the first */
static gchar *
describe_bundle (const GPtrArray *files, GError **error)
{
  g_autoptr (GString) fields = g_string_new (NULL);

  tpu_bundle_begin (fields, files->pdata[0]);
  for (guint i = 1; i < files->len; i++) {
    g_autoptr (GBytes) bytes =
        tpu_file_read (files->pdata[i], "side file", TPU_MAX_MODEL_SIZE, error);

    if (!bytes)
      return NULL;
    tpu_bundle_add (fields, files->pdata[0], files->pdata[i], bytes);
  }
  return g_strdup (fields->str);
}

/* By default, what minisign writes. */
static gchar *
make_comment (const Signer *signer, const gchar *path)
{
  g_autofree gchar *name = g_path_get_basename (path);
  g_autofree gchar *usual =
      g_strdup_printf ("timestamp:%" G_GINT64_FORMAT "\tfile:%s\thashed",
                       g_get_real_time () / G_USEC_PER_SEC, g_strdelimit (name, "\t\r\n", ' '));

  return g_strconcat (signer->comment ? signer->comment : usual, signer->bundle, NULL);
}

/* Keys begin as signatures do, but have no trusted comment. */
static gboolean
check_output (const gchar *path, GError **error)
{
  g_autoptr (GBytes) old = tpu_file_read (path, "signature", TPU_MAX_MODEL_SIZE, NULL);
  const gchar *mark = "\ntrusted comment: ";

  if (!old || memmem (g_bytes_get_data (old, NULL), g_bytes_get_size (old), mark, strlen (mark)))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
               "'%s' exists, and only a signature is ever replaced. Move it away.", path);
  return FALSE;
}

static gboolean
sign_file (const Signer *signer, const gchar *path, const gchar *output, GError **error)
{
  g_autoptr (GBytes) bytes = tpu_file_read (path, "file", TPU_MAX_MODEL_SIZE, error);
  g_autofree gchar *comment = make_comment (signer, path);
  g_autofree gchar *text = bytes ? tpu_signing_key_sign (signer->key, bytes, comment, error) : NULL;

  return text && check_output (output, error) && g_file_set_contents (output, text, -1, error);
}

static gint
sign_files (Signer signer, const GPtrArray *files, gboolean json)
{
  g_autoptr (GString) report = tpu_command_begin_json ();
  gint status = TPU_EXIT_OK;

  tpu_json_begin_list (report, "files");
  for (guint i = 0; i < files->len; i++) {
    g_autofree gchar *output = g_strconcat (files->pdata[i], TPU_SIGNATURE_SUFFIX, NULL);
    g_autoptr (GError) error = NULL;

    if (!sign_file (&signer, files->pdata[i], output, &error)) {
      tpu_command_say ("%s", error->message);
      status = TPU_EXIT_FAILED;
    } else if (!json) {
      tpu_command_print ("Wrote %s", output);
    }
    signer.bundle = NULL;

    tpu_json_begin_object (report, NULL);
    tpu_json_add_text (report, "file", files->pdata[i]);
    tpu_json_add_text (report, error ? "error" : "signature", error ? error->message : output);
    tpu_json_end_object (report);
  }
  tpu_json_end_list (report);
  if (json)
    tpu_command_print_json (report);
  return status;
}

gint
tpu_command_sign (gchar **args)
{
  g_autofree gchar *secret = NULL, *password_file = NULL, *comment = NULL, *bundle = NULL;
  gboolean together = FALSE, json = FALSE;
  const GOptionEntry entries[] = {
    { "secret-key", 's', 0, G_OPTION_ARG_FILENAME, &secret,
      "The key to sign with (" TPU_DEFAULT_SECRET_KEY ")", "FILE" },
    { "password-file", 0, 0, G_OPTION_ARG_FILENAME, &password_file,
      "Read its password from FILE; - is standard input", "FILE" },
    { "trusted-comment", 't', 0, G_OPTION_ARG_FILENAME, &comment,
      "A line that is signed with each file", "TEXT" },
    { "together", 0, 0, G_OPTION_ARG_NONE, &together,
      "Tie the model among the FILEs to the others as its only side files", NULL },
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    { NULL },
  };
  g_auto (GStrv) words = g_strdupv (args);
  g_autoptr (TpuSigningKey) key = NULL;
  g_autoptr (GPtrArray) files = NULL;
  g_autoptr (GError) error = NULL;

  if (!tpu_command_parse (&words, "FILE...", entries))
    return TPU_EXIT_USAGE;
  if (!(files = tpu_command_list_files (words, &error)))
    return tpu_command_fail (error);
  if ((together &&
       !(put_model_first (files, &error) && (bundle = describe_bundle (files, &error)))) ||
      !(key = open_key (secret ? secret : TPU_DEFAULT_SECRET_KEY, password_file, &error)))
    return tpu_command_fail (error);
  return sign_files ((Signer){ key, comment, bundle }, files, json);
}
