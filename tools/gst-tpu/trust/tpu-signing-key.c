/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-signing-key.h"

#include "base/tpu-error.h"
#include "store/tpu-key.h"
#include "store/tpu-secret.h"

#include <sodium.h>
#include <string.h>

/* What minisign asks of scrypt, and so the most that a key file may. */
#define OPERATIONS crypto_pwhash_scryptsalsa208sha256_OPSLIMIT_SENSITIVE
#define MEMORY crypto_pwhash_scryptsalsa208sha256_MEMLIMIT_SENSITIVE

/* The part that a password hides. */
typedef struct {
  guint8 id[8];
  guint8 key[crypto_sign_SECRETKEYBYTES];
  guint8 checksum[crypto_generichash_BYTES];
} Secret;

/* Laid out as it is stored. */
struct _TpuSigningKey {
  guint8 algorithm[2];
  guint8 derivation[2]; /* "Sc" if locked, else zeros */
  guint8 checksum_algorithm[2];
  guint8 salt[crypto_pwhash_scryptsalsa208sha256_SALTBYTES];
  guint8 operations[8], memory[8];
  Secret secret;
};

G_STATIC_ASSERT (sizeof (TpuSigningKey) == 158);

static guint64
load_number (const guint8 field[8])
{
  guint64 number;

  memcpy (&number, field, sizeof number);
  return GUINT64_FROM_LE (number);
}

static void
store_number (guint8 field[8], guint64 number)
{
  number = GUINT64_TO_LE (number);
  memcpy (field, &number, sizeof number);
}

static TpuSigningKey *
key_new (void)
{
  TpuSigningKey *key;

  tpu_key_init_library ();
  if (!(key = sodium_malloc (sizeof *key)))
    g_error ("No memory is left for a key");
  *key = (TpuSigningKey){ .algorithm = { 'E', 'd' }, .checksum_algorithm = { 'B', '2' } };
  return key;
}

static void
make_checksum (const TpuSigningKey *key, guint8 checksum[crypto_generichash_BYTES])
{
  crypto_generichash_state state;

  crypto_generichash_init (&state, NULL, 0, crypto_generichash_BYTES);
  crypto_generichash_update (&state, key->algorithm, sizeof key->algorithm);
  crypto_generichash_update (&state, key->secret.id, sizeof key->secret.id);
  crypto_generichash_update (&state, key->secret.key, sizeof key->secret.key);
  crypto_generichash_final (&state, checksum, crypto_generichash_BYTES);
  sodium_memzero (&state, sizeof state);
}

/* minisign leaves the checksum out of a key with no password, so the halves are compared. */
static gboolean
halves_agree (const TpuSigningKey *key)
{
  guint8 public_key[crypto_sign_PUBLICKEYBYTES], secret[crypto_sign_SECRETKEYBYTES];
  gboolean agree;

  crypto_sign_seed_keypair (public_key, secret, key->secret.key);
  agree = sodium_memcmp (secret, key->secret.key, sizeof secret) == 0;
  sodium_memzero (secret, sizeof secret);
  return agree;
}

TpuSigningKey *
tpu_signing_key_generate (void)
{
  TpuSigningKey *key = key_new ();
  guint8 public_key[crypto_sign_PUBLICKEYBYTES];

  randombytes_buf (key->secret.id, sizeof key->secret.id);
  crypto_sign_keypair (public_key, key->secret.key);
  make_checksum (key, key->secret.checksum);
  return key;
}

static gboolean
is_usable (const TpuSigningKey *key)
{
  if (memcmp (key->algorithm, "Ed", 2) != 0 || memcmp (key->checksum_algorithm, "B2", 2) != 0)
    return FALSE;
  if (tpu_signing_key_is_locked (key))
    return load_number (key->operations) <= OPERATIONS && load_number (key->memory) <= MEMORY;
  return sodium_is_zero (key->derivation, sizeof key->derivation) && halves_agree (key);
}

TpuSigningKey *
tpu_signing_key_parse (GBytes *bytes, const gchar *name, GError **error)
{
  g_autoptr (TpuSigningKey) key = key_new ();
  g_autofree gchar *shown = g_filename_display_name (name);
  TpuLine rest = tpu_line_start (bytes), line;

  if (tpu_line_next (&rest, &line) &&
      (!tpu_line_skip (&line, TPU_UNTRUSTED) || tpu_line_next (&rest, &line)) &&
      tpu_line_decode (line, key, sizeof *key) && is_usable (key))
    return g_steal_pointer (&key);
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "'%s' is not a secret key for signatures, or is damaged. Give the .key file that "
               "'gst-tpu keygen' or 'minisign -G' made.",
               shown);
  return NULL;
}

void
tpu_signing_key_free (TpuSigningKey *key)
{
  sodium_free (key);
}

gboolean
tpu_signing_key_is_locked (const TpuSigningKey *key)
{
  return memcmp (key->derivation, "Sc", 2) == 0;
}

