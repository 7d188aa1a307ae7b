/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* TensorFlow Lite delegates, through a stand-in. */

#include "ext/fixture.h"
#include "gst/tpu-test-element.h"

#define LIBRARY "library=" STAND_IN_DELEGATE
#define ON_DELEGATE(text) WITH (.devices = "delegate:0", .options = (text))

static TpuModel *
open_on_delegate (const gchar *stem)
{
  g_autoptr (GError) error = NULL;
  TpuModel *model = try_model (TFLITE, stem, ON_DELEGATE (LIBRARY ",bias=1"), &error);

  assert_no_error (error);
  return model;
}

GST_START_TEST (test_the_cpu_runs_what_the_delegate_declines)
{
  require_backend (TFLITE);

  g_autoptr (TpuModel) model = open_on_delegate ("square");
  g_autoptr (TpuRequest) request = run_model (model, SHAPE (1, 1, 1, 3), FLOATS (1, 2, 3));

  assert_output (request, "y", "[1,1,1,3]", FLOATS (9, 25, 49));
  fail_unless_equals_string (tpu_model_get_signature (model)->device_share, "1 of 2 operators");
  fail_unless_equals_int (tpu_model_get_signature (model)->batch_limit, 1);
}
GST_END_TEST;

GST_START_TEST (test_a_new_size_reaches_the_delegate)
{
  require_backend (TFLITE);

  g_autoptr (TpuModel) model = open_on_delegate ("double");
  g_autoptr (TpuRequest) large = run_model (model, SHAPE (1, 2, 2), FLOATS (1, 2, 3, 4));
  g_autoptr (TpuRequest) small = run_model (model, SHAPE (1, 1, 2), FLOATS (5, 6));

  assert_output (large, "y", "[1,2,2]", FLOATS (3, 5, 7, 9));
  assert_output (small, "y", "[1,1,2]", FLOATS (11, 13));
}
GST_END_TEST;

GST_START_TEST (test_the_operators_that_copy_outputs_are_not_counted)
{
  require_backend (TFLITE);

  g_autoptr (TpuModel) model = open_on_delegate ("passthrough");
  g_autoptr (TpuRequest) request = run_model (model, NULL, FLOATS (1, 2));

  assert_output (request, "y", "[2]", FLOATS (3, 5));
  fail_unless_equals_string (tpu_model_get_signature (model)->device_share, "1 of 1 operators");
}
GST_END_TEST;

GST_START_TEST (test_a_coral_model_goes_to_the_delegate)
{
  require_backend (TFLITE);

  g_autoptr (TpuModel) model = open_on_delegate ("coral");
  g_autoptr (TpuRequest) request = run_model (model, NULL, NULL);
  const TpuTensor *output = tpu_request_get_output (request, output_layer (model, 0)->name, 0);

  fail_unless_equals_string (tpu_model_get_backend_name (model), "litert");
  assert_near (*(const gfloat *) output->data, 1, 0);
}
GST_END_TEST;

GST_START_TEST (test_refusals_name_the_cure)
{
  static const struct {
    const gchar *stem, *device, *options;
    TpuError code;
    const gchar *text;
  } cases[] = {
    { "conv", "delegate:0", LIBRARY, TPU_ERROR_MODEL, "takes none of the 1 operators" },
    { "double", "delegate:0", NULL, TPU_ERROR_SETTINGS, "options=library=FILE" },
    { "double", "delegate:0", "library=/absent.so", TPU_ERROR_BACKEND, "mesa-teflon-delegate" },
    { "double", "delegate:0", "library=libm.so.6", TPU_ERROR_BACKEND, "tflite_plugin_create" },
    { "double", "delegate:0", LIBRARY ",npu=9", TPU_ERROR_DEVICE, "does not start: no such NPU" },
    { "double", "delegate", LIBRARY, TPU_ERROR_DEVICE, "set device=delegate:0" },
    { "double", "cpu", LIBRARY, TPU_ERROR_SETTINGS, "no option 'library'" },
    { "future-op", "delegate:0", LIBRARY, TPU_ERROR_MODEL, "newer than the installed LiteRT" },
  };

  require_backend (TFLITE);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *message =
        refusal (TFLITE, cases[i].stem,
                 WITH (.devices = cases[i].device, .options = cases[i].options), cases[i].code);

    assert_contains (message, cases[i].text);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_verified_model_loads_no_library)
{
  require_backend (TFLITE);

  g_autofree gchar *message = refusal (
      TFLITE, "double", WITH (.devices = "delegate:0", .options = LIBRARY, .is_guarded = TRUE),
      TPU_ERROR_SETTINGS);

  assert_contains (message, "'library' could make the back end read files");
}
GST_END_TEST;

#define INFER "tpuinfer mode=sync decoder=none model=@square.tflite@ device=delegate:0 "

static GstTpuInference
infer_a_frame (GstHarness *h)
{
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, small_frame_new (1));
  GstTpuInference inference = get_inference (frame, 0);

  fail_unless_equals_int (inference.status, GST_TPU_STATUS_DONE);
  return inference;
}

GST_START_TEST (test_frames_run_on_the_delegate)
{
  require_backend (TFLITE);

  g_autoptr (GstHarness) h = harness_new (INFER "priority=3 options=" LIBRARY, SMALL_CAPS);
  GstTpuInference inference = infer_a_frame (h);

  fail_unless_equals_string (inference.device, "delegate:0");
  fail_unless_equals_int (inference.priority, 3);
  fail_unless (inference.completed > inference.submitted);
}
GST_END_TEST;

GST_START_TEST (test_the_fallback_stands_in)
{
  static const struct {
    const gchar *options, *cause;
  } cases[] = { { "library=/absent.so", "Cannot load" }, { LIBRARY ",npu=9", "no such NPU" } };

  require_backend (TFLITE);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *line =
        g_strdup_printf (INFER "fallback-model=@square.tflite@ options=\"%s\"", cases[i].options);
    g_autoptr (GstHarness) h = harness_new (line, SMALL_CAPS);
    g_autofree gchar *warning = wait_for_message (h, GST_MESSAGE_WARNING);

    assert_contains (warning, cases[i].cause);
    fail_unless_equals_string (infer_a_frame (h).device, "cpu");
  }
}
GST_END_TEST;

TEST_SUITE (delegates, test_the_cpu_runs_what_the_delegate_declines,
            test_a_new_size_reaches_the_delegate,
            test_the_operators_that_copy_outputs_are_not_counted,
            test_a_coral_model_goes_to_the_delegate, test_refusals_name_the_cure,
            test_a_verified_model_loads_no_library, test_frames_run_on_the_delegate,
            test_the_fallback_stands_in);
