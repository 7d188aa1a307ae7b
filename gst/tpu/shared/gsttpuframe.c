/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuframe.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuvideo-private.h"

/* A model that stretches was trained on photos, which are seldom stretched by more than this. */
#define MOST_STRETCH 2

TpuFrame *
tpu_frame_new (GstBuffer *buffer, const GstVideoInfo *info)
{
  static gsize n_frames;
  const TpuFramePlan *plan = tpu_buffer_get_plan (buffer);
  TpuFrame *frame = g_new0 (TpuFrame, 1);

  frame->buffer = gst_buffer_ref (buffer);
  frame->info = *info;
  frame->number = (gsize) g_atomic_pointer_add (&n_frames, 1) + 1;
  frame->pixel_aspect = tpu_video_get_pixel_aspect (info);
  frame->pts = GST_BUFFER_PTS (buffer);
  if (GST_BUFFER_DURATION_IS_VALID (buffer))
    frame->duration = MIN (GST_BUFFER_DURATION (buffer), TPU_LONGEST_FRAME);
  else
    frame->duration = tpu_video_get_frame_time (info);
  tpu_video_get_geometry (buffer, info, &frame->area, &frame->region);
  if (plan)
    frame->plan = tpu_frame_plan_copy (plan);
  frame->earlier = tpu_buffer_get_results (buffer);
  if (tpu_buffer_plans_objects (buffer))
    frame->known = tpu_buffer_collect_results (buffer, info);
  return frame;
}

void
tpu_frame_free (TpuFrame *frame)
{
  tpu_frame_plan_clear (&frame->plan);
  g_clear_pointer (&frame->known, tpu_results_unref);
  gst_buffer_unref (frame->buffer);
  g_free (frame);
}

static gboolean
map (TpuFrame *frame, GstVideoFrame *video, TpuImage *image, GError **error)
{
  return tpu_video_map (frame->buffer, &frame->info, GST_MAP_READ, video, image, error);
}

TpuRegionSet *
tpu_frame_choose (TpuFrame *frame, TpuChooser *chooser, const TpuDecoder *decoder, gboolean is_due)
{
  const TpuFramePlan *plan = &frame->plan;
  gboolean swaps = plan->turn & TPU_TURN_TRANSPOSE;
  TpuConvertSpec spec;
  TpuRegionSet *chosen;
  TpuScene scene;
  GstVideoFrame video;
  TpuImage image;

  if (!plan->regions)
    return NULL;
  tpu_decoder_get_spec (decoder, &plan->settings, &spec);
  scene = (TpuScene){
    .area = frame->area,
    .visible = { frame->region.x - frame->area.x, frame->region.y - frame->area.y,
                 frame->region.width, frame->region.height },
    .pts = frame->pts,
    .duration = frame->duration,
    .is_due = is_due,
    .known = frame->known,
    .input_width = (swaps ? spec.height : spec.width) / frame->pixel_aspect,
    .input_height = swaps ? spec.width : spec.height,
    .is_classifier = tpu_decoder_judges_whole_picture (decoder),
  };

  /* Why a frame cannot be read is told when it is converted. */
  if (is_due && plan->regions->options.mode == TPU_REGIONS_MOTION &&
      map (frame, &video, &image, NULL))
    scene.image = &image;
  chosen = tpu_chooser_choose (chooser, plan->regions, &scene);
  if (scene.image)
    gst_video_frame_unmap (&video);
  return chosen;
}

TpuSize
tpu_frame_choose_size (TpuFrame *frame, const TpuDecoder *decoder)
{
  const TpuFramePlan *plan = &frame->plan;
  TpuRegionMode mode = tpu_frame_plan_get_mode (plan);
  g_autoptr (TpuRegionSet) chosen = NULL;
  g_autoptr (GArray) pictures = NULL;

  if (plan->tensors || mode == TPU_REGIONS_OBJECTS || mode == TPU_REGIONS_MOTION)
    return tpu_decoder_get_size (decoder);
  if (mode != TPU_REGIONS_FRAME) {
    g_autoptr (TpuChooser) chooser = tpu_chooser_new ();

    chosen = tpu_frame_choose (frame, chooser, decoder, TRUE);
  }
  pictures = g_array_new (FALSE, FALSE, sizeof (TpuSize));
  for (guint i = 0; i < (chosen ? chosen->regions->len : 1); i++) {
    const TpuRect *rect =
        chosen ? &g_array_index (chosen->regions, TpuRegion, i).rect : &frame->region;
    TpuSize picture = tpu_view_measure (rect, plan->turn, frame->pixel_aspect);

    g_array_append_val (pictures, picture);
  }
  return pictures->len > 0 ? tpu_decoder_choose_size (decoder, &plan->settings, pictures)
                           : tpu_decoder_get_size (decoder);
}

