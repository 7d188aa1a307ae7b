/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-cache-entry.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

struct _TpuCacheEntry {
  gchar *path;
  gchar *checksum_path;
  gchar *draft_path;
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

static gchar *
checksum_file (gint fd)
{
  g_autoptr (GMappedFile) file = g_mapped_file_new_from_fd (fd, FALSE, NULL);

  if (!file || g_mapped_file_get_length (file) == 0)
    return NULL;
  return checksum ((const guint8 *) g_mapped_file_get_contents (file),
                   g_mapped_file_get_length (file));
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
  g_autoptr (GString) key = g_string_new (PACKAGE_VERSION "\n");

  g_string_append (key, content);
  append_library (key, library);
  append_cpu (key);
  append_options (key, settings->options);

  g_autofree gchar *digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, key->str, -1);
  g_autofree gchar *name = g_strdup_printf ("%.32s.%s", digest, extension);
  TpuCacheEntry *entry = g_new0 (TpuCacheEntry, 1);

  entry->path = g_build_filename (settings->cache_dir, name, NULL);
  entry->checksum_path = g_strconcat (entry->path, ".sum", NULL);
  return entry;
}

gint
tpu_cache_entry_open (TpuCacheEntry *entry)
{
  gint fd = g_open (entry->path, O_RDONLY | O_CLOEXEC, 0);

  if (fd < 0)
    return -1;

  g_autofree gchar *actual = checksum_file (fd);
  g_autofree gchar *expected = NULL;

  if (actual && g_file_get_contents (entry->checksum_path, &expected, NULL, NULL) &&
      g_str_equal (actual, expected)) {
    g_info ("Using the cache entry '%s'", entry->path);
    return fd;
  }
  g_message ("The cache entry '%s' is damaged, and will be rebuilt", entry->path);
  close (fd);
  return -1;
}

const gchar *
tpu_cache_entry_begin (TpuCacheEntry *entry)
{
  g_autofree gchar *path = g_strconcat (entry->path, ".XXXXXX", NULL);
  gint fd = g_mkstemp_full (path, O_RDWR | O_CLOEXEC, 0666);

  if (fd < 0) {
    g_message ("Cannot write the cache entry '%s': %s", entry->path, g_strerror (errno));
    return NULL;
  }
  close (fd);
  entry->draft_path = g_steal_pointer (&path);
  return entry->draft_path;
}

void
tpu_cache_entry_commit (TpuCacheEntry *entry)
{
  gint fd = entry->draft_path ? g_open (entry->draft_path, O_RDONLY | O_CLOEXEC, 0) : -1;

  if (fd < 0)
    return;

  g_autofree gchar *sum = checksum_file (fd);
  g_autoptr (GError) error = NULL;

  close (fd);
  if (!sum)
    return;

  /* The entry is not synced: what a power cut tears fails its checksum. */
  if (!g_file_set_contents_full (entry->checksum_path, sum, -1, G_FILE_SET_CONTENTS_CONSISTENT,
                                 0666, &error))
    g_message ("Cannot write to the cache: %s", error->message);
  else if (g_rename (entry->draft_path, entry->path) != 0)
    g_message ("Cannot write the cache entry '%s': %s", entry->path, g_strerror (errno));
  else
    g_clear_pointer (&entry->draft_path, g_free);
}

void
tpu_cache_entry_free (TpuCacheEntry *entry)
{
  if (entry->draft_path)
    g_unlink (entry->draft_path);
  g_free (entry->draft_path);
  g_free (entry->checksum_path);
  g_free (entry->path);
  g_free (entry);
}
