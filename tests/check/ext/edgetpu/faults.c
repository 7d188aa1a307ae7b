/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each fault fails what it hits with a clear message, and work goes on afterwards. */

#include "runtime/tpu-modules.h"
#include "tpu-test-coral.h"

static void
assert_recovered (Client *client)
{
  g_autoptr (TpuRequest) request = client_run (client, 7);

  assert_output (request, "scores", 7, 8, 9);
  assert_events (request, "ci");
}

GST_START_TEST (test_a_fault_in_mid_inference_costs_one_request)
{
  static const struct {
    EmuFault fault;
    const gchar *cause, *cure;
  } cases[] = {
    { EMU_FAULT_WRITE_STALL, "stalled during a write", "power and its cable" },
    { EMU_FAULT_WRITE_SHORT, "short write", "power and its cable" },
    { EMU_FAULT_WRITE_HANG, "timed out during a write", "power and its cable" },
    { EMU_FAULT_READ_STALL, "stalled during a read", "power and its cable" },
    { EMU_FAULT_OUTPUT_SHORT, "short read, of 1 bytes out of 8", "power and its cable" },
    { EMU_FAULT_OUTPUT_LONG, "more bytes than the model gives", "power and its cable" },
    { EMU_FAULT_EVENT_SHORT, "short read, of 8 bytes out of 16", "power and its cable" },
    { EMU_FAULT_EVENT_WRONG, "timed out during an inference", "power and its cable" },
    { EMU_FAULT_EVENT_LOST, "timed out during an inference", "power and its cable" },
    { EMU_FAULT_THERMAL, "thermal shutdown", "clock=low" },
    { EMU_FAULT_FATAL, "fatal error (status 0x20", "power and its cable" },
  };
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) client = client_new ("classifier", WITH (.options = "timeout=300"));

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    ON_BUS (coral->fault = cases[i].fault);
    assert_run_fails (client, "edgetpu:0 on USB port 2-1", cases[i].cause, cases[i].cure, NULL);
    assert_recovered (client);
    fail_unless_equals_int (get_count (&coral->resets), i + 2);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_kernel_out_of_usb_memory_is_not_blamed_on_the_cable)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) client = client_new ("classifier", NULL);

  ON_BUS (coral->device.fails_submit = TRUE);
  assert_run_fails (client, "no memory for a transfer", "usbfs_memory_mb", NULL);
  assert_recovered (client);
}
GST_END_TEST;

GST_START_TEST (test_a_fault_passes_through_the_cpu_operators)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) client = NULL;
  g_autoptr (TpuRequest) request = NULL;

  require_litert ();
  client = client_new ("hybrid", NULL);
  ON_BUS (coral->fault = EMU_FAULT_READ_STALL);
  assert_run_fails (client, "stalled", NULL);
  request = client_run (client, 128);
  assert_near (*(gfloat *) tpu_request_get_output (request, "scores", 0)->data, 0.5, 0);
}
GST_END_TEST;

GST_START_TEST (test_work_resumes_when_the_stick_returns_to_any_port)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) client = client_new ("classifier", NULL);

  ON_BUS (coral->fault = EMU_FAULT_UNPLUG);
  assert_run_fails (client, "unplugged", "power and its cable", NULL);
  assert_run_fails (client, "not plugged in", "power and its cable", NULL);
  emu_coral_replug (coral, BOOTLOADER);
  await_readiness (client, TRUE);
  assert_recovered (client);

  emu_coral_replug (coral, UNPLUGGED);
  await_readiness (client, FALSE);
  plug (2, BOOTLOADER);
  await_readiness (client, TRUE);
  assert_recovered (client);
}
GST_END_TEST;

GST_START_TEST (test_waiting_work_moves_to_another_stick)
{
  EmuCoral *corals[] = { plug (1, RUNNING), plug (2, RUNNING) };
  g_autoptr (Client) client = client_new ("classifier", NULL);
  g_autoptr (GPtrArray) requests =
      g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_request_unref);
  guint n_failed = 0;

  ON_BUS (corals[0]->is_held = corals[1]->is_held = TRUE);
  for (guint i = 0; i < 12; i++)
    g_ptr_array_add (requests, client_submit (client, i));
  await_count (&corals[0]->inferences, 1);
  emu_coral_replug (corals[0], UNPLUGGED);
  ON_BUS (corals[1]->is_held = FALSE);
  tpu_queue_sync (client->queue);

  for (guint i = 0; i < requests->len; i++) {
    if (tpu_request_get_output (requests->pdata[i], "scores", 0))
      assert_output (requests->pdata[i], "scores", i, i + 1, i + 2);
    else
      n_failed++;
  }
  fail_unless_equals_int (n_failed, 1);
  fail_unless_equals_int (get_count (&corals[1]->inferences), 11);
}
GST_END_TEST;

