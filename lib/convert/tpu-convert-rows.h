/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The steps of tpu_converter_run(), for a caller that works on rows while they are in the cache. */

#pragma once

#include "tpu-convert.h"

G_BEGIN_DECLS

/* Where some rows of a placement's target go. Their number and place are the caller's choice. */
typedef struct {
  guint8 *data;
  gsize row_size, plane_size; /* in bytes; an interleaved spec has a single plane */
  guint first, count;         /* of the target's rows */
} TpuTargetRows;

/* Writes @rows. Those of one picture are asked for in order from the first, with no other use of
 * @converter between them. */
void tpu_converter_write_rows (TpuConverter *converter, const TpuImage *image,
                               const TpuConvertSpec *spec, const TpuPlacement *placement,
                               const TpuTargetRows *rows);

/* Writes what lies outside @target in @tensor. */
void tpu_converter_write_bars (TpuConverter *converter, const TpuImage *image,
                               const TpuConvertSpec *spec, const TpuRect *target, gpointer tensor);

G_END_DECLS
