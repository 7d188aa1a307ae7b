/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A profile in Chrome's trace format, which Perfetto opens: lanes for each device and each stream.
 * All who open one path share the trace. Safe from any thread. */

#pragma once

#include "gsttpuframerequest.h"

G_BEGIN_DECLS

typedef struct _GstTpuTrace GstTpuTrace;

/* Returns: (transfer full) (nullable) */
GstTpuTrace *gst_tpu_trace_open (const gchar *path, GError **error);
GstTpuTrace *gst_tpu_trace_ref (GstTpuTrace *trace);

/* The last one ends the file. Perfetto opens it before that too. */
void gst_tpu_trace_unref (GstTpuTrace *trace);

/* Adds a request that is done. Returns: FALSE for the first write that fails; later ones are
 * dropped
 */
gboolean gst_tpu_trace_add_request (GstTpuTrace *trace, const gchar *stream,
                                    const TpuFrameRequest *request, GError **error);

/* Returns: what makes a model add its operators to @trace */
TpuProfiler gst_tpu_trace_get_profiler (GstTpuTrace *trace);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstTpuTrace, gst_tpu_trace_unref)

G_END_DECLS
