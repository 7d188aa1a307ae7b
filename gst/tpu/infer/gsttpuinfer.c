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

#include "gsttpuinfer.h"

#include "store/tpu-address.h"
GST_DEBUG_CATEGORY (gst_tpu_infer_debug);

#define MAX_FRAMES 1024
#define DEFAULT_PROFILE_LOCATION "gst-tpu-trace.json"

/* The text properties come first, in the order of GstTpuText. */
enum {
  PROP_FIRST_TEXT = 1,
  PROP_DECODER = PROP_FIRST_TEXT + GST_TPU_N_TEXTS,
  PROP_INSTANCES,
  PROP_THREADS,
  PROP_INPUT_THREADS,
  PROP_OUTPUT_THREADS,
  PROP_LAST_TO_RELOAD = PROP_OUTPUT_THREADS,
  PROP_PRIORITY,
  PROP_PARALLEL_LOAD,
  PROP_ASYNC_LOAD,
  PROP_THRESHOLD,
  PROP_IOU_THRESHOLD,
  PROP_TOP_K,
  PROP_MODE,
  PROP_BATCH_SIZE,
  PROP_INTERVAL,
  PROP_WHEN_BUSY,
  PROP_MAX_LATENCY,
  PROP_MAX_FRAMES,
  PROP_ATTACH_TENSORS,
  PROP_PROFILE,
  PROP_PROFILE_LOCATION,
  PROP_STATS,
  N_PROPERTIES,
};

static GParamSpec *properties[N_PROPERTIES];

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

GType
gst_tpu_decoder_get_type (void)
{
  static GEnumValue *values;
  static GType type;

  if (g_once_init_enter (&values)) {
    GArray *list = g_array_new (TRUE, TRUE, sizeof (GEnumValue));
    GEnumValue value = { 0, "Recognise the model's family", "auto" };

    for (guint i = 0; value.value_nick; i++) {
      g_array_append_val (list, value);
      value.value++;
      value.value_nick = tpu_decoder_list_family (i, &value.value_name);
    }
    g_once_init_leave (&values, (GEnumValue *) g_array_free (list, FALSE));
  }
  return gst_tpu_register_enum (&type, "GstTpuDecoder", values);
}

static GstStructure *
make_stats (GstTpuInfer *self)
{
  static const guint percents[] = { 50, 95, 99 };
  g_autofree TpuStats *stats = g_new (TpuStats, 1);
  GstStructure *structure;
  gdouble utilisation;
  guint depth;

  tpu_stream_get_stats (self->stream, stats, &depth, &utilisation);
  structure = gst_structure_new ("tpu-stats", "queue-depth", G_TYPE_UINT, depth, "utilisation",
                                 G_TYPE_DOUBLE, utilisation, NULL);
  gst_structure_set (structure, "regions", G_TYPE_UINT64, stats->n_regions, "dropped-regions",
                     G_TYPE_UINT64, stats->n_dropped_regions, NULL);
  for (guint status = 0; status < G_N_ELEMENTS (stats->counts); status++)
    gst_structure_set (structure, tpu_status_name (status), G_TYPE_UINT64, stats->counts[status],
                       NULL);
  for (guint stage = 0; stage < TPU_N_STAGES; stage++) {
    for (guint i = 0; i < G_N_ELEMENTS (percents); i++) {
      g_autofree gchar *name = g_strdup_printf ("%s-p%u", tpu_stage_name (stage), percents[i]);

      gst_structure_set (structure, name, G_TYPE_UINT64,
                         (guint64) tpu_stats_get_percentile (stats, stage, percents[i]), NULL);
    }
  }
  return structure;
}

