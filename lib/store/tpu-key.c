/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-key.h"

#include "base/tpu-error.h"
#include "tpu-file.h"
#include "tpu-secret.h"

#include <sodium.h>
#include <string.h>

#define HEADING "# gst-tpu key file, version 1. Keep it secret.\n"
#define HEX_LENGTH ((gsize) 2 * TPU_KEY_SIZE)

struct _TpuKey {
  guint8 bytes[TPU_KEY_SIZE];
};

void
tpu_key_init_library (void)
{
  if (sodium_init () < 0)
    g_error ("libsodium cannot start");
}

static gboolean
decode (TpuLine line, TpuKey *key)
{
  gsize size;

  return (sodium_hex2bin (key->bytes, TPU_KEY_SIZE, line.text, line.length, TPU_KEY_SPACES, &size,
                          NULL) == 0 &&
          size == TPU_KEY_SIZE) ||
         tpu_line_decode (line, key->bytes, TPU_KEY_SIZE);
}

TpuKey *
tpu_key_parse (GBytes *bytes, const gchar *name, GError **error)
{
  g_autofree gchar *shown = g_filename_display_name (name);
  g_autoptr (TpuKey) key = NULL;
  TpuLine rest = tpu_line_start (bytes), line;
  gboolean decoded = FALSE, is_minisign = FALSE;
  guint count = 0;

  tpu_key_init_library ();
  /* Locked into memory, and left out of core dumps. */
  if (!(key = sodium_malloc (sizeof *key)))
    g_error ("No memory is left for a key");
  if (g_bytes_get_size (bytes) == TPU_KEY_SIZE) {
    memcpy (key->bytes, g_bytes_get_data (bytes, NULL), TPU_KEY_SIZE);
    return g_steal_pointer (&key);
  }
  while (tpu_line_next (&rest, &line)) {
    is_minisign |= tpu_line_skip (&line, TPU_UNTRUSTED);
    if (!tpu_line_skip (&line, "#") && count++ == 0)
      decoded = decode (line, key);
  }
  if (decoded && count == 1)
    return g_steal_pointer (&key);
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "'%s' is not a key file: %s. Give the one that the model was sealed with, or make "
               "one with 'gst-tpu keygen --key-file FILE'.",
               shown,
               is_minisign
                   ? "it is for signatures"
                   : "it must hold 32 random bytes, as they are, in hexadecimal or in base64");
  return NULL;
}

TpuKey *
tpu_key_read (const gchar *path, GError **error)
{
  g_autoptr (GBytes) bytes = tpu_file_read_secret (path, "key file", error);

  return bytes ? tpu_key_parse (bytes, path, error) : NULL;
}

GBytes *
tpu_key_generate (void)
{
  guint8 random[TPU_KEY_SIZE];
  gchar *text;
  GBytes *bytes = tpu_secret_new (strlen (HEADING) + HEX_LENGTH + 1, (gpointer *) &text);

  tpu_key_init_library ();
  randombytes_buf (random, sizeof random);
  text = g_stpcpy (text, HEADING);
  sodium_bin2hex (text, HEX_LENGTH + 1, random, sizeof random);
  text[HEX_LENGTH] = '\n';
  sodium_memzero (random, sizeof random);
  return bytes;
}

void
tpu_key_free (TpuKey *key)
{
  sodium_free (key);
}

void
tpu_key_derive (const TpuKey *key, const gchar *purpose, guint8 subkey[TPU_KEY_SIZE])
{
  crypto_generichash (subkey, TPU_KEY_SIZE, (const guint8 *) purpose, strlen (purpose), key->bytes,
                      TPU_KEY_SIZE);
}

gchar *
tpu_key_authenticate (const TpuKey *key, const gchar *purpose, gconstpointer data, gsize size)
{
  guint8 subkey[TPU_KEY_SIZE], tag[TPU_KEY_TAG_SIZE];

  tpu_key_derive (key, purpose, subkey);
  crypto_generichash (tag, sizeof tag, data, size, subkey, sizeof subkey);
  sodium_memzero (subkey, sizeof subkey);
  return sodium_bin2hex (g_malloc (2 * sizeof tag + 1), 2 * sizeof tag + 1, tag, sizeof tag);
}

gboolean
tpu_key_check (const TpuKey *key, const gchar *purpose, gconstpointer data, gsize size,
               const gchar *tag)
{
  g_autofree gchar *right = tpu_key_authenticate (key, purpose, data, size);

  return tag && strlen (tag) == strlen (right) && sodium_memcmp (tag, right, strlen (right)) == 0;
}
