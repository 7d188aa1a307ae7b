/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One score, or one logit, for each class. */

#include "decode/tpu-family.h"
#include "decode/tpu-values.h"

/* Probabilities may stray this far from 0..1, by rounding. */
#define SLACK 0.01f

/* A shorter vector may look like logits by chance, when it really holds a few angles, say. */
#define FEWEST_BARE_LOGITS 8
#define LARGEST_LOGIT 30

typedef struct {
  gboolean is_stated; /* something other than its values tells that the model is a classifier */
} Classifier;

static gboolean
is_bare_byte (const TpuLayer *layer)
{
  return (layer->type == TPU_TYPE_UINT8 || layer->type == TPU_TYPE_INT8) && !(layer->scale > 0);
}

static TpuActivation
activation_for_logits (guint n_classes)
{
  return n_classes > 1 ? TPU_ACTIVATION_SOFTMAX : TPU_ACTIVATION_SIGMOID;
}

static gboolean
is_stated (const TpuProbe *probe, const TpuPlan *plan)
{
  const guint count = plan->n_classes;
  const gboolean is_imagenet = count == 1000 || count == 1001 || count == 21841 || count == 21843;

  return probe->named || probe->facts->task == TPU_TASK_CLASSIFY || probe->n_labels > 0 ||
         plan->activation || is_imagenet || tpu_probe_names_scores (probe);
}

/* Whether a vector that nothing explains is like a classifier's. Training keeps the sum of logits
 * near 0. Few of many probabilities are high, unlike coordinates in 0..1. */
static gboolean
looks_like_scores (const TpuTable *sample)
{
  gfloat sum = 0, squares = 0;

  for (guint i = 0; i < sample->rows; i++) {
    gfloat value = tpu_table_get (sample, i, 0);

    sum += value;
    squares += value * value;
  }
  if (tpu_table_is_within (sample, 0, 1, -SLACK, 1 + SLACK))
    return sample->rows < FEWEST_BARE_LOGITS || sum < sample->rows / 4.0f;
  /* An embedding mostly has a multiple of 64 values, or a length of 1. */
  return sample->rows >= FEWEST_BARE_LOGITS && sample->rows % 64 != 0 &&
         fabsf (squares - 1) > 0.02f &&
         tpu_table_is_within (sample, 0, 1, -LARGEST_LOGIT, LARGEST_LOGIT) &&
         fabsf (sum) < sqrtf (squares * sample->rows) / 4;
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  Classifier *self = plan->state;
  const TpuLayer *layer;
  TpuTable sample;

  if (probe->outputs->len != 1 || !tpu_probe_is_vector (probe, 0) ||
      !tpu_probe_allows (probe, tpu_probe_size (probe, 0), TPU_MAX_CLASSES, "classes"))
    return FALSE;
  layer = tpu_probe_layer (probe, 0);
  /* Wide integers are the numbers of classes, not their scores. */
  if (!tpu_data_type_is_float (layer->type) && !(layer->scale > 0) && !is_bare_byte (layer))
    return FALSE;

  plan->weak = TRUE;
  plan->n_classes = tpu_probe_size (probe, 0);
  self->is_stated = is_stated (probe, plan) || is_bare_byte (layer);
  if (!self->is_stated && tpu_probe_sample (probe, 0, 1, FALSE, &sample) &&
      !looks_like_scores (&sample))
    return FALSE;
  plan->top_k = 5;
  plan->convention.varies = plan->convention.classifies = TRUE;
  if (is_bare_byte (layer)) {
    tpu_notes_add (plan->notes, FALSE,
                   "The model does not state the scale of '%s': assumed that its range is 0 to 1. "
                   "Set decoder=none attach-tensors=true for the bytes themselves.",
                   layer->name);
  } else if (!plan->activation && tpu_probe_exceeds (probe, 0, -SLACK, 1 + SLACK)) {
    plan->activation = activation_for_logits (plan->n_classes);
    if (probe->facts->task != TPU_TASK_CLASSIFY)
      tpu_notes_add (plan->notes, FALSE,
                     "The values of '%s' are not probabilities: assumed activation=%s. Set "
                     "activation in a description to change it.",
                     layer->name, plan->n_classes > 1 ? "softmax" : "sigmoid");
  }
  return TRUE;
}

/* Adds a class, with its raw value for a score. Cutting the list only when it has doubled keeps
 * the cost of a large top-k down. @to_beat rises to the value that the next must beat. */
static void
offer (const TpuDecoding *decoding, GArray *best, guint index, gfloat value, gfloat *to_beat)
{
  TpuClass entry = { .index = (gint) index, .score = value };

  g_array_append_val (best, entry);
  if (best->len == 2 * decoding->top_k) {
    tpu_decoding_keep_top (decoding, best);
    *to_beat = g_array_index (best, TpuClass, best->len - 1).score;
  }
}

static gfloat
sum_exponentials (const TpuTable *table, gfloat highest)
{
  gfloat sum = 0;

  for (guint i = 0; i < table->rows; i++) {
    gfloat value = tpu_table_get (table, i, 0);

    sum += isfinite (value) ? expf (value - highest) : 0;
  }
  return sum;
}

