/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer's own structure, shared by its three files: the element and its properties, the loading
 * of its model, and its pads. */

#pragma once

#include "shared/gsttpuallocation.h"
#include "shared/gsttpufeatures.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpuorientation.h"
#include "shared/gsttpupools.h"
#include "shared/gsttpuproperties.h"
#include "shared/gsttputemplates.h"

#include "infer/tpu-failover.h"
#include "infer/tpu-stream.h"
#include "infer/tpu-trace.h"

#include <gio/gio.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

GST_DEBUG_CATEGORY_EXTERN (gst_tpu_infer_debug);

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

/* The properties that name files and the like. A change to any loads the model again. */
typedef enum {
  GST_TPU_TEXT_MODEL,
  GST_TPU_TEXT_FALLBACK_MODEL,
  GST_TPU_TEXT_LABELS,
  GST_TPU_TEXT_DESCRIPTION,
  GST_TPU_TEXT_OUTPUTS,
  GST_TPU_TEXT_DEVICE,
  GST_TPU_TEXT_OPTIONS,
  GST_TPU_TEXT_CACHE_DIR,
  GST_TPU_TEXT_TRUSTED_KEY,
  GST_TPU_TEXT_KEY_FILE,
  GST_TPU_N_TEXTS,
} GstTpuText;

/* The properties that shape the loading of a model. */
typedef struct {
  gchar *texts[GST_TPU_N_TEXTS];
  gint decoder;
  TpuModelSettings runtime; /* without its strings */
} GstTpuLoading;

struct _GstTpuInfer {
  GstElement parent;
  GstPad *sinkpad, *srcpad;
  TpuStream *stream;

  /* Properties; under the object lock. */
  GstTpuLoading loading;
  gboolean parallel_load, async_load;
  TpuStreamSettings settings;
  GstTpuMode mode;
  GstTpuBusy when_busy;
  GstTpuProfile profile;
  gchar *profile_location;

  /* Under the object lock. */
  gboolean is_started;
  gboolean is_loading;       /* gst_tpu_infer_load_later() has work under way */
  gboolean is_outdated;      /* and has more to do */
  guint wanted, tried;       /* count changes of what to load */
  guint n_buffers;           /* wanted of upstream; 0 until the next allocation query */
  GstClockTime earliest;     /* the running time before which QoS says that a frame is too late */
  GstClockTime latency;      /* as last announced */
  GstClockTime sink_latency; /* the whole pipeline's, as the sinks were told */
  TpuTrace *trace;
  GCancellable *cancellable; /* for every load until the stop */
  GstTpuLoading working;     /* what the running model was loaded with */

  /* Held while a model is put into the stream, or taken out; before the object lock. */
  GMutex switch_lock;
  TpuFailover *failover; /* NULL unless started, and until a model has loaded */

  /* Keeps the end of a flush from starting the task of a pad that is being deactivated. */
  GMutex task_lock;

  gint flow;        /* atomic: the GstFlowReturn of the last frame that was pushed */
  gint flow_known;  /* atomic: upstream has been told of a failure in @flow */
  gint needs_notes; /* atomic: what the model assumes is yet to be said */

  /* The sink pad's streaming thread. */
  GstVideoInfo info;
  GstSegment segment;
  GstTpuOrientation orientation;
  gboolean knows_liveness;
  gboolean is_dma_buf;
  GstTpuDueLoans due_loans;
  guint n_asked;   /* buffers, by this element and those after it; 0 before an allocation query */
  guint pool_size; /* as in @settings; 0 makes the next DMA-BUF work it out again */

  /* The source pad's task. */
  gboolean is_failing, has_worked;
};

/* Returns: the enumeration of the `decoder` property: auto, none, and each family */
GType gst_tpu_decoder_get_type (void);

void gst_tpu_loading_clear (GstTpuLoading *loading);

/* Says that each property of GstTpuLoading may have changed. */
void gst_tpu_infer_notify_loading (GstTpuInfer *self);

/* Blocks while the model loads, unless that is left to the background. Posts any error. */
gboolean gst_tpu_infer_start (GstTpuInfer *self);
void gst_tpu_infer_stop (GstTpuInfer *self);

/* Brings the model and its priority up to date with the properties, in the background. */
void gst_tpu_infer_load_later (GstTpuInfer *self);

/* Before each frame: moves to the fallback model, or back, as the device goes and comes.
 * Returns: FALSE if no model has loaded */
gboolean gst_tpu_infer_follow_device (GstTpuInfer *self);

void gst_tpu_infer_add_pads (GstTpuInfer *self);

/* With the pads inactive: drops what they still hold, and what they know of the stream. */
void gst_tpu_infer_reset_pads (GstTpuInfer *self);

/* Hands the properties to the stream, and announces the latency if that has changed. */
void gst_tpu_infer_apply_settings (GstTpuInfer *self);

G_END_DECLS
