/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuframeless.h"

#define EVENT_NAME "GstTpuFrameless"

GType tpu_results_get_type (void);
G_DEFINE_BOXED_TYPE (TpuResults, tpu_results, tpu_results_ref, tpu_results_unref);

GstEvent *
tpu_event_new_frameless (TpuResults *results, gboolean is_implied)
{
  return gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM,
                               gst_structure_new (EVENT_NAME, "results", tpu_results_get_type (),
                                                  results, "implied", G_TYPE_BOOLEAN, is_implied,
                                                  NULL));
}

const TpuResults *
tpu_event_parse_frameless (GstEvent *event, gboolean *is_implied)
{
  const GstStructure *fields = gst_event_get_structure (event);

  /* One that has been through gdppay or the like has the name, but not the results. */
  if (!gst_event_has_name (event, EVENT_NAME) ||
      !gst_structure_has_field_typed (fields, "results", tpu_results_get_type ()))
    return NULL;
  if (is_implied)
    gst_structure_get_boolean (fields, "implied", is_implied);
  return g_value_get_boxed (gst_structure_get_value (fields, "results"));
}
