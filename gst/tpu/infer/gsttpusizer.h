/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Keeps a stream's model at the sizes of input that its pictures call for.
 *
 * A stream that waits for its model waits for a new size too, so a frame's result depends on that
 * frame alone. A stream that skips goes on at the model's own size while a thread loads the new
 * one. Only the pushing thread calls these functions. */

#pragma once

#include "infer/tpu-sizes.h"

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct _GstTpuSizer GstTpuSizer;

/* @element is for the log, and outlives the sizer. Returns: (transfer full) */
GstTpuSizer *gst_tpu_sizer_new (GstElement *element);
void gst_tpu_sizer_free (GstTpuSizer *sizer);

/* Lets go of all models, and waits for a load that is under way. */
void gst_tpu_sizer_clear (GstTpuSizer *sizer);

/**
 * gst_tpu_sizer_bind:
 * @size: from tpu_decoder_choose_size()
 * @wait: whether to block while @size loads
 *
 * Returns: (transfer none): @model at @size and @priority; or @model itself, if it cannot have that
 * size or has not got it yet
 */
TpuVisionModel *gst_tpu_sizer_bind (GstTpuSizer *sizer, TpuVisionModel *model, TpuSize size,
                                    guint priority, gboolean wait);

G_END_DECLS
