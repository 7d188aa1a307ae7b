/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Memory that becomes a packed copy of a frame when it is first mapped. */

#include "gsttpuvideo-private.h"

#include <string.h>

typedef struct {
  GstMemory memory;

  /* A shared part has none of these, and uses its parent's. */
  GstVideoInfo info;
  GstBufferPool *pool;
  GMutex lock;
  GstBuffer *source;    /* lock; until it is copied */
  GstVideoFrame packed; /* lock; from then on */
  gboolean is_blank;    /* from then on: the source could not be read */
} PackedMemory;

typedef GstAllocator TpuPackedAllocator;
typedef GstAllocatorClass TpuPackedAllocatorClass;

static GType tpu_packed_allocator_get_type (void);
G_DEFINE_TYPE (TpuPackedAllocator, tpu_packed_allocator, GST_TYPE_ALLOCATOR);

static GstMemoryCopyFunction copy_bytes; /* GStreamer's own */

static gboolean
copy_source (PackedMemory *self)
{
  GstVideoFrame source;
  TpuImage image;

  if (!tpu_video_map (self->source, &self->info, GST_MAP_READ, &source, &image, NULL))
    return FALSE;
  /* The meta's picture may be larger than the caps'. */
  source.info.width = self->info.width;
  source.info.height = self->info.height;
  gst_video_frame_copy (&self->packed, &source);
  gst_video_frame_unmap (&source);
  return TRUE;
}

/* Returns: FALSE if the pool has no buffer */
static gboolean
pack_once (PackedMemory *self)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  g_autoptr (GstBuffer) buffer = NULL;

  if (!self->source)
    return TRUE;
  if (gst_buffer_pool_acquire_buffer (self->pool, &buffer, NULL) != GST_FLOW_OK ||
      !gst_video_frame_map (&self->packed, &self->info, buffer, GST_MAP_READWRITE))
    return FALSE;
  /* GStreamer 1.22 does not survive system memory that refuses to be mapped. */
  self->is_blank = !copy_source (self);
  if (self->is_blank) {
    memset (self->packed.map[0].data, 0, self->info.size);
    tpu_video_mark_unreadable (&self->memory);
  }
  gst_clear_buffer (&self->source);
  return TRUE;
}

gboolean
tpu_video_pack_now (GstMemory *memory)
{
  PackedMemory *self = (PackedMemory *) memory;

  return pack_once (self) && !self->is_blank;
}

static gpointer
packed_map (GstMemory *memory, gsize size, GstMapFlags flags)
{
  PackedMemory *self = (PackedMemory *) (memory->parent ? memory->parent : memory);

  return pack_once (self) ? self->packed.map[0].data : NULL;
}

static void
packed_unmap (GstMemory *memory)
{
}

static GstMemory *
packed_share (GstMemory *memory, gssize offset, gssize size)
{
  GstMemory *parent = memory->parent ? memory->parent : memory;
  GstMemory *part = g_new (GstMemory, 1);

  gst_memory_init (part, GST_MINI_OBJECT_FLAGS (parent) | GST_MEMORY_FLAG_READONLY,
                   memory->allocator, parent, memory->maxsize, memory->align,
                   memory->offset + offset, size == -1 ? memory->size - offset : (gsize) size);
  return part;
}

/* Mapping for writing makes a copy too, and the copy of a blank is no picture either. */
static GstMemory *
packed_copy (GstMemory *memory, gssize offset, gssize size)
{
  GstMemory *copy = copy_bytes (memory, offset, size);

  if (copy && ((PackedMemory *) (memory->parent ? memory->parent : memory))->is_blank)
    tpu_video_mark_unreadable (copy);
  return copy;
}

static void
packed_free (GstAllocator *allocator, GstMemory *memory)
{
  PackedMemory *self = (PackedMemory *) memory;

  if (!memory->parent) {
    if (self->source)
      gst_buffer_unref (self->source);
    else
      gst_video_frame_unmap (&self->packed);
    gst_object_unref (self->pool);
    g_mutex_clear (&self->lock);
  }
  g_free (memory);
}

static void
tpu_packed_allocator_init (TpuPackedAllocator *self)
{
  self->mem_type = GST_ALLOCATOR_SYSMEM;
  self->mem_map = packed_map;
  self->mem_unmap = packed_unmap;
  self->mem_share = packed_share;
  copy_bytes = self->mem_copy;
  self->mem_copy = packed_copy;
  GST_OBJECT_FLAG_SET (self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC | GST_OBJECT_FLAG_MAY_BE_LEAKED);
}

static void
tpu_packed_allocator_class_init (TpuPackedAllocatorClass *klass)
{
  klass->free = packed_free;
}

GstMemory *
tpu_video_pack_lazily (GstBuffer *source, const GstVideoInfo *info, GstBufferPool *pool)
{
  static GstAllocator *allocator;
  PackedMemory *self = g_new (PackedMemory, 1);

  if (g_once_init_enter (&allocator))
    g_once_init_leave (&allocator,
                       gst_object_ref_sink (g_object_new (tpu_packed_allocator_get_type (), NULL)));
  *self = (PackedMemory){ .info = *info,
                          .pool = gst_object_ref (pool),
                          .source = gst_buffer_ref (source) };
  g_mutex_init (&self->lock);
  gst_memory_init (&self->memory, 0, allocator, NULL, info->size, 0, 0, info->size);
  return &self->memory;
}
