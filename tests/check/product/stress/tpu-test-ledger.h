/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Keeps account of a tpurecord's files: those that events name, those that it reports, and those
 * that are on the disk. */

#pragma once

#include <gst/gst.h>

typedef struct {
  guint snapshots, clips; /* that were complete */
  guint failed, deleted;
} LedgerTotals;

/* Gives @recorder a new folder, and opens its account. */
void ledger_open (GstElement *recorder);

/* For each message on the bus, on the thread that posts it. It fails the test if a file is reported
 * as finished twice, or as complete while it is not whole; and if a recorder with a disk warns. */
void ledger_hear (GstMessage *message);

/* Makes the folder of @recorder unusable, as a disk that has gone, or brings it back. */
void ledger_set_outage (GstElement *recorder, gboolean is_out);

/* For an @element that has stopped. If it has an account, every file that an event has named must
 * be finished, and the folder must hold the complete ones and no others. */
void ledger_audit (GstElement *element);

/* Of all accounts so far. */
LedgerTotals ledger_get_totals (void);
