/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-secrets.h"

#include "store/tpu-address.h"

#include <gst/gst.h>
#include <stdio.h>
#include <string.h>

/* Those of which a part is hidden. */
static GPtrArray *addresses;

/* One address may be the start of another. */
static gint
longest_first (gconstpointer a, gconstpointer b)
{
  return (gint) strlen (*(gchar *const *) b) - (gint) strlen (*(gchar *const *) a);
}

void
tpu_secrets_note (gchar **args)
{
  addresses = g_ptr_array_new ();
  for (; *args; args++) {
    gchar *uri = strstr (*args, "://"), *equals = strchr (*args, '=');
    /* The address may be the value in --option=VALUE or NAME=VALUE. */
    gchar *word = uri && equals && equals < uri ? equals + 1 : *args;
    g_autofree gchar *shown = uri ? tpu_address_show (word) : NULL;

    if (uri && !g_str_equal (shown, word) && !g_str_has_prefix (word, "file://"))
      g_ptr_array_add (addresses, word);
  }
  g_ptr_array_sort (addresses, longest_first);
}

gchar *
tpu_secrets_hide (const gchar *text)
{
  GString *result = g_string_new (text);

  for (guint i = 0; addresses && i < addresses->len; i++) {
    g_autofree gchar *shown = tpu_address_show (addresses->pdata[i]);

    g_string_replace (result, addresses->pdata[i], shown, 0);
  }
  return g_string_free (result, FALSE);
}

static void
log_without_secrets (GstDebugCategory *category, GstDebugLevel level, const gchar *file,
                     const gchar *function, gint line, GObject *object, GstDebugMessage *message,
                     gpointer to)
{
  g_autofree gchar *whole = NULL, *text = NULL;
  gchar *login;

  if (level > gst_debug_category_get_threshold (category))
    return;
  whole = gst_debug_log_get_line (category, level, file, function, line, object, message);
  /* A request's headers have the password in base64, or a digest of it. */
  if ((login = strstr (whole, "Basic ")) || (login = strstr (whole, "Digest ")))
    g_strlcpy (login, TPU_HIDDEN "\n", strlen (login) + 1);
  text = tpu_secrets_hide (whole);
  for (guint i = 0; i < addresses->len; i++) {
    g_autofree gchar *before = text;

    text = tpu_address_hide_in (before, addresses->pdata[i]);
  }
  fputs (text, to);
  fflush (to);
}

void
tpu_secrets_guard_debug_log (void)
{
  const gchar *path = g_getenv ("GST_DEBUG_FILE");
  static FILE *file;

  if (addresses->len == 0)
    return;
  if (path && *path)
    file = g_str_equal (path, "-") ? stdout : fopen (path, "ae");
  gst_debug_remove_log_function (gst_debug_log_default);
  gst_debug_add_log_function (log_without_secrets, file ? file : stderr, NULL);
}
