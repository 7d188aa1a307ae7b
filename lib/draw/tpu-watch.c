/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-watch.h"

#include "regions/tpu-rect.h"

/* A thing of which a view shows this much is there only if it was found again. */
#define SHOWN_AGAIN 0.75f
/* What a crop's margin showed may lie mostly outside the object. */
#define NEAR 0.1f
/* Two boxes that overlap by this much are of one object. */
#define SAME_OBJECT 0.5f
/* Bounds what piles up if a model never looks again where it found something. */
#define MOST_HELD 8192
#define LEAST_ROOM 64
#define ROUNDING 1e-5f

static const TpuBox whole = { 0, 0, 1, 1 };

void
tpu_watch_init (TpuWatch *watch, const TpuThumbnail *like)
{
  *watch = (TpuWatch){ .baseline = tpu_baseline_new (like), .held = tpu_findings_new (0) };
}

void
tpu_watch_clear (TpuWatch *watch)
{
  tpu_baseline_free (watch->baseline);
  g_array_unref (watch->held);
  g_clear_pointer (&watch->index, tpu_box_index_free);
}

gboolean
tpu_box_covers (const TpuBox *outer, const TpuBox *inner, gfloat slack)
{
  return inner->x >= outer->x - slack && inner->y >= outer->y - slack &&
         inner->x + inner->width <= outer->x + outer->width + slack &&
         inner->y + inner->height <= outer->y + outer->height + slack;
}

/* @index is that of @views. */
static gboolean
is_shown (const TpuBox *box, const GArray *views, TpuBoxIndex *index, gfloat share)
{
  guint n_near;
  const guint *near = tpu_box_index_find (index, tpu_box_area (*box) > 0 ? box : &whole, &n_near);

  for (guint i = 0; i < n_near; i++) {
    if (tpu_box_area (tpu_box_intersect (box, &g_array_index (views, TpuBox, near[i]))) >=
        share * tpu_box_area (*box))
      return TRUE;
  }
  return FALSE;
}

/* Lets go of what has @share of itself in one of @views, or of what has not. Its place counts as
 * unseen from then on, since the baseline still has the thing in it. */
static void
let_go (TpuWatch *watch, const GArray *views, gfloat share, gboolean if_shown)
{
  g_autoptr (TpuBoxIndex) index = tpu_box_index_new (&whole, views->len);

  for (guint i = 0; i < views->len; i++)
    tpu_box_index_add (index, i, &g_array_index (views, TpuBox, i));
  for (guint i = watch->held->len; i-- > 0;) {
    const TpuBox *box = &g_array_index (watch->held, TpuFinding, i).box;

    if (is_shown (box, views, index, share) == if_shown) {
      tpu_baseline_forget (watch->baseline, box);
      g_array_remove_index_fast (watch->held, i);
      g_clear_pointer (&watch->index, tpu_box_index_free);
    }
  }
}

/* Returns: (transfer none): the index of what is held, with room for one more */
static TpuBoxIndex *
get_index (TpuWatch *watch)
{
  if (watch->index && watch->held->len < watch->room)
    return watch->index;
  g_clear_pointer (&watch->index, tpu_box_index_free);
  watch->room = MAX (2 * watch->held->len, LEAST_ROOM);
  watch->index = tpu_box_index_new (&whole, watch->room);
  for (guint i = 0; i < watch->held->len; i++)
    tpu_box_index_add (watch->index, i, &g_array_index (watch->held, TpuFinding, i).box);
  return watch->index;
}

void
tpu_watch_hold (TpuWatch *watch, const TpuFinding *finding)
{
  guint n_near;
  const guint *near = tpu_box_index_find (get_index (watch), &finding->box, &n_near);

  for (guint i = 0; i < n_near; i++) {
    const TpuFinding *other = &g_array_index (watch->held, TpuFinding, near[i]);

    if (other->what.index == finding->what.index &&
        tpu_box_covers (&other->box, &finding->box, ROUNDING))
      return;
  }
  if (watch->held->len >= MOST_HELD) {
    const TpuFinding anything = { .what.index = -1, .box = whole };

    tpu_findings_add (g_array_set_size (watch->held, 0), &anything, 1);
    g_clear_pointer (&watch->index, tpu_box_index_free);
  }
  tpu_box_index_add (get_index (watch), watch->held->len, &finding->box);
  tpu_findings_add (watch->held, finding, 1);
}

void
tpu_watch_add (TpuWatch *watch, const TpuInference *inference, const TpuThumbnail *frame)
{
  g_autoptr (GArray) views = g_array_new (FALSE, FALSE, sizeof (TpuBox));
  const GArray *findings = inference->findings;

  if (!findings)
    g_array_append_val (views, whole);
  for (guint i = 0; findings && i < findings->len; i++) {
    if (g_array_index (findings, TpuFinding, i).is_view)
      g_array_append_val (views, g_array_index (findings, TpuFinding, i).box);
  }
  if (frame) {
    let_go (watch, views, SHOWN_AGAIN, TRUE);
    for (guint i = 0; i < views->len; i++)
      tpu_baseline_learn (watch->baseline, frame, &g_array_index (views, TpuBox, i));
  }
  for (guint i = 0; findings && i < findings->len; i++) {
    if (!g_array_index (findings, TpuFinding, i).is_view)
      tpu_watch_hold (watch, &g_array_index (findings, TpuFinding, i));
  }
}

void
tpu_watch_keep_near (TpuWatch *watch, const GArray *objects)
{
  let_go (watch, objects, NEAR, FALSE);
}

gboolean
tpu_watch_has_classified (TpuWatch *watch, const TpuBox *box)
{
  guint n_near;
  const guint *near = tpu_box_index_find (get_index (watch), box, &n_near);

  for (guint i = 0; i < n_near; i++) {
    if (tpu_box_overlap (&g_array_index (watch->held, TpuFinding, near[i]).box, box) >= SAME_OBJECT)
      return TRUE;
  }
  return FALSE;
}
