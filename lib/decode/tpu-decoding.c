/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-decoding.h"

#include "base/tpu-error.h"
#include "tpu-suppressor.h"

#include <string.h>

/* A box that ends within this distance of the origin is in fractions of the input, not pixels. */
#define RATIO_REACH 2.5f
/* Rounding and quantisation take a score no higher than this. */
#define HIGHEST_SCORE 1.1f
/* Unwanted objects past this many share one box for each class. */
#define MOST_UNWANTED 300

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

gboolean
tpu_decoding_wants (const TpuDecoding *decoding, const TpuClass *what)
{
  return tpu_selection_wants_class (decoding->selection, what) &&
         what->score >=
             tpu_selection_get_threshold (decoding->selection, what, decoding->usual_threshold);
}

void
tpu_decoding_leave_out (TpuDecoding *decoding, const TpuClass *what, const TpuBox *box)
{
  if (decoding->lists_surplus)
    tpu_results_add_object (
        decoding->results,
        &(TpuObject){ .what = tpu_class_copy (what), .box = *box, .is_surplus = TRUE });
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

/* Sorts @candidates, and keeps at most TPU_MAX_CANDIDATES. Unwanted ones get only the room that the
 * wanted ones leave. */
static void
keep_best (GArray *candidates)
{
  TpuCandidate *list = (TpuCandidate *) candidates->data;
  guint room = TPU_MAX_CANDIDATES, n_kept = 0;

  if (candidates->len > 1)
    sort_by_score (list, candidates->len);
  if (candidates->len <= TPU_MAX_CANDIDATES)
    return;
  for (guint i = 0; room > 0 && i < candidates->len; i++)
    room -= !list[i].is_unwanted;
  for (guint i = 0; n_kept < TPU_MAX_CANDIDATES; i++) {
    if (list[i].is_unwanted && room == 0)
      continue;
    room -= list[i].is_unwanted;
    list[n_kept++] = list[i];
  }
  g_array_set_size (candidates, n_kept);
}

static void
propose (TpuDecoding *decoding, guint row, gfloat class_index, gfloat score, TpuBox box,
         const TpuQuad *corners)
{
  /* Within this bound, a box stays finite when it is scaled to pixels and its area is taken. */
  gboolean bounded = fabsf (box.x) + fabsf (box.y) + box.width + box.height < 1e9f;
  TpuCandidate candidate = { box, to_score (score), 0, row, -1, -1, FALSE, FALSE };

  if (!bounded || box.width <= 0 || box.height <= 0 || !isfinite (score) ||
      candidate.score < decoding->threshold ||
      !(class_index > -0.5f && class_index < TPU_MAX_CLASSES))
    return;
  if (score > HIGHEST_SCORE)
    decoding->stray_score = score;
  candidate.class_index = lroundf (class_index);
  if (decoding->selection) {
    const TpuClass what = tpu_decoding_class (decoding, candidate.class_index, score);

    candidate.is_unwanted = !tpu_decoding_wants (decoding, &what);
    /* What the usual threshold lets through was found, and must be hidden, even if unwanted. */
    if (what.score < decoding->usual_threshold &&
        what.score < tpu_selection_get_threshold (decoding->selection, &what, 1))
      return;
  }
  if (decoding->candidates->len == 2 * TPU_MAX_CANDIDATES)
    keep_best (decoding->candidates);
  if (corners) {
    if (!decoding->corners)
      decoding->corners = g_array_new (FALSE, FALSE, sizeof (TpuQuad));
    candidate.corners = (gint) decoding->corners->len;
    g_array_append_vals (decoding->corners, corners, 1);
  }
  g_array_append_val (decoding->candidates, candidate);
}

void
tpu_decoding_propose (TpuDecoding *decoding, guint row, gfloat class_index, gfloat score,
                      TpuBox box)
{
  propose (decoding, row, class_index, score, box, NULL);
}

void
tpu_decoding_propose_corners (TpuDecoding *decoding, guint row, gfloat class_index, gfloat score,
                              const TpuQuad *corners)
{
  if (tpu_quad_get_shared_area (corners, corners, NULL) > 0)
    propose (decoding, row, class_index, score, tpu_quad_get_box (corners), corners);
}

/* Returns: (transfer none) (nullable) */
static TpuQuad *
get_corners (const TpuDecoding *decoding, const TpuCandidate *candidate)
{
  return candidate->corners < 0 ? NULL
                                : &g_array_index (decoding->corners, TpuQuad, candidate->corners);
}

gboolean
tpu_decoding_is_in_ratios (const TpuDecoding *decoding, const TpuBox *box)
{
  if (decoding->plan->box_units != TPU_UNITS_AUTO)
    return decoding->plan->box_units == TPU_UNITS_RATIO;
  return box->x + box->width < RATIO_REACH && box->y + box->height < RATIO_REACH;
}

static gboolean
are_ratios (const TpuDecoding *decoding)
{
  guint small = 0;

  for (guint i = 0; i < decoding->candidates->len; i++)
    small += tpu_decoding_is_in_ratios (decoding,
                                        &g_array_index (decoding->candidates, TpuCandidate, i).box);
  return 2 * small > decoding->candidates->len;
}

/* Whether @box, in pixels of the input, counts towards top-k. */
static gboolean
is_counted (const TpuDecoding *decoding, const TpuClass *what, const TpuBox *box)
{
  TpuBox shown;

  if (!decoding->selection)
    return TRUE;
  shown = tpu_box_intersect (box, &decoding->picture);
  shown = tpu_transform_box (&decoding->to_fractions, &shown);
  return tpu_selection_wants_box (decoding->selection, what, &shown);
}

void
tpu_decoding_add_objects (TpuDecoding *decoding)
{
  const TpuTransform to_pixels = tpu_decoding_from_ratios (decoding);
  const gfloat across = to_pixels.xx, down = to_pixels.yy;
  TpuResults *results = decoding->results;
  g_auto (TpuSuppressor) kept = { 0 };

  tpu_suppressor_init (&kept, results->width, results->height, decoding->iou_threshold);
  keep_best (decoding->candidates);
  decoding->ratios = are_ratios (decoding);
  for (guint i = 0; i < decoding->candidates->len; i++) {
    TpuCandidate *candidate = &g_array_index (decoding->candidates, TpuCandidate, i);
    TpuQuad *corners = get_corners (decoding, candidate);
    TpuBox *box = &candidate->box;

    if (decoding->ratios && corners)
      *corners = tpu_quad_transform (corners, &to_pixels);
    if (decoding->ratios)
      *box = (TpuBox){ box->x * across, box->y * down, box->width * across, box->height * down };
    candidate->object = tpu_suppressor_find (&kept, box, corners, candidate->class_index);
    candidate->kept = candidate->object < 0 && !candidate->is_unwanted &&
                      decoding->n_counted < decoding->top_k &&
                      results->objects->len < TPU_MAX_RESULTS;
    if (candidate->kept) {
      TpuClass what = tpu_decoding_class (decoding, candidate->class_index, candidate->score);
      TpuObject object = { .what = tpu_class_copy (&what),
                           .box = *box,
                           .has_corners = corners != NULL };

      if (corners)
        object.corners = *corners;
      decoding->n_counted += is_counted (decoding, &what, box);
      candidate->object = (gint) results->objects->len;
      tpu_results_add_object (results, &object);
      tpu_suppressor_add (&kept, box, corners, candidate->class_index);
    }
  }
}

/* Widens the surplus of the class of @candidate, which starts at object @first, to hold it. */
static void
join_surplus (TpuDecoding *decoding, guint first, const TpuCandidate *candidate)
{
  GArray *objects = decoding->results->objects;
  TpuClass what = tpu_decoding_class (decoding, candidate->class_index, candidate->score);

  for (guint i = first; i < objects->len; i++) {
    TpuObject *same = &g_array_index (objects, TpuObject, i);

    if (same->what.index == what.index) {
      same->box = tpu_box_join (&same->box, &candidate->box);
      return;
    }
  }
  tpu_decoding_leave_out (decoding, &what, &candidate->box);
}

/* Each unwanted object gets a box of its own, so that hiding it does not hide all between them. */
static void
add_unwanted (TpuDecoding *decoding)
{
  const TpuResults *results = decoding->results;
  const guint end = results->objects->len + MOST_UNWANTED;
  g_auto (TpuSuppressor) listed = { 0 };

  tpu_suppressor_init (&listed, results->width, results->height, decoding->iou_threshold);
  for (guint i = 0; i < decoding->candidates->len; i++) {
    const TpuCandidate *candidate = &g_array_index (decoding->candidates, TpuCandidate, i);
    TpuClass what = tpu_decoding_class (decoding, candidate->class_index, candidate->score);
    const TpuQuad *corners = get_corners (decoding, candidate);

    if (!candidate->is_unwanted || candidate->object >= 0 ||
        tpu_suppressor_find (&listed, &candidate->box, corners, candidate->class_index) >= 0)
      continue;
    if (results->objects->len >= end) {
      join_surplus (decoding, end, candidate);
    } else {
      tpu_decoding_leave_out (decoding, &what, &candidate->box);
      tpu_suppressor_add (&listed, &candidate->box, corners, candidate->class_index);
    }
  }
}

void
tpu_decoding_add_surplus (TpuDecoding *decoding)
{
  guint first = decoding->results->objects->len;

  for (guint i = 0; i < decoding->candidates->len; i++) {
    const TpuCandidate *candidate = &g_array_index (decoding->candidates, TpuCandidate, i);

    if (candidate->object < 0 && !candidate->is_unwanted)
      join_surplus (decoding, first, candidate);
  }
  if (decoding->selection)
    add_unwanted (decoding);
  if (decoding->candidates->len >= TPU_MAX_CANDIDATES ||
      (tpu_attributes_count_items (decoding->results->attributes, TPU_ATTRIBUTE_SEGMENTS) ==
           decoding->top_k &&
       decoding->plan->n_classes != decoding->top_k))
    tpu_decoding_leave_out (decoding, &(TpuClass){ .model = decoding->model, .index = -1 },
                            &decoding->picture);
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
tpu_decoding_set_keypoint (TpuDecoding *decoding, TpuObject *object, guint index, gfloat x,
                           gfloat y, gfloat score)
{
  TpuKeypoint point = { NULL, x, y, isnan (score) ? -1 : to_score (score) };

  /* A quantised export gives keypoints' scores the step of their coordinates, and an NPU's rounding
   * then takes them well past 1. Logits and coordinates lie further out still. */
  if (isfinite (score) && (score > 1.5f || score < -0.5f) && !decoding->plan->keypoints_saturate &&
      !decoding->error)
    g_set_error (
        &decoding->error, TPU_ERROR, TPU_ERROR_DECODER,
        "The decoder read a score of %.3g for a keypoint, which is not within 0 and 1. Give "
        "the number of keypoints or the columns in a description, or export the model "
        "with a sigmoid on those scores.",
        (gdouble) score);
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