GST_START_TEST (test_harmless_interrupts_are_only_acknowledged)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) client = client_new ("classifier", NULL);
  g_autoptr (TpuRequest) request = NULL;

  ON_BUS (coral->is_held = TRUE);
  request = client_submit (client, 1);
  await_count (&coral->inferences, 1);
  ON_BUS (coral->interrupts = 0x1d);
  await_count (&coral->acknowledgements, 4);
  ON_BUS (coral->is_held = FALSE);
  tpu_queue_sync (client->queue);
  assert_output (request, "scores", 1, 2, 3);
  fail_unless_equals_int (get_count (&coral->resets), 1);
}
GST_END_TEST;

GST_START_TEST (test_stray_events_and_a_few_failed_reads_of_interrupts_cost_nothing)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) client = client_new ("classifier", NULL);

  /* Each good read, of a thermal warning, ends a row of failures. */
  for (guint i = 0; i < 3; i++) {
    g_autoptr (TpuRequest) request = NULL;

    ON_BUS (coral->is_held = TRUE);
    request = client_submit (client, 1);
    await_count (&coral->inferences, i + 1);
    ON_BUS (coral->stray_events = 2; coral->bad_reads = 7; coral->interrupts = 0x4);
    await_count (&coral->acknowledgements, i + 1);
    ON_BUS (coral->is_held = FALSE);
    tpu_queue_sync (client->queue);
    assert_output (request, "scores", 1, 2, 3);
  }
  fail_unless_equals_int (get_count (&coral->bad_reads) + get_count (&coral->stray_events), 0);
  fail_unless_equals_int (get_count (&coral->resets), 1);
}
GST_END_TEST;

GST_START_TEST (test_interrupts_that_cannot_be_read_reset_the_stick_and_it_is_left_to_settle)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) client = client_new ("classifier", NULL);
  gint64 start = g_get_monotonic_time ();

  ON_BUS (coral->bad_reads = G_MAXINT);
  await_count (&coral->resets, 2);
  ON_BUS (coral->bad_reads = 0);
  assert_recovered (client);
  /* Only a least time, which no load on the machine can upset. */
  fail_unless (g_get_monotonic_time () - start >= G_TIME_SPAN_SECOND);
}
GST_END_TEST;

GST_START_TEST (test_a_stick_that_does_not_start_says_why)
{
  static const struct {
    EmuFault fault;
    const gchar *cause;
  } cases[] = {
    { EMU_FAULT_DFU_REFUSED, "refused block 0 of its firmware" },
    { EMU_FAULT_DFU_CORRUPTED, "read back other firmware" },
    { EMU_FAULT_NEVER_BOOTS, "did not come back as 18d1:9302" },
    { EMU_FAULT_VANISHES, "virtual machine must be given the whole bus" },
    { EMU_FAULT_NEVER_WAKES, "timed out with its register 0x1a318" },
    { EMU_FAULT_CONTROL_SHORT, "cut a control transfer short" },
  };
  EmuCoral *coral = plug (1, UNPLUGGED);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    emu_coral_replug (coral, BOOTLOADER);
    ON_BUS (coral->fault = cases[i].fault);
    assert_open_fails ("classifier", WITH (.options = "timeout=20"), TPU_ERROR_UNAVAILABLE,
                       cases[i].cause, NULL);
  }
  ON_BUS (coral->fault = EMU_FAULT_NONE; coral->device.speed = LIBUSB_SPEED_LOW);
  assert_open_fails ("classifier", NULL, TPU_ERROR_UNAVAILABLE, "low speed", NULL);
}
GST_END_TEST;

/* The timeout is far beyond the test's own. */
GST_START_TEST (test_cancelling_does_not_wait_for_a_silent_stick)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) client = client_new ("classifier", WITH (.options = "timeout=600000"));
  g_autoptr (TpuRequest) request = NULL;

  ON_BUS (coral->fault = EMU_FAULT_EVENT_LOST);
  request = client_submit (client, 0);
  await_count (&coral->inferences, 1);
  tpu_queue_cancel (client->queue);
  tpu_queue_sync (client->queue);
  fail_if (tpu_request_get_output (request, "scores", 0));
  assert_recovered (client);
}
GST_END_TEST;

static GQueue messages; /* interned; under the bus's lock */

static void
note_message (const gchar *domain, GLogLevelFlags level, const gchar *message, gpointer user_data)
{
  ON_BUS (g_queue_push_tail (&messages, (gpointer) g_intern_string (message)));
}

