/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The families that find text and read it. */

#include "tpu-fake-model.h"

#include <math.h>

#define LINE "x float32 1,3,32,128"
#define PAGE "x float32 1,3,128,256"

/* Gives each step the class that its digit in @steps names, and the last digit to those after. */
static void
spell (Fake *fake, const gchar *steps, guint n_steps, gsize step_size, gsize class_size,
       gdouble score)
{
  fake_fill (fake, 0, 0);
  for (guint i = 0; i < n_steps; i++)
    fake_store (fake, 0, i * step_size + (steps[MIN (i, strlen (steps) - 1)] - '0') * class_size,
                score);
}

static const TpuText *
read_text (Fake *fake)
{
  return item_of (fake_decode (fake), TEXT, TpuText, 0);
}

static void
set_alphabet (Fake *fake, const gchar *text)
{
  fake->source.labels = fake_write (fake, "alphabet.txt", text);
}

GST_START_TEST (test_ctc_merges_repeats_and_ends_with_a_space)
{
  g_autoptr (Fake) fake = fake_new (LINE, "softmax_1.tmp_0 float32 1,16,10", NULL);

  assert_refused (fake, TPU_ERROR_DECODER, "set labels= to the alphabet");
  fake_set_metadata (fake, "character", "A\n,\n\"\n京\nw\nx\ny\nz", NULL);
  assert_family (fake, "text");
  fail_unless (fake_spec (fake).keeps_height && fake_spec (fake).order == TPU_ORDER_BGR);
  spell (fake, "91101923490", 16, 10, 1, 0.9);
  fail_unless_equals_string (read_text (fake)->text, "AA ,\"京");
  assert_near (read_text (fake)->score, 0.9, 1e-5);

  spell (fake, "10", 16, 10, 1, log (36));
  assert_near (read_text (fake)->score, 0.8, 1e-5);
  spell (fake, "10", 16, 10, 1, 0.4);
  fail_if (read_text (fake));
  spell (fake, "0", 16, 10, 1, 1);
  fail_if (read_text (fake));
}
GST_END_TEST;

GST_START_TEST (test_every_form_of_an_alphabet_reads_the_same)
{
  static const gchar *const forms[] = {
    "0\n,\n \n#\n1\n",
    "\xef\xbb\xbf"
    "0\r\n,\r\n\r\n#\r\n1\r\n\r\n",
    "0, #1\n",
    "blank\n0\n,\n \n#\n1",
    "[\"0\", \",\", \" \", \"#\", \"1\"]",
    "PostProcess:\n  name: CTCLabelDecode\n  character_dict:\n  - '0'\n  - ','\n  - ' '\n  - '#'\n "
    " - '1'\n",
  };

  for (guint i = 0; i < G_N_ELEMENTS (forms); i++) {
    g_autoptr (Fake) fake = fake_new (LINE, "y float32 16,1,6", NULL);

    set_alphabet (fake, forms[i]);
    spell (fake, "123450", 16, 6, 1, 1);
    assert_family (fake, "text");
    fail_unless_equals_string (read_text (fake)->text, "0, #1");
  }
}
GST_END_TEST;

GST_START_TEST (test_the_blank_is_found_and_never_guessed)
{
  g_autoptr (Fake) fake = fake_new (LINE, "y float32 1,4,18", NULL);

  set_alphabet (fake, "ABC");
  spell (fake, "0123", 18, 1, 18, 1);
  assert_family (fake, "text");
  fail_unless_equals_string (read_text (fake)->text, "ABC");
  fail_if (tpu_decoder_check_input (fake->decoder, NULL, NULL));

  spell (fake, "12", 18, 1, 18, 1);
  assert_refused (fake, TPU_ERROR_DECODER, "blank=first or blank=last");
  set_alphabet (fake, "ABC-");
  assert_family (fake, "text");
  fail_unless_equals_string (read_text (fake)->text, "BC");
  set_alphabet (fake, "ABC");
  fake_describe (fake, "[output]\nblank=first\n");
  assert_family (fake, "text");
  fail_unless_equals_string (read_text (fake)->text, "AB");
}
GST_END_TEST;

