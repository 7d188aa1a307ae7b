/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* ONNX Runtime's devices other than the CPU, against fake-onnxruntime.c. */

#include "fake-onnxruntime.h"

#include "gst/tpu-test-element.h"

#include <unistd.h>

GST_START_TEST (test_absent_provider_is_refused)
{
  require_backend (ONNX);

  if (tpu_device_open ("qnn:0", NULL)) {
    test_skip ("this ONNX Runtime has the QNN provider");
    return;
  }

  g_autofree gchar *message = refusal (ONNX, "conv", WITH (.devices = "qnn:0"), TPU_ERROR_DEVICE);
  assert_contains (message, "needs QNNExecutionProvider");
  assert_contains (message, "CPUExecutionProvider");
  assert_contains (message, "onnxruntime-qnn, and set GST_TPU_ONNXRUNTIME_PLUGINS");
}
GST_END_TEST;

static const struct {
  const gchar *variable, *value, *device, *cause;
} absences[] = {
  { "GST_TPU_ONNXRUNTIME_PLUGINS", "/absent/libnpu.so", "npu:0", "needs the plug-in" },
  { "GST_TPU_ONNXRUNTIME_LIBRARY", "/absent/libonnxruntime.so", "cuda:0", "Install ONNX Runtime" },
  { "GST_TPU_ONNXRUNTIME_LIBRARY", FAKE_ORT, "cuda:0 options=bad=1", "install NVIDIA's driver" },
};

GST_START_TEST (test_the_fallback_model_stands_in_aloud_for_what_is_absent)
{
  g_setenv (absences[__i__].variable, absences[__i__].value, TRUE);
  require_backend (TFLITE);

  g_autofree gchar *alone =
      g_strconcat ("tpuinfer model=@colour.onnx@ device=", absences[__i__].device, NULL);
  g_autofree gchar *line = g_strconcat (alone, " fallback-model=@colour.tflite@", NULL);
  g_autoptr (GstHarness) h = harness_new (line, SMALL_CAPS);
  g_autofree gchar *warning = wait_for_message (h, GST_MESSAGE_WARNING);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, small_frame_new (0));

  assert_contains (warning, absences[__i__].cause);
  assert_contains (warning, "Meanwhile the fallback-model");
  fail_unless_equals_int (get_inference (frame, 0).status, GST_TPU_STATUS_DONE);
  fail_unless_equals_string (get_inference (frame, 0).device, "cpu");
  assert_start_fails (alone, absences[__i__].cause, NULL);
}
GST_END_TEST;

GST_START_TEST (test_a_model_that_works_is_not_swapped_for_the_fallback)
{
  require_fake ();

  g_autoptr (GstHarness) h = harness_new (
      "tpuinfer model=@colour.onnx@ device=cuda:0 fallback-model=@colour.onnx@", SMALL_CAPS);
  g_autofree gchar *warning = NULL;

  g_object_set (find_element (h, "tpuinfer"), "device", "absent:0", NULL);
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "The old model carries on");
}
GST_END_TEST;

static const struct {
  const gchar *device, *options;
  const gchar *received[3];
} provider_cases[] = {
  { "cuda:1",
    "gpu_mem_limit=1000,cpu-fallback=false",
    { "CUDA device_id=1", "CUDA gpu_mem_limit=1000" } },
  { "tensorrt:2",
    "precision=fp16,cpu-fallback=false",
    { "TensorRT device_id=2", "TensorRT trt_fp16_enable=1", "CUDA device_id=2" } },
  { "openvino:GPU",
    "precision=fp32",
    { "OpenVINO device_type=GPU", "OpenVINO precision=FP32", "OpenVINO num_of_threads=1" } },
  { "openvino:AUTO:GPU\\,CPU",
    "openvino:AUTO:GPU\\,CPU/load_config={\"GPU\":{}\\,\"CPU\":{}},precision=fp16",
    { "device_type=AUTO:GPU,CPU\n", "load_config={\"GPU\":{},\"CPU\":{}}\n", "precision=FP16" } },
  { "cuda:0", "precision=fp32,cpu-fallback=false", { "CUDA use_tf32=0" } },
  { "tensorrt:0", "precision=fp32,cpu-fallback=false", { "trt_fp16_enable=0", "CUDA use_tf32=0" } },
  { "qnn:0", NULL, { "QNN device_id=0", "QNN backend_path=libQnnHtp.so" } },
  { "qnn:0", "backend_path=libQnnGpu.so", { "QNN backend_path=libQnnGpu.so" } },
};

