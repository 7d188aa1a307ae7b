/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The seam between results and a buffer. An element collects what is known of a frame, in that
 * frame's pixels and with the objects of other elements, and attaches what it has made of that.
 * Attaching stores the results in our meta, and writes GStreamer's own metas anew as views. */

#include "gsttpu-private.h"
#include "gsttpuview-private.h"

#ifdef HAVE_ANALYTICS
#include "gsttpuanalytics.h"
#endif

/* @results are in the pixels of @buffer. @adopt says that they account for the objects that other
 * elements attached. */
static void
write_views (GstBuffer *buffer, const TpuResults *results, gboolean adopt)
{
  g_autofree guint *ids = NULL;

#ifdef HAVE_ANALYTICS
  /* DL Streamer pairs a region with the detection of the same id. */
  ids = g_new (guint, results->objects->len);
  tpu_analytics_write (buffer, results, ids, adopt);
#endif
  tpu_regions_view_write (buffer, results, ids, adopt);
}

/* @results are of @buffer as it is, and hold what is left of those that it had. */
static void
attach (GstBuffer *buffer, TpuResults *results, gboolean adopt)
{
  TpuGeometry geometry = tpu_geometry_make (buffer, results);
  const TpuFrameShape frame = geometry.frame;
  const TpuResults *before = tpu_buffer_get_geometry (buffer, &frame, &geometry);

  if (before) {
    tpu_geometry_join (&geometry, before);
    geometry.since_last = TPU_TRANSFORM_IDENTITY;
  }
  tpu_buffer_store_results (buffer, results, &geometry);
  write_views (buffer, results, adopt);
}

TpuResults *
tpu_buffer_place_results (GstBuffer *buffer, const TpuFrameShape *frame)
{
  TpuGeometry geometry;
  const TpuResults *attached = tpu_buffer_get_geometry (buffer, frame, &geometry);

  return attached ? tpu_geometry_place (&geometry, attached, NULL) : NULL;
}

gboolean
tpu_buffer_can_place_results (GstBuffer *buffer, const GstVideoInfo *info)
{
  const TpuFrameShape frame = tpu_frame_shape_from_info (info);
  TpuGeometry geometry;
  const TpuResults *attached = tpu_buffer_get_geometry (buffer, &frame, &geometry);

  return !attached || geometry.certainty < TPU_CERTAINTY_LOST ||
         !tpu_results_have_places (attached);
}

void
tpu_buffer_add_results (GstBuffer *buffer, TpuResults *results)
{
  const TpuFrameShape frame = tpu_frame_shape_from_results (results);
  g_autoptr (TpuResults) all = tpu_buffer_place_results (buffer, &frame);

  if (all)
    tpu_results_merge_scaled (all, results);
  attach (buffer, all ? all : results, FALSE);
}

void
tpu_buffer_set_results (GstBuffer *buffer, TpuResults *results)
{
  attach (buffer, results, TRUE);
}

void
tpu_buffer_import_results (GstBuffer *buffer, TpuResults *results)
{
  guint first = results->objects->len;

#ifdef HAVE_ANALYTICS
  tpu_analytics_read (buffer, results);
#endif
  tpu_regions_view_read (buffer, results);
  if (results->objects->len == first)
    return;

  tpu_findings_unshare (&results->upstream);
  for (guint i = first; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    TpuFinding finding = tpu_results_make_finding (results, &object->what, &object->box);

    tpu_findings_add (results->upstream, &finding, 1);
  }
}

TpuResults *
tpu_buffer_collect_results (GstBuffer *buffer, const GstVideoInfo *info)
{
  const TpuFrameShape frame = tpu_frame_shape_from_info (info);
  TpuResults *results = tpu_buffer_place_results (buffer, &frame);

  if (!results) {
    results = tpu_results_new (frame.width, frame.height);
    results->pixel_aspect = frame.pixel_aspect;
  }
  tpu_buffer_import_results (buffer, results);
  return results;
}
