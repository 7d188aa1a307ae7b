/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What is particular to TFLite files and to LiteRT. */

#include "ext/fixture.h"

GST_START_TEST (test_ssd_outputs_get_their_shapes)
{
  require_backend (TFLITE);

  g_autoptr (TpuModel) model = open_model (TFLITE, "ssd-tail");
  g_autoptr (TpuRequest) request = run_model (model, NULL, FLOATS (0, 0.75F));

  assert_layers (model, "'x' float32 [1,1,2]",
                 "'boxes' float32 [1,3,4], 'classes' float32 [1,3], 'scores' float32 [1,3], "
                 "'count' float32 [1]");
  assert_output (request, "count", "[1]", FLOATS (1));
  assert_near (((const gfloat *) tpu_request_get_output (request, "scores", 0)->data)[0], 0.75, 0);
  assert_near (((const gfloat *) tpu_request_get_output (request, "boxes", 0)->data)[1], 0.375, 0);
}
GST_END_TEST;

static const struct {
  const gchar *stem, *second;
} name_cases[] = { { "signature", "twice" },
                   { "signature-partial", "twice" },
                   { "same-names", "output1" } };

GST_START_TEST (test_layers_keep_the_order_of_the_graph)
{
  require_backend (TFLITE);

  g_autoptr (TpuModel) model = open_model (TFLITE, name_cases[__i__].stem);
  g_autoptr (TpuRequest) request = tpu_request_new (model);

  fail_unless_equals_string (input_layer (model, 0)->name, "a");
  fail_unless_equals_string (output_layer (model, 0)->name, "sum");
  add_input (request, input_layer (model, 0), NULL, FLOATS (1));
  add_input (request, input_layer (model, 1), NULL, FLOATS (10));
  fail_unless (run_request (model, request, NULL));
  assert_output (request, "sum", "[1]", FLOATS (11));
  assert_output (request, name_cases[__i__].second, "[1]", FLOATS (2));
}
GST_END_TEST;

GST_START_TEST (test_half_precision_rounds_or_is_refused)
{
  require_backend (TFLITE);

  g_autoptr (GError) error = NULL;
  g_autoptr (TpuModel) model =
      try_model (TFLITE, "double", WITH (.options = "precision=fp16"), &error);

  /* Not every processor has it. */
  if (error) {
    assert_contains (error->message, "precision=fp16");
    return;
  }

  g_autoptr (TpuRequest) request = run_model (model, SHAPE (1, 1, 2), FLOATS (1, 2049));
  assert_output (request, "y", "[1,1,2]", FLOATS (2, 4096));
}
GST_END_TEST;

GST_START_TEST (test_empty_input_is_an_error)
{
  require_backend (TFLITE);

  g_autoptr (TpuModel) model = open_model (TFLITE, "double");
  g_autoptr (TpuRequest) request = tpu_request_new (model);
  g_autoptr (GError) error = NULL;

  add_input (request, input_layer (model, 0), SHAPE (1, 0, 2), NULL);
  fail_if (run_request (model, request, &error));
  assert_contains (error->message, "the input 'x' is empty");
}
GST_END_TEST;

GST_START_TEST (test_operator_of_xnnpack_alone_is_explained)
{
  require_backend (TFLITE);

  g_autofree gchar *path = test_shared_path ("zoo/models/selfie_segmentation.tflite");
  if (!path)
    return;

  g_autoptr (GBytes) bytes = read_path (path);
  g_autoptr (TpuModel) model = tpu_model_open_source (&(TpuSource){ path, .bytes = bytes },
                                                      &WITH (.options = "kernels=builtin"), NULL);
  g_autoptr (GError) error = NULL;

  fail_if (run_on_zeros (model, &error));
  assert_contains (error->message, "Leave the option kernels= out");
}
GST_END_TEST;

static Suite *
litert_suite (void)
{
  Suite *suite = suite_create ("litert");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_ssd_outputs_get_their_shapes);
  tcase_add_loop_test (general, test_layers_keep_the_order_of_the_graph, 0,
                       G_N_ELEMENTS (name_cases));
  tcase_add_test (general, test_half_precision_rounds_or_is_refused);
  tcase_add_test (general, test_empty_input_is_an_error);
  tcase_add_test (general, test_operator_of_xnnpack_alone_is_explained);
  return suite;
}

GST_CHECK_MAIN (litert);
