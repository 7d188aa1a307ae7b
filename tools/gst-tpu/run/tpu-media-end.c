/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-media-end.h"

#include <gst/gst.h>
#include <stdio.h>
#include <string.h>

/* The longest header of a part: an MP4 box with a size of 64 bits. */
#define HEAD_SIZE 16

/* The file is not mapped, since it may shrink meanwhile. What is past its end reads as zeros.
 * Returns: whether there are at least @least bytes */
static gboolean
read_head (FILE *file, guint64 at, guint8 head[HEAD_SIZE], gsize least)
{
  memset (head, 0, HEAD_SIZE);
  return fseeko (file, (off_t) at, SEEK_SET) == 0 && fread (head, 1, HEAD_SIZE, file) >= least;
}

/* Only the boxes with frames count, since cameras append all manner of things. */
static gboolean
mp4_lacks_end (FILE *file, guint64 size)
{
  guint8 head[HEAD_SIZE];

  for (guint64 at = 0, length; read_head (file, at, head, 8); at += length) {
    length = GST_READ_UINT32_BE (head);
    if (length == 1)
      length = GST_READ_UINT64_BE (head + 8);
    if (length < 8)
      return FALSE;
    if (length > size - at)
      return memcmp (head + 4, "mdat", 4) == 0 || memcmp (head + 4, "moof", 4) == 0;
  }
  return FALSE;
}

/* A writer that cannot seek leaves a size of all ones. */
static gboolean
riff_lacks_end (FILE *file, guint64 size)
{
  guint8 head[HEAD_SIZE];

  for (guint64 at = 0, length; read_head (file, at, head, 8) && memcmp (head, "RIFF", 4) == 0;
       at += 8 + length + length % 2) {
    length = GST_READ_UINT32_LE (head + 4);
    if (at + 8 + length > size)
      return length != G_MAXUINT32;
  }
  return FALSE;
}

/* The file is a header and a segment, each with an id of 4 bytes and a size of 1 to 8. The size is
 * all ones in a live recording. */
static gboolean
matroska_lacks_end (FILE *file, guint64 size)
{
  guint8 head[HEAD_SIZE];
  guint64 at = 0;

  for (guint i = 0; i < 2 && read_head (file, at, head, 12) && head[4] != 0; i++) {
    guint width = 9 - g_bit_storage (head[4]);
    guint64 unknown = (G_GUINT64_CONSTANT (1) << 7 * width) - 1;
    guint64 length = GST_READ_UINT64_BE (head + 4) >> 8 * (8 - width) & unknown;

    if (length == unknown)
      return FALSE;
    at += 4 + width + length;
  }
  return at > size;
}

static gboolean
lacks_end (FILE *file)
{
  off_t size = fseeko (file, 0, SEEK_END) == 0 ? ftello (file) : -1;
  guint8 head[HEAD_SIZE];

  if (size < 0 || !read_head (file, 0, head, 8))
    return FALSE;
  if (memcmp (head, "RIFF", 4) == 0)
    return riff_lacks_end (file, size);
  if (memcmp (head, "\x1a\x45\xdf\xa3", 4) == 0)
    return matroska_lacks_end (file, size);
  return memcmp (head + 4, "ftyp", 4) == 0 && mp4_lacks_end (file, size);
}

gboolean
tpu_media_lacks_end (const gchar *path)
{
  FILE *file = fopen (path, "rbe");
  gboolean is_short = file && lacks_end (file);

  if (file)
    fclose (file);
  return is_short;
}
