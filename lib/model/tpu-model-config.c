/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-model-config.h"

#include "runtime/tpu-model.h"

#define AT(field) G_STRUCT_OFFSET (TpuModelConfig, field)

static const TpuSetting settings[] = {
  { "model", AT (model), .flags = TPU_SETTING_ADDRESS | TPU_SETTING_INPUT | TPU_SETTING_OWN,
    .nick = "Model",
    .blurb =
        "An .onnx, .tflite or .xml file, a folder that holds one, or kserve://HOST:PORT/NAME" },
  { "fallback-model", AT (fallback_model), .flags = TPU_SETTING_ADDRESS | TPU_SETTING_OWN,
    .nick = "Fallback model",
    .blurb = "A model for the CPU, which stands in while the device or server does not work" },
  { "labels", AT (labels), .nick = "Labels",
    .blurb = "A file of class names, if the model has none", .value = "FILE",
    .help = "The class names" },
  { "description", AT (description), .flags = TPU_SETTING_INPUT, .nick = "Description",
    .blurb = "A file that states what the model does not; by default, one beside it",
    .value = "FILE", .help = "What the model does not say" },
  { "decoder", AT (decoder), .nick = "Decoder", .blurb = "How outputs become results",
    .usual = "auto", .value = "NAME", .help = "The model's family" },
  { "decoder-module", AT (decoder_module), .nick = "Decoder module",
    .blurb = "A loadable module with a decoder of your own", .value = "FILE",
    .help = "A decoder of your own" },
  { "preprocess", AT (preprocess), .flags = TPU_SETTING_INPUT, .nick = "Preprocess",
    .blurb = "How pixels become the input, where the model does not tell", .usual = "auto",
    .value = "NAME", .help = "auto, unit, signed, raw, raw-bgr or imagenet" },
  { "input-size", AT (input_size), .flags = TPU_SETTING_INPUT, .nick = "Input size",
    .blurb = "auto to follow the picture's shape where that is safe, model to keep the file's "
             "size, or WIDTHxHEIGHT",
    .usual = "auto", .value = "SIZE", .help = "auto, model or WIDTHxHEIGHT" },
  { "outputs", AT (outputs), .flags = TPU_SETTING_OWN, .nick = "Outputs",
    .blurb = "The layers to compute, with commas between; by default all", .value = "NAME,...",
    .help = "The only layers to compute" },
  { "device", AT (device), .flags = TPU_SETTING_OWN, .nick = "Device",
    .blurb = "auto, or device ids with commas between, such as cpu,cuda:0", .usual = "auto",
    .value = "ID,...", .help = "The devices that share the work" },
  { "backend", AT (backend), .flags = TPU_SETTING_OWN, .nick = "Back end",
    .blurb = "The engine that runs the model", .usual = "auto", .value = "NAME",
    .help = "auto, onnxruntime, openvino or litert" },
  { "options", AT (options), .flags = TPU_SETTING_OWN, .nick = "Options",
    .blurb = "Settings for the back end: name=value,DEVICE/name=value", .value = "NAME=VALUE,...",
    .help = "Settings for the back end" },
  { "cache-dir", AT (cache_dir), .nick = "Cache folder",
    .blurb = "Where to keep what makes the next start faster; by default $XDG_CACHE_HOME/gst-tpu, "
             "and nowhere if empty",
    .value = "DIR", .help = "Where to keep what makes loading faster" },
  { "trusted-key", AT (trusted_key), .flags = TPU_SETTING_KEY | TPU_SETTING_INPUT,
    .nick = "Trusted key",
    .blurb = "A minisign public key, as a file or as its text; the model and its side files must "
             "be signed with it",
    .value = "KEY", .help = "Load only what this public key, a file or its text, signed" },
  { "key-file", AT (key_file), .flags = TPU_SETTING_KEY | TPU_SETTING_INPUT, .nick = "Key file",
    .blurb = "The file with the key that opens a sealed model", .value = "FILE",
    .help = "The key that opens a sealed model" },
  { "instances", AT (instances), TPU_MAX_INSTANCES, .nick = "Instances",
    .blurb = "Copies of the model that run at once on each device (0 = by the cores), or requests "
             "in flight to each server (0 = 4)",
    .value = "N", .help = "Copies of the model on each device" },
  { "threads", AT (threads), TPU_MAX_THREADS, .nick = "Threads",
    .blurb = "Threads of each instance (0 = by the cores)", .value = "N",
    .help = "Threads of each instance" },
  { "input-threads", AT (input_threads), TPU_MAX_THREADS, .nick = "Input threads",
    .blurb = "Frames that may be converted while every instance runs (0 = none on the CPU, else "
             "one)" },
  { "output-threads", AT (output_threads), TPU_MAX_THREADS, .nick = "Output threads",
    .blurb = "Results that may be decoded while every instance runs (0 = none on the CPU, else "
             "one)" },
};

const TpuSetting *
tpu_setting_get (guint index)
{
  return index < G_N_ELEMENTS (settings) ? &settings[index] : NULL;
}

const TpuSetting *
tpu_setting_find (const gchar *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (settings); i++) {
    if (g_str_equal (settings[i].name, name))
      return &settings[i];
  }
  g_assert_not_reached ();
}

void
tpu_model_config_copy (TpuModelConfig *to, const TpuModelConfig *from, TpuSettingFlags except)
{
  for (const TpuSetting *row = settings; row < settings + G_N_ELEMENTS (settings); row++) {
    if (row->flags & except)
      continue;
    if (row->most > 0) {
      TPU_CONFIG_COUNT (to, row) = TPU_CONFIG_COUNT (from, row);
    } else {
      g_free (TPU_CONFIG_TEXT (to, row));
      TPU_CONFIG_TEXT (to, row) = g_strdup (TPU_CONFIG_TEXT (from, row));
    }
  }
}

void
tpu_model_config_clear (TpuModelConfig *config)
{
  static const TpuModelConfig defaults;

  tpu_model_config_copy (config, &defaults, 0);
}
