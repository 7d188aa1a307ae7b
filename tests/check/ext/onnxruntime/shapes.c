/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The sizes that a provider is given for a model with free inputs, against fake-onnxruntime.c. */

#include "fake-onnxruntime.h"
#include "gst/tpu-test-element.h"
#include "infer/tpu-vision-model.h"

static gchar *
describe_size (guint width)
{
  g_autofree gchar *text = g_strdup_printf (
      "[description]\nversion=1\n[input]\nwidth=%u\nheight=24\nmean=0\nstd=255\n", width);

  return test_write_file ("size.description", text, -1);
}

/* A @width of 0 leaves the size unstated. */
static TpuVisionModel *
open_free (const gchar *device, guint width, TpuModelSettings runtime, GError **error)
{
  g_autofree gchar *path = test_model_path ("free-quantised.onnx");
  g_autofree gchar *description = width ? describe_size (width) : NULL;
  g_autofree gchar *cache = test_temp_path ("cache");
  const TpuModelConfig config = {
    path,
    .description = description,
    .device = device,
    .options = width ? "cpu-fallback=true" : NULL,
    .cache_dir = cache,
    .instances = 1,
  };

  return tpu_vision_model_open (&config, &runtime, error);
}

static const struct {
  const gchar *device;
  const gchar *shape;
  guint batch_size, batch_limit;
} cases[] = {
  { "cpu", "[?,3,?,?]", 4, 0 },
  { "cuda:0", "[?,3,24,200]", 1, 0 },
  { "openvino:GPU", "[?,3,24,200]", 4, 0 },
  { "openvino:NPU", "[1,3,24,200]", 4, 0 },
  { "tensorrt:0", "[1,3,24,200]", 1, 0 },
  { "tensorrt:0", "[?,3,24,200]", 4, 4 },
  { "qnn:0", "[1,3,24,200]", 4, 0 },
  { "cpu,qnn:0", "[1,3,24,200]", 4, 0 },
};

GST_START_TEST (test_each_provider_gets_the_sizes_that_it_needs)
{
  require_fake ();

  g_autoptr (GError) error = NULL;
  g_autoptr (TpuVisionModel) loaded =
      open_free (cases[__i__].device, 200, WITH (.batch_size = cases[__i__].batch_size), &error);
  assert_no_error (error);

  g_autofree gchar *shape = tpu_shape_to_string (&input_layer (loaded->model, 0)->shape);
  g_autofree gchar *log = take_log ();

  fail_unless_equals_string (shape, cases[__i__].shape);
  fail_unless_equals_int (tpu_model_get_signature (loaded->model)->batch_limit,
                          cases[__i__].batch_limit);
  fail_unless_equals_int (strstr (log, "trt_profile") != NULL, cases[__i__].batch_limit > 0);
  fail_unless (run_on_zeros (loaded->model, NULL));
}
GST_END_TEST;

GST_START_TEST (test_tensorrt_gets_the_range_of_the_element)
{
  require_fake ();

  g_autofree gchar *description = describe_size (32);
  g_autofree gchar *line = g_strconcat (
      "tpuinfer model=@free-quantised.onnx@ device=tensorrt:0 batch-size=3 description=",
      description, NULL);

  /* The plugin takes the log over as it loads. */
  install_plugin ();
  capture_log ();

  g_autoptr (GstHarness) h = harness_new (line, SMALL_CAPS);
  g_autofree gchar *log = take_log ();

  assert_contains (log, "trt_profile_min_shapes=image:1x3x24x32\n");
  assert_contains (log, "trt_profile_opt_shapes=image:3x3x24x32\n");
  assert_contains (log, "trt_profile_max_shapes=image:3x3x24x32\n");
  push_small_frames (h, 0, 1);
  assert_next_frame (h, 0, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_a_range_that_tensorrt_refuses_is_dropped_aloud)
{
  g_setenv ("FAKE_ORT_REFUSES_RANGES", "1", TRUE);
  require_fake ();

  g_autoptr (TpuVisionModel) loaded = open_free ("tensorrt:0", 32, WITH (.batch_size = 4), NULL);
  g_autofree gchar *log = take_log ();

  fail_unless (loaded);
  assert_contains (log, "With batch-size=1 it builds once");
}
GST_END_TEST;

GST_START_TEST (test_sizes_and_ranges_share_no_instance_or_engine)
{
  require_fake ();

  g_autoptr (TpuVisionModel) first = open_free ("tensorrt:0", 32, WITH (.batch_size = 2), NULL);
  g_autoptr (TpuVisionModel) same = open_free ("tensorrt:0", 32, WITH (.batch_size = 2), NULL);
  g_autoptr (TpuVisionModel) wider = open_free ("tensorrt:0", 40, WITH (.batch_size = 2), NULL);
  g_autoptr (TpuVisionModel) more = open_free ("tensorrt:0", 32, WITH (.batch_size = 3), NULL);
  g_autofree gchar *cache = test_temp_path ("cache");
  g_autoptr (GDir) folder = g_dir_open (cache, 0, NULL);
  guint n_engines = 0;

  fail_unless (first->model == same->model);
  fail_if (first->model == wider->model || first->model == more->model);
  for (const gchar *name; (name = g_dir_read_name (folder));)
    n_engines += g_str_has_prefix (name, "tensorrt-");
  fail_unless_equals_int (n_engines, 3);
}
GST_END_TEST;

GST_START_TEST (test_a_client_with_its_own_shapes_keeps_them)
{
  require_fake ();

  g_autoptr (TpuVisionModel) loaded = open_free ("cuda:0", 32, WITH (.keeps_shapes = TRUE), NULL);

  fail_unless_equals_int (input_layer (loaded->model, 0)->shape.dims[3], TPU_DIM_FREE);
}
GST_END_TEST;

GST_START_TEST (test_an_unknown_size_is_named_as_the_cause)
{
  g_autoptr (GError) error = NULL;

  require_fake ();
  fail_if (open_free ("qnn:0", 0, DEFAULTS, &error));
  assert_contains (error->message, "has no fixed size, and nothing states one");
}
GST_END_TEST;

static Suite *
ort_shapes_suite (void)
{
  Suite *suite = suite_create ("ort_shapes");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_loop_test (general, test_each_provider_gets_the_sizes_that_it_needs, 0,
                       G_N_ELEMENTS (cases));
  tcase_add_test (general, test_tensorrt_gets_the_range_of_the_element);
  tcase_add_test (general, test_a_range_that_tensorrt_refuses_is_dropped_aloud);
  tcase_add_test (general, test_sizes_and_ranges_share_no_instance_or_engine);
  tcase_add_test (general, test_a_client_with_its_own_shapes_keeps_them);
  tcase_add_test (general, test_an_unknown_size_is_named_as_the_cause);
  return suite;
}

GST_CHECK_MAIN (ort_shapes);
