/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Chooses the frames of one video for --max-rate, and keeps from the decoder what they do not need.
 * It holds back each group of packets, from one key frame to the next, to see what that is. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct _TpuSifter TpuSifter;

/* Returns: (transfer full) */
TpuSifter *tpu_sifter_new (gdouble per_second);

/* No data may flow through the pads any more. */
void tpu_sifter_free (TpuSifter *sifter);

/* @pad is the sink of a decoder that has had no packet yet. Only the first call counts. It is not
 * for a live source, whose frames would wait for the end of their group. */
void tpu_sifter_watch_packets (TpuSifter *sifter, GstPad *pad);

/* @pad is where the frames leave the source. Only those that are chosen get past it, and carry the
 * recording's own time if its tags have one. Unless their @decoder (nullable) is the sink that is
 * watched, they are chosen after they have all been decoded. */
void tpu_sifter_watch_frames (TpuSifter *sifter, GstPad *pad, GstPad *decoder);

/* These two tell of the frames that were left out too, and are safe from any thread.
 * Returns: the monotonic time at which the last one came, or 0 */
gint64 tpu_sifter_get_activity (TpuSifter *sifter);
/* Returns: the timestamp at which the video has ended so far, or 0 */
GstClockTime tpu_sifter_get_end (TpuSifter *sifter);

G_END_DECLS
