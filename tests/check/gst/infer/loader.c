/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The loader that tpuinfer and tpuconvert share. settings.c has tpuinfer's swaps. */

#include "gst/tpu-test-element.h"

static void
set_model (GstElement *element, const gchar *name)
{
  g_autofree gchar *path = expand_models (name);

  g_object_set (element, "model", path, NULL);
}

/* Returns: whether the next frame has the input of @model attached */
static gboolean
converts_for (GstHarness *h, const gchar *model)
{
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, small_frame_new (1));

  return gst_buffer_get_tpu_tensor_meta (frame, model, "image") != NULL;
}

GST_START_TEST (test_tpuconvert_has_a_new_model_by_the_next_frame)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert", SMALL_CAPS);
  GstElement *convert = find_element (h, "tpuconvert");
  g_autofree gchar *warning = NULL;

  fail_if (converts_for (h, NULL));
  set_model (convert, "@identity.onnx@");
  fail_unless (converts_for (h, "identity"));
  set_model (convert, "@colour.onnx@");
  fail_unless (converts_for (h, "colour"));

  set_model (convert, "/absent/m.onnx");
  fail_unless (converts_for (h, "colour"));
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "/absent/m.onnx");
  assert_contains (warning, "The old setting stays");

  g_object_set (convert, "model", NULL, NULL);
  fail_if (converts_for (h, NULL));
}
GST_END_TEST;

GST_START_TEST (test_a_load_that_outlives_a_stop_is_thrown_away)
{
  g_autoptr (GstHarness) h = harness_new ("tpuinfer model=@colour.onnx@", SMALL_CAPS);
  GstElement *infer = find_element (h, "tpuinfer");
  g_autoptr (GstBuffer) frame = NULL;

  mock_hold_loads (TRUE, 0);
  set_model (infer, "@mock@");
  mock_wait_for_loading (1);
  fail_unless (gst_element_set_state (infer, GST_STATE_READY));

  /* The next start has a thread of its own, and does not wait behind that load. */
  set_model (infer, "@colour.onnx@");
  g_object_set (infer, "async-load", TRUE, NULL);
  fail_unless (gst_element_set_state (infer, GST_STATE_PLAYING));
  gst_harness_push_event (h, gst_event_new_stream_start ("again"));
  gst_harness_set_src_caps_str (h, SMALL_CAPS);
  frame = gst_harness_push_and_pull (h, small_frame_new (1));
  fail_unless_equals_string (get_inference (frame, 0).model, "colour");

  mock_hold_loads (FALSE, 0);
  while (mock_get_counts ().unloads == 0)
    g_thread_yield ();
  frame = gst_harness_push_and_pull (h, frame);
  fail_unless (g_str_has_prefix (get_inference (frame, 1).model, "colour"));
  fail_if (has_message (h, GST_MESSAGE_ELEMENT | GST_MESSAGE_ERROR));
}
GST_END_TEST;

GST_START_TEST (test_backend_binds_the_model_and_not_its_fallback)
{
  g_autoptr (GstHarness) h = NULL;
  g_autofree gchar *warning = NULL;
  gint chosen, kept;

  assert_start_fails ("tpuinfer model=@colour.onnx@ backend=litert", "colour.onnx",
                      "backend=", NULL);
  h = harness_new (
      "tpuinfer model=@colour.onnx@ backend=onnxruntime fallback-model=@colour.tflite@",
      SMALL_CAPS);
  g_object_get (find_element (h, "tpuinfer"), "backend", &chosen, NULL);

  gst_util_set_object_arg (G_OBJECT (find_element (h, "tpuinfer")), "backend", "litert");
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "The old model carries on");
  g_object_get (find_element (h, "tpuinfer"), "backend", &kept, NULL);
  fail_unless_equals_int (kept, chosen);
  push_small_frames (h, 0, 1);
  assert_next_frame (h, 0, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_after_a_swap_a_stop_leaves_no_thread_with_the_element)
{
  for (guint i = 0; i < 10; i++) {
    GstHarness *h = harness_new ("tpuinfer model=@colour.onnx@", SMALL_CAPS);
    GstElement *infer = gst_object_ref (find_element (h, "tpuinfer"));

    set_model (infer, "@mock@");
    g_free (wait_for_message (h, GST_MESSAGE_ELEMENT));
    gst_harness_teardown (h);
    ASSERT_OBJECT_REFCOUNT (infer, "tpuinfer", 1);
    gst_object_unref (infer);
  }
}
GST_END_TEST;

TEST_SUITE (infer_loader, test_after_a_swap_a_stop_leaves_no_thread_with_the_element,
            test_backend_binds_the_model_and_not_its_fallback,
            test_tpuconvert_has_a_new_model_by_the_next_frame,
            test_a_load_that_outlives_a_stop_is_thrown_away);
