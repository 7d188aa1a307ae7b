/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "result/tpu-class-filter.h"
#include "result/tpu-json.h"
#include "result/tpu-zones.h"
#include "support/tpu-test.h"

static TpuZones *
parse (const gchar *text)
{
  g_autoptr (GError) error = NULL;
  TpuZones *zones = tpu_zones_parse (text, &error);

  assert_no_error (error);
  return zones;
}

static void
add_object (TpuResults *results, gfloat x, gfloat y)
{
  tpu_results_add_object (
      results, &(TpuObject){ .what = { "m", 0, NULL, 1, NULL }, .box = { x - 5, y - 5, 10, 10 } });
}

static gchar *
to_json (const TpuResults *results)
{
  GString *json = g_string_new (NULL);

  tpu_json_append_frame (json, &(TpuFrameInfo){ 0 }, results);
  return g_string_free (json, FALSE);
}

static void
check_spellings (void)
{
  static const gchar *const texts[] = {
    "door:100,50,200,250",
    " door = 100, 50, 200, 250 ; ",
    "door: 100 50 200 250\r\n\r\n",
    "\357\273\277door:\t[100, 50, 200, 250]",
    "\"door\": 100px,50PX,200 px,250px",
    "door: 100,50 300,300",
    "door:\302\240100,50\302\240300,300",
    "door: (300, 300), (100, 50)",
    "door: 25%,10%,50%,50%",
    "door: 25 %, 50px, 200px, 50%",
    "door: 0.25,.1,0.5,0.5",
    "door: 100,50 300,50 300,300 100,300",
    "door: [[100,50],[300,50],[300,300],[100,300]]",
    "door: 100,50,300,50,300,300,100,300,100,50",
  };

  for (guint i = 0; i < G_N_ELEMENTS (texts); i++) {
    g_autoptr (TpuZones) zones = parse (texts[i]);
    TpuBox box = tpu_zones_get_bounds (zones, 0, 400, 500);

    fail_unless_equals_int (tpu_zones_get_count (zones), 1);
    fail_unless_equals_string (tpu_zones_get_name (zones, 0), "door");
    fail_unless (tpu_box_overlap (&box, &(TpuBox){ 100, 50, 200, 250 }) > 0.9999, "%s", texts[i]);
  }
}

GST_START_TEST (test_every_spelling_gives_the_same_zone)
{
  check_spellings ();
  if (test_use_decimal_comma ())
    check_spellings ();
}
GST_END_TEST;

GST_START_TEST (test_names_are_optional_and_bounds_are_clipped)
{
  g_autoptr (TpuZones) zones = parse ("0,0,1,1\nfront yard: -50,90,100,100;500,0,10,10");
  g_autoptr (TpuZones) blank = parse (" ;\n"), unset = parse (NULL);
  g_autoptr (GError) error = NULL;

  fail_unless_equals_int (tpu_zones_get_count (blank) + tpu_zones_get_count (unset), 0);
  fail_unless_equals_string (tpu_zones_get_name (zones, 0), "zone1");
  fail_unless_equals_string (tpu_zones_get_name (zones, 1), "front yard");
  assert_near (tpu_zones_get_bounds (zones, 0, 200, 100).width, 200, 0);
  assert_near (tpu_zones_get_bounds (zones, 1, 200, 100).width, 50, 0);
  assert_near (tpu_zones_get_bounds (zones, 1, 200, 100).height, 10, 0);
  assert_near (tpu_zones_get_bounds (zones, 2, 200, 100).width, 0, 0);
  fail_unless (tpu_zones_check_frame (zones, 640, 480, NULL));
  fail_if (tpu_zones_check_frame (zones, 200, 100, &error));
  assert_contains (error->message, "'zone3' lies outside the frame, which is 200x100");
}
GST_END_TEST;

static void
check_refused (const gchar *text, gboolean is_line, const gchar *reason)
{
  g_autoptr (GError) error = NULL;

  fail_if ((is_line ? tpu_zones_parse_lines : tpu_zones_parse) (text, &error), "%s", text);
  assert_contains (error->message, reason);
}

