/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Remembers each model's last results, so that what is drawn does not flicker, and what is hidden
 * does not show, on the frames that the model skipped. For one thread at a time. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

typedef struct _TpuMemory TpuMemory;

TpuMemory *tpu_memory_new (void);
void tpu_memory_free (TpuMemory *memory);
void tpu_memory_clear (TpuMemory *memory);

/**
 * tpu_memory_complete:
 * @shown: gets @results scaled to its own frame, and for each model that has none in them, its last
 * @time: when the frame is shown, in nanoseconds
 * @hold: for how long results stand in, unless the scene is still; negative for ever
 * @must_hide: they stand in for ever, and also for a track that is no longer carried
 *
 * Returns: %FALSE if a model that the frame went through has nothing to show for it
 */
gboolean tpu_memory_complete (TpuMemory *memory, TpuResults *shown, const TpuResults *results,
                              gint64 time, gint64 hold, gboolean must_hide);

G_END_DECLS
