/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What models give on a stick that works. It echoes the input, so each output byte names its place
 * in the chip's order. */

#include "tpu-test-coral.h"

static void
check_scores (const gchar *name, const gchar *events)
{
  g_autoptr (Client) client = client_new (name, NULL);
  g_autoptr (TpuRequest) request = client_run (client, 10);

  assert_output (request, "scores", 10, 11, 12);
  assert_events (request, events);
  fail_unless_equals_string (get_device (request), "edgetpu:0");
}

GST_START_TEST (test_a_whole_model_needs_no_litert)
{
  g_setenv ("GST_TPU_LITERT_LIBRARY", "/absent.so", TRUE);
  plug (1, RUNNING);
  check_scores ("classifier", "ci");
  check_scores ("fixed-batch", "ci");
  check_scores ("free-batch", "ci");
  check_scores ("alone", "i");
  check_scores ("all-three", "i");
  assert_open_fails ("hybrid", NULL, TPU_ERROR_BACKEND, NULL);
}
GST_END_TEST;

GST_START_TEST (test_tiles_come_out_plain_however_the_stream_is_cut)
{
  static const guint pieces[] = { 0, 1, 7, 1024 };
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) client = client_new ("tiled", NULL);

  fail_unless_equals_int (
      g_array_index (tpu_model_get_signature (client->model)->inputs, TpuLayer, 0).padded_size,
      200);
  for (guint i = 0; i < G_N_ELEMENTS (pieces); i++) {
    g_autoptr (TpuRequest) request = NULL;

    ON_BUS (coral->piece = pieces[i]);
    request = client_run (client, 0);
    assert_output (request, "grid", 0, 1, 2, 4, 5, 6, 16, 17, 18, 20, 21, 22, 8, 9, 10, 12, 13, 14,
                   24, 25, 26, 28, 29, 30);
    assert_output (request, "flat", 0, 1, 2);
  }
}
GST_END_TEST;

GST_START_TEST (test_rarer_layouts_and_types)
{
  static const struct {
    const gchar *name;
    guint8 first, size, wanted[48];
  } cases[] = {
    { "sliced", 0, 6, { 8, 10, 12, 0, 1, 2 } },
    { "repeated", 0, 6, { 0, 1, 2, 96, 97, 98 } },
    { "wide", 0, 48, { 0,  1,  2,  3,  4,  5,  8,  9,  10, 11, 12, 13, 32, 33, 34, 35,
                       36, 37, 40, 41, 42, 43, 44, 45, 16, 17, 18, 19, 20, 21, 24, 25,
                       26, 27, 28, 29, 48, 49, 50, 51, 52, 53, 56, 57, 58, 59, 60, 61 } },
    /* The layer holds 0x00ff, 0x0201 and 0x0403. */
    { "old-short", 255, 3, { 255, 255, 255 } },
    /* The layer holds about 0.0007, 0.186 and 48.3, which the tensor counts in 256ths. */
    { "old-float", 55, 3, { 0, 47, 255 } },
  };

  plug (1, RUNNING);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Client) client = client_new (cases[i].name, NULL);
    g_autoptr (TpuRequest) request = client_run (client, cases[i].first);

    assert_bytes (request, "scores", cases[i].wanted, cases[i].size);
  }
}
GST_END_TEST;

GST_START_TEST (test_parameters_are_cached_by_token)
{
  static const struct {
    guint client;
    const gchar *events;
  } turns[] = { { 0, "ci" }, { 0, "i" },  { 1, "ci" }, { 0, "i" }, { 1, "i" }, { 4, "i" },
                { 2, "ci" }, { 1, "ci" }, { 0, "ci" }, { 3, "i" }, { 0, "ci" } };
  G_GNUC_UNUSED EmuCoral *coral = plug (1, RUNNING);
  Client *clients[] = { client_new ("classifier", NULL), client_new ("sibling", NULL),
                        client_new ("stranger", NULL), client_new ("alone", NULL),
                        client_new ("classifier", WITH (.output_threads = 2)) };

  for (guint i = 0; i < G_N_ELEMENTS (turns); i++) {
    g_autoptr (TpuRequest) request = client_run (clients[turns[i].client], i);

    assert_events (request, turns[i].events);
  }
  for (guint i = 0; i < G_N_ELEMENTS (clients); i++)
    client_free (clients[i]);
}
GST_END_TEST;

