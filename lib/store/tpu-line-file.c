/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-line-file.h"

#include "base/tpu-error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_SIZE (1 << 20)
#define TURN_PATIENCE G_TIME_SPAN_SECOND

struct _TpuLineFile {
  guint users;    /* under the list's lock */
  gint n_keepers; /* atomic: the openings that have not asked to replace */
  gchar *name;    /* for messages */
  gchar *path;    /* absolute; NULL for a pipe, a device or an inherited descriptor */
  TpuOutputKind kind;

  GMutex lock;
  struct stat status; /* changed under both locks, of which the list's is taken second */
  gint fd;
  off_t old_size;      /* how much of the file is from before it was opened */
  off_t end;           /* its size after our last line, or -1 before the first */
  gboolean was_shared; /* another process has had it open, or has changed it */
  gboolean is_stuck;   /* another process did not end its turn */
};

G_LOCK_DEFINE_STATIC (files);
static GList *files;

static gboolean
fail (const TpuLineFile *file, gint code, GError **error)
{
  gboolean full = code == ENOSPC || code == EDQUOT || code == EFBIG;

  g_set_error (error, TPU_ERROR, full ? TPU_ERROR_NO_SPACE : TPU_ERROR_WRITE,
               "Cannot write to '%s': %s. %s", file->name, g_strerror (code),
               full ? "Free some space, or write to another disk; the lines so far are whole."
                    : "Choose a file in a folder that exists and that this user may write to.");
  return FALSE;
}

