/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An input is a model's layers, and then parts: "values", "later", "settings", "labels",
 * "description", or any other name for a property or a filter. The model is offered to auto and,
 * unless a part is called "auto", to every family by name, which takes far longer. */

#include "tpu-fuzz-model.h"

/* A byte each: the threshold, the overlap, top-k, and flags for no trial and for a surplus. */
static void
read_settings (FuzzModel *model, const guint8 bytes[4])
{
  model->settings = (TpuDecodeSettings){ .threshold = bytes[0] / 255.0f,
                                         .iou_threshold = bytes[1] / 255.0f,
                                         .top_k = bytes[2],
                                         .lists_surplus = (bytes[3] & 2) != 0 };
  if (bytes[3] % 2)
    model->source.trial = NULL;
}

static void
read_part (const gchar *name, GBytes *content, gpointer user_data)
{
  FuzzModel *model = user_data;
  g_autofree gchar *text = fuzz_to_text (content);

  if (g_str_equal (name, "values")) {
    g_ptr_array_add (model->values, g_bytes_ref (content));
  } else if (g_str_equal (name, "later")) {
    g_strfreev (model->later);
    model->later = g_strsplit (text, " ", -1);
  } else if (g_str_equal (name, "settings") && g_bytes_get_size (content) >= 4) {
    read_settings (model, g_bytes_get_data (content, NULL));
  } else if (g_str_equal (name, "labels")) {
    model->source.labels = tpu_fuzz_write (name, content);
  } else if (g_str_equal (name, "description")) {
    /* A path in it could name any file or program of this machine. */
    if (!strchr (text, '/'))
      model->source.description = tpu_fuzz_write_text (name, text);
  } else {
    g_hash_table_insert (model->signature.properties, g_strdup (name), g_steal_pointer (&text));
  }
}

static void
read_filters (FuzzModel *model)
{
  const gchar *texts[TPU_N_CRITERIA];
  g_autoptr (TpuSelection) selection = NULL;

  for (TpuCriterion i = 0; i < TPU_N_CRITERIA; i++)
    texts[i] = g_hash_table_lookup (model->signature.properties, tpu_criterion_get_name (i));
  if (!texts[TPU_CRITERION_CLASSES] || !(selection = tpu_selection_parse (texts, NULL)))
    return;
  model->settings.selection = tpu_selection_resolve (selection, 64, 32);
  model->settings.to_fractions = (TpuTransform){ .xx = 1.0 / 64, .yy = 1.0 / 32 };
}

void
tpu_fuzz (GBytes *input)
{
  g_autoptr (GBytes) head = fuzz_get_head (input);
  g_autofree gchar *layers = fuzz_to_text (head);
  g_autoptr (FuzzModel) model = fuzz_model_new (layers);
  guint index = 0;

  if (!model)
    return;
  fuzz_for_each_part (input, read_part, model);
  read_filters (model);
  do {
    if (!g_hash_table_contains (model->signature.properties, "auto"))
      model->source.family = tpu_decoder_list_family (index++, NULL);
    fuzz_model_check (model);
  } while (model->source.family);
}
