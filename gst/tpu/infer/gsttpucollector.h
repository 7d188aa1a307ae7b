/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The way out of a stream: gathers what the finished requests have found into the results of the
 * frame that leaves, or into results of their own at an end. Only the popping thread uses it,
 * without the stream's lock. */

#pragma once

#include "gsttpuentry.h"

G_BEGIN_DECLS

typedef struct _GstTpuCollector GstTpuCollector;

/* What leaves the stream: a frame or an event. The popper takes @buffer or @event. */
typedef struct {
  GstBuffer *buffer;
  GstEvent *event;
  GPtrArray *finished; /* the GstTpuEntry of each that the stream is done with, oldest first */

  /* With a frame. */
  TpuResults *results;
  gboolean has_all;              /* @results have those that the frame came with too */
  guint outgrown_cap;            /* max-regions, on the first frame that had more; else 0 */
  const TpuFrameRequest *newest; /* (nullable): the newest request that @results came from */
  GstTpuLoan *loan;              /* (nullable) */

  /* With an event that ends the stream. */
  GPtrArray *frameless; /* (nullable): a TpuResults for each late inference, oldest first */
  guint n_abandoned;    /* requests that were not waited for */
} GstTpuOutput;

/* Frees all of @output but its buffer or event. */
void gst_tpu_output_clear (GstTpuOutput *output);

/* Returns: (transfer full) */
GstTpuCollector *gst_tpu_collector_new (void);
void gst_tpu_collector_free (GstTpuCollector *collector);

/* Moves the frame of @leaving to @output, with the results of the finished entries there. */
void gst_tpu_collector_fill_frame (GstTpuCollector *collector, GstTpuEntry *leaving,
                                   GstTpuOutput *output);

/* Makes the frameless results of @output from its finished entries. */
void gst_tpu_collector_fill_end (GstTpuCollector *collector, GstTpuOutput *output);

G_END_DECLS
