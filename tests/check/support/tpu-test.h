/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What every suite needs: where test files are, and checks on errors. */

#pragma once

#include <gst/check/gstcheck.h>
#include <math.h>

/* Returns: (transfer full): the path of a model that tests/models generated */
gchar *test_model_path (const gchar *name);

/* Returns: (transfer full) (nullable): the path of a file under ../shared. Where it is absent the
 * test is reported as skipped, and must return at once. */
gchar *test_shared_path (const gchar *relative);

/* Reports the running test as skipped. It must return at once. */
void test_skip (const gchar *reason);

/* Returns: (transfer full): a path in a folder that is removed when the test ends */
gchar *test_temp_path (const gchar *name);

/* Writes a file at test_temp_path(). @size is -1 for a string. Returns: (transfer full): its path
 */
gchar *test_write_file (const gchar *name, gconstpointer data, gssize size);

/* Returns: how many files and folders are directly in @folder */
guint test_count_entries (const gchar *folder);

/* Switches to a locale with a decimal comma. Where there is none, the test is reported as skipped.
 */
gboolean test_use_decimal_comma (void);

#define assert_no_error(error)                                                                     \
  fail_unless ((error) == NULL, "unexpected error: %s", (error) ? (error)->message : "")

#define assert_contains(text, part)                                                                \
  fail_unless ((text) != NULL && strstr ((text), (part)) != NULL, "'%s' is not in: %s", (part),    \
               (text) ? (text) : "(null)")

#define assert_near(got, want, tolerance)                                                          \
  fail_unless (fabs ((gdouble) (got) - (gdouble) (want)) <= (tolerance), "%s is %g, not %g", #got, \
               (gdouble) (got), (gdouble) (want))

/* Returns: a suite of @tests, whose @names have commas between them */
Suite *test_suite_new (const gchar *name, const gchar *names, const TFun *tests);

/* As gst_check_init(), with GStreamer's leak tracer: a test that leaves a GstObject or a
 * GstMiniObject alive fails, and lists them. To see where each was made, run it with
 * GST_TRACERS='leaks(stack-traces-flags=full)'. */
void test_init (gint *argc, gchar ***argv);

#undef GST_CHECK_MAIN
#define GST_CHECK_MAIN(name)                                                                       \
  int main (int argc, char **argv)                                                                 \
  {                                                                                                \
    test_init (&argc, &argv);                                                                      \
    return gst_check_run_suite (name##_suite (), #name, __FILE__);                                 \
  }

/* Defines main(), to run the tests listed. The compiler names any that is left out. */
#define TEST_SUITE(name, ...)                                                                      \
  static Suite *name##_suite (void)                                                                \
  {                                                                                                \
    return test_suite_new (#name, #__VA_ARGS__, (const TFun[]){ __VA_ARGS__ });                    \
  }                                                                                                \
  GST_CHECK_MAIN (name)
