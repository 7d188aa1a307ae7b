/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "draw/tpu-lettering.h"
#include "support/tpu-test.h"

/* A mark made on the pixels is there for as long as they are not rendered again. */
static gboolean
was_cached (TpuLettering *lettering, const gchar *text)
{
  guint8 *corner = (guint8 *) tpu_lettering_get (lettering, text).alpha;
  gboolean is_marked = *corner == 77;

  *corner = 77;
  return is_marked;
}

GST_START_TEST (test_text_is_rendered_once_and_the_cache_is_bounded)
{
  TpuLettering *lettering = tpu_lettering_new ();

  for (guint frame = 0; frame < 3; frame++) {
    tpu_lettering_set_font (lettering, "Sans", frame < 2 ? 12 : 20);
    fail_unless_equals_int (was_cached (lettering, " person 91%"), frame == 1);
    fail_unless_equals_int (was_cached (lettering, " [7]"), frame == 1);
  }
  for (guint i = 0; i < 1100; i++) {
    g_autofree gchar *text = g_strdup_printf ("%u", i);

    tpu_lettering_get (lettering, text);
  }
  fail_if (was_cached (lettering, " [7]"));
  tpu_lettering_free (lettering);
}
GST_END_TEST;

GST_START_TEST (test_a_wild_font_gives_letters_of_a_bounded_size)
{
  TpuLettering *lettering = tpu_lettering_new ();

  tpu_lettering_set_font (lettering, "Sans\xff 999999", 12);
  fail_if (was_cached (lettering, " a"));
  assert_near (tpu_lettering_get (lettering, " a").height, 1200, 300);
  for (guint i = 0; i < 6; i++) {
    g_autofree gchar *text = g_strnfill (30 + i, ' ');

    tpu_lettering_get (lettering, text);
  }
  fail_if (was_cached (lettering, " a"));
  tpu_lettering_free (lettering);
}
GST_END_TEST;

TEST_SUITE (lettering, test_text_is_rendered_once_and_the_cache_is_bounded,
            test_a_wild_font_gives_letters_of_a_bounded_size);
