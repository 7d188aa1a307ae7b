/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-maps.h"

#include "tpu-yolo.h"

#include <string.h>

/* The bins of a distance in YOLOv8. */
#define YOLO_BINS 16
#define MOST_BINS 64

/* The columns of the first anchor of the finest map, from which the layout is guessed. */
typedef struct {
  TpuProbe *probe;
  TpuHead *head;
  const TpuPyramid *pyramid;
  TpuField runs[TPU_MAX_RUNS];
  guint n_runs, rows;
} Level;

TpuLook
tpu_maps_look (TpuProbe *probe, const TpuField *field, guint rows)
{
  TpuTable sample;

  if (!tpu_field_sample (field, probe, rows, &sample))
    return TPU_LOOK_VALUES;
  if (tpu_table_is_within (&sample, 0, sample.columns, -0.001f, 1.001f))
    return TPU_LOOK_PROBABILITIES;
  for (guint column = 0; column < sample.columns; column++) {
    if (!(tpu_table_get_mean (&sample, column) < -1))
      return TPU_LOOK_VALUES;
  }
  return TPU_LOOK_LOGITS;
}

/* Returns: the look of @width columns of @run, from @first. They count as probabilities only if
 * they look so in every map. */
static TpuLook
look_in (const Level *level, guint run, guint first, guint width)
{
  TpuLook look = TPU_LOOK_PROBABILITIES;

  for (guint i = 0; look == TPU_LOOK_PROBABILITIES && i < level->pyramid->n_levels; i++) {
    TpuField runs[TPU_MAX_RUNS];
    TpuSection section;

    tpu_pyramid_cut (level->pyramid, level->probe, i, 0, &section, runs);
    runs[run].first += first;
    runs[run].width = width;
    look = tpu_maps_look (level->probe, &runs[run], section.rows);
  }
  return look;
}

static TpuLook
look_at (const Level *level, guint run)
{
  return look_in (level, run, 0, level->runs[run].width);
}

/* Returns: the bins of each distance in a box of @width columns, 1 for none, or 0 if it is no box
 */
static guint
count_bins (const Level *level, guint width)
{
  const guint stated = level->probe->facts->head.bins, bins = width / 4;

  if (width % 4 != 0)
    return 0;
  if (stated)
    return bins == stated ? bins : 0;
  return bins == 1 || bins == 8 || bins == 11 || bins == YOLO_BINS || bins == 17 ? bins : 0;
}

static void
set_parts (TpuPart *parts, TpuPart first, TpuPart second, TpuPart third)
{
  parts[0] = first;
  parts[1] = second;
  parts[2] = third;
}

/* Whether the maps look like YOLOv5's. Either every column has been through a sigmoid, or each of
 * the three anchors has an objectness that looks like a logit and a centre that does not. */
static gboolean
has_three_anchors (const Level *level)
{
  const guint width = level->runs[0].width, each = width / 3;
  gboolean has = width % 3 == 0 && each > 5;

  if (has && look_in (level, 0, 0, width) == TPU_LOOK_PROBABILITIES)
    return TRUE;
  for (guint first = 0; has && first < width; first += each)
    has = look_in (level, 0, first + 4, 1) == TPU_LOOK_LOGITS &&
          look_in (level, 0, first, 1) != TPU_LOOK_LOGITS &&
          look_in (level, 0, first + 1, 1) != TPU_LOOK_LOGITS;
  return has;
}

/* Whether the one joined layer is that of a YOLO whose boxes are decoded already. Without this
 * test, its boxes in 0..1 would pass for NanoDet's scores, and its keypoints or mask weights for
 * bins. */
static gboolean
is_decoded (const Level *level)
{
  const TpuProbe *probe = level->probe;
  const TpuGrid finest = { probe->width, probe->height, { { level->pyramid->finest, 1 } } };
  TpuTable sample;

  return level->pyramid->runs[0][0].spans &&
         (probe->facts->ultralytics || level->head->prototypes.count > 0 ||
          (tpu_field_sample (level->runs, level->probe, level->rows, &sample) &&
           sample.columns > 1 && tpu_yolo_follows_grid (&sample, &finest)));
}

