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
#define ROUNDING 1e-5f

static const TpuBox whole = { 0, 0, 1, 1 };

void
tpu_watch_init (TpuWatch *watch, const TpuThumbnail *like)
{
  *watch = (TpuWatch){ tpu_baseline_new (like), tpu_findings_new (0) };
}

void
tpu_watch_clear (TpuWatch *watch)
{
  tpu_baseline_free (watch->baseline);
  g_array_unref (watch->held);
}

gboolean
tpu_box_covers (const TpuBox *outer, const TpuBox *inner, gfloat slack)
{
  return inner->x >= outer->x - slack && inner->y >= outer->y - slack &&
         inner->x + inner->width <= outer->x + outer->width + slack &&
         inner->y + inner->height <= outer->y + outer->height + slack;
}

static gboolean
is_shown (const TpuBox *box, const GArray *views, gfloat share)
{
  for (guint i = 0; i < views->len; i++) {
    if (tpu_box_area (tpu_box_intersect (box, &g_array_index (views, TpuBox, i))) >=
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
  for (guint i = watch->held->len; i-- > 0;) {
    const TpuBox *box = &g_array_index (watch->held, TpuFinding, i).box;

    if (is_shown (box, views, share) == if_shown) {
      tpu_baseline_forget (watch->baseline, box);
      g_array_remove_index_fast (watch->held, i);
    }
  }
}

void
tpu_watch_hold (TpuWatch *watch, const TpuFinding *finding)
{
  for (guint i = 0; i < watch->held->len; i++) {
    const TpuFinding *other = &g_array_index (watch->held, TpuFinding, i);

    if (other->what.index == finding->what.index &&
        tpu_box_covers (&other->box, &finding->box, ROUNDING))
      return;
  }
  if (watch->held->len >= MOST_HELD) {
    const TpuFinding anything = { .what.index = -1, .box = whole };

    tpu_findings_add (g_array_set_size (watch->held, 0), &anything, 1);
  }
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
tpu_watch_has_classified (const TpuWatch *watch, const TpuBox *box)
{
  for (guint i = 0; i < watch->held->len; i++) {
    if (tpu_box_overlap (&g_array_index (watch->held, TpuFinding, i).box, box) >= SAME_OBJECT)
      return TRUE;
  }
  return FALSE;
}
