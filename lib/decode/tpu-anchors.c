/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-anchors.h"

void
tpu_anchors_generate (TpuPlan *plan, const TpuGrid *grid)
{
  guint count = tpu_grid_count (grid);

  plan->anchors = g_array_sized_new (FALSE, FALSE, sizeof (TpuAnchor), count);
  for (guint i = 0; i < count; i++) {
    TpuCell cell = tpu_grid_locate (grid, i);
    TpuAnchor anchor = { (cell.x + 0.5f) / cell.columns, (cell.y + 0.5f) / cell.rows, 1, 1 };

    g_array_append_val (plan->anchors, anchor);
  }
}

/* Reads the point in two columns from @first, as fractions of the input. */
static void
read_point (const TpuDecoding *decoding, const TpuAnchorCoding *coding, const TpuTable *boxes,
            guint row, guint first, gfloat *x, gfloat *y)
{
  const TpuAnchor *anchor = &g_array_index (decoding->plan->anchors, TpuAnchor, row);

  *x = anchor->x +
       tpu_table_get (boxes, row, first + coding->y_first) / coding->scale[0] * anchor->width;
  *y = anchor->y +
       tpu_table_get (boxes, row, first + !coding->y_first) / coding->scale[1] * anchor->height;
}

static TpuBox
read_box (const TpuDecoding *decoding, const TpuAnchorCoding *coding, const TpuTable *boxes,
          guint row)
{
  gfloat x, y, width, height;
  const TpuAnchor *anchor;

  if (!decoding->plan->anchors)
    return tpu_decoding_read_box (decoding, boxes, row, 0);
  anchor = &g_array_index (decoding->plan->anchors, TpuAnchor, row);
  read_point (decoding, coding, boxes, row, 0, &x, &y);
  width = tpu_table_get (boxes, row, 2 + coding->y_first) / coding->scale[2];
  height = tpu_table_get (boxes, row, 2 + !coding->y_first) / coding->scale[3];
  return tpu_box_from_centre (x, y, (coding->exponential ? expf (width) : width) * anchor->width,
                              (coding->exponential ? expf (height) : height) * anchor->height);
}

static void
approach (gfloat *mean, gfloat value, gfloat share)
{
  if (fabsf (value) < 1e9f)
    *mean += (value - *mean) * share;
}

/* Gives @object the keypoints of @candidate, or moves it towards @candidate by @share. */
static void
absorb (TpuDecoding *decoding, const TpuAnchorHead *head, const TpuTable *boxes, TpuObject *object,
        const TpuCandidate *candidate, gfloat share)
{
  approach (&object->box.x, candidate->box.x, share);
  approach (&object->box.y, candidate->box.y, share);
  approach (&object->box.width, candidate->box.width, share);
  approach (&object->box.height, candidate->box.height, share);
  for (guint i = 0; i < decoding->plan->n_keypoints; i++) {
    gfloat x, y;

    read_point (decoding, &head->coding, boxes, candidate->row,
                head->coding.keypoint_column + i * head->keypoint_size, &x, &y);
    x *= decoding->results->width;
    y *= decoding->results->height;
    if (candidate->kept) {
      tpu_decoding_set_keypoint (decoding, object, i, x, y, NAN);
    } else {
      TpuKeypoint *point = tpu_decoding_get_keypoints (decoding, object) + i;

      approach (&point->x, x, share);
      approach (&point->y, y, share);
    }
  }
}

void
tpu_anchors_decode (TpuDecoding *decoding, gconstpointer state)
{
  const TpuAnchorHead *head = state;
  const TpuPlan *plan = decoding->plan;
  TpuTable boxes = tpu_table_of (decoding->outputs[head->boxes], head->box_columns, FALSE);
  TpuTable scores = tpu_table_of (decoding->outputs[1 - head->boxes], plan->n_classes, FALSE);
  guint first =
      plan->n_classes > 1 && (plan->background == TPU_BACKGROUND_FIRST ||
                              tpu_label_is_background (tpu_decoding_class (decoding, 0, 0).label));
  g_autofree gfloat *weights = NULL;
  TpuScan scan;
  guint row;

  tpu_scan_init (&scan, &scores, first, plan->n_classes - first,
                 tpu_decoding_raw_threshold (decoding, plan->activation));
  while (tpu_scan_next (&scan, &row)) {
    gfloat value;
    guint best = first + tpu_table_best (&scores, row, first, plan->n_classes - first, &value);

    tpu_decoding_propose (decoding, row, best, tpu_activate (plan->activation, &scores, row, value),
                          read_box (decoding, &head->coding, &boxes, row));
  }
  tpu_decoding_add_objects (decoding);

  weights = g_new0 (gfloat, decoding->results->objects->len);
  for (guint i = 0; i < decoding->candidates->len; i++) {
    const TpuCandidate *candidate = &g_array_index (decoding->candidates, TpuCandidate, i);

    if (candidate->kept || (head->blend && candidate->object >= 0)) {
      weights[candidate->object] += candidate->score + G_MINFLOAT;
      absorb (decoding, head, &boxes,
              &g_array_index (decoding->results->objects, TpuObject, candidate->object), candidate,
              candidate->score / weights[candidate->object]);
    }
  }
}
