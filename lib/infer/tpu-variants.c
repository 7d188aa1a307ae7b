/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A test picture holds nothing that a model would report. So results are decoded with next to no
 * threshold, and scores are compared as log odds, in which a weak guess shows an error as clearly
 * as a sure one would. */

#include "tpu-variants.h"

#include "base/tpu-error.h"
#include "tpu-test-picture.h"

#include <math.h>

#define N_PICTURES 2

/* The reference's best are looked for among many more of the other's, since near ties swap. */
#define N_BEST 30
#define N_SEARCHED 300
#define LEAST_SCORE 1e-4f
#define SURE_LOG_ODDS 4

/* A quantised model may differ by so many times what one grey level does to the reference, but by
 * no more than so many times the usual limit. */
#define NUDGE_FACTOR 2
#define MOST_NUDGED 4

typedef enum {
  SCORES,
  CLASSES,
  BOXES,
  KEYPOINTS,
  AREAS,
  VALUES,
  NUMBERS,
  N_MEASURES
} Measure;

/* Each limit is for the mean over all that was compared. */
static const struct {
  const gchar *name;
  gdouble limit;
} measures[N_MEASURES] = {
  [SCORES] = { "scores", 0.15 },       /* in log odds; 0.04 at a score of a half */
  [CLASSES] = { "classes", 0.2 },      /* the share of objects that have another */
  [BOXES] = { "boxes", 0.03 },         /* what their overlap lacks */
  [KEYPOINTS] = { "keypoints", 0.02 }, /* of the box's diagonal */
  [AREAS] = { "masks", 0.05 },         /* of the box's or the picture's area */
  [VALUES] = { "values", 0.05 },       /* of the difference between two pictures */
  [NUMBERS] = { "numbers", 0.002 },    /* the same, where users read them as they are */
};

typedef struct {
  gdouble sum[N_MEASURES];
  guint count[N_MEASURES];
} Distance;

static void
add (Distance *distance, Measure measure, gdouble value)
{
  distance->sum[measure] += value;
  distance->count[measure]++;
}

static gdouble
get_mean (const Distance *distance, Measure measure)
{
  return distance->sum[measure] / MAX (distance->count[measure], 1);
}

static gdouble
to_log_odds (gfloat score)
{
  gdouble share = CLAMP (score, LEAST_SCORE, 1 - LEAST_SCORE);

  return log (share / (1 - share));
}

/* Rounding grows with the size of the log odds, and far from even odds it changes no result. */
static gdouble
get_score_gap (gfloat expected, gfloat actual)
{
  return fabs (to_log_odds (expected) - to_log_odds (actual)) /
         MAX (fabs (to_log_odds (expected)) / SURE_LOG_ODDS, 1);
}

static void
compare_parts (Distance *distance, const TpuObject *a, const TpuObject *b)
{
  guint n_a = 0, n_b = 0;
  const TpuKeypoint *p = tpu_attributes_get_last (a->attributes, TPU_ATTRIBUTE_KEYPOINTS, &n_a);
  const TpuKeypoint *q = tpu_attributes_get_last (b->attributes, TPU_ATTRIBUTE_KEYPOINTS, &n_b);
  const TpuMask *mask_a = tpu_attributes_get_last (a->attributes, TPU_ATTRIBUTE_MASK, NULL);
  const TpuMask *mask_b = tpu_attributes_get_last (b->attributes, TPU_ATTRIBUTE_MASK, NULL);

  for (guint i = 0; p && q && i < MIN (n_a, n_b); i++)
    add (distance, KEYPOINTS,
         hypotf (p[i].x - q[i].x, p[i].y - q[i].y) / hypotf (a->box.width, a->box.height));
  if (mask_a && mask_b)
    add (distance, AREAS,
         fabsf (tpu_mask_get_area (mask_a, &a->box) - tpu_mask_get_area (mask_b, &a->box)) /
             (a->box.width * a->box.height));
}

