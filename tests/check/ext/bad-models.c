/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Files and libraries that cannot be used give an error with the cause and the cure, and the
 * runtimes print no errors. */

#include "fixture.h"

#include <fcntl.h>
#include <unistd.h>

#define SEED 1
#define N_FLIPS 100

static const struct {
  guint format;
  TpuError code;
  const gchar *stem, *cause, *cure;
} refusal_cases[] = {
  { ONNX, TPU_ERROR_MODEL, "future-ir", "IR version 99, but ONNX Runtime 1.",
    "older version, or upgrade" },
  { ONNX, TPU_ERROR_MODEL, "future-opset", "opset 999 of ai.onnx, but ONNX Runtime 1.",
    "older opset, or upgrade" },
  { ONNX, TPU_ERROR_MODEL, "custom-op", "operator 'org.example:Frobnicate'", "standard operators" },
  { ONNX, TPU_ERROR_MODEL, "unknown-op", "the operator 'Frobnicate'", "standard operators" },
  { ONNX, TPU_ERROR_MODEL, "unknown-domain", "operators of 'org.example'", "standard operators" },
  { ONNX, TPU_ERROR_MODEL, "external-data", "external data in 'weights.bin'", "onnx.save" },
  { ONNX, TPU_ERROR_MODEL, "external-data-nested", "external data in 'weights.bin'", "onnx.save" },
  { ONNX, TPU_ERROR_MODEL, "odd-type", "input 'x'", "numeric tensors" },
  { ONNX, TPU_ERROR_MODEL, "nine-dimensions", "9 dimensions", "limit is 8" },
  { ONNX, TPU_ERROR_MODEL, "sequence", "a sequence or a map", "numeric tensors" },
  { ONNX, TPU_ERROR_LIMIT, "many-outputs", "257 outputs, and the limit is 256", "outputs=" },
  { ONNX, TPU_ERROR_LIMIT, "deeply-nested", "more than 32 deep", "flatter graph" },
  { TFLITE, TPU_ERROR_LIMIT, "many-outputs", "257 outputs, and the limit is 256", "outputs=" },
  { TFLITE, TPU_ERROR_MODEL, "shared-lists", "more entries than it has bytes", "export it again" },
  { TFLITE, TPU_ERROR_MODEL, "future-schema", "version 4, but LiteRT reads version 3", "upgrade" },
  { TFLITE, TPU_ERROR_MODEL, "future-op-version", "'CONV_2D' version '99'",
    "converter, or upgrade" },
  { TFLITE, TPU_ERROR_MODEL, "future-op", "newer than the installed LiteRT",
    "converter, or upgrade" },
  { TFLITE, TPU_ERROR_MODEL, "custom-op", "operator 'Frobnicate'", "built-in operators" },
  { TFLITE, TPU_ERROR_MODEL, "flex-op", "Flex", "built-in operators" },
  { TFLITE, TPU_ERROR_MODEL, "odd-type", "input 'x'", "numeric tensors" },
  { TFLITE, TPU_ERROR_MODEL, "stateful", "a variable tensor", "state as inputs and outputs" },
  { TFLITE, TPU_ERROR_MODEL, "stray-tensor", "not among its tensors", "export it again" },
  { TFLITE, TPU_ERROR_MODEL, "ssd-no-options", "unreadable options", "export it again" },
  { TFLITE, TPU_ERROR_MODEL, "overwrite", "overwrites a tensor", "export it again" },
  { TFLITE, TPU_ERROR_MODEL, "short-weights", "needs more weights", "export it again" },
};

GST_START_TEST (test_refusal_names_file_cause_and_cure)
{
  require_backend (refusal_cases[__i__].format);

  g_autofree gchar *message = refusal (refusal_cases[__i__].format, refusal_cases[__i__].stem,
                                       WITH (.devices = "cpu"), refusal_cases[__i__].code);

  assert_contains (message, refusal_cases[__i__].stem);
  assert_contains (message, refusal_cases[__i__].cause);
  assert_contains (message, refusal_cases[__i__].cure);
  fail_if (strstr (message, ".cc:"), "a C++ trace: %s", message);
}
GST_END_TEST;

GST_START_TEST (test_some_of_too_many_outputs_can_be_chosen)
{
  static const gchar *const outputs[] = { "y256", NULL };

  require_backend (__i__);

  g_autoptr (TpuModel) model = try_model (__i__, "many-outputs", WITH (.outputs = outputs), NULL);

  fail_unless (model != NULL);
  assert_layers (model, "'x' float32 [1]", "'y256' float32 [1]");
}
GST_END_TEST;

static const struct {
  guint format;
  const gchar *stem, *shared;
} damage_cases[] = {
  { ONNX, "bright-box", NULL },
  { ONNX, "quantised", NULL },
  { ONNX, NULL, "zoo/models/yunet_n_dynamic.onnx" },
  { TFLITE, "conv", NULL },
  { TFLITE, "positives", NULL },
  { TFLITE, NULL, "zoo/models/vww_96_int8.tflite" },
};

static GBytes *
read_either (guint format, const gchar *stem, const gchar *shared)
{
  g_autofree gchar *path = shared ? test_shared_path (shared) : NULL;

  if (stem)
    return read_model (format, stem);
  return path ? read_path (path) : NULL;
}

/* A copy of its own lets the sanitizer see a read past the end. */
static TpuModel *
open_copy (gconstpointer data, gsize size, GError **error)
{
  g_autoptr (GBytes) bytes = g_bytes_new (data, size);

  return tpu_model_open_source (&(TpuSource){ "broken", .bytes = bytes },
                                &WITH (.instances = 1, .threads = 1), error);
}

