/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer's model and properties: bad input, changes while playing, and profiles. */

#include "gst/tpu-test-element.h"

static void
set_model (GstHarness *h, const gchar *model)
{
  g_autofree gchar *path = expand_models (model);

  g_object_set (find_element (h, "tpuinfer"), "model", path, NULL);
}

static void
assert_model_refused (const gchar *name, gconstpointer data, gssize size, const gchar *cause,
                      const gchar *cure)
{
  g_autofree gchar *path = data ? test_write_file (name, data, size) : test_temp_path (name);
  g_autofree gchar *line = g_strdup_printf ("tpuinfer model=%s", path);

  assert_start_fails (line, path, cause, cure, NULL);
}

GST_START_TEST (test_a_bad_model_is_an_error_with_file_cause_and_cure)
{
  assert_start_fails ("tpuinfer", "Set model=", NULL);
  assert_start_fails ("tpuinfer model=@not-vision.onnx@", "not-vision.onnx",
                      "'tokens' int64 [1,16]", NULL);
  assert_model_refused ("absent.onnx", NULL, 0, "No such file", "Check the path");
  assert_model_refused ("empty.onnx", "", 0, "empty", "again");
  assert_model_refused ("page.onnx", "<!DOCTYPE html><html>", -1, "not a model", "again");

  for (guint i = 0; i < 2; i++) {
    g_autofree gchar *path = test_model_path (i ? "colour.onnx" : "colour.tflite");
    g_autofree gchar *data = NULL;
    gsize size;

    fail_unless (g_file_get_contents (path, &data, &size, NULL));
    assert_model_refused ("half", data, size / 2, "damaged", "again");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_missing_runtime_costs_its_own_format_alone)
{
  g_autoptr (GstHarness) h = NULL;

  g_setenv ("GST_TPU_ONNXRUNTIME_LIBRARY", "/absent/libonnxruntime.so", TRUE);
  assert_start_fails ("tpuinfer model=@colour.onnx@", "colour.onnx", "/absent/libonnxruntime.so",
                      "nstall", NULL);
  h = harness_new ("tpuinfer model=@colour.tflite@", SMALL_CAPS);
  push_small_frames (h, 0, 1);
  assert_next_frame (h, 0, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_a_bad_property_is_an_error_that_lists_the_choices)
{
  assert_start_fails ("tpuinfer model=@colour.onnx@ labels=/absent/names.txt", "/absent/names.txt",
                      "Check the path", NULL);
  assert_start_fails ("tpuinfer model=@colour.onnx@ device=gpu", "'gpu'", "one of: cpu", NULL);
  assert_start_fails ("tpuinfer model=@colour.onnx@ device=mock:0", "cannot run on 'mock:0'", NULL);
  assert_start_fails ("tpuinfer model=@colour.onnx@ options=speed=11", "speed", NULL);
  assert_start_fails ("tpuinfer model=@colour.onnx@ outputs=mean", "no output 'mean'", "'means'",
                      NULL);
  assert_start_fails ("tpuinfer model=@colour.onnx@ cache-dir=/dev/null/cache", "/dev/null/cache",
                      NULL);
  assert_start_fails ("tpuinfer model=@colour.onnx@ profile=basic profile-location=/absent/t.json",
                      "/absent/t.json", NULL);
}
GST_END_TEST;

GST_START_TEST (test_both_formats_classify_with_labels_and_say_once_what_was_assumed)
{
  g_autofree gchar *labels = test_write_file ("labels.txt", "red\ngreen\nblue\n", -1);

  for (guint i = 0; i < 2; i++) {
    g_autofree gchar *line = g_strdup_printf ("tpuinfer model=@colour.%s@ labels=%s top-k=1",
                                              i ? "onnx" : "tflite", labels);
    g_autoptr (GstHarness) h = harness_new (line, SMALL_CAPS);

    for (guint channel = 0; channel < 3; channel++) {
      g_autoptr (GstBuffer) frame = small_frame_new (0);
      const GstTpuClass *best;

      for (guint pixel = 0; pixel < 64; pixel++)
        gst_buffer_memset (frame, pixel * 3 + channel, 255, 1);
      frame = gst_harness_push_and_pull (h, frame);
      best = gst_tpu_meta_get_class (gst_buffer_get_tpu_meta (frame), 0);
      fail_unless_equals_int (gst_tpu_class_get_index (best), channel);
      fail_unless (gst_tpu_class_get_label (best)[0] == "rgb"[channel]);
      fail_unless_equals_string (gst_tpu_class_get_model (best), "colour");
      fail_if (gst_tpu_meta_get_class (gst_buffer_get_tpu_meta (frame), 1));

      fail_unless_equals_int (has_message (h, GST_MESSAGE_INFO), channel == 0);
      while (has_message (h, GST_MESSAGE_INFO))
        ;
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_outputs_chooses_the_tensors)
{
  g_autoptr (GstHarness) h = harness_new (
      "tpuinfer model=@two-outputs.onnx@ outputs=peaks decoder=none attach-tensors=true",
      SMALL_CAPS);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, small_frame_new (51));
  const GstTpuTensorMeta *meta = gst_buffer_get_tpu_tensor_meta (frame, NULL, "peaks");
  g_autoptr (GBytes) data = gst_tpu_tensor_meta_get_data (meta);
  guint rank;

  fail_if (gst_buffer_get_tpu_tensor_meta (frame, NULL, "means"));
  fail_if (gst_tpu_tensor_meta_is_input (meta));
  fail_unless_equals_string (gst_tpu_tensor_meta_get_data_type (meta), "float32");
  fail_unless (gst_tpu_tensor_meta_get_shape (meta, &rank)[1] == 3 && rank == 2);

  /* The values outlive the frame and the model. */
  gst_clear_buffer (&frame);
  g_clear_pointer (&h, gst_harness_teardown);
  assert_near (*(const gfloat *) g_bytes_get_data (data, NULL), 0.2, 1e-5);
}
GST_END_TEST;

GST_START_TEST (test_a_mask_beside_the_picture_is_supplied)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@masked.onnx@ attach-tensors=true", SMALL_CAPS);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, small_frame_new (51));
  g_autoptr (GBytes) means =
      gst_tpu_tensor_meta_get_data (gst_buffer_get_tpu_tensor_meta (frame, NULL, "means"));

  assert_near (*(const gfloat *) g_bytes_get_data (means, NULL), 0.2, 1e-4);
}
GST_END_TEST;

GST_START_TEST (test_a_new_model_takes_over_between_two_frames)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@mock old@ device=mock:0 instances=2", SMALL_CAPS);

  /* Frames flow while it loads, and one is still in the old model when it is ready. */
  mock_hold_loads (TRUE, 0);
  set_model (h, "@mock new@");
  mock_wait_for_loading (1);
  push_small_frames (h, 0, 1);
  assert_next_frame (h, 0, GST_TPU_STATUS_DONE);
  g_object_set (find_element (h, "tpuinfer"), "device", "cpu", NULL);
  mock_hold ();
  for (guint tag = 0; tag < 256; tag++) {
    if (tag != 1)
      mock_allow (tag, FALSE);
  }
  push_small_frames (h, 1, 1);
  mock_hold_loads (FALSE, 0);
  wait_for_message (h, GST_MESSAGE_ELEMENT);
  push_small_frames (h, 2, 1);
  mock_allow_all ();

  for (guint i = 1; i <= 2; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (h);

    fail_unless_equals_string (get_inference (frame, 0).model, i == 1 ? "mock-old" : "mock-new");
    fail_unless_equals_string (get_inference (frame, 0).device, i == 1 ? "mock:0" : "cpu");
    fail_unless_equals_int (get_inference (frame, 0).status, GST_TPU_STATUS_DONE);
  }
}
GST_END_TEST;

GST_START_TEST (test_the_old_model_carries_on_if_the_new_one_fails)
{
  g_autoptr (GstHarness) h = harness_new ("tpuinfer model=@mock@", SMALL_CAPS);
  g_autofree gchar *warning = NULL;

  set_model (h, "/absent/next.onnx");
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "/absent/next.onnx");
  assert_contains (warning, "old model carries on");

  push_small_frames (h, 0, 1);
  assert_next_frame (h, 0, GST_TPU_STATUS_DONE);
  set_model (h, "@colour-bare.onnx@");
  g_free (warning);
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "Set preprocess");

  /* The bad path is not left to spoil the next change. */
  g_object_set (find_element (h, "tpuinfer"), "instances", 3, NULL);
  wait_for_message (h, GST_MESSAGE_ELEMENT);
  push_small_frames (h, 1, 1);
  assert_next_frame (h, 1, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_with_async_load_no_state_change_waits_for_the_model)
{
  GstElement *element = element_new ("tpuinfer model=@mock@ async-load=true");

  mock_hold_loads (TRUE, 0);
  mock_hold ();
  for (guint i = 0; i < 2; i++) {
    fail_unless_equals_int (gst_element_set_state (element, GST_STATE_NULL),
                            GST_STATE_CHANGE_SUCCESS);
    fail_unless_equals_int (gst_element_set_state (element, GST_STATE_PLAYING),
                            GST_STATE_CHANGE_SUCCESS);
    mock_wait_for_loading (1);
  }

  /* The trial run never ends either. */
  mock_hold_loads (FALSE, 0);
  mock_wait_for_run (0);
  stop_and_wait_for_free (element);
}
GST_END_TEST;