static void
compare_object (Distance *distance, const TpuObject *object, const GArray *others)
{
  const TpuObject *best = NULL;
  gdouble least = INFINITY;

  /* A cell may give one box for several classes, and its neighbours nearly the same box. */
  for (guint i = 0; i < others->len; i++) {
    const TpuObject *other = &g_array_index (others, TpuObject, i);
    gdouble cost = 1 - tpu_box_overlap (&object->box, &other->box) +
                   0.1 * (other->what.index != object->what.index) +
                   0.1 * get_score_gap (object->what.score, other->what.score);

    if (cost < least) {
      least = cost;
      best = other;
    }
  }
  add (distance, BOXES, best ? 1 - tpu_box_overlap (&object->box, &best->box) : 1);
  if (!best)
    return;
  add (distance, SCORES, get_score_gap (object->what.score, best->what.score));
  add (distance, CLASSES, best->what.index != object->what.index);
  compare_parts (distance, object, best);
}

/* Classes and segments both begin with a TpuClass. Returns: the score of class @index; else 0 */
static gfloat
find_score (const TpuResults *results, TpuAttributeKind kind, gint index)
{
  const TpuClass *what;

  for (guint i = 0; (what = tpu_attributes_get_item (results->attributes, kind, i)); i++) {
    if (what->index == index)
      return what->score;
  }
  return 0;
}

static void
compare_results (Distance *distance, const TpuResults *a, const TpuResults *b)
{
  const TpuClass *what;
  gdouble moved = 0;
  guint i;

  for (i = 0; i < MIN (a->objects->len, N_BEST); i++) {
    const TpuObject *object = &g_array_index (a->objects, TpuObject, i);

    if (object->box.width >= 1 && object->box.height >= 1)
      compare_object (distance, object, b->objects);
  }
  for (i = 0; (what = tpu_attributes_get_item (a->attributes, TPU_ATTRIBUTE_CLASSES, i)); i++)
    add (distance, SCORES,
         get_score_gap (what->score, find_score (b, TPU_ATTRIBUTE_CLASSES, what->index)));
  for (i = 0; (what = tpu_attributes_get_item (a->attributes, TPU_ATTRIBUTE_SEGMENTS, i)); i++)
    moved += fabsf (what->score - find_score (b, TPU_ATTRIBUTE_SEGMENTS, what->index));
  /* One class that fills the picture shows nothing. */
  if (i > 1)
    add (distance, AREAS, moved);
}

static gdouble
get_value (const TpuTensor *tensor, gsize at)
{
  switch (tensor->layer.type) {
    case TPU_TYPE_FLOAT32:
      return ((const gfloat *) tensor->data)[at];
    case TPU_TYPE_UINT8:
      return ((const guint8 *) tensor->data)[at];
    case TPU_TYPE_INT8:
      return ((const gint8 *) tensor->data)[at];
    default:
      return 0;
  }
}

/* Returns: the length of the difference between output @index of @a and of @b */
static gdouble
get_gap (const GPtrArray *a, const GPtrArray *b, guint index)
{
  const TpuTensor *x = a->pdata[index], *y = b->pdata[index];
  gsize size = tpu_data_type_size (x->layer.type);
  gdouble sum = 0;

  if (x->size != y->size || x->layer.type != y->layer.type)
    return NAN;
  for (gsize at = 0; at < x->size / size; at++) {
    gdouble difference = get_value (x, at) - get_value (y, at);

    sum += difference * difference;
  }
  return sqrt (sum);
}

/* For results that are their tensors, such as embeddings, and where nothing at all was found. An
 * output counts only if it tells the pictures apart. */
static void
compare_values (Distance *distance, Measure measure, GPtrArray *const *a, GPtrArray *const *b)
{
  gdouble worst = -1;

  for (guint i = 0; i < a[0]->len; i++) {
    gdouble contrast = get_gap (a[0], a[1], i);
    gdouble gap = (get_gap (a[0], b[0], i) + get_gap (a[1], b[1], i)) / 2;

    if (contrast > 0)
      worst = isnan (gap) ? INFINITY : MAX (worst, gap / contrast);
  }
  if (worst >= 0)
    add (distance, measure, worst);
}

static TpuResults *
decode (const TpuDecoder *decoder, const GPtrArray *outputs, gfloat threshold, guint top_k,
        GError **error)
{
  const TpuSize size = tpu_decoder_get_size (decoder);

  return tpu_decoder_decode (
      decoder, (TpuTensor *const *) outputs->pdata, &(TpuBox){ 0, 0, size.width, size.height },
      &(TpuDecodeSettings){ .threshold = threshold, .iou_threshold = 1, .top_k = top_k }, error);
}

/* A variant's outputs for each picture. */
typedef struct {
  GPtrArray *of[N_PICTURES];
} Outputs;

