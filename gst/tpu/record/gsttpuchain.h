/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A few of GStreamer's elements in a pipeline of their own, such as an encoder or a muxer. Their
 * errors and their pace do not reach the user's pipeline. One thread at a time. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct _GstTpuChain GstTpuChain;

/* Gets each buffer that leaves the chain by @pad, on the pushing thread or on an element's own. */
typedef void (*GstTpuChainFunc) (GstPad *pad, GstBuffer *buffer, gpointer user_data);

/* @description is written as for gst-launch. Returns: (transfer full) (nullable) */
GstTpuChain *gst_tpu_chain_new (const gchar *description, GstTpuChainFunc func, gpointer user_data,
                                GError **error);

/* What is still inside is dropped. */
void gst_tpu_chain_free (GstTpuChain *chain);

/* @buffer: (transfer full): its timestamps are running times
 * @wants_key: whether to ask an encoder to make it a key frame */
gboolean gst_tpu_chain_push (GstTpuChain *chain, GstCaps *caps, GstBuffer *buffer,
                             gboolean wants_key, GError **error);

/* Waits until all has come out. Nothing can be pushed afterwards. */
gboolean gst_tpu_chain_finish (GstTpuChain *chain, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstTpuChain, gst_tpu_chain_free)

G_END_DECLS
