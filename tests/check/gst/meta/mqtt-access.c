/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpumeta with brokers that want passwords or TLS, refuse messages, or speak only MQTT 3. */

#include "tpu-test-broker.h"

#include "gst/tpu-test-log.h"

#include <sys/socket.h>

/* Runs @command in the test's own folder, which becomes the current one. */
static void
run (const gchar *command)
{
  g_autofree gchar *folder = test_temp_path (""), *complaint = NULL;
  gint status = -1;

  fail_if (chdir (folder) != 0);
  g_spawn_command_line_sync (command, NULL, &complaint, &status, NULL);
  fail_unless (status == 0, "%s: %s", command, complaint);
}

/* Makes NAME.pem and NAME.key, signed by @signer or by itself. */
static void
make_certificate (const gchar *name, const gchar *signer)
{
  g_autofree gchar *signing =
      signer ? g_strdup_printf ("-CA %s.pem -CAkey %s.key -addext subjectAltName=DNS:localhost",
                                signer, signer)
             : g_strdup ("");
  g_autofree gchar *command =
      g_strdup_printf ("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                       "-subj /CN=%s -out %s.pem -keyout %s.key %s",
                       name, name, name, signing);

  run (command);
}

static void
assert_delivers (TestBroker *broker, const gchar *start, const gchar *properties)
{
  g_autoptr (GstHarness) h = publisher_new (start, broker->port, properties);

  send_frames (h, 3);
  broker_assert_frames (broker, 0, 3);
  wait_for_stats (h, TRUE, 0);
  assert_stats (h, 3, 0, 0);
}

/* Returns: (transfer full): the warnings, which have @cause */
static gchar *
get_failure (guint port, const gchar *start, const gchar *properties, const gchar *cause)
{
  g_autoptr (GstHarness) h = publisher_new (start, port, properties);
  gchar *warnings;

  send_frames (h, 3);
  send_eos (h);
  fail_unless_equals_uint64 (get_stats (h).delivered, 0);
  warnings = take_warnings (h);
  assert_contains (warnings, cause);
  return warnings;
}

static void
assert_fails (guint port, const gchar *start, const gchar *properties, const gchar *cause)
{
  g_free (get_failure (port, start, properties, cause));
}

/* The tools that prepare a broker come with it. */
static gboolean
has_tools (void)
{
  g_autofree gchar *passwd = g_find_program_in_path ("mosquitto_passwd");
  g_autofree gchar *openssl = g_find_program_in_path ("openssl");

  if (!passwd || !openssl)
    test_skip ("mosquitto or openssl is not installed");
  return passwd && openssl;
}

GST_START_TEST (test_a_password_comes_from_the_uri_or_a_file_and_is_never_shown)
{
  g_autoptr (TestBroker) broker = NULL;
  g_autoptr (GstHarness) h = NULL;
  g_autofree gchar *warnings = NULL, *graph = NULL, *logged = NULL;

  if (!has_tools ())
    return;
  capture_debug_log ();
  run ("mosquitto_passwd -c -b passwords ann 'p@ss/w#rd'");
  broker = broker_new ("password_file passwords");
  g_free (test_write_file ("secret", "p@ss/w#rd\n", -1));
  assert_delivers (broker, "mqtt://ann:p%40ss%2Fw%23rd@127.0.0.1", "");
  assert_delivers (broker, "mqtt://ann@127.0.0.1", "mqtt-password-file=secret");

  warnings = get_failure (broker->port, "mqtt://ann:hunter2@127.0.0.1", "", "Not authorized");
  assert_contains (warnings, "Check the user and the password");
  fail_if (strstr (warnings, "hunter2") != NULL);
  h = publisher_new ("mqtt://ann:hunter2@127.0.0.1", broker->port, "");
  graph = gst_debug_bin_to_dot_data (GST_BIN (h->element), GST_DEBUG_GRAPH_SHOW_VERBOSE);
  assert_contains (graph, "mqtt://ann:***@127.0.0.1");
  fail_if (strstr (graph, "hunter2") != NULL);

  logged = take_debug_log ();
  assert_contains (logged, "Publishing to mqtt://ann:***@127.0.0.1");
  assert_contains (logged, "lines delivered 3");
  assert_contains (logged, "Not authorized");
  fail_if (strstr (logged, "hunter2") || strstr (logged, "p%40ss") || strstr (logged, "p@ss"));
}
GST_END_TEST;

GST_START_TEST (test_the_brokers_certificate_and_name_are_verified)
{
  g_autoptr (TestBroker) broker = NULL;

  if (!has_tools ())
    return;
  make_certificate ("ca", NULL);
  make_certificate ("stranger", NULL);
  make_certificate ("broker", "ca");
  broker = broker_new ("certfile broker.pem\nkeyfile broker.key");

  assert_delivers (broker, "mqtts://localhost", "mqtt-ca-file=ca.pem");
  assert_fails (broker->port, "mqtts://localhost", "", "certificate verify failed");
  assert_fails (broker->port, "mqtts://127.0.0.1", "mqtt-ca-file=ca.pem", "host name verification");
  assert_fails (broker->port, "mqtt://localhost", "", "mqtts://");
  assert_fails (broker->side_port, "mqtts://localhost", "mqtt-ca-file=ca.pem", "the port");

  /* The system's authorities count, unless a file is given. */
  g_setenv ("SSL_CERT_FILE", "ca.pem", TRUE);
  assert_delivers (broker, "mqtts://localhost", "");
  assert_fails (broker->port, "mqtts://localhost", "mqtt-ca-file=stranger.pem",
                "certificate verify failed");
}
GST_END_TEST;

