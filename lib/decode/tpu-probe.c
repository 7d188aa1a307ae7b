/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-probe.h"

#include "base/tpu-error.h"

#include <math.h>
#include <string.h>

/* Noise, since a flat picture can give equal outputs that tell nothing. Floats lie in 0..1. */
static void
fill_with_noise (TpuTensor *tensor)
{
  gsize size = tpu_data_type_size (tensor->layer.type);
  guint32 state = 1;

  for (gsize i = 0; i < tensor->size / size; i++) {
    guint8 level = (state = state * 1664525 + 1013904223) >> 24;

    if (tensor->layer.type == TPU_TYPE_FLOAT32)
      ((gfloat *) tensor->data)[i] = level / 255.0f;
    else if (tensor->layer.type == TPU_TYPE_FLOAT16)
      ((guint16 *) tensor->data)[i] = 0x3400 + 8 * level; /* from 0.25 */
    else if (size == 4)
      ((gint32 *) tensor->data)[i] = level;
    else if (size == 2)
      ((gint16 *) tensor->data)[i] = level;
    else
      ((guint8 *) tensor->data)[i] = level;
  }
}

static gboolean
run_trial (TpuProbe *probe)
{
  const TpuDecoderSource *source = probe->source;
  g_autoptr (TpuTensor) input = NULL;

  if (probe->tried || !source->trial)
    return probe->samples != NULL;
  probe->tried = TRUE;
  if (!(input = tpu_tensor_new (NULL, probe->input, NULL, &probe->trial_error)))
    return FALSE;
  fill_with_noise (input);
  probe->samples = source->trial (input, source->trial_data, &probe->trial_error);
  if (probe->samples && probe->samples->len != source->signature->outputs->len)
    g_clear_pointer (&probe->samples, g_ptr_array_unref);
  if (probe->trial_error)
    g_debug ("The trial run of '%s' failed: %s", source->name, probe->trial_error->message);
  return probe->samples != NULL;
}

static gboolean
is_bounded (const TpuLayer *layer)
{
  gsize size;

  /* An empty tensor may have any other dimensions. */
  for (guint i = 0; i < layer->shape.rank; i++) {
    if (layer->shape.dims[i] > (gint64) TPU_MAX_TENSOR_SIZE)
      return FALSE;
  }
  return tpu_shape_get_size (&layer->shape, layer->type, &size);
}

/* Returns: the pictures that one run takes. The runtime gives each its own part of the outputs. */
static gint64
get_fixed_batch (const TpuProbe *probe)
{
  const GArray *inputs = probe->source->signature->inputs;
  const TpuShape *shape =
      &g_array_index (inputs, TpuLayer, tpu_layers_find (inputs, probe->input->name)).shape;

  return shape->rank == 4 ? MAX (shape->dims[0], 1) : 1;
}

gboolean
tpu_probe_start (TpuProbe *probe, GError **error)
{
  gint64 batch = get_fixed_batch (probe);

  probe->outputs = g_array_copy (probe->source->signature->outputs);
  for (guint i = 0; i < probe->outputs->len; i++) {
    TpuLayer *layer = &g_array_index (probe->outputs, TpuLayer, i);
    g_autofree gchar *text = tpu_layer_to_string (layer);

    if ((layer->any_rank || !tpu_shape_is_fixed (&layer->shape)) && run_trial (probe))
      *layer = ((TpuTensor *) probe->samples->pdata[i])->layer;
    else if (layer->shape.rank > 0 && (layer->shape.dims[0] < 0 || layer->shape.dims[0] == batch))
      layer->shape.dims[0] = 1;

    if (layer->any_rank || !tpu_shape_is_fixed (&layer->shape)) {
      const GError *cause = probe->trial_error;

      g_set_error (error, TPU_ERROR, cause ? cause->code : TPU_ERROR_DECODER,
                   "Only a run can tell the shape of output %s, and one at %ux%u failed. %s", text,
                   probe->width, probe->height, cause ? cause->message : "Set decoder=none.");
      return FALSE;
    }
    if (!is_bounded (layer)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                   "Output %s is over the limit of 1 GiB. Export the model for a smaller input.",
                   text);
      return FALSE;
    }
  }
  return TRUE;
}

void
tpu_probe_clear (TpuProbe *probe)
{
  g_clear_pointer (&probe->outputs, g_array_unref);
  g_clear_pointer (&probe->samples, g_ptr_array_unref);
  g_clear_error (&probe->trial_error);
}

const TpuLayer *
tpu_probe_layer (const TpuProbe *probe, guint index)
{
  return &g_array_index (probe->outputs, TpuLayer, index);
}

guint
tpu_probe_size (const TpuProbe *probe, guint index)
{
  gsize size = 0;

  tpu_shape_get_size (&tpu_probe_layer (probe, index)->shape, TPU_TYPE_UINT8, &size);
  return size;
}

gboolean
tpu_probe_is_matrix (const TpuProbe *probe, guint index, guint *rows, guint *columns)
{
  const TpuShape *shape = &tpu_probe_layer (probe, index)->shape;

  if (shape->rank < 2)
    return FALSE;
  for (guint i = 0; i + 2 < shape->rank; i++) {
    if (shape->dims[i] != 1)
      return FALSE;
  }
  *rows = shape->dims[shape->rank - 2];
  *columns = shape->dims[shape->rank - 1];
  return *columns > 0;
}

