/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-tpuconvert
 *
 * Says what the next tpuinfer looks at: the frame, the objects found so far, tiles, zones, or what
 * moves. It also overrides how that becomes a tensor, and which way is up.
 *
 * It attaches a plan and reads no pixels, so a frame that is skipped costs nothing. Given `model`,
 * it converts at once and attaches the input as a #GstTpuTensorMeta, which a tpuinfer of that model
 * uses.
 *
 * |[
 * gst-launch-1.0 v4l2src ! tpuconvert fit=crop mean=123.7,116.3,103.5 std=58.4,57.1,57.4 !
 *     tpuinfer model=resnet50.onnx ! tpumeta location=- ! fakesink
 * ]|
 * |[
 * gst-launch-1.0 v4l2src ! tpuinfer model=yolov8n.onnx ! tpuconvert regions=objects classes=bird !
 *     tpuinfer model=birds.tflite ! tpumeta location=- ! fakesink
 * ]|
 */

#include "shared/gsttpuallocation.h"
#include "shared/gsttpuclasscheck.h"
#include "shared/gsttpufeatures.h"
#include "shared/gsttpuloader.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpumodelproperties.h"
#include "shared/gsttpuorientation.h"
#include "shared/gsttpuplacement.h"
#include "shared/gsttpuproperties.h"
#include "shared/gsttputemplates.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "gsttpunormalisation.h"
#include "gsttpupreparer.h"

GST_DEBUG_CATEGORY_STATIC (gst_tpu_convert_debug);
#define GST_CAT_DEFAULT gst_tpu_convert_debug

#define GST_TYPE_TPU_CONVERT (gst_tpu_convert_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuConvert, gst_tpu_convert, GST, TPU_CONVERT, GstBaseTransform)

struct _GstTpuConvert {
  GstBaseTransform parent;
  GstTpuLoader *loader; /* has the properties of the model */

  /* Under the object lock. */
  TpuRegionOptions options;
  gchar *classes, *tiles, *zones;
  GstVideoOrientationMethod direction;
  TpuInputSettings wanted; /* without mean and std, which are yet to be read */
  gchar *mean, *std;
  gboolean regions_changed, zones_changed, settings_changed;

  /* The streaming thread. */
  GstVideoInfo info;
  TpuInputSettings settings;
  TpuRegionSettings *regions;
  GstTpuOrientation orientation;
  GstTpuPreparer *preparer; /* (nullable): for `model` */
  GstTpuClassCheck class_check;
  gboolean needs_notes, needs_check, needs_faces, is_failing;
};

enum {
  PROP_REGIONS = 1,
  PROP_CLASSES,
  PROP_MIN_SIZE,
  PROP_MARGIN,
  PROP_WARP,
  PROP_TILES,
  PROP_TILE_OVERLAP,
  PROP_ZONES,
  PROP_MOTION_THRESHOLD,
  PROP_REFRESH,
  PROP_MAX_REGIONS,

  PROP_FIT,
  PROP_FILTER,
  PROP_ORDER,
  PROP_MEAN,
  PROP_STD,

  PROP_VIDEO_DIRECTION, /* GstVideoDirection's */
  N_PROPERTIES,         /* the model's follow */
};

static const GEnumValue regions[] = {
  { TPU_REGIONS_FRAME, "The whole frame", "frame" },
  { TPU_REGIONS_OBJECTS, "Each object found so far", "objects" },
  { TPU_REGIONS_TILES, "Overlapping tiles, and the whole frame", "tiles" },
  { TPU_REGIONS_ZONES, "Each zone", "zones" },
  { TPU_REGIONS_MOTION, "What moves, and now and then the whole frame", "motion" },
  { 0 },
};

static const GEnumValue warps[] = {
  { TPU_WARP_AUTO, "Rectify an object that has corners", "auto" },
  { TPU_WARP_FACE, "Align a face's keypoints to the ArcFace template", "face" },
  { TPU_WARP_NONE, "Crop the upright box", "none" },
  { 0 },
};

