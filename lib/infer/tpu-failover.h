/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A vision, and one on the CPU that stands in while the first has no device that works. One thread
 * at a time chooses; the rest is safe from any thread but the runtime's own. */

#pragma once

#include "tpu-vision-model.h"

G_BEGIN_DECLS

typedef struct _TpuFailover TpuFailover;

/**
 * tpu_failover_open:
 * @fallback: (nullable): the model that stands in. Of @settings it shares the labels, description,
 *   decoder and counts. With one, it is no error that the device is missing.
 *
 * Blocks while both load.
 *
 * Returns: (transfer full) (nullable)
 */
TpuFailover *tpu_failover_open (const TpuVisionModelSettings *settings, const gchar *fallback,
                                GError **error);

TpuFailover *tpu_failover_ref (TpuFailover *failover);

/* The last one blocks, as tpu_vision_model_unref() does. */
void tpu_failover_unref (TpuFailover *failover);

/**
 * tpu_failover_choose:
 * @reason: gets why the fallback stands in, as it takes over or the first model proves unusable
 *
 * Blocks only when a device that was missing at the start first works, to finish the loading,
 * and never for a server.
 *
 * Returns: (transfer none) (nullable): the vision model to use from now on, if that is news
 */
TpuVisionModel *tpu_failover_choose (TpuFailover *failover, GError **reason);

/* Blocks as tpu_queue_set_priority() does. */
gboolean tpu_failover_set_priority (TpuFailover *failover, guint priority, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuFailover, tpu_failover_unref)

G_END_DECLS