static guint
count_messages (const gchar *part)
{
  guint count = 0;

  emu_bus_lock ();
  for (const GList *link = messages.head; link; link = link->next)
    count += strstr (link->data, part) != NULL;
  emu_bus_unlock ();
  return count;
}

GST_START_TEST (test_an_endless_interrupt_holds_nothing_up)
{
  EmuCoral *coral;
  Client *client;

  tpu_modules_set_log_func (note_message);
  coral = plug (1, RUNNING);
  client = client_new ("classifier", NULL);
  ON_BUS (coral->fault = EMU_FAULT_STAYS_HOT);
  await_count (&coral->acknowledgements, 20);
  assert_recovered (client);
  client_free (client);
  fail_if (coral->is_awake);
  fail_unless_equals_int (count_messages ("getting hot"), 1);
}
GST_END_TEST;

/* Attaching cuts each rest short. */
static void
fail_repeatedly (Client *client, EmuCoral *coral, guint count)
{
  for (guint i = 0; i < count; i++) {
    ON_BUS (coral->fault = EMU_FAULT_READ_STALL);
    assert_run_fails (client, "stalled", NULL);
    fail_unless (tpu_model_attach (client->model, NULL));
  }
}

GST_START_TEST (test_a_stick_that_keeps_failing_rests_ever_longer)
{
  g_autoptr (Client) client = NULL;
  EmuCoral *coral;

  tpu_modules_set_log_func (note_message);
  coral = plug (1, RUNNING);
  client = client_new ("classifier", WITH (.options = "timeout=300"));
  fail_repeatedly (client, coral, 10);
  fail_unless_equals_int (count_messages ("rests for 500 ms"), 1);
  fail_unless_equals_int (count_messages ("rests for 32000 ms"), 1);
  fail_unless_equals_int (count_messages ("rests for 60000 ms"), 2);

  assert_recovered (client);
  fail_repeatedly (client, coral, 2);
  fail_unless_equals_int (count_messages ("rests for 500 ms"), 2);
  fail_unless_equals_int (count_messages ("rests for"), 10);
}
GST_END_TEST;

GST_START_TEST (test_a_stick_is_taken_as_it_comes_back_from_a_reset)
{
  static const EmuFault faults[] = { EMU_FAULT_SLOW_START, EMU_FAULT_LOSES_FIRMWARE };
  EmuCoral *coral = plug (1, BOOTLOADER);

  for (guint i = 0; i < G_N_ELEMENTS (faults); i++) {
    g_autoptr (Client) client = NULL;

    ON_BUS (coral->fault = faults[i]);
    client = client_new ("classifier", NULL);
    assert_recovered (client);
    fail_unless_equals_int (get_count (&coral->firmware_loads), i + 1);
    fail_unless_equals_int (get_count (&coral->resets), 2 * (i + 1));
  }
}
GST_END_TEST;

GST_START_TEST (test_cancelling_lets_a_slow_stick_finish)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) client = client_new ("classifier", NULL);
  g_autoptr (TpuRequest) next = NULL;

  ON_BUS (coral->piece = 1; coral->pace = 100 * G_TIME_SPAN_MILLISECOND);
  tpu_request_unref (client_submit (client, 0));
  await_count (&coral->inferences, 1);
  tpu_queue_cancel (client->queue);
  tpu_queue_sync (client->queue);
  ON_BUS (coral->pace = 0);
  next = client_run (client, 0);
  assert_events (next, "i");
  fail_unless_equals_int (get_count (&coral->resets), 1);
}
GST_END_TEST;

TEST_SUITE (
    faults, test_a_fault_in_mid_inference_costs_one_request,
    test_a_kernel_out_of_usb_memory_is_not_blamed_on_the_cable,
    test_a_fault_passes_through_the_cpu_operators,
    test_work_resumes_when_the_stick_returns_to_any_port, test_waiting_work_moves_to_another_stick,
    test_harmless_interrupts_are_only_acknowledged,
    test_stray_events_and_a_few_failed_reads_of_interrupts_cost_nothing,
    test_interrupts_that_cannot_be_read_reset_the_stick_and_it_is_left_to_settle,
    test_a_stick_that_does_not_start_says_why, test_cancelling_does_not_wait_for_a_silent_stick,
    test_an_endless_interrupt_holds_nothing_up, test_a_stick_that_keeps_failing_rests_ever_longer,
    test_a_stick_is_taken_as_it_comes_back_from_a_reset, test_cancelling_lets_a_slow_stick_finish);
