/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The gst-tpu command, with the emulator preloaded in place of libusb. */

#include "gst/tpu-test-element.h"

#include <sys/wait.h>

#define CLASSIFIER CORAL_MODELS_DIR "/classifier.tflite"

/* @known: the models of the one stick, or "" for no stick. Returns: (transfer full): the output */
static gchar *
run_tool (const gchar *known, gint wanted_status, const gchar *command, const gchar *option,
          const gchar *model)
{
  const gchar *argv[] = { CORAL_TOOL, command, option, model, NULL };
  g_auto (GStrv) env = g_get_environ ();
  gchar *output;
  gint status;

  env = g_environ_setenv (env, "LD_PRELOAD", CORAL_EMULATOR, TRUE);
  env = g_environ_setenv (env, "EMULATED_CORAL_MODELS", known, TRUE);
  env = g_environ_setenv (env, "ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0", TRUE);
  fail_unless (
      g_spawn_sync (NULL, (gchar **) argv, env, 0, NULL, NULL, &output, NULL, &status, NULL));
  fail_unless (WIFEXITED (status) && WEXITSTATUS (status) == wanted_status, "%s", output);
  return output;
}

static JsonNode *
inspect (const gchar *path)
{
  g_autofree gchar *output = run_tool ("", 0, "inspect", "--json", path);

  return parse_json (output);
}

GST_START_TEST (test_inspect_needs_no_stick)
{
  g_autoptr (JsonNode) repeated = inspect (CORAL_MODELS_DIR "/repeated.tflite");
  g_autoptr (JsonNode) refused = inspect (CORAL_MODELS_DIR "/undetermined.tflite");
  g_autofree gchar *text = run_tool ("", 0, "inspect", CLASSIFIER, NULL);

  fail_unless_equals_int (json_node_get_int (json_at (repeated, "inputs/0/y")), 8);
  fail_unless_equals_int (json_node_get_int (json_at (repeated, "edgetpu/inputs/0/y")), 4);
  fail_unless_equals_int (json_node_get_int (json_at (repeated, "edgetpu/outputs/0/actual_size")),
                          6);
  fail_unless_equals_int (json_node_get_int (json_at (refused, "edgetpu/outputs/0/padded_size")),
                          8);
  assert_contains (json_node_get_string (json_at (refused, "problem")), "deterministic");
  assert_contains (text,
                   "'scores' uint8 [1,1,1,3], scale 0.00390625, zero point 0, 8 bytes padded");
}
GST_END_TEST;

static void
compare_fact (JsonObject *layer, const gchar *key, JsonNode *wanted, gpointer user_data)
{
  JsonNode *found = g_str_equal (key, "relayout") ? wanted : json_at (user_data, key);

  if (g_str_equal (key, "scale"))
    assert_near ((gfloat) json_node_get_double (found), (gfloat) json_node_get_double (wanted), 0);
  else
    fail_unless (json_node_equal (found, wanted), "%s of %s", key,
                 json_object_get_string_member (layer, "name"));
}

static void
compare_layers (JsonNode *table, JsonNode *report, const gchar *side)
{
  JsonArray *wanted = json_node_get_array (json_at (table, side));
  JsonArray *found = json_node_get_array (json_at (json_at (report, "edgetpu"), side));

  fail_unless_equals_int (json_array_get_length (found), json_array_get_length (wanted));
  for (guint i = 0; i < json_array_get_length (wanted); i++)
    json_object_foreach_member (json_array_get_object_element (wanted, i), compare_fact,
                                json_array_get_element (found, i));
}

GST_START_TEST (test_inspect_equals_the_tables_of_real_models)
{
  g_autofree gchar *tables = test_shared_path ("edgetpu/layers");
  g_autoptr (GDir) dir = tables ? g_dir_open (tables, 0, NULL) : NULL;

  for (const gchar *name; dir && (name = g_dir_read_name (dir));) {
    g_autofree gchar *path = g_build_filename (tables, name, NULL), *text = NULL, *model = NULL;
    g_autoptr (JsonNode) table = NULL, report = NULL;

    fail_unless (g_file_get_contents (path, &text, NULL, NULL));
    table = parse_json (text);
    model = g_build_filename (tables, "..", "models",
                              json_node_get_string (json_at (table, "model")), NULL);
    report = inspect (model);
    compare_layers (table, report, "inputs");
    compare_layers (table, report, "outputs");
  }
}
GST_END_TEST;

GST_START_TEST (test_self_test_reports_on_each_stick)
{
  g_autofree gchar *good = run_tool (CLASSIFIER, 0, "self-test", "--runs=4", CLASSIFIER);
  g_autofree gchar *bad = run_tool (CLASSIFIER, 1, "self-test", "--options=clock=x", CLASSIFIER);
  g_autofree gchar *none = run_tool ("", 1, "self-test", CLASSIFIER, NULL);

  assert_contains (good, "driver: Opened edgetpu:0 on USB port 2-1");
  assert_contains (good, "cached the parameters");
  assert_contains (good, "4 inferences");
  assert_contains (good, "1 of 1 passed");
  assert_contains (bad, "FAILED: The option 'clock'");
  assert_contains (none, "No Coral was found");
}
GST_END_TEST;

/* In another process, since GLib reads these variables once. */
GST_START_TEST (test_firmware_is_asked_for_and_found_in_the_data_folders)
{
  g_autofree gchar *own = test_temp_path ("own"), *system = test_temp_path ("system");
  g_autofree gchar *missing = NULL, *found = NULL;

  g_unsetenv ("GST_TPU_EDGETPU_FIRMWARE");
  g_setenv ("XDG_DATA_HOME", own, TRUE);
  g_setenv ("XDG_DATA_DIRS", system, TRUE);
  missing = run_tool (CLASSIFIER, 1, "self-test", "--options=firmware=reload", CLASSIFIER);
  assert_contains (missing, "'.../apex_latest_single_ep.bin' does not exist");
  assert_contains (missing, "github.com/google-coral/libedgetpu");
  assert_contains (missing, "GST_TPU_EDGETPU_FIRMWARE");

  g_free (test_write_file ("system/gst-tpu/apex_latest_single_ep.bin", "firmware", -1));
  found = run_tool (CLASSIFIER, 0, "self-test", "--options=firmware=reload", CLASSIFIER);
  assert_contains (found, "Loaded the firmware of edgetpu:0");
}
GST_END_TEST;

TEST_SUITE (tool, test_inspect_needs_no_stick, test_inspect_equals_the_tables_of_real_models,
            test_self_test_reports_on_each_stick,
            test_firmware_is_asked_for_and_found_in_the_data_folders);
