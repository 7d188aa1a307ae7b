/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpugeometry.h"

#include "gsttpuvideo-private.h"

#include <math.h>

/* Shapes that differ by less than this are one shape, rounded to whole pixels. */
#define SAME_SHAPE 0.005f

/* The data of the matrix transform. It is declared here so that a build against an older GStreamer
 * follows it too, when it runs on 1.28. */
typedef struct {
  const GstVideoInfo *in_info;
  GstVideoRectangle source;
  const GstVideoInfo *out_info;
  GstVideoRectangle target;
  gfloat rows[3][3]; /* from the corner of @source to the corner of @target */
} Matrix;

#if GST_CHECK_VERSION(1, 28, 0)
G_STATIC_ASSERT (sizeof (Matrix) == sizeof (GstVideoMetaTransformMatrix));
G_STATIC_ASSERT (offsetof (Matrix, source) == offsetof (GstVideoMetaTransformMatrix, in_rectangle));
G_STATIC_ASSERT (offsetof (Matrix, out_info) == offsetof (GstVideoMetaTransformMatrix, out_info));
G_STATIC_ASSERT (offsetof (Matrix, rows) == offsetof (GstVideoMetaTransformMatrix, matrix));
#endif

static const TpuBox unit = { 0, 0, 1, 1 };

TpuFrameShape
tpu_frame_shape_from_info (const GstVideoInfo *info)
{
  return (TpuFrameShape){ info->width, info->height, tpu_video_get_pixel_aspect (info) };
}

TpuFrameShape
tpu_frame_shape_from_results (const TpuResults *results)
{
  return (TpuFrameShape){ results->width, results->height, results->pixel_aspect };
}

static TpuBox
get_whole (const TpuFrameShape *frame)
{
  return (TpuBox){ 0, 0, frame->width, frame->height };
}

/* Returns: how many times wider @in is shown than @out at the same height; 1 for the same shape */
static gfloat
compare_shapes (const TpuFrameShape *in, const TpuFrameShape *out)
{
  gfloat wider =
      (in->pixel_aspect * in->width / in->height) / (out->pixel_aspect * out->width / out->height);

  return fabsf (wider - 1) <= SAME_SHAPE ? 1 : wider;
}

TpuTransform
tpu_frame_shape_scale (const TpuFrameShape *in, const TpuFrameShape *out, gboolean adds_borders)
{
  gfloat wider = adds_borders ? compare_shapes (in, out) : 1;
  TpuBox source = get_whole (in), target = get_whole (out);

  if (wider > 1)
    target.height /= wider;
  else
    target.width *= wider;
  target.x = (out->width - target.width) / 2;
  target.y = (out->height - target.height) / 2;
  return tpu_transform_from_boxes (&source, &target);
}

/* Whether no edge of @a is further than @slack from that of @b. */
static gboolean
is_near (const TpuBox *a, const TpuBox *b, gfloat slack)
{
  return fabsf (a->x - b->x) <= slack && fabsf (a->x + a->width - b->x - b->width) <= slack &&
         fabsf (a->y - b->y) <= slack && fabsf (a->y + a->height - b->y - b->height) <= slack;
}

/* A scaler that does not say whether it adds borders is taken to, as videoscale does by default. */
static TpuMove
guess_scaling (const TpuFrameShape *in, const TpuFrameShape *out)
{
  return (TpuMove){ .in = *in,
                    .out = *out,
                    .transform = tpu_frame_shape_scale (in, out, TRUE),
                    .picture = get_whole (out),
                    .only_scales = TRUE,
                    .guesses_borders = compare_shapes (in, out) != 1 };
}

static gboolean
parse_matrix (TpuMove *move, const Matrix *matrix)
{
  const gfloat (*rows)[3] = matrix->rows;
  const TpuFrameShape in = tpu_frame_shape_from_info (matrix->in_info);
  const TpuFrameShape out = tpu_frame_shape_from_info (matrix->out_info);
  const TpuBox whole_in = get_whole (&in), whole_out = get_whole (&out);
  const TpuBox source = { matrix->source.x, matrix->source.y, matrix->source.w, matrix->source.h };
  const TpuBox target = { matrix->target.x, matrix->target.y, matrix->target.w, matrix->target.h };
  const TpuTransform to_corner = { .xx = 1, .x0 = -source.x, .yy = 1, .y0 = -source.y };
  const TpuTransform given = { rows[0][0], rows[0][1], rows[0][2] + target.x,
                               rows[1][0], rows[1][1], rows[1][2] + target.y };
  TpuTransform transform = tpu_transform_compose (&to_corner, &given), fit;
  TpuBox landed = tpu_transform_box (&transform, &source);

  if (rows[2][0] != 0 || rows[2][1] != 0 || rows[2][2] != 1 || tpu_transform_is_slanted (&given) ||
      !tpu_transform_invert (&transform, &fit) || source.width <= 0 || source.height <= 0)
    return FALSE;
  /* videoflip's matrix is for the numbers of pixels, which puts their edges one pixel off. */
  if (is_near (&landed, &target, 1)) {
    fit = tpu_transform_from_boxes (&landed, &target);
    transform = tpu_transform_compose (&transform, &fit);
  }
  *move = (TpuMove){
    .in = in,
    .out = out,
    .transform = transform,
    .picture = tpu_box_intersect (&target, &whole_out),
    .only_scales = tpu_transform_get_turn (&transform) == TPU_TURN_NONE &&
                   is_near (&source, &whole_in, 0) && is_near (&target, &whole_out, 0) &&
                   is_near (&landed, &target, 1),
  };
  return TRUE;
}

