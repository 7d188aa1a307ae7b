/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* OpenVINO's devices. "openvino:NAME" is its device NAME, and "cpu" is its CPU too. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

/* See TpuBackend. */
gboolean tpu_ov_list_devices (TpuDeviceFunc func, gpointer user_data, GError **error);
void tpu_ov_list_costly_devices (TpuDeviceFunc func, gpointer user_data);
gboolean tpu_ov_find_devices (const gchar *id, TpuDeviceFunc func, gpointer user_data,
                              GError **error);

/* Returns: (transfer none): the library's name for the device @id, such as "GPU.1" */
const gchar *tpu_ov_get_device_name (const gchar *id);

gboolean tpu_ov_device_is_cpu (const gchar *id);

/* Whether this processor has instructions for bf16 that the library uses. */
gboolean tpu_ov_cpu_has_bf16 (void);

/* Whether the library's integer convolutions can be trusted on this processor. On x86 without
 * AVX-512 VNNI they give wrong results for some graphs with signed activations. */
gboolean tpu_ov_cpu_has_int8 (void);

G_END_DECLS
