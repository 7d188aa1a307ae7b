/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-tpuoverlay
 *
 * Draws the results that tpuinfer attached: boxes, labels, skeletons, masks and captions; and the
 * ids, trails, zones, lines and counts of tputrack. It can also make chosen classes and fixed areas
 * unrecognisable. It draws in the frame's own format, also after the frame has been converted or
 * scaled.
 *
 * |[
 * gst-launch-1.0 v4l2src ! tpuinfer model=yolov8n.onnx ! tpuoverlay hide=person ! autovideosink
 * ]|
 */

#include "gsttpuoverlaysettings.h"
#include "shared/gsttpuallocation.h"
#include "shared/gsttpuclasscheck.h"
#include "shared/gsttpufeatures.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpuplacement.h"
#include "shared/gsttpurecording.h"
#include "shared/gsttputemplates.h"

#include "base/tpu-error.h"
#include "draw/tpu-hider.h"
#include "draw/tpu-memory.h"
#include "draw/tpu-painter.h"
#include "draw/tpu-watch.h"
#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuvideo-private.h"

GST_DEBUG_CATEGORY_STATIC (gst_tpu_overlay_debug);
#define GST_CAT_DEFAULT gst_tpu_overlay_debug

#define GST_TYPE_TPU_OVERLAY (gst_tpu_overlay_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuOverlay, gst_tpu_overlay, GST, TPU_OVERLAY, GstBaseTransform)

struct _GstTpuOverlay {
  GstBaseTransform parent;

  GstTpuOverlaySettings settings; /* under the object lock */

  /* The streaming thread. */
  GstVideoInfo info;
  TpuPainter *painter;
  TpuHider *hider;
  TpuMemory *memory;
  TpuTrails *trails;
  TpuScreens screens;
  TpuTransform way; /* how the last frame had moved since it first had results */
  GstTpuClassCheck class_check;
  gboolean warned_of_geometry, is_failing;
  gboolean hid_all; /* of the last frame */
};

G_DEFINE_TYPE (GstTpuOverlay, gst_tpu_overlay, GST_TYPE_BASE_TRANSFORM);
GST_ELEMENT_REGISTER_DEFINE_WITH_CODE (tpuoverlay, "tpuoverlay", GST_RANK_NONE,
                                       GST_TYPE_TPU_OVERLAY,
                                       GST_DEBUG_CATEGORY_INIT (gst_tpu_overlay_debug, "tpuoverlay",
                                                                0, "Drawing and hiding"));

/* Returns: (transfer full) (nullable): the fixed areas to hide; NULL for none, or with an @error */
static TpuZones *
get_areas (GstTpuOverlay *self, GError **error)
{
  TpuZones *areas = NULL;

  GST_OBJECT_LOCK (self);
  if (self->settings.areas_error)
    g_propagate_error (error, g_error_copy (self->settings.areas_error));
  else if (self->settings.areas)
    areas = tpu_zones_ref (self->settings.areas);
  GST_OBJECT_UNLOCK (self);
  return areas;
}

static void
gst_tpu_overlay_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  gst_tpu_overlay_settings_set (&GST_TPU_OVERLAY (object)->settings, id, value);
  GST_OBJECT_UNLOCK (object);
}

static void
gst_tpu_overlay_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  gst_tpu_overlay_settings_get (&GST_TPU_OVERLAY (object)->settings, id, value);
  GST_OBJECT_UNLOCK (object);
}

static gboolean
gst_tpu_overlay_start (GstBaseTransform *transform)
{
  GstTpuOverlay *self = GST_TPU_OVERLAY (transform);
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuZones) areas = get_areas (self, &error);

  if (!areas && error) {
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
    return FALSE;
  }
  self->painter = tpu_painter_new ();
  self->hider = tpu_hider_new ();
  self->memory = tpu_memory_new ();
  self->trails = tpu_trails_new ();
  self->warned_of_geometry = self->is_failing = self->hid_all = FALSE;
  return TRUE;
}