gboolean
tpu_move_is_matrix (GQuark type)
{
  return type == g_quark_from_static_string ("gst-video-matrix");
}

gboolean
tpu_move_parse (TpuMove *move, GQuark type, gconstpointer data)
{
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE (type)) {
    const GstVideoMetaTransform *scale = data;
    const TpuFrameShape in = tpu_frame_shape_from_info (scale->in_info);
    const TpuFrameShape out = tpu_frame_shape_from_info (scale->out_info);

    *move = guess_scaling (&in, &out);
    return TRUE;
  }
  return tpu_move_is_matrix (type) && parse_matrix (move, data);
}

static TpuRect
get_crop (GstBuffer *buffer)
{
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (buffer);

  return crop ? (TpuRect){ crop->x, crop->y, crop->width, crop->height } : (TpuRect){ 0 };
}

/* Whether the caps describe @crop. Otherwise they describe the whole image. */
static gboolean
is_the_frame (const TpuRect *crop, const TpuFrameShape *frame)
{
  return crop->width == frame->width && crop->height == frame->height;
}

static gboolean
has_same_size (const TpuFrameShape *a, const TpuFrameShape *b)
{
  return a->width == b->width && a->height == b->height;
}

TpuGeometry
tpu_geometry_make (GstBuffer *buffer, const TpuResults *results)
{
  return (TpuGeometry){ .base = tpu_frame_shape_from_results (results),
                        .frame = tpu_frame_shape_from_results (results),
                        .crop = get_crop (buffer),
                        .to_frame = TPU_TRANSFORM_IDENTITY,
                        .since_first = TPU_TRANSFORM_IDENTITY,
                        .since_last = TPU_TRANSFORM_IDENTITY };
}

void
tpu_geometry_doubt (TpuGeometry *geometry, TpuCertainty certainty)
{
  geometry->certainty = MAX (geometry->certainty, certainty);
}

static void
apply (TpuGeometry *geometry, const TpuMove *move)
{
  geometry->to_frame = tpu_transform_compose (&geometry->to_frame, &move->transform);
  geometry->frame = move->out;
  if (move->guesses_borders) {
    geometry->guesses_borders = TRUE;
    tpu_geometry_doubt (geometry, TPU_CERTAINTY_INFERRED);
  }
}

/* A new @crop meta moves no pixel, but @frame may start at another place in the image. */
static void
follow_crop (TpuGeometry *geometry, GstBuffer *buffer, const TpuRect *crop,
             const TpuFrameShape *frame)
{
  const GstVideoMeta *image = gst_buffer_get_video_meta (buffer);
  const TpuRect *before = &geometry->crop;
  gboolean was_cut = is_the_frame (before, &geometry->frame), is_cut = is_the_frame (crop, frame);
  TpuMove move = { .out = *frame, .transform = TPU_TRANSFORM_IDENTITY };

  move.transform.x0 = (gdouble) (was_cut ? before->x : 0) - (is_cut ? crop->x : 0);
  move.transform.y0 = (gdouble) (was_cut ? before->y : 0) - (is_cut ? crop->y : 0);
  /* An image of another size has been scaled too, before the crop or after it. */
  if (!was_cut && ((image ? image->width : frame->width) != geometry->frame.width ||
                   (image ? image->height : frame->height) != geometry->frame.height))
    tpu_geometry_doubt (geometry, TPU_CERTAINTY_LOST);
  apply (geometry, &move);
}

void
tpu_geometry_catch_up (TpuGeometry *geometry, GstBuffer *buffer, const TpuFrameShape *frame)
{
  const TpuRect crop = get_crop (buffer);
  gboolean is_same_crop = memcmp (&crop, &geometry->crop, sizeof crop) == 0;
  gboolean is_same_size = has_same_size (&geometry->frame, frame);

  /* A crop that was the frame may have been cut out since, which moves nothing. */
  if (!is_same_size ||
      !(is_same_crop || (crop.width == 0 && is_the_frame (&geometry->crop, frame))))
    tpu_geometry_doubt (geometry, TPU_CERTAINTY_INFERRED);
  if (crop.width > 0 && !(is_same_crop && is_same_size)) {
    follow_crop (geometry, buffer, &crop, frame);
  } else if (!is_same_size) {
    TpuMove move = guess_scaling (&geometry->frame, frame);

    /* The crop meta may have been cut out, or ignored. */
    if (geometry->crop.width > 0 && !is_the_frame (&geometry->crop, &geometry->frame))
      tpu_geometry_doubt (geometry, TPU_CERTAINTY_LOST);
    apply (geometry, &move);
  }
  geometry->frame = *frame;
  geometry->crop = crop;
}

