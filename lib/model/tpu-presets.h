/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The usual ways to turn pixels into a model's input, as the `preprocess` property names them. */

#pragma once

#include "convert/tpu-convert-spec.h"

G_BEGIN_DECLS

typedef struct {
  const gchar *name;
  TpuOrder order;
  gfloat mean[3], std[3]; /* as in TpuConvertSpec */
  gfloat crop_fraction;   /* above 0 if a classifier takes an anti-aliased centre crop */
} TpuPreset;

typedef enum {
  TPU_PRESET_UNIT,
  TPU_PRESET_SIGNED,
  TPU_PRESET_RAW,
  TPU_PRESET_RAW_BGR,
  TPU_PRESET_IMAGENET,
  TPU_N_PRESETS,
} TpuPresetId;

/* What a message offers. */
#define TPU_PRESET_CHOICES                                                                         \
  "unit (RGB in 0..1), signed (RGB in -1..1), raw (RGB in 0..255), raw-bgr or imagenet"

const TpuPreset *tpu_preset_get (TpuPresetId id);

/* @name: (nullable)
 * @preset: (out) (transfer none): NULL for "auto" or no name */
gboolean tpu_preset_find (const gchar *name, const TpuPreset **preset, GError **error);

/* Fills what @input leaves open from the @properties (nullable) that ONNX defines for a picture.
 * Their keys and values are case-insensitive. */
void tpu_preset_read_onnx (GHashTable *properties, TpuInputSettings *input);

G_END_DECLS
