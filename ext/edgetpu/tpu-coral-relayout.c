/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-coral-relayout.h"

#include <string.h>

/* From here on memcpy() is worth its call. */
#define LONG_PIECE 256

typedef guint8 Block __attribute__ ((vector_size (TPU_CORAL_RELAYOUT_SLACK)));

/* @count pieces of @length bytes, @stride apart, that follow each other in plain order. */
typedef struct {
  guint32 from, length, count, stride;
} Run;

struct _TpuCoralRelayout {
  GArray *runs;
  gsize size;
};

TpuCoralRelayout *
tpu_coral_relayout_new (void)
{
  TpuCoralRelayout *relayout = g_new0 (TpuCoralRelayout, 1);

  relayout->runs = g_array_new (FALSE, FALSE, sizeof (Run));
  return relayout;
}

void
tpu_coral_relayout_free (TpuCoralRelayout *relayout)
{
  g_array_unref (relayout->runs);
  g_free (relayout);
}

static gboolean
extend (Run *run, guint32 from, guint32 length)
{
  if (run->count == 1 && from == run->from + run->length) {
    run->length += length;
    return TRUE;
  }
  if (length != run->length || from <= run->from ||
      (run->count > 1 && from != run->from + run->count * run->stride))
    return FALSE;
  if (run->count++ == 1)
    run->stride = from - run->from;
  return TRUE;
}

void
tpu_coral_relayout_add (TpuCoralRelayout *relayout, guint32 from, guint32 length)
{
  GArray *runs = relayout->runs;

  if (runs->len == 0 || !extend (&g_array_index (runs, Run, runs->len - 1), from, length))
    g_array_append_vals (runs, (&(Run){ from, length, 1, 0 }), 1);
  relayout->size += length;
}

static Block
get_mask (guint flip)
{
  Block mask = { 0 };

  for (guint i = flip; flip > 0 && i <= sizeof mask; i += flip)
    mask[i - 1] = 0x80;
  return mask;
}

/* Rounds @size up to whole blocks. */
static inline void
copy_blocks (guint8 *to, const guint8 *from, gsize size, Block mask)
{
#pragma GCC unroll 4
  for (gsize i = 0; i < size; i += sizeof (Block)) {
    Block block;

    memcpy (&block, from + i, sizeof block);
    block ^= mask;
    memcpy (to + i, &block, sizeof block);
  }
}

void
tpu_coral_copy (guint8 *to, const guint8 *from, gsize size, guint flip)
{
  gsize whole = size - size % sizeof (Block);
  Block mask;

  if (flip == 0) {
    memcpy (to, from, size);
    return;
  }
  mask = get_mask (flip);
  copy_blocks (to, from, whole, mask);
  for (gsize i = whole; i < size; i++)
    to[i] = from[i] ^ mask[i - whole];
}

/* Inlined with a constant @size, the loop over a piece's blocks goes away. */
static inline void
copy_pieces (guint8 *to, const guint8 *from, Run run, guint count, gsize size, Block mask)
{
  for (guint i = 0; i < count; i++, to += run.length, from += run.stride)
    copy_blocks (to, from, size, mask);
}

void
tpu_coral_relayout_apply (const TpuCoralRelayout *relayout, guint flip, const guint8 *tiled,
                          guint8 *plain)
{
  const guint8 *end = plain + relayout->size;
  const Block mask = get_mask (flip);

  for (guint i = 0; i < relayout->runs->len; i++) {
    const Run run = g_array_index (relayout->runs, Run, i);
    const guint8 *from = tiled + run.from;
    guint rough = flip > 0 || run.length < LONG_PIECE ? run.count : 0;

    /* What a rough copy writes past its piece, the next one overwrites. */
    while (rough > 0 && (gsize) (end - plain) < rough * run.length + sizeof (Block))
      rough--;
    if (run.length <= sizeof (Block))
      copy_pieces (plain, from, run, rough, sizeof (Block), mask);
    else if (run.length <= 2 * sizeof (Block))
      copy_pieces (plain, from, run, rough, 2 * sizeof (Block), mask);
    else if (run.length <= 3 * sizeof (Block))
      copy_pieces (plain, from, run, rough, 3 * sizeof (Block), mask);
    else
      copy_pieces (plain, from, run, rough, run.length, mask);
    for (guint piece = rough; piece < run.count; piece++)
      tpu_coral_copy (plain + piece * run.length, from + piece * run.stride, run.length, flip);
    plain += run.count * run.length;
  }
}
