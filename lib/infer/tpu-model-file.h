/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* From the `model` setting to the bytes that run. Safe from any thread. */

#pragma once

#include "store/tpu-trust.h"
#include "tpu-vision-model.h"

G_BEGIN_DECLS

typedef struct {
  gchar *path;            /* of the file itself, or what may be shown of an address */
  const gchar *name;      /* as in TpuVisionModel */
  GBytes *bytes;          /* empty for an address */
  GHashTable *side_files; /* (nullable): as in TpuSource */
  const gchar *address;   /* (nullable): the configuration's own string */
  TpuTrust *trust;        /* for the side files */
} TpuModelFile;

/* Fills @file, which starts as zeros and must be cleared even after a failure. */
gboolean tpu_model_file_read (TpuModelFile *file, const TpuModelConfig *config, GError **error);
void tpu_model_file_clear (TpuModelFile *file);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuModelFile, tpu_model_file_clear)

G_END_DECLS
