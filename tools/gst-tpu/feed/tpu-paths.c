/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-paths.h"

#include "base/tpu-error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_NAME_SIZE 200

/* Runs of digits compare as numbers. Unlike strverscmp(), a leading zero changes nothing. */
static gint
compare_names (gconstpointer first, gconstpointer second)
{
  const gchar *a = *(const gchar *const *) first, *b = *(const gchar *const *) second;

  while (*a && *b) {
    gsize a_digits, b_digits;
    gint order;

    if (!g_ascii_isdigit (*a) || !g_ascii_isdigit (*b)) {
      if (*a != *b)
        break;
      a++;
      b++;
      continue;
    }
    a += strspn (a, "0");
    b += strspn (b, "0");
    a_digits = strspn (a, "0123456789");
    b_digits = strspn (b, "0123456789");
    order = a_digits == b_digits ? strncmp (a, b, a_digits) : a_digits < b_digits ? -1 : 1;
    if (order != 0)
      return order;
    a += a_digits;
    b += b_digits;
  }
  if (*a != *b)
    return (guchar) *a - (guchar) *b;
  return strcmp (*(const gchar *const *) first, *(const gchar *const *) second);
}

GPtrArray *
tpu_folder_list (const gchar *folder, GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autoptr (GDir) dir = g_dir_open (folder, 0, &cause);
  GPtrArray *names;

  if (!dir) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_READ, "%s. Make it readable by this user.",
                 cause->message);
    return NULL;
  }
  names = g_ptr_array_new_with_free_func (g_free);
  for (const gchar *name; (name = g_dir_read_name (dir));) {
    if (name[0] != '.')
      g_ptr_array_add (names, g_strdup (name));
  }
  g_ptr_array_sort (names, compare_names);
  return names;
}

gboolean
tpu_folder_make (const gchar *folder, GError **error)
{
  g_autofree gchar *whole = g_canonicalize_filename (folder, NULL);
  g_autofree gchar *parent = g_path_get_dirname (whole);

  if (g_file_test (folder, G_FILE_TEST_IS_DIR))
    return TRUE;
  if (!tpu_folder_make (parent, error))
    return FALSE;
  if (g_mkdir_with_parents (folder, 0777) != 0)
    return tpu_set_write_error (error, folder);
  /* A parent that cannot be read cannot be synced, but may well be used. */
  tpu_folder_sync_entry (whole);
  return TRUE;
}

gboolean
tpu_folder_sync_entry (const gchar *path)
{
  g_autofree gchar *folder = g_path_get_dirname (path);
  gint fd = open (folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  /* Some file systems have nothing to sync in a folder. */
  gboolean ok = fd >= 0 && (fsync (fd) == 0 || errno == EINVAL);

  if (fd >= 0)
    close (fd);
  return ok;
}

gchar *
tpu_get_draft_path (const gchar *path)
{
  g_autofree gchar *folder = g_path_get_dirname (path), *name = g_path_get_basename (path);

  return g_strconcat (folder, "/.", name, ".part", NULL);
}

gboolean
tpu_set_write_error (GError **error, const gchar *path)
{
  gint code = errno;
  gboolean is_full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  g_autofree gchar *name = g_filename_display_name (path);

  g_set_error (error, TPU_ERROR, is_full ? TPU_ERROR_NO_SPACE : TPU_ERROR_WRITE,
               "Cannot write '%s': %s. %s", name, g_strerror (code),
               is_full         ? "Make room, or choose another disk."
               : code == ELOOP ? "It is a link, which is not followed: remove it."
                               : "Choose a place that this user can write to.");
  return FALSE;
}

gboolean
tpu_file_is_foreign (const gchar *path, const gchar *start)
{
  g_autofree gchar *head = g_malloc (strlen (start) + 1);
  struct stat status;
  FILE *file;
  gsize size;

  if (stat (path, &status) != 0 || !S_ISREG (status.st_mode) || status.st_size == 0)
    return FALSE;
  if (!(file = fopen (path, "rbe")))
    return TRUE;
  size = fread (head, 1, strlen (start), file);
  fclose (file);
  return memcmp (head, start, size) != 0;
}

TpuFileSet *
tpu_file_set_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
}

void
tpu_file_set_free (TpuFileSet *set)
{
  g_hash_table_unref (set);
}

/* Returns: (transfer full) (nullable) */
static gchar *
identify (const gchar *path)
{
  struct stat status;

  if (!path ||
      (g_str_equal (path, "-") ? fstat (STDIN_FILENO, &status) : stat (path, &status)) != 0 ||
      !(S_ISREG (status.st_mode) || S_ISDIR (status.st_mode)))
    return NULL;
  return g_strdup_printf ("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT, (guint64) status.st_dev,
                          (guint64) status.st_ino);
}

gboolean
tpu_file_set_add (TpuFileSet *set, const gchar *path)
{
  gchar *id = identify (path);

  return id && g_hash_table_add (set, id);
}

gboolean
tpu_file_set_contains (TpuFileSet *set, const gchar *path)
{
  g_autofree gchar *id = identify (path);

  return id && g_hash_table_contains (set, id);
}

gchar *
tpu_name_make_safe (const gchar *name)
{
  gsize size = MIN (strlen (name), MAX_NAME_SIZE);
  gchar *safe;

  /* Not in the middle of a character. */
  while (size > 0 && (name[size] & 0xc0) == 0x80)
    size--;
  safe = size > 0 ? g_strndup (name, size) : g_strdup ("_");
  for (gchar *c = safe; *c; c++) {
    if (*c == '/' || *c == '\\' || g_ascii_iscntrl (*c) || (c == safe && *c == '.'))
      *c = '_';
  }
  return safe;
}

gchar *
tpu_name_fold (const gchar *name)
{
  g_autofree gchar *normal = NULL;

  if (!g_utf8_validate (name, -1, NULL))
    return g_ascii_strdown (name, -1);
  normal = g_utf8_normalize (name, -1, G_NORMALIZE_DEFAULT);
  return g_utf8_casefold (normal, -1);
}
