/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Shows what a model makes of one picture under each preset. Each is a `gst-tpu run` of its own, so
 * what is shown is exactly what that command and tpuinfer would give. */

#pragma once

#include "model/tpu-model-config.h"

G_BEGIN_DECLS

/* Returns: the exit status */
gint tpu_inspect_try (const TpuModelConfig *config, const gchar *picture, gboolean json);

G_END_DECLS
