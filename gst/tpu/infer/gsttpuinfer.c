/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-tpuinfer
 *
 * Runs a neural network on each frame, and attaches what it found and where the time went as a
 * #GstTpuMeta. The video goes through untouched and in order.
 *
 * A model file is loaded on the way to PAUSED; for a server, or with `async-load`, the first frame
 * waits instead. Set while playing, a model loads in the background and takes over between two
 * frames.
 *
 * |[
 * gst-launch-1.0 v4l2src ! tpuinfer model=yolov8n.onnx ! tpuoverlay ! autovideosink
 * ]|
 */

#include "gst/tpu/gsttpudecoding-private.h"
#include "gsttpuinferdebug.h"
#include "gsttpuinferpads.h"
#include "gsttpuinfersource.h"
#include "shared/gsttpumodelproperties.h"

GST_DEBUG_CATEGORY (gst_tpu_infer_debug);

#define MAX_FRAMES 1024
#define DEFAULT_PROFILE_LOCATION "gst-tpu-trace.json"

enum {
  PROP_PRIORITY = 1,
  PROP_PARALLEL_LOAD,
  PROP_ASYNC_LOAD,
  PROP_THRESHOLD,
  PROP_IOU_THRESHOLD,
  PROP_TOP_K,
  PROP_MODE,
  PROP_BATCH_SIZE,
  PROP_INTERVAL,
  PROP_MAX_RATE,
  PROP_WHEN_BUSY,
  PROP_MAX_LATENCY,
  PROP_MAX_FRAMES,
  PROP_ATTACH_TENSORS,
  PROP_PROFILE,
  PROP_PROFILE_LOCATION,
  PROP_STATS,
  N_PROPERTIES, /* the filters' follow */
  FIRST_MODEL_PROPERTY = N_PROPERTIES + TPU_N_CRITERIA,
};

G_DEFINE_TYPE (GstTpuInfer, gst_tpu_infer, GST_TYPE_ELEMENT);
GST_ELEMENT_REGISTER_DEFINE (tpuinfer, "tpuinfer", GST_RANK_NONE, GST_TYPE_TPU_INFER);

static const GEnumValue modes[] = {
  { GST_TPU_MODE_SYNC, "Take a frame only when the last one has left", "sync" },
  { GST_TPU_MODE_ASYNC, "Work on several frames at once", "async" },
  { 0 },
};

static const GEnumValue busy_choices[] = {
  { GST_TPU_BUSY_AUTO, "Skip if the stream is live, else wait", "auto" },
  { GST_TPU_BUSY_WAIT, "Infer every frame, and make upstream wait", "wait" },
  { GST_TPU_BUSY_SKIP, "Infer the newest frame, and pass the others on as skipped", "skip" },
  { 0 },
};

static const GEnumValue profiles[] = {
  { GST_TPU_PROFILE_OFF, "No trace", "off" },
  { GST_TPU_PROFILE_BASIC, "Each stage of each frame", "basic" },
  { GST_TPU_PROFILE_DETAILED, "Each operator of the model too", "detailed" },
  { 0 },
};

/* Returns: where a writable property is kept */
static gpointer
find_field (GstTpuInfer *self, guint id)
{
  const gpointer fields[N_PROPERTIES] = {
    [PROP_PRIORITY] = &self->settings.priority,
    [PROP_PARALLEL_LOAD] = &self->parallel_load,
    [PROP_ASYNC_LOAD] = &self->async_load,
    [PROP_THRESHOLD] = &self->settings.decode.threshold,
    [PROP_IOU_THRESHOLD] = &self->settings.decode.iou_threshold,
    [PROP_TOP_K] = &self->settings.decode.top_k,
    [PROP_MODE] = &self->mode,
    [PROP_BATCH_SIZE] = &self->settings.batch_size,
    [PROP_INTERVAL] = &self->settings.interval,
    [PROP_MAX_RATE] = &self->settings.max_rate,
    [PROP_WHEN_BUSY] = &self->when_busy,
    [PROP_MAX_LATENCY] = &self->settings.max_latency,
    [PROP_MAX_FRAMES] = &self->settings.max_frames,
    [PROP_ATTACH_TENSORS] = &self->settings.keep_tensors,
    [PROP_PROFILE] = &self->profile,
    [PROP_PROFILE_LOCATION] = &self->profile_location,
  };

  return fields[id];
}

