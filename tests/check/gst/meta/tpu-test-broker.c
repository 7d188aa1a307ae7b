/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-broker.h"

#include <mosquitto.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

gint
bind_loopback (guint *port)
{
  struct sockaddr_in address = { .sin_family = AF_INET,
                                 .sin_addr.s_addr = htonl (INADDR_LOOPBACK) };
  socklen_t size = sizeof address;
  gint fd = socket (AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

  /* So the port stays ours while no broker listens on it. */
  setsockopt (fd, SOL_SOCKET, SO_REUSEADDR, &(gint){ 1 }, sizeof (gint));
  fail_if (bind (fd, (struct sockaddr *) &address, size) != 0);
  fail_if (getsockname (fd, (struct sockaddr *) &address, &size) != 0);
  *port = ntohs (address.sin_port);
  return fd;
}

static void
die_with_parent (gpointer data)
{
  prctl (PR_SET_PDEATHSIG, SIGKILL);
}

static void
on_message (struct mosquitto *client, void *data, const struct mosquitto_message *message)
{
  TestBroker *broker = data;
  gchar *text = g_strndup (message->payload, message->payloadlen);

  if (g_str_equal (message->topic, "cam"))
    g_queue_push_tail (&broker->lines, text);
  else
    g_hash_table_insert (broker->states, g_strdup (message->topic), text);
}

static void
on_subscribe (struct mosquitto *client, void *data, int id, int count, const int *granted)
{
  g_hash_table_insert (((TestBroker *) data)->states, g_strdup ("subscribed"), g_strdup ("yes"));
}

static void
listen_once (TestBroker *broker)
{
  fail_unless_equals_int (mosquitto_loop (broker->subscriber, 1000, 1), MOSQ_ERR_SUCCESS);
}

void
broker_start (TestBroker *broker)
{
  const gchar *words[] = { broker->program, "-c", broker->config, NULL };
  g_autoptr (GString) log = g_string_new (NULL);
  gchar c;

  fail_unless (g_spawn_async_with_pipes (NULL, (gchar **) words, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                         die_with_parent, NULL, &broker->pid, NULL, NULL,
                                         &broker->log, NULL));
  while (!g_str_has_suffix (log->str, " running\n") && read (broker->log, &c, 1) == 1)
    g_string_append_c (log, c);
  fail_unless (g_str_has_suffix (log->str, " running\n"), "mosquitto says: %s", log->str);
  fail_unless_equals_int (
      mosquitto_connect (broker->subscriber, "127.0.0.1", (int) broker->side_port, 60), 0);
}

static void
end (TestBroker *broker, gint signal_number)
{
  if (!broker->pid)
    return;
  kill (broker->pid, signal_number);
  waitpid (broker->pid, NULL, 0);
  close (broker->log);
  broker->pid = 0;
}

void
broker_kill (TestBroker *broker)
{
  end (broker, SIGKILL);
}

void
broker_freeze (TestBroker *broker)
{
  kill (broker->pid, SIGSTOP);
  waitpid (broker->pid, NULL, WUNTRACED);
}

TestBroker *
broker_new (const gchar *config)
{
  g_autofree gchar *program = g_find_program_in_path ("mosquitto");
  g_autofree gchar *folder = test_temp_path (""), *text = NULL;
  TestBroker *broker;

  if (!program && !(program = g_find_program_in_path ("/usr/sbin/mosquitto"))) {
    test_skip ("mosquitto is not installed");
    return NULL;
  }
  broker = g_new0 (TestBroker, 1);
  broker->program = g_steal_pointer (&program);
  broker->sockets[0] = bind_loopback (&broker->port);
  broker->sockets[1] = bind_loopback (&broker->side_port);
  broker->states = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  text =
      g_strdup_printf ("user %s\nlog_type error\nlog_type information\nallow_anonymous true\n"
                       "persistence true\npersistence_location %s/\nmax_queued_messages 100000\n"
                       "set_tcp_nodelay true\nlistener %u 127.0.0.1\nlistener %u 127.0.0.1\n%s\n",
                       g_get_user_name (), folder, broker->side_port, broker->port, config);
  broker->config = test_write_file ("mosquitto.conf", text, -1);

  mosquitto_lib_init ();
  broker->subscriber = mosquitto_new ("subscriber", false, broker);
  mosquitto_int_option (broker->subscriber, MOSQ_OPT_TCP_NODELAY, 1);
  mosquitto_message_callback_set (broker->subscriber, on_message);
  mosquitto_subscribe_callback_set (broker->subscriber, on_subscribe);
  broker_start (broker);
  mosquitto_subscribe (broker->subscriber, NULL, "#", 1);
  broker_wait_for_state (broker, "subscribed", "yes");

  /* It saves the subscription as it ends, and so misses nothing after a later restart. */
  end (broker, SIGTERM);
  broker_start (broker);
  return broker;
}

void
broker_free (TestBroker *broker)
{
  broker_kill (broker);
  mosquitto_destroy (broker->subscriber);
  close (broker->sockets[0]);
  close (broker->sockets[1]);
  g_queue_clear_full (&broker->lines, g_free);
  g_hash_table_unref (broker->states);
  g_free (broker->program);
  g_free (broker->config);
  g_free (broker);
}

gchar *
broker_pop_line (TestBroker *broker)
{
  while (broker->lines.length == 0)
    listen_once (broker);
  return g_queue_pop_head (&broker->lines);
}

void
broker_assert_frames (TestBroker *broker, guint start, guint count)
{
  for (guint frame = start; frame < start + count; frame++) {
    g_autofree gchar *line = broker_pop_line (broker);
    g_autoptr (JsonNode) root = parse_json (line);

    fail_unless_equals_int (json_node_get_int (json_at (root, "frame")), frame);
  }
}

void
broker_wait_for_state (TestBroker *broker, const gchar *topic, const gchar *state)
{
  while (g_strcmp0 (g_hash_table_lookup (broker->states, topic), state) != 0)
    listen_once (broker);
}

gchar *
broker_get_retained (TestBroker *broker, const gchar *topic)
{
  struct mosquitto_message *message = NULL;
  gchar *text;

  fail_unless_equals_int (mosquitto_subscribe_simple (&message, 1, true, topic, 0, "127.0.0.1",
                                                      (int) broker->side_port, NULL, 60, true, NULL,
                                                      NULL, NULL, NULL),
                          MOSQ_ERR_SUCCESS);
  fail_unless (message->retain);
  text = g_strndup (message->payload, message->payloadlen);
  mosquitto_message_free (&message);
  return text;
}

/* Messages hold their element, which holds the bus. */
static void
flush_bus (gpointer bus)
{
  gst_bus_set_flushing (bus, TRUE);
  gst_object_unref (bus);
}

GstHarness *
publisher_new (const gchar *start, guint port, const gchar *properties)
{
  g_autofree gchar *line =
      g_strdup_printf ("tpumeta name=door mqtt-uri=%s:%u/cam %s", start, port, properties);
  g_autoptr (GstElement) bin = NULL;
  g_autoptr (GstBus) bus = gst_bus_new ();
  GstHarness *h;

  /* Not harness_new(), to which @ means a model. */
  install_plugin ();
  bin = gst_object_ref_sink (gst_parse_bin_from_description (line, TRUE, NULL));
  gst_element_set_bus (bin, bus);
  h = gst_harness_new_with_element (bin, "sink", "src");
  g_object_set_data_full (G_OBJECT (h->srcpad), "bus", g_steal_pointer (&bus), flush_bus);
  gst_harness_set_src_caps_str (h, SMALL_CAPS);
  return h;
}

void
send_frames (GstHarness *h, guint count)
{
  for (guint i = 0; i < count; i++) {
    fail_unless_equals_int (gst_harness_push (h, small_frame_new (0)), GST_FLOW_OK);
    gst_buffer_unref (gst_harness_pull (h));
  }
}

void
send_eos (GstHarness *h)
{
  fail_unless (gst_harness_push_event (h, gst_event_new_eos ()));
}

TestStats
get_stats (GstHarness *h)
{
  g_autoptr (GstStructure) structure = NULL;
  TestStats stats;

  g_object_get (find_element (h, "tpumeta"), "mqtt-stats", &structure, NULL);
  if (!gst_structure_get (structure, "connected", G_TYPE_BOOLEAN, &stats.connected, "delivered",
                          G_TYPE_UINT64, &stats.delivered, "dropped", G_TYPE_UINT64, &stats.dropped,
                          "queued", G_TYPE_UINT64, &stats.queued, NULL))
    g_error ("mqtt-stats lacks a field");
  return stats;
}

void
assert_stats (GstHarness *h, guint64 delivered, guint64 dropped, guint64 queued)
{
  TestStats stats = get_stats (h);

  fail_unless_equals_uint64 (stats.delivered, delivered);
  fail_unless_equals_uint64 (stats.dropped, dropped);
  fail_unless_equals_uint64 (stats.queued, queued);
}

void
wait_for_stats (GstHarness *h, gboolean connected, guint64 queued)
{
  /* The element tells of its broker only as frames pass, so there is nothing to block on. */
  for (TestStats stats = get_stats (h); stats.connected != connected || stats.queued != queued;
       stats = get_stats (h))
    g_usleep (1000);
}

gchar *
take_warnings (GstHarness *h)
{
  GString *text = g_string_new (NULL);
  GstMessage *message;

  while ((message = gst_bus_pop_filtered (GST_ELEMENT_BUS (h->element), GST_MESSAGE_WARNING))) {
    g_autoptr (GError) warning = NULL;

    gst_message_parse_warning (message, &warning, NULL);
    g_string_append_printf (text, "%s\n", warning->message);
    gst_message_unref (message);
  }
  return g_string_free (text, FALSE);
}
