/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The family of a decoder that a user has built as a loadable module. */

#pragma once

#include "decode/tpu-family.h"

G_BEGIN_DECLS

/* Loads the module that the user or the description names, if any, and if that may be done.
 * @family: (out) (transfer full) (nullable): is freed with g_free(); the module stays loaded */
gboolean tpu_family_load_module (const TpuDecoderSource *source, const TpuFacts *facts,
                                 gboolean is_family_named, TpuFamily **family, GError **error);

G_END_DECLS
