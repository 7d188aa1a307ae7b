/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tells a model's preprocessing from the names that its exporter left in the graph. */

#pragma once

#include "tpu-presets.h"

G_BEGIN_DECLS

/**
 * tpu_fingerprint_find:
 * @model: any bytes
 * @path: of @model
 * @preset: (out caller-allocates): its name is the maker's, such as "timm"
 *
 * Returns: whether the model is of a kind whose makers have one way to prepare a picture
 */
gboolean tpu_fingerprint_find (GBytes *model, const gchar *path, TpuPreset *preset);

G_END_DECLS
