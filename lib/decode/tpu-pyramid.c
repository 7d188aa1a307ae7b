/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-pyramid.h"

static guint
count_cells (const TpuProbe *probe, guint stride)
{
  return tpu_grid_cells (probe->width, stride) * tpu_grid_cells (probe->height, stride);
}

/* Whether output @layer is the map at @stride: NCHW or NHWC as @planar says, perhaps with a
 * dimension for the anchors, or flattened to @per_cell rows for each cell. */
static gboolean
read_map (const TpuProbe *probe, guint layer, guint stride, gboolean planar, guint per_cell,
          TpuMapPart *run)
{
  const TpuShape *shape = &tpu_probe_layer (probe, layer)->shape;
  const guint cells = count_cells (probe, stride), channels = tpu_probe_size (probe, layer) / cells;
  const gint64 height = tpu_grid_cells (probe->height, stride);
  const gint64 width = tpu_grid_cells (probe->width, stride);
  const gint64 *dims = shape->dims, *sides = dims + (planar ? MAX (shape->rank, 2) - 2 : 1);

  *run = (TpuMapPart){ { layer, channels, planar, .width = channels }, .blocks = 1 };
  if (channels == 0 || channels > TPU_MAX_CLASSES || shape->rank > 5)
    return FALSE;
  if (shape->rank <= 3) {
    TpuField flat;

    run->field.planar = tpu_field_init (&flat, probe, layer, cells * per_cell) && flat.planar;
    return flat.width > 0 && (!flat.planar || per_cell == 1);
  }
  if (dims[0] != 1 || per_cell != 1)
    return FALSE;
  if (shape->rank == 5 && dims[2] == height && dims[3] == width) {
    *run = (TpuMapPart){ { layer, dims[4], FALSE, .width = dims[4] }, .blocks = dims[1] };
    return TRUE;
  }
  return sides[0] == height && sides[1] == width;
}

/* Gives each level its part of output @layer, if that has the cells of all. */
static gboolean
add_joined (TpuPyramid *self, const TpuProbe *probe, guint layer, guint counts[TPU_MAX_LEVELS])
{
  TpuMapPart run = { .blocks = 1, .spans = TRUE };
  guint total = 0;

  for (guint level = 0; level < self->n_levels; level++) {
    total += count_cells (probe, self->finest << level);
    if (counts[level] == TPU_MAX_RUNS)
      return FALSE;
  }
  if (!tpu_field_init (&run.field, probe, layer, total))
    return FALSE;
  for (guint level = 0; level < self->n_levels; level++) {
    self->runs[level][counts[level]++] = run;
    run.field.first_row += count_cells (probe, self->finest << level);
  }
  return TRUE;
}

/* A converter may shuffle the outputs, so each level is put in the order of the first. */
static gboolean
align_level (TpuPyramid *self, guint level)
{
  TpuMapPart *runs = self->runs[level];

  for (guint i = 0; i < self->n_runs; i++) {
    const TpuMapPart *wanted = &self->runs[0][i];
    guint at = i;
    TpuMapPart found;

    while (at < self->n_runs &&
           (runs[at].field.width != wanted->field.width || runs[at].blocks != wanted->blocks ||
            runs[at].spans != wanted->spans))
      at++;
    if (at == self->n_runs)
      return FALSE;
    for (found = runs[at]; at > i; at--)
      runs[at] = runs[at - 1];
    runs[i] = found;
  }
  return TRUE;
}

/* Whether the outputs fit the strides and the anchors that @self has. */
static gboolean
sort_outputs (TpuPyramid *self, TpuProbe *probe, gboolean planar)
{
  guint counts[TPU_MAX_LEVELS] = { 0 };

  for (guint layer = 0; layer < probe->outputs->len; layer++) {
    guint level = 0;
    TpuMapPart run;

    while (level < self->n_levels &&
           !read_map (probe, layer, self->finest << level, planar, self->n_anchors, &run))
      level++;
    if (level < self->n_levels && counts[level] < TPU_MAX_RUNS)
      self->runs[level][counts[level]++] = run;
    else if (!(self->n_anchors == 1 && add_joined (self, probe, layer, counts)) &&
             (self->prototypes.count > 0 ||
              !tpu_head_find_prototypes (probe, layer, &self->prototypes)))
      return FALSE;
  }
  self->n_runs = counts[0];
  for (guint level = 1; level < self->n_levels; level++) {
    if (counts[level] != self->n_runs || !align_level (self, level))
      return FALSE;
  }
  if (self->n_runs > 0)
    self->n_anchors *= self->runs[0][0].blocks;
  return self->n_runs > 0;
}

gboolean
tpu_pyramid_find (TpuPyramid *pyramid, TpuProbe *probe)
{
  static const guint8 strides[][2] = { { 8, 3 }, { 8, 4 }, { 8, 5 }, { 4, 4 },
                                       { 4, 5 }, { 4, 3 }, { 8, 2 }, { 16, 2 } };

  /* [1,80,80,80] is both NCHW and NHWC, so the outputs are taken to be all of one kind. */
  for (guint i = 0; i < 3 * G_N_ELEMENTS (strides); i++) {
    *pyramid = (TpuPyramid){ .finest = strides[i / 3][0],
                             .n_levels = strides[i / 3][1],
                             .n_anchors = i % 3 == 2 ? 2 : 1 };
    if (sort_outputs (pyramid, probe, i % 3 == 1 ? !probe->planar : probe->planar))
      return TRUE;
  }
  return FALSE;
}

gboolean
tpu_pyramid_cut (const TpuPyramid *pyramid, const TpuProbe *probe, guint level, guint anchor,
                 TpuSection *section, TpuField runs[TPU_MAX_RUNS])
{
  *section = tpu_section_of_map (probe, pyramid->finest << level);
  for (guint i = 0; i < pyramid->n_runs; i++) {
    const TpuMapPart *run = &pyramid->runs[level][i];

    runs[i] = run->field;
    if (run->blocks == pyramid->n_anchors) {
      runs[i].first_row += anchor * section->rows;
    } else if (run->blocks == 1 && run->field.width % pyramid->n_anchors == 0) {
      runs[i].width /= pyramid->n_anchors;
      runs[i].first = anchor * runs[i].width;
    } else {
      return FALSE;
    }
  }
  return TRUE;
}