void
tpu_geometry_follow (TpuGeometry *geometry, GstBuffer *from, const TpuMove *move)
{
  tpu_geometry_catch_up (geometry, from, &move->in);
  /* Elements differ in what they make of a crop meta. */
  if (geometry->crop.width > 0 && !(move->only_scales && has_same_size (&move->in, &move->out)))
    tpu_geometry_doubt (geometry, TPU_CERTAINTY_LOST);
  apply (geometry, move);
}

/* Returns: the way from the base to the frame, for fractions of the two */
static TpuTransform
to_fractions (const TpuGeometry *geometry)
{
  const TpuBox before = get_whole (&geometry->base), after = get_whole (&geometry->frame);
  const TpuTransform grow = tpu_transform_from_boxes (&unit, &before);
  const TpuTransform shrink = tpu_transform_from_boxes (&after, &unit);
  const TpuTransform to_pixels = tpu_transform_compose (&grow, &geometry->to_frame);

  return tpu_transform_compose (&to_pixels, &shrink);
}

/* Replaces the list @findings, which others share. No list stands for a view of the whole frame. */
static void
move_findings (GArray **findings, const TpuTransform *transform)
{
  g_autoptr (GArray) before = *findings;

  *findings = tpu_findings_new (0);
  for (guint i = 0; i < (before ? before->len : 1); i++) {
    TpuFinding finding = before ? g_array_index (before, TpuFinding, i)
                                : (TpuFinding){ .is_view = TRUE, .box = unit };

    finding.box = tpu_transform_box (transform, &finding.box);
    /* An object keeps its whole box, since what is hidden reaches beyond that. */
    if (finding.is_view)
      finding.box = tpu_box_intersect (&finding.box, &unit);
    if (finding.box.width > 0 && finding.box.height > 0)
      tpu_findings_add (*findings, &finding, 1);
  }
}

TpuResults *
tpu_geometry_place (const TpuGeometry *geometry, const TpuResults *results, const TpuBox *picture)
{
  const TpuFrameShape *frame = &geometry->frame;
  const TpuTransform fractions = to_fractions (geometry);
  const TpuBox whole = get_whole (frame);
  TpuResults *placed = tpu_results_new (frame->width, frame->height);

  placed->pixel_aspect = frame->pixel_aspect;
  tpu_results_merge (placed, results, &geometry->to_frame, picture ? picture : &whole);
  if (tpu_transform_is_near (&fractions, &TPU_TRANSFORM_IDENTITY, 1e-6))
    return placed;

  for (guint i = 0; i < placed->inferences->len; i++) {
    TpuInference *inference = &g_array_index (placed->inferences, TpuInference, i);

    if (inference->status == TPU_STATUS_DONE || inference->status == TPU_STATUS_LATE)
      move_findings (&inference->findings, &fractions);
  }
  if (placed->upstream)
    move_findings (&placed->upstream, &fractions);
  if (placed->edited)
    move_findings (&placed->edited, &fractions);
  return placed;
}

void
tpu_geometry_rebase (TpuGeometry *geometry)
{
  const TpuTransform fractions = to_fractions (geometry);

  geometry->since_first = tpu_transform_compose (&geometry->since_first, &fractions);
  geometry->since_last = tpu_transform_compose (&geometry->since_last, &fractions);
  geometry->base = geometry->frame;
  geometry->to_frame = TPU_TRANSFORM_IDENTITY;
  geometry->guesses_borders = FALSE;
}

void
tpu_geometry_join (TpuGeometry *geometry, const TpuResults *results)
{
  tpu_geometry_rebase (geometry);
  if (geometry->certainty == TPU_CERTAINTY_LOST)
    geometry->certainty =
        tpu_results_have_places (results) ? TPU_CERTAINTY_MIXED : TPU_CERTAINTY_INFERRED;
}

TpuResults *
tpu_geometry_move_frameless (const TpuGeometry *geometry, const TpuResults *frameless)
{
  TpuGeometry way = { .base = tpu_frame_shape_from_results (frameless), .frame = geometry->base };
  const TpuBox before = get_whole (&way.base), after = get_whole (&way.frame);
  const TpuTransform shrink = tpu_transform_from_boxes (&before, &unit);
  const TpuTransform grow = tpu_transform_from_boxes (&unit, &after);

  if (geometry->n_tiles > 0)
    return NULL;
  way.to_frame = tpu_transform_compose (&shrink, &geometry->since_last);
  way.to_frame = tpu_transform_compose (&way.to_frame, &grow);
  return tpu_geometry_place (&way, frameless, NULL);
}

gboolean
tpu_results_have_places (const TpuResults *results)
{
  for (guint i = 0; i < results->inferences->len; i++) {
    if (g_array_index (results->inferences, TpuInference, i).scope.gives == TPU_GIVES_PLACES)
      return TRUE;
  }
  return results->objects->len > 0 || results->zones || results->lines || results->upstream;
}
