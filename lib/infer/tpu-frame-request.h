/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One frame's regions through one vision: converted, run and decoded on the runtime's threads. A
 * task holds its model, decoder and geometry, so that a change of model cannot mix them. */

#pragma once

#include "tpu-frame.h"
#include "tpu-vision-model.h"

G_BEGIN_DECLS

typedef struct _TpuFrameRequest TpuFrameRequest;

/* Called as a TpuDoneFunc is. */
typedef void (*TpuFrameRequestFunc) (TpuFrameRequest *task, gpointer user_data);

/* The fields are read-only. */
struct _TpuFrameRequest {
  TpuVisionModel *vision;
  const gchar *model; /* the name that its results bear */
  TpuRequest *request;
  TpuRegionSet *choice; /* (nullable) */
  GArray *views;        /* a TpuView for each region */
  TpuRect area;         /* as in TpuFrame */
  guint64 pts;

  /* Set once the task is done. */
  GPtrArray *found;   /* a TpuResults for each region, in the frame's pixels; NULL with an @error */
  GPtrArray *tensors; /* (nullable): each region's outputs in turn, if they were asked for */
  GError *error;
  TpuInference inference; /* its status is done or failed */
  gint64 convert_start, decode_start, finished;
};

/* Takes @frame. @choice has a region at least, or is NULL for the whole frame.
 * Returns: (transfer full): a task whose request may be adjusted until it starts */
TpuFrameRequest *tpu_frame_request_new (TpuVisionModel *vision, TpuFrame *frame,
                                        TpuRegionSet *choice, const TpuDecodeSettings *settings,
                                        gboolean keep_tensors);

/* Submits @task. @read is called if and when the frame has been converted. @done is called once in
 * any case; that is the last use of @task, so another thread may then free it. */
void tpu_frame_request_start (TpuFrameRequest *task, TpuFrameRequestFunc read,
                              TpuFrameRequestFunc done, gpointer user_data);

/* Lets go of the frame if the task has finished reading it. Not on the runtime's threads. */
void tpu_frame_request_release_frame (TpuFrameRequest *task);

/* Whether a task that is done was cancelled. */
gboolean tpu_frame_request_was_cancelled (const TpuFrameRequest *task);

/* @task is done. Not on the runtime's threads. */
void tpu_frame_request_free (TpuFrameRequest *task);

G_END_DECLS
