/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each axis is cut into strips, and a strip has a bit for each item that reaches into it. */

#include "tpu-box-index.h"

#define N_STRIPS 32
#define WORD_BITS (8 * sizeof (gulong))

/* For WORD_BITS items. */
typedef struct {
  gulong columns[N_STRIPS], rows[N_STRIPS];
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
  index->found = g_new (guint, size);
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
  gulong bit = 1ul << item % WORD_BITS;

  for (guint i = strips.left; i <= strips.right; i++)
    block->columns[i] |= bit;
  for (guint i = strips.top; i <= strips.bottom; i++)
    block->rows[i] |= bit;
}

const guint *
tpu_box_index_find (TpuBoxIndex *index, const TpuBox *box, guint *count)
{
  const Strips strips = find_strips (index, box);
  guint n_found = 0;

  for (guint i = 0; i < index->n_blocks; i++) {
    gulong across = 0, down = 0;

    for (guint j = strips.left; j <= strips.right; j++)
      across |= index->blocks[i].columns[j];
    for (guint j = strips.top; j <= strips.bottom; j++)
      down |= index->blocks[i].rows[j];
    for (gulong bits = across & down; bits; bits &= bits - 1)
      index->found[n_found++] = i * WORD_BITS + __builtin_ctzl (bits);
  }
  *count = n_found;
  return index->found;
}
