/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpufolder.h"

#include "base/tpu-error.h"
#include "store/tpu-output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK_LENGTH 8
#define LONGEST_WORD 40

/* Ends the name of a file until its first bytes are all there. */
#define UNFINISHED ".part"

static gboolean
is_full (gint code)
{
  return code == ENOSPC || code == EDQUOT;
}

/* Sets @error from errno. Returns: FALSE */
static gboolean
fail (const GstTpuFolder *folder, const gchar *name, GError **error)
{
  const gint code = errno;
  g_autofree gchar *shown = g_filename_display_name (folder->path);

  g_set_error (error, TPU_ERROR, is_full (code) ? TPU_ERROR_NO_SPACE : TPU_ERROR_WRITE,
               "Cannot write '%s/%s': %s. %s", shown, name, g_strerror (code),
               is_full (code) ? "Make room, or set keep-bytes= or keep-time=."
                              : "Check that location= is a folder that may be written to.");
  return FALSE;
}

GstTpuFolder *
gst_tpu_folder_new (const gchar *location, const gchar *owner, GError **error)
{
  GstTpuFolder *folder = g_new (GstTpuFolder, 1);

  folder->path = g_canonicalize_filename (location, NULL);
  folder->owner = g_strdup (owner ? owner : "");
  if ((g_mkdir_with_parents (folder->path, 0777) == 0 && access (folder->path, W_OK | X_OK) == 0) ||
      is_full (errno))
    return folder;
  fail (folder, "", error);
  gst_tpu_folder_free (folder);
  return NULL;
}

void
gst_tpu_folder_free (GstTpuFolder *folder)
{
  g_free (folder->path);
  g_free (folder->owner);
  g_free (folder);
}

/* Returns: (transfer full): the check of the first @length bytes of @name. Files that are on users'
 * disks depend on how it is made. */
static gchar *
make_check (const GstTpuFolder *folder, const gchar *name, gsize length)
{
  gchar *digest = g_compute_hmac_for_string (G_CHECKSUM_SHA256, (const guchar *) folder->owner,
                                             strlen (folder->owner), name, (gssize) length);

  digest[CHECK_LENGTH] = '\0';
  return digest;
}

static void
append_word (GString *name, const gchar *text)
{
  g_autofree gchar *valid = g_utf8_make_valid (text ? text : "", -1);
  g_autofree gchar *word = g_str_to_ascii (valid, "C");

  if (*word)
    g_string_append_printf (name, "%.*s-", LONGEST_WORD,
                            g_strcanon (word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_'));
}

GRefString *
gst_tpu_folder_make_name (const GstTpuFolder *folder, const gchar *label, const gchar *extension)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_utc ();
  g_autofree gchar *start = g_date_time_format (now, "%F/%H%M%S-");
  g_autoptr (GString) name = g_string_new (start);
  /* An application may have seeded GLib's shared generator. */
  g_autoptr (GRand) random = g_rand_new ();
  g_autofree gchar *check = NULL;

  append_word (name, folder->owner);
  append_word (name, label);
  g_string_append_printf (name, "%08x", g_rand_int (random));
  check = make_check (folder, name->str, name->len);
  g_string_append_printf (name, "%s.%s", check, extension);
  return g_ref_string_new (name->str);
}

gboolean
gst_tpu_folder_owns (const GstTpuFolder *folder, const gchar *name)
{
  static const gchar *const endings[] = { ".jpg", ".mp4", ".jpg" UNFINISHED, ".mp4" UNFINISHED,
                                          NULL };
  const gchar *dot = strchr (name, '.');
  g_autofree gchar *check = NULL;

  if (!dot || dot - name < CHECK_LENGTH || !g_strv_contains (endings, dot))
    return FALSE;
  check = make_check (folder, name, dot - name - CHECK_LENGTH);
  return strncmp (dot - CHECK_LENGTH, check, CHECK_LENGTH) == 0;
}

gboolean
gst_tpu_folder_append (const GstTpuFolder *folder, const gchar *name, gint fd, gconstpointer data,
                       gsize size, GError **error)
{
  const off_t before = lseek (fd, 0, SEEK_CUR);

  for (gsize done = 0; done < size;) {
    const gssize count = write (fd, (const guint8 *) data + done, size - done);

    if (count < 0 && errno != EINTR) {
      fail (folder, name, error);
      if (ftruncate (fd, before) != 0)
        g_debug ("Cannot shorten %s: %s", name, g_strerror (errno));
      return FALSE;
    }
    done += MAX (count, 0);
  }
  return TRUE;
}

gboolean
gst_tpu_folder_sync (const GstTpuFolder *folder, const gchar *name, gint fd, GError **error)
{
  return fdatasync (fd) == 0 || fail (folder, name, error);
}

/* NFS cannot rename without replacing, so a link is the second choice. FAT has no links. */
static gboolean
rename_if_free (gint day, const gchar *from, const gchar *to)
{
  if (renameat2 (day, from, day, to, RENAME_NOREPLACE) == 0)
    return TRUE;
  return errno == EINVAL && linkat (day, from, day, to, 0) == 0 && unlinkat (day, from, 0) == 0;
}

/* Returns: the descriptor of the day's folder of @name, which is never a link to elsewhere */
static gint
open_day (const GstTpuFolder *folder, const gchar *name)
{
  g_autofree gchar *day = g_path_get_dirname (name);
  g_autofree gchar *path = g_build_filename (folder->path, day, NULL);

  if (g_mkdir_with_parents (path, 0777) != 0)
    return -1;
  return open (path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

gint
gst_tpu_folder_write (const GstTpuFolder *folder, const gchar *name, gconstpointer data, gsize size,
                      gboolean replaces, GError **error)
{
  g_autofree gchar *file = g_path_get_basename (name);
  g_autofree gchar *unfinished = g_strconcat (file, UNFINISHED, NULL);
  const gint day = open_day (folder, name);
  gint fd = day < 0 ? -1 : openat (day, unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

  if (fd < 0) {
    fail (folder, name, error);
  } else {
    tpu_output_claim (fd, TRUE);
    if (!gst_tpu_folder_append (folder, name, fd, data, size, error) ||
        !gst_tpu_folder_sync (folder, name, fd, error) ||
        !((replaces ? renameat (day, unfinished, day, file) == 0
                    : rename_if_free (day, unfinished, file)) ||
          fail (folder, name, error))) {
      unlinkat (day, unfinished, 0);
      close (fd);
      fd = -1;
    }
    /* The new name is to survive a power cut too. Not every file system can do this. */
    fsync (day);
  }
  if (day >= 0)
    close (day);
  return fd;
}
