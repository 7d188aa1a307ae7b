/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* System memory that is used again once it is freed.
 *
 * A buffer pool is not enough for that. The libav decoders keep their pool's frames mapped for
 * writing, so GStreamer sends on a copy of each, which it gets from the memory's allocator. */

#include "gsttpuvideo-private.h"

#include "runtime/tpu-tensor.h"

#include <string.h>

typedef struct {
  GstAllocator parent;
  TpuTensorPool *blocks;
} TpuRecycler;

typedef GstAllocatorClass TpuRecyclerClass;

static GType tpu_recycler_get_type (void);
G_DEFINE_TYPE (TpuRecycler, tpu_recycler, GST_TYPE_ALLOCATOR);

typedef struct {
  GstMemory memory;
  TpuTensor *block;
} Memory;

static gpointer
recycled_map (GstMemory *memory, gsize size, GstMapFlags flags)
{
  guint8 *data = ((Memory *) memory)->block->data;

  return data + (-(guintptr) data & memory->align);
}

static void
recycled_unmap (GstMemory *memory)
{
}

static GstMemory *
recycler_alloc (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  gsize whole = params->prefix + size + params->padding;
  TpuLayer bytes = { "frame", .type = TPU_TYPE_UINT8,
                     .shape = { 1, { whole + (params->align | gst_memory_alignment) } } };
  TpuTensor *block = tpu_tensor_new (((TpuRecycler *) allocator)->blocks, &bytes, NULL, NULL);
  Memory *self;
  guint8 *data;

  if (!block)
    return gst_allocator_alloc (NULL, size, params);
  self = g_new (Memory, 1);
  self->block = block;
  gst_memory_init (&self->memory, params->flags, allocator, NULL, whole,
                   params->align | gst_memory_alignment, params->prefix, size);
  data = recycled_map (&self->memory, whole, GST_MAP_WRITE);
  if (params->flags & GST_MEMORY_FLAG_ZERO_PREFIXED)
    memset (data, 0, params->prefix);
  if (params->flags & GST_MEMORY_FLAG_ZERO_PADDED)
    memset (data + params->prefix + size, 0, params->padding);
  return &self->memory;
}

static GstMemory *
recycled_share (GstMemory *memory, gssize offset, gssize size)
{
  GstMemory *parent = memory->parent ? memory->parent : memory;
  Memory *part = g_new (Memory, 1);

  part->block = tpu_tensor_ref (((Memory *) memory)->block);
  gst_memory_init (&part->memory, GST_MINI_OBJECT_FLAGS (parent) | GST_MEMORY_FLAG_READONLY,
                   memory->allocator, parent, memory->maxsize, memory->align,
                   memory->offset + offset, size == -1 ? memory->size - offset : (gsize) size);
  return &part->memory;
}

/* The default one maps @memory, which is refused while another has it mapped for writing alone. */
static GstMemory *
recycled_copy (GstMemory *memory, gssize offset, gssize size)
{
  gsize length = size == -1 ? memory->size - MIN ((gsize) offset, memory->size) : (gsize) size;
  GstMemory *copy = gst_allocator_alloc (memory->allocator, length,
                                         &(GstAllocationParams){ .align = memory->align });
  GstMapInfo map;

  gst_memory_map (copy, &map, GST_MAP_WRITE);
  memcpy (map.data, (guint8 *) recycled_map (memory, 0, GST_MAP_READ) + memory->offset + offset,
          length);
  gst_memory_unmap (copy, &map);
  return copy;
}

static void
recycler_free (GstAllocator *allocator, GstMemory *memory)
{
  tpu_tensor_unref (((Memory *) memory)->block);
  g_free (memory);
}

static void
recycler_finalize (GObject *object)
{
  tpu_tensor_pool_unref (((TpuRecycler *) object)->blocks);
  G_OBJECT_CLASS (tpu_recycler_parent_class)->finalize (object);
}

static void
tpu_recycler_init (TpuRecycler *self)
{
  self->parent.mem_type = GST_ALLOCATOR_SYSMEM;
  self->parent.mem_map = recycled_map;
  self->parent.mem_unmap = recycled_unmap;
  self->parent.mem_share = recycled_share;
  self->parent.mem_copy = recycled_copy;
  self->blocks = tpu_tensor_pool_new ();
}

static void
tpu_recycler_class_init (TpuRecyclerClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = recycler_finalize;
  klass->alloc = recycler_alloc;
  klass->free = recycler_free;
}

GstAllocator *
tpu_video_recycler_new (void)
{
  return gst_object_ref_sink (g_object_new (tpu_recycler_get_type (), NULL));
}
