/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The YuNet face detector: class, objectness, box and landmark layers at each of three strides. */

#include "decode/tpu-family.h"
#include "decode/tpu-grid.h"

#define N_LEVELS 3
#define N_KEYPOINTS 5

enum {
  CLASS,
  OBJECTNESS,
  BOX,
  KEYPOINTS,
  N_PARTS
};

static const struct {
  const gchar *prefix;
  guint columns;
} parts[] = { { "cls", 1 }, { "obj", 1 }, { "bbox", 4 }, { "kps", 2 * N_KEYPOINTS } };

typedef struct {
  TpuGrid grids[N_LEVELS];
  guint layers[N_LEVELS][N_PARTS];
} Yunet;

/* A converter may drop the names. Class and objectness are only multiplied, so may be swapped. */
static gboolean
find_layer (const TpuProbe *probe, Yunet *self, guint level, guint part)
{
  g_autofree gchar *name =
      g_strdup_printf ("%s_%u", parts[part].prefix, self->grids[level].levels[0].stride);
  gint named = tpu_layers_find (probe->outputs, name);

  for (guint i = 0; i < probe->outputs->len; i++) {
    guint rows, columns;

    if ((named >= 0 ? (gint) i == named : probe->outputs->len == N_LEVELS * N_PARTS) &&
        tpu_probe_is_matrix (probe, i, &rows, &columns) && columns == parts[part].columns &&
        rows == tpu_grid_count (&self->grids[level]) &&
        (part != OBJECTNESS || i != self->layers[level][CLASS])) {
      self->layers[level][part] = i;
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  static const gchar *const names[] = { "right_eye", "left_eye", "nose", "right_mouth",
                                        "left_mouth" };
  Yunet *self = plan->state;

  for (guint level = 0; level < N_LEVELS; level++) {
    self->grids[level] = (TpuGrid){ probe->width, probe->height, { { 8U << level, 1 } } };
    for (guint part = 0; part < N_PARTS; part++) {
      if (!find_layer (probe, self, level, part))
        return FALSE;
    }
  }
  plan->convention = (TpuConvention){
    .fit = TPU_FIT_LETTERBOX, .top_left = TRUE, .order = TPU_ORDER_BGR, .side = 640
  };
  tpu_plan_normalise (plan, 0, 1);
  plan->n_classes = 1;
  plan->n_keypoints = N_KEYPOINTS;
  plan->keypoint_names = names;
  plan->box_units = TPU_UNITS_PIXELS;
  plan->threshold = 0.5f;
  plan->iou_threshold = 0.3f;
  return TRUE;
}

static TpuTable
get_part (const TpuDecoding *decoding, const Yunet *self, guint level, guint part)
{
  return tpu_table_of (decoding->outputs[self->layers[level][part]], parts[part].columns, FALSE);
}

static void
propose_level (TpuDecoding *decoding, const Yunet *self, guint level)
{
  TpuTable classes = get_part (decoding, self, level, CLASS),
           boxes = get_part (decoding, self, level, BOX);
  TpuTable objectness = get_part (decoding, self, level, OBJECTNESS);
  TpuScan scan;
  guint row;

  tpu_scan_init (&scan, &objectness, 0, 1, decoding->threshold * decoding->threshold);
  while (tpu_scan_next (&scan, &row)) {
    TpuCell cell = tpu_grid_locate (&self->grids[level], row);

    tpu_decoding_propose (
        decoding, row * N_LEVELS + level, 0,
        sqrtf (tpu_table_get (&classes, row, 0) * tpu_table_get (&objectness, row, 0)),
        tpu_box_from_centre ((cell.x + tpu_table_get (&boxes, row, 0)) * cell.stride,
                             (cell.y + tpu_table_get (&boxes, row, 1)) * cell.stride,
                             expf (tpu_table_get (&boxes, row, 2)) * cell.stride,
                             expf (tpu_table_get (&boxes, row, 3)) * cell.stride));
  }
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const Yunet *self = state;

  for (guint level = 0; level < N_LEVELS; level++)
    propose_level (decoding, self, level);
  tpu_decoding_add_objects (decoding);

  for (guint i = 0; i < decoding->candidates->len; i++) {
    guint place;
    TpuObject *object = tpu_decoding_get_object (decoding, i, &place);
    guint level = place % N_LEVELS, row = place / N_LEVELS;
    TpuTable points = get_part (decoding, self, level, KEYPOINTS);
    TpuCell cell = tpu_grid_locate (&self->grids[level], row);

    for (guint k = 0; object && k < N_KEYPOINTS; k++)
      tpu_decoding_set_keypoint (
          decoding, object, k, (cell.x + tpu_table_get (&points, row, 2 * k)) * cell.stride,
          (cell.y + tpu_table_get (&points, row, 2 * k + 1)) * cell.stride, NAN);
  }
}

const TpuFamily tpu_family_yunet = {
  .name = "yunet",
  .about = "YuNet faces: cls, obj, bbox and kps layers at strides 8, 16 and 32",
  .tasks = TPU_TASK_DETECT,
  .state_size = sizeof (Yunet),
  .match = match,
  .decode = decode,
};
