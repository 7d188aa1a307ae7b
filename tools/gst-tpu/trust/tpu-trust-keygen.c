/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-commands.h"

#include "base/tpu-error.h"
#include "store/tpu-key.h"
#include "store/tpu-secret.h"
#include "tpu-password.h"
#include "tpu-signing-key.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

static gboolean
refuse (const gchar *path, gint code, GError **error)
{
  g_autofree gchar *shown = g_filename_display_name (path);

  g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE, "Cannot make '%s': %s. %s", shown,
               g_strerror (code),
               code == EEXIST ? "A key is never overwritten: choose another name, or move it away."
                              : "Choose a folder that exists and that this user may write to.");
  return FALSE;
}

/* Spares the user a password that would be typed for nothing. */
static gboolean
check_absent (const gchar *path, GError **error)
{
  GStatBuf status;

  return g_lstat (path, &status) != 0 || refuse (path, EEXIST, error);
}

static gboolean
create (const gchar *path, GBytes *content, gint mode, GError **error)
{
  gint fd = open (path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), code = 0;
  gssize size = (gssize) g_bytes_get_size (content), count;

  if (fd < 0)
    return refuse (path, errno, error);
  if ((count = write (fd, g_bytes_get_data (content, NULL), size)) != size)
    code = count < 0 ? errno : ENOSPC;
  else if (fsync (fd) != 0)
    code = errno;
  close (fd);
  if (code == 0)
    return TRUE;
  g_unlink (path);
  return refuse (path, code, error);
}

static gint
make_key_file (const gchar *path, gboolean json)
{
  g_autoptr (GBytes) content = tpu_key_generate ();
  g_autoptr (GString) report = tpu_command_begin_json ();
  g_autoptr (GError) error = NULL;

  if (!create (path, content, 0600, &error))
    return tpu_command_fail (error);
  tpu_json_add_text (report, "key_file", path);
  if (json)
    tpu_command_print_json (report);
  else
    printf ("Key file: %s\nKeep it secret, and keep a copy: nothing else opens what it seals.\n",
            path);
  return TPU_EXIT_OK;
}

static gboolean
lock (TpuSigningKey *key, const gchar *password_file, GError **error)
{
  g_autoptr (GBytes) password = tpu_password_read (password_file, TRUE, error);

  return password && tpu_signing_key_lock (key, password, error);
}

static gint
make_pair (const gchar *secret_path, const gchar *public_path, gboolean has_password,
           const gchar *password_file, gboolean json)
{
  g_autoptr (TpuSigningKey) key = tpu_signing_key_generate ();
  g_autoptr (GString) report = tpu_command_begin_json ();
  g_autoptr (GBytes) secret = NULL, public_file = NULL;
  g_autofree gchar *id = NULL, *line = NULL;
  g_autoptr (GError) error = NULL;
  TpuPublicKey public_key;
  gchar *text;

  tpu_signing_key_get_public (key, &public_key);
  id = tpu_minisign_format_id (public_key.id);
  line = g_base64_encode ((const guint8 *) &public_key, sizeof public_key);
  text = g_strdup_printf (TPU_UNTRUSTED_COMMENT " minisign public key %s\n%s\n", id, line);
  public_file = g_bytes_new_take (text, strlen (text));

  if (!check_absent (secret_path, &error) || !check_absent (public_path, &error) ||
      (has_password && !lock (key, password_file, &error)))
    return tpu_command_fail (error);
  secret = tpu_signing_key_save (key);
  if (!create (secret_path, secret, 0600, &error))
    return tpu_command_fail (error);
  if (!create (public_path, public_file, 0666, &error)) {
    g_unlink (secret_path);
    return tpu_command_fail (error);
  }

  tpu_json_add_text (report, "secret_key_file", secret_path);
  tpu_json_add_text (report, "public_key_file", public_path);
  tpu_json_add_text (report, "public_key", line);
  tpu_json_add_text (report, "key_id", id);
  if (json)
    tpu_command_print_json (report);
  else
    printf ("Secret key: %s (keep it off the devices)\nPublic key: %s\n"
            "Give devices that file, or trusted-key=%s\n",
            secret_path, public_path, line);
  return TPU_EXIT_OK;
}

gint
tpu_command_keygen (gchar **args)
{
  g_autofree gchar *secret = NULL, *public_path = NULL, *password_file = NULL, *key_file = NULL;
  gboolean no_password = FALSE, json = FALSE;
  const GOptionEntry entries[] = {
    { "secret-key", 's', 0, G_OPTION_ARG_FILENAME, &secret,
      "Where to save the secret key (" TPU_DEFAULT_SECRET_KEY ")", "FILE" },
    { "public-key", 'p', 0, G_OPTION_ARG_FILENAME, &public_path,
      "Where to save the public key (beside it, as .pub)", "FILE" },
    { "password-file", 0, 0, G_OPTION_ARG_FILENAME, &password_file,
      "Read the password from FILE; - is standard input", "FILE" },
    { "no-password", 'W', 0, G_OPTION_ARG_NONE, &no_password,
      "Save the secret key without a password", NULL },
    { "key-file", 0, 0, G_OPTION_ARG_FILENAME, &key_file, "Make a key for sealing, and no key pair",
      "FILE" },
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    { NULL },
  };
  g_auto (GStrv) words = g_strdupv (args);

  if (!tpu_command_parse (&words, NULL, entries))
    return TPU_EXIT_USAGE;
  if (key_file && (secret || public_path || password_file))
    return tpu_command_misuse ("--key-file makes one file, with no password: give it alone.");
  if (key_file)
    return make_key_file (key_file, json);
  if (no_password && password_file)
    return tpu_command_misuse ("Give --password-file or --no-password, not both.");
  if (!no_password && !password_file && !tpu_password_can_ask ())
    return tpu_command_misuse (
        "There is no terminal to ask for a password on: give --password-file or --no-password.");

  if (!secret)
    secret = g_strdup (TPU_DEFAULT_SECRET_KEY);
  if (!public_path) {
    gsize length = strlen (secret) - (g_str_has_suffix (secret, ".key") ? strlen (".key") : 0);

    public_path = g_strdup_printf ("%.*s.pub", (gint) length, secret);
  }
  return make_pair (secret, public_path, !no_password, password_file, json);
}
