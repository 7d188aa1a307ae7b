/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-loan.h"

struct _TpuLender {
  GMutex lock;
  guint n_buffers, n_held;
};

struct _TpuLoan {
  TpuLender *lender;
  guint n_holds; /* the lender's lock */
};

TpuLender *
tpu_lender_new (void)
{
  TpuLender *lender = g_atomic_rc_box_new0 (TpuLender);

  g_mutex_init (&lender->lock);
  return lender;
}

static void
clear_lender (gpointer lender)
{
  g_mutex_clear (&((TpuLender *) lender)->lock);
}

void
tpu_lender_unref (TpuLender *lender)
{
  g_atomic_rc_box_release_full (lender, clear_lender);
}

guint
tpu_lender_count_buffers (TpuLender *lender)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lender->lock);

  return lender->n_buffers;
}

TpuLoan *
tpu_loan_open (TpuLender *lender)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lender->lock);
  TpuLoan *loan = g_atomic_rc_box_new0 (TpuLoan);

  loan->lender = g_atomic_rc_box_acquire (lender);
  lender->n_buffers++;
  return loan;
}

static void
clear_loan (gpointer loan)
{
  tpu_lender_unref (((TpuLoan *) loan)->lender);
}

void
tpu_loan_close (TpuLoan *loan)
{
  g_mutex_lock (&loan->lender->lock);
  loan->lender->n_buffers--;
  g_mutex_unlock (&loan->lender->lock);
  g_atomic_rc_box_release_full (loan, clear_loan);
}

TpuLoan *
tpu_loan_try_hold (TpuLoan *loan, guint limit)
{
  TpuLender *lender = loan->lender;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lender->lock);

  if (loan->n_holds == 0 && lender->n_held >= limit)
    return NULL;
  if (loan->n_holds++ == 0)
    lender->n_held++;
  return g_atomic_rc_box_acquire (loan);
}

TpuLoan *
tpu_loan_hold (TpuLoan *loan)
{
  return loan ? tpu_loan_try_hold (loan, G_MAXUINT) : NULL;
}

void
tpu_loan_release (TpuLoan *loan)
{
  g_mutex_lock (&loan->lender->lock);
  if (--loan->n_holds == 0)
    loan->lender->n_held--;
  g_mutex_unlock (&loan->lender->lock);
  g_atomic_rc_box_release_full (loan, clear_loan);
}
