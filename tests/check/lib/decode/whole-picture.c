/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The families whose results are about the whole picture. */

#include "support/tpu-test-attributes.h"
#include "tpu-fake-model.h"

#define INPUT "x float32 1,3,32,64"

#define assert_class(fake, at, class_index, want_score)                                            \
  G_STMT_START                                                                                     \
  {                                                                                                \
    const TpuClass *found = class_of ((fake)->results, at);                                        \
    fail_unless_equals_int (found->index, class_index);                                            \
    assert_near (found->score, want_score, 0.005);                                                 \
  }                                                                                                \
  G_STMT_END

/* Checks segment @at's class and share, and that the cell @x, @y is one of its own. */
static void
assert_segment (Fake *fake, guint at, gint class_index, gdouble share, guint x, guint y)
{
  const TpuSegment *segment = segment_of (fake->results, at);
  const guint8 *cells = g_bytes_get_data (segment->mask.cells, NULL);

  fail_unless_equals_int (segment->what.index, class_index);
  assert_near (segment->what.score, share, 0.001);
  fail_unless_equals_int (cells[y * segment->mask.width + x], segment->value);
  fail_unless (segment->mask.area.width == 64 && segment->mask.area.height == 32);
}

GST_START_TEST (test_probabilities_are_sorted_and_cut)
{
  static const gchar *const layers[] = { "y float32 1,7", "y float16 1,7,1,1",
                                         "y uint8 ?1,7 0.00390625 0",
                                         "y int8 1,1,1,7 0.00390625 -128" };

  for (guint i = 0; i < G_N_ELEMENTS (layers); i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, layers[i], NULL);

    assert_family (fake, "classification");
    fake_put (fake, 0, 0, 1, 0.02, 0.3, 0.01, 0.5, 0.04, 0.03, 0.1);
    fail_unless_equals_int (count_of (fake_decode (fake), CLASSES), 5);
    assert_class (fake, 0, 3, 0.5);
    assert_class (fake, 1, 1, 0.3);
    assert_class (fake, 4, 5, 0.03);
    fake->settings.top_k = 100;
    fail_unless_equals_int (count_of (fake_decode (fake), CLASSES), 7);
    fake->settings.threshold = 0.2f;
    fail_unless_equals_int (count_of (fake_decode (fake), CLASSES), 2);
  }
}
GST_END_TEST;

GST_START_TEST (test_the_best_of_many_classes_come_in_order_and_the_first_of_equals_wins)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,5000", NULL);

  assert_family (fake, "classification");
  /* They rise in pairs, so that each beats all before it. */
  for (guint i = 0; i < 5000; i++)
    fake_store (fake, 0, i, (i & ~1U) / 5000.0);
  for (guint top_k = 1; top_k <= 4096; top_k *= 16) {
    fake->settings.top_k = top_k;
    fail_unless_equals_int (count_of (fake_decode (fake), CLASSES), top_k);
    for (guint i = 0; i < top_k; i += 17)
      assert_class (fake, i, (gint) (4999 - i) ^ 1, (4999 - i) / 5000.0);
  }
}
GST_END_TEST;

GST_START_TEST (test_logits_get_a_softmax)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "logits float32 1,2", NULL);

  /* Found in a frame, though the trial missed it. */
  assert_family (fake, "classification");
  fake_put (fake, 0, 0, 1, 1000, 1000 + log (3));
  fake_decode (fake);
  assert_class (fake, 0, 1, 0.75);

  /* Found in the trial, so kept for a frame that looks like probabilities. */
  assert_family (fake, "classification");
  assert_contains (fake_notes (fake, NULL), "assumed activation=softmax");
  fake_put (fake, 0, 0, 1, 0, log (1.5));
  fake_decode (fake);
  assert_class (fake, 0, 1, 0.6);

  fake_describe (fake, "[output]\nactivation=sigmoid\n");
  assert_family (fake, "classification");
  fake_decode (fake);
  assert_class (fake, 1, 0, 0.5);
}
GST_END_TEST;

