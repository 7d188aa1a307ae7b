/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpumeta with a broker that is healthy, absent, killed or stopped, and its availability topic. */

#include "tpu-test-broker.h"

#include "gst/tpu/gsttpu-private.h"

#include <mosquitto.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>

#define HOST "mqtt://127.0.0.1"
#define DOOR "cam/availability/door"

static void
stop (GstHarness *h)
{
  fail_unless_equals_int (gst_element_set_state (h->element, GST_STATE_READY),
                          GST_STATE_CHANGE_SUCCESS);
}

static void
keep_json (GstElement *element, const gchar *json, GPtrArray *lines)
{
  g_ptr_array_add (lines, g_strdup (json));
}

GST_START_TEST (test_every_line_has_arrived_in_order_by_eos)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  g_autoptr (GPtrArray) lines = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GstHarness) h = NULL;

  if (!broker)
    return;
  h = publisher_new (HOST, broker->port, "");
  g_signal_connect (find_element (h, "tpumeta"), "results", G_CALLBACK (keep_json), lines);
  send_frames (h, 500);
  send_eos (h);
  assert_stats (h, 500, 0, 0);
  fail_if (has_message (h, GST_MESSAGE_WARNING));
  for (guint i = 0; i < 500; i++) {
    g_autofree gchar *line = broker_pop_line (broker);

    fail_unless_equals_string (line, lines->pdata[i]);
  }
}
GST_END_TEST;

GST_START_TEST (test_an_absent_broker_gets_the_newest_lines_and_the_loss_is_told)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  g_autoptr (GstHarness) h = NULL;
  g_autofree gchar *warnings = NULL, *loss = NULL;
  TestStats stats;

  if (!broker)
    return;
  broker_kill (broker);
  h = publisher_new (HOST, broker->port, "mqtt-queue-bytes=3000");
  send_frames (h, 300);
  send_eos (h);
  stats = get_stats (h);
  fail_unless (stats.queued > 10 && stats.queued < 30 && !stats.connected);
  assert_stats (h, 0, 300 - stats.queued, stats.queued);

  warnings = take_warnings (h);
  loss = g_strdup_printf ("Dropped %u of 300 lines", (guint) stats.dropped);
  assert_contains (warnings, "Cannot connect to the MQTT broker 127.0.0.1:");
  fail_unless (strstr (warnings, "Connection refused") ==
               g_strrstr (warnings, "Connection refused"));
  assert_contains (warnings, loss);
  assert_contains (warnings, "has not taken its last");

  broker_start (broker);
  broker_assert_frames (broker, stats.dropped, stats.queued);
  wait_for_stats (h, TRUE, 0);
  assert_stats (h, stats.queued, stats.dropped, 0);
}
GST_END_TEST;

GST_START_TEST (test_lines_that_a_killed_broker_never_answered_are_sent_again)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  g_autoptr (GstHarness) h = NULL;
  g_autofree gchar *warning = NULL, *info = NULL;

  if (!broker)
    return;
  h = publisher_new (HOST, broker->port, "");
  for (guint round = 0; round < 3; round++) {
    wait_for_stats (h, TRUE, 0);
    broker_freeze (broker);
    send_frames (h, 50);
    broker_kill (broker);
    wait_for_stats (h, FALSE, 50);
    g_hash_table_remove_all (broker->states);
    broker_start (broker);
    broker_assert_frames (broker, 50 * round, 50);
    broker_wait_for_state (broker, DOOR, "online");
  }
  send_eos (h);
  assert_stats (h, 150, 0, 0);
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "MQTT broker 127.0.0.1:");
  info = wait_for_message (h, GST_MESSAGE_INFO);
  assert_contains (info, "Connected to");
}
GST_END_TEST;

