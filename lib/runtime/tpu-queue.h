/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A client's lane to a model. Its requests start in the order they were submitted; with several
 * instances they may finish in another. Safe from any thread, but the calls that block are not for
 * the runtime's callbacks. */

#pragma once

#include "tpu-request.h"

G_BEGIN_DECLS

/* How many marks one queue has. */
#define TPU_MAX_MARKS 64

typedef struct _TpuQueue TpuQueue;

/* A point in a queue, stamped when all that was submitted before it is done. */
typedef struct _TpuMark TpuMark;

/* @error is NULL on success, and TPU_ERROR_CANCELLED for a request that was cancelled. */
typedef void (*TpuDoneFunc) (TpuRequest *request, const GError *error, gpointer user_data);

/**
 * tpu_queue_new:
 * @priority: 0 is the highest
 *
 * Blocks if @model has no instances for this priority yet.
 *
 * Returns: (transfer full) (nullable): a queue that holds @model
 */
TpuQueue *tpu_queue_new (TpuModel *model, guint priority, GError **error);

/* Cancels, and blocks until the last callback has returned. The queue's marks go with it. */
void tpu_queue_free (TpuQueue *queue);

/* Applies to waiting requests too. Blocks as tpu_queue_new() does. */
gboolean tpu_queue_set_priority (TpuQueue *queue, guint priority, GError **error);

/**
 * tpu_queue_submit:
 * @request: (transfer none): the queue keeps its own reference until @done returns
 * @done: (scope async) (nullable): called once, with no lock held, on a thread of the request's
 * band; or, for a request that is cancelled while it waits, on the thread that cancels
 *
 * Never blocks.
 *
 * Returns: %FALSE if @request is incomplete or does not fit the model; @done is then never called
 */
gboolean tpu_queue_submit (TpuQueue *queue, TpuRequest *request, TpuDoneFunc done,
                           gpointer user_data, GError **error);

/* Submits @request, and blocks until it is done. It may be filled and run on this thread. */
gboolean tpu_queue_run (TpuQueue *queue, TpuRequest *request, GError **error);

/* Whether @request is in @queue, and has yet to start. */
gboolean tpu_queue_is_waiting (TpuQueue *queue, TpuRequest *request);

/* Returns: TRUE once for each spell in which more urgent work leaves @queue next to no time on any
 * of its devices */
gboolean tpu_queue_began_starving (TpuQueue *queue);

/* Cancels @request unless it has started. Returns: whether it did */
gboolean tpu_queue_withdraw (TpuQueue *queue, TpuRequest *request);

/* Cancels what waits, and asks what runs to stop. Does not block. */
void tpu_queue_cancel (TpuQueue *queue);

/* Lets the waiting requests start without a full batch. Does not block. */
void tpu_queue_stop_gathering (TpuQueue *queue);

/* As tpu_queue_stop_gathering(), then blocks until all that was submitted is done. */
void tpu_queue_sync (TpuQueue *queue);

/* Returns: (transfer full) (nullable): NULL if all TPU_MAX_MARKS are in use */
TpuMark *tpu_queue_place_mark (TpuQueue *queue, GError **error);

/* Blocks until @mark is stamped. Returns: when that was, by tpu_now() */
gint64 tpu_mark_wait (TpuMark *mark);

/* Blocks until both are stamped. Returns: the device's time for the requests between two marks of
 * one queue, in nanoseconds: the sum of their `device_ns` */
gint64 tpu_mark_get_device_time (TpuMark *from, TpuMark *to);

void tpu_mark_release (TpuMark *mark);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuQueue, tpu_queue_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuMark, tpu_mark_release)

G_END_DECLS
