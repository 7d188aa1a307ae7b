/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The cache folder, for both back ends. */

#include "fixture.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

/* Loads and runs a model. Returns: whether it came from the cache */
static gboolean
load_hits (guint format, const gchar *stem, const gchar *options, gfloat answer)
{
  g_autofree gchar *folder = test_temp_path ("cache");
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuModel) model =
      try_model (format, stem, WITH (.cache_dir = folder, .options = options), &error);
  g_autofree gchar *log = take_log ();

  assert_no_error (error);
  assert_conv_gives (model, answer);
  return strstr (log, "Using the cache entry") != NULL;
}

/* Returns: (transfer full): the paths in the cache, the checksums last */
static GPtrArray *
list_cache (void)
{
  g_autofree gchar *folder = test_temp_path ("cache");
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  GPtrArray *paths = g_ptr_array_new_with_free_func (g_free);
  const gchar *name;

  while ((name = g_dir_read_name (dir))) {
    g_ptr_array_insert (paths, g_str_has_suffix (name, ".sum") ? -1 : 0,
                        g_build_filename (folder, name, NULL));
  }
  return paths;
}

GST_START_TEST (test_second_load_uses_the_entry)
{
  require_backend (__i__);

  fail_if (load_hits (__i__, "conv", NULL, 4));
  fail_unless (load_hits (__i__, "conv", NULL, 4));
  fail_unless (load_hits (__i__, "conv", NULL, 4));

  g_autoptr (GPtrArray) paths = list_cache ();
  fail_unless_equals_int (paths->len, 2);
}
GST_END_TEST;

GST_START_TEST (test_other_weights_or_options_miss)
{
  require_backend (__i__);

  fail_if (load_hits (__i__, "conv", NULL, 4));
  fail_if (load_hits (__i__, "conv-other", NULL, 2));
  fail_if (load_hits (__i__, "conv", "precision=fp32", 4));
  fail_unless (load_hits (__i__, "conv-other", NULL, 2));
}
GST_END_TEST;

GST_START_TEST (test_damaged_entry_is_rebuilt)
{
  require_backend (__i__);
  fail_if (load_hits (__i__, "conv", NULL, 4));

  g_autoptr (GPtrArray) paths = list_cache ();
  fail_unless_equals_int (paths->len, 2);

  const gchar *entry = paths->pdata[0], *checksum = paths->pdata[1];

  for (guint damage = 0; damage < 4; damage++) {
    g_autofree gchar *data = NULL;
    gsize size;

    fail_unless (g_file_get_contents (entry, &data, &size, NULL));

    /* A changed weight is damage that the library itself would not see. */
    gchar *weight = memmem (data, size, FLOATS (0.5F), sizeof (gfloat));
    fail_unless (weight != NULL);
    if (damage == 0)
      weight[2] ^= 0x40;

    if (damage == 3)
      fail_unless (g_unlink (checksum) == 0);
    else
      fail_unless (g_file_set_contents (entry, data, size * (2 - damage) / 2, NULL));

    fail_if (load_hits (__i__, "conv", NULL, 4));
    fail_unless (load_hits (__i__, "conv", NULL, 4));
  }
}
GST_END_TEST;

GST_START_TEST (test_entry_overwritten_while_in_use_changes_no_answer)
{
  require_backend (__i__);
  fail_if (load_hits (__i__, "conv", NULL, 4));

  g_autofree gchar *folder = test_temp_path ("cache");
  g_autoptr (TpuModel) model =
      try_model (__i__, "conv", WITH (.cache_dir = folder, .instances = 2), NULL);
  g_autofree gchar *log = take_log (), *data = NULL;
  g_autoptr (GPtrArray) paths = list_cache ();
  gsize size;

  assert_contains (log, "Using the cache entry");
  fail_unless (g_file_get_contents (paths->pdata[0], &data, &size, NULL));
  memset (data, 0x41, size);
  for (gint whole = 1; whole >= 0; whole--) {
    FILE *file = fopen (paths->pdata[0], "we");

    fail_unless (file && fwrite (data, 1, whole * size, file) == whole * size);
    fclose (file);
    assert_conv_gives (model, 4);
  }
}
GST_END_TEST;

