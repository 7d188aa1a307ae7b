/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How filters are typed, and how each kind of decoder follows them. */

#include "tpu-fake-model.h"

#define SIDE 640

/* Returns: (transfer full): a selection of one criterion, for a frame of 200x100 */
static TpuSelection *
selection_new (TpuCriterion criterion, const gchar *text)
{
  const gchar *texts[TPU_N_CRITERIA] = { NULL };
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuSelection) parsed = NULL;

  texts[criterion] = text;
  parsed = tpu_selection_parse (texts, &error);
  fail_unless (parsed != NULL, "%s", error ? error->message : "");
  return tpu_selection_resolve (parsed, 200, 100);
}

static const TpuClass person = { .index = 0, .label = "person" };
static const TpuClass car = { .index = 2, .label = "Car" };
static const TpuClass light = { .index = 9, .label = "traffic light" };

GST_START_TEST (test_thresholds_as_people_type_them)
{
  static const gchar *const forms[] = {
    "person: 0.6; car, traffic light: 0.4",
    "person=0.6,car=0.4,traffic light=.4,",
    "person:60%, car,9:40 %;",
    "0=0.6,2=0.4,9=0.4",
    "{\"person\": 0.6, \"car\": 0.4, \"traffic light\": \"0.4\"}",
    "'PERSON:\u00a00.6\r\ncar: 0.4\r\ntraffic light: 0.4\r\n'",
    "0.4; person: 0.6",
    "person: 0.6, all: 0.4",
  };

  for (guint i = 0; i < G_N_ELEMENTS (forms); i++) {
    g_autoptr (TpuSelection) selection = selection_new (TPU_CRITERION_THRESHOLDS, forms[i]);

    assert_near (tpu_selection_get_threshold (selection, &person, 0.9f), 0.6, 1e-6);
    assert_near (tpu_selection_get_threshold (selection, &car, 0.9f), 0.4, 1e-6);
    assert_near (tpu_selection_get_threshold (selection, &light, 0.9f), 0.4, 1e-6);
  }
}
GST_END_TEST;

static gboolean
wants_size (const TpuSelection *selection, const TpuClass *what, gfloat width, gfloat height)
{
  return tpu_selection_wants_box (selection, what, &(TpuBox){ 0, 0, width / 200, height / 100 });
}

