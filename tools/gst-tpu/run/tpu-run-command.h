/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* `gst-tpu run`, whose two halves take media and tensors. */

#pragma once

#include "feed/tpu-tensor-run.h"
#include "infer/tpu-vision-model.h"
#include "tpu-player.h"

G_BEGIN_DECLS

/* What both have. */
typedef struct {
  const TpuModelConfig *config;
  TpuCheckpointSettings checkpoint;
  TpuRunIdentity *identity; /* with a checkpoint, it has the model */
  TpuFileSet *read;         /* gets each file that is read */
  gboolean json;
} TpuRunBasis;

typedef struct {
  const gchar *const *words;
  const gchar *output;      /* (nullable) */
  const gchar *copy_folder; /* (nullable) */
  TpuPlayerSettings player;
} TpuMediaRunSettings;

/* Each returns the exit status. */
gint tpu_run_media (const TpuRunBasis *basis, const TpuMediaRunSettings *settings);

/* Fills in the rest of @settings from @basis. With @print, the outputs go to standard output. */
gint tpu_run_tensors (const TpuRunBasis *basis, TpuTensorRunSettings settings, gboolean print);

G_END_DECLS
