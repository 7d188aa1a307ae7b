/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Semantic segmentation: a map of scores for each class, of one probability, or of classes. */

#include "decode/tpu-family.h"

/* A map coarser than this is more likely a detector's. */
#define MAX_STRIDE 8

#define MAX_CLASSES 4096
#define NO_CLASS MAX_CLASSES

typedef struct {
  TpuMapShape shape;
  gboolean indexed; /* each value is a class */
} Map;

static gboolean
read_shape (const TpuProbe *probe, Map *map)
{
  const TpuLayer *layer = tpu_probe_layer (probe, 0);
  const gint64 *dims = layer->shape.dims;
  TpuMapShape *shape = &map->shape;

  for (guint i = 0; i < 2; i++) {
    *shape = layer->shape.rank == 3 && dims[0] == 1
                 ? (TpuMapShape){ dims[2], dims[1], 1, FALSE }
                 : tpu_probe_read_map (probe, 0, probe->planar != (i > 0));
    map->indexed =
        shape->channels == 1 && !tpu_data_type_is_float (layer->type) && !(layer->scale > 0);
    if (shape->channels > 0 &&
        tpu_probe_covers_input (probe, (TpuSize){ shape->width, shape->height }) &&
        (probe->named || probe->width <= MAX_STRIDE * shape->width))
      return TRUE;
  }
  return FALSE;
}

static gboolean
sums_to_one (const TpuTable *sample)
{
  for (guint row = 0; row < sample->rows; row += sample->rows / 16 + 1) {
    gfloat sum = 0;

    for (guint i = 0; i < sample->columns; i++)
      sum += tpu_table_get (sample, row, i);
    if (!(fabsf (sum - 1) < 0.05f))
      return FALSE;
  }
  return TRUE;
}

/* Whether a map may be a segmentation although nothing says so. It must not look like a picture, a
 * depth map or a pose. */
static gboolean
looks_right (TpuProbe *probe, const TpuPlan *plan, const Map *map)
{
  TpuTable sample;

  if (map->indexed)
    return TRUE;
  if (map->shape.channels == 1)
    return plan->activation != TPU_ACTIVATION_SIGMOID &&
           !tpu_probe_is_called (probe, 0, "depth|disp");
  /* As many maps as a pose has points are probably its heat maps. */
  if (map->shape.channels != 3 && map->shape.channels != TPU_COCO_KEYPOINTS)
    return TRUE;
  return tpu_probe_sample (probe, 0, map->shape.channels, map->shape.planar, &sample) &&
         sums_to_one (&sample);
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  Map *map = plan->state;
  gboolean stated, floating;
  TpuTable sample;

  if (probe->outputs->len == 0 || !read_shape (probe, map) ||
      !tpu_probe_allows (probe, map->shape.channels, MAX_CLASSES, "classes in a segmentation"))
    return FALSE;
  /* Later outputs of the same shape are the auxiliary heads of training. */
  for (guint i = 1; i < probe->outputs->len; i++) {
    if (!tpu_shape_equal (&tpu_probe_layer (probe, i)->shape, &tpu_probe_layer (probe, 0)->shape))
      return FALSE;
  }
  tpu_plan_mark_read (plan, 0);
  stated = probe->named || probe->facts->task == TPU_TASK_SEGMENT || probe->n_labels > 0 ||
           plan->activation || tpu_probe_is_called (probe, 0, "seg|mask|logit|argmax");

  floating = map->shape.channels == 1 && !map->indexed && !plan->activation;
  if (floating && tpu_probe_sample (probe, 0, 1, FALSE, &sample)) {
    gboolean is_probability = tpu_table_is_within (&sample, 0, 1, -0.01f, 1.01f);

    /* Some converters cast the classes to float, and noise may be all background. */
    map->indexed =
        tpu_data_type_is_float (sample.type) && tpu_table_is_whole (&sample, 0) &&
        tpu_table_is_within (&sample, 0, 1, 0, MAX_CLASSES) &&
        (!is_probability || probe->n_labels > 2 || tpu_probe_is_called (probe, 0, "argmax"));
    if (!is_probability)
      plan->activation = TPU_ACTIVATION_SIGMOID;
  }
  if (!stated && !looks_right (probe, plan, map))
    return FALSE;

  plan->weak = TRUE;
  plan->n_classes = map->indexed ? probe->facts->n_classes : map->shape.channels;
  plan->background = plan->n_classes == 1 ? TPU_BACKGROUND_NONE : TPU_BACKGROUND_LIKELY;
  plan->threshold = 0.5f;
  plan->convention.varies = TRUE;
  if (!stated && !map->indexed)
    tpu_notes_add (plan->notes, FALSE,
                   "The model does not state its task: assumed decoder=segmentation, from the "
                   "shape of '%s'. Set decoder to change it.",
                   tpu_probe_layer (probe, 0)->name);
  return TRUE;
}

