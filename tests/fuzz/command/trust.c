/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Signatures, keys of each kind, and sealed files. The first byte says which the rest is. */

#include "tpu-fuzz.h"

#include "store/tpu-bundle.h"
#include "store/tpu-seal.h"
#include "trust/tpu-signing-key.h"

#include <string.h>

/* Those of tests/stored, whose samples are the seeds. */
#define CONTENT "What is stored opens for ever."
#define PUBLIC_KEYS                                                                                \
  "RWTN0CBR4Y6ma6c7EEWd5Zi9JICwoopgcOiGbx26rHaNTat4JnKuD8rz\n"                                     \
  "RWRd88NEm7DojHJTcaBZfdn5zyBfx+K66kQlkC0CwVrc8KYEI30+qshH"
#define KEY "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

static GBytes *
bytes_of (const gchar *text)
{
  return g_bytes_new (text, strlen (text));
}

/* Nothing but what the key's owner signed may pass. */
static gboolean
read_signature (GBytes *bytes, GError **error)
{
  g_autoptr (GArray) keys = tpu_minisign_read_keys (PUBLIC_KEYS, NULL);
  g_autoptr (GBytes) content = bytes_of (CONTENT);
  g_autofree gchar *comment = tpu_minisign_verify (keys, content, bytes, "name", NULL, error);

  if (comment)
    g_assert_cmpstr (comment, ==, "release 1 ");
  return comment != NULL;
}

static gboolean
read_public_keys (GBytes *bytes, GError **error)
{
  g_autoptr (GArray) keys = tpu_minisign_parse_keys (bytes, "name", error);

  g_assert_true (!keys || keys->len > 0);
  return keys != NULL;
}

/* A locked key is left so, since the password hash takes seconds. Any other must sign well. */
static gboolean
read_secret_key (GBytes *bytes, GError **error)
{
  g_autoptr (TpuSigningKey) key = tpu_signing_key_parse (bytes, "name", error);
  g_autoptr (GArray) keys = g_array_new (FALSE, FALSE, sizeof (TpuPublicKey));
  g_autofree gchar *text = NULL, *comment = NULL;
  g_autoptr (GBytes) signature = NULL;
  TpuPublicKey public_key;

  if (!key || tpu_signing_key_is_locked (key))
    return key != NULL;
  tpu_signing_key_get_public (key, &public_key);
  g_array_append_val (keys, public_key);
  text = tpu_signing_key_sign (key, bytes, "comment", NULL);
  signature = bytes_of (text);
  comment = tpu_minisign_verify (keys, bytes, signature, "name", NULL, NULL);
  g_assert_cmpstr (comment, ==, "comment");
  return TRUE;
}

static gboolean
read_key_file (GBytes *bytes, GError **error)
{
  g_autoptr (TpuKey) key = tpu_key_parse (bytes, "name", error);
  g_autoptr (GBytes) sealed = key ? tpu_seal_make (key, bytes, NULL) : NULL;
  g_autoptr (GBytes) clear = key ? tpu_seal_open (key, sealed, "name", NULL) : NULL;

  g_assert_true (!key || (clear && g_bytes_equal (clear, bytes)));
  return key != NULL;
}

static gboolean
read_sealed (GBytes *bytes, GError **error)
{
  g_autoptr (GBytes) secret = bytes_of (KEY), content = bytes_of (CONTENT);
  g_autoptr (TpuKey) key = tpu_key_parse (secret, "name", NULL);
  g_autoptr (GBytes) clear = tpu_seal_open (key, bytes, "name", error);

  g_assert_true (!clear || g_bytes_equal (clear, content));
  return clear != NULL;
}

static gboolean
read_trusted_comment (GBytes *bytes, GError **error)
{
  g_autofree gchar *comment = g_strndup (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes));
  g_autoptr (GHashTable) bundle = NULL;

  return tpu_bundle_parse (comment ? comment : "", "/models/colour.onnx.sealed", &bundle, error) &&
         (!bundle || tpu_bundle_check (bundle, "/models/colours.txt", bytes, error));
}

void
tpu_fuzz (GBytes *input)
{
  static gboolean (*const readers[]) (GBytes *, GError **) = {
    read_signature, read_public_keys, read_secret_key,
    read_key_file,  read_sealed,      read_trusted_comment,
  };
  gsize size;
  const guint8 *data = g_bytes_get_data (input, &size);
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) rest = NULL;

  if (size == 0)
    return;
  rest = g_bytes_new_from_bytes (input, 1, size - 1);
  if (readers[data[0] % G_N_ELEMENTS (readers)](rest, &error))
    g_assert_no_error (error);
  else
    g_assert_true (error && g_utf8_validate (error->message, -1, NULL));
}
