/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Plain NMS fails at a seam, since half a person overlaps the whole one too little. So boxes are
 * compared within what both of their views showed. */

#include "tpu-seams.h"

#include "result/tpu-box-index.h"
#include "tpu-rect.h"
#include "tpu-region-settings.h"

/* A box this near to an edge of its view, as a share of the view, is taken to be cut by it. */
#define EDGE 0.03f
#define SAME_OVERLAP 0.5f
/* Views at two scales may take one thing for a car and for a truck. */
#define SAME_OVERLAP_ACROSS_CLASSES 0.7f
/* A box from afar repeats a close one if they have this share of the smaller in common. */
#define COARSE_OVERLAP 0.4f
/* This share of a part lies within its whole. */
#define PART_INSIDE 0.7f
/* A part that is not cut is also this share of its whole, or else it is another thing in front. */
#define PART_SIZE 0.3f

/* A view is closer than another if it shows less than this share of the other's area. */
#define CLOSER 0.6f

#define N_WORDS (TPU_MAX_REGIONS / 64 + 1)

typedef struct {
  const TpuObject *object;
  TpuBox box, shown; /* both grow as parts are joined */
  TpuQuad corners;   /* so do these, if the object has any */
  gfloat score;
  gboolean is_cut, is_stale;
  gboolean is_overruled;  /* it may add to another, but is not listed by itself */
  gboolean is_coarse;     /* there are much closer views of it */
  guint64 views[N_WORDS]; /* a bit for each that saw it */
} Candidate;

/* Whether @box reaches an edge of @shown that lies within @bounds. */
static gboolean
is_cut (const TpuBox *box, const TpuBox *shown, const TpuBox *bounds)
{
  gfloat x = EDGE * shown->width, y = EDGE * shown->height;
  gfloat right = shown->x + shown->width, bottom = shown->y + shown->height;

  return (shown->x > bounds->x && box->x < shown->x + x) ||
         (shown->y > bounds->y && box->y < shown->y + y) ||
         (right < bounds->x + bounds->width && box->x + box->width > right - x) ||
         (bottom < bounds->y + bounds->height && box->y + box->height > bottom - y);
}

static gboolean
fits_closer_view (const TpuBox *box, const TpuSighting *own, const TpuSighting *sightings,
                  guint count)
{
  for (const TpuSighting *other = sightings; !own->is_stale && other < sightings + count; other++) {
    if (tpu_box_area (other->shown) < CLOSER * tpu_box_area (own->shown) &&
        box->width < other->shown.width && box->height < other->shown.height &&
        tpu_box_area (tpu_box_intersect (box, &other->shown)) > 0)
      return TRUE;
  }
  return FALSE;
}

/* Whether a view as close as its own showed all of @box, and past where that is cut. */
static gboolean
is_overruled (const TpuBox *box, const TpuSighting *own, const TpuSighting *sightings, guint count)
{
  for (const TpuSighting *other = sightings; other < sightings + count; other++) {
    if (!other->is_stale && CLOSER * tpu_box_area (other->shown) < tpu_box_area (own->shown) &&
        is_cut (box, &own->shown, &other->shown) && !is_cut (box, &other->shown, &own->shown))
      return TRUE;
  }
  return FALSE;
}

static gint
compare_scores (gconstpointer a, gconstpointer b)
{
  gfloat first = ((const Candidate *) a)->score, second = ((const Candidate *) b)->score;

  return (first < second) - (first > second);
}

static gint
compare_trust (gconstpointer a, gconstpointer b)
{
  const Candidate *first = a, *second = b;

  if (first->is_coarse != second->is_coarse)
    return first->is_coarse - second->is_coarse;
  if (first->is_cut != second->is_cut)
    return first->is_cut - second->is_cut;
  if (first->is_overruled != second->is_overruled)
    return first->is_overruled - second->is_overruled;
  if (first->is_stale != second->is_stale)
    return first->is_stale - second->is_stale;
  return compare_scores (a, b);
}

static gboolean
are_turned (const Candidate *a, const Candidate *b)
{
  return a->object->has_corners && b->object->has_corners;
}

