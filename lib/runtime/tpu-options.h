/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The user's settings for a back end: "name=value" items with commas between. "DEVICE/name=value"
 * is for that device alone, and beats an item for all. "\," is a comma inside an item. */

#pragma once

#include "tpu-device.h"

G_BEGIN_DECLS

/* Cuts @text (nullable) at each of @separators, but not at a comma that follows a backslash.
 * Returns: (transfer full): the items, without those backslashes */
GStrv tpu_options_split (const gchar *text, const gchar *separators);

/**
 * tpu_options_parse:
 * @text: (nullable)
 * @devices: every TpuDevice that @text may name
 *
 * Returns: (transfer full) (nullable): the names and values for @device
 */
GHashTable *tpu_options_parse (const gchar *text, TpuDevice *device, const GPtrArray *devices,
                               GError **error);

gboolean tpu_options_equal (GHashTable *a, GHashTable *b);

G_END_DECLS