/* Returns: where a writable property is kept */
static gpointer
find_field (GstTpuInfer *self, guint id)
{
  const gpointer fields[N_PROPERTIES] = {
    [PROP_DECODER] = &self->loading.decoder,
    [PROP_INSTANCES] = &self->loading.runtime.instances,
    [PROP_THREADS] = &self->loading.runtime.threads,
    [PROP_INPUT_THREADS] = &self->loading.runtime.input_threads,
    [PROP_OUTPUT_THREADS] = &self->loading.runtime.output_threads,
    [PROP_PRIORITY] = &self->settings.priority,
    [PROP_PARALLEL_LOAD] = &self->parallel_load,
    [PROP_ASYNC_LOAD] = &self->async_load,
    [PROP_THRESHOLD] = &self->settings.decode.threshold,
    [PROP_IOU_THRESHOLD] = &self->settings.decode.iou_threshold,
    [PROP_TOP_K] = &self->settings.decode.top_k,
    [PROP_MODE] = &self->mode,
    [PROP_BATCH_SIZE] = &self->settings.batch_size,
    [PROP_INTERVAL] = &self->settings.interval,
    [PROP_WHEN_BUSY] = &self->when_busy,
    [PROP_MAX_LATENCY] = &self->settings.max_latency,
    [PROP_MAX_FRAMES] = &self->settings.max_frames,
    [PROP_ATTACH_TENSORS] = &self->settings.keep_tensors,
    [PROP_PROFILE] = &self->profile,
    [PROP_PROFILE_LOCATION] = &self->profile_location,
  };

  return id < PROP_DECODER ? &self->loading.texts[id - PROP_FIRST_TEXT] : fields[id];
}

static void
gst_tpu_infer_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstTpuInfer *self = GST_TPU_INFER (object);

  GST_OBJECT_LOCK (self);
  gst_tpu_store_value (find_field (self, id), value);
  if (id <= PROP_LAST_TO_RELOAD)
    self->wanted++;
  GST_OBJECT_UNLOCK (self);

  gst_tpu_infer_apply_settings (self);
  if (id <= PROP_LAST_TO_RELOAD || id == PROP_PRIORITY)
    gst_tpu_infer_load_later (self);
}

static void
gst_tpu_infer_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstTpuInfer *self = GST_TPU_INFER (object);

  if (id == PROP_STATS) {
    g_value_take_boxed (value, make_stats (self));
    return;
  }
  GST_OBJECT_LOCK (self);
  gst_tpu_load_value (find_field (self, id), value);
  GST_OBJECT_UNLOCK (self);
  /* What is read back goes into graph dumps and the output of gst-launch -v. */
  if (id <= PROP_FIRST_TEXT + GST_TPU_TEXT_FALLBACK_MODEL)
    g_value_take_string (value, tpu_address_show_if_uri (g_value_get_string (value)));
}

void
gst_tpu_infer_notify_loading (GstTpuInfer *self)
{
  for (guint id = PROP_FIRST_TEXT; id <= PROP_LAST_TO_RELOAD; id++)
    g_object_notify_by_pspec (G_OBJECT (self), properties[id]);
}

static GstStateChangeReturn
gst_tpu_infer_change_state (GstElement *element, GstStateChange transition)
{
  GstTpuInfer *self = GST_TPU_INFER (element);
  GstStateChangeReturn result;

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !gst_tpu_infer_start (self))
    return GST_STATE_CHANGE_FAILURE;
  result = GST_ELEMENT_CLASS (gst_tpu_infer_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (transition == GST_STATE_CHANGE_READY_TO_PAUSED && result == GST_STATE_CHANGE_FAILURE)) {
    gst_tpu_infer_reset_pads (self);
    gst_tpu_infer_stop (self);
  }
  return result;
}

static void
gst_tpu_infer_finalize (GObject *object)
{
  GstTpuInfer *self = GST_TPU_INFER (object);

  tpu_stream_free (self->stream);
  gst_tpu_loading_clear (&self->loading);
  gst_tpu_loading_clear (&self->working);
  g_free (self->profile_location);
  g_mutex_clear (&self->switch_lock);
  g_mutex_clear (&self->task_lock);
  G_OBJECT_CLASS (gst_tpu_infer_parent_class)->finalize (object);
}