GST_START_TEST (test_with_async_load_frames_fail_until_a_model_has_loaded)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=/absent.onnx async-load=true attach-tensors=true", SMALL_CAPS);
  g_autofree gchar *error = wait_for_message (h, GST_MESSAGE_ERROR);
  GstFlowReturn flow;

  assert_contains (error, "/absent.onnx");
  fail_unless_equals_int (gst_harness_push (h, small_frame_new (0)), GST_FLOW_ERROR);
  set_model (h, "@mock@");
  while ((flow = gst_harness_push (h, small_frame_new (1))) == GST_FLOW_ERROR)
    g_thread_yield ();
  fail_unless_equals_int (flow, GST_FLOW_OK);
  assert_next_frame (h, 1, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_raising_the_priority_while_playing_overtakes_a_stuck_run)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@mock@ instances=1 priority=3", SMALL_CAPS);

  mock_hold ();
  push_small_frames (h, 1, 2);
  fail_unless_equals_int (mock_wait_for_run (0).tags[0], 1);
  g_object_set (find_element (h, "tpuinfer"), "priority", 0, NULL);
  fail_unless_equals_int (mock_wait_for_run (1).tags[0], 2);
  mock_allow_all ();
  for (guint i = 0; i < 2; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (h);

    fail_unless_equals_int (get_inference (frame, 0).priority, i ? 0 : 3);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_starving_stream_warns_once)
{
  g_autoptr (GstHarness) urgent = harness_new ("tpuinfer model=@mock@ device=mock:0", SMALL_CAPS);
  g_autoptr (GstHarness) h = harness_new (
      "tpuinfer model=@mock@ device=mock:0 priority=1 when-busy=skip max-frames=2", SMALL_CAPS);
  g_autoptr (GstMessage) message = NULL;
  g_autoptr (GError) warning = NULL;

  mock_hold ();
  push_small_frames (urgent, 1, 1);
  mock_wait_for_run (0);
  while (!message) {
    push_small_frames (h, 2, 1);
    message =
        gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (h->element), FRAME_TIME, GST_MESSAGE_WARNING);
  }
  gst_message_parse_warning (message, &warning, NULL);
  assert_contains (warning->message, "starving");
  assert_contains (warning->message, "Raise their interval");
  push_small_frames (h, 2, 10);
  fail_if (has_message (h, GST_MESSAGE_WARNING) || has_message (urgent, GST_MESSAGE_WARNING));
}
GST_END_TEST;

