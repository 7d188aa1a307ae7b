/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where a camera's CPU time goes. */

#pragma once

#include <gst/gst.h>

typedef enum {
  SITE_COST_DECODING,
  SITE_COST_MODEL,
  SITE_COST_REST,
  SITE_N_COSTS
} SiteCost;

/* Their names in the API and in metrics. */
extern const gchar *const site_cost_names[SITE_N_COSTS];

/* Start it zeroed, and set `source`. Times are in nanoseconds. */
typedef struct {
  GstElement *source;         /* the tpucamerasrc */
  gint64 costs[SITE_N_COSTS]; /* since the start, as of the last site_meters_settle() */

  GMutex lock;
  gint64 new_runs, new_rest; /* under the lock: since then */
  guint64 source_time;       /* what `source` had spent then */
  GThread *thread;           /* the one that brought the last frame */
  gint64 thread_time;        /* and its CPU time at that frame */
} SiteMeter;

/* For the streaming thread at the end of the pipeline. */
void site_meter_add_frame (SiteMeter *meter, GstBuffer *frame);

/* Brings the costs of @meters, which are all those of the process, up to date. @process_time is
 * kept from one call to the next, and starts at 0. */
void site_meters_settle (GPtrArray *meters, gint64 *process_time);