static void
gst_tpu_infer_init (GstTpuInfer *self)
{
  self->stream = tpu_stream_new ();
  g_mutex_init (&self->switch_lock);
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
    [PROP_FIRST_TEXT + GST_TPU_TEXT_MODEL] = g_param_spec_string (
        "model", "Model",
        "An .onnx or .tflite file, a folder that holds one, or kserve://HOST:PORT/NAME", NULL,
        playing),
    [PROP_FIRST_TEXT + GST_TPU_TEXT_FALLBACK_MODEL] = g_param_spec_string (
        "fallback-model", "Fallback model",
        "A model for the CPU, which stands in while no Coral or server works", NULL, playing),
    [PROP_FIRST_TEXT + GST_TPU_TEXT_LABELS] = g_param_spec_string (
        "labels", "Labels", "A file of class names, if the model has none", NULL, playing),
    [PROP_FIRST_TEXT + GST_TPU_TEXT_DESCRIPTION] = g_param_spec_string (
        "description", "Description",
        "A file that states what the model does not; by default, one beside it", NULL, playing),
    [PROP_FIRST_TEXT + GST_TPU_TEXT_OUTPUTS] = g_param_spec_string (
        "outputs", "Outputs", "The layers to compute, with commas between; by default all", NULL,
        playing),
    [PROP_FIRST_TEXT + GST_TPU_TEXT_DEVICE] = g_param_spec_string (
        "device", "Device", "auto, or device ids with commas between, such as cpu,cuda:0", "auto",
        playing),
    [PROP_FIRST_TEXT + GST_TPU_TEXT_OPTIONS] = g_param_spec_string (
        "options", "Options", "Settings for the back end: name=value,DEVICE/name=value", NULL,
        playing),
    [PROP_FIRST_TEXT + GST_TPU_TEXT_CACHE_DIR] =
        g_param_spec_string ("cache-dir", "Cache folder",
                             "Where to keep what makes the next start faster", NULL, playing),
    [PROP_FIRST_TEXT + GST_TPU_TEXT_TRUSTED_KEY] =
        g_param_spec_string ("trusted-key", "Trusted key",
                             "A minisign public key, as a file or as its text; the model and its "
                             "side files must be signed with it",
                             NULL, playing),
    [PROP_FIRST_TEXT + GST_TPU_TEXT_KEY_FILE] = g_param_spec_string (
        "key-file", "Key file", "The file with the key that opens a sealed model", NULL, playing),
    [PROP_DECODER] = g_param_spec_enum ("decoder", "Decoder", "How outputs become results",
                                        gst_tpu_decoder_get_type (), 0, playing),
    [PROP_INSTANCES] = g_param_spec_uint (
        "instances", "Instances",
        "Copies of the model that run at once on each device (0 = by the cores), or "
        "requests in flight to each server (0 = 4)",
        0, TPU_MAX_INSTANCES, 0, playing),
    [PROP_THREADS] =
        g_param_spec_uint ("threads", "Threads", "Threads of each instance (0 = by the cores)", 0,
                           TPU_MAX_THREADS, 0, playing),
    [PROP_INPUT_THREADS] = g_param_spec_uint (
        "input-threads", "Input threads",
        "Frames that may be converted while every instance runs (0 = none on the CPU, else one)", 0,
        TPU_MAX_THREADS, 0, playing),
    [PROP_OUTPUT_THREADS] = g_param_spec_uint (
        "output-threads", "Output threads",
        "Results that may be decoded while every instance runs (0 = none on the CPU, else one)", 0,
        TPU_MAX_THREADS, 0, playing),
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
        "Frames, from any stream, to run in one call where the model has a batch dimension", 1,
        TPU_MAX_BATCH_SIZE, 1, playing),
    [PROP_INTERVAL] = g_param_spec_uint ("interval", "Interval",
                                         "Infer one frame in this many (1 = every frame, 0 = none)",
                                         0, G_MAXINT, 1, playing),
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
        "stats", "Statistics", "Counts, queue depth, device utilisation and percentiles",
        GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS),
  };

  memcpy (properties, specs, sizeof specs);
  g_object_class_install_properties (klass, N_PROPERTIES, properties);
}

static void
gst_tpu_infer_class_init (GstTpuInferClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  GST_DEBUG_CATEGORY_INIT (gst_tpu_infer_debug, "tpuinfer", 0, "tpuinfer element");
  object_class->set_property = gst_tpu_infer_set_property;
  object_class->get_property = gst_tpu_infer_get_property;
  object_class->finalize = gst_tpu_infer_finalize;
  install_properties (object_class);

  element_class->change_state = gst_tpu_infer_change_state;
  gst_tpu_add_video_templates (element_class);
  gst_element_class_set_static_metadata (
      element_class, "Neural network inference", "Filter/Analyzer/Video",
      "Runs a model on each frame, and attaches its results and timing", GST_TPU_AUTHOR);
}