/* Returns: the area of @candidate within @clip */
static gfloat
get_area (const Candidate *candidate, const TpuBox *clip)
{
  return candidate->object->has_corners
             ? tpu_quad_get_shared_area (&candidate->corners, &candidate->corners, clip)
             : tpu_box_area (tpu_box_intersect (&candidate->box, clip));
}

static gfloat
get_own_area (const Candidate *candidate)
{
  return candidate->object->has_corners ? get_area (candidate, &candidate->box)
                                        : tpu_box_area (candidate->box);
}

static gfloat
get_shared_area (const Candidate *a, const Candidate *b)
{
  const TpuBox both = tpu_box_intersect (&a->box, &b->box);

  return are_turned (a, b) && tpu_box_area (both) > 0
             ? tpu_quad_get_shared_area (&a->corners, &b->corners, &both)
             : tpu_box_area (both);
}

/* Whether @part is what its view made of the part of @whole that it showed. */
static gboolean
is_part (const Candidate *part, const Candidate *whole)
{
  gfloat area = get_own_area (part);
  gfloat visible = get_area (whole, &part->shown);

  return visible < 0.95f * get_own_area (whole) &&
         get_shared_area (part, whole) > PART_INSIDE * area &&
         (part->is_cut || area > PART_SIZE * visible);
}

static gboolean
share_a_view (const Candidate *a, const Candidate *b)
{
  for (guint i = 0; i < N_WORDS; i++) {
    if (a->views[i] & b->views[i])
      return TRUE;
  }
  return FALSE;
}

/* Returns: above 0 if @other, which is trusted no more than @kept, tells nothing new; and the more,
 * the surer that is */
static gfloat
get_likeness (const Candidate *kept, const Candidate *other)
{
  gfloat shared = get_shared_area (kept, other), overlap;
  gboolean is_same_class = kept->object->what.index == other->object->what.index;
  TpuBox common, in_kept, in_other;

  if (shared <= 0)
    return 0;
  common = tpu_box_intersect (&kept->shown, &other->shown);
  in_kept = tpu_box_intersect (&kept->box, &common);
  in_other = tpu_box_intersect (&other->box, &common);
  overlap = are_turned (kept, other) ? tpu_quad_overlap (&kept->corners, &other->corners, &common)
                                     : tpu_box_overlap (&in_kept, &in_other);

  /* From afar a group looks like one object, and a box may fall between two of them. */
  if (is_same_class && other->is_coarse && !kept->is_coarse &&
      shared > COARSE_OVERLAP * MIN (get_own_area (kept), get_own_area (other)))
    return overlap;
  /* A view has told its own objects apart, but it may have made two of one that it cut. */
  if (share_a_view (kept, other))
    return is_same_class && other->is_cut && !kept->is_cut && is_part (other, kept) ? overlap / 2
                                                                                    : 0;
  if (!is_same_class)
    return overlap > SAME_OVERLAP_ACROSS_CLASSES ? overlap - SAME_OVERLAP : 0;
  return overlap > SAME_OVERLAP || is_part (kept, other) || is_part (other, kept) ? overlap : 0;
}

/* Whether one that follows @other in @list, and is in its view, is more like @kept than @likeness.
 */
static gboolean
has_rival (const Candidate *kept, const Candidate *other, const Candidate *list, TpuBoxIndex *all,
           gfloat likeness)
{
  const guint *near;
  guint n_near;

  if (other->is_cut || other->is_coarse || other->object->what.index != kept->object->what.index)
    return FALSE;
  near = tpu_box_index_find (all, &kept->box, &n_near);
  for (guint i = 0; i < n_near; i++) {
    const Candidate *rival = &list[near[i]];

    if (rival > other && share_a_view (rival, other) && get_likeness (kept, rival) > likeness)
      return TRUE;
  }
  return FALSE;
}

