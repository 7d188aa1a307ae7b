/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test.h"

#include "tpu-test-leaks.h"

#include <ftw.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

static gchar *temp_dir;

gchar *
test_model_path (const gchar *name)
{
  return g_build_filename (TEST_MODELS_DIR, name, NULL);
}

void
test_skip (const gchar *reason)
{
  /* scripts/test counts these lines. */
  printf ("SKIPPED: %s\n", reason);
  fflush (stdout);
}

gchar *
test_shared_path (const gchar *relative)
{
  g_autofree gchar *path = g_build_filename (TEST_SHARED_DIR, relative, NULL);
  g_autofree gchar *reason = g_strdup_printf ("../shared/%s is absent", relative);

  if (g_file_test (path, G_FILE_TEST_EXISTS))
    return g_steal_pointer (&path);
  test_skip (reason);
  return NULL;
}

static int
remove_entry (const char *path, const struct stat *status, int kind, struct FTW *position)
{
  return remove (path);
}

static void
remove_temp_dir (void)
{
  nftw (temp_dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

gchar *
test_temp_path (const gchar *name)
{
  if (!temp_dir) {
    temp_dir = g_dir_make_tmp ("gst-tpu-test-XXXXXX", NULL);
    fail_unless (temp_dir != NULL);
    atexit (remove_temp_dir);
  }
  return g_build_filename (temp_dir, name, NULL);
}

guint
test_count_entries (const gchar *folder)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  guint count = 0;

  while (g_dir_read_name (dir))
    count++;
  return count;
}

gchar *
test_write_file (const gchar *name, gconstpointer data, gssize size)
{
  gchar *path = test_temp_path (name);
  g_autofree gchar *folder = g_path_get_dirname (path);

  fail_unless (g_mkdir_with_parents (folder, 0700) == 0);
  fail_unless (
      g_file_set_contents_full (path, data, size, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
  return path;
}

gboolean
test_use_decimal_comma (void)
{
  g_autofree gchar *path = test_temp_path ("comma");
  /* German numbers alone: the whole locale takes a second to compile. */
  g_autofree gchar *source =
      test_write_file ("comma.txt", "LC_NUMERIC\ncopy \"de_DE\"\nEND LC_NUMERIC\n", -1);
  const gchar *make[] = { "localedef", "--force", "--quiet", "-i", source, path, NULL };

  if (g_spawn_sync (NULL, (gchar **) make, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL,
                    NULL) &&
      g_setenv ("LOCPATH", temp_dir, TRUE) && setlocale (LC_NUMERIC, "comma") &&
      *localeconv ()->decimal_point == ',')
    return TRUE;
  test_skip ("the locale de_DE cannot be made");
  return FALSE;
}

static void
list_leaks (void)
{
  gst_debug_set_threshold_for_name ("GST_TRACER", GST_LEVEL_TRACE);
}

void
test_init (gint *argc, gchar ***argv)
{
  GList *tracers;

  g_setenv ("GST_TRACERS", "leaks", FALSE);
  /* GStreamer abandons the list of log functions that it makes here once a test adds one. */
  test_ignore_leaks (TRUE);
  gst_check_init (argc, argv);
  test_ignore_leaks (FALSE);
  g_unsetenv ("GST_TRACERS");
  if (!(tracers = gst_tracing_get_active_tracers ()))
    g_error ("The leak tracer did not load. Install GStreamer's plugin coretracers.");
  g_list_free_full (tracers, gst_object_unref);
#ifdef __SANITIZE_ADDRESS__
  /* GStreamer 1.22 keeps a reference to the factory of each tracer. */
  __lsan_ignore_object (gst_registry_lookup_feature (gst_registry_get (), "leaks"));
#endif

  /* Each test is a process that ends in gst_deinit(), where the tracer's warning fails it. This
   * runs just before. */
  atexit (list_leaks);
}

Suite *
test_suite_new (const gchar *name, const gchar *names, const TFun *tests)
{
  g_auto (GStrv) each = g_strsplit (names, ",", 0);
  Suite *suite = suite_create (name);
  TCase *tcase = tcase_create ("general");

  suite_add_tcase (suite, tcase);
  for (guint i = 0; each[i]; i++)
    __gst_tcase_add_test (tcase, tests[i], g_intern_string (g_strstrip (each[i])), 0, 0, 0, 1);
  return suite;
}
