/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What both back ends must do alike, on models that compute the same in both formats. */

#include "fixture.h"

static const struct {
  guint format;
  const gchar *stem;
} type_cases[] = { { ONNX, "types" }, { TFLITE, "types" }, { TFLITE, "types-computed" } };

GST_START_TEST (test_every_type_goes_in_and_out)
{
  require_backend (type_cases[__i__].format);

  g_autoptr (TpuModel) model = open_model (type_cases[__i__].format, type_cases[__i__].stem);
  g_autoptr (TpuRequest) request = tpu_request_new (model);
  g_autoptr (GError) error = NULL;
  guint8 data[TPU_TYPE_BOOL + 1][6 * sizeof (gint64)];

  for (guint type = 0; type <= TPU_TYPE_BOOL; type++) {
    fail_unless_equals_int (input_layer (model, type)->type, type);
    fail_unless_equals_int (output_layer (model, type)->type, type);
    for (guint i = 0; i < sizeof data[type]; i++)
      data[type][i] = type == TPU_TYPE_BOOL ? i % 2 : type + i;
    add_input (request, input_layer (model, type), NULL, data[type]);
  }
  run_request (model, request, &error);
  assert_no_error (error);
  for (guint type = 0; type <= TPU_TYPE_BOOL; type++)
    assert_output (request, output_layer (model, type)->name, "[3,2]", data[type]);
}
GST_END_TEST;

GST_START_TEST (test_free_dimensions_follow_each_run)
{
  static const gfloat x[] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 };
  static const gfloat y[] = { 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24 };
  static const TpuShape shapes[] = {
    { 3, { 1, 2, 2 } },
    { 3, { 2, 3, 2 } },
    { 3, { 2, 3, 2 } },
    { 3, { 1, 1, 2 } },
  };

  require_backend (__i__);

  g_autoptr (TpuModel) model = open_model (__i__, "double");
  assert_layers (model, "'x' float32 [?,?,2]", "'y' float32 [?,?,2]");
  for (guint i = 0; i < G_N_ELEMENTS (shapes); i++) {
    g_autoptr (TpuRequest) request = run_model (model, &shapes[i], x);
    g_autofree gchar *shape = tpu_shape_to_string (&shapes[i]);

    assert_output (request, "y", shape, y);
  }
}
GST_END_TEST;

GST_START_TEST (test_batch_dimension_is_recognised)
{
  require_backend (__i__);

  g_autoptr (TpuModel) model = open_model (__i__, "double");
  g_autoptr (TpuRequest) request = tpu_request_new (model);

  fail_unless (input_layer (model, 0)->batched && output_layer (model, 0)->batched);
  add_input (request, input_layer (model, 0), SHAPE (1, 1, 2), FLOATS (1, 2));
  add_input (request, input_layer (model, 0), SHAPE (1, 1, 2), FLOATS (3, 4));
  fail_unless (run_request (model, request, NULL));
  assert_output (request, "y", "[1,1,2]", FLOATS (2, 4));
  assert_near (((const gfloat *) tpu_request_get_output (request, "y", 1)->data)[1], 8, 0);
}
GST_END_TEST;

GST_START_TEST (test_other_free_first_dimensions_are_no_batch)
{
  require_backend (__i__);

  g_autoptr (TpuModel) rows = open_model (__i__, "rows");
  g_autoptr (TpuModel) positives = open_model (__i__, "positives");
  g_autoptr (TpuRequest) request = run_model (rows, SHAPE (1, 4), FLOATS (1, 2, 3, 4));

  fail_if (input_layer (rows, 0)->batched || output_layer (rows, 0)->batched);
  fail_if (output_layer (positives, 0)->batched || output_layer (positives, 1)->batched);
  assert_output (request, "y", "[2,2]", FLOATS (1, 2, 3, 4));
}
GST_END_TEST;

static const struct {
  guint format;
  const gchar *stem;
} size_cases[] = { { ONNX, "positives" },
                   { TFLITE, "positives" },
                   { TFLITE, "positives-offsets" } };

