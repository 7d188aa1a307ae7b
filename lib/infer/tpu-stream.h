/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One video stream through a vision model: a FIFO of frames and of whatever must stay in order with
 * them.
 *
 * One thread pushes and drains, and another pops; the runtime's threads only mark entries done.
 * Everything else is safe from any thread. */

#pragma once

#include "tpu-frame-request.h"
#include "tpu-loan.h"
#include "tpu-pacing.h"
#include "tpu-stats.h"

G_BEGIN_DECLS

typedef struct _TpuStream TpuStream;

/* What leaves the stream. */
typedef struct {
  gpointer item;       /* as it was pushed; the popper's to take */
  TpuResults *results; /* NULL if @item is not a frame */
  gboolean has_all;    /* @results have those that the frame came with too */
  guint outgrown_cap;  /* max-regions, on the first frame that had more; else 0 */
  GPtrArray *tasks;    /* the TpuFrameRequest of each inference that has ended since the last pop */
  const TpuFrameRequest *task; /* (nullable): the one of those that @results came from */
  TpuLoan *loan;               /* (nullable): that of the frame */

  /* At an end, which they go before. */
  GPtrArray *frameless; /* (nullable): a TpuResults for each late inference, oldest first */
  guint n_abandoned;    /* inferences that were not waited for */
} TpuStreamOutput;

/* Returns: (transfer full): a stream that is flushing */
TpuStream *tpu_stream_new (void);

/* @stream is flushing, and has been cleared. */
void tpu_stream_free (TpuStream *stream);

/* Each takes effect from the next frame. No frame may be pushed while @vision is NULL. */
void tpu_stream_set_vision (TpuStream *stream, TpuVisionModel *vision);
void tpu_stream_set_settings (TpuStream *stream, const TpuStreamSettings *settings);

/* Makes the second block until the next tpu_stream_set_vision(). It is FALSE if flushing. */
void tpu_stream_expect_vision (TpuStream *stream);
gboolean tpu_stream_await_vision (TpuStream *stream);

/* Returns: (transfer full) (nullable) */
TpuVisionModel *tpu_stream_get_vision (TpuStream *stream);

/* While flushing, calls that would block return FALSE at once, and inferences are cancelled. */
void tpu_stream_set_flushing (TpuStream *stream, gboolean flushing);

/* Hands each item that is left to @func, in order, and waits for the cancelled inferences. @stream
 * is flushing, and neither of its two threads is in a call. */
void tpu_stream_clear (TpuStream *stream, GFunc func, gpointer user_data);

/**
 * tpu_stream_push:
 * @item: what comes out again; it stays the caller's if this fails
 * @frame: (transfer full) (nullable): the picture in @item, if it has one
 * @loan: (transfer none) (nullable): is held for as long as @item or @frame is
 * @is_wanted: %FALSE to skip the frame in any case
 *
 * Blocks while the stream is full.
 *
 * Returns: %FALSE if flushing
 */
gboolean tpu_stream_push (TpuStream *stream, gpointer item, TpuFrame *frame, TpuLoan *loan,
                          gboolean is_wanted);

/* As tpu_stream_push(), for an @item after which no frame can carry the results of earlier ones. It
 * waits for those, for a limited time, and leaves with them. */
gboolean tpu_stream_push_end (TpuStream *stream, gpointer item);

/* Says that the next frame has nothing to do with the last. On the pushing thread. */
void tpu_stream_start_afresh (TpuStream *stream);

/* Says that no frame follows for now, so that none waits to fill a batch. */
void tpu_stream_stop_gathering (TpuStream *stream);

/* Blocks until all that was pushed has been popped and released. With @in_time, a stream that skips
 * holds no frame for longer than it would if more were coming. Returns: FALSE if flushing */
gboolean tpu_stream_drain (TpuStream *stream, gboolean in_time);

/* After tpu_stream_drain(): cancels the inferences whose frames have left, and blocks until no
 * picture is held any more. */
void tpu_stream_let_go (TpuStream *stream);

/* Blocks until the oldest item may leave. Returns: FALSE if flushing */
gboolean tpu_stream_pop (TpuStream *stream, TpuStreamOutput *output);

/* Frees all of @output but its item, once that has gone on its way. */
void tpu_stream_release (TpuStream *stream, TpuStreamOutput *output);

/* As the same functions of TpuPacing. */
guint tpu_stream_count_buffers (TpuStream *stream);
gint64 tpu_stream_get_latency (TpuStream *stream, gint64 *capacity);

/* @depth gets the requests that are not done, and @utilisation the devices' busy share. */
void tpu_stream_get_stats (TpuStream *stream, TpuStats *stats, guint *depth, gdouble *utilisation);

/* Forgets the counts and the latency estimate. */
void tpu_stream_reset_stats (TpuStream *stream);

G_END_DECLS
