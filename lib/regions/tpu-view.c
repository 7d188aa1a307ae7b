/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-view.h"

#include "tpu-rect.h"

#include <math.h>
#include <string.h>

/* Keeps sizes within a guint, whatever the caps claim. */
#define MOST_ASPECT 1000.0f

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
  return (TpuView){ *spec,
                    turn,
                    { tpu_rect_from_box (&source, region),
                      { target.x, target.y, target.width, target.height } } };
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

/* Returns: (transfer full) (nullable): the input before it is turned */
static TpuTensor *
convert_lying (const TpuConvertSpec *spec, const TpuPlacement *placement, const TpuImage *image,
               const TpuLayer *layer, TpuTensorPool *pool, GError **error)
{
  const struct {
    TpuConvertSpec spec;
    TpuRect target;
  } bars = { *spec, placement->target };
  gboolean has_bars;
  TpuTensor *tensor =
      tpu_tensor_new_for_key (pool, layer, NULL, &bars, sizeof bars, &has_bars, error);

  G_STATIC_ASSERT (sizeof bars <= TPU_TENSOR_MAX_KEY);
  if (!tensor)
    return NULL;
  if (has_bars)
    tpu_converter_run_keeping_bars (get_converter (), image, spec, placement, tensor->data);
  else
    tpu_converter_run (get_converter (), image, spec, placement, tensor->data);
  tpu_tensor_set_key (tensor, &bars, sizeof bars);
  return tensor;
}

TpuTensor *
tpu_view_convert (const TpuView *view, const TpuImage *image, const TpuLayer *layer,
                  TpuTensorPool *pool, GError **error)
{
  const TpuConvertSpec spec = get_lying_spec (view);
  guint n_planes = spec.planar ? spec.channels : 1;
  gsize cell_size = tpu_data_type_size (spec.type) * spec.channels / n_planes;
  gsize plane_size = cell_size * spec.width * spec.height;
  g_autoptr (TpuTensor) lying = convert_lying (&spec, &view->placement, image, layer, pool, error);
  TpuTensor *upright;

  if (!lying || view->turn == TPU_TURN_NONE)
    return g_steal_pointer (&lying);

  /* Turning the tensor, not the frame, leaves the frame to be read in row order. */
  upright = tpu_tensor_new (pool, layer, NULL, error);
  for (guint i = 0; upright && i < n_planes; i++)
    tpu_turn_grid (view->turn, (guint8 *) lying->data + i * plane_size,
                   (guint8 *) upright->data + i * plane_size, spec.width, spec.height, cell_size);
  return upright;
}

/* Returns: what @view shows, in pixels of the frame */
static TpuBox
get_shown (const TpuView *view, const TpuRect *area)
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
  const TpuBox in_frame = get_shown (view, area);
  const TpuTransform unturn =
      tpu_transform_from_turn (tpu_turn_invert (view->turn), view->spec.width, view->spec.height);
  const TpuTransform to_frame = tpu_transform_from_boxes (&in_input, &in_frame);

  return tpu_transform_compose (&unturn, &to_frame);
}

TpuResults *
tpu_view_map_results (const TpuView *view, const TpuResults *found, const TpuRect *area)
{
  TpuResults *results = tpu_results_new (area->width, area->height);
  const TpuTransform to_frame = tpu_view_get_transform (view, area);
  const TpuBox shown = get_shown (view, area);

  tpu_results_merge (results, found, &to_frame, &shown);
  return results;
}
