/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-view.h"

#include "convert/tpu-convert-rows.h"
#include "tpu-rect.h"

#include <math.h>
#include <string.h>

/* Keeps sizes within a guint, whatever the caps claim. */
#define MOST_ASPECT 1000.0f
/* A band of rows that is transposed fills whole cache lines of this size. */
#define CACHE_LINE 64
/* The rows of any other band. They stay in the nearest cache. */
#define FLIPPED_ROWS 2

/* Returns: @spec for the input before it is turned */
static TpuConvertSpec
get_lying_spec (const TpuView *view)
{
  TpuConvertSpec spec = view->spec;

  if (view->turn & TPU_TURN_TRANSPOSE) {
    spec.width = view->spec.height;
    spec.height = view->spec.width;
  }
  return spec;
}

/* Returns: where @box, in a picture of @width by @height, lies once that is turned */
static TpuBox
turn_box (TpuTurn turn, const TpuBox *box, gfloat width, gfloat height)
{
  const TpuTransform transform = tpu_transform_from_turn (turn, width, height);

  return tpu_transform_box (&transform, box);
}

TpuSize
tpu_view_measure (const TpuRect *region, TpuTurn turn, gfloat pixel_aspect)
{
  gfloat aspect = CLAMP (pixel_aspect, 1 / MOST_ASPECT, MOST_ASPECT);
  guint width = roundf (region->width * MAX (aspect, 1));
  guint height = roundf (region->height / MIN (aspect, 1));

  return turn & TPU_TURN_TRANSPOSE ? (TpuSize){ height, width } : (TpuSize){ width, height };
}

TpuView
tpu_view_make (const TpuConvertSpec *spec, const TpuRect *region, TpuTurn turn, gfloat pixel_aspect)
{
  const TpuSize size = tpu_view_measure (region, TPU_TURN_NONE, pixel_aspect);
  const TpuBox shown = { 0, 0, size.width, size.height };
  const TpuBox upright = turn_box (turn, &shown, shown.width, shown.height);
  TpuPlacement fitted = tpu_convert_place (spec, &(TpuRect){ 0, 0, upright.width, upright.height });
  TpuBox source = tpu_rect_to_box (&fitted.source), target = tpu_rect_to_box (&fitted.target);
  gfloat scale_x = region->width / shown.width, scale_y = region->height / shown.height;

  source = turn_box (tpu_turn_invert (turn), &source, upright.width, upright.height);
  target = turn_box (tpu_turn_invert (turn), &target, spec->width, spec->height);
  source = (TpuBox){ region->x + source.x * scale_x, region->y + source.y * scale_y,
                     source.width * scale_x, source.height * scale_y };
  return (TpuView){ *spec, turn,
                    .placement = { tpu_rect_from_box (&source, region),
                                   { target.x, target.y, target.width, target.height } } };
}

TpuView
tpu_view_make_warped (const TpuConvertSpec *spec, const TpuAlignment *alignment, gfloat margin,
                      const TpuRect *area, const TpuRect *bounds, TpuTurn turn, gfloat pixel_aspect)
{
  const gfloat aspect = CLAMP (pixel_aspect, 1 / MOST_ASPECT, MOST_ASPECT);
  const TpuTransform to_square = { .xx = aspect, .yy = 1 };
  const TpuTransform turning = tpu_transform_from_turn (turn, 0, 0);
  const TpuTransform to_upright = tpu_transform_compose (&to_square, &turning);
  TpuBox picture = { 0, 0, spec->width, spec->height }, source, target;
  TpuTransform warp = tpu_alignment_straighten (alignment, &to_upright, margin, &picture), step;
  TpuPlacement fitted = { .source = { 0, 0, MIN (picture.width, G_MAXINT32),
                                      MIN (picture.height, G_MAXINT32) } };

  /* The template of a face says all about its place, so nothing is cropped or added. */
  fitted.target = fitted.source;
  if (alignment->kind == TPU_ALIGN_CORNERS)
    fitted = tpu_convert_place (spec, &fitted.source);
  source = tpu_rect_to_box (&fitted.source);
  target = tpu_rect_to_box (&fitted.target);
  step = tpu_transform_from_boxes (&target, &source);
  warp = tpu_transform_compose (&step, &warp);
  tpu_transform_invert (&to_upright, &step);
  warp = tpu_transform_compose (&warp, &step);
  warp.x0 += area->x;
  warp.y0 += area->y;

  /* Half a pixel more on each side, so that rounding leaves nothing out. */
  source = tpu_transform_box (&warp, &target);
  source =
      (TpuBox){ source.x - 0.49f, source.y - 0.49f, source.width + 0.98f, source.height + 0.98f };
  return (TpuView){
    .spec = *spec,
    .placement = { tpu_rect_from_box (&source, bounds), fitted.target },
    .is_warped = TRUE,
    /* Past the frame, publishers of text models repeat its edge, and those of faces use black. */
    .warp = { warp.xx, warp.xy, warp.x0, warp.yx, warp.yy, warp.y0, *bounds,
              alignment->kind == TPU_ALIGN_CORNERS },
  };
}

