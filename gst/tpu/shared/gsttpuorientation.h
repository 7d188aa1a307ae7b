/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which way up the frames are that reach a sink pad. */

#pragma once

#include "result/tpu-turn.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

/* What a stream's image-orientation tags have said. All zero is a stream without any. */
typedef struct {
  TpuTurn turn;
  gboolean is_of_stream; /* the stream's own tag overrules a global one */
} GstTpuOrientation;

/* Takes note of @event, which may be any that is serialized. */
void gst_tpu_orientation_follow (GstTpuOrientation *orientation, GstEvent *event);

/* Returns: what makes a frame upright that arrives at @sinkpad: the tag's turn, less what elements
 * upstream have done of it */
TpuTurn gst_tpu_orientation_get_turn (const GstTpuOrientation *orientation, GstPad *sinkpad);

/* Returns: the turn that @method names; none for auto and custom */
TpuTurn gst_tpu_turn_from_method (GstVideoOrientationMethod method);

G_END_DECLS
