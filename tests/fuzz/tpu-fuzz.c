/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-fuzz.h"

#include <ftw.h>
#include <gst/gst.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static gchar *folder;

static int
remove_entry (const char *path, const struct stat *status, int kind, struct FTW *position)
{
  return remove (path);
}

static void
remove_folder (void)
{
  nftw (folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const gchar *
tpu_fuzz_write (const gchar *name, GBytes *content)
{
  g_autofree gchar *path = g_build_filename (folder, name, NULL);
  g_autofree gchar *parent = g_path_get_dirname (path);
  gsize size;
  const gchar *data = g_bytes_get_data (content, &size);

  g_assert_no_errno (g_mkdir_with_parents (parent, 0700));
  /* Making the file anew each time would leave a fuzzer waiting for the disk. */
  g_assert_true (g_file_set_contents_full (path, data, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  g_assert_no_errno (truncate (path, (off_t) size));
  return g_intern_string (path);
}

const gchar *
tpu_fuzz_write_text (const gchar *name, const gchar *text)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static (text, strlen (text));

  return tpu_fuzz_write (name, bytes);
}

static void
log_only_fatal (const gchar *domain, GLogLevelFlags level, const gchar *message, gpointer unused)
{
  if (level & G_LOG_FLAG_FATAL)
    g_log_default_handler (domain, level, message, NULL);
}

int
LLVMFuzzerInitialize (int *argc, char ***argv)
{
  g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  /* GIO would otherwise ask the desktop's bus about each file. */
  g_setenv ("GIO_USE_VFS", "local", TRUE);
  gst_init (NULL, NULL);
  g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL);
  g_log_set_default_handler (log_only_fatal, NULL);
  folder = g_dir_make_tmp ("gst-tpu-fuzz-XXXXXX", NULL);
  g_assert_nonnull (folder);
  return atexit (remove_folder);
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_autoptr (GBytes) input = g_bytes_new (data, size);

  tpu_fuzz (input);
  return 0;
}
