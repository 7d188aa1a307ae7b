/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Aligned, pooled, reference-counted memory for one layer. */

#pragma once

#include "tpu-layer.h"

G_BEGIN_DECLS

/* The fields are read-only; the memory at @data is its producer's to write. */
typedef struct {
  TpuLayer layer; /* with this tensor's own shape, in which no dimension is free */
  gpointer data;
  gsize size;
} TpuTensor;

/* Keeps the memory of released tensors for the next ones. Safe from any thread. */
typedef struct _TpuTensorPool TpuTensorPool;

TpuTensorPool *tpu_tensor_pool_new (void);

/* Tensors from @pool stay valid. */
void tpu_tensor_pool_unref (TpuTensorPool *pool);

/**
 * tpu_tensor_new:
 * @pool: (nullable): where the memory comes from and returns to
 * @shape: (nullable): the tensor's shape, if not @layer's
 *
 * Returns: (transfer full) (nullable): a tensor whose content is undefined
 */
TpuTensor *tpu_tensor_new (TpuTensorPool *pool, const TpuLayer *layer, const TpuShape *shape,
                           GError **error);

#define TPU_TENSOR_MAX_KEY 128

/**
 * tpu_tensor_new_for_key:
 * @key: (array length=key_size): names content that is worth keeping, such as letterbox bars
 * @kept: (out): whether the memory is as it was when tpu_tensor_set_key() was given @key
 *
 * As tpu_tensor_new(), but prefers memory that has @key. Every new tensor starts without a key, so
 * one whose producer fails half way, or knows nothing of keys, is never taken for a kept one.
 *
 * Returns: (transfer full) (nullable)
 */
TpuTensor *tpu_tensor_new_for_key (TpuTensorPool *pool, const TpuLayer *layer,
                                   const TpuShape *shape, gconstpointer key, gsize key_size,
                                   gboolean *kept, GError **error);

/* For the producer, once it has written @tensor and before it shares it. Nothing may write the
 * memory afterwards. @key, of up to TPU_TENSOR_MAX_KEY bytes, is copied. */
void tpu_tensor_set_key (TpuTensor *tensor, gconstpointer key, gsize key_size);

/**
 * tpu_tensor_new_wrapped:
 * @shape: (nullable): the tensor's shape, if not @layer's
 * @capacity: the bytes at @data. A run uses them in place if @data is aligned to, and followed by,
 *   TPU_TENSOR_ALIGN bytes, and copies them otherwise.
 * @notify: (nullable): called with @user_data when the tensor is freed; not if this fails
 *
 * Returns: (transfer full) (nullable)
 */
TpuTensor *tpu_tensor_new_wrapped (const TpuLayer *layer, const TpuShape *shape, gpointer data,
                                   gsize capacity, GDestroyNotify notify, gpointer user_data,
                                   GError **error);

/* Returns: (transfer full): element @index along the first dimension, in @tensor's own memory */
TpuTensor *tpu_tensor_slice (TpuTensor *tensor, guint index);

TpuTensor *tpu_tensor_ref (TpuTensor *tensor);
void tpu_tensor_unref (TpuTensor *tensor);

/* Whether a back end may use the memory in place. */
gboolean tpu_tensor_is_bindable (const TpuTensor *tensor);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuTensor, tpu_tensor_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuTensorPool, tpu_tensor_pool_unref)

G_END_DECLS
