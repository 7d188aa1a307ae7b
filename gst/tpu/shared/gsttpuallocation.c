/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the elements ask of those that allocate their frames, and what they owe downstream for it.
 *
 * Upstream is always told that video metas are understood, so that a decoder hands over its own
 * padded frames. Where downstream did not say the same, it gets them packed. */

#include "gsttpuallocation.h"

#include "gsttpupaddebug.h"

#include "base/tpu-error.h"
#include "gst/tpu/gsttpuvideo-private.h"

#define GST_CAT_DEFAULT gst_tpu_pad_debug

#define ASKED_QUERY "GstTpuBuffersAsked"

struct _GstTpuVideoPad {
  GstPad parent;

  GstQuery *asking; /* streaming thread: the query that is on its way downstream */

  /* object lock */
  gboolean has_promised; /* upstream was told that it may pad */
  gboolean peer_reads_meta;
  GstVideoInfo info; /* of an unknown format without caps */
  gboolean is_dma_buf;
  GstBufferPool *pool; /* (nullable): for copies */
  gsize pool_size;
  guint n_asked; /* buffers, by this element and those after it */
};

G_DEFINE_TYPE (GstTpuVideoPad, gst_tpu_video_pad, GST_TYPE_PAD);

static GstMemory *
pack (GstTpuVideoPad *self, GstBuffer *source, const GstVideoInfo *info)
{
  g_autoptr (GstBufferPool) pool = NULL;

  GST_OBJECT_LOCK (self);
  if (!self->pool || self->pool_size != info->size) {
    GstStructure *config;

    gst_clear_object (&self->pool);
    self->pool = gst_buffer_pool_new ();
    self->pool_size = info->size;
    config = gst_buffer_pool_get_config (self->pool);
    gst_buffer_pool_config_set_params (config, NULL, info->size, 0, 0);
    gst_buffer_pool_set_config (self->pool, config);
    gst_buffer_pool_set_active (self->pool, TRUE);
  }
  pool = gst_object_ref (self->pool);
  GST_OBJECT_UNLOCK (self);
  return tpu_video_pack_lazily (source, info, pool);
}

static gboolean
is_padded (GstBuffer *buffer, const GstVideoInfo *info)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  /* A crop meta comes only to those that asked for it, and refers to the frame as it is. */
  if (!meta || gst_buffer_get_video_crop_meta (buffer))
    return FALSE;
  for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES (info); i++) {
    if (meta->offset[i] != info->offset[i] || meta->stride[i] != info->stride[i])
      return TRUE;
  }
  return gst_buffer_get_size (buffer) != info->size;
}

/* The packed memory holds the original for just as long as it needs it. */
static gboolean
drop_parent (GstBuffer *buffer, GstMeta **meta, gpointer data)
{
  if ((*meta)->info->api == GST_PARENT_BUFFER_META_API_TYPE)
    *meta = NULL;
  return TRUE;
}

static GstPadProbeReturn
on_buffer (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  GstTpuVideoPad *self = GST_TPU_VIDEO_PAD (pad);
  GstBuffer *buffer = probe->data, *packed;
  GstVideoInfo info;
  gboolean must_pack;

  GST_OBJECT_LOCK (self);
  info = self->info;
  /* Whoever takes DMA-BUF caps has to read the meta, and would not want a copy. */
  must_pack = self->has_promised && !self->peer_reads_meta && !self->is_dma_buf;
  GST_OBJECT_UNLOCK (self);
  if (!must_pack || GST_VIDEO_INFO_FORMAT (&info) == GST_VIDEO_FORMAT_UNKNOWN ||
      !is_padded (buffer, &info))
    return GST_PAD_PROBE_OK;

  GST_LOG_OBJECT (pad,
                  "Downstream reads no video meta, so this padded frame is copied if it is read");
  /* Without the memory, the video meta is not copied. */
  packed = gst_buffer_new ();
  gst_buffer_copy_into (packed, buffer, GST_BUFFER_COPY_METADATA, 0, -1);
  gst_buffer_foreach_meta (packed, drop_parent, NULL);
  gst_buffer_append_memory (packed, pack (self, buffer, &info));
  gst_buffer_unref (buffer);
  probe->data = packed;
  return GST_PAD_PROBE_OK;
}

