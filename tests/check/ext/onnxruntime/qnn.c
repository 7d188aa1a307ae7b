/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Plug-in providers, on Qualcomm's own, whose x86 library emulates its NPU. The CPU's provider
 * runs no operator. */

#include "ext/fixture.h"
#include "gst/tpu-test-element.h"
#include "infer/tpu-vision-model.h"

#include <unistd.h>

#define PLUGIN QNN_DIR "/libonnxruntime_providers_qnn.so"

static gboolean
use_plugins (const gchar *list)
{
  if (!g_file_test (PLUGIN, G_FILE_TEST_EXISTS)) {
    test_skip ("Qualcomm's plug-in is absent");
    return FALSE;
  }
  g_setenv ("GST_TPU_ONNXRUNTIME_PLUGINS", list, TRUE);
  return backend_is_usable (ONNX);
}

static gchar *
describe_size (void)
{
  return test_write_file (
      "size.description",
      "[description]\nversion=1\n[input]\nwidth=32\nheight=24\nmean=0\nstd=255\n", -1);
}

/* Returns: (transfer full): the first output on @device, for a picture of waves from 0 to 1 */
static TpuTensor *
infer (TpuModelConfig config, const gchar *device)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuVisionModel) loaded = NULL;

  config.device = device;
  config.instances = 1;
  loaded = tpu_vision_model_open (&config, NULL, &error);
  assert_no_error (error);

  const TpuLayer *input = tpu_decoder_get_input (loaded->decoder);
  g_autoptr (TpuTensor) picture = tpu_tensor_new (NULL, input, NULL, NULL);
  gfloat *pixels = picture->data;
  gsize count = picture->size / sizeof *pixels;

  for (gsize i = 0; i < count; i++)
    pixels[i] = (1 + sinf ((gfloat) i / 50)) / 2 * (gfloat) i / (gfloat) count;

  g_autoptr (TpuRequest) request = run_model (loaded->model, &input->shape, pixels);
  return tpu_tensor_ref (
      tpu_request_get_output (request, output_layer (loaded->model, 0)->name, 0));
}

/* Returns: the mean distance of the NPU's output from the CPU's, as a part of the latter's size */
static gdouble
compare_with_cpu (TpuModelConfig config)
{
  g_autoptr (TpuTensor) cpu = infer (config, "cpu"), npu = infer (config, "qnn:0");
  const gfloat *want = cpu->data, *got = npu->data;
  gdouble distance = 0, size = 0;

  fail_unless (tpu_shape_equal (&cpu->layer.shape, &npu->layer.shape));
  for (gsize i = 0; i < cpu->size / sizeof *want; i++) {
    distance += fabsf (got[i] - want[i]);
    size += fabsf (want[i]);
  }
  return distance / size;
}

GST_START_TEST (test_a_dynamic_export_gives_what_the_cpu_does)
{
  g_autofree gchar *path = test_model_path ("free-quantised.onnx"), *description = describe_size ();

  if (!use_plugins (PLUGIN))
    return;
  assert_near (compare_with_cpu ((TpuModelConfig){ path, .description = description }), 0, 0.02);

  g_autofree gchar *log = take_log ();
  assert_contains (log, "the NPU is emulated on the CPU");
}
GST_END_TEST;

/* Returns: (transfer full): the zoo's picture of a person, with the pose that @device finds */
static GstBuffer *
find_pose (const gchar *zoo, const gchar *device)
{
  g_autofree gchar *line = g_strdup_printf (
      "filesrc location=\"%s/images/squat.png\" ! pngdec ! tpuinfer instances=1 device=%s "
      "backend=onnxruntime model=\"%s/models/yolo26_pose_256_qdq_int8.onnx\"",
      zoo, device, zoo);
  g_autoptr (GstHarness) h = gst_harness_new_parse (line);

  gst_harness_play (h);
  return gst_harness_pull (h);
}

GST_START_TEST (test_a_real_quantised_model_gives_what_the_cpu_does)
{
  g_autofree gchar *zoo = test_shared_path ("zoo");
  gfloat x, y, width, height;

  if (!zoo || !use_plugins (PLUGIN))
    return;
  install_plugin ();

  g_autoptr (GstBuffer) cpu = find_pose (zoo, "cpu");
  g_autoptr (GstBuffer) npu = find_pose (zoo, "qnn:0");
  const GstTpuObject *want = gst_tpu_meta_get_object (gst_buffer_get_tpu_meta (cpu), 0);
  const GstTpuObject *got = gst_tpu_meta_get_object (gst_buffer_get_tpu_meta (npu), 0);

  /* One step of the model's output is about 7 pixels of this picture, or 0.02 of a score. */
  fail_unless_equals_string (get_inference (npu, 0).device, "qnn:0");
  gst_tpu_object_get_box (want, &x, &y, &width, &height);
  assert_box (npu, x, y, width, height, 15);
  assert_near (gst_tpu_class_get_score (gst_tpu_object_get_class (got)),
               gst_tpu_class_get_score (gst_tpu_object_get_class (want)), 0.06);
}
GST_END_TEST;

