/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The classes or texts that one object was given over its life, so that one wrong answer changes
 * nothing. Each has its mean score, with 0 for an answer that left it out. Past 100 answers, the
 * older ones fade. */

#pragma once

#include "tpu-attributes.h"

G_BEGIN_DECLS

/* The answers of one model. Starts zeroed. */
typedef struct {
  TpuClass *classes; /* (owned): best first */
  guint n_classes;
  guint n_answers;
  TpuAttributeKind kind; /* in a list of ballots: classes, or text, which is kept as labels */
} TpuBallot;

void tpu_ballot_clear (TpuBallot *ballot);

/* Takes in one answer, which has @count different classes, and at least one. */
void tpu_ballot_add (TpuBallot *ballot, const TpuClass *classes, guint count);

/* Takes in the classes of each model in @attributes but @exempt (nullable), and puts as many of the
 * winners in their place. A model's one text is voted on too, and stands in where it read none.
 * @ballots, which is NULL at first, then owns a TpuBallot for each model.
 */
void tpu_ballots_vote (GArray **ballots, TpuAttributes **attributes, const gchar *exempt);

/* Other elements' objects have labels, but no class numbers. */
static inline gboolean
tpu_class_is_same (const TpuClass *a, const TpuClass *b)
{
  return a->index == b->index && (a->label == b->label || g_strcmp0 (a->label, b->label) == 0);
}

G_END_DECLS
