/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-copy-mark.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "Drawn by gst-tpu"
#define PNG_END "\0\0\0\0IEND\xae\x42\x60\x82"
#define JPEG_END "\xff\xd9"
#define MAX_ENDING 64

typedef struct {
  const gchar *data;
  gsize size;
} Ending;

#define ENDING(text)                                                                               \
  {                                                                                                \
    text, sizeof (text) - 1                                                                        \
  }

/* The mark is a text chunk with its checksum, a comment segment, or a box of free space. */
static const struct {
  Ending plain, marked;
} endings[TPU_N_COPY_KINDS] = {
  [TPU_COPY_PNG] = { ENDING (PNG_END),
                     ENDING ("\0\0\0\030tEXtComment\0" MARK "\xc1\xb1\x06\xb8" PNG_END) },
  [TPU_COPY_JPEG] = { ENDING (JPEG_END), ENDING ("\xff\xfe\0\022" MARK JPEG_END) },
  [TPU_COPY_VIDEO] = { ENDING (""), ENDING ("\0\0\0\030free" MARK) },
};

/* Returns: where @ending begins, or -1 if the file does not end with it */
static off_t
find_ending (gint fd, const Ending *ending)
{
  off_t at = lseek (fd, -(off_t) ending->size, SEEK_END);
  gchar tail[MAX_ENDING];

  return at >= 0 && read (fd, tail, ending->size) == (gssize) ending->size &&
                 memcmp (tail, ending->data, ending->size) == 0
             ? at
             : -1;
}

gboolean
tpu_copy_mark (gint fd, TpuCopyKind kind)
{
  const Ending *marked = &endings[kind].marked;
  off_t at = find_ending (fd, &endings[kind].plain);

  if (at < 0)
    at = lseek (fd, 0, SEEK_END);
  return pwrite (fd, marked->data, marked->size, at) == (gssize) marked->size;
}

gboolean
tpu_copy_may_replace (const gchar *path, TpuCopyKind kind)
{
  struct stat status;
  gboolean is_marked;
  gint fd;

  if (lstat (path, &status) != 0)
    return TRUE;
  if (!S_ISREG (status.st_mode) || (fd = open (path, O_RDONLY | O_CLOEXEC)) < 0)
    return FALSE;
  is_marked = find_ending (fd, &endings[kind].marked) >= 0;
  close (fd);
  return is_marked;
}
