/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-output-file.h"

#include "base/tpu-error.h"
#include "store/tpu-output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct _TpuOutputFile {
  gchar *path, *group;
  FILE *stream;
  guint64 size;
  gboolean is_regular, needs_cutting, is_listed;
  TpuCheckpoint *checkpoint;
  TpuDigest *digest; /* of the first @size bytes, with a checkpoint */
};

static gboolean
refuse (const TpuOutputFile *file, GError **error, const gchar *cause, const gchar *cure)
{
  g_autofree gchar *name = g_filename_display_name (file->path);

  g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE, "Cannot write '%s': %s. %s", name, cause, cure);
  return FALSE;
}

static gboolean
refuse_resume (const TpuOutputFile *file, GError **error, const gchar *state)
{
  g_autofree gchar *name = g_filename_display_name (file->path);

  return tpu_checkpoint_refuse (file->checkpoint, error, "the output '%s' %s", name, state);
}

static gboolean
check_content (TpuOutputFile *file, guint64 length, GError **error)
{
  g_autofree gchar *now = NULL, *then = NULL;

  if (length < file->size)
    return refuse_resume (file, error, "is shorter than it records");
  if (length > file->size && tpu_checkpoint_is_finished (file->checkpoint))
    return refuse_resume (file, error, "is longer than it records");
  if (file->size == 0)
    return TRUE;
  if (tpu_digest_add_fd (file->digest, fileno (file->stream), file->size) < 0)
    return refuse_resume (file, error, "cannot be read");
  now = tpu_digest_to_string (file->digest);
  then = g_key_file_get_value (tpu_checkpoint_get_values (file->checkpoint), file->group, "digest",
                               NULL);
  return g_strcmp0 (now, then) == 0 || refuse_resume (file, error, "has changed");
}

static gboolean
start (TpuOutputFile *file, gboolean follow, TpuFileSet *inputs, GError **error)
{
  gboolean is_stdout = g_str_equal (file->path, "-");
  gint flags = (file->checkpoint ? O_RDWR : O_WRONLY) | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW) |
               (file->size > 0 ? 0 : O_CREAT);
  struct stat status;
  gint fd;

  if (!is_stdout && tpu_file_set_contains (inputs, file->path))
    return refuse (file, error, "this run reads it", "Choose another place for the results.");
  fd = is_stdout ? dup (STDOUT_FILENO) : open (file->path, flags, 0666);
  if (fd < 0 && errno == ENOENT && file->size > 0)
    return refuse_resume (file, error, "is missing");
  if (fd < 0 || !(file->stream = fdopen (fd, "w")) || fstat (fd, &status) != 0)
    return tpu_set_write_error (error, file->path);

  file->needs_cutting = file->is_regular = !is_stdout && S_ISREG (status.st_mode);
  if (file->needs_cutting && !tpu_output_claim (fd, TRUE))
    return refuse (file, error, "another run is writing it", "Wait for that one to end.");
  if (file->checkpoint && !file->needs_cutting)
    return refuse (file, error, "a run can resume only into a regular file",
                   "Name one, or leave out --checkpoint.");
  return !file->checkpoint || check_content (file, status.st_size, error);
}

TpuOutputFile *
tpu_output_file_open (const gchar *path, gboolean follow, TpuFileSet *inputs,
                      TpuCheckpoint *checkpoint, const gchar *group, GError **error)
{
  g_autoptr (TpuOutputFile) file = g_new (TpuOutputFile, 1);

  *file = (TpuOutputFile){ g_strdup (path), g_strdup (group), .checkpoint = checkpoint };
  if (checkpoint) {
    file->digest = tpu_digest_new ();
    file->size =
        g_key_file_get_uint64 (tpu_checkpoint_get_values (checkpoint), group, "size", NULL);
  }
  return start (file, follow, inputs, error) ? g_steal_pointer (&file) : NULL;
}

void
tpu_output_file_free (TpuOutputFile *file)
{
  g_clear_pointer (&file->stream, fclose);
  g_clear_pointer (&file->digest, tpu_digest_free);
  g_free (file->path);
  g_free (file->group);
  g_free (file);
}

gboolean
tpu_output_file_keep_lines (TpuOutputFile *file, GError **error)
{
  g_autoptr (GMappedFile) mapped = NULL;
  const gchar *text;

  if (!file->needs_cutting || file->checkpoint)
    return TRUE;
  if (!(mapped = g_mapped_file_new (file->path, FALSE, NULL)))
    return refuse (file, error, "its earlier lines cannot be read", "Rename it first.");
  text = g_mapped_file_get_contents (mapped);
  file->size = g_mapped_file_get_length (mapped);
  while (file->size > 0 && text[file->size - 1] != '\n')
    file->size--;
  return TRUE;
}

gboolean
tpu_output_file_write (TpuOutputFile *file, gconstpointer data, gsize size, GError **error)
{
  if (file->needs_cutting && (ftruncate (fileno (file->stream), (off_t) file->size) != 0 ||
                              fseeko (file->stream, (off_t) file->size, SEEK_SET) != 0))
    return tpu_set_write_error (error, file->path);
  file->needs_cutting = FALSE;
  if (fwrite (data, 1, size, file->stream) != size)
    return tpu_set_write_error (error, file->path);
  if (file->digest)
    tpu_digest_add (file->digest, data, size);
  file->size += size;
  return TRUE;
}

gboolean
tpu_output_file_write_line (TpuOutputFile *file, const gchar *line, GError **error)
{
  guint64 size = file->size;

  if (tpu_output_file_write (file, line, strlen (line), error) &&
      tpu_output_file_write (file, "\n", 1, error) && tpu_output_file_flush (file, error))
    return TRUE;
  file->size = size;
  file->needs_cutting = file->is_regular;
  tpu_output_file_write (file, "", 0, NULL);
  return FALSE;
}

gboolean
tpu_output_file_flush (TpuOutputFile *file, GError **error)
{
  return fflush (file->stream) == 0 || tpu_set_write_error (error, file->path);
}

gboolean
tpu_output_file_patch (TpuOutputFile *file, gconstpointer data, gsize size, GError **error)
{
  return tpu_output_file_flush (file, error) &&
         (pwrite (fileno (file->stream), data, size, 0) == (gssize) size ||
          tpu_set_write_error (error, file->path));
}

gboolean
tpu_output_file_record (TpuOutputFile *file, GError **error)
{
  GKeyFile *values = tpu_checkpoint_get_values (file->checkpoint);
  g_autofree gchar *digest = tpu_digest_to_string (file->digest);

  if (!tpu_output_file_flush (file, error))
    return FALSE;
  if (fdatasync (fileno (file->stream)) != 0 ||
      (!file->is_listed && !tpu_folder_sync_entry (file->path)))
    return tpu_set_write_error (error, file->path);
  file->is_listed = TRUE;
  g_key_file_set_uint64 (values, file->group, "size", file->size);
  g_key_file_set_value (values, file->group, "digest", digest);
  return TRUE;
}
