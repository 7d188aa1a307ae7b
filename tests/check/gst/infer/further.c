/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A further stream on a model that is open: what it need not do again, and what stays its own. */

#include "gst/tpu-test-element.h"

#include "infer/tpu-sizes.h"
#include "store/tpu-model-bytes.h"

static TpuVisionModel *
open_vision (const TpuModelConfig *config)
{
  g_autoptr (GError) error = NULL;
  TpuVisionModel *model;

  install_plugin ();
  model = tpu_vision_model_open (config, NULL, &error);
  assert_no_error (error);
  return model;
}

static gint64
get_busy_time (const TpuVisionModel *model)
{
  return tpu_device_get_busy_time (tpu_model_get_devices (model->model)->pdata[0]);
}

GST_START_TEST (test_a_further_stream_runs_nothing_at_any_size)
{
  static const gchar *const names[] = { "@cells.onnx@", "@cells-free.onnx@" };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autofree gchar *path = expand_models (names[i]);
    const TpuModelConfig config = { .model = path, .cache_dir = "" };
    g_autoptr (TpuVisionModel) a = open_vision (&config), b = NULL, wide_b = NULL;
    g_autoptr (TpuVisionModel) wide_a = tpu_vision_model_fit (a, (TpuSize){ 256, 160 }, 0, NULL);
    gint64 busy = get_busy_time (a);

    b = open_vision (&config);
    wide_b = tpu_vision_model_fit (b, (TpuSize){ 256, 160 }, 0, NULL);
    fail_unless (busy > 0);
    fail_unless_equals_int64 (get_busy_time (a), busy);
    fail_unless (a->model == b->model && wide_a->model == wide_b->model);
    fail_unless (a->queue != b->queue && wide_a->queue != wide_b->queue);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_further_stream_outlives_the_first_and_the_last_unloads)
{
  g_autoptr (GstHarness) first = harness_new ("tpuinfer model=@mock@ instances=1", SMALL_CAPS);
  g_autoptr (GstHarness) second = harness_new ("tpuinfer model=@mock@ instances=1", SMALL_CAPS);

  g_clear_pointer (&first, gst_harness_teardown);
  push_small_frames (second, 1, 1);
  assert_next_frame (second, 1, GST_TPU_STATUS_DONE);
  g_clear_pointer (&second, gst_harness_teardown);
  fail_unless_equals_int (mock_get_counts ().loads, 1);
  fail_unless_equals_int (mock_get_counts ().unloads, 1);
}
GST_END_TEST;

GST_START_TEST (test_a_further_tpuconvert_loads_nothing)
{
  g_autoptr (GstHarness) a = harness_new ("tpuconvert model=@mock@", SMALL_CAPS), b = NULL;
  g_autoptr (GstBuffer) frame = NULL;

  b = harness_new ("tpuconvert model=@mock@", SMALL_CAPS);
  fail_unless_equals_int (mock_get_counts ().loads, 1);
  fail_unless_equals_int (mock_get_counts ().unloads, 1);
  g_clear_pointer (&a, gst_harness_teardown);
  frame = gst_harness_push_and_pull (b, small_frame_new (1));
  fail_unless (gst_buffer_get_tpu_tensor_meta (frame, "mock", "image"));
}
GST_END_TEST;

GST_START_TEST (test_a_further_stream_has_its_own_settings)
{
  g_autofree gchar *path = expand_models ("@cells-free.onnx@");
  g_autoptr (TpuVisionModel) usual = open_vision (&(TpuModelConfig){ .model = path });
  g_autoptr (TpuVisionModel) three =
      open_vision (&(TpuModelConfig){ .model = path, .instances = 3 });
  g_autoptr (TpuVisionModel) small =
      open_vision (&(TpuModelConfig){ .model = path, .input_size = "64x32" });
  guint instances, threads;

  tpu_model_get_counts (three->model, &instances, &threads);
  fail_unless_equals_int (instances, 3);
  fail_unless_equals_int (tpu_decoder_get_size (usual->decoder).width, 256);
  fail_unless_equals_int (tpu_decoder_get_size (small->decoder).width, 64);
}
GST_END_TEST;

GST_START_TEST (test_a_further_stream_at_a_given_size_runs_nothing)
{
  g_autofree gchar *path = expand_models ("@cells.onnx@");
  const TpuModelConfig config = { .model = path, .input_size = "256x128", .cache_dir = "" };
  g_autoptr (TpuVisionModel) a = open_vision (&config), b = NULL;
  gint64 busy = get_busy_time (a);

  b = open_vision (&config);
  fail_unless_equals_int64 (get_busy_time (a), busy);
  fail_unless_equals_int (tpu_decoder_get_size (b->decoder).height, 128);
}
GST_END_TEST;

GST_START_TEST (test_a_further_stream_sees_side_files_that_change_or_appear)
{
  g_autofree gchar *path = expand_models ("@mock@");
  g_autofree gchar *labels = test_write_file ("names.txt", "a\nb\nc\n", -1);
  g_autofree gchar *description = g_strconcat (path, ".description", NULL);
  const TpuModelConfig config = { .model = path, .labels = labels };
  g_autoptr (TpuVisionModel) a = open_vision (&config), b = NULL, c = NULL;

  fail_unless (g_file_set_contents (labels, "x\ny\nz\n", -1, NULL));
  b = open_vision (&config);
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (a->decoder), 0), "a");
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (b->decoder), 0), "x");
  fail_unless (a->model == b->model);

  fail_unless (g_file_set_contents (description, "nonsense", -1, NULL));
  c = tpu_vision_model_open (&config, NULL, NULL);
  fail_if (c);
}
GST_END_TEST;

/* The system's programs are files that nobody has touched in the last seconds. */
GST_START_TEST (test_a_settled_file_is_in_memory_once)
{
  g_autoptr (GBytes) a = tpu_model_bytes_read ("/bin/sh", "model", NULL);
  g_autoptr (GBytes) b = tpu_model_bytes_read ("/bin/sh", "model", NULL);
  g_autoptr (GBytes) other = tpu_model_bytes_read ("/bin/ls", "model", NULL);

  fail_unless (g_bytes_get_data (a, NULL) == g_bytes_get_data (b, NULL));
  fail_if (g_bytes_equal (a, other));
}
GST_END_TEST;

/* The file keeps its size, and may keep its time too. */
GST_START_TEST (test_a_file_that_has_changed_is_another_model)
{
  g_autofree gchar *path = expand_models ("@mock one@");
  g_autoptr (TpuVisionModel) first = open_vision (&(TpuModelConfig){ .model = path });
  g_autoptr (TpuVisionModel) second = NULL;

  fail_unless (g_file_set_contents_full (path, "MOCK mock two", -1, 0, 0600, NULL));
  second = open_vision (&(TpuModelConfig){ .model = path });
  fail_unless (first->model != second->model);
}
GST_END_TEST;

TEST_SUITE (further, test_a_further_stream_runs_nothing_at_any_size,
            test_a_further_stream_outlives_the_first_and_the_last_unloads,
            test_a_further_tpuconvert_loads_nothing, test_a_further_stream_has_its_own_settings,
            test_a_further_stream_at_a_given_size_runs_nothing,
            test_a_further_stream_sees_side_files_that_change_or_appear,
            test_a_settled_file_is_in_memory_once, test_a_file_that_has_changed_is_another_model);