GST_START_TEST (test_provider_gets_its_options_and_the_cpu_does_not_step_in)
{
  require_fake ();

  g_autofree gchar *message = refusal (
      ONNX, "conv",
      WITH (.devices = provider_cases[__i__].device, .options = provider_cases[__i__].options),
      TPU_ERROR_DEVICE);
  g_autofree gchar *log = take_log ();

  assert_contains (message, "cannot run every operator of 'conv.onnx'");
  assert_contains (message, "cpu-fallback=true");
  for (guint i = 0; i < 3 && provider_cases[__i__].received[i]; i++)
    assert_contains (log, provider_cases[__i__].received[i]);
}
GST_END_TEST;

/* Returns: (transfer full) (nullable): the folder in which TensorRT is told to keep @stem's engine
 */
static gchar *
find_engine_folder (const gchar *stem, const gchar *cache_dir, const gchar *options)
{
  g_autoptr (TpuModel) model = try_model (
      ONNX, stem, WITH (.devices = "tensorrt:0", .cache_dir = cache_dir, .options = options), NULL);
  g_autofree gchar *log = take_log ();
  g_auto (GStrv) parts = g_regex_split_simple ("trt_engine_cache_path=(.*)", log, 0, 0);

  fail_unless (model);
  return strstr (log, "trt_engine_cache_enable=1") ? g_strdup (parts[1]) : NULL;
}

GST_START_TEST (test_models_that_differ_in_their_weights_share_no_engine)
{
  require_fake ();

  g_autofree gchar *root = g_dir_make_tmp ("tpu-engines-XXXXXX", NULL);
  g_autofree gchar *options =
      g_strconcat ("trt_engine_cache_enable=True,trt_engine_cache_path=", root, NULL);
  g_autofree gchar *first = find_engine_folder ("conv", root, NULL);
  g_autofree gchar *second = find_engine_folder ("conv-other", root, NULL);
  g_autofree gchar *given = find_engine_folder ("conv", NULL, options);
  g_autofree gchar *half = find_engine_folder ("conv", root, "precision=fp16");

  fail_unless (first && second && given && half && g_str_has_prefix (first, root));
  fail_if (g_str_equal (first, second) || g_str_equal (first, half));
  fail_unless_equals_string (given, first);
  fail_if (find_engine_folder ("conv", NULL, NULL));
  fail_if (find_engine_folder ("conv", root, "trt_engine_cache_enable=0"));
  fail_unless (rmdir (first) == 0 && rmdir (second) == 0 && rmdir (half) == 0 && rmdir (root) == 0);
}
GST_END_TEST;

GST_START_TEST (test_a_wrong_declared_shape_is_known_in_each_wording)
{
  static const gchar *const wordings[] = {
    "OrtValue shape verification failed. Current shape:{1,2} Requested shape:{1,3}",
    "The output OrtValue provided for output 'y' of node 'n' (Add) has shape {1,2}",
  };
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (GError) error = NULL;

  g_setenv ("FAKE_ORT_RUN_ERROR", wordings[__i__], TRUE);
  require_fake ();
  model = open_model (ONNX, "conv");
  fail_if (run_on_zeros (model, &error));
  fail_unless (g_error_matches (error, TPU_ERROR, TPU_ERROR_MODEL));
  assert_contains (error->message, "another shape than its file declares");
}
GST_END_TEST;

/* They would stop by themselves after a while, so only a test that timed them could see it. */
GST_START_TEST (test_threads_are_told_not_to_spin)
{
  require_fake ();

  g_autoptr (TpuModel) model = try_model (ONNX, "conv", WITH (.threads = 2), NULL);
  g_autofree gchar *log = take_log ();

  assert_conv_gives (model, 4);
  assert_contains (log, "session.intra_op.allow_spinning=0");
}
GST_END_TEST;

GST_START_TEST (test_cpu_steps_in_when_allowed)
{
  require_fake ();

  g_autoptr (TpuModel) allowed =
      try_model (ONNX, "conv", WITH (.devices = "qnn:0", .options = "cpu-fallback=true"), NULL);
  g_autoptr (TpuModel) usual = try_model (ONNX, "conv", WITH (.devices = "cuda:0"), NULL);

  assert_conv_gives (allowed, 4);
  assert_conv_gives (usual, 4);
}
GST_END_TEST;

