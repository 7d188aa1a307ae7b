/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-model-bytes.h"

#include "tpu-file.h"

#include <glib/gstdio.h>

/* A file's times may move in steps as coarse as two seconds. So one that changed a moment ago could
 * change again and keep them. */
#define SETTLING_SECONDS 3

typedef struct {
  GStatBuf status;
  GBytes *bytes;
  guint users; /* under the lock */
} Copy;

G_LOCK_DEFINE_STATIC (copies);
static GSList *copies;

static gboolean
is_same_time (struct timespec a, struct timespec b)
{
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static gboolean
is_same_file (const GStatBuf *a, const GStatBuf *b)
{
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
         is_same_time (a->st_mtim, b->st_mtim) && is_same_time (a->st_ctim, b->st_ctim);
}

static void
release (gpointer data)
{
  Copy *copy = data;
  gboolean is_last;

  G_LOCK (copies);
  if ((is_last = --copy->users == 0))
    copies = g_slist_remove (copies, copy);
  G_UNLOCK (copies);
  if (is_last) {
    g_bytes_unref (copy->bytes);
    g_free (copy);
  }
}

/* With the lock held. Returns: (transfer full) */
static GBytes *
lend (Copy *copy)
{
  copy->users++;
  return g_bytes_new_with_free_func (g_bytes_get_data (copy->bytes, NULL),
                                     g_bytes_get_size (copy->bytes), release, copy);
}

/* Returns: (transfer full) (nullable) */
static GBytes *
find (const GStatBuf *status)
{
  GBytes *bytes = NULL;

  G_LOCK (copies);
  for (const GSList *link = copies; link && !bytes; link = link->next) {
    if (is_same_file (&((Copy *) link->data)->status, status))
      bytes = lend (link->data);
  }
  G_UNLOCK (copies);
  return bytes;
}

GBytes *
tpu_model_bytes_read (const gchar *path, const gchar *what, GError **error)
{
  gint64 now = g_get_real_time () / G_USEC_PER_SEC;
  GStatBuf before, after;
  gboolean is_settled =
      g_stat (path, &before) == 0 &&
      now - MAX (before.st_ctim.tv_sec, before.st_mtim.tv_sec) >= SETTLING_SECONDS;
  GBytes *bytes = is_settled ? find (&before) : NULL;
  Copy *copy;

  if (bytes || !(bytes = tpu_file_read (path, what, TPU_MAX_MODEL_SIZE, error)) || !is_settled ||
      g_stat (path, &after) != 0 || !is_same_file (&before, &after))
    return bytes;
  copy = g_new (Copy, 1);
  *copy = (Copy){ .status = before, .bytes = bytes };
  G_LOCK (copies);
  copies = g_slist_prepend (copies, copy);
  bytes = lend (copy);
  G_UNLOCK (copies);
  return bytes;
}