GST_START_TEST (test_streams_of_two_priorities_are_run_and_timed)
{
  if (!use_plugins (PLUGIN))
    return;

  g_autofree gchar *description = describe_size ();
  GstHarness *streams[2];

  for (guint i = 0; i < G_N_ELEMENTS (streams); i++) {
    g_autofree gchar *line = g_strdup_printf (
        "tpuinfer model=@free-quantised.onnx@ description=%s device=qnn:0 priority=%u", description,
        i);

    streams[i] = harness_new (line, SMALL_CAPS);
    push_small_frames (streams[i], 0, 1);
  }
  for (guint i = 0; i < G_N_ELEMENTS (streams); i++) {
    g_autoptr (GstHarness) h = streams[i];
    g_autoptr (GstBuffer) frame = gst_harness_pull (h);
    GstTpuInference inference = get_inference (frame, 0);

    fail_unless_equals_int (inference.status, GST_TPU_STATUS_DONE);
    fail_unless_equals_string (inference.device, "qnn:0");
    fail_unless_equals_int (inference.priority, i);
    fail_unless (inference.completed > inference.submitted);
  }
}
GST_END_TEST;

GST_START_TEST (test_an_operator_that_the_npu_lacks_is_an_error)
{
  if (!use_plugins (PLUGIN))
    return;

  g_autofree gchar *message = refusal (ONNX, "count", WITH (.devices = "qnn:0"), TPU_ERROR_DEVICE);
  assert_contains (message, "cannot run every operator");
}
GST_END_TEST;

GST_START_TEST (test_the_npu_counts_as_used_where_the_cpu_may_step_in)
{
  if (!use_plugins (PLUGIN))
    return;

  g_autofree gchar *path = test_model_path ("free-quantised.onnx"), *description = describe_size ();
  g_autoptr (TpuTensor) scores =
      infer ((TpuModelConfig){ path, .description = description, .options = "cpu-fallback=true" },
             "qnn:0");
  const gfloat *means = scores->data;

  fail_unless (means[0] < means[1] && means[1] < means[2]);
}
GST_END_TEST;

GST_START_TEST (test_the_cpu_never_covers_for_a_missing_driver)
{
  static const gchar *const options[] = { "backend_path=/absent/npu.so",
                                          "backend_path=/absent/npu.so,cpu-fallback=true" };

  if (!use_plugins (PLUGIN))
    return;
  for (guint i = 0; i < G_N_ELEMENTS (options); i++) {
    g_autofree gchar *message =
        refusal (ONNX, "conv", WITH (.devices = "qnn:0", .options = options[i]), TPU_ERROR_DEVICE);

    assert_contains (message, "/absent/npu.so");
    assert_contains (message, "install Qualcomm's FastRPC driver");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_plugin_that_is_missing_costs_only_its_devices)
{
  if (!use_plugins ("/absent/libonnxruntime_providers_lost.so::" PLUGIN))
    return;

  g_autoptr (GPtrArray) problems = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) devices = tpu_device_list (problems);
  g_autofree gchar *lost = refusal (ONNX, "conv", WITH (.devices = "lost:0"), TPU_ERROR_DEVICE);
  g_autofree gchar *second = refusal (ONNX, "conv", WITH (.devices = "qnn:1"), TPU_ERROR_DEVICE);
  g_autoptr (TpuModel) model = open_model (ONNX, "conv");

  fail_unless (g_ptr_array_find (devices, tpu_device_open ("qnn:0", NULL), NULL));
  g_ptr_array_add (problems, NULL);

  g_autofree gchar *listed = g_strjoinv ("\n", (GStrv) problems->pdata);

  assert_contains (listed, "onnxruntime: The device 'lost:0' needs the plug-in");
  assert_contains (lost, "needs the plug-in '/absent/libonnxruntime_providers_lost.so'");
  assert_contains (second, "has no device 'qnn:1'");
  assert_conv_gives (model, 4);
}
GST_END_TEST;

/* Under another name, Qualcomm's is a plug-in of which the back end knows nothing. */
GST_START_TEST (test_any_plugin_runs_under_its_own_name)
{
  g_autofree gchar *link = test_temp_path ("libonnxruntime_providers_Other.so.2");

  fail_unless (symlink (PLUGIN, link) == 0);
  if (!use_plugins (link))
    return;

  g_autofree gchar *path = test_model_path ("free-quantised.onnx"), *description = describe_size ();
  g_autoptr (TpuTensor) scores =
      infer ((TpuModelConfig){ path, .description = description,
                               .options = "soc_model=43,backend_path=" QNN_DIR "/libQnnHtp.so" },
             "other:0");
  const gfloat *means = scores->data;

  fail_unless_equals_string (tpu_device_get_kind (tpu_device_open ("other:0", NULL)), "cpu");
  fail_unless (means[0] < means[1] && means[1] < means[2]);
}
GST_END_TEST;

TEST_SUITE (ort_qnn, test_a_dynamic_export_gives_what_the_cpu_does,
            test_a_real_quantised_model_gives_what_the_cpu_does,
            test_streams_of_two_priorities_are_run_and_timed,
            test_an_operator_that_the_npu_lacks_is_an_error,
            test_the_npu_counts_as_used_where_the_cpu_may_step_in,
            test_the_cpu_never_covers_for_a_missing_driver,
            test_a_plugin_that_is_missing_costs_only_its_devices,
            test_any_plugin_runs_under_its_own_name);
