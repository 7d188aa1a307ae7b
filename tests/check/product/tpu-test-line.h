/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The pipeline camera ! tpuconvert ! tpuinfer ! tputrack ! tpumeta ! fakesink, watched at both
 * ends. It fails the test if a frame leaves twice, out of order or with another's result; if one is
 * lost, unless to a flush, a stop or an error downstream; and on any error not asked for. */

#pragma once

#include "gst/tpu-test-element.h"
#include "tpu-test-camera.h"

/* The fields are read-only. */
typedef struct {
  GstElement *pipeline, *convert, *infer, *track, *meta;
  TestCamera *camera;
} Line;

/* Of all lines so far. */
typedef struct {
  guint64 frames, tracked;
  guint64 inferences[GST_TPU_STATUS_FAILED + 1];
} Totals;

/* With @infers_all, a frame that is skipped fails the test too.
 * Returns: (transfer full): a line in NULL, without a model */
Line *line_new (TestCamera *camera, gboolean infers_all);

/* Stops @line. What works for it in the background may go on until lines_wait_for_free(). */
void line_free (Line *line);
void lines_wait_for_free (void);

Totals lines_get_totals (void);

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
