/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-feed.h"

#include "base/tpu-error.h"

#include <errno.h>
#include <unistd.h>

struct _TpuFeed {
  TpuLayer layer;
  TpuDataType raw_type;
  GPtrArray *paths;
  GArray *counts; /* guint64: the tensors in each */
  guint64 count;
  guint index;
  TpuTensorFile *file; /* that of @index */
};

static TpuTensorFile *
open_file (const TpuFeed *feed, guint index, GError **error)
{
  const gchar *path = feed->paths->pdata[index];
  FILE *stream = g_str_equal (path, "-") ? fdopen (dup (STDIN_FILENO), "rb") : fopen (path, "rbe");
  gint code = errno;
  g_autofree gchar *name = g_filename_display_name (path);

  if (stream)
    return tpu_tensor_file_new (stream, path, &feed->layer, feed->raw_type, error);
  g_set_error (error, TPU_ERROR, code == ENOENT ? TPU_ERROR_NOT_FOUND : TPU_ERROR_READ,
               "Cannot read '%s' as the input '%s': %s. Check the path, and that this user may "
               "read it.",
               name, feed->layer.name, g_strerror (code));
  return NULL;
}

static gboolean
list_folder (TpuFeed *feed, const gchar *folder, GError **error)
{
  g_autoptr (GPtrArray) names = tpu_folder_list (folder, error);
  g_autofree gchar *shown = g_filename_display_name (folder);

  if (!names)
    return FALSE;
  for (guint i = 0; i < names->len; i++) {
    g_autofree gchar *path = g_build_filename (folder, names->pdata[i], NULL);

    /* A broken link is kept, to be reported: without it every later step would shift. */
    if (g_file_test (path, G_FILE_TEST_IS_REGULAR) || !g_file_test (path, G_FILE_TEST_EXISTS))
      g_ptr_array_add (feed->paths, g_steal_pointer (&path));
  }
  if (feed->paths->len == 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_NOT_FOUND,
                 "The folder '%s' has no file for the input '%s'. Give one that holds raw or .npy "
                 "files.",
                 shown, feed->layer.name);
  return feed->paths->len > 0;
}

TpuFeed *
tpu_feed_open (const gchar *path, const TpuLayer *layer, TpuDataType raw_type, TpuFileSet *inputs,
               GError **error)
{
  g_autoptr (TpuFeed) feed = g_new (TpuFeed, 1);

  *feed = (TpuFeed){ *layer, raw_type, g_ptr_array_new_with_free_func (g_free),
                     .counts = g_array_new (FALSE, FALSE, sizeof (guint64)) };
  tpu_file_set_add (inputs, path);
  if (g_str_equal (path, "-") || !g_file_test (path, G_FILE_TEST_IS_DIR))
    g_ptr_array_add (feed->paths, g_strdup (path));
  else if (!list_folder (feed, path, error))
    return NULL;

  for (guint i = 0; i < feed->paths->len; i++) {
    g_autoptr (TpuTensorFile) file = open_file (feed, i, error);
    guint64 count;

    if (!file)
      return NULL;
    count = tpu_tensor_file_get_count (file);
    g_array_append_val (feed->counts, count);
    feed->count += count;
    tpu_file_set_add (inputs, feed->paths->pdata[i]);
    if (i == 0)
      feed->file = g_steal_pointer (&file);
  }
  return g_steal_pointer (&feed);
}

void
tpu_feed_free (TpuFeed *feed)
{
  g_clear_pointer (&feed->file, tpu_tensor_file_free);
  g_ptr_array_unref (feed->paths);
  g_array_unref (feed->counts);
  g_free (feed);
}

guint64
tpu_feed_get_count (const TpuFeed *feed)
{
  return feed->count;
}

gboolean
tpu_feed_looks_like_floats (const TpuFeed *feed)
{
  return tpu_tensor_file_looks_like_floats (feed->file);
}

gboolean
tpu_feed_identify (const TpuFeed *feed, TpuDigest *digest, GError **error)
{
  for (guint i = 0; i < feed->paths->len; i++) {
    const gchar *path = feed->paths->pdata[i];
    g_autofree gchar *name = NULL;

    if (!g_str_equal (path, "-") && tpu_digest_add_file (digest, path))
      continue;
    name = g_filename_display_name (path);
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "'%s' cannot be read twice, so a run on it could not resume. Save it to a file, "
                 "or leave out --checkpoint.",
                 name);
    return FALSE;
  }
  return TRUE;
}

static gboolean
move_to_file (TpuFeed *feed, guint index, GError **error)
{
  TpuTensorFile *file = open_file (feed, index, error);

  if (!file)
    return FALSE;
  tpu_tensor_file_free (feed->file);
  feed->file = file;
  feed->index = index;
  return TRUE;
}

gboolean
tpu_feed_skip (TpuFeed *feed, guint64 count, GError **error)
{
  guint index = 0;

  while (index + 1 < feed->paths->len && count >= g_array_index (feed->counts, guint64, index))
    count -= g_array_index (feed->counts, guint64, index++);
  return (index == 0 || move_to_file (feed, index, error)) &&
         (count == 0 || tpu_tensor_file_seek (feed->file, count, error));
}

gboolean
tpu_feed_read (TpuFeed *feed, TpuTensorPool *pool, TpuTensor **tensor, GError **error)
{
  while (tpu_tensor_file_read (feed->file, pool, tensor, error)) {
    if (*tensor || feed->index + 1 == feed->paths->len)
      return TRUE;
    if (!move_to_file (feed, feed->index + 1, error))
      break;
  }
  return FALSE;
}
