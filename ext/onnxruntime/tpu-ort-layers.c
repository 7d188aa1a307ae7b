/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ort-layers.h"

#include "formats/onnx/tpu-onnx-file.h"

#define ELEMENT_TYPE(ours, theirs, value) [TPU_TYPE_##ours] = (value),
static const guint element_types[] = { TPU_ORT_ELEMENT_TYPES (ELEMENT_TYPE) };

OrtValue *
tpu_ort_wrap (TpuDataType type, const TpuShape *shape, gconstpointer data, gsize size,
              GError **error)
{
  OrtValue *value = NULL;

  tpu_ort_check (tpu_ort.CreateTensorWithDataAsOrtValue (tpu_ort.cpu_memory, (gpointer) data, size,
                                                         shape->dims, shape->rank,
                                                         element_types[type], &value),
                 error);
  return value;
}

gboolean
tpu_ort_read_shape (const OrtTensorTypeAndShapeInfo *info, TpuShape *shape, GError **error)
{
  size_t rank;

  if (!tpu_ort_check (tpu_ort.GetDimensionsCount (info, &rank), error))
    return FALSE;
  if (rank > TPU_MAX_RANK) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT, "it has %zu dimensions, and the limit is %d",
                 rank, TPU_MAX_RANK);
    return FALSE;
  }

  *shape = (TpuShape){ .rank = rank };
  if (!tpu_ort_check (tpu_ort.GetDimensions (info, shape->dims, rank), error))
    return FALSE;
  for (guint i = 0; i < rank; i++)
    shape->dims[i] = MAX (shape->dims[i], TPU_DIM_FREE);
  return TRUE;
}

static gboolean
read_type (const OrtTensorTypeAndShapeInfo *info, TpuDataType *type, GError **error)
{
  guint element_type;

  if (!tpu_ort_check (tpu_ort.GetTensorElementType (info, &element_type), error))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (element_types); i++) {
    if (element_types[i] == element_type) {
      *type = i;
      return TRUE;
    }
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
               "its elements (ONNX type %u) are not floats, integers or booleans of a usual size",
               element_type);
  return FALSE;
}

/* Returns: the name of the first dimension if it is free and no other has that name; else 0 */
static GQuark
read_leading_symbol (const OrtTensorTypeAndShapeInfo *info, const TpuShape *shape)
{
  const char *symbols[TPU_MAX_RANK + 1] = { NULL };

  if (shape->rank == 0 || shape->dims[0] != TPU_DIM_FREE ||
      !tpu_ort_check (tpu_ort.GetSymbolicDimensions (info, symbols, shape->rank), NULL) ||
      !symbols[0] || !*symbols[0] || g_strv_contains (symbols + 1, symbols[0]))
    return 0;
  return g_quark_from_string (symbols[0]);
}

static gboolean
read_tensor (const OrtTypeInfo *type_info, TpuLayer *layer, GQuark *symbol, GError **error)
{
  const OrtTensorTypeAndShapeInfo *info = NULL;

  if (!tpu_ort_check (tpu_ort.CastTypeInfoToTensorInfo (type_info, &info), error))
    return FALSE;
  if (!info) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL, "it is a sequence or a map, not a tensor");
    return FALSE;
  }
  if (!read_type (info, &layer->type, error) || !tpu_ort_read_shape (info, &layer->shape, error))
    return FALSE;
  *symbol = read_leading_symbol (info, &layer->shape);
  return TRUE;
}

static gboolean
read_layer (OrtSession *session, gboolean is_input, guint index, TpuLayer *layer, GQuark *symbol,
            GError **error)
{
  OrtTypeInfo *type_info;
  char *library_name;

  if (!tpu_ort_check ((is_input ? tpu_ort.SessionGetInputName : tpu_ort.SessionGetOutputName) (
                          session, index, tpu_ort.allocator, &library_name),
                      error))
    return FALSE;

  g_autofree gchar *name = tpu_ort_take_string (library_name);
  if (!g_utf8_validate (name, -1, NULL)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL, "its name is not UTF-8");
    return FALSE;
  }
  layer->name = g_intern_string (name);

  if (!tpu_ort_check ((is_input ? tpu_ort.SessionGetInputTypeInfo
                                : tpu_ort.SessionGetOutputTypeInfo) (session, index, &type_info),
                      error))
    return FALSE;

  gboolean ok = read_tensor (type_info, layer, symbol, error);
  tpu_ort.ReleaseTypeInfo (type_info);
  return ok;
}

/* The library leaves out the inputs that have weights for a default. */
static gboolean
read_side (OrtSession *session, const TpuLoadSettings *settings, gboolean is_input, GArray *layers,
           GArray *symbols, GError **error)
{
  size_t count;

  if (!tpu_ort_check ((is_input ? tpu_ort.SessionGetInputCount
                                : tpu_ort.SessionGetOutputCount) (session, &count),
                      error) ||
      !tpu_check_layer_count (count, is_input, settings->name, error))
    return FALSE;

  for (guint i = 0; i < count; i++) {
    g_autoptr (GError) cause = NULL;
    TpuLayer layer = { .name = "" };
    GQuark symbol = 0;

    if (!read_layer (session, is_input, i, &layer, &symbol, &cause)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                   "The %s '%s' of '%s' cannot be used: %s. Export the model with plain numeric "
                   "tensors for its inputs and outputs.",
                   is_input ? "input" : "output", layer.name, settings->name,
                   cause ? cause->message : "no reason given");
      return FALSE;
    }

    layer.any_rank =
        layer.shape.rank == 0 && !tpu_onnx_file_has_shape (settings->model, layer.name, is_input);
    if (layer.type != TPU_TYPE_FLOAT32 && layer.type != TPU_TYPE_FLOAT16)
      tpu_onnx_file_get_quantisation (settings->model, is_input, &layer);
    g_array_append_val (layers, layer);
    g_array_append_val (symbols, symbol);
  }
  return TRUE;
}

/* Returns: how many of @layers lead with @symbol */
static guint
mark_batched (GArray *layers, const GArray *symbols, GQuark symbol)
{
  guint count = 0;

  for (guint i = 0; i < layers->len; i++) {
    if (g_array_index (symbols, GQuark, i) == symbol) {
      g_array_index (layers, TpuLayer, i).batched = TRUE;
      count++;
    }
  }
  return count;
}

gboolean
tpu_ort_layers_read (OrtSession *session, const TpuLoadSettings *settings, GArray *inputs,
                     GArray *outputs, GError **error)
{
  g_autoptr (GArray) input_symbols = g_array_new (FALSE, FALSE, sizeof (GQuark));
  g_autoptr (GArray) output_symbols = g_array_new (FALSE, FALSE, sizeof (GQuark));

  if (!read_side (session, settings, TRUE, inputs, input_symbols, error) ||
      !read_side (session, settings, FALSE, outputs, output_symbols, error))
    return FALSE;

  /* A free first dimension may count detections or samples. It is the batch when the first input
   * has more dimensions, and an output leads with the same name. */
  if (inputs->len > 0 && g_array_index (inputs, TpuLayer, 0).shape.rank > 1) {
    GQuark batch = g_array_index (input_symbols, GQuark, 0);
    if (batch && mark_batched (outputs, output_symbols, batch) > 0)
      mark_batched (inputs, input_symbols, batch);
  }
  return TRUE;
}
