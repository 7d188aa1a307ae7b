/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A subject in which results can be told right from wrong: a bright square, which wanders over a
 * dark ground and changes its colour. All is chequered, so whatever has been hidden shows. */

#pragma once

#include "tpu-test-camera.h"

#include <gst/tpu/tpu.h>

#define SPOT_SIDE 20

typedef struct {
  gint x, y;
  guint colour;      /* 0 to 2, for red, green and blue */
  gboolean is_there; /* otherwise there is only the ground */
  gboolean fails;    /* the top left corner has the tag on which the mock fails */
} Spot;

/* Its frames are planar or packed, of any size, and often have odd strides and offsets. */
extern const TestSubject spots;

/* Writes the detectors "spot" and "spot-batch", whose one class is "spot", and the classifiers
 * "colour" and "colour-batch", whose classes are "red", "green" and "blue". */
void write_spot_models (void);

void spot_paint (const Spot *spot, GstVideoFrame *video);

/* Returns: what a @frame of the subject showed when it was made */
Spot spot_recall (GstBuffer *frame);

/* Returns: the share of @area in @video that is still just as @spot was painted */
gfloat spot_measure_sharpness (const Spot *spot, const GstVideoFrame *video,
                               GstVideoRectangle area);

/* Fails the test unless @object lies on @spot. Returns: whether it covers all of that */
gboolean spot_check_object (const Spot *spot, const GstTpuObject *object);

/* Call this with the stream lock of @pad, or a stop may take the caps away.
 * Returns: what they say */
GstVideoInfo get_video_info (GstPad *pad);
