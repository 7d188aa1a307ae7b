/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The driver agrees with each recording of Google's, and the replay can tell when it does not. */

#include "support/tpu-test.h"

#include <sys/wait.h>

/* Returns: the replay's exit status */
static gint
replay (const gchar *trace, const gchar *folder, gchar **report)
{
  g_autofree gchar *models = g_build_filename (folder, "models", NULL);
  const gchar *argv[] = { CORAL_REPLAY, trace, models, NULL };
  gint status;

  fail_unless (
      g_spawn_sync (NULL, (gchar **) argv, NULL, 0, NULL, NULL, report, NULL, &status, NULL));
  fail_unless (WIFEXITED (status), "%s: %s", trace, *report);
  return WEXITSTATUS (status);
}

/* Replays a recording in which the first match of @pattern is replaced. */
static gint
replay_altered (const gchar *folder, const gchar *name, const gchar *pattern,
                const gchar *replacement, gchar **report)
{
  g_autofree gchar *path = g_strdup_printf ("%s/traces/%s.jsonl", folder, name);
  g_autoptr (GRegex) regex = g_regex_new (pattern, 0, 0, NULL);
  g_autofree gchar *text = NULL, *middle = NULL, *altered = NULL, *copy = NULL;
  g_autoptr (GMatchInfo) match = NULL;
  gint start, end;

  fail_unless (g_file_get_contents (path, &text, NULL, NULL));
  fail_unless (g_regex_match (regex, text, 0, &match), "%s is not in %s", pattern, name);
  g_match_info_fetch_pos (match, 0, &start, &end);
  middle = g_match_info_expand_references (match, replacement, NULL);
  altered = g_strdup_printf ("%.*s%s%s", start, text, middle, text + end);
  copy = test_temp_path ("altered.jsonl");
  fail_unless (g_file_set_contents (copy, altered, -1, NULL));
  return replay (copy, folder, report);
}

GST_START_TEST (test_every_recording_agrees)
{
  g_autofree gchar *folder = test_shared_path ("edgetpu");
  g_autofree gchar *traces = folder ? g_build_filename (folder, "traces", NULL) : NULL;
  g_autoptr (GDir) dir = folder ? g_dir_open (traces, 0, NULL) : NULL;
  guint count = 0;

  if (!folder)
    return;
  for (const gchar *name; (name = g_dir_read_name (dir)); count++) {
    g_autofree gchar *trace = g_build_filename (traces, name, NULL), *report = NULL;

    fail_unless (replay (trace, folder, &report) == 0, "%s: %s", name, report);
  }
  fail_unless (count > 0);
}
GST_END_TEST;

#define LINE(part) "(?<=\n)[^\n]*" part "[^\n]*\n"

GST_START_TEST (test_an_altered_recording_disagrees)
{
  static const struct {
    const gchar *trace, *pattern, *replacement, *complaint;
  } cases[] = {
    { "open-high", "\"021e0000", "\"021f0000", "0x40020" },
    { "open-high", "\"clock\":\"high", "\"clock\":\"max", "0x1a318" },
    { "open-high", "(" LINE ("write 0x4c148") ")(" LINE ("write") ")", "\\2\\1", "0x4c148" },
    { "open-high", LINE ("\"reset\""), "", "reset the port" },
    { "open-high", "(" LINE ("read 0x44018") ")", "\\1\\1", "did not wait" },
    { "open-high", "(?s)\\{\"type\":\"step\",\"do\":\"close.*", "", "ends early" },
    { "usb2", "\"packet\":256", "\"packet\":1024", "reads 256 bytes" },
    { "firmware", "\"firmware_offset\":512", "\"firmware_offset\":513", "request 1" },
    { "interrupts", "\"0000ffa3", "\"0000ff83", "0x1a0dc" },
    { "multi-io", "\"seed\":1001", "\"seed\":1000", "another payload" },
    { "multi-io", "\"seed\":1002", "\"seed\":1000", "another payload" },
    { "multi-io", "(\"tag\":0,[^\n]*\"sha256\":\")", "\\g<1>0", "another payload" },
    { "multi-io", "\"header\":\"c000000002", "\"header\":\"c000000001", "another header" },
    { "multi-io", "\"seed\":2,", "\"seed\":7,", "another hash" },
    { "multi-io", "(\"bulk-in\"[^\n]*\"sha256\":\")", "\\g<1>0", "another hash" },
    { "multi-io", "(\"type\":\"output\"[^\n]*\"sha256\":\")", "\\g<1>0", "another output" },
    { "multi-io", "(" LINE ("\"type\":\"output\"") ")" LINE ("\"type\":\"output\""), "\\1\\1",
      "only once" },
    { "multi-io", "(\\{\"type\":\"output\"[^\n]*\"element\":)0([^\n]*\n)", "\\0\\g<1>1\\2",
      "nothing for this element" },
    { "not-deterministic", "keras_lstm[^\"]*tflite", "../README.md", "another reason" },
    { "not-deterministic", "\"why\":\"[^\"]*", "\"why\":\"too new", "another reason" },
    { "multi-io", LINE ("\"type\":\"output\""), "", "more outputs" },
    { "multi-io", "\"parameter-caching\",", "", "events were" },
    { "multi-io", "\"status\":\"ok", "\"status\":\"refused", "accepts the model" },
    { "signed", "(" LINE ("parameters at 64") ")(" LINE ("bulk-in") ")", "\\2\\1",
      "wrote 8 bytes" },
    { "not-deterministic", "\"refused\"", "\"ok\"", "deterministic" },
  };
  g_autofree gchar *folder = test_shared_path ("edgetpu");

  for (guint i = 0; folder && i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *report = NULL;

    fail_unless (replay_altered (folder, cases[i].trace, cases[i].pattern, cases[i].replacement,
                                 &report) == 1,
                 "case %u: %s", i, report);
    assert_contains (report, "Disagrees at line");
    assert_contains (report, cases[i].complaint);
  }
}
GST_END_TEST;

GST_START_TEST (test_an_event_may_come_early_or_late)
{
  static const gchar *const swaps[] = {
    "(" LINE ("bulk-in") ")(" LINE ("\"event\"") ")",
    "(" LINE ("\"event\"") ")(" LINE ("bulk-out") LINE ("bulk-out") ")",
  };
  g_autofree gchar *folder = test_shared_path ("edgetpu");

  for (guint i = 0; folder && i < G_N_ELEMENTS (swaps); i++) {
    g_autofree gchar *report = NULL;

    fail_unless (replay_altered (folder, "batch2", swaps[i], "\\2\\1", &report) == 0, "%s", report);
  }
}
GST_END_TEST;

TEST_SUITE (replay, test_every_recording_agrees, test_an_altered_recording_disagrees,
            test_an_event_may_come_early_or_late);
