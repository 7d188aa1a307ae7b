/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-inspect.h"

#include "tpu-commands.h"

/* The names of the Edge TPU's own tables, where it has one. */
static gchar *
get_data_type (TpuDataType type)
{
  guint bits = tpu_data_type_size (type) * 8;

  if (tpu_data_type_is_float (type))
    return g_strdup (bits == 16 ? "HALF" : bits == 32 ? "SINGLE" : "DOUBLE");
  return g_strdup_printf ("%sFIXED_POINT%u", tpu_data_type_is_signed (type) ? "SIGNED_" : "", bits);
}

static void
add_layer (GString *json, const TpuLayer *layer)
{
  g_autofree gchar *data_type = get_data_type (layer->type);
  const TpuLayerExtent extent = tpu_inspect_measure (layer);

  tpu_json_begin_object (json, NULL);
  tpu_json_add_text (json, "name", layer->name);
  tpu_json_add_text (json, "type", tpu_data_type_name (layer->type));
  if (layer->any_rank)
    tpu_json_add_null (json, "shape");
  else
    tpu_json_add_integers (json, "shape", layer->shape.dims, layer->shape.rank);
  tpu_json_add_count (json, "batch", extent.batch);
  tpu_json_add_count (json, "y", extent.y);
  tpu_json_add_count (json, "x", extent.x);
  tpu_json_add_count (json, "z", extent.z);
  tpu_json_add_text (json, "data_type", layer->device_type ? layer->device_type : data_type);
  tpu_json_add_count (json, "element_size", tpu_data_type_size (layer->type));
  tpu_json_add_flag (json, "signed", tpu_data_type_is_signed (layer->type));
  tpu_json_add_integer (json, "zero_point", layer->zero_point);
  tpu_json_add_double (json, "scale", layer->scale);
  tpu_json_add_count (json, "actual_size", extent.actual_size);
  tpu_json_add_count (json, "padded_size", extent.padded_size);
  tpu_json_add_count (json, "execution_count", MAX (layer->execution_count, 1));
  tpu_json_add_flag (json, "cache_on_dram", layer->cache_on_dram);
  tpu_json_add_flag (json, "batched", layer->batched);
  tpu_json_end_object (json);
}

static void
add_layers (GString *json, const gchar *key, const GArray *layers)
{
  tpu_json_begin_list (json, key);
  for (guint i = 0; i < layers->len; i++)
    add_layer (json, &g_array_index (layers, TpuLayer, i));
  tpu_json_end_list (json);
}

static void
add_channels (GString *json, const gchar *key, const gfloat *values, guint count)
{
  tpu_json_begin_list (json, key);
  for (guint i = 0; i < count; i++)
    tpu_json_add_double (json, NULL, values[i]);
  tpu_json_end_list (json);
}

static void
add_decoder (GString *json, const TpuDecoder *decoder, const GArray *account)
{
  static const TpuInputSettings no_settings;
  g_autoptr (GPtrArray) notes = tpu_decoder_get_notes (decoder, &no_settings);
  const TpuLabelSet *labels = tpu_decoder_get_labels (decoder);
  TpuConvertSpec spec;

  tpu_decoder_get_spec (decoder, &no_settings, &spec);
  tpu_json_add_text (json, "family", tpu_decoder_get_family (decoder));
  tpu_json_begin_object (json, "preprocessing");
  tpu_json_add_count (json, "width", spec.width);
  tpu_json_add_count (json, "height", spec.height);
  tpu_json_add_text (json, "fit", tpu_account_find (account, "fit")->value);
  tpu_json_add_text (json, "order",
                     spec.channels == 1 ? "grey" : tpu_account_find (account, "order")->value);
  add_channels (json, "mean", spec.mean, spec.channels);
  add_channels (json, "std", spec.std, spec.channels);
  tpu_json_end_object (json);

  tpu_json_begin_object (json, "settings");
  for (guint i = 0; i < account->len; i++) {
    const TpuAccountEntry *entry = &g_array_index (account, TpuAccountEntry, i);

    tpu_json_begin_object (json, entry->key);
    tpu_json_add_text (json, "value", entry->value);
    tpu_json_add_text (json, "origin", entry->origin);
    tpu_json_end_object (json);
  }
  tpu_json_end_object (json);

  tpu_json_begin_list (json, "labels");
  for (guint i = 0; i < tpu_label_set_get_size (labels); i++)
    tpu_json_add_text (json, NULL, tpu_label_set_get (labels, i));
  tpu_json_end_list (json);
  tpu_json_begin_list (json, "notes");
  for (guint i = 0; i < notes->len; i++)
    tpu_json_add_text (json, NULL, ((TpuNote *) notes->pdata[i])->text);
  tpu_json_end_list (json);
}

void
tpu_inspect_print_json (const TpuInspection *report)
{
  const TpuSignature *signature = report->signature;
  g_autoptr (GString) json = tpu_command_begin_json ();

  tpu_json_add_text (json, "model", report->name);
  tpu_json_add_text (json, "backend", report->backend);
  if (report->precision)
    tpu_json_add_text (json, "precision", report->precision);
  if (!report->problem) {
    tpu_json_add_count (json, "input_width", tpu_decoder_get_size (report->decoder).width);
    tpu_json_add_count (json, "input_height", tpu_decoder_get_size (report->decoder).height);
    tpu_json_begin_object (json, "for_16_9");
    tpu_json_add_count (json, "input_width", report->wide_size.width);
    tpu_json_add_count (json, "input_height", report->wide_size.height);
    tpu_json_end_object (json);
  }
  if (signature->device_share)
    tpu_json_add_text (json, "device_share", signature->device_share);
  add_layers (json, "inputs", signature->inputs);
  add_layers (json, "outputs", signature->outputs);
  if (signature->device_outputs->len > 0) {
    tpu_json_begin_object (json, report->backend);
    add_layers (json, "inputs", signature->device_inputs);
    add_layers (json, "outputs", signature->device_outputs);
    tpu_json_end_object (json);
  }
  if (report->problem)
    tpu_json_add_text (json, "problem", report->problem->message);
  if (report->decoder)
    add_decoder (json, report->decoder, report->account);
  tpu_json_add_text (json, "pipeline", report->pipeline);
  if (report->command)
    tpu_json_add_text (json, "command", report->command);
  if (report->written)
    tpu_json_add_text (json, "description", report->written);
  tpu_command_print_json (json);
}