/* Splits the first run, which has both the box and the scores. Returns: how many parts it has */
static guint
split_run (const Level *level, TpuPart *parts)
{
  const guint width = level->runs[0].width;
  TpuHead *head = level->head;

  head->coding = TPU_CODING_DISTANCES;
  for (guint box = 8; box < width && box <= 4 * MOST_BINS; box += 4) {
    if (!(head->bins = count_bins (level, box)))
      continue;
    /* NanoDet has the scores first. */
    if (head->bins != YOLO_BINS && look_in (level, 0, 0, width - box) == TPU_LOOK_PROBABILITIES &&
        look_in (level, 0, width - box, head->bins) != TPU_LOOK_PROBABILITIES) {
      set_parts (parts, TPU_PART_SCORES, TPU_PART_BOX, TPU_PART_NONE);
      return 2;
    }
  }
  head->bins = 0;
  /* This is YOLOX's layout. If one layer has all strides, decoder=yolox reads it instead. */
  if (width > 5 && !level->pyramid->runs[0][0].spans &&
      look_in (level, 0, 0, 4) == TPU_LOOK_VALUES &&
      look_in (level, 0, 4, width - 4) == TPU_LOOK_PROBABILITIES) {
    head->coding = TPU_CODING_EXPONENTIAL;
    set_parts (parts, TPU_PART_BOX, TPU_PART_OBJECTNESS, TPU_PART_SCORES);
    return 3;
  }
  head->bins = level->probe->facts->head.bins ? level->probe->facts->head.bins : YOLO_BINS;
  if (width <= 4 * head->bins || look_in (level, 0, width - 1, 1) == TPU_LOOK_VALUES ||
      look_in (level, 0, 4 * head->bins, width - 4 * head->bins) == TPU_LOOK_VALUES)
    return 0;
  for (guint side = 0; side < 4; side++) {
    if (look_in (level, 0, side * head->bins, head->bins) != TPU_LOOK_VALUES)
      return 0;
  }
  set_parts (parts, TPU_PART_BOX, TPU_PART_SCORES, TPU_PART_NONE);
  return 2;
}

/* Returns: the run that has only boxes, or -1 if there is none, or nothing tells two apart */
static gint
find_boxes (const Level *level)
{
  gint found = -1, best = 0;

  for (guint i = 0; i < level->n_runs; i++) {
    const TpuField *run = &level->runs[i];
    gint merit;

    if (!count_bins (level, run->width))
      continue;
    merit = 1 + (run->width != level->head->prototypes.count) +
            2 * tpu_probe_is_called (level->probe, run->layer, "box|dis_|reg|cv2") +
            4 * (look_at (level, i) == TPU_LOOK_VALUES);
    found = merit > best ? (gint) i : merit == best ? -1 : found;
    best = MAX (best, merit);
  }
  return found;
}

/* Rockchip's exports add the sum of the scores, cut off at 1, to skip cells by. */
static gboolean
is_sum (const Level *level, const TpuField *single, const TpuField *scores)
{
  TpuTable sums, table;

  if (tpu_maps_look (level->probe, single, level->rows) != TPU_LOOK_PROBABILITIES ||
      !tpu_field_sample (single, level->probe, level->rows, &sums) ||
      !tpu_field_sample (scores, level->probe, level->rows, &table))
    return FALSE;
  for (guint row = 0; row < table.rows; row++) {
    gfloat sum = 0;

    for (guint column = 0; column < table.columns; column++)
      sum += tpu_table_get (&table, row, column);
    if (!(fabsf (MIN (sum, 1) - tpu_table_get (&sums, row, 0)) <=
          0.01f + tpu_table_step (&sums) + table.columns * tpu_table_step (&table)))
      return FALSE;
  }
  return TRUE;
}

/* Whether the run @wide has keypoints, beside the @single score of a model with one class. If not,
 * it has the scores, and @single is their sum, an objectness or an angle. */
static gboolean
are_keypoints (const Level *level, guint wide, guint single)
{
  const TpuLook look = look_at (level, wide), other = look_at (level, single);

  if (level->runs[wide].width == 1 || level->probe->facts->task == TPU_TASK_ORIENTED)
    return FALSE;
  if (level->pyramid->n_anchors > 1)
    return TRUE;
  /* A model with an objectness is not trained to keep its class logits low on the background, so
   * there they may look like any values. */
  return level->head->bins > 1 ? look != other && look != TPU_LOOK_LOGITS
                               : look == TPU_LOOK_VALUES && other == TPU_LOOK_PROBABILITIES;
}

/* Names the runs from @first that have no part in @parts yet. The scores are one of them, unless
 * @has_scores. */
