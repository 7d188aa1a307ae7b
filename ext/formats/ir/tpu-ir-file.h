/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The XML half of a model in OpenVINO's own format, IR. Any bytes are safe to give. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

typedef struct {
  guint64 weights_size; /* where the last constant ends in the .bin file */
  gboolean has_free_input;
  gboolean is_quantised;
  gboolean has_suppression; /* the graph has an NMS */
  gboolean has_state;       /* it keeps values from one run to the next */
} TpuIrFile;

/* See TpuBackend.probe. */
guint tpu_ir_file_probe (GBytes *xml);

/* Refuses a file that is not whole. @name is for messages. */
gboolean tpu_ir_file_read (TpuIrFile *file, GBytes *xml, const gchar *name, GError **error);

/* Looks for the damage that the library would load without a word: constants that overlap, and
 * weights that are not numbers. The error's message is a clause. */
gboolean tpu_ir_file_check_weights (GBytes *xml, GBytes *weights, GError **error);

/* See TpuBackend.fix_shapes. */
GBytes *tpu_ir_file_fix_shapes (GBytes *xml, const GArray *inputs);

G_END_DECLS