GST_START_TEST (test_what_is_wrong_or_ambiguous_is_refused)
{
  check_refused ("0.5,0.5,200,100", FALSE, "pixels or in fractions");
  check_refused ("0,0,1.2,0.5", FALSE, "pixels or in fractions");
  check_refused ("0,0,1.5,1", FALSE, "pixels or in fractions");
  check_refused ("10,10,50%,50%", FALSE, "mixes percentages");
  check_refused ("0,1 0,2 0,5 0,5", FALSE, "Decimals take a point");
  check_refused ("0,1 0,2 0,5 0,5", TRUE, "Decimals take a point");
  check_refused ("0 0,5 1 0,5", TRUE, "Decimals take a point");
  check_refused ("a: 1,2,3", FALSE, "has 3 numbers");
  check_refused ("door", FALSE, "other than a number");
  check_refused ("0,0,nan,5", FALSE, "other than a number");
  check_refused ("0x10,0,5,5", FALSE, "other than a number");
  check_refused ("10-20,30-40", FALSE, "other than a number");
  check_refused ("0,0,1e30,5", FALSE, "beyond");
  check_refused ("10,10,-5,5", FALSE, "above 0");
  check_refused ("0,0 5,5 10,10", FALSE, "no area");
  check_refused ("5,5 5,5", TRUE, "no length");
  check_refused ("a:0,0,5,5;a:0,0,6,6", FALSE, "second one named 'a'");
}
GST_END_TEST;

GST_START_TEST (test_limits)
{
  g_autoptr (GString) many = g_string_new (NULL), polygon = g_string_new (NULL);
  g_autofree gchar *huge = g_strnfill (1 << 20, ' '), *name = g_strnfill (65, 'n');
  g_autofree gchar *named = g_strconcat (name, ":0,0,5,5", NULL);

  for (guint i = 0; i < 64; i++) {
    g_string_append (many, "0,0,5,5;");
    g_string_append_printf (polygon, "%u,%u ", i, i * i);
  }
  tpu_zones_unref (parse (many->str));
  tpu_zones_unref (parse (polygon->str));
  check_refused (g_string_append (many, "0,0,5,5")->str, FALSE, "the most is 64");
  check_refused (g_string_append (polygon, "5,5")->str, FALSE, "more than 64 points");
  check_refused (huge, FALSE, "65536 bytes");
  check_refused (named, FALSE, "more than 64 characters");
}
GST_END_TEST;

GST_START_TEST (test_an_object_is_in_the_zones_that_hold_its_centre)
{
  g_autoptr (TpuZones) zones =
      parse ("L: 0,0 40,0 40,60 100,60 100,100 0,100; low: 0,50%,100%,50%");
  g_autoptr (TpuResults) results = tpu_results_new (100, 100);
  g_autofree gchar *json = NULL;

  add_object (results, 38, 20);
  add_object (results, 42, 20);
  add_object (results, 80, 80);
  tpu_zones_mark_objects (zones, results);
  json = to_json (results);
  assert_contains (json, "\"x\":33.0,\"y\":15.0,\"width\":10.0,\"height\":10.0},\"zones\":[\"L\"]");
  fail_if (g_array_index (results->objects, TpuObject, 1).zones);
  assert_contains (json, "\"zones\":[\"L\",\"low\"]");
}
GST_END_TEST;

GST_START_TEST (test_zones_follow_the_results_to_another_size)
{
  g_autoptr (TpuZones) early = parse ("a: 10,10,20,20; b: 0,0,5,5"), later = parse ("b: .5,0,.5,1");
  g_autoptr (TpuResults) small = tpu_results_new (100, 100), large = tpu_results_new (400, 200);

  tpu_zones_mark_objects (early, small);
  tpu_results_merge_scaled (large, small);
  tpu_zones_mark_objects (later, large);
  fail_unless_equals_int (tpu_zones_get_count (large->zones), 2);
  assert_near (tpu_zones_get_bounds (large->zones, 0, 400, 200).x, 40, 0.01);
  assert_near (tpu_zones_get_bounds (large->zones, 0, 400, 200).width, 80, 0.01);
  assert_near (tpu_zones_get_bounds (large->zones, 1, 400, 200).x, 200, 0.01);
}
GST_END_TEST;

