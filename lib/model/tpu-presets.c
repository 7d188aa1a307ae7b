/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-presets.h"

#include "base/tpu-error.h"

#include <string.h>

/* clang-format off */
static const TpuPreset presets[TPU_N_PRESETS] = {
  { "unit",     TPU_ORDER_RGB, { 0, 0, 0 },                    { 255, 255, 255 },            0 },
  { "signed",   TPU_ORDER_RGB, { 127.5f, 127.5f, 127.5f },     { 127.5f, 127.5f, 127.5f },   0 },
  { "raw",      TPU_ORDER_RGB, { 0, 0, 0 },                    { 1, 1, 1 },                  0 },
  { "raw-bgr",  TPU_ORDER_BGR, { 0, 0, 0 },                    { 1, 1, 1 },                  0 },
  { "imagenet", TPU_ORDER_RGB, { 123.675f, 116.28f, 103.53f }, { 58.395f, 57.12f, 57.375f }, 0.875f },
};
/* clang-format on */

const TpuPreset *
tpu_preset_get (TpuPresetId id)
{
  return &presets[id];
}

gboolean
tpu_preset_find (const gchar *name, const TpuPreset **preset, GError **error)
{
  g_autofree gchar *shown = NULL;

  *preset = NULL;
  if (!name || !*name || g_ascii_strcasecmp (name, "auto") == 0)
    return TRUE;
  for (guint i = 0; i < TPU_N_PRESETS; i++) {
    if (g_ascii_strcasecmp (name, presets[i].name) == 0) {
      *preset = &presets[i];
      return TRUE;
    }
  }
  shown = g_utf8_make_valid (name, -1);
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "preprocess cannot be '%s'. Use auto, " TPU_PRESET_CHOICES ".", shown);
  return FALSE;
}

static gboolean
has_key (gpointer key, gpointer value, gpointer wanted)
{
  return g_ascii_strcasecmp (key, wanted) == 0;
}

static gboolean
says (GHashTable *properties, const gchar *key, const gchar *wanted)
{
  const gchar *value = properties ? g_hash_table_find (properties, has_key, (gpointer) key) : NULL;

  return value && g_ascii_strcasecmp (value, wanted) == 0;
}

void
tpu_preset_read_onnx (GHashTable *properties, TpuInputSettings *input)
{
  static const gchar *const ranges[] = {
    [TPU_PRESET_UNIT] = "Normalized_0_1",
    [TPU_PRESET_SIGNED] = "Normalized_1_1",
    [TPU_PRESET_RAW] = "NominalRange_0_255",
  };

  for (guint i = 0; !input->has_mean && !input->has_std && i < G_N_ELEMENTS (ranges); i++) {
    if (!says (properties, "Image.NominalPixelRange", ranges[i]))
      continue;
    memcpy (input->mean, presets[i].mean, sizeof input->mean);
    memcpy (input->std, presets[i].std, sizeof input->std);
    input->has_mean = input->has_std = TRUE;
  }
  if (input->order)
    return;
  if (says (properties, "Image.BitmapPixelFormat", "Rgb8"))
    input->order = TPU_ORDER_RGB;
  else if (says (properties, "Image.BitmapPixelFormat", "Bgr8"))
    input->order = TPU_ORDER_BGR;
}