static const GEnumValue fits[] = {
  { TPU_FIT_AUTO, "As the model wants it", "auto" },
  { TPU_FIT_STRETCH, "Fill the input, changing the shape", "stretch" },
  { TPU_FIT_LETTERBOX, "Keep the shape, and add bars", "letterbox" },
  { TPU_FIT_CROP, "Keep the shape, and take the centre", "crop" },
  { 0 },
};

static const GEnumValue filters[] = {
  { TPU_FILTER_AUTO, "As the model wants it", "auto" },
  { TPU_FILTER_BILINEAR, "Blend the four nearest pixels", "bilinear" },
  { TPU_FILTER_AREA, "Average all the pixels covered", "area" },
  { 0 },
};

static const GEnumValue orders[] = {
  { TPU_ORDER_AUTO, "As the model wants it", "auto" },
  { TPU_ORDER_RGB, "Red, green, blue", "rgb" },
  { TPU_ORDER_BGR, "Blue, green, red", "bgr" },
  { 0 },
};

G_DEFINE_TYPE_WITH_CODE (GstTpuConvert, gst_tpu_convert, GST_TYPE_BASE_TRANSFORM,
                         G_IMPLEMENT_INTERFACE (GST_TYPE_VIDEO_DIRECTION, NULL));
GST_ELEMENT_REGISTER_DEFINE_WITH_CODE (tpuconvert, "tpuconvert", GST_RANK_NONE,
                                       GST_TYPE_TPU_CONVERT,
                                       GST_DEBUG_CATEGORY_INIT (gst_tpu_convert_debug, "tpuconvert",
                                                                0, "Regions and conversion"));

static gpointer
find_field (GstTpuConvert *self, guint id)
{
  const gpointer fields[N_PROPERTIES] = {
    [PROP_REGIONS] = &self->options.mode,
    [PROP_CLASSES] = &self->classes,
    [PROP_MIN_SIZE] = &self->options.min_size,
    [PROP_MARGIN] = &self->options.margin,
    [PROP_WARP] = &self->options.warp,
    [PROP_TILES] = &self->tiles,
    [PROP_TILE_OVERLAP] = &self->options.overlap,
    [PROP_ZONES] = &self->zones,
    [PROP_MOTION_THRESHOLD] = &self->options.motion_threshold,
    [PROP_REFRESH] = &self->options.refresh,
    [PROP_MAX_REGIONS] = &self->options.max_regions,
    [PROP_FIT] = &self->wanted.fit,
    [PROP_FILTER] = &self->wanted.filter,
    [PROP_ORDER] = &self->wanted.order,
    [PROP_MEAN] = &self->mean,
    [PROP_STD] = &self->std,
    [PROP_VIDEO_DIRECTION] = &self->direction,
  };

  return fields[id];
}

static void
gst_tpu_convert_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstTpuConvert *self = GST_TPU_CONVERT (object);

  if (id >= N_PROPERTIES) {
    gst_tpu_loader_set_property (self->loader, pspec, value);
    return;
  }
  GST_OBJECT_LOCK (self);
  gst_tpu_store_value (find_field (self, id), value);
  self->zones_changed |= id == PROP_ZONES;
  if (id <= PROP_MAX_REGIONS)
    self->regions_changed = TRUE;
  else if (id <= PROP_STD)
    self->settings_changed = TRUE;
  GST_OBJECT_UNLOCK (self);
}

static void
gst_tpu_convert_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id >= N_PROPERTIES) {
    gst_tpu_loader_get_property (GST_TPU_CONVERT (object)->loader, pspec, value);
    return;
  }
  GST_OBJECT_LOCK (object);
  gst_tpu_load_value (find_field (GST_TPU_CONVERT (object), id), value);
  GST_OBJECT_UNLOCK (object);
}