GST_START_TEST (test_a_client_certificate_is_shown)
{
  g_autoptr (TestBroker) broker = NULL;

  if (!has_tools ())
    return;
  make_certificate ("ca", NULL);
  make_certificate ("broker", "ca");
  make_certificate ("camera", "ca");
  run ("openssl pkey -in camera.key -aes128 -passout pass:word -out locked.key");
  broker = broker_new ("certfile broker.pem\nkeyfile broker.key\ncafile ca.pem\n"
                       "require_certificate true");

  assert_delivers (broker, "mqtts://localhost",
                   "mqtt-ca-file=ca.pem mqtt-cert-file=camera.pem mqtt-key-file=camera.key");
  assert_fails (broker->port, "mqtts://localhost", "mqtt-ca-file=ca.pem", "certificate");
  assert_fails (broker->port, "mqtts://localhost",
                "mqtt-ca-file=ca.pem mqtt-cert-file=camera.pem mqtt-key-file=locked.key",
                "no passphrase");
  assert_fails (broker->port, "mqtts://localhost",
                "mqtt-cert-file=camera.pem mqtt-key-file=camera.key", "certificate verify failed");
  g_setenv ("SSL_CERT_FILE", "ca.pem", TRUE);
  assert_delivers (broker, "mqtts://localhost",
                   "mqtt-cert-file=camera.pem mqtt-key-file=camera.key");
}
GST_END_TEST;

GST_START_TEST (test_lines_that_the_access_rules_refuse_count_as_dropped)
{
  g_autofree gchar *rules =
      test_write_file ("rules", "topic read #\ntopic cam/availability/#\n", -1);
  g_autofree gchar *config = g_strdup_printf ("acl_file %s", rules);
  g_autoptr (TestBroker) broker = broker_new (config);
  g_autofree gchar *warnings = NULL;

  if (!broker)
    return;
  warnings = get_failure (broker->port, "mqtt://127.0.0.1", "", "Dropped 3 of 3 lines");
  assert_contains (warnings, "Not authorized");
}
GST_END_TEST;

GST_START_TEST (test_lines_past_the_brokers_size_limit_count_as_dropped)
{
  g_autoptr (TestBroker) broker = broker_new ("max_packet_size 100");
  g_autofree gchar *warnings = NULL;

  if (!broker)
    return;
  warnings = get_failure (broker->port, "mqtt://127.0.0.1", "", "Dropped 3 of 3 lines");
  assert_contains (warnings, "too large");
}
GST_END_TEST;

/* Returns: the connection, after checking that its first packet asks for protocol @level */
static gint
accept_client (gint server, guint8 level)
{
  gint client = accept (server, NULL, NULL);
  guint8 packet[129] = { 0 };

  fail_unless (recv (client, packet, 2, MSG_WAITALL) == 2 && packet[1] < 128);
  fail_unless (recv (client, packet + 2, packet[1], MSG_WAITALL) == packet[1]);
  fail_unless (memcmp (packet + 4, "MQTT", 4) == 0);
  fail_unless_equals_int (packet[8], level);
  return client;
}

GST_START_TEST (test_a_broker_without_mqtt_5_is_asked_in_3_1_1)
{
  guint port;
  gint server = bind_loopback (&port);
  g_autoptr (GstHarness) h = NULL;

  fail_if (listen (server, 4) != 0);
  h = publisher_new ("mqtt://127.0.0.1", port, "");
  fail_unless (write (accept_client (server, 5), "\x20\x02\x00\x01", 4) == 4);
  fail_unless (write (accept_client (server, 4), "\x20\x02\x00\x00", 4) == 4);
  wait_for_stats (h, TRUE, 0);
  send_frames (h, 1);
  fail_if (has_message (h, GST_MESSAGE_WARNING));
}
GST_END_TEST;

GST_START_TEST (test_wrong_settings_keep_the_element_from_starting)
{
  guint port;
  gint server = bind_loopback (&port);
  g_autofree gchar *line = g_strdup_printf ("tpumeta mqtt-uri=mqtt://127.0.0.1:%u/a/+", port);

  assert_start_fails (line, "wildcards", NULL);
  close (server);
}
GST_END_TEST;

TEST_SUITE (access, test_a_password_comes_from_the_uri_or_a_file_and_is_never_shown,
            test_the_brokers_certificate_and_name_are_verified, test_a_client_certificate_is_shown,
            test_lines_that_the_access_rules_refuse_count_as_dropped,
            test_lines_past_the_brokers_size_limit_count_as_dropped,
            test_a_broker_without_mqtt_5_is_asked_in_3_1_1,
            test_wrong_settings_keep_the_element_from_starting);
