/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-output.h"

#include "base/tpu-error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The locks are on bytes that no file reaches, since on SMB a lock keeps readers out. */
#define CLAIM_BYTE (G_MAXINT64 - 4)
#define TURN_BYTE (G_MAXINT64 - 2)

#define HEAD_SIZE 4096

static const struct {
  const gchar *what;
  const gchar *start;   /* a crash may have left only a part of this */
  const gchar *content; /* a pattern that the head of such a file matches */
  const gchar *name;    /* a pattern for its name */
} kinds[] = {
  [TPU_OUTPUT_RESULTS] = { "results", TPU_OUTPUT_RESULTS_START "1,\"stream\":",
                           "(?m)^\\{\"version\": ?\\d+, ?\"stream\":", "(?i)\\.(jsonl|ndjson)$" },
  [TPU_OUTPUT_TRACE] = { "a trace", "[\n]\n", "^\\[\n\\{\"ph\":", "(?i)trace[^/]*\\.json$" },
};

static gboolean
is_text (const gchar *head)
{
  const gchar *end;

  /* The head may end in the middle of a character. */
  return (g_utf8_validate (head, -1, &end) ||
          g_utf8_get_char_validated (end, -1) == (gunichar) -2) &&
         !g_regex_match_simple ("[\\x01-\\x08\\x0e-\\x1a]", head, G_REGEX_RAW, 0);
}

static gboolean
is_ours (const gchar *path, TpuOutputKind kind, const gchar *head, gsize size)
{
  const gchar *text = head;

  /* A power cut can leave zeros in place of what was written last. */
  while (text < head + size && !*text)
    text++;
  if (size == 0 || (*text && g_str_has_prefix (kinds[kind].start, text)))
    return TRUE;
  return is_text (text) && (g_regex_match_simple (kinds[kind].content, text, G_REGEX_RAW, 0) ||
                            g_regex_match_simple (kinds[kind].name, path, G_REGEX_RAW, 0));
}

gboolean
tpu_output_check_ours (const gchar *path, TpuOutputKind kind, GError **error)
{
  g_autofree gchar *name = g_filename_display_name (path);
  gchar head[HEAD_SIZE + 1] = { 0 };
  gssize size;
  gint fd;

  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return TRUE;
  fd = open (path, O_RDONLY | O_CLOEXEC);
  size = fd >= 0 ? read (fd, head, HEAD_SIZE) : -1;
  if (size < 0 && errno != ENOENT)
    g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
                 "Cannot write to '%s': %s. Choose a file that this user may read and write.", name,
                 g_strerror (errno));
  else if (size < 0 || is_ours (path, kind, head, size))
    size = 0;
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
                 "Cannot write to '%s': it holds something other than %s, and is left as it is. "
                 "Choose another name, or delete the file first.",
                 name, kinds[kind].what);
  if (fd >= 0)
    close (fd);
  return size == 0;
}

/* Returns: %FALSE only if another's lock is in the way */
static gboolean
set_lock (gint fd, gint command, gshort type, off_t byte)
{
  struct flock lock = { .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };

  while (fcntl (fd, command, &lock) != 0) {
    if (errno != EINTR)
      return errno != EAGAIN && errno != EACCES;
  }
  return TRUE;
}

gboolean
tpu_output_claim (gint fd, gboolean alone)
{
  return set_lock (fd, F_OFD_SETLK, alone ? F_WRLCK : F_RDLCK, CLAIM_BYTE);
}

gboolean
tpu_output_is_shared (gint fd)
{
  struct flock lock = {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = CLAIM_BYTE, .l_len = 1
  };

  return fcntl (fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* A turn belongs to the process, since processes that inherit a pipe share its description. */
gboolean
tpu_output_begin_turn (gint fd, gboolean wait)
{
  return set_lock (fd, wait ? F_SETLKW : F_SETLK, F_WRLCK, TURN_BYTE);
}

void
tpu_output_end_turn (gint fd)
{
  set_lock (fd, F_SETLK, F_UNLCK, TURN_BYTE);
}
