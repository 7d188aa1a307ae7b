/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* MoveNet: y, x and score for each of 17 points. MultiPose adds a box and a score to each person.
 */

#include "decode/tpu-family.h"
#include "decode/tpu-pose.h"

#define POINT_COLUMNS (3 * TPU_COCO_KEYPOINTS)
#define MULTI_COLUMNS (POINT_COLUMNS + 5)
#define MULTI_PEOPLE 6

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

  tpu_pose_plan (plan, TPU_COCO_KEYPOINTS);
  plan->convention.side = 256;
  tpu_plan_normalise (plan, 0, 1);
  plan->box_format = TPU_BOX_YXYX;
  plan->box_units = TPU_UNITS_RATIO;
  return TRUE;
}

static TpuKeypoint
read_point (const TpuDecoding *decoding, const TpuTable *table, guint row, guint index)
{
  gfloat values[3];

  tpu_table_read_row (table, row, 3 * index, 3, values);
  return (TpuKeypoint){ NULL, values[1] * decoding->results->width,
                        values[0] * decoding->results->height, values[2] };
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  TpuTable table = tpu_table_of (decoding->outputs[0], ((const MoveNet *) state)->columns, FALSE);
  guint row;

  if (table.columns == POINT_COLUMNS) {
    TpuKeypoint points[TPU_COCO_KEYPOINTS];

    for (guint i = 0; i < TPU_COCO_KEYPOINTS; i++)
      points[i] = read_point (decoding, &table, 0, i);
    tpu_pose_add (decoding, points, NAN);
    return;
  }
  for (row = 0; row < table.rows; row++)
    tpu_decoding_propose (decoding, row, 0, tpu_table_get (&table, row, MULTI_COLUMNS - 1),
                          tpu_decoding_read_box (decoding, &table, row, POINT_COLUMNS));
  tpu_decoding_add_objects (decoding);

  for (guint i = 0; i < decoding->candidates->len; i++) {
    TpuObject *object = tpu_decoding_get_object (decoding, i, &row);

    for (guint j = 0; object && j < TPU_COCO_KEYPOINTS; j++) {
      const TpuKeypoint point = read_point (decoding, &table, row, j);

      tpu_decoding_set_keypoint (decoding, object, j, point.x, point.y, point.score);
    }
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
