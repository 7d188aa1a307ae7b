/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-log.h"
#include "support/tpu-test-leaks.h"

G_LOCK_DEFINE_STATIC (lines);
static GString *lines;

static void
keep_line (GstDebugCategory *category, GstDebugLevel level, const gchar *file,
           const gchar *function, gint line, GObject *object, GstDebugMessage *message,
           gpointer data)
{
  g_autofree gchar *base = g_path_get_basename (file);
  const gchar *name = GST_IS_OBJECT (object) ? GST_OBJECT_NAME (object) : "";

  G_LOCK (lines);
  g_string_append_printf (lines, "%s:%d <%s> %s (%s %s)\n", gst_debug_category_get_name (category),
                          level, name, gst_debug_message_get (message), base, function);
  G_UNLOCK (lines);
}

void
capture_debug_log (void)
{
  lines = g_string_new (NULL);
  test_set_log_function (keep_line, NULL);
  gst_debug_set_threshold_from_string ("tpu*:9", TRUE);
}

gchar *
take_debug_log (void)
{
  gchar *text;

  G_LOCK (lines);
  text = g_strdup (lines->str);
  g_string_truncate (lines, 0);
  G_UNLOCK (lines);
  return text;
}
