/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tells the user when a property names classes that the models upstream cannot give. */

#pragma once

#include "gsttpumessages.h"

#include "result/tpu-class-filter.h"

G_BEGIN_DECLS

/* What an element has checked so far. It starts zeroed. */
typedef struct {
  TpuClassFilter *filter; /* (owned) (nullable): the one that the rest is about */
  gboolean is_spelt, has_warned;
  gboolean has_started;
} GstTpuClassCheck;

void gst_tpu_class_check_clear (GstTpuClassCheck *check);

/* Returns: FALSE, after posting an error, if these are the first @results and their models can give
 * none of the classes in @filter (nullable) */
gboolean gst_tpu_require_classes_at (const GstTpuPlace *place, GstElement *element,
                                     GstTpuClassCheck *check, const TpuClassFilter *filter,
                                     const TpuResults *results);
#define gst_tpu_require_classes(...) gst_tpu_require_classes_at (GST_TPU_HERE, __VA_ARGS__)

/* Warns, once for each @filter (nullable), if it names labels that @results cannot have. @property
 * is where it came from, and @fate ends the sentence "so those are". */
void gst_tpu_check_classes_at (const GstTpuPlace *place, GstElement *element,
                               GstTpuClassCheck *check, TpuClassFilter *filter,
                               const TpuResults *results, const gchar *property, const gchar *fate);
#define gst_tpu_check_classes(...) gst_tpu_check_classes_at (GST_TPU_HERE, __VA_ARGS__)

G_END_DECLS