GST_START_TEST (test_output_sizes_follow_the_data)
{
  require_backend (size_cases[__i__].format);

  g_autoptr (TpuModel) model = open_model (size_cases[__i__].format, size_cases[__i__].stem);
  g_autoptr (TpuRequest) some = run_model (model, NULL, FLOATS (0, 5, -1, 0, 0, 0, 7, 0));
  g_autoptr (TpuRequest) none = run_model (model, NULL, FLOATS (-4, -3, -2, -5, -5, -5, -5, -5));
  g_autoptr (TpuRequest) all = run_model (model, NULL, FLOATS (8, 7, 6, 5, 4, 3, 2, 1));

  assert_layers (model, "'x' float32 [8]",
                 "'places' int64 [?,1], 'values' float32 [?], 'largest' float32 [1]");
  assert_output (some, "places", "[2,1]", INT64S (1, 6));
  assert_output (some, "values", "[2]", FLOATS (5, 7));
  assert_output (some, "largest", "[1]", FLOATS (7));
  assert_output (none, "places", "[0,1]", NULL);
  assert_output (none, "values", "[0]", NULL);
  assert_output (none, "largest", "[1]", FLOATS (-2));
  assert_output (all, "values", "[8]", FLOATS (8, 7, 6, 5, 4, 3, 2, 1));
}
GST_END_TEST;

GST_START_TEST (test_output_may_be_an_input_or_a_constant)
{
  require_backend (__i__);

  g_autoptr (TpuModel) model = open_model (__i__, "passthrough");
  g_autoptr (TpuRequest) request = run_model (model, NULL, FLOATS (1, 2));

  assert_output (request, "x", "[2]", FLOATS (1, 2));
  assert_output (request, output_layer (model, 1)->name, "[2]", FLOATS (7, 8));
  assert_output (request, "y", "[2]", FLOATS (2, 4));
}
GST_END_TEST;

GST_START_TEST (test_quantisation_is_described)
{
  require_backend (__i__);

  g_autoptr (TpuModel) model = open_model (__i__, "quantised");
  g_autoptr (TpuRequest) request = run_model (model, NULL, (const guint8[]){ 128, 129, 120, 255 });

  assert_near (input_layer (model, 0)->scale, 0.5, 0);
  fail_unless_equals_int (input_layer (model, 0)->zero_point, 128);
  assert_near (output_layer (model, 0)->scale, 0.25, 0);
  fail_unless_equals_int (output_layer (model, 0)->zero_point, -3);
  assert_output (request, "y", "[1,4]", (const gint8[]){ -3, -1, -19, 127 });
}
GST_END_TEST;

GST_START_TEST (test_failed_run_spoils_no_later_one)
{
  require_backend (__i__);

  g_autoptr (TpuModel) model = open_model (__i__, "lookup");
  g_autoptr (TpuRequest) bad = tpu_request_new (model);
  g_autoptr (GError) error = NULL;

  add_input (bad, input_layer (model, 0), NULL, (const gint32[]){ 3 });
  fail_if (run_request (model, bad, &error));
  fail_unless (g_error_matches (error, TPU_ERROR, TPU_ERROR_FAILED));
  assert_contains (error->message, "failed to run 'lookup.");
  assert_contains (error->message, __i__ == ONNX ? "out of data bounds" : "out of bounds");

  g_autoptr (TpuRequest) good = run_model (model, NULL, (const gint32[]){ 2 });
  assert_output (good, "y", "[1]", FLOATS (30));
}
GST_END_TEST;

GST_START_TEST (test_outputs_that_are_left_out_are_not_computed)
{
  require_backend (__i__);

  const gchar *const only[] = { "z", NULL }, *const misspelt[] = { "z", "w", NULL };
  g_autoptr (TpuModel) cut = try_model (__i__, "branches", WITH (.outputs = only), NULL);
  g_autoptr (TpuModel) whole = try_model (__i__, "branches", WITH (.outputs = misspelt), NULL);
  g_autoptr (TpuRequest) fails = tpu_request_new (whole);

  /* With this index, computing "y" fails the run. */
  add_input (fails, input_layer (whole, 0), NULL, (const gint32[]){ 3 });
  fail_if (run_request (whole, fails, NULL));
  g_autoptr (TpuRequest) request = run_model (cut, NULL, (const gint32[]){ 3 });
  assert_output (request, "z", "[1]", (const gint32[]){ 12 });
  assert_layers (cut, "'x' int32 [1]", "'z' int32 [1]");
}
GST_END_TEST;

static const struct {
  guint format;
  const gchar *options;
} option_cases[] = {
  { ONNX, "optimisation=none" },
  { ONNX, "optimisation=basic,memory-arena=false" },
  { ONNX, "optimisation=extended,precision=fp32" },
  { TFLITE, "kernels=builtin" },
  { TFLITE, "kernels=reference,precision=fp32" },
};

