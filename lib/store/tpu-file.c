/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-file.h"

#include "base/tpu-error.h"
#include "tpu-address.h"
#include "tpu-secret.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

G_LOCK_DEFINE_STATIC (observer);
static TpuFileReadFunc observer;
static gpointer observer_data;

void
tpu_file_observe_reads (TpuFileReadFunc func, gpointer user_data)
{
  G_LOCK (observer);
  observer = func;
  observer_data = user_data;
  G_UNLOCK (observer);
}

static GBytes *
refuse (GError **error, TpuError code, const gchar *what, const gchar *path, const gchar *cause,
        const gchar *cure)
{
  g_autofree gchar *shown = tpu_address_show_if_uri (path);
  g_autofree gchar *name = g_filename_display_name (shown);

  g_set_error (error, TPU_ERROR, code, "Cannot read the %s '%s': %s. %s", what, name, cause, cure);
  return NULL;
}

GBytes *
tpu_file_read (const gchar *path, const gchar *what, gsize limit, GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autoptr (GBytes) bytes = NULL;
  GStatBuf status;
  gchar *data;
  gsize size;

  if (g_stat (path, &status) != 0 || g_access (path, R_OK) != 0) {
    gboolean absent = errno == ENOENT || errno == ENOTDIR;

    return refuse (error, absent ? TPU_ERROR_NOT_FOUND : TPU_ERROR_READ, what, path,
                   g_strerror (errno),
                   absent ? "Check the path; a relative one starts at the current folder."
                          : "Make it readable by this user.");
  }
  /* A pipe or a device could block, or never end. */
  if (!S_ISREG (status.st_mode))
    return refuse (error, TPU_ERROR_READ, what, path,
                   S_ISDIR (status.st_mode) ? "it is a folder" : "it is not a regular file",
                   "Give the path of the file itself.");
  if ((guint64) status.st_size > limit) {
    g_autofree gchar *most = g_format_size_full (limit, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree gchar *text = g_strdup_printf ("it is over the limit of %s", most);

    return refuse (error, TPU_ERROR_LIMIT, what, path, text, "Check that it is the right file.");
  }

  G_LOCK (observer);
  if (observer)
    observer (path, observer_data);
  G_UNLOCK (observer);

  if (!g_file_get_contents (path, &data, &size, &cause))
    return refuse (error, TPU_ERROR_READ, what, path, cause->message,
                   cause->code == G_FILE_ERROR_NOMEM ? "Free some memory, or use a larger machine."
                                                     : "Check the file and its disk.");
  bytes = g_bytes_new_take (data, size);
  if (size == 0)
    return refuse (error, TPU_ERROR_READ, what, path, "it is empty", "Copy or download it again.");
  return g_steal_pointer (&bytes);
}

GBytes *
tpu_file_read_secret (const gchar *path, const gchar *what, GError **error)
{
  g_autoptr (GBytes) plain = NULL;
  GBytes *secret;
  gpointer data;

  if (!g_file_test (path, G_FILE_TEST_EXISTS) &&
      g_regex_match_simple ("(?m)^\\s*([0-9a-fA-F]{64}|[A-Za-z0-9+/]{43,}=)\\s*$", path,
                            G_REGEX_RAW, 0)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_NOT_FOUND,
                 "What was given as the path of the %s looks like a key. Save it in a file that "
                 "only this user can read, and give the path of that.",
                 what);
    return NULL;
  }
  if (!(plain = tpu_file_read (path, what, TPU_MAX_KEY_FILE_SIZE, error)))
    return NULL;
  secret = tpu_secret_new (g_bytes_get_size (plain), &data);
  memcpy (data, g_bytes_get_data (plain, NULL), g_bytes_get_size (plain));
  sodium_memzero ((gpointer) g_bytes_get_data (plain, NULL), g_bytes_get_size (plain));
  return secret;
}
