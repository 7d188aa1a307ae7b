/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The settings of a TpuModelConfig as an element's properties. */

#pragma once

#include "model/tpu-model-config.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* Installs a property, with ids from @first_id on, for each setting that has all of @flags.
 * @model_blurb (nullable) is static, and says what `model` is for if the element does not run it.
 */
void gst_tpu_install_model_properties (GObjectClass *klass, guint first_id, TpuSettingFlags flags,
                                       const gchar *model_blurb);

/* Copy the property of @pspec, which is one of those, between @value and @config. A password in an
 * address is not given back, since that would put it in graph dumps and in gst-launch -v. */
void gst_tpu_store_model_property (TpuModelConfig *config, GParamSpec *pspec, const GValue *value);
void gst_tpu_load_model_property (const TpuModelConfig *config, GParamSpec *pspec, GValue *value);

G_END_DECLS