static void
absorb (Candidate *kept, const Candidate *other, const TpuBox *bounds)
{
  gboolean is_larger = get_own_area (other) > get_own_area (kept);

  if (other->object->what.index != kept->object->what.index)
    return;
  if (kept->is_cut && (!other->is_coarse || is_cut (&kept->box, &kept->shown, bounds))) {
    /* The larger part is the surer of the direction. */
    if (are_turned (kept, other))
      kept->corners = is_larger ? tpu_quad_join (&other->corners, &kept->corners)
                                : tpu_quad_join (&kept->corners, &other->corners);
    else if (is_larger)
      kept->corners = other->corners;
    kept->object = is_larger ? other->object : kept->object;
    kept->box = tpu_box_join (&kept->box, &other->box);
    kept->shown = tpu_box_join (&kept->shown, &other->shown);
  } else if (is_larger && !other->is_cut && !other->is_coarse && is_part (kept, other)) {
    kept->object = other->object;
    kept->box = other->box;
    kept->corners = other->corners;
    kept->shown = other->shown;
  }
  if (!other->is_stale && !other->is_coarse)
    kept->score = MAX (kept->score, other->score);
  for (guint i = 0; i < N_WORDS; i++)
    kept->views[i] |= other->views[i];
}

static GArray *
list_candidates (const TpuSighting *sightings, guint count, const TpuBox *bounds)
{
  GArray *candidates = g_array_new (FALSE, FALSE, sizeof (Candidate));

  for (guint view = 0; view < count; view++) {
    const TpuSighting *sighting = &sightings[view];

    for (guint i = 0; i < sighting->found->objects->len; i++) {
      const TpuObject *object = &g_array_index (sighting->found->objects, TpuObject, i);
      Candidate candidate = { .object = object,
                              .box = object->box,
                              .corners = object->corners,
                              .shown = sighting->shown,
                              .score = object->what.score,
                              .is_cut = is_cut (&object->box, &sighting->shown, bounds),
                              .is_stale = sighting->is_stale };

      candidate.is_coarse = fits_closer_view (&object->box, sighting, sightings, count);
      candidate.is_overruled = is_overruled (&object->box, sighting, sightings, count);
      candidate.views[view / 64] = G_GUINT64_CONSTANT (1) << view % 64;
      g_array_append_val (candidates, candidate);
    }
  }
  g_array_sort (candidates, compare_trust);
  return candidates;
}

void
tpu_seams_merge (TpuResults *results, const TpuSighting *sightings, guint count,
                 const TpuBox *bounds)
{
  g_autoptr (GArray) candidates = list_candidates (sightings, count, bounds);
  Candidate *list = (Candidate *) candidates->data;
  g_autoptr (TpuBoxIndex) all = tpu_box_index_new (bounds, candidates->len);
  g_autoptr (TpuBoxIndex) kept =
      tpu_box_index_new (bounds, MIN (candidates->len, TPU_MAX_MERGED_OBJECTS));
  guint n_kept = 0;

  for (guint i = 0; i < candidates->len; i++)
    tpu_box_index_add (all, i, &list[i].box);
  for (guint i = 0; i < candidates->len; i++) {
    guint n_near;
    const guint *near = tpu_box_index_find (kept, &list[i].box, &n_near);
    Candidate *best = NULL;
    gfloat most = 0;

    for (guint j = 0; j < n_near; j++) {
      gfloat likeness = get_likeness (&list[near[j]], &list[i]);

      if (likeness > most && !has_rival (&list[near[j]], &list[i], list, all, likeness)) {
        most = likeness;
        best = &list[near[j]];
      }
    }
    if (best) {
      absorb (best, &list[i], bounds);
      tpu_box_index_add (kept, best - list, &best->box);
    } else if (!list[i].is_overruled && n_kept < TPU_MAX_MERGED_OBJECTS) {
      tpu_box_index_add (kept, n_kept, &list[i].box);
      list[n_kept++] = list[i];
    }
  }

  g_array_set_size (candidates, n_kept);
  g_array_sort (candidates, compare_scores);
  for (guint i = 0; i < n_kept; i++) {
    TpuObject object = tpu_object_copy (list[i].object);

    object.box = list[i].box;
    if (object.has_corners) {
      const TpuBox around = tpu_quad_get_box (&list[i].corners);

      object.corners = list[i].corners;
      object.box = tpu_box_intersect (&around, bounds);
    }
    object.what.score = list[i].score;
    tpu_results_add_object (results, &object);
  }
}