static gboolean
update_settings (GstTpuConvert *self, GError **error)
{
  TpuInputSettings settings;
  gboolean ok = TRUE;

  GST_OBJECT_LOCK (self);
  if (self->settings_changed) {
    settings = self->wanted;
    ok = gst_tpu_normalisation_parse (&settings, self->mean, self->std, error);
    if (ok)
      self->settings = settings;
  }
  self->settings_changed = FALSE;
  GST_OBJECT_UNLOCK (self);
  return ok;
}

static gboolean
update_regions (GstTpuConvert *self, GError **error)
{
  TpuRegionSettings *settings = NULL;
  gboolean changed;

  GST_OBJECT_LOCK (self);
  changed = self->regions_changed;
  self->regions_changed = FALSE;
  if (changed)
    settings =
        tpu_region_settings_new (&self->options, self->classes, self->tiles, self->zones, error);
  /* Zones that were not set again stay tied to the frame size that they were given for. */
  if (settings && settings->zones && self->regions && !self->zones_changed) {
    tpu_zones_unref (settings->zones);
    settings->zones = tpu_zones_ref (self->regions->zones);
  }
  self->zones_changed &= !settings;
  GST_OBJECT_UNLOCK (self);

  if (!settings)
    return !changed;
  g_clear_pointer (&self->regions, tpu_region_settings_unref);
  self->regions = settings;
  GST_INFO_OBJECT (self, "Planning regions=%s, at most %u a frame",
                   gst_tpu_get_nick (regions, settings->options.mode),
                   settings->options.max_regions);
  self->needs_check = TRUE;
  self->needs_faces = settings->options.warp == TPU_WARP_FACE;
  return TRUE;
}

/* A frame waits for a model that was set before it came, so that it gets that model's tensor. */
static void
update_model (GstTpuConvert *self)
{
  g_autoptr (TpuVisionModel) model = gst_tpu_loader_catch_up (self->loader);

  if (model == (self->preparer ? self->preparer->model : NULL))
    return;
  g_clear_pointer (&self->preparer, gst_tpu_preparer_free);
  self->preparer = model ? gst_tpu_preparer_new (model) : NULL;
  self->needs_notes = TRUE;
  if (model)
    GST_INFO_OBJECT (self, "Converting here, for the model '%s'", model->name);
}

static gboolean
update (GstTpuConvert *self, GError **error)
{
  return update_regions (self, error) && update_settings (self, error);
}

static gboolean
gst_tpu_convert_stop (GstBaseTransform *transform)
{
  GstTpuConvert *self = GST_TPU_CONVERT (transform);

  gst_tpu_loader_stop (self->loader);
  g_clear_pointer (&self->preparer, gst_tpu_preparer_free);
  g_clear_pointer (&self->regions, tpu_region_settings_unref);
  gst_tpu_class_check_clear (&self->class_check);
  return TRUE;
}

static gboolean
gst_tpu_convert_start (GstBaseTransform *transform)
{
  GstTpuConvert *self = GST_TPU_CONVERT (transform);
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  self->regions_changed = self->settings_changed = TRUE;
  GST_OBJECT_UNLOCK (self);
  self->orientation = (GstTpuOrientation){ 0 };
  self->is_failing = FALSE;
  if (update (self, &error) && gst_tpu_loader_start (self->loader, NULL, TRUE, &error))
    return TRUE;
  gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
  gst_tpu_convert_stop (transform);
  return FALSE;
}

static gboolean
gst_tpu_convert_set_caps (GstBaseTransform *transform, GstCaps *caps, GstCaps *same)
{
  GstTpuConvert *self = GST_TPU_CONVERT (transform);

  self->needs_check = TRUE;
  return tpu_video_info_from_caps (&self->info, caps);
}

