/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One video stream through a vision model.
 *
 * The sink pad's thread pushes frames and serialized events in, and the source pad's task pops them
 * in the same order. A frame that is to be inferred gets a request as it comes in. The runtime's
 * threads convert, run and decode that request, and then only mark its entry as done. The oldest
 * frame leaves when its request has ended, when its deadline has passed, or when a stream that
 * skips needs its room. A request that outlives its frame is overdue: its result leaves with a
 * later frame, or by itself ahead of the event that ends the stream.
 *
 * gsttpustream.c has the lock and does the waiting. It leaves the rest to:
 *   gsttpuintake     whether a frame is inferred, its regions and its request
 *   gsttpufifo       the order of the entries, whose states are in gsttpuentry.h
 *   gsttpupacing     how many frames are held, and for how long
 *   gsttpucollector  the results that a frame leaves with
 *   gsttpustats      the counts, and each frame's line in the log
 *
 * A function that names no thread is safe from any. */

#pragma once

#include "gsttpucollector.h"
#include "gsttpuintake.h"

G_BEGIN_DECLS

/* @element is for the log, and owns the stream. Returns: (transfer full): one that is flushing */
GstTpuStream *gst_tpu_stream_new (GstElement *element);

/* @stream is flushing, and has been cleared. */
void gst_tpu_stream_free (GstTpuStream *stream);

/* Each takes effect from the next frame. No frame may be pushed while @model is NULL. */
void gst_tpu_stream_set_model (GstTpuStream *stream, TpuVisionModel *model);
void gst_tpu_stream_set_settings (GstTpuStream *stream, const GstTpuStreamSettings *settings);

/* Returns: (transfer full) (nullable) */
TpuVisionModel *gst_tpu_stream_get_model (GstTpuStream *stream);

/* Gives the next frames to @sized, which is @model at some size, for as long as @model is the
 * stream's and its tensors are not kept. On the pushing thread. */
void gst_tpu_stream_set_size (GstTpuStream *stream, TpuVisionModel *model, TpuVisionModel *sized);

/* As tpu_queue_began_starving(), for the queue that takes the frames. */
gboolean gst_tpu_stream_began_starving (GstTpuStream *stream);

/* Readies @stream for a start: forgets its counts and its latency estimate, and makes it expect a
 * call of gst_tpu_stream_set_model(). */
void gst_tpu_stream_restart (GstTpuStream *stream);

/* Blocks while @stream expects a model. Returns: FALSE if flushing */
gboolean gst_tpu_stream_await_model (GstTpuStream *stream);

/* While flushing, calls that would block return FALSE at once, and requests are cancelled. */
void gst_tpu_stream_set_flushing (GstTpuStream *stream, gboolean flushing);

/* Drops the frames that are left, and waits for the cancelled requests. @stream is flushing, and
 * neither of its two threads is in a call. Returns: (transfer full): the GstEvents, in order */
GList *gst_tpu_stream_clear (GstTpuStream *stream);

/* These two take the buffer and the frame of @arrival, or @event, and block while the stream is
 * full. An event that ends the stream waits, for a limited time, for the overdue results, and
 * leaves with them. On the pushing thread. Returns: FALSE if flushing */
gboolean gst_tpu_stream_push_frame (GstTpuStream *stream, const GstTpuArrival *arrival);
gboolean gst_tpu_stream_push_event (GstTpuStream *stream, GstEvent *event);

/* Blocks until all that was pushed has been popped and released. With @in_time, a stream that skips
 * holds no frame for longer than it would if more were coming. On the pushing thread.
 * Returns: FALSE if flushing */
gboolean gst_tpu_stream_drain (GstTpuStream *stream, gboolean in_time);

/* After gst_tpu_stream_drain(): cancels the overdue requests, and blocks until no picture is held
 * any more. */
void gst_tpu_stream_let_go (GstTpuStream *stream);

/* Blocks until the oldest entry may leave. On the popping thread. Returns: FALSE if flushing */
gboolean gst_tpu_stream_pop (GstTpuStream *stream, GstTpuOutput *output);

/* Clears @output, once its buffer or event has gone on its way. */
void gst_tpu_stream_release (GstTpuStream *stream, GstTpuOutput *output);

/* As the same functions of GstTpuPacing. */
guint gst_tpu_stream_count_buffers (GstTpuStream *stream);
gint64 gst_tpu_stream_get_latency (GstTpuStream *stream, gint64 *capacity);

/* Returns: (transfer full): the value of the `stats` property */
GstStructure *gst_tpu_stream_get_stats (GstTpuStream *stream);

G_END_DECLS
