/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tputrack's properties, and the zones, lines, ground and classes that their text gives. */

#pragma once

#include "gsttputrackstate.h"

G_BEGIN_DECLS

/* Returns: where the value of the property @id is kept, under the object lock */
gpointer gst_tpu_track_find_field (GstTpuTrack *self, guint id);

/* A wrong value is posted as a message of @type, and leaves the places as they were. */
gboolean gst_tpu_track_update_places (GstTpuTrack *self, guint id, GstMessageType type);

/* A wrong value is posted as a message of @type, and leaves the ground as it was. */
gboolean gst_tpu_track_update_ground (GstTpuTrack *self, GstMessageType type);

/* For each frame. Returns: the present settings, whose pointers belong to @self */
TpuTrackSettings gst_tpu_track_update_settings (GstTpuTrack *self);

void gst_tpu_track_install_properties (GObjectClass *klass);

G_END_DECLS
