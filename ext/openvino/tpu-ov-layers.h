/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "tpu-ov-source.h"

G_BEGIN_DECLS

/* Appends the TpuLayer of each input and output of @compiled, which was made from @source. Types
 * and shapes are the library's, and the rest is the file's. @name is for messages. */
gboolean tpu_ov_layers_read (OvCompiled *compiled, const TpuOvSource *source, const gchar *name,
                             GArray *inputs, GArray *outputs, GError **error);

G_END_DECLS
