/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* MoveNet: y, x and score for each of 17 points. MultiPose adds a box and a score to each person.
 */

#include "decode/tpu-family.h"

#define POINT_COLUMNS (3 * TPU_COCO_KEYPOINTS)
#define MULTI_COLUMNS (POINT_COLUMNS + 5)
#define MULTI_PEOPLE 6

/* A single pose's box holds the points that score this much, and this much more on each side. */
#define SEEN 0.2f
#define MARGIN 0.1f

typedef struct {
  guint columns;
} MoveNet;

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  MoveNet *self = plan->state;
  guint rows, columns;

  if (probe->outputs->len != 1 || !tpu_probe_is_matrix (probe, 0, &rows, &columns))
    return FALSE;
  if (rows == TPU_COCO_KEYPOINTS && columns == 3)
    self->columns = POINT_COLUMNS;
  else if (columns == MULTI_COLUMNS && (rows == MULTI_PEOPLE || probe->named))
    self->columns = MULTI_COLUMNS;
  else
    return FALSE;

  plan->convention.fit = TPU_FIT_LETTERBOX;
  plan->convention.side = 256;
  tpu_plan_normalise (plan, 0, 1);
  plan->n_classes = 1;
  plan->n_keypoints = TPU_COCO_KEYPOINTS;
  plan->box_format = TPU_BOX_YXYX;
  plan->box_units = TPU_UNITS_RATIO;
  plan->threshold = 0.2f;
  return TRUE;
}

/* The model gives a pose whether or not anyone is there, so its score is the mean of its points'.
 */
static void
propose_single (TpuDecoding *decoding, const TpuTable *table)
{
  gfloat low[2] = { INFINITY, INFINITY }, high[2] = { -INFINITY, -INFINITY }, size[2], sum = 0;

  for (guint column = 0; column < POINT_COLUMNS; column += 3) {
    gfloat score = tpu_table_get (table, 0, column + 2);

    sum += score > 0 ? score : 0;
    for (guint axis = 0; axis < 2 && score >= MIN (SEEN, decoding->threshold); axis++) {
      low[axis] = fminf (low[axis], tpu_table_get (table, 0, column + axis));
      high[axis] = fmaxf (high[axis], tpu_table_get (table, 0, column + axis));
    }
  }
  for (guint axis = 0; axis < 2; axis++)
    size[axis] = MAX ((high[axis] - low[axis]) * (1 + 2 * MARGIN), 0.01f);
  tpu_decoding_propose (
      decoding, 0, 0, sum / TPU_COCO_KEYPOINTS,
      tpu_box_from_centre ((low[1] + high[1]) / 2, (low[0] + high[0]) / 2, size[1], size[0]));
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  TpuTable table = tpu_table_of (decoding->outputs[0], ((const MoveNet *) state)->columns, FALSE);
  guint row;

  if (table.columns == POINT_COLUMNS)
    propose_single (decoding, &table);
  for (row = 0; table.columns == MULTI_COLUMNS && row < table.rows; row++)
    tpu_decoding_propose (decoding, row, 0, tpu_table_get (&table, row, MULTI_COLUMNS - 1),
                          tpu_decoding_read_box (decoding, &table, row, POINT_COLUMNS));
  tpu_decoding_add_objects (decoding);

  for (guint i = 0; i < decoding->candidates->len; i++) {
    TpuObject *object = tpu_decoding_get_object (decoding, i, &row);

    for (guint column = 0; object && column < POINT_COLUMNS; column += 3)
      tpu_decoding_set_keypoint (decoding, object, column / 3,
                                 tpu_table_get (&table, row, column + 1) * decoding->results->width,
                                 tpu_table_get (&table, row, column) * decoding->results->height,
                                 tpu_table_get (&table, row, column + 2));
  }
}

const TpuFamily tpu_family_movenet = {
  .name = "movenet",
  .about = "MoveNet poses: [1,1,17,3] for one person, or [1,6,56] for six",
  .tasks = TPU_TASK_POSE,
  .state_size = sizeof (MoveNet),
  .match = match,
  .decode = decode,
};