TpuScope
tpu_frame_get_scope (const TpuFrame *frame, const TpuDecoder *decoder)
{
  const TpuRegionSettings *regions = frame->plan.regions;
  TpuRegionMode mode = tpu_frame_plan_get_mode (&frame->plan);
  TpuScope scope = tpu_decoder_get_scope (decoder);

  scope.frame = frame->number;
  /* A zone that is classified becomes an object, with the zone's name as its label. */
  scope.is_open |= mode == TPU_REGIONS_ZONES && scope.gives != TPU_GIVES_PLACES;
  if (mode == TPU_REGIONS_OBJECTS)
    scope.crops = regions->classes ? tpu_class_filter_get_text (regions->classes) : "all";
  return scope;
}

/* A standing person, stretched to a face detector's input, has a face that it does not know.
 * Returns: whether @rect is such a crop, and nobody has asked for it to be stretched */
static gboolean
would_be_squashed (const TpuFrame *frame, const TpuRect *rect, const TpuDecoder *decoder,
                   const TpuConvertSpec *spec)
{
  const TpuFramePlan *plan = &frame->plan;
  TpuRegionMode mode = tpu_frame_plan_get_mode (plan);
  gfloat shape = frame->pixel_aspect * rect->width / rect->height;
  gfloat stretch =
      (plan->turn & TPU_TURN_TRANSPOSE ? 1 / shape : shape) * spec->height / spec->width;

  return (mode == TPU_REGIONS_OBJECTS || mode == TPU_REGIONS_ZONES) &&
         spec->fit == TPU_FIT_STRETCH && plan->settings.fit == TPU_FIT_AUTO &&
         tpu_decoder_assumes_fit (decoder) &&
         tpu_decoder_get_scope (decoder).gives == TPU_GIVES_PLACES &&
         MAX (stretch, 1 / stretch) > MOST_STRETCH;
}

GArray *
tpu_frame_get_views (const TpuFrame *frame, const TpuRegionSet *chosen, const TpuDecoder *decoder)
{
  guint count = chosen ? chosen->regions->len : 1;
  GArray *views = g_array_sized_new (FALSE, FALSE, sizeof (TpuView), count);
  TpuConvertSpec spec;

  tpu_decoder_get_spec (decoder, &frame->plan.settings, &spec);
  for (guint i = 0; i < count; i++) {
    TpuRect rect = frame->region;
    const TpuRegion *region = chosen ? &g_array_index (chosen->regions, TpuRegion, i) : NULL;
    TpuConvertSpec fitted = spec;
    TpuView view;

    if (region) {
      rect = region->rect;
      rect.x += frame->area.x;
      rect.y += frame->area.y;
    }
    if (would_be_squashed (frame, &rect, decoder, &spec))
      fitted.fit = TPU_FIT_LETTERBOX;
    /* Face models are published with plain bilinear alignment, whatever their preset has. */
    if (region && region->alignment.kind == TPU_ALIGN_FACE &&
        frame->plan.settings.filter == TPU_FILTER_AUTO)
      fitted.filter = TPU_FILTER_BILINEAR;
    if (region && region->alignment.kind != TPU_ALIGN_NONE)
      view = tpu_view_make_warped (&fitted, &region->alignment, chosen->settings->options.margin,
                                   &frame->area, &frame->region, frame->plan.turn,
                                   frame->pixel_aspect);
    else
      view = tpu_view_make (&fitted, &rect, frame->plan.turn, frame->pixel_aspect);
    g_array_append_val (views, view);
  }
  return views;
}

/* Returns: (transfer full) (nullable) */
static TpuTensor *
find_made (const TpuFramePlan *plan, const TpuView *view, const TpuLayer *layer)
{
  for (guint i = 0; plan->tensors && i < plan->tensors->len; i++) {
    TpuTensor *tensor = plan->tensors->pdata[i];

    if (tpu_view_equal (&g_array_index (plan->views, TpuView, i), view) &&
        tpu_shape_equal (&tensor->layer.shape, &layer->shape))
      return tpu_tensor_ref (tensor);
  }
  return NULL;
}

GPtrArray *
tpu_frame_convert (TpuFrame *frame, const GArray *views, const TpuLayer *layer, TpuTensorPool *pool,
                   GError **error)
{
  g_autoptr (GPtrArray) tensors =
      g_ptr_array_new_full (views->len, (GDestroyNotify) tpu_tensor_unref);
  gboolean is_mapped = FALSE;
  GstVideoFrame video;
  TpuImage image;

  for (guint i = 0; i < views->len; i++) {
    const TpuView *view = &g_array_index (views, TpuView, i);
    TpuTensor *tensor = find_made (&frame->plan, view, layer);

    if (!tensor && !is_mapped)
      is_mapped = map (frame, &video, &image, error);
    if (!tensor && is_mapped)
      tensor = tpu_view_convert (view, &image, layer, pool, error);
    if (!tensor)
      break;
    g_ptr_array_add (tensors, tensor);
  }
  if (is_mapped)
    gst_video_frame_unmap (&video);
  return tensors->len == views->len ? g_steal_pointer (&tensors) : NULL;
}
