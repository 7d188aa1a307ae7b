/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-seal.h"

#include "base/tpu-error.h"
#include "tpu-secret.h"

#include <sodium.h>
#include <string.h>

#define VERSION 1

static const guint8 magic[8] = { 0x89, 'T', 'P', 'U', 'S', 'E', 'A', 'L' };

/* Laid out as it is stored, and authenticated with the content. */
typedef struct {
  guint8 magic[sizeof magic];
  guint32 version;  /* little-endian */
  guint8 key_id[8]; /* tells a wrong key from a damaged file */
  guint8 nonce[crypto_aead_xchacha20poly1305_ietf_NPUBBYTES];
} Header;

G_STATIC_ASSERT (sizeof (Header) + crypto_aead_xchacha20poly1305_ietf_ABYTES == TPU_SEAL_OVERHEAD);
G_STATIC_ASSERT (TPU_KEY_SIZE == crypto_aead_xchacha20poly1305_ietf_KEYBYTES);

static void
make_key_id (const TpuKey *key, guint8 id[8])
{
  guint8 subkey[TPU_KEY_SIZE];

  tpu_key_derive (key, "key id", subkey);
  memcpy (id, subkey, 8);
}

gboolean
tpu_seal_detect (GBytes *bytes)
{
  return g_bytes_get_size (bytes) >= sizeof magic &&
         memcmp (g_bytes_get_data (bytes, NULL), magic, sizeof magic) == 0;
}

static gpointer
allocate (gsize size, GError **error)
{
  g_autofree gchar *amount = g_format_size_full (size, G_FORMAT_SIZE_IEC_UNITS);
  gpointer data = g_try_malloc (size);

  if (!data)
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "To seal or open a file takes a second copy of it, and there is no memory for %s. "
                 "Free some, or use a larger machine.",
                 amount);
  return data;
}

GBytes *
tpu_seal_make (const TpuKey *key, GBytes *clear, GError **error)
{
  gsize size = g_bytes_get_size (clear);
  Header *header = allocate (size + TPU_SEAL_OVERHEAD, error);
  guint8 subkey[TPU_KEY_SIZE];

  if (!header)
    return NULL;
  memcpy (header->magic, magic, sizeof magic);
  header->version = GUINT32_TO_LE (VERSION);
  make_key_id (key, header->key_id);
  randombytes_buf (header->nonce, sizeof header->nonce);
  tpu_key_derive (key, "seal", subkey);
  crypto_aead_xchacha20poly1305_ietf_encrypt (
      (guint8 *) (header + 1), NULL, g_bytes_get_data (clear, NULL), size, (const guint8 *) header,
      sizeof *header, NULL, header->nonce, subkey);
  sodium_memzero (subkey, sizeof subkey);
  return g_bytes_new_take (header, size + TPU_SEAL_OVERHEAD);
}

static gboolean
decrypt (const TpuKey *key, const Header *header, const guint8 *sealed, gsize size, guint8 *to)
{
  guint8 subkey[TPU_KEY_SIZE];
  gint status;

  tpu_key_derive (key, "seal", subkey);
  status = crypto_aead_xchacha20poly1305_ietf_decrypt (to, NULL, NULL, sealed + sizeof *header,
                                                       size - sizeof *header, sealed,
                                                       sizeof *header, header->nonce, subkey);
  sodium_memzero (subkey, sizeof subkey);
  return status == 0;
}

static GBytes *
refuse (const gchar *name, const gchar *fault, GError **error)
{
  g_autofree gchar *shown = g_filename_display_name (name);

  g_set_error (error, TPU_ERROR, TPU_ERROR_UNTRUSTED, "The sealed file '%s' %s", shown, fault);
  return NULL;
}

GBytes *
tpu_seal_open (const TpuKey *key, GBytes *sealed, const gchar *name, GError **error)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (sealed, &size);
  g_autoptr (GBytes) clear = NULL;
  guint8 *room;
  Header header;
  guint8 id[sizeof header.key_id];

  if (!key)
    return refuse (name,
                   "needs its key. Set key-file= (--key-file) to the key file that it was sealed "
                   "with.",
                   error);
  if (size <= TPU_SEAL_OVERHEAD || !tpu_seal_detect (sealed))
    return refuse (name, "is truncated or damaged. Copy it again.", error);

  memcpy (&header, data, sizeof header);
  if (GUINT32_FROM_LE (header.version) != VERSION)
    return refuse (name,
                   "is damaged, or its format is of a later version than " G_STRINGIFY (
                       VERSION) ". Copy it again, or upgrade gst-tpu.",
                   error);
  make_key_id (key, id);
  if (memcmp (id, header.key_id, sizeof id) != 0)
    return refuse (name,
                   "does not open: this is the wrong key, or the file's header has changed. Set "
                   "key-file= (--key-file) to the key file that it was sealed with.",
                   error);
  if (!(room = allocate (size - TPU_SEAL_OVERHEAD, error)))
    return NULL;
  clear = tpu_secret_new_take (room, size - TPU_SEAL_OVERHEAD);
  if (!decrypt (key, &header, data, size, room))
    return refuse (name, "has been changed or damaged since it was sealed. Copy it again.", error);
  return g_steal_pointer (&clear);
}

gchar *
tpu_seal_strip_suffix (const gchar *path)
{
  gsize length = strlen (path);

  if (g_str_has_suffix (path, TPU_SEAL_SUFFIX) &&
      !g_str_has_suffix (path, G_DIR_SEPARATOR_S TPU_SEAL_SUFFIX) &&
      !g_str_equal (path, TPU_SEAL_SUFFIX))
    length -= strlen (TPU_SEAL_SUFFIX);
  return g_strndup (path, length);
}
