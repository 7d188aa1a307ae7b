/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuretention.h"

#include "store/tpu-output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The folder is read again after this long, since users and other recorders change it too. */
#define SCAN_INTERVAL (5 * G_TIME_SPAN_MINUTE)

/* How many of the oldest files are remembered from one reading of the folder, beyond those that
 * are to be deleted at once. */
#define MOST_REMEMBERED 4096

typedef struct {
  gchar *name;
  gint64 time; /* nanoseconds of Unix time, when it was last written */
  gint64 size;
} File;

/* One reading of the folder. */
typedef struct {
  gint64 excess; /* the bytes that must go, as far as is known before it */
  guint n_kept;  /* how many files were remembered when the list was last cut */
} Scan;

struct _GstTpuRetention {
  const GstTpuFolder *folder;
  GstTpuLimits limits;
  GstTpuDeletedFunc deleted;
  gpointer user_data;

  GArray *oldest;                  /* File, with the oldest last */
  gint64 total;                    /* the bytes of all files */
  gint64 next_scan, trusted_until; /* monotonic times */
  gboolean has_others; /* there may be files that @oldest has never held, or has passed over */
};

static void
file_clear (gpointer file)
{
  g_free (((File *) file)->name);
}

static gint
compare_files (gconstpointer a, gconstpointer b)
{
  const File *one = a, *other = b;

  return (one->time < other->time) - (one->time > other->time);
}

static gint64
get_time (const struct stat *status)
{
  return status->st_mtim.tv_sec * G_GINT64_CONSTANT (1000000000) + status->st_mtim.tv_nsec;
}

GstTpuRetention *
gst_tpu_retention_new (const GstTpuFolder *folder, const GstTpuLimits *limits,
                       GstTpuDeletedFunc deleted, gpointer user_data)
{
  GstTpuRetention *retention = g_new (GstTpuRetention, 1);

  *retention = (GstTpuRetention){ .folder = folder,
                                  .limits = *limits,
                                  .deleted = deleted,
                                  .user_data = user_data,
                                  .oldest = g_array_new (FALSE, FALSE, sizeof (File)) };
  g_array_set_clear_func (retention->oldest, file_clear);
  return retention;
}

void
gst_tpu_retention_free (GstTpuRetention *retention)
{
  g_array_unref (retention->oldest);
  g_free (retention);
}

static gboolean
is_too_old (const GstTpuRetention *retention, const File *file, gint64 now)
{
  return retention->limits.age > 0 && now - file->time > retention->limits.age;
}

/* All files that are due stay in the list. Otherwise a limit that was lowered would have the whole
 * folder read again for every few thousand of them. */
static void
keep_oldest (GstTpuRetention *retention, Scan *scan)
{
  const gint64 now = g_get_real_time () * 1000;
  guint n_others = retention->oldest->len;

  g_array_sort (retention->oldest, compare_files);
  for (gint64 freed = 0; n_others > 0; n_others--) {
    const File *file = &g_array_index (retention->oldest, File, n_others - 1);

    if (freed >= scan->excess && !is_too_old (retention, file, now))
      break;
    freed += file->size;
  }
  if (n_others > MOST_REMEMBERED) {
    g_array_remove_range (retention->oldest, 0, n_others - MOST_REMEMBERED);
    retention->has_others = TRUE;
  }
  scan->n_kept = retention->oldest->len;
}

