/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-tpuconvert
 *
 * Says what the next tpuinfer looks at, and how that becomes a tensor. It is needed only to
 * override what the model's file says, or what is assumed of it.
 *
 * It attaches a plan and reads no pixels, so a frame that is skipped costs nothing. Given `model`,
 * it converts at once and attaches the input as a #GstTpuTensorMeta, which a tpuinfer of that model
 * uses.
 *
 * |[
 * gst-launch-1.0 v4l2src ! tpuconvert fit=crop mean=123.7,116.3,103.5 std=58.4,57.1,57.4 !
 *     tpuinfer model=resnet50.onnx ! tpumeta location=- ! fakesink
 * ]|
 */

#include "gsttpuelements.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "infer/tpu-network.h"
#include "infer/tpu-normalisation.h"

#define GST_TYPE_TPU_CONVERT (gst_tpu_convert_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuConvert, gst_tpu_convert, GST, TPU_CONVERT, GstBaseTransform)

typedef enum {
  REGIONS_FRAME,
} Regions;

struct _GstTpuConvert {
  GstBaseTransform parent;

  /* Under the object lock. */
  Regions regions;
  TpuInputSettings wanted; /* without mean and std, which are yet to be read */
  gchar *mean, *std, *model, *description;
  gboolean settings_changed, model_changed;

  /* The streaming thread. */
  GstVideoInfo info;
  TpuInputSettings settings;
  TpuDecoder *decoder; /* (nullable): of `model`, which need not stay loaded */
  const gchar *model_name;
  gboolean needs_notes;
  TpuTensorPool *pool;
};

enum {
  PROP_REGIONS = 1,
  PROP_FIT,
  PROP_FILTER,
  PROP_ORDER,
  PROP_MEAN,
  PROP_STD,
  PROP_MODEL,
  PROP_DESCRIPTION,
  N_PROPERTIES,
};

static const GEnumValue regions[] = {
  { REGIONS_FRAME, "The whole frame", "frame" },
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

G_DEFINE_TYPE (GstTpuConvert, gst_tpu_convert, GST_TYPE_BASE_TRANSFORM);
GST_ELEMENT_REGISTER_DEFINE (tpuconvert, "tpuconvert", GST_RANK_NONE, GST_TYPE_TPU_CONVERT);

static gpointer
find_field (GstTpuConvert *self, guint id)
{
  const gpointer fields[N_PROPERTIES] = {
    [PROP_REGIONS] = &self->regions,
    [PROP_FIT] = &self->wanted.fit,
    [PROP_FILTER] = &self->wanted.filter,
    [PROP_ORDER] = &self->wanted.order,
    [PROP_MEAN] = &self->mean,
    [PROP_STD] = &self->std,
    [PROP_MODEL] = &self->model,
    [PROP_DESCRIPTION] = &self->description,
  };

  return fields[id];
}

static void
gst_tpu_convert_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstTpuConvert *self = GST_TPU_CONVERT (object);

  GST_OBJECT_LOCK (self);
  gst_tpu_store_value (find_field (self, id), value);
  if (id == PROP_MODEL || id == PROP_DESCRIPTION)
    self->model_changed = TRUE;
  else
    self->settings_changed = TRUE;
  GST_OBJECT_UNLOCK (self);
}

static void
gst_tpu_convert_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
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
    ok = tpu_normalisation_parse (&settings, self->mean, self->std, error);
    if (ok)
      self->settings = settings;
  }
  self->settings_changed = FALSE;
  GST_OBJECT_UNLOCK (self);
  return ok;
}

static gboolean
update_model (GstTpuConvert *self, GError **error)
{
  g_autofree gchar *model = NULL, *description = NULL;
  g_autoptr (TpuDecoder) decoder = NULL;
  gboolean changed;

  GST_OBJECT_LOCK (self);
  changed = self->model_changed;
  self->model_changed = FALSE;
  GST_OBJECT_UNLOCK (self);
  if (!changed)
    return TRUE;

  g_object_get (self, "model", &model, "description", &description, NULL);
  if (model && *model &&
      !(decoder =
            tpu_network_read_input (model, description, NULL, NULL, &self->model_name, error)))
    return FALSE;
  g_clear_pointer (&self->decoder, tpu_decoder_free);
  self->decoder = g_steal_pointer (&decoder);
  self->needs_notes = TRUE;
  return TRUE;
}

