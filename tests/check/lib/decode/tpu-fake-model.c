/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-fake-model.h"

#include "store/tpu-file.h"
#include "tpu-layer-text.h"

static const gchar *
keep (Fake *fake, gchar *text)
{
  g_ptr_array_add (fake->strings, text);
  return text;
}

static TpuLayer
parse_layer (const gchar *text, TpuShape *actual)
{
  TpuLayer layer;

  fail_unless (layer_from_text (text, &layer, actual), "%s", text);
  return layer;
}

static GPtrArray *
run_trial (TpuTensor *input, gpointer user_data, GError **error)
{
  Fake *fake = user_data;

  fake->n_trials++;
  return g_ptr_array_ref (fake->outputs);
}

void
fake_reshape (Fake *fake, guint index, const gchar *layer)
{
  TpuShape shape;
  TpuLayer parsed = parse_layer (layer, &shape);
  TpuTensor *tensor = tpu_tensor_new (NULL, &parsed, &shape, NULL);

  fail_unless (tensor != NULL);
  if (index < fake->outputs->len)
    g_ptr_array_remove_index (fake->outputs, index);
  g_ptr_array_insert (fake->outputs, (gint) index, tensor);
  fake_fill (fake, index, 0);
}

Fake *
fake_new_from (const gchar *const *layers)
{
  static guint serial;
  Fake *fake = g_new0 (Fake, 1);
  g_autofree gchar *name = g_strdup_printf ("%u/model.onnx", serial++);
  TpuShape shape;
  TpuLayer layer = parse_layer (*layers, &shape);

  fake->strings = g_ptr_array_new_with_free_func (g_free);
  fake->outputs = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  fake->signature = (TpuSignature){
    .inputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer)),
    .outputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer)),
    .properties = g_hash_table_new (g_str_hash, g_str_equal),
  };
  g_array_append_val (fake->signature.inputs, layer);
  while (*++layers) {
    layer = parse_layer (*layers, &shape);
    g_array_append_val (fake->signature.outputs, layer);
    fake_reshape (fake, fake->outputs->len, *layers);
  }

  fake->settings = (TpuDecodeSettings){ .threshold = -1, .iou_threshold = -1 };
  fake->source = (TpuDecoderSource){
    .path = keep (fake, test_temp_path (name)),
    .name = g_intern_static_string ("model"),
    .bytes = g_bytes_new_static ("no metadata", 11),
    .signature = &fake->signature,
    .trial = run_trial,
    .trial_data = fake,
  };
  return fake;
}

void
fake_free (Fake *fake)
{
  g_clear_pointer (&fake->decoder, tpu_decoder_free);
  g_clear_pointer (&fake->results, tpu_results_unref);
  g_clear_error (&fake->error);
  g_array_unref (fake->signature.inputs);
  g_array_unref (fake->signature.outputs);
  g_hash_table_unref (fake->signature.properties);
  g_bytes_unref (fake->source.bytes);
  g_ptr_array_unref (fake->outputs);
  g_ptr_array_unref (fake->strings);
  g_free (fake->notes);
  g_free (fake);
}

void
fake_use_file (Fake *fake, const gchar *name)
{
  g_autofree gchar *path = g_build_filename (FAMILY_MODELS_DIR, name, NULL);

  g_bytes_unref (fake->source.bytes);
  fake->source.bytes = tpu_file_read (path, "model", TPU_MAX_MODEL_SIZE, NULL);
  fail_unless (fake->source.bytes != NULL, "%s was not generated", path);
}

static guint16
to_half (gdouble value)
{
  guint16 sign = value < 0 ? 0x8000 : 0;
  gint exponent;
  gdouble fraction = frexp (fabs (value), &exponent);

  if (!(fabs (value) < 65504))
    return isnan (value) ? 0x7e00 : sign | 0x7c00;
  if (fabs (value) < 0x1p-14)
    return sign | lround (fabs (value) * 0x1p24);
  return sign | (((exponent + 13) << 10) + lround (fraction * 2048));
}

void
fake_store (Fake *fake, guint index, gsize at, gdouble value)
{
  TpuTensor *tensor = fake->outputs->pdata[index];
  const TpuLayer *layer = &tensor->layer;
  gdouble stored = round (layer->scale > 0 ? value / layer->scale + layer->zero_point : value);

  g_assert (at < tensor->size / tpu_data_type_size (layer->type));
  switch (layer->type) {
    case TPU_TYPE_FLOAT32:
      ((gfloat *) tensor->data)[at] = value;
      break;
    case TPU_TYPE_FLOAT16:
      ((guint16 *) tensor->data)[at] = to_half (value);
      break;
    case TPU_TYPE_UINT8:
      ((guint8 *) tensor->data)[at] = CLAMP (stored, 0, G_MAXUINT8);
      break;
    case TPU_TYPE_INT8:
      ((gint8 *) tensor->data)[at] = CLAMP (stored, G_MININT8, G_MAXINT8);
      break;
    case TPU_TYPE_INT16:
      ((gint16 *) tensor->data)[at] = stored;
      break;
    case TPU_TYPE_INT32:
      ((gint32 *) tensor->data)[at] = stored;
      break;
    default:
      ((gint64 *) tensor->data)[at] = stored;
  }
}

