/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer's pads. The sink pad puts frames and serialized events into the stream, and the source
 * pad's task pushes them on in the same order. */

#pragma once

#include "gsttpuinfer.h"

G_BEGIN_DECLS

void gst_tpu_infer_add_pads (GstTpuInfer *self);

/* With the pads inactive: drops what they still hold, and what they know of the stream. */
void gst_tpu_infer_reset_pads (GstTpuInfer *self);

G_END_DECLS
