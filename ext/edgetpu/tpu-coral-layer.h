/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An input or output as the chip has it. */

#pragma once

#include "base/tpu-flatbuffer.h"
#include "tpu-coral-relayout.h"
#include "tpu-host.h"

G_BEGIN_DECLS

/* Bounds a layer and the scratch memory, so that a damaged file cannot ask for all memory. */
#define TPU_CORAL_MAX_BUFFER (256 << 20)

/* Bounds the time and memory for planning the relayout of all outputs. */
#define TPU_CORAL_MAX_PIECES (1 << 24)

typedef struct {
  TpuLayer layer; /* its shape is batch, y, x, z, and its zero point the chip's */
  guint element_size;
  guint flip; /* see tpu_coral_relayout_apply() */
  gsize actual_size;
  TpuCoralRelayout *relayout; /* NULL for an input */
} TpuCoralLayer;

/* Clear @layer, which starts zeroed, whatever this returns. @error is a clause about the file.
 * @pieces: (inout): what is left of TPU_CORAL_MAX_PIECES */
gboolean tpu_coral_layer_read (TpuCoralLayer *layer, TpuFlatTable table, gboolean is_output,
                               gint64 *pieces, GError **error);

void tpu_coral_layer_clear (TpuCoralLayer *layer);

/**
 * tpu_coral_layer_pack:
 * @size: the layer's actual or padded size
 * @staging: the padded size, zeroed before its first use
 *
 * Returns: the input as it is sent: @data itself where that will do, else @staging
 */
const guint8 *tpu_coral_layer_pack (const TpuCoralLayer *layer, const guint8 *data, gsize size,
                                    guint8 *staging);

G_END_DECLS
