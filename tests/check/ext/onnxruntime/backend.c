/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What is particular to ONNX files and to ONNX Runtime. */

#include "ext/fixture.h"

GST_START_TEST (test_metadata_becomes_properties)
{
  require_backend (ONNX);

  g_autoptr (TpuModel) model = open_model (ONNX, "properties");
  GHashTable *properties = tpu_model_get_signature (model)->properties;

  fail_unless_equals_int (g_hash_table_size (properties), 2);
  fail_unless_equals_string (g_hash_table_lookup (properties, "task"), "detect");
  fail_unless_equals_string (g_hash_table_lookup (properties, "names"), "{0: 'café'}");
}
GST_END_TEST;

static const gchar *const weight_cases[] = { "weight-inputs", "weight-inputs-ir3" };

GST_START_TEST (test_weights_are_no_inputs)
{
  require_backend (ONNX);

  g_autoptr (TpuModel) model = open_model (ONNX, weight_cases[__i__]);
  g_autoptr (TpuRequest) request = run_model (model, NULL, FLOATS (1, 2));
  g_autofree gchar *log = take_log ();

  assert_layers (model, "'x' float32 [2]", "'y' float32 [2]");
  assert_output (request, "y", "[2]", FLOATS (7, 8));
  fail_if (strstr (log, "will not be treated as constant"), "%s", log);
}
GST_END_TEST;

GST_START_TEST (test_open_rank_is_told_from_a_scalar)
{
  require_backend (ONNX);

  g_autoptr (TpuModel) open = open_model (ONNX, "any-rank");
  g_autoptr (TpuModel) scalar = open_model (ONNX, "scalar");
  g_autoptr (TpuRequest) matrix = run_model (open, SHAPE (2, 1), FLOATS (1, 2));
  g_autoptr (TpuRequest) number = run_model (scalar, NULL, FLOATS (3));

  fail_unless (input_layer (open, 0)->any_rank && output_layer (open, 0)->any_rank);
  fail_if (input_layer (scalar, 0)->any_rank || output_layer (scalar, 0)->any_rank);
  assert_output (matrix, "y", "[2,1]", FLOATS (2, 4));
  assert_output (number, "y", "[]", FLOATS (6));
}
GST_END_TEST;

GST_START_TEST (test_plain_integers_have_no_scale)
{
  require_backend (ONNX);

  g_autoptr (TpuModel) model = open_model (ONNX, "bright-box");
  assert_near (input_layer (model, 0)->scale, 0, 0);
}
GST_END_TEST;

GST_START_TEST (test_real_model_tells_its_quantisation)
{
  require_backend (ONNX);

  g_autofree gchar *path = test_shared_path ("zoo/models/mobilenet_v1_0.5_128_quant.onnx");
  if (!path)
    return;

  g_autoptr (GBytes) bytes = read_path (path);
  g_autoptr (TpuModel) model =
      tpu_model_open_source (&(TpuSource){ path, .bytes = bytes }, NULL, NULL);

  assert_near (input_layer (model, 0)->scale, 1.0 / 128, 0);
  fail_unless_equals_int (input_layer (model, 0)->zero_point, 128);
  assert_near (output_layer (model, 0)->scale, 1.0 / 256, 0);
}
GST_END_TEST;

GST_START_TEST (test_half_precision_is_not_ignored)
{
  require_backend (ONNX);

  g_autofree gchar *message =
      refusal (ONNX, "conv", WITH (.options = "precision=fp16"), TPU_ERROR_SETTINGS);
  assert_contains (message, "Leave out precision=fp16");
}
GST_END_TEST;

GST_START_TEST (test_a_file_too_new_is_told_how_far_the_library_goes)
{
  require_backend (ONNX);

  g_autofree gchar *ir = refusal (ONNX, "future-ir", DEFAULTS, TPU_ERROR_MODEL);
  g_autofree gchar *opset = refusal (ONNX, "future-opset", DEFAULTS, TPU_ERROR_MODEL);

  fail_unless (g_regex_match_simple ("IR version 99, .* up to \\d\\d?\\. Export", ir, 0, 0), "%s",
               ir);
  fail_unless (g_regex_match_simple ("opset 999 .* up to \\d\\d\\. Export", opset, 0, 0), "%s",
               opset);
}
GST_END_TEST;

GST_START_TEST (test_an_export_with_nms_gets_no_larger_batch_than_it_fills)
{
  require_backend (ONNX);

  g_autoptr (TpuModel) model = open_model (ONNX, __i__ == 1 ? "unrolled-1" : "unrolled-2");
  g_autoptr (TpuRequest) request = tpu_request_new (model);

  for (guint i = 0; i < 5; i++)
    add_input (request, input_layer (model, 0), SHAPE (1, 1), FLOATS (i + 1));
  fail_unless (run_request (model, request, NULL));
  for (guint i = 0; i < 5; i++)
    assert_near (*(gfloat *) tpu_request_get_output (request, "y", i)->data, i + 1, 0);
}
GST_END_TEST;

static Suite *
onnxruntime_suite (void)
{
  Suite *suite = suite_create ("onnxruntime");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_metadata_becomes_properties);
  tcase_add_loop_test (general, test_weights_are_no_inputs, 0, G_N_ELEMENTS (weight_cases));
  tcase_add_test (general, test_open_rank_is_told_from_a_scalar);
  tcase_add_test (general, test_plain_integers_have_no_scale);
  tcase_add_test (general, test_real_model_tells_its_quantisation);
  tcase_add_test (general, test_a_file_too_new_is_told_how_far_the_library_goes);
  tcase_add_loop_test (general, test_an_export_with_nms_gets_no_larger_batch_than_it_fills, 1, 3);
  tcase_add_test (general, test_half_precision_is_not_ignored);
  return suite;
}

GST_CHECK_MAIN (onnxruntime);