static void
gst_tpu_infer_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstTpuInfer *self = GST_TPU_INFER (object);

  if (id >= FIRST_MODEL_PROPERTY) {
    gst_tpu_loader_set_property (self->loader, pspec, value);
    gst_tpu_loader_update (self->loader);
    return;
  }
  if (id >= N_PROPERTIES) {
    gst_tpu_filters_set (self->filters, id - N_PROPERTIES, value);
    return;
  }
  GST_OBJECT_LOCK (self);
  gst_tpu_store_value (find_field (self, id), value);
  GST_OBJECT_UNLOCK (self);

  gst_tpu_infer_apply_settings (self);
  if (id == PROP_PRIORITY) {
    gst_tpu_loader_set_priority (self->loader, g_value_get_uint (value));
    gst_tpu_loader_update (self->loader);
  } else if (id == PROP_ATTACH_TENSORS) {
    gst_tpu_loader_set_gives_tensors (self->loader, g_value_get_boolean (value));
    gst_tpu_loader_update (self->loader);
  }
}

static void
gst_tpu_infer_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstTpuInfer *self = GST_TPU_INFER (object);

  if (id >= FIRST_MODEL_PROPERTY) {
    gst_tpu_loader_get_property (self->loader, pspec, value);
  } else if (id >= N_PROPERTIES) {
    gst_tpu_filters_get (self->filters, id - N_PROPERTIES, value);
  } else if (id == PROP_STATS) {
    g_value_take_boxed (value, gst_tpu_stream_get_stats (self->stream));
  } else {
    GST_OBJECT_LOCK (self);
    gst_tpu_load_value (find_field (self, id), value);
    GST_OBJECT_UNLOCK (self);
  }
}

static void
use_model (GstElement *element, TpuVisionModel *model)
{
  GstTpuInfer *self = GST_TPU_INFER (element);

  g_atomic_int_set (&self->needs_notes, TRUE);
  gst_tpu_stream_set_model (self->stream, model);
}

static void
announce_model (GstElement *element, const TpuVisionModel *model, gboolean is_first)
{
  GstStructure *change;

  /* The model may keep more frames busy than the last, and so need more buffers. */
  gst_tpu_infer_apply_settings (GST_TPU_INFER (element));
  if (is_first)
    return;
  change = gst_structure_new ("tpu-model-changed", "model", G_TYPE_STRING, model->name, NULL);
  gst_element_post_message (element, gst_message_new_element (GST_OBJECT (element), change));
}

static void
stop (GstTpuInfer *self)
{
  GST_OBJECT_LOCK (self);
  self->is_started = FALSE;
  GST_OBJECT_UNLOCK (self);
  gst_tpu_loader_stop (self->loader);
  gst_tpu_filters_stop (self->filters);
  g_clear_pointer (&self->trace, gst_tpu_trace_unref);
}

static gboolean
start_filters (GstTpuInfer *self, gboolean has_model, GError **error)
{
  g_autoptr (TpuVisionModel) model = has_model ? gst_tpu_stream_get_model (self->stream) : NULL;

  return gst_tpu_filters_start (self->filters, model, error);
}

