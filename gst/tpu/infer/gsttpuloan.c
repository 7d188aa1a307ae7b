/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuloan.h"

struct _GstTpuLender {
  GMutex lock;
  guint n_buffers, n_held;
};

struct _GstTpuLoan {
  GstTpuLender *lender;
  guint n_holds; /* the lender's lock */
};

GstTpuLender *
gst_tpu_lender_new (void)
{
  GstTpuLender *lender = g_atomic_rc_box_new0 (GstTpuLender);

  g_mutex_init (&lender->lock);
  return lender;
}

static void
clear_lender (gpointer lender)
{
  g_mutex_clear (&((GstTpuLender *) lender)->lock);
}

void
gst_tpu_lender_unref (GstTpuLender *lender)
{
  g_atomic_rc_box_release_full (lender, clear_lender);
}

guint
gst_tpu_lender_count_buffers (GstTpuLender *lender)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lender->lock);

  return lender->n_buffers;
}

GstTpuLoan *
gst_tpu_loan_open (GstTpuLender *lender)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lender->lock);
  GstTpuLoan *loan = g_atomic_rc_box_new0 (GstTpuLoan);

  loan->lender = g_atomic_rc_box_acquire (lender);
  lender->n_buffers++;
  return loan;
}

static void
clear_loan (gpointer loan)
{
  gst_tpu_lender_unref (((GstTpuLoan *) loan)->lender);
}

void
gst_tpu_loan_close (GstTpuLoan *loan)
{
  g_mutex_lock (&loan->lender->lock);
  loan->lender->n_buffers--;
  g_mutex_unlock (&loan->lender->lock);
  g_atomic_rc_box_release_full (loan, clear_loan);
}

GstTpuLoan *
gst_tpu_loan_try_hold (GstTpuLoan *loan, guint limit)
{
  GstTpuLender *lender = loan->lender;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lender->lock);

  if (loan->n_holds == 0 && lender->n_held >= limit)
    return NULL;
  if (loan->n_holds++ == 0)
    lender->n_held++;
  return g_atomic_rc_box_acquire (loan);
}

GstTpuLoan *
gst_tpu_loan_hold (GstTpuLoan *loan)
{
  return loan ? gst_tpu_loan_try_hold (loan, G_MAXUINT) : NULL;
}

void
gst_tpu_loan_release (GstTpuLoan *loan)
{
  g_mutex_lock (&loan->lender->lock);
  if (--loan->n_holds == 0)
    loan->lender->n_held--;
  g_mutex_unlock (&loan->lender->lock);
  g_atomic_rc_box_release_full (loan, clear_loan);
}
