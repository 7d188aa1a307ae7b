/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Writes the TensorFlow Lite files that stand in for calls which LiteRT lacks. */

#pragma once

#include "tpu-host.h"
#include "tpu-tflite-operator.h"

G_BEGIN_DECLS

#define TPU_TFLITE_SINK "GstTpuSink"

/**
 * tpu_tflite_add_sink:
 * @bytes: a file that tpu_tflite_file_read() has accepted
 *
 * LiteRT wants memory for each output before a run, and has no call that returns one whose size the
 * run decided. A custom operator does see its inputs, so such a graph is given one at its end.
 *
 * Ends the first subgraph in the operator TPU_TFLITE_SINK, whose output, one byte, becomes the only
 * one. Its input is a row of bytes that holds for each former output the rank and the dimensions,
 * as 32-bit integers, and then the elements. (LiteRT does not hand over empty tensors as they are.)
 *
 * Returns: (transfer full) (nullable): the new file
 */
GBytes *tpu_tflite_add_sink (GBytes *bytes, const gchar *name, GError **error);

/* Returns: (transfer full): a file that declares @op and has an empty graph. LiteRT compiles it if
 * and only if it has that operator. */
GBytes *tpu_tflite_declare_only (TpuTfliteOperator op);

G_END_DECLS
