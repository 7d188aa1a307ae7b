/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads the user's options against the list that a back end knows. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

typedef struct {
  const gchar *name;
  const gchar *values[5]; /* the default first, and %NULL last */
} TpuOptionChoice;

/**
 * tpu_choices_parse:
 * @runtime: the library's name, for messages
 * @chosen: (out): for each of @choices, the position of its value
 * @others: (nullable): receives copies of the options that are not among @choices. Without it they
 *   are an error.
 */
gboolean tpu_choices_parse (const TpuLoadSettings *settings, const gchar *runtime,
                            const TpuOptionChoice *choices, guint n_choices, guint *chosen,
                            GHashTable *others, GError **error);

G_END_DECLS
