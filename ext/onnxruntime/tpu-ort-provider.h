/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The devices other than the CPU: each is an execution provider and a unit, as in "cuda:0". */

#pragma once

#include "tpu-ort-api.h"

G_BEGIN_DECLS

/* See TpuBackend. */
gboolean tpu_ort_list_devices (TpuDeviceFunc func, gpointer user_data, GError **error);
gboolean tpu_ort_find_devices (const gchar *id, TpuDeviceFunc func, gpointer user_data,
                               GError **error);
TpuFixing tpu_ort_get_fixing (GBytes *model, const gchar *device);
gboolean tpu_ort_is_safe_option (const gchar *name);

/**
 * tpu_ort_provider_append:
 * @precision: (nullable): "fp32" or "fp16"; %NULL leaves it to the provider
 * @provider_options: owned strings to owned strings; what follows from the other arguments is added
 */
gboolean tpu_ort_provider_append (OrtSessionOptions *options, const TpuLoadSettings *settings,
                                  const gchar *precision, GHashTable *provider_options,
                                  GError **error);

/* Whether @device leaves the arithmetic on shapes, which most models have, to the CPU. */
gboolean tpu_ort_provider_needs_cpu (const gchar *device);

/* Sets @error to say that @device, a provider's, does not open because of @cause, and what it
 * needs. */
void tpu_ort_provider_explain (const gchar *device, const gchar *cause, GError **error);

G_END_DECLS
