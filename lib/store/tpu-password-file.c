/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-password-file.h"

#include "base/tpu-error.h"
#include "tpu-file.h"

#include <string.h>

/* MQTT takes no longer password than this. */
#define MAX_LENGTH 65535

gchar *
tpu_password_file_read (const gchar *path, GError **error)
{
  static const gchar bom[] = "\xef\xbb\xbf";
  g_autoptr (GBytes) bytes = tpu_file_read (path, "password file", MAX_LENGTH, error);
  g_autofree gchar *password = NULL;
  const gchar *data;
  gsize size;

  if (!bytes)
    return NULL;
  data = g_bytes_get_data (bytes, &size);
  if (size >= strlen (bom) && memcmp (data, bom, strlen (bom)) == 0) {
    data += strlen (bom);
    size -= strlen (bom);
  }
  for (; size > 0 && (*data == '\n' || *data == '\r'); size--)
    data++;
  while (size > 0 && (data[size - 1] == '\n' || data[size - 1] == '\r'))
    size--;

  password = g_strndup (data, size);
  if (size == 0 || strcspn (password, "\r\n") != size) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The password file '%s' must have the password alone, on one line, in UTF-8.",
                 path);
    return NULL;
  }
  return g_steal_pointer (&password);
}
