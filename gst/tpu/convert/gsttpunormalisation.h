/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* `mean` and `std`, as users type them. */

#pragma once

#include "convert/tpu-convert-spec.h"

G_BEGIN_DECLS

/* Reads into @settings whichever of @mean and @std is neither NULL nor empty. */
gboolean gst_tpu_normalisation_parse (TpuInputSettings *settings, const gchar *mean,
                                      const gchar *std, GError **error);

G_END_DECLS
