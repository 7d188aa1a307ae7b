/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Puts a camera's timestamps on this machine's monotonic clock. The steps between them are kept,
 * although the camera's clock starts anywhere, drifts and may jump. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* It starts as zeros. */
typedef struct {
  gint64 offset;
  gint64 last_stamp, last_arrival;
  gint64 window_end, least_delay; /* of the packets since the drift was last measured */
  gint64 drift;                   /* what is yet to be added to the offset */
  gboolean has_started;
} GstTpuPacketClock;

/**
 * gst_tpu_packet_clock_map:
 * @stamp: the packet's timestamp; %GST_CLOCK_TIME_NONE if it has none
 * @duration: the packet's, or %GST_CLOCK_TIME_NONE
 * @now: when it arrived
 * @is_stored: whether packets arrive as fast as they can be read, as a file's do
 *
 * Returns: when the picture is taken to have been captured
 */
gint64 gst_tpu_packet_clock_map (GstTpuPacketClock *clock, GstClockTime stamp,
                                 GstClockTime duration, gint64 now, gboolean is_stored);

G_END_DECLS
