/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads the body of an inference reply, in pieces of any size, straight into a run's outputs. Any
 * bytes may be given. One thread at a time. */

#pragma once

#include "tpu-kserve-metadata.h"

G_BEGIN_DECLS

typedef struct _TpuKserveReply TpuKserveReply;

/* @outputs, of TpuLayer, must outlive it. Returns: (transfer full) */
TpuKserveReply *tpu_kserve_reply_new (const GArray *outputs);
void tpu_kserve_reply_free (TpuKserveReply *self);

/**
 * tpu_kserve_reply_begin:
 * @json_size: (nullable): the value of the header Inference-Header-Content-Length
 * @body_size: that of Content-Length, or -1
 *
 * Starts a reply, whatever became of the last one. After an error only this may be called.
 */
gboolean tpu_kserve_reply_begin (TpuKserveReply *self, TpuRun *run, const gchar *json_size,
                                 gint64 body_size, GError **error);
gboolean tpu_kserve_reply_feed (TpuKserveReply *self, const gchar *data, gsize size,
                                GError **error);

/* Returns: whether each wanted output has been written whole */
gboolean tpu_kserve_reply_end (TpuKserveReply *self, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuKserveReply, tpu_kserve_reply_free)

G_END_DECLS
