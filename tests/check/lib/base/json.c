/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "base/tpu-json-reader.h"
#include "base/tpu-json-writer.h"
#include "support/tpu-test.h"

#include <locale.h>

#define ROUNDS 20000

/* GstCheck's own assertions write to a pipe each time that they pass, which is too slow here. */
static void
expect (GString *json, const gchar *want)
{
  if (!g_str_equal (json->str, want) || json->len != strlen (want))
    ck_abort_msg ("wrote %s, not %s", json->str, want);
  g_string_truncate (json, 0);
}

static void
check_against_printf (GString *json, gfloat value)
{
  gchar want[80];

  for (gint precision = 0; precision <= 9; precision++) {
    g_snprintf (want, sizeof want, "%.*f", precision, value);
    tpu_json_add_fixed (json, NULL, value, precision);
    expect (json, isfinite (value) ? want : "null");
    if (precision == 0)
      continue;
    g_snprintf (want, sizeof want, "%.*g", precision, value);
    tpu_json_add_float (json, NULL, value, precision);
    expect (json, isfinite (value) ? want : "null");
  }
}

GST_START_TEST (test_real_numbers_equal_printf)
{
  static const gfloat edges[] = { 0, 0.5f, 9.5f, 0.99995f, G_MINFLOAT, G_MAXFLOAT, INFINITY, NAN };
  g_autoptr (GString) json = g_string_new (NULL);
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);

  setlocale (LC_NUMERIC, "C");
  for (guint i = 0; i < G_N_ELEMENTS (edges); i++) {
    check_against_printf (json, edges[i]);
    check_against_printf (json, -edges[i]);
  }
  /* Rounding carries into another digit just below each power of ten. */
  for (gint power = -12; power <= 20; power++) {
    gfloat below = (gfloat) pow (10, power), above = below;

    for (guint i = 0; i < 16; i++) {
      check_against_printf (json, below);
      check_against_printf (json, above);
      below = nextafterf (below, 0);
      above = nextafterf (above, INFINITY);
    }
  }
  for (guint i = 0; i < ROUNDS / 4; i++) {
    union {
      guint32 bits;
      gfloat value;
    } any = { g_rand_int (rng) };
    gint exponent = g_rand_int_range (rng, -16, 32);

    check_against_printf (json, any.value);
    check_against_printf (json, ldexpf ((gfloat) g_rand_double_range (rng, -1, 1), exponent));
    /* Short binary fractions lie exactly half way between two decimals. */
    check_against_printf (json,
                          ldexpf ((gfloat) g_rand_int_range (rng, 0, 4096), -(gint) (i % 14)));
  }
}
GST_END_TEST;

static void
check_double (GString *json, gdouble value)
{
  gchar want[G_ASCII_DTOSTR_BUF_SIZE];

  if (!strpbrk (g_ascii_dtostr (want, sizeof want, value), ".e"))
    g_strlcat (want, ".0", sizeof want);
  tpu_json_add_double (json, NULL, value);
  expect (json, want);
}

GST_START_TEST (test_doubles_equal_printf)
{
  g_autoptr (GString) json = g_string_new (NULL);
  g_autoptr (GRand) rng = g_rand_new_with_seed (4);

  check_double (json, 0);
  check_double (json, -0.);
  for (gint power = -14; power <= 20; power++) {
    check_double (json, nextafter (pow (10, power), 0));
    check_double (json, pow (10, power));
    check_double (json, nextafter (pow (10, power), INFINITY));
  }
  for (guint i = 0; i < ROUNDS; i++) {
    gint exponent = g_rand_int_range (rng, -45, 60);

    check_double (json, ldexp (g_rand_double_range (rng, -1, 1), exponent));
    check_double (json, ldexp (g_rand_int_range (rng, 0, 1 << i % 30), exponent));
  }
}
GST_END_TEST;

GST_START_TEST (test_whole_numbers_equal_printf)
{
  static const guint64 edges[] = { 0, G_MAXINT64, (guint64) G_MININT64, G_MAXUINT64 };
  g_autoptr (GString) json = g_string_new (NULL);
  g_autoptr (GRand) rng = g_rand_new_with_seed (2);

  for (guint i = 0; i < ROUNDS; i++) {
    guint64 bits = (guint64) g_rand_int (rng) << 32;
    gchar want[24];

    bits = i < G_N_ELEMENTS (edges) ? edges[i] : (bits | g_rand_int (rng)) >> (i % 64);
    g_snprintf (want, sizeof want, "%" G_GUINT64_FORMAT, bits);
    tpu_json_add_unsigned (json, NULL, bits);
    expect (json, want);
    g_snprintf (want, sizeof want, "%" G_GINT64_FORMAT, (gint64) -bits);
    tpu_json_add_integer (json, NULL, (gint64) -bits);
    expect (json, want);
  }
}
GST_END_TEST;

GST_START_TEST (test_numbers_ignore_the_locale)
{
  g_autoptr (GString) json = g_string_new (NULL);

  if (!test_use_decimal_comma ())
    return;
  tpu_json_add_fixed (json, NULL, 1.5f, 1);
  tpu_json_add_fixed (json, NULL, 0x1p64f, 1);
  tpu_json_add_float (json, NULL, 1.5e-9f, 7);
  tpu_json_add_double (json, NULL, 1.5);
  setlocale (LC_NUMERIC, "C");
  expect (json, "1.5,18446744073709551616.0,1.5e-09,1.5");
}
GST_END_TEST;

