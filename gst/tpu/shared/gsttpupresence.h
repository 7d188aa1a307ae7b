/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How tpucamerasrc tells the elements after it which camera it has, and that this is away. Its next
 * frame says that the camera is back. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Returns: (transfer full): a serialized event, to follow the start of the stream @stream_id */
GstEvent *gst_tpu_event_new_away (const gchar *stream_id);

/* Returns: whether @event says that the camera of @sinkpad's stream is away. After a mixer it does
 * not, since the other cameras go on. */
gboolean gst_tpu_event_is_away (GstPad *sinkpad, GstEvent *event);

/* Returns: whether a tpucamerasrc feeds @sinkpad, so that no camera is there before a frame is */
gboolean gst_tpu_pad_has_camera (GstPad *sinkpad);

/* Names what feeds @sinkpad by its address, the same in every run and without its secrets. Only
 * with @names_files is a file named that no tpucamerasrc plays.
 * Returns: (transfer full) (nullable): such as "door:554-1f0c9a3e" */
gchar *gst_tpu_pad_name_source (GstPad *sinkpad, gboolean names_files);

/* Returns: whether @query is that of the two above, which a camera answers with its @uri (nullable)
 * and then %TRUE */
gboolean gst_tpu_query_asks_for_camera (GstQuery *query);
void gst_tpu_query_set_camera (GstQuery *query, const gchar *uri);

G_END_DECLS
