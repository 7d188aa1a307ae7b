/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-metadata.h"

#include <string.h>

/* Names are interned, and so never freed. */
#define MAX_NAME 1024

static gboolean
read_side (JsonNode *list, gboolean is_input, GArray *layers, GError **error)
{
  const gchar *side = is_input ? "input" : "output";

  for (guint i = 0; i < tpu_tree_length (list); i++) {
    JsonNode *item = tpu_tree_at (list, i);
    const gchar *name = tpu_tree_string (tpu_tree_get (item, "name"));
    JsonNode *type = tpu_tree_get (item, "datatype");
    TpuLayer layer = { 0 };

    if (i == TPU_MAX_LAYERS || !*name || strlen (name) > MAX_NAME ||
        tpu_layers_find (layers, name) >= 0 ||
        !tpu_kserve_json_shape (tpu_tree_get (item, "shape"), &layer.shape)) {
      g_set_error (
          error, TPU_ERROR, TPU_ERROR_MODEL,
          "Its metadata is malformed at %s %u. Each of at most %d needs a name of its own, "
          "and a shape of at most %d sizes.",
          side, i, TPU_MAX_LAYERS, TPU_MAX_RANK);
      return FALSE;
    }
    if (tpu_kserve_json_type (type, &layer.type)) {
      layer.name = g_intern_string (name);
      g_array_append_val (layers, layer);
    } else if (is_input) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                   "The input '%s' has the type '%s'. Serve a model that takes plain numeric "
                   "tensors, not encoded pictures.",
                   name, tpu_tree_string (type));
      return FALSE;
    }
  }
  if (layers->len == 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "Its metadata lists no numeric %s. State the model's layers in its configuration "
                 "on the server; in KServe's Python server, with get_%s_types().",
                 side, side);
  return layers->len > 0;
}

static gboolean
all_lead_free (const GArray *layers, guint least_rank)
{
  for (guint i = 0; i < layers->len; i++) {
    const TpuShape *shape = &g_array_index (layers, TpuLayer, i).shape;

    if (shape->rank < least_rank || shape->dims[0] != TPU_DIM_FREE)
      return FALSE;
  }
  return TRUE;
}

static void
mark_batched (GArray *layers)
{
  for (guint i = 0; i < layers->len; i++)
    g_array_index (layers, TpuLayer, i).batched = TRUE;
}

TpuKserveMetadata *
tpu_kserve_metadata_read (JsonNode *model, JsonNode *config, GError **error)
{
  g_autoptr (TpuKserveMetadata) self = g_new0 (TpuKserveMetadata, 1);
  gint64 batch = tpu_tree_integer (tpu_tree_get (config, "max_batch_size"), -1);
  gint64 levels = tpu_tree_integer (
      tpu_tree_get (tpu_tree_get (config, "dynamic_batching"), "priority_levels"), 0);

  self->inputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  self->outputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  self->batch_limit = CLAMP (batch, 0, G_MAXINT);
  self->priority_levels = CLAMP (levels, 0, G_MAXINT);
  if (!model) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_MODEL,
                         "Its metadata is malformed: it is not a JSON object. Check that this is "
                         "the HTTP port of an inference server.");
    return NULL;
  }
  if (!read_side (tpu_tree_get (model, "inputs"), TRUE, self->inputs, error) ||
      !read_side (tpu_tree_get (model, "outputs"), FALSE, self->outputs, error))
    return NULL;

  /* A free first dimension may count detections. Triton tells whether it is a batch; elsewhere it
   * is one if every layer has it. */
  if (batch != 0 && all_lead_free (self->inputs, batch > 0 ? 1 : 2) &&
      all_lead_free (self->outputs, 1)) {
    mark_batched (self->inputs);
    mark_batched (self->outputs);
  }
  return g_steal_pointer (&self);
}

void
tpu_kserve_metadata_free (TpuKserveMetadata *metadata)
{
  g_array_unref (metadata->inputs);
  g_array_unref (metadata->outputs);
  g_free (metadata);
}

static gboolean
layers_equal (const GArray *a, const GArray *b)
{
  for (guint i = 0; i < a->len; i++) {
    const TpuLayer *x = &g_array_index (a, TpuLayer, i), *y;
    gint index = tpu_layers_find (b, x->name);

    if (index < 0)
      return FALSE;
    y = &g_array_index (b, TpuLayer, index);
    if (x->type != y->type || !tpu_shape_equal (&x->shape, &y->shape))
      return FALSE;
  }
  return a->len == b->len;
}

gboolean
tpu_kserve_metadata_equal (const TpuKserveMetadata *a, const TpuKserveMetadata *b)
{
  return layers_equal (a->inputs, b->inputs) && layers_equal (a->outputs, b->outputs);
}

static void
append_layers (GString *text, const GArray *layers)
{
  for (guint i = 0; i < layers->len; i++) {
    const TpuLayer *layer = &g_array_index (layers, TpuLayer, i);

    g_string_append_printf (text, "%s'%s' %s ", i > 0 ? ", " : "", layer->name,
                            tpu_kserve_type_name (layer->type));
    tpu_kserve_describe_shape (text, &layer->shape);
  }
}

gchar *
tpu_kserve_metadata_to_string (const TpuKserveMetadata *metadata)
{
  GString *text = g_string_new (NULL);

  append_layers (text, metadata->inputs);
  append_layers (g_string_append (text, " to "), metadata->outputs);
  return g_string_free (text, FALSE);
}
