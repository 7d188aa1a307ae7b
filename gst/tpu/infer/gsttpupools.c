/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The accounts hang on the pools and buffers themselves, so elements in a row, or on the branches
 * of a tee, share them without knowing of each other. */

#include "gsttpupools.h"

/* What a pool must keep: a buffer to fill, one on its way in, and one that a sink shows. */
#define RESERVE 3

G_LOCK_DEFINE_STATIC (accounts);

/* @part is a buffer or a memory of @source. */
static void
find_loan (GstTpuOrigin *origin, GObject *source, GstMiniObject *part)
{
  GQuark key = g_quark_from_static_string ("gst-tpu-account");
  GstTpuLender *lender;

  G_LOCK (accounts);
  if (!(lender = g_object_get_qdata (source, key))) {
    lender = gst_tpu_lender_new ();
    g_object_set_qdata_full (source, key, lender, (GDestroyNotify) gst_tpu_lender_unref);
  }
  if (!(origin->loan = gst_mini_object_get_qdata (part, key))) {
    origin->loan = gst_tpu_loan_open (lender);
    gst_mini_object_set_qdata (part, key, origin->loan, (GDestroyNotify) gst_tpu_loan_close);
  }
  G_UNLOCK (accounts);
  origin->n_buffers = gst_tpu_lender_count_buffers (lender);
}

/* libcamerasrc and the stateless V4L2 decoders never configure their pools, which then read as
 * unlimited. So without a stated limit, only buffers that were allocated or seen are counted on. */
static void
read_pool (GstTpuOrigin *origin, GstBufferPool *pool)
{
  g_autoptr (GstStructure) config = gst_buffer_pool_get_config (pool);
  guint size = 0, min = 0, max = 0;

  gst_buffer_pool_config_get_params (config, NULL, &size, &min, &max);
  origin->n_buffers = max > 0 ? max : MAX (min, origin->n_buffers);
  origin->is_pooled = TRUE;
  origin->can_grow = size > 0 && max == 0;
}

GstTpuOrigin
gst_tpu_find_origin (GstBuffer *buffer)
{
  GstMemory *memory = gst_buffer_n_memory (buffer) > 0 ? gst_buffer_peek_memory (buffer, 0) : NULL;
  GstTpuOrigin origin = { 0 };
  GstParentBufferMeta *parent;

  while (!buffer->pool && (parent = gst_buffer_get_parent_buffer_meta (buffer)))
    buffer = parent->buffer;
  if (buffer->pool) {
    find_loan (&origin, G_OBJECT (buffer->pool), GST_MINI_OBJECT (buffer));
    read_pool (&origin, buffer->pool);
  } else if (memory && memory->allocator && !gst_memory_is_type (memory, GST_ALLOCATOR_SYSMEM)) {
    /* An element such as videorate passes a device's memory on in a buffer of its own. */
    find_loan (&origin, G_OBJECT (memory->allocator),
               GST_MINI_OBJECT (memory->parent ? memory->parent : memory));
  }
  return origin;
}

GstTpuLoan *
gst_tpu_origin_borrow (const GstTpuOrigin *origin, guint asked)
{
  /* One of the buffers that were asked for must stay free for a frame that is being copied. */
  gint64 limit = MIN ((gint64) origin->n_buffers - RESERVE, (gint64) asked - 1);

  return gst_tpu_loan_try_hold (origin->loan, MAX (limit, 1));
}

typedef struct {
  GstTpuLoan *loan;
  GstClockTime until;
} DueLoan;

static void
due_loan_free (gpointer data)
{
  gst_tpu_loan_release (((DueLoan *) data)->loan);
  g_free (data);
}

void
gst_tpu_due_loans_add (GstTpuDueLoans *loans, GstTpuLoan *loan, GstClockTime time)
{
  DueLoan due = { gst_tpu_loan_hold (loan), gst_util_get_timestamp () + time };

  g_queue_push_tail (loans, g_memdup2 (&due, sizeof due));
}

void
gst_tpu_due_loans_expire (GstTpuDueLoans *loans)
{
  GstClockTime now = gst_util_get_timestamp ();

  while (loans->head && ((DueLoan *) loans->head->data)->until <= now)
    due_loan_free (g_queue_pop_head (loans));
}

void
gst_tpu_due_loans_clear (GstTpuDueLoans *loans)
{
  g_queue_clear_full (loans, due_loan_free);
}