static gboolean
is_for_any_memory (GstQuery *query)
{
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, NULL);
  for (guint i = 0; i < gst_query_get_n_allocation_pools (query); i++) {
    g_autoptr (GstBufferPool) pool = NULL;

    gst_query_parse_nth_allocation_pool (query, i, &pool, NULL, NULL, NULL);
    if (pool && G_OBJECT_TYPE (pool) != GST_TYPE_VIDEO_BUFFER_POOL)
      return FALSE;
  }
  for (guint i = 0; i < gst_query_get_n_allocation_params (query); i++) {
    g_autoptr (GstAllocator) allocator = NULL;

    gst_query_parse_nth_allocation_param (query, i, &allocator, NULL);
    if (allocator)
      return FALSE;
  }
  return caps && gst_caps_is_fixed (caps) && !tpu_video_caps_are_dma_buf (caps);
}

static void
offer_recycler (GstQuery *query)
{
  g_autoptr (GstAllocator) recycler = tpu_video_recycler_new ();
  GstAllocationParams params;

  gst_allocation_params_init (&params);
  if (gst_query_get_n_allocation_params (query) == 0)
    gst_query_add_allocation_param (query, NULL, &params);
  gst_query_parse_nth_allocation_param (query, 0, NULL, &params);
  gst_query_set_nth_allocation_param (query, 0, recycler, &params);
}

/* Every pad on the way raises the count, and none answers, so that the query goes down each branch
 * of a tee. The allocation query cannot carry the count, since a tee makes a new one. */
static void
tell_asked (GstTpuVideoPad *self, GstQuery *query)
{
  const GstStructure *structure = gst_query_get_structure (query);
  guint count;

  if (!structure || !gst_structure_has_name (structure, ASKED_QUERY) ||
      !gst_structure_get_uint (structure, "count", &count))
    return;
  GST_OBJECT_LOCK (self);
  count = MAX (count, self->n_asked);
  GST_OBJECT_UNLOCK (self);
  gst_structure_set (gst_query_writable_structure (query), "count", G_TYPE_UINT, count, NULL);
}

/* A probe on the way back would miss the queries that downstream does not answer. */
static GstPadProbeReturn
on_query (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  GstTpuVideoPad *self = GST_TPU_VIDEO_PAD (pad);
  GstQuery *query = probe->data;
  gboolean is_answered, reads_meta;
  guint index;

  if (GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM)
    tell_asked (self, query);
  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION || query == self->asking)
    return GST_PAD_PROBE_OK;
  self->asking = query;
  is_answered = gst_pad_peer_query (pad, query);
  self->asking = NULL;
  /* A query that a flush cut short says nothing of the peer. */
  if (!is_answered && GST_PAD_IS_FLUSHING (pad))
    return GST_PAD_PROBE_DROP;

  if (is_for_any_memory (query))
    offer_recycler (query);
  reads_meta = gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  if (!reads_meta) {
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
    if (gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, &index))
      gst_query_remove_nth_allocation_meta (query, index);
  }
  GST_DEBUG_OBJECT (pad, "Upstream may pad its frames; downstream %s",
                    reads_meta ? "reads the video meta" : "gets padded ones as packed copies");
  GST_OBJECT_LOCK (self);
  self->has_promised = TRUE;
  self->peer_reads_meta = reads_meta;
  GST_OBJECT_UNLOCK (self);
  return GST_PAD_PROBE_HANDLED;
}

static gboolean
leave_dma_buf (GstPad *pad, GError **error)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_autoptr (GstCaps) plain = caps ? tpu_video_caps_to_plain (caps) : NULL;
  g_autoptr (GstQuery) query = NULL;

  /* The pad is being stopped. */
  if (!plain)
    return TRUE;
  if (!gst_pad_peer_query_accept_caps (pad, plain) && !GST_PAD_IS_FLUSHING (pad)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "Others still use this DMA-BUF, so it must be copied to be drawn on, but the next "
                 "element takes only DMA-BUFs. Let it take video/x-raw in system memory.");
    return FALSE;
  }
  GST_INFO_OBJECT (pad,
                   "A shared DMA-BUF must be drawn on, so the stream goes on in system memory");
  gst_pad_push_event (pad, gst_event_new_caps (plain));
  query = gst_query_new_allocation (plain, FALSE);
  gst_pad_peer_query (pad, query);
  return TRUE;
}

