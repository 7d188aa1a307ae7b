/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tputrack's totals, as the application reads, presets and resets them. */

#pragma once

#include "gsttputrackstate.h"

G_BEGIN_DECLS

/* Call with the lock held. */
void gst_tpu_track_refresh_counts (GstTpuTrack *self);

/* Sets the totals that @structure (nullable) names. */
void gst_tpu_track_preset_counts (GstTpuTrack *self, const GstStructure *structure);

/* Returns: (transfer full): the counts until then */
GstStructure *gst_tpu_track_reset_counts (GstTpuTrack *self);

/* Call with the lock held, after a frame. Returns: (transfer full) (nullable): what is wrong with
 * the value that `counts` was last given */
GError *gst_tpu_track_check_presets (GstTpuTrack *self);

G_END_DECLS
