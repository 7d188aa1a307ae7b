/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Loads and runs models through the runtime, for the suites of the back ends. */

#pragma once

#include "base/tpu-error.h"
#include "runtime/tpu-queue.h"
#include "support/tpu-test.h"

/* Loop tests take their back end from these, by __i__. */
enum {
  ONNX,
  TFLITE,
  N_FORMATS
};
extern const gchar *const backend_names[N_FORMATS];

/* Ends the test as skipped unless that back end and its library are installed. */
#define require_backend(format)                                                                    \
  G_STMT_START                                                                                     \
  {                                                                                                \
    if (!backend_is_usable (format))                                                               \
      return;                                                                                      \
  }                                                                                                \
  G_STMT_END

gboolean backend_is_usable (guint format);

/* From here on, what the back ends log is kept and not printed. */
void capture_log (void);

/* Returns: (transfer full): what was logged since the last call, a line for each message */
gchar *take_log (void);

/* Returns: (transfer full) */
GBytes *read_path (const gchar *path);

/* These return (transfer full) what tests/models generated as @stem in @format. */
GBytes *read_model (guint format, const gchar *stem);
TpuModel *open_model (guint format, const gchar *stem);
TpuModel *try_model (guint format, const gchar *stem, TpuModelSettings settings, GError **error);

/* Returns: (transfer full): the message with which the model is refused, under @code */
gchar *refusal (guint format, const gchar *stem, TpuModelSettings settings, TpuError code);

const TpuLayer *input_layer (TpuModel *model, guint index);
const TpuLayer *output_layer (TpuModel *model, guint index);

/* As tpu_layers_to_string() writes them. */
void assert_layers (TpuModel *model, const gchar *inputs, const gchar *outputs);

/* @shape: (nullable): if not the layer's. @data: (nullable): as much as the shape holds, or zeros
 */
void add_input (TpuRequest *request, const TpuLayer *layer, const TpuShape *shape,
                gconstpointer data);

/* Asks for every output. */
gboolean run_request (TpuModel *model, TpuRequest *request, GError **error);

/* Runs a model of one input. Returns: (transfer full): the request, done */
TpuRequest *run_model (TpuModel *model, const TpuShape *shape, gconstpointer data);

/* Runs any model on zeros, with 1 for a free batch and 64 for other free dimensions. */
gboolean run_on_zeros (TpuModel *model, GError **error);

/* @shape is written as "[2,3]". */
void assert_output (TpuRequest *request, const gchar *name, const gchar *shape, gconstpointer data);

/* Runs "conv" or its like on ones, and expects @value everywhere. */
void assert_conv_gives (TpuModel *model, gfloat value);

#define DEFAULTS ((TpuModelSettings){ 0 })
#define WITH(...) ((TpuModelSettings){ __VA_ARGS__ })
#define FLOATS(...) ((const gfloat[]){ __VA_ARGS__ })
#define INT64S(...) ((const gint64[]){ __VA_ARGS__ })
#define SHAPE(...)                                                                                 \
  (&(const TpuShape){ sizeof (INT64S (__VA_ARGS__)) / sizeof (gint64), { __VA_ARGS__ } })
