/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The checks that every suite runs under can fail. Each of these passes by tripping one. */

#include "tpu-test.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Reachable, so that only the tracer can object. */
static gpointer volatile kept;

GST_START_TEST (test_a_leaked_buffer_fails_its_test)
{
  kept = gst_buffer_new ();
}
GST_END_TEST;

GST_START_TEST (test_a_leaked_element_fails_its_test)
{
  kept = gst_bin_new (NULL);
}
GST_END_TEST;

/* GLib traps on some processors, and aborts on others. */
static void
on_trap (int number)
{
  abort ();
}

/* gst-check itself watches only GLib's and GStreamer's domains. Child processes go by the same
 * variable as this. */
GST_START_TEST (test_a_critical_of_any_library_is_fatal)
{
  setrlimit (RLIMIT_CORE, &(struct rlimit){ 0, 0 });
  signal (SIGTRAP, on_trap);
  g_log ("tpu-runtime", G_LOG_LEVEL_CRITICAL, "This one is expected.");
}
GST_END_TEST;

static Suite *
checks_suite (void)
{
  Suite *suite = suite_create ("checks");
  TCase *tcase = tcase_create ("general");

  suite_add_tcase (suite, tcase);
  tcase_add_exit_test (tcase, test_a_leaked_buffer_fails_its_test, 1);
  tcase_add_exit_test (tcase, test_a_leaked_element_fails_its_test, 1);
  tcase_add_test_raise_signal (tcase, test_a_critical_of_any_library_is_fatal, SIGABRT);
  return suite;
}

GST_CHECK_MAIN (checks);