static void
outputs_clear (Outputs *outputs)
{
  for (guint i = 0; i < N_PICTURES; i++)
    g_clear_pointer (&outputs->of[i], g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Outputs, outputs_clear)

static gboolean
run (const TpuDecoder *decoder, const TpuVariant *variant, guint lift, Outputs *outputs,
     GError **error)
{
  for (guint i = 0; i < N_PICTURES; i++) {
    g_autoptr (TpuTensor) input =
        tpu_tensor_new (NULL, tpu_decoder_get_input (decoder), NULL, error);
    g_autoptr (GRand) rng = g_rand_new_with_seed (i);

    if (!input)
      return FALSE;
    tpu_test_picture_paint (decoder, input, rng, lift);
    if (!(outputs->of[i] = variant->run (input, variant->data, error)))
      return FALSE;
  }
  return TRUE;
}

static gboolean
has_evidence (const Distance *distance)
{
  return distance->count[SCORES] + distance->count[BOXES] + distance->count[AREAS] +
             distance->count[VALUES] + distance->count[NUMBERS] >
         0;
}

/* Values and maps are a tensor's own numbers, such as distances, in units that nothing tells. So
 * they must agree as only the file's own precision does. */
static gboolean
has_numbers (const TpuResults *results)
{
  return tpu_attributes_find (results->attributes, TPU_ATTRIBUTE_VALUES) ||
         tpu_attributes_find (results->attributes, TPU_ATTRIBUTE_MAP);
}

/* Runs @variant, and measures how far it is from @expected. */
static gboolean
measure (const TpuDecoder *decoder, const Outputs *expected, const TpuVariant *variant, guint lift,
         Distance *distance, GError **error)
{
  g_auto (Outputs) actual = { 0 };
  gboolean gives_numbers = FALSE;

  if (!run (decoder, variant, lift, &actual, error))
    return FALSE;
  for (guint i = 0; i < N_PICTURES; i++) {
    g_autoptr (TpuResults) a = decode (decoder, expected->of[i], 2 * LEAST_SCORE, N_BEST, error);
    g_autoptr (TpuResults) b =
        a ? decode (decoder, actual.of[i], LEAST_SCORE / 2, N_SEARCHED, error) : NULL;

    if (!b)
      return FALSE;
    compare_results (distance, a, b);
    gives_numbers |= has_numbers (a);
    /* What only the other finds counts too: its best must be no better than the reference's. */
    if (b->objects->len > 0) {
      gfloat best = a->objects->len ? g_array_index (a->objects, TpuObject, 0).what.score : 0;
      gdouble lead = to_log_odds (g_array_index (b->objects, TpuObject, 0).what.score) -
                     to_log_odds (MAX (best, 2 * LEAST_SCORE));

      if (lead > 1)
        add (distance, SCORES, lead * N_BEST);
    }
  }
  if (gives_numbers || !has_evidence (distance))
    compare_values (distance, gives_numbers ? NUMBERS : VALUES, expected->of, actual.of);
  return TRUE;
}

gchar *
tpu_variants_compare (const TpuDecoder *decoder, const TpuVariant *reference,
                      const TpuVariant *other, gboolean is_quantised, GError **error)
{
  g_auto (Outputs) expected = { 0 };
  Distance distance = { 0 }, noise = { 0 };
  gboolean is_proven;

  if (!run (decoder, reference, 0, &expected, error) ||
      !measure (decoder, &expected, other, 0, &distance, error) ||
      (is_quantised && !measure (decoder, &expected, reference, 1, &noise, error)))
    return NULL;
  is_proven = has_evidence (&distance);
  for (Measure i = 0; i < N_MEASURES; i++) {
    gdouble nudged = measures[i].limit + NUDGE_FACTOR * get_mean (&noise, i);
    gdouble limit = MIN (nudged, MOST_NUDGED * measures[i].limit);

    if (distance.count[i] > 0)
      g_debug ("%u %s differ by %.4f, and may by %.4f", distance.count[i], measures[i].name,
               get_mean (&distance, i), limit);
    if (get_mean (&distance, i) <= limit)
      continue;
    if (!(nudged > limit))
      return g_strdup_printf ("its %s differ", measures[i].name);
    /* The reference itself wavers by more than the limit allows for, so neither is shown wrong. */
    is_proven = FALSE;
  }
  return g_strdup (is_proven ? "" : TPU_VARIANTS_NO_EVIDENCE);
}
