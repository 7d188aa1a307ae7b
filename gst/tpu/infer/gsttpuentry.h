/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One frame or event on its way through a stream, with the frame's request if it has one.
 *
 *   RUNNING -------------> DONE        the usual way
 *      | the frame leaves
 *   OVERDUE -------------> LATE        the result rides on a later frame
 *      | the stream ends
 *   ABANDONED -----------> DISCARDED   the result has nowhere to go
 *
 * Each arrow to the right is the end of the request. The other states never change. */

#pragma once

#include "gsttpuframerequest.h"
#include "gsttpuloan.h"
#include "gsttpupacing.h"

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct _GstTpuStream GstTpuStream;

typedef enum {
  GST_TPU_ENTRY_EVENT,   /* an event that only keeps its place between the frames */
  GST_TPU_ENTRY_END,     /* an event after which no frame can carry the results of earlier ones */
  GST_TPU_ENTRY_SKIPPED, /* a frame without a request */
  GST_TPU_ENTRY_RUNNING,
  GST_TPU_ENTRY_DONE,
  GST_TPU_ENTRY_OVERDUE,
  GST_TPU_ENTRY_LATE,
  GST_TPU_ENTRY_ABANDONED,
  GST_TPU_ENTRY_DISCARDED,
} GstTpuEntryState;

typedef struct {
  GstTpuStream *stream;

  /* Under the stream's lock, until the request has ended and the entry has been popped. */
  GstTpuEntryState state;
  GstTpuSkipReason skip_reason; /* why the frame has no result, should it get none */
  gint64 deadline;              /* when it leaves, with or without its result */

  /* The entry owns one of these two until it leaves. */
  GstBuffer *buffer;
  GstEvent *event;
  gint64 arrived;

  /* The rest is for frames. */
  gint64 captured;
  TpuResults *results;      /* what the frame leaves with */
  gboolean has_all;         /* @results start from those that the frame came with */
  TpuInference skipped;     /* what the frame says if it leaves without its result */
  TpuRegionSet *regions;    /* (nullable) */
  TpuFrameRequest *request; /* (nullable) */
  GstTpuLoan *loan;         /* (nullable): until the frame has left, and the request has read it */
  gint is_read;             /* atomic: the request has no more use for the pixels */
} GstTpuEntry;

/* The request of @entry, if it has one, has ended. */
void gst_tpu_entry_free (GstTpuEntry *entry);

/* Whether @entry has a request that has not ended. */
gboolean gst_tpu_entry_is_running (const GstTpuEntry *entry);

/* Moves @entry to the state that follows the end of its request. */
void gst_tpu_entry_finish (GstTpuEntry *entry);

/* Returns: what became of the frame of @entry, which is not running */
TpuStatus gst_tpu_entry_get_status (const GstTpuEntry *entry);

/* Gives the pixels of a frame that has left back to their source, unless its request has yet to
 * read them. The pushing and the popping thread may both call it at once. */
void gst_tpu_entry_release_frame (GstTpuEntry *entry);

G_END_DECLS
