/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Takes tputrack's frames and events, and ends the tracks where a stream ends. */

#pragma once

#include "gsttputrackstate.h"

G_BEGIN_DECLS

/* Ends the tracks where nothing more can be sent. */
void gst_tpu_track_abandon_stream (GstTpuTrack *self);

void gst_tpu_track_install_stream (GstBaseTransformClass *transform_class);

G_END_DECLS
