/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An input is a model's layers, and then parts: "values", "settings", "labels", "description", or
 * any other name for a property. The model is offered to every family by name, and to auto. */

#include "tpu-fuzz-model.h"

/* A byte each: the threshold, the overlap, top-k, and whether there is no trial. */
static void
read_settings (FuzzModel *model, const guint8 bytes[4])
{
  model->settings = (TpuDecodeSettings){ .threshold = bytes[0] / 255.0f,
                                         .iou_threshold = bytes[1] / 255.0f,
                                         .top_k = bytes[2] };
  if (bytes[3] % 2)
    model->source.trial = NULL;
}

static void
read_part (const gchar *name, GBytes *content, gpointer user_data)
{
  FuzzModel *model = user_data;

  if (g_str_equal (name, "values")) {
    g_bytes_unref (model->values);
    model->values = g_bytes_ref (content);
  } else if (g_str_equal (name, "settings") && g_bytes_get_size (content) >= 4) {
    read_settings (model, g_bytes_get_data (content, NULL));
  } else if (g_str_equal (name, "labels")) {
    model->source.labels = tpu_fuzz_write (name, content);
  } else if (g_str_equal (name, "description")) {
    model->source.description = tpu_fuzz_write (name, content);
  } else {
    g_hash_table_insert (model->signature.properties, g_strdup (name), fuzz_to_text (content));
  }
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
  do {
    model->source.family = tpu_decoder_list_family (index++, NULL);
    fuzz_model_check (model);
  } while (model->source.family);
}