GST_START_TEST (test_the_cpu_never_takes_the_whole_model)
{
  g_setenv ("FAKE_ORT_IS_HONEST", "1", TRUE);
  require_fake ();
  if (g_strcmp0 (tpu_device_get_version (tpu_device_open ("qnn:0", NULL)), "ONNX Runtime 1.24") <
      0) {
    test_skip ("this ONNX Runtime does not tell which provider has an operator");
    return;
  }

  g_autofree gchar *message = refusal (ONNX, "conv", WITH (.devices = "cuda:0"), TPU_ERROR_DEVICE);
  assert_contains (message, "'cuda:0' takes none of the operators of 'conv.onnx'");
}
GST_END_TEST;

static const struct {
  const gchar *device, *options, *cause;
  TpuError code;
} mistake_cases[] = {
  { "cuda:first", NULL, "Write it like 'cuda:0'", TPU_ERROR_DEVICE },
  { "openvino:", NULL, "Write it like 'openvino:CPU'", TPU_ERROR_DEVICE },
  { "cuda:0", "bad=1", "'cuda:0': Unknown key bad. Check", TPU_ERROR_DEVICE },
  { "cuda:0", "device_id=1", "follows from the device's id", TPU_ERROR_SETTINGS },
  { "cuda:0", "precision=fp16", "export the model in float16", TPU_ERROR_SETTINGS },
};

GST_START_TEST (test_mistakes_are_explained)
{
  require_fake ();

  g_autofree gchar *message = refusal (
      ONNX, "conv",
      WITH (.devices = mistake_cases[__i__].device, .options = mistake_cases[__i__].options),
      mistake_cases[__i__].code);
  assert_contains (message, mistake_cases[__i__].cause);
}
GST_END_TEST;

GST_START_TEST (test_a_guarded_model_takes_no_option_that_leads_to_a_file)
{
  static const gchar *const unsafe[] = {
    "trt_engine_cache_enable=1",
    "load_config=x",
    "ep.context_enable=1",
    "cache_dir=x",
    "trt_dump_subgraphs=1",
    "profiling_FILE=x",
    "trt_onnx_model_folder=x",
    "cuda:0/backend_path=x",
    "qnn_saver=x",
    "op_packages=x",
    "trt_int8_calibration_table_name=x",
  };

  require_fake ();
  for (guint i = 0; i < G_N_ELEMENTS (unsafe); i++) {
    g_autofree gchar *message =
        refusal (ONNX, "conv", WITH (.devices = "cuda:0", .options = unsafe[i], .is_guarded = TRUE),
                 TPU_ERROR_SETTINGS);

    assert_contains (message, "could make the back end read files");
  }

  g_autoptr (TpuModel) model =
      try_model (ONNX, "conv",
                 WITH (.devices = "cuda:0", .is_guarded = TRUE,
                       .options = "optimisation=basic,gpu_mem_limit=1,trt_profile_min_shapes=x"),
                 NULL);

  assert_conv_gives (model, 4);
}
GST_END_TEST;

GST_START_TEST (test_providers_are_listed_with_their_kind)
{
  require_fake ();

  g_autoptr (GPtrArray) devices = tpu_device_list (NULL);
  TpuDevice *npu = tpu_device_open ("qnn:0", NULL);

  fail_unless (g_ptr_array_find (devices, npu, NULL));
  fail_unless (g_ptr_array_find (devices, tpu_device_open ("openvino:CPU", NULL), NULL));
  fail_unless_equals_string (tpu_device_get_kind (npu), "npu");
}
GST_END_TEST;

GST_START_TEST (test_a_library_from_before_plugins_says_so)
{
  g_setenv ("FAKE_ORT_VERSION", "1.21.0", TRUE);
  g_setenv ("GST_TPU_ONNXRUNTIME_PLUGINS", "/opt/libonnxruntime_providers_qnn.so", TRUE);
  require_fake ();

  g_autofree gchar *message = refusal (ONNX, "conv", WITH (.devices = "qnn:0"), TPU_ERROR_DEVICE);
  assert_contains (message, "1.21.0 takes no plug-ins, which came with 1.22");
}
GST_END_TEST;

/* ONNX Runtime looks for its providers beside the path that it was opened by. */
GST_START_TEST (test_a_link_to_the_library_is_followed)
{
  g_autofree gchar *link = test_temp_path ("link.so");

  fail_unless (symlink (FAKE_ORT, link) == 0);
  g_setenv ("GST_TPU_ONNXRUNTIME_LIBRARY", link, TRUE);
  require_backend (ONNX);

  g_autofree gchar *log = take_log ();
  assert_contains (log, "/libfake-onnxruntime.so'");
}
GST_END_TEST;

