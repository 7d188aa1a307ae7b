/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which of a buffer's regions are views of our results. Not installed. */

#pragma once

#include "gsttpuview-private.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

typedef struct {
  GstVideoRegionOfInterestMeta *meta; /* the buffer's */
  TpuViewKind kind;
} TpuLedgerRegion;

/* Returns: (transfer full) (nullable): TpuLedgerRegion, in the order of @buffer; NULL for none */
GArray *tpu_region_ledger_read (GstBuffer *buffer);

/* Whether @buffer has a region that its results do not account for. */
gboolean tpu_region_ledger_has_new (GstBuffer *buffer);

/* Notes the kinds of @regions, which are all that the writable @buffer has, in its order. */
void tpu_region_ledger_write (GstBuffer *buffer, const GArray *regions);

G_END_DECLS
