/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Installs the elements' properties, and copies their values to and from fields. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Each default is stated once, in its GParamSpec. */
#define GST_TPU_PARAM (G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS)
#define GST_TPU_PARAM_READY (GST_TPU_PARAM | GST_PARAM_MUTABLE_READY)
#define GST_TPU_PARAM_PLAYING (GST_TPU_PARAM | GST_PARAM_MUTABLE_PLAYING)

/* Registers the enumeration @name once, keeping its type in @type. */
GType gst_tpu_register_enum (GType *type, const gchar *name, const GEnumValue *values);

/* Returns: (transfer none) (nullable): the name that users type for @value */
const gchar *gst_tpu_get_nick (const GEnumValue *values, gint value);

/* As g_object_class_install_properties(), but @specs need not outlive the call. */
void gst_tpu_install_properties (GObjectClass *klass, GParamSpec **specs, guint count);

/* Copy a property between @value and the @field of its own C type: an owned string, a boolean, an
 * enumeration, a guint, a gint64 or a gfloat. */
void gst_tpu_store_value (gpointer field, const GValue *value);
void gst_tpu_load_value (gconstpointer field, GValue *value);

G_END_DECLS