gboolean
tpu_probe_is_vector (const TpuProbe *probe, guint index)
{
  const TpuShape *shape = &tpu_probe_layer (probe, index)->shape;
  guint size = tpu_probe_size (probe, index);
  gboolean found = size == 1;

  for (guint i = 0; i < shape->rank; i++)
    found |= shape->dims[i] == size;
  return found && size > 0;
}

gboolean
tpu_probe_is_plane (const TpuProbe *probe, guint index, TpuSize *size)
{
  const TpuShape *shape = &tpu_probe_layer (probe, index)->shape;
  guint rank = shape->rank - (shape->rank > 2 && shape->dims[shape->rank - 1] == 1);

  if (rank < 2)
    return FALSE;
  *size = (TpuSize){ shape->dims[rank - 1], shape->dims[rank - 2] };
  return size->width > 1 && size->height > 1 &&
         (guint64) size->width * size->height == tpu_probe_size (probe, index);
}

TpuMapShape
tpu_probe_read_map (const TpuProbe *probe, guint index, gboolean planar)
{
  const TpuShape *shape = &tpu_probe_layer (probe, index)->shape;
  const gint64 *dims = shape->dims;

  if (shape->rank != 4 || dims[0] != 1)
    return (TpuMapShape){ 0 };
  return (TpuMapShape){ dims[2 + planar], dims[1 + planar], dims[planar ? 1 : 3], planar };
}

gboolean
tpu_probe_covers_input (const TpuProbe *probe, TpuSize size)
{
  gfloat across, down;

  if (size.width < 2 || size.height < 2)
    return FALSE;
  across = (gfloat) probe->width / size.width;
  down = (gfloat) probe->height / size.height;
  return across > 0.99f && fabsf (across / down - 1) < 0.1f;
}

gboolean
tpu_probe_is_from_paddle (const TpuProbe *probe)
{
  return tpu_probe_is_called (probe, 0, ".tmp_|fetch_name_");
}

gboolean
tpu_probe_is_called (const TpuProbe *probe, guint index, const gchar *words)
{
  g_autofree gchar *name = g_ascii_strdown (tpu_probe_layer (probe, index)->name, -1);
  g_auto (GStrv) list = g_strsplit (words, "|", 0);

  for (guint i = 0; list[i]; i++) {
    if (strstr (name, list[i]))
      return TRUE;
  }
  return FALSE;
}

gboolean
tpu_probe_names_scores (const TpuProbe *probe)
{
  /* TensorFlow's "Logits/AvgPool" comes before the logits, and one "score" may be any rating. */
  return !tpu_probe_is_called (probe, 0, "pool") &&
         (tpu_probe_is_called (probe, 0, "logit|prob|class|softmax") ||
          (tpu_probe_is_called (probe, 0, "score") && tpu_probe_size (probe, 0) > 1));
}

gint
tpu_probe_find_role (const TpuProbe *probe, TpuRole role)
{
  const gchar *name = probe->facts->layers[role];

  return name ? tpu_layers_find (probe->outputs, name) : -1;
}

gboolean
tpu_probe_is_pair (const TpuProbe *probe, guint *boxes, guint *rows, guint *box_columns,
                   guint *score_columns)
{
  gint stated = tpu_probe_find_role (probe, TPU_ROLE_BOXES);
  gint stated_scores = tpu_probe_find_role (probe, TPU_ROLE_SCORES);
  guint other_rows, columns[2];

  if (probe->outputs->len != 2 || !tpu_probe_is_matrix (probe, 0, rows, &columns[0]) ||
      !tpu_probe_is_matrix (probe, 1, &other_rows, &columns[1]) || *rows != other_rows)
    return FALSE;
  if (stated >= 0 || stated_scores >= 0)
    *boxes = stated >= 0 ? stated : 1 - stated_scores;
  else if (tpu_probe_is_called (probe, 0, "box") != tpu_probe_is_called (probe, 1, "box"))
    *boxes = tpu_probe_is_called (probe, 1, "box");
  else if ((columns[0] == 4) != (columns[1] == 4))
    *boxes = columns[1] == 4;
  else
    *boxes = columns[1] > columns[0];
  *box_columns = columns[*boxes];
  *score_columns = columns[1 - *boxes];
  return *box_columns >= 4 && *score_columns <= TPU_MAX_CLASSES;
}

gboolean
tpu_probe_sample (TpuProbe *probe, guint index, guint columns, gboolean planar, TpuTable *table)
{
  const TpuTensor *sample = run_trial (probe) ? probe->samples->pdata[index] : NULL;

  if (!sample || !tpu_shape_equal (&sample->layer.shape, &tpu_probe_layer (probe, index)->shape))
    return FALSE;
  *table = tpu_table_of (sample, columns, planar);
  return TRUE;
}

gboolean
tpu_probe_exceeds (TpuProbe *probe, guint index, gfloat low, gfloat high)
{
  TpuTable sample;

  return tpu_probe_sample (probe, index, 1, FALSE, &sample) &&
         !tpu_table_is_within (&sample, 0, 1, low, high);
}
