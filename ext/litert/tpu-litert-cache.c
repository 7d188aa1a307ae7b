/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-cache.h"

#include "tpu-cache-entry.h"
#include "tpu-litert-api.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

struct _TpuLiteRtCache {
  TpuCacheEntry *entry;
  gint copy; /* a file in memory with the entry's content, or -1 */
};

G_LOCK_DEFINE_STATIC (caches);
static GList *caches; /* those that have a copy */

TpuLiteRtCache *
tpu_litert_cache_new (const TpuLoadSettings *settings)
{
  TpuCacheEntry *entry = tpu_cache_entry_new (settings, tpu_litert.CreateEnvironment, "xnnpack");

  if (!entry)
    return NULL;

  TpuLiteRtCache *cache = g_new (TpuLiteRtCache, 1);
  *cache = (TpuLiteRtCache){ entry, -1 };
  return cache;
}

/* With the lock. Returns: (transfer full): a descriptor of a copy of @entry, or -1 */
static gint
get_copy (TpuCacheEntry *entry)
{
  for (const GList *link = caches; link; link = link->next) {
    const TpuLiteRtCache *other = link->data;

    if (g_str_equal (tpu_cache_entry_get_path (other->entry), tpu_cache_entry_get_path (entry)))
      return fcntl (other->copy, F_DUPFD_CLOEXEC, 0);
  }

  g_autoptr (GBytes) content = tpu_cache_entry_read (entry);
  gint fd = content ? memfd_create ("packed-weights", MFD_CLOEXEC) : -1;

  if (fd >= 0 && write (fd, g_bytes_get_data (content, NULL), g_bytes_get_size (content)) !=
                     (gssize) g_bytes_get_size (content)) {
    close (fd);
    return -1;
  }
  return fd;
}

void
tpu_litert_cache_append_option (TpuLiteRtCache *cache, GString *options)
{
  const gchar *draft;

  G_LOCK (caches);
  if ((cache->copy = get_copy (cache->entry)) >= 0)
    caches = g_list_prepend (caches, cache);
  G_UNLOCK (caches);

  if (cache->copy >= 0) {
    /* XNNPACK takes this descriptor over. It is read-only, so that XNNPACK cannot rebuild in place
     * what other instances have mapped. */
    g_autofree gchar *path = g_strdup_printf ("/proc/self/fd/%d", cache->copy);
    gint fd = open (path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0)
      g_string_append_printf (options, "weight_cache_file_descriptor = %d\n", fd);
  } else if ((draft = tpu_cache_entry_begin (cache->entry))) {
    g_string_append_printf (options, "weight_cache_file_path = %s\n", draft);
  }
}

void
tpu_litert_cache_save (TpuLiteRtCache *cache)
{
  tpu_cache_entry_commit (cache->entry);
}

void
tpu_litert_cache_free (TpuLiteRtCache *cache)
{
  G_LOCK (caches);
  caches = g_list_remove (caches, cache);
  G_UNLOCK (caches);
  if (cache->copy >= 0)
    close (cache->copy);
  tpu_cache_entry_free (cache->entry);
  g_free (cache);
}