static gboolean
gst_tpu_convert_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GstTpuConvert *self = GST_TPU_CONVERT (transform);
  GstEventType type = GST_EVENT_TYPE (event);

  gst_tpu_orientation_follow (&self->orientation, event);
  if (self->preparer && (type == GST_EVENT_STREAM_START || type == GST_EVENT_FLUSH_STOP)) {
    GST_DEBUG_OBJECT (self, "Forgetting the earlier frames at %s", GST_EVENT_TYPE_NAME (event));
    tpu_chooser_reset (self->preparer->chooser);
  }
  return GST_BASE_TRANSFORM_CLASS (gst_tpu_convert_parent_class)->sink_event (transform, event);
}

static void
plan_turn (GstTpuConvert *self, TpuFramePlan *plan)
{
  GstVideoOrientationMethod method;

  GST_OBJECT_LOCK (self);
  method = self->direction;
  GST_OBJECT_UNLOCK (self);
  plan->is_turn_given = method != GST_VIDEO_ORIENTATION_AUTO;
  if (plan->is_turn_given) {
    GST_LOG_OBJECT (self, "video-direction is set, so any orientation tag is ignored");
    plan->turn = gst_tpu_turn_from_method (method);
  } else if (self->preparer) {
    plan->turn =
        gst_tpu_orientation_get_turn (&self->orientation, GST_BASE_TRANSFORM_SINK_PAD (self));
  }
}

static void
warn_of_settings (GstTpuConvert *self)
{
  g_autoptr (GError) error = NULL;

  if (self->needs_check &&
      !tpu_region_settings_check (self->regions, self->info.width, self->info.height, &error))
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, NULL);
  self->needs_check = FALSE;
}

static void
warn_of_faceless (GstTpuConvert *self, const TpuResults *results)
{
  g_autoptr (GError) error = NULL;

  if (tpu_region_settings_check_faces (self->regions, results, &self->needs_faces, &error))
    return;
  gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, NULL);
}

/* Returns: FALSE after posting an error */
static gboolean
check_objects (GstTpuConvert *self, GstBuffer *buffer)
{
  const TpuResults *results = tpu_buffer_get_results (buffer);

  if (!results || self->regions->options.mode != TPU_REGIONS_OBJECTS)
    return TRUE;
  if (self->needs_faces)
    warn_of_faceless (self, results);
  if (!gst_tpu_require_place (GST_BASE_TRANSFORM_SINK_PAD (self), buffer, &self->info))
    return FALSE;
  if (!self->class_check.has_started) {
    g_autoptr (TpuResults) all = tpu_buffer_collect_results (buffer, &self->info);

    if (!gst_tpu_require_classes (GST_ELEMENT (self), &self->class_check, self->regions->classes,
                                  all))
      return FALSE;
  }
  gst_tpu_check_classes (GST_ELEMENT (self), &self->class_check, self->regions->classes, results,
                         "classes", "not cropped");
  return TRUE;
}

static gboolean
convert_now (GstTpuConvert *self, GstBuffer *buffer, TpuFramePlan *plan, GError **error)
{
  g_autoptr (TpuFrame) frame = tpu_frame_new (buffer, &self->info);
  TpuRect area = frame->area;

  if (self->needs_notes)
    gst_tpu_post_notes (GST_ELEMENT (self), self->preparer->model->decoder, &plan->settings);
  self->needs_notes = FALSE;
  if (!gst_tpu_preparer_run (self->preparer, frame, plan, error))
    return FALSE;

  GST_LOG_OBJECT (self, "Converted %u regions of the frame at %" GST_TIME_FORMAT,
                  plan->views ? plan->views->len : 0, GST_TIME_ARGS (GST_BUFFER_PTS (buffer)));
  /* The frame holds the buffer, which must be writable. */
  g_clear_pointer (&frame, tpu_frame_free);
  tpu_buffer_set_plan (buffer, plan);
  tpu_buffer_add_tensors (buffer, self->preparer->model->name, plan->tensors, TRUE, plan->views,
                          &area);
  return TRUE;
}

