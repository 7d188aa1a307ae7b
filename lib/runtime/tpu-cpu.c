/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-cpu.h"

#include <sched.h>
#include <string.h>

/* Returns: word @index of the file as a number; 0 if it is absent, or a word such as "max" */
static gint64
read_number (const gchar *folder, const gchar *name, guint index)
{
  g_autofree gchar *path = g_build_filename (folder, name, NULL);
  g_autofree gchar *text = NULL;
  g_auto (GStrv) words = NULL;

  if (!g_file_get_contents (path, &text, NULL, NULL))
    return 0;
  words = g_strsplit (text, " ", 0);
  return index < g_strv_length (words) ? g_ascii_strtoll (words[index], NULL, 10) : 0;
}

static guint
read_folder_quota (const gchar *folder, gboolean unified)
{
  gint64 quota = read_number (folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
  gint64 period = read_number (folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified ? 1 : 0);

  return quota > 0 && period > 0 ? MIN ((quota - 1) / period + 1, G_MAXUINT) : G_MAXUINT;
}

guint
tpu_cpu_read_quota (const gchar *membership, const gchar *root)
{
  g_autofree gchar *text = NULL;
  g_auto (GStrv) lines = NULL;
  guint cores = G_MAXUINT;

  if (!g_file_get_contents (membership, &text, NULL, NULL))
    return cores;
  lines = g_strsplit (text, "\n", 0);
  for (gchar **line = lines; *line; line++) {
    /* id:controllers:path, with no controllers in version 2 */
    g_auto (GStrv) fields = g_strsplit (*line, ":", 3);
    g_auto (GStrv) controllers = NULL;
    gboolean unified;

    if (g_strv_length (fields) != 3)
      continue;
    unified = fields[1][0] == '\0';
    controllers = g_strsplit (fields[1], ",", 0);
    if (!unified && !g_strv_contains ((const gchar *const *) controllers, "cpu"))
      continue;
    for (gchar *end = strchr (fields[2], '\0'); end; end = strrchr (fields[2], '/')) {
      g_autofree gchar *folder = NULL;
      guint quota;

      *end = '\0';
      folder = g_build_filename (root, fields[1], fields[2], NULL);
      quota = read_folder_quota (folder, unified);
      cores = MIN (cores, quota);
    }
  }
  return cores;
}

guint
tpu_cpu_count_cores (void)
{
  guint quota = tpu_cpu_read_quota ("/proc/self/cgroup", "/sys/fs/cgroup");
  guint cores = g_get_num_processors ();
  cpu_set_t allowed;

  /* GLib reads the mask only from 2.80 on. */
  if (sched_getaffinity (0, sizeof allowed, &allowed) == 0)
    cores = CPU_COUNT (&allowed);
  return MIN (cores, quota);
}

gint64
tpu_cpu_get_delay (void)
{
  return read_number ("/proc/thread-self", "schedstat", 1);
}
