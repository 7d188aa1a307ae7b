/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A tensor's values in another type, or as JSON. */

#pragma once

#include "runtime/tpu-tensor.h"

G_BEGIN_DECLS

gboolean tpu_layer_is_quantised (const TpuLayer *layer);

/* Returns: the real value at @at, by the scale and zero point of @layer, which has @tensor's type
 */
gdouble tpu_values_get (const TpuTensor *tensor, const TpuLayer *layer, gsize at);

/* Whether values of @type have only one meaning for @layer: its own type and floats always do, and
 * other integers do for a layer of plain integers. */
gboolean tpu_values_can_take (const TpuLayer *layer, TpuDataType type);

/**
 * tpu_values_convert:
 * @pool: (nullable)
 * @layer: gives the name, type and quantisation; the shape stays @from's
 *
 * Keeps the real values. A quantised layer rounds halves to even and saturates; a plain integer one
 * takes only what it holds exactly.
 *
 * Returns: (transfer full) (nullable)
 */
TpuTensor *tpu_values_convert (TpuTensorPool *pool, const TpuTensor *from, const TpuLayer *layer,
                               GError **error);

/* Returns: (transfer full) (nullable): @tensor as float32 if it is quantised, and else itself */
TpuTensor *tpu_values_dequantise (TpuTensorPool *pool, TpuTensor *tensor, GError **error);

/* Sets every value to what @tensor's layer stores for 0. */
void tpu_values_clear (TpuTensor *tensor);

/* Sets floats to 0..1, bytes and quantised values to anything, and other integers, which may be
 * indexes, to 0 or 1. */
void tpu_values_randomise (TpuTensor *tensor, GRand *rng);

/* Adds an object with the `type`, `shape` and flat `data`, and any `scale` and `zero_point`. */
void tpu_values_add_json (GString *json, const gchar *key, const TpuTensor *tensor);

G_END_DECLS