static GstFlowReturn
gst_tpu_convert_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstTpuConvert *self = GST_TPU_CONVERT (transform);
  g_autoptr (GError) error = NULL;
  g_auto (TpuFramePlan) plan = { 0 };

  while (!update (self, &error)) {
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, "The old setting stays.");
    g_clear_error (&error);
  }
  update_model (self);
  tpu_zones_tie (self->regions->zones, self->info.width, self->info.height);
  warn_of_settings (self);
  if (!check_objects (self, buffer))
    return GST_FLOW_ERROR;

  plan.settings = self->settings;
  plan_turn (self, &plan);
  if (self->regions->options.mode != TPU_REGIONS_FRAME || self->regions->zones)
    plan.regions = tpu_region_settings_ref (self->regions);
  tpu_buffer_set_plan (buffer, &plan);
  GST_LOG_OBJECT (self, "Frame at %" GST_TIME_FORMAT ": regions=%s fit=%s filter=%s order=%s",
                  GST_TIME_ARGS (GST_BUFFER_PTS (buffer)),
                  gst_tpu_get_nick (regions, self->regions->options.mode),
                  gst_tpu_get_nick (fits, plan.settings.fit),
                  gst_tpu_get_nick (filters, plan.settings.filter),
                  gst_tpu_get_nick (orders, plan.settings.order));
  if (self->preparer &&
      !tpu_decoder_check_input (self->preparer->model->decoder, &plan.settings, &error)) {
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
    return GST_FLOW_ERROR;
  }
  if (self->preparer && !convert_now (self, buffer, &plan, &error) && !self->is_failing)
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error,
                  "Such frames pass without a tensor.");
  self->is_failing = error != NULL;
  return GST_FLOW_OK;
}

static void
gst_tpu_convert_finalize (GObject *object)
{
  GstTpuConvert *self = GST_TPU_CONVERT (object);

  g_free (self->classes);
  g_free (self->tiles);
  g_free (self->zones);
  g_free (self->mean);
  g_free (self->std);
  gst_tpu_loader_free (self->loader);
  G_OBJECT_CLASS (gst_tpu_convert_parent_class)->finalize (object);
}

static void
gst_tpu_convert_init (GstTpuConvert *self)
{
  static const GstTpuLoaderClient client = { .only_reads = TRUE };

  self->loader = gst_tpu_loader_new (GST_ELEMENT (self), GST_CAT_DEFAULT, &client);
  gst_base_transform_set_gap_aware (GST_BASE_TRANSFORM (self), TRUE);
}

