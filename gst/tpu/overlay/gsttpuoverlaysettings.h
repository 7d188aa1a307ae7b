/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuoverlay's properties, and the classes and areas that their text gives. */

#pragma once

#include "draw/tpu-painter.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* It starts zeroed, owns what it points to, and has no lock of its own. */
typedef struct {
  TpuStyle style; /* without its pointers */
  gchar *font, *hide, *hide_areas;
  TpuClassFilter *hidden; /* (nullable): from @hide */
  TpuZones *areas;        /* (nullable): from @hide_areas */
  GError *areas_error;    /* (nullable): why @hide_areas cannot be read */
  gint64 hold;
  gboolean begins_hiding; /* @hide or @hide_areas has changed since the element reset this */
} GstTpuOverlaySettings;

void gst_tpu_overlay_settings_install (GObjectClass *klass);

void gst_tpu_overlay_settings_set (GstTpuOverlaySettings *self, guint id, const GValue *value);
void gst_tpu_overlay_settings_get (GstTpuOverlaySettings *self, guint id, GValue *value);
void gst_tpu_overlay_settings_clear (GstTpuOverlaySettings *self);

G_END_DECLS
