/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* GStreamer's own metas as views of our results, and as a source of other elements' objects. Not
 * installed. */

#pragma once

#include "result/tpu-results.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* The model of an object or a class that another element attached. Its class number is -1. */
#define TPU_UPSTREAM_MODEL "upstream"

/* What a region or an mtd on a buffer is to us. */
typedef enum {
  TPU_VIEW_NEW,     /* another element's alone */
  TPU_VIEW_ADOPTED, /* another element's, which our results account for */
  TPU_VIEW_OURS,    /* a view, written anew whenever the results change */
} TpuViewKind;

typedef struct {
  gint x, y, width, height;
} TpuPixelBox;

/* Returns: @box in whole pixels, at least one each way, within the frame of @results */
TpuPixelBox tpu_view_round_box (const TpuResults *results, const TpuBox *box);

/* Returns: the label of @what, or else its number as text. Once applications have set too many
 * different labels, a new one gives the name of its model instead. */
GQuark tpu_view_get_label (const TpuClass *what);

/* Returns: a class that another element gave. A negative @score says that it gave none. */
TpuClass tpu_view_import_class (GQuark label, gdouble score);
gboolean tpu_view_is_imported (const TpuClass *what);

/* Returns: (transfer none) (nullable): the object just added, clipped; NULL if it is outside */
TpuObject *tpu_view_import_object (TpuResults *results, const TpuClass *what, const TpuBox *box);

/* Adds the new regions of @buffer to @results, which are in its pixels. */
void tpu_regions_view_read (GstBuffer *buffer, TpuResults *results);

/**
 * tpu_regions_view_write:
 * @ids: (nullable): the id that each object's region should have, if not the object's own
 * @adopt: whether @results account for the new regions
 */
void tpu_regions_view_write (GstBuffer *buffer, const TpuResults *results, const guint *ids,
                             gboolean adopt);

G_END_DECLS