GST_START_TEST (test_one_logit_gets_a_sigmoid)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "logit float32 1,1", NULL);

  fake_put (fake, 0, 0, 1, log (4));
  assert_family (fake, "classification");
  fake_decode (fake);
  assert_class (fake, 0, 0, 0.8);
}
GST_END_TEST;

GST_START_TEST (test_bytes_without_a_scale_are_probabilities)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y uint8 1,2", NULL);

  fake_put (fake, 0, 0, 1, 51, 204);
  assert_family (fake, "classification");
  assert_contains (fake_notes (fake, NULL), "the scale of 'y'");
  fake_decode (fake);
  assert_class (fake, 0, 1, 0.8);
}
GST_END_TEST;

GST_START_TEST (test_a_vector_that_may_be_either_is_not_guessed)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,512", NULL);

  fake_fill (fake, 0, 0.1);
  assert_refused (fake, TPU_ERROR_DECODER, "decoder=classification or decoder=embedding");
  fake_fill (fake, 0, -1.5);
  assert_family (fake, "embedding");
  fake_fill (fake, 0, 1 / 512.0);
  assert_family (fake, "classification");
  fake_fill (fake, 0, 1.5);
  assert_family (fake, "embedding");
  fake_fill (fake, 0, -1 / sqrt (512));
  assert_family (fake, "embedding");
  fake_set_labels (fake, NULL, 512);
  assert_family (fake, "classification");
  fake_use_file (fake, "embedder.tflite");
  assert_family (fake, "embedding");
}
GST_END_TEST;

GST_START_TEST (test_embedding_is_dequantised)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "Embedding int8 1,3 0.5 1", NULL);

  assert_family (fake, "embedding");
  fake_put (fake, 0, 0, 1, -2, 0, 7.5);
  fail_unless_equals_int (count_of (fake_decode (fake), EMBEDDING), 3);
  fail_unless (*embedding_of (fake->results, 0) == -2);
  fail_unless (*embedding_of (fake->results, 2) == 7.5f);
}
GST_END_TEST;

GST_START_TEST (test_a_transformer_gives_its_pooled_output_or_first_token)
{
  g_autoptr (Fake) both =
      fake_new (INPUT, "last_hidden_state float32 1,9,8", "pooler_output float32 1,8", NULL);
  g_autoptr (Fake) tokens = fake_new (INPUT, "last_hidden_state float32 1,9,8", NULL);

  assert_family (both, "embedding");
  fake_fill (both, 1, 3);
  fail_unless (*embedding_of (fake_decode (both), 7) == 3);
  assert_family (tokens, "embedding");
  fail_unless_equals_int (count_of (fake_decode (tokens), EMBEDDING), 8);
}
GST_END_TEST;

