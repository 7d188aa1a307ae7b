/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where models run. There is one TpuDevice for each id, for the life of the process, and all who
 * name it share its scheduler. The devices that share the CPU have one scheduler between them. Safe
 * from any thread. */

#pragma once

#include "tpu-backend.h"

G_BEGIN_DECLS

#define TPU_DEVICE_CPU "cpu"

typedef struct _TpuDevice TpuDevice;

/**
 * tpu_device_list:
 * @problems: (nullable): gets an owned string for each back end that cannot run, with the cure
 *
 * Loads every back end's library, so it may take a while.
 *
 * Returns: (transfer container): each TpuDevice, the CPU first
 */
GPtrArray *tpu_device_list (GPtrArray *problems);

/**
 * tpu_device_open:
 * @id: such as "cpu" or "cuda:0", or "any" for the first
 * @error: lists the right ids
 *
 * Returns: (transfer none) (nullable)
 */
TpuDevice *tpu_device_open (const gchar *id, GError **error);

gboolean tpu_device_shares_cpu (TpuDevice *device);

/* These return interned strings. */
const gchar *tpu_device_get_id (TpuDevice *device);
const gchar *tpu_device_get_kind (TpuDevice *device);

/* Of the hardware, or of the runtimes that drive it; empty until the device has been listed. */
const gchar *tpu_device_get_version (TpuDevice *device);

/* Returns: for how long the whole device has worked, in nanoseconds; half of it counts half.
 * Devices that share the CPU give the CPU's time. */
gint64 tpu_device_get_busy_time (TpuDevice *device);

G_END_DECLS
