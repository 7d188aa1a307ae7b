/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tensor.h"

#include "base/tpu-error.h"

#include <stdlib.h>
#include <string.h>

/* Bounds what a pool keeps when output sizes change from run to run. */
#define MAX_SPARE 64

typedef struct {
  TpuTensor tensor;
  gatomicrefcount refs;
  gsize capacity; /* the bytes that may be read at tensor.data */
  TpuTensorPool *pool;
  GDestroyNotify notify;
  gpointer user_data;
  GList link;     /* in the pool's spares */
  gsize key_size; /* 0 unless the memory holds what tpu_tensor_set_key() said */
  guint8 key[TPU_TENSOR_MAX_KEY];
} Tensor;

struct _TpuTensorPool {
  GMutex lock;
  GQueue spare; /* the last released first, since it is the likeliest to be in the cache */
};

static void
tensor_free (Tensor *self)
{
  if (self->notify)
    self->notify (self->user_data);
  g_free (self);
}

TpuTensorPool *
tpu_tensor_pool_new (void)
{
  TpuTensorPool *pool = g_atomic_rc_box_new0 (TpuTensorPool);

  g_mutex_init (&pool->lock);
  return pool;
}

static void
pool_clear (gpointer data)
{
  TpuTensorPool *pool = data;
  GList *link;

  while ((link = g_queue_pop_head_link (&pool->spare)))
    tensor_free (link->data);
  g_mutex_clear (&pool->lock);
}

void
tpu_tensor_pool_unref (TpuTensorPool *pool)
{
  g_atomic_rc_box_release_full (pool, pool_clear);
}

static gboolean
has_key (const Tensor *self, gconstpointer key, gsize key_size)
{
  return self->key_size == key_size && (key_size == 0 || memcmp (self->key, key, key_size) == 0);
}

/* Takes a spare that has @key, else the one whose content is the least likely to be asked for. */
static Tensor *
pool_take (TpuTensorPool *pool, gsize capacity, gconstpointer key, gsize key_size)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&pool->lock);
  Tensor *best = NULL;

  for (GList *link = pool->spare.head; link; link = link->next) {
    Tensor *spare = link->data;

    if (spare->capacity < capacity || spare->capacity / 2 > capacity)
      continue;
    if (has_key (spare, key, key_size)) {
      best = spare;
      break;
    }
    if (!best || best->key_size > 0)
      best = spare;
  }
  if (best)
    g_queue_unlink (&pool->spare, &best->link);
  return best;
}

static void
pool_give_back (TpuTensorPool *pool, Tensor *self)
{
  GList *oldest = NULL;

  g_mutex_lock (&pool->lock);
  g_queue_push_head_link (&pool->spare, &self->link);
  if (pool->spare.length > MAX_SPARE)
    oldest = g_queue_pop_tail_link (&pool->spare);
  g_mutex_unlock (&pool->lock);

  if (oldest)
    tensor_free (oldest->data);
  tpu_tensor_pool_unref (pool);
}

static gboolean
describe (TpuTensor *tensor, const TpuLayer *layer, const TpuShape *shape, GError **error)
{
  g_autofree gchar *text = NULL;

  tensor->layer = *layer;
  tensor->layer.any_rank = FALSE;
  if (shape)
    tensor->layer.shape = *shape;
  if (tpu_shape_get_size (&tensor->layer.shape, layer->type, &tensor->size))
    return TRUE;

  text = tpu_layer_to_string (&tensor->layer);
  if (tpu_shape_is_fixed (&tensor->layer.shape))
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "Tensor %s is over the limit of 1 GiB. Use a smaller input or batch.", text);
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST,
                 "Tensor %s has a free dimension. Give its whole shape.", text);
  return FALSE;
}