/* How one vector's values become scores. */
typedef struct {
  TpuTable table;
  TpuActivation activation;
  gfloat highest, sum; /* for a softmax */
} Vector;

static TpuClass
make_class (const TpuDecoding *decoding, const Vector *vector, guint index, gfloat value)
{
  return tpu_decoding_class (decoding, index,
                             vector->activation == TPU_ACTIVATION_SOFTMAX
                                 ? expf (value - vector->highest) / vector->sum
                                 : tpu_activate (vector->activation, &vector->table, 0, value));
}

/* Cuts @best, whose scores are raw values, to top-k, and gives it its true scores and labels. */
static void
finish_list (const TpuDecoding *decoding, const Vector *vector, GArray *best)
{
  tpu_decoding_keep_top (decoding, best);
  for (guint i = 0; i < best->len; i++) {
    TpuClass *entry = &g_array_index (best, TpuClass, i);

    *entry = make_class (decoding, vector, entry->index, entry->score);
  }
}

/* Fills @best with the best of all classes that reach the usual threshold, and completes @vector.
 */
static void
rank_all (const TpuDecoding *decoding, Vector *vector, GArray *best)
{
  const TpuTable *table = &vector->table;
  gfloat highest = -INFINITY, lowest = INFINITY, to_beat = -INFINITY;
  gfloat slack = SLACK + tpu_table_step (table), values[TPU_TABLE_BLOCK];
  guint kept = 0;

  for (guint first = 0; first < table->rows; first += TPU_TABLE_BLOCK) {
    guint count = MIN (table->rows - first, TPU_TABLE_BLOCK);

    tpu_table_read (table, first, count, 0, values);
    for (guint i = 0; i < count; i++) {
      if (!isfinite (values[i]))
        continue;
      highest = MAX (highest, values[i]);
      lowest = MIN (lowest, values[i]);
      if (values[i] > to_beat)
        offer (decoding, best, first + i, values[i], &to_beat);
    }
  }

  /* The trial may have missed logits, if they all happened to lie within 0..1. */
  if (!vector->activation && (lowest < -slack || highest > 1 + slack))
    vector->activation = activation_for_logits (table->rows);
  vector->highest = highest;
  vector->sum =
      vector->activation == TPU_ACTIVATION_SOFTMAX ? sum_exponentials (table, highest) : 1;
  finish_list (decoding, vector, best);
  while (kept < best->len &&
         g_array_index (best, TpuClass, kept).score >= decoding->usual_threshold)
    kept++;
  g_array_set_size (best, kept);
}

/* Fills @best with the best of the wanted classes. Their scores are still shares of all classes. */
static void
rank_wanted (const TpuDecoding *decoding, const Vector *vector, GArray *best)
{
  gfloat to_beat = -INFINITY;

  for (guint i = 0; i < vector->table.rows; i++) {
    gfloat value = tpu_table_get (&vector->table, i, 0);
    TpuClass what;

    if (!isfinite (value) || value <= to_beat)
      continue;
    what = make_class (decoding, vector, i, value);
    if (tpu_decoding_wants (decoding, &what))
      offer (decoding, best, i, value, &to_beat);
  }
  finish_list (decoding, vector, best);
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  Vector vector = { .table = tpu_table_of (decoding->outputs[0], 1, FALSE),
                    .activation = decoding->plan->activation };
  g_autoptr (GArray) best = g_array_sized_new (FALSE, FALSE, sizeof (TpuClass),
                                               MIN (2 * decoding->top_k, vector.table.rows));

  if (is_bare_byte (&decoding->outputs[0]->layer)) {
    vector.table.scale = 1 / 255.0f;
    vector.table.zero_point = vector.table.type == TPU_TYPE_INT8 ? G_MININT8 : 0;
  }
  rank_all (decoding, &vector, best);
  if (vector.activation != decoding->plan->activation && !((const Classifier *) state)->is_stated) {
    /* They were taken for probabilities, are none, and need not be logits either. */
    tpu_values_add (decoding, 0, &decoding->results->attributes);
    return;
  }
  if (vector.activation == TPU_ACTIVATION_NONE && vector.highest > 1.1f)
    decoding->stray_score = vector.highest;
  if (decoding->selection) {
    for (guint i = 0; i < best->len; i++)
      tpu_decoding_leave_out (decoding, &g_array_index (best, TpuClass, i), &decoding->picture);
    rank_wanted (decoding, &vector, g_array_set_size (best, 0));
  }
  tpu_decoding_add_attribute (decoding, TPU_ATTRIBUTE_CLASSES, best);
}

const TpuFamily tpu_family_classification = {
  .name = "classification",
  .about = "Classifiers: one vector of probabilities or logits",
  .tasks = TPU_TASK_CLASSIFY,
  .flags = TPU_FAMILY_WHOLE_PICTURE | TPU_FAMILY_ASSUMES_SCALE,
  .state_size = sizeof (Classifier),
  .match = match,
  .decode = decode,
};