GST_START_TEST (test_a_profile_has_lanes_for_streams_devices_and_operators)
{
  g_autofree gchar *path = test_temp_path ("trace.json"), *text = NULL;
  g_autoptr (JsonNode) trace = NULL;
  GstHarness *streams[2];
  guint inferences = 0;

  for (guint i = 0; i < 2; i++) {
    g_autofree gchar *line = g_strdup_printf (
        "tpuinfer name=camera%u model=@colour.%s@ profile=detailed profile-location=%s", i,
        i ? "onnx" : "tflite", path);

    streams[i] = harness_new (line, SMALL_CAPS);
  }
  for (guint i = 0; i < 2; i++) {
    push_small_frames (streams[i], 0, 3);
    for (guint frame = 0; frame < 3; frame++)
      assert_next_frame (streams[i], frame, GST_TPU_STATUS_DONE);
    gst_harness_teardown (streams[i]);
  }

  fail_unless (g_file_get_contents (path, &text, NULL, NULL));
  assert_contains (text, "\"stream camera0\"");
  assert_contains (text, "\"stream camera1\"");
  assert_contains (text, "\"device cpu\"");
  assert_contains (text, "\"operators\"");
  trace = parse_json (text);
  for (guint i = 0; i < json_array_get_length (json_node_get_array (trace)); i++) {
    JsonNode *event = json_array_get_element (json_node_get_array (trace), i);

    inferences += g_str_has_suffix (json_node_get_string (json_at (event, "name")), ": inference");
  }
  fail_unless_equals_int (inferences, 6);
}
GST_END_TEST;

