/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-decoding.h"

#include "tpu-suppressor.h"

#include <string.h>

/* A box that ends within this distance of the origin is in fractions of the input, not pixels. */
#define RATIO_REACH 2.5f

static gfloat
to_score (gfloat value)
{
  return value > 0 ? MIN (value, 1) : 0;
}

TpuClass
tpu_decoding_class (const TpuDecoding *decoding, guint index, gfloat score)
{
  const gchar *label = tpu_label_set_get (decoding->labels, index);

  return (TpuClass){ decoding->model, (gint) index, label, to_score (score), decoding->labels };
}

void
tpu_decoding_keep_top (const TpuDecoding *decoding, GArray *list)
{
  g_array_sort (list, tpu_class_compare);
  g_array_set_size (list, MIN (list->len, decoding->top_k));
}

TpuBox
tpu_decoding_read_box (const TpuDecoding *decoding, const TpuTable *table, guint row, guint first)
{
  guint y_first = (decoding->plan->box_format - TPU_BOX_XYXY) % 2;
  gfloat stored[4], v[4];

  tpu_table_read_row (table, row, first, 4, stored);
  for (guint i = 0; i < 4; i++)
    v[i] = stored[i ^ y_first];
  switch (decoding->plan->box_format - y_first) {
    case TPU_BOX_XYXY:
      return (TpuBox){ v[0], v[1], v[2] - v[0], v[3] - v[1] };
    case TPU_BOX_XYWH:
      return (TpuBox){ v[0], v[1], v[2], v[3] };
    default:
      return tpu_box_from_centre (v[0], v[1], v[2], v[3]);
  }
}

/* Returns: byte @place of a number that falls as the score, which is not negative, rises */
static inline guint
get_digit (const TpuCandidate *candidate, guint place)
{
  guint32 bits;

  memcpy (&bits, &candidate->score, sizeof bits);
  return ~bits >> 8 * place & 0xff;
}

/* A stable radix sort: comparisons of scores are mispredicted, and cost more than the rest of
 * suppression. */
static void
sort_by_score (TpuCandidate *candidates, guint n)
{
  g_autofree TpuCandidate *spare = g_new (TpuCandidate, n);
  TpuCandidate *from = candidates, *to = spare;

  /* After an even number of passes, they are back where they came from. */
  for (guint place = 0; place < sizeof (gfloat); place++) {
    TpuCandidate *sorted = to;
    guint ends[256] = { 0 };

    for (guint i = 0; i < n; i++)
      ends[get_digit (&from[i], place)]++;
    for (guint digit = 0, total = 0; digit < G_N_ELEMENTS (ends); digit++)
      ends[digit] = total += ends[digit];
    for (guint i = n; i-- > 0;)
      to[--ends[get_digit (&from[i], place)]] = from[i];
    to = from;
    from = sorted;
  }
}

static void
keep_best (GArray *candidates)
{
  if (candidates->len > 1)
    sort_by_score ((TpuCandidate *) candidates->data, candidates->len);
  g_array_set_size (candidates, MIN (candidates->len, TPU_MAX_CANDIDATES));
}

void
tpu_decoding_propose (TpuDecoding *decoding, guint row, gfloat class_index, gfloat score,
                      TpuBox box)
{
  /* So that scaling to pixels, and taking an area, stay finite. */
  gboolean bounded = fabsf (box.x) + fabsf (box.y) + box.width + box.height < 1e9f;
  TpuCandidate candidate = { box, to_score (score), 0, row, -1, FALSE };

  if (!bounded || box.width <= 0 || box.height <= 0 || !isfinite (score) ||
      candidate.score < decoding->threshold ||
      !(class_index > -0.5f && class_index < TPU_MAX_CLASSES))
    return;
  candidate.class_index = lroundf (class_index);
  if (decoding->candidates->len == 2 * TPU_MAX_CANDIDATES)
    keep_best (decoding->candidates);
  g_array_append_val (decoding->candidates, candidate);
}

static gboolean
are_ratios (const TpuDecoding *decoding)
{
  guint small = 0;

  if (decoding->plan->box_units != TPU_UNITS_AUTO)
    return decoding->plan->box_units == TPU_UNITS_RATIO;
  for (guint i = 0; i < decoding->candidates->len; i++) {
    const TpuBox *box = &g_array_index (decoding->candidates, TpuCandidate, i).box;

    small += box->x + box->width < RATIO_REACH && box->y + box->height < RATIO_REACH;
  }
  return 2 * small > decoding->candidates->len;
}

