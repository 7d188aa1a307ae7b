/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* LiteRT wants memory for each output before a run, and has no call that returns one whose size the
 * run decided. A custom operator does see its inputs, so such a graph is given one at its end. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

#define TPU_TFLITE_SINK "GstTpuSink"

/**
 * tpu_tflite_add_sink:
 * @bytes: a file that tpu_tflite_file_read() has accepted
 *
 * Ends the first subgraph in the operator TPU_TFLITE_SINK, whose output, one byte, becomes the only
 * one. Its input is a row of bytes that holds for each former output the rank and the dimensions,
 * as 32-bit integers, and then the elements. (LiteRT does not hand over empty tensors as they are.)
 *
 * Returns: (transfer full) (nullable): the new file
 */
GBytes *tpu_tflite_add_sink (GBytes *bytes, const gchar *name, GError **error);

G_END_DECLS
