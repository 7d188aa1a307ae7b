/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer's own structure. gsttpuinfer.c has the properties and the changes of state, and calls
 * gsttpuinferpads.c, which calls the stream; neither calls back. */

#pragma once

#include "gsttpufilters.h"
#include "gsttpupools.h"
#include "gsttpusizer.h"
#include "gsttpustream.h"
#include "gsttputrace.h"
#include "shared/gsttpuallocation.h"
#include "shared/gsttpufeatures.h"
#include "shared/gsttpuloader.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpuorientation.h"
#include "shared/gsttpuproperties.h"
#include "shared/gsttputemplates.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

#define GST_TYPE_TPU_INFER (gst_tpu_infer_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuInfer, gst_tpu_infer, GST, TPU_INFER, GstElement)

typedef enum {
  GST_TPU_MODE_SYNC,
  GST_TPU_MODE_ASYNC,
} GstTpuMode;

typedef enum {
  GST_TPU_BUSY_AUTO,
  GST_TPU_BUSY_WAIT,
  GST_TPU_BUSY_SKIP,
} GstTpuBusy;

typedef enum {
  GST_TPU_PROFILE_OFF,
  GST_TPU_PROFILE_BASIC,
  GST_TPU_PROFILE_DETAILED,
} GstTpuProfile;

struct _GstTpuInfer {
  GstElement parent;
  GstPad *sinkpad, *srcpad;
  GstTpuStream *stream;
  GstTpuLoader *loader;   /* has the properties of the model */
  GstTpuFilters *filters; /* has those that choose among the results */

  /* Properties; under the object lock. */
  gboolean parallel_load, async_load;
  GstTpuStreamSettings settings;
  GstTpuMode mode;
  GstTpuBusy when_busy;
  GstTpuProfile profile;
  gchar *profile_location;

  /* Under the object lock. */
  gboolean is_started;
  guint n_buffers;           /* wanted of upstream; 0 until the next allocation query */
  GstClockTime earliest;     /* the running time before which QoS says that a frame is too late */
  GstClockTime latency;      /* as last announced */
  GstClockTime sink_latency; /* the whole pipeline's, as the sinks were told */

  GstTpuTrace *trace; /* (nullable): changes only while the pads are inactive */

  /* Keeps the end of a flush from starting the task of a pad that is being deactivated. */
  GMutex task_lock;

  gint flow;        /* atomic: the GstFlowReturn of the last frame that was pushed */
  gint flow_known;  /* atomic: upstream has been told of a failure in @flow */
  gint needs_notes; /* atomic: what the model assumes is yet to be said */

  /* The sink pad's streaming thread. */
  GstVideoInfo info;
  GstSegment segment;
  GstTpuOrientation orientation;
  GstTpuSizer *sizer;
  gboolean knows_liveness;
  gboolean is_dma_buf;
  GstTpuDueLoans due_loans;
  guint n_asked;   /* buffers, by this element and those after it; 0 before an allocation query */
  guint pool_size; /* as in @settings; 0 makes the next DMA-BUF work it out again */

  /* The source pad's task. */
  gboolean is_failing, has_worked;
};

G_END_DECLS
