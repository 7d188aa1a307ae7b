/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One frame's regions through one network: converted, run and decoded on the runtime's threads. A
 * task holds its model, decoder and geometry, so that a change of model cannot mix them. */

#pragma once

#include "tpu-frame.h"
#include "tpu-network.h"

G_BEGIN_DECLS

typedef struct _TpuTask TpuTask;

/* Called as a TpuDoneFunc is. */
typedef void (*TpuTaskFunc) (TpuTask *task, gpointer user_data);

/* The fields are read-only. */
struct _TpuTask {
  TpuNetwork *network;
  const gchar *model; /* the name that its results bear */
  TpuRequest *request;
  TpuChoice *choice; /* (nullable) */
  GArray *views;     /* a TpuView for each region */
  TpuRect area;      /* as in TpuFrame */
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
TpuTask *tpu_task_new (TpuNetwork *network, TpuFrame *frame, TpuChoice *choice,
                       const TpuDecodeSettings *settings, gboolean keep_tensors);

/* Submits @task. @read is called if and when the frame has been converted. @done is called once in
 * any case; that is the last use of @task, so another thread may then free it. */
void tpu_task_start (TpuTask *task, TpuTaskFunc read, TpuTaskFunc done, gpointer user_data);

/* Lets go of the frame if the task has finished reading it. Not on the runtime's threads. */
void tpu_task_release_frame (TpuTask *task);

/* Whether a task that is done was cancelled. */
gboolean tpu_task_was_cancelled (const TpuTask *task);

/* @task is done. Not on the runtime's threads. */
void tpu_task_free (TpuTask *task);

G_END_DECLS