/* Writes the class of each of up to TPU_TABLE_BLOCK cells, or NO_CLASS. */
static void
classify (const TpuDecoding *decoding, const Map *map, const TpuTable *table, guint first,
          guint count, guint *classes)
{
  gfloat values[TPU_TABLE_BLOCK], cut;

  if (map->shape.channels > 1) {
    tpu_table_best_of_rows (table, first, count, classes);
    return;
  }
  tpu_table_read (table, first, count, 0, values);
  if (map->indexed) {
    for (guint i = 0; i < count; i++)
      classes[i] = values[i] >= 0 && values[i] < MAX_CLASSES ? (guint) values[i] : NO_CLASS;
    return;
  }
  cut = decoding->plan->activation == TPU_ACTIVATION_SIGMOID
            ? logf (decoding->usual_threshold / (1 - decoding->usual_threshold))
            : decoding->usual_threshold;
  for (guint i = 0; i < count; i++)
    classes[i] = values[i] > cut ? 0 : NO_CLASS;
}

/* Gives classes the values 1 to 255 as they appear. Cells of any more keep 0, for none. */
typedef struct {
  guint8 values[MAX_CLASSES + 1];
  guint classes[G_MAXUINT8 + 1];
  guint count;
} Palette;

static guint8
palette_get (Palette *palette, guint class_index)
{
  if (G_UNLIKELY (!palette->values[class_index]) && class_index != NO_CLASS &&
      palette->count < G_MAXUINT8) {
    palette->values[class_index] = ++palette->count;
    palette->classes[palette->count] = class_index;
  }
  return palette->values[class_index];
}

/* Returns: the first cell whose centre is at or past @position */
static guint
to_cell (gfloat position, guint pixels, guint cells)
{
  gfloat cell = ceilf (position * cells / pixels - 0.5f);

  return cell > 0 ? MIN (cell, cells) : 0;
}

static void
add_segments (TpuDecoding *decoding, const TpuMask *mask, const Palette *palette)
{
  const TpuBox *picture = &decoding->picture;
  const guint8 *cells = g_bytes_get_data (mask->cells, NULL);
  guint left = to_cell (picture->x, decoding->results->width, mask->width);
  guint right = to_cell (picture->x + picture->width, decoding->results->width, mask->width);
  guint top = to_cell (picture->y, decoding->results->height, mask->height);
  guint bottom = to_cell (picture->y + picture->height, decoding->results->height, mask->height);
  g_autoptr (GArray) segments = g_array_new (FALSE, FALSE, sizeof (TpuSegment));
  guint counts[G_MAXUINT8 + 1] = { 0 };

  for (guint y = top; y < bottom; y++) {
    for (guint x = left; x < right; x++)
      counts[cells[y * mask->width + x]]++;
  }
  for (guint value = 1; value <= palette->count; value++) {
    TpuSegment segment = { .mask = *mask, .value = value };

    if (counts[value] == 0)
      continue;
    segment.what = tpu_decoding_class (decoding, palette->classes[value],
                                       (gfloat) counts[value] / ((right - left) * (bottom - top)));
    if (tpu_label_is_background (segment.what.label))
      continue;
    if (tpu_selection_wants_class (decoding->selection, &segment.what)) {
      g_array_append_val (segments, segment);
    } else {
      const TpuBox bounds = tpu_mask_get_bounds (mask, value);

      tpu_decoding_leave_out (decoding, &segment.what, &bounds);
    }
  }
  tpu_decoding_keep_top (decoding, segments);
  tpu_decoding_add_attribute (decoding, TPU_ATTRIBUTE_SEGMENTS, segments);
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const Map *map = state;
  TpuTable table = tpu_table_of (decoding->outputs[0], map->shape.channels, map->shape.planar);
  guint8 *cells = g_malloc (table.rows);
  g_autoptr (GBytes) bytes = g_bytes_new_take (cells, table.rows);
  TpuMask mask = { bytes,
                   map->shape.width,
                   map->shape.height,
                   { 0, 0, decoding->results->width, decoding->results->height } };
  Palette palette = { 0 };

  for (guint first = 0; first < table.rows; first += TPU_TABLE_BLOCK) {
    guint count = MIN (table.rows - first, TPU_TABLE_BLOCK), classes[TPU_TABLE_BLOCK];

    classify (decoding, map, &table, first, count, classes);
    for (guint i = 0; i < count; i++)
      cells[first + i] = palette_get (&palette, classes[i]);
  }
  add_segments (decoding, &mask, &palette);
}

const TpuFamily tpu_family_segmentation = {
  .name = "segmentation",
  .about = "Semantic segmentation: a map of classes, of their scores, or of one probability",
  .tasks = TPU_TASK_SEGMENT,
  .flags = TPU_FAMILY_RANKS_CHANNELS | TPU_FAMILY_SEGMENTS,
  .state_size = sizeof (Map),
  .match = match,
  .decode = decode,
};