GST_START_TEST (test_the_device_monitor_lists_devices_that_make_elements)
{
  g_autoptr (GstDeviceMonitor) monitor = gst_device_monitor_new ();
  g_autoptr (GstElement) element = NULL;
  g_autofree gchar *id = NULL;
  GList *devices;

  install_plugin ();
  gst_device_monitor_add_filter (monitor, "Inference", NULL);
  fail_unless (gst_device_monitor_start (monitor));
  devices = gst_device_monitor_get_devices (monitor);
  gst_device_monitor_stop (monitor);
  for (GList *link = devices; link && !element; link = link->next) {
    g_autoptr (GstStructure) properties = gst_device_get_properties (link->data);

    if (g_str_equal (gst_structure_get_string (properties, "device.id"), "mock:1"))
      element = gst_object_ref_sink (gst_device_create_element (link->data, NULL));
  }
  g_list_free_full (devices, gst_object_unref);
  g_object_get (element, "device", &id, NULL);
  fail_unless_equals_string (id, "mock:1");
}
GST_END_TEST;

TEST_SUITE (infer_settings, test_a_bad_model_is_an_error_with_file_cause_and_cure,
            test_a_missing_runtime_costs_its_own_format_alone,
            test_a_bad_property_is_an_error_that_lists_the_choices,
            test_both_formats_classify_with_labels_and_say_once_what_was_assumed,
            test_outputs_chooses_the_tensors, test_a_mask_beside_the_picture_is_supplied,
            test_a_new_model_takes_over_between_two_frames,
            test_the_old_model_carries_on_if_the_new_one_fails,
            test_with_async_load_no_state_change_waits_for_the_model,
            test_with_async_load_frames_fail_until_a_model_has_loaded,
            test_raising_the_priority_while_playing_overtakes_a_stuck_run,
            test_a_starving_stream_warns_once,
            test_a_profile_has_lanes_for_streams_devices_and_operators,
            test_the_device_monitor_lists_devices_that_make_elements);