GST_START_TEST (test_truncated_file_is_refused)
{
  require_backend (damage_cases[__i__].format);

  g_autoptr (GBytes) whole = read_either (damage_cases[__i__].format, damage_cases[__i__].stem,
                                          damage_cases[__i__].shared);
  if (!whole)
    return;

  /* A FlatBuffer may end in padding. */
  gsize last = g_bytes_get_size (whole) - 16;

  for (gsize size = 8; size < last; size += 1 + last / 300) {
    g_autoptr (GError) error = NULL;

    fail_if (open_copy (g_bytes_get_data (whole, NULL), size, &error), "%zu bytes loaded", size);
    fail_unless (g_error_matches (error, TPU_ERROR, TPU_ERROR_MODEL));
    assert_contains (error->message, "'broken'");
    assert_contains (error->message, "truncated or damaged");
  }
}
GST_END_TEST;

GST_START_TEST (test_flipped_bit_is_refused_or_runs)
{
  require_backend (damage_cases[__i__].format);

  g_autoptr (GBytes) whole = read_either (damage_cases[__i__].format, damage_cases[__i__].stem,
                                          damage_cases[__i__].shared);
  if (!whole)
    return;

  gsize size = g_bytes_get_size (whole);
  g_autofree guint8 *data = g_memdup2 (g_bytes_get_data (whole, NULL), size);
  g_autoptr (GRand) rng = g_rand_new_with_seed (SEED);
  guint n_refused = 0;

  for (guint i = 0; i < N_FLIPS; i++) {
    gint place = g_rand_int_range (rng, 0, (gint) size);
    guint8 bit = 1 << g_rand_int_range (rng, 0, 8);
    g_autoptr (GError) error = NULL;

    data[place] ^= bit;
    g_autoptr (TpuModel) model = open_copy (data, size, &error);
    data[place] ^= bit;

    if (model) {
      fail_unless (run_on_zeros (model, &error) || error);
    } else {
      assert_contains (error->message, "'broken'");
      fail_unless (g_utf8_validate (error->message, -1, NULL));
      n_refused++;
    }
  }
  fail_unless (n_refused > 0);
}
GST_END_TEST;

GST_START_TEST (test_runtime_logs_and_does_not_print)
{
  g_autofree gchar *path = test_write_file ("terminal", "", 0);
  gint terminal = open (path, O_WRONLY | O_CLOEXEC), saved = dup (STDERR_FILENO);

  fail_unless (dup2 (terminal, STDERR_FILENO) >= 0);
  require_backend (__i__);

  g_autoptr (TpuModel) model = open_model (__i__, "lookup");
  g_autoptr (TpuRequest) request = tpu_request_new (model);

  g_free (refusal (__i__, "custom-op", DEFAULTS, TPU_ERROR_MODEL));
  g_free (refusal (__i__, __i__ == ONNX ? "future-opset" : "future-op", DEFAULTS, TPU_ERROR_MODEL));
  add_input (request, input_layer (model, 0), NULL, (const gint32[]){ 3 });
  fail_if (run_request (model, request, NULL));
  dup2 (saved, STDERR_FILENO);
  close (saved);
  close (terminal);

  g_autoptr (GBytes) printed = read_path (path);
  g_autofree gchar *log = take_log ();

  /* No call turns this one line off. */
  fail_unless_equals_string (
      g_bytes_get_data (printed, NULL),
      __i__ == ONNX ? "" : "INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n");
  assert_contains (log, backend_names[__i__]);
  assert_contains (log, "bounds");
}
GST_END_TEST;

GST_START_TEST (test_wrong_library_is_refused)
{
  static const gchar *const variables[] = { "GST_TPU_ONNXRUNTIME_LIBRARY",
                                            "GST_TPU_LITERT_LIBRARY" };
  g_autofree gchar *module = g_build_filename (EXT_BUILD_DIR, backend_names[__i__], NULL);

  if (!g_file_test (module, G_FILE_TEST_IS_DIR)) {
    test_skip ("the back end is not built");
    return;
  }
  g_setenv (variables[__i__], "libglib-2.0.so.0", TRUE);

  g_autofree gchar *message = refusal (__i__, "conv", DEFAULTS, TPU_ERROR_BACKEND);
  assert_contains (message, __i__ == ONNX ? "is not ONNX Runtime" : "is not LiteRT");
  assert_contains (message, variables[__i__]);
}
GST_END_TEST;

/* With the edgetpu back end or without. */
GST_START_TEST (test_coral_model_never_runs_on_the_cpu)
{
  g_autofree gchar *message = NULL;

  require_backend (TFLITE);
  message = refusal (TFLITE, "coral", WITH (.devices = "cpu"), TPU_ERROR_DEVICE);
  assert_contains (message, "compiled for a Coral");
  assert_contains (message, "uncompiled file");
}
GST_END_TEST;

static Suite *
bad_models_suite (void)
{
  Suite *suite = suite_create ("bad_models");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_loop_test (general, test_refusal_names_file_cause_and_cure, 0,
                       G_N_ELEMENTS (refusal_cases));
  tcase_add_loop_test (general, test_some_of_too_many_outputs_can_be_chosen, 0, N_FORMATS);
  tcase_add_test (general, test_coral_model_never_runs_on_the_cpu);
  tcase_add_loop_test (general, test_truncated_file_is_refused, 0, G_N_ELEMENTS (damage_cases));
  tcase_add_loop_test (general, test_flipped_bit_is_refused_or_runs, 0,
                       G_N_ELEMENTS (damage_cases));
  tcase_add_loop_test (general, test_runtime_logs_and_does_not_print, 0, N_FORMATS);
  tcase_add_loop_test (general, test_wrong_library_is_refused, 0, N_FORMATS);
  return suite;
}

GST_CHECK_MAIN (bad_models);