GST_START_TEST (test_segmentation_in_both_layouts)
{
  static const gchar *const layers[] = { "y float32 1,5,32,64", "y float32 1,32,64,5",
                                         "y float16 1,5,32,64", "y int8 1,32,64,5 0.1 4",
                                         "y uint8 1,5,32,64 0.1 128" };

  for (guint i = 0; i < G_N_ELEMENTS (layers); i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, layers[i], NULL);
    gboolean planar = strstr (layers[i], "1,5,") != NULL;

    fake_set_labels (fake, "background", 4);
    assert_family (fake, "segmentation");
    fake_fill (fake, 0, -3);
    for (guint cell = 0; cell < 32 * 64; cell++) {
      guint best = cell % 64 < 8 ? 2 : cell % 64 >= 32 && cell / 64 >= 16 ? 4 : 0;

      fake_store (fake, 0, planar ? best * 32 * 64 + cell : cell * 5 + best, -1);
    }
    fail_unless_equals_int (count_of (fake_decode (fake), SEGMENTS), 2);
    assert_segment (fake, 0, 4, 0.25, 63, 31);
    assert_segment (fake, 1, 2, 0.125, 7, 0);

    /* Bars are no part of the picture. */
    fake->picture = (TpuBox){ 16, 0, 32, 32 };
    fail_unless_equals_int (count_of (fake_decode (fake), SEGMENTS), 1);
    assert_segment (fake, 0, 4, 0.25, 32, 16);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_map_of_classes_may_pass_255)
{
  static const gchar *const layers[] = { "y int64 1,8,16", "y int32 1,1,8,16",
                                         "y float32 1,8,16,1" };

  for (guint i = 0; i < G_N_ELEMENTS (layers); i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, layers[i], NULL);

    fake_fill (fake, 0, 847);
    assert_family (fake, "segmentation");
    fake_put (fake, 0, 0, 1, 0, 0, -1, 1e9);
    fail_unless_equals_int (count_of (fake_decode (fake), SEGMENTS), 2);
    assert_segment (fake, 0, 847, 124 / 128.0, 4, 0);
    assert_segment (fake, 1, 0, 2 / 128.0, 1, 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_one_channel_is_cut_at_the_threshold)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "mask float32 1,1,8,16", NULL);

  assert_family (fake, "segmentation");
  fake_put (fake, 0, 0, 1, 0.9, 0.6, 0.4);
  fake_decode (fake);
  assert_segment (fake, 0, 0, 2 / 128.0, 1, 0);
  fake->settings.threshold = 0.7f;
  fake_decode (fake);
  assert_segment (fake, 0, 0, 1 / 128.0, 0, 0);

  fake_put (fake, 0, 0, 1, -4.5, 0.8, 0.9);
  assert_family (fake, "segmentation");
  fake_decode (fake);
  assert_segment (fake, 0, 0, 1 / 128.0, 2, 0);
}
GST_END_TEST;

GST_START_TEST (test_other_maps_are_not_segmentations)
{
  static const gchar *const layers[] = { "picture float32 1,3,32,64", "heat float32 1,17,8,16",
                                         "larger float32 1,5,64,128", "turned float32 1,5,32,16" };

  for (guint i = 0; i < G_N_ELEMENTS (layers); i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, layers[i], NULL);

    fake_fill (fake, 0, 7.3);
    assert_refused (fake, TPU_ERROR_DECODER, "decoder=none attach-tensors=true");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_class_map_may_be_float_and_its_labels_may_lack_the_background)
{
  g_autoptr (Fake) fake = fake_new ("x float32 1,257,257,3", "y float32 1,257,257", NULL);

  fake_set_labels (fake, "background", 20);
  assert_family (fake, "segmentation");
  fail_if (strstr (fake_notes (fake, NULL), "WARNING"));
  fake_fill (fake, 0, 3);
  fail_unless_equals_string (segment_of (fake_decode (fake), 0)->what.label, "c2");

  fake_set_labels (fake, NULL, 20);
  assert_refused (fake, TPU_ERROR_LABELS, "label-offset=-1 if class 1 is 'c0'");
  fake_describe (fake, "[output]\nlabel-offset=-1\n");
  assert_family (fake, "segmentation");
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (fake->decoder), 1), "c0");
}
GST_END_TEST;

static Suite *
whole_picture_suite (void)
{
  Suite *suite = suite_create ("whole_picture");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_probabilities_are_sorted_and_cut);
  tcase_add_test (general,
                  test_the_best_of_many_classes_come_in_order_and_the_first_of_equals_wins);
  tcase_add_test (general, test_logits_get_a_softmax);
  tcase_add_test (general, test_one_logit_gets_a_sigmoid);
  tcase_add_test (general, test_bytes_without_a_scale_are_probabilities);
  tcase_add_test (general, test_a_vector_that_may_be_either_is_not_guessed);
  tcase_add_test (general, test_embedding_is_dequantised);
  tcase_add_test (general, test_a_transformer_gives_its_pooled_output_or_first_token);
  tcase_add_test (general, test_segmentation_in_both_layouts);
  tcase_add_test (general, test_a_map_of_classes_may_pass_255);
  tcase_add_test (general, test_one_channel_is_cut_at_the_threshold);
  tcase_add_test (general, test_other_maps_are_not_segmentations);
  tcase_add_test (general, test_a_class_map_may_be_float_and_its_labels_may_lack_the_background);
  return suite;
}

GST_CHECK_MAIN (whole_picture);
