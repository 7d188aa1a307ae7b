/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-cache.h"

#include <glib/gstdio.h>
#include <string.h>
#include <utime.h>

#define SUM_SUFFIX ".sum"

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
checksum (GBytes *bytes)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);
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

/* Returns: (transfer full): what the file beside an entry holds. The name in it tells an entry from
 * another that was copied over it together with its checksum. */
static gchar *
describe (const gchar *path, GBytes *content)
{
  g_autofree gchar *name = g_path_get_basename (path);
  g_autofree gchar *sum = checksum (content);

  return g_strjoin (" ", name, sum, NULL);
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

gchar *
tpu_cache_make_path (const gchar *folder, GBytes *model, GHashTable *side_files,
                     const gchar *detail, const gchar *extension)
{
  g_autoptr (GList) names = side_files ? g_hash_table_get_keys (side_files) : NULL;
  g_autoptr (GString) key = g_string_new (PACKAGE_VERSION " layout 2\n");
  g_autofree gchar *content = checksum (model), *digest = NULL;

  g_string_append (key, content);
  names = g_list_sort (names, (GCompareFunc) strcmp);
  for (const GList *name = names; name; name = name->next) {
    g_autofree gchar *line = describe (name->data, g_hash_table_lookup (side_files, name->data));

    g_string_append (key, line);
  }
  append_cpu (key);
  g_string_append (key, detail);
  digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, key->str, -1);
  return g_strdup_printf ("%s/%.32s.%s", folder, digest, extension);
}

static gchar *
name_usual_folder (void)
{
  return g_build_filename (g_get_user_cache_dir (), "gst-tpu", NULL);
}

gchar *
tpu_cache_make_usual_folder (void)
{
  g_autofree gchar *folder = name_usual_folder ();

  return g_mkdir_with_parents (folder, 0700) == 0 ? g_steal_pointer (&folder) : NULL;
}

GBytes *
tpu_cache_read (const gchar *domain, const gchar *path)
{
  g_autofree gchar *sum_path = g_strconcat (path, SUM_SUFFIX, NULL);
  g_autofree gchar *actual = NULL, *expected = NULL;
  g_autoptr (GBytes) content = NULL;
  gchar *data;
  gsize size;

  if (!g_file_get_contents (path, &data, &size, NULL))
    return NULL;
  content = g_bytes_new_take (data, size);
  actual = describe (path, content);
  if (!g_file_get_contents (sum_path, &expected, NULL, NULL) || !g_str_equal (actual, expected)) {
    g_log (domain, G_LOG_LEVEL_MESSAGE, "The cache entry '%s' is damaged, and will be rebuilt",
           path);
    return NULL;
  }
  g_log (domain, G_LOG_LEVEL_INFO, "Using the cache entry '%s'", path);
  g_utime (sum_path, NULL);
  return g_steal_pointer (&content);
}

typedef struct {
  gchar *path;
  gint64 size, used;
} Entry;

static void
clear_entry (gpointer entry)
{
  g_free (((Entry *) entry)->path);
}

static gint
compare_uses (gconstpointer a, gconstpointer b)
{
  gint64 x = ((const Entry *) a)->used, y = ((const Entry *) b)->used;

  return (x < y) - (x > y);
}

/* An entry was last used when its checksum was last touched. A file without one, such as a draft
 * that a killed process left, goes by its own time. */
static void
trim (const gchar *folder)
{
  g_autoptr (GArray) entries = g_array_new (FALSE, FALSE, sizeof (Entry));
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  gint64 total = 0;

  g_array_set_clear_func (entries, clear_entry);
  for (const gchar *name; dir && (name = g_dir_read_name (dir));) {
    g_autofree gchar *path = g_build_filename (folder, name, NULL);
    g_autofree gchar *sum_path = g_strconcat (path, SUM_SUFFIX, NULL);
    GStatBuf own, sum;

    if (g_lstat (path, &own) == 0) {
      Entry entry = { g_steal_pointer (&path), own.st_size,
                      g_lstat (sum_path, &sum) == 0 ? sum.st_mtime : own.st_mtime };

      g_array_append_val (entries, entry);
    }
  }
  g_array_sort (entries, compare_uses);
  for (guint i = 0; i < entries->len; i++) {
    const Entry *entry = &g_array_index (entries, Entry, i);

    if (i >= TPU_CACHE_MOST_FILES || total + entry->size > TPU_CACHE_MOST_BYTES)
      g_unlink (entry->path);
    else
      total += entry->size;
  }
}

static gboolean
write_whole (const gchar *path, gconstpointer data, gssize size, GError **error)
{
  return g_file_set_contents_full (
      path, data, size, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666,
      error);
}

void
tpu_cache_write (const gchar *domain, const gchar *path, GBytes *content)
{
  g_autofree gchar *sum_path = g_strconcat (path, SUM_SUFFIX, NULL);
  g_autofree gchar *sum = describe (path, content);
  g_autofree gchar *folder = g_path_get_dirname (path), *usual = name_usual_folder ();
  g_autoptr (GError) error = NULL;

  /* A new entry is not synced: what a power cut tears fails its checksum. */
  if (!write_whole (path, g_bytes_get_data (content, NULL), (gssize) g_bytes_get_size (content),
                    &error) ||
      !write_whole (sum_path, sum, -1, &error))
    g_log (domain, G_LOG_LEVEL_MESSAGE, "Cannot write the cache entry '%s': %s", path,
           error->message);
  if (g_str_equal (folder, usual))
    trim (folder);
}
