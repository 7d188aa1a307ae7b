/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A vector that describes the whole picture, for search and re-identification. */

#include "decode/tpu-family.h"

#define MAX_LENGTH 65536

typedef struct {
  guint layer, length;
} Embedding;

/* The widths of backbones are multiples of this, from 128, and counts of classes seldom are. */
#define USUAL_MULTIPLE 64

static gboolean
find_named (const TpuProbe *probe, Embedding *self)
{
  /* A transformer's first token stands for the picture. */
  static const gchar *const names[] = { "image_embed", "embed", "pooler_output", "feature",
                                        "last_hidden_state" };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    for (self->layer = 0; self->layer < probe->outputs->len; self->layer++) {
      gboolean tokens = i + 1 == G_N_ELEMENTS (names);
      const TpuShape *shape = &tpu_probe_layer (probe, self->layer)->shape;

      self->length = tpu_probe_size (probe, self->layer);
      if (!tpu_probe_is_called (probe, self->layer, names[i]) || shape->rank == 0)
        continue;
      if (tokens && shape->rank == 3 && self->length > 0)
        self->length = shape->dims[2];
      if (self->length == shape->dims[shape->rank - 1] ||
          (shape->rank == 4 && self->length == shape->dims[1]))
        return TRUE;
    }
  }
  return FALSE;
}

/* Whether a lone vector may be an embedding. The plan is marked weak if it may be logits too. */
static gboolean
judge_vector (TpuProbe *probe, TpuPlan *plan, guint length)
{
  gfloat sum = 0, squares = 0;
  TpuTable sample;

  if (length < 2 * USUAL_MULTIPLE || length % USUAL_MULTIPLE != 0 || probe->n_labels > 0 ||
      plan->activation || probe->facts->task == TPU_TASK_CLASSIFY || tpu_probe_names_scores (probe))
    return FALSE;
  plan->weak = TRUE;
  if (!tpu_probe_sample (probe, 0, 1, FALSE, &sample))
    return TRUE;
  for (guint i = 0; i < length; i++) {
    gfloat value = tpu_table_get (&sample, i, 0);

    sum += fabsf (value);
    squares += value * value;
  }
  /* Logits are not of unit length, and some are negative, unlike the mean of a ReLU's outputs. */
  plan->weak =
      !(fabsf (squares - 1) < 0.02f) && !(tpu_table_is_within (&sample, 0, 1, 0, INFINITY) &&
                                          !tpu_table_is_within (&sample, 0, 1, 0, 1));
  return !(sum < 1.1f && tpu_table_is_within (&sample, 0, 1, 0, 1));
}

static gboolean
is_short_enough (TpuProbe *probe, const Embedding *self)
{
  return tpu_probe_allows (probe, self->length, MAX_LENGTH, "values in an embedding");
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  Embedding *self = plan->state;
  gboolean lone = probe->outputs->len == 1, sure = probe->named;

  plan->convention.varies = TRUE;
  sure |= probe->facts->task == TPU_TASK_EMBED;
  if (find_named (probe, self)) {
    plan->weak = !lone;
    tpu_plan_mark_read (plan, self->layer);
    return self->length > 0 && is_short_enough (probe, self) &&
           (sure || !lone || probe->n_labels != self->length);
  }
  if (!lone)
    return FALSE;
  *self = (Embedding){ 0, tpu_probe_size (probe, 0) };
  if (self->length == 0 || (sure ? !is_short_enough (probe, self) : self->length > MAX_LENGTH))
    return FALSE;
  if (tpu_probe_is_vector (probe, 0))
    return sure || judge_vector (probe, plan, self->length);
  return probe->named;
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const Embedding *self = state;
  TpuTable table = tpu_table_of (decoding->outputs[self->layer], 1, FALSE);
  TpuAttribute *embedding =
      tpu_attribute_new (TPU_ATTRIBUTE_EMBEDDING, decoding->model, NULL, self->length);
  gfloat *values = embedding->items;

  tpu_table_read (&table, 0, self->length, 0, values);
  for (guint i = 0; i < self->length; i++)
    values[i] = isfinite (values[i]) ? values[i] : 0;
  tpu_attributes_add (&decoding->results->attributes, embedding);
}

const TpuFamily tpu_family_embedding = {
  .name = "embedding",
  .about = "Feature extractors: one vector for the picture",
  .tasks = TPU_TASK_EMBED | TPU_TASK_CLASSIFY | TPU_TASK_OTHER,
  .flags = TPU_FAMILY_WHOLE_PICTURE | TPU_FAMILY_CLASSLESS,
  .state_size = sizeof (Embedding),
  .match = match,
  .decode = decode,
};
