/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds the boxes that lie near another, so that a crowd is not compared pair by pair. For one
 * thread at a time. */

#pragma once

#include "tpu-results.h"

G_BEGIN_DECLS

typedef struct _TpuBoxIndex TpuBoxIndex;

/* Returns: (transfer full): an index for items numbered below @size. Boxes may lie outside @bounds,
 * but are not told apart there. */
TpuBoxIndex *tpu_box_index_new (const TpuBox *bounds, guint size);
void tpu_box_index_free (TpuBoxIndex *index);

/* Adding an @item again makes it cover both boxes. */
void tpu_box_index_add (TpuBoxIndex *index, guint item, const TpuBox *box);

/**
 * tpu_box_index_find:
 * @count: (out): how many there are
 *
 * Returns: (transfer none): every item that @box touches, and some that are near it, in rising
 *   order. The list lasts until the next call.
 */
const guint *tpu_box_index_find (TpuBoxIndex *index, const TpuBox *box, guint *count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuBoxIndex, tpu_box_index_free)

G_END_DECLS
