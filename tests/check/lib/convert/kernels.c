/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* This CPU's kernels against plain C, bit for bit. */

#include "tpu-test-frame.h"
#include "tpu-test-kernels.h"

GST_START_TEST (test_kernel)
{
  guint32 digest;
  gint seed;

  if (tpu_cpu_get_flags () == 0) {
    test_skip ("this CPU runs the plain C kernels alone");
    return;
  }
  seed = kernel_check_run (__i__, &digest);
  fail_unless (seed < 0, "%s, seed %d", kernel_check_name (__i__), seed);
}
GST_END_TEST;

/* The fast converter is kept throughout, so stale tables would show too. */
GST_START_TEST (test_whole_conversions)
{
  g_autoptr (TpuConverter) fast = tpu_converter_new ();

  for (guint seed = 0; seed < 4000; seed++) {
    g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
    g_autoptr (TpuConverter) plain = tpu_converter_new_for_cpu (0);
    g_autoptr (Conversion) conversion = conversion_new_random (rng);
    g_autoptr (Guarded) want = conversion_run (conversion, plain, rng);
    g_autoptr (Guarded) got = conversion_run (conversion, fast, rng);

    fail_unless (memcmp (want->data, got->data, want->size) == 0, "seed %u", seed);
  }
}
GST_END_TEST;

static Suite *
kernels_suite (void)
{
  Suite *suite = suite_create ("convert-kernels");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_loop_test (tc, test_kernel, 0, N_KERNEL_CHECKS);
  tcase_add_test (tc, test_whole_conversions);
  return suite;
}

GST_CHECK_MAIN (kernels);
