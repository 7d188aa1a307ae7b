/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A pipeline from a TestCamera to a fakesink, watched at both ends. It fails the test if a frame
 * leaves twice, out of order or with another's inference; if one is lost, unless to a flush, a stop
 * or an error downstream; and on any error not asked for. */

#pragma once

#include "gst/tpu-test-element.h"
#include "tpu-test-camera.h"

/* The fields are read-only. */
typedef struct {
  GstElement *pipeline;
  GstElement *infer; /* the first tpuinfer */
  TestCamera *camera;
} Line;

/* Of all lines so far. */
typedef struct {
  guint64 frames, tracked, swaps;
  guint64 inferences[GST_TPU_STATUS_FAILED + 1];
} Totals;

/* @elements has their names, with spaces between, and ends with tpumeta. Each name is a factory's,
 * and may have a digit after it. A frame's end offset tells its run, which is what lies between two
 * flushes or starts. Returns: (transfer full): a line in NULL, without a model */
Line *line_new (TestCamera *camera, const gchar *elements);

/* Stops @line, and audits its recordings. What works for it in the background may go on until
 * lines_wait_for_free(). */
void line_free (Line *line);
void lines_wait_for_free (void);

Totals lines_get_totals (void);

/* Returns: the inference of the last tpuinfer on @frame itself, which must be there */
GstTpuInference get_own_inference (GstBuffer *frame);

/* Blocks until @line has had @count warnings. Returns: how many it has had */
guint line_wait_for_warnings (Line *line, guint count);

void line_set_state (Line *line, GstState state);

/* Makes the sink take no frame, or take them again. */
void line_set_blocked (Line *line, gboolean is_blocked);

/* Makes the sink answer the next frame with @flow, and all that follow until a flush or a stop. */
void line_refuse (Line *line, GstFlowReturn flow);

/* Plays @line, and blocks until every frame that was asked for has left it. If its sink refuses
 * frames, it first waits for the camera to hear of that, and starts again. */
void line_settle (Line *line);

/* As line_settle(), but it is the end of the stream that must push the last frames out. */
void line_finish (Line *line);
