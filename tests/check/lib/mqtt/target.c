/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* mqtt-uri and its files as users type them. Nothing here connects. */

#include "mqtt/tpu-mqtt-target.h"
#include "support/tpu-test.h"

static TpuMqttTarget *
parse (const gchar *uri, const gchar *password_file, GError **error)
{
  return tpu_mqtt_target_new (
      &(TpuMqttSettings){ .uri = (gchar *) uri, .password_file = (gchar *) password_file }, error);
}

GST_START_TEST (test_each_form_of_uri_gives_its_parts)
{
  static const struct {
    const gchar *uri, *name, *topic, *user, *password;
  } cases[] = {
    { "mqtt://hub/cam", "hub:1883", "cam", NULL, NULL },
    { " MQTTS://hub/a/B/\r\n", "hub:8883", "a/B/", NULL, NULL },
    { "mqtt://[::1]:7//cam", "[::1]:7", "/cam", NULL, NULL },
    { "mqtt://hub/a/../b c/caf\xc3\xa9", "hub:1883", "a/../b c/caf\xc3\xa9", NULL, NULL },
    { "mqtt://hub/100%25%3F%40", "hub:1883", "100%?@", NULL, NULL },
    { "mqtt://a%40b:c:d;e+%2F@hub:1/t", "hub:1", "t", "a@b", "c:d;e+/" },
    { "mqtt://ann:@hub/t", "hub:1883", "t", "ann", NULL },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (TpuMqttTarget) target = parse (cases[i].uri, NULL, &error);

    fail_unless (target != NULL, "%s: %s", cases[i].uri, error ? error->message : "");
    fail_unless_equals_string (target->name, cases[i].name);
    fail_unless_equals_string (target->topic, cases[i].topic);
    fail_unless_equals_string (target->user, cases[i].user);
    fail_unless_equals_string (target->password, cases[i].password);
    fail_unless_equals_int (target->is_encrypted, strstr (cases[i].uri, "MQTTS") != NULL);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_wrong_uri_is_refused_and_its_password_stays_hidden)
{
  static const gchar *const cases[][2] = {
    { "mqtt://ann:hunter2@hub", "no topic" },
    { "mqtt://hub/", "no topic" },
    { "mqtt://hub/a/#", "wildcards" },
    { "mqtt://hub/a/%23", "wildcards" },
    { "mqtt://hub/+/a", "wildcards" },
    { "mqtt://hub/a%0Ab", "control" },
    { "mqtt://hub/a%EF%BF%BF", "control" },
    { "mqtt://hub/a\nb", "control" },
    { "mqtt://hub/a%00b", "control" },
    { "mqtt://hub/caf\xe9", "UTF-8" },
    { "mqtt://hub/100%", "%25" },
    { "mqtt://hub/a?qos=2", "no query" },
    { "mqtt://hub:0/a", "1 to 65535" },
    { "mqtt://hub:65536/a", "1 to 65535" },
    { "mqtt:///a", "HOST" },
    { "ann:hunter2@hub/a", "mqtt[s]://" },
    { "tcp://ann:hunter2@hub/a", "mqtt://" },
    { "mqtt://:hunter2@hub/a", "no user" },
    { "mqtt://ann:12/hunter2@hub/a", "%2F" },
    { "mqtt://ann:x@hunter2@hub/a", "%40" },
    { "mqtt://ann:x#hunter2@hub/a", "%23" },
    { "mqtt://ann:%hunter2@hub/a", "%25" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (TpuMqttTarget) target = parse (cases[i][0], NULL, &error);
    g_autofree gchar *shown = tpu_mqtt_hide_password (cases[i][0]);

    fail_unless (!target, "%s was taken", cases[i][0]);
    fail_unless (strstr (error->message, cases[i][1]), "%s: %s", cases[i][0], error->message);
    fail_if (strstr (error->message, "hunter2") || strstr (shown, "hunter2"));
    if (!strchr (cases[i][0], '@'))
      fail_unless_equals_string (shown, cases[i][0]);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_password_file_is_read_as_editors_save_it)
{
  static const gchar *const forms[] = { " a b ", " a b \n", "\xef\xbb\xbf a b \r\n\r\n",
                                        "\n a b " };

  for (guint i = 0; i < G_N_ELEMENTS (forms); i++) {
    g_autofree gchar *path = test_write_file ("secret", forms[i], -1);
    g_autoptr (TpuMqttTarget) target = parse ("mqtt://ann@hub/a", path, NULL);

    fail_unless_equals_string (target->password, " a b ");
  }
}
GST_END_TEST;

static void
assert_refused (TpuMqttSettings settings, const gchar *uri, const gchar *cause)
{
  g_autoptr (GError) error = NULL;

  settings.uri = (gchar *) uri;
  fail_unless (tpu_mqtt_target_new (&settings, &error) == NULL);
  assert_contains (error->message, cause);
  fail_if (strstr (error->message, "hunter2") != NULL);
}

GST_START_TEST (test_files_that_cannot_serve_are_refused)
{
  g_autofree gchar *two = test_write_file ("two", "ann\nhunter2\n", -1);
  g_autofree gchar *wide = test_write_file ("wide", "\xff\xfep\0w\0", 6);
  g_autofree gchar *absent = test_temp_path ("absent");

  assert_refused ((TpuMqttSettings){ .password_file = two }, "mqtt://ann@hub/a", "on one line");
  assert_refused ((TpuMqttSettings){ .password_file = wide }, "mqtt://ann@hub/a", "UTF-8");
  assert_refused ((TpuMqttSettings){ .password_file = absent }, "mqtt://ann@hub/a", absent);
  assert_refused ((TpuMqttSettings){ .password_file = two }, "mqtt://hub/a", "no user");
  assert_refused ((TpuMqttSettings){ .password_file = two }, "mqtt://ann:hunter2@hub/a", "Both");
  assert_refused ((TpuMqttSettings){ .ca_file = two }, "mqtt://hub/a", "not encrypted");
  assert_refused ((TpuMqttSettings){ .ca_file = two }, "mqtts://hub/a", "PEM");
  assert_refused ((TpuMqttSettings){ .ca_file = absent }, "mqtts://hub/a", absent);
  assert_refused ((TpuMqttSettings){ .key_file = two }, "mqtts://hub/a", "go together");
}
GST_END_TEST;

GST_START_TEST (test_any_stream_id_is_one_level_of_a_topic)
{
  g_autoptr (TpuMqttTarget) target = parse ("mqtt://hub/t", NULL, NULL);
  g_autofree gchar *huge = g_strnfill (30000, '#');
  g_autoptr (GError) error = NULL;
  static const gchar *const cases[][2] = {
    { "T\xc3\xbcr 1", "t/availability/T\xc3\xbcr 1" },
    { "a/b#+%2F", "t/availability/a%2Fb%23%2B%252F" },
    { "\n\xff", "t/availability/%0A%FF" },
    { "\xc2\x85\xef\xbf\xbf", "t/availability/%C2%85%EF%BF%BF" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *topic = tpu_mqtt_target_get_availability (target, cases[i][0], NULL);

    fail_unless_equals_string (topic, cases[i][1]);
  }
  fail_unless (tpu_mqtt_target_get_availability (target, huge, &error) == NULL);
  assert_contains (error->message, "65535");
}
GST_END_TEST;

TEST_SUITE (target, test_each_form_of_uri_gives_its_parts,
            test_a_wrong_uri_is_refused_and_its_password_stays_hidden,
            test_a_password_file_is_read_as_editors_save_it,
            test_files_that_cannot_serve_are_refused, test_any_stream_id_is_one_level_of_a_topic);