GST_START_TEST (test_a_stopped_broker_stalls_nothing_and_the_counts_are_exact)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  g_autoptr (GstHarness) h = NULL;
  gint64 last = -1;
  guint received = 0;
  TestStats stats;

  if (!broker)
    return;
  h = publisher_new (HOST, broker->port, "");
  wait_for_stats (h, TRUE, 0);
  g_object_set (find_element (h, "tpumeta"), "mqtt-queue-bytes", 10000, NULL);
  broker_freeze (broker);
  send_frames (h, 3000);
  stats = get_stats (h);
  fail_unless (stats.queued < 100 && stats.dropped + stats.queued == 3000);

  kill (broker->pid, SIGCONT);
  for (; last < 2999; received++) {
    g_autofree gchar *line = broker_pop_line (broker);
    g_autoptr (JsonNode) root = parse_json (line);

    fail_unless (json_node_get_int (json_at (root, "frame")) > last);
    last = json_node_get_int (json_at (root, "frame"));
  }
  wait_for_stats (h, TRUE, 0);
  assert_stats (h, received, 3000 - received, 0);
}
GST_END_TEST;

GST_START_TEST (test_eos_and_stopping_give_up_on_a_stopped_broker)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  g_autoptr (GstHarness) h = NULL;
  g_autofree gchar *warnings = NULL;

  if (!broker)
    return;
  h = publisher_new (HOST, broker->port, "");
  send_frames (h, 5);
  wait_for_stats (h, TRUE, 0);
  broker_freeze (broker);
  send_frames (h, 40);
  send_eos (h);
  stop (h);
  assert_stats (h, 5, 40, 0);
  warnings = take_warnings (h);
  assert_contains (warnings, "has not taken its last 40 lines");
  assert_contains (warnings, "Dropped 40 of 45 lines");
  /* Neither wait lasted until the connection timed out. */
  fail_if (strstr (warnings, "Lost") != NULL);

  kill (broker->pid, SIGCONT);
  broker_wait_for_state (broker, DOOR, "offline");
}
GST_END_TEST;

static gpointer
send_file (gpointer h)
{
  for (guint i = 0; i < 300; i++)
    gst_harness_push (h, small_frame_new (0));
  gst_harness_push_event (h, gst_event_new_eos ());
  return NULL;
}

/* Returns: (transfer full): a thread that plays a file into @h, and has filled its queue */
static GThread *
block_on_broker (GstHarness *h, TestBroker *broker)
{
  GThread *thread;

  gst_harness_set_live (h, FALSE);
  g_object_set (find_element (h, "tpumeta"), "mqtt-queue-bytes", 1, NULL);
  wait_for_stats (h, TRUE, 0);
  broker_freeze (broker);
  thread = g_thread_new ("file", send_file, h);
  wait_for_stats (h, TRUE, 1);
  return thread;
}

GST_START_TEST (test_a_file_waits_for_a_slow_broker_and_through_its_restart)
{
  g_autoptr (TestBroker) broker = broker_new ("set_tcp_nodelay true");
  g_autoptr (GstHarness) h = NULL;
  GThread *thread;

  if (!broker)
    return;
  h = publisher_new (HOST, broker->port, "");
  thread = block_on_broker (h, broker);
  broker_kill (broker);
  wait_for_stats (h, FALSE, 1);
  broker_start (broker);
  broker_assert_frames (broker, 0, 300);
  g_thread_join (thread);
  assert_stats (h, 300, 0, 0);
  fail_if (has_message (h, GST_MESSAGE_ERROR));
}
GST_END_TEST;

GST_START_TEST (test_a_flush_or_stopping_ends_the_wait_of_a_file)
{
  for (guint flush = 0; flush < 2; flush++) {
    g_autoptr (TestBroker) broker = broker_new ("");
    g_autoptr (GstHarness) h = NULL;
    GThread *thread;

    if (!broker)
      return;
    h = publisher_new (HOST, broker->port, "");
    thread = block_on_broker (h, broker);
    if (flush)
      gst_harness_push_event (h, gst_event_new_flush_start ());
    else
      stop (h);
    g_thread_join (thread);
    /* A wait that had run out of patience would have given the broker up. A stop ends the wait
     * just before it closes the pad, so further frames may slip in there, and be dropped. */
    if (flush)
      fail_unless (get_stats (h).connected && get_stats (h).dropped == 0 &&
                   get_stats (h).queued <= 2);
    else
      fail_unless (get_stats (h).dropped > 0 && get_stats (h).queued == 0);
    fail_if (has_message (h, GST_MESSAGE_ERROR));
  }
}
GST_END_TEST;