void
fake_fill (Fake *fake, guint index, gdouble value)
{
  const TpuTensor *tensor = fake->outputs->pdata[index];

  for (gsize at = 0; at < tensor->size / tpu_data_type_size (tensor->layer.type); at++)
    fake_store (fake, index, at, value);
}

void
fake_store_run (Fake *fake, guint index, gsize at, gsize step, const gdouble *values, gsize count)
{
  for (gsize i = 0; i < count; i++)
    fake_store (fake, index, at + i * step, values[i]);
}

void
fake_set_pairs (Fake *fake, const gchar *const *pairs)
{
  for (; *pairs; pairs += 2)
    g_hash_table_insert (fake->signature.properties, (gpointer) pairs[0], (gpointer) pairs[1]);
}

const gchar *
fake_write (Fake *fake, const gchar *name, const gchar *text)
{
  g_autofree gchar *folder = g_path_get_dirname (fake->source.path);
  const gchar *path = keep (fake, g_build_filename (folder, name, NULL));
  g_autofree gchar *parent = g_path_get_dirname (path);

  fail_unless (g_mkdir_with_parents (parent, 0700) == 0);
  fail_unless (
      g_file_set_contents_full (path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
  return path;
}

void
fake_describe (Fake *fake, const gchar *groups)
{
  g_autofree gchar *text = g_strconcat ("[description]\nversion=1\n", groups, NULL);

  fake_write (fake, "model.description", text);
}

void
fake_set_labels (Fake *fake, const gchar *first, guint count)
{
  g_autoptr (GString) text = g_string_new (first);

  for (guint i = 0; i < count; i++)
    g_string_append_printf (text, "%sc%u", text->len > 0 ? "\n" : "", i);
  fake->source.labels = fake_write (fake, "labels.txt", text->str);
}

void
fake_set_coco_labels (Fake *fake, const gchar *first, guint count)
{
  g_autoptr (GString) text = g_string_new (first);

  for (guint i = 0; i < count; i++)
    g_string_append_printf (text, "%s%s", text->len > 0 ? "\n" : "", i == 11 ? "stop_sign" : "c");
  fake->source.labels = fake_write (fake, "labels.txt", text->str);
}

const gchar *
fake_open (Fake *fake)
{
  g_clear_pointer (&fake->decoder, tpu_decoder_free);
  g_clear_error (&fake->error);
  fake->decoder = tpu_decoder_new (&fake->source, &fake->error);
  fail_unless ((fake->decoder == NULL) == (fake->error != NULL));
  return fake->decoder ? tpu_decoder_get_family (fake->decoder) : fake->error->message;
}

const gchar *
fake_notes (Fake *fake, const TpuInputSettings *settings)
{
  g_autoptr (GPtrArray) notes = tpu_decoder_get_notes (fake->decoder, settings);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < notes->len; i++) {
    const TpuNote *note = notes->pdata[i];

    g_string_append_printf (text, "%s%s\n", note->warning ? "WARNING " : "", note->text);
  }
  g_free (fake->notes);
  return fake->notes = g_string_free (text, FALSE);
}

TpuConvertSpec
fake_spec (Fake *fake)
{
  TpuConvertSpec spec;

  tpu_decoder_get_spec (fake->decoder, &(TpuInputSettings){ 0 }, &spec);
  return spec;
}

TpuResults *
fake_decode (Fake *fake)
{
  TpuConvertSpec spec = fake_spec (fake);
  TpuBox whole = { 0, 0, spec.width, spec.height };

  g_clear_pointer (&fake->results, tpu_results_unref);
  g_clear_error (&fake->error);
  fake->results = tpu_decoder_decode (fake->decoder, (TpuTensor **) fake->outputs->pdata,
                                      fake->picture.width > 0 ? &fake->picture : &whole,
                                      &fake->settings, &fake->error);
  return fake->results;
}

const TpuObject *
fake_object (Fake *fake, guint index)
{
  fail_unless (index < fake->results->objects->len, "there are only %u objects",
               fake->results->objects->len);
  return &g_array_index (fake->results->objects, TpuObject, index);
}
