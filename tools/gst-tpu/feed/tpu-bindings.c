/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-bindings.h"

#include "tpu-usage.h"

#include <string.h>

static TpuBinding *
get (const GArray *bindings, guint index)
{
  return &g_array_index (bindings, TpuBinding, index);
}

/* Returns: (transfer full) */
static gchar *
list_inputs (const GArray *bindings, gboolean missing_only)
{
  g_autoptr (GArray) layers = g_array_new (FALSE, FALSE, sizeof (TpuLayer));

  for (guint i = 0; i < bindings->len; i++) {
    if (!missing_only || (!get (bindings, i)->path && get (bindings, i)->state < 0))
      g_array_append_val (layers, get (bindings, i)->layer);
  }
  return tpu_layers_to_string (layers);
}

GArray *
tpu_bindings_new (const GArray *inputs, gboolean by_rows)
{
  GArray *bindings = g_array_new (FALSE, FALSE, sizeof (TpuBinding));

  for (guint i = 0; i < inputs->len; i++) {
    TpuBinding binding = { g_array_index (inputs, TpuLayer, i), .state = -1 };

    if (by_rows && binding.layer.batched)
      binding.layer.shape.dims[0] = 1;
    g_array_append_val (bindings, binding);
  }
  return bindings;
}

/* Returns: (nullable): the input with the longest name that starts @word; @value gets the rest */
static TpuBinding *
split (const GArray *bindings, const gchar *option, const gchar *word, const gchar **value,
       GError **error)
{
  g_autofree gchar *inputs = NULL, *shown = NULL;
  TpuBinding *named = NULL, *stateless = NULL;
  guint n_stateless = 0;

  *value = word;
  for (guint i = 0; i < bindings->len; i++) {
    const gchar *name = get (bindings, i)->layer.name;
    gsize length = strlen (name);

    if (g_str_has_prefix (word, name) && word[length] == '=' && word + length >= *value) {
      named = get (bindings, i);
      *value = word + length + 1;
    }
    if (get (bindings, i)->state < 0 && n_stateless++ == 0)
      stateless = get (bindings, i);
  }
  if (named)
    return named;
  if (n_stateless == 1 && (!strchr (word, '=') || g_file_test (word, G_FILE_TEST_EXISTS)))
    return stateless;
  inputs = list_inputs (bindings, FALSE);
  shown = g_filename_display_name (word);
  tpu_set_usage_error (error, "--%s %s names no input. Start it with NAME=, for one of: %s.",
                       option, shown, inputs);
  return NULL;
}

/* Takes 1,3,8 and 1x3x8, in brackets or not. */
static gboolean
parse_shape (const gchar *text, TpuShape *shape)
{
  g_auto (GStrv) dims = g_strsplit_set (text, "[](),xX ", 0);

  shape->rank = 0;
  for (gchar **dim = dims; *dim; dim++) {
    if (**dim && (shape->rank == TPU_MAX_RANK ||
                  !g_ascii_string_to_signed (*dim, 10, 0, TPU_MAX_TENSOR_SIZE,
                                             &shape->dims[shape->rank++], NULL)))
      return FALSE;
  }
  return *text != '\0';
}

gboolean
tpu_bindings_read_shapes (GArray *bindings, const gchar *const *words, GError **error)
{
  for (; words && *words; words++) {
    const gchar *text;
    TpuBinding *binding = split (bindings, "shape", *words, &text, error);
    g_autofree gchar *layer = NULL;
    TpuShape shape;

    if (!binding)
      return FALSE;
    if (binding->layer.batched)
      binding->layer.shape.dims[0] = TPU_DIM_FREE;
    layer = tpu_layer_to_string (&binding->layer);
    if (!parse_shape (text, &shape) || !tpu_layer_accepts (&binding->layer, &shape))
      return tpu_set_usage_error (
          error,
          "--shape %s does not fit the input %s. Give every dimension, with commas "
          "between.",
          *words, layer);
    binding->layer.shape = shape;
    binding->layer.any_rank = FALSE;
  }
  return TRUE;
}

static gboolean
check_state (const TpuLayer *from, const TpuBinding *to, GError **error)
{
  g_autofree gchar *output = tpu_layer_to_string (from), *input = tpu_layer_to_string (&to->layer);
  gsize from_size, to_size;

  if (to->state >= 0)
    return tpu_set_usage_error (error, "Two outputs feed the input %s. Give it one --state.",
                                input);
  if (!from->any_rank && !to->layer.any_rank &&
      tpu_shape_get_size (&from->shape, TPU_TYPE_UINT8, &from_size) &&
      tpu_shape_get_size (&to->layer.shape, TPU_TYPE_UINT8, &to_size) && from_size != to_size)
    return tpu_set_usage_error (
        error, "The output %s cannot feed the input %s. Give --state two layers of one size.",
        output, input);
  return TRUE;
}

static gboolean
read_state (GArray *bindings, const GArray *outputs, const gchar *word, GError **error)
{
  g_autofree gchar *input_names = NULL, *output_names = NULL;

  for (const gchar *colon = strchr (word, ':'); colon; colon = strchr (colon + 1, ':')) {
    g_autofree gchar *name = g_strndup (word, colon - word);
    gint output = tpu_layers_find (outputs, name);

    for (guint i = 0; output >= 0 && i < bindings->len; i++) {
      if (!g_str_equal (get (bindings, i)->layer.name, colon + 1))
        continue;
      if (!check_state (&g_array_index (outputs, TpuLayer, output), get (bindings, i), error))
        return FALSE;
      get (bindings, i)->state = output;
      return TRUE;
    }
  }
  input_names = list_inputs (bindings, FALSE);
  output_names = tpu_layers_to_string (outputs);
  return tpu_set_usage_error (error,
                              "--state %s is not OUT:IN. The outputs are %s, and the inputs %s.",
                              word, output_names, input_names);
}

gboolean
tpu_bindings_read_states (GArray *bindings, const GArray *outputs, const gchar *const *words,
                          GError **error)
{
  for (; words && *words; words++) {
    if (!read_state (bindings, outputs, *words, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
tpu_bindings_read_files (GArray *bindings, const gchar *const *words, GError **error)
{
  g_autofree gchar *missing = NULL;
  guint n_stdin = 0;

  for (; words && *words; words++) {
    const gchar *path;
    TpuBinding *binding = split (bindings, "input", *words, &path, error);

    if (!binding)
      return FALSE;
    if (binding->path)
      return tpu_set_usage_error (
          error,
          "The input '%s' is given twice. Give it once: many tensors go in one file or "
          "folder.",
          binding->layer.name);
    if (g_str_equal (path, "-") && n_stdin++ > 0)
      return tpu_set_usage_error (
          error, "Standard input can feed only one input. Give files for the others.");
    binding->path = path;
  }
  missing = list_inputs (bindings, TRUE);
  return !*missing ||
         tpu_set_usage_error (error, "Not every input is provided. Give --input NAME=FILE for: %s.",
                              missing);
}

gboolean
tpu_binding_require_shape (const TpuBinding *binding, GError **error)
{
  g_autofree gchar *layer = tpu_layer_to_string (&binding->layer);

  return (!binding->layer.any_rank && tpu_shape_is_fixed (&binding->layer.shape)) ||
         tpu_set_usage_error (
             error, "The input %s has no fixed shape. Give one with --shape NAME=DIMS.", layer);
}