/* Hides the secret, or uncovers it. */
static gboolean
apply_password (TpuSigningKey *key, GBytes *password, GError **error)
{
  guint8 stream[sizeof (Secret)], *secret = (guint8 *) &key->secret;
  gsize size;
  const gchar *text = g_bytes_get_data (password, &size);

  if (crypto_pwhash_scryptsalsa208sha256 (stream, sizeof stream, size > 0 ? text : "", size,
                                          key->salt, load_number (key->operations),
                                          load_number (key->memory)) != 0) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_LIMIT,
                         "A key with a password needs 1 GiB of free memory. Use a larger machine, "
                         "or a key without one.");
    return FALSE;
  }
  for (gsize i = 0; i < sizeof stream; i++)
    secret[i] ^= stream[i];
  sodium_memzero (stream, sizeof stream);
  return TRUE;
}

gboolean
tpu_signing_key_lock (TpuSigningKey *key, GBytes *password, GError **error)
{
  g_return_val_if_fail (!tpu_signing_key_is_locked (key), FALSE);

  randombytes_buf (key->salt, sizeof key->salt);
  store_number (key->operations, OPERATIONS);
  store_number (key->memory, MEMORY);
  make_checksum (key, key->secret.checksum);
  if (!apply_password (key, password, error))
    return FALSE;
  memcpy (key->derivation, "Sc", sizeof key->derivation);
  return TRUE;
}

gboolean
tpu_signing_key_unlock (TpuSigningKey *key, GBytes *password, GError **error)
{
  g_autoptr (TpuSigningKey) open = key_new ();
  guint8 checksum[crypto_generichash_BYTES];

  g_return_val_if_fail (tpu_signing_key_is_locked (key), FALSE);

  *open = *key;
  if (!apply_password (open, password, error))
    return FALSE;
  make_checksum (open, checksum);
  if (sodium_memcmp (checksum, open->secret.checksum, sizeof checksum) != 0) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
                         "The password is wrong. Give the one that the secret key was made with.");
    return FALSE;
  }
  *key = *open;
  memset (key->derivation, 0, sizeof key->derivation);
  return TRUE;
}

GBytes *
tpu_signing_key_save (const TpuSigningKey *key)
{
  const gchar *comment = tpu_signing_key_is_locked (key)
                             ? TPU_UNTRUSTED_COMMENT " minisign encrypted secret key\n"
                             : TPU_UNTRUSTED_COMMENT " minisign secret key, with no password\n";
  gsize room = sodium_base64_encoded_len (sizeof *key, sodium_base64_VARIANT_ORIGINAL);
  gchar *text;
  GBytes *bytes = tpu_secret_new (strlen (comment) + room, (gpointer *) &text);

  text = g_stpcpy (text, comment);
  sodium_bin2base64 (text, room, (const guint8 *) key, sizeof *key, sodium_base64_VARIANT_ORIGINAL);
  text[room - 1] = '\n';
  return bytes;
}

void
tpu_signing_key_get_public (const TpuSigningKey *key, TpuPublicKey *public_key)
{
  g_return_if_fail (!tpu_signing_key_is_locked (key));

  memcpy (public_key->algorithm, key->algorithm, sizeof public_key->algorithm);
  memcpy (public_key->id, key->secret.id, sizeof public_key->id);
  crypto_sign_ed25519_sk_to_pk (public_key->key, key->secret.key);
}

/* Takes @message. */
static void
sign (const TpuSigningKey *key, GBytes *message, guint8 signature[crypto_sign_BYTES])
{
  crypto_sign_detached (signature, NULL, g_bytes_get_data (message, NULL),
                        g_bytes_get_size (message), key->secret.key);
  g_bytes_unref (message);
}

gchar *
tpu_signing_key_sign (const TpuSigningKey *key, GBytes *data, const gchar *trusted_comment,
                      GError **error)
{
  TpuFileSignature signature = { .algorithm = { 'E', 'D' } };
  guint8 comment_signature[crypto_sign_BYTES];
  g_autofree gchar *first = NULL, *second = NULL;
  gsize length = strlen (trusted_comment);

  g_return_val_if_fail (!tpu_signing_key_is_locked (key), NULL);

  if (length > TPU_MAX_COMMENT_LENGTH || strpbrk (trusted_comment, "\r\n")) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "A trusted comment must be one line of at most %d bytes. Shorten it, or sign "
                 "fewer files together.",
                 TPU_MAX_COMMENT_LENGTH);
    return NULL;
  }
  memcpy (signature.id, key->secret.id, sizeof signature.id);
  sign (key, tpu_minisign_make_message (&signature, data), signature.value);
  sign (key, tpu_minisign_make_comment_message (&signature, trusted_comment, length),
        comment_signature);
  first = g_base64_encode ((const guint8 *) &signature, sizeof signature);
  second = g_base64_encode (comment_signature, sizeof comment_signature);
  return g_strdup_printf (TPU_UNTRUSTED_COMMENT " signature from gst-tpu\n%s\n" TPU_TRUSTED_COMMENT
                                                "%s\n%s\n",
                          first, trusted_comment, second);
}
