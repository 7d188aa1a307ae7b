/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The one way in for an element's model.
 *
 * The loader keeps the element's model properties, and the models that were loaded from them. Its
 * state says which model takes the frames:
 *
 *   STOPPED -> LOADING -> FAILED                    the first load failed
 *                 |
 *                 +-----> RUNNING <-> STANDING_IN   the fallback runs while the device is away
 *                 |          ^
 *                 +-> AWAITING_DEVICE <-> JOINING   the device was missing at the load
 *
 * Where the machine lacks the device or its library, the fallback stands in until the next load.
 *
 * All that blocks is a step of the loader's thread, which runs only while there are steps to take.
 * It loads whenever what is wanted has changed, it finishes the loading of a model whose device has
 * arrived, and it applies a new priority. A swap is that same load: the state and the old model
 * stay until the new one is ready, and then go on as after LOADING. A load that another change
 * overtakes is thrown away, since properties are set one at a time and it may mix old and new.
 *
 * Before each frame the streaming thread lets the loader look at the device, which never blocks.
 * Everything is safe from any thread but the runtime's own. */

#pragma once

#include "infer/tpu-vision-model.h"

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct _GstTpuLoader GstTpuLoader;

/* What a loader does for one kind of element. */
typedef struct {
  /* The element runs nothing, and wants only to know the model's input. It need not have a model,
   * gets one as tpu_vision_model_read_input() gives it, and keeps its properties after a failure.
   */
  gboolean only_reads;

  /* Optional. @model (transfer none) (nullable) takes the frames from now on; NULL after a stop or
   * a failed first load. The loader's lock is held, so this must not call it or post messages. */
  void (*use) (GstElement *element, TpuVisionModel *model);

  /* Optional. Follows each use() of a model, with no lock held. */
  void (*announce) (GstElement *element, const TpuVisionModel *model, gboolean is_first);
} GstTpuLoaderClient;

/* @element owns the loader, and gets its messages and its log, in @category.
 * Returns: (transfer full): a loader that is stopped */
GstTpuLoader *gst_tpu_loader_new (GstElement *element, GstDebugCategory *category,
                                  const GstTpuLoaderClient *client);

/* @loader is stopped. */
void gst_tpu_loader_free (GstTpuLoader *loader);

/* For the properties of gst_tpu_install_model_properties(). A change waits for one of the calls
 * below. */
void gst_tpu_loader_set_property (GstTpuLoader *loader, GParamSpec *pspec, const GValue *value);
void gst_tpu_loader_get_property (GstTpuLoader *loader, GParamSpec *pspec, GValue *value);
void gst_tpu_loader_set_priority (GstTpuLoader *loader, guint priority);
void gst_tpu_loader_set_gives_tensors (GstTpuLoader *loader, gboolean gives_tensors);

/* Whether the model that is set is on a server. */
gboolean gst_tpu_loader_is_remote (GstTpuLoader *loader);

/**
 * gst_tpu_loader_start:
 * @runtime: (nullable): its `serial_load` and its profiler hold for each load until the stop
 * @wait: whether to block, and take the first step on the caller's thread. Otherwise a failure is
 *   posted as an error.
 *
 * Returns: %FALSE if the load that was waited for has failed; @loader must then be stopped
 */
gboolean gst_tpu_loader_start (GstTpuLoader *loader, const TpuModelSettings *runtime, gboolean wait,
                               GError **error);

/* Lets go of the models. It waits for the thread, unless that is opening a model, which is
 * cancelled. */
void gst_tpu_loader_stop (GstTpuLoader *loader);

/* Brings the model and its priority up to date in the background, if @loader has started. A failure
 * is posted as a warning, and the old model carries on. */
void gst_tpu_loader_update (GstTpuLoader *loader);

/* As gst_tpu_loader_update(), but blocks until the changes so far have been tried.
 * Returns: (transfer full) (nullable): the model that takes the frames */
TpuVisionModel *gst_tpu_loader_catch_up (GstTpuLoader *loader);

/* For each frame that the element converts itself, with what a tpuconvert has set. Refuses a model
 * or a fallback whose normalisation would be a guess. A swap is then held to the same @settings. */
gboolean gst_tpu_loader_check_input (GstTpuLoader *loader, const TpuInputSettings *settings,
                                     GError **error);

/* Before each frame: moves to the fallback, or back, as the device goes and comes.
 * Returns: %FALSE if no model has loaded */
gboolean gst_tpu_loader_follow_device (GstTpuLoader *loader);

G_END_DECLS
