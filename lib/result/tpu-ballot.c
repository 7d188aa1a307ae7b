/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ballot.h"

#define REMEMBERED_ANSWERS 100
/* The classes that are kept beyond as many as an answer has. */
#define RUNNERS_UP 8

static void
keep_best (TpuBallot *ballot, guint count)
{
  while (ballot->n_classes > count)
    tpu_class_clear (&ballot->classes[--ballot->n_classes]);
}

void
tpu_ballot_clear (TpuBallot *ballot)
{
  keep_best (ballot, 0);
  g_clear_pointer (&ballot->classes, g_free);
}

/* Returns: (transfer none): the entry of @what, which starts with a score of 0. The search begins
 * at @likely, since a model mostly repeats its order. */
static TpuClass *
find_entry (TpuBallot *ballot, const TpuClass *what, guint likely)
{
  TpuClass *entry;

  for (guint i = 0; i < ballot->n_classes; i++) {
    entry = &ballot->classes[(likely + i) % ballot->n_classes];
    if (tpu_class_is_same (entry, what))
      return entry;
  }
  ballot->classes = g_renew (TpuClass, ballot->classes, ballot->n_classes + 1);
  entry = &ballot->classes[ballot->n_classes++];
  *entry = tpu_class_copy (what);
  entry->score = 0;
  return entry;
}

void
tpu_ballot_add (TpuBallot *ballot, const TpuClass *classes, guint count)
{
  gfloat weight;

  /* A model that replaces another has labels of its own. */
  if (ballot->n_classes > 0 && ballot->classes->labels != classes->labels &&
      !tpu_class_has_own_label (classes) && !tpu_class_has_own_label (ballot->classes)) {
    keep_best (ballot, 0);
    ballot->n_answers = 0;
  }
  ballot->n_answers += ballot->n_answers < REMEMBERED_ANSWERS;
  weight = 1.f / ballot->n_answers;
  for (guint i = 0; i < ballot->n_classes; i++)
    ballot->classes[i].score *= 1 - weight;
  for (guint i = 0; i < count; i++) {
    TpuClass *entry = find_entry (ballot, &classes[i], i);

    entry->score = MIN (entry->score + weight * classes[i].score, 1);
  }
  /* This sort is stable, so the class that leads stays ahead in a tie. */
  if (ballot->n_classes > 1) {
    g_autoptr (GArray) list = g_array_new (FALSE, FALSE, sizeof (TpuClass));

    g_array_sort (g_array_append_vals (list, ballot->classes, ballot->n_classes),
                  tpu_class_compare);
    g_free (ballot->classes);
    ballot->classes = g_array_steal (list, NULL);
  }
  keep_best (ballot, count + RUNNERS_UP);
}

static TpuBallot *
find_ballot (GArray **ballots, TpuAttributeKind kind, const gchar *model)
{
  if (!*ballots) {
    *ballots = g_array_new (FALSE, TRUE, sizeof (TpuBallot));
    g_array_set_clear_func (*ballots, (GDestroyNotify) tpu_ballot_clear);
  }
  for (guint i = 0; i < (*ballots)->len; i++) {
    TpuBallot *ballot = &g_array_index (*ballots, TpuBallot, i);

    if (ballot->kind == kind && ballot->classes->model == model)
      return ballot;
  }
  g_array_append_vals (*ballots, &(TpuBallot){ .kind = kind }, 1);
  return &g_array_index (*ballots, TpuBallot, (*ballots)->len - 1);
}

static guint
count_texts (const TpuAttributes *attributes, const gchar *model)
{
  guint count = 0;

  for (guint i = 0; i < tpu_attributes_get_length (attributes); i++) {
    if (attributes->at[i]->kind == TPU_ATTRIBUTE_TEXT && attributes->at[i]->model == model)
      count += attributes->at[i]->length;
  }
  return count;
}

/* Several texts of one model are the lines of one answer, and are left as they are. */
static void
vote_on_texts (GArray **ballots, TpuAttributes **attributes)
{
  for (guint i = 0; i < tpu_attributes_get_length (*attributes);) {
    const TpuAttribute *attribute = (*attributes)->at[i];
    const TpuText *text = attribute->items;
    TpuClass answer;

    if (attribute->kind != TPU_ATTRIBUTE_TEXT || count_texts (*attributes, attribute->model) > 1 ||
        !*text->text) {
      i++;
      continue;
    }
    answer = tpu_class_new (attribute->model, -1, text->text, text->score);
    tpu_ballot_add (find_ballot (ballots, TPU_ATTRIBUTE_TEXT, answer.model), &answer, 1);
    tpu_class_clear (&answer);
    tpu_attributes_remove (attributes, i);
  }
  for (guint i = 0; *ballots && i < (*ballots)->len; i++) {
    const TpuBallot *ballot = &g_array_index (*ballots, TpuBallot, i);
    const TpuClass *winner = ballot->classes;

    if (ballot->kind == TPU_ATTRIBUTE_TEXT && count_texts (*attributes, winner->model) == 0)
      tpu_attributes_add (attributes,
                          tpu_attribute_new_text (winner->model, winner->label, winner->score));
  }
}

void
tpu_ballots_vote (GArray **ballots, TpuAttributes **attributes, const gchar *exempt)
{
  g_autoptr (TpuAttributes) given = NULL;

  vote_on_texts (ballots, attributes);
  if (!tpu_attributes_find (*attributes, TPU_ATTRIBUTE_CLASSES))
    return;
  given = g_steal_pointer (attributes);
  for (guint i = 0; i < given->length; i++) {
    TpuAttribute *attribute = given->at[i];
    const TpuClass *classes = attribute->items;
    TpuBallot *ballot;

    if (attribute->kind != TPU_ATTRIBUTE_CLASSES || attribute->model == exempt) {
      tpu_attributes_add (attributes, tpu_attribute_ref (attribute));
      continue;
    }
    ballot = find_ballot (ballots, TPU_ATTRIBUTE_CLASSES, classes->model);
    tpu_ballot_add (ballot, classes, attribute->length);
    tpu_attributes_add (attributes,
                        tpu_attribute_new (TPU_ATTRIBUTE_CLASSES, attribute->model, ballot->classes,
                                           MIN (attribute->length, ballot->n_classes)));
  }
}
