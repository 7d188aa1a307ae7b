/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-cache-entry.h"

#include <dlfcn.h>
#include <glib/gstdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct _TpuCacheEntry {
  gchar *path;
  gchar *checksum_path;
  gchar *draft_path;
  gint draft;
};

static inline void
mix_block (guint64 lanes[4], const guint8 *block)
{
  for (guint i = 0; i < 4; i++) {
    guint64 word;

    memcpy (&word, block + i * sizeof word, sizeof word);
    word = (lanes[i] ^ word) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
    word = (word ^ (word >> 32)) * G_GUINT64_CONSTANT (0xd6e8feb86659fd93);
    lanes[i] = word ^ (word >> 29);
  }
}

/* Catches accidents, not forgery. Every GChecksum takes longer than the cache saves. */
static gchar *
checksum (const guint8 *data, gsize size)
{
  guint64 lanes[4] = { 1, 2, 3, 4 };
  guint8 tail[sizeof lanes] = { 0 };
  gsize done = 0;

  for (; size - done >= sizeof lanes; done += sizeof lanes)
    mix_block (lanes, data + done);
  if (done < size)
    memcpy (tail, data + done, size - done);
  mix_block (lanes, tail);

  g_autofree gchar *digest =
      g_compute_checksum_for_data (G_CHECKSUM_SHA256, (const guchar *) lanes, sizeof lanes);
  return g_strdup_printf ("%s %" G_GSIZE_FORMAT "\n", digest, size);
}

/* Returns: (transfer full): what the file beside the entry holds. The name in it tells an entry
 * from another that was copied over it together with its checksum. */
static gchar *
describe (const TpuCacheEntry *entry, GBytes *content)
{
  g_autofree gchar *name = g_path_get_basename (entry->path);
  g_autofree gchar *sum = checksum (g_bytes_get_data (content, NULL), g_bytes_get_size (content));

  return g_strjoin (" ", name, sum, NULL);
}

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

/* Weights are laid out for the kernels that this processor gets. */
static void
append_cpu (GString *key)
{
  static const gchar *const fields[] = { "model name", "flags", "Features", "CPU part", "isa" };
  g_autofree gchar *text = NULL;

  if (!g_file_get_contents ("/proc/cpuinfo", &text, NULL, NULL))
    return;

  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  for (gchar **line = lines; *line && **line; line++) {
    for (guint i = 0; i < G_N_ELEMENTS (fields); i++) {
      if (g_str_has_prefix (*line, fields[i]))
        g_string_append_printf (key, "%s\n", *line);
    }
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

  g_autofree gchar *content =
      checksum (g_bytes_get_data (settings->model, NULL), g_bytes_get_size (settings->model));
  g_autoptr (GString) key = g_string_new (PACKAGE_VERSION " layout 2\n");

  g_string_append (key, content);
  append_library (key, library);
  append_cpu (key);
  append_options (key, settings->options);

  g_autofree gchar *digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, key->str, -1);
  g_autofree gchar *name = g_strdup_printf ("%.32s.%s", digest, extension);
  TpuCacheEntry *entry = g_new0 (TpuCacheEntry, 1);

  entry->draft = -1;
  entry->path = g_build_filename (settings->cache_dir, name, NULL);
  entry->checksum_path = g_strconcat (entry->path, ".sum", NULL);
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
  g_autofree gchar *actual = NULL, *expected = NULL;
  g_autoptr (GBytes) content = NULL;
  gchar *data;
  gsize size;

  if (!g_file_get_contents (entry->path, &data, &size, NULL))
    return NULL;
  content = g_bytes_new_take (data, size);
  actual = describe (entry, content);
  if (g_file_get_contents (entry->checksum_path, &expected, NULL, NULL) &&
      g_str_equal (actual, expected)) {
    g_info ("Using the cache entry '%s'", entry->path);
    return g_steal_pointer (&content);
  }
  g_message ("The cache entry '%s' is damaged, and will be rebuilt", entry->path);
  return NULL;
}

const gchar *
tpu_cache_entry_begin (TpuCacheEntry *entry)
{
  entry->draft = memfd_create ("cache-entry", MFD_CLOEXEC);
  if (entry->draft >= 0)
    entry->draft_path = g_strdup_printf ("/proc/self/fd/%d", entry->draft);
  return entry->draft_path;
}

static gboolean
write_whole (const gchar *path, gconstpointer data, gssize size, GError **error)
{
  return g_file_set_contents_full (
      path, data, size, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666,
      error);
}

void
tpu_cache_entry_commit (TpuCacheEntry *entry)
{
  g_autoptr (GMappedFile) draft =
      entry->draft >= 0 ? g_mapped_file_new_from_fd (entry->draft, FALSE, NULL) : NULL;
  gssize size = draft ? (gssize) g_mapped_file_get_length (draft) : 0;

  if (size == 0)
    return;

  g_autoptr (GBytes) content = g_mapped_file_get_bytes (draft);
  g_autofree gchar *sum = describe (entry, content);
  g_autoptr (GError) error = NULL;

  /* A new entry is not synced: what a power cut tears fails its checksum. */
  if (!write_whole (entry->path, g_bytes_get_data (content, NULL), size, &error) ||
      !write_whole (entry->checksum_path, sum, -1, &error))
    g_message ("Cannot write the cache entry '%s': %s", entry->path, error->message);
}

void
tpu_cache_entry_free (TpuCacheEntry *entry)
{
  if (entry->draft >= 0)
    close (entry->draft);
  g_free (entry->draft_path);
  g_free (entry->checksum_path);
  g_free (entry->path);
  g_free (entry);
}