GST_START_TEST (test_events_and_counts_as_json)
{
  g_autoptr (TpuResults) results = tpu_results_new (100, 100), copy = tpu_results_new (50, 50);
  const TpuClass what = { "m", 0, "person", 0.5f, NULL };
  g_autoptr (GRefString) awkward = g_ref_string_new ("a\"b"), zone = g_ref_string_new ("z"),
                         line = g_ref_string_new ("l");
  const TpuObject object = { .what = what,
                             .box = { 20, 40, 10, 20 },
                             .track = 7,
                             .movement = { .has_velocity = TRUE, .velocity = { -8, 0 } } };
  const TpuTrackEvent events[] = {
    { TPU_TRACK_CROSS, 7, NULL, object, awkward, TRUE, 3, 0, NULL, NULL },
    { TPU_TRACK_LEAVE, 7, NULL, object, zone, FALSE, 2, 99, NULL, NULL }
  };
  const TpuCount counts[] = { { .name = zone, .in = 3, .out = 2, .inside = 1 },
                              { .name = line, .is_line = TRUE, .in = 3 } };
  g_autofree gchar *json = NULL;

  tpu_track_events_add (results->events, events, 2);
  tpu_counts_add (results->counts, counts, 2);
  tpu_results_merge_scaled (copy, results);
  json = to_json (copy);
  assert_contains (json, "\"events\":[{\"kind\":\"cross\",\"track\":7,\"model\":\"m\",\"class\":0,"
                         "\"label\":\"person\",\"score\":0.5000,\"line\":\"a\\\"b\","
                         "\"direction\":\"in\",\"count\":3,");
  assert_contains (json, "\"box\":{\"x\":10.0,\"y\":20.0,\"width\":5.0,\"height\":10.0},"
                         "\"age_ns\":0,\"speed\":4.0,\"heading\":270.0}");
  assert_contains (json, "\"zone\":\"z\",\"count\":2,\"duration_ns\":99,");
  assert_contains (json, "\"counts\":[{\"zone\":\"z\",\"in\":3,\"out\":2,\"inside\":1,"
                         "\"moving\":1,\"stationary\":0},"
                         "{\"line\":\"l\",\"in\":3,\"out\":0}]");
}
GST_END_TEST;

GST_START_TEST (test_classes_are_read_as_users_type_them)
{
  /* Three of a model, and two of another element, which have no number. */
  static const gchar *const labels[] = { "Traffic Light", "Стол", NULL, "7", NULL };
  /* Admitted, not admitted, or unsure. */
  static const gchar *const cases[][2] = {
    { "traffic light", "+-?-?" },
    { " TRAFFIC LIGHT ;сТОЛ,", "++?-?" },
    { "light\r\n2\r\n", "--+-?" },
    { "['traffic light', \"7\"]", "+-?+?" },
    { "1,7", "-+-+?" },
    { "\xff,ALL", "+++++" },
  };

  fail_if (tpu_class_filter_new (NULL) || tpu_class_filter_new (" ,;[]"));
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (TpuClassFilter) filter = tpu_class_filter_new (cases[i][0]);
    gchar got[G_N_ELEMENTS (labels) + 1] = "";

    for (gint j = 0; j < (gint) G_N_ELEMENTS (labels); j++) {
      const TpuClass what = { "m", j < 3 ? j : -1, labels[j], 1, NULL };

      got[j] = "-+?"[tpu_class_filter_admits (filter, &what) +
                     2 * tpu_class_filter_is_unsure (filter, &what)];
    }
    fail_unless_equals_string (got, cases[i][1]);
  }
}
GST_END_TEST;

TEST_SUITE (zones, test_every_spelling_gives_the_same_zone,
            test_names_are_optional_and_bounds_are_clipped,
            test_what_is_wrong_or_ambiguous_is_refused, test_limits,
            test_an_object_is_in_the_zones_that_hold_its_centre,
            test_zones_follow_the_results_to_another_size, test_events_and_counts_as_json,
            test_classes_are_read_as_users_type_them);
