/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer's properties that choose among the results, and the checks that they can work with the
 * model and the frame. What is wrong is an error at the start, and a warning while playing. */

#pragma once

#include "decode/tpu-selection.h"
#include "infer/tpu-vision-model.h"

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct _GstTpuFilters GstTpuFilters;

/* Installs a property for each TpuCriterion, numbered from @first_id. */
void gst_tpu_filters_install_properties (GObjectClass *klass, guint first_id);

/* @element gets the messages, lends its object lock, and owns the filters.
 * Returns: (transfer full) */
GstTpuFilters *gst_tpu_filters_new (GstElement *element);
void gst_tpu_filters_free (GstTpuFilters *filters);

/* From any thread. After the start, a value that cannot be read is warned of, and the old one
 * stays.
 */
void gst_tpu_filters_set (GstTpuFilters *filters, TpuCriterion criterion, const GValue *value);
void gst_tpu_filters_get (GstTpuFilters *filters, TpuCriterion criterion, GValue *value);

/* These two are called while no frames flow. @model is NULL if it is yet to load. */
gboolean gst_tpu_filters_start (GstTpuFilters *filters, const TpuVisionModel *model,
                                GError **error);
void gst_tpu_filters_stop (GstTpuFilters *filters);

/* Makes the next frame count as the first, which pixels refer to. On the pushing thread. */
void gst_tpu_filters_start_afresh (GstTpuFilters *filters);

/**
 * gst_tpu_filters_prepare:
 * @selection: (out) (transfer none) (nullable): what is wanted of the frame, valid until the next
 *   call; NULL for everything
 *
 * Called on the pushing thread for each frame, with its size and the model that it goes to.
 *
 * Returns: FALSE, after posting an error, if the frame may not go on
 */
gboolean gst_tpu_filters_prepare (GstTpuFilters *filters, const TpuVisionModel *model, guint width,
                                  guint height, TpuSelection **selection);

G_END_DECLS
