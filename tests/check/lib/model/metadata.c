/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a model's own file states. */

#include "base/tpu-flatbuffer.h"
#include "decode/tpu-workings.h"
#include "lib/decode/tpu-fake-model.h"
#include "model/tpu-facts-gather.h"
#include "model/tpu-facts.h"

static Fake *
classifier_new (const gchar *input, const gchar *file)
{
  Fake *fake = fake_new (input, "a float32 1,3", NULL);

  fake_use_file (fake, file);
  assert_family (fake, "classification");
  return fake;
}

GST_START_TEST (test_tflite_metadata)
{
  g_autoptr (Fake) fake = classifier_new ("x float32 1,8,8,3", "classifier.tflite");
  TpuConvertSpec spec = fake_spec (fake);

  fail_unless (spec.mean[0] == 124 && spec.mean[1] == 116 && spec.mean[2] == 104);
  fail_unless (spec.std[0] == 58 && spec.std[2] == 58);
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (fake->decoder), 1), "cat");
  fail_unless_equals_string (fake_notes (fake, &(TpuInputSettings){ .fit = TPU_FIT_CROP }), "");
}
GST_END_TEST;

GST_START_TEST (test_metadata_that_cannot_be_used_is_not_guessed_at)
{
  g_autoptr (Fake) flawed = fake_new ("x float32 1,8,8,3", "a float32 1,3", NULL);
  g_autoptr (Fake) inflating = classifier_new ("x float32 1,8,8,3", "inflating.tflite");
  g_autoptr (Fake) onnx = fake_new ("x float32 1,8,8,3", "a float32 1,3", NULL);

  fake_use_file (flawed, "flawed.tflite");
  assert_refused (flawed, TPU_ERROR_MODEL, "state mean and std in a description");
  fake_describe (flawed, "[input]\nmean=0\nstd=2\n");
  assert_family (flawed, "classification");
  fail_unless (fake_spec (flawed).std[0] == 2);
  fail_unless (tpu_decoder_get_workings (flawed->decoder).plan->threshold == 0);
  assert_contains (fake_notes (flawed, NULL), "'labels.txt', which is not packed");
  fail_unless (strstr (flawed->notes, "not packed") == g_strrstr (flawed->notes, "not packed"));
  assert_contains (flawed->notes, "WARNING The score calibration");
  assert_contains (fake_notes (inflating, NULL), "over the limit of 16 MiB");

  fake_set_metadata (onnx, "names", "{0: 'a'", NULL);
  assert_family (onnx, "classification");
  assert_contains (fake_notes (onnx, NULL), "WARNING 'names' in the model's metadata is not used");
  fake_set_metadata (onnx, "kpt_shape", "[1025, 3]", NULL);
  assert_family (onnx, "classification");
  assert_contains (fake_notes (onnx, NULL), "there can be 1 to 1024 keypoints");
}
GST_END_TEST;

GST_START_TEST (test_ultralytics_packs_json_or_a_literal)
{
  static const gchar *const files[] = { "ultralytics-json.tflite", "ultralytics-literal.tflite",
                                        "ultralytics-long-name.tflite",
                                        "ultralytics-short-name.tflite" };

  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    g_autoptr (Fake) fake = classifier_new ("x float32 1,?1,?1,3", files[i]);
    const TpuLabelSet *labels = tpu_decoder_get_labels (fake->decoder);
    TpuConvertSpec spec = fake_spec (fake);

    fail_unless (spec.width == 96 && spec.height == 48 && spec.fit == TPU_FIT_CROP);
    fail_unless_equals_string (tpu_label_set_get (labels, 0), "it's \"so\"");
    fail_unless_equals_string (tpu_label_set_get (labels, 1), "back\\slash");
    fail_unless_equals_string (tpu_label_set_get (labels, 2), "猫");
    fail_unless_equals_string (fake_notes (fake, NULL), "");
  }
}
GST_END_TEST;

GST_START_TEST (test_flatbuffer_reads_stay_inside)
{
  /* A table with a number and a string, after its vtable. */
  guint8 data[] = { 16, 0, 0, 0, 'T', 'E', 'S', 'T', 8, 0, 12, 0, 4, 0, 8,   0,   8, 0,
                    0,  0, 7, 0, 0,   0,   4,   0,   0, 0, 2,  0, 0, 0, 'o', 'k', 0 };
  TpuFlatTable root = tpu_flat_root (data, sizeof data, "TEST");

  fail_unless_equals_int (tpu_flat_uint (root, 0, 4, 9), 7);
  fail_unless_equals_int (tpu_flat_uint (root, 2, 4, 9), 9);
  fail_unless_equals_string (tpu_flat_string (root, 1), "ok");
  fail_unless_equals_int (tpu_flat_uint_at (tpu_flat_vector (root, 1, 1), 2, 9), 9);
  fail_unless_equals_int (tpu_flat_vector (root, 1, 4).length, 0);
  fail_unless (tpu_flat_root (data, sizeof data, "ELSE").data == NULL);
  fail_unless_equals_string (tpu_flat_string (tpu_flat_root (data, sizeof data - 1, NULL), 1), "");
  data[19] = 0x80;
  fail_unless_equals_int (tpu_flat_uint (root, 0, 4, 9), 9);
}
GST_END_TEST;

/* Under a sanitizer, this also shows that nothing outside the file is read. */
GST_START_TEST (test_damage_anywhere_is_at_most_a_warning)
{
  static const gchar *const files[] = { "classifier.tflite", "post-process.tflite",
                                        "anchors.tflite", "ultralytics-literal.tflite" };

  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    g_autoptr (Fake) fake = fake_new ("x float32 1,8,8,3", NULL);
    gsize size;

    fake_use_file (fake, files[i]);
    size = g_bytes_get_size (fake->source.bytes);
    for (gsize n = 0; n < 3 * size; n++) {
      gsize at = n / 3, length = n % 3 == 0 ? at + 1 : size;
      guint8 *copy = g_memdup2 (g_bytes_get_data (fake->source.bytes, NULL), length);
      g_autoptr (GBytes) damaged = g_bytes_new_take (copy, length);
      g_autoptr (TpuFacts) facts = NULL;

      copy[at] ^= n % 3 == 1 ? 0xff : n % 3 == 2 ? 0x04 : 0;
      facts = tpu_facts_gather (NULL, fake->source.path, damaged, &fake->signature, NULL, NULL);
      fail_unless (facts != NULL, "%s, byte %" G_GSIZE_FORMAT, files[i], at);
    }
  }
}
GST_END_TEST;

static Suite *
metadata_suite (void)
{
  Suite *suite = suite_create ("metadata");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_tflite_metadata);
  tcase_add_test (general, test_metadata_that_cannot_be_used_is_not_guessed_at);
  tcase_add_test (general, test_ultralytics_packs_json_or_a_literal);
  tcase_add_test (general, test_flatbuffer_reads_stay_inside);
  tcase_add_test (general, test_damage_anywhere_is_at_most_a_warning);
  return suite;
}

GST_CHECK_MAIN (metadata);
