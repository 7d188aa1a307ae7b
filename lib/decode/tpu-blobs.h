/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds the joined patches of a map, and the least rectangle around each. */

#pragma once

#include "result/tpu-quad.h"

G_BEGIN_DECLS

/* A rectangle at any angle. */
typedef struct {
  TpuPoint centre;
  TpuPoint along; /* a unit vector along @width: it points right, and at most 45 degrees off */
  gfloat width, height;
} TpuBlob;

/* Cells above @cut that touch, if only at a corner, are one patch. One that is thinner than
 * @least_side is left out. Returns: (transfer full): a TpuBlob for each, in cells */
GArray *tpu_blobs_find (const gfloat *cells, guint width, guint height, gfloat cut,
                        guint least_side);

/* Returns: the mean of the cells whose centres are in @blob */
gfloat tpu_blob_get_mean (const TpuBlob *blob, const gfloat *cells, guint width, guint height);

/* Returns: the corners from the top left, with each side moved out by @margin */
TpuQuad tpu_blob_get_corners (const TpuBlob *blob, gfloat margin);

G_END_DECLS