static gboolean
gst_tpu_overlay_stop (GstBaseTransform *transform)
{
  GstTpuOverlay *self = GST_TPU_OVERLAY (transform);

  gst_tpu_class_check_clear (&self->class_check);
  tpu_screens_clear (&self->screens);
  g_clear_pointer (&self->painter, tpu_painter_free);
  g_clear_pointer (&self->hider, tpu_hider_free);
  g_clear_pointer (&self->memory, tpu_memory_free);
  g_clear_pointer (&self->trails, tpu_trails_free);
  return TRUE;
}

static gboolean
gst_tpu_overlay_set_caps (GstBaseTransform *transform, GstCaps *caps, GstCaps *same)
{
  return tpu_video_info_from_caps (&GST_TPU_OVERLAY (transform)->info, caps);
}

static void
forget_frames (GstTpuOverlay *self)
{
  tpu_hider_reset (self->hider);
  tpu_memory_clear (self->memory);
  tpu_trails_clear (self->trails);
}

static gboolean
gst_tpu_overlay_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP ||
      GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START) {
    GST_DEBUG_OBJECT (transform, "Forgetting the earlier frames at %s",
                      GST_EVENT_TYPE_NAME (event));
    forget_frames (GST_TPU_OVERLAY (transform));
  }
  return GST_BASE_TRANSFORM_CLASS (gst_tpu_overlay_parent_class)->sink_event (transform, event);
}

/* Returns: how well the place of the results of @buffer is known */
static TpuCertainty
follow_geometry (GstTpuOverlay *self, GstBuffer *buffer)
{
  const TpuFrameShape frame = tpu_frame_shape_from_info (&self->info);
  TpuGeometry geometry;

  if (!tpu_buffer_get_geometry (buffer, &frame, &geometry))
    return TPU_CERTAINTY_TOLD;
  tpu_geometry_rebase (&geometry);
  /* Once the picture has moved, all that is kept of earlier frames lies in the wrong place. */
  if (!tpu_transform_is_near (&geometry.since_first, &self->way, 1e-6))
    forget_frames (self);
  self->way = geometry.since_first;
  return geometry.certainty;
}

/* Sets @area to the part of the image to work on, and turns off in @style what cannot be drawn
 * there. Results that are in doubt hide what lies outside a crop meta too. */
static void
choose_area (GstTpuOverlay *self, GstBuffer *buffer, TpuCertainty certainty, TpuRect *area,
             TpuStyle *style)
{
  const GstVideoMeta *image = gst_buffer_get_video_meta (buffer);
  gboolean is_uncropped = FALSE;
  TpuRect region;

  tpu_video_get_geometry (buffer, &self->info, area, &region);
  if (!style->hide || certainty == TPU_CERTAINTY_TOLD)
    return;
  gst_tpu_warn_once (GST_ELEMENT (self), &self->warned_of_geometry,
                     "An element after tpuinfer may have cropped, turned, reshaped or mixed the "
                     "picture, so all of it is hidden. Put that element before tpuinfer, or after "
                     "tpuoverlay.");
  if (image && gst_buffer_get_video_crop_meta (buffer)) {
    is_uncropped = image->width != area->width || image->height != area->height;
    *area = (TpuRect){ 0, 0, image->width, image->height };
  }
  if (is_uncropped || certainty >= TPU_CERTAINTY_LOST)
    style->boxes = style->labels = style->keypoints = style->masks = style->ids = style->trails =
        style->zones = style->counts = FALSE;
}

static gboolean
update_screens (GstTpuOverlay *self, const TpuRect *area, GError **error)
{
  g_autoptr (TpuZones) areas = get_areas (self, error);

  return !*error && tpu_screens_update (&self->screens, areas, area->width, area->height, error);
}

/* Returns: (transfer full): what to draw, in the pixels of @area */
static TpuResults *
gather_results (GstTpuOverlay *self, GstBuffer *buffer, const TpuRect *area, gint64 hold)
{
  const TpuFrameShape frame = tpu_frame_shape_from_info (&self->info);
  g_autoptr (TpuResults) results = tpu_buffer_place_results (buffer, &frame);
  TpuResults *shown = tpu_results_new (area->width, area->height);
  gint64 time = GST_BUFFER_PTS_IS_VALID (buffer) ? GST_BUFFER_PTS (buffer) % G_MAXINT64 : 0;

  if (results)
    tpu_memory_complete (self->memory, shown, results, time, hold);
  tpu_buffer_import_results (buffer, shown);
  return shown;
}

