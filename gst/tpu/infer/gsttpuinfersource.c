/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuinfersource.h"

#include "gst/tpu/gsttpuupstream.h"
#include "gsttpuinferdebug.h"

#define HOLDERS_QUERY "GstTpuFrameHolders"

void
gst_tpu_infer_announce_latency (GstTpuInfer *self)
{
  gint64 capacity;
  GstClockTime latency = gst_tpu_stream_get_latency (self->stream, &capacity);
  gboolean changed;

  GST_OBJECT_LOCK (self);
  changed = self->is_started && self->settings.is_live && latency != self->latency;
  self->latency = latency;
  GST_OBJECT_UNLOCK (self);

  if (changed) {
    GST_INFO_OBJECT (self, "The latency changes to %" GST_TIME_FORMAT, GST_TIME_ARGS (latency));
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
  }
}

guint
gst_tpu_infer_count_wanted_buffers (GstTpuInfer *self)
{
  guint count = gst_tpu_stream_count_buffers (self->stream);

  return MIN (count, GST_TPU_MOST_BUFFERS);
}

void
gst_tpu_infer_apply_settings (GstTpuInfer *self)
{
  gboolean needs_buffers;

  GST_OBJECT_LOCK (self);
  self->settings.skip = self->when_busy == GST_TPU_BUSY_SKIP ||
                        (self->when_busy == GST_TPU_BUSY_AUTO && self->settings.is_live);
  self->settings.is_sync = self->mode == GST_TPU_MODE_SYNC;
  gst_tpu_stream_set_settings (self->stream, &self->settings);
  needs_buffers =
      self->n_buffers > 0 && gst_tpu_infer_count_wanted_buffers (self) > self->n_buffers;
  if (needs_buffers)
    self->n_buffers = 0;
  GST_OBJECT_UNLOCK (self);

  if (needs_buffers)
    gst_pad_push_event (self->sinkpad, gst_event_new_reconfigure ());
  gst_tpu_infer_announce_latency (self);
}

void
gst_tpu_infer_set_live (GstTpuInfer *self, gboolean is_live)
{
  GST_OBJECT_LOCK (self);
  self->settings.is_live = is_live;
  GST_OBJECT_UNLOCK (self);
  gst_tpu_infer_apply_settings (self);
}

gboolean
gst_tpu_infer_get_live (GstTpuInfer *self)
{
  gboolean is_live;

  GST_OBJECT_LOCK (self);
  is_live = self->settings.is_live;
  GST_OBJECT_UNLOCK (self);
  return is_live;
}

void
gst_tpu_infer_add_holder (GstQuery *query)
{
  const GstStructure *structure =
      GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM ? gst_query_get_structure (query) : NULL;
  guint count;

  if (structure && gst_structure_has_name (structure, HOLDERS_QUERY) &&
      gst_structure_get_uint (structure, "count", &count))
    gst_structure_set (gst_query_writable_structure (query), "count", G_TYPE_UINT, count + 1, NULL);
}

static guint
count_other_holders (GstTpuInfer *self)
{
  g_autoptr (GstQuery) query = gst_query_new_custom (
      GST_QUERY_CUSTOM, gst_structure_new (HOLDERS_QUERY, "count", G_TYPE_UINT, 0, NULL));
  guint count = 0;

  gst_pad_peer_query (self->sinkpad, query);
  gst_pad_peer_query (self->srcpad, query);
  gst_structure_get_uint (gst_query_get_structure (query), "count", &count);
  return count;
}

void
gst_tpu_infer_set_pool_size (GstTpuInfer *self, guint size)
{
  guint sharers = size > 0 ? count_other_holders (self) : 0;

  self->pool_size = size;
  GST_OBJECT_LOCK (self);
  self->settings.pool_size = size;
  self->settings.pool_sharers = sharers;
  GST_OBJECT_UNLOCK (self);
  gst_tpu_infer_apply_settings (self);
}

void
gst_tpu_infer_find_liveness (GstTpuInfer *self)
{
  gboolean is_live;

  self->knows_liveness = tpu_pad_query_live (self->sinkpad, &is_live);
  if (self->knows_liveness)
    gst_tpu_infer_set_live (self, is_live);
}

GstClockTime
gst_tpu_infer_get_running_time (GstTpuInfer *self, GstBuffer *buffer)
{
  if (self->segment.format != GST_FORMAT_TIME)
    return GST_CLOCK_TIME_NONE;
  return gst_segment_to_running_time (&self->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer));
}

GstClockTime
gst_tpu_infer_get_age (GstTpuInfer *self, GstBuffer *buffer)
{
  GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (self));
  GstClockTime time = gst_tpu_infer_get_running_time (self, buffer);

  return GST_CLOCK_TIME_IS_VALID (now) && time < now ? now - time : 0;
}

static void
hold_until_due (GstTpuInfer *self, GstBuffer *buffer, GstTpuLoan *loan)
{
  GstClockTime age = gst_tpu_infer_get_age (self, buffer), latency;

  GST_OBJECT_LOCK (self);
  latency = self->sink_latency;
  GST_OBJECT_UNLOCK (self);
  if (GST_CLOCK_TIME_IS_VALID (latency) && latency > age)
    gst_tpu_due_loans_add (&self->due_loans, loan, latency - age);
}

GstTpuLoan *
gst_tpu_infer_borrow_or_copy (GstTpuInfer *self, GstBuffer **buffer)
{
  GstTpuOrigin origin = gst_tpu_find_origin (*buffer);
  guint asked = self->n_asked > 0 ? self->n_asked : GST_TPU_MOST_BUFFERS;
  gboolean can_wait;
  GstBuffer *copy;
  GstTpuLoan *loan;

  gst_tpu_due_loans_expire (&self->due_loans);
  if (!origin.loan)
    return NULL;
  if (self->is_dma_buf) {
    if (origin.is_pooled && self->pool_size != MIN (origin.n_buffers, asked))
      gst_tpu_infer_set_pool_size (self, MIN (origin.n_buffers, asked));
    return gst_tpu_loan_hold (origin.loan);
  }

  GST_OBJECT_LOCK (self);
  can_wait = !self->settings.is_live && !self->settings.skip;
  GST_OBJECT_UNLOCK (self);
  /* A file loses nothing by waiting, and is only worth copying to get past a limit. */
  if (can_wait && (origin.can_grow || !origin.is_pooled))
    return NULL;
  if ((loan = gst_tpu_origin_borrow (&origin, asked))) {
    hold_until_due (self, *buffer, loan);
    return loan;
  }
  if (!(copy = gst_tpu_video_pad_copy_frame (self->srcpad, *buffer, &self->info)))
    return gst_tpu_loan_hold (origin.loan);
  GST_LOG_OBJECT (self, "Copied a frame, as its source has only %u buffers", origin.n_buffers);
  gst_buffer_unref (*buffer);
  *buffer = copy;
  return NULL;
}
