/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

/* See TpuBackend.offer. */
const gchar *const *tpu_ov_offer (GBytes *model);

G_END_DECLS
