/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The providers that are libraries of their own, which $GST_TPU_ONNXRUNTIME_PLUGINS lists. */

#pragma once

#include "tpu-ort-api.h"

G_BEGIN_DECLS

#define TPU_ORT_PLUGINS_VARIABLE "GST_TPU_ONNXRUNTIME_PLUGINS"

typedef struct {
  gchar *path;
  gchar *prefix;      /* of its devices' ids: "qnn:" for libonnxruntime_providers_qnn.so */
  GPtrArray *devices; /* OrtEpDevice: NPUs, then GPUs, then the CPU; empty if it has a @problem */
  gchar *problem;     /* (nullable): why it cannot be used, as a clause */
} TpuOrtPlugin;

/* Registers them at the first call, which must follow tpu_ort_open(). One that fails costs only its
 * own devices. Safe from any thread.
 * Returns: (transfer none): each TpuOrtPlugin; none ever changes */
const GPtrArray *tpu_ort_plugins_list (void);

/* Returns: (transfer none) (nullable): the one whose prefix starts @id */
const TpuOrtPlugin *tpu_ort_plugins_find (const gchar *id);

/* Returns: "npu", "gpu" or "cpu" */
const gchar *tpu_ort_plugin_get_kind (const TpuOrtPlugin *plugin, guint unit);

G_END_DECLS
