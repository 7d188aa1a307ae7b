/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Remembers each model's last results, so that what is drawn does not flicker on the frames that
 * the model skipped. For one thread at a time. */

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
 */
void tpu_memory_complete (TpuMemory *memory, TpuResults *shown, const TpuResults *results,
                          gint64 time, gint64 hold);

G_END_DECLS
