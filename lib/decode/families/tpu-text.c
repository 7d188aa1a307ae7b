/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Readers of a line of text or a number plate: a score for each character, at each step from left
 * to right. With CTC a character lasts for several steps, and a blank parts two that are the same.
 * Other readers have one step for each character, and pad the rest with the blank. */

#include "decode/tpu-family.h"

#include <string.h>

/* CTC needs about two steps for a character, so a reader with no more than this has none. */
#define MOST_SLOTS 12

typedef struct {
  guint layer;
  gint score_layer; /* -1, unless @layer has each step's best class, and this one its score */
  guint steps, n_classes;
  gboolean planar; /* the steps of each class are contiguous */
  guint blank;     /* a class */
  guint offset;    /* the class of the alphabet's first entry */
  gboolean merges;
} Reader;

static gboolean
is_named_blank (const gchar *entry)
{
  return !*entry || strcasestr (entry, "blank") || g_str_equal (entry, "<pad>");
}

/* Whether @entry is a sign that lists use for the blank. */
static gboolean
may_be_blank (const gchar *entry)
{
  return is_named_blank (entry) || (!entry[1] && strchr ("_-#*~ ", *entry));
}

/* A model may have a blank and a space that its alphabet leaves out. */
static gboolean
suits_alphabet (const TpuProbe *probe, gint64 n_classes)
{
  return n_classes >= MAX (probe->alphabet->len, 2) && n_classes <= probe->alphabet->len + 2;
}

/* Reads output 0 as steps by classes, in either order, or flattened. */
static gboolean
find_scores (const TpuProbe *probe, Reader *self)
{
  const TpuShape *shape = &tpu_probe_layer (probe, 0)->shape;
  const guint size = tpu_probe_size (probe, 0);
  gint64 sides[TPU_MAX_RANK];
  guint count = 0;

  for (guint i = 0; i < shape->rank; i++) {
    if (shape->dims[i] != 1)
      sides[count++] = shape->dims[i];
  }
  if (count == 2) {
    self->planar = !suits_alphabet (probe, sides[1]);
    self->n_classes = sides[self->planar ? 0 : 1];
  } else if (count == 1 && size % probe->alphabet->len == 0) {
    self->n_classes = probe->alphabet->len;
  }
  self->steps = size / MAX (self->n_classes, 1);
  return self->steps > 1 && suits_alphabet (probe, self->n_classes);
}

/* NVIDIA's LPRNet picks each step's class in its graph. Its blank follows the alphabet. */
static gboolean
find_picks (const TpuProbe *probe, Reader *self)
{
  if (probe->outputs->len != 2 || !tpu_probe_is_vector (probe, 0) ||
      tpu_probe_size (probe, 0) != tpu_probe_size (probe, 1))
    return FALSE;
  self->layer = tpu_data_type_is_float (tpu_probe_layer (probe, 0)->type);
  if (tpu_data_type_is_float (tpu_probe_layer (probe, self->layer)->type))
    return FALSE;
  self->score_layer = 1 - (gint) self->layer;
  self->steps = tpu_probe_size (probe, 0);
  self->n_classes = probe->alphabet->len + 1;
  return TRUE;
}

/* Returns: the class that the model gives at @step, and in @value its raw score */
static guint
pick (const Reader *self, const TpuTable *table, guint step, gfloat *value)
{
  if (self->score_layer < 0)
    return tpu_table_best (table, step, 0, self->n_classes, value);
  *value = tpu_table_get (table, step, 0);
  return *value >= 0 && *value < self->n_classes ? (guint) *value : self->blank;
}

static guint
count_columns (const Reader *self)
{
  return self->score_layer < 0 ? self->n_classes : 1;
}

/* On a picture without text, most steps are blank. */
static TpuBlank
find_blank_by_trial (TpuProbe *probe, const Reader *self)
{
  guint first = 0, last = 0;
  TpuTable sample;

  if (!tpu_probe_sample (probe, self->layer, count_columns (self), self->planar, &sample))
    return TPU_BLANK_AUTO;
  for (guint step = 0; step < self->steps; step++) {
    gfloat value;
    guint best = pick (self, &sample, step, &value);

    first += best == 0;
    last += best == self->n_classes - 1;
  }
  if (MAX (first, last) < self->steps / 8)
    return TPU_BLANK_AUTO;
  return first > 2 * last ? TPU_BLANK_FIRST : last > 2 * first ? TPU_BLANK_LAST : TPU_BLANK_AUTO;
}

static TpuBlank
find_blank (TpuProbe *probe, const Reader *self)
{
  const GPtrArray *alphabet = probe->alphabet;
  const gchar *first = alphabet->pdata[0], *last = alphabet->pdata[alphabet->len - 1];

  if (probe->facts->blank)
    return probe->facts->blank;
  if (is_named_blank (first) || tpu_probe_is_from_paddle (probe))
    return TPU_BLANK_FIRST;
  if (is_named_blank (last) || self->score_layer >= 0)
    return TPU_BLANK_LAST;
  if (alphabet->len == self->n_classes && may_be_blank (first) != may_be_blank (last))
    return may_be_blank (first) ? TPU_BLANK_FIRST : TPU_BLANK_LAST;
  return find_blank_by_trial (probe, self);
}