/* Returns: (transfer full) (nullable): the TpuBox to hide, in the pixels of @area */
static GArray *
find_hidden (GstTpuOverlay *self, GstBuffer *buffer, const TpuRect *area, const TpuResults *shown,
             gboolean is_placed, GError **error)
{
  const TpuBox whole = { 0, 0, area->width, area->height };
  GstVideoFrame video;
  TpuImage image;
  GArray *boxes;

  if (!is_placed)
    return g_array_append_val (g_array_new (FALSE, FALSE, sizeof whole), whole);
  if (!tpu_video_map (buffer, &self->info, GST_MAP_READ, &video, &image, error))
    return NULL;
  boxes = tpu_hider_find (self->hider, shown, &image, area);
  gst_video_frame_unmap (&video);
  return boxes;
}

/* Logs what is hidden, and why. A change to or from the whole frame is logged at a higher level. */
static void
log_hidden (GstTpuOverlay *self, GstBuffer *buffer, const GArray *boxes, const TpuRect *area,
            const gchar *doubt)
{
  const TpuBox whole = { 0, 0, area->width, area->height };
  gboolean hides_all = FALSE;

  if (gst_debug_category_get_threshold (GST_CAT_DEFAULT) < GST_LEVEL_INFO)
    return;
  for (guint i = 0; i < boxes->len; i++)
    hides_all |= tpu_box_covers (&g_array_index (boxes, TpuBox, i), &whole, 1);
  GST_CAT_LEVEL_LOG (GST_CAT_DEFAULT, hides_all != self->hid_all ? GST_LEVEL_INFO : GST_LEVEL_LOG,
                     self, "The frame at %" GST_TIME_FORMAT " is %s, by %u boxes: %s",
                     GST_TIME_ARGS (GST_BUFFER_PTS (buffer)),
                     hides_all ? "hidden whole" : "shown but for what is covered", boxes->len,
                     doubt ? doubt : "only what was found is hidden");
  self->hid_all = hides_all;
}

static GstFlowReturn
fail_at (const GstTpuPlace *place, GstTpuOverlay *self, const GError *error)
{
  gst_tpu_post_at (place, GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
  return GST_FLOW_ERROR;
}

/* A frame that cannot be read, such as a short buffer from a camera, does not end the stream. It is
 * dropped if the overlay @hides anything, and else passes without being drawn on. */
static GstFlowReturn
skip_frame (GstTpuOverlay *self, GstBuffer *buffer, const GError *error, gboolean hides)
{
  if (!self->is_failing)
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error,
                  hides ? "Such frames are dropped, since nothing in them can be hidden."
                        : "Such frames pass without being drawn on.");
  self->is_failing = TRUE;
  GST_DEBUG_OBJECT (self, "The frame at %" GST_TIME_FORMAT " cannot be read, and is %s",
                    GST_TIME_ARGS (GST_BUFFER_PTS (buffer)), hides ? "dropped" : "passed on");
  if (!hides)
    return GST_FLOW_OK;
  if (GST_BUFFER_PTS_IS_VALID (buffer))
    gst_pad_push_event (GST_BASE_TRANSFORM_SRC_PAD (self),
                        gst_event_new_gap (GST_BUFFER_PTS (buffer), GST_BUFFER_DURATION (buffer)));
  return GST_BASE_TRANSFORM_FLOW_DROPPED;
}