/* Gives @buffer, which is writable, a pooled copy of its pixels. Returns: FALSE if they cannot be
 * read; mapping then refuses them too, and says why. */
static gboolean
replace_pixels (GstTpuVideoPad *self, GstBuffer *buffer, GstVideoInfo info)
{
  GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  g_autoptr (GstBuffer) source = NULL;
  g_autoptr (GstMemory) copy = NULL;

  if (GST_VIDEO_INFO_FORMAT (&info) == GST_VIDEO_FORMAT_UNKNOWN ||
      (meta && gst_buffer_get_video_crop_meta (buffer) &&
       (meta->width < (guint) info.width || meta->height < (guint) info.height ||
        meta->width > TPU_MAX_FRAME_SIDE || meta->height > TPU_MAX_FRAME_SIDE ||
        !gst_video_info_set_format (&info, GST_VIDEO_INFO_FORMAT (&info), meta->width,
                                    meta->height))))
    return FALSE;

  source = gst_buffer_copy (buffer);
  copy = pack (self, source, &info);
  if (!tpu_video_pack_now (copy))
    return FALSE;
  gst_buffer_replace_all_memory (buffer, g_steal_pointer (&copy));
  if (meta) {
    /* The old one may be locked by its pool, or map in a way of its own. */
    GST_META_FLAG_UNSET (meta, GST_META_FLAG_LOCKED);
    gst_buffer_remove_meta (buffer, &meta->meta);
    gst_buffer_add_video_meta_full (buffer, gst_buffer_get_video_meta (source)->flags,
                                    GST_VIDEO_INFO_FORMAT (&info), info.width, info.height,
                                    GST_VIDEO_INFO_N_PLANES (&info), info.offset, info.stride);
  }
  return TRUE;
}

gboolean
gst_tpu_video_pad_own_pixels (GstPad *pad, GstBuffer *buffer, GError **error)
{
  GstTpuVideoPad *self = GST_TPU_VIDEO_PAD (pad);
  gboolean is_dma_buf;
  GstVideoInfo info;

  if (tpu_video_owns_pixels (buffer))
    return TRUE;
  GST_OBJECT_LOCK (self);
  info = self->info;
  is_dma_buf = self->is_dma_buf;
  GST_OBJECT_UNLOCK (self);
  if (is_dma_buf && !leave_dma_buf (pad, error))
    return FALSE;
  GST_LOG_OBJECT (pad, "Copying the frame to change it, as its pixels are shared or read-only");
  replace_pixels (self, buffer, info);
  return TRUE;
}

GstBuffer *
gst_tpu_video_pad_copy_frame (GstPad *pad, GstBuffer *buffer, const GstVideoInfo *info)
{
  g_autoptr (GstBuffer) copy = gst_buffer_copy (buffer);

  /* A buffer that does not hold a whole frame is copied byte for byte, and fails later. */
  GST_LOG_OBJECT (pad, "Copying the frame, so that its buffer can go back to its pool");
  if (!replace_pixels (GST_TPU_VIDEO_PAD (pad), copy, *info)) {
    gst_buffer_unref (copy);
    if (!(copy = gst_buffer_copy_deep (buffer)))
      return NULL;
  }
  gst_buffer_foreach_meta (copy, drop_parent, NULL);
  return g_steal_pointer (&copy);
}

static void
on_caps (GstTpuVideoPad *self, GParamSpec *pspec, gpointer data)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (GST_PAD (self));
  GstVideoInfo info;

  if (!caps || !tpu_video_info_from_caps (&info, caps))
    gst_video_info_init (&info);
  GST_OBJECT_LOCK (self);
  self->info = info;
  self->is_dma_buf = caps && tpu_video_caps_are_dma_buf (caps);
  gst_clear_object (&self->pool);
  GST_OBJECT_UNLOCK (self);
}

