/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each axis is cut into strips, and a strip has a bit for each item that reaches into it. */

#include "tpu-box-index.h"

#define N_STRIPS 32
#define WORD_BITS 64
#define LAST_BIT (G_GUINT64_CONSTANT (1) << (WORD_BITS - 1))

/* For WORD_BITS items. */
typedef struct {
  guint64 columns[N_STRIPS], rows[N_STRIPS];
} Block;

struct _TpuBoxIndex {
  gfloat x, y, scale_x, scale_y;
  guint *found;
  guint n_blocks;
  Block blocks[];
};

/* Inclusive. */
typedef struct {
  guint left, right, top, bottom;
} Strips;

TpuBoxIndex *
tpu_box_index_new (const TpuBox *bounds, guint size)
{
  guint n_blocks = (size + WORD_BITS - 1) / WORD_BITS;
  TpuBoxIndex *index = g_malloc0 (sizeof *index + n_blocks * sizeof (Block));

  index->x = bounds->x;
  index->y = bounds->y;
  index->scale_x = N_STRIPS / MAX (bounds->width, 1);
  index->scale_y = N_STRIPS / MAX (bounds->height, 1);
  index->found = g_new (guint, size + 1);
  index->n_blocks = n_blocks;
  return index;
}

void
tpu_box_index_free (TpuBoxIndex *index)
{
  g_free (index->found);
  g_free (index);
}

static inline guint
find_strip (gfloat position)
{
  return position > 0 ? (guint) MIN (position, N_STRIPS - 1) : 0;
}

static inline Strips
find_strips (const TpuBoxIndex *index, const TpuBox *box)
{
  return (Strips){ find_strip ((box->x - index->x) * index->scale_x),
                   find_strip ((box->x + box->width - index->x) * index->scale_x),
                   find_strip ((box->y - index->y) * index->scale_y),
                   find_strip ((box->y + box->height - index->y) * index->scale_y) };
}

void
tpu_box_index_add (TpuBoxIndex *index, guint item, const TpuBox *box)
{
  const Strips strips = find_strips (index, box);
  Block *block = &index->blocks[item / WORD_BITS];
  guint64 bit = G_GUINT64_CONSTANT (1) << item % WORD_BITS;

  for (guint i = strips.left; i <= strips.right; i++)
    block->columns[i] |= bit;
  for (guint i = strips.top; i <= strips.bottom; i++)
    block->rows[i] |= bit;
}

/* Returns: the items in any of @strips from @first to @last. Up to four take no loop. */
static inline guint64
join (const guint64 *strips, guint first, guint last)
{
  const guint middle = (first + last) / 2;
  guint64 items = strips[first] | strips[middle] | strips[MIN (middle + 1, last)] | strips[last];

  for (guint i = first + 1; last > first + 3 && i < last; i++)
    items |= strips[i];
  return items;
}

const guint *
tpu_box_index_find (TpuBoxIndex *index, const TpuBox *box, guint *count)
{
  const Strips strips = find_strips (index, box);
  guint *found = index->found;

  for (guint i = 0; i < index->n_blocks; i++) {
    const Block *block = &index->blocks[i];
    guint64 bits = join (block->columns, strips.left, strips.right) &
                   join (block->rows, strips.top, strips.bottom);

    /* Most blocks have an item or two near, and a branch on those would be mispredicted. */
    for (guint j = 0; j < 2; j++, bits &= bits - 1) {
      *found = i * WORD_BITS + __builtin_ctzll (bits | LAST_BIT);
      found += bits != 0;
    }
    for (; bits; bits &= bits - 1)
      *found++ = i * WORD_BITS + __builtin_ctzll (bits);
  }
  *count = found - index->found;
  return index->found;
}