static GstFlowReturn
gst_tpu_overlay_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstTpuOverlay *self = GST_TPU_OVERLAY (transform);
  const TpuCertainty certainty = follow_geometry (self, buffer);
  const gboolean is_placed = certainty == TPU_CERTAINTY_TOLD;
  g_autoptr (TpuResults) shown = NULL;
  g_autoptr (GError) error = NULL;
  g_autofree gchar *font = NULL;
  g_autoptr (TpuClassFilter) hidden = NULL;
  g_autoptr (GArray) hidden_boxes = NULL;
  GstVideoFrame video;
  TpuRect area;
  TpuCanvas canvas;
  TpuImage image;
  TpuStyle style;
  gint64 hold;
  gboolean begins_hiding;

  GST_OBJECT_LOCK (self);
  font = g_strdup (self->settings.font);
  hidden = self->settings.hidden ? tpu_class_filter_ref (self->settings.hidden) : NULL;
  if (!hidden && self->settings.hide && *self->settings.hide)
    g_set_error (&error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "hide=%s names no class. Give labels, class numbers or all, or leave it empty.",
                 self->settings.hide);
  style = self->settings.style;
  hold = self->settings.hold;
  begins_hiding = self->settings.begins_hiding;
  self->settings.begins_hiding = FALSE;
  GST_OBJECT_UNLOCK (self);
  /* A recorder downstream must forget the frames that it has kept. */
  if (begins_hiding)
    gst_pad_push_event (transform->srcpad,
                        gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM_STICKY,
                                              gst_structure_new_empty (GST_TPU_HIDING_BEGINS)));
  style.font = font;
  style.hide = hidden;
  style.screens = &self->screens;

  if (!hidden && !error && !gst_tpu_require_place (transform->sinkpad, buffer, &self->info))
    return GST_FLOW_ERROR;
  choose_area (self, buffer, certainty, &area, &style);
  shown = gather_results (self, buffer, &area, hold);
  if (error || !update_screens (self, &area, &error) ||
      (hidden && !tpu_hider_prepare (self->hider, hidden, shown, &error)))
    return fail_at (GST_TPU_HERE, self, error);
  gst_tpu_check_classes (GST_ELEMENT (self), &self->class_check, hidden, shown, "hide", "hidden");
  if (!hidden || !is_placed)
    tpu_hider_reset (self->hider);
  if (hidden && !(hidden_boxes = find_hidden (self, buffer, &area, shown, is_placed, &error)))
    return skip_frame (self, buffer, error, TRUE);
  if (hidden)
    log_hidden (self, buffer, hidden_boxes, &area,
                is_placed ? tpu_hider_get_doubt (self->hider)
                          : "the picture may have moved in a way that was not told");
  style.hidden_boxes = hidden_boxes;
  tpu_trails_update (self->trails, shown, GST_BUFFER_PTS (buffer),
                     tpu_video_get_frame_time (&self->info));
  if (!tpu_painter_has_work (&style, shown)) {
    GST_LOG_OBJECT (self, "Nothing to draw, so the frame passes untouched");
    return GST_FLOW_OK;
  }
  GST_LOG_OBJECT (self, "Drawing %u objects", shown->objects->len);

  if (!gst_tpu_video_pad_own_pixels (transform->srcpad, buffer, &error))
    return fail_at (GST_TPU_HERE, self, error);
  if (!tpu_video_map (buffer, &self->info, GST_MAP_READWRITE, &video, &image, &error))
    return skip_frame (self, buffer, error, style.hide || self->screens.stencils);
  self->is_failing = FALSE;
  canvas = tpu_video_make_canvas (&video, &image, &area);
  tpu_painter_draw (self->painter, &canvas, &style, shown, self->trails);
  gst_video_frame_unmap (&video);
  return GST_FLOW_OK;
}

static void
gst_tpu_overlay_finalize (GObject *object)
{
  gst_tpu_overlay_settings_clear (&GST_TPU_OVERLAY (object)->settings);
  G_OBJECT_CLASS (gst_tpu_overlay_parent_class)->finalize (object);
}

static void
gst_tpu_overlay_init (GstTpuOverlay *self)
{
}

static void
gst_tpu_overlay_class_init (GstTpuOverlayClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = gst_tpu_overlay_set_property;
  object_class->get_property = gst_tpu_overlay_get_property;
  object_class->finalize = gst_tpu_overlay_finalize;
  gst_tpu_overlay_settings_install (object_class);

  gst_tpu_add_video_templates (GST_ELEMENT_CLASS (klass));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Inference overlay",
                                         "Filter/Editor/Video",
                                         "Draws inference results on the video", GST_TPU_AUTHOR);

  transform_class->start = gst_tpu_overlay_start;
  transform_class->stop = gst_tpu_overlay_stop;
  transform_class->set_caps = gst_tpu_overlay_set_caps;
  transform_class->sink_event = gst_tpu_overlay_sink_event;
  transform_class->prepare_output_buffer = gst_tpu_prepare_in_place;
  transform_class->transform_ip = gst_tpu_overlay_transform_ip;
}
