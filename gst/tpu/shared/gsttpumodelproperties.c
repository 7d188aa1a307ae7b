/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpumodelproperties.h"

#include "decode/tpu-decoder.h"
#include "gsttpuproperties.h"
#include "store/tpu-address.h"

static const GEnumValue backends[] = {
  { 0, "Choose by the model and the device", "auto" },
  { 1, "ONNX Runtime", "onnxruntime" },
  { 2, "LiteRT", "litert" },
  { 3, "OpenVINO", "openvino" },
  { 0 },
};

static const GEnumValue presets[] = {
  { 0, "As the model's files, its family or its exporter tell", "auto" },
  { 1, "RGB in 0..1", "unit" },
  { 2, "RGB in -1..1", "signed" },
  { 3, "RGB in 0..255", "raw" },
  { 4, "BGR in 0..255", "raw-bgr" },
  { 5, "ImageNet's mean and deviation, and for a classifier its centre crop", "imagenet" },
  { 0 },
};

/* Returns: (transfer none): auto, none, and each family */
static const GEnumValue *
list_decoders (void)
{
  static GEnumValue *values;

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
  return values;
}

/* Returns: the enumeration whose nicks are the texts that @setting takes, if it takes only some */
static GType
find_enum (const TpuSetting *setting)
{
  static GType decoder_type, backend_type, preprocess_type;

  if (g_str_equal (setting->name, "preprocess"))
    return gst_tpu_register_enum (&preprocess_type, "GstTpuPreprocess", presets);
  if (g_str_equal (setting->name, "decoder"))
    return gst_tpu_register_enum (&decoder_type, "GstTpuDecoder", list_decoders ());
  if (g_str_equal (setting->name, "backend"))
    return gst_tpu_register_enum (&backend_type, "GstTpuBackend", backends);
  return G_TYPE_INVALID;
}

static GParamSpec *
make_spec (const TpuSetting *setting)
{
  const GParamFlags flags = GST_TPU_PARAM_PLAYING;
  GType choices = find_enum (setting);

  if (setting->most > 0)
    return g_param_spec_uint (setting->name, setting->nick, setting->blurb, 0, setting->most, 0,
                              flags);
  if (choices != G_TYPE_INVALID)
    return g_param_spec_enum (setting->name, setting->nick, setting->blurb, choices, 0, flags);
  return g_param_spec_string (setting->name, setting->nick, setting->blurb, setting->usual, flags);
}

void
gst_tpu_install_model_properties (GObjectClass *klass, guint first_id, TpuSettingFlags flags,
                                  const gchar *model_blurb)
{
  const TpuSetting *setting;

  for (guint i = 0; (setting = tpu_setting_get (i)); i++) {
    TpuSetting described = *setting;

    if (model_blurb && g_str_equal (setting->name, "model"))
      described.blurb = model_blurb;
    if ((setting->flags & flags) == flags)
      g_object_class_install_property (klass, first_id + i, make_spec (&described));
  }
}

void
gst_tpu_store_model_property (TpuModelConfig *config, GParamSpec *pspec, const GValue *value)
{
  const TpuSetting *setting = tpu_setting_find (pspec->name);

  if (G_IS_PARAM_SPEC_ENUM (pspec)) {
    GEnumClass *choices = G_PARAM_SPEC_ENUM (pspec)->enum_class;

    g_free (TPU_CONFIG_TEXT (config, setting));
    TPU_CONFIG_TEXT (config, setting) =
        g_strdup (g_enum_get_value (choices, g_value_get_enum (value))->value_nick);
  } else {
    gst_tpu_store_value (G_STRUCT_MEMBER_P (config, setting->offset), value);
  }
}

void
gst_tpu_load_model_property (const TpuModelConfig *config, GParamSpec *pspec, GValue *value)
{
  const TpuSetting *setting = tpu_setting_find (pspec->name);

  if (G_IS_PARAM_SPEC_ENUM (pspec)) {
    GEnumClass *choices = G_PARAM_SPEC_ENUM (pspec)->enum_class;

    g_value_set_enum (value,
                      g_enum_get_value_by_nick (choices, TPU_CONFIG_TEXT (config, setting))->value);
  } else if (setting->flags & TPU_SETTING_ADDRESS) {
    g_value_take_string (value, tpu_address_show_if_uri (TPU_CONFIG_TEXT (config, setting)));
  } else {
    gst_tpu_load_value (G_STRUCT_MEMBER_P (config, setting->offset), value);
  }
}
