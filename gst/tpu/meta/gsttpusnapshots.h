/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The snapshots that a tpurecord upstream sends to tpumeta. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* It starts as zeros. */
typedef struct {
  GHashTable *open; /* the files that may yet get a better picture */
  gchar *newest;
} GstTpuSnapshots;

/* Returns: whether a tpurecord feeds @sinkpad, with no tpuoverlay between them that hides what the
 * snapshots show */
gboolean gst_tpu_may_show_snapshots (GstPad *sinkpad);

/* Returns: (transfer full) (nullable): the JPEG in @event, unless it is an older snapshot's */
GBytes *gst_tpu_snapshots_take_newest (GstTpuSnapshots *snapshots, GstEvent *event);

/* The present snapshots count as older ones from here on. */
void gst_tpu_snapshots_outdate (GstTpuSnapshots *snapshots);
void gst_tpu_snapshots_clear (GstTpuSnapshots *snapshots);

G_END_DECLS