static void
scan_day (GstTpuRetention *retention, Scan *scan, const gchar *day)
{
  g_autofree gchar *path = g_build_filename (retention->folder->path, day, NULL);
  g_autoptr (GDir) files =
      g_file_test (path, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open (path, 0, NULL);
  const gchar *file;

  while (files && (file = g_dir_read_name (files))) {
    g_autofree gchar *name = g_build_filename (day, file, NULL);
    g_autofree gchar *whole = g_build_filename (path, file, NULL);
    struct stat status;

    if (!gst_tpu_folder_owns (retention->folder, name) || lstat (whole, &status) != 0 ||
        !S_ISREG (status.st_mode))
      continue;
    retention->total += status.st_size;
    g_array_append_vals (retention->oldest,
                         &(File){ g_steal_pointer (&name), get_time (&status), status.st_size }, 1);
    if (retention->oldest->len > 2 * MAX (scan->n_kept, MOST_REMEMBERED))
      keep_oldest (retention, scan);
  }
}

static void
scan_folder (GstTpuRetention *retention)
{
  const gint64 start = g_get_monotonic_time ();
  g_autoptr (GDir) days = g_dir_open (retention->folder->path, 0, NULL);
  Scan scan = { .excess =
                    retention->limits.size > 0 ? retention->total - retention->limits.size : 0 };
  const gchar *day;

  g_array_set_size (retention->oldest, 0);
  retention->total = 0;
  retention->has_others = FALSE;
  while (days && (day = g_dir_read_name (days))) {
    if (g_pattern_match_simple ("*-*-*", day))
      scan_day (retention, &scan, day);
  }
  keep_oldest (retention, &scan);
  retention->next_scan = start + SCAN_INTERVAL;
  /* Reading a large folder again and again takes a hundredth of the time at most. */
  retention->trusted_until = start + 100 * (g_get_monotonic_time () - start);
}

/* Removes the folder of @name if it is empty. Today's stays, as a file may be about to go in. */
static void
remove_day (GstTpuRetention *retention, const gchar *name)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_utc ();
  g_autofree gchar *today = g_date_time_format (now, "%F");
  g_autofree gchar *day = g_path_get_dirname (name);
  g_autofree gchar *path = g_build_filename (retention->folder->path, day, NULL);

  if (!g_str_equal (day, today))
    rmdir (path);
}

/* Returns: FALSE if @file stays, as it is being written or has changed since it was listed */
static gboolean
delete_file (GstTpuRetention *retention, const File *file)
{
  g_autofree gchar *path = g_build_filename (retention->folder->path, file->name, NULL);
  const gint fd = open (path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  struct stat status;
  const gboolean is_deleted = fd >= 0 && !tpu_output_is_shared (fd) && fstat (fd, &status) == 0 &&
                              get_time (&status) == file->time && unlink (path) == 0;

  if (fd >= 0)
    close (fd);
  if (is_deleted) {
    retention->total -= status.st_size;
    remove_day (retention, file->name);
    retention->deleted (file->name, retention->user_data);
  }
  return is_deleted;
}

static gboolean
is_too_large (const GstTpuRetention *retention)
{
  return retention->limits.size > 0 && retention->total > retention->limits.size;
}

/* Returns: whether any file was deleted */
static gboolean
delete_oldest (GstTpuRetention *retention)
{
  const gint64 now = g_get_real_time () * 1000;
  gboolean has_deleted = FALSE;

  while (retention->oldest->len > 0) {
    const File *file = &g_array_index (retention->oldest, File, retention->oldest->len - 1);

    if (!is_too_large (retention) && !is_too_old (retention, file, now))
      break;
    if (delete_file (retention, file))
      has_deleted = TRUE;
    else
      retention->has_others = TRUE;
    g_array_set_size (retention->oldest, retention->oldest->len - 1);
  }
  return has_deleted;
}

void
gst_tpu_retention_sweep (GstTpuRetention *retention, gint64 grown)
{
  if (retention->limits.size == 0 && retention->limits.age == 0)
    return;
  retention->total += grown;
  retention->has_others |= grown != 0;
  /* Nothing is deleted for a total that a user may since have lowered by hand. */
  if (g_get_monotonic_time () >= retention->next_scan ||
      (is_too_large (retention) && g_get_monotonic_time () >= retention->trusted_until))
    scan_folder (retention);
  delete_oldest (retention);
  while (retention->oldest->len == 0 && retention->has_others) {
    scan_folder (retention);
    if (!delete_oldest (retention))
      break;
  }
}
