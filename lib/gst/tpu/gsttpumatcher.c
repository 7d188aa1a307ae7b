/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpumatcher.h"

/* Less overlap than this is another object. */
#define SAME_OBJECT 0.3f

typedef struct {
  TpuBox box; /* as a view has it */
  guint id;
  GQuark label;
  gboolean is_unlabelled, is_imported, is_taken;
} Candidate;

struct _TpuMatcher {
  const TpuResults *results;
  guint n_objects;
  GArray *candidates; /* by left edge; made at the first search, which most frames never need */
};

TpuMatcher *
tpu_matcher_new (const TpuResults *results)
{
  return g_memdup2 (&(TpuMatcher){ results, results->objects->len, NULL }, sizeof (TpuMatcher));
}

void
tpu_matcher_free (TpuMatcher *matcher)
{
  g_clear_pointer (&matcher->candidates, g_array_unref);
  g_free (matcher);
}

static TpuBox
round_box (const TpuResults *results, const TpuBox *box)
{
  TpuPixelBox pixels = tpu_view_round_box (results, box);

  return (TpuBox){ pixels.x, pixels.y, pixels.width, pixels.height };
}

static gint
compare_left (gconstpointer a, gconstpointer b)
{
  return (gint) (((const Candidate *) a)->box.x - ((const Candidate *) b)->box.x);
}

static void
list_candidates (TpuMatcher *self)
{
  self->candidates = g_array_sized_new (FALSE, FALSE, sizeof (Candidate), self->n_objects);
  for (guint id = 0; id < self->n_objects; id++) {
    const TpuObject *object = &g_array_index (self->results->objects, TpuObject, id);
    Candidate candidate = {
      .box = round_box (self->results, &object->box),
      .id = id,
      .label = tpu_view_get_label (&object->what),
      .is_unlabelled = !object->what.label,
      .is_imported = tpu_view_is_imported (&object->what) && !object->is_predicted,
    };

    g_array_append_val (self->candidates, candidate);
  }
  g_array_sort (self->candidates, compare_left);
}

/* Returns: the place of the first candidate whose left edge is at @left or beyond */
static guint
find_first (const GArray *candidates, gfloat left)
{
  guint low = 0, high = candidates->len;

  while (low < high) {
    guint middle = low + (high - low) / 2;

    if (g_array_index (candidates, Candidate, middle).box.x < left)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

gint
tpu_matcher_take (TpuMatcher *matcher, GQuark label, const TpuBox *box, gboolean imported)
{
  const TpuBox wanted = round_box (matcher->results, box);
  const GQuark valid_label = g_quark_from_string (tpu_view_import_class (label, 1).label);
  /* A box that overlaps enough starts no further than this to either side. */
  const gfloat before = wanted.width * (1 / SAME_OBJECT - 1), after = wanted.width;
  gfloat most = SAME_OBJECT;
  Candidate *best = NULL;

  if (!matcher->candidates)
    list_candidates (matcher);
  for (guint i = find_first (matcher->candidates, wanted.x - before); i < matcher->n_objects; i++) {
    Candidate *candidate = &g_array_index (matcher->candidates, Candidate, i);
    gfloat overlap;

    if (candidate->box.x >= wanted.x + after)
      break;
    if (candidate->box.y >= wanted.y + wanted.height ||
        candidate->box.y + candidate->box.height <= wanted.y || candidate->is_taken ||
        (imported && !candidate->is_imported) ||
        (label ? candidate->label != valid_label : !candidate->is_unlabelled))
      continue;
    overlap = tpu_box_overlap (&wanted, &candidate->box);
    if (overlap > most) {
      most = overlap;
      best = candidate;
    }
  }
  if (!best)
    return -1;
  best->is_taken = TRUE;
  return (gint) best->id;
}
