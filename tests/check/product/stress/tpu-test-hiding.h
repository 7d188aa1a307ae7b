/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Watches the pixels that leave a tpuoverlay, on frames of the subject `spots`. */

#pragma once

#include <gst/gst.h>

/* Each value of `hide-areas` must be empty, or begin with this. */
#define HIDDEN_AREA "a: 60%,60%,40%,40%"

/* Of all frames so far. */
typedef struct {
  gint spots, areas; /* that were hidden */
  gint sparing;      /* frames whose spot was hidden, while most of the rest stayed sharp */
  gint drawn;        /* frames that were changed, although nothing was to be hidden */
} HidingTotals;

/* Fails the test if a frame shows the spot although `hide` was set all the while that it was in
 * @overlay, or likewise the fixed area. Only one thread may set the two properties. */
void watch_hiding (GstElement *overlay);

/* No frame may be flowing. */
HidingTotals get_hiding_totals (void);
