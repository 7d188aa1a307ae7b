/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-inspect.h"

#include <stdio.h>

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

    printf ("  %s", text);
    if (layer->scale != 0)
      printf (", scale %g, zero point %d", layer->scale, layer->zero_point);
    if (layer->device_type)
      printf (", %" G_GSIZE_FORMAT " bytes padded, %s", layer->padded_size, layer->device_type);
    print_count ("\n    batch ", extent.batch);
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
print_labels (const GPtrArray *labels, const TpuAccountEntry *entry)
{
  if (!labels) {
    puts ("Labels: none; give them with --labels");
    return;
  }
  printf ("Labels: %u (%s%s%s)", labels->len, entry->origin, entry->value ? ", " : "",
          entry->value ? entry->value : "");
  for (guint i = 0; i < MIN (labels->len, LABELS_SHOWN); i++)
    printf ("%s %s", i ? "," : ":", labels->pdata[i] ? (gchar *) labels->pdata[i] : "-");
  puts (labels->len > LABELS_SHOWN ? ", ..." : "");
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
      printf ("  %-14s %-10s (%s)\n", entry->key, entry->value, entry->origin);
  }
  for (guint i = 0; i < notes->len; i++) {
    const TpuNote *note = notes->pdata[i];

    printf ("%s: %s\n", note->warning ? "Warning" : "Note", note->text);
  }
}

void
tpu_inspect_print_text (const TpuInspection *report)
{
  printf ("Model: %s (%s)\n", report->name, report->backend);
  print_layers ("Inputs", report->signature->inputs);
  print_layers ("Outputs", report->signature->outputs);
  if (report->signature->device_outputs->len > 0) {
    print_layers ("Inputs on the accelerator", report->signature->device_inputs);
    print_layers ("Outputs on the accelerator", report->signature->device_outputs);
  }
  if (report->problem)
    printf ("tpuinfer cannot run it as it is: %s\n", report->problem->message);
  else
    print_decoder (report->decoder, report->account);
  if (report->pipeline)
    printf ("To try it (for a camera, put v4l2src in place of videotestsrc):\n  %s\n",
            report->pipeline);
  if (report->command)
    printf ("To run it on tensors:\n  %s\n", report->command);
  if (report->written)
    printf ("Saved the description as %s\n", report->written);
}
