/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Keeps the pools of cameras and decoders from running dry. */

#pragma once

#include "gsttpuloan.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* Where a frame's memory is from. */
typedef struct {
  GstTpuLoan *loan;   /* (nullable): lives as long as the frame; NULL if the memory is not scarce */
  guint n_buffers;    /* how many its source is sure to have */
  gboolean is_pooled; /* else only the kind of its memory suggests that the source has few */
  gboolean can_grow;  /* its pool says that it has no limit */
} GstTpuOrigin;

GstTpuOrigin gst_tpu_find_origin (GstBuffer *buffer);

/* Returns: (transfer full) (nullable): a hold on the loan of @origin; %NULL if its source cannot
 * spare the frame, given that it was @asked for so many more buffers */
GstTpuLoan *gst_tpu_origin_borrow (const GstTpuOrigin *origin, guint asked);

/* A frame that has left may still wait for a sink, in a queue, for as long as the latency. So its
 * loan is held until it is due. This is a list of such holds; start it zeroed. */
typedef GQueue GstTpuDueLoans;

/* Holds @loan for @time from now. */
void gst_tpu_due_loans_add (GstTpuDueLoans *loans, GstTpuLoan *loan, GstClockTime time);

/* Releases those whose time has come. */
void gst_tpu_due_loans_expire (GstTpuDueLoans *loans);
void gst_tpu_due_loans_clear (GstTpuDueLoans *loans);

G_END_DECLS
