/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The pipeline tpucamerasrc ! tpuinfer ! tputrack ! tpurecord ! fakesink, on a source of the film.
 * Each element has the name of its factory. It fails the test if time or the film goes back; if a
 * frame is lost without being counted; if a box is not on its frame's spot; on any error; and if a
 * camera on the network ends by itself. */

#pragma once

#include <gst/gst.h>

typedef struct _Viewer Viewer;

/* With @may_idle, the camera need not decode a scene that is still.
 * Returns: (transfer full): a viewer in NULL, without a model */
Viewer *viewer_new (const gchar *uri, gboolean may_idle);

/* Stops @viewer, and audits its recordings. */
void viewer_free (Viewer *viewer);

/* Returns: (transfer none) */
GstElement *viewer_get_pipeline (Viewer *viewer);

/* Returns: the field @name of the camera's `stats` */
guint64 viewer_get_count (Viewer *viewer, const gchar *name);

void viewer_set_state (Viewer *viewer, GstState state);

/* Flushes all that follows a camera on the network. */
void viewer_flush (Viewer *viewer);

/* Plays, and blocks until @count more frames have come out, or a file has ended. */
void viewer_watch (Viewer *viewer, guint count);

/* Plays, ends the stream, waits for that to come out, and stops. */
void viewer_finish (Viewer *viewer);
