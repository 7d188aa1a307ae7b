/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

/* See TpuBackend.prune. */
GBytes *tpu_tflite_prune (GBytes *bytes, const gchar *const *outputs);

G_END_DECLS
