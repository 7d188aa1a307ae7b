/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Decides which back end runs a model, and on which devices. Safe from any thread. */

#pragma once

#include "tpu-device.h"
#include "tpu-source.h"

G_BEGIN_DECLS

typedef struct {
  const TpuBackend *backend;
  TpuDevice *device;
} TpuTarget;

/* Whether @word (nullable), for a device or a back end, leaves the choice open. */
gboolean tpu_resolve_is_auto (const gchar *word);

/**
 * tpu_resolve:
 * @devices: (nullable): "auto", or ids with commas between
 * @backend: (nullable): "auto", or the name of the one back end that may be used
 *
 * May open the libraries of the back ends that read @source.
 *
 * Returns: (transfer full) (nullable): one TpuTarget for each device, and at least one
 */
GArray *tpu_resolve (const TpuSource *source, const gchar *devices, const gchar *backend,
                     GError **error);

/* Returns: (transfer container) (nullable): each TpuBackend that reads @source, the preferred one
 * first, and at least one */
GPtrArray *tpu_resolve_readers (const TpuSource *source, GError **error);

/* Returns: (transfer none) (nullable): the back end for the operators of @model that are left when
 * the accelerator of @backend runs its package */
const TpuBackend *tpu_resolve_host (const TpuBackend *backend, GBytes *model, const gchar *name,
                                    GError **error);

G_END_DECLS
