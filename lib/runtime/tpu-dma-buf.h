/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Another device's memory, reached through a file descriptor. */

#pragma once

#include "tpu-tensor.h"

G_BEGIN_DECLS

/* A DMA-BUF, or any other descriptor that can be mapped and has a size. Safe from any thread. */
typedef struct _TpuDmaBuf TpuDmaBuf;

/**
 * tpu_dma_buf_register:
 * @fd: stays the caller's, who may close it at once
 * @writable: whether its tensors may be written, as outputs are
 *
 * Maps all of @fd, once for all its tensors.
 *
 * Returns: (transfer full) (nullable)
 */
TpuDmaBuf *tpu_dma_buf_register (gint fd, gboolean writable, GError **error);

/* Its tensors stay valid, and the last of them ends the mapping. */
void tpu_dma_buf_deregister (TpuDmaBuf *buffer);

/* Waits for the devices that are using @buffer, and makes it the CPU's until the access is ended.
 * Returns: (transfer none) (nullable): its @size bytes, which stay mapped until then */
guint8 *tpu_dma_buf_begin_access (TpuDmaBuf *buffer, gsize *size, GError **error);
void tpu_dma_buf_end_access (TpuDmaBuf *buffer);

/**
 * tpu_tensor_new_dma_buf:
 * @shape: (nullable): the tensor's shape, if not @layer's
 * @offset: where it starts in @buffer. tpu_tensor_new_wrapped() says when it is used in place.
 *
 * The tensor's life is one access, so make a tensor for each run.
 *
 * Returns: (transfer full) (nullable)
 */
TpuTensor *tpu_tensor_new_dma_buf (const TpuLayer *layer, const TpuShape *shape, TpuDmaBuf *buffer,
                                   gsize offset, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuDmaBuf, tpu_dma_buf_deregister)

G_END_DECLS
