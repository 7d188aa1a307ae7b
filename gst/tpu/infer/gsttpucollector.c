/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpucollector.h"

#include "gsttpurepeats.h"
#include "regions/tpu-combiner.h"

struct _GstTpuCollector {
  TpuCombiner *combiner;
  guint width, height; /* of the last frame that has left */
  gfloat pixel_aspect;
};

void
gst_tpu_output_clear (GstTpuOutput *output)
{
  g_clear_pointer (&output->results, tpu_results_unref);
  g_clear_pointer (&output->finished, g_ptr_array_unref);
  g_clear_pointer (&output->frameless, g_ptr_array_unref);
  g_clear_pointer (&output->loan, gst_tpu_loan_release);
}

GstTpuCollector *
gst_tpu_collector_new (void)
{
  GstTpuCollector *collector = g_new0 (GstTpuCollector, 1);

  collector->combiner = tpu_combiner_new ();
  return collector;
}

void
gst_tpu_collector_free (GstTpuCollector *collector)
{
  tpu_combiner_free (collector->combiner);
  g_free (collector);
}

/* Returns: (transfer full): empty results, for a frame like the last that has left */
static TpuResults *
new_results (const GstTpuCollector *collector)
{
  TpuResults *results = tpu_results_new (collector->width, collector->height);

  results->pixel_aspect = collector->pixel_aspect;
  return results;
}

static gboolean
has_result (TpuStatus status)
{
  return status == TPU_STATUS_DONE || status == TPU_STATUS_LATE;
}

static void
list_inference (TpuResults *results, const TpuInference *inference, TpuStatus status)
{
  TpuInference copy = tpu_inference_copy (inference);

  copy.status = status;
  g_array_append_val (results->inferences, copy);
}

static void
add_found (GstTpuCollector *collector, const TpuFrameRequest *request, TpuResults *results,
           gboolean is_late)
{
  guint first = results->objects->len;

  if (request->regions)
    tpu_combiner_add (collector->combiner, request->regions, request->name, request->found, results,
                      is_late);
  else
    tpu_results_merge_scaled (results, request->found->pdata[0]);
  /* The objects of a classifier are its zones, which are not its to choose among. */
  if (request->inference.scope.gives == TPU_GIVES_PLACES)
    tpu_selection_apply (request->selection, results, first);
  for (guint i = first; i < results->objects->len; i++)
    g_array_index (results->objects, TpuObject, i).is_late = is_late;
}

/* Lists each request that ran, and last the frame's own inference in any case. */
static void
list_inferences (const GstTpuEntry *leaving, GstTpuOutput *output)
{
  gboolean is_listed = FALSE;

  for (guint i = 0; i < output->finished->len; i++) {
    const GstTpuEntry *entry = output->finished->pdata[i];
    TpuStatus status = gst_tpu_entry_get_status (entry);

    if (status == TPU_STATUS_SKIPPED)
      continue;
    list_inference (output->results, &entry->request->inference, status);
    is_listed |= entry == leaving;
    if (has_result (status))
      output->newest = entry->request;
  }
  if (!is_listed)
    list_inference (output->results, &leaving->skipped, TPU_STATUS_SKIPPED);
}

/* The frame gets all of the newest result, and the objects that only older ones have. */
static void
add_objects (GstTpuCollector *collector, const GstTpuEntry *leaving, GstTpuOutput *output)
{
  g_autoslist (TpuResults) older = NULL;
  guint first = output->results->objects->len;

  for (guint i = 0; i < output->finished->len; i++) {
    const GstTpuEntry *entry = output->finished->pdata[i];

    if (!has_result (gst_tpu_entry_get_status (entry)))
      continue;
    if (entry->request == output->newest) {
      add_found (collector, entry->request, output->results, entry != leaving);
    } else {
      older = g_slist_prepend (older, new_results (collector));
      add_found (collector, entry->request, older->data, TRUE);
    }
  }
  for (const GSList *link = older; link; link = link->next)
    gst_tpu_add_unrepeated (output->results, first, link->data);
}

void
gst_tpu_collector_fill_frame (GstTpuCollector *collector, GstTpuEntry *leaving,
                              GstTpuOutput *output)
{
  output->buffer = g_steal_pointer (&leaving->buffer);
  output->results = g_steal_pointer (&leaving->results);
  output->has_all = leaving->has_all;
  collector->width = output->results->width;
  collector->height = output->results->height;
  collector->pixel_aspect = output->results->pixel_aspect;

  list_inferences (leaving, output);
  add_objects (collector, leaving, output);
  if (leaving->regions)
    tpu_combiner_finish (collector->combiner, leaving->regions, output->results);
}

void
gst_tpu_collector_fill_end (GstTpuCollector *collector, GstTpuOutput *output)
{
  output->frameless = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_results_unref);
  for (guint i = 0; i < output->finished->len; i++) {
    const GstTpuEntry *entry = output->finished->pdata[i];
    TpuStatus status = gst_tpu_entry_get_status (entry);
    TpuResults *results;

    if (status == TPU_STATUS_SKIPPED)
      continue;
    results = new_results (collector);
    g_ptr_array_add (output->frameless, results);
    list_inference (results, &entry->request->inference, status);
    if (has_result (status))
      add_found (collector, entry->request, results, TRUE);
    if (has_result (status) && entry->regions)
      tpu_combiner_finish (collector->combiner, entry->regions, results);
  }
}
