/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-sink.h"

#include "formats/tflite/tpu-tflite-tensor.h"

typedef struct {
  const guint8 *data;
  gsize size;
} Packed;

static const guint8 *
take (Packed *packed, gsize size)
{
  if (size > packed->size)
    return NULL;
  packed->data += size;
  packed->size -= size;
  return packed->data - size;
}

static gint32
take_int (Packed *packed)
{
  const guint8 *bytes = take (packed, sizeof (gint32));
  gint32 value = -1;

  if (bytes)
    memcpy (&value, bytes, sizeof value);
  return value;
}

/* Returns: (nullable): the elements */
static const guint8 *
take_tensor (Packed *packed, TpuDataType type, TpuShape *shape)
{
  gsize size;

  *shape = (TpuShape){ .rank = take_int (packed) };
  if (shape->rank > TPU_MAX_RANK)
    return NULL;
  for (guint i = 0; i < shape->rank; i++)
    shape->dims[i] = take_int (packed);
  return tpu_tflite_get_size (type, shape, &size) ? take (packed, size) : NULL;
}

static gboolean
unpack (const TpuLiteRtSink *sink, LiteRtBuffer *buffer, GError **error)
{
  Packed packed;

  if (!tpu_litert_get_memory (buffer, (gpointer *) &packed.data, &packed.size, error))
    return FALSE;

  for (guint i = 0; i < sink->layers->len; i++) {
    const TpuLayer *layer = &g_array_index (sink->layers, TpuLayer, i);
    TpuShape shape;
    const guint8 *elements = take_tensor (&packed, layer->type, &shape);
    gsize size;

    if (!elements) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                   "the output '%s' does not have the type that the file gives it", layer->name);
      return FALSE;
    }
    if (sink->run->wanted[i]) {
      gpointer data = tpu_host->get_output (sink->run, i, &shape, &size, error);
      if (!data)
        return FALSE;
      memcpy (data, elements, size);
    }
  }
  return TRUE;
}

static gint
sink_prepare (gpointer user_data, gsize n_inputs, const LiteRtLayout *inputs, gsize n_outputs,
              LiteRtLayout *outputs)
{
  for (gsize i = 0; i < n_outputs; i++)
    outputs[i] = (LiteRtLayout){ .rank = 1, .dims = { 1 } };
  return LITERT_OK;
}

static gint
sink_run (gpointer user_data, gsize n_inputs, LiteRtBuffer *const *inputs, gsize n_outputs,
          LiteRtBuffer **outputs)
{
  TpuLiteRtSink *sink = user_data;

  if (n_inputs == 1 && !sink->error)
    unpack (sink, inputs[0], &sink->error);
  return LITERT_OK;
}

const LiteRtKernel tpu_litert_sink_kernel = { tpu_litert_kernel_init, sink_prepare, sink_run,
                                              tpu_litert_kernel_destroy };
