/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-cache-entry.h"

#include "base/tpu-cache.h"

#include <dlfcn.h>
#include <glib/gstdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct _TpuCacheEntry {
  gchar *path;
  gchar *draft_path;
  gint draft;
};

/* LiteRT does not tell its version, and two builds of one version may differ anyway. */
static void
append_library (GString *key, gconstpointer library)
{
  Dl_info info;
  GStatBuf status;

  if (dladdr (library, &info) && g_stat (info.dli_fname, &status) == 0) {
    g_string_append_printf (key, "library %" G_GINT64_FORMAT " %" G_GINT64_FORMAT "\n",
                            (gint64) status.st_size, (gint64) status.st_mtime);
  }
}

static void
append_options (GString *key, GHashTable *options)
{
  g_autoptr (GList) names = options ? g_hash_table_get_keys (options) : NULL;

  names = g_list_sort (names, (GCompareFunc) strcmp);
  for (const GList *name = names; name; name = name->next) {
    g_string_append_printf (key, "%s=%s\n", (const gchar *) name->data,
                            (const gchar *) g_hash_table_lookup (options, name->data));
  }
}

TpuCacheEntry *
tpu_cache_entry_new (const TpuLoadSettings *settings, gconstpointer library, const gchar *extension)
{
  if (!settings->cache_dir)
    return NULL;

  g_autoptr (GString) detail = g_string_new (NULL);
  TpuCacheEntry *entry = g_new0 (TpuCacheEntry, 1);

  append_library (detail, library);
  append_options (detail, settings->options);
  entry->draft = -1;
  entry->path = tpu_cache_make_path (settings->cache_dir, settings->model, settings->side_files,
                                     detail->str, extension);
  return entry;
}

const gchar *
tpu_cache_entry_get_path (const TpuCacheEntry *entry)
{
  return entry->path;
}

GBytes *
tpu_cache_entry_read (TpuCacheEntry *entry)
{
  return tpu_cache_read (G_LOG_DOMAIN, entry->path);
}

const gchar *
tpu_cache_entry_begin (TpuCacheEntry *entry)
{
  entry->draft = memfd_create ("cache-entry", MFD_CLOEXEC);
  if (entry->draft >= 0)
    entry->draft_path = g_strdup_printf ("/proc/self/fd/%d", entry->draft);
  return entry->draft_path;
}

void
tpu_cache_entry_commit (TpuCacheEntry *entry)
{
  g_autoptr (GMappedFile) draft =
      entry->draft >= 0 ? g_mapped_file_new_from_fd (entry->draft, FALSE, NULL) : NULL;
  g_autoptr (GBytes) content = draft ? g_mapped_file_get_bytes (draft) : NULL;

  if (content && g_bytes_get_size (content) > 0)
    tpu_cache_write (G_LOG_DOMAIN, entry->path, content);
}

void
tpu_cache_entry_free (TpuCacheEntry *entry)
{
  if (entry->draft >= 0)
    close (entry->draft);
  g_free (entry->draft_path);
  g_free (entry->path);
  g_free (entry);
}