/* Lines the alphabet up with the classes. A wrong blank would shift every character. */
static gboolean
place_alphabet (TpuProbe *probe, Reader *self)
{
  const GPtrArray *alphabet = probe->alphabet;
  const guint spare = self->n_classes - alphabet->len;
  const TpuBlank blank = find_blank (probe, self);

  self->blank = blank == TPU_BLANK_FIRST ? 0 : self->n_classes - 1;
  self->offset = blank == TPU_BLANK_FIRST && spare > 0 && !is_named_blank (alphabet->pdata[0]);
  self->merges = probe->facts->repeats ? probe->facts->repeats == TPU_REPEATS_MERGE
                                       : self->steps > MOST_SLOTS || spare > 0 ||
                                             !g_str_equal (alphabet->pdata[alphabet->len - 1], "_");
  if (!blank)
    probe->hint = "Nothing tells which class of this reader is the blank: set blank=first or "
                  "blank=last in a description.";
  return blank != TPU_BLANK_AUTO;
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  const gboolean is_paddle = probe->outputs->len == 1 && tpu_probe_is_from_paddle (probe);
  TpuConvention *convention = &plan->convention;
  Reader *self = plan->state;

  if (probe->outputs->len == 0 || (!probe->named && probe->width < 3 * probe->height / 2))
    return FALSE;
  self->score_layer = -1;
  if (!probe->alphabet || !(find_picks (probe, self) || find_scores (probe, self))) {
    if (probe->named || (probe->outputs->len == 1 && tpu_probe_layer (probe, 0)->shape.rank == 3))
      probe->hint = "For a reader of text, set labels= to the alphabet that it was trained with: a "
                    "character on each line, as many as it has classes, or up to two fewer.";
    return FALSE;
  }
  if (!place_alphabet (probe, self))
    return FALSE;

  tpu_plan_mark_read (plan, self->layer);
  tpu_plan_mark_read (plan, MAX (self->score_layer, 0));
  plan->threshold = 0.5f;
  convention->varies = !is_paddle;
  if (is_paddle) {
    *convention = (TpuConvention){ .fit = TPU_FIT_LETTERBOX,
                                   .top_left = TRUE,
                                   .keeps_height = TRUE,
                                   .pad = 128,
                                   .order = TPU_ORDER_BGR };
    tpu_plan_normalise (plan, 127.5f, 127.5f);
  }
  return TRUE;
}

/* Returns: the probability of the best class at @step, whose raw score is @value */
static gfloat
get_probability (const TpuDecoding *decoding, const TpuTable *table, guint step, gfloat value)
{
  TpuActivation activation = decoding->plan->activation;
  gfloat sum = 0;

  if (!activation) {
    for (guint i = 0; i < table->columns; i++)
      sum += fabsf (tpu_table_get (table, step, i));
    activation = value > 0 && sum < 1.1f ? TPU_ACTIVATION_NONE : TPU_ACTIVATION_SOFTMAX;
  }
  return tpu_activate (activation, table, step, value);
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const Reader *self = state;
  const TpuTable table =
      tpu_table_of (decoding->outputs[self->layer], count_columns (self), self->planar);
  g_autoptr (GString) text = g_string_new (NULL);
  guint previous = self->blank, count = 0;
  gfloat sum = 0;

  for (guint step = 0; step < self->steps; step++) {
    gfloat value;
    const guint best = pick (self, &table, step, &value);
    const gboolean is_repeat = self->merges && best == previous;
    const gchar *entry;

    previous = best;
    if (best == self->blank || is_repeat)
      continue;
    /* The class after the alphabet is a space. */
    entry = tpu_label_set_get (decoding->labels, best - self->offset);
    g_string_append (text, entry ? entry : " ");
    if (self->score_layer < 0) {
      sum += get_probability (decoding, &table, step, value);
    } else {
      const TpuTable scores = tpu_table_of (decoding->outputs[self->score_layer], 1, FALSE);

      sum += tpu_table_get (&scores, step, 0);
    }
    count++;
  }
  if (*g_strstrip (text->str) && sum / count >= decoding->usual_threshold)
    tpu_attributes_add (&decoding->results->attributes,
                        tpu_attribute_new_text (decoding->model, text->str, MIN (sum / count, 1)));
}

const TpuFamily tpu_family_text = {
  .name = "text",
  .about = "Readers of text and plates, such as PaddleOCR's, CRNN and LPRNet: steps by characters",
  .tasks = TPU_TASK_OTHER,
  .flags = TPU_FAMILY_WHOLE_PICTURE | TPU_FAMILY_CLASSLESS | TPU_FAMILY_SPELLS,
  .state_size = sizeof (Reader),
  .match = match,
  .decode = decode,
};