GST_START_TEST (test_a_file_fails_at_its_end_if_the_broker_stays_away)
{
  g_autoptr (GstHarness) h = NULL;
  g_autofree gchar *error = NULL;
  guint port;
  gint deaf = bind_loopback (&port);

  h = publisher_new (HOST, port, "mqtt-queue-bytes=3000");
  gst_harness_set_live (h, FALSE);
  send_frames (h, 100);
  send_eos (h);
  error = wait_for_message (h, GST_MESSAGE_ERROR);
  assert_contains (error, "100 of 100 lines were not delivered");
  close (deaf);
}
GST_END_TEST;

GST_START_TEST (test_a_camera_drops_plain_lines_before_those_with_events)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  g_autoptr (GstHarness) h = NULL;

  if (!broker)
    return;
  broker_kill (broker);
  h = publisher_new (HOST, broker->port, "mqtt-queue-bytes=3000");
  for (guint i = 0; i < 3; i++) {
    g_autoptr (TpuResults) results = tpu_results_new (8, 8);
    TpuTrackEvent event = { .track = 7, .object.what = { "m", 0, "person", 0.5f, NULL } };
    GstBuffer *frame = small_frame_new (0);

    g_array_append_val (results->events, event);
    tpu_buffer_add_results (frame, results);
    gst_buffer_unref (gst_harness_push_and_pull (h, frame));
    send_frames (h, 99);
  }
  send_eos (h);
  fail_if (has_message (h, GST_MESSAGE_ERROR));
  broker_start (broker);
  for (guint i = 0; i < 3; i++)
    broker_assert_frames (broker, 100 * i, 1);
  broker_assert_frames (broker, get_stats (h).dropped + 3, 297 - get_stats (h).dropped);
}
GST_END_TEST;

/* The kernel answers no more connections than the listener's backlog, and connect() then blocks for
 * longer than a test may take. */
GST_START_TEST (test_stopping_does_not_wait_for_a_host_that_never_answers)
{
  guint port;
  gint server = bind_loopback (&port), filler = socket (AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = { .sin_family = AF_INET,
                                 .sin_port = htons (port),
                                 .sin_addr.s_addr = htonl (INADDR_LOOPBACK) };
  g_autoptr (GstHarness) h = NULL;

  fail_if (listen (server, 0) || connect (filler, (struct sockaddr *) &address, sizeof address));
  h = publisher_new (HOST, port, "");
  send_frames (h, 10);
  stop (h);
  assert_stats (h, 0, 10, 0);
}
GST_END_TEST;

GST_START_TEST (test_each_stream_has_its_own_connection_and_availability)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  g_autoptr (GstHarness) door = NULL, yard = NULL;
  g_autofree gchar *door_state = NULL, *yard_state = NULL;

  if (!broker)
    return;
  door = publisher_new (HOST, broker->port, "");
  yard = publisher_new (HOST, broker->port, "stream-id=yard");
  broker_wait_for_state (broker, DOOR, "online");
  broker_wait_for_state (broker, "cam/availability/yard", "online");
  send_frames (door, 30);
  send_frames (yard, 30);
  send_eos (door);
  stop (door);
  broker_wait_for_state (broker, DOOR, "offline");
  send_eos (yard);

  assert_stats (door, 30, 0, 0);
  assert_stats (yard, 30, 0, 0);
  fail_if (has_message (door, GST_MESSAGE_WARNING) || has_message (yard, GST_MESSAGE_WARNING));
  door_state = broker_get_retained (broker, DOOR);
  yard_state = broker_get_retained (broker, "cam/availability/yard");
  fail_unless_equals_string (door_state, "offline");
  fail_unless_equals_string (yard_state, "online");

  gst_harness_play (door);
  broker_wait_for_state (broker, DOOR, "online");
  assert_stats (door, 0, 0, 0);
}
GST_END_TEST;

