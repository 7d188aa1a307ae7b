/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-inspect.h"

#include "tpu-commands.h"

#define LABELS_SHOWN 5

static void
print_count (const gchar *before, gint64 count)
{
  if (count < 0)
    printf ("%s?", before);
  else
    printf ("%s%" G_GINT64_FORMAT, before, count);
}

static void
print_layers (const gchar *title, const GArray *layers)
{
  printf ("%s:\n", title);
  for (guint i = 0; i < layers->len; i++) {
    const TpuLayer *layer = &g_array_index (layers, TpuLayer, i);
    const TpuLayerExtent extent = tpu_inspect_measure (layer);
    g_autofree gchar *text = tpu_layer_to_string (layer);
    g_autoptr (GString) line = g_string_new (text);

    if (layer->scale != 0)
      g_string_append_printf (line, ", scale %g, zero point %d", layer->scale, layer->zero_point);
    if (layer->device_type)
      g_string_append_printf (line, ", %" G_GSIZE_FORMAT " bytes padded, %s", layer->padded_size,
                              layer->device_type);
    tpu_command_print ("  %s", line->str);
    print_count ("    batch ", extent.batch);
    print_count (", y ", extent.y);
    print_count (", x ", extent.x);
    print_count (", z ", extent.z);
    printf ("; %s", tpu_data_type_is_signed (layer->type) ? "signed" : "unsigned");
    print_count ("; bytes ", extent.actual_size);
    print_count (", padded ", extent.padded_size);
    printf ("; executions %u; %scached on the device\n", MAX (layer->execution_count, 1),
            layer->cache_on_dram ? "" : "not ");
  }
}

static void
print_labels (const TpuLabelSet *labels, const TpuAccountEntry *entry)
{
  g_autoptr (GString) first = g_string_new (NULL);

  if (!labels) {
    puts ("Labels: none; give them with --labels");
    return;
  }
  for (guint i = 0; i < MIN (tpu_label_set_get_size (labels), LABELS_SHOWN); i++)
    g_string_append_printf (first, "%s %s", i ? "," : ":",
                            tpu_label_set_get (labels, i) ? tpu_label_set_get (labels, i) : "-");
  tpu_command_print ("Labels: %u (%s%s%s)%s%s", tpu_label_set_get_size (labels), entry->origin,
                     entry->value ? ", " : "", entry->value ? entry->value : "", first->str,
                     tpu_label_set_get_size (labels) > LABELS_SHOWN ? ", ..." : "");
}

static void
print_decoder (const TpuDecoder *decoder, const GArray *account)
{
  g_autoptr (GPtrArray) notes = tpu_decoder_get_notes (decoder, &(TpuInputSettings){ 0 });
  const TpuAccountEntry *family = tpu_account_find (account, "decoder");
  const TpuAccountEntry *labels = tpu_account_find (account, "labels");

  printf ("Family: %s (%s)\n", family->value, family->origin);
  print_labels (tpu_decoder_get_labels (decoder), labels);
  puts ("Pre-processing:");
  for (guint i = 0; i < account->len; i++) {
    const TpuAccountEntry *entry = &g_array_index (account, TpuAccountEntry, i);

    if (entry == family)
      puts ("Decoding:");
    else if (entry != labels)
      tpu_command_print ("  %-14s %-10s (%s)", entry->key, entry->value, entry->origin);
  }
  for (guint i = 0; i < notes->len; i++) {
    const TpuNote *note = notes->pdata[i];

    tpu_command_print ("%s: %s", note->warning ? "Warning" : "Note", note->text);
  }
}

static void
print_size (TpuSize own, TpuSize wide)
{
  printf ("Input size: %ux%u", own.width, own.height);
  if (!tpu_size_equal (own, wide))
    printf (", or the picture's shape: %ux%u for 16:9", wide.width, wide.height);
  putchar ('\n');
}

void
tpu_inspect_print_text (const TpuInspection *report)
{
  tpu_command_print ("Model: %s (%s)", report->name, report->backend);
  if (report->precision)
    tpu_command_print ("Precision: %s", report->precision);
  if (!report->problem)
    print_size (tpu_decoder_get_size (report->decoder), report->wide_size);
  if (report->signature->device_share)
    tpu_command_print ("The device runs %s, and the CPU any others.",
                       report->signature->device_share);
  print_layers ("Inputs", report->signature->inputs);
  print_layers ("Outputs", report->signature->outputs);
  if (report->signature->device_outputs->len > 0) {
    print_layers ("Inputs on the accelerator", report->signature->device_inputs);
    print_layers ("Outputs on the accelerator", report->signature->device_outputs);
  }
  if (report->decoder)
    print_decoder (report->decoder, report->account);
  if (report->problem)
    tpu_command_print ("tpuinfer cannot run it as it is: %s", report->problem->message);
  if (report->pipeline) {
    puts ("To try it (for a camera, put v4l2src in place of videotestsrc):");
    tpu_command_print ("  %s", report->pipeline);
  }
  if (report->command) {
    puts ("To run it on tensors:");
    tpu_command_print ("  %s", report->command);
  }
  if (report->written)
    tpu_command_print ("Saved the description as %s", report->written);
}