GST_START_TEST (test_a_reader_with_slots_keeps_double_letters)
{
  static const gchar *const layers[] = { "y float32 1,9,3", "y float32 1,27" };

  for (guint i = 0; i < G_N_ELEMENTS (layers); i++) {
    g_autoptr (Fake) fake = fake_new ("x uint8 1,64,128,3", layers[i], NULL);

    set_alphabet (fake, "max_plate_slots: 9\n# All of them\nalphabet: '7A_'\npad_char: '_'\n");
    assert_family (fake, "text");
    spell (fake, "110002", 9, 3, 1, 1);
    fail_unless_equals_string (read_text (fake)->text, "AA777");
    fake_describe (fake, "[output]\nrepeats=merge\n");
    assert_family (fake, "text");
    fail_unless_equals_string (read_text (fake)->text, "A7");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_reader_may_pick_its_classes_itself)
{
  g_autoptr (Fake) fake = fake_new (LINE, "tf_op_layer_ArgMax int32 1,6", "Max float32 1,6", NULL);

  set_alphabet (fake, "1\n2\nX\n");
  assert_family (fake, "text");
  fake_put (fake, 0, 0, 1, 2, 2, 3, 2, 0, 3);
  fake_fill (fake, 1, 0.75);
  fail_unless_equals_string (read_text (fake)->text, "XX1");
  assert_near (read_text (fake)->score, 0.75, 1e-5);
}
GST_END_TEST;

GST_START_TEST (test_a_classifier_of_letters_is_no_reader)
{
  g_autoptr (Fake) fake = fake_new (LINE, "y float32 1,3", NULL);

  set_alphabet (fake, "A\nB\nC\n");
  assert_family (fake, "classification");
}
GST_END_TEST;

/* Marks a core of 100 by 20 about @x, @y, turned clockwise by @angle. */
static void
mark_core (Fake *fake, gdouble x, gdouble y, gdouble angle, gdouble probability)
{
  for (guint row = 0; row < 128; row++) {
    for (guint column = 0; column < 256; column++) {
      gdouble dx = column + 0.5 - x, dy = row + 0.5 - y;

      if (fabs (dx * cos (angle) + dy * sin (angle)) < 50 &&
          fabs (dy * cos (angle) - dx * sin (angle)) < 10)
        fake_store (fake, 0, row * 256 + column, probability);
    }
  }
}

GST_START_TEST (test_a_core_grows_into_corners_from_its_top_left)
{
  /* 1.5 times the core's area over its perimeter. */
  const gfloat margin = 12.5f;

  for (gint degrees = -40; degrees <= 40; degrees += 20) {
    g_autoptr (Fake) fake = fake_new (PAGE, "text float32 1,1,128,256", NULL);
    const TpuQuad want =
        tpu_quad_from_box (&(TpuBox){ 70 - margin, 54 - margin, 100 + 2 * margin, 20 + 2 * margin },
                           degrees * G_PI / 180);

    assert_family (fake, "text-map");
    mark_core (fake, 120, 64, degrees * G_PI / 180, 0.9);
    /* A speck is no text. */
    fake_put (fake, 0, 255, 256, 1, 1, 1, 1);
    fail_unless_equals_int (fake_decode (fake)->objects->len, 1);
    assert_near (fake_object (fake, 0)->what.score, 0.87, 0.05);
    for (guint i = 0; i < 4; i++) {
      assert_near (fake_object (fake, 0)->corners.points[i].x, want.points[i].x, 2.5);
      assert_near (fake_object (fake, 0)->corners.points[i].y, want.points[i].y, 2.5);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_close_lines_stay_apart_and_faint_ones_go)
{
  g_autoptr (Fake) fake = fake_new (PAGE, "y float32 1,128,256,1", NULL);

  assert_family (fake, "segmentation");
  fake->source.family = "text-map";
  assert_family (fake, "text-map");
  mark_core (fake, 50, 10, 0, 0.9);
  mark_core (fake, 50, 31, 0, 0.8);
  mark_core (fake, 206, 118, 0, 0.4);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 2);
  assert_object (fake, 0, 0, 0.9, -12.5, -12.5, 125, 45);
  assert_object (fake, 1, 0, 0.8, -12.5, 8.5, 125, 45);
}
GST_END_TEST;

static Suite *
text_suite (void)
{
  Suite *suite = suite_create ("text");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_ctc_merges_repeats_and_ends_with_a_space);
  tcase_add_test (general, test_every_form_of_an_alphabet_reads_the_same);
  tcase_add_test (general, test_the_blank_is_found_and_never_guessed);
  tcase_add_test (general, test_a_reader_with_slots_keeps_double_letters);
  tcase_add_test (general, test_a_reader_may_pick_its_classes_itself);
  tcase_add_test (general, test_a_classifier_of_letters_is_no_reader);
  tcase_add_test (general, test_a_core_grows_into_corners_from_its_top_left);
  tcase_add_test (general, test_close_lines_stay_apart_and_faint_ones_go);
  return suite;
}

GST_CHECK_MAIN (text);