GST_START_TEST (test_the_late_will_of_an_earlier_run_is_put_right)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  g_autoptr (GstHarness) h = NULL;

  if (!broker)
    return;
  h = publisher_new (HOST, broker->port, "");
  broker_wait_for_state (broker, DOOR, "online");
  mosquitto_publish (broker->subscriber, NULL, DOOR, 7, "offline", 1, true);
  broker_wait_for_state (broker, DOOR, "offline");
  broker_wait_for_state (broker, DOOR, "online");
  fail_unless (get_stats (h).connected);
}
GST_END_TEST;

GST_START_TEST (test_the_will_tells_of_a_process_that_is_killed)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  pid_t child;

  if (!broker)
    return;
  if ((child = fork ()) == 0) {
    alarm (60);
    publisher_new (HOST, broker->port, "");
    pause ();
  }
  broker_wait_for_state (broker, DOOR, "online");
  kill (child, SIGKILL);
  broker_wait_for_state (broker, DOOR, "offline");
}
GST_END_TEST;

GST_START_TEST (test_availability_follows_a_new_stream_id_whatever_it_holds)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  g_autoptr (GstHarness) h = NULL;

  if (!broker)
    return;
  h = publisher_new (HOST, broker->port, "");
  send_frames (h, 30);
  broker_wait_for_state (broker, DOOR, "online");
  g_object_set (find_element (h, "tpumeta"), "stream-id", "a/#+ 5%\n\xe9", NULL);
  send_frames (h, 30);
  broker_wait_for_state (broker, "cam/availability/a%2F%23%2B 5%25%0A%E9", "online");
  broker_wait_for_state (broker, DOOR, "offline");
  broker_assert_frames (broker, 0, 60);
  send_eos (h);
  fail_if (has_message (h, GST_MESSAGE_WARNING));
}
GST_END_TEST;

static void
on_sigpipe (int number)
{
}

GST_START_TEST (test_the_application_keeps_its_signal_handler)
{
  g_autoptr (TestBroker) broker = broker_new ("");
  g_autoptr (GstHarness) h = NULL;

  if (!broker)
    return;
  signal (SIGPIPE, on_sigpipe);
  h = publisher_new (HOST, broker->port, "");
  wait_for_stats (h, TRUE, 0);
  fail_unless (signal (SIGPIPE, SIG_IGN) == on_sigpipe);
}
GST_END_TEST;

TEST_SUITE (delivery, test_every_line_has_arrived_in_order_by_eos,
            test_an_absent_broker_gets_the_newest_lines_and_the_loss_is_told,
            test_lines_that_a_killed_broker_never_answered_are_sent_again,
            test_a_stopped_broker_stalls_nothing_and_the_counts_are_exact,
            test_eos_and_stopping_give_up_on_a_stopped_broker,
            test_a_file_waits_for_a_slow_broker_and_through_its_restart,
            test_a_flush_or_stopping_ends_the_wait_of_a_file,
            test_a_file_fails_at_its_end_if_the_broker_stays_away,
            test_a_camera_drops_plain_lines_before_those_with_events,
            test_stopping_does_not_wait_for_a_host_that_never_answers,
            test_each_stream_has_its_own_connection_and_availability,
            test_the_late_will_of_an_earlier_run_is_put_right,
            test_the_will_tells_of_a_process_that_is_killed,
            test_availability_follows_a_new_stream_id_whatever_it_holds,
            test_the_application_keeps_its_signal_handler);