/* Padded frames may come before upstream has asked the new peer. */
static void
gst_tpu_video_pad_linked (GstPad *pad, GstPad *peer)
{
  GST_OBJECT_LOCK (pad);
  GST_TPU_VIDEO_PAD (pad)->peer_reads_meta = FALSE;
  GST_OBJECT_UNLOCK (pad);
}

static void
gst_tpu_video_pad_finalize (GObject *object)
{
  gst_clear_object (&GST_TPU_VIDEO_PAD (object)->pool);
  G_OBJECT_CLASS (gst_tpu_video_pad_parent_class)->finalize (object);
}

static void
gst_tpu_video_pad_init (GstTpuVideoPad *self)
{
  gst_video_info_init (&self->info);
  g_signal_connect (self, "notify::caps", G_CALLBACK (on_caps), NULL);
  gst_pad_add_probe (GST_PAD (self), GST_PAD_PROBE_TYPE_BUFFER, on_buffer, NULL, NULL);
  gst_pad_add_probe (GST_PAD (self), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH,
                     on_query, NULL, NULL);
}

static void
gst_tpu_video_pad_class_init (GstTpuVideoPadClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_tpu_video_pad_finalize;
  GST_PAD_CLASS (klass)->linked = gst_tpu_video_pad_linked;
}

/* Returns: how many buffers of the minimum in @query are for the elements after @pad */
static guint
count_asked (GstPad *pad, GstQuery *query)
{
  g_autoptr (GstQuery) question = gst_query_new_custom (
      GST_QUERY_CUSTOM, gst_structure_new (ASKED_QUERY, "count", G_TYPE_UINT, 0, NULL));
  guint count = 0, most = 0, min;

  gst_pad_peer_query (pad, question);
  gst_structure_get_uint (gst_query_get_structure (question), "count", &count);
  /* Elements after a converter ask the converter for buffers, so the pools' minimum caps the count.
   */
  for (guint i = 0; i < gst_query_get_n_allocation_pools (query); i++) {
    gst_query_parse_nth_allocation_pool (query, i, NULL, NULL, &min, NULL);
    most = MAX (most, min);
  }
  return MIN (count, most);
}

guint
gst_tpu_video_pad_ask_for_buffers (GstPad *pad, GstQuery *query, guint wanted)
{
  GstTpuVideoPad *self = GST_TPU_VIDEO_PAD (pad);
  guint asked, more;
  GstVideoInfo info;
  GstCaps *caps;

  GST_OBJECT_LOCK (self);
  self->n_asked = 0;
  GST_OBJECT_UNLOCK (self);
  asked = count_asked (pad, query);
  more = MIN (wanted, GST_TPU_MOST_BUFFERS - asked);
  GST_DEBUG_OBJECT (
      pad,
      "Asking upstream for %u more buffers, of %u wanted; the elements downstream asked for %u",
      more, wanted, asked);
  GST_OBJECT_LOCK (self);
  self->n_asked = asked + more;
  GST_OBJECT_UNLOCK (self);

  /* The size is that of the query's caps: imagefreeze passes the query on before the pad has any.
   */
  gst_query_parse_allocation (query, &caps, NULL);
  if (gst_query_get_n_allocation_pools (query) == 0 && caps && gst_caps_is_fixed (caps) &&
      tpu_video_info_from_caps (&info, caps))
    gst_query_add_allocation_pool (query, NULL, info.size, 0, 0);
  for (guint i = 0; i < gst_query_get_n_allocation_pools (query); i++) {
    g_autoptr (GstBufferPool) pool = NULL;
    guint size, min, max;

    gst_query_parse_nth_allocation_pool (query, i, &pool, &size, &min, &max);
    /* A pool that cannot grow so far is better not offered. */
    if (max > 0 && max < min + more) {
      gst_clear_object (&pool);
      max = 0;
    }
    gst_query_set_nth_allocation_pool (query, i, pool, size, min + more, max);
  }
  return asked + more;
}

GstFlowReturn
gst_tpu_prepare_in_place (GstBaseTransform *transform, GstBuffer *input, GstBuffer **output)
{
  *output = gst_buffer_is_writable (input) ? input : tpu_buffer_share (input);
  return GST_FLOW_OK;
}
