/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One run on an instance: puts batch elements together, and hands the outputs back out. */

#pragma once

#include "tpu-request.h"

G_BEGIN_DECLS

struct _TpuWorker;

/**
 * tpu_run_next:
 * @worker: with filled requests of one model; one whose run fails gets the error. It holds an
 *   instance, unless its pool has graphs.
 *
 * Runs as many of the elements that are left as the model takes at once.
 *
 * Returns: whether any are still left
 */
gboolean tpu_run_next (struct _TpuWorker *worker);

/* The functions of TpuHost that concern a run. */
gpointer tpu_run_get_output (TpuRun *base, guint index, const TpuShape *shape, gsize *size,
                             GError **error);
void tpu_run_add_event (TpuRun *base, TpuEventKind kind, gint64 submitted, gint64 completed);
gboolean tpu_run_is_cancelled (TpuRun *base);
gboolean tpu_run_package (TpuRun *base, gpointer const *inputs, gpointer const *outputs,
                          GError **error);

G_END_DECLS
