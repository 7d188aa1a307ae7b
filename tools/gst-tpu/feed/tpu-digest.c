/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-digest.h"

#include "store/tpu-key.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGEST_SIZE 32
#define BLOCK_SIZE ((gsize) 256 << 10)

struct _TpuDigest {
  crypto_generichash_state state;
};

TpuDigest *
tpu_digest_new (void)
{
  TpuDigest *digest = g_aligned_alloc (1, sizeof (TpuDigest), G_ALIGNOF (TpuDigest));

  tpu_key_init_library ();
  crypto_generichash_init (&digest->state, NULL, 0, DIGEST_SIZE);
  return digest;
}

void
tpu_digest_free (TpuDigest *digest)
{
  g_aligned_free (digest);
}

void
tpu_digest_add (TpuDigest *digest, gconstpointer data, gsize size)
{
  crypto_generichash_update (&digest->state, data, size);
}

void
tpu_digest_add_text (TpuDigest *digest, const gchar *format, ...)
{
  g_autofree gchar *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  tpu_digest_add (digest, text, strlen (text) + 1);
}

gint64
tpu_digest_add_fd (TpuDigest *digest, gint fd, guint64 limit)
{
  g_autofree guint8 *block = g_malloc (BLOCK_SIZE);
  guint64 done = 0;

  while (done < limit) {
    gssize size = pread (fd, block, MIN (BLOCK_SIZE, limit - done), (off_t) done);

    if (size == 0)
      break;
    if (size < 0 && errno != EINTR)
      return -1;
    tpu_digest_add (digest, block, MAX (size, 0));
    done += MAX (size, 0);
  }
  return (gint64) done;
}

gboolean
tpu_digest_add_file (TpuDigest *digest, const gchar *path)
{
  struct stat status;
  gint64 size = -1;
  gint fd;

  if (stat (path, &status) == 0 && S_ISREG (status.st_mode) &&
      (fd = open (path, O_RDONLY | O_CLOEXEC)) >= 0) {
    size = tpu_digest_add_fd (digest, fd, G_MAXINT64);
    close (fd);
  }
  tpu_digest_add_text (digest, "/%" G_GINT64_FORMAT, size);
  return size >= 0;
}

gchar *
tpu_digest_to_string (const TpuDigest *digest)
{
  crypto_generichash_state copy = digest->state;
  guint8 bytes[DIGEST_SIZE];

  crypto_generichash_final (&copy, bytes, sizeof bytes);
  return sodium_bin2hex (g_malloc (2 * sizeof bytes + 1), 2 * sizeof bytes + 1, bytes,
                         sizeof bytes);
}
