/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Counts how many of a source's buffers are held, by all streams together. A buffer that several
 * hold counts once. Safe from any thread. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* The account of one source, and that of one of its buffers. */
typedef struct _TpuLender TpuLender;
typedef struct _TpuLoan TpuLoan;

/* Returns: (transfer full) */
TpuLender *tpu_lender_new (void);
void tpu_lender_unref (TpuLender *lender);

/* Returns: how many buffers the source is known to have: the loans that have not been closed */
guint tpu_lender_count_buffers (TpuLender *lender);

/* Returns: (transfer full): the account of a buffer, to be closed when that is destroyed */
TpuLoan *tpu_loan_open (TpuLender *lender);
void tpu_loan_close (TpuLoan *loan);

/* Returns: (transfer full) (nullable): a hold on @loan; NULL if @limit other buffers are held */
TpuLoan *tpu_loan_try_hold (TpuLoan *loan, guint limit);

/* Returns: (transfer full) (nullable): another hold on @loan, or NULL if that is NULL */
TpuLoan *tpu_loan_hold (TpuLoan *loan);
void tpu_loan_release (TpuLoan *loan);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuLoan, tpu_loan_release)

G_END_DECLS