gboolean
tpu_view_equal (const TpuView *a, const TpuView *b)
{
  /* A float that differs only in its bits costs no more than a conversion. */
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
  return memcmp (a, b, sizeof *a) == 0;
}

TpuBox
tpu_view_get_picture (const TpuView *view)
{
  const TpuConvertSpec lying = get_lying_spec (view);
  const TpuBox target = tpu_rect_to_box (&view->placement.target);

  return turn_box (view->turn, &target, lying.width, lying.height);
}

static TpuConverter *
get_converter (void)
{
  static GPrivate key = G_PRIVATE_INIT ((GDestroyNotify) tpu_converter_free);

  if (!g_private_get (&key))
    g_private_set (&key, tpu_converter_new ());
  return g_private_get (&key);
}

/* Converts a band of rows at a time, and turns it into its place while it is in the cache. Turning
 * the tensor, not the frame, leaves the frame to be read in row order. */
static void
convert_turned (const TpuView *view, const TpuImage *image, guint8 *tensor)
{
  const TpuConvertSpec spec = get_lying_spec (view);
  const TpuRect *target = &view->placement.target;
  const guint n_planes = spec.planar ? spec.channels : 1;
  const gsize value_size = tpu_data_type_size (spec.type);
  const gsize cell_size = value_size * spec.channels / n_planes;
  const gsize row_size = cell_size * view->spec.width, plane_size = row_size * view->spec.height;
  const guint most = view->turn & TPU_TURN_TRANSPOSE ? CACHE_LINE / value_size : FLIPPED_ROWS;
  /* An odd number of cache lines, or a column of the band would compete for a few of them. */
  TpuTargetRows band = { .row_size =
                             ((cell_size * target->width / CACHE_LINE + 1) | 1) * CACHE_LINE };

  band.plane_size = band.row_size * most;
  band.data = g_aligned_alloc (n_planes, band.plane_size, CACHE_LINE);
  for (; band.first < target->height; band.first += band.count) {
    guint y = target->y + band.first;
    TpuBox place;

    band.count = MIN (most - y % most, target->height - band.first);
    place = turn_box (view->turn, &(TpuBox){ target->x, y, target->width, band.count }, spec.width,
                      spec.height);
    tpu_converter_write_rows (get_converter (), image, &spec, &view->placement, &band);
    for (guint i = 0; i < n_planes; i++)
      tpu_turn_rows (view->turn, band.data + i * band.plane_size, band.row_size,
                     tensor + i * plane_size + (gsize) place.y * row_size +
                         (gsize) place.x * cell_size,
                     row_size, target->width, band.count, cell_size);
  }
  g_aligned_free (band.data);
}

/* Returns: (transfer full) (nullable) */
static TpuTensor *
convert_warped (const TpuView *view, const TpuImage *image, const TpuLayer *layer,
                TpuTensorPool *pool, GError **error)
{
  TpuTensor *tensor = tpu_tensor_new (pool, layer, NULL, error);

  if (tensor)
    tpu_converter_warp (get_converter (), image, &view->spec, &view->warp, &view->placement.target,
                        tensor->data);
  return tensor;
}

