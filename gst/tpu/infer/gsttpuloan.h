/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Counts how many of a source's buffers are held, by all streams together. A buffer that several
 * hold counts once. Safe from any thread. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* The account of one source, and that of one of its buffers. */
typedef struct _GstTpuLender GstTpuLender;
typedef struct _GstTpuLoan GstTpuLoan;

/* Returns: (transfer full) */
GstTpuLender *gst_tpu_lender_new (void);
void gst_tpu_lender_unref (GstTpuLender *lender);

/* Returns: how many buffers the source is known to have: the loans that have not been closed */
guint gst_tpu_lender_count_buffers (GstTpuLender *lender);

/* Returns: (transfer full): the account of a buffer, to be closed when that is destroyed */
GstTpuLoan *gst_tpu_loan_open (GstTpuLender *lender);
void gst_tpu_loan_close (GstTpuLoan *loan);

/* Returns: (transfer full) (nullable): a hold on @loan; NULL if @limit other buffers are held */
GstTpuLoan *gst_tpu_loan_try_hold (GstTpuLoan *loan, guint limit);

/* Returns: (transfer full) (nullable): another hold on @loan, or NULL if that is NULL */
GstTpuLoan *gst_tpu_loan_hold (GstTpuLoan *loan);
void gst_tpu_loan_release (GstTpuLoan *loan);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstTpuLoan, gst_tpu_loan_release)

G_END_DECLS
