/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Scales one plane of a frame, or its two alike planes of chroma, an output row at a time.
 *
 * Each source row that has a weight is copied once, or averaged with its neighbours, into a buffer
 * that stays in the cache, and scaled from there. So the frame, which may be uncached memory, is
 * read in order and never twice, and the kernels are free to load whole vectors. A frame that is
 * known to be cached is scaled where it lies. */

#pragma once

#include "tpu-convert.h"
#include "tpu-kernels.h"
#include "tpu-prefetcher.h"

G_BEGIN_DECLS

typedef struct _TpuPlaneScaler TpuPlaneScaler;

/* @kernels and @prefetcher outlive the scaler. Returns: (transfer full) */
TpuPlaneScaler *tpu_plane_scaler_new (const TpuKernels *kernels, TpuPrefetcher *prefetcher);
void tpu_plane_scaler_free (TpuPlaneScaler *scaler);

/* Builds the tables for @groups, one, or two that share a plane or a size. Reads no pixels. */
void tpu_plane_scaler_setup (TpuPlaneScaler *scaler, const TpuImage *image,
                             const TpuSampleGroup *groups, guint n_groups,
                             const TpuPlacement *placement, gboolean area);

/* Begins a frame, of the format and chroma siting that the scaler was set up for. */
void tpu_plane_scaler_start (TpuPlaneScaler *scaler, const TpuImage *image);

/* Adds the source rows that output row @y is the first to need to the prefetcher. */
void tpu_plane_scaler_announce (TpuPlaneScaler *scaler, guint y);

/* Sets the @blends of this plane's components for output row @y, which counts up from 0. They are
 * valid until the next call. */
void tpu_plane_scaler_pull (TpuPlaneScaler *scaler, guint y, TpuBlend blends[3]);

G_END_DECLS
