/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Deletes a recorder's own oldest files, to keep them within a size and an age. One thread at a
 * time. */

#pragma once

#include "gsttpufolder.h"

G_BEGIN_DECLS

typedef struct _GstTpuRetention GstTpuRetention;

/* 0 is no limit. */
typedef struct {
  gint64 size; /* bytes */
  gint64 age;  /* nanoseconds */
} GstTpuLimits;

typedef void (*GstTpuDeletedFunc) (const gchar *name, gpointer user_data);

/* @folder outlives it. Returns: (transfer full) */
GstTpuRetention *gst_tpu_retention_new (const GstTpuFolder *folder, const GstTpuLimits *limits,
                                        GstTpuDeletedFunc deleted, gpointer user_data);
void gst_tpu_retention_free (GstTpuRetention *retention);

/* Deletes what is over the limits, given that the files have @grown by so many bytes since the
 * last call. Files that are being written stay. */
void gst_tpu_retention_sweep (GstTpuRetention *retention, gint64 grown);

G_END_DECLS