static gboolean
gst_tpu_convert_stop (GstBaseTransform *transform)
{
  GstTpuConvert *self = GST_TPU_CONVERT (transform);

  g_clear_pointer (&self->decoder, tpu_decoder_free);
  g_clear_pointer (&self->pool, tpu_tensor_pool_unref);
  return TRUE;
}

static gboolean
gst_tpu_convert_start (GstBaseTransform *transform)
{
  GstTpuConvert *self = GST_TPU_CONVERT (transform);
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  self->settings_changed = self->model_changed = TRUE;
  GST_OBJECT_UNLOCK (self);
  if (!update_settings (self, &error) || !update_model (self, &error)) {
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
    return FALSE;
  }
  self->pool = tpu_tensor_pool_new ();
  return TRUE;
}

static gboolean
gst_tpu_convert_set_caps (GstBaseTransform *transform, GstCaps *caps, GstCaps *same)
{
  return tpu_video_info_from_caps (&GST_TPU_CONVERT (transform)->info, caps);
}

static gboolean
convert_now (GstTpuConvert *self, GstBuffer *buffer, TpuFramePlan *plan, GError **error)
{
  g_autoptr (TpuFrame) frame = tpu_video_frame_new (buffer, &self->info);

  if (self->needs_notes)
    gst_tpu_post_notes (GST_ELEMENT (self), self->decoder, &plan->settings);
  self->needs_notes = FALSE;
  tpu_decoder_get_spec (self->decoder, &plan->settings, &plan->spec);
  plan->region = frame->region;
  plan->tensor = tpu_frame_convert (frame, &plan->spec, tpu_decoder_get_input (self->decoder),
                                    self->pool, error);
  return plan->tensor != NULL;
}

static GstFlowReturn
gst_tpu_convert_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstTpuConvert *self = GST_TPU_CONVERT (transform);
  g_autoptr (GError) error = NULL;
  TpuFramePlan plan = { 0 };

  while (!update_settings (self, &error) || !update_model (self, &error)) {
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, "The old setting stays.");
    g_clear_error (&error);
  }
  plan.settings = self->settings;
  if (self->decoder && !convert_now (self, buffer, &plan, &error)) {
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
    return GST_FLOW_ERROR;
  }

  tpu_buffer_set_plan (buffer, &plan);
  if (plan.tensor) {
    tpu_buffer_add_tensor (buffer, self->model_name, plan.tensor, TRUE);
    tpu_tensor_unref (plan.tensor);
  }
  return GST_FLOW_OK;
}

static void
gst_tpu_convert_finalize (GObject *object)
{
  GstTpuConvert *self = GST_TPU_CONVERT (object);

  g_free (self->mean);
  g_free (self->std);
  g_free (self->model);
  g_free (self->description);
  G_OBJECT_CLASS (gst_tpu_convert_parent_class)->finalize (object);
}

static void
gst_tpu_convert_init (GstTpuConvert *self)
{
  gst_base_transform_set_gap_aware (GST_BASE_TRANSFORM (self), TRUE);
}

static void
install_properties (GObjectClass *klass)
{
  static GType regions_type, fit_type, filter_type, order_type;
  const GParamFlags flags = GST_TPU_PARAM_PLAYING;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_REGIONS] = g_param_spec_enum (
        "regions", "Regions", "What the model looks at",
        gst_tpu_register_enum (&regions_type, "GstTpuRegions", regions), REGIONS_FRAME, flags),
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
    [PROP_MODEL] = g_param_spec_string (
        "model", "Model", "Convert at once for this model, and attach its input", NULL, flags),
    [PROP_DESCRIPTION] = g_param_spec_string (
        "description", "Description", "The description of that model; by default, one beside it",
        NULL, flags),
  };

  gst_tpu_install_properties (klass, specs, N_PROPERTIES);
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
  transform_class->prepare_output_buffer = gst_tpu_prepare_in_place;
  transform_class->transform_ip = gst_tpu_convert_transform_ip;
}
