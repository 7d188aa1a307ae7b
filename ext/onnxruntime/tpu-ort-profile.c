/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ort-profile.h"

#include "base/tpu-json-reader.h"

#include <glib/gstdio.h>

#define MAX_RUNS 200
#define KERNEL_SUFFIX "_kernel_time"

struct _TpuOrtProfile {
  TpuOperatorFunc func;
  gpointer user_data;
  gchar *folder;
  gchar *path;         /* set once the profile has ended */
  gint64 clock_offset; /* from the library's wall clock to the monotonic one, in nanoseconds */
  gint64 origin;       /* of the file's times, on the monotonic clock */
  guint runs;
};

TpuOrtProfile *
tpu_ort_profile_new (TpuOperatorFunc func, gpointer user_data, GError **error)
{
  g_autoptr (GError) cause = NULL;
  gchar *folder = g_dir_make_tmp (PACKAGE "-profile-XXXXXX", &cause);

  if (!folder) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
                 "A detailed profile needs a temporary folder: %s. Set TMPDIR to a writable one.",
                 cause->message);
    return NULL;
  }

  TpuOrtProfile *profile = g_new0 (TpuOrtProfile, 1);
  profile->func = func;
  profile->user_data = user_data;
  profile->folder = folder;
  profile->clock_offset = (g_get_monotonic_time () - g_get_real_time ()) * 1000;
  return profile;
}

gboolean
tpu_ort_profile_enable (TpuOrtProfile *profile, OrtSessionOptions *options, GError **error)
{
  g_autofree gchar *prefix = g_build_filename (profile->folder, "operators", NULL);

  return tpu_ort_check (tpu_ort.EnableProfiling (options, prefix), error);
}

static void
end (TpuOrtProfile *profile, OrtSession *session)
{
  g_autoptr (GError) error = NULL;
  uint64_t start;
  char *path;

  if (profile->path)
    return;
  if (!tpu_ort_check (tpu_ort.SessionGetProfilingStartTimeNs (session, &start), &error) ||
      !tpu_ort_check (tpu_ort.SessionEndProfiling (session, tpu_ort.allocator, &path), &error)) {
    g_message ("Cannot end the profile: %s", error->message);
    return;
  }
  profile->origin = (gint64) start + profile->clock_offset;
  profile->path = tpu_ort_take_string (path);
}

void
tpu_ort_profile_count_run (TpuOrtProfile *profile, OrtSession *session)
{
  if (!profile->path && ++profile->runs == MAX_RUNS) {
    g_message ("The profile of operators ends here, after %d runs", MAX_RUNS);
    end (profile, session);
  }
}

static void
report_event (TpuOrtProfile *profile, JsonNode *event)
{
  const gchar *node = tpu_tree_string (tpu_tree_get (event, "name"));
  JsonNode *args = tpu_tree_get (event, "args");

  if (!g_str_has_suffix (node, KERNEL_SUFFIX) || !args)
    return;

  const gchar *type = tpu_tree_string (tpu_tree_get (args, "op_name"));
  g_autofree gchar *name =
      g_strdup_printf ("%s %.*s", type, (int) (strlen (node) - strlen (KERNEL_SUFFIX)), node);
  gint64 start = profile->origin + tpu_tree_integer (tpu_tree_get (event, "ts"), 0) * 1000;
  gint64 duration = tpu_tree_integer (tpu_tree_get (event, "dur"), 0) * 1000;

  profile->func (name, start, start + duration, profile->user_data);
}

void
tpu_ort_profile_report (TpuOrtProfile *profile, OrtSession *session)
{
  end (profile, session);

  FILE *file = profile->path ? fopen (profile->path, "re") : NULL;
  if (!file)
    return;

  /* The file is an array with one event to a line. As one tree it would take gigabytes. */
  char *line = NULL;
  size_t capacity = 0;

  while (getline (&line, &capacity, file) > 0) {
    const gchar *last = strrchr (line, '}');
    g_autoptr (JsonNode) event = last ? tpu_tree_from_json_bytes (line, last + 1 - line) : NULL;

    report_event (profile, event);
  }
  free (line);
  fclose (file);
}

void
tpu_ort_profile_free (TpuOrtProfile *profile)
{
  g_autoptr (GDir) folder = g_dir_open (profile->folder, 0, NULL);
  const gchar *name;

  /* A session that failed to load leaves a file too. */
  while (folder && (name = g_dir_read_name (folder))) {
    g_autofree gchar *path = g_build_filename (profile->folder, name, NULL);
    g_unlink (path);
  }
  g_rmdir (profile->folder);
  g_free (profile->folder);
  g_free (profile->path);
  g_free (profile);
}