GST_START_TEST (test_text_is_escaped)
{
  static const gchar *const cases[][2] = {
    { "", "\"\"" },
    { "a\"b\\", "\"a\\\"b\\\\\"" },
    { "a\n\x1f\x7f", "\"a\\u000a\\u001f\x7f\"" },
    { "é🐈\xc2\x85\xe2\x80\xa8", "\"é🐈\\u0085\\u2028\"" },
    { "a\xff!\xe2\x80", "\"a\uFFFD!\uFFFD\uFFFD\"" },
  };
  g_autoptr (GString) json = g_string_new (NULL);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    tpu_json_add_text (json, NULL, cases[i][0]);
    expect (json, cases[i][1]);
  }
}
GST_END_TEST;

/* Each round starts a new string, so that it has to grow at ever other places. */
GST_START_TEST (test_any_text_reads_back)
{
  static const gchar alphabet[] = "ab \"\\\n\x01{}[],:#/'\xc3\xa9\xe2\x80\xa8\xff";
  g_autoptr (GRand) rng = g_rand_new_with_seed (3);

  for (guint i = 0; i < 1000; i++) {
    g_autoptr (GString) json = g_string_new (NULL);
    g_autofree gchar *text = g_malloc0 (i % 200 + 1), *valid = NULL, *indented = NULL;
    g_autoptr (JsonNode) tree = NULL, same = NULL;

    for (guint j = 0; j < i % 200; j++)
      text[j] = alphabet[g_rand_int_range (rng, 0, sizeof alphabet - 1)];
    valid = g_utf8_make_valid (text, -1);
    tpu_json_begin_object (json, NULL);
    tpu_json_add_text (json, text, text);
    tpu_json_end_object (json);
    indented = tpu_json_indent (json->str);
    tree = tpu_tree_from_json_bytes (json->str, json->len);
    same = tpu_tree_from_json (indented, NULL);
    fail_unless (tpu_tree_get (tree, valid) && tpu_tree_get (same, valid), "%s", json->str);
    fail_unless_equals_string (tpu_tree_string (tpu_tree_get (tree, valid)), valid);
    fail_unless_equals_string (tpu_tree_string (tpu_tree_get (same, valid)), valid);
  }
}
GST_END_TEST;

GST_START_TEST (test_commas_and_layout)
{
  g_autoptr (GString) json = g_string_new (NULL);
  g_autofree gchar *indented = NULL;

  tpu_json_begin_object (json, NULL);
  tpu_json_add_text (json, "a", "[");
  tpu_json_add_integers (json, "none", NULL, 0);
  tpu_json_begin_list (json, "list");
  tpu_json_add_count (json, NULL, -1);
  tpu_json_begin_object (json, NULL);
  tpu_json_add_flag (json, "b", TRUE);
  tpu_json_end_object (json);
  tpu_json_add_double (json, NULL, 2);
  tpu_json_end_list (json);
  tpu_json_end_object (json);
  indented = tpu_json_indent (json->str);
  fail_unless_equals_string (indented, "{\n  \"a\" : \"[\",\n  \"none\" : [],\n  \"list\" : [\n"
                                       "    null,\n    {\n      \"b\" : true\n    },\n    2.0\n"
                                       "  ]\n}");

  tpu_json_add_integers (g_string_append_c (json, '\n'), NULL, (gint64[]){ 1, -1 }, 2);
  expect (json, "{\"a\":\"[\",\"none\":[],\"list\":[null,{\"b\":true},2.0]}\n[1,-1]");
}
GST_END_TEST;

GST_START_TEST (test_what_would_harm_the_parser_is_refused)
{
  g_autofree gchar *deep = g_strnfill (500000, '[');
  const gchar *const cases[][2] = {
    { deep, "levels deep" },
    { "[\n\"\\ud800\\u0041\"]", "line 2: a backslash" },
    { "[\"\\u0000\"]", "a backslash" },
    { "{}{}", "within one" },
    { "1 {}", "within one" },
    { "[/* \" */]", "no comments" },
    { "['a']", "single quotes" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;

    fail_if (tpu_tree_from_json (cases[i][0], &error));
    assert_contains (error->message, cases[i][1]);
  }
  fail_if (tpu_tree_from_json_bytes (NULL, 0));
  fail_if (tpu_tree_from_json_bytes ("[]\0[", 4));
  fail_if (tpu_tree_from_json_bytes ("[\"\xff\"]", 5));
}
GST_END_TEST;

GST_START_TEST (test_integers_keep_all_their_bits)
{
  g_autoptr (JsonNode) list =
      tpu_tree_from_json ("[9007199254740993, \"-9007199254740993\", 1.5, \"x\", null]", NULL);

  fail_unless_equals_int64 (tpu_tree_integer (tpu_tree_at (list, 0), 7), 9007199254740993);
  fail_unless_equals_int64 (tpu_tree_integer (tpu_tree_at (list, 1), 7), -9007199254740993);
  for (guint i = 2; i <= tpu_tree_length (list); i++)
    fail_unless_equals_int64 (tpu_tree_integer (tpu_tree_at (list, i), 7), 7);
}
GST_END_TEST;

TEST_SUITE (json, test_real_numbers_equal_printf, test_doubles_equal_printf,
            test_whole_numbers_equal_printf, test_numbers_ignore_the_locale, test_text_is_escaped,
            test_any_text_reads_back, test_commas_and_layout,
            test_what_would_harm_the_parser_is_refused, test_integers_keep_all_their_bits);