GST_START_TEST (test_entry_of_another_model_is_not_taken_for_its_own)
{
  require_backend (__i__);
  fail_if (load_hits (__i__, "conv", NULL, 4));

  g_autoptr (GPtrArray) first = list_cache ();

  fail_if (load_hits (__i__, "conv-other", NULL, 2));

  g_autoptr (GPtrArray) both = list_cache ();
  const gchar *other = both->pdata[g_str_equal (both->pdata[0], first->pdata[0])];
  g_autofree gchar *other_checksum = g_strconcat (other, ".sum", NULL);

  fail_if (g_rename (other, first->pdata[0]) || g_rename (other_checksum, first->pdata[1]));
  fail_if (load_hits (__i__, "conv", NULL, 4));
}
GST_END_TEST;

GST_START_TEST (test_unwritable_folder_costs_only_the_entry)
{
  require_backend (__i__);

  /* Not even root can make a file there. */
  g_autoptr (TpuModel) model = try_model (__i__, "conv", WITH (.cache_dir = "/proc/self"), NULL);
  g_autofree gchar *log = take_log ();

  assert_conv_gives (model, 4);
  assert_contains (log, "Cannot write the cache entry");
}
GST_END_TEST;

/* The limit that stands in for a full disk hits the draft in memory, where LiteRT would abort. */
GST_START_TEST (test_full_disk_leaves_no_onnx_entry)
{
  struct rlimit usual, small;

  require_backend (ONNX);

  g_autofree gchar *folder = test_temp_path ("cache");
  g_autoptr (GBytes) bytes = read_model (ONNX, "conv");
  g_autoptr (GError) error = NULL;

  /* The test framework writes to a file too, so nothing is asserted under the limit. */
  getrlimit (RLIMIT_FSIZE, &usual);
  small = (struct rlimit){ 256, usual.rlim_max };
  signal (SIGXFSZ, SIG_IGN);
  setrlimit (RLIMIT_FSIZE, &small);
  g_autoptr (TpuModel) model = tpu_model_open_source (&(TpuSource){ "conv", .bytes = bytes },
                                                      &WITH (.cache_dir = folder), &error);
  setrlimit (RLIMIT_FSIZE, &usual);

  assert_no_error (error);
  assert_conv_gives (model, 4);

  g_autoptr (GPtrArray) paths = list_cache ();
  fail_unless_equals_int (paths->len, 0);
}
GST_END_TEST;

GST_START_TEST (test_cached_model_still_resizes)
{
  require_backend (__i__);

  g_autofree gchar *folder = test_temp_path ("cache");

  for (guint load = 0; load < 2; load++) {
    g_autoptr (TpuModel) model =
        try_model (__i__, "double", WITH (.cache_dir = folder, .instances = 3), NULL);
    g_autoptr (TpuRequest) request = run_model (model, SHAPE (1, 2, 2), FLOATS (1, 2, 3, 4));

    fail_unless (input_layer (model, 0)->batched);
    assert_output (request, "y", "[1,2,2]", FLOATS (2, 4, 6, 8));
  }
}
GST_END_TEST;

static Suite *
cache_suite (void)
{
  Suite *suite = suite_create ("cache");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_loop_test (general, test_second_load_uses_the_entry, 0, N_FORMATS);
  tcase_add_loop_test (general, test_other_weights_or_options_miss, 0, N_FORMATS);
  tcase_add_loop_test (general, test_damaged_entry_is_rebuilt, 0, N_FORMATS);
  tcase_add_loop_test (general, test_entry_overwritten_while_in_use_changes_no_answer, 0,
                       N_FORMATS);
  tcase_add_loop_test (general, test_entry_of_another_model_is_not_taken_for_its_own, 0, N_FORMATS);
  tcase_add_loop_test (general, test_unwritable_folder_costs_only_the_entry, 0, N_FORMATS);
  tcase_add_test (general, test_full_disk_leaves_no_onnx_entry);
  tcase_add_loop_test (general, test_cached_model_still_resizes, 0, N_FORMATS);
  return suite;
}

GST_CHECK_MAIN (cache);