static gboolean
is_same (const struct stat *a, const struct stat *b)
{
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Returns: the open descriptor that @path is a name for, as /dev/stdout is, or -1. Whoever opened
 * that has chosen whether to append. */
static gint
find_stream (const gchar *path)
{
  struct stat named, stream;
  guint64 number;

  if (g_str_equal (path, "-"))
    return STDOUT_FILENO;
  if (g_str_has_prefix (path, "/dev/fd/") &&
      g_ascii_string_to_unsigned (path + strlen ("/dev/fd/"), 10, 0, G_MAXINT, &number, NULL))
    return (gint) number;
  for (gint fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
    if (stat (path, &named) == 0 && fstat (fd, &stream) == 0 && is_same (&named, &stream) &&
        (fcntl (fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
      return fd;
  }
  return -1;
}

/* Returns: (transfer full): a descriptor, or -1 */
static gint
open_regular (const TpuLineFile *file, GError **error)
{
  gint fd;

  if (!tpu_output_check_ours (file->path, file->kind, error))
    return -1;
  if ((fd = open (file->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) < 0)
    fail (file, errno, error);
  return fd;
}

/* With the list's lock, unless @file is not listed yet. Takes @fd if it succeeds. */
static gboolean
adopt (TpuLineFile *file, gint fd, GError **error)
{
  struct stat status;

  if (file->path && !tpu_output_claim (fd, file->kind == TPU_OUTPUT_TRACE)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
                 "Cannot write to '%s': another run is writing it. Choose another file, or wait "
                 "for that run to end.",
                 file->name);
    return FALSE;
  }
  if (fstat (fd, &status) != 0)
    return fail (file, errno, error);
  if (file->fd >= 0)
    close (file->fd);
  file->fd = fd;
  file->status = status;
  file->end = -1;
  file->old_size = file->path ? status.st_size : 0;
  file->was_shared = file->path && tpu_output_is_shared (fd);
  return TRUE;
}

static void
line_file_free (TpuLineFile *file)
{
  if (file->fd >= 0)
    close (file->fd);
  g_mutex_clear (&file->lock);
  g_free (file->name);
  g_free (file->path);
  g_free (file);
}

/* With the list's lock. Returns: (transfer none) (nullable): who has @fd's file open already */
static TpuLineFile *
find_open (const TpuLineFile *file, gint fd)
{
  struct stat status;

  for (GList *link = fstat (fd, &status) == 0 ? files : NULL; link; link = link->next) {
    TpuLineFile *other = link->data;

    if (other->kind == file->kind && (is_same (&other->status, &status) ||
                                      (file->path && g_strcmp0 (other->path, file->path) == 0)))
      return other;
  }
  return NULL;
}

TpuLineFile *
tpu_line_file_open (const gchar *path, TpuOutputKind kind, GError **error)
{
  TpuLineFile *fresh = g_new (TpuLineFile, 1), *file = NULL;
  gint stream = find_stream (path), fd;
  struct stat status;

  *fresh = (TpuLineFile){ .kind = kind, .fd = -1 };
  fresh->name = g_filename_display_name (g_str_equal (path, "-") ? "standard output" : path);
  g_mutex_init (&fresh->lock);
  if (stream >= 0 || (stat (path, &status) == 0 && !S_ISREG (status.st_mode))) {
    fd = stream >= 0 ? fcntl (stream, F_DUPFD_CLOEXEC, 0) : open (path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
      fail (fresh, errno, error);
  } else {
    g_autofree gchar *folder = g_get_current_dir ();

    fresh->path =
        g_path_is_absolute (path) ? g_strdup (path) : g_build_filename (folder, path, NULL);
    fd = open_regular (fresh, error);
  }

  G_LOCK (files);
  if (fd >= 0 && !(file = find_open (fresh, fd)) && adopt (fresh, fd, error)) {
    file = g_steal_pointer (&fresh);
    files = g_list_prepend (files, file);
  } else if (fd >= 0) {
    close (fd);
  }
  if (file) {
    file->users++;
    g_atomic_int_inc (&file->n_keepers);
  }
  G_UNLOCK (files);
  g_clear_pointer (&fresh, line_file_free);
  return file;
}

void
tpu_line_file_close (TpuLineFile *file)
{
  G_LOCK (files);
  if (--file->users == 0) {
    files = g_list_remove (files, file);
    line_file_free (file);
  }
  G_UNLOCK (files);
}

/* Moves to the file that has our name. While that cannot be opened, as when a log rotator has yet
 * to hand it over, the old file serves, unless it has been deleted. */
static gboolean
follow_name (TpuLineFile *file, GError **error)
{
  g_autoptr (GError) cause = NULL;
  struct stat status;
  gint fd;

  if (stat (file->path, &status) == 0 && is_same (&status, &file->status))
    return TRUE;
  if ((fd = open_regular (file, &cause)) >= 0) {
    G_LOCK (files);
    if (adopt (file, fd, &cause))
      file->old_size = 0;
    else
      close (fd);
    G_UNLOCK (files);
    if (!cause)
      g_info ("'%s' was rotated, so its lines go to the new file of that name", file->name);
  }
  if (!cause || (fstat (file->fd, &status) == 0 && status.st_nlink > 0))
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}

/* A turn at a pipe lasts as long as its reader makes it. One at a file is over at once unless the
 * process was suspended, and that must not stop this one: O_APPEND keeps lines whole by itself.
 * Returns: whether no other process is writing, so that the file may be cut */
static gboolean
begin_turn (TpuLineFile *file)
{
  gint64 end = g_get_monotonic_time () + TURN_PATIENCE;

  if (S_ISCHR (file->status.st_mode))
    return FALSE;
  while (!tpu_output_begin_turn (file->fd, !S_ISREG (file->status.st_mode))) {
    file->is_stuck |= g_get_monotonic_time () > end;
    if (file->is_stuck)
      return FALSE;
    g_usleep (200);
  }
  file->is_stuck = FALSE;
  return TRUE;
}

/* Returns: the file's size, which also tells whether another process has changed it */
static off_t
measure (TpuLineFile *file)
{
  off_t size = lseek (file->fd, 0, SEEK_END);

  file->was_shared |= size != (file->end < 0 ? file->old_size : file->end);
  return size;
}

/* Returns: whether @text, which has no line end, is a line of ours that was cut short */
static gboolean
is_torn (const gchar *text, gsize length)
{
  gboolean is_quoted = FALSE;
  gint depth = 0;

  length = strnlen (text, length);
  if (strncmp (text, TPU_OUTPUT_RESULTS_START, MIN (length, strlen (TPU_OUTPUT_RESULTS_START))) !=
      0)
    return FALSE;
  for (gsize i = 0; i < length; i++) {
    if (text[i] == '\\')
      i++;
    else if (text[i] == '"')
      is_quoted = !is_quoted;
    else if (!is_quoted)
      depth += (text[i] == '{') - (text[i] == '}');
  }
  return length == 0 || depth > 0;
}

/* Makes the file end with a whole line. What a crash left of one is removed, and any other text
 * gets its line end. */
static gboolean
mend_end (TpuLineFile *file, gboolean may_cut, GError **error)
{
  off_t size = measure (file);
  gsize length = MIN (size, CHUNK_SIZE), start = length;
  g_autofree gchar *tail = NULL;
  gchar last = '\n';

  if (size > 0 && size != file->end && pread (file->fd, &last, 1, size - 1) < 0)
    return fail (file, errno, error);
  if (last != '\n') {
    tail = g_malloc (length);
    may_cut &= pread (file->fd, tail, length, size - (off_t) length) == (gssize) length;
    while (may_cut && start > 0 && tail[start - 1] != '\n')
      start--;
    may_cut =
        may_cut && (start > 0 || size == (off_t) length) && is_torn (tail + start, length - start);
    if (may_cut && ftruncate (file->fd, size - (off_t) (length - start)) == 0)
      size -= (off_t) (length - start);
    else if (write (file->fd, "\n", 1) == 1)
      size++;
    else
      return fail (file, errno, error);
  }
  if (file->end < 0)
    file->old_size = size;
  file->end = size;
  return TRUE;
}

/* Moves the lines of this run, if there are some already, over the old ones. */
static gboolean
remove_old (TpuLineFile *file, off_t size, GError **error)
{
  g_autofree gchar *chunk = size > file->old_size ? g_malloc (CHUNK_SIZE) : NULL;
  gint flags = fcntl (file->fd, F_GETFL);
  gboolean ok = fcntl (file->fd, F_SETFL, flags & ~O_APPEND) == 0;
  off_t moved = 0;

  while (ok && file->old_size + moved < size) {
    gssize count = pread (file->fd, chunk, CHUNK_SIZE, file->old_size + moved);

    ok = count > 0 && (count = pwrite (file->fd, chunk, count, moved)) > 0;
    moved += count;
  }
  ok = (ok && ftruncate (file->fd, moved) == 0) || fail (file, errno, error);
  fcntl (file->fd, F_SETFL, flags);
  file->old_size = 0;
  file->end = moved;
  return ok;
}

gboolean
tpu_line_file_replace (TpuLineFile *file, gboolean *is_refused, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&file->lock);
  gboolean ok = TRUE;

  if (g_atomic_int_dec_and_test (&file->n_keepers) && file->path) {
    gboolean has_turn;
    off_t size;

    if (!follow_name (file, error))
      return FALSE;
    has_turn = begin_turn (file);
    size = measure (file);
    file->was_shared |= !has_turn || tpu_output_is_shared (file->fd);
    if (!file->was_shared && file->old_size > 0)
      ok = remove_old (file, size, error);
    tpu_output_end_turn (file->fd);
  }
  if (is_refused)
    *is_refused = file->was_shared && file->old_size > 0;
  return ok;
}

/* Leaves the file alone if a program that takes no turns has added to it since. */
static void
take_back (TpuLineFile *file, gsize written)
{
  off_t start = lseek (file->fd, -(off_t) written, SEEK_CUR);
  struct stat status;

  if (start < 0 || fstat (file->fd, &status) != 0 || status.st_size != start + (off_t) written ||
      ftruncate (file->fd, start) != 0)
    g_info ("Cannot take a part of a line back from '%s'", file->name);
}

static gboolean
write_all (TpuLineFile *file, const gchar *lines, gsize length, GError **error)
{
  gsize written = 0;

  while (written < length) {
    gssize count = write (file->fd, lines + written, length - written);

    if (count >= 0) {
      written += count;
    } else if (errno != EINTR) {
      fail (file, errno, error);
      if (written > 0)
        take_back (file, written);
      return FALSE;
    }
  }
  file->end += (off_t) length;
  return TRUE;
}

gboolean
tpu_line_file_write (TpuLineFile *file, const gchar *lines, gsize length, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&file->lock);
  /* The rest of a trace is of no use without its start. */
  gboolean is_log = file->path && file->kind == TPU_OUTPUT_RESULTS;
  gboolean has_turn, ok;

  if (is_log && !follow_name (file, error))
    return FALSE;
  has_turn = begin_turn (file);
  ok = (!is_log || mend_end (file, has_turn, error)) && write_all (file, lines, length, error);
  if (has_turn)
    tpu_output_end_turn (file->fd);
  return ok;
}
