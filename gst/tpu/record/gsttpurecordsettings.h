/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpurecord's properties, and what is wrong with their values. */

#pragma once

#include "gsttpuretention.h"

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct {
  gchar *location, *stream_id, *events, *encoder; /* (owned) (nullable): in a copy, never empty */
  gint64 pre_roll, post_roll;
  GstTpuLimits limits;
} GstTpuRecordSettings;

void gst_tpu_record_settings_install (GObjectClass *klass);

/* Returns: (transfer none): the field of the property @id, for gst_tpu_store_value() */
gpointer gst_tpu_record_settings_find (GstTpuRecordSettings *settings, guint id);

/* Returns: (transfer full): a copy of @settings, which are under the lock of @element */
GstTpuRecordSettings gst_tpu_record_settings_copy (const GstTpuRecordSettings *settings,
                                                   GstElement *element);
void gst_tpu_record_settings_clear (GstTpuRecordSettings *settings);

/* Checks all of a copy but its location, and leaves the disk alone.
 * @kinds: (out): a bit for each TpuTrackEventKind that `events` names */
gboolean gst_tpu_record_settings_check (const GstTpuRecordSettings *settings, guint *kinds,
                                        GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstTpuRecordSettings, gst_tpu_record_settings_clear)

G_END_DECLS
