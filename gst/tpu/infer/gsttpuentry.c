/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuentry.h"

void
gst_tpu_entry_free (GstTpuEntry *entry)
{
  gst_clear_buffer (&entry->buffer);
  gst_clear_event (&entry->event);
  g_clear_pointer (&entry->request, tpu_frame_request_free);
  g_clear_pointer (&entry->results, tpu_results_unref);
  g_clear_pointer (&entry->regions, tpu_region_set_unref);
  g_clear_pointer (&entry->loan, gst_tpu_loan_release);
  tpu_inference_clear (&entry->skipped);
  g_free (entry);
}

gboolean
gst_tpu_entry_is_running (const GstTpuEntry *entry)
{
  return entry->state == GST_TPU_ENTRY_RUNNING || entry->state == GST_TPU_ENTRY_OVERDUE ||
         entry->state == GST_TPU_ENTRY_ABANDONED;
}

void
gst_tpu_entry_finish (GstTpuEntry *entry)
{
  g_atomic_int_set (&entry->is_read, TRUE);
  if (entry->state == GST_TPU_ENTRY_RUNNING)
    entry->state = GST_TPU_ENTRY_DONE;
  else if (entry->state == GST_TPU_ENTRY_OVERDUE)
    entry->state = GST_TPU_ENTRY_LATE;
  else
    entry->state = GST_TPU_ENTRY_DISCARDED;
}

TpuStatus
gst_tpu_entry_get_status (const GstTpuEntry *entry)
{
  if (!entry->request || entry->state == GST_TPU_ENTRY_DISCARDED ||
      tpu_frame_request_was_cancelled (entry->request))
    return TPU_STATUS_SKIPPED;
  if (!entry->request->found)
    return TPU_STATUS_FAILED;
  return entry->state == GST_TPU_ENTRY_LATE ? TPU_STATUS_LATE : TPU_STATUS_DONE;
}

void
gst_tpu_entry_release_frame (GstTpuEntry *entry)
{
  gboolean is_read = !entry->request || g_atomic_int_get (&entry->is_read);
  GstTpuLoan *loan = g_atomic_pointer_get (&entry->loan);

  if (entry->request)
    tpu_frame_request_release_frame (entry->request);
  if (is_read && loan && g_atomic_pointer_compare_and_exchange (&entry->loan, loan, NULL))
    gst_tpu_loan_release (loan);
}
