/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The numbers that take a frame's samples to a tensor's values. */

#pragma once

#include "tpu-convert-spec.h"
#include "tpu-image.h"
#include "tpu-kernels.h"

G_BEGIN_DECLS

/* Range, matrix, channel order, normalisation, quantisation and layout. The count of blocks is left
 * to the caller. */
TpuOutput tpu_output_make (const TpuImage *image, const TpuConvertSpec *spec);

G_END_DECLS