static void
check_hybrid (const gchar *name)
{
  g_autoptr (Client) client = client_new (name, NULL);
  g_autoptr (TpuRequest) request = NULL;

  request = request_new (client, 64, 3);
  fail_unless (tpu_queue_run (client->queue, request, NULL));
  assert_events (request, "ciii");
  for (guint element = 0; element < 3; element++) {
    const gfloat *scores = tpu_request_get_output (request, "scores", element)->data;

    for (guint i = 0; i < 3; i++)
      assert_near (scores[i], (64 + element + i) / 256.0, 0);
  }
  fail_unless (tpu_request_get_timing (request)->device_ns > 0);
}

GST_START_TEST (test_cpu_operators_run_around_the_package)
{
  plug (1, RUNNING);
  require_litert ();
  check_hybrid ("hybrid");
  check_hybrid ("free-hybrid");
  assert_open_fails ("unknown-operator", NULL, TPU_ERROR_MODEL, "'Frobnicate'", NULL);
}
GST_END_TEST;

GST_START_TEST (test_what_cannot_run_is_refused_before_the_stick_is_touched)
{
  EmuCoral *coral = plug (1, RUNNING);

  assert_open_fails ("undetermined", NULL, TPU_ERROR_MODEL, "deterministic", "uncompiled", NULL);
  assert_open_fails ("stateful", NULL, TPU_ERROR_MODEL, "image_variable_output", NULL);
  assert_open_fails ("other-size", NULL, TPU_ERROR_MODEL, "4 bytes in the graph, and 3", NULL);
  assert_open_fails ("classifier", WITH (.options = "clock=turbo"), TPU_ERROR_SETTINGS, "max",
                     NULL);
  assert_open_fails ("classifier", WITH (.options = "timeout=0"), TPU_ERROR_SETTINGS, "1 to", NULL);
  assert_open_fails ("classifier", WITH (.options = "speed=9"), TPU_ERROR_SETTINGS, "clock=", NULL);
  assert_open_fails ("classifier", WITH (.devices = "edgetpu:x"), TPU_ERROR_DEVICE, ":0", NULL);
  assert_open_fails ("classifier", WITH (.devices = "cpu"), TPU_ERROR_DEVICE, "uncompiled", NULL);
  fail_unless_equals_int (get_count (&coral->resets), 0);
}
GST_END_TEST;

GST_START_TEST (test_real_models_run_whole)
{
  static const struct {
    const gchar *name, *outputs;
  } cases[] = {
    { "split_concat", "'concat/split2' uint8 [1,8,8,1], 'concat/split4'" },
    { "deeplab_mobilenet_edgetpu_slim_cityscapes_quant", "int64 [1,513,513]" },
    { "movenet_single_pose_lightning_ptq", "float32 [1,1,17,3]" },
    { "ssd_mobilenet_v1_coco_quant_postprocess_segment_3_of_4", "float32 [1,20,4]" },
    { "yolov8n_full_integer_quant", "int8 [1,84,8400]" },
  };
  g_autofree gchar *folder = test_shared_path ("edgetpu/models");
  g_autofree gchar *lstm = NULL, *posenet = NULL;

  plug (1, RUNNING);
  if (!folder)
    return;
  require_litert ();
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *path = g_strdup_printf ("%s/%s_edgetpu.tflite", folder, cases[i].name);
    g_autoptr (Client) client = client_new (path, NULL);
    g_autoptr (TpuRequest) request = client_run (client, 0);
    g_autofree gchar *outputs =
        tpu_layers_to_string (tpu_model_get_signature (client->model)->outputs);

    assert_contains (outputs, cases[i].outputs);
    assert_events (request, "ci");
  }
  lstm = g_build_filename (folder, "keras_lstm_mnist_ptq_edgetpu.tflite", NULL);
  posenet = g_build_filename (
      folder, "posenet_mobilenet_v1_075_721_1281_16_quant_decoder_edgetpu.tflite", NULL);
  assert_open_fails (lstm, NULL, TPU_ERROR_MODEL, "deterministic", NULL);
  assert_open_fails (posenet, NULL, TPU_ERROR_MODEL, "'PosenetDecoderOp'", NULL);
}
GST_END_TEST;

TEST_SUITE (runs, test_a_whole_model_needs_no_litert,
            test_tiles_come_out_plain_however_the_stream_is_cut, test_rarer_layouts_and_types,
            test_parameters_are_cached_by_token, test_cpu_operators_run_around_the_package,
            test_what_cannot_run_is_refused_before_the_stick_is_touched,
            test_real_models_run_whole);