GST_START_TEST (test_old_library_is_refused)
{
  if (!g_file_test (EXT_BUILD_DIR "/onnxruntime", G_FILE_TEST_IS_DIR)) {
    test_skip ("the back end is not built");
    return;
  }
  g_setenv ("GST_TPU_ONNXRUNTIME_LIBRARY", FAKE_ORT, TRUE);
  g_setenv ("FAKE_ORT_VERSION", "1.16.3", TRUE);

  g_autofree gchar *message = refusal (ONNX, "conv", DEFAULTS, TPU_ERROR_BACKEND);
  assert_contains (message, "ONNX Runtime 1.16.3, which lacks the interface of 1.17");
}
GST_END_TEST;

static const struct {
  const gchar *version, *variable;
  gboolean is_refused;
} telemetry_cases[] = {
  { "1.28.0", NULL, FALSE }, { "1.29.0", NULL, TRUE }, { "1.32.0", "0", TRUE },
  { "2.0.0", NULL, TRUE },   { "1.32.0", "1", FALSE },
};

/* The stand-in claims each version, and passes calls on to the pinned library. */
GST_START_TEST (test_a_library_that_may_report_is_not_started)
{
  const gchar *variable = telemetry_cases[__i__].variable;
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuModel) model = NULL;

  if (!g_file_test (EXT_BUILD_DIR "/onnxruntime/libonnxruntime.so.1", G_FILE_TEST_EXISTS)) {
    test_skip ("the back end is not built");
    return;
  }
  g_setenv ("GST_TPU_ONNXRUNTIME_LIBRARY", FAKE_ORT, TRUE);
  g_setenv ("FAKE_ORT_VERSION", telemetry_cases[__i__].version, TRUE);
  if (variable)
    g_setenv ("ORT_DISABLE_TELEMETRY", variable, TRUE);
  else
    g_unsetenv ("ORT_DISABLE_TELEMETRY");
  /* Should the real library be a new one after all, this too turns its telemetry off. */
  g_setenv ("ORT_RUNNING_UNIT_TESTS", "1", TRUE);

  model = try_model (ONNX, "conv", DEFAULTS, &error);
  fail_unless_equals_int (model == NULL, telemetry_cases[__i__].is_refused);
  if (error)
    assert_contains (error->message, "ORT_DISABLE_TELEMETRY=1");
  fail_unless_equals_string (g_getenv ("ORT_DISABLE_TELEMETRY"), variable);
}
GST_END_TEST;

static Suite *
ort_providers_suite (void)
{
  Suite *suite = suite_create ("ort_providers");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_absent_provider_is_refused);
  tcase_add_loop_test (general, test_provider_gets_its_options_and_the_cpu_does_not_step_in, 0,
                       G_N_ELEMENTS (provider_cases));
  tcase_add_loop_test (general, test_the_fallback_model_stands_in_aloud_for_what_is_absent, 0,
                       G_N_ELEMENTS (absences));
  tcase_add_test (general, test_a_model_that_works_is_not_swapped_for_the_fallback);
  tcase_add_test (general, test_models_that_differ_in_their_weights_share_no_engine);
  tcase_add_loop_test (general, test_a_wrong_declared_shape_is_known_in_each_wording, 0, 2);
  tcase_add_test (general, test_threads_are_told_not_to_spin);
  tcase_add_test (general, test_cpu_steps_in_when_allowed);
  tcase_add_test (general, test_the_cpu_never_takes_the_whole_model);
  tcase_add_loop_test (general, test_mistakes_are_explained, 0, G_N_ELEMENTS (mistake_cases));
  tcase_add_test (general, test_a_guarded_model_takes_no_option_that_leads_to_a_file);
  tcase_add_test (general, test_providers_are_listed_with_their_kind);
  tcase_add_test (general, test_a_library_from_before_plugins_says_so);
  tcase_add_test (general, test_a_link_to_the_library_is_followed);
  tcase_add_test (general, test_old_library_is_refused);
  tcase_add_loop_test (general, test_a_library_that_may_report_is_not_started, 0,
                       G_N_ELEMENTS (telemetry_cases));
  return suite;
}

GST_CHECK_MAIN (ort_providers);