GST_START_TEST (test_options_and_threads_keep_the_answer)
{
  require_backend (option_cases[__i__].format);

  g_autoptr (GError) error = NULL;
  g_autoptr (TpuModel) model =
      try_model (option_cases[__i__].format, "conv",
                 WITH (.options = option_cases[__i__].options, .threads = 2), &error);

  assert_no_error (error);
  assert_conv_gives (model, 4);
}
GST_END_TEST;

GST_START_TEST (test_wrong_options_list_the_right_ones)
{
  require_backend (__i__);

  g_autofree gchar *name =
      refusal (__i__, "conv", WITH (.options = "speed=11"), TPU_ERROR_SETTINGS);
  g_autofree gchar *value =
      refusal (__i__, "conv", WITH (.options = "precision=fp8"), TPU_ERROR_SETTINGS);

  assert_contains (name, "'speed'");
  assert_contains (name, "precision=auto|fp32|fp16");
  assert_contains (name, __i__ == ONNX ? "optimisation=all|" : "kernels=xnnpack|");
  assert_contains (value, "'fp8'");
  assert_contains (value, "auto, fp32, fp16");
}
GST_END_TEST;

GST_START_TEST (test_cpu_is_listed_with_the_version)
{
  require_backend (__i__);

  TpuDevice *cpu = tpu_device_open ("cpu", NULL);
  fail_unless_equals_string (tpu_device_get_kind (cpu), "cpu");
  assert_contains (tpu_device_get_version (cpu), __i__ == ONNX ? "ONNX Runtime 1." : "LiteRT 2.");
}
GST_END_TEST;

GST_START_TEST (test_every_zoo_model_runs)
{
  require_backend (__i__);

  g_autofree gchar *folder = test_shared_path ("zoo/models");
  if (!folder)
    return;

  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  const gchar *name;
  guint count = 0;

  while ((name = g_dir_read_name (dir))) {
    if (g_str_has_suffix (name, ".onnx") != (__i__ == ONNX))
      continue;

    g_autofree gchar *path = g_build_filename (folder, name, NULL);
    g_autoptr (GBytes) bytes = read_path (path);
    g_autoptr (GError) error = NULL;
    g_autoptr (TpuModel) model = tpu_model_open_source (&(TpuSource){ name, .bytes = bytes },
                                                        &WITH (.instances = 1), &error);

    assert_no_error (error);
    fail_unless_equals_string (tpu_model_get_backend_name (model), backend_names[__i__]);
    run_on_zeros (model, &error);
    assert_no_error (error);
    count++;
  }
  fail_unless (count > 0);
}
GST_END_TEST;

static Suite *
runs_suite (void)
{
  Suite *suite = suite_create ("runs");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_loop_test (general, test_every_type_goes_in_and_out, 0, G_N_ELEMENTS (type_cases));
  tcase_add_loop_test (general, test_free_dimensions_follow_each_run, 0, N_FORMATS);
  tcase_add_loop_test (general, test_batch_dimension_is_recognised, 0, N_FORMATS);
  tcase_add_loop_test (general, test_other_free_first_dimensions_are_no_batch, 0, N_FORMATS);
  tcase_add_loop_test (general, test_output_sizes_follow_the_data, 0, G_N_ELEMENTS (size_cases));
  tcase_add_loop_test (general, test_output_may_be_an_input_or_a_constant, 0, N_FORMATS);
  tcase_add_loop_test (general, test_quantisation_is_described, 0, N_FORMATS);
  tcase_add_loop_test (general, test_failed_run_spoils_no_later_one, 0, N_FORMATS);
  tcase_add_loop_test (general, test_options_and_threads_keep_the_answer, 0,
                       G_N_ELEMENTS (option_cases));
  tcase_add_loop_test (general, test_outputs_that_are_left_out_are_not_computed, 0, N_FORMATS);
  tcase_add_loop_test (general, test_wrong_options_list_the_right_ones, 0, N_FORMATS);
  tcase_add_loop_test (general, test_cpu_is_listed_with_the_version, 0, N_FORMATS);
  tcase_add_loop_test (general, test_every_zoo_model_runs, 0, N_FORMATS);
  return suite;
}

GST_CHECK_MAIN (runs);
