/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer on a stick that comes and goes. */

#include "gst/tpu-test-element.h"
#include "support/tpu-test-leaks.h"
#include "tpu-test-coral.h"

#define INFER                                                                                      \
  "tpuinfer mode=sync decoder=classification model=" CORAL_MODELS_DIR "/classifier.tflite"
#define FALLBACK " fallback-model=" CORAL_MODELS_DIR "/uncompiled.tflite"

/* Returns: whether a frame was done by @model on @device */
static gboolean
runs_on (GstHarness *h, const gchar *model, const gchar *device)
{
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, small_frame_new (200));
  GstTpuInference inference = get_inference (frame, 0);

  return inference.status == GST_TPU_STATUS_DONE && g_str_equal (inference.model, model) &&
         g_str_equal (inference.device, device);
}

static void
assert_warning (GstHarness *h, const gchar *cause, const gchar *sequel)
{
  g_autofree gchar *text = wait_for_message (h, GST_MESSAGE_WARNING);

  assert_contains (text, cause);
  assert_contains (text, sequel);
}

static EmuCoral *
plug_taught (guint32 id)
{
  emu_coral_teach (CORAL_MODELS_DIR "/classifier.tflite");
  mock_install ();
  return plug (1, id);
}

static void
plug_back_in (GstHarness *h, EmuCoral *coral)
{
  guint loads = get_count (&coral->firmware_loads);

  emu_coral_replug (coral, BOOTLOADER);
  await_count (&coral->firmware_loads, loads + 1);
  while (!runs_on (h, "classifier", "edgetpu:0"))
    g_thread_yield ();
}

GST_START_TEST (test_frames_fail_while_the_stick_is_away)
{
  EmuCoral *coral = plug_taught (RUNNING);
  g_autoptr (GstHarness) h = harness_new (INFER, SMALL_CAPS);

  fail_unless (runs_on (h, "classifier", "edgetpu:0"));
  ON_BUS (coral->fault = EMU_FAULT_UNPLUG);
  for (guint i = 0; i < 3; i++) {
    push_small_frames (h, i, 1);
    assert_next_frame (h, i, GST_TPU_STATUS_FAILED);
  }
  assert_warning (h, "power and its cable", "marked as failed");
  plug_back_in (h, coral);
  fail_if (has_message (h, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR));
}
GST_END_TEST;

GST_START_TEST (test_the_fallback_stands_in_meanwhile)
{
  EmuCoral *coral = plug_taught (UNPLUGGED);
  g_autoptr (GstHarness) h = NULL;

  require_litert ();
  h = harness_new (INFER FALLBACK, SMALL_CAPS);
  assert_warning (h, "no Coral is plugged in", "fallback-model");
  fail_unless (runs_on (h, "uncompiled", "cpu"));
  plug_back_in (h, coral);

  ON_BUS (coral->fault = EMU_FAULT_UNPLUG);
  fail_if (runs_on (h, "classifier", "edgetpu:0"));
  assert_warning (h, "unplugged", "marked as failed");
  for (guint i = 0; i < 3; i++)
    fail_unless (runs_on (h, "uncompiled", "cpu"));
  assert_warning (h, "power and its cable", "fallback-model");
  plug_back_in (h, coral);
  fail_if (has_message (h, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR));
}
GST_END_TEST;

static gint n_loads, n_loads_in_chain, n_failovers;

static void
count_steps (GstDebugCategory *category, GstDebugLevel level, const gchar *file,
             const gchar *function, gint line, GObject *object, GstDebugMessage *message,
             gpointer pushing_thread)
{
  const gchar *text = gst_debug_message_get (message);

  if (g_str_has_prefix (text, "Loading "))
    g_atomic_int_inc (g_thread_self () == pushing_thread ? &n_loads_in_chain : &n_loads);
  if (g_str_has_prefix (text, "Failover: the fallback 'uncompiled'"))
    g_atomic_int_inc (&n_failovers);
}

GST_START_TEST (test_a_stick_that_comes_late_loads_off_the_streaming_thread)
{
  EmuCoral *coral = plug_taught (UNPLUGGED);
  g_autoptr (GstHarness) h = NULL;

  require_litert ();
  test_set_log_function (count_steps, g_thread_self ());
  gst_debug_set_threshold_for_name ("tpuinfer", GST_LEVEL_INFO);
  h = harness_new (INFER FALLBACK, SMALL_CAPS);
  fail_unless (runs_on (h, "uncompiled", "cpu"));
  fail_unless_equals_int (g_atomic_int_get (&n_failovers), 1);

  /* This thread changed the state too, and so made the first loads. */
  g_atomic_int_set (&n_loads_in_chain, 0);
  plug_back_in (h, coral);
  fail_unless_equals_int (g_atomic_int_get (&n_loads_in_chain), 0);
  fail_unless (g_atomic_int_get (&n_loads) > 0);
}
GST_END_TEST;

GST_START_TEST (test_only_a_missing_stick_is_covered_for)
{
  plug_taught (UNPLUGGED);
  assert_start_fails (INFER, "no Coral is plugged in", "uncompiled file", NULL);
  assert_start_fails (INFER " fallback-model=/absent.tflite", "fallback-model", "/absent", NULL);
  assert_start_fails ("tpuinfer model=" CORAL_MODELS_DIR "/undetermined.tflite" FALLBACK,
                      "deterministic", NULL);
}
GST_END_TEST;

TEST_SUITE (element, test_frames_fail_while_the_stick_is_away,
            test_the_fallback_stands_in_meanwhile,
            test_a_stick_that_comes_late_loads_off_the_streaming_thread,
            test_only_a_missing_stick_is_covered_for);
