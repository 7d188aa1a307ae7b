/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpufifo.h"

#define MAX_EVENTS 64

gboolean
gst_tpu_fifo_is_full (const GstTpuFifo *fifo, const GstTpuPacing *pacing, gboolean for_frame)
{
  guint max_frames = gst_tpu_pacing_get_max_frames (pacing);

  if (!for_frame)
    return fifo->entries.length - fifo->n_frames >= MAX_EVENTS;
  /* Unless they replace each other, requests that outlive their frames would pile up. */
  return fifo->n_frames >= max_frames || (!pacing->settings.skip && fifo->n_running >= max_frames);
}

void
gst_tpu_fifo_push (GstTpuFifo *fifo, GstTpuEntry *entry)
{
  fifo->n_frames += entry->buffer != NULL;
  fifo->n_running += entry->state == GST_TPU_ENTRY_RUNNING;
  g_queue_push_tail (&fifo->entries, entry);
}

void
gst_tpu_fifo_finish (GstTpuFifo *fifo, GstTpuEntry *entry)
{
  gst_tpu_entry_finish (entry);
  fifo->n_running--;
}

void
gst_tpu_fifo_hurry (GstTpuFifo *fifo, gint64 deadline, gint64 longest)
{
  for (const GList *link = fifo->entries.head; link; link = link->next) {
    GstTpuEntry *entry = link->data;

    entry->deadline = MIN (entry->deadline, deadline);
    if (entry->deadline - entry->arrived > longest)
      entry->deadline = entry->arrived + longest;
  }
}

static gboolean
awaits_result (const GstTpuFifo *fifo, const GstTpuEntry *head)
{
  if (head->state != GST_TPU_ENTRY_END)
    return head->state == GST_TPU_ENTRY_RUNNING;
  for (const GList *link = fifo->overdue.head; link; link = link->next) {
    if (((const GstTpuEntry *) link->data)->state == GST_TPU_ENTRY_OVERDUE)
      return TRUE;
  }
  return FALSE;
}

gint64
gst_tpu_fifo_get_leaving_time (const GstTpuFifo *fifo, const GstTpuPacing *pacing)
{
  const GstTpuEntry *head = fifo->entries.head ? fifo->entries.head->data : NULL;

  if (!head)
    return G_MAXINT64;
  if (!awaits_result (fifo, head))
    return 0;
  /* A stream that skips never makes upstream wait, so when it is full it makes room. */
  if (pacing->settings.skip &&
      (gst_tpu_fifo_is_full (fifo, pacing, TRUE) || gst_tpu_fifo_is_full (fifo, pacing, FALSE)))
    return 0;
  return head->deadline;
}

GstTpuEntry *
gst_tpu_fifo_pop (GstTpuFifo *fifo, GPtrArray *finished, guint *n_abandoned)
{
  GstTpuEntry *head = g_queue_pop_head (&fifo->entries);

  *n_abandoned = 0;
  fifo->n_frames -= head->buffer != NULL;
  for (GList *link = fifo->overdue.head, *next; link && head->state != GST_TPU_ENTRY_EVENT;
       link = next) {
    GstTpuEntry *older = link->data;

    next = link->next;
    if (!gst_tpu_entry_is_running (older)) {
      g_ptr_array_add (finished, older);
      g_queue_delete_link (&fifo->overdue, link);
    } else if (head->state == GST_TPU_ENTRY_END && older->state == GST_TPU_ENTRY_OVERDUE) {
      older->state = GST_TPU_ENTRY_ABANDONED;
      ++*n_abandoned;
    }
  }
  if (head->state == GST_TPU_ENTRY_RUNNING) {
    head->state = GST_TPU_ENTRY_OVERDUE;
    g_queue_push_tail (&fifo->overdue, head);
  } else {
    g_ptr_array_add (finished, head);
  }
  return head;
}

GPtrArray *
gst_tpu_fifo_list_running (const GstTpuFifo *fifo)
{
  const GQueue *lists[] = { &fifo->entries, &fifo->overdue };
  GPtrArray *running = g_ptr_array_new ();

  for (guint i = 0; i < G_N_ELEMENTS (lists); i++) {
    for (const GList *link = lists[i]->head; link; link = link->next) {
      if (gst_tpu_entry_is_running (link->data))
        g_ptr_array_add (running, link->data);
    }
  }
  return running;
}
