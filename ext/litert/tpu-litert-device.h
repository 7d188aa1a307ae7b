/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* LiteRT's devices: the CPU, the GPU, and delegates. */

#pragma once

#include "tpu-litert-api.h"

G_BEGIN_DECLS

typedef enum {
  TPU_LITERT_CPU,
  TPU_LITERT_GPU,
  TPU_LITERT_DELEGATE,
} TpuLiteRtDevice;

/* See TpuBackend. */
gboolean tpu_litert_list_devices (TpuDeviceFunc func, gpointer user_data, GError **error);
void tpu_litert_list_costly_devices (TpuDeviceFunc func, gpointer user_data);
gboolean tpu_litert_find_devices (const gchar *id, TpuDeviceFunc func, gpointer user_data,
                                  GError **error);

/* @id: one that those have given */
TpuLiteRtDevice tpu_litert_device_from_id (const gchar *id);

/* Returns: (transfer none) (nullable): where to compile for @device, with
 * tpu_litert_chain_compile() */
LiteRtEnvironment *tpu_litert_device_open (TpuLiteRtDevice device, GError **error);

/* To be held around each load, run and unload: all models on the GPU share one connection to it,
 * which takes one thread at a time. Returns: (transfer full) (nullable): NULL for other devices */
GMutexLocker *tpu_litert_device_lock (TpuLiteRtDevice device);

G_END_DECLS
