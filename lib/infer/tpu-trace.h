/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A profile in Chrome's trace format, which Perfetto opens: lanes for each device and each stream.
 * All who open one path share the trace. Safe from any thread. */

#pragma once

#include "tpu-frame-request.h"

G_BEGIN_DECLS

typedef struct _TpuTrace TpuTrace;

/* Returns: (transfer full) (nullable) */
TpuTrace *tpu_trace_open (const gchar *path, GError **error);
TpuTrace *tpu_trace_ref (TpuTrace *trace);

/* The last one ends the file. Perfetto opens it before that too. */
void tpu_trace_unref (TpuTrace *trace);

/* Adds a task that is done. Returns: FALSE for the first write that fails; later ones are dropped
 */
gboolean tpu_trace_add_task (TpuTrace *trace, const gchar *stream, const TpuFrameRequest *task,
                             GError **error);

/* Returns: what makes a model add its operators to @trace */
TpuProfiler tpu_trace_get_profiler (TpuTrace *trace);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuTrace, tpu_trace_unref)

G_END_DECLS