void
tpu_decoding_add_objects (TpuDecoding *decoding)
{
  TpuResults *results = decoding->results;
  g_auto (TpuSuppressor) kept = { 0 };

  tpu_suppressor_init (&kept, results->width, results->height, decoding->iou_threshold);
  keep_best (decoding->candidates);
  decoding->ratios = are_ratios (decoding);
  for (guint i = 0; i < decoding->candidates->len; i++) {
    TpuCandidate *candidate = &g_array_index (decoding->candidates, TpuCandidate, i);
    TpuBox *box = &candidate->box;

    if (decoding->ratios)
      *box = (TpuBox){ box->x * results->width, box->y * results->height,
                       box->width * results->width, box->height * results->height };
    candidate->object = tpu_suppressor_find (&kept, box, candidate->class_index);
    candidate->kept = candidate->object < 0 && results->objects->len < decoding->top_k;
    if (candidate->kept) {
      TpuClass what = tpu_decoding_class (decoding, candidate->class_index, candidate->score);
      TpuObject object = { .what = tpu_class_copy (&what), .box = *box };

      candidate->object = (gint) results->objects->len;
      tpu_results_add_object (results, &object);
      tpu_suppressor_add (&kept, box, candidate->class_index);
    }
  }
}

void
tpu_decoding_add_surplus (TpuDecoding *decoding)
{
  GArray *objects = decoding->results->objects;
  guint first = objects->len;

  for (guint i = 0; first == decoding->top_k && i < decoding->candidates->len; i++) {
    const TpuCandidate *candidate = &g_array_index (decoding->candidates, TpuCandidate, i);
    TpuClass what = tpu_decoding_class (decoding, candidate->class_index, candidate->score);
    TpuObject *same = &g_array_index (objects, TpuObject, first);
    const TpuObject *end = &g_array_index (objects, TpuObject, objects->len);

    if (candidate->object >= 0)
      continue;
    while (same < end && same->what.index != what.index)
      same++;
    if (same < end)
      same->box = tpu_box_join (&same->box, &candidate->box);
    else
      tpu_results_add_object (decoding->results, &(TpuObject){ .what = tpu_class_copy (&what),
                                                               .box = candidate->box,
                                                               .is_surplus = TRUE });
  }
  if (decoding->candidates->len >= TPU_MAX_CANDIDATES ||
      (tpu_attributes_count_items (decoding->results->attributes, TPU_ATTRIBUTE_SEGMENTS) ==
           decoding->top_k &&
       decoding->plan->n_classes != decoding->top_k))
    tpu_results_add_object (decoding->results,
                            &(TpuObject){ .what = { .model = decoding->model, .index = -1 },
                                          .box = decoding->picture,
                                          .is_surplus = TRUE });
}

TpuObject *
tpu_decoding_get_object (const TpuDecoding *decoding, guint candidate, guint *row)
{
  const TpuCandidate *found = &g_array_index (decoding->candidates, TpuCandidate, candidate);

  *row = found->row;
  return found->kept ? &g_array_index (decoding->results->objects, TpuObject, found->object) : NULL;
}

void
tpu_decoding_add_attribute (TpuDecoding *decoding, TpuAttributeKind kind, const GArray *items)
{
  tpu_attributes_add (&decoding->results->attributes,
                      tpu_attribute_new (kind, decoding->model, items->data, items->len));
}

TpuKeypoint *
tpu_decoding_get_keypoints (const TpuDecoding *decoding, TpuObject *object)
{
  if (!tpu_attributes_find (object->attributes, TPU_ATTRIBUTE_KEYPOINTS))
    tpu_attributes_add (&object->attributes,
                        tpu_attribute_new (TPU_ATTRIBUTE_KEYPOINTS, decoding->model, NULL,
                                           decoding->plan->n_keypoints));
  return tpu_attributes_find (object->attributes, TPU_ATTRIBUTE_KEYPOINTS)->items;
}

void
tpu_decoding_set_keypoint (const TpuDecoding *decoding, TpuObject *object, guint index, gfloat x,
                           gfloat y, gfloat score)
{
  TpuKeypoint point = { NULL, x, y, isnan (score) ? -1 : to_score (score) };

  /* The list must stay whole, so a lost point is kept with no confidence. */
  if (!(fabsf (x) + fabsf (y) < 1e9f))
    point = (TpuKeypoint){ NULL, object->box.x, object->box.y, 0 };
  if (decoding->keypoint_names && index < decoding->keypoint_names->len)
    point.name = decoding->keypoint_names->pdata[index];
  tpu_decoding_get_keypoints (decoding, object)[index] = point;
}

gfloat
tpu_decoding_raw_threshold (const TpuDecoding *decoding, TpuActivation activation)
{
  gfloat threshold = MIN (decoding->threshold, 0.9999f);

  if (activation == TPU_ACTIVATION_SOFTMAX)
    return -INFINITY;
  if (activation == TPU_ACTIVATION_SIGMOID)
    return logf (threshold / (1 - threshold)) - 1e-3f;
  return decoding->threshold;
}

gfloat
tpu_activate (TpuActivation activation, const TpuTable *table, guint row, gfloat value)
{
  gfloat sum = 0;

  if (activation != TPU_ACTIVATION_SOFTMAX)
    return activation == TPU_ACTIVATION_SIGMOID ? tpu_sigmoid (value) : value;
  for (guint i = 0; i < table->columns; i++)
    sum += expf (tpu_table_get (table, row, i) - value);
  return 1 / sum;
}
