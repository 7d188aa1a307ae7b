/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The runtime, as the sources of one back end see it. */

#pragma once

#include "runtime/tpu-layer.h"

G_BEGIN_DECLS

/* Each module has its own, set by its tpu_backend_entry(). */
extern const TpuHost *tpu_host;

/* Of a model's inputs, and of its outputs. They are looked up by name, one after the other. */
#define TPU_MAX_LAYERS 256

/* @name: the model, for messages */
static inline gboolean
tpu_check_layer_count (gsize count, gboolean is_input, const gchar *name, GError **error)
{
  if (count > TPU_MAX_LAYERS)
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "'%s' has %" G_GSIZE_FORMAT " %s, and the limit is %d. %s", name, count,
                 is_input ? "inputs" : "outputs", TPU_MAX_LAYERS,
                 is_input ? "Export it with its weights as constants."
                          : "Choose some with outputs=, or export it with fewer.");
  return count <= TPU_MAX_LAYERS;
}

/* Layers go by name, but not every format promises one that is unique, or any.
 * Returns: (transfer none): @own (nullable), interned, unless it is empty or one of the @earlier
 * layers has it; then @side with a number */
static inline const gchar *
tpu_name_layer (const gchar *own, const GArray *earlier, const gchar *side)
{
  g_autofree gchar *name = g_utf8_make_valid (own ? own : "", -1);

  for (guint i = earlier->len; !*name || tpu_layers_find (earlier, name) >= 0; i++) {
    g_free (name);
    name = g_strdup_printf ("%s%u", side, i);
  }
  return g_intern_string (name);
}

G_END_DECLS