/* Blocks while the model loads, unless that is left to the background. Posts any error. */
static gboolean
start (GstTpuInfer *self)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *location = NULL;
  TpuModelSettings runtime = { 0 };
  GstTpuProfile profile;
  /* A change to NULL would wait behind this one, so this one must never wait for a server. */
  gboolean wait = !gst_tpu_loader_is_remote (self->loader);

  GST_OBJECT_LOCK (self);
  wait = wait && !self->async_load;
  runtime.serial_load = !self->parallel_load;
  runtime.batch_size = self->settings.batch_size;
  runtime.gives_tensors = self->settings.keep_tensors;
  profile = self->profile;
  location = g_strdup (self->profile_location ? self->profile_location : "");
  GST_OBJECT_UNLOCK (self);

  gst_tpu_stream_restart (self->stream);
  if (profile != GST_TPU_PROFILE_OFF)
    self->trace = gst_tpu_trace_open (location, &error);
  if (self->trace && profile == GST_TPU_PROFILE_DETAILED)
    runtime.profiler = gst_tpu_trace_get_profiler (self->trace);
  if (error || !gst_tpu_loader_start (self->loader, &runtime, wait, &error) ||
      !start_filters (self, wait, &error)) {
    stop (self);
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
    return FALSE;
  }
  GST_OBJECT_LOCK (self);
  self->is_started = TRUE;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static GstStateChangeReturn
gst_tpu_infer_change_state (GstElement *element, GstStateChange transition)
{
  GstTpuInfer *self = GST_TPU_INFER (element);
  GstStateChangeReturn result;

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self))
    return GST_STATE_CHANGE_FAILURE;
  result = GST_ELEMENT_CLASS (gst_tpu_infer_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (transition == GST_STATE_CHANGE_READY_TO_PAUSED && result == GST_STATE_CHANGE_FAILURE)) {
    gst_tpu_infer_reset_pads (self);
    stop (self);
  }
  return result;
}

static void
gst_tpu_infer_finalize (GObject *object)
{
  GstTpuInfer *self = GST_TPU_INFER (object);

  gst_tpu_loader_free (self->loader);
  gst_tpu_sizer_free (self->sizer);
  gst_tpu_stream_free (self->stream);
  gst_tpu_filters_free (self->filters);
  g_free (self->profile_location);
  g_mutex_clear (&self->task_lock);
  G_OBJECT_CLASS (gst_tpu_infer_parent_class)->finalize (object);
}

static void
gst_tpu_infer_init (GstTpuInfer *self)
{
  static const GstTpuLoaderClient client = { .use = use_model, .announce = announce_model };

  self->stream = gst_tpu_stream_new (GST_ELEMENT (self));
  self->sizer = gst_tpu_sizer_new (GST_ELEMENT (self));
  self->loader = gst_tpu_loader_new (GST_ELEMENT (self), GST_CAT_DEFAULT, &client);
  self->filters = gst_tpu_filters_new (GST_ELEMENT (self));
  g_mutex_init (&self->task_lock);
  gst_video_info_init (&self->info);
  gst_tpu_infer_add_pads (self);
}

