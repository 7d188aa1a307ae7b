/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Samples a frame through a TpuWarp, an output row at a time. */

#pragma once

#include "tpu-convert.h"
#include "tpu-kernels.h"

G_BEGIN_DECLS

typedef struct _TpuWarper TpuWarper;

/* @kernels, which are those of @cpu, outlive the warper. Returns: (transfer full) */
TpuWarper *tpu_warper_new (const TpuKernels *kernels, TpuCpuFlags cpu);
void tpu_warper_free (TpuWarper *warper);

/* Begins a picture. Reads no pixels. */
void tpu_warper_start (TpuWarper *warper, const TpuImage *image, const TpuConvertSpec *spec,
                       const TpuWarp *warp, const TpuRect *target);

/* Sets the @blends of the frame's components for row @y of the target. They are valid until the
 * next call. */
void tpu_warper_pull (TpuWarper *warper, guint y, TpuBlend blends[3]);

G_END_DECLS
