/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An estimate of how long frames wait for their results. Each change makes the whole pipeline work
 * its latency out again, so it moves in steps: up at once, and down after a calm spell. Pure: the
 * clock is handed in. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Start it zeroed. Only @estimate is for others to read. */
typedef struct {
  gint64 estimate;
  gint64 usual;      /* the estimate before its last big rise; 0 if there was none */
  gint64 calm_since; /* when a frame last needed most of the estimate */
  gint64 calm_need;  /* the most that frames have needed since; 0 if none was inferred */
  gint64 fell_at;    /* 0 if the estimate has risen much since */
  guint relapses;    /* how often in a row a fall has proved too early */
} GstTpuLatency;

/* Takes in that a frame has waited for @held. */
void gst_tpu_latency_learn (GstTpuLatency *latency, gint64 now, gint64 held);

/* Takes in that nothing is being inferred, so that the estimate can fall without new results. */
void gst_tpu_latency_rest (GstTpuLatency *latency, gint64 now);

G_END_DECLS
