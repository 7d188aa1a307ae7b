/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finding, opening and sharing sticks. */

#include "tpu-test-coral.h"

/* Returns: (transfer full): each stick's id, and the last character of its port */
static gchar *
list_sticks (void)
{
  g_autoptr (GPtrArray) devices = tpu_device_list (NULL);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < devices->len; i++) {
    const gchar *version = tpu_device_get_version (devices->pdata[i]);

    if (g_str_equal (tpu_device_get_kind (devices->pdata[i]), "edgetpu"))
      g_string_append_printf (text, "%s%s ", tpu_device_get_id (devices->pdata[i]),
                              strrchr (version, '-'));
  }
  return g_string_free (text, FALSE);
}

static void
assert_sticks (const gchar *wanted)
{
  g_autofree gchar *found = list_sticks ();

  fail_unless_equals_string (found, wanted);
}

GST_START_TEST (test_ids_follow_the_ports)
{
  EmuCoral *lowest = plug (3, BOOTLOADER);

  plug (10, RUNNING);
  assert_sticks ("edgetpu:0-3 edgetpu:1-10 ");
  client_free (client_new ("classifier", WITH (.devices = "edgetpu:0")));
  fail_unless_equals_int (get_count (&lowest->firmware_loads), 1);
  plug (1, RUNNING);
  assert_sticks ("edgetpu:0-3 edgetpu:1-10 edgetpu:2-1 ");
  emu_coral_replug (lowest, UNPLUGGED);
  assert_sticks ("edgetpu:1-10 edgetpu:2-1 ");
  plug (4, RUNNING);
  assert_sticks ("edgetpu:0-4 edgetpu:1-10 edgetpu:2-1 ");
}
GST_END_TEST;

GST_START_TEST (test_a_missing_stick_or_compilation_is_named)
{
  EmuCoral *coral = plug (1, UNPLUGGED);

  assert_open_fails ("classifier", NULL, TPU_ERROR_UNAVAILABLE, "no Coral is plugged in",
                     "uncompiled file", NULL);
  require_litert ();
  for (guint i = 0; i < 2; i++) {
    assert_open_fails ("uncompiled", WITH (.devices = "edgetpu:0"), TPU_ERROR_DEVICE,
                       "needs compiling with edgetpu_compiler", NULL);
    emu_coral_replug (coral, RUNNING);
  }
  assert_open_fails ("classifier", WITH (.devices = "edgetpu:1"), TPU_ERROR_UNAVAILABLE,
                     "edgetpu:1 is not plugged in", NULL);
}
GST_END_TEST;

GST_START_TEST (test_options_reach_the_chip_and_the_last_user_closes_it)
{
  EmuCoral *coral = plug (1, RUNNING);
  Client *first = client_new ("classifier", WITH (.options = "clock=low,firmware=reload"));
  Client *second = client_new ("sibling", NULL);

  fail_unless_equals_int (get_count (&coral->clock_bits), 0xf);
  fail_unless_equals_int (get_count (&coral->firmware_loads), 1);
  assert_open_fails ("stranger", WITH (.options = "clock=max"), TPU_ERROR_SETTINGS, "clock=low",
                     NULL);
  client_free (first);
  tpu_request_unref (client_run (second, 0));
  client_free (second);
  fail_if (coral->is_awake || coral->device.claimer);
}
GST_END_TEST;

GST_START_TEST (test_a_wrong_firmware_file_is_named)
{
  EmuCoral *coral = plug (1, BOOTLOADER);
  g_autofree gchar *empty = test_write_file ("empty.bin", "", 0);

  g_setenv ("GST_TPU_EDGETPU_FIRMWARE", empty, TRUE);
  assert_open_fails ("classifier", NULL, TPU_ERROR_UNAVAILABLE, empty, "not a firmware file", NULL);
  fail_unless_equals_int (get_count (&coral->resets), 0);
}
GST_END_TEST;

GST_START_TEST (test_no_permission_names_both_ids_and_the_rule)
{
  static const guint32 ids[] = { BOOTLOADER, RUNNING };
  EmuCoral *coral = plug (1, BOOTLOADER);

  for (guint i = 0; i < G_N_ELEMENTS (ids); i++) {
    ON_BUS (coral->device.forbidden = ids[i]);
    assert_open_fails ("classifier", WITH (.options = "timeout=20"), TPU_ERROR_UNAVAILABLE,
                       "1a6e:089a", "18d1:9302", "60-gst-tpu-edgetpu.rules", NULL);
    fail_unless_equals_int (get_count (&coral->firmware_loads), i);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_stick_in_another_process_is_left_alone)
{
  EmuCoral *taken = plug (1, RUNNING);
  g_autoptr (Client) client = NULL;
  g_autoptr (TpuRequest) request = NULL;

  ON_BUS (taken->device.is_seized = TRUE);
  assert_open_fails ("classifier", NULL, TPU_ERROR_UNAVAILABLE, "another process", NULL);
  plug (2, RUNNING);
  client = client_new ("classifier", NULL);
  request = client_run (client, 0);
  fail_unless_equals_string (get_device (request), "edgetpu:1");
  fail_unless_equals_int (get_count (&taken->resets), 0);
}
GST_END_TEST;

GST_START_TEST (test_two_sticks_work_at_once)
{
  EmuCoral *corals[] = { plug (1, RUNNING), plug (2, RUNNING) };
  g_autoptr (Client) client = client_new ("classifier", WITH (.devices = "edgetpu:0,edgetpu:1"));
  g_autoptr (TpuRequest) first = NULL, second = NULL;

  ON_BUS (corals[0]->is_held = corals[1]->is_held = TRUE);
  first = client_submit (client, 1);
  second = client_submit (client, 5);
  await_count (&corals[0]->inferences, 1);
  await_count (&corals[1]->inferences, 1);
  ON_BUS (corals[0]->is_held = corals[1]->is_held = FALSE);
  tpu_queue_sync (client->queue);
  assert_output (first, "scores", 1, 2, 3);
  assert_output (second, "scores", 5, 6, 7);
}
GST_END_TEST;

static gint64
get_event_time (TpuRequest *request, guint index)
{
  return g_array_index (tpu_request_get_timing (request)->events, TpuEvent, index).submitted;
}

static void
check_preemption (const gchar *name)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) background = client_new (name, WITH (.priority = 5));
  g_autoptr (Client) urgent = client_new ("stranger", NULL);
  g_autoptr (TpuRequest) batch = request_new (background, 0, 3), single = NULL;
  g_autoptr (TpuMark) from = tpu_queue_place_mark (background->queue, NULL), to = NULL;

  ON_BUS (coral->is_held = TRUE);
  fail_unless (tpu_queue_submit (background->queue, batch, NULL, NULL, NULL));
  to = tpu_queue_place_mark (background->queue, NULL);
  await_count (&coral->inferences, 1);
  single = client_submit (urgent, 0);
  ON_BUS (coral->is_held = FALSE);

  tpu_mark_wait (to);
  tpu_queue_sync (urgent->queue);
  fail_unless_equals_int64 (tpu_mark_get_device_time (from, to),
                            tpu_request_get_timing (batch)->device_ns);
  assert_events (batch, "cicii");
  fail_unless (get_event_time (single, 1) < get_event_time (batch, 2));
}

