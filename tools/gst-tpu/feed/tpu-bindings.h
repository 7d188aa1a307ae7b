/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a user typed about a model's inputs: NAME=FILE, NAME=SHAPE and OUT:IN. A layer's name may
 * itself have = or : in it. Every error is a G_OPTION_ERROR. */

#pragma once

#include "runtime/tpu-layer.h"

G_BEGIN_DECLS

typedef struct {
  TpuLayer layer;    /* the model's, with as much of one tensor's shape as is settled */
  const gchar *path; /* (nullable): within the word that named it */
  gint state;        /* the output that feeds it, or -1 */
} TpuBinding;

/* Returns: (transfer full): a TpuBinding for each of @inputs. With @by_rows, a step takes one
 * element of a batch. */
GArray *tpu_bindings_new (const GArray *inputs, gboolean by_rows);

/* Each takes @words (nullable). "NAME=" may be left out where there is one input to give. */
gboolean tpu_bindings_read_shapes (GArray *bindings, const gchar *const *words, GError **error);
gboolean tpu_bindings_read_states (GArray *bindings, const GArray *outputs,
                                   const gchar *const *words, GError **error);

/* Comes last. Names the inputs that are left with neither a file nor a state. */
gboolean tpu_bindings_read_files (GArray *bindings, const gchar *const *words, GError **error);

/* For an input whose tensors are made here, and not read. */
gboolean tpu_binding_require_shape (const TpuBinding *binding, GError **error);

G_END_DECLS