TpuTensor *
tpu_view_convert (const TpuView *view, const TpuImage *image, const TpuLayer *layer,
                  TpuTensorPool *pool, GError **error)
{
  const TpuBox picture = tpu_view_get_picture (view);
  const struct {
    TpuConvertSpec spec;
    TpuRect target;
  } bars = { view->spec, { picture.x, picture.y, picture.width, picture.height } };
  gboolean has_bars;
  TpuTensor *tensor;

  G_STATIC_ASSERT (sizeof bars <= TPU_TENSOR_MAX_KEY);
  if (view->is_warped)
    return convert_warped (view, image, layer, pool, error);
  if (!(tensor = tpu_tensor_new_for_key (pool, layer, NULL, &bars, sizeof bars, &has_bars, error)))
    return NULL;
  if (!has_bars)
    tpu_converter_write_bars (get_converter (), image, &view->spec, &bars.target, tensor->data);
  if (view->turn == TPU_TURN_NONE)
    tpu_converter_run_keeping_bars (get_converter (), image, &view->spec, &view->placement,
                                    tensor->data);
  else
    convert_turned (view, image, tensor->data);
  tpu_tensor_set_key (tensor, &bars, sizeof bars);
  return tensor;
}

TpuBox
tpu_view_get_outer_box (const TpuView *view, const TpuRect *area)
{
  TpuBox shown = tpu_rect_to_box (&view->placement.source);

  shown.x -= area->x;
  shown.y -= area->y;
  return shown;
}

TpuTransform
tpu_view_get_transform (const TpuView *view, const TpuRect *area)
{
  const TpuBox in_input = tpu_rect_to_box (&view->placement.target);
  const TpuBox in_frame = tpu_view_get_outer_box (view, area);
  const TpuTransform unturn =
      tpu_transform_from_turn (tpu_turn_invert (view->turn), view->spec.width, view->spec.height);
  const TpuTransform to_frame = tpu_transform_from_boxes (&in_input, &in_frame);
  const TpuWarp *warp = &view->warp;

  if (view->is_warped)
    return (TpuTransform){ warp->xx, warp->xy, (gdouble) warp->x0 - area->x,
                           warp->yx, warp->yy, (gdouble) warp->y0 - area->y };
  return tpu_transform_compose (&unturn, &to_frame);
}

TpuBox
tpu_view_get_inner_box (const TpuView *view, const TpuRect *area)
{
  const TpuTransform to_frame = tpu_view_get_transform (view, area);
  const TpuBox outer = tpu_view_get_outer_box (view, area), picture = tpu_view_get_picture (view);
  TpuBox around = tpu_transform_box (&to_frame, &picture), back;
  TpuTransform to_input;

  if (!view->is_warped)
    return outer;
  if (!tpu_transform_invert (&to_frame, &to_input))
    return (TpuBox){ 0 };
  /* The box around the picture shrinks about its centre until it fits. */
  back = tpu_transform_box (&to_input, &around);
  around = tpu_box_grow (&around,
                         (MIN (picture.width / back.width, picture.height / back.height) - 1) / 2);
  return tpu_box_intersect (&around, &outer);
}

/* A box that is upright in a warped input is turned in the frame, so it gets corners. The bars are
 * cut off first, since they too lie within the upright box around the warp.
 * Returns: (transfer full) */
static TpuResults *
prepare_for_warp (const TpuView *view, const TpuResults *found)
{
  TpuResults *ready = tpu_results_new (found->width, found->height);
  const TpuBox picture = tpu_view_get_picture (view);

  tpu_results_merge (ready, found, &TPU_TRANSFORM_IDENTITY, &picture);
  for (guint i = 0; i < ready->objects->len; i++) {
    TpuObject *object = &g_array_index (ready->objects, TpuObject, i);

    object->corners = tpu_object_get_outline (object);
    object->has_corners = TRUE;
  }
  return ready;
}

TpuResults *
tpu_view_map_results (const TpuView *view, const TpuResults *found, const TpuRect *area)
{
  TpuResults *results = tpu_results_new (area->width, area->height);
  const TpuTransform to_frame = tpu_view_get_transform (view, area);
  const TpuBox shown = tpu_view_get_outer_box (view, area);
  g_autoptr (TpuResults) ready = view->is_warped ? prepare_for_warp (view, found) : NULL;

  tpu_results_merge (results, ready ? ready : found, &to_frame, &shown);
  return results;
}
