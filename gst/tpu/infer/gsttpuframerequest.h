/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A request that takes one frame's regions through a vision model: they are converted, run and
 * decoded on the runtime's threads. It holds its model, decoder and geometry, so that a change of
 * model cannot mix them. */

#pragma once

#include "infer/tpu-vision-model.h"
#include "shared/gsttpuframe.h"

G_BEGIN_DECLS

typedef struct _TpuFrameRequest TpuFrameRequest;

/* Called as a TpuDoneFunc is. */
typedef void (*TpuFrameRequestFunc) (TpuFrameRequest *request, gpointer user_data);

/* The fields are read-only. */
struct _TpuFrameRequest {
  TpuVisionModel *model;
  const gchar *name; /* the name that its results bear */
  TpuRequest *request;
  TpuRegionSet *regions;   /* (nullable) */
  GArray *views;           /* a TpuView for each region */
  TpuSelection *selection; /* (nullable): what is still to be applied to the joined views */
  TpuRect area;            /* as in TpuFrame */
  guint64 pts;

  /* Set once the request is done. */
  GPtrArray *found;   /* a TpuResults for each region, in the frame's pixels; NULL with an @error */
  GPtrArray *tensors; /* (nullable): each region's outputs in turn, if they were asked for */
  GError *error;
  TpuInference inference; /* its status is done or failed */
  gint64 convert_start, decode_start, finished;
};

/* Takes @frame. @regions has a region at least, or is NULL for the whole frame.
 * Returns: (transfer full): a request whose `request` may be adjusted until it starts */
TpuFrameRequest *tpu_frame_request_new (TpuVisionModel *model, TpuFrame *frame,
                                        TpuRegionSet *regions, const TpuDecodeSettings *settings,
                                        gboolean keep_tensors);

/* Submits @request. @read is called if and when the frame has been converted. @done is called once
 * in any case; that is the last use of @request, so another thread may then free it. */
void tpu_frame_request_start (TpuFrameRequest *request, TpuFrameRequestFunc read,
                              TpuFrameRequestFunc done, gpointer user_data);

/* Whether @request, which is done, has outputs that only the application can decode. It has neither
 * results nor an error until tpu_frame_request_decode() has had @propose make them. */
gboolean tpu_frame_request_is_undecoded (const TpuFrameRequest *request);

/* Not on the runtime's threads, which may be paused with whatever locks @propose takes. */
void tpu_frame_request_decode (TpuFrameRequest *request, TpuProposeFunc propose,
                               gpointer user_data);

/* Lets go of the frame if the request has finished reading it. Not on the runtime's threads. */
void tpu_frame_request_release_frame (TpuFrameRequest *request);

/* Whether a request that is done was cancelled. */
gboolean tpu_frame_request_was_cancelled (const TpuFrameRequest *request);

/* @request is done. Not on the runtime's threads. */
void tpu_frame_request_free (TpuFrameRequest *request);

G_END_DECLS
