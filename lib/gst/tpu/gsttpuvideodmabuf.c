/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Frames in DMA-BUFs. Unless their producer says otherwise, GStreamer maps them anew for every
 * frame, and each page is then faulted in again. Pools reuse memories, so we keep a mapping on
 * each. */

#include "gsttpuvideo-private.h"

#include "runtime/tpu-dma-buf.h"

#include <gst/allocators/allocators.h>

G_LOCK_DEFINE_STATIC (mappings);

/* Returns: (transfer none) (nullable): lives as long as @memory */
static TpuDmaBuf *
get_mapping (GstMemory *memory, gboolean write)
{
  GstMiniObject *owner = GST_MINI_OBJECT_CAST (memory->parent ? memory->parent : memory);
  GQuark key = g_quark_from_static_string (write ? "tpu-write-mapping" : "tpu-read-mapping");
  TpuDmaBuf *mapping = gst_mini_object_get_qdata (owner, key);
  g_autoptr (TpuDmaBuf) made = NULL;
  GstMapInfo trial;

  if (mapping)
    return mapping;
  /* An allocator that knows its memory to be tiled or protected refuses this. */
  if (!gst_memory_map (memory, &trial, GST_MAP_READ))
    return NULL;
  gst_memory_unmap (memory, &trial);
  if (!(made = tpu_dma_buf_register (gst_dmabuf_memory_get_fd (memory), write, NULL)))
    return NULL;

  G_LOCK (mappings);
  if (!(mapping = gst_mini_object_get_qdata (owner, key))) {
    mapping = g_steal_pointer (&made);
    gst_mini_object_set_qdata (owner, key, mapping, (GDestroyNotify) tpu_dma_buf_deregister);
  }
  G_UNLOCK (mappings);
  return mapping;
}

/* Returns: (transfer full) (nullable) */
static GstMemory *
access_memory (GstMemory *memory, gboolean write)
{
  TpuDmaBuf *mapping = gst_is_dmabuf_memory (memory) ? get_mapping (memory, write) : NULL;
  gsize size, offset;
  guint8 *data;

  if (!mapping || !(data = tpu_dma_buf_begin_access (mapping, &size, NULL)))
    return NULL;
  /* A memory may claim more than its descriptor has. */
  offset = MIN (memory->offset, size);
  return gst_memory_new_wrapped (write ? 0 : GST_MEMORY_FLAG_READONLY, data, size, offset,
                                 MIN (memory->size, size - offset), mapping,
                                 (GDestroyNotify) tpu_dma_buf_end_access);
}

GstBuffer *
tpu_video_access_dma_buf (GstBuffer *buffer, const GstVideoInfo *info, gboolean write)
{
  GstVideoMeta *meta = gst_buffer_get_video_meta (buffer), *copy;
  g_autoptr (GstBuffer) view = NULL;

  if (gst_buffer_n_memory (buffer) == 0 ||
      !gst_is_dmabuf_memory (gst_buffer_peek_memory (buffer, 0)) ||
      (write && (!tpu_video_owns_pixels (buffer) || (!meta && gst_buffer_n_memory (buffer) > 1))))
    return NULL;

  view = gst_buffer_new ();
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    GstMemory *memory = access_memory (gst_buffer_peek_memory (buffer, i), write);

    if (!memory)
      return NULL;
    gst_buffer_append_memory (view, memory);
  }
  if (!meta)
    return g_steal_pointer (&view);

  copy = gst_buffer_add_video_meta_full (view, meta->flags, meta->format, meta->width, meta->height,
                                         meta->n_planes, meta->offset, meta->stride);
#if GST_CHECK_VERSION(1, 24, 0)
  if (copy && copy->format == GST_VIDEO_FORMAT_DMA_DRM)
    copy->format = GST_VIDEO_INFO_FORMAT (info);
#endif
  return copy ? g_steal_pointer (&view) : NULL;
}