static gboolean
name_runs (const Level *level, guint first, gboolean has_scores, TpuPart *parts, guint *keypoints)
{
  TpuHead *head = level->head;
  gint single = -1, wide = -1, weights = -1;

  for (guint i = level->n_runs; i-- > first && weights < 0;) {
    if (!parts[i] && level->runs[i].width == head->prototypes.count)
      parts[weights = (gint) i] = TPU_PART_WEIGHTS;
  }
  for (guint i = first; i < level->n_runs; i++) {
    const TpuField *run = &level->runs[i];
    const gboolean spans = level->pyramid->runs[0][i].spans && !level->pyramid->runs[0][0].spans;

    if (parts[i])
      continue;
    if (run->width == 1 && spans && head->bins > 1)
      parts[i] = TPU_PART_ANGLE;
    else if (run->width == 1 && single < 0)
      single = (gint) i;
    else if (wide < 0)
      wide = (gint) i;
    else
      return FALSE;
  }
  if (wide >= 0 && (has_scores || (single >= 0 && are_keypoints (level, wide, single)))) {
    parts[wide] = TPU_PART_KEYPOINTS;
    *keypoints = level->runs[wide].width;
    wide = -1;
  }
  if (has_scores || (single < 0 && wide < 0))
    return has_scores && single < 0 && wide < 0;
  if (single < 0 || wide < 0) {
    parts[MAX (single, wide)] = TPU_PART_SCORES;
    return TRUE;
  }
  parts[wide] = TPU_PART_SCORES;
  if (level->probe->facts->task == TPU_TASK_ORIENTED) {
    const gboolean swaps = level->runs[wide].width == 1;

    parts[swaps ? wide : single] = TPU_PART_ANGLE;
    parts[swaps ? single : wide] = TPU_PART_SCORES;
    return TRUE;
  }
  if (is_sum (level, &level->runs[single], &level->runs[wide])) {
    parts[single] = TPU_PART_SKIP;
    return TRUE;
  }
  parts[single] = TPU_PART_OBJECTNESS;
  head->coding = TPU_CODING_EXPONENTIAL;
  return head->bins <= 1;
}

static gboolean
level_init (Level *level, TpuProbe *probe, const TpuPyramid *pyramid, TpuHead *head)
{
  TpuSection section;

  *level = (Level){ .probe = probe, .head = head, .pyramid = pyramid, .n_runs = pyramid->n_runs };
  if (!tpu_pyramid_cut (pyramid, probe, 0, 0, &section, level->runs))
    return FALSE;
  level->rows = section.rows;
  return TRUE;
}

/* SCRFD has two anchors in each cell, so as maps it has 2 scores, 8 distances and perhaps points.
 */
static gboolean
has_two_anchors (const TpuPyramid *pyramid)
{
  guint seen = 0;

  for (guint i = 0; i < pyramid->n_runs; i++) {
    const guint width = pyramid->runs[0][i].field.width;

    seen |= width == 2 ? 1 : width == 8 ? 2 : width == 20 ? 0 : 4;
  }
  return seen == 3;
}

gboolean
tpu_maps_guess (TpuProbe *probe, TpuPyramid *pyramid, TpuHead *head, TpuPart *parts,
                guint *keypoints)
{
  TpuPart others[TPU_MAX_RUNS] = { TPU_PART_NONE };
  guint count = 0;
  Level level;
  gint boxes;

  if (pyramid->n_anchors == 1 && has_two_anchors (pyramid))
    pyramid->n_anchors = 2;
  if (!level_init (&level, probe, pyramid, head))
    return FALSE;
  if (probe->facts->head.n_anchors > 0) {
    set_parts (parts, TPU_PART_BOX, TPU_PART_OBJECTNESS, TPU_PART_SCORES);
    if (probe->facts->n_keypoints > 0)
      set_parts (parts + 2, TPU_PART_KEYPOINTS, TPU_PART_SCORES, TPU_PART_NONE);
    else if (head->prototypes.count > 0)
      parts[3] = TPU_PART_WEIGHTS;
    return TRUE;
  }
  boxes = level.n_runs > 1 ? find_boxes (&level) : -1;
  if (boxes >= 0 && !(level.runs[boxes].width == head->prototypes.count && level.n_runs == 2)) {
    head->coding = TPU_CODING_DISTANCES;
    head->bins = count_bins (&level, level.runs[boxes].width);
    parts[boxes] = TPU_PART_BOX;
    return name_runs (&level, 0, FALSE, parts, keypoints);
  }
  if (pyramid->runs[0][0].blocks > 1 ||
      (!pyramid->runs[0][0].spans && has_three_anchors (&level))) {
    probe->hint = "They look like a YOLO's raw maps, which need anchors that the file does not "
                  "have: give anchors=yolov5, or the model's own, in a description, or export it "
                  "with its detection layer (--grid).";
    return FALSE;
  }
  if (is_decoded (&level) || !(count = split_run (&level, parts)) ||
      !name_runs (&level, 1, TRUE, others, keypoints))
    return FALSE;
  memcpy (parts + count, others + 1, (level.n_runs - 1) * sizeof *parts);
  return TRUE;
}