TpuTensor *
tpu_tensor_new_for_key (TpuTensorPool *pool, const TpuLayer *layer, const TpuShape *shape,
                        gconstpointer key, gsize key_size, gboolean *kept, GError **error)
{
  TpuTensor tensor;
  Tensor *self;
  gsize capacity;

  if (!describe (&tensor, layer, shape, error))
    return NULL;

  capacity = (tensor.size / TPU_TENSOR_ALIGN + 2) * TPU_TENSOR_ALIGN;
  self = pool ? pool_take (pool, capacity, key, key_size) : NULL;
  if (!self) {
    guint8 *memory = aligned_alloc (TPU_TENSOR_ALIGN, capacity);

    if (!memory) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                   "No memory for the %" G_GSIZE_FORMAT " bytes of tensor '%s'. Use fewer "
                   "instances or a smaller model.",
                   tensor.size, layer->name);
      return NULL;
    }
    memset (memory + tensor.size, 0, capacity - tensor.size);
    self = g_new (Tensor, 1);
    *self =
        (Tensor){ .capacity = capacity, .notify = free, .user_data = memory, .link.data = self };
  }

  *kept = key_size > 0 && has_key (self, key, key_size) && self->tensor.size == tensor.size;
  self->key_size = 0;
  tensor.data = self->user_data;
  self->tensor = tensor;
  g_atomic_ref_count_init (&self->refs);
  if (pool)
    self->pool = g_atomic_rc_box_acquire (pool);
  return &self->tensor;
}

TpuTensor *
tpu_tensor_new (TpuTensorPool *pool, const TpuLayer *layer, const TpuShape *shape, GError **error)
{
  gboolean kept;

  return tpu_tensor_new_for_key (pool, layer, shape, NULL, 0, &kept, error);
}

void
tpu_tensor_set_key (TpuTensor *tensor, gconstpointer key, gsize key_size)
{
  Tensor *self = (Tensor *) tensor;

  g_return_if_fail (key_size > 0 && key_size <= TPU_TENSOR_MAX_KEY);

  memcpy (self->key, key, key_size);
  self->key_size = key_size;
}

static TpuTensor *
wrap (const TpuTensor *tensor, gsize capacity, GDestroyNotify notify, gpointer user_data)
{
  Tensor *self = g_new (Tensor, 1);

  *self = (Tensor){ *tensor, .capacity = capacity, .notify = notify, .user_data = user_data };
  g_atomic_ref_count_init (&self->refs);
  return &self->tensor;
}

TpuTensor *
tpu_tensor_new_wrapped (const TpuLayer *layer, const TpuShape *shape, gpointer data, gsize capacity,
                        GDestroyNotify notify, gpointer user_data, GError **error)
{
  TpuTensor tensor = { .data = data };

  if (!describe (&tensor, layer, shape, error))
    return NULL;
  if (capacity < tensor.size) {
    g_autofree gchar *text = tpu_layer_to_string (&tensor.layer);

    g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST,
                 "Tensor %s needs %" G_GSIZE_FORMAT " bytes, but was given %" G_GSIZE_FORMAT ".",
                 text, tensor.size, capacity);
    return NULL;
  }
  return wrap (&tensor, capacity, notify, user_data);
}

TpuTensor *
tpu_tensor_slice (TpuTensor *tensor, guint index)
{
  TpuTensor slice = *tensor;

  g_return_val_if_fail (tensor->layer.shape.rank > 0 && index < tensor->layer.shape.dims[0], NULL);

  slice.layer.shape.dims[0] = 1;
  slice.size = tensor->size / tensor->layer.shape.dims[0];
  slice.data = (guint8 *) tensor->data + index * slice.size;
  return wrap (&slice, ((Tensor *) tensor)->capacity - index * slice.size,
               (GDestroyNotify) tpu_tensor_unref, tpu_tensor_ref (tensor));
}

TpuTensor *
tpu_tensor_ref (TpuTensor *tensor)
{
  g_atomic_ref_count_inc (&((Tensor *) tensor)->refs);
  return tensor;
}

void
tpu_tensor_unref (TpuTensor *tensor)
{
  Tensor *self = (Tensor *) tensor;

  if (!g_atomic_ref_count_dec (&self->refs))
    return;
  if (self->pool)
    pool_give_back (g_steal_pointer (&self->pool), self);
  else
    tensor_free (self);
}

gboolean
tpu_tensor_is_bindable (const TpuTensor *tensor)
{
  return (guintptr) tensor->data % TPU_TENSOR_ALIGN == 0 &&
         ((const Tensor *) tensor)->capacity - tensor->size >= TPU_TENSOR_ALIGN;
}
