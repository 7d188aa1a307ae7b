/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The way into a stream: decides whether a frame is inferred, chooses its regions, and makes its
 * request. Only the pushing thread uses it, without the stream's lock, since choosing regions may
 * read the picture. */

#pragma once

#include "gsttpuentry.h"

G_BEGIN_DECLS

typedef struct _GstTpuIntake GstTpuIntake;

/* A frame as the sink pad hands it over. */
typedef struct {
  GstBuffer *buffer;
  TpuFrame *frame;         /* the picture in @buffer */
  GstTpuLoan *loan;        /* (nullable): is held for as long as @buffer or @frame is */
  TpuSelection *selection; /* (nullable): what is wanted of it; the caller keeps it */
  gint64 captured;         /* by tpu_now() */
  gboolean is_too_late;    /* QoS says that the sink would drop it */
} GstTpuArrival;

/* @element is for the log, and outlives the intake. Returns: (transfer full) */
GstTpuIntake *gst_tpu_intake_new (GstElement *element);
void gst_tpu_intake_free (GstTpuIntake *intake);

/* Says that the next frame has nothing to do with the last: it is of a new stream or model. */
void gst_tpu_intake_start_afresh (GstTpuIntake *intake);

/* As gst_tpu_intake_start_afresh(), after a flush; `interval` counts from the next frame. */
void gst_tpu_intake_reset (GstTpuIntake *intake);

/* Says that the request for @regions has failed, so that the next frame makes up for it. */
void gst_tpu_intake_take_back (GstTpuIntake *intake, const TpuRegionSet *regions);

/* Takes the buffer and the frame of @arrival.
 * Returns: (transfer full): an entry that is SKIPPED, or RUNNING with a request yet to be started
 */
GstTpuEntry *gst_tpu_intake_admit (GstTpuIntake *intake, const GstTpuArrival *arrival,
                                   TpuVisionModel *model, const GstTpuPacing *pacing);

/* Starts the request of @entry, which @read and @done get as their data. With @replaces, it takes
 * the place of the last frame's request if that is still waiting. */
void gst_tpu_intake_start (GstTpuIntake *intake, GstTpuEntry *entry, gboolean replaces,
                           TpuFrameRequestFunc read, TpuFrameRequestFunc done);

G_END_DECLS
