/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What tpuinfer knows of its source, and asks of it: whether it is live, the latency, and how many
 * of its buffers can be held. */

#pragma once

#include "gsttpuinfer.h"

G_BEGIN_DECLS

/* Hands the properties to the stream, and announces the latency if that has changed. */
void gst_tpu_infer_apply_settings (GstTpuInfer *self);

void gst_tpu_infer_announce_latency (GstTpuInfer *self);

guint gst_tpu_infer_count_wanted_buffers (GstTpuInfer *self);

void gst_tpu_infer_set_live (GstTpuInfer *self, gboolean is_live);

gboolean gst_tpu_infer_get_live (GstTpuInfer *self);

/* Counts this element, if @query asks how many hold the same frames. None answers, so that it goes
 * down every branch of a tee. */
void gst_tpu_infer_add_holder (GstQuery *query);

void gst_tpu_infer_set_pool_size (GstTpuInfer *self, guint size);

void gst_tpu_infer_find_liveness (GstTpuInfer *self);

/* Returns: @buffer's running time; GST_CLOCK_TIME_NONE if it has none */
GstClockTime gst_tpu_infer_get_running_time (GstTpuInfer *self, GstBuffer *buffer);

/* Returns: how long ago, by the pipeline's clock, @buffer was captured; 0 if that is not known */
GstClockTime gst_tpu_infer_get_age (GstTpuInfer *self, GstBuffer *buffer);

/* Replaces @buffer with a copy if its source cannot spare it. Frames under DMA-BUF caps cannot be
 * copied, so the stream holds fewer of them. Returns: (transfer full) (nullable): its loan */
GstTpuLoan *gst_tpu_infer_borrow_or_copy (GstTpuInfer *self, GstBuffer **buffer);

G_END_DECLS