GST_START_TEST (test_sizes_as_people_type_them)
{
  static const gchar *const forms[] = {
    "20x10",       "20 X 10", "20pxx10PX",
    "20px x 10px", "10%",     "10%x10",
    "20\u00d710",  "0.1",     "person: 20x10; car: 90",
    "90; 0=10%",
  };

  for (guint i = 0; i < G_N_ELEMENTS (forms); i++) {
    g_autoptr (TpuSelection) least = selection_new (TPU_CRITERION_MIN_SIZE, forms[i]);
    g_autoptr (TpuSelection) most = selection_new (TPU_CRITERION_MAX_SIZE, forms[i]);

    fail_unless (wants_size (least, &person, 20, 10) && wants_size (most, &person, 20, 10));
    fail_if (wants_size (least, &person, 19.5f, 50) || wants_size (least, &person, 50, 9.5f));
    fail_if (wants_size (most, &person, 20.5f, 1) || wants_size (most, &person, 1, 10.5f));
    fail_unless_equals_int (wants_size (most, &car, 80, 80), i >= 8);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_wrong_value_is_answered_with_the_right_form)
{
  static const struct {
    TpuCriterion criterion;
    const gchar *text, *answer;
  } cases[] = {
    { TPU_CRITERION_CLASSES, ",", "'person,car'" },
    { TPU_CRITERION_THRESHOLDS, "person: 0,6", "decimal point" },
    { TPU_CRITERION_THRESHOLDS, "person=0,6,car=0,4", "decimal point" },
    { TPU_CRITERION_THRESHOLDS, "person: 60", "'person: 0.6;" },
    { TPU_CRITERION_THRESHOLDS, "person 0.6", "'person: 0.6;" },
    { TPU_CRITERION_THRESHOLDS, "person: 0.6 car: 0.4", "'person: 0.6;" },
    { TPU_CRITERION_THRESHOLDS, "person: nan", "cannot be read" },
    { TPU_CRITERION_THRESHOLDS, ": 0.5", "cannot be read" },
    { TPU_CRITERION_THRESHOLDS, "car: 0.6; bus, CAR: 0.4", "second value" },
    { TPU_CRITERION_MIN_SIZE, "1", "'1px'" },
    { TPU_CRITERION_MIN_SIZE, "20,40", "WIDTHxHEIGHT" },
    { TPU_CRITERION_MIN_SIZE, "20x0x40", "WIDTHxHEIGHT" },
    { TPU_CRITERION_MIN_SIZE, "20x", "WIDTHxHEIGHT" },
    { TPU_CRITERION_MIN_SIZE, "person:", "WIDTHxHEIGHT" },
    { TPU_CRITERION_MAX_SIZE, "-5", "max-size=" },
    { TPU_CRITERION_MAX_SIZE, "150%", "WIDTHxHEIGHT" },
    { TPU_CRITERION_AREAS, "10,20,30", "X,Y,WIDTH,HEIGHT" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    const gchar *texts[TPU_N_CRITERIA] = { NULL };
    g_autoptr (GError) error = NULL;

    texts[cases[i].criterion] = cases[i].text;
    fail_if (tpu_selection_parse (texts, &error), "took %s", cases[i].text);
    assert_contains (error->message, cases[i].answer);
  }
}
GST_END_TEST;

/* Decodes under one criterion, with the input as the frame. Returns: the objects before the surplus
 */
static guint
decode_with (Fake *fake, TpuCriterion criterion, const gchar *text)
{
  g_autoptr (TpuSelection) selection = selection_new (criterion, text);
  guint count = 0;

  fake->settings.selection = selection;
  fake->settings.lists_surplus = TRUE;
  fake->settings.to_fractions = (TpuTransform){ .xx = 1.0 / SIDE, .yy = 1.0 / SIDE };
  fake_decode (fake);
  fake->settings.selection = NULL;
  while (count < fake->results->objects->len && !fake_object (fake, count)->is_surplus)
    count++;
  return count;
}

static Fake *
detector_new (void)
{
  Fake *fake = fake_new ("x float32 1,3,640,640", "y float32 1,25200,7", NULL);

  assert_family (fake, "yolov5");
  fake->settings.threshold = 0.3f;
  return fake;
}

/* A square of 20 pixels around @x, 100. */
static void
put_object (Fake *fake, gsize row, guint class_index, gdouble score, gdouble x)
{
  fake_put (fake, 0, 7 * row, 1, x, 100, 20, 20, score, class_index == 0, class_index == 1);
}

GST_START_TEST (test_other_classes_cannot_crowd_out_the_wanted_one)
{
  g_autoptr (Fake) fake = detector_new ();

  for (guint row = 0; row < 25200; row++)
    put_object (fake, row, row == 12000, row == 12000 ? 0.4 : 0.9, 30 + row % 16 * 30);
  fake->settings.top_k = 1;
  fail_unless_equals_int (decode_with (fake, TPU_CRITERION_CLASSES, "1"), 1);
  assert_object (fake, 0, 1, 0.4, 20, 90, 20, 20);
  /* Too many were found to tell where the rest are. */
  fail_unless_equals_int (fake_object (fake, fake->results->objects->len - 1)->what.index, -1);
}
GST_END_TEST;

GST_START_TEST (test_a_class_threshold_can_be_higher_or_lower_and_what_it_cuts_is_surplus)
{
  g_autoptr (Fake) fake = detector_new ();

  put_object (fake, 0, 0, 0.9, 100);
  put_object (fake, 1, 0, 0.5, 200);
  put_object (fake, 2, 0, 0.45, 201);
  put_object (fake, 3, 0, 0.4, 300);
  put_object (fake, 4, 0, 0.2, 400);
  put_object (fake, 5, 1, 0.2, 500);
  put_object (fake, 6, 1, 0.05, 600);
  fail_unless_equals_int (decode_with (fake, TPU_CRITERION_THRESHOLDS, "0: 0.8; 1: 0.1"), 2);
  fail_unless_equals_int (fake->results->objects->len, 4);
  assert_object (fake, 0, 0, 0.9, 90, 90, 20, 20);
  assert_object (fake, 1, 1, 0.2, 490, 90, 20, 20);
  assert_object (fake, 2, 0, 0.5, 190, 90, 20, 20);
  assert_object (fake, 3, 0, 0.4, 290, 90, 20, 20);
}
GST_END_TEST;

GST_START_TEST (test_an_ignored_object_takes_no_place_under_top_k)
{
  g_autoptr (Fake) fake = detector_new ();
  g_autoptr (TpuSelection) selection = selection_new (TPU_CRITERION_AREAS, "0,0,25%,100%");

  for (guint i = 0; i < 3; i++)
    put_object (fake, i, 0, 0.9 - 0.1 * i, 100 + 100 * i);
  fake->settings.top_k = 1;
  fail_unless_equals_int (decode_with (fake, TPU_CRITERION_AREAS, "0,0,25%,100%"), 2);
  g_array_set_size (fake->results->objects, 2);
  tpu_selection_apply (selection, fake->results, 0);
  fail_unless_equals_int (fake->results->objects->len, 1);
  assert_object (fake, 0, 0, 0.8, 190, 90, 20, 20);
  fail_unless_equals_int (fake_object (fake, 0)->id, 0);
}
GST_END_TEST;

GST_START_TEST (test_a_classifier_ranks_the_wanted_classes_by_their_true_scores)
{
  g_autoptr (Fake) fake = fake_new ("x float32 1,3,32,64", "y float32 1,7", NULL);

  assert_family (fake, "classification");
  fake_put (fake, 0, 0, 1, 0.02, 0.3, 0.01, 0.5, 0.04, 0.03, 0.1);
  fake->settings.top_k = 2;
  decode_with (fake, TPU_CRITERION_CLASSES, "0,2,4,5");
  fail_unless_equals_int (count_of (fake->results, CLASSES), 2);
  fail_unless_equals_int (class_of (fake->results, 0)->index, 4);
  fail_unless_equals_int (class_of (fake->results, 1)->index, 5);
  assert_near (class_of (fake->results, 0)->score, 0.04, 1e-6);
  fail_unless_equals_int (fake_object (fake, 0)->what.index, 3);

  fake->settings.threshold = 0.2f;
  decode_with (fake, TPU_CRITERION_THRESHOLDS, "3: 0.6; 4: 0.03");
  fail_unless_equals_int (class_of (fake->results, 0)->index, 1);
  fail_unless_equals_int (class_of (fake->results, 1)->index, 4);
}
GST_END_TEST;

GST_START_TEST (test_an_unwanted_segment_is_surplus_within_its_bounds)
{
  g_autoptr (Fake) fake = fake_new ("x float32 1,3,32,64", "y float32 1,5,32,64", NULL);

  fake_set_labels (fake, "background", 4);
  assert_family (fake, "segmentation");
  for (gsize cell = 0; cell < (gsize) 32 * 64; cell++)
    fake_store (fake, 0, (cell % 64 < 8 ? 2 : cell % 64 >= 32 ? 4 : 0) * 32 * 64 + cell, 1);
  fake->settings.top_k = 1;
  fail_unless_equals_int (decode_with (fake, TPU_CRITERION_CLASSES, "c1"), 0);
  fail_unless_equals_int (count_of (fake->results, SEGMENTS), 1);
  fail_unless_equals_int (segment_of (fake->results, 0)->what.index, 2);
  assert_object (fake, 0, 4, 0.5, 32, 0, 32, 32);
}
GST_END_TEST;

TEST_SUITE (selection, test_thresholds_as_people_type_them, test_sizes_as_people_type_them,
            test_a_wrong_value_is_answered_with_the_right_form,
            test_other_classes_cannot_crowd_out_the_wanted_one,
            test_a_class_threshold_can_be_higher_or_lower_and_what_it_cuts_is_surplus,
            test_an_ignored_object_takes_no_place_under_top_k,
            test_a_classifier_ranks_the_wanted_classes_by_their_true_scores,
            test_an_unwanted_segment_is_surplus_within_its_bounds);