static void
install_properties (GObjectClass *klass)
{
  static GType regions_type, warp_type, fit_type, filter_type, order_type;
  const GParamFlags flags = GST_TPU_PARAM_PLAYING;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_REGIONS] = g_param_spec_enum (
        "regions", "Regions", "What the model looks at",
        gst_tpu_register_enum (&regions_type, "GstTpuRegions", regions), TPU_REGIONS_FRAME, flags),
    [PROP_CLASSES] = g_param_spec_string (
        "classes", "Classes",
        "The labels or class numbers of the objects to crop, with commas between; by default all",
        NULL, flags),
    [PROP_MIN_SIZE] = g_param_spec_uint (
        "min-size", "Minimum size", "An object whose shorter side has fewer pixels is not cropped",
        0, TPU_MAX_FRAME_SIDE, 0, flags),
    [PROP_MARGIN] = g_param_spec_float (
        "margin", "Margin", "Added on each side of an object or a zone, as a share of its size", 0,
        4, 0, flags),
    [PROP_WARP] = g_param_spec_enum ("warp", "Warp", "How an object is set straight",
                                     gst_tpu_register_enum (&warp_type, "GstTpuWarp", warps),
                                     TPU_WARP_AUTO, flags),
    [PROP_TILES] = g_param_spec_string ("tiles", "Tiles", "The columns and rows of regions=tiles",
                                        "3x2", flags),
    [PROP_TILE_OVERLAP] = g_param_spec_float ("tile-overlap", "Tile overlap",
                                              "The share of a tile that its neighbour shows too",
                                              0.05f, 0.75f, 0.2f, flags),
    [PROP_ZONES] = g_param_spec_string ("zones", "Zones",
                                        "Named rectangles or polygons, as in \"door: "
                                        "100,50,200,400; yard: 0,50% 100%,50% 50%,100%\"",
                                        NULL, flags),
    [PROP_MOTION_THRESHOLD] = g_param_spec_uint (
        "motion-threshold", "Motion threshold",
        "The least change of brightness, of 255, that is motion; noise raises it", 1, 255, 10,
        flags),
    [PROP_REFRESH] = g_param_spec_int64 ("refresh-interval", "Refresh interval",
                                         "Nanoseconds after which a tracked object is classified "
                                         "again, or a still frame inferred; -1 for never",
                                         -1, G_MAXINT64, 2 * GST_SECOND, flags),
    [PROP_MAX_REGIONS] = g_param_spec_uint (
        "max-regions", "Maximum regions",
        "The most regions in a frame; 0 for " G_STRINGIFY (
            TPU_USUAL_MAX_OBJECTS) " objects, one region of motion, or all tiles or zones",
        0, TPU_MAX_REGIONS, 0, flags),
    [PROP_FIT] = g_param_spec_enum ("fit", "Fit", "How a region meets the shape of the input",
                                    gst_tpu_register_enum (&fit_type, "GstTpuFit", fits),
                                    TPU_FIT_AUTO, flags),
    [PROP_FILTER] = g_param_spec_enum (
        "filter", "Filter", "How pixels are scaled",
        gst_tpu_register_enum (&filter_type, "GstTpuFilter", filters), TPU_FILTER_AUTO, flags),
    [PROP_ORDER] = g_param_spec_enum ("order", "Order", "The order of the input's channels",
                                      gst_tpu_register_enum (&order_type, "GstTpuOrder", orders),
                                      TPU_ORDER_AUTO, flags),
    [PROP_MEAN] = g_param_spec_string (
        "mean", "Mean",
        "Subtracted from pixels of 0..255: one number, or a,b,c in the input's order", NULL, flags),
    [PROP_STD] =
        g_param_spec_string ("std", "Standard deviation",
                             "What they are then divided by: one number, or a,b,c", NULL, flags),
    /* Not an override, which would have the interface's default. */
    [PROP_VIDEO_DIRECTION] = g_param_spec_enum (
        "video-direction", "Video direction",
        "How frames are turned for the model; auto follows the image-orientation tag",
        GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_AUTO,
        flags | GST_PARAM_CONTROLLABLE),
  };

  gst_tpu_install_properties (klass, specs, N_PROPERTIES);
  gst_tpu_install_model_properties (klass, N_PROPERTIES, TPU_SETTING_INPUT,
                                    "Convert at once for this model, and attach its input");
}

static void
gst_tpu_convert_class_init (GstTpuConvertClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = gst_tpu_convert_set_property;
  object_class->get_property = gst_tpu_convert_get_property;
  object_class->finalize = gst_tpu_convert_finalize;
  install_properties (object_class);

  gst_tpu_add_video_templates (GST_ELEMENT_CLASS (klass));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Inference input",
                                         "Filter/Analyzer/Video",
                                         "Says how frames become a model's input", GST_TPU_AUTHOR);

  transform_class->start = gst_tpu_convert_start;
  transform_class->stop = gst_tpu_convert_stop;
  transform_class->set_caps = gst_tpu_convert_set_caps;
  transform_class->sink_event = gst_tpu_convert_sink_event;
  transform_class->prepare_output_buffer = gst_tpu_prepare_in_place;
  transform_class->transform_ip = gst_tpu_convert_transform_ip;
}
