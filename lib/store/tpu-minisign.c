/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-minisign.h"

#include "base/tpu-error.h"
#include "tpu-file.h"
#include "tpu-key.h"
#include "tpu-secret.h"

#include <sodium.h>
#include <string.h>

G_STATIC_ASSERT (sizeof (TpuPublicKey) == 10 + crypto_sign_PUBLICKEYBYTES);
G_STATIC_ASSERT (sizeof (TpuFileSignature) == 10 + crypto_sign_BYTES);

gchar *
tpu_minisign_format_id (const guint8 id[8])
{
  guint64 number;

  memcpy (&number, id, sizeof number);
  return g_strdup_printf ("%016" G_GINT64_MODIFIER "X", GUINT64_FROM_LE (number));
}

GArray *
tpu_minisign_parse_keys (GBytes *bytes, const gchar *name, GError **error)
{
  g_autoptr (GArray) keys = g_array_new (FALSE, FALSE, sizeof (TpuPublicKey));
  g_autofree gchar *shown = g_filename_display_name (name);
  TpuLine rest = tpu_line_start (bytes), line;
  gboolean valid = TRUE;

  tpu_key_init_library ();
  while (valid && tpu_line_next (&rest, &line)) {
    TpuPublicKey key;

    if (tpu_line_skip (&line, TPU_UNTRUSTED) || tpu_line_skip (&line, "#"))
      continue;
    valid = tpu_line_decode (line, &key, sizeof key) && memcmp (key.algorithm, "Ed", 2) == 0;
    if (valid)
      g_array_append_val (keys, key);
    else
      sodium_memzero (&key, sizeof key); /* it may be the start of a secret key */
  }
  if (valid && keys->len > 0)
    return g_steal_pointer (&keys);
  g_set_error (
      error, TPU_ERROR, TPU_ERROR_SETTINGS,
      "'%s' is not a public key. Give the .pub file that 'gst-tpu keygen' or 'minisign -G' "
      "made, or its line of 56 characters; never the secret key.",
      shown);
  return NULL;
}

GArray *
tpu_minisign_read_keys (const gchar *key, GError **error)
{
  g_autoptr (GBytes) text = g_bytes_new_static (key, strlen (key));
  g_autoptr (GBytes) file = NULL;
  GArray *keys;

  /* A shell variable that is not set must not switch the checks off. */
  if (*key == '\0') {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "The trusted key is empty. Give a public key's file or text, or leave "
                         "trusted-key out to run a model that is not verified.");
    return NULL;
  }
  /* The text comes first, so that no file of that name can stand in for it. */
  if ((keys = tpu_minisign_parse_keys (text, "", NULL)))
    return keys;
  file = tpu_file_read_secret (key, "trusted key", error);
  return file ? tpu_minisign_parse_keys (file, key, error) : NULL;
}

GBytes *
tpu_minisign_make_message (const TpuFileSignature *signature, GBytes *data)
{
  guint8 hash[crypto_generichash_BYTES_MAX];

  if (signature->algorithm[1] == 'd')
    return g_bytes_ref (data);
  crypto_generichash (hash, sizeof hash, g_bytes_get_data (data, NULL), g_bytes_get_size (data),
                      NULL, 0);
  return g_bytes_new (hash, sizeof hash);
}

GBytes *
tpu_minisign_make_comment_message (const TpuFileSignature *signature, const gchar *comment,
                                   gsize length)
{
  GByteArray *message = g_byte_array_new ();

  g_byte_array_append (message, signature->value, sizeof signature->value);
  g_byte_array_append (message, (const guint8 *) comment, length);
  return g_byte_array_free_to_bytes (message);
}

typedef struct {
  TpuFileSignature signature;
  TpuLine comment;
  guint8 comment_signature[crypto_sign_BYTES];
} SignatureFile;