static void
install_properties (GObjectClass *klass)
{
  static GType mode_type, busy_type, profile_type;
  const GParamFlags playing = GST_TPU_PARAM_PLAYING, ready = GST_TPU_PARAM_READY;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_PRIORITY] = g_param_spec_uint (
        "priority", "Priority", "0 is the most urgent; a higher number waits, and is preempted", 0,
        G_MAXINT, 0, playing),
    [PROP_PARALLEL_LOAD] =
        g_param_spec_boolean ("parallel-load", "Parallel load",
                              "Build the instances at once, not one after another", TRUE, ready),
    [PROP_ASYNC_LOAD] = g_param_spec_boolean ("async-load", "Asynchronous load",
                                              "Let the first frame wait for a model file to load, "
                                              "not the state change; with a server it always does",
                                              FALSE, ready),
    [PROP_THRESHOLD] = g_param_spec_float (
        "threshold", "Threshold", "The least score to report (-1 = the model's or its family's)",
        -1, 1, -1, playing),
    [PROP_IOU_THRESHOLD] = g_param_spec_float (
        "iou-threshold", "IoU threshold",
        "The overlap above which two boxes of a class are one (-1 = the model's or its family's)",
        -1, 1, -1, playing),
    [PROP_TOP_K] = g_param_spec_uint (
        "top-k", "Top K", "The most classes or objects to report (0 = the model's or its family's)",
        0, G_MAXINT, 0, playing),
    [PROP_MODE] = g_param_spec_enum ("mode", "Mode", "Whether frames overlap",
                                     gst_tpu_register_enum (&mode_type, "GstTpuMode", modes),
                                     GST_TPU_MODE_ASYNC, playing),
    [PROP_BATCH_SIZE] = g_param_spec_uint (
        "batch-size", "Batch size",
        "Frames, from any stream, to put in one run where the model has a batch dimension", 1,
        TPU_MAX_BATCH_SIZE, 1, playing),
    [PROP_INTERVAL] = g_param_spec_uint ("interval", "Interval",
                                         "Infer one frame in this many (1 = every frame, 0 = none)",
                                         0, G_MAXINT, 1, playing),
    [PROP_MAX_RATE] = g_param_spec_double (
        "max-rate", "Maximum rate",
        "The most inferences a second, by the frames' timestamps (0 = no limit)", 0, G_MAXINT, 0,
        playing),
    [PROP_WHEN_BUSY] = g_param_spec_enum (
        "when-busy", "When busy", "What to do when frames come faster than the model runs",
        gst_tpu_register_enum (&busy_type, "GstTpuWhenBusy", busy_choices), GST_TPU_BUSY_AUTO,
        playing),
    [PROP_MAX_LATENCY] = g_param_spec_int64 (
        "max-latency", "Maximum latency",
        "Nanoseconds that a frame may wait for its result, which else rides on a later one "
        "(-1 = no limit)",
        -1, 3600 * GST_SECOND, -1, playing),
    [PROP_MAX_FRAMES] = g_param_spec_uint (
        "max-frames", "Maximum frames",
        "The most frames held (0 = 16 or enough for max-latency if live, else for the instances)",
        0, MAX_FRAMES, 0, ready),
    [PROP_ATTACH_TENSORS] = g_param_spec_boolean (
        "attach-tensors", "Attach tensors",
        "Attach the raw outputs, each as a GstTpuTensorMeta; from GStreamer 1.26, those of a "
        "whole frame as a GstTensorMeta too",
        FALSE, playing),
    [PROP_PROFILE] =
        g_param_spec_enum ("profile", "Profile", "What to record in a Perfetto trace",
                           gst_tpu_register_enum (&profile_type, "GstTpuProfile", profiles),
                           GST_TPU_PROFILE_OFF, ready),
    [PROP_PROFILE_LOCATION] = g_param_spec_string (
        "profile-location", "Profile location",
        "The trace file; elements that name one file share it", DEFAULT_PROFILE_LOCATION, ready),
    [PROP_STATS] = g_param_spec_boxed (
        "stats", "Statistics",
        "Counts, skips by cause, input rate, queue depth, device utilisation and percentiles",
        GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS),
  };

  gst_tpu_install_properties (klass, specs, N_PROPERTIES);
  gst_tpu_filters_install_properties (klass, N_PROPERTIES);
  gst_tpu_install_model_properties (klass, FIRST_MODEL_PROPERTY, 0, NULL);
}

static void
gst_tpu_infer_class_init (GstTpuInferClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  GST_DEBUG_CATEGORY_INIT (gst_tpu_infer_debug, "tpuinfer", 0, "Loading, skipping and inference");
  object_class->set_property = gst_tpu_infer_set_property;
  object_class->get_property = gst_tpu_infer_get_property;
  object_class->finalize = gst_tpu_infer_finalize;
  install_properties (object_class);
  tpu_decoding_install_signal (object_class);

  element_class->change_state = gst_tpu_infer_change_state;
  gst_tpu_add_video_templates (element_class);
  gst_element_class_set_static_metadata (
      element_class, "Neural network inference", "Filter/Analyzer/Video",
      "Runs a model on each frame, and attaches its results and timing", GST_TPU_AUTHOR);
}
