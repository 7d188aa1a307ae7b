/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Counts as a GstStructure, the value of tputrack's property `counts`. Not installed. */

#pragma once

#include "result/tpu-results.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* @counts holds TpuCount. Returns: (transfer full) */
GstStructure *tpu_counts_to_structure (const GArray *counts);

/* Reads the above, or what a user typed. An `in` or `out` that is left out is 0, and `inside` is
 * ignored. Returns: (transfer full) (nullable): TpuCount; NULL, with a TPU_ERROR, if it is wrong */
GArray *tpu_counts_from_structure (const GstStructure *all, GError **error);

G_END_DECLS