static gboolean
parse_signature (GBytes *bytes, SignatureFile *file)
{
  TpuLine rest = tpu_line_start (bytes), line;

  return tpu_line_next (&rest, &line) && tpu_line_skip (&line, TPU_UNTRUSTED) &&
         tpu_line_next (&rest, &line) &&
         tpu_line_decode (line, &file->signature, sizeof file->signature) &&
         (memcmp (file->signature.algorithm, "ED", 2) == 0 ||
          memcmp (file->signature.algorithm, "Ed", 2) == 0) &&
         tpu_line_next (&rest, &file->comment) &&
         tpu_line_skip (&file->comment, TPU_TRUSTED_COMMENT) && tpu_line_next (&rest, &line) &&
         tpu_line_decode (line, file->comment_signature, sizeof file->comment_signature);
}

/* Takes @message. */
static gboolean
is_signed (const TpuPublicKey *key, const guint8 *signature, GBytes *message)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (message, &size);
  gboolean valid = crypto_sign_verify_detached (signature, data, size, key->key) == 0;

  g_bytes_unref (message);
  return valid;
}

static const TpuPublicKey *
find_signer (const GArray *keys, const guint8 id[8], const gchar *shown, GError **error)
{
  g_autoptr (GString) trusted = g_string_new (NULL);
  g_autofree gchar *other = tpu_minisign_format_id (id);

  for (guint i = 0; i < keys->len; i++) {
    const TpuPublicKey *key = &g_array_index (keys, TpuPublicKey, i);
    g_autofree gchar *text = tpu_minisign_format_id (key->id);

    if (g_str_equal (text, other))
      return key;
    g_string_append_printf (trusted, "%s%s", i > 0 ? " or " : "", text);
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
               "'%s' is refused: its signature is by the key %s, but the trusted key is %s. Sign "
               "it with the secret half of the trusted key.",
               shown, other, trusted->str);
  return NULL;
}

gchar *
tpu_minisign_verify (const GArray *keys, GBytes *data, GBytes *signature, const gchar *name,
                     const TpuPublicKey **signer, GError **error)
{
  g_autofree gchar *shown = g_filename_display_name (name);
  const TpuPublicKey *key;
  const gchar *fault;
  SignatureFile file;

  if (!parse_signature (signature, &file)) {
    fault = "its signature file is damaged, or is not in minisign's format";
  } else if (!(key = find_signer (keys, file.signature.id, shown, error))) {
    return NULL;
  } else if (!is_signed (key, file.signature.value,
                         tpu_minisign_make_message (&file.signature, data))) {
    fault = "it does not match its signature, so one of them has changed since it was signed";
  } else if (!is_signed (key, file.comment_signature,
                         tpu_minisign_make_comment_message (&file.signature, file.comment.text,
                                                            file.comment.length))) {
    fault = "the trusted comment of its signature has changed since it was signed";
  } else {
    if (signer)
      *signer = key;
    return g_strndup (file.comment.text, file.comment.length);
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
               "'%s' is refused: %s. Copy it and its " TPU_SIGNATURE_SUFFIX " file again or, if it "
               "was edited or sealed on purpose, sign it again.",
               shown, fault);
  return NULL;
}

gchar *
tpu_minisign_verify_file (const GArray *keys, GBytes *data, const gchar *path,
                          const TpuPublicKey **signer, GError **error)
{
  g_autofree gchar *beside = g_strconcat (path, TPU_SIGNATURE_SUFFIX, NULL);
  g_autofree gchar *shown = g_filename_display_name (path);
  g_autoptr (GError) cause = NULL;
  g_autoptr (GBytes) signature = tpu_file_read (beside, "signature", TPU_MAX_KEY_FILE_SIZE, &cause);

  if (signature)
    return tpu_minisign_verify (keys, data, signature, path, signer, error);
  if (cause->code == TPU_ERROR_NOT_FOUND)
    g_set_error (error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
                 "'%s' is refused: it is not signed, as its signature '%s" TPU_SIGNATURE_SUFFIX
                 "' is missing. With a trusted key, the model and each of its side files need "
                 "one. Make it with 'gst-tpu sign' or 'minisign -S'.",
                 shown, shown);
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_UNTRUSTED, "'%s' is refused. %s", shown,
                 cause->message);
  return NULL;
}