GST_START_TEST (test_urgent_work_comes_between_the_elements_of_a_batch)
{
  check_preemption ("classifier");
}
GST_END_TEST;

GST_START_TEST (test_urgent_work_preempts_a_graph_with_cpu_operators_too)
{
  require_litert ();
  check_preemption ("hybrid");
}
GST_END_TEST;

GST_START_TEST (test_equals_take_turns_in_stretches)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) one = client_new ("classifier", NULL), other = client_new ("stranger", NULL);

  ON_BUS (coral->is_held = TRUE);
  for (guint i = 0; i < 100; i++)
    tpu_request_unref (client_submit (i % 2 ? other : one, 0));
  ON_BUS (coral->is_held = FALSE);
  tpu_queue_sync (one->queue);
  tpu_queue_sync (other->queue);
  fail_unless_equals_int (get_count (&coral->inferences), 100);
  fail_unless (get_count (&coral->cachings) < 50, "%u reloads", coral->cachings);
}
GST_END_TEST;

static gint n_operators;

/* Called in the first run, once its operators are done: the second must get the stick meanwhile. */
static void
await_second_inference (const gchar *name, gint64 start, gint64 end, gpointer coral)
{
  g_atomic_int_inc (&n_operators);
  await_count (&((EmuCoral *) coral)->inferences, 2);
}

static gpointer
keep (gpointer data)
{
  return data;
}

static void
forget (gpointer data)
{
}

GST_START_TEST (test_the_stick_is_free_while_the_cpu_finishes)
{
  EmuCoral *coral = plug (1, RUNNING);
  g_autoptr (Client) hybrid = NULL, other = NULL;
  g_autoptr (TpuRequest) first = NULL;

  require_litert ();
  hybrid =
      client_new ("hybrid", WITH (.profiler = { await_second_inference, coral, keep, forget }));
  other = client_new ("sibling", NULL);
  first = client_submit (hybrid, 0);
  await_count (&coral->inferences, 1);
  tpu_request_unref (client_run (other, 0));
  tpu_queue_sync (hybrid->queue);
  fail_unless (g_atomic_int_get (&n_operators) > 0 && tpu_request_get_output (first, "scores", 0));
}
GST_END_TEST;

GST_START_TEST (test_a_stick_without_a_device_node_gets_advice_for_containers)
{
  EmuCoral *coral = plug (1, BOOTLOADER);

  /* First after its firmware has loaded, and then from the start. */
  ON_BUS (coral->device.nodeless = RUNNING);
  for (guint i = 0; i < 2; i++)
    assert_open_fails ("classifier", WITH (.options = "timeout=20"), TPU_ERROR_UNAVAILABLE,
                       "listed as 18d1:9302", "container", NULL);
}
GST_END_TEST;

GST_START_TEST (test_clocks_conflict_even_while_the_stick_is_away)
{
  EmuCoral *coral = plug (1, RUNNING);
  G_GNUC_UNUSED g_autoptr (Client) first = client_new ("classifier", WITH (.options = "clock=low"));

  emu_coral_replug (coral, UNPLUGGED);
  assert_open_fails ("stranger", WITH (.options = "clock=max"), TPU_ERROR_SETTINGS, "clock=low",
                     NULL);
}
GST_END_TEST;

TEST_SUITE (sticks, test_ids_follow_the_ports, test_a_missing_stick_or_compilation_is_named,
            test_options_reach_the_chip_and_the_last_user_closes_it,
            test_a_wrong_firmware_file_is_named, test_no_permission_names_both_ids_and_the_rule,
            test_a_stick_in_another_process_is_left_alone, test_two_sticks_work_at_once,
            test_urgent_work_comes_between_the_elements_of_a_batch,
            test_urgent_work_preempts_a_graph_with_cpu_operators_too,
            test_equals_take_turns_in_stretches, test_the_stick_is_free_while_the_cpu_finishes,
            test_a_stick_without_a_device_node_gets_advice_for_containers,
            test_clocks_conflict_even_while_the_stick_is_away);
