/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-password.h"

#include "base/tpu-error.h"
#include "store/tpu-secret.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* What minisign reads. */
#define MAX_PASSWORD 1022

gboolean
tpu_password_can_ask (void)
{
  return isatty (STDIN_FILENO);
}

static GBytes *
ask (const gchar *prompt)
{
  gchar *typed = getpass (prompt);
  gsize length = typed ? strlen (typed) : 0;
  gpointer data;
  GBytes *password = tpu_secret_new (length, &data);

  if (typed) {
    memcpy (data, typed, length);
    explicit_bzero (typed, length);
  }
  return password;
}

/* Not through stdio, whose buffer would keep a copy. */
static GBytes *
read_first_line (const gchar *path, GError **error)
{
  gint fd = g_str_equal (path, "-") ? dup (STDIN_FILENO) : open (path, O_RDONLY | O_CLOEXEC);
  gchar *text;
  g_autoptr (GBytes) room = tpu_secret_new (MAX_PASSWORD + 4, (gpointer *) &text);
  gssize count = -1;
  gsize length = 0, start;

  while (fd >= 0 && length < g_bytes_get_size (room) && (count = read (fd, text + length, 1)) > 0 &&
         text[length] != '\n' && text[length] != '\r')
    length++;
  /* The path is not quoted, in case the password itself was given. */
  if (count < 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_READ,
                 "Cannot read the password file: %s. Give the path of a file whose first line is "
                 "the password, or - for standard input.",
                 g_strerror (errno));
  if (fd >= 0)
    close (fd);
  start = tpu_line_start (room).text - text;
  return count < 0 ? NULL : g_bytes_new_from_bytes (room, start, length - start);
}

GBytes *
tpu_password_read (const gchar *path, gboolean is_new, GError **error)
{
  g_autoptr (GBytes) password = path ? read_first_line (path, error) : ask ("Password: ");
  g_autoptr (GBytes) again = NULL;

  if (!password)
    return NULL;
  if (g_bytes_get_size (password) > MAX_PASSWORD) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "The password is over the limit of %d bytes. Use a shorter one.", MAX_PASSWORD);
    return NULL;
  }
  if (is_new && g_bytes_get_size (password) == 0) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "The password is empty. Give one, or use --no-password.");
    return NULL;
  }
  again = is_new && !path ? ask ("Once more: ") : NULL;
  if (again && !g_bytes_equal (password, again)) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "The two passwords differ. Try again.");
    return NULL;
  }
  return g_steal_pointer (&password);
}
